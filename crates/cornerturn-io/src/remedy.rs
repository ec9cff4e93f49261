//! Changes to the options that a message suggests.

use crate::format::Format;
use crate::options::{OptionName, Options};
use crate::shape::Shape;

/// A change to the [`Options`] that an error or a note suggests. It holds the option's whole new
/// value, and not an addition to the old one.
///
/// ```
/// use cornerturn_io::{Options, Remedy};
///
/// let mut options = Options::default();
/// assert!(Remedy::SkipRows(2).apply(&mut options));
/// assert_eq!(options.skip_rows, 2);
/// ```
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Remedy {
    /// Give this option a value that only the user can know.
    Choose(OptionName),
    /// Make all of these changes together.
    All(Vec<Remedy>),
    /// Set [`Options::axes`].
    Axes(Vec<isize>),
    /// Set [`Options::memory_bytes`].
    Memory(u64),
    /// Set [`Options::format`].
    Format(Format),
    /// Set [`Options::to`].
    To(Format),
    /// Set [`Options::shape`].
    Shape(Shape),
    /// Set [`Options::pitch_bytes`].
    Pitch(u64),
    /// Set [`Options::ignore_trailing`].
    IgnoreTrailing,
    /// Set [`Options::tensors`].
    Tensors(Vec<String>),
    /// Set [`Options::delimiter`].
    Delimiter(char),
    /// Set [`Options::split_characters`].
    SplitCharacters,
    /// Set [`Options::skip_rows`].
    SkipRows(usize),
    /// Set [`Options::skip_footer`].
    SkipFooter(usize),
    /// Set [`Options::comments`].
    Comments(Vec<String>),
    /// Set [`Options::fill`].
    Fill(String),
    /// Set [`Options::no_quotes`].
    NoQuotes,
}

/// The value of an option, in the terms that every front end can write.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum OptionValue {
    /// The option is a switch, and is on.
    On,
    /// A count of lines or bytes.
    Number(u64),
    /// An order of axes.
    Axes(Vec<isize>),
    /// A word or a text.
    Text(String),
    /// The texts of an option that may be repeated.
    Texts(Vec<String>),
}

impl Remedy {
    /// Makes the change, and returns whether that completes it. [`Remedy::Choose`] changes nothing.
    pub fn apply(&self, options: &mut Options) -> bool {
        match self.clone() {
            Remedy::Choose(_) => return false,
            Remedy::All(all) => return all.iter().filter(|it| !it.apply(options)).count() == 0,
            Remedy::Axes(axes) => options.axes = Some(axes),
            Remedy::Memory(bytes) => options.memory_bytes = Some(bytes),
            Remedy::Format(format) => options.format = Some(format),
            Remedy::To(format) => options.to = Some(format),
            Remedy::Shape(shape) => options.shape = Some(shape),
            Remedy::Pitch(bytes) => options.pitch_bytes = Some(bytes),
            Remedy::IgnoreTrailing => options.ignore_trailing = true,
            Remedy::Tensors(globs) => options.tensors = globs,
            Remedy::Delimiter(delimiter) => {
                (options.delimiter, options.split_characters) = (Some(delimiter), false);
            }
            Remedy::SplitCharacters => (options.delimiter, options.split_characters) = (None, true),
            Remedy::SkipRows(lines) => options.skip_rows = lines,
            Remedy::SkipFooter(lines) => options.skip_footer = lines,
            Remedy::Comments(prefixes) => options.comments = prefixes,
            Remedy::Fill(cell) => options.fill = Some(cell),
            Remedy::NoQuotes => options.no_quotes = true,
        }
        true
    }

    /// Each option that it sets, with the value where that is known.
    pub(crate) fn settings(&self) -> Vec<(OptionName, Option<OptionValue>)> {
        use OptionValue::{Number, On, Text, Texts};
        let (name, value) = match self.clone() {
            Remedy::Choose(name) => return vec![(name, None)],
            Remedy::All(all) => return all.iter().flat_map(Remedy::settings).collect(),
            Remedy::Axes(axes) => (OptionName::Axes, OptionValue::Axes(axes)),
            Remedy::Memory(bytes) => (OptionName::Memory, Number(bytes)),
            Remedy::Format(format) => (OptionName::Format, Text(format.to_string())),
            Remedy::To(format) => (OptionName::To, Text(format.to_string())),
            Remedy::Shape(shape) => (OptionName::Shape, Text(shape.to_string())),
            Remedy::Pitch(bytes) => (OptionName::Pitch, Number(bytes)),
            Remedy::IgnoreTrailing => (OptionName::IgnoreTrailing, On),
            Remedy::Tensors(globs) => (OptionName::Tensor, Texts(globs)),
            Remedy::Delimiter(delimiter) => (OptionName::Delimiter, Text(delimiter.into())),
            Remedy::SplitCharacters => (OptionName::Delimiter, Text(String::new())),
            Remedy::SkipRows(lines) => (OptionName::SkipRows, Number(lines as u64)),
            Remedy::SkipFooter(lines) => (OptionName::SkipFooter, Number(lines as u64)),
            Remedy::Comments(prefixes) => (OptionName::Comment, Texts(prefixes)),
            Remedy::Fill(cell) => (OptionName::Fill, Text(cell)),
            Remedy::NoQuotes => (OptionName::NoQuotes, On),
        };
        vec![(name, Some(value))]
    }
}
