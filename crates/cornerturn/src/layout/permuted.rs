//! Layouts that permute the axes of an array of any rank.

use std::ops::Deref;

use super::{Layout, Permutation, overlap, signed};
use crate::axis::{Axis, MAX_AXES};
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
    /// // A 2x3 matrix turned a quarter clockwise: its transpose, with each row reversed.
    /// let strides = Strides { src_bytes: None, dst_bytes: Some(&[2, -1]) };
    /// let layout = Layout::permuted_strided(&[2, 3], &[1, 0], 1, strides)?;
    /// let mut dst = [0u8; 6];
    /// Plan::new(&layout).run(&[1u8, 2, 3, 4, 5, 6], &mut dst)?;
    /// assert_eq!(dst, [4, 1, 5, 2, 6, 3]);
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
}

impl<L: Deref<Target = [usize]>> Permutation<L> {
    /// [`Layout::permuted_strided`] with these axes, which were checked against this shape's rank.
    pub fn layout(
        &self,
        shape: &[usize],
        element_bytes: usize,
        strides: Strides<'_>,
    ) -> Result<Layout, Error> {
        let order: &[usize] = self;
        assert_eq!(order.len(), shape.len());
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
        let mut dst_sweep_bytes = element_bytes;
        let long_axes =
            order.iter().copied().enumerate().rev().filter(|&(_, from)| shape[from] > 1);
        for (axis, (to, from)) in axes.iter_mut().zip(long_axes) {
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
        let layout = Layout::from_axes(element_bytes, &mut axes[..count])?;
        if strides.dst_bytes.is_some() {
            overlap::check_destination(&layout.form)?;
        }
        Ok(layout)
    }
}
