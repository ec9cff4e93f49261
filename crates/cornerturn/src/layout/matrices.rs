//! Layouts of matrices: dense or packed, pitched, and in batches.

use super::{Layout, Span, signed};
use crate::axis::{Axis, MAX_AXES, sort_by_dst_stride};
use crate::form::Form;
use crate::{Error, Packing, Side};

/// The distances in bytes from the start of one row, or one matrix of a batch, to the next.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Pitches {
    /// The source's pitch: at least a row of `cols` elements.
    pub src_bytes: usize,
    /// The destination's pitch: at least a row of `rows` elements.
    pub dst_bytes: usize,
}

impl Layout {
    /// A contiguous `rows` x `cols` matrix, into a contiguous `cols` x `rows` one.
    ///
    /// # Errors
    ///
    /// [`Error::SizeOverflow`].
    pub fn matrix(rows: usize, cols: usize, element_bytes: usize) -> Result<Self, Error> {
        let pitches = Pitches {
            src_bytes: cols.saturating_mul(element_bytes),
            dst_bytes: rows.saturating_mul(element_bytes),
        };
        Self::pitched(rows, cols, element_bytes, pitches)
    }

    /// A matrix with gaps between the rows of either buffer. The destination's gaps are never
    /// written, and neither buffer needs a gap after its last row.
    ///
    /// # Errors
    ///
    /// [`Error::PitchTooSmall`] or [`Error::SizeOverflow`].
    pub fn pitched(
        rows: usize,
        cols: usize,
        element_bytes: usize,
        pitches: Pitches,
    ) -> Result<Self, Error> {
        if rows == 0 || cols == 0 || element_bytes == 0 {
            return Ok(Self::empty());
        }
        let element = signed(Some(element_bytes), Side::Source)?;
        let src_pitch =
            pitch(Side::Source, pitches.src_bytes, cols.checked_mul(element_bytes), rows)?;
        let dst_pitch =
            pitch(Side::Destination, pitches.dst_bytes, rows.checked_mul(element_bytes), cols)?;
        let mut axes = [
            Axis { len: rows, src_stride_bytes: src_pitch, dst_stride_bytes: element },
            Axis { len: cols, src_stride_bytes: element, dst_stride_bytes: dst_pitch },
        ];
        Self::from_axes(element_bytes, &mut axes)
    }

    /// A `rows` x `cols` matrix of packed elements, with nothing between its padded rows.
    ///
    /// # Errors
    ///
    /// [`Error::SizeOverflow`].
    pub fn packed(rows: usize, cols: usize, packing: Packing) -> Result<Self, Error> {
        let (src_bytes, dst_bytes) = (packing.row_bytes(cols), packing.row_bytes(rows));
        Self::packed_pitched(rows, cols, packing, Pitches { src_bytes, dst_bytes })
    }

    /// A packed matrix with gaps between its padded rows. A pitch need not be whole words.
    ///
    /// # Errors
    ///
    /// [`Error::PitchTooSmall`] or [`Error::SizeOverflow`].
    pub fn packed_pitched(
        rows: usize,
        cols: usize,
        packing: Packing,
        pitches: Pitches,
    ) -> Result<Self, Error> {
        if rows == 0 || cols == 0 {
            return Ok(Self::empty());
        }
        let (src_row_bytes, dst_row_bytes) = (packing.row_bytes(cols), packing.row_bytes(rows));
        let src_pitch = pitch(Side::Source, pitches.src_bytes, Some(src_row_bytes), rows)?;
        let dst_pitch = pitch(Side::Destination, pitches.dst_bytes, Some(dst_row_bytes), cols)?;
        let rows = Axis { len: rows, src_stride_bytes: src_pitch, dst_stride_bytes: 0 };
        let cols = Axis { len: cols, src_stride_bytes: 0, dst_stride_bytes: dst_pitch };
        Ok(Layout::new(
            Form { element_bytes: 1, packing: Some(packing), rows, cols, ..Form::EMPTY },
            Span::of(Side::Source, src_row_bytes, &[rows])?,
            Span::of(Side::Destination, dst_row_bytes, &[cols])?,
        ))
    }

    /// Packed matrices with these axes, which are part of a valid layout. Axes of the batch that
    /// follow on from each other merge, with `batch` as the workspace.
    pub(crate) fn from_packed_axes(
        packing: Packing,
        rows: Axis,
        cols: Axis,
        batch: &mut [Axis],
    ) -> Result<Self, Error> {
        sort_by_dst_stride(batch);
        let mut merged: Vec<Axis> = Vec::new();
        for axis in batch.iter().filter(|axis| axis.len > 1) {
            match merged.last_mut() {
                Some(inner) if axis.continues(inner) => inner.len *= axis.len,
                _ => merged.push(*axis),
            }
        }
        let apart = |src: Axis, dst: Axis| Pitches {
            src_bytes: src.src_stride_bytes.unsigned_abs(),
            dst_bytes: dst.dst_stride_bytes.unsigned_abs(),
        };
        let one = Self::packed_pitched(rows.len, cols.len, packing, apart(rows, cols))?;
        merged.into_iter().try_fold(one, |inner, axis| inner.batched(axis.len, apart(axis, axis)))
    }

    /// This layout `count` times over, with the starts of its matrices `strides` apart.
    ///
    /// ```
    /// use cornerturn::{BitOrder, Layout, Packing, Pitches, Plan};
    ///
    /// let one = Layout::packed(2, 2, Packing::new(4, BitOrder::LsbFirst, 8)?)?;
    /// let two = one.batched(2, Pitches { src_bytes: 2, dst_bytes: 2 })?;
    /// let mut dst = [0u8; 4];
    /// Plan::new(&two).run(&[0x21u8, 0x43, 0x65, 0x87], &mut dst)?;
    /// assert_eq!(dst, [0x31, 0x42, 0x75, 0x86]);
    /// # Ok::<(), cornerturn::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// [`Error::BatchStrideTooSmall`], [`Error::TooManyAxes`] or [`Error::SizeOverflow`].
    pub fn batched(mut self, count: usize, strides: Pitches) -> Result<Self, Error> {
        if count == 0 || self.form.element_bytes == 0 {
            return Ok(Self::empty());
        } else if count == 1 {
            return Ok(self);
        } else if self.form.batch.len() + 2 >= MAX_AXES {
            return Err(Error::TooManyAxes { axes: MAX_AXES + 1 });
        }
        let stride = |side, stride_bytes, matrix_bytes| {
            if stride_bytes < matrix_bytes {
                return Err(Error::BatchStrideTooSmall { side, stride_bytes, matrix_bytes });
            }
            signed(Some(stride_bytes), side)
        };
        let axis = Axis {
            len: count,
            src_stride_bytes: stride(Side::Source, strides.src_bytes, self.src.bytes)?,
            dst_stride_bytes: stride(Side::Destination, strides.dst_bytes, self.dst.bytes)?,
        };
        self.src.bytes = Span::of(Side::Source, self.src.bytes, &[axis])?.bytes;
        self.dst.bytes = Span::of(Side::Destination, self.dst.bytes, &[axis])?.bytes;
        let Form { element_bytes, packing, rows, cols, batch, conversion } = &mut self.form;
        batch.push(axis);
        if packing.is_none() {
            let axes = &mut [&[*rows, *cols], &batch[..]].concat();
            self.form = match *conversion {
                Some(conversion) => Form::normalise_converting(*element_bytes, axes, conversion),
                None => Form::normalise(*element_bytes, axes),
            };
        }
        Ok(self)
    }
}

/// A pitch that has room for a row.
fn pitch(
    side: Side,
    pitch_bytes: usize,
    row_bytes: Option<usize>,
    rows: usize,
) -> Result<isize, Error> {
    let row_bytes = signed(row_bytes, side)?.unsigned_abs();
    if pitch_bytes < row_bytes {
        return Err(Error::PitchTooSmall { side, pitch_bytes, row_bytes });
    }
    // A single row never steps by its pitch, however large that is.
    signed(Some(if rows == 1 { row_bytes } else { pitch_bytes }), side)
}
