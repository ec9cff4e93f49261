//! What the [writer](super::writer) reads: runs in a buffer, a vector at a time.

use std::mem;

use super::vector::Vector;

/// Where a buffer has the bytes of one of a tile's destination runs.
pub(super) trait BufferedRun: Copy {
    /// The tile's next run, if it has one.
    fn next_run(self) -> Self;

    /// Its vectors, from this many bytes after its start.
    ///
    /// # Safety
    ///
    /// The tile has this run. That place is within it, or within a spare line that the buffer has
    /// at either end of it.
    unsafe fn vectors<V: Vector>(self, first_bytes: isize) -> impl Vectors<V>;
}

/// The vectors of a run, one after another.
pub(super) trait Vectors<V: Vector> {
    /// # Safety
    ///
    /// The vector is within the run and any such spare lines.
    unsafe fn next(&mut self) -> V;
}

/// A run whose bytes follow each other in the buffer too.
#[derive(Clone, Copy)]
pub(super) struct Contiguous {
    pub(super) start: *const u8,
    /// The distance to the next run.
    pub(super) pitch_bytes: usize,
}

impl Contiguous {
    /// The only run of its tile.
    #[inline(always)]
    pub(super) fn alone(start: *const u8) -> Self {
        Contiguous { start, pitch_bytes: 0 }
    }
}

impl BufferedRun for Contiguous {
    #[inline(always)]
    fn next_run(self) -> Self {
        Contiguous { start: self.start.wrapping_add(self.pitch_bytes), ..self }
    }

    #[inline(always)]
    unsafe fn vectors<V: Vector>(self, first_bytes: isize) -> impl Vectors<V> {
        self.start.wrapping_offset(first_bytes)
    }
}

impl<V: Vector> Vectors<V> for *const u8 {
    #[inline(always)]
    unsafe fn next(&mut self) -> V {
        // SAFETY: the vector is within the run and its spare lines.
        unsafe { V::load(mem::replace(self, self.wrapping_add(V::BYTES))) }
    }
}
