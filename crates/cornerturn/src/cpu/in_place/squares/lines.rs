//! The vector kernel for squares, for elements that divide a lane. It swaps *line squares*, each as
//! many elements across as fill a line, and as many high.
//!
//! ```text
//!  . . U U   copy    U U   turn    . . L L
//!  . . U U    -->    U U    -->    . . L L
//!  L L . .           L L           U U . .
//!  L L . .           L L           U U . .
//!                   stack
//! ```
//!
//! Both are copied to a few kilobytes of stack, a line at a time, and each is transposed from there
//! to the other's place. So every line is loaded once and stored once, however many rows share a
//! set of the cache. With each line that it copies, the kernel prefetches one of the next pair of
//! tiles, along their rows.

use std::mem::MaybeUninit;

use super::pair::TilePair;
use crate::cpu::dense::{Pitched, turn_panel};
use crate::cpu::runner::Runner;
use crate::cpu::valid::Valid;
use crate::cpu::vector::{Cache, LANE_BYTES, LINE_BYTES, LINE_LANES, Vector, VectorJob, step};
use crate::form::Form;

pub(super) fn suits_elements(form: &Form) -> bool {
    form.packing.is_none() && LANE_BYTES.is_multiple_of(form.element_bytes)
}

/// Whether both sides of a pair are whole lines of such elements.
pub(super) fn suits(pair: &TilePair) -> bool {
    suits_elements(pair.form)
        && ((pair.rows | pair.cols) * pair.form.element_bytes).is_multiple_of(LINE_BYTES)
}

/// Swaps a pair that this kernel [`suits`], and prefetches the `next`.
pub(super) fn swap(level: impl Runner, pair: &Valid<TilePair>, next: &TilePair) {
    assert!(suits(pair));
    match pair.form.element_bytes {
        1 => level.run(LineSwap::<1, 16> { pair, next }),
        2 => level.run(LineSwap::<2, 8> { pair, next }),
        4 => level.run(LineSwap::<4, 4> { pair, next }),
        8 => level.run(LineSwap::<8, 2> { pair, next }),
        _ => level.run(LineSwap::<16, 1> { pair, next }),
    }
}

/// For a pair of whole lines of `E`-byte elements, of which a lane has `N`.
struct LineSwap<'a, const E: usize, const N: usize> {
    pair: &'a Valid<TilePair<'a>>,
    next: &'a TilePair<'a>,
}

impl<const E: usize, const N: usize> VectorJob for LineSwap<'_, E, N> {
    #[inline(always)]
    fn run<V: Vector>(self) {
        let (pair, next, side) = (**self.pair, *self.next, LINE_BYTES / E);
        let pitch_bytes = pair.pitch_bytes;
        let [mut upper_copy, mut lower_copy] =
            [const { LineSquare([MaybeUninit::uninit(); _]) }; 2];
        let mut above = TilePrefetch { row: next.upper, at_bytes: 0, row_bytes: next.cols * E };
        let mut below = TilePrefetch { row: next.lower, at_bytes: 0, row_bytes: next.rows * E };
        for top in (0..pair.rows).step_by(side) {
            for left in (pair.first_col(top)..pair.cols).step_by(side) {
                let upper = pair.upper.wrapping_add(top * pitch_bytes + left * E);
                let lower = pair.lower.wrapping_add(left * pitch_bytes + top * E);
                // SAFETY: `swap` saw that the valid pair is whole line squares, so these two are
                // within it. Each copy is made before it is stored.
                unsafe {
                    upper_copy.load::<V>(upper, pitch_bytes, side, &mut above);
                    lower_copy.load::<V>(lower, pitch_bytes, side, &mut below);
                    upper_copy.store_turned::<V, E, N>(lower, pitch_bytes);
                    lower_copy.store_turned::<V, E, N>(upper, pitch_bytes);
                }
            }
        }
    }
}

/// Room for a copy of the largest line square, which is of bytes.
#[repr(C, align(64))]
struct LineSquare([MaybeUninit<u8>; LINE_BYTES * LINE_BYTES]);

impl LineSquare {
    /// # Safety
    ///
    /// A line is readable in each of `rows` rows from `from`, and they are at most 64.
    #[inline(always)]
    unsafe fn load<V: Vector>(
        &mut self,
        mut from: *const u8,
        pitch_bytes: usize,
        rows: usize,
        prefetch: &mut TilePrefetch,
    ) {
        let to = self.0.as_mut_ptr().cast::<u8>();
        for row in 0..rows {
            for part in (0..LINE_BYTES).step_by(V::BYTES) {
                // SAFETY: the vector is within this row's line, both in the matrix and in the copy.
                unsafe { V::load(from.add(part)).store(to.add(row * LINE_BYTES + part)) };
            }
            prefetch.fetch_line::<V>(pitch_bytes);
            from = step(from, pitch_bytes as isize);
        }
    }

    /// # Safety
    ///
    /// It has loaded `64 / E` rows, and a line is writable in each of that many rows from `to`.
    #[inline(always)]
    unsafe fn store_turned<V: Vector, const E: usize, const N: usize>(
        &self,
        mut to: *mut u8,
        pitch_bytes: usize,
    ) {
        for lane in 0..LINE_LANES {
            let from = Pitched(self.0[lane * LANE_BYTES..].as_ptr().cast(), LINE_BYTES as isize);
            // SAFETY: this lane of every loaded row becomes a line in each of the next `N` rows.
            unsafe { turn_panel::<V, E, N>(from, Pitched(to, pitch_bytes as isize), N) };
            to = to.wrapping_add(N * pitch_bytes);
        }
    }
}

/// How far the prefetching of a tile has got.
struct TilePrefetch {
    row: *const u8,
    at_bytes: usize,
    row_bytes: usize,
}

impl TilePrefetch {
    #[inline(always)]
    fn fetch_line<V: Vector>(&mut self, pitch_bytes: usize) {
        // A row may start within a line. So this asks for the line with the last of its next 64
        // bytes, and for the row's first line as it comes to that row.
        V::prefetch(self.row.wrapping_add(self.at_bytes + LINE_BYTES - 1), Cache::Second);
        self.at_bytes += LINE_BYTES;
        if self.at_bytes >= self.row_bytes {
            (self.row, self.at_bytes) = (self.row.wrapping_add(pitch_bytes), 0);
            V::prefetch(self.row, Cache::Second);
        }
    }
}
