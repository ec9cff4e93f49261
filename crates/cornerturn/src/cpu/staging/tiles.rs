//! Where a staged kernel's tiles lie.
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

use crate::cpu::vector::{LANE_BYTES, LINE_BYTES, LINE_LANES};

/// One tile. Its source is read in *strips* of as many rows as fill a lane, and each strip in
/// *cells* a line wide.
#[derive(Clone, Debug, Default)]
pub(in crate::cpu) struct Tile {
    /// Where the window of a destination row with no skew starts, in bytes along that row.
    pub(in crate::cpu) window_start: usize,
    /// The strips to stage. Strip `s` holds bytes `16 * s..16 * (s + 1)` of each destination row.
    pub(in crate::cpu) strips: Range<usize>,
    /// The strip that the stage begins with. It is negative where windows start before their rows.
    pub(in crate::cpu) base_strip: isize,
    /// The first column to stage.
    pub(in crate::cpu) left: usize,
    pub(in crate::cpu) cells: usize,
    /// The columns to write, counted from `left`. They start above 0 in a tile that had to start
    /// early for its last cell to end with the matrix.
    pub(in crate::cpu) cols: Range<usize>,
    pub(in crate::cpu) fit: Fit,
}

impl Tile {
    /// How many strips of the stage come before this one of the tile.
    #[inline(always)]
    pub(in crate::cpu) fn slot(&self, strip: usize) -> usize {
        (strip as isize - self.base_strip) as usize
    }

    /// How many bytes of each row the stage holds before the window of a row with no skew.
    #[inline(always)]
    pub(in crate::cpu) fn lead_bytes(&self) -> usize {
        (self.window_start as isize - self.base_strip * LANE_BYTES as isize) as usize
    }
}

/// How the windows of a tile lie. Each kind needs more work than the one before.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(in crate::cpu) enum Fit {
    /// All start on a lane of the stage.
    #[default]
    Aligned,
    /// Some start within a lane.
    Shifted,
    /// Some overhang an end of their row.
    Clipped,
}

/// The least and the most skew that destination rows can have.
#[derive(Clone, Copy, Debug, Default)]
pub(in crate::cpu) struct Skews {
    least: usize,
    most: usize,
}

impl Skews {
    /// For rows whose distances from `first` have no bits set but those of `distances`.
    pub(in crate::cpu) fn of(first: *const u8, distances: usize) -> Skews {
        let grain = 1 << (distances | LINE_BYTES).trailing_zeros();
        let least = first.addr() % grain;
        Skews { least, most: least + LINE_BYTES - grain }
    }

    pub(in crate::cpu) fn differ(self) -> bool {
        self.least != self.most
    }
}

/// The tiles of one matrix, which is at least a cell wide.
#[derive(Debug)]
pub(in crate::cpu) struct Tiling {
    pub(in crate::cpu) cols: usize,
    pub(in crate::cpu) cell_cols: usize,
    pub(in crate::cpu) most_cells: usize,
    pub(in crate::cpu) panel_lines: usize,
    pub(in crate::cpu) window_lines: usize,
    pub(in crate::cpu) dst_row_bytes: usize,
    pub(in crate::cpu) skews: Skews,
}

impl Tiling {
    /// The most strips from a tile's base to its end: a window, and up to a line for the skews.
    pub(in crate::cpu) fn most_strips(&self) -> usize {
        let Skews { least, most } = self.skews;
        most.div_ceil(LANE_BYTES) + (self.window_lines * LINE_BYTES - least).div_ceil(LANE_BYTES)
    }

    /// A stage holds those, and a line that a drain loads beyond what it uses.
    pub(in crate::cpu) fn stage_strips(&self) -> usize {
        self.most_strips() + LINE_LANES
    }

    /// Each tile, and the one to prefetch after it.
    pub(in crate::cpu) fn tiles(&self) -> impl Iterator<Item = [Tile; 2]> {
        let mut tiles = self.in_panels().peekable();
        std::iter::from_fn(move || {
            let tile = tiles.next()?;
            let next = tiles.peek().unwrap_or(&tile).clone();
            Some([tile, next])
        })
    }

    /// Across a panel, then down it, then on to the next.
    fn in_panels(&self) -> impl Iterator<Item = Tile> {
        // Tiles of equal width leave no sliver at the right.
        let most_cells = self.most_cells.min(self.cols / self.cell_cols);
        let all_cells = self.cols.div_ceil(self.cell_cols);
        let cells = all_cells.div_ceil(all_cells.div_ceil(most_cells));
        let tile_cols = cells * self.cell_cols;
        let panel_cols = tile_cols * self.panel_lines.div_ceil(cells);
        (0..self.cols).step_by(panel_cols).flat_map(move |panel| {
            let windows = 0..self.dst_row_bytes + self.skews.most;
            windows.step_by(self.window_lines * LINE_BYTES).flat_map(move |window_start| {
                let lefts = (panel..self.cols.min(panel + panel_cols)).step_by(tile_cols);
                lefts
                    .map(move |left| self.tile(window_start, left..self.cols.min(left + tile_cols)))
            })
        })
    }

    fn tile(&self, window_start: usize, cols: Range<usize>) -> Tile {
        let first_byte = window_start as isize - self.skews.most as isize;
        let end_byte = window_start + self.window_lines * LINE_BYTES - self.skews.least;
        let base_strip = first_byte.div_euclid(LANE_BYTES as isize);
        let end_strip = end_byte.min(self.dst_row_bytes).div_ceil(LANE_BYTES);
        let cells = cols.len().div_ceil(self.cell_cols);
        let left = cols.start.min(self.cols - cells * self.cell_cols);
        let fit = if first_byte < 0 || end_byte > self.dst_row_bytes {
            Fit::Clipped
        } else if !(self.skews.least | self.skews.most).is_multiple_of(LANE_BYTES) {
            Fit::Shifted
        } else {
            Fit::Aligned
        };
        let strips = base_strip.max(0) as usize..end_strip;
        let cols = cols.start - left..cols.end - left;
        Tile { window_start, strips, base_strip, left, cells, cols, fit }
    }
}
