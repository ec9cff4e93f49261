//! Copying a transposed tile from its buffer to the destination, as whole lines.
//!
//! Runs seldom end on a line. Where a later tile continues a run, the odd bytes at its end are
//! *carried* in a line of the staging buffer, to be written with that tile's first bytes.
//!
//! ```text
//!  destination lines   |       |       |       |       |       |
//!  first tile            head..streamed........carried
//!  second tile                                 streamed........tail
//! ```
//!
//! Only the head and the tail of a whole row are written as parts of lines.

use super::patch::Offsets;
use crate::cpu::short_copy::copy_short;
use crate::cpu::tuning::{BURST_BYTES, EDGE_PREFETCH_RUNS};
use crate::cpu::valid::Valid;
use crate::cpu::vector::{LINE_BYTES, Vector, prefetch_shared_line, starts, step};

/// The runs of a transposed tile, and where they go.
///
/// It is [`Valid`] if their places are writable, the buffer holds them with a line to spare at each
/// end, and `carried` has a line for each. [`Vector::fence`] must follow their writing.
#[derive(Clone, Copy, Debug)]
pub(super) struct Outflow<'a> {
    pub(super) buffer: *mut u8,
    pub(super) buffer_pitch_bytes: usize,
    pub(super) dst: *mut u8,
    pub(super) dst_runs: Offsets<'a>,
    pub(super) runs: usize,
    pub(super) run_bytes: usize,
    pub(super) stream: bool,
    pub(super) carried: *mut u8,
    /// Whether this thread has written the tile before in each run, which left `carried`.
    pub(super) continues: bool,
    /// Whether it will write the tile after. Runs are then a line or more.
    pub(super) continued: bool,
}

/// An outflow, and how far it has got.
#[derive(Default)]
pub(super) struct Drain<'a> {
    outflow: Option<Valid<Outflow<'a>>>,
    next_run: usize,
    lines: Lines,
    /// What is due, or if negative, how much was written early.
    due_bytes: isize,
}

/// Whole lines of a run, on their way to aligned places.
#[derive(Clone, Copy, Debug, Default)]
struct Lines {
    from: *const u8,
    to: *mut u8,
    bytes: usize,
}

impl<'a> Drain<'a> {
    pub(super) fn new(outflow: Valid<Outflow<'a>>) -> Self {
        Drain { outflow: Some(outflow), ..Drain::default() }
    }

    /// Writes about this many more bytes, if they are left.
    #[inline(always)]
    pub(super) fn write<V: Vector>(&mut self, bytes: isize) {
        let Some(outflow) = &self.outflow else { return };
        let (mut lines, mut due) = (self.lines, self.due_bytes + bytes);
        // SAFETY: the valid outflow's runs are taken in order, and no more lines from one than it
        // has.
        unsafe {
            while due > 0 {
                if lines.bytes == 0 {
                    if self.next_run == outflow.runs {
                        break;
                    }
                    lines = if outflow.stream {
                        outflow.write_ends::<V>(self.next_run)
                    } else {
                        outflow.copy_whole::<V>(self.next_run)
                    };
                    self.next_run += 1;
                    due -= (outflow.run_bytes - lines.bytes) as isize;
                }
                let bytes = lines.bytes.min(BURST_BYTES);
                lines.stream::<V>(bytes);
                due -= bytes as isize;
            }
        }
        (self.lines, self.due_bytes) = (lines, due.min(0));
    }
}

impl Lines {
    /// # Safety
    ///
    /// They are a valid outflow's, and `bytes` is a whole number of those that are left.
    #[inline(always)]
    unsafe fn stream<V: Vector>(&mut self, bytes: usize) {
        let end = self.to.wrapping_add(bytes);
        while self.to != end {
            for at in (0..LINE_BYTES / V::BYTES).map(|part| part * V::BYTES) {
                // SAFETY: `bytes` is whole lines, and no more than are left of this run.
                unsafe { V::load(self.from.add(at)).stream(self.to.add(at)) };
            }
            self.from = self.from.wrapping_add(LINE_BYTES);
            self.to = step(self.to, LINE_BYTES as isize).cast_mut();
        }
        self.bytes -= bytes;
    }
}

impl Valid<Outflow<'_>> {
    /// Writes a run into the cache, where parts of lines cost nothing more, and returns no rest.
    ///
    /// # Safety
    ///
    /// `run` is one of its runs.
    #[inline(always)]
    unsafe fn copy_whole<V: Vector>(&self, run: usize) -> Lines {
        // SAFETY: every access is within the run or its place.
        unsafe {
            let from = self.buffer.add(run * self.buffer_pitch_bytes);
            let to = self.dst.offset(self.dst_runs.of(run));
            if self.run_bytes < LINE_BYTES {
                copy_short(from, to, self.run_bytes);
            } else {
                for at in starts(self.run_bytes, V::BYTES) {
                    V::load(from.add(at)).store(to.add(at));
                }
            }
        }
        Lines::default()
    }

    /// Writes or carries the parts of lines at the ends of a run, and returns the rest.
    ///
    /// # Safety
    ///
    /// `run` is one of its runs.
    #[inline(always)]
    unsafe fn write_ends<V: Vector>(&self, run: usize) -> Lines {
        /// From `LINE_BYTES - n` on, the mask of a line's first `n` bytes.
        static MASKS: [[u8; LINE_BYTES]; 2] = [[0xFF; LINE_BYTES], [0; LINE_BYTES]];
        let parts = || (0..LINE_BYTES / V::BYTES).map(|part| part * V::BYTES);
        let coming = || {
            let run = (run + EDGE_PREFETCH_RUNS).min(self.runs - 1);
            self.dst.wrapping_offset(self.dst_runs.of(run))
        };
        let carried = self.carried.wrapping_add(run * LINE_BYTES);
        // SAFETY: the buffer is touched within a line of the run, and written only where it has
        // been drained. The destination is written at the run's place, and before it only where
        // this thread has carried those bytes.
        unsafe {
            let mut from = self.buffer.add(run * self.buffer_pitch_bytes);
            let (mut to, mut bytes) = (self.dst.offset(self.dst_runs.of(run)), self.run_bytes);
            let skew = to.addr() % LINE_BYTES;
            let mut head = 0;
            if skew > 0 && self.continues {
                (from, to, bytes) = (from.sub(skew), to.sub(skew), bytes + skew);
                let mask = MASKS.as_ptr().cast::<u8>().add(LINE_BYTES - skew);
                for at in parts() {
                    let line = V::load(from.add(at));
                    let line = line.blend(V::load(carried.add(at)), V::load(mask.add(at)));
                    if bytes >= LINE_BYTES {
                        line.stream(to.add(at));
                    } else {
                        // The run ends within this line, which becomes its tail.
                        line.store(from.add(at));
                    }
                }
                head = if bytes >= LINE_BYTES { LINE_BYTES } else { 0 };
            } else if !self.continues {
                prefetch_shared_line::<V>(coming());
                head = bytes.min(skew.wrapping_neg() % LINE_BYTES);
                copy_short(from, to, head);
            }
            let end = bytes - (bytes - head) % LINE_BYTES;
            if self.continued {
                for at in parts() {
                    V::load(from.add(end + at)).store(carried.add(at));
                }
            } else {
                prefetch_shared_line::<V>(coming().wrapping_add(self.run_bytes));
                copy_short(from.add(end), to.add(end), bytes - end);
            }
            Lines { from: from.add(head), to: to.add(head), bytes: end - head }
        }
    }
}
