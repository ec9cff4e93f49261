//! Transposes of [`ndarray`] arrays. Needs the `ndarray` feature.

use bytemuck::NoUninit;
use ndarray::{Array, ArrayRef, Dimension};

use crate::slices::run_to_vec;
use crate::{Error, Layout, Plan};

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
    // Only a stride that is never stepped by can wrap, and the layout ignores those.
    let in_bytes = |stride: &isize| stride.wrapping_mul(size_of::<T>() as isize);
    let strides: Vec<isize> = array.strides().iter().map(in_bytes).collect();
    let layout = Layout::strided(array.shape(), &strides, size_of::<T>())?;
    let lowest = array.as_ptr().wrapping_byte_sub(layout.src_origin_bytes());
    // SAFETY: the layout has the array's own shape and strides, so it reads only its elements.
    let elements = unsafe { run_to_vec(&Plan::new(&layout), lowest, array.len()) }?;
    let turned = Array::from_shape_vec(array.t().raw_dim(), elements);
    Ok(turned.expect("reversing the axes keeps the number of elements"))
}
