//! Stepping through the rows or the columns of a matrix that is being zipped.

use crate::cpu::vector::step;

/// A place among the starts of a matrix's rows in the source, or of its columns in the destination.
pub(in crate::cpu) trait Cursor: Copy {
    /// The same place, this many bytes along the row or column.
    fn shifted(self, bytes: isize) -> Self;

    /// The place this many rows or columns on.
    fn skip(self, count: usize) -> Self;

    /// # Safety
    ///
    /// The place is one of the matrix's.
    unsafe fn address(self) -> *mut u8;

    /// The same as [`Cursor::skip`], for a walk through many places.
    #[inline(always)]
    fn leap(self, count: usize) -> Self {
        self.skip(count)
    }

    /// The place with this index, in an unrolled loop that asks for each from 0 on. It leaps only
    /// once in four places, since an address can reach the other three.
    #[inline(always)]
    fn reach(&mut self, index: usize) -> Self {
        if index > 0 && index.is_multiple_of(4) {
            *self = self.leap(4);
        }
        self.skip(index % 4)
    }

    /// Returns this place, and moves on to the next.
    #[inline(always)]
    fn take(&mut self) -> Self {
        std::mem::replace(self, self.leap(1))
    }
}

/// For a side of one axis. It is a third faster than a table.
#[derive(Clone, Copy)]
pub(in crate::cpu) struct Pitched(pub(in crate::cpu) *const u8, pub(in crate::cpu) isize);

impl Cursor for Pitched {
    #[inline(always)]
    fn shifted(self, bytes: isize) -> Self {
        Pitched(self.0.wrapping_offset(bytes), self.1)
    }

    #[inline(always)]
    fn skip(self, count: usize) -> Self {
        self.shifted(self.1.wrapping_mul(count as isize))
    }

    #[inline(always)]
    unsafe fn address(self) -> *mut u8 {
        self.0.cast_mut()
    }

    #[inline(always)]
    fn leap(self, count: usize) -> Self {
        Pitched(step(self.0, self.1.wrapping_mul(count as isize)), self.1)
    }
}

/// For a side of several axes: an address, and a place in a table of offsets from it.
#[derive(Clone, Copy)]
pub(super) struct Tabled(pub(super) *const u8, pub(super) *const isize);

impl Cursor for Tabled {
    #[inline(always)]
    fn shifted(self, bytes: isize) -> Self {
        Tabled(step(self.0, bytes), self.1)
    }

    #[inline(always)]
    fn skip(self, count: usize) -> Self {
        Tabled(self.0, self.1.wrapping_add(count))
    }

    #[inline(always)]
    unsafe fn address(self) -> *mut u8 {
        // SAFETY: the table has an offset for each of the matrix's places.
        self.0.wrapping_offset(unsafe { self.1.read() }).cast_mut()
    }
}
