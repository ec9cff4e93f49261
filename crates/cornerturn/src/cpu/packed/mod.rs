//! The CPU kernels for elements of 1, 2 and 4 bits, and the choice among them.
//!
//! They work on *positions*, which count from the lowest bit of a row. Element `i` is in position
//! `i ^ position_mask`, so the bit order only decides which row is read for a position and which is
//! written for one.
//!
//! The vector kernels take the constant `P`, the elements in a byte.

mod bit_squares;
mod elementwise;
mod matrix;
mod staged;
mod strips;

use std::fmt;

use super::runner::{Runner, Supported};
use super::staging::StagingBuffer;
use super::threads::{self, WorkerSet};
use super::tuning::{self, Thresholds};
use super::valid::Valid;
use super::vector::{LANE_BYTES, LINE_BYTES};
use crate::form::Form;
pub(super) use matrix::PackedRows;
use matrix::{PackedBatch, PackedMatrix};

/// A way to transpose packed matrices. With `stream`, stores go past the cache where they can.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kernel {
    /// One element at a time, for matrices too small for vectors.
    Elementwise,
    /// Tiles, for long rows on both sides.
    Staged { stream: bool },
    /// Strips, from many short rows to a few long ones.
    TallStrips { stream: bool },
    /// Strips, from a few long rows to many short ones.
    WideStrips { stream: bool },
    /// Strips that each hold several small matrices.
    SharedStrips,
}

impl Kernel {
    pub(super) fn choose(form: &Form, thresholds: &Thresholds) -> Kernel {
        let stream = form.bytes() > thresholds.cached_bytes;
        let [src_row_bytes, dst_row_bytes] =
            [form.cols, form.rows].map(|side| form.row_bytes(side.len));
        let elements = form.rows.len.saturating_mul(form.cols.len).saturating_mul(form.matrices());
        // The staged kernel streams rows of whole lanes straight from its buffer, which saves one
        // of the steps that strips take.
        let streams_lanes = stream && dst_row_bytes.is_multiple_of(LANE_BYTES);
        if elements < tuning::PACKED_VECTORS_FROM_ELEMENTS {
            Kernel::Elementwise
        } else if form.matrices() > 1 && src_row_bytes.max(dst_row_bytes) < LINE_BYTES {
            Kernel::SharedStrips
        } else if src_row_bytes <= dst_row_bytes.min(tuning::TALL_STRIP_MOST_ROW_BYTES) {
            Kernel::TallStrips { stream }
        } else if dst_row_bytes <= tuning::WIDE_STRIP_MOST_ROW_BYTES && !streams_lanes {
            Kernel::WideStrips { stream }
        } else {
            Kernel::Staged { stream }
        }
    }

    /// Transposes every matrix of a packed form, given the first one's source and destination rows.
    ///
    /// # Safety
    ///
    /// Each of those matrices is a valid [`PackedMatrix`] for whichever thread takes it, and no two
    /// share a byte of the destination.
    pub(super) unsafe fn run_all(
        self,
        level: Supported,
        form: &Form,
        rows: [PackedRows; 2],
        workers: WorkerSet,
    ) {
        // SAFETY: the conditions above are what makes a batch valid.
        let batch = unsafe { Valid::new(PackedBatch::of(form, rows)) };
        #[cfg(target_arch = "x86_64")]
        if let (Kernel::Staged { stream }, 1, Some(gfni)) =
            (self, form.element_bits(), level.with_gfni())
        {
            return for_each_part(batch, workers, |part, staging| {
                staged::transpose::<8, true>(gfni, part, stream, staging);
            });
        }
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
        match self {
            Kernel::Elementwise => {
                for_each_part(batch, workers, |part, _| elementwise::transpose(part));
            }
            Kernel::Staged { stream } => for_each_part(batch, workers, |part, staging| {
                staged::transpose::<P, false>(level, part, stream, staging);
            }),
            Kernel::TallStrips { stream } => for_each_part(batch, workers, |part, staging| {
                strips::transpose_tall::<P>(level, part, stream, staging);
            }),
            Kernel::WideStrips { stream } => for_each_part(batch, workers, |part, staging| {
                strips::transpose_wide::<P>(level, part, stream, staging);
            }),
            Kernel::SharedStrips => {
                let all = &*batch;
                threads::for_each_range(all.matrices.len(), workers, |matrices, staging| {
                    // SAFETY: the whole batch is valid, and each range of it is one thread's.
                    let own = unsafe { Valid::new(PackedBatch { matrices, ..*all }) };
                    strips::transpose_shared::<P>(level, &own, staging);
                });
            }
        }
    }
}

/// Has the workers call `work` with parts that cover a whole batch.
fn for_each_part(
    batch: Valid<PackedBatch>,
    workers: WorkerSet,
    work: impl Fn(&Valid<PackedMatrix>, &mut StagingBuffer) + Sync,
) {
    let PackedBatch { form, first, matrices } = &*batch;
    assert_eq!(matrices.len(), form.matrices());
    let (sides, bits) = ([first.rows, first.cols], form.element_bits());
    threads::for_each_part(form, sides, bits, workers, |part, staging| {
        // SAFETY: the part is within the valid batch, and is this thread's alone. Parts start on
        // whole words, so no two share a byte.
        work(&unsafe { Valid::new(first.part(part)) }, staging);
    });
}

impl fmt::Display for Kernel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (name, stream) = match *self {
            Kernel::Elementwise => ("elementwise", false),
            Kernel::Staged { stream } => ("staged tiles", stream),
            Kernel::TallStrips { stream } => ("tall strips", stream),
            Kernel::WideStrips { stream } => ("wide strips", stream),
            Kernel::SharedStrips => ("shared strips", false),
        };
        write!(f, "{name}{}", if stream { " with streaming stores" } else { "" })
    }
}

#[cfg(test)]
mod tests {
    use cornerturn_conformance::Case;

    use super::*;
    use crate::cpu::runner::FourLanes;
    use crate::cpu::testing::{check, layout_of};

    #[test]
    fn four_lanes_and_the_gfni_order_work_on_any_processor() {
        let mut reached = Vec::new();
        for (index, case) in (0..120)
            .flat_map(|seed| [Case::random_packed(seed), Case::random_short_packed(seed)])
            .enumerate()
        {
            let layout = layout_of(&case);
            let form = layout.form();
            let kernel = Kernel::choose(form, &Thresholds { cached_bytes: 0, ..Thresholds::TUNED });
            check(&case, &kernel.to_string(), |src, dst| {
                let (rows, one) = (PackedRows::pitched(form, src, dst), WorkerSet::Pool(1));
                // SAFETY: the case's two buffers span its layout.
                let batch = unsafe { Valid::new(PackedBatch::of(form, rows)) };
                match (form.element_bits(), kernel) {
                    (1, Kernel::Staged { stream }) if index % 4 == 0 => {
                        for_each_part(batch, one, |part, staging| {
                            staged::transpose::<8, true>(FourLanes, part, stream, staging);
                        });
                    }
                    (1, _) => kernel.run::<8>(FourLanes, batch, one),
                    (2, _) => kernel.run::<4>(FourLanes, batch, one),
                    _ => kernel.run::<2>(FourLanes, batch, one),
                }
            });
            reached.push(kernel);
        }
        let stream = true;
        for kernel in [
            Kernel::Staged { stream },
            Kernel::TallStrips { stream },
            Kernel::WideStrips { stream },
            Kernel::SharedStrips,
        ] {
            assert!(reached.contains(&kernel), "no case reaches {kernel:?}");
        }
    }
}
