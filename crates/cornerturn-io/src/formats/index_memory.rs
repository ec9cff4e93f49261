//! The list of a file's arrays is held in memory, so a long one counts against the budget.

use std::path::Path;

use crate::error::Error;
use crate::job::Job;
use crate::message::message;
use crate::remedy::Remedy;

/// So much of it is among the small buffers that the budget leaves out.
const UNCOUNTED_BYTES: usize = 16 << 20;

/// `job`, less the memory of a list that takes `held_bytes`. The engine keeps at least a quarter of
/// the budget. `list` names the list in a refusal, as in "its header of 8 MiB".
pub(super) fn job_holding<'a>(
    job: &Job<'a>,
    path: &Path,
    list: &str,
    held_bytes: usize,
) -> Result<Job<'a>, Error> {
    let counted_bytes = held_bytes.saturating_sub(UNCOUNTED_BYTES);
    if counted_bytes > job.memory_bytes / 4 * 3 {
        let mebibytes = counted_bytes.div_ceil(3 << 18) as u64;
        return Err(Error::usage(message!(
            "{}: {list} does not fit the memory budget; give {} or more",
            path,
            Remedy::Memory(mebibytes << 20)
        )));
    }
    Ok(job.with_memory(job.memory_bytes - counted_bytes))
}
