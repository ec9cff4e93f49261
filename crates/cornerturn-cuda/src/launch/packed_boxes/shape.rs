//! The extents of a packed box, and how its two images lie in shared memory.

use cornerturn::backend::{Axis, Form};

use crate::catalog::Kernel;
use crate::hardware::{DWORD_BYTES, SECTOR_BYTES, VECTOR_BYTES};
use crate::launch::params::Pieces;
use crate::launch::request::Request;
use crate::tuning;

/// The axes of a box: down the source's rows, across its columns, and through the batch.
pub(super) const DOWN: usize = 0;
pub(super) const ACROSS: usize = 1;
pub(super) const THROUGH: usize = 2;

/// A multiple of this many elements is whole words, whatever the packing.
const WORDS: usize = 64;

/// A box's part of the source or of the destination, as it is kept in shared memory.
#[derive(Clone, Copy)]
pub(super) struct ImageLayout {
    pub(super) pieces: Pieces,
    pub(super) pitch_bytes: usize,
    pub(super) matrix_stride_bytes: usize,
    /// Its size in whole vectors, with room to start anywhere in the first.
    pub(super) bytes: usize,
}

impl ImageLayout {
    /// For rows and matrices with these counts and strides. They are copied in `other` pieces, or
    /// instead of units as one run, if their pitch and stride are at most these.
    fn new(row_bytes: usize, axes: [(usize, isize); 2], most: [usize; 2], other: Pieces) -> Self {
        let [(rows, _), (matrices, _)] = axes;
        // A stride that is never taken counts as 0, and one that goes backwards as too long.
        let [pitch, stride] = axes.map(|(len, stride)| if len > 1 { stride as usize } else { 0 });
        let is_run = pitch <= most[0] && stride <= most[1];
        let (pieces, pitch_bytes, matrix_stride_bytes) = match other {
            Pieces::Rows => (other, row_bytes + pitch.wrapping_sub(row_bytes) % VECTOR_BYTES, 0),
            _ if is_run => (Pieces::Run, pitch, stride),
            _ => (other, row_bytes, rows.saturating_mul(row_bytes)),
        };
        let bytes = (pitch_bytes.saturating_mul(rows - 1))
            .saturating_add(matrix_stride_bytes.saturating_mul(matrices - 1))
            .saturating_add(row_bytes + 2 * VECTOR_BYTES - 1);
        ImageLayout {
            pieces,
            pitch_bytes,
            matrix_stride_bytes,
            bytes: bytes - bytes % VECTOR_BYTES,
        }
    }
}

/// One box of a packed batch.
#[derive(Clone, Copy)]
pub(super) struct PackedBox<'a> {
    pub(super) form: &'a Form,
    /// The rows, the columns, and the axis of the batch that it goes through.
    pub(super) axes: [Axis; 3],
    pub(super) extents: [usize; 3],
    /// The rows that it shares with the next box down.
    pub(super) halo_rows: usize,
    /// The width of the rows of a square.
    pub(super) unit_bytes: usize,
}

impl<'a> PackedBox<'a> {
    /// The box of one whole matrix, which may not fit.
    pub(super) fn of_matrix(request: &Request<'a>, matrices: Axis) -> Self {
        let form @ &Form { rows, cols, .. } = request.form;
        let sizes = form.row_bytes(rows.len) | form.row_bytes(cols.len);
        let alignments = request.src_row_alignment() | request.dst_row_alignment();
        PackedBox {
            form,
            axes: [rows, cols, matrices],
            extents: [rows.len, cols.len, 1],
            halo_rows: 0,
            unit_bytes: 1 << (sizes | alignments | DWORD_BYTES).trailing_zeros(),
        }
    }

    /// As many matrices as fit. If none does, it is whole columns of a matrix with few rows, and
    /// otherwise as much of each row as leaves room for a few sectors of each column. Along the
    /// last axis to be divided, it takes only about `sixteenths` of what would fit.
    pub(super) fn largest(request: &Request<'a>, matrices: Axis, sixteenths: usize) -> Self {
        let whole = PackedBox::of_matrix(request, matrices);
        if whole.fits() {
            return whole.divided(THROUGH, 1, sixteenths);
        }
        let sector_rows = 8 * SECTOR_BYTES / whole.form.element_bits();
        let least_rows = tuning::PACKED_BOX_LEAST_SECTORS * sector_rows;
        if whole.extents[DOWN] <= least_rows {
            return whole.divided(ACROSS, WORDS, sixteenths);
        }
        let [most_unit_bytes, most_sixteenths] =
            tuning::tall_box_limits(whole.form.element_bits(), whole.unit_bytes);
        let sixteenths = sixteenths.min(most_sixteenths);
        let tall = PackedBox { unit_bytes: whole.unit_bytes.min(most_unit_bytes), ..whole };
        let narrowed = tall.with(DOWN, least_rows).divided(ACROSS, WORDS, 16);
        if request.dst_row_alignment() >= SECTOR_BYTES {
            narrowed.divided(DOWN, sector_rows, sixteenths)
        } else {
            PackedBox { halo_rows: sector_rows, ..narrowed }.divided(DOWN, WORDS, sixteenths)
        }
    }

    pub(super) fn kernel(&self) -> Kernel {
        Kernel::PackedBoxes(self.form.element_bits(), self.unit_bytes)
    }

    fn with(mut self, axis: usize, extent: usize) -> Self {
        self.extents[axis] = extent;
        self
    }

    /// The largest extent that fits and is loaded in one round, of the multiples of `step` and the
    /// whole axis. It is at least one step.
    fn most(&self, axis: usize, step: usize) -> usize {
        let extent = |steps: usize| (steps * step).min(self.axes[axis].len);
        let suits =
            |one: Self| one.fits() && one.images()[0].bytes <= tuning::PACKED_BOX_ROUND_BYTES;
        // Each bit of the number of steps is kept if the box still suits.
        let most_elements = 8 * tuning::PACKED_BOX_SHARED_BYTES;
        let bits = (0..=most_elements.ilog2()).rev().map(|bit| 1 << bit);
        let steps = bits.fold(0, |steps, bit| {
            if suits(self.with(axis, extent(steps | bit))) { steps | bit } else { steps }
        });
        extent(steps.max(1))
    }

    /// Divides an axis evenly, at multiples of `step`, among boxes of at most `sixteenths` of the
    /// largest that fits.
    fn divided(self, axis: usize, step: usize, sixteenths: usize) -> Self {
        let (len, overlap) = (self.axes[axis].len, self.overlap(axis));
        let steps = (self.most(axis, step) - overlap).div_ceil(step);
        let boxes = (len - overlap).div_ceil((steps * sixteenths).div_ceil(16) * step);
        self.with(axis, ((len - overlap).div_ceil(boxes).next_multiple_of(step) + overlap).min(len))
    }

    fn overlap(&self, axis: usize) -> usize {
        if axis == DOWN { self.halo_rows } else { 0 }
    }

    /// From one box to the next along an axis.
    pub(super) fn step(&self, axis: usize) -> usize {
        self.extents[axis] - self.overlap(axis)
    }

    /// The boxes along an axis.
    pub(super) fn count(&self, axis: usize) -> usize {
        (self.axes[axis].len - self.overlap(axis)).div_ceil(self.step(axis))
    }

    /// The source's image and the destination's. Gaps in the source may be loaded, but those in the
    /// destination must not be stored.
    pub(super) fn images(&self) -> [ImageLayout; 2] {
        let (form, [rows, cols, count], axes) = (self.form, self.extents, self.axes);
        let src = [(rows, axes[DOWN].src_stride_bytes), (count, axes[THROUGH].src_stride_bytes)];
        let dst = [(cols, axes[ACROSS].dst_stride_bytes), (count, axes[THROUGH].dst_stride_bytes)];
        let (src_row_bytes, dst_row_bytes) = (form.row_bytes(cols), form.row_bytes(rows));
        let src_matrix_bytes = rows.saturating_mul(src_row_bytes.max(src[0].1.unsigned_abs()));
        let src_most = [src_row_bytes, src_matrix_bytes].map(tuning::packed_box_most_stride_bytes);
        let dst_most = [dst_row_bytes, cols.saturating_mul(dst_row_bytes)];
        let dst_pieces = if rows < axes[DOWN].len { Pieces::Rows } else { Pieces::Units };
        [
            ImageLayout::new(src_row_bytes, src, src_most, Pieces::Units),
            ImageLayout::new(dst_row_bytes, dst, dst_most, dst_pieces),
        ]
    }

    pub(super) fn fits(&self) -> bool {
        let [src, dst] = self.images();
        src.bytes.saturating_add(dst.bytes) <= tuning::PACKED_BOX_SHARED_BYTES
    }

    /// The elements along each side of a square, and the one matrix that it is in.
    pub(super) fn square(&self) -> [usize; 3] {
        let side = 8 * self.unit_bytes / self.form.element_bits();
        [side, side, 1]
    }
}
