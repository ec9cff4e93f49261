//! Cutting an array into tiles that have long runs in both buffers.
//!
//! A tile is one of three shapes. A *joined* one has all of a matrix's short destination rows, and
//! so is one run there. A tall one has all of its short source rows. Any other is a run of the
//! source wide and a window of the destination high, and lies in a panel as the staged kernel's do.

use std::ops::Range;

use super::patch::Offsets;
use super::side::{Side, every};
use crate::axis::Axis;
use crate::cpu::matrix::Matrix;
use crate::cpu::odometer::{MOST_AXES, Odometer};
use crate::cpu::tuning;
use crate::cpu::vector::LINE_BYTES;

/// The axes that step through the tiles of one matrix: across a panel, down it, and to the next.
pub(super) const TILE_AXES: usize = 3;

/// The tiles of an array whose destination rows are contiguous.
#[derive(Clone, Debug)]
pub(super) struct Grid {
    pub(super) element_bytes: usize,
    /// The innermost axis of each side.
    first_rows: Axis,
    pub(super) first_cols: Axis,
    /// How far the first tile is from the lowest address of each buffer.
    src_offset: usize,
    dst_offset: usize,
    pub(super) rows: Side,
    pub(super) cols: Side,
    /// Whether each tile is one run of the destination.
    pub(super) joined: bool,
    /// From tile to tile: within a matrix, and then through the axes that neither side took.
    pub(super) axes: [Axis; MOST_AXES],
    pub(super) axis_count: usize,
}

/// One tile. Its first element is at `top` and `left` of its matrix.
#[derive(Clone, Copy, Debug)]
pub(super) struct Tile {
    pub(super) src: *const u8,
    pub(super) dst: *mut u8,
    pub(super) index: usize,
    /// How many tiles of its panel are to the left of it.
    pub(super) place: usize,
    pub(super) top: usize,
    pub(super) left: usize,
    pub(super) rows: usize,
    pub(super) cols: usize,
}

impl Grid {
    /// For the batch that starts with `first`, whose buffers start at address zero. It has no tiles
    /// until it is [cut](Grid::cut).
    pub(super) fn new(first: &Matrix, batch: &[Axis]) -> Grid {
        let mut grid = Grid {
            element_bytes: first.element_bytes,
            first_rows: first.rows,
            first_cols: first.cols,
            src_offset: first.src.addr(),
            dst_offset: first.dst.addr(),
            rows: Side::new(first.rows),
            cols: Side::new(first.cols),
            joined: false,
            axes: [Axis::ABSENT; MOST_AXES],
            axis_count: TILE_AXES + batch.len(),
        };
        grid.axes[TILE_AXES..][..batch.len()].copy_from_slice(batch);
        grid
    }

    /// The first matrix, in buffers with these lowest addresses.
    pub(super) fn first_matrix(&self, src: *const u8, dst: *mut u8) -> Matrix {
        let (src, dst) = (src.wrapping_add(self.src_offset), dst.wrapping_add(self.dst_offset));
        let Grid { element_bytes, first_rows: rows, first_cols: cols, .. } = *self;
        Matrix { src, dst, element_bytes, rows, cols }
    }

    /// Whether the destination's rows, and the source's, follow each other without a gap.
    pub(super) fn gapless(&self) -> [bool; 2] {
        let follows = |side: &Side, stride: isize, other: &Side| {
            side.inner.is_empty() && stride == (other.len * self.element_bytes) as isize
        };
        [
            follows(&self.cols, self.cols.outer.dst_stride_bytes, &self.rows),
            follows(&self.rows, self.rows.outer.src_stride_bytes, &self.cols),
        ]
    }

    pub(super) fn batch(&self) -> &[Axis] {
        &self.axes[TILE_AXES..self.axis_count]
    }

    /// Chooses the tiles' shape, and the axes that step through them. Their heights are multiples
    /// of `row_grain`, a power of two.
    pub(super) fn cut(&mut self, row_grain: usize) {
        let element_bytes = self.element_bytes;
        let (row_bytes, col_bytes) = (self.rows.len * element_bytes, self.cols.len * element_bytes);
        let line_grain = LINE_BYTES >> element_bytes.trailing_zeros().min(LINE_BYTES.ilog2());
        let [dst_gapless, _] = self.gapless();
        let small = tuning::SMALL_TILE_BYTES;
        let short = row_bytes <= tuning::JOINED_ROW_BYTES && self.rows.len <= tuning::JOINED_ROWS;
        self.joined = dst_gapless && (short || row_bytes * self.cols.len <= 2 * small);
        let run_cols = |rows| tuning::tile_run_bytes(rows) / element_bytes;
        let (rows, cols);
        if self.joined {
            rows = self.rows.len;
            cols = if row_bytes * self.cols.len <= 2 * small {
                self.cols.len
            } else {
                (small / row_bytes)
                    .max(run_cols(rows))
                    .min(tuning::LARGE_TILE_BYTES / row_bytes)
                    .max(1)
            };
        } else {
            let least = tuning::TILE_SIDE_ELEMENTS;
            let window_rows = tuning::TILE_WINDOW_BYTES.div_ceil(element_bytes).max(least);
            let whole =
                col_bytes <= tuning::WHOLE_ROW_BYTES.min(tuning::LARGE_TILE_BYTES / window_rows);
            cols = if whole { self.cols.len } else { run_cols(window_rows).max(least) };
            rows = window_rows.max(small / (cols * element_bytes));
        }
        let down = self.rows.cut(rows.max(2 * row_grain), line_grain.max(row_grain));
        let across = self.cols.cut(cols, line_grain);
        let wanted = if down.len == 1 { 1 } else { tuning::TILE_PANEL_COLS / self.cols.tile_len };
        let panels = across.len.div_ceil(wanted.max(1));
        let panel_tiles = across.len.div_ceil(panels);
        let onwards = if panels == 1 { Axis::ABSENT } else { every(across, panel_tiles) };
        self.axes[..TILE_AXES].copy_from_slice(&[
            Axis { len: panel_tiles, ..across },
            down,
            onwards,
        ]);
        self.rows.list(|odometer| odometer.src_offset);
        self.cols.list(|odometer| odometer.dst_offset);
    }

    /// The streams in which one tile after another reads the source, and the length of each.
    pub(super) fn src_streams(&self) -> (usize, usize) {
        let (element_bytes, [_, src_gapless]) = (self.element_bytes, self.gapless());
        let row_bytes = self.cols.len * element_bytes;
        if self.first_cols.src_stride_bytes != element_bytes as isize {
            (self.rows.tile_len, element_bytes)
        } else if src_gapless && self.cols.tile_len == self.cols.len {
            let mut bytes = self.rows.len * row_bytes;
            for axis in self.batch() {
                if axis.src_stride_bytes != bytes as isize {
                    break;
                }
                bytes *= axis.len;
            }
            (1, bytes)
        } else if self.rows.tile_len == self.rows.len {
            (self.rows.len, row_bytes)
        } else {
            (self.rows.tile_len, self.cols.tile_len * self.panel_tiles() * element_bytes)
        }
    }

    pub(super) fn src_rows(&self) -> Offsets<'_> {
        self.rows.offsets(self.first_rows.src_stride_bytes)
    }

    pub(super) fn dst_rows(&self) -> Offsets<'_> {
        self.cols.offsets(self.first_cols.dst_stride_bytes)
    }

    /// The tiles across a panel, which is how far apart the indices of a tile and the next one down
    /// are.
    pub(super) fn panel_tiles(&self) -> usize {
        self.axes[0].len
    }

    /// The number of indices that tiles have. A few in a matrix's last panel may stand for none.
    pub(super) fn tile_count(&self) -> usize {
        self.axes[..self.axis_count].iter().map(|axis| axis.len).product()
    }

    pub(super) fn tiles(
        &self,
        first: &Matrix,
        indices: Range<usize>,
    ) -> impl Iterator<Item = Tile> {
        let mut odometer = Odometer::at(&self.axes[..self.axis_count], indices.start);
        indices.filter_map(move |index| {
            let [across, down, panel, ..] = odometer.indices;
            let top = down * self.rows.tile_len;
            let left = (panel * self.panel_tiles() + across) * self.cols.tile_len;
            let tile = (left < self.cols.len).then(|| Tile {
                src: first.src.wrapping_offset(odometer.src_offset),
                dst: first.dst.wrapping_offset(odometer.dst_offset),
                index,
                place: across,
                top,
                left,
                rows: self.rows.tile_len.min(self.rows.len - top),
                cols: self.cols.tile_len.min(self.cols.len - left),
            });
            odometer.advance();
            tile
        })
    }
}
