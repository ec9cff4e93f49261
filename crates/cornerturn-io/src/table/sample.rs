//! The first rows of a table as one separator would split them, and what their cells look like.

use std::ops::Range;

use super::scan::{CellScanner, QUOTE, Syntax, WINDOW_BYTES, ones};

pub(super) const SAMPLE_BYTES: usize = 256 << 10;
pub(super) const SAMPLE_ROWS: usize = 1000;
/// Stands for the cell in which a sample ends. A number speaks against no separator.
const CUT_OFF: &[u8] = b"0";

/// A sample of the text, split into cells.
pub(super) struct Reading<'a> {
    pub(super) delimiter: u8,
    pub(super) rows: Vec<Vec<&'a [u8]>>,
    /// Whether the sample ends before the last row does.
    pub(super) is_cut: bool,
}

impl<'a> Reading<'a> {
    pub(super) fn new(sample: &'a [u8], syntax: Syntax) -> Reading<'a> {
        let syntax = Syntax { skips_spaces: true, ..syntax };
        let mut scanner = CellScanner::new(syntax, true);
        let (mut rows, mut row, mut start) = (Vec::new(), Vec::new(), 0);
        // A stray quote, as in a title, must not hide the rows below it.
        let without_quotes = || Reading::new(sample, Syntax { quotes: false, ..syntax });
        for offset in (0..sample.len()).step_by(WINDOW_BYTES) {
            let marks = scanner.next_in(&sample[offset..]);
            if marks.runaway() != 0 {
                return without_quotes();
            }
            for at in ones(marks.cells) {
                let cell = &sample[start..offset + at];
                row.push(&cell[if row.is_empty() { syntax.blank_bytes(cell) } else { 0 }..]);
                start = offset + at + 1;
                if marks.rows >> at & 1 == 1 {
                    rows.push(std::mem::take(&mut row));
                    if rows.len() == SAMPLE_ROWS {
                        return Reading { delimiter: syntax.delimiter, rows, is_cut: false };
                    }
                }
            }
        }
        if scanner.in_quotes() && sample.len() < SAMPLE_BYTES {
            return without_quotes();
        }
        let is_cut = !row.is_empty();
        rows.extend(is_cut.then(|| [row, vec![CUT_OFF]].concat()));
        Reading { delimiter: syntax.delimiter, rows, is_cut }
    }

    /// The rows if several separators count as one, and those at the ends of a row as none.
    pub(super) fn squeezed(&self) -> Reading<'a> {
        let mut rows = self.rows.clone();
        rows.iter_mut().for_each(|row| row.retain(|cell| !cell.is_empty()));
        rows.retain(|row| !row.is_empty());
        Reading { rows, ..*self }
    }

    /// How many cells are of some kind.
    pub(super) fn count(&self, is_counted: impl Fn(&[u8]) -> bool) -> usize {
        self.rows.iter().flatten().filter(|cell| is_counted(cell)).count()
    }

    /// How many rows have the separator.
    pub(super) fn split_rows(&self) -> usize {
        self.rows.iter().filter(|row| row.len() > 1).count()
    }

    /// The longest sequence of rows that all have the same number of cells, and more than one.
    pub(super) fn stretch(&self) -> Range<usize> {
        let (mut longest, mut start) = (0..0, 0);
        for (index, row) in self.rows.iter().enumerate() {
            let (cells, is_cut) =
                (self.rows[start].len(), self.is_cut && index + 1 == self.rows.len());
            if row.len() > cells || (row.len() < cells && !is_cut) {
                start = index;
            }
            if row.len() > 1 && index + 1 - start >= longest.len() {
                longest = start..index + 1;
            }
        }
        longest
    }

    pub(super) fn is_even(&self) -> bool {
        !self.rows.is_empty() && self.stretch().len() == self.rows.len()
    }

    /// Whether that stretch is most of the rows, as it is in a table with a title.
    pub(super) fn is_mostly_even(&self) -> bool {
        2 * self.stretch().len() > self.rows.len()
    }
}

/// Whether a cell is in quotes from end to end.
pub(super) fn is_quoted(cell: &[u8]) -> bool {
    let [QUOTE, inner @ .., QUOTE] = cell.trim_ascii() else { return false };
    inner.split(|&byte| byte != QUOTE).all(|quotes| quotes.len() % 2 == 0)
}

/// Whether a cell is a plain number, such as `-1.5e3`.
pub(super) fn is_number(cell: &[u8]) -> bool {
    cell.iter().any(u8::is_ascii_digit)
        && str::from_utf8(cell).is_ok_and(|cell| cell.parse::<f64>().is_ok())
}

/// Whether a cell has digits and no letters, as numbers of any notation, dates and genotypes do.
pub(super) fn is_numeric(cell: &[u8]) -> bool {
    let cell = cell.trim_ascii();
    is_number(cell)
        || (cell.iter().any(u8::is_ascii_digit) && !cell.iter().any(u8::is_ascii_alphabetic))
}

/// Whether a text starts with a character that programs put before their comments.
pub(super) fn is_marked(text: &[u8]) -> bool {
    text.first().is_some_and(|byte| b"#!%@/*^>".contains(byte))
}
