//! The CPU kernels for elements of 1, 2 and 4 bits, and the choice among them.
//!
//! They work on *positions*, which count from the lowest bit of a row. Element `i` is in position
//! `i ^ position_mask`, so the bit order only decides which row is read for a position and which is
//! written for one.
//!
//! The vector kernels take the constant `P`, the elements in a byte. One buffer has *short rows*
//! and the other *long rows*. `P` short rows are a *record*, and one byte of every record is a
//! *plane*. Transposing the squares that `P` planes hold makes them long rows. For 4-bit elements:
//!
//! ```text
//!  short rows     records               planes              long rows
//!    a0 a1
//!    b0 b1     a0 a1 | b0 b1   <-->  a0 a1 | c0 c1  <-->  a0 b0 | c0 d0
//!    c0 c1     c0 c1 | d0 d1         b0 b1 | d0 d1        a1 b1 | c1 d1
//!    d0 d1
//! ```
//!
//! The tall kernel goes from left to right, and the wide one from right to left.

mod buffer;
mod elementwise;
mod matrix;
mod planes;
mod records;
mod tall;
mod tiles;
mod wide;

use std::fmt;

use super::runner::{Runner, Supported};
use super::staging::StagingBuffer;
use super::threads::{self, WorkerSet};
use super::tuning::{self, Thresholds};
use super::valid::Valid;
use crate::form::Form;
use matrix::PackedBatch;
pub(super) use matrix::PackedRows;

/// A way to transpose packed matrices. With `stream`, stores go past the cache where they can.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kernel {
    /// One element at a time, for matrices too small for vectors.
    Elementwise,
    /// Tiles, from many short rows to a few long ones.
    Tall { stream: bool },
    /// Tiles, from long rows to rows of any length.
    Wide { stream: bool },
}

impl Kernel {
    pub(super) fn choose(form: &Form, thresholds: &Thresholds) -> Kernel {
        let stream = form.bytes() > thresholds.cached_bytes;
        let [src_row_bytes, dst_row_bytes] =
            [form.cols, form.rows].map(|side| form.row_bytes(side.len));
        let elements = form.rows.len.saturating_mul(form.cols.len).saturating_mul(form.matrices());
        if elements < tuning::PACKED_VECTORS_FROM_ELEMENTS {
            Kernel::Elementwise
        } else if src_row_bytes <= dst_row_bytes.min(tuning::TALL_ROW_BYTES) {
            Kernel::Tall { stream }
        } else {
            Kernel::Wide { stream }
        }
    }

    /// Transposes every matrix of a packed form, given the first one's source and destination rows.
    ///
    /// # Safety
    ///
    /// Each of those matrices is a valid [`PackedMatrix`](matrix::PackedMatrix) for whichever
    /// thread takes it, and no two share a byte of the destination.
    pub(super) unsafe fn run_all(
        self,
        level: Supported,
        form: &Form,
        rows: [PackedRows; 2],
        workers: WorkerSet,
    ) {
        // SAFETY: the conditions above are what makes a batch valid.
        let batch = unsafe { Valid::new(PackedBatch::of(form, rows)) };
        match form.element_bits() {
            1 => self.run::<8>(level, batch, workers),
            2 => self.run::<4>(level, batch, workers),
            _ => self.run::<2>(level, batch, workers),
        }
    }

    fn run<const P: usize>(
        self,
        level: impl Runner,
        batch: Valid<PackedBatch>,
        workers: WorkerSet,
    ) {
        for_each_part(batch, workers, |part, staging| match self {
            Kernel::Elementwise => elementwise::transpose(part),
            Kernel::Tall { stream } => tall::transpose::<P>(level, part, stream, staging),
            Kernel::Wide { stream } => wide::transpose::<P>(level, part, stream, staging),
        });
    }
}

/// Has the workers call `work` with parts that cover a whole batch: ranges of its matrices if there
/// are enough of them, and otherwise rectangles of each.
fn for_each_part(
    batch: Valid<PackedBatch>,
    workers: WorkerSet,
    work: impl Fn(&Valid<PackedBatch>, &mut StagingBuffer) + Sync,
) {
    let PackedBatch { form, first, ref matrices } = *batch;
    assert_eq!(matrices.len(), form.matrices());
    let work = |first, matrices, staging: &mut StagingBuffer| {
        // SAFETY: each part is within the valid batch, and is one thread's alone. Parts start on
        // whole words, so no two share a byte.
        work(&unsafe { Valid::new(PackedBatch { form, first, matrices }) }, staging);
    };
    if matrices.len() >= workers.threads() * tuning::PARTS_PER_THREAD {
        threads::for_each_range(matrices.len(), workers, |range, staging| {
            work(first, range, staging)
        });
    } else {
        let (sides, bits) = ([first.rows, first.cols], form.element_bits());
        threads::for_each_part(form, sides, bits, workers, |part, staging| {
            work(first.part(part), 0..1, staging)
        });
    }
}

impl fmt::Display for Kernel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (name, stream) = match *self {
            Kernel::Elementwise => ("elementwise", false),
            Kernel::Tall { stream } => ("tall tiles", stream),
            Kernel::Wide { stream } => ("wide tiles", stream),
        };
        write!(f, "{name}{}", if stream { " with streaming stores" } else { "" })
    }
}

#[cfg(test)]
mod tests {
    use cornerturn_conformance::Case;

    use super::buffer::TileBuffer;
    use super::*;
    use crate::cpu::runner::FourLanes;
    use crate::cpu::testing::{check, layout_of};
    use crate::cpu::vector::LINE_BYTES;

    #[test]
    fn four_lanes_work_on_any_processor() {
        let mut reached = Vec::new();
        for case in
            (0..120).flat_map(|seed| [Case::random_packed(seed), Case::random_short_packed(seed)])
        {
            let layout = layout_of(&case);
            let form = layout.form();
            let kernel = Kernel::choose(form, &Thresholds { cached_bytes: 0, ..Thresholds::TUNED });
            check(&case, &kernel.to_string(), |src, dst| {
                let (rows, one) = (PackedRows::pitched(form, src, dst), WorkerSet::Pool(1));
                // SAFETY: the case's two buffers span its layout.
                let batch = unsafe { Valid::new(PackedBatch::of(form, rows)) };
                match form.element_bits() {
                    1 => kernel.run::<8>(FourLanes, batch, one),
                    2 => kernel.run::<4>(FourLanes, batch, one),
                    _ => kernel.run::<2>(FourLanes, batch, one),
                }
            });
            reached.push(kernel);
        }
        for kernel in [Kernel::Tall { stream: true }, Kernel::Wide { stream: true }] {
            assert!(reached.contains(&kernel), "no case reaches {kernel:?}");
        }
    }

    #[test]
    fn cached_tiles_fit_what_a_transpose_in_place_reserves() {
        let mut staging = vec![0; tuning::PACKED_STAGING_BYTES + LINE_BYTES];
        for (bits, short_bytes) in
            [1, 2, 4].into_iter().flat_map(|bits| (1..=1100).map(move |bytes| (bits, bytes)))
        {
            let record_bytes = 8 / bits * short_bytes;
            let staging = &mut StagingBuffer::Reserved(&mut staging);
            let mut fits = |records, at_once| {
                TileBuffer::new(staging, [record_bytes, records], at_once, 0).is_some()
            };
            if short_bytes <= tuning::TALL_ROW_BYTES {
                assert!(fits(tuning::tall_records(record_bytes), usize::MAX));
            }
            if record_bytes <= tuning::PACKED_RECORD_BYTES
                || short_bytes <= tuning::packed_window_bytes(tuning::Family::NewZen, 8 / bits)
            {
                let at_once = tuning::PACKED_MERGED_BYTES.div_ceil(record_bytes);
                assert!(fits(
                    tuning::wide_records(record_bytes, tuning::CACHED_WIDE_TILE_BYTES),
                    at_once
                ));
            }
        }
    }
}
