//! Describing a transpose, and validating the description once for every back end.

mod overlap;
mod permuted;

use std::fmt;

use crate::form::{Axis, Form, MAX_AXES};
use crate::{Error, Packing, Side};
pub use permuted::Strides;

/// The distances in bytes from the start of one row, or one matrix of a batch, to the next.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Pitches {
    /// The source's pitch: at least a row of `cols` elements.
    pub src_bytes: usize,
    /// The destination's pitch: at least a row of `rows` elements.
    pub dst_bytes: usize,
}

/// Where each element of a transpose comes from and goes to.
///
/// A layout is checked when it is made and holds no buffers, so one layout serves any number of
/// calls, on the CPU or a GPU. `rows` and `cols` always describe the source, which is row-major.
/// Elements are opaque runs of bytes, of any width and at any alignment, or packed bits.
///
/// ```
/// use cornerturn::{Layout, Pitches, Plan};
///
/// // The left 2x2 of a 2x3 matrix, into the left 2x2 of a 2x4 one.
/// let layout = Layout::pitched(2, 2, 1, Pitches { src_bytes: 3, dst_bytes: 4 })?;
/// let mut dst = [0u8; 8];
/// Plan::new(&layout).run(&[1u8, 2, 3, 4, 5, 6], &mut dst)?;
/// assert_eq!(dst, [1, 4, 0, 0, 2, 5, 0, 0]);
/// # Ok::<(), cornerturn::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Layout {
    form: Form,
    src: Span,
    dst: Span,
}

/// The bytes that an array touches, from its lowest address to its highest.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
struct Span {
    bytes: usize,
    /// Where the element with all indices zero is. Negative strides put others before it.
    origin_bytes: usize,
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
        Ok(Layout {
            src: Span::of(Side::Source, src_row_bytes, &[rows])?,
            dst: Span::of(Side::Destination, dst_row_bytes, &[cols])?,
            form: Form { element_bytes: 1, packing: Some(packing), rows, cols, batch: Vec::new() },
        })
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
        let Form { element_bytes, packing, rows, cols, batch } = &mut self.form;
        batch.push(axis);
        if packing.is_none() {
            self.form =
                Form::normalise(*element_bytes, &mut [&[*rows, *cols], &batch[..]].concat());
        }
        Ok(self)
    }

    /// Checks that buffers of these many elements are exactly a contiguous array of this shape.
    #[doc(hidden)]
    pub fn check_lens(shape: &[usize], src_len: usize, dst_len: usize) -> Result<(), Error> {
        let product = shape.iter().try_fold(1usize, |all, &len| all.checked_mul(len));
        let expected = if shape.contains(&0) { Some(0) } else { product };
        let expected = expected.ok_or(Error::SizeOverflow { side: Side::Source })?;
        for (side, actual) in [(Side::Source, src_len), (Side::Destination, dst_len)] {
            if actual != expected {
                return Err(Error::WrongLength { side, expected, actual });
            }
        }
        Ok(())
    }

    /// A contiguous matrix of `T` that exactly fills buffers of these many elements.
    #[doc(hidden)]
    pub fn filling<T>(
        rows: usize,
        cols: usize,
        src_len: usize,
        dst_len: usize,
    ) -> Result<Self, Error> {
        let layout = Layout::matrix(rows, cols, size_of::<T>())?;
        Self::check_lens(&[rows, cols], src_len, dst_len).map(|()| layout)
    }

    fn empty() -> Self {
        Layout { form: Form::EMPTY, src: Span::default(), dst: Span::default() }
    }

    /// The one way to a non-empty layout. The destination must not overlap itself.
    pub(crate) fn from_axes(element_bytes: usize, axes: &mut [Axis]) -> Result<Self, Error> {
        let src = Span::of(Side::Source, element_bytes, axes)?;
        let dst = Span::of(Side::Destination, element_bytes, axes)?;
        Ok(Layout { form: Form::normalise(element_bytes, axes), src, dst })
    }

    /// This dense layout, with at most `len` indices of one of its form's axes.
    #[doc(hidden)]
    pub fn shortened(&self, axis: &Axis, len: usize) -> Layout {
        assert!(self.form.packing.is_none());
        let shorten = |own: &Axis| {
            if own == axis { Axis { len: len.clamp(1, own.len), ..*own } } else { *own }
        };
        let mut axes: Vec<Axis> = self.form.axes().map(shorten).collect();
        Layout::from_axes(self.form.element_bytes, &mut axes).expect("it is part of a valid layout")
    }

    /// The least size of a source buffer.
    pub fn src_bytes(&self) -> usize {
        self.src.bytes
    }

    /// The least size of a destination buffer.
    pub fn dst_bytes(&self) -> usize {
        self.dst.bytes
    }

    /// How far into the source buffer the element with all indices zero is: 0 unless a stride is
    /// negative.
    pub fn src_origin_bytes(&self) -> usize {
        self.src.origin_bytes
    }

    /// The same for the destination.
    pub fn dst_origin_bytes(&self) -> usize {
        self.dst.origin_bytes
    }

    #[doc(hidden)]
    pub fn form(&self) -> &Form {
        &self.form
    }

    /// Checks the sizes of two buffers.
    #[doc(hidden)]
    pub fn check_sizes(&self, src_bytes: usize, dst_bytes: usize) -> Result<(), Error> {
        let check = |side, needed_bytes, actual_bytes| {
            if actual_bytes < needed_bytes {
                return Err(Error::BufferTooShort { side, needed_bytes, actual_bytes });
            }
            Ok(())
        };
        check(Side::Source, self.src.bytes, src_bytes)?;
        check(Side::Destination, self.dst.bytes, dst_bytes)
    }

    /// Checks the scratch of a transpose in place, of which `needed_bytes` will be used.
    #[doc(hidden)]
    pub fn check_scratch(
        &self,
        address: u64,
        (scratch_address, actual_bytes): (u64, usize),
        needed_bytes: usize,
    ) -> Result<(), Error> {
        let lower_bytes = if address < scratch_address { self.src.bytes } else { needed_bytes };
        if actual_bytes < needed_bytes {
            Err(Error::ScratchTooSmall { needed_bytes, actual_bytes })
        } else if needed_bytes > 0 && address.abs_diff(scratch_address) < lower_bytes as u64 {
            Err(Error::ScratchOverlap)
        } else {
            Ok(())
        }
    }

    /// Checks that buffers at these addresses are apart.
    #[doc(hidden)]
    pub fn check_apart(&self, src_address: u64, dst_address: u64) -> Result<(), Error> {
        let lower_bytes = if src_address < dst_address { self.src.bytes } else { self.dst.bytes };
        if src_address.abs_diff(dst_address) < lower_bytes as u64 {
            return Err(Error::Overlap);
        }
        Ok(())
    }
}

impl fmt::Display for Layout {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.form.fmt(f)
    }
}

impl Span {
    fn of(side: Side, element_bytes: usize, axes: &[Axis]) -> Result<Span, Error> {
        let mut span = Span { bytes: element_bytes, origin_bytes: 0 };
        for axis in axes {
            let stride = match side {
                Side::Source => axis.src_stride_bytes,
                Side::Destination => axis.dst_stride_bytes,
            };
            let reach = stride.unsigned_abs().saturating_mul(axis.len - 1);
            span.bytes = signed(span.bytes.checked_add(reach), side)?.unsigned_abs();
            if stride < 0 {
                span.origin_bytes += reach;
            }
        }
        Ok(span)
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

/// A size that pointer arithmetic can use.
fn signed(bytes: Option<usize>, side: Side) -> Result<isize, Error> {
    bytes.and_then(|bytes| isize::try_from(bytes).ok()).ok_or(Error::SizeOverflow { side })
}
