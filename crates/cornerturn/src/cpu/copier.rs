//! Copying many runs to or from memory that is not in the cache.
//!
//! The processor's prefetcher cannot guess where the next run starts. So runs wait in a short
//! queue, and with each line of the oldest that is copied, one line of the newest is prefetched:
//!
//! ```text
//!  copying              waiting               prefetching
//!  [ oldest ]  <-  [ .. ] [ .. ] [ .. ]  <-  [ newest ]
//! ```

use super::runner::Runner;
use super::short_copy::copy_short;
use super::tuning::COPY_AHEAD_BYTES;
use super::vector::{LINE_BYTES, Vector, VectorJob, prefetch_shared_line, step};

/// The most runs that wait at once.
const QUEUE_LEN: usize = 32;

/// One run, and where it is to be copied to.
#[derive(Clone, Copy)]
pub(super) struct RunCopy {
    pub(super) from: *mut u8,
    pub(super) to: *mut u8,
    pub(super) bytes: usize,
}

/// Which side of a copy is not in the cache.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Uncached {
    /// It is prefetched.
    Source,
    /// Its whole lines are streamed, so that they need not be read first.
    Destination,
}

/// Copies the runs in order, so a later one may overwrite what an earlier one read.
///
/// # Safety
///
/// This thread may read each copy's source and write its destination, and the two do not overlap.
/// If the destination is uncached, no copy reads what another wrote.
pub(super) unsafe fn copy_runs(
    level: impl Runner,
    uncached: Uncached,
    copies: impl Iterator<Item = RunCopy>,
) {
    level.run(Copier { copies, uncached });
}

/// Only [`copy_runs`] makes one, so its copies meet that function's conditions.
struct Copier<I> {
    copies: I,
    uncached: Uncached,
}

impl<I: Iterator<Item = RunCopy>> VectorJob for Copier<I> {
    #[inline(always)]
    fn run<V: Vector>(self) {
        let none = RunCopy { from: std::ptr::null_mut(), to: std::ptr::null_mut(), bytes: 0 };
        let (mut queue, mut oldest, mut newest, mut waiting_bytes) = ([none; QUEUE_LEN], 0, 0, 0);
        let Copier { copies, uncached } = self;
        let mut copies = copies.fuse();
        loop {
            let coming = copies.next();
            let is_full = newest - oldest == QUEUE_LEN || waiting_bytes >= COPY_AHEAD_BYTES;
            let due = if newest > oldest && (is_full || coming.is_none()) {
                oldest += 1;
                queue[(oldest - 1) % QUEUE_LEN]
            } else if coming.is_none() {
                return V::fence();
            } else {
                none
            };
            waiting_bytes -= due.bytes;
            if let Some(coming) = coming {
                queue[newest % QUEUE_LEN] = coming;
                (newest, waiting_bytes) = (newest + 1, waiting_bytes + coming.bytes);
            }
            // SAFETY: `due` is empty, or is one of the copies that `copy_runs` was allowed to make.
            // The loop ends only at the fence.
            unsafe { due.copy::<V>(uncached, coming.unwrap_or(none)) };
        }
    }
}

impl RunCopy {
    /// The same run, copied the other way.
    #[inline(always)]
    pub(super) fn reversed(self) -> RunCopy {
        RunCopy { from: self.to, to: self.from, ..self }
    }

    /// Makes this copy, and starts to fetch the uncached side of the `coming` one.
    ///
    /// # Safety
    ///
    /// This copy is as [`copy_runs`] needs it, and [`Vector::fence`] follows.
    #[inline(always)]
    unsafe fn copy<V: Vector>(self, uncached: Uncached, coming: RunCopy) {
        let RunCopy { from, to, bytes } = self;
        let (prefetches, streams) =
            (uncached == Uncached::Source, uncached == Uncached::Destination);
        // The destination's whole lines lie from `head` to `end`.
        let head = bytes.min(to.addr().wrapping_neg() % LINE_BYTES);
        let end = bytes - (bytes - head) % LINE_BYTES;
        // Only the start of a long run is prefetched, since the processor then sees the pattern.
        let (mut ahead, ahead_bytes) =
            (coming.from.cast_const(), coming.bytes.min(COPY_AHEAD_BYTES));
        let ahead_end = ahead.wrapping_add(ahead_bytes);
        // SAFETY: the head, the whole lines and the tail together are exactly the run. Streaming
        // stores go only to the whole lines, which are aligned.
        unsafe {
            if head > 0 {
                copy_short(from, to, head);
            }
            for line in (head..end).step_by(LINE_BYTES) {
                if prefetches && ahead < ahead_end {
                    V::prefetch(ahead);
                    ahead = step(ahead, LINE_BYTES as isize);
                }
                for at in (0..LINE_BYTES / V::BYTES).map(|part| line + part * V::BYTES) {
                    let vector = V::load(from.add(at));
                    if streams { vector.stream(to.add(at)) } else { vector.store(to.add(at)) }
                }
            }
            if end < bytes {
                copy_short(from.add(end), to.add(end), bytes - end);
            }
        }
        if streams {
            prefetch_shared_line::<V>(coming.to);
            prefetch_shared_line::<V>(coming.to.wrapping_add(coming.bytes));
        }
        if prefetches && ahead_bytes > 0 {
            while ahead < ahead_end {
                V::prefetch(ahead);
                ahead = step(ahead, LINE_BYTES as isize);
            }
            V::prefetch(ahead_end.wrapping_sub(1));
        }
    }
}
