//! The threads that assemble slabs.
//!
//! They have a pool of their own, since they wait for the disk and would hold up the program's
//! other work. It lasts as long as the job. The kernels keep a staging buffer for each thread, and
//! the allocator holds on to those of threads that have ended, so a new pool for each array of a
//! file would exceed the budget.

use cornerturn::backend::start_pool;
use rayon::ThreadPool;

use super::tuning;
use crate::error::Error;
use crate::job::Job;

/// The job's workers: as many as its budget has room for. There are none where no thread can be
/// made.
pub(super) fn pool<'a>(job: &'a Job) -> Option<&'a ThreadPool> {
    let threads = job.threads().min(tuning::workers_for(job.whole_memory_bytes));
    job.workers.get_or_init(|| start_pool("cornerturn-io", threads).ok()).as_ref()
}

/// Calls `here` on this thread while `there` runs in the pool. Without a pool, `there` follows.
pub(super) fn join(
    pool: Option<&ThreadPool>,
    here: impl FnOnce() -> Result<(), Error>,
    there: impl FnOnce() -> Result<(), Error> + Send,
) -> Result<(), Error> {
    let Some(pool) = pool else { return here().and_then(|()| there()) };
    let mut other = Ok(());
    pool.in_place_scope(|scope| {
        scope.spawn(|_| other = there());
        here()
    })?;
    other
}
