//! What the packed kernels work on: where the rows of a matrix are, and a batch of such matrices.

use std::ops::Range;

use crate::axis::Axis;
use crate::cpu::odometer::Odometer;
use crate::cpu::threads::Part;
use crate::cpu::valid::Valid;
use crate::cpu::vector::LINE_BYTES;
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
    pub(super) fn skip(self, row: usize, bytes: isize) -> Self {
        match self {
            PackedRows::Pitched { pitch_bytes, .. } => {
                PackedRows::Pitched { first: self.at(row).wrapping_offset(bytes), pitch_bytes }
            }
            PackedRows::Listed { starts, offset_bytes } => {
                PackedRows::Listed { starts: &starts[row..], offset_bytes: offset_bytes + bytes }
            }
        }
    }

    /// How far into a line the rows start, if that is known to be the same for all.
    pub(super) fn common_skew(self) -> Option<usize> {
        let PackedRows::Pitched { first, pitch_bytes } = self else { return None };
        (pitch_bytes % LINE_BYTES as isize == 0).then(|| first.addr() % LINE_BYTES)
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
    /// Those of its matrices that are in this range.
    #[inline(always)]
    pub(super) fn matrices<'b>(
        &'b self,
        range: &Range<usize>,
    ) -> impl Iterator<Item = Valid<PackedMatrix<'a>>> + use<'a, 'b> {
        let own = &self.matrices;
        assert!(range.is_empty() || own.start <= range.start && range.end <= own.end);
        // SAFETY: the range was just checked to be of this batch, whose matrices are all valid.
        range.clone().map(
            #[inline(always)]
            |index| unsafe { Valid::new(self.matrix(index)) },
        )
    }

    #[inline(always)]
    fn matrix(&self, index: usize) -> PackedMatrix<'a> {
        let [src_offset, dst_offset] = match &self.form.batch[..] {
            [] => [0; 2],
            [axis] => {
                [index as isize * axis.src_stride_bytes, index as isize * axis.dst_stride_bytes]
            }
            axes => offsets_among(axes, index),
        };
        let first = self.first;
        PackedMatrix {
            src: first.src.skip(0, src_offset),
            dst: first.dst.skip(0, dst_offset),
            ..first
        }
    }

    /// Where these source rows of some matrices are, for prefetching. It takes them to have no
    /// gaps, and does no harm where they have.
    pub(super) fn src_run(&self, matrices: &Range<usize>, rows: Range<usize>) -> Range<*const u8> {
        let PackedMatrix { src, rows: all_rows, cols, packing, .. } = self.matrix(matrices.start);
        let start = src.at(rows.start).cast_const();
        let count = matrices.len() * (rows.end.min(all_rows) - rows.start);
        // The line that it starts in is the one that the run before ended in.
        let line_end = start.wrapping_add(LINE_BYTES - 1);
        line_end..line_end.wrapping_add(count * packing.row_bytes(cols))
    }
}

/// How far a matrix is from the first in each buffer. Few batches have several axes, so this stays
/// out of the kernels' loops.
#[inline(never)]
fn offsets_among(axes: &[Axis], index: usize) -> [isize; 2] {
    let place = Odometer::at(axes, index);
    [place.src_offset, place.dst_offset]
}
