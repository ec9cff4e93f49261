//! Layouts that permute and flip the axes of an array of any rank.

use std::ops::Deref;

use super::permutation::{QuarterTurns, check_distinct};
use super::{Layout, Permutation, Span, overlap, signed};
use crate::axis::{Axis, MAX_AXES};
use crate::conversion::Conversion;
use crate::form::Form;
use crate::{Error, Side};

/// The distances in bytes between neighbours along each axis of two arrays. `None` stands for a
/// contiguous row-major array.
///
/// Strides may be negative, and those of axes of length 1 are ignored. Each buffer starts at its
/// array's lowest address; see [`Layout::src_origin_bytes`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Strides<'a> {
    /// One for each axis of the source. They may be zero, or overlap in any other way.
    pub src_bytes: Option<&'a [isize]>,
    /// One for each axis of the result. No two elements may share a byte.
    pub dst_bytes: Option<&'a [isize]>,
}

impl Layout {
    /// A contiguous array of this shape, into a contiguous one whose axis `k` is the source's axis
    /// `axes[k]`: NumPy's `x.transpose(axes).copy()`.
    ///
    /// # Errors
    ///
    /// [`Error::AxisCount`], [`Error::AxisOutOfRange`], [`Error::RepeatedAxis`],
    /// [`Error::TooManyAxes`] or [`Error::SizeOverflow`].
    pub fn permuted(shape: &[usize], axes: &[usize], element_bytes: usize) -> Result<Self, Error> {
        Self::permuted_strided(shape, axes, element_bytes, Strides::default())
    }

    /// A permutation between strided arrays. The destination's gaps are never written.
    ///
    /// ```
    /// use cornerturn::{Layout, Plan, Strides};
    ///
    /// // The transpose of every other column of a 2x3 matrix.
    /// let strides = Strides { src_bytes: Some(&[3, 2]), dst_bytes: None };
    /// let layout = Layout::permuted_strided(&[2, 2], &[1, 0], 1, strides)?;
    /// let mut dst = [0u8; 4];
    /// Plan::new(&layout).run(&[1u8, 2, 3, 4, 5, 6], &mut dst)?;
    /// assert_eq!(dst, [1, 4, 3, 6]);
    /// # Ok::<(), cornerturn::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// Those of [`Layout::permuted`], [`Error::StrideCount`], [`Error::SelfOverlap`] and
    /// [`Error::TangledStrides`].
    pub fn permuted_strided(
        shape: &[usize],
        axes: &[usize],
        element_bytes: usize,
        strides: Strides<'_>,
    ) -> Result<Self, Error> {
        Permutation::new(axes, shape.len())?.layout(shape, element_bytes, strides)
    }

    /// A permutation that also reverses the axes `flip` of its **result**: NumPy's
    /// `np.flip(x.transpose(axes), flip)`. For a flip alone, leave `axes` in order.
    ///
    /// ```
    /// use cornerturn::{Layout, Plan, Strides};
    ///
    /// // A row of two BGR pixels, to planes of red, green and blue.
    /// let layout = Layout::flipped(&[1, 2, 3], &[2, 0, 1], &[0], 1, Strides::default())?;
    /// let mut planes = [0u8; 6];
    /// Plan::new(&layout).run(b"bgrBGR", &mut planes)?;
    /// assert_eq!(&planes, b"rRgGbB");
    /// # Ok::<(), cornerturn::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// Those of [`Layout::permuted_strided`]. An axis of `flip`, too, may be out of range or
    /// repeated.
    pub fn flipped(
        shape: &[usize],
        axes: &[usize],
        flip: &[usize],
        element_bytes: usize,
        strides: Strides<'_>,
    ) -> Result<Self, Error> {
        Permutation::new(axes, shape.len())?.with_flip(flip)?.layout(shape, element_bytes, strides)
    }

    /// NumPy's `np.rot90(x, k, plane)`: `k` quarter turns from the first axis of `plane` towards
    /// the second. With `[0, 1]` an image turns anticlockwise, or clockwise if `k` is negative.
    ///
    /// ```
    /// use cornerturn::{Layout, Plan, Strides};
    ///
    /// // Two frames of 2x2 pixels, each turned clockwise.
    /// let layout = Layout::rot90(&[2, 2, 2], -1, [1, 2], 1, Strides::default())?;
    /// let mut frames = [0u8; 8];
    /// Plan::new(&layout).run(b"abcdABCD", &mut frames)?;
    /// assert_eq!(&frames, b"cadbCADB");
    /// # Ok::<(), cornerturn::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// Those of [`Layout::permuted_strided`], where the axes are those of `plane`.
    pub fn rot90(
        shape: &[usize],
        k: i32,
        plane: [usize; 2],
        element_bytes: usize,
        strides: Strides<'_>,
    ) -> Result<Self, Error> {
        let turn = QuarterTurns::new(k, plane, shape.len())?;
        Self::reordered(
            shape,
            |to| turn.source_axis(to),
            turn.flip(),
            (element_bytes, None),
            strides,
        )
    }

    /// A flip alone, between contiguous arrays.
    pub(crate) fn mirrored(
        shape: &[usize],
        flip: &[usize],
        element_bytes: usize,
    ) -> Result<Self, Error> {
        check_distinct(flip, shape.len())?;
        Self::reordered(shape, |to| to, flip, (element_bytes, None), Strides::default())
    }

    /// `source_axis` is a permutation: it gives the source's axis for each of the result's. With a
    /// conversion, which has been simplified, an element is one number.
    pub(super) fn reordered(
        shape: &[usize],
        source_axis: impl Fn(usize) -> usize,
        flip: &[usize],
        (element_bytes, conversion): (usize, Option<Conversion>),
        strides: Strides<'_>,
    ) -> Result<Layout, Error> {
        let mut given = [strides.src_bytes, strides.dst_bytes].into_iter().flatten();
        if let Some(wrong) = given.find(|strides| strides.len() != shape.len()) {
            return Err(Error::StrideCount { rank: shape.len(), given: wrong.len() });
        } else if shape.contains(&0) || element_bytes == 0 {
            return Ok(Layout::empty());
        }
        let count = shape.iter().filter(|&&len| len > 1).count();
        if count > MAX_AXES {
            return Err(Error::TooManyAxes { axes: count });
        }
        signed(Some(element_bytes), Side::Source)?;

        let mut axes = [Axis::ABSENT; MAX_AXES];
        let axes = &mut axes[..count];
        let dst_element_bytes = conversion.map_or(element_bytes, |it| it.to.bytes());
        let mut dst_sweep_bytes = dst_element_bytes;
        let long_axes = || (0..shape.len()).rev().filter(|&to| shape[source_axis(to)] > 1);
        for (axis, to) in axes.iter_mut().zip(long_axes()) {
            let from = source_axis(to);
            let src_sweep_bytes = || {
                shape[from + 1..].iter().try_fold(element_bytes, |all, &len| all.checked_mul(len))
            };
            let src_stride_bytes = match strides.src_bytes {
                Some(given) => given[from],
                None => signed(src_sweep_bytes(), Side::Source)?,
            };
            let dst_stride_bytes =
                strides.dst_bytes.map_or(dst_sweep_bytes as isize, |given| given[to]);
            *axis = Axis { len: shape[from], src_stride_bytes, dst_stride_bytes };
            let sweep = dst_sweep_bytes.checked_mul(axis.len);
            dst_sweep_bytes = signed(sweep, Side::Destination)?.unsigned_abs();
        }

        // A flip walks the source from its other end. The source's first element stays where it
        // is, so its span comes from the strides as they were given.
        let src = Span::of(Side::Source, element_bytes, axes)?;
        let dst = Span::of(Side::Destination, dst_element_bytes, axes)?;
        if !flip.is_empty() {
            for (axis, _) in axes.iter_mut().zip(long_axes()).filter(|(_, to)| flip.contains(to)) {
                axis.src_stride_bytes = -axis.src_stride_bytes;
            }
        }
        let layout = if let Some(mut conversion) = conversion {
            let channel = long_axes().position(|to| Some(to) == conversion.channel_axis);
            let channels_reversed = channel.is_some_and(|index| axes[index].dst_stride_bytes < 0);
            conversion.channel_axis = channel;
            let form = Form::normalise_converting(element_bytes, axes, conversion);
            Layout { form, src, dst, channels_reversed }
        } else {
            Layout::new(Form::normalise(element_bytes, axes), src, dst)
        };
        if strides.dst_bytes.is_some() {
            overlap::check_destination(&layout.form)?;
        }
        Ok(layout)
    }
}

impl<L: Deref<Target = [usize]>> Permutation<L> {
    /// [`Layout::flipped`] with these axes, which were checked against this shape's rank.
    pub fn layout(
        &self,
        shape: &[usize],
        element_bytes: usize,
        strides: Strides<'_>,
    ) -> Result<Layout, Error> {
        let order: &[usize] = self;
        assert_eq!(order.len(), shape.len());
        Layout::reordered(shape, |to| order[to], self.flip(), (element_bytes, None), strides)
    }
}
