//! Files on Windows.

use std::fs::{File, OpenOptions};
use std::io;
use std::os::windows::fs::FileExt;
use std::os::windows::io::AsHandle;

pub(crate) fn read_at(file: &File, offset: u64, bytes: &mut [u8]) -> io::Result<()> {
    let len = bytes.len();
    repeat(len, |done| file.seek_read(&mut bytes[done..], offset + done as u64))
}

pub(crate) fn write_at(file: &File, offset: u64, bytes: &[u8]) -> io::Result<()> {
    repeat(bytes.len(), |done| file.seek_write(&bytes[done..], offset + done as u64))
}

fn repeat(len: usize, mut step: impl FnMut(usize) -> io::Result<usize>) -> io::Result<()> {
    let mut done = 0;
    while done < len {
        match step(done)? {
            0 => return Err(io::ErrorKind::UnexpectedEof.into()),
            count => done += count,
        }
    }
    Ok(())
}

pub(crate) fn duplicate(stream: impl AsHandle) -> io::Result<File> {
    Ok(stream.as_handle().try_clone_to_owned()?.into())
}

pub(crate) fn is_disk(_: &std::fs::Metadata) -> bool {
    false
}

pub(crate) fn is_same_file(_: &File, _: &File) -> bool {
    false
}

pub(crate) fn make_private(_: &mut OpenOptions) {}

pub(crate) fn keep_access(file: &File, earlier: &File) -> io::Result<Vec<String>> {
    file.set_permissions(earlier.metadata()?.permissions()).map(|()| Vec::new())
}

pub(crate) fn free_bytes(_: &File) -> Option<u64> {
    None
}
