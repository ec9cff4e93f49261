//! Streaming runs to memory as whole lines.
//!
//! Only a whole line can be streamed, and runs seldom start or end on one. So the writer holds back
//! the bytes after a run's last whole line, its *tail*. If a later run carries on from there, the
//! two parts of the line are joined and streamed:
//!
//! ```text
//!  destination lines   |       |       |       |       |       |
//!  first run             part..streamed........tail
//!  second run                                  streamed........part
//! ```
//!
//! What is left over is a part of a line, which the processor must read before it can write. A
//! store that waits for that holds up all the later ones, so such parts queue while their lines are
//! prefetched.

use std::ptr;

use super::buffered_run::{BufferedRun, Contiguous, Vectors};
use super::short_copy::copy_short;
use super::tuning::{BURST_BYTES, BURST_LINES, QUEUED_PARTS};
use super::vector::{Cache, LINE_BYTES, Vector, VectorJob, first_bytes_mask, line_vectors};

type Line = [u8; LINE_BYTES];

/// Writes tiles past the cache. Nothing is certain to be written before it *finishes*, which
/// it does by being run as a job.
pub(super) struct Writer<'a> {
    /// Where each of a tile's runs starts, from its first.
    offsets: &'a [isize],
    /// Whether all those offsets are whole lines.
    is_aligned: bool,
    /// For each slot, where the first run of its last tile ended, or 0.
    ends: &'a mut [usize],
    /// For each slot, the lines that the runs of its last tile ended in.
    tails: &'a mut [Line],
    queue: Queue,
}

/// Parts of lines, each waiting for the line that it will be stored in.
struct Queue {
    parts: [(Line, *mut u8, usize); QUEUED_PARTS],
    oldest: usize,
}

impl<'a> Writer<'a> {
    /// The memory that a writer takes, for tiles of this many runs.
    pub(super) const fn memory_bytes(slots: usize, runs: usize) -> usize {
        slots * (runs * LINE_BYTES + size_of::<usize>())
    }

    /// A writer for tiles whose runs start at these offsets. Its `memory` is aligned for addresses.
    /// Each slot holds the tails of one tile.
    pub(super) fn new(offsets: &'a [isize], slots: usize, memory: &'a mut [u8]) -> Self {
        let (tails, ends) = memory.split_at_mut(slots * offsets.len() * LINE_BYTES);
        let (tails, ends) = (bytemuck::cast_slice_mut(tails), bytemuck::cast_slice_mut(ends));
        ends.fill(0);
        let low_bits = offsets.iter().fold(0, |bits, &offset| bits | offset as usize);
        let queue = Queue { parts: [([0; LINE_BYTES], ptr::null_mut(), 0); _], oldest: 0 };
        Writer { offsets, is_aligned: low_bits % LINE_BYTES == 0, ends, tails, queue }
    }

    /// Copies the runs of a tile, and tells `streamed` of its lines, up to a burst at a time. A
    /// tile may overlap the one before in its slot, if both have the same bytes there.
    ///
    /// # Safety
    ///
    /// The buffer has the runs, from the first on, with a spare line at each end. They are writable
    /// from `to`, and no other thread touches them there until the writer finishes.
    #[inline(always)]
    pub(super) unsafe fn write<V: Vector>(
        &mut self,
        slot: usize,
        mut from: impl BufferedRun,
        to: *mut u8,
        run_bytes: usize,
        mut streamed: impl FnMut(usize),
    ) {
        let offsets = self.offsets;
        if run_bytes < LINE_BYTES {
            for &offset in offsets {
                // SAFETY: this run is less than a line, and a line is readable from its start.
                unsafe { self.queue.push::<V>(from, to.offset(offset), run_bytes) };
                from = from.next_run();
            }
            return;
        }
        let overlap = self.ends[slot].wrapping_sub(to.addr());
        let carries_on = overlap < run_bytes;
        if !carries_on {
            self.release::<V>(slot);
        }
        self.ends[slot] = to.expose_provenance() + run_bytes;
        let (tails, whole_lines) =
            (&mut self.tails[slot * offsets.len()..], run_bytes / LINE_BYTES);
        // SAFETY: every load is within a line of a run. Only lines within a run are streamed, and
        // the one that it shares with the run before, whose tail was held for that.
        unsafe {
            if self.is_aligned && (to.addr() | run_bytes).is_multiple_of(LINE_BYTES) {
                for &offset in offsets {
                    stream_lines::<V>(from, to.offset(offset), whole_lines, &mut streamed);
                    from = from.next_run();
                }
            } else if overlap == 0 && run_bytes.is_multiple_of(LINE_BYTES) {
                // This is the usual case of the loop below, with the same lines in every run.
                for (&offset, tail) in offsets.iter().zip(tails) {
                    let (to, lines) = (to.offset(offset), whole_lines);
                    match -((to.addr() % LINE_BYTES) as isize) {
                        0 => stream_lines::<V>(from, to, lines, &mut streamed),
                        first => {
                            stream_between_tails::<V>(from, to, first, lines, tail, &mut streamed)
                        }
                    }
                    from = from.next_run();
                }
            } else {
                for (&offset, tail) in offsets.iter().zip(tails) {
                    let to = to.offset(offset);
                    let (skew, head) =
                        (to.addr() % LINE_BYTES, to.addr().wrapping_neg() % LINE_BYTES);
                    // From the start of the run to the first line that is left to stream.
                    let first = if carries_on {
                        ((skew + overlap) / LINE_BYTES * LINE_BYTES) as isize - skew as isize
                    } else {
                        self.queue.push::<V>(from, to, head);
                        head as isize
                    };
                    let lines = run_bytes.wrapping_sub(first as usize) / LINE_BYTES;
                    stream_between_tails::<V>(from, to, first, lines, tail, &mut streamed);
                    from = from.next_run();
                }
            }
        }
    }

    /// Keeps the next tile of a slot from carrying on the runs of its last one.
    #[inline(always)]
    pub(super) fn end_runs<V: Vector>(&mut self, slot: usize) {
        self.release::<V>(slot);
        self.ends[slot] = 0;
    }

    /// Queues the tails that a slot holds.
    #[inline(always)]
    fn release<V: Vector>(&mut self, slot: usize) {
        let end = ptr::with_exposed_provenance_mut::<u8>(self.ends[slot]);
        if end.is_null() || self.is_aligned && end.addr().is_multiple_of(LINE_BYTES) {
            return;
        }
        for (&offset, tail) in self.offsets.iter().zip(&self.tails[slot * self.offsets.len()..]) {
            let end = end.wrapping_offset(offset);
            let (tail, bytes) = (Contiguous::alone(tail.as_ptr()), end.addr() % LINE_BYTES);
            // SAFETY: these are the last bytes of a run, which is writable until the writer
            // finishes.
            unsafe { self.queue.push::<V>(tail, end.wrapping_sub(bytes), bytes) };
        }
    }
}

/// Finishes: writes all that is held or queued, and orders the streaming stores before later
/// accesses.
impl VectorJob for Writer<'_> {
    #[inline(always)]
    fn run<V: Vector>(mut self) {
        for slot in 0..self.ends.len() {
            self.release::<V>(slot);
        }
        for (line, to, bytes) in &self.queue.parts {
            // SAFETY: each part belongs to a run, or is empty.
            unsafe { copy_short(line.as_ptr(), *to, *bytes) };
        }
        V::fence();
    }
}

/// Streams a run of whole lines, which needs no tail and no spare lines.
///
/// # Safety
///
/// The run at `to` is this many whole lines of the destination, and at least one.
#[inline(always)]
pub(super) unsafe fn stream_lines<V: Vector>(
    run: impl BufferedRun,
    to: *mut u8,
    lines: usize,
    streamed: &mut impl FnMut(usize),
) {
    // SAFETY: these are those lines.
    unsafe {
        let vectors = &mut run.vectors::<V>(0);
        stream_line(vectors, to);
        stream_rest(vectors, to, lines, streamed);
    }
}

/// Streams some lines of a run at `to`, from `first` bytes after its start. Any bytes before the
/// run come from the tail, which then takes the line after the last.
///
/// # Safety
///
/// Those are whole lines of the destination, which start less than a line before the run and end
/// within it. The run has its spare lines.
#[inline(always)]
unsafe fn stream_between_tails<V: Vector>(
    run: impl BufferedRun,
    to: *mut u8,
    first: isize,
    lines: usize,
    tail: &mut Line,
    streamed: &mut impl FnMut(usize),
) {
    // SAFETY: those lines and the next are within a line of the run. The mask is a line long.
    unsafe {
        let (vectors, to) = (&mut run.vectors::<V>(first), to.offset(first));
        if lines > 0 {
            let mask = first_bytes_mask(first.min(0).unsigned_abs());
            for at in line_vectors::<V>() {
                let held = V::load(tail.as_ptr().add(at));
                vectors.next().blend(held, V::load(mask.add(at))).stream(to.add(at));
            }
            stream_rest(vectors, to, lines, streamed);
        }
        // An ordinary store between the halves of a streamed line can halve a Zen 3's speed.
        hold_line(vectors, tail);
    }
}

/// # Safety
///
/// A line is left in `from`.
#[inline(always)]
unsafe fn hold_line<V: Vector>(from: &mut impl Vectors<V>, line: &mut Line) {
    for at in line_vectors::<V>() {
        // SAFETY: this is a part of those lines.
        unsafe { from.next().store(line.as_mut_ptr().add(at)) };
    }
}

/// # Safety
///
/// A line is left in `from`, and a line of the destination starts at `to`.
#[inline(always)]
unsafe fn stream_line<V: Vector>(from: &mut impl Vectors<V>, to: *mut u8) {
    for at in line_vectors::<V>() {
        // SAFETY: this is a part of those lines, and is aligned in the destination.
        unsafe { from.next().stream(to.add(at)) };
    }
}

/// Streams all but the first of some lines, and tells `streamed` of them all.
///
/// # Safety
///
/// Each is as for [`stream_line`], and there is at least one.
#[inline(always)]
unsafe fn stream_rest<V: Vector>(
    from: &mut impl Vectors<V>,
    mut to: *mut u8,
    mut lines: usize,
    streamed: &mut impl FnMut(usize),
) {
    // SAFETY: `lines` counts those from `to` on, and no others are reached.
    unsafe {
        while lines >= BURST_LINES {
            for line in 1..BURST_LINES {
                stream_line(from, to.add(line * LINE_BYTES));
            }
            streamed(BURST_LINES);
            if lines == BURST_LINES {
                return;
            }
            (to, lines) = (to.add(BURST_BYTES), lines - BURST_LINES);
            stream_line(from, to);
        }
        for line in 1..lines {
            stream_line(from, to.add(line * LINE_BYTES));
        }
    }
    streamed(lines);
}

impl Queue {
    /// Queues the first `bytes` of a line, if any, and stores the oldest part to make room.
    ///
    /// # Safety
    ///
    /// A line is readable at `from`. The bytes are fewer than that, and are part of a run at `to`.
    #[inline(always)]
    unsafe fn push<V: Vector>(&mut self, from: impl BufferedRun, to: *mut u8, bytes: usize) {
        if bytes > 0 {
            V::prefetch(to, Cache::First);
            let oldest = &mut self.parts[self.oldest % QUEUED_PARTS];
            // SAFETY: the oldest part was pushed on these same conditions, or is empty.
            unsafe {
                copy_short(oldest.0.as_ptr(), oldest.1, oldest.2);
                hold_line(&mut from.vectors::<V>(0), &mut oldest.0);
            }
            (oldest.1, oldest.2) = (to, bytes);
            self.oldest += 1;
        }
    }
}
