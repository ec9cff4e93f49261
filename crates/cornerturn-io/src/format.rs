//! Telling formats apart, and finding the module for each.

use std::fmt;
use std::path::Path;
use std::str::FromStr;

use crate::formats::{bed, foreign, netpbm, npy, png, raw, safetensors};
use crate::input::Input;
use crate::job::Job;
use crate::output::Output;
use crate::{ArrayInfo, Device, Error, Options, ParseError, table};

/// A file format. The output always has the input's.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Format {
    /// NumPy's `.npy`, versions 1 to 3.
    Npy,
    /// Elements in row-major order, and nothing else.
    Raw,
    /// Netpbm images, P1 to P6.
    Pnm,
    /// PNG images.
    Png,
    /// Text tables whose separator is a comma, or anything else but a tab.
    Csv,
    /// Text tables whose separator is a tab.
    Tsv,
    /// PLINK 1 genotypes.
    Bed,
    /// Named tensors in a safetensors file.
    Safetensors,
}

/// Each format's name, which is also an extension, and its other extensions.
const NAMES: [(Format, &str, &[&str]); 8] = [
    (Format::Npy, "npy", &[]),
    (Format::Raw, "raw", &[]),
    (Format::Pnm, "pnm", &["pbm", "pgm", "ppm", "pam", "pfm"]),
    (Format::Png, "png", &["apng"]),
    (Format::Csv, "csv", &[]),
    (Format::Tsv, "tsv", &[]),
    (Format::Bed, "bed", &[]),
    (Format::Safetensors, "safetensors", &[]),
];

/// What [`Format`] parses.
pub fn format_names() -> impl Iterator<Item = &'static str> {
    NAMES.into_iter().map(|(_, name, _)| name)
}

pub(crate) fn is_named_gzip(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("gz"))
}

impl Format {
    /// The format of `input`, having checked that no option is meant for another.
    pub(crate) fn of(input: &Input, options: &Options) -> Result<Format, Error> {
        let format = match options.format {
            Some(format) => format,
            None => Format::detect(input, options)?,
        };
        format.check_options(input, options).map(|()| format)
    }

    fn detect(input: &Input, options: &Options) -> Result<Format, Error> {
        let (head, named) = (input.head()?, Format::by_extension(input.path()));
        let by_content = [
            (Format::Npy, npy::recognises as fn(&[u8]) -> bool),
            (Format::Png, png::recognises),
            (Format::Bed, bed::recognises),
            (Format::Safetensors, safetensors::recognises),
            (Format::Pnm, netpbm::recognises),
        ];
        let by_content = by_content.into_iter().find(|(_, recognises)| recognises(&head));
        // Netpbm's magic is also a likely first cell.
        let is_table = named.is_some_and(Format::is_table) || options.delimiter.is_some();
        let by_content =
            by_content.map(|(format, _)| format).filter(|&it| it != Format::Pnm || !is_table);
        let by_text = || match options.delimiter {
            _ if options.shape.is_some() || options.dtype.is_some() => None,
            Some(delimiter) => Some(if delimiter == '\t' { Format::Tsv } else { Format::Csv }),
            None => table::recognises(&head),
        };
        // A name in .raw says little: PLINK gives it to a text table.
        let named = named.filter(|&named| named != Format::Raw);
        Ok(by_content.or(named).or_else(by_text).unwrap_or(Format::Raw))
    }

    fn by_extension(path: &Path) -> Option<Format> {
        let path = if is_named_gzip(path) { Path::new(path.file_stem()?) } else { path };
        let extension = path.extension()?.to_str()?.to_ascii_lowercase();
        let named = |(_, name, others): &(_, &str, &[&str])| {
            *name == extension || others.contains(&&*extension)
        };
        NAMES.into_iter().find(named).map(|(format, ..)| format)
    }

    fn is_table(self) -> bool {
        matches!(self, Format::Csv | Format::Tsv)
    }

    fn check_options(self, input: &Input, options: &Options) -> Result<(), Error> {
        let raw = (self == Format::Raw, "raw files; leave it out, or add --format raw");
        let table = (self.is_table(), "text tables; leave it out, or add --format csv");
        let tensors = (self == Format::Safetensors, "safetensors files; leave it out");
        let arrays = matches!(self, Format::Npy | Format::Raw | Format::Safetensors);
        let arrays = (arrays, "npy, raw and safetensors files; leave it out");
        let binary = (!self.is_table(), "binary formats; leave it out");
        let rules = [
            ("--shape", options.shape.is_some(), raw),
            ("--dtype", options.dtype.is_some(), raw),
            ("--bit-order", options.bit_order.is_some(), raw),
            ("--word-bits", options.word_bits.is_some(), raw),
            ("--offset", options.offset_bytes > 0, raw),
            ("--delimiter", options.delimiter.is_some(), table),
            ("--skip-rows", options.skip_rows > 0, table),
            ("--fill", options.fill.is_some(), table),
            ("--no-quotes", options.no_quotes, table),
            ("--tensor", !options.tensors.is_empty(), tensors),
            // Any matrix may be asked for what it gets anyway.
            ("--axes", options.axes_for(input, 2).ok() != Some(vec![1, 0]), arrays),
            ("--device cuda", options.device != Device::Cpu, binary),
        ];
        match rules.into_iter().find(|&(_, is_given, (applies, _))| is_given && !applies) {
            None => Ok(()),
            Some((option, _, (_, owners))) => Err(Error::Usage(format!(
                "{} is in {self} format, and {option} is for {owners}",
                input.path().display()
            ))),
        }
    }

    /// Checks that the output's name does not promise another format. Which kind of table it is to
    /// be is checked once its separator is known.
    pub(crate) fn check_output(self, input: &Input, output: &Path) -> Result<(), Error> {
        let named = match Format::by_extension(output) {
            None if foreign::is_named(output) => "a format that cornerturn does not write".into(),
            None => return Ok(()),
            Some(named) if named == self || named.is_table() && self.is_table() => return Ok(()),
            Some(Format::Raw)
                if Format::by_extension(input.path()) == Some(Format::Raw) && self.is_table() =>
            {
                return Ok(());
            }
            Some(named) => format!("the {named} format"),
        };
        Err(Error::Usage(format!(
            "{} names {named}, but the output has the input's, {self}; choose another extension",
            output.display()
        )))
    }

    pub(crate) fn describe(self, job: &Job, input: &Input) -> Result<Vec<ArrayInfo>, Error> {
        match self {
            Format::Npy => npy::contents(input, job.options)?.describe(job, input),
            Format::Raw => raw::contents(input, job.options)?.describe(job, input),
            Format::Pnm => netpbm::describe(job, input),
            Format::Png => png::describe(job, input),
            Format::Csv | Format::Tsv => table::describe(job, input, self),
            Format::Bed => bed::describe(job, input),
            Format::Safetensors => safetensors::describe(job, input),
        }
    }

    pub(crate) fn transpose(
        self,
        job: &Job,
        input: &Input,
        output: &mut Output,
    ) -> Result<(), Error> {
        job.progress.begin("transposing", input.len());
        match self {
            Format::Npy => npy::contents(input, job.options)?.transpose(job, input, output),
            Format::Raw => raw::contents(input, job.options)?.transpose(job, input, output),
            Format::Pnm => netpbm::transpose(job, input, output),
            Format::Png => png::transpose(job, input, output),
            Format::Csv | Format::Tsv => table::transpose(job, input, self, output),
            Format::Bed => bed::transpose(job, input, output),
            Format::Safetensors => safetensors::transpose(job, input, output),
        }
    }
}

impl FromStr for Format {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        let format =
            NAMES.into_iter().find(|&(_, name, _)| name == text).map(|(format, ..)| format);
        format.ok_or(ParseError("npy, raw, pnm, png, csv, tsv, bed or safetensors"))
    }
}

impl fmt::Display for Format {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(NAMES.iter().find(|(format, ..)| format == self).expect("each has a name").1)
    }
}
