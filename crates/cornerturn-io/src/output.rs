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
        // Opening what is there also refuses a directory, and a file that may not be written.
        let permissions = match File::options().write(true).open(path) {
            Ok(file) => match file.metadata()? {
                metadata if metadata.is_file() => Some(metadata.permissions()),
                _ => return Ok(Output::Stream(Box::new(file))),
            },
            Err(error) if error.kind() == io::ErrorKind::NotFound => None,
            Err(error) => return Err(error),
        };

        let target = follow_links(path);
        let temporary = tempfile::Builder::new()
            .prefix(".cornerturn-")
            // Unlike tempfile's own 0600, this gives the mode of any new file.
            .make_in(directory_of(&target), |name| File::create_new(name))?;
        if let Some(permissions) = permissions {
            temporary.as_file().set_permissions(permissions)?;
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

/// Where a symbolic link leads, even if nothing is there yet.
fn follow_links(path: &Path) -> PathBuf {
    let step = |link: &PathBuf| Some(directory_of(link).join(fs::read_link(link).ok()?));
    let chain = std::iter::successors(Some(path.to_owned()), step).take(MOST_LINKS + 1);
    chain.last().expect("the chain starts with the path")
}

fn directory_of(path: &Path) -> &Path {
    path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."))
}
