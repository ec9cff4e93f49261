//! One tile, as a fill sees it.

use std::ops::Range;

use crate::axis::Axis;
use crate::cpu::dense::elementwise::{gather_elements, move_elements};

/// The distances in bytes from the first row of a tile to each of its rows.
#[derive(Clone, Copy, Debug)]
pub(super) enum Offsets<'a> {
    Pitched(isize),
    /// For rows that count through several axes.
    Listed(&'a [isize]),
}

impl Offsets<'_> {
    #[inline(always)]
    pub(super) fn of(self, row: usize) -> isize {
        match self {
            Offsets::Pitched(pitch) => row as isize * pitch,
            Offsets::Listed(offsets) => offsets[row],
        }
    }

    #[inline(always)]
    pub(super) fn pitch(self) -> Option<isize> {
        match self {
            Offsets::Pitched(pitch) => Some(pitch),
            Offsets::Listed(_) => None,
        }
    }
}

/// A matrix whose destination rows are contiguous. It is *valid* as a
/// [`Matrix`](crate::cpu::matrix::Matrix) is, if its slack is there too.
///
/// A *run* is a row, or the whole of a side whose rows follow each other without a gap.
#[derive(Clone, Copy, Debug)]
pub(super) struct Patch<'a> {
    pub(super) src: *const u8,
    pub(super) dst: *mut u8,
    pub(super) element_bytes: usize,
    pub(super) rows: usize,
    pub(super) cols: usize,
    pub(super) src_rows: Offsets<'a>,
    pub(super) src_col_stride_bytes: isize,
    pub(super) dst_pitch_bytes: isize,
    /// Whether a lane's worth of bytes after each source run may be read.
    pub(super) src_slack: bool,
    /// Whether a lane's worth of bytes after each destination run may be overwritten.
    pub(super) dst_slack: bool,
}

impl Patch<'_> {
    #[inline(always)]
    pub(super) fn src_at(&self, row: usize, col: usize) -> *const u8 {
        self.src.wrapping_offset(self.src_rows.of(row) + col as isize * self.src_col_stride_bytes)
    }

    #[inline(always)]
    pub(super) fn dst_at(&self, row: usize, col: usize) -> *mut u8 {
        let row_start = self.dst.wrapping_offset(col as isize * self.dst_pitch_bytes);
        row_start.wrapping_add(row * self.element_bytes)
    }

    pub(super) fn src_is_one_run(&self) -> bool {
        self.src_rows.pitch() == Some((self.cols * self.element_bytes) as isize)
    }

    pub(super) fn dst_is_one_run(&self) -> bool {
        self.dst_pitch_bytes == (self.rows * self.element_bytes) as isize
    }

    /// Moves a rectangle element by element, along its longer side where it can.
    ///
    /// # Safety
    ///
    /// The patch is valid, and holds the rectangle.
    pub(super) unsafe fn move_rectangle(&self, rows: Range<usize>, cols: Range<usize>) {
        if rows.is_empty() || cols.is_empty() {
            return;
        }
        let across = Axis {
            len: cols.len(),
            src_stride_bytes: self.src_col_stride_bytes,
            dst_stride_bytes: self.dst_pitch_bytes,
        };
        let element_bytes = self.element_bytes;
        let start = |row| (self.src_at(row, cols.start), self.dst_at(row, cols.start));
        let (from, to) = start(rows.start);
        // SAFETY: each arm moves just the rectangle, which lies within the valid patch.
        unsafe {
            match self.src_rows {
                Offsets::Pitched(src_stride_bytes) => {
                    let dst_stride_bytes = element_bytes as isize;
                    let down = Axis { len: rows.len(), src_stride_bytes, dst_stride_bytes };
                    let axes = if down.len >= across.len { [down, across] } else { [across, down] };
                    move_elements(from, to, element_bytes, axes);
                }
                Offsets::Listed(offsets) if rows.len() >= across.len => {
                    let from = from.wrapping_offset(-offsets[rows.start]);
                    gather_elements(from, to, element_bytes, &offsets[rows], across);
                }
                Offsets::Listed(_) => {
                    for (from, to) in rows.map(start) {
                        move_elements(from, to, element_bytes, [across, Axis::ABSENT]);
                    }
                }
            }
        }
    }
}
