//! Transposes of [`ndarray`] arrays. Needs the `ndarray` feature, which stays with version 0.17.

use bytemuck::NoUninit;
use ndarray::{Array, ArrayRef, Dimension};

use crate::layout::Permutation;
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
    let strides = Strides { src_bytes: Some(&strides_bytes(array)), dst_bytes: None };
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

/// Writes `array` with its axes reversed into `dst`, which may be any view of that shape.
///
/// ```
/// use ndarray::{array, s};
///
/// // The left half of a matrix, into its right half.
/// let mut a = array![[1, 2, 0, 0], [3, 4, 0, 0]];
/// let (left, mut right) = a.multi_slice_mut((s![.., ..2], s![.., 2..]));
/// cornerturn::ndarray::transpose_into(&left, &mut right)?;
/// assert_eq!(a, array![[1, 2, 1, 3], [3, 4, 2, 4]]);
/// # Ok::<(), cornerturn::Error>(())
/// ```
///
/// # Errors
///
/// Those of [`permute_into`].
pub fn transpose_into<T: NoUninit, D: Dimension>(
    array: &ArrayRef<T, D>,
    dst: &mut ArrayRef<T, D>,
) -> Result<(), Error> {
    permute_into(array, &(0..array.ndim()).rev().collect::<Vec<_>>(), dst)
}

/// Writes `array` with its axes reordered into `dst`, which may be any view of that shape.
///
/// # Errors
///
/// Those of [`Layout::permuted`], [`Error::WrongShape`], and [`Error::Overlap`] for views of one
/// array whose elements lie among each other, unless each view keeps to its own columns.
pub fn permute_into<T: NoUninit, D: Dimension>(
    array: &ArrayRef<T, D>,
    axes: &[usize],
    dst: &mut ArrayRef<T, D>,
) -> Result<(), Error> {
    let order = Permutation::new(axes, array.ndim())?;
    for axis in 0..array.ndim().max(dst.ndim()) {
        let needed_len = order.get(axis).map(|&from| array.shape()[from]);
        let actual_len = dst.shape().get(axis).copied();
        if needed_len != actual_len {
            let [needed_len, actual_len] = [needed_len, actual_len].map(Option::unwrap_or_default);
            return Err(Error::WrongShape { axis, needed_len, actual_len });
        }
    }
    let (src_bytes, dst_bytes) = (strides_bytes(array), strides_bytes(dst));
    let strides = Strides { src_bytes: Some(&src_bytes), dst_bytes: Some(&dst_bytes) };
    let layout = order.layout(array.shape(), size_of::<T>(), strides)?;
    let src = array.as_ptr().wrapping_byte_sub(layout.src_origin_bytes());
    let dst = dst.as_mut_ptr().wrapping_byte_sub(layout.dst_origin_bytes());
    // SAFETY: the layout has the shapes and strides of both arrays, so it moves whole elements of
    // the one onto those of the other, which is borrowed exclusively.
    unsafe { Plan::new(&layout).run_raw(src.cast(), dst.cast()) }
}

fn strides_bytes<T, D: Dimension>(array: &ArrayRef<T, D>) -> Vec<isize> {
    // Only a stride that is never stepped by can wrap, and a layout ignores those.
    array.strides().iter().map(|stride| stride.wrapping_mul(size_of::<T>() as isize)).collect()
}
