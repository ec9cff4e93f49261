//! One-call transposes of contiguous slices.

use bytemuck::NoUninit;

use crate::{
    Conversion, Error, InPlacePlan, Layout, Number, Plan, Scaling, Strides, buffers, memory,
};

/// A plain loop finishes a matrix of up to this size in the time that making a plan takes.
const TINY_ELEMENTS: usize = 256;
const TINY_BYTES: usize = 4096;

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
    let is_tiny = src.len() <= TINY_ELEMENTS && (1..=TINY_BYTES).contains(&size_of_val(src));
    if is_tiny && rows.checked_mul(cols) == Some(src.len()) && dst.len() == src.len() {
        for (col, dst_row) in dst.chunks_mut(rows).enumerate() {
            for (row, element) in dst_row.iter_mut().enumerate() {
                *element = src[row * cols + col];
            }
        }
        return Ok(());
    }
    let plan = Plan::new(&buffers::matrix_of::<T>(rows, cols, src.len(), dst.len())?);
    // SAFETY: both slices span the layout. Whole elements move, so `dst` holds valid `T`s.
    unsafe { plan.run_raw(src.as_ptr().cast(), dst.as_mut_ptr().cast()) }
}

/// [`transpose`] into another type, with each number rounded as a [`Conversion`] describes.
///
/// ```
/// let mut bytes = [0u8; 4];
/// cornerturn::transpose_as(&[0.4f32, 1.5, -7.0, 300.0], &mut bytes, 2, 2)?;
/// assert_eq!(bytes, [0, 0, 2, 255]);
/// # Ok::<(), cornerturn::Error>(())
/// ```
///
/// # Errors
///
/// Those of [`transpose`], and [`Error::UnsupportedConversion`] if only one type is complex.
pub fn transpose_as<S: Number, D: Number>(
    src: &[S],
    dst: &mut [D],
    rows: usize,
    cols: usize,
) -> Result<(), Error> {
    permute_as(src, dst, &[rows, cols], &[1, 0], Scaling::default(), None)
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
    let plan = Plan::new(&buffers::matrix_of::<T>(rows, cols, src.len(), src.len())?);
    // SAFETY: `src` spans the layout, whose destination is `src.len()` whole elements.
    unsafe { run_to_vec(&plan, src.as_ptr(), src.len()) }
}

/// Transposes the row-major `rows` x `cols` matrix in `data`, which then holds a `cols` x `rows`
/// one.
///
/// It allocates at most 2% of the matrix or 16 MiB, whichever is larger; see [`InPlacePlan`].
///
/// ```
/// let mut data = [1, 2, 3, 4, 5, 6];
/// cornerturn::transpose_in_place(&mut data, 2, 3)?;
/// assert_eq!(data, [1, 4, 2, 5, 3, 6]);
/// # Ok::<(), cornerturn::Error>(())
/// ```
///
/// # Errors
///
/// Those of [`transpose`], and [`Error::OutOfMemory`].
pub fn transpose_in_place<T: NoUninit>(
    data: &mut [T],
    rows: usize,
    cols: usize,
) -> Result<(), Error> {
    let plan = InPlacePlan::new(&buffers::matrix_of::<T>(rows, cols, data.len(), data.len())?)?;
    // SAFETY: the slice spans the layout. Whole elements move, so it is left with valid `T`s.
    unsafe { plan.run_allocating(data.as_mut_ptr().cast()) }
}

/// Copies the row-major array in `src` to `dst` with its axes reordered: axis `k` of the result is
/// axis `axes[k]` of the source, as in NumPy.
///
/// ```
/// // One image of 2x2 pixels, from three planes to RGB: NCHW to NHWC.
/// let planes = *b"rrrrggggbbbb";
/// let mut pixels = [0; 12];
/// cornerturn::permute(&planes, &mut pixels, &[1, 3, 2, 2], &[0, 2, 3, 1])?;
/// assert_eq!(&pixels, b"rgbrgbrgbrgb");
/// # Ok::<(), cornerturn::Error>(())
/// ```
///
/// # Errors
///
/// Those of [`Layout::permuted`], and [`Error::WrongLength`] unless both slices hold exactly the
/// elements of the shape.
pub fn permute<T: NoUninit>(
    src: &[T],
    dst: &mut [T],
    shape: &[usize],
    axes: &[usize],
) -> Result<(), Error> {
    run_contiguous(src, dst, shape, |bytes| Layout::permuted(shape, axes, bytes))
}

/// [`permute`] into another type, with a scale and an offset that may vary along `channel_axis` of
/// the result. [`Layout::converting`] also flips and conjugates.
///
/// ```
/// use cornerturn::Scaling;
///
/// // Two RGB pixels, to planes that each have their own scale.
/// let scaling = Scaling { scale: &[1.0, 0.5, 0.25], offset: &[-1.0] };
/// let mut planes = [0f32; 6];
/// cornerturn::permute_as(&[1u8, 2, 4, 3, 6, 12], &mut planes, &[2, 3], &[1, 0], scaling, Some(0))?;
/// assert_eq!(planes, [0.0, 2.0, 0.0, 2.0, 0.0, 2.0]);
/// # Ok::<(), cornerturn::Error>(())
/// ```
///
/// # Errors
///
/// Those of [`permute`], [`Layout::converting`] and [`Plan::convert`].
pub fn permute_as<S: Number, D: Number>(
    src: &[S],
    dst: &mut [D],
    shape: &[usize],
    axes: &[usize],
    scaling: Scaling<'_>,
    channel_axis: Option<usize>,
) -> Result<(), Error> {
    let (scale, offset) = (!scaling.scale.is_empty(), !scaling.offset.is_empty());
    let conversion =
        Conversion { scale, offset, channel_axis, ..Conversion::new(S::TYPE, D::TYPE) };
    let layout = Layout::converting(shape, axes, &[], conversion, Strides::default())?;
    buffers::check_lens(shape, src.len(), dst.len())?;
    Plan::new(&layout).convert(src, dst, scaling)
}

/// Copies the row-major array in `src` to `dst` with these axes reversed, as NumPy's `flip` does.
/// [`Layout::flipped`] also reorders them, in the same pass.
///
/// ```
/// let mut mirrored = [0; 6];
/// cornerturn::flip(&[1, 2, 3, 4, 5, 6], &mut mirrored, &[2, 3], &[1])?;
/// assert_eq!(mirrored, [3, 2, 1, 6, 5, 4]);
/// # Ok::<(), cornerturn::Error>(())
/// ```
///
/// # Errors
///
/// Those of [`permute`], but `axes` need not name every axis.
pub fn flip<T: NoUninit>(
    src: &[T],
    dst: &mut [T],
    shape: &[usize],
    axes: &[usize],
) -> Result<(), Error> {
    run_contiguous(src, dst, shape, |bytes| Layout::mirrored(shape, axes, bytes))
}

/// Rotates the row-major `rows` x `cols` matrix in `src` into `dst`, by `k` quarter turns
/// anticlockwise, as NumPy's `rot90` does. A negative `k` turns clockwise.
///
/// ```
/// let mut clockwise = [0; 6];
/// cornerturn::rot90(&[1, 2, 3, 4, 5, 6], &mut clockwise, 2, 3, -1)?;
/// assert_eq!(clockwise, [4, 1, 5, 2, 6, 3]);
/// # Ok::<(), cornerturn::Error>(())
/// ```
///
/// # Errors
///
/// Those of [`transpose`].
pub fn rot90<T: NoUninit>(
    src: &[T],
    dst: &mut [T],
    rows: usize,
    cols: usize,
    k: i32,
) -> Result<(), Error> {
    let shape = &[rows, cols];
    run_contiguous(src, dst, shape, |bytes| {
        Layout::rot90(shape, k, [0, 1], bytes, Strides::default())
    })
}

/// Runs a layout between contiguous arrays with the elements of `shape`. `layout` makes it from the
/// width of an element.
fn run_contiguous<T: NoUninit>(
    src: &[T],
    dst: &mut [T],
    shape: &[usize],
    layout: impl FnOnce(usize) -> Result<Layout, Error>,
) -> Result<(), Error> {
    let plan = Plan::new(&layout(size_of::<T>())?);
    buffers::check_lens(shape, src.len(), dst.len())?;
    // SAFETY: both slices span the layout. Whole elements move, so `dst` holds valid `T`s.
    unsafe { plan.run_raw(src.as_ptr().cast(), dst.as_mut_ptr().cast()) }
}

/// Reorders the axes of the row-major array in `data` as [`permute`] does, within the memory that
/// [`transpose_in_place`] takes. Reversing them turns C order into Fortran order, and back.
///
/// ```
/// let mut data = [0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11];
/// cornerturn::permute_in_place(&mut data, &[2, 2, 3], &[2, 1, 0])?;
/// assert_eq!(data, [0, 6, 3, 9, 1, 7, 4, 10, 2, 8, 5, 11]);
/// # Ok::<(), cornerturn::Error>(())
/// ```
///
/// # Errors
///
/// Those of [`permute`], and [`Error::OutOfMemory`].
pub fn permute_in_place<T: NoUninit>(
    data: &mut [T],
    shape: &[usize],
    axes: &[usize],
) -> Result<(), Error> {
    let plan = InPlacePlan::new(&Layout::permuted(shape, axes, size_of::<T>())?)?;
    buffers::check_lens(shape, data.len(), data.len())?;
    // SAFETY: the slice spans the layout. Whole elements move, so it is left with valid `T`s.
    unsafe { plan.run_allocating(data.as_mut_ptr().cast()) }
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
