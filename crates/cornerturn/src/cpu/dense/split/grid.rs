//! One buffer for two tiles: the load refills each part of it just after the store has emptied that
//! part, while it is still in the first-level cache.
//!
//! The buffer is a square grid of *blocks*, each a line or two of every row of one band. The load
//! works band by band, and the store needs a block of every band at once. So tiles take turns to
//! have their bands in the grid's rows and in its columns:
//!
//! ```text
//!  . a a a      . a a a      . . a a      . . . a
//!  . a a a  ->  b a a a  ->  b b a a  ->  b b b a     a is stored, with a band in each row
//!  . a a a      b a a a      b b a a      b b b a     b is loaded, with a band in each column
//!  . . . .      b . . .      b b . .      b b b .
//! ```
//!
//! A tile's first band is at the top or the left, and its last blocks are at the right or the
//! bottom, however few it has. So the load overwrites nothing that is needed, as long as the store has done as large a share of
//! its tile.

use super::BANDS;
use crate::cpu::tuning::split_block_lines;
use crate::cpu::vector::{LANE_BYTES, LINE_BYTES, LINE_LANES};

/// The blocks along each side: one for each band, and one to be free.
const SIDE_BLOCKS: usize = BANDS + 1;

/// Which way a tile lies in the grid.
#[derive(Clone, Copy)]
pub(super) enum Way {
    BandsInRows,
    BandsInCols,
}

impl Way {
    pub(super) fn other(self) -> Way {
        match self {
            Way::BandsInRows => Way::BandsInCols,
            Way::BandsInCols => Way::BandsInRows,
        }
    }
}

/// An offset into the grid, for each [`Way`].
pub(super) type Place = [u32; 2];

/// The grid for tiles of one shape.
#[derive(Clone, Copy)]
pub(super) struct Grid {
    /// What a line of each of a band's rows takes.
    line_bytes: usize,
    block_lines: usize,
    /// The lines of a source run.
    run_lines: usize,
    /// From one row of the grid to the next, and from one column to the next.
    strides_bytes: [usize; 2],
}

impl Grid {
    /// The longest source run that fits, for elements of this width.
    pub(super) const fn most_run_bytes(element_bytes: usize) -> usize {
        BANDS * split_block_lines(element_bytes) * LINE_BYTES
    }

    pub(super) fn new(element_bytes: usize, run_bytes: usize) -> Grid {
        assert!(run_bytes <= Grid::most_run_bytes(element_bytes));
        let line_bytes = LANE_BYTES / element_bytes * LINE_BYTES;
        let block_lines = split_block_lines(element_bytes);
        // Odd numbers of lines spread both rows and columns over the sets of the cache.
        let block_bytes = (block_lines * line_bytes) | LINE_BYTES;
        let strides_bytes = [SIDE_BLOCKS * block_bytes, block_bytes];
        Grid { line_bytes, block_lines, run_lines: run_bytes.div_ceil(LINE_BYTES), strides_bytes }
    }

    /// The memory that it takes. A run's spare lines are more bands: a line's worth before the
    /// first, and two after the last, since lanes are gathered a vector ahead.
    pub(super) fn memory_bytes(self) -> usize {
        (SIDE_BLOCKS + 3 * LINE_LANES) * self.strides_bytes[0]
    }

    /// Where in that memory the grid starts.
    pub(super) fn start_bytes(self) -> usize {
        LINE_LANES * self.strides_bytes[0]
    }

    /// From one band to the next.
    pub(super) fn band_bytes(self, way: Way) -> usize {
        self.strides_bytes[way as usize]
    }

    /// Where this line of a band's rows is zipped to.
    pub(super) fn place(self, band: usize, line: usize) -> Place {
        let line = SIDE_BLOCKS * self.block_lines - self.run_lines + line;
        let (block, within) = (line >> self.block_lines.ilog2(), line & (self.block_lines - 1));
        [Way::BandsInRows, Way::BandsInCols].map(|way| {
            let block_start = band * self.band_bytes(way) + block * self.band_bytes(way.other());
            (block_start + within * self.line_bytes) as u32
        })
    }
}
