//! Copying many short runs to or from cold memory, by fetching each a few runs before it is needed.

use crate::cpu::level::{Job, Runner, Supported};
use crate::cpu::tuning::COPY_AHEAD_BYTES;
use crate::cpu::vector::{LINE_BYTES, Vector};

/// The most runs that wait at once.
const QUEUE_LEN: usize = 32;

/// The distance between rows of this length in a stage. An odd number of lines spreads them over
/// the sets of the cache.
pub(super) fn stage_pitch(row_bytes: usize) -> usize {
    (row_bytes.div_ceil(LINE_BYTES) | 1) * LINE_BYTES
}

/// One run to copy.
#[derive(Clone, Copy)]
pub(super) struct Run {
    pub(super) from: *mut u8,
    pub(super) to: *mut u8,
    pub(super) bytes: usize,
}

/// The side of a copy that is not in the cache.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Cold {
    From,
    To,
}

/// Copies the runs in order, so a later one may overwrite what an earlier one read.
///
/// # Safety
///
/// Each run's two ranges are apart, and are this thread's to read and to write.
pub(super) unsafe fn copy_runs(level: Supported, cold: Cold, runs: impl Iterator<Item = Run>) {
    // SAFETY: the caller's promise.
    unsafe { level.run(Copier(runs, cold)) }
}

struct Copier<I>(I, Cold);

impl<I: Iterator<Item = Run>> Job for Copier<I> {
    #[inline(always)]
    unsafe fn run<V: Vector>(self) {
        let mut runs = self.0.fuse();
        let mut queue =
            [Run { from: std::ptr::null_mut(), to: std::ptr::null_mut(), bytes: 0 }; QUEUE_LEN];
        let (mut oldest, mut newest, mut waiting_bytes) = (0, 0, 0);
        loop {
            while newest - oldest < 2
                || waiting_bytes < COPY_AHEAD_BYTES && newest - oldest < QUEUE_LEN
            {
                let Some(run) = runs.next() else { break };
                // The hardware takes over on a long run.
                let cold = if self.1 == Cold::From { run.from } else { run.to };
                let ahead_bytes = cold.addr() % LINE_BYTES + run.bytes.min(COPY_AHEAD_BYTES);
                for line in (0..ahead_bytes).step_by(LINE_BYTES) {
                    // SAFETY: any address may be prefetched.
                    unsafe { V::prefetch(cold.wrapping_add(line)) };
                }
                queue[newest % QUEUE_LEN] = run;
                (newest, waiting_bytes) = (newest + 1, waiting_bytes + run.bytes);
            }
            if oldest == newest {
                return;
            }
            let Run { from, to, bytes } = queue[oldest % QUEUE_LEN];
            // SAFETY: the caller's promise.
            unsafe { from.copy_to_nonoverlapping(to, bytes) };
            (oldest, waiting_bytes) = (oldest + 1, waiting_bytes - bytes);
        }
    }
}
