//! What a caller may choose about a plan.

use std::num::NonZeroUsize;

use super::runner::Supported;
use super::threads::available_threads;
use super::tuning::{self, Thresholds};
use crate::error::Error;
use crate::in_place::Limits;
use crate::level::Level;

/// Choices for [`Plan`](crate::Plan) and [`InPlacePlan`](crate::InPlacePlan). None of them changes
/// the result.
///
/// ```
/// use cornerturn::{Layout, Level, Options, Plan};
///
/// let options = Options::new().threads(1).level(Level::Portable);
/// let plan = Plan::with_options(&Layout::matrix(4096, 4096, 4)?, options)?;
/// assert_eq!((plan.threads(), plan.level()), (1, Level::Portable));
/// # Ok::<(), cornerturn::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use]
pub struct Options {
    threads: Option<NonZeroUsize>,
    level: Option<Level>,
    pub(super) thresholds: Thresholds,
    pub(super) limits: Limits,
}

impl Options {
    /// The best instruction set, and as many threads as pay.
    pub const fn new() -> Self {
        Options {
            threads: None,
            level: None,
            thresholds: Thresholds::TUNED,
            limits: tuning::IN_PLACE,
        }
    }

    /// Uses at most this many threads, the caller's included. 0, the default, leaves the size of
    /// the current Rayon pool as the only limit.
    pub const fn threads(self, most: usize) -> Self {
        Options { threads: NonZeroUsize::new(most), ..self }
    }

    /// Uses this instruction set instead of the best one.
    pub const fn level(self, level: Level) -> Self {
        Options { level: Some(level), ..self }
    }

    pub(super) fn supported_level(&self) -> Result<Supported, Error> {
        self.level.map_or(Ok(Supported::best()), Supported::new)
    }

    /// The threads that are worth using on this many bytes.
    pub(super) fn threads_for(&self, bytes: usize) -> usize {
        let worthwhile = bytes / self.thresholds.bytes_per_thread;
        match self.threads.map_or(worthwhile, |most| worthwhile.min(most.get())) {
            // Asking for the pool's size would start it.
            0 | 1 => 1,
            many => many.min(available_threads()),
        }
    }
}

impl Default for Options {
    fn default() -> Self {
        Self::new()
    }
}

/// A set of the sizes at which the planner changes kernels. All but the first two exist so that the
/// small cases of tests reach the code that large arrays take.
///
/// The kernels trust those sizes, so other crates can only choose among these sets.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Tuning {
    /// The measured sizes, which [`Options::new`] has.
    #[default]
    Default,
    /// For a destination that is part of a buffer too large for the cache, however small the part.
    Uncached,
    /// Treats every array as too small to plan tiles for.
    Direct,
    /// Treats every array as large enough for tiles, and as fitting the cache.
    Tiled,
    /// The same, and every pitch as one whose rows collide in the first-level cache.
    Crowded,
    /// Treats every array as too large for the cache, and as several panels wide.
    Streamed,
    /// Shares even the smallest matrix among all threads, and splits every turn that can be.
    Threaded,
    /// In place: sends even the smallest rectangle through both passes.
    TinySegments,
    /// The same, on all threads.
    TinySegmentsThreaded,
}

impl Tuning {
    /// Those that together reach every kernel of a [`Plan`](crate::Plan).
    pub const FOR_PLAN: [Tuning; 6] = {
        use Tuning::*;
        [Default, Direct, Tiled, Crowded, Streamed, Threaded]
    };

    /// Those that together reach every kernel of an [`InPlacePlan`](crate::InPlacePlan).
    pub const FOR_IN_PLACE_PLAN: [Tuning; 3] =
        [Tuning::Default, Tuning::TinySegments, Tuning::TinySegmentsThreaded];

    /// The default options, with these sizes.
    #[inline]
    pub const fn options(self) -> Options {
        let (never, tuned) = (usize::MAX, Thresholds::TUNED);
        let tiled = Thresholds { planned_from_elements: 0, cached_bytes: never, ..tuned };
        let streamed = Thresholds { cached_bytes: 0, panel_bytes: 256, ..tiled };
        let thresholds = match self {
            Tuning::Default | Tuning::TinySegments => tuned,
            Tuning::Uncached => Thresholds { cached_bytes: 0, ..tuned },
            Tuning::Direct => Thresholds { planned_from_elements: never, ..tiled },
            Tuning::Tiled => tiled,
            Tuning::Crowded => Thresholds { crowded_from_bytes: 0, rows_per_set: 0, ..tiled },
            Tuning::Streamed => streamed,
            Tuning::Threaded => Thresholds { bytes_per_thread: 1, always_splits: true, ..streamed },
            Tuning::TinySegmentsThreaded => Thresholds { bytes_per_thread: 1, ..tuned },
        };
        let limits = match self {
            Tuning::TinySegments | Tuning::TinySegmentsThreaded => Limits::TINY,
            _ => tuning::IN_PLACE,
        };
        Options { thresholds, limits, ..Options::new() }
    }

    /// The tuning for writing one part of a buffer of this size.
    pub const fn for_part_of(buffer_bytes: usize) -> Tuning {
        if buffer_bytes > Thresholds::TUNED.cached_bytes {
            Tuning::Uncached
        } else {
            Tuning::Default
        }
    }
}
