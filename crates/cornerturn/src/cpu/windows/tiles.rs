//! Where a staged kernel's tiles lie.
//!
//! Tiles are cut at line boundaries of the *destination*, so that whole lines can be streamed. Each
//! destination row starts at its own offset into a line, its *skew*, so its windows are shifted
//! left by that much:
//!
//! ```text
//!             0           window      2 * window
//!  skew 0     [===========[===========[======
//!  skew 4     [=======[===========[==========
//!  skew 8     [===[===========[===========[==
//!                 |<- loaded for tile 1 ->|
//! ```
//!
//! A tile loads every source row that any of its windows needs. If all skews are equal, that is
//! no more than a window; at worst it is a line more.

use std::ops::Range;

use crate::cpu::vector::{LANE_BYTES, LINE_BYTES, LINE_LANES};

/// One tile: some bands of the source, each a whole number of lines wide.
#[derive(Clone, Debug, Default)]
pub(in crate::cpu) struct StagedTile {
    /// Where the window of a destination row with no skew starts, in bytes along that row.
    pub(in crate::cpu) window_start: usize,
    /// The bands to load. Band `b` holds bytes `16 * b..16 * (b + 1)` of each destination row.
    pub(in crate::cpu) bands: Range<usize>,
    /// The band that has the first place in the staging buffer. It is negative where windows start
    /// before their rows, and the places of such bands stay unused.
    pub(in crate::cpu) base_band: isize,
    /// The first column to load.
    pub(in crate::cpu) left: usize,
    /// How many lines it loads of each source row.
    pub(in crate::cpu) lines: usize,
    /// The columns to store, counted from `left`. They start above 0 in a tile that had to start
    /// early for its last line to end with the matrix.
    pub(in crate::cpu) cols: Range<usize>,
    pub(in crate::cpu) fit: WindowFit,
}

impl StagedTile {
    /// How many bands come before this one in the staging buffer.
    #[inline(always)]
    pub(in crate::cpu) fn band_index(&self, band: usize) -> usize {
        (band as isize - self.base_band) as usize
    }

    /// How many bytes of each row the staging buffer holds before a window with no skew.
    #[inline(always)]
    pub(in crate::cpu) fn lead_bytes(&self) -> usize {
        (self.window_start as isize - self.base_band * LANE_BYTES as isize) as usize
    }
}

/// How the windows of a tile lie. Each kind needs more work than the one before.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(in crate::cpu) enum WindowFit {
    /// All start on a lane of the staging buffer.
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
    /// For rows that start at `first` and at some distances from it. `distances` is the bitwise OR
    /// of those, whose lowest set bit tells how finely the skews can differ.
    pub(in crate::cpu) fn of(first: *const u8, distances: usize) -> Skews {
        let grain = 1 << (distances | LINE_BYTES).trailing_zeros();
        let least = first.addr() % grain;
        Skews { least, most: least + LINE_BYTES - grain }
    }

    pub(in crate::cpu) fn differ(self) -> bool {
        self.least != self.most
    }
}

/// The tiles of one matrix, whose source rows are at least a line long.
#[derive(Debug)]
pub(in crate::cpu) struct Tiling {
    pub(in crate::cpu) cols: usize,
    /// The columns in a line of the source.
    pub(in crate::cpu) line_cols: usize,
    /// The widths of the widest tile and of a panel, in lines of the source.
    pub(in crate::cpu) most_lines: usize,
    pub(in crate::cpu) panel_lines: usize,
    pub(in crate::cpu) window_lines: usize,
    pub(in crate::cpu) dst_row_bytes: usize,
    pub(in crate::cpu) skews: Skews,
}

impl Tiling {
    /// The most bands from a tile's base to its end: a window, and up to a line for the skews.
    pub(in crate::cpu) fn most_bands(&self) -> usize {
        let Skews { least, most } = self.skews;
        most.div_ceil(LANE_BYTES) + (self.window_lines * LINE_BYTES - least).div_ceil(LANE_BYTES)
    }

    /// The bands that the staging buffer needs room for: those, and a line's worth that storing a
    /// window reads but does not use.
    pub(in crate::cpu) fn staged_bands(&self) -> usize {
        self.most_bands() + LINE_LANES
    }

    /// Each tile, and the one to prefetch after it.
    pub(in crate::cpu) fn tiles(&self) -> impl Iterator<Item = [StagedTile; 2]> {
        let mut tiles = self.in_panels().peekable();
        std::iter::from_fn(move || {
            let tile = tiles.next()?;
            let next = tiles.peek().unwrap_or(&tile).clone();
            Some([tile, next])
        })
    }

    /// The tiles in order: across a panel, then down it, then on to the next panel.
    fn in_panels(&self) -> impl Iterator<Item = StagedTile> {
        // Tiles of equal width leave no sliver at the right.
        let most_lines = self.most_lines.min(self.cols / self.line_cols);
        let all_lines = self.cols.div_ceil(self.line_cols);
        let lines = all_lines.div_ceil(all_lines.div_ceil(most_lines));
        let tile_cols = lines * self.line_cols;
        let panel_cols = tile_cols * self.panel_lines.div_ceil(lines);
        (0..self.cols).step_by(panel_cols).flat_map(move |panel| {
            let windows = 0..self.dst_row_bytes + self.skews.most;
            windows.step_by(self.window_lines * LINE_BYTES).flat_map(move |window_start| {
                let lefts = (panel..self.cols.min(panel + panel_cols)).step_by(tile_cols);
                lefts
                    .map(move |left| self.tile(window_start, left..self.cols.min(left + tile_cols)))
            })
        })
    }

    fn tile(&self, window_start: usize, cols: Range<usize>) -> StagedTile {
        let first_byte = window_start as isize - self.skews.most as isize;
        let end_byte = window_start + self.window_lines * LINE_BYTES - self.skews.least;
        let base_band = first_byte.div_euclid(LANE_BYTES as isize);
        let end_band = end_byte.min(self.dst_row_bytes).div_ceil(LANE_BYTES);
        let lines = cols.len().div_ceil(self.line_cols);
        let left = cols.start.min(self.cols - lines * self.line_cols);
        let fit = if first_byte < 0 || end_byte > self.dst_row_bytes {
            WindowFit::Clipped
        } else if !(self.skews.least | self.skews.most).is_multiple_of(LANE_BYTES) {
            WindowFit::Shifted
        } else {
            WindowFit::Aligned
        };
        let bands = base_band.max(0) as usize..end_band;
        let cols = cols.start - left..cols.end - left;
        StagedTile { window_start, bands, base_band, left, lines, cols, fit }
    }
}
