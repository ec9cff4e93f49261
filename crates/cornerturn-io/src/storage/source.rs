//! Turning what the user named into an [`Input`].
//!
//! A transpose needs the end of its input for the start of its output, so a pipe or a gzip stream
//! is first copied whole to a temporary file. Its header is checked on the way, so that a bad one
//! is refused before gigabytes are copied.

use std::fs::{File, Metadata};
use std::io::{self, BufReader, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use super::gzip::{self, Inflater};
use super::input::{HEAD_BYTES, Input, READER_BYTES, STANDARD_INPUT, unreadable};
use super::os;
use super::pipe::{self, Pipe};
use super::spool::Spool;
use crate::error::Error;
use crate::format::is_named_gzip;
use crate::job::Job;
use crate::options::Options;
use crate::progress::Progress;

/// A stream is copied in pieces of this size, and one that is shorter stays in memory.
const PIECE_BYTES: usize = 1 << 20;
/// No format has a longer header.
const MOST_HEADER_BYTES: u64 = 128 << 20;

/// Whether an input that starts with gzip's magic bytes is in another format, and not compressed.
/// Of a pipe it is given only the head.
type IsLookalike = fn(&Input, &Options) -> Result<bool, Error>;

/// Reads an input's header, and fails as the transpose would.
pub(crate) type CheckHeader<'a> = &'a dyn Fn(&Job, &Input) -> Result<(), Error>;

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
    pub(crate) fn into_input(
        self,
        job: &Job,
        is_lookalike: IsLookalike,
        check: CheckHeader,
    ) -> Result<Input, Error> {
        let Source { path, file } = match self.positioned()? {
            Ok(input) => return decompressed(input, job, is_lookalike, check),
            Err(source) => source,
        };
        job.progress.begin("reading", 0);
        os::enlarge_pipe(&file);
        let (mut pipe, mut head) = (Pipe { file, progress: job.progress.clone() }, Vec::new());
        let read = (&mut pipe).take(HEAD_BYTES as u64).read_to_end(&mut head);
        // A terminal would be asked again after its end.
        let rest = match read.map_err(|cause| unreadable(&path, cause))? {
            HEAD_BYTES => pipe.take(u64::MAX),
            _ => pipe.take(0),
        };
        if is_gzip(&Input::from_bytes(&path, head.clone()), job, is_lookalike)? {
            decompress(&path, head.chain(rest), job, check)
        } else {
            let stream = Counted { path: &path, stream: head.chain(rest), job };
            store(&path, stream, job, check, Error::from_io)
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

/// The contents of `input` if it is gzip, and otherwise `input`.
pub(crate) fn decompressed(
    input: Input,
    job: &Job,
    is_lookalike: IsLookalike,
    check: CheckHeader,
) -> Result<Input, Error> {
    if !is_gzip(&input, job, is_lookalike)? {
        return Ok(input);
    }
    job.progress.begin("decompressing", input.len());
    decompress(input.path(), input.reader(0), job, check)
}

/// A name in `.gz` is not enough, since browsers decompress a download and keep its name. Nor is
/// the magic enough for a raw file, which may start with any bytes.
fn is_gzip(input: &Input, job: &Job, is_lookalike: IsLookalike) -> Result<bool, Error> {
    let (head, is_named) = (&input.head()?[..], is_named_gzip(input.path()));
    // A stream may be cut even within its magic.
    let is_cut = gzip::MAGIC.starts_with(head) && (is_named || head.len() >= 2);
    let inflates = || {
        let mut inflater = Inflater::new(head);
        let has_data = inflater.read(&mut [0]).map(|count| count > 0);
        let may_go_on = head.len() == HEAD_BYTES || matches!(has_data, Ok(true));
        match has_data.and_then(|_| io::copy(&mut inflater, &mut io::sink())) {
            Ok(_) => true,
            Err(error) => may_go_on && error.kind() == io::ErrorKind::UnexpectedEof,
        }
    };
    Ok((head.starts_with(gzip::MAGIC) || is_cut)
        && !is_lookalike(input, job.options)?
        && (is_named || job.options.shape.is_none() || inflates()))
}

fn decompress(
    path: &Path,
    stream: impl Read,
    job: &Job,
    check: CheckHeader,
) -> Result<Input, Error> {
    let compressed = BufReader::with_capacity(READER_BYTES, Counted { path, stream, job });
    store(path, Inflater::new(compressed), job, check, |cause| {
        Error::from_io_or(cause, |cause| {
            let fault = match cause.kind() {
                io::ErrorKind::UnexpectedEof => "truncated (cut short)",
                _ => "damaged",
            };
            Error::malformed(path, format!("its gzip stream is {fault}: {cause}"))
        })
    })
}

/// Reads `stream` to its end, unless `check` refuses its start. `fault` words a failure to read.
fn store(
    path: &Path,
    mut stream: impl Read,
    job: &Job,
    check: CheckHeader,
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
    // A header that is longer than one piece is checked once more, when all of it has come.
    let mut header_bytes = check_start(job, Input::from_bytes(path, piece.clone()), check)?;
    let (mut spool, mut stored_bytes) = (Spool::new(job)?, 0);
    while !piece.is_empty() {
        spool.check_space(piece.len() as u64)?;
        spool.write_all(&piece).map_err(Error::from_io)?;
        stored_bytes += piece.len() as u64;
        if header_bytes.take_if(|bytes| *bytes <= stored_bytes).is_some() {
            check_start(job, spool.snapshot()?.named(path), check)?;
        }
        refill(&mut piece)?;
    }
    Ok(spool.into_input()?.named(path))
}

/// Fails if `check` refuses the start of a stream for a reason that the rest cannot change.
/// Otherwise it returns how long a start `check` asked for, if that could be a header.
fn check_start(job: &Job, start: Input, check: CheckHeader) -> Result<Option<u64>, Error> {
    // The notes and the progress of this trial are not the user's concern.
    let (start, progress) = (start.provisional(), Progress::new());
    match check(&Job { progress: &progress, ..job.clone() }, &start) {
        Err(error) if !start.end_was_seen() => Err(error),
        Err(Error::Truncated { needed_bytes: bytes @ ..=MOST_HEADER_BYTES, .. }) => Ok(Some(bytes)),
        _ => Ok(None),
    }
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
