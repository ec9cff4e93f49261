//! Running lists of arrays on a queue. Nothing is written unless the whole list is sound.

use cornerturn::backend::{self, Entry, Interleaving};

use crate::queue::Backend;
use crate::{Error, Options, Queue};

impl Queue {
    /// Runs many transposes as one call.
    ///
    /// # Safety
    ///
    /// Each entry's buffers are as [`Plan::run`](crate::Plan::run) needs them.
    pub unsafe fn run_entries(&self, entries: &[Entry], options: Options) -> Result<(), Error> {
        // SAFETY: this function's contract is that of both back ends.
        unsafe {
            match &self.0 {
                Backend::Cpu => Ok(backend::run_entries(entries, options.for_cpu())?),
                #[cfg(feature = "cuda")]
                Backend::Cuda(stream) => {
                    Ok(cornerturn_cuda::backend::run_entries(stream, entries)?)
                }
            }
        }
    }

    /// Runs an `interleave` or a `deinterleave`, given the address of each array's first element.
    ///
    /// # Safety
    ///
    /// Each array is as a buffer of [`Plan::run`](crate::Plan::run) must be.
    pub unsafe fn run_interleaving(
        &self,
        interleaving: &Interleaving,
        joined: u64,
        listed: &[u64],
        options: Options,
    ) -> Result<(), Error> {
        // SAFETY: this function's contract is that of both back ends.
        unsafe {
            match &self.0 {
                Backend::Cpu => {
                    Ok(backend::run_interleaving(interleaving, joined, listed, options.for_cpu())?)
                }
                #[cfg(feature = "cuda")]
                Backend::Cuda(stream) => {
                    use cornerturn_cuda::backend::run_interleaving;
                    Ok(run_interleaving(stream, interleaving, joined, listed)?)
                }
            }
        }
    }
}
