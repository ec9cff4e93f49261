//! The CPU kernels for elements of whole bytes, and the choice among them.
//!
//! The [tile loop](tile_loop) takes any array. The others are short cuts for those that have
//! nothing to gain from planning tiles.

mod address;
mod by_array;
mod convert;
mod elementwise;
mod listed;
mod load;
mod pixels;
mod prefetch;
mod settings;
mod small;
mod split;
mod squeeze;
mod steps;
mod store;
#[cfg(test)]
mod tests;
mod tile;
mod tile_loop;
mod tiling;
mod turn;
mod walk;
mod workspace;

use std::fmt;

use super::convert::Factor;
use super::matrix::Matrix;
use super::runner::Runner;
use super::threads::{self, WorkerSet};
use super::tuning::{self, Crowding, Thresholds};
use super::valid::Valid;
use super::vector::LINE_BYTES;
use crate::form::Form;
use address::Plain;
pub(super) use listed::{made_up_pitch_bits, run_made_up};
use settings::{Settings, crowding};
pub use small::{SMALL_BELOW_ELEMENTS, transpose_small};
use tile_loop::TileLoop;
use turn::Zips;
pub(super) use turn::{Pitched, turn_panel};

/// A way to transpose a batch of matrices.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kernel {
    /// One contiguous run, given as a row of bytes.
    Copy,
    /// An element at a time.
    Elementwise,
    /// Each matrix as a whole, in micro-tiles that go straight to the destination.
    Direct,
    /// The tile loop.
    Tiles(Settings),
}

impl Kernel {
    pub(super) fn choose(form: &Form, level: impl Runner, thresholds: &Thresholds) -> Kernel {
        if form.is_copy() {
            return Kernel::Copy;
        }
        let &Form { element_bytes, rows, cols, .. } = form;
        let crowding = crowding(form, thresholds);
        let is_crowded = crowding != Crowding::None;
        let tiles = |stream| Kernel::Tiles(Settings::new(thresholds, stream, crowding));
        if form.bytes() > thresholds.cached_bytes / if is_crowded { 2 } else { 1 } {
            return tiles(true);
        } else if form.conversion.is_some() {
            return tiles(false);
        }

        let elements = form.matrices() * rows.len * cols.len;
        let can_zip = Zips::for_matrix(element_bytes, rows, cols, level.lanes()).is_some();
        let fills_lines =
            element_bytes.is_power_of_two() && rows.len.min(cols.len) * element_bytes >= LINE_BYTES;
        let is_few = elements / tuning::DIRECT_SPEEDUP < thresholds.planned_from_elements;
        if can_zip && !is_crowded && (fills_lines || is_few) {
            Kernel::Direct
        } else if elements < thresholds.planned_from_elements
            || element_bytes > tuning::WIDE_ELEMENT_BYTES
        {
            Kernel::Elementwise
        } else {
            tiles(false)
        }
    }

    /// Transposes every matrix of a form, between buffers given by their lowest addresses. The
    /// factors are those of its conversion, if it has one.
    ///
    /// # Safety
    ///
    /// Each of those matrices is a valid [`Matrix`] for whichever thread takes it, and no two share
    /// a byte of the destination. This kernel was chosen for the form.
    pub(super) unsafe fn run_all(
        self,
        level: impl Runner,
        form: &Form,
        src: *const u8,
        dst: *mut u8,
        factors: [Factor; 2],
        workers: WorkerSet,
    ) {
        let (first, lanes) = (&Matrix::first_of(form, src, dst), level.lanes());
        if let Kernel::Tiles(settings) = self {
            let tiles = TileLoop::new(form, lanes, settings, [first.src.addr(), first.dst.addr()]);
            let first = (Plain(first.src.cast_mut()), Plain(first.dst));
            // SAFETY: the tiles were just planned for this form and level.
            return unsafe { tiles.run(level, first, factors, workers) };
        }
        let (sides, bits) =
            ([first.rows.len, first.cols.len], first.element_bytes.saturating_mul(8));
        threads::for_each_part(form, sides, bits, workers, |part, _| {
            let matrix = first.part(part);
            // SAFETY: the part is within a valid matrix of the form, and is this thread's alone. A
            // copy is one row of bytes.
            unsafe {
                match self {
                    Kernel::Copy => matrix.src.copy_to_nonoverlapping(matrix.dst, matrix.cols.len),
                    Kernel::Direct => small::transpose_direct(level, &Valid::new(matrix)),
                    _ => elementwise::transpose(&Valid::new(matrix)),
                }
            }
        });
    }

    /// Says how it moves the form that it was chosen for.
    pub(super) fn describe(
        self,
        level: impl Runner,
        form: &Form,
        f: &mut fmt::Formatter<'_>,
    ) -> fmt::Result {
        match self {
            Kernel::Copy => f.write_str("plain copy"),
            Kernel::Elementwise => f.write_str("elementwise"),
            Kernel::Direct => f.write_str("direct micro-tiles"),
            Kernel::Tiles(settings) => {
                write!(f, "{}", TileLoop::new(form, level.lanes(), settings, [0; 2]))
            }
        }
    }
}
