//! Cutting a batch of packed matrices into tiles.
//!
//! A tile is some bytes of the long rows and of the short rows of one matrix, or else several whole
//! matrices. Tiles are taken a panel at a time:
//!
//! ```text
//!              long rows                     small matrices
//!          +---+---+---+--+
//!  short   | 0 | 1 | 4 | 5|             +--+--+--+--+--+--+--+
//!  rows    +---+---+---+--+             |    0   |    1   | 2|
//!          | 2 | 3 | 6 | 7|             +--+--+--+--+--+--+--+
//!          +---+---+---+--+
//! ```

use std::iter::from_fn;
use std::ops::Range;

use super::matrix::PackedRows;
use crate::cpu::tuning;
use crate::cpu::vector::LINE_BYTES;

/// Each range of bytes is whole words.
#[derive(Clone, Default)]
pub(super) struct Tile {
    pub(super) matrices: Range<usize>,
    pub(super) long: Range<usize>,
    pub(super) short: Range<usize>,
}

impl Tile {
    /// This is also the length of its planes, in which the matrices lie side by side.
    pub(super) fn records(&self) -> usize {
        self.matrices.len() * self.long.len()
    }
}

/// Where the rows of one buffer are cut.
#[derive(Clone, Copy)]
pub(super) struct RowCuts {
    row_bytes: usize,
    /// The most bytes between two cuts.
    pub(super) step_bytes: usize,
    /// If every cut can be on a line, how much shorter the first range is to make that so.
    skew_bytes: Option<usize>,
}

impl RowCuts {
    /// Into nearly equal ranges of up to `most_bytes`, rounded up to whole lines.
    pub(super) fn new(rows: PackedRows, row_bytes: usize, most_bytes: usize) -> RowCuts {
        let most_bytes = most_bytes.next_multiple_of(LINE_BYTES);
        if row_bytes <= most_bytes {
            return RowCuts { row_bytes, step_bytes: row_bytes, skew_bytes: Some(0) };
        }
        let step_bytes = row_bytes.div_ceil(row_bytes.div_ceil(most_bytes));
        // No cut may split a word.
        let skew_bytes = rows.common_skew().filter(|skew| skew % size_of::<u64>() == 0);
        RowCuts { row_bytes, step_bytes: step_bytes.next_multiple_of(LINE_BYTES), skew_bytes }
    }

    /// The same, but not moved onto lines if that would leave one more range, of a few bytes.
    pub(super) fn fewest(self) -> RowCuts {
        let unskewed = RowCuts { skew_bytes: None, ..self };
        if unskewed.count() < self.count() { unskewed } else { self }
    }

    pub(super) fn is_whole(self) -> bool {
        self.step_bytes == self.row_bytes
    }

    /// Whether cuts may fall within lines, so that a writer should hold the tail of each row.
    pub(super) fn splits_lines(self) -> bool {
        self.skew_bytes.is_none()
    }

    fn count(self) -> usize {
        (self.row_bytes + self.skew_bytes.unwrap_or(0)).div_ceil(self.step_bytes)
    }

    fn range(self, index: usize) -> Range<usize> {
        let cut =
            |index| usize::saturating_sub(index * self.step_bytes, self.skew_bytes.unwrap_or(0));
        cut(index)..cut(index + 1).min(self.row_bytes)
    }
}

/// The tiles of some matrices.
pub(super) struct Tiling {
    matrices: Range<usize>,
    long: RowCuts,
    short: RowCuts,
    /// How many matrices share a tile. It is 1 unless they are whole.
    together: usize,
    /// The most that a record of a tile holds, and the most records in one.
    pub(super) record_bytes: usize,
    pub(super) records: usize,
}

impl Tiling {
    /// For `P` elements in a byte. Matrices share a tile only up to `most_records`.
    pub(super) fn new<const P: usize>(
        matrices: Range<usize>,
        [long, short]: [RowCuts; 2],
        most_records: usize,
    ) -> Self {
        let record_bytes = P * short.step_bytes;
        let mut together = 1;
        if matrices.len() > 1 && long.is_whole() && short.is_whole() {
            let records = tuning::shared_records(record_bytes, long.row_bytes).min(most_records);
            together = (records.next_multiple_of(LINE_BYTES) / long.row_bytes).min(matrices.len());
        }
        let records = together * long.step_bytes;
        Tiling { matrices, long, short, together, record_bytes, records }
    }

    /// Each tile and the one after it, in panels that are `across` tiles wide. The last is followed
    /// by an empty one.
    pub(super) fn tiles(&self, across: usize) -> impl Iterator<Item = [Tile; 2]> {
        let Tiling { ref matrices, long, short, together, .. } = *self;
        let (longs, shorts) = (long.count(), short.count());
        let (mut first, mut panel, mut down, mut along) = (matrices.start, 0, 0, 0);
        let mut take = move || {
            let tile = (first < matrices.end).then(|| Tile {
                matrices: first..matrices.end.min(first + together),
                long: long.range(along),
                short: short.range(down),
            });
            along += 1;
            if along == longs.min(panel + across) {
                down += 1;
                if down == shorts {
                    (panel, down) = (along, 0);
                }
                if panel == longs {
                    (first, panel) = (first + together, 0);
                }
                along = panel;
            }
            tile
        };
        let mut next = take();
        from_fn(move || {
            let tile = std::mem::replace(&mut next, take())?;
            Some([tile, next.clone().unwrap_or_default()])
        })
    }
}
