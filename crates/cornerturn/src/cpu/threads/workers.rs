//! The threads that a kernel is given, and the staging buffer that each of them gets.

use super::claims::Claims;
use super::pool;
use super::team::Team;
use crate::cpu::staging::StagingBuffer;

/// Who does a transpose from one buffer to another.
pub(in crate::cpu) enum WorkerSet<'a, 'team> {
    /// Up to this many threads, the caller's included, each with the buffer that it keeps. One
    /// thread never touches the pool.
    Pool(usize),
    /// In place: up to this many threads of a team.
    Team(&'a mut Team<'team>, usize),
    /// In place: this thread alone, with this staging buffer.
    Alone(&'a mut [u8]),
}

impl<'team> WorkerSet<'_, 'team> {
    /// The same workers, for one of several kernels in a row.
    pub(in crate::cpu) fn reborrow(&mut self) -> WorkerSet<'_, 'team> {
        match self {
            WorkerSet::Pool(threads) => WorkerSet::Pool(*threads),
            WorkerSet::Team(team, threads) => WorkerSet::Team(team, *threads),
            WorkerSet::Alone(staging) => WorkerSet::Alone(staging),
        }
    }

    #[inline]
    pub(in crate::cpu) fn threads(&self) -> usize {
        match *self {
            WorkerSet::Pool(threads) | WorkerSet::Team(_, threads) => threads,
            WorkerSet::Alone(_) => 1,
        }
    }

    /// Calls `work` on this thread, with its staging buffer.
    #[inline]
    pub(super) fn work_alone(self, work: impl FnOnce(&mut StagingBuffer)) {
        work(&mut match self {
            WorkerSet::Pool(_) => StagingBuffer::of_this_thread(),
            WorkerSet::Team(team, _) => StagingBuffer::Reserved(team.leaders_staging()),
            WorkerSet::Alone(staging) => StagingBuffer::Reserved(staging),
        });
    }

    /// Calls `work` once on each thread, with its staging buffer and the ranges of `0..count` that
    /// it claims, each of which is `at_once` long.
    pub(in crate::cpu) fn share(
        self,
        count: usize,
        at_once: usize,
        work: &(dyn Fn(&Claims, &mut StagingBuffer) + Sync),
    ) {
        let claims = &Claims::new(count, at_once);
        match (claims.useful_threads(self.threads()), self) {
            (threads @ 2.., WorkerSet::Pool(_)) => {
                let work = &|| work(claims, &mut StagingBuffer::of_this_thread());
                pool::with_helpers(threads - 1, work, work);
            }
            (threads, WorkerSet::Team(team, _)) => team.hold_round(threads, |seat| {
                work(claims, &mut StagingBuffer::Reserved(seat.staging));
            }),
            (_, one) => one.work_alone(|staging| work(claims, staging)),
        }
    }
}
