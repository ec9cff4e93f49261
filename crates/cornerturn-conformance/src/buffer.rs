//! Memory for a case, at a chosen alignment and between guard bytes.

use std::ops::{Deref, DerefMut};

use cornerturn::Error;

use crate::UNTOUCHED;

/// Offsets count from a multiple of this, which is also what a GPU allocation is aligned to.
const ALIGNMENT: usize = 256;

/// Bytes at a chosen alignment, on ordinary pages, with [`UNTOUCHED`] bytes on both sides.
#[derive(Debug)]
pub struct GuardedBuffer {
    pub(crate) bytes: Vec<u8>,
    pub(crate) start: usize,
    len: usize,
}

impl GuardedBuffer {
    /// `len` [`UNTOUCHED`] bytes that start `offset` past an aligned address.
    pub fn new(len: usize, offset: usize) -> Result<GuardedBuffer, Error> {
        let total = len.saturating_add(offset + 3 * ALIGNMENT);
        let mut bytes = Vec::new();
        bytes.try_reserve_exact(total).map_err(|_| Error::OutOfMemory { bytes: total })?;
        bytes.resize(total, UNTOUCHED);
        let start = bytes.as_ptr().addr().wrapping_neg() % ALIGNMENT + ALIGNMENT + offset;
        Ok(GuardedBuffer { bytes, start, len })
    }

    /// The bytes and their surroundings, from an aligned address, and where in that they start.
    pub fn surroundings(&mut self) -> (&mut [u8], usize) {
        let aligned = self.bytes.as_ptr().addr().wrapping_neg() % ALIGNMENT;
        (&mut self.bytes[aligned..], self.start - aligned)
    }
}

impl Deref for GuardedBuffer {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &self.bytes[self.start..][..self.len]
    }
}

impl DerefMut for GuardedBuffer {
    fn deref_mut(&mut self) -> &mut [u8] {
        &mut self.bytes[self.start..][..self.len]
    }
}
