//! Cuts the text into pieces that workers can turn independently.
//!
//! Only a scan from the start can tell whether a byte is inside quotes, so this step is serial.
//! It does little else: it reads, and leaves the masks of its scan for the next step.

use std::io;
use std::ops::{ControlFlow, Range};

use super::budget::BufferSizes;
use super::census::RowPadding;
use super::dialect::TextTable;
use super::panel::COPY_BYTES;
use super::scan::{CellScanner, WINDOW_BYTES, ones};
use crate::error::Error;

/// What the workers report if the rows are uneven or a quote is stray. Unless the file has changed,
/// a [census](super::census) then finds the cause, and its message takes this one's place.
pub(super) fn no_table(table: &TextTable) -> Error {
    table.text.file.error(io::Error::other("it changed while it was read"))
}

/// A worker's staging buffer: some text, with a bit for the end of each cell.
pub(super) struct StagedText {
    pub(super) text: Vec<u8>,
    pub(super) cell_ends: Vec<u64>,
}

impl StagedText {
    pub(super) fn new(sizes: &BufferSizes) -> StagedText {
        StagedText { text: vec![0; sizes.staging_bytes + COPY_BYTES], cell_ends: Vec::new() }
    }

    /// Forgets the cells that end after `last`.
    fn end_at(&mut self, last: usize) {
        self.cell_ends.truncate(last / WINDOW_BYTES + 1);
        self.cell_ends[last / WINDOW_BYTES] &= u64::MAX >> (63 - last % WINDOW_BYTES);
    }
}

pub(super) enum TextPiece {
    /// This many whole rows.
    Band { rows: usize },
    /// Some cells of a row that is too long for the staging buffer.
    Cells { ends_row: bool },
    /// One cell that is too long for it, and so is still in the input.
    LongCell { bytes: Range<u64>, ends_row: bool },
}

impl TextPiece {
    pub(super) fn ends_row(&self) -> bool {
        !matches!(
            self,
            TextPiece::Cells { ends_row: false } | TextPiece::LongCell { ends_row: false, .. }
        )
    }
}

pub(super) struct Cutter<'a> {
    table: &'a TextTable<'a>,
    sizes: &'a BufferSizes,
    /// The start of a cell, or of blank lines.
    offset: u64,
    starts_row: bool,
    /// The length of recent rows.
    row_bytes: u64,
    /// The most rows of a band: its padding, too, must fit the staging buffer.
    band_rows: usize,
    /// Whether the first row is cut alone, because it is padded at its start.
    lacks_corner: bool,
    /// Whether any quoted cell so far has held a line break.
    pub(super) is_multiline: bool,
}

impl<'a> Cutter<'a> {
    pub(super) fn new(
        table: &'a TextTable,
        padding: Option<&RowPadding>,
        sizes: &'a BufferSizes,
    ) -> Cutter<'a> {
        let band_rows = padding.map_or(usize::MAX, |padding| {
            (sizes.staging_bytes as u64 / padding.cols / (padding.cell.len() as u64 + 1)) as usize
        });
        let lacks_corner = padding.is_some_and(|padding| padding.lacks_corner);
        let offset = table.text.start;
        Cutter {
            table,
            sizes,
            offset,
            starts_row: true,
            row_bytes: 0,
            band_rows,
            lacks_corner,
            is_multiline: false,
        }
    }

    /// Reads the next piece into `staged`, unless the text is at its end.
    pub(super) fn next(&mut self, staged: &mut StagedText) -> Result<Option<TextPiece>, Error> {
        // After a separator at the file's end, an empty cell is still to come.
        while self.offset < self.table.text.end + u64::from(!self.starts_row) {
            let before = self.offset;
            let piece = self.try_cut(staged)?;
            self.table.text.progress.advance(self.offset - before)?;
            if let Some(piece) = piece {
                self.starts_row = piece.ends_row();
                return Ok(Some(piece));
            }
        }
        Ok(None)
    }

    /// Returns nothing if it only passed blank lines, or needs to read more at once.
    fn try_cut(&mut self, staged: &mut StagedText) -> Result<Option<TextPiece>, Error> {
        let TextTable { text, syntax, .. } = self.table;
        let read_bytes = self.sizes.band_bytes(self.row_bytes);
        let len = text.read_windows(self.offset, &mut staged.text[..read_bytes])?;

        let needs_corner = self.offset == text.start && self.lacks_corner;
        let is_band = self.starts_row && self.band_rows > 0 && !needs_corner;
        let most_rows = if is_band { self.band_rows } else { 1 };
        let mut scanner = CellScanner::new(*syntax, self.starts_row);
        let (mut rows, mut row_end) = (0, None);
        staged.cell_ends.clear();
        for window in &staged.text.as_chunks().0[..len.div_ceil(WINDOW_BYTES)] {
            let marks = scanner.next(window);
            if marks.multiline != 0 {
                self.is_multiline = true;
                if marks.runaway() != 0 {
                    return Err(no_table(self.table));
                }
            }
            let base = staged.cell_ends.len() * WINDOW_BYTES;
            staged.cell_ends.push(marks.cells);
            if marks.rows != 0 {
                let count = marks.rows.count_ones() as usize;
                if count >= most_rows - rows {
                    row_end = ones(marks.rows).nth(most_rows - rows - 1).map(|at| base + at);
                    rows = most_rows;
                    break;
                }
                rows += count;
                row_end = Some(base + marks.rows.ilog2() as usize);
            }
        }

        let (last, piece) = if let Some(last) = row_end {
            if self.starts_row {
                self.row_bytes = (last / rows) as u64;
            }
            (
                last,
                if is_band {
                    TextPiece::Band { rows }
                } else {
                    TextPiece::Cells { ends_row: true }
                },
            )
        } else if self.skip_blank_lines()? {
            return Ok(None);
        } else if read_bytes < self.sizes.staging_bytes {
            self.row_bytes = u64::MAX;
            return Ok(None);
        } else if let Some(window) = staged.cell_ends.iter().rposition(|&ends| ends != 0) {
            let last = window * WINDOW_BYTES + staged.cell_ends[window].ilog2() as usize;
            (last, TextPiece::Cells { ends_row: false })
        } else {
            return self.long_cell(&mut staged.text[..read_bytes]).map(Some);
        };
        staged.end_at(last);
        self.offset += last as u64 + 1;
        if row_end.is_some() {
            self.offset += syntax.blank_bytes(&staged.text[last + 1..len]) as u64;
        }
        Ok(Some(piece))
    }

    /// Moves past any blank lines, and returns whether there were some.
    fn skip_blank_lines(&mut self) -> Result<bool, Error> {
        let TextTable { text, syntax, .. } = self.table;
        let before = self.offset;
        if self.starts_row {
            self.offset = text.after_blank_lines(before, *syntax)?;
        }
        Ok(self.offset > before)
    }

    /// Finds the end of a cell that is longer than `buffer`.
    fn long_cell(&mut self, buffer: &mut [u8]) -> Result<TextPiece, Error> {
        let mut scanner = CellScanner::new(self.table.syntax, false);
        let found = self.table.text.windows(self.offset, buffer, |offset, window| match scanner
            .next(window)
        {
            marks if marks.runaway() != 0 => ControlFlow::Break(None),
            marks if marks.cells != 0 => ControlFlow::Break(Some((offset, marks))),
            _ => ControlFlow::Continue(()),
        })?;
        let (offset, marks) = found.flatten().ok_or_else(|| no_table(self.table))?;
        self.is_multiline |= marks.multiline != 0;
        let at = marks.cells.trailing_zeros();
        let bytes = self.offset..offset + u64::from(at);
        self.offset = bytes.end + 1;
        Ok(TextPiece::LongCell { bytes, ends_row: marks.rows >> at & 1 == 1 })
    }
}
