//! The steps that every format shares: open, detect, transpose, commit.

use std::path::Path;

use crate::error::Error;
use crate::format::is_named_gzip;
use crate::formats::detect;
use crate::formats::route::Route;
use crate::info::Info;
use crate::job::Job;
use crate::options::Options;
use crate::progress::Progress;
use crate::storage::input::Input;
use crate::storage::output::Output;
use crate::storage::source::{self, Source};
use crate::storage::spool;
use crate::storage::staging::Visibility;

/// Writes the transpose of the file `input` to `output`, in the same format unless
/// [`Options::to`] or the output's name asks for another.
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

/// [`transpose_file`], which another thread can watch and cancel through `progress`. That also
/// keeps the [notes](Progress::notes).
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
    unspelled_transpose(input.as_ref(), output.as_ref(), options, progress)
        .map_err(Error::spelled_for_rust)
}

/// Describes a file, and plans its transpose.
///
/// Of a binary file only the headers are read, but a PNG is read to its end, for its checksums. So
/// is a text table, a pipe or gzip.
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
/// Those of [`transpose_file`] that concern the input, the options or the
/// GPU.
pub fn inspect_file(input: impl AsRef<Path>, options: &Options) -> Result<Info, Error> {
    unspelled_inspect(input.as_ref(), options).map_err(Error::spelled_for_rust)
}

/// [`transpose_file_with_progress`], for a front end that spells options in its own way.
///
/// # Errors
///
/// The same, but with [`Error::UnspelledUsage`] for [`Error::Usage`].
pub fn unspelled_transpose(
    input: &Path,
    output: &Path,
    options: &Options,
    progress: &Progress,
) -> Result<(), Error> {
    progress.lock_notes().clear();
    detect::refuse_directory(input)?;
    // Reading a pipe uses it up, so what can be refused without that is refused first.
    let source = Source::open(input, progress)?;
    let mut output = Output::create(output, Visibility::Private, progress)?;
    if source.stored_file().is_some_and(|file| output.writes_into(file)) {
        return Err(Error::usage(format!(
            "{} is the input, and would be overwritten while it is read; \
             name a file as the output, which may be the input",
            output.path().display()
        )));
    }
    let job = Job::new(options, progress, output.directory())?;
    let job = output.join(job);
    let input = read(source, &job, Some(output.path()))?;
    Route::new(&job, &input, Some(output.path()))?.transpose(&job, &input, &mut output)?;
    output.commit()
}

/// [`inspect_file`], for a front end that spells options in its own way.
///
/// # Errors
///
/// The same, but with [`Error::UnspelledUsage`] for [`Error::Usage`].
pub fn unspelled_inspect(input: &Path, options: &Options) -> Result<Info, Error> {
    let progress = Progress::new();
    detect::refuse_directory(input)?;
    let source = Source::open(input, &progress)?;
    let job = Job::new(options, &progress, None)?;
    let input = read(source, &job, None)?;
    let route = Route::new(&job, &input, None)?;
    let arrays = route.describe(&job, &input)?;
    Ok(Info { format: route.from, arrays, notes: progress.notes() })
}

fn read(source: Source, job: &Job, output: Option<&Path>) -> Result<Input, Error> {
    spool::check_directory(job)?;
    source.into_input(job, detect::only_resembles_gzip, &|job, start| check(job, start, output))
}

fn check(job: &Job, input: &Input, output: Option<&Path>) -> Result<(), Error> {
    Route::new(job, input, output)?.describe(job, input).map(drop)
}

/// Transposes a file that is given as bytes, for tests and fuzzing. `name` stands for its path,
/// and only one in `.gz` is decompressed.
///
/// # Errors
///
/// Those of [`unspelled_transpose`].
pub fn transpose_bytes(name: &str, input: &[u8], options: &Options) -> Result<Vec<u8>, Error> {
    let (mut input, mut output) =
        (Input::from_bytes(Path::new(name), input.into()), Output::in_memory());
    let progress = Progress::new();
    let job = Job::new(options, &progress, None)?;
    if is_named_gzip(input.path()) {
        let check = |job: &Job, start: &Input| check(job, start, None);
        input = source::decompressed(input, &job, detect::only_resembles_gzip, &check)?;
    }
    Route::new(&job, &input, None)?.transpose(&job, &input, &mut output)?;
    Ok(output.into_bytes())
}
