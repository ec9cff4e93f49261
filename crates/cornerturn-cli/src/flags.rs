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
