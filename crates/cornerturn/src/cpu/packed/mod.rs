//! The CPU kernels for elements of 1, 2 and 4 bits, and the choice among them.
//!
//! They work on *positions*, which count from the lowest bit of a row. The bit order only decides
//! which row is read for a position and which is written for one; see [`Packing::flip`].
//!
//! The vector kernel takes two constants: `P`, the elements in a byte, and `GFNI`.
//!
//! [`Packing::flip`]: crate::Packing::flip

mod blocks;
mod drain;
mod fill;
mod matrix;
mod staged;

use std::fmt;

use super::level::{Runner, Supported};
use super::{Thresholds, threads, tuning};
use crate::form::Form;
use matrix::Matrix;
pub(super) use matrix::Rows;
use staged::Staged;

/// A way to transpose one packed matrix.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kernel {
    Elementwise,
    /// Vectors, through a buffer, into the cache.
    Staged,
    /// Vectors, through a buffer, past the cache where the destination allows.
    Streamed,
}

impl Kernel {
    pub(super) fn choose(form: &Form, thresholds: &Thresholds) -> Kernel {
        if form.rows.len.saturating_mul(form.cols.len) < tuning::PACKED_VECTORS_FROM_ELEMENTS {
            Kernel::Elementwise
        } else if form.bytes() > thresholds.cached_bytes {
            Kernel::Streamed
        } else {
            Kernel::Staged
        }
    }

    /// Transposes every matrix of a packed form, given the source's and the destination's rows.
    ///
    /// # Safety
    ///
    /// The matrices are valid.
    pub(super) unsafe fn run_all(
        self,
        level: Supported,
        form: &Form,
        rows: [Rows; 2],
        threads: usize,
    ) {
        let (first, sides) = (&Matrix::first_of(form, rows), [form.rows.len, form.cols.len]);
        threads::for_each_part(form, sides, form.element_bits(), threads, |part| {
            let matrix = &first.part(part);
            // SAFETY: the caller's promise, and the parts write disjoint words.
            unsafe {
                #[cfg(target_arch = "x86_64")]
                if let (1, Some(gfni)) = (form.element_bits(), level.with_gfni()) {
                    return self.run::<8, true>(gfni, matrix);
                }
                match form.element_bits() {
                    1 => self.run::<8, false>(level, matrix),
                    2 => self.run::<4, false>(level, matrix),
                    _ => self.run::<2, false>(level, matrix),
                }
            }
        });
    }

    /// # Safety
    ///
    /// The matrix is valid, with `P` elements in a byte. `GFNI` needs a runner that has it.
    unsafe fn run<const P: usize, const GFNI: bool>(self, level: impl Runner, matrix: &Matrix) {
        // SAFETY: the caller's promise.
        unsafe {
            match self {
                Kernel::Elementwise => matrix.transpose_elementwise(),
                _ => level.run(Staged::<P, GFNI> { matrix, stream: self == Kernel::Streamed }),
            }
        }
    }
}

impl fmt::Display for Kernel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Kernel::Elementwise => "element by element",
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
    fn four_lanes_and_the_gfni_order_work_on_any_processor() {
        let mut tested = 0;
        for case in (0..150).map(Case::random_packed) {
            let form = case.layout().form();
            if !form.batch.is_empty() {
                continue;
            }
            let run = match form.element_bits() {
                1 if tested % 2 == 0 => Kernel::run::<8, true>,
                1 => Kernel::run::<8, false>,
                2 => Kernel::run::<4, false>,
                _ => Kernel::run::<2, false>,
            };
            let outcome = case.run(|src, dst| {
                let rows = Rows::pitched(form, src.as_ptr(), dst.as_mut_ptr());
                // SAFETY: the case's buffers span its layout, and portable vectors emulate GFNI.
                unsafe { run(Kernel::Streamed, FourLanes, &Matrix::first_of(form, rows)) };
                Ok::<(), crate::Error>(())
            });
            outcome.unwrap_or_else(|failure| panic!("{case}: {failure}"));
            tested += 1;
        }
        assert!(tested > 100, "only {tested} cases ran");
    }
}
