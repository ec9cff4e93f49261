//! From the input's format to the output's: checking what was asked for, and calling the handlers.

use std::path::Path;

use super::contents::Contents;
use super::handler::{ArrayMethod, Method};
use super::registry::handler_of;
use super::{detect, foreign};
use crate::dtype::Dtype;
use crate::error::Error;
use crate::format::{Format, is_named_gzip, listed};
use crate::info::ArrayInfo;
use crate::job::Job;
use crate::message::message;
use crate::options::{OptionName, Options};
use crate::remedy::Remedy;
use crate::storage::input::Input;
use crate::storage::output::Output;

/// The formats of an input and of its output, which fit the options and each other.
#[derive(Clone, Copy)]
pub(crate) struct Route {
    pub(crate) from: Format,
    to: Format,
}

impl Route {
    /// `output` is the output's name, if there is one.
    pub(crate) fn new(job: &Job, input: &Input, output: Option<&Path>) -> Result<Route, Error> {
        let from = detect::format_of(job, input)?;
        check_options(from, input, job.options)?;
        // Of two formats that hold one plain array, the output's name may choose the other.
        let named = output.and_then(Format::by_extension);
        let implied = named.filter(|&to| array_method(from).and(array_method(to)).is_some());
        let route = Route { from, to: job.options.to.or(implied).unwrap_or(from) };
        if let Some(output) = output {
            route.check_name(job, input, output)?;
        }
        Ok(route)
    }

    /// Checks that the output's name does not promise another format. Which kind of table it is to
    /// be is checked once its separator is known.
    fn check_name(self, job: &Job, input: &Input, output: &Path) -> Result<(), Error> {
        let (to, is_chosen) = (self.to, job.options.to.is_some());
        let named = match Format::by_extension(output) {
            None if to == Format::SafetensorsIndex
                && output.extension() == Some("json".as_ref()) =>
            {
                return Ok(());
            }
            None if foreign::is_named(output) => "a format that cornerturn does not write".into(),
            None if to == Format::Npy && !is_chosen && suggests_raw(input.path(), output) => {
                let advice = message!("for the elements alone, add {}", Remedy::To(Format::Raw));
                job.note(output, message!("it has an npy header, as the input does; {}", advice));
                return Ok(());
            }
            None => return Ok(()),
            Some(named) if named == to || named.is_table() && to.is_table() => return Ok(()),
            // PLINK names a table .raw, and UCSC one .bed. The output may keep such a name.
            named if to.is_table() && named == Format::by_extension(input.path()) => return Ok(()),
            Some(named) => format!("the {named} format"),
        };
        let actual = match is_chosen {
            true => message!("{} is {to}", OptionName::To),
            false => message!("the output has the input's, {to}"),
        };
        Err(Error::usage(message!(
            "{} names {named}, but {}; choose another extension",
            output,
            actual
        )))
    }

    pub(crate) fn describe(self, job: &Job, input: &Input) -> Result<Vec<ArrayInfo>, Error> {
        match &handler_of(self.from).method {
            Method::Own { describe, .. } => describe(job, input),
            Method::Array(_) => Ok(vec![self.array(job, input)?.0.describe(job)?]),
        }
    }

    pub(crate) fn transpose(
        self,
        job: &Job,
        input: &Input,
        output: &mut Output,
    ) -> Result<(), Error> {
        match &handler_of(self.from).method {
            Method::Own { transpose, .. } => {
                job.progress.begin("transposing", input.len());
                transpose(job, input, output)
            }
            Method::Array(_) => {
                let (contents, header) = self.array(job, input)?;
                job.progress.begin("transposing", contents.input.len());
                contents.write(job, &header, output)
            }
        }
    }

    /// The input's one array, and what comes before its result in the output.
    pub(crate) fn array(self, job: &Job, input: &Input) -> Result<(Contents, Vec<u8>), Error> {
        let method_of = |format| {
            array_method(format).ok_or_else(|| {
                let plain = Format::ALL.iter().copied().filter(|&it| array_method(it).is_some());
                let (plain, path) = (listed(plain, "and"), input.path());
                Error::usage(match format == self.from {
                    true => message!(
                        "{} is in {format} format, and only {plain} can be transposed in parts",
                        path
                    ),
                    false => {
                        message!("{} is {format}, and only {plain} can be chosen", OptionName::To)
                    }
                })
            })
        };
        let (reader, writer) = (method_of(self.from)?, method_of(self.to)?);
        let contents = (reader.read)(job, input)?;
        let header = (writer.header)(job, &contents)?;
        Ok((contents, header))
    }
}

/// Whether the output has an extension that programs give to bare samples, and the input another.
fn suggests_raw(input: &Path, output: &Path) -> bool {
    let is_usual = |extension: &str| {
        ["bin", "binary", "dat", "data", "img", "pcm"].contains(&extension)
            || extension.parse::<Dtype>().is_ok()
    };
    let extension = last_extension(output);
    extension != last_extension(input) && extension.is_some_and(|it| is_usual(&it))
}

/// In lower case, and apart from `.gz`.
fn last_extension(path: &Path) -> Option<String> {
    let path = if is_named_gzip(path) { Path::new(path.file_stem()?) } else { path };
    Some(path.extension()?.to_str()?.to_ascii_lowercase())
}

fn array_method(format: Format) -> Option<&'static ArrayMethod> {
    let Method::Array(method) = &handler_of(format).method else { return None };
    Some(method)
}

/// Refuses an option that is meant for other formats. One that no format lists is for all.
fn check_options(format: Format, input: &Input, options: &Options) -> Result<(), Error> {
    for &name in OptionName::ALL.iter().filter(|name| name.is_given(options)) {
        let owners: Vec<Format> =
            Format::ALL.iter().copied().filter(|&format| takes(format, name)).collect();
        if owners.is_empty() || owners.contains(&format) {
            continue;
        }
        // Any bytes may be raw, and any text a table, whatever its name and its first bytes.
        let other_reading = match options.format {
            Some(_) => None,
            None if owners.contains(&Format::Raw) && !owners.contains(&Format::Npy) => {
                Some(Format::Raw)
            }
            None => detect::resembled(input, &owners)?,
        };
        let alternative = other_reading.map(|it| message!(", or add {}", Remedy::Format(it)));
        let cause = match (name, format) {
            (OptionName::Flip | OptionName::Rotate, Format::Bed) => {
                ", as the genotypes must stay in the order of the .bim and .fam"
            }
            (OptionName::Flip | OptionName::Rotate, _) => {
                ", as a table's header and labels must stay first"
            }
            _ => "",
        };
        // For arrays in memory, these two are the keywords of a conversion.
        let meant = match name {
            OptionName::Dtype => Some(OptionName::ToDtype),
            OptionName::Offset => Some(OptionName::Add),
            _ => None,
        };
        let meant = meant.filter(|&it| takes(format, it));
        let meant = meant.map(|it| message!("; to convert the numbers, use {}", it));
        let option = match name {
            OptionName::Device => message!("{} cuda", name),
            _ => name.into(),
        };
        return Err(Error::usage(message!(
            "{} is in {format} format, and {} is for {}{cause}; leave it out{}{}",
            input.path(),
            option,
            in_words(&owners),
            alternative.unwrap_or_default(),
            meant.unwrap_or_default()
        )));
    }
    Ok(())
}

fn takes(format: Format, name: OptionName) -> bool {
    handler_of(format).options.iter().any(|group| group.contains(&name))
}

fn in_words(formats: &[Format]) -> String {
    let are_all =
        |is_table: bool| Format::ALL.iter().filter(|it| it.is_table() == is_table).eq(formats);
    if are_all(true) {
        "text tables".into()
    } else if are_all(false) {
        "binary formats".into()
    } else {
        format!("{} files", listed(formats.to_vec(), "and"))
    }
}
