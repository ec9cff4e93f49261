//! Options in the messages about files, spelled as keyword arguments.

use cornerturn_io::OptionName;
use cornerturn_io::internal::{OptionValue, Spelling};
use pyo3::prelude::*;
use pyo3::types::PyString;

pub(crate) struct Keywords;

impl Spelling for Keywords {
    const SEPARATOR: &str = ", ";

    fn option(name: OptionName) -> String {
        name.keyword().into()
    }

    fn setting(name: OptionName, value: &OptionValue) -> String {
        let list = |items: Vec<String>| format!("[{}]", items.join(", "));
        let value = match value {
            OptionValue::On => "True".into(),
            OptionValue::Number(bytes) if name == OptionName::Memory => {
                format!("'{}M'", bytes.div_ceil(1 << 20))
            }
            OptionValue::Number(number) => number.to_string(),
            OptionValue::Axes(axes) => list(axes.iter().map(isize::to_string).collect()),
            OptionValue::Text(text) => literal(text),
            OptionValue::Texts(texts) => match &texts[..] {
                [only] => literal(only),
                _ => list(texts.iter().map(|text| literal(text)).collect()),
            },
        };
        format!("{}={value}", name.keyword())
    }
}

/// Python's `repr` of a text. While the interpreter shuts down, Rust's will do.
fn literal(text: &str) -> String {
    Python::try_attach(|py| format!("{:?}", PyString::new(py, text)))
        .unwrap_or_else(|| format!("{text:?}"))
}
