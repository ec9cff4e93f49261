//! Copying a few bytes as one or two moves, where a call to `memcpy` would cost more.

/// Copies this many bytes from the first address of each pair to the second.
///
/// # Safety
///
/// For each pair, as for [`std::ptr::copy_nonoverlapping`].
#[inline(always)]
pub(super) unsafe fn copy_each(pairs: impl Iterator<Item = [*mut u8; 2]>, bytes: usize) {
    // SAFETY: every arm copies exactly `bytes` of each pair, which are readable and writable.
    unsafe {
        match bytes {
            1 => pairs.for_each(|[from, to]| copy::<1>(from, to, 0)),
            2 => pairs.for_each(|[from, to]| copy::<2>(from, to, 0)),
            4 => pairs.for_each(|[from, to]| copy::<4>(from, to, 0)),
            8 => pairs.for_each(|[from, to]| copy::<8>(from, to, 0)),
            5..8 => pairs.for_each(|[from, to]| copy_ends::<4>(from, to, bytes)),
            9..=16 => pairs.for_each(|[from, to]| copy_ends::<8>(from, to, bytes)),
            ..64 => pairs.for_each(|[from, to]| copy_short(from, to, bytes)),
            _ => pairs.for_each(|[from, to]| from.copy_to_nonoverlapping(to, bytes)),
        }
    }
}

/// Copies fewer than 64 bytes without a call.
///
/// # Safety
///
/// As for [`std::ptr::copy_nonoverlapping`].
#[inline(always)]
pub(super) unsafe fn copy_short(from: *const u8, to: *mut u8, bytes: usize) {
    // SAFETY: the bytes are readable and writable, and each arm has from one to two of its moves.
    unsafe {
        match bytes {
            32.. => copy_ends::<32>(from, to, bytes),
            16.. => copy_ends::<16>(from, to, bytes),
            8.. => copy_ends::<8>(from, to, bytes),
            4.. => copy_ends::<4>(from, to, bytes),
            2.. => copy_ends::<2>(from, to, bytes),
            1 => copy::<1>(from, to, 0),
            0 => {}
        }
    }
}

/// Copies from `WIDTH` to twice as many bytes, as two moves that may overlap.
///
/// # Safety
///
/// As for [`std::ptr::copy_nonoverlapping`], and `bytes` is at least `WIDTH`.
#[inline(always)]
pub(super) unsafe fn copy_ends<const WIDTH: usize>(from: *const u8, to: *mut u8, bytes: usize) {
    // SAFETY: there are at least `WIDTH` bytes, so both moves lie within them.
    unsafe {
        copy::<WIDTH>(from, to, 0);
        copy::<WIDTH>(from, to, bytes - WIDTH);
    }
}

/// Copies the `WIDTH` bytes that start `at` bytes after each address.
///
/// # Safety
///
/// For those bytes, as for [`std::ptr::copy_nonoverlapping`].
#[inline(always)]
pub(super) unsafe fn copy<const WIDTH: usize>(from: *const u8, to: *mut u8, at: usize) {
    // SAFETY: these bytes are readable at `from` and writable at `to`, and do not overlap.
    unsafe { from.add(at).copy_to_nonoverlapping(to.add(at), WIDTH) }
}
