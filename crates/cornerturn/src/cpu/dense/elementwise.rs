//! The kernel for any width and any strides: one element at a time, in bands that fit the cache.

use crate::axis::Axis;
use crate::cpu::matrix::Matrix;
use crate::cpu::short_copy::{copy, copy_ends};
use crate::cpu::tuning::BAND_ROWS;
use crate::cpu::valid::Valid;

pub(super) fn transpose(matrix: &Valid<Matrix>) {
    let Matrix { rows, cols, element_bytes, .. } = **matrix;
    // Short loops are mostly overhead, so a matrix of few rows is walked along them.
    let flat = rows.len < cols.len.min(BAND_ROWS / 4);
    let (inner, outer) = if flat { (cols, rows) } else { (rows, cols) };
    for start in (0..inner.len).step_by(BAND_ROWS) {
        let (row, col) = if flat { (0, start) } else { (start, 0) };
        let band = Axis { len: BAND_ROWS.min(inner.len - start), ..inner };
        let (from, to) = (matrix.src_at(row, col), matrix.dst_at(row, col));
        // SAFETY: the band is within the valid matrix.
        unsafe { move_elements(from, to, element_bytes, [band, outer]) };
    }
}

/// Moves the elements at all indices of two axes, of which the first turns fastest.
///
/// # Safety
///
/// Those elements are as a valid matrix's.
pub(super) unsafe fn move_elements(
    from: *const u8,
    to: *mut u8,
    element_bytes: usize,
    axes: [Axis; 2],
) {
    // SAFETY: `Strided` visits just those elements, which are readable, and their writable places.
    unsafe { move_all(element_bytes, Strided { from, to, axes }) }
}

/// For each index of `outer`, moves the elements at these source offsets to adjacent places.
///
/// # Safety
///
/// Those elements are as a valid matrix's.
pub(super) unsafe fn gather_elements(
    from: *const u8,
    to: *mut u8,
    element_bytes: usize,
    offsets: &[isize],
    outer: Axis,
) {
    // SAFETY: `Listed` visits just those elements, which are readable, and their writable places.
    unsafe { move_all(element_bytes, Listed { from, to, element_bytes, offsets, outer }) }
}

/// # Safety
///
/// The places are those of a valid matrix's elements, which have this many bytes.
#[inline(always)]
unsafe fn move_all(bytes: usize, places: impl Places) {
    // SAFETY: each place has `bytes` to read and to write, and every arm copies exactly those. Most
    // do it as one or two moves of a constant width, instead of a call to `memcpy`.
    unsafe {
        match bytes {
            1 => places.each(|from, to| copy::<1>(from, to, 0)),
            2 => places.each(|from, to| copy::<2>(from, to, 0)),
            4 => places.each(|from, to| copy::<4>(from, to, 0)),
            8 => places.each(|from, to| copy::<8>(from, to, 0)),
            16 => places.each(|from, to| copy::<16>(from, to, 0)),
            3 => places.each(|from, to| copy_ends::<2>(from, to, 3)),
            5..8 => places.each(|from, to| copy_ends::<4>(from, to, bytes)),
            9..16 => places.each(|from, to| copy_ends::<8>(from, to, bytes)),
            17..=32 => places.each(|from, to| copy_ends::<16>(from, to, bytes)),
            33..=64 => places.each(|from, to| copy_ends::<32>(from, to, bytes)),
            65..=128 => places.each(|from, to| copy_ends::<64>(from, to, bytes)),
            _ => places.each(|from, to| from.copy_to_nonoverlapping(to, bytes)),
        }
    }
}

/// Some elements, and where they go.
trait Places {
    fn each(self, visit: impl Fn(*const u8, *mut u8));
}

struct Strided {
    from: *const u8,
    to: *mut u8,
    axes: [Axis; 2],
}

impl Places for Strided {
    #[inline(always)]
    fn each(self, visit: impl Fn(*const u8, *mut u8)) {
        let Strided { from, to, axes: [inner, outer] } = self;
        along(outer, from, to, |from, to| along(inner, from, to, &visit));
    }
}

struct Listed<'a> {
    from: *const u8,
    to: *mut u8,
    element_bytes: usize,
    offsets: &'a [isize],
    outer: Axis,
}

impl Places for Listed<'_> {
    #[inline(always)]
    fn each(self, visit: impl Fn(*const u8, *mut u8)) {
        along(self.outer, self.from, self.to, |from, mut to| {
            for &offset in self.offsets {
                visit(from.wrapping_offset(offset), to);
                to = to.wrapping_add(self.element_bytes);
            }
        });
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
