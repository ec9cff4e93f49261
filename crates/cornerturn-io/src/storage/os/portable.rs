//! What other systems do in place of each function of `linux.rs`.

use std::fs::{File, OpenOptions};
use std::io;
use std::ops::Range;
use std::path::Path;

#[cfg(unix)]
use super::unix::write_at;
use super::wait::Direction;
#[cfg(windows)]
use super::windows::write_at;

pub(crate) fn create_nameless(_: &Path, _: &OpenOptions) -> Option<File> {
    None
}

pub(crate) fn give_name(_: &File, _: &Path) -> io::Result<()> {
    Err(io::ErrorKind::Unsupported.into())
}

pub(crate) fn allocate(file: &File, range: Range<u64>) -> io::Result<()> {
    file.set_len(range.end)
}

pub(crate) fn write_runs_at(file: &File, offset: u64, runs: &[io::IoSlice]) -> io::Result<usize> {
    write_at(file, offset, &runs[0]).map(|()| runs[0].len())
}

pub(crate) fn discard(_: &File, _: Range<u64>) {}

pub(crate) fn start_write_back(_: &File, _: Range<u64>) {}

pub(crate) fn evict(_: &File, _: Range<u64>) -> io::Result<()> {
    Ok(())
}

pub(crate) fn prefetch(_: &File, _: Range<u64>) {}

pub(crate) fn is_cold(_: &File, _: u64) -> bool {
    false
}

pub(crate) fn is_in_memory(_: &Path) -> bool {
    false
}

pub(crate) fn open(path: &Path, options: &mut OpenOptions) -> io::Result<File> {
    options.open(path)
}

pub(crate) fn nonblocking_writer(file: File) -> File {
    file
}

pub(crate) fn enlarge_pipe(_: &File) {}

pub(crate) fn is_ready(_: &File, _: Direction) -> bool {
    true
}
