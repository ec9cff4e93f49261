//! The kernel for matrices in cache: through the registers, straight to the destination.
//!
//! A block is one lane wide and as many rows high as fill a destination line. Each vector is loaded
//! from one row of several squares, so that transposing within lanes finishes the job:
//!
//! ```text
//!  a0 a1
//!  b0 b1   load_lanes   a0 a1 | c0 c1   interleave   a0 b0 | c0 d0
//!  -----      -->       b0 b1 | d0 d1      -->       a1 b1 | c1 d1
//!  c0 c1
//!  d0 d1
//! ```
//!
//! Blocks at the edges overlap their neighbours instead of being cut short.
//!
//! Each source line is visited once for each of its lanes. At a pitch where a block's rows would
//! evict each other in between, they are first copied to the stack.

use std::mem::MaybeUninit;

use super::elementwise;
use crate::cpu::arch::portable::Portable;
use crate::cpu::matrix::Matrix;
use crate::cpu::tuning;
use crate::cpu::valid::Valid;
use crate::cpu::vector::{LANE_BYTES, LINE_BYTES, LINE_LANES, Vector, VectorJob, interleave, step};

/// Transposes a matrix. It is [`Valid`] if both sides have contiguous rows of `E`-byte elements.
pub(super) struct Direct<'a, const E: usize, const N: usize> {
    pub(super) matrix: &'a Valid<Matrix>,
    /// Whether the rows need that copy.
    pub(super) crowded: bool,
}

impl<const E: usize, const N: usize> VectorJob for Valid<Direct<'_, E, N>> {
    #[inline(always)]
    fn run<V: Vector>(self) {
        let matrix = *self.matrix;
        // SAFETY: the rows are contiguous, and the sides were just seen to hold one such block.
        unsafe {
            if matrix.rows.len < N || matrix.cols.len < N {
                elementwise::transpose(&matrix);
            } else if matrix.rows.len < N * LINE_LANES {
                move_blocks::<Portable, E, N, 1>(&matrix, false);
            } else {
                move_blocks::<V, E, N, LINE_LANES>(&matrix, self.crowded);
            }
        }
    }
}

/// The most source rows of one block that fall into the same set of the first-level cache.
pub(super) fn rows_per_set(element_bytes: usize, src_pitch_bytes: isize) -> usize {
    let mut sets = [0u8; tuning::CACHE_WAY_BYTES / LINE_BYTES];
    for row in 0..LINE_BYTES / element_bytes {
        let offset = src_pitch_bytes.unsigned_abs().wrapping_mul(row) % tuning::CACHE_WAY_BYTES;
        sets[offset / LINE_BYTES] += 1;
    }
    sets.into_iter().max().map_or(0, usize::from)
}

const PANEL_BYTES: usize = tuning::DIRECT_PANEL_LINES * LINE_BYTES;

/// A copy of the source rows of a panel's blocks, of which at most two lines share a set of the
/// cache.
#[repr(C, align(64))]
struct Band([MaybeUninit<u8>; LINE_BYTES * PANEL_BYTES]);

impl Band {
    /// Copies a panel's width of these rows, and returns where the first is now.
    ///
    /// # Safety
    ///
    /// Each has that much to read, and they are at most 64.
    #[inline(always)]
    unsafe fn fill<V: Vector>(
        &mut self,
        mut from: *const u8,
        pitch: isize,
        rows: usize,
    ) -> *const u8 {
        let start = self.0.as_mut_ptr().cast::<u8>();
        for row in 0..rows {
            for at in (0..PANEL_BYTES / V::BYTES).map(|part| part * V::BYTES) {
                // SAFETY: each row has a panel's width to read, and the band has room for 64 rows.
                unsafe { V::load(from.add(at)).store(start.add(row * PANEL_BYTES + at)) };
            }
            from = step(from, pitch);
        }
        start
    }
}

/// Covers the matrix with blocks of `SQUARES` squares, in panels of a few lines across.
///
/// # Safety
///
/// Both sides have contiguous rows of `E`-byte elements, and the matrix holds one whole block.
#[inline(always)]
unsafe fn move_blocks<V: Vector, const E: usize, const N: usize, const SQUARES: usize>(
    matrix: &Valid<Matrix>,
    crowded: bool,
) {
    let (rows, cols, block_rows) = (matrix.rows.len, matrix.cols.len, N * SQUARES);
    let (src_pitch, dst_pitch) = (matrix.rows.src_stride_bytes, matrix.cols.dst_stride_bytes);
    // If all rows start equally far into a line, one more block or panel aligns the others.
    let skew = |start: *const u8, pitch: isize, len: usize| {
        let pays =
            pitch % LINE_BYTES as isize == 0 && len * E >= tuning::ALIGN_FROM_LINES * LINE_BYTES;
        if pays { start.addr() % LINE_BYTES / E } else { 0 }
    };
    let (row_skew, col_skew) =
        (skew(matrix.dst, dst_pitch, rows), skew(matrix.src, src_pitch, cols));
    let panel_cols = PANEL_BYTES / E;
    let mut room = Band([MaybeUninit::uninit(); _]);
    let copied = crowded && cols >= panel_cols;

    for panel in (0..cols + col_skew).step_by(panel_cols) {
        let end = cols.min(panel + panel_cols - col_skew);
        let left = panel.saturating_sub(col_skew);
        let (blocks, last) = ((end - left).div_ceil(N), end.saturating_sub(N));
        for band in (0..rows + row_skew).step_by(block_rows) {
            let top = band.saturating_sub(row_skew).min(rows - block_rows);
            let (mut from, mut src_pitch) = (matrix.src_at(top, left), src_pitch);
            if copied {
                let start = left.min(cols - panel_cols);
                // SAFETY: these rows have a panel's width from there, and are no more than a band.
                let copy =
                    unsafe { room.fill::<V>(matrix.src_at(top, start), src_pitch, block_rows) };
                (from, src_pitch) = (copy.wrapping_add((left - start) * E), PANEL_BYTES as isize);
            }
            let last_from = from.wrapping_offset((last as isize - left as isize) * E as isize);
            let mut to = matrix.dst_at(top, left);
            for block in 1..=blocks {
                if block == blocks {
                    (from, to) = (last_from, matrix.dst_at(top, last));
                }
                // SAFETY: the block is within the valid matrix, or within the copy of its rows.
                unsafe {
                    turn_micro_tiles::<V, E, N, SQUARES>(from, src_pitch, to, dst_pitch, true)
                };
                from = step(from, LANE_BYTES as isize);
                to = step(to, dst_pitch.wrapping_mul(N as isize)).cast_mut();
            }
        }
    }
}

/// Transposes a block: a column of `SQUARES` micro-tiles. With `prefetch`, it fetches the lines
/// that the block below will write.
///
/// # Safety
///
/// The block is readable, and the place for its transpose is writable.
#[inline(always)]
pub(in crate::cpu) unsafe fn turn_micro_tiles<
    V: Vector,
    const E: usize,
    const N: usize,
    const SQUARES: usize,
>(
    mut from: *const u8,
    src_pitch: isize,
    to: *mut u8,
    dst_pitch: isize,
    prefetch: bool,
) {
    let square_stride = src_pitch.wrapping_mul(N as isize);
    // SAFETY: each load is of one lane of the block's rows, and each store within its transpose.
    unsafe {
        for part in 0..SQUARES / V::LANES {
            let mut vectors = [V::load_lanes(from, square_stride); N];
            let mut row = from;
            for vector in &mut vectors[1..] {
                row = step(row, src_pitch);
                *vector = V::load_lanes(row, square_stride);
            }
            let mut row = to;
            for vector in &interleave::<V, E, N>(vectors) {
                if prefetch && part == 0 {
                    // The next band's line, named by its last byte in case rows are not aligned.
                    V::prefetch_to_write(row.wrapping_add(2 * LINE_BYTES - 1));
                }
                vector.store(row.add(part * V::BYTES));
                row = step(row, dst_pitch).cast_mut();
            }
            from = step(from, square_stride.wrapping_mul(V::LANES as isize));
        }
    }
}
