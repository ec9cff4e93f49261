//! What the packed kernels work on: where the rows of a matrix are, and a batch of such matrices.

use std::ops::Range;

use crate::cpu::odometer::Odometer;
use crate::cpu::threads::Part;
use crate::cpu::valid::Valid;
use crate::cpu::windows::Skews;
use crate::form::Form;
use crate::packing::Packing;

/// Where the rows of the source or of the destination are.
#[derive(Clone, Copy)]
pub(in crate::cpu) enum PackedRows<'a> {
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

// SAFETY: these are only addresses. Using them takes a `Valid` matrix, which stays on one thread.
unsafe impl Sync for PackedRows<'_> {}

impl<'a> PackedRows<'a> {
    /// The source's and the destination's rows of a form's first matrix.
    pub(in crate::cpu) fn pitched(form: &Form, src: *const u8, dst: *mut u8) -> [Self; 2] {
        [(src.cast_mut(), form.rows.src_stride_bytes), (dst, form.cols.dst_stride_bytes)]
            .map(|(first, pitch_bytes)| PackedRows::Pitched { first, pitch_bytes })
    }

    pub(in crate::cpu) fn listed(starts: &'a [*mut u8]) -> Self {
        PackedRows::Listed { starts, offset_bytes: 0 }
    }

    #[inline(always)]
    pub(super) fn at(self, row: usize) -> *mut u8 {
        match self {
            PackedRows::Pitched { first, pitch_bytes } => {
                first.wrapping_offset(row as isize * pitch_bytes)
            }
            PackedRows::Listed { starts, offset_bytes } => {
                starts[row].wrapping_offset(offset_bytes)
            }
        }
    }

    /// Whether rows of this length follow each other with no gaps.
    pub(super) fn is_run(self, row_bytes: usize) -> bool {
        matches!(self, PackedRows::Pitched { pitch_bytes, .. } if pitch_bytes == row_bytes as isize)
    }

    /// The rows from `row` on, each starting `bytes` later.
    #[inline(always)]
    fn skip(self, row: usize, bytes: isize) -> Self {
        match self {
            PackedRows::Pitched { pitch_bytes, .. } => {
                PackedRows::Pitched { first: self.at(row).wrapping_offset(bytes), pitch_bytes }
            }
            PackedRows::Listed { starts, offset_bytes } => {
                PackedRows::Listed { starts: &starts[row..], offset_bytes: offset_bytes + bytes }
            }
        }
    }

    /// How far into a line these rows can start.
    pub(super) fn skews(self) -> Skews {
        let distances = match self {
            PackedRows::Pitched { pitch_bytes, .. } => pitch_bytes as usize,
            PackedRows::Listed { starts, .. } => starts
                .iter()
                .fold(0, |bits, start| bits | start.addr().wrapping_sub(starts[0].addr())),
        };
        Skews::of(self.at(0), distances)
    }
}

/// One packed matrix, and the place for its transpose.
///
/// It is [`Valid`] if it is not empty, its source rows are readable with their padding, and its
/// destination rows are writable with theirs and lie on other bytes. No other thread may write to
/// either, or read the destination's.
#[derive(Clone, Copy)]
pub(super) struct PackedMatrix<'a> {
    pub(super) src: PackedRows<'a>,
    pub(super) dst: PackedRows<'a>,
    pub(super) rows: usize,
    pub(super) cols: usize,
    pub(super) packing: Packing,
}

impl PackedMatrix<'_> {
    /// A part of the batch that this matrix is the first of.
    pub(super) fn part(&self, Part { src_offset, dst_offset, rows, cols }: Part) -> Self {
        let bytes = |elements| self.packing.row_bytes(elements) as isize;
        PackedMatrix {
            src: self.src.skip(rows.start, src_offset + bytes(cols.start)),
            dst: self.dst.skip(cols.start, dst_offset + bytes(rows.start)),
            rows: rows.len(),
            cols: cols.len(),
            packing: self.packing,
        }
    }
}

/// Some of a form's matrices. It is [`Valid`] if each of them is, and no two share a byte of the
/// destination.
pub(super) struct PackedBatch<'a> {
    pub(super) form: &'a Form,
    /// The form's first matrix, whether or not that is among them.
    pub(super) first: PackedMatrix<'a>,
    pub(super) matrices: Range<usize>,
}

impl<'a> PackedBatch<'a> {
    /// All the matrices of a packed form, given the first one's source and destination rows.
    pub(super) fn of(form: &'a Form, [src, dst]: [PackedRows<'a>; 2]) -> Self {
        let packing = form.packing.expect("packed kernels are chosen for packed forms");
        let first = PackedMatrix { src, dst, rows: form.rows.len, cols: form.cols.len, packing };
        PackedBatch { form, first, matrices: 0..form.matrices() }
    }
}

impl<'a> Valid<PackedBatch<'a>> {
    #[inline(always)]
    pub(super) fn iter(&self) -> impl Iterator<Item = Valid<PackedMatrix<'a>>> {
        let first = &self.first;
        let mut place = Odometer::at(&self.form.batch, self.matrices.start);
        self.matrices.clone().map(move |_| {
            let (src, dst) =
                (first.src.skip(0, place.src_offset), first.dst.skip(0, place.dst_offset));
            place.advance();
            // SAFETY: the odometer was at one of this batch's matrices, each of which is valid.
            unsafe { Valid::new(PackedMatrix { src, dst, ..*first }) }
        })
    }
}
