//! The kernel, which turns a band into a panel within the cache.
//!
//! ```text
//! a,bb,c          starts: 0 2 5
//! d,e,ff    ->            7 9 11    ->    [3]a,d [4]bb,e [4]c,ff
//! ```
//!
//! Each cell is moved, together with the separator before it, by one copy of a fixed size. A
//! fragment's prefix then takes the place of its first separator.

use super::census::RowPadding;
use super::cut::StagedText;
use super::panel::{COPY_BYTES, LONG_PREFIX_BYTES, LengthPrefix, most_panel_bytes};
use super::scan::{Syntax, WINDOW_BYTES, is_break, ones};

/// A worker's index and panel, which grow to what its bands need.
#[derive(Default)]
pub(super) struct Turner {
    /// Cell `k` is `starts[k]..starts[k + 1] - 1`. In the first column, that range also has any
    /// blank lines before the row, and the LF of a CRLF.
    starts: Vec<u32>,
    cells: usize,
    panel: Vec<u8>,
    panel_bytes: usize,
}

impl Turner {
    pub(super) fn panel(&self) -> &[u8] {
        &self.panel[..self.panel_bytes]
    }

    /// Turns `rows` rows. Returns the number of columns, or nothing if the rows differ in it.
    pub(super) fn turn(
        &mut self,
        staged: &StagedText,
        rows: usize,
        syntax: Syntax,
    ) -> Option<usize> {
        // A cell with a long prefix would span three whole windows.
        let is_short = |ends: &[u64]| ends != [0; 3];
        if rows == 1
            && syntax.blank_bytes(&staged.text) == 0
            && staged.cell_ends.windows(3).all(is_short)
        {
            return Some(self.relabel(staged));
        }
        self.index(staged);
        let (text, starts) = (&staged.text[..], &self.starts[..=self.cells]);
        let cols = self.cells / rows;
        if cols * rows != self.cells {
            return None;
        }

        let mut panel = PanelWriter::new(&mut self.panel, starts[self.cells] as usize);
        panel.first_of_row(text, starts, syntax);
        for row in 1..rows {
            let starts = &starts[row * cols..];
            // If each row starts where it should, there are no line ends left to be elsewhere.
            if !is_break(text[starts[0] as usize - 1]) {
                return None;
            }
            panel.first_of_row(text, starts, syntax);
        }
        panel.close_fragment(0);
        self.panel_bytes = panel.other_columns(text, starts, cols);
        Some(cols)
    }

    /// One row is its own transpose: each separator only becomes the next cell's prefix.
    fn relabel(&mut self, staged: &StagedText) -> usize {
        let text = &staged.text[..staged.cell_ends.len() * WINDOW_BYTES];
        let PanelWriter { panel, .. } = PanelWriter::new(&mut self.panel, text.len());
        panel[1..][..text.len()].copy_from_slice(text);
        let (mut prefix, mut cells) = (0, 0);
        for (window, &ends) in staged.cell_ends.iter().enumerate() {
            for at in ones(ends) {
                let next = window * WINDOW_BYTES + at + 1;
                panel[prefix] = (next - prefix - 1) as u8;
                prefix = next;
                cells += 1;
            }
        }
        self.panel_bytes = prefix;
        cells
    }

    /// Turns rows of any lengths. Returns nothing if one is longer than `padding` expects.
    pub(super) fn turn_padded(
        &mut self,
        staged: &StagedText,
        padding: &RowPadding,
        syntax: Syntax,
    ) -> Option<usize> {
        self.index(staged);
        let (text, starts) = (&staged.text[..], &self.starts[..=self.cells]);
        let cols = padding.cols as usize;
        let starts_row = |&cell: &usize| cell == 0 || is_break(text[starts[cell] as usize - 1]);
        let firsts: Vec<u32> = (0..=self.cells).filter(starts_row).map(|k| k as u32).collect();
        let rows = || firsts.windows(2).map(|row| &starts[row[0] as usize..=row[1] as usize]);
        if rows().any(|row| row.len() - 1 > cols) {
            return None;
        }

        let missing = rows().len() * cols - self.cells;
        let text_bytes = starts[self.cells] as usize + missing * (padding.cell.len() + 1);
        let mut panel = PanelWriter::new(&mut self.panel, text_bytes);
        rows().for_each(|row| panel.first_of_row(text, row, syntax));
        panel.close_fragment(0);
        for col in 1..cols {
            let prefix = panel.at;
            for row in rows() {
                match row.get(col..col + 2) {
                    Some(&[start, next]) => panel.copy(text, start - 1, next - start),
                    _ => panel.literal(syntax.delimiter, padding.cell),
                }
            }
            panel.close_fragment(prefix);
        }
        self.panel_bytes = panel.at as usize;
        Some(cols)
    }

    fn index(&mut self, staged: &StagedText) {
        let mut count = 1;
        for (window, &ends) in staged.cell_ends.iter().enumerate() {
            if self.starts.len() < count + WINDOW_BYTES {
                self.starts.resize(count + 64 * WINDOW_BYTES, 0);
            }
            let after = (window * WINDOW_BYTES) as u32 + 1;
            let mut rest = ends;
            // Writing four at a time, whether or not there are as many, keeps branches regular.
            for slots in self.starts[count..count + WINDOW_BYTES].as_chunks_mut::<4>().0 {
                for slot in slots {
                    *slot = after + (rest | 1 << 63).trailing_zeros();
                    rest &= rest.wrapping_sub(1);
                }
                if rest == 0 {
                    break;
                }
            }
            count += ends.count_ones() as usize;
        }
        self.cells = count - 1;
    }
}

/// Appends to a panel. Its offsets are `u32`s, whose sums cannot wrap a `usize`, so that one
/// comparison checks the bounds of a copy.
struct PanelWriter<'a> {
    panel: &'a mut [u8],
    at: u32,
}

impl PanelWriter<'_> {
    fn new(panel: &mut Vec<u8>, text_bytes: usize) -> PanelWriter<'_> {
        let room = most_panel_bytes(text_bytes as u64) as usize + COPY_BYTES;
        if panel.len() < room {
            panel.resize(room, 0);
        }
        PanelWriter { panel, at: 0 }
    }

    #[inline(always)]
    fn copy(&mut self, text: &[u8], from: u32, len: u32) {
        let (from, to) = (from as usize, self.at as usize);
        if len as usize <= COPY_BYTES {
            self.panel[to..to + COPY_BYTES].copy_from_slice(&text[from..from + COPY_BYTES]);
        } else {
            copy_long(&mut self.panel[to..], &text[from..], len as usize);
        }
        self.at += len;
    }

    #[inline(always)]
    fn literal(&mut self, delimiter: u8, cell: &[u8]) {
        self.panel[self.at as usize] = delimiter;
        self.panel[self.at as usize + 1..][..cell.len()].copy_from_slice(cell);
        self.at += 1 + cell.len() as u32;
    }

    /// Copies the first cell of a row, which has no separator before it, and may have blank lines.
    #[inline(always)]
    fn first_of_row(&mut self, text: &[u8], starts: &[u32], syntax: Syntax) {
        let (mut start, end) = (starts[0], starts[1] - 1);
        if text[start as usize] <= b' ' {
            start += syntax.blank_bytes(&text[start as usize..end as usize]) as u32;
        }
        self.literal(syntax.delimiter, &[]);
        self.copy(text, start, end - start);
    }

    /// Writes a fragment for each column after the first. Returns the size of the panel.
    #[inline(never)]
    fn other_columns(self, text: &[u8], starts: &[u32], cols: usize) -> usize {
        // A local copy stays in registers.
        let mut panel = PanelWriter { panel: self.panel, at: self.at };
        let (starts, nexts) = (&starts[..starts.len() - 1], &starts[1..]);
        for col in 1..cols {
            let (prefix, mut cell) = (panel.at, col);
            while cell < starts.len() {
                panel.copy(text, starts[cell] - 1, nexts[cell] - starts[cell]);
                cell += cols;
            }
            panel.close_fragment(prefix);
        }
        panel.at as usize
    }

    /// Puts the length in the byte at `prefix`, and makes more room there if it needs it.
    #[inline(always)]
    fn close_fragment(&mut self, prefix: u32) {
        let (prefix, end) = (prefix as usize, self.at as usize);
        let length = LengthPrefix((end - prefix - 1) as u64);
        if length.len() > 1 {
            self.panel.copy_within(prefix + 1..end, prefix + LONG_PREFIX_BYTES);
            self.at += LONG_PREFIX_BYTES as u32 - 1;
        }
        length.write(|bytes| self.panel[prefix..][..bytes.len()].copy_from_slice(bytes));
    }
}

/// This stays apart, or the compiler would fold the copy of a fixed size into its call.
#[cold]
#[inline(never)]
fn copy_long(to: &mut [u8], from: &[u8], len: usize) {
    to[..len].copy_from_slice(&from[..len]);
}
