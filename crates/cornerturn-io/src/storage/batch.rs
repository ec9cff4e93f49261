//! Making several files appear together or not at all.
//!
//! They are written whole in a hidden directory beside their targets. Then the earlier files are
//! renamed into it, and the new ones out of it. If a rename fails, those before it are undone.
//!
//! The file that was added last is the first to go and the last to come. If it lists the others, a
//! reader never finds old and new files mixed, even after a crash between two renames. Both sets
//! are then in the hidden directory or in place.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use tempfile::TempDir;

use super::output::Output;
use super::staging::Visibility;
use crate::error::Error;
use crate::progress::Progress;

/// Dropping it removes all that it has written.
pub(crate) struct Batch<'a> {
    hidden: TempDir,
    targets: Vec<PathBuf>,
    progress: &'a Progress,
}

impl<'a> Batch<'a> {
    /// Every target must be on the file system of `directory`.
    pub(crate) fn new(directory: &Path, progress: &'a Progress) -> Result<Batch<'a>, Error> {
        let mut builder = tempfile::Builder::new();
        #[cfg(unix)]
        builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
        let hidden = builder.prefix(".cornerturn-").tempdir_in(directory);
        let hidden = hidden.map_err(|cause| Error::Write { path: directory.into(), cause })?;
        Ok(Batch { hidden, targets: Vec::new(), progress })
    }

    /// Writes the file that is to be at `target`. A symbolic link there is replaced and not
    /// followed, since other links may share its file.
    pub(crate) fn add(
        &mut self,
        target: &Path,
        write: impl FnOnce(&mut Output) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let unwritable = |cause| Error::Write { path: target.into(), cause };
        self.targets.push(std::path::absolute(target).map_err(unwritable)?);
        let new = self.hidden_path(self.targets.len() - 1, "new");
        // An output takes over the owner and access rights of the file that it replaces, so it is
        // given another name of the earlier file to replace.
        let is_linked = !target.is_symlink() && fs::hard_link(target, &new).is_ok();
        let stage = || {
            let mut output = Output::create(&new, Visibility::Private, self.progress)?;
            write(&mut output)?;
            output.commit()?;
            match fs::metadata(target) {
                Ok(earlier) if !is_linked => {
                    fs::set_permissions(&new, earlier.permissions()).map_err(unwritable)
                }
                _ => Ok(()),
            }
        };
        stage().map_err(|error| match error {
            Error::Write { cause, .. } => unwritable(cause),
            other => other,
        })
    }

    /// Puts all files in place. Once that has begun, a cancel comes too late.
    pub(crate) fn commit(self) -> Result<(), Error> {
        self.progress.check()?;
        let targets = self.targets.iter().cloned().enumerate();
        let earlier = targets.clone().rev().filter(|(_, target)| target.symlink_metadata().is_ok());
        let renames: Vec<[PathBuf; 2]> = earlier
            .map(|(index, target)| [target, self.hidden_path(index, "old")])
            .chain(targets.map(|(index, target)| [self.hidden_path(index, "new"), target]))
            .collect();
        for (done, [from, to]) in renames.iter().enumerate() {
            let Err(mut cause) = fs::rename(from, to) else { continue };
            let path = if from.starts_with(self.hidden.path()) { to } else { from };
            if renames[..done].iter().rev().any(|[from, to]| fs::rename(to, from).is_err()) {
                let kept = self.hidden.keep();
                cause = io::Error::other(format!(
                    "{cause}; the earlier files are in {}",
                    kept.display()
                ));
            }
            return Err(Error::Write { path: path.clone(), cause });
        }
        // The files are in place, so this is no failure: not every directory can be read or synced.
        _ = self.hidden.path().parent().map(|it| File::open(it).and_then(|it| it.sync_all()));
        Ok(())
    }

    /// Where the new or the old file of a target waits.
    fn hidden_path(&self, index: usize, age: &str) -> PathBuf {
        let name = self.targets[index].file_name().unwrap_or_default().to_string_lossy();
        self.hidden.path().join(format!("{index}-{name}.{age}"))
    }
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use super::*;

    #[test]
    fn a_cancel_or_a_failed_rename_leaves_the_earlier_files() {
        for cancels in [true, false] {
            let (directory, progress) = (tempfile::tempdir().unwrap(), Progress::new());
            let at = |name: &str| directory.path().join(name);
            fs::write(at("shard"), "old").unwrap();
            fs::write(at("index"), "old").unwrap();
            let mut batch = Batch::new(directory.path(), &progress).unwrap();
            let last = if cancels { "last" } else { "missing/last" };
            for name in ["shard", "fresh", last, "index"] {
                batch.add(&at(name), |it| it.write_all(b"new").map_err(Error::from_io)).unwrap();
            }
            if cancels {
                progress.cancel();
            }
            assert_eq!(matches!(batch.commit().unwrap_err(), Error::Cancelled), cancels);
            assert_eq!(["shard", "index"].map(|name| fs::read(at(name)).unwrap()), [b"old"; 2]);
            assert_eq!(fs::read_dir(directory.path()).unwrap().count(), 2);
        }
    }
}
