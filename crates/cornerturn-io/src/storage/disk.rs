//! A regular file that is being written, in order or by position: the output, or a temporary file.
//!
//! An output passes through the page cache in a window that moves along with the writing:
//!
//! ```text
//!  [ on the disk, evicted | on its way to the disk | dirty | not yet written ]
//!                         ^ evicted                ^ sent
//! ```
//!
//! Sending early keeps the disk busy, so that the sync at the end is short. Evicting lets each
//! write reuse the pages of an earlier one. That costs far less than finding fresh pages, above all
//! in a virtual machine, and it leaves the cache to the input, which is read many times over.

use std::fs::File;
use std::io::{self, Write};
use std::ops::Range;
use std::path::PathBuf;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use super::os;
use crate::error::Error;
use crate::memory;
use crate::size::ByteSize;

/// The window moves in steps of this size, which is a multiple of any size of page.
pub(crate) const WRITE_BACK_BYTES: usize = 8 << 20;
/// How much of an output stays in the page cache, and so how far the writer may be ahead of the
/// disk. A shorter output is all there for the next program that reads it.
pub(crate) const WINDOW_BYTES: usize = 128 << 20;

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
    sent: AtomicU64,
    /// All before this has left the page cache.
    evicted: AtomicU64,
    /// Whether other processes write to it too. Their pages are then not ours to evict.
    is_shared: bool,
}

impl DiskFile {
    pub(crate) fn new(file: File, role: Role) -> DiskFile {
        DiskFile { file, role, end: 0, sent: 0.into(), evicted: 0.into(), is_shared: false }
    }

    /// A file of which other processes write other bytes at the same time.
    pub(crate) fn shared(file: File, role: Role) -> DiskFile {
        DiskFile { is_shared: true, ..DiskFile::new(file, role) }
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
        self.end = range.end;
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

    fn evict(&self, range: Range<u64>) -> Result<(), Error> {
        if matches!(self.role, Role::Output(_)) && !self.is_shared && !range.is_empty() {
            os::evict(&self.file, range).map_err(|cause| self.role.error(cause))?;
        }
        Ok(())
    }

    /// Moves the window up to `end`, before which nothing more will be written. At least
    /// `kept_bytes` before that stay in the page cache, and are not waited for.
    fn settle(&self, end: u64, kept_bytes: usize) -> Result<(), Error> {
        let sent = end - end % WRITE_BACK_BYTES as u64;
        self.start_write_back(self.sent.fetch_max(sent, Relaxed)..sent);
        let window_bytes = kept_bytes.max(WINDOW_BYTES).next_multiple_of(WRITE_BACK_BYTES);
        let evicted = sent.saturating_sub(window_bytes as u64);
        self.evict(self.evicted.fetch_max(evicted, Relaxed)..evicted)
    }
}

impl Write for DiskFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let bytes = &bytes[..bytes.len().min(WRITE_BACK_BYTES)];
        self.write_at(self.end, bytes).map_err(Error::into_io)?;
        self.end += bytes.len() as u64;
        self.settle(self.end, 0).map_err(Error::into_io)?;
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

    /// Says that nothing more will be written before `end`, so that the window may move there. It
    /// widens to `kept_bytes`, for a writer that makes that much final in one burst.
    pub(crate) fn settle(&self, end: u64, kept_bytes: usize) -> Result<(), Error> {
        self.disk.settle(self.range.start + end, kept_bytes)
    }

    /// Waits for the write-back that was started on this range, and frees its pages.
    pub(crate) fn evict(&self, range: Range<u64>) -> Result<(), Error> {
        self.disk.evict(self.range.start + range.start..self.range.start + range.end)
    }

    /// Starts to send what has been written in this range to the disk, if the file is an output.
    pub(crate) fn start_write_back(&self, range: Range<u64>) {
        self.disk.start_write_back(self.range.start + range.start..self.range.start + range.end);
    }
}
