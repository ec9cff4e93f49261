//! Says why a text is not a table, and which option makes it one.
//!
//! Advice is a promise: the first remedy never drops a header or a record, and never pads a
//! preamble, a comment or a footer into the data. So those are dealt with before short rows are.

use std::collections::VecDeque;

use super::dialect::TextTable;
use super::doubts::{dittos, padding, skip_footer};
use super::margins::{Glance, Margins};
use super::sample::{SAMPLE_ROWS, is_marked};
use super::scan::{Syntax, UNIT_SEPARATOR, is_break};
use super::separator;
use super::text::{LOOKAHEAD_BYTES, StrayQuote, TextRow};
use crate::error::Error;
use crate::message::{Message, message};
use crate::options::OptionName;
use crate::remedy::Remedy;

/// Why a table's rows differ in length, or a quote in it is not closed.
pub(super) fn explain(table: &TextTable) -> Result<Message, Error> {
    let (text, rows) = (&table.text, OddRows::find(table, table.syntax)?);
    let Some(StrayQuote { start, closed_at }) = rows.stray_quote else {
        return rows.leave_out(None)?.map_or_else(|| rows.keep(), Ok);
    };
    // The quote may be in a title, a comment or a footer, and the table's own quotes in order.
    let rows = OddRows::find(table, Syntax { quotes: false, ..table.syntax })?;
    if let Some(advice) = rows.leave_out(Some(start))? {
        return Ok(advice);
    }
    let fault = match closed_at {
        None => "never closed".into(),
        Some(at) => {
            format!("not closed before line {}, in the middle of a cell", text.line_at(at)?)
        }
    };
    let line = text.line_at(start)?;
    Ok(message!(
        "line {line}: a cell opens with a quote that is {fault}; close it, or add {} if quotes in \
         this file are ordinary characters",
        Remedy::NoQuotes
    ))
}

/// The rows that do not have the table's number of cells.
struct OddRows<'a> {
    table: &'a TextTable<'a>,
    syntax: Syntax,
    margins: Margins,
    /// The first thousand of them, and the very last.
    odd: Vec<TextRow>,
    /// The first row that is not odd.
    first_full: TextRow,
    /// The last thousand rows, from the bottom up.
    last_rows: Vec<TextRow>,
    /// How many rows there are in all.
    count: u64,
    stray_quote: Option<StrayQuote>,
}

impl<'a> OddRows<'a> {
    fn find(table: &'a TextTable, syntax: Syntax) -> Result<OddRows<'a>, Error> {
        let margins = Margins::new(&table.text, syntax)?;
        let (mut odd, mut first_full, mut last_rows) = (Vec::new(), None, VecDeque::new());
        let mut count = 0;
        let stray_quote = table.text.rows(syntax, |row| {
            count += 1;
            if row.cells == margins.typical.row.cells {
                first_full.get_or_insert(row);
            } else {
                odd.truncate(SAMPLE_ROWS);
                odd.push(row);
            }
            last_rows.truncate(SAMPLE_ROWS);
            last_rows.push_front(row);
            true
        })?;
        let (first_full, last_rows) = (first_full.unwrap_or_default(), last_rows.into());
        Ok(OddRows { table, syntax, margins, odd, first_full, last_rows, count, stray_quote })
    }

    fn glance(&self, row: TextRow) -> Result<Glance, Error> {
        Glance::new(&self.table.text, self.syntax, row)
    }

    /// Says how two rows differ: "line 5 has 2 cells, but line 1 has 3 cells".
    fn contrast(&self, one: TextRow, other: TextRow) -> Result<String, Error> {
        let count = |row: TextRow| {
            let (cells, plural) = (row.cells, if row.cells == 1 { "" } else { "s" });
            self.table
                .text
                .line_at(row.start)
                .map(|line| format!("line {line} has {cells} cell{plural}"))
        };
        Ok(format!("{}, but {}", count(one)?, count(other)?))
    }

    /// Advice to leave out a preamble, comments or a footer, if there are any. With the offset of a
    /// stray quote, they must hold it.
    fn leave_out(&self, quote: Option<u64>) -> Result<Option<Message>, Error> {
        let (text, &[first_odd, ..]) = (&self.table.text, &self.odd[..]) else {
            return Ok(None);
        };
        let (above, start, has_header) = self.margins.preamble();
        let is_above_names = !self.glance(start)?.has_numbers();
        let is_title = |it: &Glance| {
            has_header || self.margins.is_prose(it) || (is_above_names && it.is_alone_in_wide_row())
        };
        let has_preamble = first_odd.start < start.start || above.iter().any(is_title);
        let comment = self.comment(start, quote)?;
        let fill = padding(self.table);

        if has_preamble && quote.is_none_or(|quote| quote < start.start) {
            // Without quotes, the header itself may look odd, so nothing below the stray one goes.
            let line =
                quote.map_or_else(|| text.line_at(start.start), |at| Ok(text.line_at(at)? + 1))?;
            let contrast = self.contrast(first_odd, start)?;
            let skip = Remedy::SkipRows(line as usize - 1);
            let goes_on = self.odd.last().is_some_and(|row| row.start > start.start);
            let remedies = match comment.filter(|_| above.iter().all(|it| it.is_marked)) {
                Some((_, comment)) if goes_on => message!("{} or {}", comment, skip),
                Some((_, comment)) => message!("{} or {}", skip, comment),
                None => skip.into(),
            };
            return Ok(Some(message!(
                "{contrast}. If the table starts on line {line}, below a title or comments, add \
                 {}; {} would keep those as rows",
                remedies,
                fill
            )));
        }
        if let Some((row, comment)) = comment {
            let contrast = self.contrast(row, start)?;
            return Ok(Some(message!("{contrast}. If it is a comment, add {}", comment)));
        }
        let mut footer = self.margins.footer(text, self.syntax, &self.last_rows)?;
        footer.retain(|it| quote.is_none_or(|at| at < it.row.end));
        let odd = footer.iter().rev().find(|it| it.row.cells != self.first_full.cells);
        match (footer.last(), odd) {
            (Some(top), Some(odd))
                if top.row.start > start.start && quote.is_none_or(|at| at >= top.row.start) =>
            {
                let contrast = self.contrast(odd.row, start)?;
                let skip = skip_footer(self.table, top.row)?;
                Ok(Some(message!(
                    "{contrast}. If it is below the table, add {}; {} would keep it as a row",
                    skip,
                    fill
                )))
            }
            _ => Ok(None),
        }
    }

    /// An odd row that is marked as a comment, with the shortest prefix of it that no row of the
    /// table from `start` on has. That is `##` in a VCF, whose header starts with `#`.
    fn comment(
        &self,
        start: TextRow,
        quote: Option<u64>,
    ) -> Result<Option<(TextRow, Remedy)>, Error> {
        let (text, typical) = (&self.table.text, &self.margins.typical);
        // A line whose end is out of sight may be a row too.
        let is_row = |line: &[u8]| {
            let seen = line.iter().take(LOOKAHEAD_BYTES).take_while(|&&byte| !is_break(byte));
            let separators = seen.clone().filter(|&&byte| byte == self.syntax.delimiter).count();
            separators as u64 + 1 == typical.row.cells || seen.count() == LOOKAHEAD_BYTES
        };
        let header = self.glance(start)?;
        for &row in self.odd.iter().filter(|row| row.start != start.start) {
            let mut line = text.input().read(row.start, (row.end - row.start).min(32) as usize)?;
            line.retain(|&byte| byte != UNIT_SEPARATOR);
            let holds_quote = quote.is_none_or(|at| (row.start..row.end).contains(&at));
            let is_like_records =
                typical.row.start > start.start && typical.stem.first() == line.first();
            if !is_marked(&line) || !holds_quote || is_like_records {
                continue;
            }
            let least = if line.starts_with(b"//") { 2 } else { 1 };
            let marks = line.iter().take_while(|&&byte| byte == line[0]).count();
            let prefixes =
                (least..=marks + 1).filter_map(|len| str::from_utf8(line.get(..len)?).ok());
            for prefix in prefixes.filter(|prefix| !header.stem.starts_with(prefix.as_bytes())) {
                let drops_row = |_, line: &[u8]| {
                    let characters = line.iter().filter(|&&byte| byte != UNIT_SEPARATOR);
                    characters.take(prefix.len()).eq(prefix.as_bytes()) && is_row(line)
                };
                if text.find_line(start.start, drops_row)? == text.end {
                    let prefixes = [&self.table.options.comments[..], &[prefix.into()]].concat();
                    return Ok(Some((row, Remedy::Comments(prefixes))));
                }
            }
            break;
        }
        Ok(None)
    }

    /// Whether the first row holds only the numbers of rows and columns below it, in either order,
    /// or one number for a square. A column of names may be left out of the count.
    fn gives_size(&self, first: TextRow) -> Result<bool, Error> {
        if first.cells > 2 || first.end - first.start > 64 {
            return Ok(false);
        }
        let line = self.table.text.input().read(first.start, (first.end - first.start) as usize)?;
        let number = |cell: &[u8]| str::from_utf8(cell).ok()?.trim().parse::<u64>().ok();
        let mut numbers = line.split(|&byte| byte == self.syntax.delimiter).map(number);
        let one = numbers.next().flatten();
        let other = numbers.next().unwrap_or(one);
        let (rows, cols) = (Some(self.count - 1), self.first_full.cells);
        let is_size = |cols| [(rows, Some(cols)), (Some(cols), rows)].contains(&(one, other));
        Ok(is_size(cols) || is_size(cols - 1))
    }

    /// Advice for odd rows that may belong to the table.
    fn keep(&self) -> Result<Message, Error> {
        let (Some(first), Some(&odd)) = (self.table.first_row, self.odd.first()) else {
            return Ok("it changed while it was read".into());
        };
        if let Some(advice) = dittos(self.table, odd)? {
            return Ok(advice);
        }
        let contrast = self.contrast(odd, self.first_full)?;
        let fill = padding(self.table);
        let separator = separator::name(self.syntax.delimiter);
        let is_first = odd.start == first.start;
        let is_only_first = is_first && self.odd.len() == 1;
        let lacks_one = is_only_first && odd.cells + 1 == self.first_full.cells;
        let skip = || self.table.text.line_at(odd.end).map(|line| Remedy::SkipRows(line as usize));
        let advice = if is_only_first && self.gives_size(odd)? {
            message!("If it gives the table's size, add {}; add {} if it is a row", skip()?, fill)
        } else if lacks_one
            && self.last_rows.iter().all(|it| it.ends_empty || it.start == odd.start)
        {
            message!("The other rows end with {separator}; add {} to end this one so too", fill)
        } else if lacks_one {
            message!(
                "If it is a header as R writes it, with no cell above the row names, add {}; add \
                 {} if it is a title",
                fill,
                skip()?
            )
        } else if !is_first
            && self.syntax.quotes
            && self.glance(odd)?.filled > self.first_full.cells
        {
            message!(
                "If a cell holds {separator}, put it in quotes; add {} to pad the other rows",
                fill
            )
        } else {
            message!("To pad short rows with empty cells or any other text, add {}", fill)
        };
        let choose = Remedy::Choose(OptionName::Delimiter);
        Ok(message!(
            "{contrast}. {}, or {} if cells are not separated by {separator}",
            advice,
            choose
        ))
    }
}
