//! The `.bim` and `.fam` beside a `.bed`, which have a line for each variant and for each sample.
//!
//! They are the same in both modes. PLINK finds them by name, so the output needs its own pair.

use std::fmt;
use std::io::{self, BufRead, Write};
use std::path::{Path, PathBuf};

use crate::error::Error;
use crate::format::is_named_gzip;
use crate::job::Job;
use crate::storage::input::Input;
use crate::storage::output::Output;
use crate::storage::staging::Visibility;

pub(super) struct Sidecar {
    file: Input,
    extension: &'static str,
    /// What it lists, in the plural.
    items: &'static str,
    pub(super) count: usize,
}

impl Sidecar {
    pub(super) fn open(
        job: &Job,
        bed: &Input,
        extension: &'static str,
        items: &'static str,
    ) -> Result<Sidecar, Error> {
        let path = path_beside(bed.path(), extension);
        let file = Input::open_if_present(&path)?.ok_or_else(|| {
            bed.malformed(format!(
                "{}, which lists its {items}, is missing; a .bed has no shape without its .bim \
                 and .fam, so copy or link them beside it",
                path.display()
            ))
        })?;
        // The lines of such a file would be miscounted, and its size might still fit.
        if file.head()?.contains(&0) {
            return Err(bed.malformed(format!(
                "{} is not plain text; decompress it, or if it is UTF-16, save it as UTF-8",
                path.display()
            )));
        }
        Ok(Sidecar { count: count_lines(job, &file)?, file, extension, items })
    }

    /// A copy for the `.bed` at this path, yet to be committed, unless it has an equal one.
    pub(super) fn copy_beside(&self, job: &Job, bed: &Path) -> Result<Option<Output>, Error> {
        let path = path_beside(bed, self.extension);
        let refuse = |reason| Error::Write { path: path.clone(), cause: io::Error::other(reason) };
        if path == bed {
            return Err(refuse(format!("a .bed's {} go there; name the output .bed", self.items)));
        }
        let Some(earlier) = Input::open_if_present(&path)? else {
            let mut copy = Output::create(&path, Visibility::Private, job.progress)?;
            copy.check_space(self.file.len())?;
            read_through(job, &self.file, |bytes| copy.write_all(bytes).map_err(Error::from_io))?;
            return Ok(Some(copy));
        };
        if !are_equal(job, &self.file, &earlier)? {
            return Err(refuse(format!(
                "it differs from {}, which the output needs under this name; remove it, or choose \
                 another name for the output",
                self.file.path().display()
            )));
        }
        Ok(None)
    }
}

impl fmt::Display for Sidecar {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {} in {}", self.count, self.items, self.file.path().display())
    }
}

/// `a.fam` for `a.bed` or `a.bed.gz`, or `a.FAM` if only that exists.
fn path_beside(bed: &Path, extension: &str) -> PathBuf {
    let bed = if is_named_gzip(bed) { &bed.with_extension("") } else { bed };
    let lower = bed.with_extension(extension);
    let upper = bed.with_extension(extension.to_ascii_uppercase());
    if !lower.exists() && upper.exists() { upper } else { lower }
}

/// As in PLINK 1.9, blank lines and those that start with `#` do not count.
fn count_lines(job: &Job, file: &Input) -> Result<usize, Error> {
    let (mut count, mut line_has_begun) = (0, false);
    read_through(job, file, |mut bytes| {
        loop {
            if !line_has_begun {
                bytes = bytes.trim_ascii_start();
                let Some(&first) = bytes.first() else { return Ok(()) };
                count += usize::from(first != b'#');
            }
            let end = memchr::memchr2(b'\n', b'\r', bytes);
            line_has_begun = end.is_none();
            let Some(end) = end else { return Ok(()) };
            bytes = &bytes[end..];
        }
    })?;
    Ok(count)
}

fn are_equal(job: &Job, file: &Input, other: &Input) -> Result<bool, Error> {
    let (mut offset_bytes, mut are_equal) = (0, file.len() == other.len());
    read_through(job, file, |bytes| {
        are_equal = are_equal && bytes == other.read(offset_bytes, bytes.len())?;
        offset_bytes += bytes.len() as u64;
        Ok(())
    })?;
    Ok(are_equal)
}

fn read_through(
    job: &Job,
    file: &Input,
    mut take: impl FnMut(&[u8]) -> Result<(), Error>,
) -> Result<(), Error> {
    let mut reader = file.reader(0);
    while let bytes @ [_, ..] = reader.fill_buf().map_err(|cause| file.error(cause))? {
        job.progress.check()?;
        take(bytes)?;
        let len = bytes.len();
        reader.consume(len);
    }
    Ok(())
}
