//! A transpose as independent parts, for processes that share a file system.
//!
//! One process plans, creates the output and in the end commits it. Any other makes the same plan
//! from the same input and options, and runs parts of it.

use std::fmt;
use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use cornerturn::Side;

use super::fill::Reader;
use super::grid::Grid;
use super::plan::{Limits, Plan};
use super::run::{self, Scatter, Target};
use super::tuning::Storage;
use crate::disk::{DiskFile, Role};
use crate::formats::{Contents, npy, raw};
use crate::input::{Input, Source};
use crate::job::Job;
use crate::output::{Output, Visibility};
use crate::{Device, Error, Format, Options, Progress};

/// Blocks are grouped, so that a part's reads and writes overlap, once there are this many parts.
const AMPLE_PARTS: usize = 64;
/// A part that fails loses no more than this.
const MOST_BLOCKS_PER_PART: usize = 8;
/// Unless there would be more parts than a scheduler takes with ease.
const MOST_PARTS: usize = 100_000;

/// The transpose of a `.npy` or raw file, as parts that write different bytes of the output.
///
/// It depends only on the input's header and size and on the options, among which
/// [`Options::memory_bytes`] must be the same everywhere. Two plans that print alike are alike.
pub struct Parts {
    input: Input,
    format: Format,
    options: Options,
    contents: Contents,
    array_bytes: u64,
    /// An empty array has none.
    plan: Option<Plan>,
}

impl Parts {
    /// Reads the header of `input`, and plans.
    ///
    /// # Errors
    ///
    /// Those of [`inspect_file`](crate::inspect_file), and [`Error::Usage`] for another format, a
    /// pipe, gzip or a GPU.
    pub fn plan(input: impl AsRef<Path>, options: &Options) -> Result<Parts, Error> {
        let path = input.as_ref();
        let refuse = |why: &str| {
            Error::Usage(format!("{} cannot be transposed in parts: {why}", path.display()))
        };
        if options.device != Device::Cpu {
            return Err(refuse("parts run on the CPU"));
        }
        // Parts need no temporary file, and the directory may be on one machine only.
        let (mut options, progress) =
            (Options { temp_dir: None, ..options.clone() }, Progress::new());
        let job = Job::new(&options, &progress, None)?;
        let input = Source::open(path, &progress)?
            .into_plain(&job)?
            .filter(|input| !input.is_standard_input());
        let input = input.ok_or_else(|| refuse("it must be a file that is not compressed"))?;
        let format = Format::of(&input, &options)?;
        let contents = match format {
            Format::Npy => npy::contents(&input, &options)?,
            Format::Raw => raw::contents(&input, &options)?,
            _ => {
                return Err(refuse(&format!("it is in {format} format, and only npy and raw can")));
            }
        };
        let layout = super::layout_in(&input, &contents.array)?;
        let memory_bytes = job.memory_bytes;
        let limits = Limits {
            memory_bytes,
            gpu_bytes: None,
            storage: Storage::UNCACHED,
            is_sequential: false,
        };
        let plan = (layout.dst_bytes() > 0)
            .then(|| Plan::in_one_pass(&Grid::of(cornerturn::backend::form(&layout)), &limits))
            .flatten();
        options.memory_bytes = Some(memory_bytes as u64);
        Ok(Parts { input, format, options, contents, array_bytes: layout.dst_bytes() as u64, plan })
    }

    /// The budget of each running part: the one that was given, or this machine's default.
    pub fn memory_bytes(&self) -> u64 {
        self.options.memory_bytes.expect("planning has set it")
    }

    /// The number of parts, which is 0 for an empty array.
    pub fn count(&self) -> usize {
        let blocks = self.plan.as_ref().map_or(0, |plan| plan.last.blocks());
        blocks.div_ceil((blocks / AMPLE_PARTS).clamp(1, MOST_BLOCKS_PER_PART)).min(MOST_PARTS)
    }

    /// What the output starts with. No part writes it.
    pub fn header(&self) -> &[u8] {
        &self.contents.output_header
    }

    /// The size of the output, header included.
    pub fn output_bytes(&self) -> u64 {
        self.header().len() as u64 + self.array_bytes
    }

    /// Creates a hidden file beside `output`, with the header and the full size.
    ///
    /// # Errors
    ///
    /// [`Error::Write`], also if the disk lacks room, or [`Error::Usage`] if `output` is not a
    /// plain file or names another format.
    pub fn create_output(&self, output: impl AsRef<Path>) -> Result<StagedOutput, Error> {
        let path = output.as_ref();
        self.format.check_output(&self.input, path)?;
        let refusal = || {
            Error::Usage(format!(
                "{} cannot be written in parts: it must be a file that is not compressed",
                path.display()
            ))
        };
        // Opening a FIFO would wait for its reader.
        if path.metadata().is_ok_and(|metadata| !metadata.is_file()) {
            return Err(refusal());
        }
        let mut output = Output::create(path, Visibility::Shared, &Progress::new())?;
        let path = output.staging_path().ok_or_else(refusal)?.into();
        output.write_all(self.header()).map_err(Error::from_io)?;
        output.claim(self.array_bytes)?;
        // Other machines must see its size, and must not find their first page overwritten later.
        output.sync()?;
        Ok(StagedOutput { output, path })
    }

    /// Writes one part into the file at [`StagedOutput::path`]. A part may be run any number of
    /// times, also at once. It must `sync` unless it is on the machine that will commit the file.
    ///
    /// # Errors
    ///
    /// [`Error::Read`], [`Error::Cancelled`], [`Error::Usage`] if there is no such part, or
    /// [`Error::Write`], also if that file is missing or has another size.
    pub fn run(
        &self,
        part: usize,
        staged: impl AsRef<Path>,
        sync: bool,
        progress: &Progress,
    ) -> Result<(), Error> {
        let count = self.count();
        let Some(Plan { last: pass, .. }) = self.plan.as_ref().filter(|_| part < count) else {
            return Err(Error::Usage(format!(
                "there is no part {part}: the transpose has {count}"
            )));
        };
        let role = Role::Output(staged.as_ref().into());
        let file =
            open_sized(staged.as_ref(), self.output_bytes()).map_err(|cause| role.error(cause))?;
        let disk = DiskFile::new(file, role);

        let first_block =
            |part: usize| (part as u128 * pass.blocks() as u128 / count as u128) as usize;
        let blocks = first_block(part)..first_block(part + 1);
        let work_bytes = blocks
            .clone()
            .map(|index| pass.grid.bytes(Side::Source, &pass.block(index).extents))
            .sum();
        progress.begin("transposing", work_bytes as u64);
        let job = &Job::new(&self.options, progress, None)?;
        let reader = Reader {
            job,
            input: &self.input,
            offset_bytes: self.contents.array.offset_bytes,
            pass,
        };
        let region = disk.region(self.header().len() as u64..self.output_bytes());
        run::blocks(reader, blocks, work_bytes, Target::File(Scatter::new(region)))?;
        if sync { disk.file.sync_data().map_err(|cause| disk.role.error(cause)) } else { Ok(()) }
    }
}

/// It is opened for writing only. An NFS client that may also read a file writes whole pages back,
/// over the bytes of other parts.
fn open_sized(path: &Path, bytes: u64) -> io::Result<File> {
    let file = File::options().write(true).open(path)?;
    match file.metadata()?.len() {
        len if len == bytes => Ok(file),
        len => {
            Err(io::Error::other(format!("it has {len} bytes, and this plan's output has {bytes}")))
        }
    }
}

impl fmt::Display for Parts {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} parts of {} bytes in all", self.count(), self.output_bytes())?;
        let Some(plan) = &self.plan else { return Ok(()) };
        write!(f, "; {plan}; {:?} cut into {:?}", plan.last.grid.lens, plan.last.block)
    }
}

impl fmt::Debug for Parts {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Parts({self})")
    }
}

/// The output of [`Parts`] while it is written. Dropping it removes it.
pub struct StagedOutput {
    output: Output,
    path: PathBuf,
}

impl StagedOutput {
    /// The absolute path that parts write to.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Syncs the file and puts it in place. Every part must have been run.
    ///
    /// # Errors
    ///
    /// [`Error::Write`].
    pub fn commit(self) -> Result<(), Error> {
        self.output.commit()
    }
}

impl fmt::Debug for StagedOutput {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("StagedOutput").field(&self.path).finish()
    }
}
