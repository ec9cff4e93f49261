//! Finds the ends of cells and rows as bit masks, in a *window* of 64 bytes at a time. This is the
//! only place that knows the grammar:
//!
//! - A quote opens a quoted cell if nothing but spaces is before it in the cell. Any other is data.
//! - In a quoted cell, separators and line breaks are data, and `""` stands for a quote.
//! - CR and LF each end a row, unless its text line is blank. That covers CRLF too.

use wide::u8x16;

pub(super) const WINDOW_BYTES: usize = 64;
pub(super) const QUOTE: u8 = b'"';
/// What stands between the cells, while they are moved, if every character is one.
pub(super) const UNIT_SEPARATOR: u8 = 0x1f;

pub(super) fn is_break(byte: u8) -> bool {
    byte == b'\n' || byte == b'\r'
}

/// The positions of a mask's ones, lowest first.
pub(super) fn ones(mut mask: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let position = (mask != 0).then(|| mask.trailing_zeros() as usize);
        mask &= mask.wrapping_sub(1);
        position
    })
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Syntax {
    pub(super) delimiter: u8,
    /// Whether quotes enclose cells. If not, they are always data.
    pub(super) quotes: bool,
    /// Whether a line of spaces and tabs is blank. In a table of one column, it is a cell.
    pub(super) skips_spaces: bool,
}

impl Syntax {
    /// Whether a blank line may hold this byte.
    pub(super) fn is_blank(self, byte: u8) -> bool {
        is_break(byte) || (self.skips_spaces && self.spaces().contains(&byte))
    }

    /// The length of the blank lines that `text` starts with.
    pub(super) fn blank_bytes(self, text: &[u8]) -> usize {
        let blank = text.iter().take_while(|&&byte| self.is_blank(byte)).count();
        text[..blank].iter().rposition(|&byte| is_break(byte)).map_or(0, |last| last + 1)
    }

    fn spaces(self) -> [u8; 2] {
        match self.delimiter {
            b' ' => [b'\t'; 2],
            b'\t' => [b' '; 2],
            _ => [b' ', b'\t'],
        }
    }
}

/// One bit for each byte of a window.
#[derive(Clone, Copy)]
pub(super) struct Marks {
    /// The byte after each cell: a separator, or the line break that ends its row.
    pub(super) cells: u64,
    /// Those of `cells` that end a row.
    pub(super) rows: u64,
    /// Every line break outside quotes.
    pub(super) breaks: u64,
    /// The byte after each closing quote that is on a later text line than its opening one.
    pub(super) multiline: u64,
}

impl Marks {
    /// Where such a quote is in mid-cell. Two unrelated quotes have then swallowed the rows
    /// between.
    pub(super) fn runaway(self) -> u64 {
        self.multiline & !self.cells
    }
}

/// What one window passes on to the next. Each `u64` is 0 or 1, and describes the window's end.
pub(super) struct CellScanner {
    syntax: Syntax,
    in_quotes: u64,
    /// The last byte closed a quote, so another quote makes `""`.
    after_quote: u64,
    /// The cell has only spaces so far.
    starts_cell: u64,
    /// The text line is blank so far.
    is_blank: u64,
    /// The open quoted cell holds a line break.
    spans_lines: u64,
}

impl CellScanner {
    /// A scanner at the first byte of a cell.
    pub(super) fn new(syntax: Syntax, starts_row: bool) -> CellScanner {
        let is_blank = u64::from(starts_row);
        CellScanner {
            syntax,
            in_quotes: 0,
            after_quote: 0,
            starts_cell: 1,
            is_blank,
            spans_lines: 0,
        }
    }

    pub(super) fn in_quotes(&self) -> bool {
        self.in_quotes != 0
    }

    /// Scans the window that `text` starts with, which only at the text's end may be short.
    pub(super) fn next_in(&mut self, text: &[u8]) -> Marks {
        self.next(
            &text
                .first_chunk()
                .copied()
                .unwrap_or_else(|| std::array::from_fn(|at| text.get(at).copied().unwrap_or(0))),
        )
    }

    #[inline(always)]
    pub(super) fn next(&mut self, window: &[u8; WINDOW_BYTES]) -> Marks {
        let lanes: [u8x16; 4] = wide::bytemuck::cast(*window);
        let find = |one: u8, other: u8| {
            lanes.iter().rev().fold(0, |mask: u64, lane| {
                let found = lane.simd_eq(u8x16::splat(one)) | lane.simd_eq(u8x16::splat(other));
                mask << 16 | u64::from(found.to_bitmask())
            })
        };
        let mut delimiters = find(self.syntax.delimiter, self.syntax.delimiter);
        let mut breaks = find(b'\n', b'\r');
        let quotes = if self.syntax.quotes { find(QUOTE, QUOTE) } else { 0 };

        let ends = delimiters | breaks;
        let openings = ends << 1 | self.starts_cell;
        // Few windows need to know where cells start after spaces, so that is found on demand.
        let after_spaces = || skip(openings, find(b' ', b' ') & !ends);
        self.starts_cell = ends >> 63;
        if window[63] == b' ' && self.syntax.delimiter != b' ' {
            self.starts_cell = after_spaces().1;
        }

        let mut multiline = 0;
        if quotes | self.in_quotes | self.after_quote != 0 {
            let quoted = self.quoted(quotes, openings, || after_spaces().0);
            (multiline, self.spans_lines) = skip(breaks & quoted | self.spans_lines, quoted);
            delimiters &= !quoted;
            breaks &= !quoted;
        }

        let mut after_blank = breaks << 1 | self.is_blank;
        self.is_blank = breaks >> 63;
        if self.syntax.skips_spaces && after_blank != 0 {
            let [one, other] = self.syntax.spaces();
            let (after_spaces, carry) = skip(after_blank, find(one, other));
            after_blank |= after_spaces;
            self.is_blank |= carry;
        }
        let rows = breaks & !after_blank;
        Marks { cells: delimiters | rows, rows, breaks, multiline }
    }

    /// The bytes of quoted cells, their quotes included. A quote may open one only at `openings`,
    /// or at those that `after_spaces` gives.
    #[inline(always)]
    fn quoted(
        &mut self,
        mut quotes: u64,
        mut openings: u64,
        after_spaces: impl FnOnce() -> u64,
    ) -> u64 {
        let mut after_spaces = Some(after_spaces);
        loop {
            // If every quote counts, they open and close in turn; `""` closes and opens again.
            let open = prefix_parity(quotes) ^ self.in_quotes.wrapping_neg();
            let closing = quotes & !open;
            let stray = quotes & open & !(openings | closing << 1 | self.after_quote);
            if stray == 0 {
                (self.in_quotes, self.after_quote) = (open >> 63, closing >> 63);
                return open | closing;
            }
            match after_spaces.take() {
                Some(after_spaces) => openings |= after_spaces(),
                // The first one in mid-cell is data, which changes the meaning of all after it.
                None => quotes ^= stray & stray.wrapping_neg(),
            }
        }
    }
}

/// Moves each bit of `from` up to the first position that is not in `over`, and also returns 1 if
/// one leaves the window. A one that is added among consecutive ones carries to the bit after them.
#[inline(always)]
fn skip(from: u64, over: u64) -> (u64, u64) {
    let (sum, carry) = over.overflowing_add(from & over);
    ((sum | from) & !over, carry.into())
}

/// Bit `i` of the result is the parity of bits `0..=i`.
#[inline(always)]
fn prefix_parity(mask: u64) -> u64 {
    [1, 2, 4, 8, 16, 32].iter().fold(mask, |parity, shift| parity ^ parity << shift)
}
