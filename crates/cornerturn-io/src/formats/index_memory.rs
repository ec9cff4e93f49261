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
        // Twice the list still fits after a compressed output has taken its quarter of the budget.
        let mebibytes = counted_bytes.div_ceil(1 << 19) as u64;
        return Err(Error::usage(message!(
            "{}: {list} does not fit the memory budget; give {} or more",
            path,
            Remedy::Memory(mebibytes << 20)
        )));
    }
    Ok(job.with_memory(job.memory_bytes - counted_bytes))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::options::Options;
    use crate::progress::Progress;

    #[test]
    fn the_advised_budget_is_enough_beside_compression_on_many_threads() {
        let hold = |options: &Options, held_bytes| {
            let progress = Progress::new();
            let job = Job::new(options, &progress, None).unwrap();
            let job = job.with_memory(job.memory_bytes / 4 * 3);
            job_holding(&job, Path::new("in"), "a list", held_bytes).map(drop)
        };
        for held_bytes in [UNCOUNTED_BYTES + 4096, 40 << 20, 300_000_000] {
            let mut options = Options { memory_bytes: Some(4096), ..Options::default() };
            let refusal = hold(&options, held_bytes).unwrap_err();
            refusal.message().remedies()[0].apply(&mut options);
            hold(&options, held_bytes).unwrap();
        }
    }
}
