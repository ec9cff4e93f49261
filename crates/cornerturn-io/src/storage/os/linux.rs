//! Linux: files without a name, early write-back, and pipes that can be given up on.

use std::fs::{self, File, OpenOptions};
use std::io::{self, IoSlice, IoSliceMut};
use std::num::NonZeroU64;
use std::ops::Range;
use std::os::fd::AsRawFd;
use std::os::unix::fs::{FileTypeExt, OpenOptionsExt};
use std::path::Path;

use rustix::event::{PollFd, PollFlags, poll};
use rustix::fs::{Advice, AtFlags, CWD, FallocateFlags};
use rustix::io::{Errno, ReadWriteFlags, preadv2, pwritev};

use super::wait::{Direction, LONGEST_WAIT};

/// The most that Linux gives a pipe without privileges. The default, 64 KiB, halves the rate.
const PIPE_BYTES: usize = 1 << 20;

/// A file in `directory` that vanishes with the process, unless [`give_name`] is called.
pub(crate) fn create_nameless(directory: &Path, options: &OpenOptions) -> Option<File> {
    let file = options.clone().custom_flags(libc::O_TMPFILE).open(directory).ok()?;
    Path::new(&path_of(&file)).exists().then_some(file)
}

/// Fails if the name is taken.
pub(crate) fn give_name(file: &File, name: &Path) -> io::Result<()> {
    Ok(rustix::fs::linkat(CWD, path_of(file), CWD, name, AtFlags::SYMLINK_FOLLOW)?)
}

fn path_of(file: &File) -> String {
    format!("/proc/self/fd/{}", file.as_raw_fd())
}

/// Takes the disk's space for this range now, and makes the file at least that long.
pub(crate) fn allocate(file: &File, range: Range<u64>) -> io::Result<()> {
    match rustix::fs::fallocate(file, FallocateFlags::empty(), range.start, range.end - range.start)
    {
        Err(full @ (Errno::NOSPC | Errno::DQUOT | Errno::FBIG)) => Err(full.into()),
        Err(_) => file.set_len(range.end),
        Ok(()) => Ok(()),
    }
}

/// Writes the start of these runs, as one, from `offset` on. Returns how many bytes it took.
pub(crate) fn write_runs_at(file: &File, offset: u64, runs: &[IoSlice]) -> io::Result<usize> {
    Ok(pwritev(file, runs, offset)?)
}

/// Gives back the pages and the disk's space of this range, which then reads as zeros.
pub(crate) fn discard(file: &File, range: Range<u64>) {
    let flags = FallocateFlags::PUNCH_HOLE | FallocateFlags::KEEP_SIZE;
    _ = rustix::fs::fallocate(file, flags, range.start, range.end - range.start);
}

/// Starts to send this range to the disk, so that the final sync finds little left.
pub(crate) fn start_write_back(file: &File, range: Range<u64>) {
    let (start, len) = (range.start as _, (range.end - range.start) as _);
    // Its result is ignored, since the final sync reports any failure to write.
    // SAFETY: the call takes no pointer, and the borrow of `file` keeps its descriptor open.
    unsafe { libc::sync_file_range(file.as_raw_fd(), start, len, libc::SYNC_FILE_RANGE_WRITE) };
}

/// Waits for the write-back that was started on this range, and frees its clean pages.
pub(crate) fn evict(file: &File, range: Range<u64>) -> io::Result<()> {
    let Some(len) = NonZeroU64::new(range.end - range.start) else { return Ok(()) };
    let (fd, wait) = (file.as_raw_fd(), libc::SYNC_FILE_RANGE_WAIT_BEFORE);
    // SAFETY: the call takes no pointer, and the borrow of `file` keeps its descriptor open.
    if unsafe { libc::sync_file_range(fd, range.start as _, len.get() as _, wait) } != 0 {
        // Linux reports a failed write-back only once, so the final sync would not see it again.
        // The errors that are let through say that the call itself is missing or forbidden.
        let error = io::Error::last_os_error();
        let is_unavailable = matches!(
            Errno::from_io_error(&error),
            Some(Errno::NOSYS | Errno::OPNOTSUPP | Errno::INVAL | Errno::PERM)
        );
        return if is_unavailable { Ok(()) } else { Err(error) };
    }
    _ = rustix::fs::fadvise(file, range.start, Some(len), Advice::DontNeed);
    Ok(())
}

/// Starts to read this range into the page cache, and does not wait for it.
pub(crate) fn prefetch(file: &File, range: Range<u64>) {
    if let Some(len) = NonZeroU64::new(range.end - range.start) {
        _ = rustix::fs::fadvise(file, range.start, Some(len), Advice::WillNeed);
    }
}

/// Whether the byte at `offset` is known not to be in the page cache. Not every file system tells.
pub(crate) fn is_cold(file: &File, offset: u64) -> bool {
    let mut byte = [0];
    preadv2(file, &mut [IoSliceMut::new(&mut byte)], offset, ReadWriteFlags::NOWAIT)
        == Err(Errno::AGAIN)
}

/// Whether files in this directory take memory, and not a disk's space.
pub(crate) fn is_in_memory(directory: &Path) -> bool {
    rustix::fs::statfs(directory)
        .is_ok_and(|system| system.f_type == libc::TMPFS_MAGIC as rustix::fs::FsWord)
}

/// Opens anything. A FIFO is opened so that no call on it waits, and this one fails with
/// [`io::ErrorKind::WouldBlock`] while it has no reader.
pub(crate) fn open(path: &Path, options: &mut OpenOptions) -> io::Result<File> {
    if !fs::metadata(path).is_ok_and(|metadata| metadata.file_type().is_fifo()) {
        return options.open(path);
    }
    let pipe = options.custom_flags(libc::O_NONBLOCK).open(path).map_err(|error| {
        let has_no_reader = error.raw_os_error() == Some(libc::ENXIO);
        if has_no_reader { io::ErrorKind::WouldBlock.into() } else { error }
    })?;
    enlarge_pipe(&pipe);
    Ok(pipe)
}

/// If `file` is a pipe, another handle on which writes never wait. Setting that on `file` itself
/// would also change it for the processes that share it.
pub(crate) fn nonblocking_writer(file: File) -> File {
    let is_pipe = file.metadata().is_ok_and(|metadata| metadata.file_type().is_fifo());
    let reopened = || open(Path::new(&path_of(&file)), File::options().write(true)).ok();
    is_pipe.then(reopened).flatten().unwrap_or(file)
}

/// Enlarges `file`'s buffer, if it is a pipe.
pub(crate) fn enlarge_pipe(file: &File) {
    _ = rustix::pipe::fcntl_setpipe_size(file, PIPE_BYTES);
}

/// Waits a moment at most, and tells whether the next call on `file` would return at once.
pub(crate) fn is_ready(file: &File, direction: Direction) -> bool {
    let event = if direction == Direction::Read { PollFlags::IN } else { PollFlags::OUT };
    let outcome = poll(&mut [PollFd::new(file, event)], LONGEST_WAIT.try_into().ok().as_ref());
    !matches!(outcome, Ok(0) | Err(Errno::INTR))
}
