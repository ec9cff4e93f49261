//! Describing a transpose, and validating the description once for every back end.

mod converting;
mod matrices;
mod overlap;
mod permutation;
mod permuted;

use std::fmt;

use crate::axis::Axis;
use crate::form::Form;
use crate::{Error, Side};
pub use converting::value_orders;
pub use matrices::Pitches;
pub use permutation::Permutation;
pub use permuted::Strides;

/// Where each element of a transpose comes from and goes to.
///
/// A layout is checked when it is made and holds no buffers, so one layout serves any number of
/// calls, on the CPU or a GPU. `rows` and `cols` always describe the source, which is row-major.
/// Elements are opaque runs of bytes, of any width and at any alignment, or packed bits.
///
/// | Array | Contiguous | With gaps |
/// |---|---|---|
/// | A matrix | [`Layout::matrix`] | [`Layout::pitched`] |
/// | A matrix of 1, 2 or 4 bits | [`Layout::packed`] | [`Layout::packed_pitched`] |
/// | Any number of axes | [`Layout::permuted`] | [`Layout::permuted_strided`] |
/// | The same, flipped or rotated | [`Layout::flipped`], [`Layout::rot90`] | The same two |
/// | The same, with its numbers converted | [`Layout::converting`] | The same |
///
/// [`Layout::batched`] repeats any of them. The text of a layout or a plan may change in any
/// release.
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
    /// Whether the form walks the channel axis from the result's last channel to its first.
    channels_reversed: bool,
}

/// The bytes that an array touches, from its lowest address to its highest.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
struct Span {
    bytes: usize,
    /// Where the element with all indices zero is. Negative strides put others before it.
    origin_bytes: usize,
}

impl Layout {
    fn empty() -> Self {
        Layout::new(Form::EMPTY, Span::default(), Span::default())
    }

    fn new(form: Form, src: Span, dst: Span) -> Self {
        Layout { form, src, dst, channels_reversed: false }
    }

    /// A dense layout that is not empty. The destination must not overlap itself.
    pub(crate) fn from_axes(element_bytes: usize, axes: &mut [Axis]) -> Result<Self, Error> {
        let src = Span::of(Side::Source, element_bytes, axes)?;
        let dst = Span::of(Side::Destination, element_bytes, axes)?;
        Ok(Layout::new(Form::normalise(element_bytes, axes), src, dst))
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

    fn span(&self, side: Side) -> Span {
        if side == Side::Source { self.src } else { self.dst }
    }

    pub(crate) fn span_bytes(&self, side: Side) -> usize {
        self.span(side).bytes
    }

    /// The lowest address of one side, given that of its element with all indices zero.
    pub(crate) fn lowest(&self, side: Side, first: u64) -> u64 {
        first.wrapping_sub(self.span(side).origin_bytes as u64)
    }

    pub(crate) fn form(&self) -> &Form {
        &self.form
    }
}

/// The normal form of a layout, which is what a back end plans from.
pub fn form(layout: &Layout) -> &Form {
    layout.form()
}

/// A dense layout that does not convert, with only the first `len` indices of one of its form's axes.
pub fn shortened(layout: &Layout, axis: &Axis, len: usize) -> Layout {
    assert!(layout.form.packing.is_none() && layout.form.conversion.is_none());
    let shorten =
        |own: &Axis| if own == axis { Axis { len: len.clamp(1, own.len), ..*own } } else { *own };
    let mut axes: Vec<Axis> = layout.form.axes().map(shorten).collect();
    Layout::from_axes(layout.form.element_bytes, &mut axes).expect("it is part of a valid layout")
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
            let stride = axis.stride_bytes(side);
            let reach = stride.unsigned_abs().saturating_mul(axis.len - 1);
            span.bytes = signed(span.bytes.checked_add(reach), side)?.unsigned_abs();
            if stride < 0 {
                span.origin_bytes += reach;
            }
        }
        Ok(span)
    }
}

/// A size that pointer arithmetic can use.
fn signed(bytes: Option<usize>, side: Side) -> Result<isize, Error> {
    bytes.and_then(|bytes| isize::try_from(bytes).ok()).ok_or(Error::SizeOverflow { side })
}
