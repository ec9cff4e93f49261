//! Transposes of [`ndarray`] arrays. Needs the `ndarray` feature, which stays with version 0.17.

use bytemuck::NoUninit;
use ndarray::{Array, ArrayRef, Dimension};

use crate::slices::run_to_vec;
use crate::{Error, Layout, Plan, Strides};

/// Returns `array` with its axes reversed, in standard (row-major) order.
///
/// `array.t()` only swaps strides; this moves the elements. Any view will do.
///
/// ```
/// use ndarray::{array, s};
///
/// let a = array![[1, 2, 3], [4, 5, 6]];
/// let turned = cornerturn::ndarray::transpose(&a.slice(s![..;-1, 1..]))?;
/// assert_eq!(turned, array![[5, 2], [6, 3]]);
/// assert!(turned.is_standard_layout());
/// # Ok::<(), cornerturn::Error>(())
/// ```
///
/// # Errors
///
/// [`Error::TooManyAxes`], [`Error::SizeOverflow`] or [`Error::OutOfMemory`].
pub fn transpose<T: NoUninit, D: Dimension>(array: &ArrayRef<T, D>) -> Result<Array<T, D>, Error> {
    permute(array, &(0..array.ndim()).rev().collect::<Vec<_>>())
}

/// Returns `array` with its axes reordered as by `permuted_axes`, in standard (row-major) order.
///
/// ```
/// let planes = ndarray::array![[[1, 2]], [[3, 4]], [[5, 6]]];
/// let pixels = cornerturn::ndarray::permute(&planes, &[1, 2, 0])?;
/// assert_eq!(pixels.as_slice(), Some(&[1, 3, 5, 2, 4, 6][..]));
/// assert_eq!(pixels, planes.permuted_axes([1, 2, 0]));
/// # Ok::<(), cornerturn::Error>(())
/// ```
///
/// # Errors
///
/// Those of [`Layout::permuted`], and [`Error::OutOfMemory`].
pub fn permute<T: NoUninit, D: Dimension>(
    array: &ArrayRef<T, D>,
    axes: &[usize],
) -> Result<Array<T, D>, Error> {
    // Only a stride that is never stepped by can wrap, and the layout ignores those.
    let in_bytes = |stride: &isize| stride.wrapping_mul(size_of::<T>() as isize);
    let src_bytes: Vec<isize> = array.strides().iter().map(in_bytes).collect();
    let strides = Strides { src_bytes: Some(&src_bytes), dst_bytes: None };
    let layout = Layout::permuted_strided(array.shape(), axes, size_of::<T>(), strides)?;
    let lowest = array.as_ptr().wrapping_byte_sub(layout.src_origin_bytes());
    // SAFETY: the layout has the array's own shape and strides, so it reads only its elements.
    let elements = unsafe { run_to_vec(&Plan::new(&layout), lowest, array.len()) }?;
    let mut shape = array.raw_dim();
    for (to, &from) in axes.iter().enumerate() {
        shape[to] = array.shape()[from];
    }
    Ok(Array::from_shape_vec(shape, elements).expect("a permutation keeps the number of elements"))
}
