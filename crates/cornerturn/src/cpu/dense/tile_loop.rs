//! The tile loop: an array is cut into tiles, and each thread walks through its share of them.
//!
//! Any tile can go through the [steps](super::steps): load, turn, convert, store. Beyond the cache
//! that leaves memory idle during the turn, so where a tile allows it, the turn is no step of its
//! own:
//!
//! | Tile | Route |
//! |---|---|
//! | Long runs on both sides | The turn is [split] between the load and the store |
//! | A pixel of a long row | The shuffles [stream](super::pixels) their own results |
//! | A part of one wide element | There is nothing to turn, and it is copied |

use std::fmt;
use std::mem::MaybeUninit;

use super::address::Address;
use super::by_array;
use super::pixels::{self, Pixels};
use super::settings::Settings;
use super::split::{self, Split};
use super::steps::StepPlan;
use super::tiling::Tiling;
use super::walk::Parts;
use super::workspace::Workspace;
use crate::cpu::convert::{Factor, in_default_mode};
use crate::cpu::copier::{RunCopy, stream_long_runs};
use crate::cpu::runner::Runner;
use crate::cpu::staging::StagingBuffer;
use crate::cpu::threads::{Claims, WorkerSet};
use crate::cpu::tuning::{Family, WORKSPACE_BYTES};
use crate::form::Form;

/// How a tile gets from the source to the destination.
#[expect(clippy::large_enum_variant, reason = "there is one for a call, which must not allocate")]
enum Route {
    Steps(StepPlan),
    Split(Family),
    Pixels,
    Copy,
}

/// How an array is moved in tiles.
pub(super) struct TileLoop {
    tiling: Tiling,
    route: Route,
}

impl TileLoop {
    /// For vectors of this many lanes, and a form whose first element is at these addresses.
    pub(super) fn new(form: &Form, lanes: usize, settings: Settings, first: [usize; 2]) -> Self {
        if settings.stream && form.conversion.is_none() && settings.listed.is_none() {
            if let Some(tiling) = Tiling::of_wide_elements(form) {
                return TileLoop { tiling, route: Route::Copy };
            } else if let Some(tiling) = split::tiling(form, settings, lanes, first[1]) {
                return TileLoop { tiling, route: Route::Split(settings.family) };
            } else if let Some(tiling) = pixels::tiling(form, settings, lanes, first[1]) {
                return TileLoop { tiling, route: Route::Pixels };
            }
        }
        let tiling = Tiling::new(form, settings, first);
        let route = Route::Steps(StepPlan::new(&tiling, form.conversion, settings, lanes));
        TileLoop { tiling, route }
    }

    /// Moves every tile of the array whose first element is at these addresses.
    ///
    /// # Safety
    ///
    /// The array has the form, the listed side and the addresses that this was planned for, on this
    /// level. Its source elements are readable, and its destination elements are writable and lie
    /// on other bytes. No other thread writes to either, or reads the destination's.
    pub(super) unsafe fn run<S: Address, D: Address>(
        &self,
        level: impl Runner,
        first @ (src, dst): (S, D),
        factors: [Factor; 2],
        workers: WorkerSet,
    ) {
        let (tiling, lanes) = (&self.tiling, level.lanes());
        let parts = Parts::new(tiling, workers.threads());
        let work = |claims: &Claims, staging: &mut StagingBuffer| {
            let memory = &mut [MaybeUninit::uninit(); WORKSPACE_BYTES];
            let mut walks = claims.flatten().map(|part| parts.tiles_of(part));
            let pointers = (src.pointer().cast_const(), dst.pointer());
            // SAFETY: these are tiles of the array, and no other part has their elements. Each
            // route has the tiling that it chose, and only the steps are chosen for a list.
            unsafe {
                match &self.route {
                    Route::Steps(plan) => {
                        plan.run(level, tiling, first, factors, (memory, staging), &mut walks);
                    }
                    _ if S::IS_LISTED || D::IS_LISTED => {}
                    &Route::Split(family) => {
                        let split =
                            Split::new(tiling, lanes, family, &mut Workspace(memory), staging);
                        if let Some(split) = split {
                            split.run(level, pointers, &mut walks);
                        }
                    }
                    Route::Pixels => {
                        if let Some(pixels) = Pixels::new(tiling, &mut Workspace(memory)) {
                            pixels.run(level, pointers, &mut walks);
                        }
                    }
                    Route::Copy => {
                        let copies = walks.by_ref().flatten().map(|tile| RunCopy {
                            from: src.moved(tile.offset.src).pointer(),
                            to: dst.moved(tile.offset.dst).pointer(),
                            bytes: tiling.tile.element_bytes,
                        });
                        stream_long_runs(level, copies);
                    }
                }
                // A route that has no memory for its tables or its buffer takes no tiles.
                walks.for_each(|walk| by_array::move_tiles(&tiling.tile, first, walk));
            }
        };
        workers.share(parts.count, 1, &|claims, staging| match &self.route {
            Route::Steps(plan) if plan.converts() => in_default_mode(&mut || work(claims, staging)),
            _ => work(claims, staging),
        });
    }
}

impl fmt::Display for TileLoop {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}-byte tiles", self.tiling.tile.bytes())?;
        match &self.route {
            Route::Steps(plan) => plan.fmt(f),
            Route::Split(_) => f.write_str(" turned by split zips with streaming stores"),
            Route::Pixels => f.write_str(" turned by shuffles that stream"),
            Route::Copy => f.write_str(" streamed from the source"),
        }
    }
}
