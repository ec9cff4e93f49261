//! The last step of the tile loop, beyond the cache: streaming a turned tile from its buffer.
//!
//! Streaming stores leave the processor waiting for memory. So after each line, this step does a
//! little for the tiles to come: it prefetches a line of one, and may load a line of another.

use super::tile::Tile;
use super::workspace::Workspace;
use crate::cpu::runner::Runner;
use crate::cpu::staging::StagingBuffer;
use crate::cpu::vector::{LINE_BYTES, Vector, VectorJob};
use crate::cpu::writer::Writer;

/// Work that can be done a line at a time. As a job, it does all that is left.
pub(super) trait Lookahead: VectorJob {
    fn next_line<V: Vector>(&mut self);
}

impl<A: Lookahead, B: Lookahead> Lookahead for (A, B) {
    #[inline(always)]
    fn next_line<V: Vector>(&mut self) {
        self.0.next_line::<V>();
        self.1.next_line::<V>();
    }
}

impl<A: Lookahead, B: Lookahead> VectorJob for (A, B) {
    #[inline(always)]
    fn run<V: Vector>(self) {
        self.0.run::<V>();
        self.1.run::<V>();
    }
}

/// A buffer for a turned tile, with a spare line at each end, and the writer that empties it.
pub(super) struct Store<'a> {
    buffer: &'a mut [u8],
    run_bytes: usize,
    pitch_bytes: usize,
    writer: Writer<'a>,
}

impl<'a> Store<'a> {
    /// It gives the tile the strides that it has in the buffer.
    /// Nothing if its runs are too short to stream, or memory has run out.
    pub(super) fn new(
        tile: &mut Tile,
        slots: usize,
        workspace: &mut Workspace<'a>,
        staging: &'a mut StagingBuffer,
    ) -> Option<Self> {
        let runs = Some(tile.dst_runs()).filter(|runs| runs.bytes >= LINE_BYTES)?;
        let buffer_bytes = runs.count * runs.pitch_bytes() + 2 * LINE_BYTES;
        let memory = staging.get(buffer_bytes + Writer::memory_bytes(slots, runs.count))?;
        let (buffer, memory) = memory.split_at_mut(buffer_bytes);
        let offsets = workspace.dst_offsets(&tile.between(&runs), 0)?;
        tile.restride(&runs, |axis| &mut axis.dst_stride_bytes);
        let writer = Writer::new(offsets, slots, memory);
        Some(Store { buffer, run_bytes: runs.bytes, pitch_bytes: runs.pitch_bytes(), writer })
    }

    /// Where the first element of a turned tile belongs.
    #[inline(always)]
    pub(super) fn buffer(&mut self) -> *mut u8 {
        self.buffer.as_mut_ptr().wrapping_add(LINE_BYTES)
    }

    /// Streams the tile in the buffer to `dst`, and does all of the `lookahead`.
    ///
    /// # Safety
    ///
    /// The tile's elements are writable at `dst`, and are this thread's until [`Store::finish`].
    #[inline(always)]
    pub(super) unsafe fn run(
        &mut self,
        level: impl Runner,
        dst: *mut u8,
        slot: usize,
        lookahead: impl Lookahead,
    ) {
        level.run(Job { store: self, dst, slot, lookahead });
    }

    pub(super) fn finish(self, level: impl Runner) {
        level.run(self.writer);
    }
}

/// Only [`Store::run`] makes one, so its address meets that function's conditions.
struct Job<'a, 'b, L> {
    store: &'a mut Store<'b>,
    dst: *mut u8,
    slot: usize,
    lookahead: L,
}

impl<L: Lookahead> VectorJob for Job<'_, '_, L> {
    #[inline(always)]
    fn run<V: Vector>(self) {
        let Job { store, dst, slot, mut lookahead } = self;
        let from = (store.buffer().cast_const(), store.pitch_bytes);
        // SAFETY: the buffer has the tile's runs, and its spare lines.
        unsafe {
            store.writer.write::<V>(
                slot,
                from,
                dst,
                store.run_bytes,
                #[inline(always)]
                || lookahead.next_line::<V>(),
            )
        };
        lookahead.run::<V>();
    }
}
