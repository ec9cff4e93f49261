//! Choosing among a file's named arrays by [`Options::tensors`](crate::Options::tensors).

use std::collections::HashSet;
use std::path::Path;

use glob::Pattern;

use crate::error::Error;
use crate::message::{Message, message};
use crate::options::OptionName;
use crate::remedy::Remedy;

/// How many names a message shows.
const MOST_LISTED: usize = 8;

/// The names and patterns that the user gave.
pub(super) struct Choice {
    whole_names: HashSet<String>,
    patterns: Vec<Pattern>,
}

impl Choice {
    /// Checks that there is a glob, and that each matches one of the `names` in the file at `path`.
    pub(super) fn new<'a>(
        path: &Path,
        globs: &[String],
        names: impl Iterator<Item = &'a str> + Clone,
    ) -> Result<Choice, Error> {
        let usage = |reason: Message| Error::usage(message!("{}: {}", path, reason));
        if globs.is_empty() {
            return Err(usage(message!(
                "name the tensors to transpose with {}; it has {}",
                Remedy::Choose(OptionName::Tensor),
                listing(names)
            )));
        }
        // A whole name stands for itself, whatever brackets it has.
        let given: HashSet<&str> = globs.iter().map(String::as_str).collect();
        let whole_names: HashSet<String> =
            names.clone().filter(|name| given.contains(name)).map(String::from).collect();
        let pattern = |glob: &String| match Pattern::new(glob) {
            Ok(pattern) if names.clone().any(|name| pattern.matches(name)) => Ok(pattern),
            Ok(_) => Err(usage(message!(
                "{} {glob:?} matches no tensor; it has {}",
                OptionName::Tensor,
                listing(names.clone())
            ))),
            Err(error) => {
                Err(usage(message!("{} {glob:?} is not a glob: {}", OptionName::Tensor, error.msg)))
            }
        };
        let patterns = globs.iter().filter(|&glob| !whole_names.contains(glob)).map(pattern);
        Ok(Choice { patterns: patterns.collect::<Result<_, _>>()?, whole_names })
    }

    pub(super) fn contains(&self, name: &str) -> bool {
        self.whole_names.contains(name) || self.patterns.iter().any(|it| it.matches(name))
    }
}

/// The first few names, for a message.
pub(super) fn listing<'a>(mut names: impl Iterator<Item = &'a str>) -> String {
    let first: Vec<_> = names.by_ref().take(MOST_LISTED).map(quoted).collect();
    match (first.join(", "), names.count()) {
        _ if first.is_empty() => "none".into(),
        (first, 0) => first,
        (first, more) => format!("{first} and {more} more, which `cornerturn info` lists"),
    }
}

/// A name from a file, as a message shows it.
pub(super) fn quoted(name: &str) -> String {
    format!("{:?}", excerpt(name, 200))
}

/// A name from a file, as [`ArrayInfo`](crate::ArrayInfo) has it.
pub(super) fn printable(name: &str) -> String {
    excerpt(name, 1000).replace(char::is_control, "\u{fffd}")
}

/// The start of a text from a file, which may be of any length.
pub(super) fn excerpt(text: &str, most_chars: usize) -> String {
    match text.char_indices().nth(most_chars) {
        Some((end, _)) => format!("{}...", &text[..end]),
        None => text.into(),
    }
}
