//! What each format provides.

use super::contents::Contents;
use crate::error::Error;
use crate::format::Format;
use crate::info::ArrayInfo;
use crate::job::Job;
use crate::options::{OptionName, Options};
use crate::storage::input::Input;
use crate::storage::output::Output;

pub(super) struct Handler {
    /// How strongly an input looks like this format. Its name is weighed elsewhere.
    pub(super) evidence: fn(&Probe) -> Result<Evidence, Error>,
    /// The groups of options that it takes, beside those that every format takes. Any other is
    /// refused.
    pub(super) options: &'static [&'static [OptionName]],
    pub(super) method: Method,
}

/// The options of a format whose arrays may be permuted and flipped in any way.
pub(super) const ARRAY_OPTIONS: &[OptionName] =
    &[OptionName::Axes, OptionName::Flip, OptionName::Rotate, OptionName::Device];

pub(super) enum Method {
    /// The file is a header and one array. Any such format can be written from any other, and can
    /// be transposed in [parts](crate::parts).
    Array(ArrayMethod),
    /// The format drives an engine itself, and is its own output. It may hold several arrays, or
    /// encoded ones, and may read and write other files beside the two that it is given. Those
    /// that it writes are committed before it returns, so that the output never lacks them. If they
    /// must appear in one step with the output, it commits that too.
    Own {
        describe: fn(&Job, &Input) -> Result<Vec<ArrayInfo>, Error>,
        transpose: fn(&Job, &Input, &mut Output) -> Result<(), Error>,
    },
}

pub(super) struct ArrayMethod {
    /// Finds the array, and checks that the input holds all of it.
    pub(super) read: fn(&Job, &Input) -> Result<Contents, Error>,
    /// What comes before the result's array in a file of this format.
    pub(super) header: fn(&Job, &Contents) -> Result<Vec<u8>, Error>,
}

/// An input whose format is to be told.
pub(super) struct Probe<'a> {
    /// It may be read further. Only of a pipe that starts as gzip does is it the head alone.
    pub(super) input: &'a Input,
    /// The input's [first bytes](Input::head).
    pub(super) head: &'a [u8],
    pub(super) options: &'a Options,
}

impl Probe<'_> {
    /// Whether the input's name or the options say that it is a text table.
    pub(super) fn is_called_table(&self) -> bool {
        Format::by_extension(self.input.path()).is_some_and(Format::is_table)
            || OptionName::Delimiter.is_given(self.options)
    }
}

/// Reasons to take an input for a format, from the weakest to the strongest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Evidence {
    None,
    /// It could be in this format, as any text could be a table.
    Likeness,
    /// Its extension is the format's.
    Name,
    /// It starts with the format's magic bytes.
    Magic,
    /// It has more of the format's structure than chance gives. That outweighs the few magic bytes
    /// of another format, or of gzip.
    Structure,
}

impl Evidence {
    /// This evidence if the condition holds, and otherwise none.
    pub(super) fn when(self, condition: bool) -> Evidence {
        if condition { self } else { Evidence::None }
    }
}
