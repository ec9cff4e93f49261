//! Pipes and devices, which are read or written once and in order, and may stall.
//!
//! Every wait on one looks for a cancel several times a second.

use std::fs::{File, OpenOptions};
use std::io::{self, ErrorKind, Read, Write};
use std::path::Path;

use super::os::{self, Direction};
use crate::error::Error;
use crate::progress::Progress;

pub(crate) struct Pipe {
    pub(crate) file: File,
    pub(crate) progress: Progress,
}

/// Opens a file of any kind. A FIFO is waited for until it has a reader.
pub(crate) fn open(
    path: &Path,
    options: &mut OpenOptions,
    progress: &Progress,
) -> io::Result<File> {
    loop {
        match os::open(path, options) {
            Err(error) if error.kind() == ErrorKind::WouldBlock => {
                std::thread::sleep(os::LONGEST_WAIT)
            }
            outcome => return outcome,
        }
        progress.check().map_err(Error::into_io)?;
    }
}

impl Pipe {
    fn when_ready(
        &self,
        direction: Direction,
        mut call: impl FnMut(&File) -> io::Result<usize>,
    ) -> io::Result<usize> {
        loop {
            self.progress.check().map_err(Error::into_io)?;
            if os::is_ready(&self.file, direction) {
                match call(&self.file) {
                    Err(error)
                        if matches!(
                            error.kind(),
                            ErrorKind::WouldBlock | ErrorKind::Interrupted
                        ) => {}
                    outcome => return outcome,
                }
            }
        }
    }
}

impl Read for Pipe {
    fn read(&mut self, bytes: &mut [u8]) -> io::Result<usize> {
        self.when_ready(Direction::Read, |mut file| file.read(bytes))
    }
}

impl Write for Pipe {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.when_ready(Direction::Write, |mut file| file.write(bytes))
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
