//! The ways to transpose one tile within the cache, and the choice among them.

mod across;
mod block;
mod cells;
mod down;
mod elements;
mod sweep;

use super::patch::Patch;
use super::pump::Pump;
use crate::cpu::dense::direct::rows_per_set;
use crate::cpu::runner::Runner;
use crate::cpu::tuning;
use crate::cpu::valid::Valid;
use crate::cpu::vector::LANE_BYTES;
use across::Across;
use block::{Block, Cover, Runs};
use cells::Cells;
pub(super) use cells::Table;
use down::Down;

/// A way to fill patches of one shape.
pub(super) struct Fill<'a, R> {
    level: R,
    method: Method<'a>,
    /// The source rows that are read side by side.
    pub(super) band_rows: usize,
}

enum Method<'a> {
    Down(Block, Cover),
    Across(Block, Cover),
    Cells(&'a Table),
    Elements,
}

/// Runs the job for the kind of block.
macro_rules! run_blocks {
    ($job:ident, $level:ident, $patch:ident, $block:ident, $cover:ident, $pump:ident) => {{
        let (patch, block, cover, pump) = ($patch, $block, *$cover, $pump);
        match (block.side, block.padded) {
            (2, true) => $level.run(Valid::new($job::<8, 2, true> { patch, block, cover, pump })),
            (_, true) => $level.run(Valid::new($job::<4, 4, true> { patch, block, cover, pump })),
            (2, _) => $level.run(Valid::new($job::<8, 2, false> { patch, block, cover, pump })),
            (4, _) => $level.run(Valid::new($job::<4, 4, false> { patch, block, cover, pump })),
            (8, _) => $level.run(Valid::new($job::<2, 8, false> { patch, block, cover, pump })),
            (_, _) => $level.run(Valid::new($job::<1, 16, false> { patch, block, cover, pump })),
        }
    }};
}

impl<'a, R: Runner> Fill<'a, R> {
    /// The best way for patches like this one in all but their addresses. With a `table`, their
    /// elements are its cells.
    pub(super) fn choose(level: R, patch: &Patch, table: Option<&'a Table>) -> Self {
        if let Some(table) = table {
            return Fill { level, method: Method::Cells(table), band_rows: 1 };
        }
        let mut levels = std::iter::successors(Some(level), |level| level.narrower());
        let blocks = levels.find_map(|level| Fill::with_blocks(level, patch));
        let band_rows = tuning::BURST_BYTES.div_ceil(patch.element_bytes).min(tuning::BAND_ROWS);
        blocks.unwrap_or(Fill { level, method: Method::Elements, band_rows })
    }

    fn with_blocks(level: R, patch: &Patch) -> Option<Self> {
        let (element_bytes, lanes) = (patch.element_bytes, level.lanes());
        if patch.src_col_stride_bytes != element_bytes as isize {
            return None;
        }
        let blocks = |short: Runs, long: Runs| {
            let block = Block::new(element_bytes, short)?;
            Some((block, block.cover(lanes, short, long)?))
        };
        let src = Runs { len: patch.cols, joined: patch.src_is_one_run(), slack: patch.src_slack };
        let dst = Runs { len: patch.rows, joined: patch.dst_is_one_run(), slack: patch.dst_slack };
        let down = || {
            let (block, cover) = patch.src_rows.pitch().and_then(|_| blocks(src, dst))?;
            let whole = down::sweeps_downwards(&block, cover);
            let band_rows = if whole { patch.rows } else { lanes * block.lane_elements() };
            Some(Fill { level, method: Method::Down(block, cover), band_rows })
        };
        let across = || {
            let (block, cover) = blocks(dst, src)?;
            let band_rows = block.side;
            Some(Fill { level, method: Method::Across(block, cover), band_rows })
        };
        // Going down stores whole vectors, but returns to each source line for each of its lanes.
        let crowded = |pitch| {
            let padded_bytes = element_bytes.next_power_of_two().min(LANE_BYTES);
            rows_per_set(padded_bytes, pitch) > tuning::Thresholds::TUNED.rows_per_set
        };
        if patch.src_rows.pitch().is_some_and(crowded) {
            across().or_else(down)
        } else {
            down().or_else(across)
        }
    }

    /// Transposes `patch`, and works `pump` at the same pace.
    ///
    /// # Safety
    ///
    /// The patch is valid, and this fill was chosen for one that differs only in its addresses.
    pub(super) unsafe fn run(&self, patch: &Patch, pump: &mut Pump) {
        let level = self.level;
        // SAFETY: the block and the cover were found for such a patch, which is valid. The edges
        // are within it, and come last because they mend what the blocks spilled over them.
        unsafe {
            let (rows, cols) = match &self.method {
                Method::Down(block, cover) => {
                    run_blocks!(Down, level, patch, block, cover, pump);
                    (cover.long, cover.short)
                }
                Method::Across(block, cover) => {
                    run_blocks!(Across, level, patch, block, cover, pump);
                    (cover.short, cover.long)
                }
                Method::Cells(table) => return level.run(Valid::new(Cells { patch, table, pump })),
                Method::Elements => return elements::fill(patch, pump),
            };
            if (rows, cols) != (patch.rows, patch.cols) {
                patch.move_rectangle(0..rows, cols..patch.cols);
                patch.move_rectangle(rows..patch.rows, 0..patch.cols);
            }
        }
    }
}
