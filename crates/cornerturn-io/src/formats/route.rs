//! From the input's format to the output's: checking what was asked for, and calling the handlers.

use std::path::Path;

use super::contents::Contents;
use super::handler::{ArrayMethod, Method};
use super::registry::handler_of;
use super::{detect, foreign};
use crate::error::Error;
use crate::format::{Format, listed};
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
        let from = detect::format_of(input, job.options)?;
        check_options(from, input, job.options)?;
        let route = Route { from, to: job.options.to.unwrap_or(from) };
        output.map_or(Ok(()), |output| route.check_name(input, output)).map(|()| route)
    }

    /// Checks that the output's name does not promise another format. Which kind of table it is to
    /// be is checked once its separator is known.
    pub(crate) fn check_name(self, input: &Input, output: &Path) -> Result<(), Error> {
        let to = self.to;
        let named = match Format::by_extension(output) {
            None if foreign::is_named(output) => "a format that cornerturn does not write".into(),
            None => return Ok(()),
            Some(named) if named == to || named.is_table() && to.is_table() => return Ok(()),
            Some(Format::Raw)
                if Format::by_extension(input.path()) == Some(Format::Raw) && to.is_table() =>
            {
                return Ok(());
            }
            Some(named) => format!("the {named} format"),
        };
        Err(Error::usage(message!(
            "{} names {named}, but the output has the input's, {to}; choose another extension",
            output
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
        job.progress.begin("transposing", input.len());
        match &handler_of(self.from).method {
            Method::Own { transpose, .. } => transpose(job, input, output),
            Method::Array(_) => {
                let (contents, header) = self.array(job, input)?;
                contents.write(job, &header, output)
            }
        }
    }

    /// The input's one array, and what comes before its result in the output.
    pub(crate) fn array(self, job: &Job, input: &Input) -> Result<(Contents, Vec<u8>), Error> {
        let method_of = |format| {
            array_method(format).ok_or_else(|| {
                let plain = Format::ALL.iter().copied().filter(|&it| array_method(it).is_some());
                let plain = listed(plain, "and");
                Error::usage(message!(
                    "{}: only {plain} files hold one plain array, and {format} files do not",
                    input.path()
                ))
            })
        };
        let (reader, writer) = (method_of(self.from)?, method_of(self.to)?);
        let contents = (reader.read)(job, input)?;
        let header = (writer.header)(job, &contents)?;
        Ok((contents, header))
    }
}

fn array_method(format: Format) -> Option<&'static ArrayMethod> {
    let Method::Array(method) = &handler_of(format).method else { return None };
    Some(method)
}

/// Refuses an option that is meant for other formats. One that no format lists is for all.
fn check_options(format: Format, input: &Input, options: &Options) -> Result<(), Error> {
    for &name in OptionName::ALL.iter().filter(|name| name.is_given(options)) {
        let takes_it = |format: &Format| handler_of(*format).options.contains(&name);
        let owners: Vec<Format> = Format::ALL.iter().copied().filter(takes_it).collect();
        if owners.is_empty() || owners.contains(&format) {
            continue;
        }
        // Only raw files and tables have no magic bytes, and so can be taken for something else.
        let alternative = match owners[..] {
            [first @ (Format::Raw | Format::Csv), ..] if options.format.is_none() => {
                message!(", or add {}", Remedy::Format(first))
            }
            _ => "".into(),
        };
        return Err(Error::usage(message!(
            "{} is in {format} format, and {} is for {} files; leave it out{}",
            input.path(),
            name,
            listed(owners, "and"),
            alternative
        )));
    }
    Ok(())
}
