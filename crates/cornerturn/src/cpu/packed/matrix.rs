//! The unit of work that a packed kernel is given, and the simplest way to do it.

use crate::Packing;
use crate::cpu::staging::Skews;
use crate::cpu::threads::Part;
use crate::form::Form;

/// Where the rows of one side are.
#[derive(Clone, Copy)]
pub(in crate::cpu) enum Rows<'a> {
    Pitched {
        first: *mut u8,
        pitch_bytes: isize,
    },
    /// Separately allocated rows, each from `offset_bytes` past its start.
    Listed {
        starts: &'a [*mut u8],
        offset_bytes: isize,
    },
}

impl<'a> Rows<'a> {
    /// The source's and the destination's rows of a form's first matrix.
    pub(in crate::cpu) fn pitched(form: &Form, src: *const u8, dst: *mut u8) -> [Self; 2] {
        [(src.cast_mut(), form.rows.src_stride_bytes), (dst, form.cols.dst_stride_bytes)]
            .map(|(first, pitch_bytes)| Rows::Pitched { first, pitch_bytes })
    }

    pub(in crate::cpu) fn listed(starts: &'a [*mut u8]) -> Self {
        Rows::Listed { starts, offset_bytes: 0 }
    }

    #[inline(always)]
    pub(super) fn at(self, row: usize) -> *mut u8 {
        match self {
            Rows::Pitched { first, pitch_bytes } => {
                first.wrapping_offset(row as isize * pitch_bytes)
            }
            Rows::Listed { starts, offset_bytes } => starts[row].wrapping_offset(offset_bytes),
        }
    }

    /// Whether rows of this length follow each other with no gaps.
    pub(super) fn is_run(self, row_bytes: usize) -> bool {
        matches!(self, Rows::Pitched { pitch_bytes, .. } if pitch_bytes == row_bytes as isize)
    }

    /// The rows from `row` on, each `bytes` later.
    #[inline(always)]
    pub(super) fn from(self, row: usize, bytes: isize) -> Self {
        match self {
            Rows::Pitched { pitch_bytes, .. } => {
                Rows::Pitched { first: self.at(row).wrapping_offset(bytes), pitch_bytes }
            }
            Rows::Listed { starts, offset_bytes } => {
                Rows::Listed { starts: &starts[row..], offset_bytes: offset_bytes + bytes }
            }
        }
    }

    pub(super) fn skews(self) -> Skews {
        let distances = match self {
            Rows::Pitched { pitch_bytes, .. } => pitch_bytes as usize,
            Rows::Listed { starts, .. } => starts
                .iter()
                .fold(0, |bits, start| bits | start.addr().wrapping_sub(starts[0].addr())),
        };
        Skews::of(self.at(0), distances)
    }
}

/// One packed matrix and the place for its transpose. *Valid* means what it does for a dense
/// [`Matrix`](crate::cpu::Matrix), of rows with their padding.
#[derive(Clone, Copy)]
pub(super) struct Matrix<'a> {
    pub(super) src: Rows<'a>,
    pub(super) dst: Rows<'a>,
    pub(super) rows: usize,
    pub(super) cols: usize,
    pub(super) packing: Packing,
}

// SAFETY: these are only addresses. Whoever uses them vouches that the matrix is valid.
unsafe impl Sync for Matrix<'_> {}

impl<'a> Matrix<'a> {
    pub(super) fn first_of(form: &Form, [src, dst]: [Rows<'a>; 2]) -> Self {
        let packing = form.packing.expect("packed kernels are chosen for packed forms");
        Matrix { src, dst, rows: form.rows.len, cols: form.cols.len, packing }
    }

    /// A part of the batch that this matrix is the first of.
    pub(super) fn part(&self, Part { src_offset, dst_offset, rows, cols }: Part) -> Self {
        let bytes = |elements| self.packing.row_bytes(elements) as isize;
        Matrix {
            src: self.src.from(rows.start, src_offset + bytes(cols.start)),
            dst: self.dst.from(cols.start, dst_offset + bytes(rows.start)),
            rows: rows.len(),
            cols: cols.len(),
            packing: self.packing,
        }
    }

    /// # Safety
    ///
    /// The matrix is valid.
    pub(super) unsafe fn transpose_elementwise(&self) {
        let (bits, flip) = (self.packing.bits(), self.packing.position_mask());
        let per_byte = 8 / bits;
        for col in 0..self.cols {
            let (src_byte, src_shift) = ((col ^ flip) / per_byte, (col ^ flip) % per_byte * bits);
            for byte in 0..self.packing.row_bytes(self.rows) {
                let rows = (0..per_byte).map(|at| (at, (byte * per_byte + at) ^ flip));
                let value = rows.filter(|&(_, row)| row < self.rows).fold(0, |value, (at, row)| {
                    // SAFETY: the byte is within a padded row of the source.
                    let held = unsafe { *self.src.at(row).add(src_byte) };
                    value | (held >> src_shift & ((1 << bits) - 1)) << (at * bits)
                });
                // SAFETY: the byte is within a padded row of the destination.
                unsafe { *self.dst.at(col).add(byte) = value };
            }
        }
    }
}
