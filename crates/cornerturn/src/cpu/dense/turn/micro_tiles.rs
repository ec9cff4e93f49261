//! Transposing a matrix in micro-tiles, by zipping their rows together.
//!
//! Zips stay within lanes, so a vector holds one row of several micro-tiles. In a *high* band,
//! which makes a line of each column, these lie above each other. Each result is then a vector of a
//! column:
//!
//! ```text
//!  a0 a1
//!  b0 b1     gather     a0 a1 | c0 c1   interleave   a0 b0 | c0 d0
//!  -----      -->       b0 b1 | d0 d1      -->       a1 b1 | c1 d1
//!  c0 c1
//!  d0 d1
//! ```
//!
//! Those that share a vector are a *pile*. The rows that are left go in *low* bands, whose
//! micro-tiles lie side by side. At the edges, micro-tiles overlap.

use super::cursor::Cursor;
use super::pairs;
use crate::cpu::short_copy::copy_each;
use crate::cpu::tuning;
use crate::cpu::vector::{
    Cache, LANE_BYTES, LINE_BYTES, LINE_LANES, Vector, can_shuffle, interleave, unrolled,
};
use crate::side::Side;

/// The size of a matrix.
#[derive(Clone, Copy)]
pub(super) struct Size {
    pub(super) element_bytes: usize,
    pub(super) rows: usize,
    pub(super) cols: usize,
    /// Whether each row carries on the one before it in the source.
    pub(super) src_is_one_run: bool,
    /// The same for its columns in the destination. A column shorter than a lane can then be stored
    /// as a whole one, since the next overwrites the rest.
    pub(super) dst_is_one_run: bool,
    /// Whether its columns lie as close together as in a buffer, and so do not evict each other.
    pub(super) dst_is_compact: bool,
}

impl Size {
    /// The side of a micro-tile.
    pub(super) fn side(self) -> usize {
        LANE_BYTES >> self.element_bytes.next_power_of_two().ilog2()
    }

    /// Whether it can be zipped in vectors of this many lanes.
    pub(super) fn suits(self, lanes: usize) -> bool {
        match self.element_bytes {
            1 | 2 | 4 | 8 | 16 => true,
            3 | 5..8 => can_shuffle(lanes) && self.rows >= self.side() && !self.reads_beyond(lanes),
            _ => false,
        }
    }

    /// The side that has pixels to be taken [in pairs](super::pairs), if either has.
    #[inline(always)]
    pub(super) fn paired_side(self, lanes: usize) -> Option<Side> {
        let Size { element_bytes, rows, cols, src_is_one_run, dst_is_one_run, .. } = self;
        let pairs = |len, channels| len >= LINE_BYTES && pairs::CHANNELS.contains(&channels);
        if element_bytes != 1 || !can_shuffle(lanes) {
            None
        } else if src_is_one_run && pairs(rows, cols) {
            Some(Side::Source)
        } else {
            (dst_is_one_run && pairs(cols, rows)).then_some(Side::Destination)
        }
    }

    /// Whether loads of whole lanes would pass the end of a row.
    pub(super) fn reads_beyond(self, lanes: usize) -> bool {
        self.cols * self.element_bytes < LANE_BYTES && self.paired_side(lanes).is_none()
    }

    /// Whether piles cover it with no overlap. Its destination must be compact, since they come
    /// back to each line.
    pub(super) fn is_piles(self, lanes: usize) -> bool {
        self.dst_is_compact
            && self.element_bytes.is_power_of_two()
            && self.rows.is_multiple_of(lanes * self.side())
            && self.cols.is_multiple_of(self.side())
    }

    /// How many high bands it has, and how many low ones.
    #[inline(always)]
    fn bands(self, side: usize) -> [usize; 2] {
        let micro_tiles = self.rows.div_ceil(side);
        // The last high band may overlap the one before. That pays if it saves three low ones.
        let high = if self.rows >= LINE_LANES * side { (micro_tiles + 1) / LINE_LANES } else { 0 };
        [high, micro_tiles.saturating_sub(high * LINE_LANES)]
    }

    /// Roughly how many instructions it takes.
    pub(super) fn cost(self, lanes: usize) -> usize {
        let (side, stored) = (self.side(), self.side().min(self.cols));
        let (panels, turn) = (self.cols.div_ceil(side), side * (2 * lanes + side.ilog2() as usize));
        if self.paired_side(lanes).is_some() {
            return 10 + self.rows.max(self.cols).div_ceil(lanes * LANE_BYTES) * (48 + 12 * lanes);
        } else if !self.element_bytes.is_power_of_two() {
            // A panel's last micro-tiles take longer, since they must not store past its columns.
            return panels
                * (100 + self.rows.div_ceil(lanes * side) * (8 + turn + side * (3 + lanes)));
        }
        let is_partial = self.cols < side || self.rows < side && !self.dst_is_one_run;
        let lane_store = if is_partial { 8 } else { 3 };
        let [high, low] = self.bands(side);
        let high_band = panels * LINE_LANES / lanes * (4 + turn + 2 * stored);
        let low_band = panels.div_ceil(lanes) * (8 + turn + lanes * lane_store * stored);
        10 + high * high_band + low * low_band
    }
}

/// Transposes a matrix whose elements are `WIDTH` bytes, so that a lane holds `SIDE`.
///
/// # Safety
///
/// Its rows are readable, each for at least a lane. Its columns are writable, and on other bytes.
#[inline(always)]
pub(super) unsafe fn transpose<V: Vector, const WIDTH: usize, const SIDE: usize>(
    size: Size,
    src: impl Cursor,
    dst: impl Cursor,
) {
    let [high, low] = size.bands(SIDE);
    let height = LINE_LANES * SIDE;
    if high > 0 {
        let end = size.rows.min(high * height);
        // SAFETY: the matrix has these rows, and at least one column.
        unsafe { turn_high_bands::<V, WIDTH, SIDE>(Size { rows: end, ..size }, src, dst) };
    }
    for band in 0..low {
        let top = (high * height + band * SIDE).min(size.rows.saturating_sub(SIDE));
        // SAFETY: the band starts within the matrix, and ends there unless that is lower.
        unsafe {
            turn_low_band::<V, WIDTH, SIDE>(
                size,
                src.skip(top),
                dst.shifted((top * WIDTH) as isize),
            )
        };
    }
}

/// # Safety
///
/// As for [`transpose`], and the matrix is at least one high band high.
#[inline(always)]
unsafe fn turn_high_bands<V: Vector, const WIDTH: usize, const SIDE: usize>(
    Size { rows, cols, dst_is_compact, .. }: Size,
    src: impl Cursor,
    dst: impl Cursor,
) {
    let (height, panel_cols) = (LINE_LANES * SIDE, tuning::ZIP_PANEL_BYTES / WIDTH);
    // SAFETY: every band is within the matrix's rows, and every micro-tile within its columns.
    unsafe {
        // Along a long side, one more band or panel makes all the others start on a line.
        let early = |len: usize, first: *mut u8| {
            if len >= tuning::MANY_TILES * height { first.addr() % LINE_BYTES / WIDTH } else { 0 }
        };
        let (early_rows, early_cols) = (early(rows, dst.address()), early(cols, src.address()));
        for panel in (0..cols + early_cols).step_by(panel_cols) {
            for band in (0..rows + early_rows).step_by(height) {
                let top = band.saturating_sub(early_rows).min(rows - height);
                let (src, dst) = (src.skip(top), dst.shifted((top * WIDTH) as isize));
                if cols < SIDE {
                    turn_panel::<V, WIDTH, SIDE>(src, dst, cols);
                    continue;
                }
                let (mut left, end) =
                    (panel.saturating_sub(early_cols), cols.min(panel + panel_cols - early_cols));
                while left < end {
                    left = left.min(cols - SIDE);
                    let src = src.shifted((left * WIDTH) as isize);
                    if !dst_is_compact {
                        // The lines that the band below will write, each named by its last byte in
                        // case its column is not aligned.
                        let mut below = dst.skip(left).shifted(2 * LINE_BYTES as isize - 1);
                        unrolled!(col in 0..SIDE, {
                            V::prefetch(below.reach(col).address(), Cache::First);
                        });
                    }
                    turn_panel::<V, WIDTH, SIDE>(src, dst.skip(left), SIDE);
                    left += SIDE;
                }
            }
        }
    }
}

/// Turns a lane of each row of a high band into a line of each of `cols` columns.
///
/// # Safety
///
/// Those lanes are readable, and those lines are writable.
#[inline(always)]
pub(in crate::cpu) unsafe fn turn_panel<V: Vector, const WIDTH: usize, const SIDE: usize>(
    mut src: impl Cursor,
    dst: impl Cursor,
    cols: usize,
) {
    for part in 0..LINE_LANES / V::LANES {
        // SAFETY: the parts go through the band's rows, and each makes a vector of the lines.
        unsafe { turn_pile::<V, WIDTH, SIDE>(src, dst.shifted((part * V::BYTES) as isize), cols) };
        src = src.skip(V::LANES * SIDE);
    }
}

/// Turns a pile into a vector of each of `cols` columns.
///
/// # Safety
///
/// A lane is readable in each of its rows, and those vectors are writable.
#[inline(always)]
unsafe fn turn_pile<V: Vector, const WIDTH: usize, const SIDE: usize>(
    src: impl Cursor,
    mut dst: impl Cursor,
    cols: usize,
) {
    let mut vectors = [V::splat_lane(&[0; _]); SIDE];
    let mut tops = [src; LINE_LANES];
    unrolled!(lane in 0..V::LANES, {
        if lane > 0 {
            tops[lane] = tops[lane - 1].leap(SIDE);
        }
    });
    // SAFETY: these are the pile's rows and columns.
    unsafe {
        unrolled!(row in 0..SIDE, {
            let mut starts = tops;
            unrolled!(lane in 0..V::LANES, { starts[lane] = tops[lane].reach(row) });
            vectors[row] = V::gather(|lane| starts[lane].address());
        });
        let vectors = interleave::<V, WIDTH, SIDE>(vectors);
        unrolled!(col in 0..SIDE, {
            if col < cols {
                vectors[col].store(dst.reach(col).address());
            }
        });
    }
}

/// The same as [`transpose`] for a matrix that [is whole piles](Size::is_piles), in a third fewer
/// instructions.
///
/// # Safety
///
/// As for [`transpose`], and the matrix is such a one.
#[inline(always)]
pub(super) unsafe fn transpose_piles<V: Vector, const WIDTH: usize, const SIDE: usize>(
    Size { rows, cols, .. }: Size,
    mut src: impl Cursor,
    mut dst: impl Cursor,
) {
    for _ in 0..rows / (V::LANES * SIDE) {
        let (mut from, mut to) = (src, dst);
        for _ in 0..cols / SIDE {
            // SAFETY: the pile is within the matrix.
            unsafe { turn_pile::<V, WIDTH, SIDE>(from, to, SIDE) };
            (from, to) = (from.shifted(LANE_BYTES as isize), to.leap(SIDE));
        }
        (src, dst) = (src.skip(V::LANES * SIDE), dst.shifted(V::BYTES as isize));
    }
}

/// # Safety
///
/// As for [`transpose`], and the cursors are at a low band.
#[inline(always)]
unsafe fn turn_low_band<V: Vector, const WIDTH: usize, const SIDE: usize>(
    size: Size,
    src: impl Cursor,
    dst: impl Cursor,
) {
    let (rows, cols) = (SIDE.min(size.rows), SIDE.min(size.cols));
    for first in (0..size.cols).step_by(V::LANES * SIDE) {
        let left = |lane: usize| (first + lane * SIDE).min(size.cols - cols);
        let (mut vectors, mut src) = ([V::splat_lane(&[0; _]); SIDE], src);
        // The last micro-tile has no column after it to overwrite what it would store too much.
        let may_overhang = size.dst_is_one_run && first + (V::LANES + 1) * SIDE <= size.cols;
        // SAFETY: only the matrix's own rows are loaded, and only its own columns are stored to.
        unsafe {
            unrolled!(row in 0..SIDE, {
                if row < rows {
                    let from = src.take().address();
                    vectors[row] = V::gather(|lane| from.add(left(lane) * WIDTH));
                }
            });
            let vectors = interleave::<V, WIDTH, SIDE>(vectors);
            if rows.min(cols) == SIDE || may_overhang {
                unrolled!(lane in 0..V::LANES, {
                    let mut dst = dst.skip(left(lane));
                    unrolled!(col in 0..SIDE, {
                        vectors[col].store_lane(lane, dst.take().address());
                    });
                });
            } else {
                // Only a part of each micro-tile is in the matrix, and is copied from the stack.
                let mut copy = vectors;
                let copy = copy.as_mut_ptr().cast::<u8>();
                for lane in 0..V::LANES.min((size.cols - first).div_ceil(SIDE)) {
                    let (from, dst) = (copy.add(lane * LANE_BYTES), dst.skip(left(lane)));
                    let pair = |col: usize| [from.add(col * V::BYTES), dst.skip(col).address()];
                    copy_each((0..cols).map(pair), rows * WIDTH);
                }
            }
        }
    }
}
