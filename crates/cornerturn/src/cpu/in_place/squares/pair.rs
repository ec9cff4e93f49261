//! What the kernels for squares work on: a tile and its mirror image.

use std::ops::Range;

use crate::cpu::in_place::address::SharedAddress;
use crate::cpu::odometer::Odometer;
use crate::form::Form;

/// A tile on or above the diagonal, and its mirror image.
///
/// It is [`Valid`](crate::cpu::valid::Valid) if the elements of both are initialised, and are this
/// thread's alone to read and write. The two are the same tile or share no byte, and packed ones
/// start on whole words.
#[derive(Clone, Copy)]
pub(super) struct TilePair<'a> {
    /// Of the whole squares.
    pub(super) form: &'a Form,
    pub(super) upper: *mut u8,
    pub(super) lower: *mut u8,
    pub(super) pitch_bytes: usize,
    /// The sides of the upper tile.
    pub(super) rows: usize,
    pub(super) cols: usize,
}

impl<'a> TilePair<'a> {
    /// The pair whose upper tile has these rows and columns of a square.
    pub(super) fn new(
        form: &'a Form,
        matrix: *mut u8,
        rows: Range<usize>,
        cols: Range<usize>,
    ) -> Self {
        let (side, pitch_bytes) = (form.rows.len, form.rows.src_stride_bytes.unsigned_abs());
        TilePair { form, upper: matrix, lower: matrix, pitch_bytes, rows: side, cols: side }
            .part(rows, cols)
    }

    /// The pair whose upper tile has these rows and columns of this one's.
    pub(super) fn part(&self, rows: Range<usize>, cols: Range<usize>) -> Self {
        let offset = |row: usize, col| row * self.pitch_bytes + self.form.row_bytes(col);
        TilePair {
            upper: self.upper.wrapping_add(offset(rows.start, cols.start)),
            lower: self.lower.wrapping_add(offset(cols.start, rows.start)),
            rows: rows.len(),
            cols: cols.len(),
            ..*self
        }
    }

    pub(super) fn is_diagonal(&self) -> bool {
        self.upper == self.lower
    }

    /// The first column to swap in this row. On the diagonal, those before it are mirror images.
    pub(super) fn first_col(&self, row: usize) -> usize {
        if self.is_diagonal() { row } else { 0 }
    }
}

/// The start of one of a form's squares.
pub(super) fn matrix_at(form: &Form, array: SharedAddress, index: usize) -> *mut u8 {
    array.at(Odometer::at(&form.batch, index).dst_offset.unsigned_abs())
}
