//! The temporary file between the two passes over a stored array, which is used by position.

use std::fs::File;
use std::io::{self, ErrorKind, IoSlice};
use std::ops::Range;
use std::path::{Path, PathBuf};

use tempfile::TempPath;

use super::disk::{DiskFile, Role};
use super::os;
use super::spool::directory;
use super::staging::{directory_of, with_fresh_name};
use crate::error::Error;
use crate::size::ByteSize;

/// Any threads may read and write it at once. It is removed when its maker drops it.
pub struct FragmentFile {
    disk: DiskFile,
    name: Option<TempPath>,
}

impl std::fmt::Debug for FragmentFile {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("FragmentFile").field("name", &self.name).finish_non_exhaustive()
    }
}

impl FragmentFile {
    /// Makes one in `temp_dir`, or else where a transpose into `output_dir` would, and takes all
    /// its room now. It has a name only if it `is_shared` with other processes.
    pub fn create(
        temp_dir: Option<&Path>,
        output_dir: Option<&Path>,
        len_bytes: u64,
        is_shared: bool,
    ) -> Result<FragmentFile, Error> {
        let directory = directory(temp_dir, output_dir);
        let role = Role::Temporary(directory.clone());
        let made = match is_shared {
            true => named_in(&directory).map(|(file, name)| (file, Some(name))),
            false => tempfile::tempfile_in(&directory).map(|file| (file, None)),
        };
        let (file, name) = made.map_err(|cause| role.error(cause))?;
        let disk = DiskFile::new(file, role);
        disk.check_space(len_bytes)?;
        // A quota or a limit on a file's size shows only here.
        os::allocate(&disk.file, 0..len_bytes).map_err(|cause| {
            let reason = format!("{} are needed: {cause}", ByteSize(len_bytes));
            disk.role.error(io::Error::new(cause.kind(), reason))
        })?;
        Ok(FragmentFile { disk, name })
    }

    /// Opens one that another process has made.
    pub fn open(path: &Path) -> Result<FragmentFile, Error> {
        let role = Role::Temporary(directory_of(path).into());
        let file = File::options().read(true).write(true).open(path);
        let file = file.map_err(|cause| role.error(cause))?;
        Ok(FragmentFile { disk: DiskFile::new(file, role), name: None })
    }

    /// Where other processes find it, if it was made to be shared.
    pub fn path(&self) -> Option<PathBuf> {
        self.name.as_deref().map(Path::to_path_buf)
    }

    /// Fills `bytes` from this offset on.
    pub fn read_at(&self, offset: u64, bytes: &mut [u8]) -> Result<(), Error> {
        os::read_at(&self.disk.file, offset, bytes)
            .map_err(|cause| Error::Read { path: "the temporary file".into(), cause })
    }

    /// Writes these runs one after another, from this offset on.
    pub fn write_at(&self, mut offset: u64, mut runs: &mut [IoSlice]) -> Result<(), Error> {
        while !runs.is_empty() {
            let taken_bytes = match os::write_runs_at(&self.disk.file, offset, runs) {
                Ok(0) if !runs[0].is_empty() => Err(ErrorKind::WriteZero.into()),
                Err(cause) if cause.kind() == ErrorKind::Interrupted => Ok(0),
                outcome => outcome,
            };
            let taken_bytes = taken_bytes.map_err(|cause| self.disk.role.error(cause))?;
            IoSlice::advance_slices(&mut runs, taken_bytes);
            offset += taken_bytes as u64;
        }
        Ok(())
    }

    /// Gives back the room of bytes that will not be read again. The result then reuses their
    /// pages, which costs far less than finding fresh ones.
    pub fn discard(&self, range: Range<u64>) {
        os::discard(&self.disk.file, range);
    }

    /// Waits until other machines can read what this one has written.
    pub fn sync(&self) -> Result<(), Error> {
        self.disk.file.sync_data().map_err(|cause| self.disk.role.error(cause))
    }
}

/// The path is absolute, since other processes have other working directories.
fn named_in(directory: &Path) -> io::Result<(File, TempPath)> {
    let mut options = File::options();
    os::make_private(options.read(true).write(true).create_new(true));
    Ok(with_fresh_name(&std::path::absolute(directory)?, |name| options.open(name))?.into_parts())
}
