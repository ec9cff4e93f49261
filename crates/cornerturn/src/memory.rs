//! Allocating large buffers.

use crate::Error;

/// An empty vector with room for exactly `len` elements, on huge pages where the system allows.
///
/// Faulting in small pages costs several times the transpose that fills them.
pub fn with_capacity<T>(len: usize) -> Result<Vec<T>, Error> {
    let bytes = len.saturating_mul(size_of::<T>());
    let mut vec = Vec::<T>::new();
    vec.try_reserve_exact(len).map_err(|_| Error::OutOfMemory { bytes })?;
    ask_for_huge_pages(vec.as_mut_ptr().cast(), bytes);
    Ok(vec)
}

#[cfg(target_os = "linux")]
fn ask_for_huge_pages(start: *mut u8, bytes: usize) {
    const HUGE_PAGE_BYTES: usize = 2 << 20;
    let skip = start.addr().wrapping_neg() % HUGE_PAGE_BYTES;
    let whole = bytes.saturating_sub(skip) / HUGE_PAGE_BYTES * HUGE_PAGE_BYTES;
    if whole > 0 {
        // SAFETY: the range lies within the caller's allocation, and this advice never changes
        // its contents. A refusal only leaves small pages, so the result is not needed.
        unsafe { libc::madvise(start.add(skip).cast(), whole, libc::MADV_HUGEPAGE) };
    }
}

#[cfg(not(target_os = "linux"))]
fn ask_for_huge_pages(_start: *mut u8, _bytes: usize) {}
