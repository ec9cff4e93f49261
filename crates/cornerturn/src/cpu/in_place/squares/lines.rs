//! The vector kernel for squares: it swaps mirrored blocks, each a line wide and square.
//!
//! ```text
//!   . . U U
//!   . . U U
//!   L L . .
//!   L L . .
//! ```
//!
//! Both blocks are copied to a few kilobytes of stack, a line at a time, and each is transposed
//! from there to the other's place. So every line is loaded once and stored once, however many rows
//! share a set of the cache. With each line that it copies, the kernel prefetches one of the next
//! pair of tiles, along their rows.

use std::mem::MaybeUninit;

use super::Pair;
use crate::cpu::dense::move_block;
use crate::cpu::level::{Job, Runner};
use crate::cpu::vector::{LANE_BYTES, LINE_BYTES, LINE_LANES, Vector, step};

/// Swaps a pair whose sides are whole lines of elements that divide a lane.
///
/// # Safety
///
/// The pair is this thread's alone.
pub(super) unsafe fn swap(level: impl Runner, element_bytes: usize, pair: &Pair, next: &Pair) {
    // SAFETY: the caller's promise.
    unsafe {
        match element_bytes {
            1 => level.run(Lines::<1, 16> { pair, next }),
            2 => level.run(Lines::<2, 8> { pair, next }),
            4 => level.run(Lines::<4, 4> { pair, next }),
            8 => level.run(Lines::<8, 2> { pair, next }),
            _ => level.run(Lines::<16, 1> { pair, next }),
        }
    }
}

/// For `E`-byte elements, of which a lane has `N`.
struct Lines<'a, const E: usize, const N: usize> {
    pair: &'a Pair,
    next: &'a Pair,
}

#[repr(C, align(64))]
struct Block([MaybeUninit<u8>; LINE_BYTES * LINE_BYTES]);

/// The next line to prefetch of a tile.
struct Ahead {
    row: *const u8,
    at_bytes: usize,
    row_bytes: usize,
}

impl<const E: usize, const N: usize> Job for Lines<'_, E, N> {
    #[inline(always)]
    unsafe fn run<V: Vector>(self) {
        let (pair, next, len) = (*self.pair, *self.next, LINE_BYTES / E);
        let pitch = pair.pitch_bytes;
        let mut copies = [const { Block([MaybeUninit::uninit(); _]) }; 2];
        let [upper_copy, lower_copy] =
            copies.each_mut().map(|block| block.0.as_mut_ptr().cast::<u8>());
        let mut above = Ahead { row: next.upper, at_bytes: 0, row_bytes: next.cols * E };
        let mut below = Ahead { row: next.lower, at_bytes: 0, row_bytes: next.rows * E };
        for top in (0..pair.rows).step_by(len) {
            for left in (if pair.is_diagonal() { top } else { 0 }..pair.cols).step_by(len) {
                let upper = pair.upper.wrapping_add(top * pitch + left * E);
                let lower = pair.lower.wrapping_add(left * pitch + top * E);
                // SAFETY: both blocks are within the pair, and are copied before either is
                // replaced.
                unsafe {
                    copy_block::<V>(upper, pitch, upper_copy, len, &mut above);
                    copy_block::<V>(lower, pitch, lower_copy, len, &mut below);
                    transpose_block::<V, E, N>(upper_copy, lower, pitch);
                    transpose_block::<V, E, N>(lower_copy, upper, pitch);
                }
            }
        }
    }
}

#[inline(always)]
unsafe fn copy_block<V: Vector>(
    mut from: *const u8,
    pitch: usize,
    to: *mut u8,
    rows: usize,
    ahead: &mut Ahead,
) {
    for row in 0..rows {
        // SAFETY: the caller provides a line in each row and room for all, and any address may be
        // prefetched. A line is named by its last byte, in case rows do not start on one.
        unsafe {
            for part in (0..LINE_BYTES).step_by(V::BYTES) {
                V::load(from.add(part)).store(to.add(row * LINE_BYTES + part));
            }
            V::prefetch(ahead.row.wrapping_add(ahead.at_bytes + LINE_BYTES - 1));
            ahead.at_bytes += LINE_BYTES;
            if ahead.at_bytes >= ahead.row_bytes {
                (ahead.row, ahead.at_bytes) = (ahead.row.wrapping_add(pitch), 0);
                V::prefetch(ahead.row);
            }
        }
        from = step(from, pitch as isize);
    }
}

/// Writes the transpose of a copied block.
#[inline(always)]
unsafe fn transpose_block<V: Vector, const E: usize, const N: usize>(
    copy: *const u8,
    mut to: *mut u8,
    pitch: usize,
) {
    for lane in 0..LINE_LANES {
        // SAFETY: the caller provides the copy, and a line in each row of the block.
        unsafe {
            let from = copy.add(lane * LANE_BYTES);
            move_block::<V, E, N, LINE_LANES>(from, LINE_BYTES as isize, to, pitch as isize, false);
        }
        to = to.wrapping_add(N * pitch);
    }
}
