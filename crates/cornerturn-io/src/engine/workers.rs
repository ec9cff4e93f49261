//! The threads that fill slabs.
//!
//! They last as long as their job, since the kernels keep scratch memory for each thread, and the
//! allocator holds on to that of threads that have ended. They wait for disks, so they are not
//! taken from the pool that others compute on.

use rayon::{ThreadPool, ThreadPoolBuilder};

use super::tuning;
use crate::error::Error;
use crate::job::Job;

/// The job's workers: as many as its budget has room for. There are none where no thread can be
/// made.
pub(super) fn pool<'a>(job: &'a Job) -> Option<&'a ThreadPool> {
    let threads = job.threads().min(tuning::workers_for(job.whole_memory_bytes));
    job.workers.get_or_init(|| ThreadPoolBuilder::new().num_threads(threads).build().ok()).as_ref()
}

/// Calls `here` on this thread and `there` in the pool, or without one, afterwards.
pub(super) fn both(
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
