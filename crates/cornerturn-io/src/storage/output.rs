//! The output: a file that appears whole or not at all, or a pipe or device that is written to.

use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use super::deflate::{Deflater, Framing};
use super::disk::{DiskFile, Region, Role};
use super::os;
use super::pipe::{self, Pipe};
use super::staging::{self, Staging, Visibility};
use crate::error::Error;
use crate::format::is_named_gzip;
use crate::job::Job;
use crate::progress::Progress;

/// Small writes are gathered up to this size.
const BUFFER_BYTES: usize = 256 << 10;

/// [`Write`] appends to it. Its errors go back through [`Error::from_io`].
///
/// Dropping it writes nothing more: a failed stream gets no gzip trailer to make it look whole.
pub(crate) struct Output {
    /// Its name in messages.
    path: PathBuf,
    pending: Vec<u8>,
    sink: Sink,
    progress: Progress,
}

enum Sink {
    File(DiskFile, Staging),
    Pipe(Pipe),
    Memory(Vec<u8>),
    /// It compresses into one of the others.
    Gzip(Box<Deflater<Sink>>),
}

impl Sink {
    fn open(path: &Path, visibility: Visibility, progress: &Progress) -> io::Result<Sink> {
        let pipe = |file| Ok(Sink::Pipe(Pipe { file, progress: progress.clone() }));
        if path == Path::new("-") {
            return pipe(os::nonblocking_writer(os::duplicate(io::stdout())?));
        }
        let Some(target) = staging::target_of(path) else {
            return pipe(os::nonblocking_writer(pipe::open(
                path,
                File::options().append(true),
                progress,
            )?));
        };
        // Opening what is there also refuses a directory, and a file that may not be written.
        let earlier = match pipe::open(path, File::options().write(true), progress) {
            Ok(file) if file.metadata()?.is_file() => Some(file),
            Ok(device) => return pipe(device),
            Err(error) if error.kind() == io::ErrorKind::NotFound => None,
            Err(error) => return Err(error),
        };
        let (file, staging) = Staging::create(target, earlier, visibility)?;
        Ok(Sink::File(DiskFile::new(file, Role::Output(path.into())), staging))
    }

    /// Where the bytes end up, compressed or not.
    fn destination(&self) -> &Sink {
        if let Sink::Gzip(deflater) = self { deflater.sink() } else { self }
    }

    fn commit(self, may_replace: bool, progress: &Progress) -> io::Result<()> {
        match self {
            Sink::Gzip(deflater) => deflater.finish()?.commit(may_replace, progress),
            Sink::File(disk, staging) => staging.commit(&disk.file, may_replace, progress),
            Sink::Pipe(Pipe { file, .. }) if os::is_disk(&file.metadata()?) => file.sync_all(),
            Sink::Pipe(_) | Sink::Memory(_) => Ok(()),
        }
    }
}

impl Write for Sink {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        match self {
            Sink::File(disk, _) => disk.write(bytes),
            Sink::Pipe(pipe) => pipe.write(bytes),
            Sink::Memory(all) => all.write(bytes),
            Sink::Gzip(deflater) => deflater.write(bytes),
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Output {
    /// Prepares to write to `path`, or to standard output for `-`. A name in `.gz` compresses.
    pub(crate) fn create(
        path: &Path,
        visibility: Visibility,
        progress: &Progress,
    ) -> Result<Output, Error> {
        let name = if path == Path::new("-") { Path::new("standard output") } else { path };
        let mut sink =
            Sink::open(path, visibility, progress).map_err(|cause| unwritable(name, cause))?;
        if is_named_gzip(path) {
            sink = Sink::Gzip(Deflater::new(sink, Framing::Gzip, progress).into());
        }
        Ok(Output { path: name.into(), pending: Vec::new(), sink, progress: progress.clone() })
    }

    /// Joins the job that will write it, and returns that job less the memory that compression
    /// takes. Until then it compresses on one thread.
    pub(crate) fn join<'a>(&mut self, job: Job<'a>) -> Job<'a> {
        if let Sink::File(_, Staging { not_kept, .. }) = self.sink.destination()
            && !not_kept.is_empty()
        {
            let not_kept = not_kept.join(", ");
            let note = "it cannot keep all that the earlier file had, and nobody gains access";
            job.note(&self.path, format!("{note}; lost: {not_kept}"));
        }
        match &mut self.sink {
            Sink::Gzip(deflater) => deflater.share(&job),
            _ => job,
        }
    }

    /// An output that [`Output::into_bytes`] returns.
    pub(crate) fn in_memory() -> Output {
        let (path, sink) = ("the output".into(), Sink::Memory(Vec::new()));
        Output { path, pending: Vec::new(), sink, progress: Progress::new() }
    }

    /// Its name in messages.
    pub(crate) fn path(&self) -> &Path {
        &self.path
    }

    /// The directory that it is written in, if it is a file.
    pub(crate) fn directory(&self) -> Option<&Path> {
        let Sink::File(_, staging) = self.sink.destination() else { return None };
        Some(staging.directory())
    }

    /// Where other processes can write to it, if it is a plain file that they may see.
    pub(crate) fn staging_path(&self) -> Option<&Path> {
        let Sink::File(_, staging) = &self.sink else { return None };
        staging.path()
    }

    /// Whether writing to it changes `file` at once, and not by a rename at the end.
    pub(crate) fn writes_into(&self, file: &File) -> bool {
        matches!(self.sink.destination(), Sink::Pipe(pipe) if os::is_same_file(file, &pipe.file))
    }

    /// Whether it is a plain file, which [`Output::claim`] gives a region of.
    pub(crate) fn is_positioned(&self) -> bool {
        matches!(self.sink, Sink::File(..))
    }

    /// Checks that there is room for this many more bytes, if it is a plain file.
    pub(crate) fn check_space(&self, bytes: u64) -> Result<(), Error> {
        let Sink::File(disk, _) = &self.sink else { return Ok(()) };
        disk.check_space(bytes)
    }

    /// If it is a plain file, takes its next `len` bytes from the disk, to be written by position.
    /// Appending goes on after them.
    pub(crate) fn claim(&mut self, len: u64) -> Result<Option<Region<'_>>, Error> {
        if self.is_positioned() {
            self.flush().map_err(Error::from_io)?;
        }
        let Sink::File(disk, _) = &mut self.sink else { return Ok(None) };
        disk.claim(len).map(Some)
    }

    /// Writes over bytes that have been appended. It must be [positioned](Output::is_positioned).
    pub(crate) fn overwrite(&mut self, offset: u64, bytes: &[u8]) -> Result<(), Error> {
        self.flush().map_err(Error::from_io)?;
        let Sink::File(disk, _) = &self.sink else { panic!("the output is not a file") };
        disk.region(offset..offset + bytes.len() as u64).write_at(0, bytes)
    }

    /// Sends what has been written to the disk, if it is a plain file.
    pub(crate) fn sync(&mut self) -> Result<(), Error> {
        self.flush().map_err(Error::from_io)?;
        let Sink::File(disk, _) = &self.sink else { return Ok(()) };
        disk.file.sync_all().map_err(|cause| disk.role.error(cause))
    }

    /// Puts the output in place, and fails with [`io::ErrorKind::AlreadyExists`] if a file is
    /// there.
    pub(crate) fn commit_new(self) -> Result<(), Error> {
        self.finish(false)
    }

    /// Puts the output in place.
    pub(crate) fn commit(self) -> Result<(), Error> {
        self.finish(true)
    }

    fn finish(mut self, may_replace: bool) -> Result<(), Error> {
        self.flush().map_err(Error::from_io)?;
        self.sink.commit(may_replace, &self.progress).map_err(|cause| unwritable(&self.path, cause))
    }

    /// All that was written to an output [in memory](Output::in_memory).
    pub(crate) fn into_bytes(self) -> Vec<u8> {
        let Sink::Memory(mut all) = self.sink else { panic!("the output is not in memory") };
        all.extend(self.pending);
        all
    }

    fn send(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.sink.write_all(bytes).map_err(|cause| unwritable(&self.path, cause).into_io())
    }
}

impl Write for Output {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.pending.len() + bytes.len() > BUFFER_BYTES {
            self.flush()?;
        }
        if bytes.len() < BUFFER_BYTES {
            self.pending.extend_from_slice(bytes);
        } else {
            self.send(bytes)?;
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        let mut pending = std::mem::take(&mut self.pending);
        self.send(&pending)?;
        pending.clear();
        self.pending = pending;
        Ok(())
    }
}

fn unwritable(path: &Path, cause: io::Error) -> Error {
    Error::from_io_or(cause, |cause| Error::Write { path: path.into(), cause })
}
