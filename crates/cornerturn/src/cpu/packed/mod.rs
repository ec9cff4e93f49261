//! The CPU kernels for elements of 1, 2 and 4 bits, and the choice among them.
//!
//! They work on *positions*, which count from the lowest bit of a row. The bit order only decides
//! which row is read for a position and which is written for one; see [`Packing::flip`].
//!
//! The vector kernels take the constant `P`, the elements in a byte, and the staged one `GFNI` too.
//!
//! [`Packing::flip`]: crate::Packing::flip

mod blocks;
mod drain;
mod fill;
mod matrix;
mod squares;
mod staged;
mod strips;

use std::fmt;

use super::level::{Runner, Supported};
use super::vector::{LANE_BYTES, LINE_BYTES};
use super::{Thresholds, threads, tuning};
use crate::form::Form;
use matrix::Matrix;
pub(super) use matrix::Rows;
use staged::Staged;

/// A way to transpose packed matrices. With `stream`, stores go past the cache where they can.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kernel {
    Elementwise,
    /// Tiles with long rows on both sides.
    Staged {
        stream: bool,
    },
    /// Strips, from many short rows to a few long ones.
    Tall {
        stream: bool,
    },
    /// Strips, the other way.
    Wide {
        stream: bool,
    },
    /// Strips of several small matrices each.
    Small,
}

impl Kernel {
    pub(super) fn choose(form: &Form, thresholds: &Thresholds) -> Kernel {
        let stream = form.bytes() > thresholds.cached_bytes;
        let [src_row_bytes, dst_row_bytes] =
            [form.cols, form.rows].map(|side| form.row_bytes(side.len));
        let elements = form.rows.len.saturating_mul(form.cols.len).saturating_mul(form.matrices());
        // The staged kernel streams these from its stage as they are, which saves a step.
        let are_lanes = stream && dst_row_bytes.is_multiple_of(LANE_BYTES);
        if elements < tuning::PACKED_VECTORS_FROM_ELEMENTS {
            Kernel::Elementwise
        } else if form.matrices() > 1 && src_row_bytes.max(dst_row_bytes) < LINE_BYTES {
            Kernel::Small
        } else if src_row_bytes <= dst_row_bytes.min(tuning::TALL_STRIP_MOST_ROW_BYTES) {
            Kernel::Tall { stream }
        } else if dst_row_bytes <= tuning::WIDE_STRIP_MOST_ROW_BYTES && !are_lanes {
            Kernel::Wide { stream }
        } else {
            Kernel::Staged { stream }
        }
    }

    /// Transposes every matrix of a packed form, given the source's and the destination's rows.
    ///
    /// # Safety
    ///
    /// The matrices are valid, and this kernel was chosen for the form.
    pub(super) unsafe fn run_all(
        self,
        level: Supported,
        form: &Form,
        rows: [Rows; 2],
        threads: usize,
    ) {
        let first = &Matrix::first_of(form, rows);
        // SAFETY: the caller's promise.
        unsafe {
            #[cfg(target_arch = "x86_64")]
            if let (Kernel::Staged { stream }, 1, Some(gfni)) =
                (self, form.element_bits(), level.with_gfni())
            {
                let run = |matrix: &Matrix| gfni.run(Staged::<8, true> { matrix, stream });
                return for_each_part(form, first, threads, run);
            }
            match form.element_bits() {
                1 => self.run::<8>(level, form, first, threads),
                2 => self.run::<4>(level, form, first, threads),
                _ => self.run::<2>(level, form, first, threads),
            }
        }
    }

    /// # Safety
    ///
    /// As for [`Kernel::run_all`], with `P` elements in a byte.
    unsafe fn run<const P: usize>(
        self,
        level: impl Runner,
        form: &Form,
        first: &Matrix,
        threads: usize,
    ) {
        // SAFETY: the caller's promise, and each thread has matrices or parts of its own.
        unsafe {
            match self {
                Kernel::Elementwise => {
                    for_each_part(form, first, threads, |part| part.transpose_elementwise())
                }
                Kernel::Staged { stream } => for_each_part(form, first, threads, |matrix| {
                    level.run(Staged::<P, false> { matrix, stream })
                }),
                Kernel::Tall { stream } => for_each_part(form, first, threads, |part| {
                    strips::tall::<P>(level, part, stream)
                }),
                Kernel::Wide { stream } => for_each_part(form, first, threads, |part| {
                    strips::wide::<P>(level, part, stream)
                }),
                Kernel::Small => threads::for_each_range(form.matrices(), threads, |matrices| {
                    strips::small::<P>(level, first, &form.batch, matrices)
                }),
            }
        }
    }
}

/// Calls `work`, on up to `threads` threads, with parts that cover the batch of `first`.
fn for_each_part(form: &Form, first: &Matrix, threads: usize, work: impl Fn(&Matrix) + Sync) {
    let (sides, bits) = ([first.rows, first.cols], form.element_bits());
    threads::for_each_part(form, sides, bits, threads, |part| work(&first.part(part)));
}

impl fmt::Display for Kernel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (name, stream) = match *self {
            Kernel::Elementwise => ("element by element", false),
            Kernel::Staged { stream } => ("staged tiles", stream),
            Kernel::Tall { stream } | Kernel::Wide { stream } => ("strips", stream),
            Kernel::Small => ("strips of whole matrices", false),
        };
        write!(f, "{name}{}", if stream { " with streaming stores" } else { "" })
    }
}

#[cfg(test)]
mod tests {
    use cornerturn_conformance::Case;

    use super::*;
    use crate::cpu::level::FourLanes;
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
                let first = &Matrix::first_of(form, Rows::pitched(form, src, dst));
                // SAFETY: the case's buffers span its layout, and portable vectors emulate GFNI.
                unsafe {
                    match (form.element_bits(), kernel) {
                        (1, Kernel::Staged { stream }) if index % 4 == 0 => {
                            for_each_part(form, first, 1, |matrix| {
                                FourLanes.run(Staged::<8, true> { matrix, stream })
                            })
                        }
                        (1, _) => kernel.run::<8>(FourLanes, form, first, 1),
                        (2, _) => kernel.run::<4>(FourLanes, form, first, 1),
                        _ => kernel.run::<2>(FourLanes, form, first, 1),
                    }
                }
            });
            reached.push(kernel);
        }
        let stream = true;
        for kernel in [
            Kernel::Staged { stream },
            Kernel::Tall { stream },
            Kernel::Wide { stream },
            Kernel::Small,
        ] {
            assert!(reached.contains(&kernel), "no case reaches {kernel:?}");
        }
    }
}
