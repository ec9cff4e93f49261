//! The output: a file that appears whole or not at all.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;

/// The most symbolic links that Linux follows.
const MOST_LINKS: usize = 40;

pub(crate) enum Output {
    /// Written beside `target`, and renamed over it when it is whole. Dropping it removes it.
    Beside { temporary: NamedTempFile, target: PathBuf },
    /// A device or a pipe, which must be written to and not replaced.
    Stream(Box<dyn Write>),
}

impl Output {
    /// Prepares to write to `path`, or to standard output for `-`.
    pub(crate) fn create(path: &Path) -> io::Result<Output> {
        if path == Path::new("-") {
            return Ok(Output::Stream(Box::new(io::stdout().lock())));
        }
        let chain = links_from(path);
        // `/dev/stdout` and its like name an open file, whose holder would never see a new one.
        let names_descriptor = chain.iter().any(|link| {
            let directory = directory_of(link).canonicalize().unwrap_or_default();
            directory.ends_with("fd")
                && (directory.starts_with("/proc") || directory.starts_with("/dev"))
        });
        // Opening what is there also refuses a directory, and a file that may not be written.
        let earlier = match File::options().write(true).append(names_descriptor).open(path) {
            Ok(file) => match file.metadata()? {
                metadata if metadata.is_file() && !names_descriptor => Some(metadata),
                _ => return Ok(Output::Stream(Box::new(file))),
            },
            Err(error) if error.kind() == io::ErrorKind::NotFound => None,
            Err(error) => return Err(error),
        };

        let target = chain.into_iter().next_back().expect("the chain starts with the path");
        let temporary = tempfile::Builder::new()
            .prefix(".cornerturn-")
            // Unlike tempfile's own 0600, this gives the mode of any new file.
            .make_in(directory_of(&target), |name| File::create_new(name))?;
        if let Some(earlier) = earlier {
            #[cfg(unix)]
            {
                use std::os::unix::fs::{MetadataExt, fchown};
                // Only root may give a file away, but its owner may keep the group.
                _ = fchown(temporary.as_file(), None, Some(earlier.gid()));
                _ = fchown(temporary.as_file(), Some(earlier.uid()), None);
            }
            temporary.as_file().set_permissions(earlier.permissions())?;
        }
        Ok(Output::Beside { temporary, target })
    }

    /// Writes all of the output, and puts it in place.
    pub(crate) fn finish(self, parts: &[&[u8]]) -> io::Result<()> {
        match self {
            Output::Stream(mut stream) => {
                parts.iter().try_for_each(|part| stream.write_all(part))?;
                stream.flush()
            }
            Output::Beside { temporary, target } => {
                let mut file = temporary.as_file();
                parts.iter().try_for_each(|part| file.write_all(part))?;
                // Or a crash could leave the new name on a file whose data never reached the disk.
                file.sync_all()?;
                temporary.persist(target)?;
                Ok(())
            }
        }
    }
}

/// `path`, and each place that its symbolic links lead to, even if nothing is there yet.
fn links_from(path: &Path) -> Vec<PathBuf> {
    let step = |link: &PathBuf| Some(directory_of(link).join(fs::read_link(link).ok()?));
    std::iter::successors(Some(path.to_owned()), step).take(MOST_LINKS + 1).collect()
}

fn directory_of(path: &Path) -> &Path {
    path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."))
}
