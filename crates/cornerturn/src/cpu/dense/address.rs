//! Where the tile loop finds the bytes at an offset: in one buffer, or in a list of arrays.

use std::ptr::with_exposed_provenance_mut;

/// A place in the source or the destination.
pub(super) trait Address: Copy + Sync {
    /// Whether only a run is certain to be in one piece. A turn must then be given a buffer.
    const IS_LISTED: bool;

    fn moved(self, bytes: isize) -> Self;

    /// It may be moved on only within its own array.
    fn pointer(self) -> *mut u8;

    /// Whether it is the lowest byte of an array in a list.
    fn starts_array(self) -> bool;

    /// Whether a step of this many bytes leads to another array of a list.
    fn leaves_array(self, stride_bytes: isize) -> bool;
}

/// A place in one buffer.
#[derive(Clone, Copy)]
pub(super) struct Plain(pub(super) *mut u8);

// SAFETY: it is only an address, and every use of the memory there is unsafe.
unsafe impl Sync for Plain {}

impl Address for Plain {
    const IS_LISTED: bool = false;

    #[inline(always)]
    fn moved(self, bytes: isize) -> Self {
        Plain(self.0.wrapping_offset(bytes))
    }

    #[inline(always)]
    fn pointer(self) -> *mut u8 {
        self.0
    }

    #[inline(always)]
    fn starts_array(self) -> bool {
        false
    }

    fn leaves_array(self, _stride_bytes: isize) -> bool {
        false
    }
}

/// A made-up offset into a list of arrays, as an [`Interleaving`](crate::lists::Interleaving) plans
/// them.
#[derive(Clone, Copy)]
pub(super) struct Listed<'a> {
    /// For each array, what turns its offsets into addresses by a wrapping sum. There is a look-up
    /// for every line, so this leaves as little as possible to do then.
    pub(super) bases: &'a [u64],
    /// The bits of an offset that pick a byte of an array.
    pub(super) pitch_bits: u32,
    pub(super) offset: usize,
}

impl Address for Listed<'_> {
    const IS_LISTED: bool = true;

    #[inline(always)]
    fn moved(self, bytes: isize) -> Self {
        Listed { offset: self.offset.wrapping_add_signed(bytes), ..self }
    }

    #[inline(always)]
    fn pointer(self) -> *mut u8 {
        with_exposed_provenance_mut(
            (self.bases[self.offset >> self.pitch_bits] as usize).wrapping_add(self.offset),
        )
    }

    #[inline(always)]
    fn starts_array(self) -> bool {
        self.offset.trailing_zeros() >= self.pitch_bits
    }

    fn leaves_array(self, stride_bytes: isize) -> bool {
        stride_bytes.unsigned_abs() >> self.pitch_bits > 0
    }
}
