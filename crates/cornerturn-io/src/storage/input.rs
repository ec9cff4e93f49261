//! The input: bytes of a known length, read at any offset by any thread.

use std::fs::{self, File};
use std::io::{self, BufReader, Read, Seek, SeekFrom};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use super::os;
use crate::error::Error;
use crate::message::Message;

/// What formats are told apart by.
pub(crate) const HEAD_BYTES: usize = 64 << 10;
pub(super) const READER_BYTES: usize = 128 << 10;
pub(super) const STANDARD_INPUT: &str = "standard input";

enum Bytes {
    File(File),
    Memory(Vec<u8>),
    View(Box<dyn View>),
}

/// Bytes that a format picks out of another input as they are read. The methods are [`Input`]'s.
pub(crate) trait View: Send + Sync {
    fn read_at(&self, offset: u64, bytes: &mut [u8]) -> Result<(), Error>;
    fn is_cold(&self, offset: u64) -> bool;
}

/// Clones share the bytes.
#[derive(Clone)]
pub(crate) struct Input {
    path: PathBuf,
    bytes: Arc<Bytes>,
    /// Where it starts within `bytes`.
    start: u64,
    len: u64,
    /// Only a [provisional](Input::provisional) input has this flag.
    end_was_seen: Option<Arc<AtomicBool>>,
}

impl Input {
    fn new(path: &Path, bytes: Bytes, range: Range<u64>) -> Input {
        let (start, len) = (range.start, range.end.saturating_sub(range.start));
        Input { path: path.into(), bytes: bytes.into(), start, len, end_was_seen: None }
    }

    /// Standard input may be a file that another program has read the start of, hence `range`.
    pub(crate) fn from_file(path: &Path, file: File, range: Range<u64>) -> Input {
        Input::new(path, Bytes::File(file), range)
    }

    pub(crate) fn from_bytes(path: &Path, bytes: Vec<u8>) -> Input {
        let len = bytes.len() as u64;
        Input::new(path, Bytes::Memory(bytes), 0..len)
    }

    pub(crate) fn from_view(path: &Path, view: impl View + 'static, len: u64) -> Input {
        Input::new(path, Bytes::View(Box::new(view)), 0..len)
    }

    /// Opens a regular file that a format keeps beside the input, unless it is missing.
    pub(crate) fn open_if_present(path: &Path) -> Result<Option<Input>, Error> {
        let open = || match fs::metadata(path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
            Err(error) => Err(error),
            Ok(metadata) if !metadata.is_file() => {
                Err(io::Error::other("it is not a regular file"))
            }
            Ok(metadata) => Ok(Some(Input::from_file(path, File::open(path)?, 0..metadata.len()))),
        };
        open().map_err(|cause| unreadable(path, cause))
    }

    /// Some of its bytes as an input of their own, such as a member of an archive.
    pub(crate) fn window(&self, range: Range<u64>) -> Result<Input, Error> {
        self.require(range.end.max(range.start))?;
        let (start, len) = (self.start + range.start, range.end.saturating_sub(range.start));
        Ok(Input { start, len, end_was_seen: None, ..self.clone() })
    }

    /// The same bytes under another name, for a temporary file that stands for the user's.
    pub(crate) fn named(self, path: &Path) -> Input {
        Input { path: path.into(), ..self }
    }

    /// Marks it as only the start of a stream that is still being read. It then records whether
    /// anyone asks for its length or reads up to its end. What a format concludes without doing so
    /// holds for the whole stream.
    pub(super) fn provisional(self) -> Input {
        Input { end_was_seen: Some(Arc::default()), ..self }
    }

    /// If it is provisional, its bytes as a plain input. A search may read those to their end, if
    /// nothing is concluded from what it fails to find.
    pub(crate) fn start_so_far(&self) -> Option<Input> {
        self.end_was_seen.is_some().then(|| Input { end_was_seen: None, ..self.clone() })
    }

    pub(super) fn end_was_seen(&self) -> bool {
        self.end_was_seen.as_ref().is_some_and(|flag| flag.load(Relaxed))
    }

    /// Its name in messages: the path as the user gave it, or "standard input".
    pub(crate) fn path(&self) -> &Path {
        &self.path
    }

    /// Whether it has no path, and so no files beside it.
    pub(crate) fn is_standard_input(&self) -> bool {
        self.path == Path::new(STANDARD_INPUT)
    }

    /// Its length, after decompression.
    pub(crate) fn len(&self) -> u64 {
        self.end_was_seen.iter().for_each(|flag| flag.store(true, Relaxed));
        self.len
    }

    /// How many of the `most_bytes` from `offset` on it has.
    pub(crate) fn available(&self, offset: u64, most_bytes: usize) -> usize {
        if offset.saturating_add(most_bytes as u64) <= self.len {
            return most_bytes;
        }
        self.len().saturating_sub(offset) as usize
    }

    pub(crate) fn file(&self) -> Option<&File> {
        let Bytes::File(file) = &*self.bytes else { return None };
        Some(file)
    }

    /// Whether a read at `offset` is known to wait for the disk.
    pub(crate) fn is_cold(&self, offset: u64) -> bool {
        match &*self.bytes {
            Bytes::File(file) => os::is_cold(file, self.start + offset),
            Bytes::Memory(_) => false,
            Bytes::View(view) => view.is_cold(self.start + offset),
        }
    }

    /// Asks the disk for these bytes, which will be read soon.
    pub(crate) fn prefetch(&self, range: Range<u64>) {
        if let Some(file) = self.file() {
            os::prefetch(file, self.start + range.start..self.start + range.end);
        }
    }

    /// The first [`HEAD_BYTES`], or all of a shorter input.
    pub(crate) fn head(&self) -> Result<Vec<u8>, Error> {
        self.read(0, self.available(0, HEAD_BYTES))
    }

    /// The last [`HEAD_BYTES`], or all of a shorter input.
    pub(crate) fn tail(&self) -> Result<Vec<u8>, Error> {
        let bytes = self.len().min(HEAD_BYTES as u64);
        self.read(self.len - bytes, bytes as usize)
    }

    /// Reads exactly `len` bytes. If they are not there, nothing is allocated.
    pub(crate) fn read(&self, offset: u64, len: usize) -> Result<Vec<u8>, Error> {
        self.require(offset.saturating_add(len as u64))?;
        let mut bytes = crate::storage::buffer::zeroed(len).map_err(|cause| self.refuse(cause))?;
        self.read_at(offset, &mut bytes).map(|()| bytes)
    }

    /// Fills `bytes`.
    pub(crate) fn read_at(&self, offset: u64, bytes: &mut [u8]) -> Result<(), Error> {
        self.require(offset.saturating_add(bytes.len() as u64))?;
        let offset = self.start + offset;
        match &*self.bytes {
            Bytes::View(view) => view.read_at(offset, bytes)?,
            Bytes::Memory(all) => bytes.copy_from_slice(&all[offset as usize..][..bytes.len()]),
            Bytes::File(file) => os::read_at(file, offset, bytes).map_err(|cause| {
                let shrank = cause.kind() == io::ErrorKind::UnexpectedEof;
                self.error(if shrank {
                    io::Error::other("it shrank while it was read")
                } else {
                    cause
                })
            })?,
        }
        Ok(())
    }

    /// Reads in order from `offset`. Its errors go back through [`Input::error`].
    pub(crate) fn reader(&self, offset: u64) -> BufReader<Cursor<'_>> {
        BufReader::with_capacity(READER_BYTES, Cursor { input: self, offset })
    }

    /// Checks that the input has at least this many bytes.
    pub(crate) fn require(&self, needed_bytes: u64) -> Result<(), Error> {
        if self.len < needed_bytes {
            let path = self.path.clone();
            return Err(Error::Truncated { path, needed_bytes, actual_bytes: self.len() });
        }
        Ok(())
    }

    /// A failure to read it, or the error that [`Error::into_io`] has wrapped.
    pub(crate) fn error(&self, cause: io::Error) -> Error {
        unreadable(&self.path, cause)
    }

    /// Its contents break the rules of its format.
    pub(crate) fn malformed(&self, reason: impl Into<Message>) -> Error {
        Error::malformed(&self.path, reason)
    }

    /// It holds an array whose shape or axes the core does not accept.
    pub(crate) fn refuse(&self, cause: cornerturn::Error) -> Error {
        Error::Transpose { path: self.path.clone(), cause }
    }
}

pub(super) fn unreadable(path: &Path, cause: io::Error) -> Error {
    Error::from_io_or(cause, |cause| Error::Read { path: path.into(), cause })
}

/// A position in an [`Input`].
pub(crate) struct Cursor<'a> {
    input: &'a Input,
    offset: u64,
}

impl Read for Cursor<'_> {
    fn read(&mut self, bytes: &mut [u8]) -> io::Result<usize> {
        let count = self.input.available(self.offset, bytes.len());
        if count > 0 {
            self.input.read_at(self.offset, &mut bytes[..count]).map_err(Error::into_io)?;
        }
        self.offset += count as u64;
        Ok(count)
    }
}

impl Seek for Cursor<'_> {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let offset = match to {
            SeekFrom::Start(offset) => Some(offset),
            SeekFrom::Current(step) => self.offset.checked_add_signed(step),
            SeekFrom::End(step) => self.input.len().checked_add_signed(step),
        };
        self.offset = offset.ok_or(io::ErrorKind::InvalidInput)?;
        Ok(self.offset)
    }
}
