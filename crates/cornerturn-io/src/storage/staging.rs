//! Making a file appear whole or not at all.
//!
//! It is written in its target's directory, synced, and renamed over the target. Where the system
//! allows, it has no name until then, so that not even `kill -9` leaves it behind.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use tempfile::{Builder, NamedTempFile, TempPath};

use super::os;
use crate::error::Error;
use crate::progress::Progress;

/// The most symbolic links that Linux follows.
const MOST_LINKS: usize = 40;

/// Whether other processes must be able to open the file while it is written.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Visibility {
    Private,
    Shared,
}

/// A file that is being written, and the path that it is to get. Dropping it removes the file.
pub(crate) struct Staging {
    name: Option<TempPath>,
    target: PathBuf,
    /// What the file could not take over from the one that it replaces, such as its group.
    pub(super) not_kept: Vec<String>,
}

impl Staging {
    /// An empty file, with the access rights of the `earlier` one or of any new one.
    pub(super) fn create(
        target: PathBuf,
        earlier: Option<File>,
        visibility: Visibility,
    ) -> io::Result<(File, Staging)> {
        // Another thread may change the working directory before the commit.
        let target = std::path::absolute(target)?;
        let directory = directory_of(&target);
        // Unlike tempfile's own 0600, these options give the mode of any new file.
        let mut options = File::options();
        options.write(true);
        if earlier.is_some() {
            // Whoever opened it now could read it later, whatever its mode is by then.
            os::make_private(&mut options);
        }
        let nameless =
            (visibility == Visibility::Private).then(|| os::create_nameless(directory, &options));
        let (file, name) = match nameless.flatten() {
            Some(file) => (file, None),
            None => {
                let create = |name: &Path| options.create_new(true).open(name);
                let (file, name) = with_fresh_name(directory, create)?.into_parts();
                (file, Some(name))
            }
        };
        let not_kept =
            earlier.map_or(Ok(Vec::new()), |earlier| os::keep_access(&file, &earlier))?;
        Ok((file, Staging { name, target, not_kept }))
    }

    pub(super) fn directory(&self) -> &Path {
        directory_of(&self.target)
    }

    /// Where the file is until it is committed, if it has a name.
    pub(super) fn path(&self) -> Option<&Path> {
        self.name.as_deref()
    }

    pub(super) fn commit(
        self,
        file: &File,
        may_replace: bool,
        progress: &Progress,
    ) -> io::Result<()> {
        // Without this, a crash could leave the new name on a file whose data never reached the disk.
        file.sync_all()?;
        progress.check().map_err(Error::into_io)?;
        let directory = directory_of(&self.target);
        match self.name {
            Some(name) if may_replace => name.persist(&self.target)?,
            Some(name) => name.persist_noclobber(&self.target)?,
            None if !may_replace => os::give_name(file, &self.target)?,
            None if os::give_name(file, &self.target).is_ok() => {}
            // A link cannot replace a file, so this takes two steps.
            None => with_fresh_name(directory, |name| os::give_name(file, name))?
                .into_temp_path()
                .persist(&self.target)?,
        }
        // The output is in place, so this is no failure: not every directory can be read or synced.
        _ = File::open(directory).and_then(|directory| directory.sync_all());
        Ok(())
    }
}

pub(super) fn with_fresh_name<T>(
    directory: &Path,
    make: impl FnMut(&Path) -> io::Result<T>,
) -> io::Result<NamedTempFile<T>> {
    Builder::new().prefix(".cornerturn-").make_in(directory, make)
}

/// Where the symbolic links from `path` end, even if nothing is there yet. `None` stands for
/// `/dev/stdout` and its like, which name an open file whose holder would never see a new one.
pub(super) fn target_of(path: &Path) -> Option<PathBuf> {
    let mut chain = links_from(path);
    let names_descriptor = chain.iter().any(|link| {
        let directory = directory_of(link).canonicalize().unwrap_or_default();
        directory.ends_with("fd")
            && (directory.starts_with("/proc") || directory.starts_with("/dev"))
    });
    chain.pop().filter(|_| !names_descriptor)
}

/// `path`, and each path that its symbolic links lead through.
pub(crate) fn links_from(path: &Path) -> Vec<PathBuf> {
    let step = |link: &PathBuf| Some(directory_of(link).join(fs::read_link(link).ok()?));
    std::iter::successors(Some(path.to_owned()), step).take(MOST_LINKS + 1).collect()
}

pub(crate) fn directory_of(path: &Path) -> &Path {
    path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."))
}
