//! Telling which format an input has.

use std::path::Path;
use std::{fs, io};

use super::foreign::{self, Foreign};
use super::handler::{Evidence, Method, Probe};
use super::registry::handler_of;
use crate::error::Error;
use crate::format::Format;
use crate::job::Job;
use crate::message::message;
use crate::options::{OptionName, Options};
use crate::remedy::Remedy;
use crate::storage::input::Input;

/// The format that the options give, or else the one with the strongest evidence. An input that
/// looks like none is raw, and one in a [foreign] format is refused.
pub(super) fn format_of(job: &Job, input: &Input) -> Result<Format, Error> {
    let index = Format::SafetensorsIndex;
    match job.options.format {
        Some(Format::Safetensors) if strongest(input, job.options)?.0 == index => return Ok(index),
        Some(format) => return Ok(format),
        None => {}
    }
    let (format, evidence) = strongest(input, job.options)?;
    if evidence < Evidence::Magic {
        refuse_foreign(job, input)?;
    }
    Ok(format)
}

/// Refuses an input in a foreign format, unless the options show that the user knows better.
fn refuse_foreign(job: &Job, input: &Input) -> Result<(), Error> {
    let options = job.options;
    let is_described = options.shape.is_some() && options.dtype.is_some();
    // An offset steps over a header, as of a WAV or FITS file, on purpose.
    if is_described && options.offset_bytes > 0 {
        return Ok(());
    }
    let Some(foreign) = Foreign::of(input)? else { return Ok(()) };
    // A raw file or a table may start with a few magic bytes by chance. A foreign file would hardly
    // have the size of the user's matrix as well.
    let has_other_size = || {
        let Method::Array(raw) = &handler_of(Format::Raw).method else { return false };
        matches!((raw.read)(job, input), Err(Error::WrongSize { .. }))
    };
    let may_be_chance =
        OptionName::Delimiter.is_given(options) || is_described && !has_other_size();
    if may_be_chance && !foreign.is_certain {
        return Ok(());
    }
    // A shape without `auto` that adds up to the whole file counts the header on purpose.
    let has_all_sides = options.shape.as_ref().is_some_and(|shape| shape.sides().is_some());
    if is_described && has_all_sides && !options.ignore_trailing && !has_other_size() {
        let name = foreign.name;
        job.note(
            input.path(),
            format!("it is in {name} format, and is read as raw, header and all"),
        );
        return Ok(());
    }
    Err(input.malformed(match is_described {
        false => foreign.reason(),
        true => message!(
            "{}; only if its header is meant to be part of the matrix, add {}",
            foreign.reason(),
            Remedy::Format(Format::Raw)
        ),
    }))
}

/// Refuses a directory, and says what it is if it is a Zarr store or holds a checkpoint.
pub(crate) fn refuse_directory(path: &Path) -> Result<(), Error> {
    if path == Path::new("-") || !path.is_dir() {
        return Ok(());
    }
    if let Some(reason) = foreign::reason_for_directory(path) {
        return Err(Error::malformed(path, reason));
    }
    let files = fs::read_dir(path).into_iter().flatten().flatten().map(|entry| entry.path());
    let is_index =
        |file: &_| Format::by_extension(Path::new(file)) == Some(Format::SafetensorsIndex);
    // Reading any other directory gives the system's own error.
    let Some(index) = files.filter(is_index).max() else { return Ok(()) };
    let reason = format!("it is a directory; name the checkpoint's index, {}", index.display());
    Err(Error::Read {
        path: path.into(),
        cause: io::Error::new(io::ErrorKind::IsADirectory, reason),
    })
}

/// Whether an input that starts with gzip's magic bytes does so only by chance.
pub(crate) fn only_resembles_gzip(input: &Input, options: &Options) -> Result<bool, Error> {
    Ok(strongest(input, options)?.1 == Evidence::Structure)
}

/// The first of these formats that the input's contents look like at all, whatever the options say.
pub(super) fn resembled(input: &Input, formats: &[Format]) -> Result<Option<Format>, Error> {
    let probe = Probe { input, head: &input.head()?, options: &Options::default() };
    for &format in formats {
        if (handler_of(format).evidence)(&probe)? > Evidence::None {
            return Ok(Some(format));
        }
    }
    Ok(None)
}

fn strongest(input: &Input, options: &Options) -> Result<(Format, Evidence), Error> {
    let probe = Probe { input, head: &input.head()?, options };
    // A name in .raw says little: PLINK gives it to a text table.
    let named = Format::by_extension(input.path()).filter(|&named| named != Format::Raw);
    let mut best = (Format::Raw, Evidence::None);
    for &format in Format::ALL {
        let by_name = Evidence::Name.when(named == Some(format));
        let evidence = (handler_of(format).evidence)(&probe)?.max(by_name);
        if evidence > best.1 {
            best = (format, evidence);
        }
    }
    Ok(best)
}
