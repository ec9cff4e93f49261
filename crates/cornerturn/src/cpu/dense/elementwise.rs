//! Moving one element at a time, which suits any width and any strides.

use std::cmp::Reverse;

use super::tile::{Axes, Tile, indices};
use crate::axis::Axis;
use crate::cpu::matrix::Matrix;
use crate::cpu::odometer::Odometer;
use crate::cpu::short_copy::{copy, copy_ends};
use crate::cpu::tuning::{BAND_ROWS, INLINE_COPY_MOST_BYTES};
use crate::cpu::valid::Valid;
use crate::cpu::vector::{LANE_BYTES, LINE_BYTES, starts};

/// Transposes a matrix in bands that fit the cache.
pub(super) fn transpose(matrix: &Valid<Matrix>) {
    let Matrix { rows, cols, element_bytes, .. } = **matrix;
    // Short loops are mostly overhead, so a matrix of few rows is walked along them.
    let flat = rows.len < cols.len.min(BAND_ROWS / 4);
    let (inner, outer) = if flat { (cols, rows) } else { (rows, cols) };
    for start in (0..inner.len).step_by(BAND_ROWS) {
        let (row, col) = if flat { (0, start) } else { (start, 0) };
        let band = Axis { len: BAND_ROWS.min(inner.len - start), ..inner };
        let (src, dst) = (matrix.src_at(row, col), matrix.dst_at(row, col));
        // SAFETY: the band is within the valid matrix.
        unsafe { move_rectangle(element_bytes, [band, outer], src, dst) };
    }
}

/// The same as a way to turn a tile. It needs no tables.
pub(super) struct Moves {
    element_bytes: usize,
    /// The tile's two longest axes, which make the inner loops.
    rectangle: [Axis; 2],
    others: Axes,
}

impl Moves {
    /// Roughly how many instructions a tile takes.
    pub(super) fn cost(tile: &Tile, lanes: usize) -> usize {
        let width = tile.element_bytes;
        let moves = if width.is_power_of_two() { 1 } else { 2 }.max(width / (lanes * LANE_BYTES));
        tile.elements() * (4 + 2 * moves)
    }

    pub(super) fn new(tile: &Tile) -> Moves {
        let mut others = tile.axes.clone();
        let rectangle = [(); 2].map(|()| {
            let longest = (0..others.len()).min_by_key(|&place| Reverse(others[place].len));
            longest.map_or(Axis::ABSENT, |place| others.remove(place))
        });
        Moves { element_bytes: tile.element_bytes, rectangle, others }
    }

    /// # Safety
    ///
    /// The tile is readable from `src`, and writable from `dst` on other bytes.
    #[inline(always)]
    pub(super) unsafe fn move_tile(&self, src: *const u8, dst: *mut u8) {
        let mut at = Odometer::at(&self.others, 0);
        for _ in 0..indices(&self.others) {
            let (src, dst) =
                (src.wrapping_offset(at.src_offset), dst.wrapping_offset(at.dst_offset));
            // SAFETY: the rectangle is within the tile.
            unsafe { move_rectangle(self.element_bytes, self.rectangle, src, dst) };
            at.advance();
        }
    }
}

/// Moves the elements of two axes, of which the first is the inner loop.
///
/// # Safety
///
/// They are readable from `src`, and writable from `dst` on other bytes.
#[inline(always)]
unsafe fn move_rectangle(bytes: usize, [inner, outer]: [Axis; 2], src: *const u8, dst: *mut u8) {
    macro_rules! each {
        ($visit:expr) => {
            along(outer, src, dst, |src, dst| along(inner, src, dst, $visit))
        };
    }
    // SAFETY: each element has `bytes` to read and to write, and every arm copies exactly those.
    // Most do it in moves of a constant width, instead of a call to `memcpy`.
    unsafe {
        match bytes {
            1 => each!(|from, to| copy::<1>(from, to, 0)),
            2 => each!(|from, to| copy::<2>(from, to, 0)),
            4 => each!(|from, to| copy::<4>(from, to, 0)),
            8 => each!(|from, to| copy::<8>(from, to, 0)),
            16 => each!(|from, to| copy::<16>(from, to, 0)),
            3 => each!(|from, to| copy_ends::<2>(from, to, 3)),
            5..8 => each!(|from, to| copy_ends::<4>(from, to, bytes)),
            9..16 => each!(|from, to| copy_ends::<8>(from, to, bytes)),
            17..=32 => each!(|from, to| copy_ends::<16>(from, to, bytes)),
            33..=64 => each!(|from, to| copy_ends::<32>(from, to, bytes)),
            65..=128 => each!(|from, to| copy_ends::<64>(from, to, bytes)),
            129..=INLINE_COPY_MOST_BYTES => each!(|from, to| {
                starts(bytes, LINE_BYTES).for_each(|at| copy::<LINE_BYTES>(from, to, at));
            }),
            _ => each!(|from, to| from.copy_to_nonoverlapping(to, bytes)),
        }
    }
}

#[inline(always)]
fn along(axis: Axis, mut from: *const u8, mut to: *mut u8, visit: impl Fn(*const u8, *mut u8)) {
    for _ in 0..axis.len {
        visit(from, to);
        from = from.wrapping_offset(axis.src_stride_bytes);
        to = to.wrapping_offset(axis.dst_stride_bytes);
    }
}
