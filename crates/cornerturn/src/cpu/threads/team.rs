//! The threads and staging buffers of one transpose in place, all gathered before its first write.
//!
//! Half-way through such a transpose the array is neither the source nor the result, so nothing may
//! fail there. Yet the work comes in many *rounds*, each of which must end before the next begins,
//! and giving a job to a pool allocates. So each helper is given one job for the whole transpose,
//! in which it waits for the leader to post rounds:
//!
//! ```text
//!  leader     allocate, call helpers | round 1 | round 2 | round 3 | dismiss
//!  helper 1                            round 1 | round 2 | round 3 |
//!  helper 2   (busy with another job)               ...  | round 3 |
//! ```
//!
//! The leader waits only for helpers that have joined a round, so a busy pool cannot hold it up.

use std::iter::{Flatten, successors};
use std::marker::PhantomData;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};

use super::claims::Claims;
use super::pool;
use crate::cpu::staging::StagingBuffer;
use crate::cpu::tuning;
use crate::cpu::vector::LINE_BYTES;

/// The leader's hold on its helpers. Using it allocates nothing.
pub(in crate::cpu) struct Team<'a> {
    /// Absent if the leader is alone.
    board: Option<&'a Board>,
    /// A staging buffer of `staging_bytes` for each of the first seats.
    staging: &'a mut [u8],
    staging_bytes: usize,
}

/// What one thread has to itself during a round.
pub(in crate::cpu) struct Seat<'a> {
    /// It is below the number of threads that the round allows.
    pub(in crate::cpu) number: usize,
    /// It starts on a line. It is empty if none was asked for, or none could be had.
    pub(in crate::cpu) staging: &'a mut [u8],
}

impl Team<'_> {
    /// Calls `lead` with a team of up to `threads`, of which up to `staged_threads` have a staging
    /// buffer of `staging_bytes`. Where threads or memory have run out, it has fewer of either.
    pub(in crate::cpu) fn gather(
        threads: usize,
        staged_threads: usize,
        staging_bytes: usize,
        lead: impl FnOnce(&mut Team),
    ) {
        // Any thread of the pool may come to help, too late to allocate. So all the buffers are
        // parts of the one that the leader keeps.
        let staging_bytes = staging_bytes.next_multiple_of(LINE_BYTES);
        let mut kept = StagingBuffer::of_this_thread();
        let sizes = successors(Some(staged_threads), |seats| Some(seats / 2))
            .map(|seats| seats * staging_bytes);
        let affordable = sizes.take_while(|&bytes| bytes > 0).find(|&b| kept.get(b).is_some());
        let staging = affordable.and_then(|bytes| kept.get(bytes)).unwrap_or_default();
        if threads == 1 {
            return lead(&mut Team { board: None, staging, staging_bytes });
        }

        let board = &Board::default();
        // On some systems a lock and a condition variable allocate when they are first used.
        board.change(|_| ());
        pool::with_helpers(threads - 1, &|| board.help(), || {
            let _dismissal = OnDrop(|| board.change(|notice| notice.is_dismissed = true));
            lead(&mut Team { board: Some(board), staging, staging_bytes });
        });
    }

    /// How many of `threads` should do work that needs this much of a staging buffer: those that
    /// have one. If none has, they all do without.
    pub(in crate::cpu) fn staged_threads(&self, threads: usize, needed_bytes: usize) -> usize {
        if needed_bytes == 0 || self.staging.is_empty() {
            threads
        } else {
            threads.min(self.staging.len() / self.staging_bytes)
        }
    }

    pub(super) fn leaders_staging(&mut self) -> &mut [u8] {
        self.staging.get_mut(..self.staging_bytes).unwrap_or_default()
    }

    /// Holds one round, in which up to `threads` threads each call `work` once, with a seat and
    /// their share of the indices `0..count`. They claim those `at_once` at a time.
    pub(in crate::cpu) fn share(
        &mut self,
        threads: usize,
        count: usize,
        at_once: usize,
        work: impl Fn(Seat, Flatten<&Claims>) + Sync,
    ) {
        let claims = &Claims::new(count, at_once);
        self.hold_round(claims.useful_threads(threads), |seat| work(seat, claims.flatten()));
    }

    /// Calls `work` on this thread and on up to `threads - 1` helpers, and waits for them all.
    pub(super) fn hold_round(&mut self, threads: usize, work: impl Fn(Seat) + Sync) {
        let Some(board) = self.board.filter(|_| threads > 1) else {
            return work(Seat { number: 0, staging: self.leaders_staging() });
        };
        let seating = Seating::new(self.staging, self.staging_bytes, threads);
        let own_seat = seating.take();
        let help = || seating.take().into_iter().for_each(&work);
        board.post(&help, || own_seat.into_iter().for_each(&work));
    }
}

/// Gives out the seats of one round, each to the first thread that asks.
struct Seating<'a> {
    staging: *mut [u8],
    staging_bytes: usize,
    seats: usize,
    taken: AtomicUsize,
    borrow: PhantomData<&'a mut [u8]>,
}

// SAFETY: threads reach the buffers only through `take`, which gives each to one of them.
unsafe impl Sync for Seating<'_> {}

impl<'a> Seating<'a> {
    fn new(staging: &'a mut [u8], staging_bytes: usize, seats: usize) -> Self {
        let (taken, borrow) = Default::default();
        Seating { staging, staging_bytes, seats, taken, borrow }
    }

    fn take(&self) -> Option<Seat<'a>> {
        let number = self.taken.fetch_add(1, Ordering::Relaxed);
        if number >= self.seats {
            return None;
        }
        let (start, bytes) = (number * self.staging_bytes, self.staging_bytes);
        if start + bytes > self.staging.len() {
            return Some(Seat { number, staging: &mut [] });
        }
        // SAFETY: the range was just seen to be within the slice that is borrowed for `'a`, and no
        // other call gets this number, or so these bytes.
        let staging =
            unsafe { std::slice::from_raw_parts_mut(self.staging.cast::<u8>().add(start), bytes) };
        Some(Seat { number, staging })
    }
}

/// Where the leader posts rounds for its helpers.
#[derive(Default)]
struct Board {
    notice: Mutex<Notice>,
    changed: Condvar,
}

#[derive(Default)]
struct Notice {
    /// The number of the latest round, so that no helper joins one twice.
    round: u64,
    /// Its work, while helpers may still join. That really lives only as long as [`Board::post`].
    work: Option<&'static (dyn Fn() + Sync)>,
    /// How many helpers are doing that work.
    busy_helpers: usize,
    is_dismissed: bool,
}

impl Board {
    /// Lets each helper call `help`, until this thread has returned from `lead`.
    fn post(&self, help: &(dyn Fn() + Sync), lead: impl FnOnce()) {
        let _end_of_round = OnDrop(|| {
            self.lock().work = None;
            drop(self.wait_until(|notice| notice.busy_helpers == 0));
        });
        // SAFETY: only the lifetime changes. A helper counts itself busy for as long as it holds
        // the reference, and even in a panic the guard above withdraws it and waits until none
        // does.
        let work =
            unsafe { std::mem::transmute::<&(dyn Fn() + Sync), &'static (dyn Fn() + Sync)>(help) };
        self.change(|notice| (notice.round, notice.work) = (notice.round + 1, Some(work)));
        lead();
    }

    /// Joins each round until the team is dismissed.
    fn help(&self) {
        let mut last_round = 0;
        loop {
            let is_new = |notice: &Notice| notice.work.is_some() && notice.round != last_round;
            let mut notice = self.wait_until(|notice| notice.is_dismissed || is_new(notice));
            let Some(work) = notice.work else { return };
            (last_round, notice.busy_helpers) = (notice.round, notice.busy_helpers + 1);
            drop(notice);
            let _leaving = OnDrop(|| {
                let mut notice = self.lock();
                notice.busy_helpers -= 1;
                if notice.busy_helpers == 0 {
                    self.changed.notify_all();
                }
            });
            work();
        }
    }

    fn lock(&self) -> MutexGuard<'_, Notice> {
        self.notice.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn change(&self, change: impl FnOnce(&mut Notice)) {
        change(&mut self.lock());
        self.changed.notify_all();
    }

    fn wait_until(&self, is_ready: impl Fn(&Notice) -> bool) -> MutexGuard<'_, Notice> {
        for _ in 0..tuning::YIELDS_BEFORE_SLEEP {
            if let Some(notice) = Some(self.lock()).filter(|notice| is_ready(notice)) {
                return notice;
            }
            std::thread::yield_now();
        }
        let notice = self.changed.wait_while(self.lock(), |notice| !is_ready(notice));
        notice.unwrap_or_else(PoisonError::into_inner)
    }
}

/// Calls its function at the end of a scope, even one that ends in a panic.
struct OnDrop<F: FnMut()>(F);

impl<F: FnMut()> Drop for OnDrop<F> {
    fn drop(&mut self) {
        (self.0)();
    }
}

#[cfg(test)]
mod tests {
    use std::panic::{AssertUnwindSafe, catch_unwind};
    use std::sync::Barrier;

    use rayon::ThreadPoolBuilder;
    use rayon::prelude::*;

    use super::*;

    fn in_pool(threads: usize, test: impl FnOnce() + Send) {
        ThreadPoolBuilder::new().num_threads(threads).build().unwrap().install(test);
    }

    #[test]
    fn each_thread_has_a_seat_and_a_buffer_of_its_own() {
        in_pool(4, || {
            Team::gather(4, 3, 100, |team| {
                assert_eq!(team.staged_threads(4, 100), 3);
                for threads in [4, 2, 3, 4] {
                    let (all_here, seats) = (Barrier::new(threads), Mutex::new(Vec::new()));
                    team.hold_round(threads, |Seat { number, staging }| {
                        staging.fill(number as u8);
                        all_here.wait();
                        assert!(staging.iter().all(|&byte| byte == number as u8));
                        seats.lock().unwrap().push((number, staging.len()));
                    });
                    let mut seats = seats.into_inner().unwrap();
                    seats.sort_unstable();
                    assert_eq!(seats, [(0, 128), (1, 128), (2, 128), (3, 0)][..threads]);
                }
            });
        });
    }

    #[test]
    fn rounds_end_in_order_even_if_every_thread_of_the_pool_leads_a_team() {
        in_pool(3, || {
            (0..12).into_par_iter().for_each(|_| {
                let done = AtomicUsize::new(0);
                Team::gather(3, 0, 0, |team| {
                    for round in 1..=50 {
                        team.share(3, 20, 3, |_, indices| {
                            done.fetch_add(indices.count(), Ordering::Relaxed);
                        });
                        assert_eq!(done.load(Ordering::Relaxed), 20 * round);
                    }
                });
            });
        });
    }

    #[test]
    fn a_panic_on_any_thread_reaches_the_caller() {
        in_pool(2, || {
            for failing in 0..2 {
                let both_here = Barrier::new(2);
                let work = |seat: Seat| {
                    both_here.wait();
                    assert_ne!(seat.number, failing);
                };
                let transpose = || Team::gather(2, 0, 0, |team| team.hold_round(2, work));
                assert!(catch_unwind(AssertUnwindSafe(transpose)).is_err());
            }
        });
    }
}
