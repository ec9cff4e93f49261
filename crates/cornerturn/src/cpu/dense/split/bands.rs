//! The load's half of a split turn: zipping the rows of each band together, within lanes.
//!
//! A vector from each of a band's `SIDE` rows becomes `SIDE` vectors in the grid. Lane `l` of the
//! `k`th holds column `l * SIDE + k` of those source vectors.

use std::slice;

use super::grid::{BANDS, BandsIn, Grid, GridOffset};
use crate::axis::Axis;
use crate::cpu::dense::tile::Axes;
use crate::cpu::dense::turn::{Cursor, Pitched};
use crate::cpu::dense::workspace::Workspace;
use crate::cpu::tuning::{Family, split_lead_lines};
use crate::cpu::vector::{
    Cache, LANE_BYTES, LINE_BYTES, Vector, interleave, line_vectors, starts, unrolled,
};

/// The rows that are read side by side, if a band has this many. At a power-of-two pitch they share
/// one set of the first-level cache, which may have only eight ways.
pub(super) const fn piece_rows(side: usize) -> usize {
    if side < 8 { side } else { 8 }
}

/// What is loaded in one go: a line of each row of a band or, for bytes, of half of its rows.
#[derive(Clone, Copy, Default)]
struct Piece {
    /// From the tile's first element to the line in the first of those rows.
    src_bytes: isize,
    /// The same for the first line that is prefetched for this piece. It is another line if the
    /// rows are [prefetched as one run](LineStrides).
    prefetch_bytes: isize,
    /// It has [`LOWER_HALF`] added for that half of a band.
    offset: GridOffset,
}

/// A bit that no offset has.
const LOWER_HALF: u32 = 1;

/// The pieces of a tile, in the order that they are loaded in.
pub(super) struct Pieces<'a> {
    /// The next tile's first few follow, to be prefetched.
    all: &'a mut [Piece],
    /// How many pieces ahead of the load the source is prefetched. A tile has at least as many.
    lead: usize,
    strides: LineStrides,
    cache: Cache,
}

/// The distance between the lines of a piece, as they are loaded and as they are prefetched.
///
/// Rows that follow each other in the source are prefetched as one run instead, from its lowest
/// line to its highest. A Xeon is a fifth faster with that, since its own prefetcher then helps.
#[derive(Clone, Copy, Default)]
struct LineStrides {
    load_bytes: isize,
    prefetch_bytes: isize,
}

impl<'a> Pieces<'a> {
    /// For a tile with these axes as its rows, of which the first has whole bands.
    pub(super) fn new(
        element_bytes: usize,
        mut rows: Axes,
        run_bytes: usize,
        grid: Grid,
        family: Family,
        workspace: &mut Workspace<'a>,
    ) -> Option<Self> {
        let (side, pitch_bytes) = (LANE_BYTES / element_bytes, rows[0].src_stride_bytes);
        let (height, lines) = (piece_rows(side), run_bytes.div_ceil(LINE_BYTES));
        let src_stride_bytes = pitch_bytes.wrapping_mul(height as isize);
        rows[0] = Axis { len: rows[0].len / height, src_stride_bytes, ..rows[0] };
        let tops = workspace.src_offsets(&rows, 0)?;
        let halves = tops.len() / BANDS;
        let is_one_run = pitch_bytes.unsigned_abs() == run_bytes;
        // Even the first piece of one run needs a line from near its end, so the lead is longer.
        let lead = split_lead_lines(family) / height + if is_one_run { lines } else { 0 };
        let lead = lead.min(tops.len() * lines);
        let all = workspace.take(tops.len() * lines + lead, Piece::default())?;
        for (index, (top, pieces)) in tops.iter().zip(all.chunks_exact_mut(lines)).enumerate() {
            let (band, half) = (index / halves, (index % halves) as u32 * LOWER_HALF);
            for (line, left) in starts(run_bytes, LINE_BYTES).enumerate() {
                let offset = grid.offset(band, line).map(|bytes| bytes + half);
                let src_bytes = top + left as isize;
                let lowest = top + pitch_bytes.min(0) * (height - 1) as isize;
                let in_run = lowest + (line * height * LINE_BYTES) as isize;
                let prefetch_bytes = if is_one_run { in_run } else { src_bytes };
                pieces[line] = Piece { src_bytes, prefetch_bytes, offset };
            }
        }
        let prefetch_bytes = if is_one_run { LINE_BYTES as isize } else { pitch_bytes };
        let strides = LineStrides { load_bytes: pitch_bytes, prefetch_bytes };
        Some(Pieces { all, lead, strides, cache: family.cache_for_runs() })
    }

    /// The work of loading the tile at `src` into a grid. The next tile is `next_bytes` further on.
    ///
    /// # Safety
    ///
    /// The tile's elements are readable, and `WIDTH` bytes wide. The grid that the pieces were made
    /// for starts at `grid`, and is writable. Both hold until that work is done.
    #[inline(always)]
    pub(super) unsafe fn of<const WIDTH: usize, const SIDE: usize>(
        &mut self,
        src: *const u8,
        next_bytes: isize,
        (grid, bands_in): (*mut u8, BandsIn),
    ) -> Loading<'_, WIDTH, SIDE> {
        let (own, next) = self.all.split_at_mut(self.all.len() - self.lead);
        for (next, own) in next.iter_mut().zip(own) {
            next.prefetch_bytes = own.prefetch_bytes + next_bytes;
        }
        let pieces = self.all.windows(self.lead + 1);
        Loading { pieces, src, strides: self.strides, cache: self.cache, grid, bands_in }
    }
}

/// The pieces of a tile that are still to be loaded. Only [`Pieces::of`] makes one that has any, so
/// each is readable, and has its room in the grid.
pub(super) struct Loading<'a, const WIDTH: usize, const SIDE: usize> {
    /// Each runs from a piece to the one that is prefetched along with it.
    pieces: slice::Windows<'a, Piece>,
    src: *const u8,
    strides: LineStrides,
    cache: Cache,
    grid: *mut u8,
    bands_in: BandsIn,
}

impl<const WIDTH: usize, const SIDE: usize> Loading<'_, WIDTH, SIDE> {
    #[inline(always)]
    pub(super) fn nothing() -> Self {
        let (pieces, grid) = ([].windows(1), std::ptr::null_mut());
        Loading {
            pieces,
            src: grid,
            strides: LineStrides::default(),
            cache: Cache::First,
            grid,
            bands_in: BandsIn::Rows,
        }
    }

    /// Loads a piece, and returns whether one was left.
    #[inline(always)]
    pub(super) fn piece<V: Vector>(&mut self) -> bool {
        let Some([piece, .., ahead]) = self.pieces.next() else { return false };
        // Rows seldom start on a line, so each line is named by its last byte.
        let mut ahead = Pitched(self.src, self.strides.prefetch_bytes)
            .shifted(ahead.prefetch_bytes + LINE_BYTES as isize - 1);
        unrolled!(row in 0..piece_rows(SIDE), { V::prefetch(ahead.reach(row).0, self.cache) });

        let offset = piece.offset[self.bands_in as usize];
        for at in line_vectors::<V>() {
            let from =
                Pitched(self.src, self.strides.load_bytes).shifted(piece.src_bytes + at as isize);
            let to = self.grid.wrapping_add(offset as usize + at * SIDE);
            // SAFETY: these vectors are a part of the piece, and the grid has room for them there.
            unsafe {
                if const { piece_rows(SIDE) == SIDE } {
                    store_all(interleave::<V, WIDTH, SIDE>(load_rows(from)), to);
                    continue;
                }
                // The upper half of a band of bytes waits for the lower at the end of their room.
                let (half, lower) = (interleave::<V, 1, 8>(load_rows(from)), offset & LOWER_HALF);
                let to = to.sub(lower as usize);
                if lower == 0 {
                    store_all(half, to.add(8 * V::BYTES));
                    continue;
                }
                unrolled!(pair in 0..8, {
                    let (even, odd) = V::load(to.add((8 + pair) * V::BYTES)).zip::<8>(half[pair]);
                    store_all([even, odd], to.add(2 * pair * V::BYTES));
                });
            }
        }
        true
    }
}

/// # Safety
///
/// A vector is readable in each of `N` rows.
#[inline(always)]
unsafe fn load_rows<V: Vector, const N: usize>(mut from: Pitched) -> [V; N] {
    let mut vectors = [V::splat_lane(&[0; _]); N];
    // SAFETY: it is one of those rows.
    unrolled!(row in 0..N, { vectors[row] = unsafe { V::load(from.reach(row).0) } });
    vectors
}

/// # Safety
///
/// `N` vectors are writable at `to`.
#[inline(always)]
unsafe fn store_all<V: Vector, const N: usize>(vectors: [V; N], to: *mut u8) {
    // SAFETY: it is one of those vectors.
    unrolled!(index in 0..N, { unsafe { vectors[index].store(to.add(index * V::BYTES)) } });
}
