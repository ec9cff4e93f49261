//! A transpose as independent parts, for processes that share a file system.
//!
//! One process plans, creates the output and in the end commits it. Any other makes the same plan
//! from the same input and options, and runs parts of it.

use std::fmt;
use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use cornerturn_device::Device;

use crate::engine::PartsPlan;
use crate::error::Error;
use crate::formats::contents::Contents;
use crate::formats::detect;
use crate::formats::route::Route;
use crate::job::Job;
use crate::message::Message;
use crate::options::Options;
use crate::progress::Progress;
use crate::storage::disk::{DiskFile, Role};
use crate::storage::output::Output;
use crate::storage::source::Source;
use crate::storage::staging::Visibility;

/// The transpose of a `.npy` or raw file, as parts that write different bytes of the output.
///
/// It depends only on the input's header and size and on the options, among which
/// [`Options::memory_bytes`] must be the same everywhere. Two plans that print alike are alike.
pub struct Parts {
    output: PathBuf,
    notes: Vec<Message>,
    options: Options,
    contents: Contents,
    header: Vec<u8>,
    array_bytes: u64,
    /// An empty array has none.
    plan: Option<PartsPlan>,
}

impl Parts {
    /// Reads the header of the file at `path`, and plans. Of `output` only the name is looked at.
    ///
    /// # Errors
    ///
    /// Those of [`unspelled_inspect`](crate::internal::unspelled_inspect), and
    /// [`Error::UnspelledUsage`] for another format, a pipe, gzip or a GPU.
    pub fn plan(path: &Path, output: &Path, options: &Options) -> Result<Parts, Error> {
        let refuse = |why: &str| {
            Error::usage(format!("{} cannot be transposed in parts: {why}", path.display()))
        };
        if options.device != Device::Cpu {
            return Err(refuse("parts run on the CPU"));
        }
        // Parts need no temporary file, and the directory may be on one machine only.
        let (mut options, progress) =
            (Options { temp_dir: None, ..options.clone() }, Progress::new());
        let job = Job::new(&options, &progress, None)?;
        let input = Source::open(path, &progress)?
            .into_plain(&job, detect::only_resembles_gzip)?
            .filter(|input| !input.is_standard_input());
        let input = input.ok_or_else(|| refuse("it must be a file that is not compressed"))?;
        let route = Route::new(&job, &input, Some(output))?;
        let (contents, header) = route.array(&job, &input)?;
        let layout = contents.array.layout().map_err(|cause| input.refuse(cause))?;
        let (plan, array_bytes) =
            (PartsPlan::new(&contents.array, &layout, job.memory_bytes), layout.dst_bytes());
        options.memory_bytes = Some(job.memory_bytes as u64);
        let (output, notes) = (output.into(), progress.notes());
        Ok(Parts {
            output,
            notes,
            options,
            contents,
            header,
            array_bytes: array_bytes as u64,
            plan,
        })
    }

    /// What the user should know, once the output is in place.
    pub fn notes(&self) -> &[Message] {
        &self.notes
    }

    /// The budget of each running part: the one that was given, or this machine's default.
    pub fn memory_bytes(&self) -> u64 {
        self.options.memory_bytes.expect("planning has set it")
    }

    /// The number of parts, which is 0 for an empty array.
    pub fn count(&self) -> usize {
        self.plan.as_ref().map_or(0, PartsPlan::count)
    }

    /// What the output starts with. No part writes it.
    pub fn header(&self) -> &[u8] {
        &self.header
    }

    /// The size of the output, header included.
    pub fn output_bytes(&self) -> u64 {
        self.header().len() as u64 + self.array_bytes
    }

    /// Creates a hidden file beside the output, with the header and the full size.
    ///
    /// # Errors
    ///
    /// [`Error::Write`], also if the disk lacks room, or [`Error::UnspelledUsage`] if the output is
    /// not a plain file.
    pub fn create_output(&self) -> Result<StagedOutput, Error> {
        let path = &self.output;
        let refusal = || {
            Error::usage(format!(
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
    /// [`Error::Read`], [`Error::Cancelled`], [`Error::UnspelledUsage`] if there is no such part,
    /// or [`Error::Write`], also if that file is missing or has another size.
    pub fn run(
        &self,
        part: usize,
        staged: impl AsRef<Path>,
        sync: bool,
        progress: &Progress,
    ) -> Result<(), Error> {
        let count = self.count();
        let Some(plan) = self.plan.as_ref().filter(|_| part < count) else {
            return Err(Error::usage(format!(
                "there is no part {part}: the transpose has {count}"
            )));
        };
        let role = Role::Output(staged.as_ref().into());
        let file =
            open_sized(staged.as_ref(), self.output_bytes()).map_err(|cause| role.error(cause))?;
        let disk = DiskFile::shared(file, role);
        let job = Job::new(&self.options, progress, None)?;
        let Contents { input, array, .. } = &self.contents;
        let result = disk.region(self.header().len() as u64..self.output_bytes());
        plan.run(&job, input, array.offset_bytes, part, result)?;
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
        write!(f, "; {plan}")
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
