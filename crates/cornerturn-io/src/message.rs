//! Sentences that name options, which each front end spells in its own way.
//!
//! One remedy reads `--skip-rows 2` in the shell, `skip_rows=2` in Python and
//! `Options::skip_rows = 2` in Rust. So no text in this crate spells an option: [`message!`] keeps
//! it as a value, until a [`Spelling`] turns the whole message into text.

use std::cell::RefCell;
use std::fmt;
use std::path::Path;

use crate::options::OptionName;
use crate::remedy::{OptionValue, Remedy};

/// What an error or a note says, with the changes to the options that it suggests.
///
/// [`Display`](fmt::Display) gives one line, which names the fields of [`Options`](crate::Options).
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Message(Vec<Phrase>);

#[derive(Clone, Debug, PartialEq, Eq)]
enum Phrase {
    Text(String),
    Mention(OptionName),
    Remedy(Remedy),
}

/// How a front end writes options.
pub trait Spelling {
    /// What comes between options that are to be set together.
    const SEPARATOR: &str;

    /// An option without a value.
    fn option(name: OptionName) -> String;

    /// An option with a value, as the user would type it.
    fn setting(name: OptionName, value: &OptionValue) -> String;
}

impl Message {
    /// The changes that it suggests, the most likely one first. Each is an alternative to the rest.
    pub fn remedies(&self) -> Vec<Remedy> {
        let remedy = |phrase: &Phrase| match phrase {
            Phrase::Remedy(remedy) => Some(remedy.clone()),
            _ => None,
        };
        self.0.iter().filter_map(remedy).collect()
    }
}

/// The text of a message for the users of one front end.
pub fn spell<S: Spelling>(message: &Message) -> String {
    let setting = |(name, value): (OptionName, Option<OptionValue>)| match value {
        Some(value) => S::setting(name, &value),
        None => S::option(name),
    };
    let phrase = |phrase: &Phrase| match phrase {
        Phrase::Text(text) => text.clone(),
        Phrase::Mention(name) => S::option(*name),
        Phrase::Remedy(remedy) => {
            remedy.settings().into_iter().map(setting).collect::<Vec<_>>().join(S::SEPARATOR)
        }
    };
    message.0.iter().map(phrase).collect()
}

/// Options as the fields of [`Options`](crate::Options).
struct Fields;

impl Spelling for Fields {
    const SEPARATOR: &str = " and ";

    fn option(name: OptionName) -> String {
        format!("Options::{}", name.field())
    }

    fn setting(name: OptionName, value: &OptionValue) -> String {
        let value = match (name, value) {
            (OptionName::Delimiter, OptionValue::Text(text)) => match text.chars().next() {
                Some(delimiter) => format!("{delimiter:?}"),
                None => return "Options::split_characters = true".into(),
            },
            (_, OptionValue::On) => true.to_string(),
            (_, OptionValue::Number(number)) => number.to_string(),
            (_, OptionValue::Axes(axes)) => format!("{axes:?}"),
            (_, OptionValue::Text(text)) => format!("{text:?}"),
            (_, OptionValue::Texts(texts)) => format!("{texts:?}"),
        };
        format!("{} = {value}", Fields::option(name))
    }
}

impl fmt::Display for Message {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&spell::<Fields>(self))
    }
}

/// Makes a [`Message`] as `format!` makes a string.
///
/// The arguments after the template are an [`OptionName`] that is only mentioned, a [`Remedy`] that
/// is suggested, another `Message`, a path or a string. Names within the template are plain text,
/// so an inner `Message` must be an argument. Remedies come in order of preference.
///
/// ```text
/// message!("{}: line {line} is short; add {}", input.path(), Remedy::SkipRows(line))
/// ```
macro_rules! message {
    ($template:literal $(, $argument:expr)* $(,)?) => {{
        let draft = $crate::message::Draft::default();
        draft.write(format_args!($template $(, draft.argument($argument))*));
        draft.finish()
    }};
}
pub(crate) use message;

/// A message while [`message!`] formats it. The formatter appends the text, and when it comes to an
/// argument, that appends itself as a value and prints nothing.
#[derive(Default)]
pub(crate) struct Draft(RefCell<Vec<Phrase>>);

impl Draft {
    pub(crate) fn argument(&self, argument: impl Into<Message>) -> impl fmt::Display {
        struct Argument<'a>(&'a Draft, Message);
        impl fmt::Display for Argument<'_> {
            fn fmt(&self, _: &mut fmt::Formatter<'_>) -> fmt::Result {
                let Argument(Draft(phrases), Message(own)) = self;
                phrases.borrow_mut().extend_from_slice(own);
                Ok(())
            }
        }
        Argument(self, argument.into())
    }

    pub(crate) fn write(mut self: &Self, text: fmt::Arguments) {
        fmt::write(&mut self, text).expect("a draft takes any text");
    }

    pub(crate) fn finish(&self) -> Message {
        Message(self.0.take())
    }
}

impl fmt::Write for &Draft {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        self.0.borrow_mut().push(Phrase::Text(text.into()));
        Ok(())
    }
}

impl From<String> for Message {
    fn from(text: String) -> Message {
        Message(vec![Phrase::Text(text)])
    }
}

impl From<&str> for Message {
    fn from(text: &str) -> Message {
        String::from(text).into()
    }
}

impl From<&Path> for Message {
    fn from(path: &Path) -> Message {
        // A note is one line, whatever a file is called.
        path.display().to_string().replace('\n', "\\n").into()
    }
}

impl From<OptionName> for Message {
    fn from(name: OptionName) -> Message {
        Message(vec![Phrase::Mention(name)])
    }
}

impl From<Remedy> for Message {
    fn from(remedy: Remedy) -> Message {
        Message(vec![Phrase::Remedy(remedy)])
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_never_breaks_the_line() {
        assert_eq!(message!("{}: odd", Path::new("a\nb")).to_string(), r"a\nb: odd");
    }

    #[test]
    fn options_stay_values_and_text_stays_text() {
        let both = Remedy::All(vec![Remedy::SkipRows(2), Remedy::SplitCharacters]);
        let (name, advice) =
            ("{} --fill", message!("add {} or {}", both.clone(), Remedy::NoQuotes));
        let message = message!("{name}: {} is wrong; {}", OptionName::Offset, advice);
        assert_eq!(message.remedies(), [both, Remedy::NoQuotes]);
        assert_eq!(
            message.to_string(),
            "{} --fill: Options::offset_bytes is wrong; add Options::skip_rows = 2 and \
             Options::split_characters = true or Options::no_quotes = true"
        );
    }
}
