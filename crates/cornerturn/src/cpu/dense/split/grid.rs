//! One buffer for two tiles: the load refills each part of it just after the store has emptied that
//! part, while it is still in the first-level cache.
//!
//! The buffer is a square grid of *patches*, each a line or two of every row of one band. The load
//! works band by band, and the store needs a patch of every band at once. So tiles take turns to
//! have their bands in the grid's rows and in its columns:
//!
//! ```text
//!  . a a a      . a a a      . . a a      . . . a
//!  . a a a  ->  b a a a  ->  b b a a  ->  b b b a     a is stored, with a band in each row
//!  . a a a      b a a a      b b a a      b b b a     b is loaded, with a band in each column
//!  . . . .      b . . .      b b . .      b b b .
//! ```
//!
//! A tile's first band is at the top or the left, and its last patches are at the right or the
//! bottom, however few it has. So the load overwrites nothing that is needed, as long as the
//! store has done as large a share of its tile.

use crate::cpu::tuning::{BURST_BYTES, split_patch_lines};
use crate::cpu::vector::{LANE_BYTES, LINE_BYTES, LINE_LANES};

/// The bands in a tile. Each has a lane of every destination run.
pub(super) const BANDS: usize = BURST_BYTES / LANE_BYTES;

/// The patches along each side: one for each band, and one to be free.
const SIDE_PATCHES: usize = BANDS + 1;

/// Which way a tile lies in the grid.
#[derive(Clone, Copy)]
pub(super) enum BandsIn {
    Rows,
    Cols,
}

impl BandsIn {
    pub(super) fn other(self) -> BandsIn {
        match self {
            BandsIn::Rows => BandsIn::Cols,
            BandsIn::Cols => BandsIn::Rows,
        }
    }
}

/// An offset into the grid, for each [`BandsIn`].
pub(super) type GridOffset = [u32; 2];

/// The grid for tiles of one shape.
#[derive(Clone, Copy)]
pub(super) struct Grid {
    /// What a line of each of a band's rows takes.
    band_line_bytes: usize,
    patch_lines: usize,
    /// The lines of a source run.
    run_lines: usize,
    /// From one row of the grid to the next, and from one column to the next.
    strides_bytes: [usize; 2],
}

impl Grid {
    /// The longest source run that fits, for elements of this width.
    pub(super) const fn most_run_bytes(element_bytes: usize) -> usize {
        BANDS * split_patch_lines(element_bytes) * LINE_BYTES
    }

    pub(super) fn new(element_bytes: usize, run_bytes: usize) -> Grid {
        assert!(run_bytes <= Grid::most_run_bytes(element_bytes));
        let band_line_bytes = LANE_BYTES / element_bytes * LINE_BYTES;
        let patch_lines = split_patch_lines(element_bytes);
        assert!(patch_lines.is_power_of_two());
        // Odd numbers of lines spread both rows and columns over the sets of the cache.
        let patch_bytes = (patch_lines * band_line_bytes) | LINE_BYTES;
        let strides_bytes = [SIDE_PATCHES * patch_bytes, patch_bytes];
        Grid {
            band_line_bytes,
            patch_lines,
            run_lines: run_bytes.div_ceil(LINE_BYTES),
            strides_bytes,
        }
    }

    /// The memory that it takes. A run's spare lines are more bands: a line's worth before the
    /// first, and two after the last, since lanes are gathered a vector ahead.
    pub(super) fn memory_bytes(self) -> usize {
        (SIDE_PATCHES + 3 * LINE_LANES) * self.strides_bytes[0]
    }

    /// Where in that memory the grid starts.
    pub(super) fn start_bytes(self) -> usize {
        LINE_LANES * self.strides_bytes[0]
    }

    /// From one band to the next.
    pub(super) fn band_bytes(self, bands_in: BandsIn) -> usize {
        self.strides_bytes[bands_in as usize]
    }

    /// Where this line of a band's rows is zipped to.
    pub(super) fn offset(self, band: usize, line: usize) -> GridOffset {
        let line = SIDE_PATCHES * self.patch_lines - self.run_lines + line;
        let (patch, within) = (line >> self.patch_lines.ilog2(), line & (self.patch_lines - 1));
        [BandsIn::Rows, BandsIn::Cols].map(|bands_in| {
            let patch_start =
                band * self.band_bytes(bands_in) + patch * self.band_bytes(bands_in.other());
            (patch_start + within * self.band_line_bytes) as u32
        })
    }
}
