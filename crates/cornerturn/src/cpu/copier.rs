//! Copying many runs to or from memory that is not in the cache.

use super::level::{Job, Runner};
use super::short_copy::copy_short;
use super::tuning::COPY_AHEAD_BYTES;
use super::vector::{LINE_BYTES, Vector, prefetch_shared_line, step};

/// The most runs that wait at once.
const QUEUE_LEN: usize = 32;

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
    /// It is prefetched.
    From,
    /// Its whole lines are streamed, so that they need not be read.
    To,
    Both,
}

/// Copies the runs in order, so a later one may overwrite what an earlier one read.
///
/// # Safety
///
/// Each run's two ranges are apart, and are this thread's to read and to write. Where they are
/// streamed, no run reads what another wrote.
pub(super) unsafe fn copy_runs(level: impl Runner, cold: Cold, runs: impl Iterator<Item = Run>) {
    // SAFETY: the caller's promise.
    unsafe { level.run(Copier(runs, cold)) }
}

struct Copier<I>(I, Cold);

impl<I: Iterator<Item = Run>> Job for Copier<I> {
    /// Runs wait in a queue. With each line of the oldest that is copied, one of the newest is
    /// prefetched.
    #[inline(always)]
    unsafe fn run<V: Vector>(self) {
        let Copier(runs, cold) = self;
        let none = Run { from: std::ptr::null_mut(), to: std::ptr::null_mut(), bytes: 0 };
        let (mut queue, mut oldest, mut newest, mut waiting_bytes) = ([none; QUEUE_LEN], 0, 0, 0);
        let mut runs = runs.fuse();
        loop {
            let coming = runs.next();
            let is_full = newest - oldest == QUEUE_LEN || waiting_bytes >= COPY_AHEAD_BYTES;
            let due = if newest > oldest && (is_full || coming.is_none()) {
                oldest += 1;
                queue[(oldest - 1) % QUEUE_LEN]
            } else if coming.is_none() {
                // SAFETY: the caller's processor supports `V`.
                return unsafe { V::fence() };
            } else {
                none
            };
            waiting_bytes -= due.bytes;
            if let Some(coming) = coming {
                queue[newest % QUEUE_LEN] = coming;
                (newest, waiting_bytes) = (newest + 1, waiting_bytes + coming.bytes);
            }
            // SAFETY: the caller's promise.
            unsafe { due.copy::<V>(cold, coming.unwrap_or(none)) };
        }
    }
}

impl Run {
    /// This run in pieces that are short enough to be prefetched whole, and share no line of `to`.
    #[inline(always)]
    pub(super) fn pieces(mut self) -> impl Iterator<Item = Run> {
        std::iter::from_fn(move || {
            let Run { from, to, bytes } = self;
            let len = bytes.min(COPY_AHEAD_BYTES - to.addr() % LINE_BYTES);
            self =
                Run { from: from.wrapping_add(len), to: to.wrapping_add(len), bytes: bytes - len };
            (len > 0).then_some(Run { from, to, bytes: len })
        })
    }

    /// Copies this run, and starts to fetch the cold side of another.
    #[inline(always)]
    unsafe fn copy<V: Vector>(self, cold: Cold, coming: Run) {
        let Run { from, to, bytes } = self;
        let head = bytes.min(to.addr().wrapping_neg() % LINE_BYTES);
        let end = bytes - (bytes - head) % LINE_BYTES;
        // The hardware takes over on a long run.
        let (mut ahead, last) = (coming.from.cast_const(), coming.bytes.min(COPY_AHEAD_BYTES));
        let ahead_end = ahead.wrapping_add(last);
        // SAFETY: the head, the aligned lines and the tail make up the run, which the caller
        // vouches for. Any address may be prefetched.
        unsafe {
            if head > 0 {
                copy_short(from, to, head);
            }
            for line in (head..end).step_by(LINE_BYTES) {
                if cold != Cold::To && ahead < ahead_end {
                    V::prefetch(ahead);
                    ahead = step(ahead, LINE_BYTES as isize);
                }
                for at in (0..LINE_BYTES / V::BYTES).map(|part| line + part * V::BYTES) {
                    let vector = V::load(from.add(at));
                    if cold != Cold::From {
                        vector.stream(to.add(at))
                    } else {
                        vector.store(to.add(at))
                    }
                }
            }
            if end < bytes {
                copy_short(from.add(end), to.add(end), bytes - end);
            }
            if cold != Cold::From {
                prefetch_shared_line::<V>(coming.to);
                prefetch_shared_line::<V>(coming.to.wrapping_add(coming.bytes));
            }
            if cold != Cold::To && last > 0 {
                while ahead < ahead_end {
                    V::prefetch(ahead);
                    ahead = step(ahead, LINE_BYTES as isize);
                }
                V::prefetch(ahead_end.wrapping_sub(1));
            }
        }
    }
}
