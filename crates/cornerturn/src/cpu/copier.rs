//! Copying many runs from memory that is not in the cache.
//!
//! The processor's prefetcher cannot guess where the next run starts, so runs are taken in groups.
//! With each line of one group that is copied, a line of the next is prefetched.
//!
//! Scattered runs also miss the page tables. A miss holds up all that follows it, except for other
//! misses close behind. So the first lines of a whole group are asked for together.

use std::ops::Range;

use super::arch;
use super::buffered_run::Contiguous;
use super::runner::Runner;
use super::short_copy::copy_short;
use super::tuning::{COPY_AHEAD_BYTES, COPY_AHEAD_RUNS};
use super::vector::{Cache, LINE_BYTES, Vector, VectorJob, line_vectors, starts, step};
use super::writer::stream_lines;

/// One run, and where it is to be copied to.
#[derive(Clone, Copy)]
pub(super) struct RunCopy {
    pub(super) from: *mut u8,
    pub(super) to: *mut u8,
    pub(super) bytes: usize,
}

/// Copies the runs in order, so a later one may overwrite what an earlier one read.
///
/// # Safety
///
/// This thread may read each copy's source and write its destination, and the two do not overlap.
pub(super) unsafe fn copy_runs(level: impl Runner, copies: impl Iterator<Item = RunCopy>) {
    level.run(Copier::<_, false>(copies));
}

/// The same past the cache, for runs so long that the parts of lines at their ends hardly count.
///
/// # Safety
///
/// As for [`copy_runs`], and no copy reads what another writes.
pub(super) unsafe fn stream_long_runs(level: impl Runner, copies: impl Iterator<Item = RunCopy>) {
    level.run(Copier::<_, true>(copies));
    level.fence();
}

/// Only those two functions make one, so its copies meet their conditions.
struct Copier<I, const STREAMS: bool>(I);

impl<I: Iterator<Item = RunCopy>, const STREAMS: bool> VectorJob for Copier<I, STREAMS> {
    #[inline(always)]
    fn run<V: Vector>(self) {
        let none = RunCopy { from: std::ptr::null_mut(), to: std::ptr::null_mut(), bytes: 0 };
        let [mut due, mut coming] = [&mut [none; COPY_AHEAD_RUNS], &mut [none; COPY_AHEAD_RUNS]];
        let cache = if STREAMS { Cache::First } else { arch::family().cache_for_runs() };
        let (mut copies, mut due_len) = (self.0.fuse(), 0);
        loop {
            let (mut coming_len, mut coming_bytes) = (0, 0);
            while coming_len < COPY_AHEAD_RUNS
                && coming_bytes < COPY_AHEAD_BYTES
                && let Some(copy) = copies.next()
            {
                coming[coming_len] = copy;
                (coming_len, coming_bytes) = (coming_len + 1, coming_bytes + copy.bytes);
            }
            for copy in &coming[..coming_len] {
                V::prefetch(copy.from, cache);
            }
            for index in 0..due_len.max(coming_len) {
                let RunCopy { from, bytes, .. } = *coming[..coming_len].get(index).unwrap_or(&none);
                // Only the start of a long run is prefetched, since the processor then sees the
                // pattern. Its first line has been asked for already.
                let second_line = from.map_addr(|address| (address | (LINE_BYTES - 1)) + 1);
                let ahead =
                    &mut (second_line.cast_const()..from.wrapping_add(bytes.min(COPY_AHEAD_BYTES)));
                let copy = due[..due_len].get(index).unwrap_or(&none);
                let prefetch = || _ = prefetch_next::<V>(ahead, cache);
                // SAFETY: it is empty, or is one of the copies that this job was allowed to make.
                unsafe {
                    match STREAMS {
                        true => copy.copy_streamed::<V>(prefetch),
                        false => copy.copy_cached::<V>(prefetch),
                    }
                }
                while prefetch_next::<V>(ahead, cache) {}
            }
            if coming_len == 0 {
                return;
            }
            (due, coming, due_len) = (coming, due, coming_len);
        }
    }
}

impl RunCopy {
    /// The same run, copied the other way.
    #[inline(always)]
    pub(super) fn reversed(self) -> RunCopy {
        RunCopy { from: self.to, to: self.from, ..self }
    }

    /// Makes this copy with streaming stores, and calls `each_line` for every line that takes one.
    ///
    /// # Safety
    ///
    /// As for [`RunCopy::copy_cached`]. A fence follows before anything reads the destination.
    #[inline(always)]
    unsafe fn copy_streamed<V: Vector>(self, mut each_line: impl FnMut()) {
        let RunCopy { from, to, bytes } = self;
        let head = bytes.min(to.addr().wrapping_neg() % LINE_BYTES);
        let (lines, tail) = ((bytes - head) / LINE_BYTES, (bytes - head) % LINE_BYTES);
        // The parts of lines at its ends are stored last, by when those lines have been fetched.
        let parts = [(0, head), (bytes - tail, tail)].into_iter().filter(|&(_, bytes)| bytes > 0);
        parts.clone().for_each(|(at, _)| V::prefetch(to.wrapping_add(at), Cache::First));
        // SAFETY: those parts and the whole lines between them make up the run.
        unsafe {
            if lines > 0 {
                let streamed = &mut |lines| (0..lines).for_each(|_| each_line());
                stream_lines::<V>(Contiguous::alone(from.add(head)), to.add(head), lines, streamed);
            }
            parts.for_each(|(at, bytes)| copy_short(from.add(at), to.add(at), bytes));
        }
    }

    /// Makes this copy with ordinary stores, and calls `each_line` for every line of it.
    ///
    /// # Safety
    ///
    /// The source is readable and the destination writable, and the two do not overlap.
    #[inline(always)]
    pub(super) unsafe fn copy_cached<V: Vector>(self, mut each_line: impl FnMut()) {
        let RunCopy { from, to, bytes } = self;
        // SAFETY: every access is within the run. Its last line may overlap the one before.
        unsafe {
            if bytes < LINE_BYTES {
                return copy_short(from, to, bytes);
            }
            for line in starts(bytes, LINE_BYTES) {
                each_line();
                for at in line_vectors::<V>() {
                    V::load(from.add(line + at)).store(to.add(line + at));
                }
            }
        }
    }
}

/// Prefetches the first of some lines and takes it from them. Returns whether there was one.
#[inline(always)]
pub(super) fn prefetch_next<V: Vector>(lines: &mut Range<*const u8>, into: Cache) -> bool {
    let has_line = lines.start < lines.end;
    if has_line {
        V::prefetch(lines.start, into);
        lines.start = step(lines.start, LINE_BYTES as isize);
    }
    has_line
}
