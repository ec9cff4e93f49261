//! The CPU kernels for elements of whole bytes, and the choice among them.
//!
//! The vector kernels take two constants: `E`, the bytes in an element, and `N`, the elements in a
//! lane.

mod channels;
mod direct;
mod elementwise;
mod runs;
mod staged;
mod tiled;

use std::fmt;

use super::matrix::Matrix;
use super::runner::Runner;
use super::staging::StagingBuffer;
use super::threads::{self, WorkerSet};
use super::tuning::{self, Thresholds};
use super::valid::Valid;
use super::vector::{LANE_BYTES, LINE_BYTES, can_shuffle};
use crate::form::Form;
use channels::Channels;
use direct::Direct;
pub(super) use direct::turn_micro_tiles;
pub(super) use staged::MOST_STAGED_BYTES;
use staged::Staged;
pub(super) use tiled::TiledPlan;
use tiled::{Cell, Route};

/// A way to transpose a batch of matrices.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kernel {
    /// One contiguous run, given as a row of bytes.
    Copy,
    /// Any width and any strides.
    Elementwise,
    /// Vectors, straight from the source to the destination.
    Direct,
    /// The same, but from a copy of each band of rows, which would evict each other.
    Crowded,
    /// Vectors, through a staging buffer, past the cache.
    Staged,
    /// Short sides, odd widths and many axes.
    Tiled(Route),
    /// Two to four long rows or columns, past the cache.
    Channels,
    /// Small matrices that follow each other in both buffers.
    SmallMatrices(Route),
    /// Elements of many lines, past the cache.
    Runs,
}

impl Kernel {
    pub(super) fn choose(form: &Form, level: impl Runner, thresholds: &Thresholds) -> Kernel {
        let &Form { element_bytes, rows, cols, .. } = form;
        let streamed = form.bytes() > thresholds.cached_bytes.max(thresholds.small_bytes);
        let planned_from = tuning::PLANNED_FROM_BYTES.min(thresholds.small_bytes);
        if form.is_copy() {
            return Kernel::Copy;
        } else if element_bytes >= tuning::RUN_ELEMENT_BYTES {
            return if streamed { Kernel::Runs } else { Kernel::Elementwise };
        } else if rows.dst_stride_bytes != element_bytes as isize {
            return Kernel::Elementwise;
        } else if form.bytes() >= planned_from && Cell::find(form).is_some() {
            return Kernel::SmallMatrices(if streamed { Route::Streamed } else { Route::Direct });
        }

        let (dst_row_bytes, src_row_bytes) = (rows.len * element_bytes, cols.len * element_bytes);
        let (matrix_bytes, shorter_bytes) =
            (dst_row_bytes * cols.len, dst_row_bytes.min(src_row_bytes));
        let fills_lanes = LANE_BYTES.is_multiple_of(element_bytes)
            && cols.src_stride_bytes.unsigned_abs() == element_bytes;
        let crowded = || {
            matrix_bytes > thresholds.small_bytes
                && direct::rows_per_set(element_bytes, rows.src_stride_bytes)
                    > thresholds.rows_per_set
        };
        let long = thresholds.long_row_bytes;
        let long_channels = || {
            Channels::find(element_bytes, rows, cols).is_some()
                && dst_row_bytes.max(src_row_bytes) / tuning::CHANNEL_LONG_ROWS >= long
                && can_shuffle(level.lanes())
        };
        let long_rows = src_row_bytes >= long && dst_row_bytes >= long / 2;
        let half_cached = form.bytes() <= thresholds.cached_bytes / 2;
        if streamed && long_channels() {
            Kernel::Channels
        } else if fills_lanes
            && (streamed && long_rows || !half_cached && shorter_bytes >= long / 4 && crowded())
        {
            Kernel::Staged
        } else if streamed {
            Kernel::Tiled(Route::Streamed)
        } else if fills_lanes && shorter_bytes >= LINE_BYTES {
            if crowded() { Kernel::Crowded } else { Kernel::Direct }
        } else if form.bytes() >= 2 * planned_from && tiled::groups_axes(form) {
            Kernel::Tiled(Route::Buffered)
        } else if form.bytes() >= planned_from && tiled::has_blocks(form) {
            Kernel::Tiled(Route::Direct)
        } else if fills_lanes {
            Kernel::Direct
        } else {
            Kernel::Elementwise
        }
    }

    /// Whether it takes a whole batch in tiles, which have to be planned first.
    pub(super) fn is_tiled(self) -> bool {
        matches!(self, Kernel::Tiled(_) | Kernel::SmallMatrices(_))
    }

    /// Plans the tiles of a form for which a tiled kernel was chosen.
    pub(super) fn plan_tiles(self, level: impl Runner, form: &Form) -> TiledPlan {
        match self {
            Kernel::SmallMatrices(route) => TiledPlan::new(level, form, Cell::find(form), route),
            Kernel::Tiled(route) => TiledPlan::new(level, form, None, route),
            _ => unreachable!("{self} has no tiles to plan"),
        }
    }

    /// Transposes every matrix of a form, between buffers given by their lowest addresses.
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
        workers: WorkerSet,
    ) {
        if self.is_tiled() {
            // SAFETY: the matrices are valid, and `choose` saw that their rows are contiguous in
            // the destination.
            return unsafe { self.plan_tiles(level, form).run(level, src, dst, workers) };
        }
        let first = &Matrix::first_of(form, src, dst);
        let (sides, bits) =
            ([first.rows.len, first.cols.len], first.element_bytes.saturating_mul(8));
        threads::for_each_part(form, sides, bits, workers, |part, staging| {
            // SAFETY: the part is within a valid matrix of the form, and is this thread's alone.
            unsafe { self.run(level, &Valid::new(first.part(part).forwards()), staging) }
        });
    }

    /// Transposes `matrix`, with any kernel but a tiled one.
    ///
    /// # Safety
    ///
    /// The matrix is part of a form that this kernel was chosen for, and its columns go forwards.
    unsafe fn run(self, level: impl Runner, matrix: &Valid<Matrix>, staging: &mut StagingBuffer) {
        // SAFETY: a copy is one row of bytes. `choose` picks the vector kernels only for contiguous
        // rows on both sides, of elements that divide a lane.
        unsafe {
            match (self, matrix.element_bytes) {
                (Kernel::Copy, _) => matrix.src.copy_to_nonoverlapping(matrix.dst, matrix.cols.len),
                (Kernel::Elementwise, _) => elementwise::transpose(matrix),
                (Kernel::Runs, _) => runs::transpose(level, matrix),
                (Kernel::Channels, _) => channels::transpose(level, matrix),
                (_, 1) => self.run_vectors::<1, 16>(level, matrix, staging),
                (_, 2) => self.run_vectors::<2, 8>(level, matrix, staging),
                (_, 4) => self.run_vectors::<4, 4>(level, matrix, staging),
                (_, 8) => self.run_vectors::<8, 2>(level, matrix, staging),
                (_, _) => self.run_vectors::<16, 1>(level, matrix, staging),
            }
        }
    }

    /// # Safety
    ///
    /// The matrix has contiguous rows on both sides, of `E`-byte elements.
    unsafe fn run_vectors<const E: usize, const N: usize>(
        self,
        level: impl Runner,
        matrix: &Valid<Matrix>,
        staging: &mut StagingBuffer,
    ) {
        if self == Kernel::Staged && matrix.cols.len * E >= LINE_BYTES {
            // SAFETY: the rows are contiguous, and those of the source are at least a line.
            level.run(unsafe { Valid::new(Staged::<E, N> { matrix, staging }) });
        } else {
            let crowded = self == Kernel::Crowded;
            // SAFETY: the rows are contiguous, which is all that this job needs.
            level.run(unsafe { Valid::new(Direct::<E, N> { matrix, crowded }) });
        }
    }
}

impl fmt::Display for Kernel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Kernel::Copy => "plain copy",
            Kernel::Elementwise => "elementwise",
            Kernel::Direct => "direct micro-tiles",
            Kernel::Crowded => "crowded rows in copied bands",
            Kernel::Staged => "staged tiles with streaming stores",
            Kernel::Tiled(Route::Direct) => "tiled",
            Kernel::Tiled(Route::Buffered) => "tiled and buffered",
            Kernel::Tiled(Route::Streamed) => "tiled with streaming stores",
            Kernel::Channels => "channels with streaming stores",
            Kernel::SmallMatrices(Route::Streamed) => "small matrices with streaming stores",
            Kernel::SmallMatrices(_) => "small matrices",
            Kernel::Runs => "runs with streaming stores",
        })
    }
}

#[cfg(test)]
mod tests {
    use cornerturn_conformance::{Case, shape_cases};

    use super::*;
    use crate::cpu::options::Tuning;
    use crate::cpu::runner::FourLanes;
    use crate::cpu::testing::{check, layout_of};
    use crate::layout::Layout;

    fn run_on_four_lanes(kernel: Kernel, case: &Case) {
        check(case, &kernel.to_string(), |src, dst| {
            // SAFETY: the case's buffers span its layout, which the caller saw to suit the kernel.
            unsafe {
                kernel.run_all(FourLanes, layout_of(case).form(), src, dst, WorkerSet::Pool(1))
            };
        });
    }

    #[test]
    fn four_lanes_work_on_any_processor() {
        let mut tested = 0;
        for case in (0..300).map(Case::random) {
            let layout = layout_of(&case);
            let form = layout.form();
            if form.is_pitched() && LANE_BYTES.is_multiple_of(form.element_bytes) {
                for kernel in [Kernel::Direct, Kernel::Crowded, Kernel::Staged] {
                    run_on_four_lanes(kernel, &case);
                    tested += 1;
                }
            }
        }
        assert!(tested > 300, "only {tested} runs reached a vector kernel");
    }

    #[test]
    fn a_fill_never_overtakes_the_drain_whose_stage_it_shares() {
        // Tiles of several widths follow each other, and some start early or lack their first
        // strips.
        for (width, cells) in [(1, 1), (4, 2), (8, 4)] {
            for (blocks, gap, offset) in [(16, 0, 0), (20, 4, 7), (33, 0, 40), (41, 16, 16)] {
                let cols = (blocks * cells * LINE_BYTES - offset) / width;
                let case = Case::padded(640 / width, cols, width, [0, gap]).at(0, offset);
                run_on_four_lanes(Kernel::Staged, &case);
            }
        }
    }

    #[test]
    fn the_cases_reach_every_kernel_and_pass_on_four_lanes() {
        let mut reached = Vec::new();
        for case in shape_cases().into_iter().chain((0..100).map(Case::random_short_axes)) {
            let mut kernels = Tuning::FOR_PLAN
                .map(|tuning| {
                    Kernel::choose(layout_of(&case).form(), FourLanes, &tuning.options().thresholds)
                })
                .to_vec();
            kernels.dedup();
            for kernel in kernels {
                run_on_four_lanes(kernel, &case);
                reached.push(kernel);
            }
        }
        let routes = [Route::Direct, Route::Buffered, Route::Streamed].map(Kernel::Tiled);
        let others = [
            Kernel::SmallMatrices(Route::Direct),
            Kernel::SmallMatrices(Route::Streamed),
            Kernel::Channels,
            Kernel::Runs,
        ];
        for kernel in routes.iter().chain(&others) {
            assert!(reached.contains(kernel), "no case reaches {kernel}");
        }
    }

    #[test]
    fn the_kernel_follows_size_and_pitch() {
        let chosen = |rows, cols, element_bytes| {
            let layout = Layout::matrix(rows, cols, element_bytes).unwrap();
            Kernel::choose(layout.form(), FourLanes, &Thresholds::TUNED)
        };
        assert_eq!(chosen(1, 9000, 4), Kernel::Copy);
        assert_eq!(chosen(9, 9, 3), Kernel::Elementwise);
        assert_eq!(chosen(900, 900, 3), Kernel::Tiled(Route::Direct));
        assert_eq!(chosen(900, 900, 4), Kernel::Direct);
        assert_eq!(chosen(700, 1024, 4), Kernel::Crowded);
        assert_eq!(chosen(700, 1025, 4), Kernel::Crowded);
        assert_eq!(chosen(900, 1024, 4), Kernel::Staged);
        assert_eq!(chosen(9000, 900, 4), Kernel::Staged);
        assert_eq!(chosen(9000, 900, 3), Kernel::Tiled(Route::Streamed));
        assert_eq!(chosen(5, 9_000_000, 4), Kernel::Tiled(Route::Streamed));
        assert_eq!(chosen(3, 9_000_000, 4), Kernel::Channels);
        assert_eq!(chosen(9_000_000, 2, 1), Kernel::Channels);
        assert_eq!(chosen(90, 90, 4000), Kernel::Runs);
    }

    #[test]
    fn the_kernel_follows_the_batch() {
        let chosen = |shape: &[usize], order: &[usize]| {
            Kernel::choose(
                Layout::permuted(shape, order, 4).unwrap().form(),
                FourLanes,
                &Thresholds::TUNED,
            )
        };
        assert_eq!(chosen(&[9000, 3, 3], &[0, 2, 1]), Kernel::SmallMatrices(Route::Direct));
        assert_eq!(chosen(&[900_000, 3, 3], &[0, 2, 1]), Kernel::SmallMatrices(Route::Streamed));
        assert_eq!(chosen(&[9000, 30, 40], &[0, 2, 1]), Kernel::Tiled(Route::Streamed));
        assert_eq!(chosen(&[60, 60, 10, 3], &[3, 2, 1, 0]), Kernel::Tiled(Route::Buffered));
    }
}
