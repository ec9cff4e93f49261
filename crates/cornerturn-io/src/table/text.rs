//! The table's text: reading it in whole blocks, walking its rows, and numbering its lines.

use std::ops::ControlFlow;

use super::scan::{BLOCK_BYTES, Scanner, Syntax, ones};
use crate::storage::input::Input;
use crate::{Error, Progress};

/// What the walks below read at a time.
const WALK_BYTES: usize = 128 << 10;

/// A text in which ASCII characters are single bytes.
#[derive(Clone, Copy)]
pub(super) struct Text<'a> {
    pub(super) input: &'a Input,
    pub(super) progress: &'a Progress,
    /// Where the first row may start.
    pub(super) start: u64,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Row {
    /// Where the row starts, or the blank lines before it.
    pub(super) offset: u64,
    pub(super) cells: u64,
    /// Whether it ends with a separator.
    pub(super) ends_empty: bool,
}

/// Why a walk ended. An offset is that of the quoted cell, or of the blank lines before it.
pub(super) enum Stop {
    Done,
    Unclosed { offset: u64 },
    Runaway { offset: u64, closed_at: u64 },
}

impl Text<'_> {
    /// The text ends with one more line feed than the file, so that every row has an end.
    pub(super) fn end(&self) -> u64 {
        self.input.len() + 1
    }

    /// Fills `buffer`, which holds whole blocks, from `offset`. Returns how much of it is text;
    /// the rest of the last block is zeros.
    pub(super) fn read(&self, offset: u64, buffer: &mut [u8]) -> Result<usize, Error> {
        self.progress.check()?;
        let stored = (self.input.len() - offset).min(buffer.len() as u64) as usize;
        self.input.read_at(offset, &mut buffer[..stored])?;
        if stored == buffer.len() {
            return Ok(stored);
        }
        buffer[stored..(stored + 1).next_multiple_of(BLOCK_BYTES)].fill(0);
        buffer[stored] = b'\n';
        Ok(stored + 1)
    }

    /// Shows `visit` the text from `offset` on, a block and its offset at a time.
    pub(super) fn blocks<T>(
        &self,
        mut offset: u64,
        buffer: &mut [u8],
        mut visit: impl FnMut(u64, &[u8; BLOCK_BYTES]) -> ControlFlow<T>,
    ) -> Result<Option<T>, Error> {
        while offset < self.end() {
            let blocks = self.read(offset, buffer)?.div_ceil(BLOCK_BYTES);
            for block in &buffer.as_chunks().0[..blocks] {
                if let ControlFlow::Break(found) = visit(offset, block) {
                    return Ok(Some(found));
                }
                offset += BLOCK_BYTES as u64;
            }
        }
        Ok(None)
    }

    /// Where the line break after the first row is, or the file's end.
    pub(super) fn first_row_end(&self, syntax: Syntax) -> Result<u64, Error> {
        let mut scanner = Scanner::new(syntax, true);
        let found =
            self.blocks(self.start, &mut vec![0; WALK_BYTES], |offset, block| {
                match ones(scanner.next(block).rows).next() {
                    Some(at) => ControlFlow::Break(offset + at as u64),
                    None => ControlFlow::Continue(()),
                }
            })?;
        Ok(found.unwrap_or(self.input.len()))
    }

    /// Shows `visit` each row in turn.
    pub(super) fn rows(
        &self,
        syntax: Syntax,
        mut visit: impl FnMut(Row) -> ControlFlow<()>,
    ) -> Result<Stop, Error> {
        let mut scanner = Scanner::new(syntax, true);
        let mut row = Row { offset: self.start, cells: 0, ends_empty: false };
        let mut cell_offset = self.start;
        self.progress.begin("counting", self.end() - self.start);
        let stop = self.blocks(self.start, &mut vec![0; WALK_BYTES], |offset, block| {
            if (offset - self.start).is_multiple_of(WALK_BYTES as u64) {
                // The next read notices a cancellation.
                _ = self.progress.advance((self.end() - offset).min(WALK_BYTES as u64));
            }
            let marks = scanner.next(block);
            let sound = !marks.runaway & marks.runaway.wrapping_sub(1);
            let mut cells = marks.cells & sound;
            let empty = cells << 1 | u64::from(cell_offset == offset);
            if cells != 0 {
                cell_offset = offset + u64::from(cells.ilog2()) + 1;
            }
            for end in ones(marks.rows & sound) {
                let in_row = u64::MAX >> (63 - end);
                row.cells += u64::from((cells & in_row).count_ones());
                cells &= !in_row;
                row.ends_empty = empty >> end & 1 == 1;
                visit(row).map_break(|()| Stop::Done)?;
                row = Row { offset: offset + end as u64 + 1, cells: 0, ends_empty: false };
            }
            row.cells += u64::from(cells.count_ones());
            match ones(marks.runaway).next() {
                Some(at) => {
                    let closed_at = offset + at as u64;
                    ControlFlow::Break(Stop::Runaway { offset: cell_offset, closed_at })
                }
                None => ControlFlow::Continue(()),
            }
        })?;
        let at_end =
            if scanner.in_quotes() { Stop::Unclosed { offset: cell_offset } } else { Stop::Done };
        Ok(stop.unwrap_or(at_end))
    }

    /// Shows `visit` the offset at which each line after the first starts, as an editor counts.
    fn lines(&self, mut visit: impl FnMut(u64) -> ControlFlow<()>) -> Result<(), Error> {
        let mut buffer = vec![0; WALK_BYTES];
        let mut offset = 0;
        while offset < self.input.len() {
            // The last byte only tells whether a CR has its LF, and is read again.
            let len = self.read(offset, &mut buffer)? - 1;
            for at in memchr::memchr2_iter(b'\r', b'\n', &buffer[..len]) {
                let next = offset + at as u64 + 1;
                let in_crlf = buffer[at..at + 2] == *b"\r\n" && next < self.input.len();
                if !in_crlf && visit(next).is_break() {
                    return Ok(());
                }
            }
            offset += len as u64;
        }
        Ok(())
    }

    /// Where the line after the first `count` starts, or the file's end.
    pub(super) fn after_lines(&self, count: u64) -> Result<u64, Error> {
        let (mut seen, mut found) = (0, if count == 0 { 0 } else { self.input.len() });
        self.lines(|offset| {
            seen += 1;
            if seen == count {
                found = offset;
            }
            if seen < count { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
        })?;
        Ok(found)
    }

    /// Where the first line from `offset` on starts that is not blank, or the file's end.
    pub(super) fn after_blank_lines(&self, offset: u64, syntax: Syntax) -> Result<u64, Error> {
        let mut line_start = offset;
        self.blocks(offset, &mut [0; 4096], |offset, block| {
            if let blank @ 1.. = syntax.blank_bytes(block) {
                line_start = offset + blank as u64;
            }
            let goes_on = block.iter().all(|&byte| syntax.is_blank(byte));
            if goes_on { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
        })?;
        Ok(line_start.min(self.input.len()))
    }

    /// The number, from 1, of the line that holds `offset`.
    pub(super) fn line_at(&self, offset: u64) -> Result<u64, Error> {
        let mut line = 1;
        self.lines(|start| {
            line += u64::from(start <= offset);
            if start < offset { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
        })?;
        Ok(line)
    }
}
