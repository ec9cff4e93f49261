//! One-call transposes of contiguous slices.

use bytemuck::NoUninit;

use crate::{Error, Layout, Plan, memory};

/// Transposes the row-major `rows` x `cols` matrix in `src` into `dst`.
///
/// ```
/// let src = [1, 2, 3, 4, 5, 6];
/// let mut dst = [0; 6];
/// cornerturn::transpose(&src, &mut dst, 2, 3)?;
/// assert_eq!(dst, [1, 4, 2, 5, 3, 6]);
/// # Ok::<(), cornerturn::Error>(())
/// ```
///
/// # Errors
///
/// [`Error::SizeOverflow`], or [`Error::WrongLength`] unless both slices hold exactly
/// `rows * cols` elements.
pub fn transpose<T: NoUninit>(
    src: &[T],
    dst: &mut [T],
    rows: usize,
    cols: usize,
) -> Result<(), Error> {
    let plan = Plan::new(&Layout::filling::<T>(rows, cols, src.len(), dst.len())?);
    // SAFETY: both slices span the layout. Whole elements move, so `dst` holds valid `T`s.
    unsafe { plan.run_raw(src.as_ptr().cast(), dst.as_mut_ptr().cast()) }
}

/// Returns the transpose of the row-major `rows` x `cols` matrix in `src`.
///
/// This is faster than filling a new vector and calling [`transpose`]: the result is not written
/// twice, and a large one is put on huge pages.
///
/// ```
/// let rgb = [[255u8, 0, 0], [0, 255, 0], [0, 0, 255], [9, 9, 9]];
/// let turned = cornerturn::transpose_to_vec(&rgb, 2, 2)?;
/// assert_eq!(turned, [[255, 0, 0], [0, 0, 255], [0, 255, 0], [9, 9, 9]]);
/// # Ok::<(), cornerturn::Error>(())
/// ```
///
/// # Errors
///
/// Those of [`transpose`], and [`Error::OutOfMemory`].
pub fn transpose_to_vec<T: NoUninit>(src: &[T], rows: usize, cols: usize) -> Result<Vec<T>, Error> {
    let plan = Plan::new(&Layout::filling::<T>(rows, cols, src.len(), src.len())?);
    // SAFETY: `src` spans the layout, whose destination is `src.len()` whole elements.
    unsafe { run_to_vec(&plan, src.as_ptr(), src.len()) }
}

/// Runs a plan into a new vector.
///
/// # Safety
///
/// `src` is as for [`Plan::run_raw`], and the plan moves `len` whole `T`s to a contiguous
/// destination.
pub(crate) unsafe fn run_to_vec<T: NoUninit>(
    plan: &Plan,
    src: *const T,
    len: usize,
) -> Result<Vec<T>, Error> {
    let mut dst = memory::with_capacity::<T>(len)?;
    // SAFETY: the new vector has room for the destination, all of which the plan writes.
    unsafe {
        plan.run_raw(src.cast(), dst.as_mut_ptr().cast())?;
        dst.set_len(len);
    }
    Ok(dst)
}
