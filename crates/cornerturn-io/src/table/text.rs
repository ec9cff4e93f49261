//! A table's text: reading it in windows, walking its rows, and numbering its lines.

use std::ops::ControlFlow::{self, Break, Continue};
use std::sync::Arc;

use super::scan::{CellScanner, Syntax, WINDOW_BYTES, ones};
use crate::error::Error;
use crate::message::Message;
use crate::progress::Progress;
use crate::storage::input::Input;

/// What a walk through the text reads at a time.
pub(super) const WALK_BYTES: usize = 128 << 10;
/// How much of each text line [`TableText::find_line`] is sure to show.
pub(super) const LOOKAHEAD_BYTES: usize = 4 << 10;

/// The bytes `start..end` of a file in which ASCII characters are single bytes.
#[derive(Clone)]
pub(super) struct TableText<'a> {
    pub(super) file: &'a Input,
    /// What is read in its place, once it has been [rewritten](super::rewrite).
    pub(super) copy: Option<Arc<Input>>,
    /// The number that the text line at offset 0 has in the user's file.
    pub(super) first_line: u64,
    pub(super) progress: &'a Progress,
    pub(super) start: u64,
    pub(super) end: u64,
}

#[derive(Clone, Copy, Default)]
pub(super) struct TextRow {
    pub(super) start: u64,
    /// Where its line break is.
    pub(super) end: u64,
    pub(super) cells: u64,
    /// Whether it ends with a separator.
    pub(super) ends_empty: bool,
    /// Whether a quoted cell in it holds a line break.
    pub(super) is_multiline: bool,
}

/// A quote that opens the cell at `start`, and is closed in mid-cell on a later line, or never.
pub(super) struct StrayQuote {
    pub(super) start: u64,
    pub(super) closed_at: Option<u64>,
}

impl<'a> TableText<'a> {
    pub(super) fn new(file: &'a Input, progress: &'a Progress) -> TableText<'a> {
        TableText { file, copy: None, first_line: 1, progress, start: 0, end: file.len() }
    }

    pub(super) fn input(&self) -> &Input {
        self.copy.as_deref().unwrap_or(self.file)
    }

    pub(super) fn len(&self) -> u64 {
        self.end - self.start
    }

    pub(super) fn malformed(&self, reason: impl Into<Message>) -> Error {
        self.file.malformed(reason)
    }

    /// Reads as much from `offset` as `buffer` and the text have, and returns it.
    pub(super) fn read<'b>(&self, offset: u64, buffer: &'b mut [u8]) -> Result<&'b [u8], Error> {
        self.progress.check()?;
        let len = (self.end - offset).min(buffer.len() as u64) as usize;
        self.input().read_at(offset, &mut buffer[..len]).map(|()| &buffer[..len])
    }

    /// Reads into a buffer of whole windows, and returns how many bytes count. The text gets one
    /// more line feed, so that every row has an end, and zeros complete its last window.
    pub(super) fn read_windows(&self, offset: u64, buffer: &mut [u8]) -> Result<usize, Error> {
        let len = self.read(offset, buffer)?.len();
        if len == buffer.len() {
            return Ok(len);
        }
        buffer[len..(len + 1).next_multiple_of(WINDOW_BYTES)].fill(0);
        buffer[len] = b'\n';
        Ok(len + 1)
    }

    /// Shows `visit` the text from `offset` on, a window and its offset at a time.
    pub(super) fn windows<T>(
        &self,
        mut offset: u64,
        buffer: &mut [u8],
        mut visit: impl FnMut(u64, &[u8; WINDOW_BYTES]) -> ControlFlow<T>,
    ) -> Result<Option<T>, Error> {
        while offset <= self.end {
            let count = self.read_windows(offset, buffer)?.div_ceil(WINDOW_BYTES);
            for window in &buffer.as_chunks().0[..count] {
                if let Break(found) = visit(offset, window) {
                    return Ok(Some(found));
                }
                offset += WINDOW_BYTES as u64;
            }
        }
        Ok(None)
    }

    /// Shows `visit` each row for as long as it returns true, or up to a stray quote.
    pub(super) fn rows(
        &self,
        syntax: Syntax,
        mut visit: impl FnMut(TextRow) -> bool,
    ) -> Result<Option<StrayQuote>, Error> {
        let mut scanner = CellScanner::new(syntax, true);
        let (mut row, mut cell_start) =
            (TextRow { start: self.start, ..TextRow::default() }, self.start);
        self.progress.begin("counting", self.len());
        let stop = self.windows(self.start, &mut vec![0; WALK_BYTES], |offset, window| {
            if (offset - self.start).is_multiple_of(WALK_BYTES as u64) {
                // The next read notices a cancellation.
                _ = self.progress.advance((self.end - offset).min(WALK_BYTES as u64));
            }
            let marks = scanner.next(window);
            let before_runaway = !marks.runaway() & marks.runaway().wrapping_sub(1);
            let (mut cells, mut multiline) = (marks.cells & before_runaway, marks.multiline);
            let empty = cells << 1 | u64::from(cell_start == offset);
            if cells != 0 {
                cell_start = offset + u64::from(cells.ilog2()) + 1;
            }
            for at in ones(marks.breaks & before_runaway) {
                let in_row = u64::MAX >> (63 - at);
                row.end = offset + at as u64;
                if marks.rows >> at & 1 == 1 {
                    row.cells += u64::from((cells & in_row).count_ones());
                    row.ends_empty = empty >> at & 1 == 1;
                    row.is_multiline |= multiline & in_row != 0;
                    if !visit(row) {
                        return Break(None);
                    }
                    (cells, multiline) = (cells & !in_row, multiline & !in_row);
                }
                (row.start, row.cells, row.is_multiline) = (row.end + 1, 0, false);
            }
            row.cells += u64::from(cells.count_ones());
            row.is_multiline |= multiline != 0;
            match marks.runaway() {
                0 => Continue(()),
                runaway => Break(Some(Some(offset + u64::from(runaway.trailing_zeros())))),
            }
        })?;
        let closed_at = stop.unwrap_or(scanner.in_quotes().then_some(None));
        Ok(closed_at.map(|closed_at| StrayQuote { start: cell_start.max(row.start), closed_at }))
    }

    /// The first row that `is_wanted`.
    pub(super) fn find_row(
        &self,
        syntax: Syntax,
        mut is_wanted: impl FnMut(&TextRow) -> bool,
    ) -> Result<Option<TextRow>, Error> {
        let mut found = None;
        self.rows(syntax, |row| {
            found = Some(row).filter(&mut is_wanted);
            found.is_none()
        })?;
        Ok(found)
    }

    /// Where the first text line from `from` on starts that `is_wanted`, or else the text's end.
    /// That is shown the line's offset and the bytes from there on. Quotes play no part.
    pub(super) fn find_line(
        &self,
        from: u64,
        mut is_wanted: impl FnMut(u64, &[u8]) -> bool,
    ) -> Result<u64, Error> {
        let mut buffer = vec![0; WALK_BYTES + LOOKAHEAD_BYTES];
        for offset in (from..self.end).step_by(WALK_BYTES) {
            let bytes = self.read(offset, &mut buffer)?;
            let breaks = memchr::memchr2_iter(b'\r', b'\n', &bytes[..bytes.len().min(WALK_BYTES)]);
            let starts = breaks.filter(|&at| !bytes[at..].starts_with(b"\r\n")).map(|at| at + 1);
            for at in (offset == from).then_some(0).into_iter().chain(starts) {
                if at < bytes.len() && is_wanted(offset + at as u64, &bytes[at..]) {
                    return Ok(offset + at as u64);
                }
            }
        }
        Ok(self.end)
    }

    /// How many text lines start from `from` to `last`.
    pub(super) fn count_lines(&self, from: u64, last: u64) -> Result<u64, Error> {
        let mut count = 0;
        self.find_line(from, |offset, _| {
            count += u64::from(offset <= last);
            offset >= last
        })?;
        Ok(count)
    }

    /// The number of the text line that holds `offset`, as an editor shows it.
    pub(super) fn line_at(&self, offset: u64) -> Result<u64, Error> {
        Ok(self.first_line + self.count_lines(0, offset)?.saturating_sub(1))
    }

    /// Where the text line starts that is `count` below the one at `from`.
    pub(super) fn after_lines(&self, from: u64, count: u64) -> Result<u64, Error> {
        let mut passed = 0..;
        self.find_line(from, |_, _| passed.next() == Some(count))
    }

    /// Where the last `count` text lines start. Ever longer ends of the text are searched.
    pub(super) fn before_last_lines(&self, count: u64) -> Result<u64, Error> {
        let mut from = self.end;
        loop {
            from = from.saturating_sub(3 * (self.end - from) + WALK_BYTES as u64).max(self.start);
            let lines = self.count_lines(from, self.end)?;
            if lines > count || from == self.start {
                return self.after_lines(from, lines.saturating_sub(count));
            }
        }
    }

    /// Where the first text line from `offset` on starts that is not blank, or the text's end.
    pub(super) fn after_blank_lines(&self, offset: u64, syntax: Syntax) -> Result<u64, Error> {
        let mut line_start = offset;
        self.windows(offset, &mut [0; 4096], |offset, window| {
            if let blank @ 1.. = syntax.blank_bytes(window) {
                line_start = offset + blank as u64;
            }
            if window.iter().all(|&byte| syntax.is_blank(byte)) { Continue(()) } else { Break(()) }
        })?;
        Ok(line_start.min(self.end))
    }
}
