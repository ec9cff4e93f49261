//! The library's messages, with options spelled as flags that can be pasted into a shell.

use std::io::{self, Write};

use cornerturn_io::internal::{OptionValue, Spelling, spell};
use cornerturn_io::{Message, OptionName};

pub(crate) struct Flags;

impl Spelling for Flags {
    const SEPARATOR: &str = " ";

    fn option(name: OptionName) -> String {
        format!("--{}", name.keyword().replace('_', "-"))
    }

    fn setting(name: OptionName, value: &OptionValue) -> String {
        let flag = Flags::option(name);
        let with_text = |text: &String| {
            // A value that starts with a hyphen would be taken for the next flag.
            let joint = if text.starts_with('-') { '=' } else { ' ' };
            let word = match (name, text.as_str()) {
                (OptionName::Delimiter, "\t") => "tab".into(),
                (OptionName::Delimiter, " ") => "space".into(),
                // Only NUL cannot be quoted, and no command line can hold it.
                _ => shlex::try_quote(text).unwrap_or_else(|_| format!("{text:?}").into()),
            };
            format!("{flag}{joint}{word}")
        };
        match value {
            OptionValue::On => flag,
            OptionValue::Number(bytes) if name == OptionName::Memory => {
                format!("{flag} {}M", bytes.div_ceil(1 << 20))
            }
            OptionValue::Number(number) => format!("{flag} {number}"),
            OptionValue::Axes(axes) => {
                let axes: Vec<String> = axes.iter().map(isize::to_string).collect();
                format!("{flag} {}", axes.join(","))
            }
            OptionValue::Text(text) => with_text(text),
            OptionValue::Texts(texts) => texts.iter().map(with_text).collect::<Vec<_>>().join(" "),
        }
    }
}

/// Prints the notes of a run that has succeeded.
pub(crate) fn print_notes(notes: &[Message]) {
    for note in notes {
        _ = writeln!(io::stderr(), "cornerturn: note: {}", spell::<Flags>(note));
    }
}

#[cfg(test)]
mod tests {
    use clap::Parser;
    use cornerturn_io::Options;

    use super::*;

    #[derive(Parser)]
    struct CommandLine {
        #[command(flatten)]
        options: crate::file_options::Arguments,
    }

    /// The options after a shell has split the advice, at the end of a command that sets two.
    fn pasted(name: OptionName, value: OptionValue) -> Options {
        let line = format!("cornerturn --fill 0 --delimiter , {}", Flags::setting(name, &value));
        CommandLine::try_parse_from(shlex::split(&line).unwrap()).unwrap().options.into()
    }

    #[test]
    fn advice_can_be_pasted() {
        let texts = ["!", "#", "--", "-x", "it's", "$a `b`", "\\t", " ", "é*"].map(String::from);
        let comments = pasted(OptionName::Comment, OptionValue::Texts(texts.to_vec())).comments;
        assert_eq!(comments, texts);
        for text in texts.into_iter().chain([String::new()]) {
            assert_eq!(pasted(OptionName::Fill, OptionValue::Text(text.clone())).fill, Some(text));
        }
        for text in ["", "\t", " ", ";", "|", "-", "\\"] {
            let options = pasted(OptionName::Delimiter, OptionValue::Text(text.into()));
            assert_eq!(options.delimiter, text.chars().next());
            assert_eq!(options.split_characters, text.is_empty());
        }
        assert_eq!(Flags::setting(OptionName::Fill, &OptionValue::Text("!".into())), "--fill '!'");
    }
}
