//! Reading an array into the page cache in order, before it is read in short runs.
//!
//! A disk serves short scattered reads at a fraction of its rate, and a spinning one at far less.

use std::ops::Range;

use super::tuning::{SMALL_BYTES, Storage};
use crate::error::Error;
use crate::job::Job;
use crate::storage::input::Input;

/// The places that are looked at, to tell whether a range is in the cache.
const PROBES: u64 = 8;

/// Whether reads of this length would have to wait for the disk often.
pub(super) fn pays(input: &Input, range: &Range<u64>, run_bytes: usize) -> bool {
    let step = (range.end - range.start) / PROBES;
    let is_cold = |probe: u64| input.is_cold(range.start + step * probe + step / 2);
    // Even a run that is as long as a request's cost loses half the rate.
    (run_bytes as f64) < 4.0 * Storage::UNCACHED.read_bytes && (0..PROBES).any(is_cold)
}

/// Reads all of `range`, and advances the progress by a third of it. Returns the rest.
pub(super) fn read(job: &Job, input: &Input, range: Range<u64>) -> Result<usize, Error> {
    let (mut piece, mut work_bytes) = (vec![0; SMALL_BYTES], (range.end - range.start) as usize);
    for offset in range.clone().step_by(SMALL_BYTES) {
        let len = (range.end - offset).min(SMALL_BYTES as u64) as usize;
        input.read_at(offset, &mut piece[..len])?;
        job.progress.advance(len as u64 / 3)?;
        work_bytes -= len / 3;
    }
    Ok(work_bytes)
}
