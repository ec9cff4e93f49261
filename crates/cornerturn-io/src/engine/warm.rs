//! Reading an array into the page cache in order, before it is read in short runs.
//!
//! A plan for the page cache reads scattered runs of a few hundred bytes. A disk would serve those
//! at a small fraction of its rate, so a source that is not yet cached is first read straight
//! through.

use std::ops::Range;

use super::tuning::{SMALL_BYTES, Storage};
use crate::error::Error;
use crate::job::Job;
use crate::storage::input::Input;

/// To tell whether a range is in the cache, one byte is tried in each stretch of this size. The
/// system may have taken back any part of a file, and even a small part is slow to read in runs.
const PROBE_STEP_BYTES: u64 = 16 << 20;
/// A shorter range is still tried in this many places.
const LEAST_PROBES: u64 = 8;

/// Whether `range` is not all in the cache, and reads of `run_bytes` are too short for a disk.
pub(super) fn pays(input: &Input, range: &Range<u64>, run_bytes: usize) -> bool {
    let probes = ((range.end - range.start) / PROBE_STEP_BYTES).max(LEAST_PROBES);
    let step = (range.end - range.start) / probes;
    let is_cold = |probe: u64| input.is_cold(range.start + step * probe + step / 2);
    // From this length on, a disk spends at most a fifth of its time on starting requests.
    (run_bytes as f64) < 4.0 * Storage::UNCACHED.least_read_call_cost && (0..probes).any(is_cold)
}

/// Reads all of `range`. It counts as a third of the work, and returns the progress that it made.
pub(super) fn read(job: &Job, input: &Input, range: Range<u64>) -> Result<usize, Error> {
    let (mut buffer, mut progress_bytes) = (vec![0; SMALL_BYTES], 0);
    for offset in range.clone().step_by(SMALL_BYTES) {
        let len = (range.end - offset).min(SMALL_BYTES as u64) as usize;
        input.read_at(offset, &mut buffer[..len])?;
        job.progress.advance(len as u64 / 3)?;
        progress_bytes += len / 3;
    }
    Ok(progress_bytes)
}
