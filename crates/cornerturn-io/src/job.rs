//! What one transpose may use: memory, threads, a GPU and temporary files.

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock};
use std::thread;

use cornerturn_cuda::Stream;

use crate::engine::Crew;
use crate::spool::{self, Spool};
use crate::{ByteSize, Device, Error, Options, Progress, memory};

/// The least budget. Anything less is a size whose unit was forgotten.
pub const LEAST_BUDGET_BYTES: u64 = 4 << 10;

#[derive(Clone)]
pub(crate) struct Job<'a> {
    pub(crate) options: &'a Options,
    pub(crate) progress: &'a Progress,
    /// The most that buffers may take together. Small ones of a fixed size are not counted.
    pub(crate) memory_bytes: usize,
    pub(crate) gpu: Option<Arc<Stream>>,
    pub(crate) crew: Arc<Crew>,
    temp_dir: PathBuf,
}

impl<'a> Job<'a> {
    /// Settles the budget and opens the GPU. `output_dir` is where the output is, if it is a file.
    pub(crate) fn new(
        options: &'a Options,
        progress: &'a Progress,
        output_dir: Option<&Path>,
    ) -> Result<Job<'a>, Error> {
        let memory_bytes = match options.memory_bytes {
            None => memory::default_budget_bytes(),
            Some(bytes @ LEAST_BUDGET_BYTES..) => bytes.try_into().unwrap_or(usize::MAX),
            Some(bytes) => {
                return Err(Error::Usage(format!(
                    "--memory is {}, and the least is {}; give a unit, as in 512M",
                    ByteSize(bytes),
                    ByteSize(LEAST_BUDGET_BYTES)
                )));
            }
        };
        let gpu = match options.device {
            Device::Cpu => None,
            Device::Cuda(ordinal) => {
                Some(Arc::new(Stream::new(cornerturn_cuda::Device::open(ordinal)?)?))
            }
        };
        let temp_dir = spool::directory(options.temp_dir.as_deref(), output_dir)?;
        Ok(Job {
            options,
            progress,
            memory_bytes,
            gpu,
            crew: Arc::new(Crew::new(memory_bytes)),
            temp_dir,
        })
    }

    /// This job with a smaller budget, for a step that runs while the caller holds the rest.
    pub(crate) fn with_memory(&self, memory_bytes: usize) -> Job<'a> {
        Job { memory_bytes: memory_bytes.min(self.memory_bytes), ..self.clone() }
    }

    /// The most threads that may compute.
    pub(crate) fn threads(&self) -> usize {
        // The size of rayon's pool is not asked for, since that would start all its threads.
        static CORES: LazyLock<usize> =
            LazyLock::new(|| thread::available_parallelism().map_or(1, NonZeroUsize::get));
        NonZeroUsize::new(self.options.threads).map_or(*CORES, |most| most.get().min(*CORES))
    }

    /// A new temporary file.
    pub(crate) fn spool(&self) -> Result<Spool, Error> {
        Spool::new(&self.temp_dir)
    }
}
