//! What the formats CSV and TSV call: recognising, describing and transposing a table.

use std::mem;
use std::path::Path;

use super::budget::BufferSizes;
use super::census::{Census, RowPadding};
use super::dialect::TextTable;
use super::encoding::{self, BOM, TextOutput};
use super::merge::MergeForm;
use super::scan::{Syntax, UNIT_SEPARATOR};
use super::store::PanelStore;
use super::{doubts, separator, workers};
use crate::error::Error;
use crate::format::Format;
use crate::info::ArrayInfo;
use crate::job::Job;
use crate::message::message;
use crate::options::OptionName;
use crate::size::ByteSize;
use crate::storage::input::{HEAD_BYTES, Input};
use crate::storage::output::Output;

/// If these first bytes are text, `Tsv` when tabs separate it and otherwise `Csv`.
pub(crate) fn recognises(head: &[u8]) -> Option<Format> {
    let decoded = encoding::utf16(head).map(|utf16| utf16.decode_with_bom_removal(head).0);
    let text = decoded.as_deref().map_or(head, str::as_bytes);
    let is_text = |byte: &u8| !byte.is_ascii_control() || byte.is_ascii_whitespace();
    // Bytes such as pixels may well avoid the control codes, but hardly have lines and cells too.
    let has_structure = text.iter().any(|byte| b"\t\n\r,;| ".contains(byte));
    (text.iter().all(is_text) && has_structure).then(|| {
        let mut sample = text.strip_prefix(BOM).unwrap_or(text).to_vec();
        sample.extend((head.len() < HEAD_BYTES).then_some(b'\n'));
        let syntax = Syntax { delimiter: b',', quotes: true, skips_spaces: true };
        if separator::candidates(&sample, syntax, None) == b"\t" {
            Format::Tsv
        } else {
            Format::Csv
        }
    })
}

pub(crate) fn describe(job: &Job, input: &Input, format: Format) -> Result<Vec<ArrayInfo>, Error> {
    let table = TextTable::open(job, input, format)?;
    doubts::check_title(job, &table)?;
    let census = Census::take(&table)?;
    if census.is_multiline {
        doubts::check_quotes(&table)?;
    }
    doubts::note(job, &table, census.cols)?;

    let separator = separator::name(table.syntax.delimiter);
    let line_end: String =
        table.line_end.iter().map(|&it| if it == b'\r' { "CR" } else { "LF" }).collect();
    let encoding = table.utf16.map_or(String::new(), |utf16| format!(", in {}", utf16.name()));
    let element = format!("text, separated by {separator}, with {line_end} line ends{encoding}");

    let bytes = result_bytes(&table, census.padding(&table).as_ref());
    let sizes = BufferSizes::new(job.memory_bytes, job.threads(), bytes);
    let (band, threads) = (ByteSize(sizes.staging_bytes as u64), sizes.threads);
    let plural = if threads == 1 { "" } else { "s" };
    let route =
        if bytes <= sizes.arena_bytes as u64 { "in memory" } else { "through a temporary file" };
    let plan = format!("bands of up to {band} on {threads} thread{plural}, merged {route}");

    let [rows, cols] = [census.rows, census.cols].map(|it| it.try_into().unwrap_or(usize::MAX));
    let (shape, output_shape) = (vec![rows, cols], vec![cols, rows]);
    Ok(vec![ArrayInfo { name: None, shape, output_shape, element, bytes: input.len(), plan }])
}

pub(crate) fn transpose(
    job: &Job,
    input: &Input,
    format: Format,
    output: &mut Output,
) -> Result<(), Error> {
    output.check_space(input.len())?;
    let table = TextTable::open(job, input, format)?;
    check_name(table.syntax.delimiter, input.path(), output.path())?;
    doubts::check_title(job, &table)?;
    // Padding needs the length of the longest row, which may be the last.
    let census = table.fill.as_ref().map(|_| Census::take(&table)).transpose()?;
    let padding = census.and_then(|census| census.padding(&table));
    let bytes = result_bytes(&table, padding.as_ref());
    output.check_space(bytes)?;

    job.progress.begin("transposing", table.text.len());
    let sizes = BufferSizes::new(job.memory_bytes, job.threads(), bytes);
    let cols =
        padding.as_ref().map(|it| it.cols).or(table.first_row.map(|row| row.cells)).unwrap_or(0);
    let mut store = PanelStore::new(job, &sizes, table.syntax.delimiter, cols, bytes)
        .map_err(|cause| input.refuse(cause))?;
    match workers::turn_all(&table, padding.as_ref(), &sizes, &mut store) {
        Ok(true) => doubts::check_quotes(&table)?,
        Ok(false) => {}
        // The workers only notice that the rows are no table. A census can say where and why.
        Err(error @ Error::Read { .. }) => return Census::take(&table).and(Err(error)),
        Err(error) => return Err(error),
    }
    doubts::note(job, &table, cols)?;

    // A temporary file may have taken the room.
    output.check_space(bytes)?;
    let mut output = TextOutput::new(output, table.utf16);
    output.write(&table.prologue)?;
    let (mut is_first, mut joined) = (true, Vec::new());
    // A blank line is no row, so an empty cell that is alone on its line needs quotes.
    let lone_empty: &[u8] = if table.syntax.quotes { b"\"\"" } else { b"" };
    store.finish(MergeForm::Lines { end: table.line_end, lone_empty }, &mut |merged| {
        let mut bytes = merged;
        job.progress.advance(bytes.len() as u64)?;
        if job.options.split_characters {
            joined.clear();
            joined.extend(bytes.iter().filter(|&&byte| byte != UNIT_SEPARATOR));
            bytes = &joined;
        }
        if mem::take(&mut is_first) && table.would_misread(bytes) {
            output.write(table.line_end)?;
        }
        output.write(bytes)
    })
}

/// About the size of the result, with the line break that the text may lack.
fn result_bytes(table: &TextTable, padding: Option<&RowPadding>) -> u64 {
    (table.text.len() + 1).saturating_add(padding.map_or(0, |padding| padding.added_bytes))
}

/// Checks that the output's name promises no other separator, unless the input's did too.
fn check_name(delimiter: u8, input: &Path, output: &Path) -> Result<(), Error> {
    let other = if delimiter == b'\t' { Format::Csv } else { Format::Tsv };
    if Format::by_extension(output) != Some(other) || Format::by_extension(input) == Some(other) {
        return Ok(());
    }
    let separator = separator::name(delimiter);
    Err(Error::usage(message!(
        "{} names the {other} format, but the output has the input's separator, {separator}; \
         choose another extension, or add {} if that is not the separator",
        output,
        OptionName::Delimiter
    )))
}
