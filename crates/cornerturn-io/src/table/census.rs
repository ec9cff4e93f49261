//! Counts rows and cells: to pad short rows, to describe a table, and to find that it is none.

use super::advice;
use super::dialect::TextTable;
use crate::error::Error;

/// How the rows of a ragged table are made up to its width.
pub(super) struct RowPadding<'a> {
    pub(super) cell: &'a [u8],
    pub(super) cols: u64,
    /// The first row lacks its first cell and not its last.
    pub(super) lacks_corner: bool,
    /// How much longer the padding makes the table.
    pub(super) added_bytes: u64,
}

#[derive(Default)]
pub(super) struct Census {
    pub(super) rows: u64,
    /// The cells of the longest row.
    pub(super) cols: u64,
    cells: u64,
    /// Whether any row after the first ends with a cell that is not empty.
    uses_last_col: bool,
    pub(super) is_multiline: bool,
}

impl Census {
    /// Walks the whole table. If it is not one, the error says where and why, and that does not
    /// depend on threads or the budget.
    pub(super) fn take(table: &TextTable) -> Result<Census, Error> {
        let mut census = Census::default();
        let stray_quote = table.text.rows(table.syntax, |row| {
            census.cols = census.cols.max(row.cells);
            census.cells += row.cells;
            census.uses_last_col |= census.rows > 0 && !row.ends_empty;
            census.is_multiline |= row.is_multiline;
            census.rows += 1;
            table.fill.is_some() || census.missing_cells() == 0
        })?;
        if stray_quote.is_some() || (table.fill.is_none() && census.missing_cells() > 0) {
            return Err(table.text.malformed(advice::explain(table)?));
        }
        Ok(census)
    }

    fn missing_cells(&self) -> u64 {
        self.rows.saturating_mul(self.cols) - self.cells
    }

    pub(super) fn padding<'a>(&self, table: &'a TextTable) -> Option<RowPadding<'a>> {
        let cell = table.fill.as_deref().filter(|_| self.missing_cells() > 0)?;
        // R writes no cell above the row names. Its header alone is one cell short, and not because
        // the other rows end with a separator.
        let lacks_corner = self.missing_cells() == 1
            && table.first_row.is_some_and(|row| row.cells < self.cols)
            && self.uses_last_col
            && self.rows >= table.least_rows_for_corner;
        let added_bytes = self.missing_cells().saturating_mul(cell.len() as u64 + 1);
        Some(RowPadding { cell, cols: self.cols, lacks_corner, added_bytes })
    }
}
