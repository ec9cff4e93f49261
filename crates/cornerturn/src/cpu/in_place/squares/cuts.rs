//! Where a square is cut into tiles. The cuts are the same along both sides.
//!
//! ```text
//!  lines of a row   |     |     |     |     |     |     |
//!  tiles               [--[-----------[-----------[-----[--]
//!                      edge                             edge
//! ```
//!
//! For elements that the line kernel can swap, all tiles but the two at the edges are whole lines.
//! For others those two are empty.

use std::ops::Range;

use super::{lines, staged};
use crate::cpu::tuning;
use crate::cpu::vector::LINE_BYTES;
use crate::form::Form;

pub(super) struct TileCuts {
    side: usize,
    /// The elements between the two edge tiles.
    middle: Range<usize>,
    tile_side: usize,
    /// The tiles along a side, with both edges.
    pub(super) count: usize,
}

impl TileCuts {
    pub(super) fn new(form: &Form, array: *mut u8) -> TileCuts {
        let (side, element_bytes) = (form.rows.len, form.element_bytes);
        let (middle, tile_side) = if lines::suits_elements(form) {
            // If every row starts equally far into a line, one edge aligns them all.
            let mut axes = form.batch.iter().chain([&form.rows]);
            let start = if axes.all(|axis| axis.src_stride_bytes % LINE_BYTES as isize == 0) {
                side.min(array.addr().wrapping_neg() % LINE_BYTES / element_bytes)
            } else {
                0
            };
            let line_len = LINE_BYTES / element_bytes;
            let end = start + (side - start) / line_len * line_len;
            (start..end, tuning::square_tile_side(element_bytes))
        } else {
            (0..side, staged::tile_side(form, tuning::SQUARE_STAGING_BYTES))
        };
        TileCuts { side, count: middle.len().div_ceil(tile_side) + 2, middle, tile_side }
    }

    /// The rows, or the columns, of the tiles with this index.
    pub(super) fn range(&self, index: usize) -> Range<usize> {
        let start = |index: usize| match index {
            0 => 0,
            last if last == self.count => self.side,
            _ => self.middle.end.min(self.middle.start + (index - 1) * self.tile_side),
        };
        start(index)..start(index + 1)
    }
}
