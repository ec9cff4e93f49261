//! The last step of the tile loop, beyond the cache: streaming a turned tile from its buffer.
//!
//! Streaming stores leave the processor waiting for memory. So after each *burst* of a few lines,
//! this step does as much for the tiles to come: it prefetches a burst, and may load another.
//!
//! A destination that is a list of arrays has this step in the cache too, with ordinary stores.

use super::address::Address;
use super::load::Loading;
use super::prefetch::Lines;
use super::tile::Tile;
use super::workspace::Workspace;
use crate::cpu::buffered_run::Contiguous;
use crate::cpu::copier::RunCopy;
use crate::cpu::runner::Runner;
use crate::cpu::staging::StagingBuffer;
use crate::cpu::tuning::BURST_LINES;
use crate::cpu::vector::{LINE_BYTES, Vector, VectorJob};
use crate::cpu::writer::Writer;

/// One step's work for the tiles to come. As a job, it does all that is left.
pub(super) struct Lookahead<'a, 'b, A> {
    pub(super) lines: &'a mut Lines<'b, A>,
    pub(super) loading: Loading<'a, A>,
}

impl<A: Address> Lookahead<'_, '_, A> {
    /// Does a burst of it whenever as many lines have been streamed. The rest are `owed_lines`.
    #[inline(always)]
    fn keep_pace<V: Vector>(&mut self, owed_lines: &mut usize, streamed: usize) {
        *owed_lines += streamed;
        // The first test lets the compiler drop the count after a whole burst.
        if streamed == BURST_LINES || *owed_lines >= BURST_LINES {
            *owed_lines -= BURST_LINES;
            self.lines.burst::<V>();
            self.loading.burst::<V>();
        }
    }
}

impl<A: Address> VectorJob for Lookahead<'_, '_, A> {
    #[inline(always)]
    fn run<V: Vector>(self) {
        while self.lines.burst::<V>() {}
        self.loading.run::<V>();
    }
}

/// A buffer for a turned tile, with a spare line at each end, and the writer that empties it.
pub(super) struct Store<'a> {
    buffer: &'a mut [u8],
    run_bytes: usize,
    pitch_bytes: usize,
    /// Where each run starts in the destination.
    offsets: &'a [isize],
    /// Only a list may be written without the writer.
    streams: bool,
    writer: Writer<'a>,
}

impl<'a> Store<'a> {
    /// It gives the tile the strides that it has in the buffer.
    /// Nothing if its runs are too short to stream, or memory has run out.
    pub(super) fn new<A: Address>(
        tile: &mut Tile,
        slots: usize,
        streams: bool,
        workspace: &mut Workspace<'a>,
        staging: &'a mut StagingBuffer,
    ) -> Option<Self> {
        let runs = Some(tile.dst_runs()).filter(|runs| A::IS_LISTED || runs.bytes >= LINE_BYTES)?;
        // Each array of a list has its own alignment, so the writer takes each run as a tile.
        let (slots, runs_in_slot) =
            if A::IS_LISTED { (slots * runs.count, 1) } else { (slots, runs.count) };
        let buffer_bytes = runs.count * runs.pitch_bytes() + 2 * LINE_BYTES;
        let memory = staging.get(buffer_bytes + Writer::memory_bytes(slots, runs_in_slot))?;
        let (buffer, memory) = memory.split_at_mut(buffer_bytes);
        let offsets = &*workspace.dst_offsets(&tile.between(&runs), 0)?;
        tile.restride(&runs, |axis| &mut axis.dst_stride_bytes);
        let writer = Writer::new(&offsets[..runs_in_slot], slots, memory);
        let (run_bytes, pitch_bytes) = (runs.bytes, runs.pitch_bytes());
        Some(Store { buffer, run_bytes, pitch_bytes, offsets, streams, writer })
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
    /// This step was made for that kind of address.
    #[inline(always)]
    pub(super) unsafe fn run(
        &mut self,
        level: impl Runner,
        dst: impl Address,
        slot: usize,
        lookahead: Lookahead<impl Address>,
    ) {
        level.run(Job { store: self, dst, slot, lookahead });
    }

    pub(super) fn finish(self, level: impl Runner) {
        level.run(self.writer);
    }
}

/// Only [`Store::run`] runs one, so its address meets that function's conditions.
struct Job<'a, 'b, 'c, S, D> {
    store: &'a mut Store<'b>,
    dst: D,
    slot: usize,
    lookahead: Lookahead<'a, 'c, S>,
}

impl<S: Address, D: Address> VectorJob for Job<'_, '_, '_, S, D> {
    #[inline(always)]
    fn run<V: Vector>(self) {
        let Job { store, dst, slot, mut lookahead } = self;
        let (buffer, &mut Store { run_bytes, pitch_bytes, offsets, .. }) =
            (store.buffer(), &mut *store);
        // For one buffer the writer goes through the runs itself, from the first, whose offset is
        // 0.
        let offsets = if D::IS_LISTED { offsets } else { &[0] };
        let mut owed_lines = 0;
        for (run, &offset) in offsets.iter().enumerate() {
            let (from, to) = (buffer.wrapping_add(run * pitch_bytes), dst.moved(offset));
            let slot = slot * offsets.len() + run;
            if D::IS_LISTED && !store.streams {
                // SAFETY: the run is in the buffer, and is writable in its array.
                unsafe {
                    RunCopy { from, to: to.pointer(), bytes: run_bytes }.copy_cached::<V>(|| ())
                };
                continue;
            }
            if to.starts_array() {
                // The array before it in this slot may be its neighbour, but is not part of it.
                store.writer.end_runs::<V>(slot);
            }
            // SAFETY: the buffer has the tile's runs, and its spare lines.
            unsafe {
                store.writer.write::<V>(
                    slot,
                    Contiguous { start: from, pitch_bytes },
                    to.pointer(),
                    run_bytes,
                    #[inline(always)]
                    |streamed| lookahead.keep_pace::<V>(&mut owed_lines, streamed),
                )
            };
        }
        lookahead.run::<V>();
    }
}
