//! Texts whose rows are even, and which still may not be the table that their author meant.

use std::ops::ControlFlow::Continue;

use super::dialect::TextTable;
use super::margins::{Glance, Margins};
use super::sample::{Reading, SAMPLE_BYTES};
use super::scan::{CellScanner, QUOTE, Syntax, is_break, ones};
use super::separator;
use super::text::{TableText, TextRow, WALK_BYTES};
use crate::error::Error;
use crate::job::Job;
use crate::message::{Message, message};
use crate::remedy::Remedy;

/// Refuses or notes a title that has the table's width, by chance or because a spreadsheet has
/// padded it with empty cells. A user who skips or pads rows has looked at the file.
pub(super) fn check_title(job: &Job, table: &TextTable) -> Result<(), Error> {
    let (text, options) = (&table.text, table.options);
    let Some(first) = table.first_row.filter(|_| options.skip_rows == 0 && options.fill.is_none())
    else {
        return Ok(());
    };
    let title = Glance::new(text, table.syntax, first)?;
    if title.filled == first.cells && !title.is_spaced && first.cells != 2 {
        return Ok(());
    }
    let margins = Margins::new(text, table.syntax)?;
    let (above, start, has_header) = margins.preamble();
    let is_even = start.cells == first.cells && above.iter().all(|it| it.row.cells == first.cells);
    if !is_even || above.iter().all(|it| it.filled == 0) {
        return Ok(());
    }
    // Sparse records and the upper row of a header look much the same as a short title.
    let (is_prose, is_wide) = (margins.is_prose(&title), title.is_alone_in_wide_row());
    let is_sure = if has_header {
        above.len() > 1 || is_prose || is_wide || title.has_numbers()
    } else {
        let is_set_off = first.cells > 2 && above.iter().any(|it| it.filled == 0);
        let is_marked = title.filled == 1 && title.is_marked;
        margins.is_remark(&title) && (is_marked || is_set_off || (is_prose && is_wide))
    };
    let (line, start) = (text.line_at(first.start)?, text.line_at(start.start)?);
    let advice = message!(
        "line {line} looks like a title above a table that starts on line {start}; add {} to leave \
         it out, or {} to keep it as a row",
        Remedy::SkipRows(start as usize - 1),
        padding(table)
    );
    if is_sure {
        return Err(text.malformed(advice));
    } else if has_header || is_prose || (title.filled == 1 && margins.is_remark(&title)) {
        job.note(text.file.path(), advice);
    }
    Ok(())
}

/// Refuses a table whose first cell of several lines is more likely some rows between two quotes.
pub(super) fn check_quotes(table: &TextTable) -> Result<(), Error> {
    if table.fill.is_none()
        && let Some(row) = table.text.find_row(table.syntax, |row| row.is_multiline)?
        && let Some(advice) = dittos(table, row)?
    {
        return Err(table.text.malformed(advice));
    }
    Ok(())
}

/// Advice, if the quotes in a row may be data, and all rows are even when they are taken so. In a
/// CSV file that happens by chance, so there they must stand alone, as ditto marks do.
pub(super) fn dittos(table: &TextTable, row: TextRow) -> Result<Option<Message>, Error> {
    let (text, delimiter) = (&table.text, table.syntax.delimiter);
    let bytes =
        text.input().read(row.start, (row.end - row.start).min(SAMPLE_BYTES as u64) as usize)?;
    let cells = bytes.split(|&byte| byte == delimiter || is_break(byte));
    let has_dittos = cells.filter(|cell| cell.trim_ascii() == [QUOTE]).count() > 1;
    let (mut cols, plain) = (None, Syntax { quotes: false, ..table.syntax });
    if !table.syntax.quotes
        || !(has_dittos || (delimiter == b'\t' && row.is_multiline && row.cells > 1))
        || text.find_row(plain, |row| *cols.get_or_insert(row.cells) != row.cells)?.is_some()
    {
        return Ok(None);
    }
    let line = text.line_at(row.start)?;
    Ok(Some(message!(
        "line {line} has quotes that join several cells into one, yet the rows are even without \
         them; add {} if they are ordinary characters, such as ditto marks, or {} if they do \
         enclose a cell",
        Remedy::NoQuotes,
        padding(table)
    )))
}

/// The remedy that takes every row as it is, and pads the short ones with nothing or a space.
pub(super) fn padding(table: &TextTable) -> Remedy {
    Remedy::Fill(if table.options.split_characters { " " } else { "" }.into())
}

/// The remedy that leaves out the text lines from `top` on.
pub(super) fn skip_footer(table: &TextTable, top: TextRow) -> Result<Remedy, Error> {
    let lines = table.text.count_lines(top.start, table.text.end)?;
    Ok(Remedy::SkipFooter(table.options.skip_footer + lines as usize))
}

/// Notes what may surprise in a table that has been read as it stands.
pub(super) fn note(job: &Job, table: &TextTable, cols: u64) -> Result<(), Error> {
    let notes = match cols {
        1 => [no_separator(table), blank_lines(table)?],
        _ => [even_comment(table)?, even_footer(table, cols)?],
    };
    notes.into_iter().flatten().for_each(|note| job.note(table.text.file.path(), note));
    Ok(())
}

/// Lines that are each one cell may have a separator after all, or need none: genotypes and aligned
/// sequences are written a character a cell.
fn no_separator(table: &TextTable) -> Option<Message> {
    let sample = table.unsplit_sample.as_ref()?;
    let lines = Reading::new(sample, table.syntax);
    let mut lengths = lines.rows.iter().map(|row| String::from_utf8_lossy(row[0]).chars().count());
    let is_grid = lengths.next().is_some_and(|first| first > 1 && lengths.all(|len| len == first));
    let remedy = match separator::candidates(sample, table.syntax, None)[..] {
        [] if is_grid && !table.is_named => Remedy::SplitCharacters,
        [other, ..] if other != b' ' => Remedy::Delimiter(other.into()),
        _ => return None,
    };
    Some(message!("no separator was found, so each line is one cell; add {} to split them", remedy))
}

/// In one column, a blank line may have stood for a missing value.
fn blank_lines(table: &TextTable) -> Result<Option<Message>, Error> {
    let mut scanner = CellScanner::new(table.syntax, true);
    let (mut blank, mut above_last_row, mut last_byte) = (0, 0u64, 0);
    table.text.windows::<()>(table.text.start, &mut vec![0; WALK_BYTES], |_, window| {
        let marks = scanner.next(window);
        // Most windows have only the ends of rows, and one of those does for all.
        let breaks = if marks.breaks == marks.rows {
            marks.rows & marks.rows.wrapping_neg()
        } else {
            marks.breaks
        };
        for at in ones(breaks) {
            let before = at.checked_sub(1).map_or(last_byte, |at| window[at]);
            if marks.rows >> at & 1 == 1 {
                above_last_row = blank;
            } else if [before, window[at]] != *b"\r\n" {
                blank += 1;
            }
        }
        last_byte = window[63];
        Continue(())
    })?;
    let count = above_last_row.saturating_sub(table.comment_lines);
    let lines = if count == 1 { "line was" } else { "lines were" };
    let note = format!("{count} blank {lines} left out; to keep an empty cell, write it as \"\"");
    Ok((count > 0).then(|| note.into()))
}

/// Among cells that spaces separate, a comment may have the table's width by chance.
fn even_comment(table: &TextTable) -> Result<Option<Message>, Error> {
    let text = &table.text;
    if table.syntax.delimiter != b' ' || text.read(text.start, &mut [0; 2])? != b"# " {
        return Ok(None);
    }
    let line = text.line_at(text.start)?;
    let comment = Remedy::Comments([&table.options.comments[..], &["#".into()]].concat());
    Ok(Some(message!("line {line} is kept as a row; add {} if it is a comment", comment)))
}

/// A footer reads as rows if it has the table's width, by chance or by a spreadsheet's padding.
fn even_footer(table: &TextTable, cols: u64) -> Result<Option<Message>, Error> {
    let text = &table.text;
    let near_end = text.end.saturating_sub(WALK_BYTES as u64).max(text.start);
    let mut last_rows = Vec::new();
    TableText { start: text.after_lines(near_end, 1)?, ..text.clone() }.rows(
        table.syntax,
        |row| {
            last_rows.push(row);
            true
        },
    )?;
    last_rows.reverse();
    let is_even = |row: &&TextRow| row.cells == cols && table.options.skip_footer == 0;
    let Some(&last) = last_rows.first().filter(is_even) else { return Ok(None) };
    let last = Glance::new(text, table.syntax, last)?;
    if last.filled > 1 && !last.is_spaced && !last.stem.ends_with(b":") {
        return Ok(None);
    }
    let margins = Margins::new(text, table.syntax)?;
    let footer = margins.footer(text, table.syntax, &last_rows)?;
    let Some(top) = footer.last().filter(|top| footer.len() > 1 || top.filled > 0) else {
        return Ok(None);
    };
    // A table that has such rows further up is only sparse.
    let is_like_it = |it: &Glance| {
        it.row.start < top.row.start
            && (it.filled == 0
                || (it.stem.contains(&b' ') && top.stem.contains(&b' '))
                || (it.is_spaced && top.is_spaced))
    };
    if margins.head.iter().skip(1).any(is_like_it) {
        return Ok(None);
    }
    let line = text.line_at(top.row.start)?;
    let skip = skip_footer(table, top.row)?;
    Ok(Some(message!(
        "line {line} looks like a footer, but is kept as a row; add {} to leave it out",
        skip
    )))
}
