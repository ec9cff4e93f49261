//! Where the staged kernel's tiles lie.
//!
//! Tiles are cut at line boundaries of the *destination*. Each destination row starts at its own
//! offset into a line, its *skew*, so its windows are shifted left by that much:
//!
//! ```text
//!             0           window      2 * window
//!  skew 0     [===========[===========[======
//!  skew 4     [=======[===========[==========
//!  skew 8     [===[===========[===========[==
//!                 |<- staged for tile 1 ->|
//! ```
//!
//! A tile stages every source row that any of its windows needs. If all skews are equal, that is
//! no more than a window; at worst it is a line more.

use std::ops::Range;

use crate::cpu::Matrix;
use crate::cpu::tuning::{self, WINDOW_LINES};
use crate::cpu::vector::{LANE_BYTES, LINE_BYTES, LINE_LANES};

const WINDOW_BYTES: usize = WINDOW_LINES * LINE_BYTES;

/// One tile. Its source is read in *strips* of `N` rows, and each strip in *cells* a line wide.
#[derive(Clone, Debug, Default)]
pub(super) struct Tile {
    /// Where the window of a destination row with no skew starts, in bytes along that row.
    pub(super) window_start: usize,
    /// The strips to stage. Strip `s` holds bytes `16 * s..16 * (s + 1)` of each destination row.
    pub(super) strips: Range<usize>,
    /// The strip that the stage begins with. It is negative where windows start before their rows.
    pub(super) base_strip: isize,
    /// The first column to stage.
    pub(super) left: usize,
    pub(super) cells: usize,
    /// The columns to write, counted from `left`. They start above 0 in a tile that had to start
    /// early for its last cell to end with the matrix.
    pub(super) cols: Range<usize>,
    pub(super) fit: Fit,
}

/// How the windows of a tile lie. Each kind needs more work than the one before.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum Fit {
    /// All start on a lane of the stage.
    #[default]
    Aligned,
    /// Some start within a lane.
    Shifted,
    /// Some overhang an end of their row.
    Clipped,
}

/// The tiles of one matrix.
#[derive(Debug)]
pub(super) struct Tiling<const E: usize> {
    cells: usize,
    cols: usize,
    dst_row_bytes: usize,
    least_skew: usize,
    most_skew: usize,
}

impl<const E: usize> Tiling<E> {
    const MOST_CELLS: usize = tuning::tile_lines_across(E);
    pub(super) const CELL_COLS: usize = LINE_BYTES / E;
    /// The distance between strips in a stage. An odd number of lines spreads them over the sets
    /// of the cache.
    pub(super) const STRIP_BYTES: usize = ((Self::MOST_CELLS * LANE_BYTES / E) | 1) * LINE_BYTES;
    /// A stage holds a window, a line more for the skews, and a line that the drain loads beyond
    /// what it uses.
    pub(super) const STAGE_BYTES: usize = (WINDOW_LINES + 2) * LINE_LANES * Self::STRIP_BYTES;

    /// Tiles a matrix that is at least a cell wide.
    pub(super) fn new(matrix: &Matrix) -> Self {
        let cols = matrix.cols.len;
        // Skews differ by multiples of the largest power of two that divides the pitch.
        let grain = 1 << (matrix.cols.dst_stride_bytes as usize | LINE_BYTES).trailing_zeros();
        let least_skew = matrix.dst.addr() % grain;
        // Tiles of equal width leave no sliver at the right.
        let most_cells = Self::MOST_CELLS.min(cols / Self::CELL_COLS);
        let all_cells = cols.div_ceil(Self::CELL_COLS);
        let cells = all_cells.div_ceil(all_cells.div_ceil(most_cells));
        Tiling {
            cells,
            cols,
            dst_row_bytes: matrix.rows.len * E,
            least_skew,
            most_skew: least_skew + LINE_BYTES - grain,
        }
    }

    /// The tiles, in panels: across a panel, then down it, then on to the next.
    pub(super) fn tiles(&self) -> impl Iterator<Item = Tile> {
        let tile_cols = self.cells * Self::CELL_COLS;
        let panel_cols = tile_cols * tuning::PANEL_LINES.div_ceil(self.cells);
        (0..self.cols).step_by(panel_cols).flat_map(move |panel| {
            let windows = (0..self.dst_row_bytes + self.most_skew).step_by(WINDOW_BYTES);
            windows.flat_map(move |window_start| {
                let lefts = (panel..self.cols.min(panel + panel_cols)).step_by(tile_cols);
                lefts
                    .map(move |left| self.tile(window_start, left..self.cols.min(left + tile_cols)))
            })
        })
    }

    fn tile(&self, window_start: usize, cols: Range<usize>) -> Tile {
        let first_byte = window_start as isize - self.most_skew as isize;
        let end_byte = window_start + WINDOW_BYTES - self.least_skew;
        let base_strip = first_byte.div_euclid(LANE_BYTES as isize);
        let end_strip = end_byte.min(self.dst_row_bytes).div_ceil(LANE_BYTES);
        let cells = cols.len().div_ceil(Self::CELL_COLS);
        let left = cols.start.min(self.cols - cells * Self::CELL_COLS);
        let fit = if first_byte < 0 || end_byte > self.dst_row_bytes {
            Fit::Clipped
        } else if !(self.least_skew | self.most_skew).is_multiple_of(LANE_BYTES) {
            Fit::Shifted
        } else {
            Fit::Aligned
        };
        let strips = base_strip.max(0) as usize..end_strip;
        let cols = cols.start - left..cols.end - left;
        Tile { window_start, strips, base_strip, left, cells, cols, fit }
    }
}
