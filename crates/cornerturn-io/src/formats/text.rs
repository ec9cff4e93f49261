//! CSV and TSV, which the [table] engine reads and writes.

use super::handler::{Evidence, Handler, Method, Probe};
use crate::format::Format;
use crate::options::OptionName;
use crate::table;

pub(super) const CSV: Handler = Handler {
    evidence: |probe| Ok(Evidence::Likeness.when(likeness(probe) == Some(Format::Csv))),
    options: &[OPTIONS],
    method: Method::Own {
        describe: |job, input| table::describe(job, input, Format::Csv),
        transpose: |job, input, output| table::transpose(job, input, Format::Csv, output),
    },
};

pub(super) const TSV: Handler = Handler {
    evidence: |probe| Ok(Evidence::Likeness.when(likeness(probe) == Some(Format::Tsv))),
    options: &[OPTIONS],
    method: Method::Own {
        describe: |job, input| table::describe(job, input, Format::Tsv),
        transpose: |job, input, output| table::transpose(job, input, Format::Tsv, output),
    },
};

const OPTIONS: &[OptionName] = &[
    OptionName::Delimiter,
    OptionName::SkipRows,
    OptionName::SkipFooter,
    OptionName::Comment,
    OptionName::Fill,
    OptionName::NoQuotes,
];

/// The kind of table that an input could be.
fn likeness(&Probe { head, options, .. }: &Probe) -> Option<Format> {
    match options.delimiter {
        _ if options.shape.is_some() || options.dtype.is_some() => None,
        Some('\t') => Some(Format::Tsv),
        _ if OptionName::Delimiter.is_given(options) => Some(Format::Csv),
        _ => table::recognises(head),
    }
}
