//! Temporary files, which are written and then read. They have no name, so no exit leaves one.

use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use super::disk::{DiskFile, Role};
use super::input::Input;
use super::os;
use crate::error::Error;
use crate::job::Job;

const BUFFER_BYTES: usize = 128 << 10;
/// On a disk by convention, where `/tmp` is often in memory.
const LARGE_TEMP_DIR: &str = "/var/tmp";

/// Where temporary files go: where the user says, or else the first of these that is not in memory.
/// The output's directory comes first, since it was chosen to hold a file of this size.
pub(super) fn directory(given: Option<&Path>, output_dir: Option<&Path>) -> PathBuf {
    if let Some(given) = given {
        return given.into();
    }
    let system = std::env::temp_dir();
    let is_on_disk = |directory: &&Path| directory.is_dir() && !os::is_in_memory(directory);
    let mut choices = output_dir.into_iter().chain([&system, Path::new(LARGE_TEMP_DIR)]);
    choices.find(is_on_disk).or(output_dir).unwrap_or(&system).into()
}

/// Tries the directory that the user has named. A mistyped name should not go unnoticed until the
/// first file that needs two passes.
pub(crate) fn check_directory(job: &Job) -> Result<(), Error> {
    if job.options.temp_dir.is_some() { Spool::new(job).map(drop) } else { Ok(()) }
}

/// [`Write`] appends to it. Its errors go back through [`Error::from_io`].
pub(crate) struct Spool(BufWriter<DiskFile>);

impl Spool {
    pub(crate) fn new(job: &Job) -> Result<Spool, Error> {
        let directory = directory(job.options.temp_dir.as_deref(), job.output_dir.as_deref());
        let role = Role::Temporary(directory.clone());
        let file = tempfile::tempfile_in(directory).map_err(|cause| role.error(cause))?;
        Ok(Spool(BufWriter::with_capacity(BUFFER_BYTES, DiskFile::new(file, role))))
    }

    /// Checks that there is room for this many more bytes.
    pub(crate) fn check_space(&self, bytes: u64) -> Result<(), Error> {
        self.0.get_ref().check_space(bytes)
    }

    /// What has been written so far.
    pub(crate) fn snapshot(&mut self) -> Result<Input, Error> {
        self.flush().map_err(Error::from_io)?;
        let DiskFile { file, role, .. } = self.0.get_ref();
        let reopen = || Ok((file.try_clone()?, file.metadata()?.len()));
        let (file, len) = reopen().map_err(|cause| role.error(cause))?;
        Ok(Input::from_file(Path::new("a temporary file"), file, 0..len))
    }

    /// All that was written.
    pub(crate) fn into_input(mut self) -> Result<Input, Error> {
        self.snapshot()
    }
}

impl Write for Spool {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_directory_in_memory_is_used_only_if_it_is_named() {
        let (in_memory, on_disk) = (Path::new("/dev/shm"), Path::new(LARGE_TEMP_DIR));
        if !os::is_in_memory(in_memory) || os::is_in_memory(on_disk) || !on_disk.is_dir() {
            return cornerturn_conformance::report_skip(
                "avoiding a tmpfs: it needs one, and a disk",
            );
        }
        assert_eq!(directory(None, Some(on_disk)), on_disk);
        assert!(!os::is_in_memory(&directory(None, Some(in_memory))));
        assert_eq!(directory(Some(in_memory), Some(on_disk)), in_memory);
    }
}
