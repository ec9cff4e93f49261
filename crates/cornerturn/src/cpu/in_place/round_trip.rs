//! Copying a group of small subarrays out to a buffer, and permuting it on its way back.
//!
//! ```text
//!  array    | a0 a1 b0 b1 | .. | c0 c1 d0 d1 |          | a0 b0 a1 b1 | .. | c0 d0 c1 d1 |
//!                        \ copy                          / transpose
//!  buffer                 | a0 a1 b0 b1 | c0 c1 d0 d1 |
//! ```

use crate::cpu::kernel::PreparedKernel;
use crate::cpu::runner::Supported;
use crate::cpu::threads::WorkerSet;
use crate::form::Form;

/// The kernels for both ways of that trip.
#[derive(Clone, Debug)]
pub(super) struct RoundTrip {
    group_len: usize,
    full: [PreparedKernel; 2],
    /// For the subarrays that full groups leave over, if there are any.
    rest: Option<[PreparedKernel; 2]>,
}

impl RoundTrip {
    /// For rows of `row_len` subarrays, in groups of `group_len`. `forms` gives the moves out and
    /// back for a number of them.
    pub(super) fn new(
        level: Supported,
        row_len: usize,
        group_len: usize,
        forms: impl Fn(usize) -> [Form; 2],
    ) -> RoundTrip {
        let prepare = |count| forms(count).map(|form| PreparedKernel::new(form, level));
        let rest = row_len % group_len;
        RoundTrip { group_len, full: prepare(group_len), rest: (rest > 0).then(|| prepare(rest)) }
    }

    /// The most that it asks of each worker's staging buffer.
    pub(super) fn staging_bytes(&self) -> usize {
        let kernels = self.full.iter().chain(self.rest.iter().flatten());
        kernels.map(PreparedKernel::staging_bytes).max().unwrap_or(0)
    }

    /// Permutes a full group, or the shorter one that ends a row.
    ///
    /// # Safety
    ///
    /// There are `count` subarrays at `group`, and `buffer` has room for a copy of them. Both are
    /// the workers' alone, and they do not overlap.
    pub(super) unsafe fn run(
        &self,
        group: *mut u8,
        count: usize,
        buffer: *mut u8,
        workers: &mut WorkerSet,
    ) {
        let [out, back] = match &self.rest {
            Some(rest) if count < self.group_len => rest,
            _ => &self.full,
        };
        // SAFETY: both kernels were prepared for this many subarrays, and for a copy with no gaps.
        // The first initialises all of the buffer that the second reads.
        unsafe {
            out.run(group, buffer, workers.reborrow());
            back.run(buffer, group, workers.reborrow());
        }
    }
}
