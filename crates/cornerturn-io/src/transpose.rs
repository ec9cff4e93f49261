//! The steps that every format shares: open, detect, transpose, commit.

use std::path::Path;

use crate::input::{Input, Source};
use crate::job::Job;
use crate::output::{Output, Visibility};
use crate::{Error, Format, Options, Progress};

/// Writes the transpose of the file `input` to `output`, in the same format.
///
/// The output appears whole or not at all, so it may be the input. `-` is standard input or
/// standard output. gzip is decompressed, and an output whose name ends in `.gz` is compressed.
/// The [crate's page](crate) has an example.
///
/// # Errors
///
/// See [`Error`]. A missing GPU is an error, and never a reason to use the CPU instead.
pub fn transpose_file(
    input: impl AsRef<Path>,
    output: impl AsRef<Path>,
    options: &Options,
) -> Result<(), Error> {
    transpose_file_with_progress(input, output, options, &Progress::new())
}

/// [`transpose_file`], which another thread can watch and cancel through `progress`.
///
/// ```
/// use cornerturn_io::{Error, Options, Progress, transpose_file_with_progress};
///
/// # let directory = tempfile::tempdir()?;
/// # let path = directory.path().join("table.csv");
/// std::fs::write(&path, "a,b,c\n1,2,3\n")?;
/// let progress = Progress::new();
/// progress.cancel(); // usually a clone, on another thread
/// let outcome = transpose_file_with_progress(&path, &path, &Options::default(), &progress);
/// assert!(matches!(outcome, Err(Error::Cancelled)));
/// assert_eq!(std::fs::read_to_string(&path)?, "a,b,c\n1,2,3\n");
/// # Ok::<(), std::io::Error>(())
/// ```
///
/// # Errors
///
/// Those of [`transpose_file`], and [`Error::Cancelled`].
pub fn transpose_file_with_progress(
    input: impl AsRef<Path>,
    output: impl AsRef<Path>,
    options: &Options,
    progress: &Progress,
) -> Result<(), Error> {
    // Reading a pipe uses it up, so what can be refused without that is refused first.
    let source = Source::open(input.as_ref(), progress)?;
    let mut output = Output::create(output.as_ref(), Visibility::Private, progress)?;
    if source.stored_file().is_some_and(|file| output.writes_into(file)) {
        return Err(Error::Usage(format!(
            "{} is the input, and would be overwritten while it is read; \
             name a file as the output, which may be the input",
            output.path().display()
        )));
    }
    let job = Job::new(options, progress, output.directory())?;

    let input = source.into_input(&job)?;
    let format = Format::of(&input, options)?;
    format.check_output(&input, output.path())?;
    format.transpose(&job, &input, &mut output)?;
    output.commit()
}

/// Transposes a file that is given as bytes, for tests and fuzzing. `name` stands for its path.
///
/// # Errors
///
/// Those of [`transpose_file`].
pub fn transpose_bytes(name: &str, input: &[u8], options: &Options) -> Result<Vec<u8>, Error> {
    let (input, mut output) =
        (Input::from_bytes(Path::new(name), input.into()), Output::in_memory());
    let progress = Progress::new();
    let job = Job::new(options, &progress, None)?;
    Format::of(&input, options)?.transpose(&job, &input, &mut output)?;
    Ok(output.into_bytes())
}
