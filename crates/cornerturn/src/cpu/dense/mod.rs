//! The CPU kernels for elements of whole bytes, and the choice among them.
//!
//! The vector kernels take two constants: `E`, the bytes in an element, and `N`, the elements in a
//! lane.

mod direct;
mod elementwise;
mod staged;

use std::fmt;

use super::level::Runner;
use super::vector::LANE_BYTES;
use super::{Matrix, Thresholds, threads};
use crate::Layout;
use crate::form::Form;

/// A way to transpose one matrix.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kernel {
    /// One contiguous run, given as a row of bytes.
    Copy,
    /// Any width and any strides.
    Elementwise,
    /// Vectors, straight from the source to the destination.
    Direct,
    /// Vectors, through a buffer, into the cache.
    Staged,
    /// Vectors, through a buffer, past the cache.
    Streamed,
}

impl Kernel {
    pub(super) fn choose(form: &Form, thresholds: &Thresholds) -> Kernel {
        let matrix_bytes = form.rows.len * form.cols.len * form.element_bytes;
        if form.is_copy() {
            Kernel::Copy
        } else if !form.is_pitched() || !LANE_BYTES.is_multiple_of(form.element_bytes) {
            Kernel::Elementwise
        } else if matrix_bytes <= thresholds.small_bytes {
            Kernel::Direct
        } else if form.bytes() > thresholds.cached_bytes {
            Kernel::Streamed
        } else if direct::rows_per_set(form.element_bytes, form.rows.src_stride_bytes)
            > thresholds.rows_per_set
        {
            Kernel::Staged
        } else {
            Kernel::Direct
        }
    }

    /// Transposes every matrix of a layout, between buffers given by their lowest addresses.
    ///
    /// # Safety
    ///
    /// The matrices are valid, and this kernel was chosen for the layout.
    pub(super) unsafe fn run_all(
        self,
        level: impl Runner,
        layout: &Layout,
        src: *const u8,
        dst: *mut u8,
        threads: usize,
    ) {
        let first = &Matrix::first_of(layout, src, dst);
        let (sides, bits) =
            ([first.rows.len, first.cols.len], first.element_bytes.saturating_mul(8));
        threads::for_each_part(layout.form(), sides, bits, threads, |part| {
            // SAFETY: the caller's promise, and the parts write disjoint elements.
            unsafe { self.run(level, &first.part(part)) }
        });
    }

    /// Transposes `matrix`.
    ///
    /// # Safety
    ///
    /// The matrix is valid, and is part of a form that this kernel was chosen for.
    unsafe fn run(self, level: impl Runner, matrix: &Matrix) {
        // SAFETY: the caller's promise. `choose` saw to the strides that each kernel needs.
        unsafe {
            match (self, matrix.element_bytes) {
                (Kernel::Copy, _) => matrix.src.copy_to_nonoverlapping(matrix.dst, matrix.cols.len),
                (Kernel::Elementwise, _) => elementwise::transpose(matrix),
                (_, 1) => self.run_vectors::<1, 16>(level, matrix),
                (_, 2) => self.run_vectors::<2, 8>(level, matrix),
                (_, 4) => self.run_vectors::<4, 4>(level, matrix),
                (_, 8) => self.run_vectors::<8, 2>(level, matrix),
                (_, _) => self.run_vectors::<16, 1>(level, matrix),
            }
        }
    }

    /// # Safety
    ///
    /// The matrix is valid and pitched, with `E`-byte elements.
    unsafe fn run_vectors<const E: usize, const N: usize>(
        self,
        level: impl Runner,
        matrix: &Matrix,
    ) {
        // SAFETY: the caller's promise.
        unsafe {
            match self {
                Kernel::Streamed => level.run(staged::Staged::<E, N, true>(matrix)),
                Kernel::Staged => level.run(staged::Staged::<E, N, false>(matrix)),
                _ => level.run(direct::Direct::<E, N>(matrix)),
            }
        }
    }
}

impl fmt::Display for Kernel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Kernel::Copy => "plain copy",
            Kernel::Elementwise => "element by element",
            Kernel::Direct => "direct vector blocks",
            Kernel::Staged => "staged tiles",
            Kernel::Streamed => "staged tiles with streaming stores",
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::conformance::Case;
    use crate::cpu::level::FourLanes;

    #[test]
    fn four_lanes_work_on_any_processor() {
        let mut tested = 0;
        for case in (0..300).map(Case::random) {
            let form = case.layout().form();
            if Kernel::choose(form, &Thresholds::TUNED) == Kernel::Elementwise || form.is_copy() {
                continue;
            }
            for kernel in [Kernel::Direct, Kernel::Staged, Kernel::Streamed] {
                let outcome = case.run(|src, dst| {
                    // SAFETY: the case's buffers span its layout, which is pitched.
                    unsafe {
                        kernel.run_all(FourLanes, case.layout(), src.as_ptr(), dst.as_mut_ptr(), 1)
                    };
                    Ok::<(), crate::Error>(())
                });
                outcome.unwrap_or_else(|failure| panic!("{kernel}: {case}: {failure}"));
                tested += 1;
            }
        }
        assert!(tested > 300, "only {tested} runs reached a vector kernel");
    }

    #[test]
    fn the_kernel_follows_size_and_pitch() {
        let chosen = |rows, cols, element_bytes| {
            let layout = Layout::matrix(rows, cols, element_bytes).unwrap();
            Kernel::choose(layout.form(), &Thresholds::TUNED)
        };
        assert_eq!(chosen(1, 9000, 4), Kernel::Copy);
        assert_eq!(chosen(900, 900, 3), Kernel::Elementwise);
        assert_eq!(chosen(900, 900, 4), Kernel::Direct);
        assert_eq!(chosen(900, 1024, 4), Kernel::Staged);
        assert_eq!(chosen(900, 1025, 4), Kernel::Staged);
        assert_eq!(chosen(9000, 900, 4), Kernel::Streamed);
    }
}
