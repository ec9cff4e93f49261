//! Taking a range of tiles through their fills and buffers.

use std::ops::Range;

use super::buffers::Buffers;
use super::drain::{Drain, Outflow};
use super::fill::{Fill, Table};
use super::grid::{Grid, Tile};
use super::lookahead::Lookahead;
use super::patch::Patch;
use super::pump::Pump;
use crate::cpu::matrix::Matrix;
use crate::cpu::runner::Runner;
use crate::cpu::valid::Valid;
use crate::cpu::vector::{LANE_BYTES, LINE_BYTES};

/// One thread's way through some tiles of a grid.
pub(super) struct Walk<'a, R> {
    level: R,
    grid: &'a Grid,
    first: &'a Matrix,
    table: Option<&'a Table>,
    /// The last fill, and all that can differ between the patches of a walk.
    chosen: Option<((usize, usize, bool), Fill<'a, R>)>,
}

impl<'a, R: Runner> Walk<'a, R> {
    /// With a `table`, the grid's elements are its cells.
    pub(super) fn new(
        level: R,
        grid: &'a Grid,
        first: &'a Matrix,
        table: Option<&'a Table>,
    ) -> Self {
        Walk { level, grid, first, table, chosen: None }
    }

    /// Fills each tile straight into the destination.
    ///
    /// # Safety
    ///
    /// The matrices from `first` on are valid where these tiles lie.
    pub(super) unsafe fn direct(&mut self, range: Range<usize>) {
        let (dst_rows, mut idle) = (self.grid.dst_rows(), Pump::default());
        for tile in self.grid.tiles(self.first, range) {
            let patch = self.patch(&tile, tile.dst, dst_rows.pitch().unwrap_or(0), false);
            if dst_rows.pitch().is_some() {
                // SAFETY: the patch is a tile of a valid matrix.
                unsafe { self.fill_for(&patch).run(&patch, &mut idle) };
                continue;
            }
            for col in 0..tile.cols {
                let column = Patch { dst: tile.dst.wrapping_offset(dst_rows.of(col)), ..patch };
                // SAFETY: with a pitch of 0, that is where this column of the tile goes.
                unsafe { column.move_rectangle(0..tile.rows, col..col + 1) };
            }
        }
    }

    /// Fills each tile into a buffer, while the one before is drained.
    ///
    /// # Safety
    ///
    /// As for [`Walk::direct`], and the buffers were taken for the grid.
    pub(super) unsafe fn buffered(
        &mut self,
        range: Range<usize>,
        mut buffers: Buffers,
        stream: bool,
    ) {
        let (grid, level, woven) = (self.grid, self.level, Lookahead::weaves(self.grid));
        let (mut pump, mut continued) = (Pump::on(&level), false);
        let mut tiles = grid.tiles(self.first, range.clone()).peekable();
        while let Some(tile) = tiles.next() {
            let (next, buffer) = (tiles.peek(), buffers.starts[0]);
            let patch = self.patch(&tile, buffer, buffers.pitch_bytes as isize, true);
            let fill = self.fill_for(&patch);
            pump.lookahead = if woven {
                Lookahead::woven(&patch)
            } else {
                Lookahead::leading(&patch, next.unwrap_or(&tile), fill.band_rows)
            };
            // SAFETY: the patch is a tile of a valid matrix, on its way to the buffer that the pump
            // is not draining. The fill was just chosen for it.
            unsafe { fill.run(&patch, &mut pump) };
            pump.finish();

            let row_bytes = tile.rows * patch.element_bytes;
            let tile_bytes = tile.cols * row_bytes;
            let mut continues = continued;
            if grid.joined {
                let end = tile.dst.wrapping_add(tile_bytes);
                continued = tile_bytes >= LINE_BYTES && next.is_some_and(|next| next.dst == end);
            } else {
                // A tile with another below it is at least half a window high, and so a line.
                let apart = grid.panel_tiles();
                continues = tile.top > 0 && tile.index >= range.start + apart;
                continued = tile.top + tile.rows < grid.rows.len && tile.index + apart < range.end;
            }
            let (runs, run_bytes) =
                if grid.joined { (1, tile_bytes) } else { (tile.cols, row_bytes) };
            let outflow = Outflow {
                buffer,
                buffer_pitch_bytes: buffers.pitch_bytes,
                dst: tile.dst,
                dst_runs: grid.dst_rows(),
                runs,
                run_bytes,
                stream,
                carried: buffers.carried(&tile),
                continues,
                continued,
            };
            // SAFETY: the buffer holds the tile, and is left alone until the pump has finished. The
            // flags say which tiles of this range adjoin it, and the fence follows the loop.
            pump.drain = Drain::new(unsafe { Valid::new(outflow) });
            buffers.starts.reverse();
        }
        pump.finish();
        level.fence();
    }

    fn patch(
        &self,
        tile: &Tile,
        dst: *mut u8,
        dst_pitch_bytes: isize,
        dst_slack: bool,
    ) -> Patch<'a> {
        let grid = self.grid;
        let mut patch = Patch {
            src: tile.src,
            dst,
            element_bytes: grid.element_bytes,
            rows: tile.rows,
            cols: tile.cols,
            src_rows: grid.src_rows(),
            src_col_stride_bytes: grid.first_cols.src_stride_bytes,
            dst_pitch_bytes,
            src_slack: false,
            dst_slack,
        };
        let elements_after = if patch.src_is_one_run() {
            (grid.rows.len - tile.top - tile.rows) * tile.cols
        } else {
            grid.cols.len - tile.left - tile.cols
        };
        patch.src_slack = elements_after * patch.element_bytes >= LANE_BYTES;
        patch
    }

    fn fill_for(&mut self, patch: &Patch) -> &Fill<'a, R> {
        let shape = (patch.rows, patch.cols, patch.src_slack);
        self.chosen.take_if(|(chosen_for, _)| *chosen_for != shape);
        &self.chosen.get_or_insert_with(|| (shape, Fill::choose(self.level, patch, self.table))).1
    }
}
