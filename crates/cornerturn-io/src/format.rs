//! Telling formats apart, and what each tells the engine.

use std::fmt;
use std::path::Path;
use std::str::FromStr;

use cornerturn::Layout;

use crate::input::Input;
use crate::{Error, Options, ParseError, npy, raw};

/// A file format. The output always has the input's.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Format {
    /// NumPy's `.npy`, versions 1 to 3.
    Npy,
    /// Elements in row-major order, and nothing else.
    Raw,
}

/// A file's contents as a transpose of bytes.
pub(crate) struct Contents {
    /// Where the array starts in the input. It runs to the end.
    pub(crate) offset_bytes: u64,
    pub(crate) layout: Layout,
    pub(crate) shape: Vec<usize>,
    /// The order of the result's axes.
    pub(crate) axes: Vec<usize>,
    /// The element, in words.
    pub(crate) element: String,
    /// What comes before the array in the output.
    pub(crate) output_header: Vec<u8>,
}

/// The width of an element, in words.
pub(crate) fn in_words(bytes: usize) -> String {
    format!("{bytes} byte{}", if bytes == 1 { "" } else { "s" })
}

impl Format {
    /// The format of `input`, having checked that no option contradicts it.
    pub(crate) fn of(input: &mut Input, options: &Options) -> Result<Format, Error> {
        let has_magic = input.starts_with(npy::MAGIC)?;
        let name = input.path().display();
        let by_content = has_magic.then_some(Format::Npy);
        let format = options.format.or(by_content).or(Format::by_extension(input.path()));
        let format = format.unwrap_or(Format::Raw);

        let describes = options.shape.is_some()
            || options.dtype.is_some()
            || options.bit_order.is_some()
            || options.word_bits.is_some()
            || options.offset_bytes > 0;
        if format != Format::Raw && describes {
            return Err(Error::Usage(format!(
                "{name} is in {format} format, which has its own shape and type; leave out \
                 the options for raw files, or add --format raw"
            )));
        }
        Ok(format)
    }

    /// Checks that the output's name does not promise another format.
    pub(crate) fn check_output(self, output: &Path) -> Result<(), Error> {
        if output.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("gz")) {
            let name = output.display();
            return Err(Error::Usage(format!(
                "{name}: the output is not compressed; write to - and pipe it to gzip"
            )));
        }
        match Format::by_extension(output) {
            Some(named) if named != self => Err(Error::Usage(format!(
                "{} names the {named} format, but the output has the input's, {self}; \
                 choose another extension",
                output.display()
            ))),
            _ => Ok(()),
        }
    }

    fn by_extension(path: &Path) -> Option<Format> {
        path.extension()?.to_str()?.to_ascii_lowercase().parse().ok()
    }

    pub(crate) fn describe(self, input: &mut Input, options: &Options) -> Result<Contents, Error> {
        match self {
            Format::Npy => npy::describe(input, options),
            Format::Raw => raw::describe(input, options),
        }
    }
}

impl FromStr for Format {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        match text {
            "npy" => Ok(Format::Npy),
            "raw" => Ok(Format::Raw),
            _ => Err(ParseError("npy or raw")),
        }
    }
}

impl fmt::Display for Format {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Format::Npy => "npy",
            Format::Raw => "raw",
        })
    }
}
