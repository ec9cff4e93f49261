//! Turning what the user named into an [`Input`].
//!
//! A transpose needs the end of its input for the start of its output, so a pipe or a gzip stream
//! is first copied whole to a temporary file.

use std::fs::{File, Metadata};
use std::io::{self, BufReader, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use flate2::bufread::MultiGzDecoder;

use super::input::{HEAD_BYTES, Input, READER_BYTES, STANDARD_INPUT, unreadable};
use super::os;
use super::pipe::{self, Pipe};
use super::spool::Spool;
use crate::error::Error;
use crate::format::is_named_gzip;
use crate::job::Job;
use crate::options::Options;
use crate::progress::Progress;

/// gzip's two magic bytes, and its only method.
const GZIP_MAGIC: &[u8] = b"\x1f\x8b\x08";
/// A stream is copied in pieces of this size, and one that is shorter stays in memory.
const PIECE_BYTES: usize = 1 << 20;

/// Whether an input that starts with gzip's magic bytes is in another format, and not compressed.
/// Of a pipe it is given only the head.
type IsLookalike = fn(&Input, &Options) -> Result<bool, Error>;

/// An open file, of which nothing has been read.
pub(crate) struct Source {
    path: PathBuf,
    file: File,
}

impl Source {
    /// Opens a file, or standard input for `-`.
    pub(crate) fn open(path: &Path, progress: &Progress) -> Result<Source, Error> {
        let (file, path) = if path == Path::new("-") {
            (os::duplicate(io::stdin()), Path::new(STANDARD_INPUT))
        } else {
            (pipe::open(path, File::options().read(true), progress), path)
        };
        Ok(Source { file: file.map_err(|cause| unreadable(path, cause))?, path: path.into() })
    }

    /// Its file, if that is a regular one or a disk, and so keeps what is written to it.
    pub(crate) fn stored_file(&self) -> Option<&File> {
        let is_stored = |metadata: Metadata| metadata.is_file() || os::is_disk(&metadata);
        self.file.metadata().is_ok_and(is_stored).then_some(&self.file)
    }

    /// The file as it is, if it can be read by position and is not compressed.
    pub(crate) fn into_plain(
        self,
        job: &Job,
        is_lookalike: IsLookalike,
    ) -> Result<Option<Input>, Error> {
        let Ok(input) = self.positioned()? else { return Ok(None) };
        Ok((!is_gzip(&input, job, is_lookalike)?).then_some(input))
    }

    /// Its contents, decompressed.
    pub(crate) fn into_input(self, job: &Job, is_lookalike: IsLookalike) -> Result<Input, Error> {
        let Source { path, file } = match self.positioned()? {
            Ok(input) if is_gzip(&input, job, is_lookalike)? => {
                job.progress.begin("decompressing", input.len());
                return decompress(input.path(), input.reader(0), job);
            }
            Ok(input) => return Ok(input),
            Err(source) => source,
        };
        job.progress.begin("reading", 0);
        os::widen(&file);
        let (mut pipe, mut head) = (Pipe { file, progress: job.progress.clone() }, Vec::new());
        let read = (&mut pipe).take(HEAD_BYTES as u64).read_to_end(&mut head);
        // A terminal would be asked again after its end.
        let rest = match read.map_err(|cause| unreadable(&path, cause))? {
            HEAD_BYTES => pipe.take(u64::MAX),
            _ => pipe.take(0),
        };
        if is_gzip(&Input::from_bytes(&path, head.clone()), job, is_lookalike)? {
            decompress(&path, head.chain(rest), job)
        } else {
            let stream = Counted { path: &path, stream: head.chain(rest), job };
            keep(&path, stream, job, Error::from_io)
        }
    }

    /// A regular file or a disk, from where it stands. Anything else comes back.
    fn positioned(mut self) -> Result<Result<Input, Source>, Error> {
        if self.stored_file().is_none() {
            return Ok(Err(self));
        }
        let mut extent = || Ok(self.file.stream_position()?..self.file.seek(SeekFrom::End(0))?);
        let range = extent().map_err(|cause| unreadable(&self.path, cause))?;
        Ok(Ok(Input::from_file(&self.path, self.file, range)))
    }
}

/// A raw file may start with any bytes, so there the magic alone is not enough.
fn is_gzip(input: &Input, job: &Job, is_lookalike: IsLookalike) -> Result<bool, Error> {
    let head = &input.head()?[..];
    let inflates = || match io::copy(&mut MultiGzDecoder::new(head), &mut io::sink()) {
        Ok(_) => true,
        Err(error) => head.len() == HEAD_BYTES && error.kind() == io::ErrorKind::UnexpectedEof,
    };
    Ok(head.starts_with(GZIP_MAGIC)
        && !is_lookalike(input, job.options)?
        && (is_named_gzip(input.path()) || job.options.shape.is_none() || inflates()))
}

fn decompress(path: &Path, stream: impl Read, job: &Job) -> Result<Input, Error> {
    let compressed = BufReader::with_capacity(READER_BYTES, Counted { path, stream, job });
    keep(path, MultiGzDecoder::new(compressed), job, |cause| {
        Error::from_io_or(cause, |cause| {
            let reason = match cause.kind() {
                io::ErrorKind::UnexpectedEof => "its gzip stream is truncated".into(),
                _ => format!("its gzip stream is damaged: {cause}"),
            };
            Error::malformed(path, reason)
        })
    })
}

/// Reads `stream` to its end.
fn keep(
    path: &Path,
    mut stream: impl Read,
    job: &Job,
    fault: impl Fn(io::Error) -> Error,
) -> Result<Input, Error> {
    let mut piece = Vec::with_capacity(PIECE_BYTES);
    let mut refill = |piece: &mut Vec<u8>| {
        piece.clear();
        job.progress.check()?;
        (&mut stream).take(PIECE_BYTES as u64).read_to_end(piece).map_err(&fault)
    };
    if refill(&mut piece)? < PIECE_BYTES {
        return Ok(Input::from_bytes(path, piece));
    }
    let mut spool = Spool::new(job)?;
    while !piece.is_empty() {
        spool.check_space(piece.len() as u64)?;
        spool.write_all(&piece).map_err(Error::from_io)?;
        refill(&mut piece)?;
    }
    Ok(spool.into_input()?.named(path))
}

/// A stream that advances the progress, and whose errors can be told from a decoder's.
struct Counted<'a, R> {
    path: &'a Path,
    stream: R,
    job: &'a Job<'a>,
}

impl<R: Read> Read for Counted<'_, R> {
    fn read(&mut self, bytes: &mut [u8]) -> io::Result<usize> {
        let count =
            self.stream.read(bytes).map_err(|cause| unreadable(self.path, cause).into_io())?;
        self.job.progress.advance(count as u64).map_err(Error::into_io)?;
        Ok(count)
    }
}
