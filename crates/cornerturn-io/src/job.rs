//! What one transpose may use: memory, threads and a GPU, and where its notes go.

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock, OnceLock};
use std::thread;

use cornerturn::backend::Permutation;
use cornerturn_device::{Device, Queue};
use rayon::ThreadPool;

use crate::error::Error;
use crate::memory;
use crate::message::{Message, message};
use crate::options::{OptionName, Options};
use crate::progress::Progress;
use crate::remedy::Remedy;

/// The least budget. Anything less is a size whose unit was forgotten.
pub const LEAST_BUDGET_BYTES: u64 = 4 << 10;

/// An array whose last axis is up to this long may be an image, with that many channels.
const MOST_CHANNELS: usize = 4;

/// The order of a result's axes, and which of them are flipped.
pub(crate) type Axes = Permutation<Vec<usize>>;

#[derive(Clone)]
pub(crate) struct Job<'a> {
    pub(crate) options: &'a Options,
    pub(crate) progress: &'a Progress,
    /// The most that buffers may take together. Small ones of a fixed size are not counted.
    pub(crate) memory_bytes: usize,
    /// The GPU that turns the arrays, unless the CPU does.
    pub(crate) gpu: Option<Arc<Queue>>,
    /// The budget of the whole transpose, of which a step may have only a share.
    pub(crate) whole_memory_bytes: usize,
    /// The engine starts these threads when it first needs them, unless no thread can be made.
    pub(crate) workers: Arc<OnceLock<Option<ThreadPool>>>,
    /// Where the output is, if it is a file.
    pub(crate) output_dir: Option<PathBuf>,
}

impl<'a> Job<'a> {
    /// Settles the budget and opens the GPU. `output_dir` is where the output is, if it is a file.
    pub(crate) fn new(
        options: &'a Options,
        progress: &'a Progress,
        output_dir: Option<&Path>,
    ) -> Result<Job<'a>, Error> {
        check_rotation(options)?;
        let memory_bytes = match options.memory_bytes {
            None => memory::default_budget_bytes(),
            Some(bytes @ LEAST_BUDGET_BYTES..) => bytes.try_into().unwrap_or(usize::MAX),
            Some(bytes) => {
                // A number this small is most likely one of mebibytes.
                let meant = Remedy::Memory(bytes.max(1) << 20);
                return Err(Error::usage(message!(
                    "{} is {bytes}, which counts bytes, and the least is {LEAST_BUDGET_BYTES}; \
                     give a unit, as in {}",
                    OptionName::Memory,
                    meant
                )));
            }
        };
        let gpu = match options.device {
            Device::Cpu => None,
            gpu => Some(Arc::new(Queue::open(gpu).map_err(Error::on_gpu)?)),
        };
        Ok(Job {
            options,
            progress,
            memory_bytes,
            gpu,
            whole_memory_bytes: memory_bytes,
            workers: Arc::default(),
            output_dir: output_dir.map(Path::to_path_buf),
        })
    }

    /// This job with a smaller budget, for a step that runs while the caller holds the rest.
    pub(crate) fn with_memory(&self, memory_bytes: usize) -> Job<'a> {
        Job { memory_bytes: memory_bytes.min(self.memory_bytes), ..self.clone() }
    }

    /// The most threads that may compute.
    pub(crate) fn threads(&self) -> usize {
        // The size of rayon's pool is not asked for, since that would start all its threads.
        static CORES: LazyLock<usize> = LazyLock::new(|| {
            let cores = thread::available_parallelism().unwrap_or(NonZeroUsize::MIN);
            cornerturn::backend::thread_limit().map_or(cores, |limit| limit.min(cores)).get()
        });
        NonZeroUsize::new(self.options.threads).map_or(*CORES, |most| most.get().min(*CORES))
    }

    /// The result's axes, for an array in the file `input` that has `rank` of them.
    pub(crate) fn axes_for(&self, input: &Path, rank: usize) -> Result<Axes, Error> {
        let misfit = |name: OptionName| {
            move |why| Error::usage(message!("{} does not fit {}: {why}", name, input))
        };
        let Options { axes, flip, rotate_degrees, .. } = self.options;
        let axes = match rotate_degrees.map(|degrees| degrees.cast_signed() / 90) {
            Some(turns) => Axes::rot90(-turns, [0, 1], rank).map_err(misfit(OptionName::Rotate)),
            None => Axes::signed(axes.as_deref(), rank).map_err(misfit(OptionName::Axes)),
        };
        axes?.then_flip(flip).map_err(misfit(OptionName::Flip))
    }

    /// If an array of this shape is rotated but looks like no image, the user may have meant other
    /// axes, and is told which they were.
    pub(crate) fn note_rotated_axes(&self, input: &Path, shape: &[usize]) {
        let is_image = matches!(shape, [] | [_] | [_, _] | [_, _, ..=MOST_CHANNELS]);
        if self.options.rotate_degrees.is_some() && !is_image {
            let others = message!("use {} and {} instead", OptionName::Axes, OptionName::Flip);
            self.note(input, message!("the first two axes were rotated; for others, {}", others));
        }
    }

    /// Tells the user something about the file `about` in one line, once the transpose has
    /// succeeded. A note that has been made already is not repeated.
    pub(crate) fn note(&self, about: &Path, text: impl Into<Message>) {
        let (note, mut notes) = (message!("{}: {}", about, text), self.progress.lock_notes());
        if !notes.contains(&note) {
            notes.push(note);
        }
    }
}

fn check_rotation(options: &Options) -> Result<(), Error> {
    let (rotate, axes) = (OptionName::Rotate, OptionName::Axes);
    Err(Error::usage(match (options.rotate_degrees, &options.axes) {
        (None, _) | (Some(90 | 180 | 270), None) => return Ok(()),
        (Some(90 | 180 | 270), Some(_)) => message!(
            "{} and {} both give the order of the result's axes; leave one out, and reverse any \
             axes with {}",
            rotate,
            axes,
            OptionName::Flip
        ),
        (Some(degrees), _) => {
            message!("{} is {degrees}, and must be 90, 180 or 270 degrees clockwise", rotate)
        }
    }))
}
