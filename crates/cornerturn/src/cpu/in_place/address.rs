//! A pointer that several threads may hold.

/// The start of the array or of some scratch.
#[derive(Clone, Copy, Debug)]
pub(super) struct SharedAddress(pub(super) *mut u8);

// SAFETY: holding an address touches no memory. Each use of it is unsafe, and says why no other
// thread is using the same bytes.
unsafe impl Sync for SharedAddress {}

impl SharedAddress {
    pub(super) fn at(self, offset_bytes: usize) -> *mut u8 {
        self.0.wrapping_add(offset_bytes)
    }
}
