//! A regular file that is being written, in order or by position: the output, or a temporary file.

use std::fs::File;
use std::io::{self, Write};
use std::ops::Range;
use std::path::PathBuf;

use super::os;
use crate::error::Error;
use crate::memory;
use crate::size::ByteSize;

/// How much is written in order before the disk is told to start on it.
const WRITE_BACK_BYTES: u64 = 8 << 20;

pub(crate) enum Role {
    /// It becomes the file of this name, and will be synced.
    Output(PathBuf),
    /// It is in this directory, and need never reach the disk.
    Temporary(PathBuf),
}

impl Role {
    pub(crate) fn error(&self, cause: io::Error) -> Error {
        Error::from_io_or(cause, |cause| match self {
            Role::Output(path) => Error::Write { path: path.clone(), cause },
            Role::Temporary(directory) => Error::Temporary { directory: directory.clone(), cause },
        })
    }
}

pub(crate) struct DiskFile {
    pub(crate) file: File,
    pub(crate) role: Role,
    /// Where the next write in order goes.
    end: u64,
    /// Write-back has been started on all before this.
    sent: u64,
}

impl DiskFile {
    pub(crate) fn new(file: File, role: Role) -> DiskFile {
        DiskFile { file, role, end: 0, sent: 0 }
    }

    /// Checks that there is room for this many more bytes.
    pub(crate) fn check_space(&self, needed_bytes: u64) -> Result<(), Error> {
        let require = |free_bytes: u64, holder: &str| {
            if needed_bytes <= free_bytes {
                return Ok(());
            }
            let (needed, free) = (ByteSize(needed_bytes), ByteSize(free_bytes));
            let reason = match needed.to_string() == free.to_string() {
                true => {
                    format!("{needed_bytes} bytes are needed, and {holder} has {free_bytes} free")
                }
                false => format!("{needed} are needed, and {holder} has {free} free"),
            };
            Err(self.role.error(io::Error::new(io::ErrorKind::StorageFull, reason)))
        };
        require(os::free_bytes(&self.file).unwrap_or(u64::MAX), "its disk")?;
        match &self.role {
            // A tmpfs may promise more than there is, and the process would be killed for taking
            // it.
            Role::Temporary(directory) if os::is_in_memory(directory) => {
                require(memory::available_bytes() as u64, "memory, which holds that directory,")
            }
            _ => Ok(()),
        }
    }

    /// Takes the next `len` bytes from the disk, to be written by position. Writing in order goes
    /// on after them.
    pub(crate) fn claim(&mut self, len: u64) -> Result<Region<'_>, Error> {
        self.check_space(len)?;
        let range = self.end..self.end + len;
        if len > 0 {
            os::allocate(&self.file, range.clone()).map_err(|cause| self.role.error(cause))?;
        }
        (self.end, self.sent) = (range.end, range.end);
        Ok(self.region(range))
    }

    pub(crate) fn region(&self, range: Range<u64>) -> Region<'_> {
        Region { disk: self, range }
    }

    fn write_at(&self, offset: u64, bytes: &[u8]) -> Result<(), Error> {
        os::write_at(&self.file, offset, bytes).map_err(|cause| self.role.error(cause))
    }

    fn start_write_back(&self, range: Range<u64>) {
        if matches!(self.role, Role::Output(_)) && !range.is_empty() {
            os::start_write_back(&self.file, range);
        }
    }
}

impl Write for DiskFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let bytes = &bytes[..bytes.len().min(WRITE_BACK_BYTES as usize)];
        self.write_at(self.end, bytes).map_err(Error::into_io)?;
        self.end += bytes.len() as u64;
        let whole = self.end - self.end % WRITE_BACK_BYTES;
        self.start_write_back(self.sent..whole);
        self.sent = self.sent.max(whole);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Bytes of a file that may be written in any order, by any thread. Offsets count from its start.
pub(crate) struct Region<'a> {
    disk: &'a DiskFile,
    range: Range<u64>,
}

impl Region<'_> {
    pub(crate) fn write_at(&self, offset: u64, bytes: &[u8]) -> Result<(), Error> {
        let start = self.range.start + offset;
        assert!(start + bytes.len() as u64 <= self.range.end, "a write leaves its region");
        self.disk.write_at(start, bytes)
    }

    /// Starts to send what has been written in this range to the disk, if the file is an output.
    pub(crate) fn start_write_back(&self, range: Range<u64>) {
        self.disk.start_write_back(self.range.start + range.start..self.range.start + range.end);
    }
}
