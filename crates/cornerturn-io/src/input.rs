//! The input: bytes of a known length, read at any offset.

use std::fs::File;
use std::io::{self, Cursor, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use cornerturn::internal::with_capacity;

use crate::Error;

enum Bytes {
    File(File),
    /// A pipe cannot tell its length or seek, so it is read whole first.
    Piped(Cursor<Vec<u8>>),
}

pub(crate) struct Input {
    path: PathBuf,
    bytes: Bytes,
    len: u64,
}

impl Input {
    /// Opens a file, or standard input for `-`.
    pub(crate) fn open(path: &Path) -> Result<Input, Error> {
        fn slurp(mut pipe: impl Read) -> io::Result<(u64, Bytes)> {
            let mut all = Vec::new();
            Ok((pipe.read_to_end(&mut all)? as u64, Bytes::Piped(Cursor::new(all))))
        }
        let (opened, path) = if path == Path::new("-") {
            (slurp(io::stdin().lock()), Path::new("standard input"))
        } else {
            let open = |file: File| match file.metadata()? {
                metadata if metadata.is_file() => Ok((metadata.len(), Bytes::File(file))),
                _ => slurp(file),
            };
            (File::open(path).and_then(open), path)
        };
        let (len, bytes) = opened.map_err(|cause| Error::Read { path: path.into(), cause })?;
        Ok(Input { path: path.into(), bytes, len })
    }

    /// Its name in messages.
    pub(crate) fn path(&self) -> &Path {
        &self.path
    }

    pub(crate) fn len(&self) -> u64 {
        self.len
    }

    pub(crate) fn starts_with(&mut self, magic: &[u8]) -> Result<bool, Error> {
        Ok(self.len >= magic.len() as u64 && self.read(0, magic.len())? == magic)
    }

    /// Reads exactly `len` bytes. If they are not there, nothing is allocated.
    pub(crate) fn read(&mut self, offset: u64, len: usize) -> Result<Vec<u8>, Error> {
        fn fill(
            mut from: impl Read + Seek,
            offset: u64,
            len: usize,
            to: &mut Vec<u8>,
        ) -> io::Result<usize> {
            from.seek(SeekFrom::Start(offset))?;
            from.take(len as u64).read_to_end(to)
        }
        self.require(offset.saturating_add(len as u64))?;
        let mut bytes = with_capacity(len).map_err(|cause| self.refuse(cause))?;
        let read = match &mut self.bytes {
            Bytes::File(file) => fill(file, offset, len, &mut bytes),
            Bytes::Piped(all) => fill(all, offset, len, &mut bytes),
        };
        match read {
            Ok(count) if count == len => Ok(bytes),
            outcome => {
                let cause =
                    outcome.err().unwrap_or(io::Error::other("it shrank while it was read"));
                Err(Error::Read { path: self.path.clone(), cause })
            }
        }
    }

    /// Checks that the input has at least this many bytes.
    pub(crate) fn require(&self, needed_bytes: u64) -> Result<(), Error> {
        if self.len < needed_bytes {
            let path = self.path.clone();
            return Err(Error::Truncated { path, needed_bytes, actual_bytes: self.len });
        }
        Ok(())
    }

    pub(crate) fn malformed(&self, reason: impl Into<String>) -> Error {
        Error::Malformed { path: self.path.clone(), reason: reason.into() }
    }

    pub(crate) fn refuse(&self, cause: cornerturn::Error) -> Error {
        Error::Transpose { path: self.path.clone(), cause }
    }
}
