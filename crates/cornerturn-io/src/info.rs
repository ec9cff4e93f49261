//! Describing a file and the plan for it.

use std::path::Path;

use crate::input::Source;
use crate::job::Job;
use crate::{Error, Format, Options, Progress};

/// What [`transpose_file`](crate::transpose_file) would find in a file, and what it would do.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Info {
    /// The file's format.
    pub format: Format,
    /// Its arrays. Only Netpbm and safetensors files can have more than one.
    pub arrays: Vec<ArrayInfo>,
}

/// One array, image or table of a file.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ArrayInfo {
    /// What tells it from the file's other arrays.
    pub name: Option<String>,
    /// Its shape.
    pub shape: Vec<usize>,
    /// The shape of its result.
    pub output_shape: Vec<usize>,
    /// Its element, in words that may change in any release.
    pub element: String,
    /// Its size.
    pub bytes: u64,
    /// How it would be written to a plain file, in one or more lines that may change in any
    /// release.
    pub plan: String,
}

/// Describes a file, and plans its transpose.
///
/// Of a binary file only the headers are read. A text table, a pipe or gzip is read to its end.
///
/// ```
/// use cornerturn_io::{Format, Options, inspect_file};
///
/// # let directory = tempfile::tempdir()?;
/// # let path = directory.path().join("table.csv");
/// std::fs::write(&path, "a,b,c\n1,2,3\n")?;
/// let info = inspect_file(&path, &Options::default())?;
/// assert_eq!(info.format, Format::Csv);
/// assert_eq!(info.arrays[0].output_shape, [3, 2]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
///
/// # Errors
///
/// Those of [`transpose_file`](crate::transpose_file) that concern the input, the options or the
/// GPU.
pub fn inspect_file(input: impl AsRef<Path>, options: &Options) -> Result<Info, Error> {
    let progress = Progress::new();
    let source = Source::open(input.as_ref(), &progress)?;
    let job = Job::new(options, &progress, None)?;
    let input = source.into_input(&job)?;
    let format = Format::of(&input, options)?;
    Ok(Info { format, arrays: format.describe(&job, &input)? })
}
