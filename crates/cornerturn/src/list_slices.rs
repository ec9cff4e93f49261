//! One-call transposes of lists of slices.

use bytemuck::{NoUninit, Pod};

use crate::cpu::{run_entries, run_interleaving};
use crate::lists::{Entry, Interleaving, check_listed_lens};
use crate::{Error, Layout, Options, Side};

/// Runs many transposes as one call, each given as its layout, its source and its destination.
///
/// Arrays that are too small to be worth a thread each are shared among the threads whole. As for
/// [`Plan::run`](crate::Plan::run), the slices are taken as bytes, so arrays of several types can
/// be passed as `u8`.
///
/// ```
/// use cornerturn::Layout;
///
/// let (wide, square) = (Layout::matrix(2, 3, 1)?, Layout::matrix(2, 2, 1)?);
/// let (mut first, mut second) = ([0; 6], [0; 4]);
/// cornerturn::transpose_many([
///     (&wide, &b"abcdef"[..], &mut first[..]),
///     (&square, &b"wxyz"[..], &mut second[..]),
/// ])?;
/// assert_eq!((&first, &second), (b"adbecf", b"wyxz"));
/// # Ok::<(), cornerturn::Error>(())
/// ```
///
/// # Errors
///
/// [`Error::ListedTooShort`], [`Error::ListedScaling`] or [`Error::OutOfMemory`]. No array has then
/// been written.
pub fn transpose_many<'a, T: Pod>(
    arrays: impl IntoIterator<Item = (&'a Layout, &'a [T], &'a mut [T])>,
) -> Result<(), Error> {
    let entry = |(index, (layout, src, dst)): (usize, (_, &[T], &mut [T]))| {
        let sizes_bytes = [size_of_val(src), size_of_val(dst)];
        let entry = Entry { layout, src: address(src.as_ptr()), dst: address(dst.as_mut_ptr()) };
        entry.check_sizes(index, sizes_bytes).map(|()| entry)
    };
    let entries: Vec<Entry> =
        arrays.into_iter().enumerate().map(entry).collect::<Result<_, _>>()?;
    // SAFETY: each slice spans its layout and is borrowed for all of this call, and any bytes make
    // a valid `T`.
    unsafe { run_entries(&entries, Options::new()) }
}

/// Writes the first element of each source to `dst`, then the second of each, and so on: columns to
/// rows, or NumPy's `np.stack(srcs, axis=-1)`.
///
/// ```
/// let (left, right) = (vec![1, 2, 3], vec![-1, -2, -3]);
/// let mut stereo = [0; 6];
/// cornerturn::interleave(&[left, right], &mut stereo)?;
/// assert_eq!(stereo, [1, -1, 2, -2, 3, -3]);
/// # Ok::<(), cornerturn::Error>(())
/// ```
///
/// # Errors
///
/// [`Error::UnequalArrays`], [`Error::WrongLength`] unless `dst` holds exactly the elements of all
/// sources, or [`Error::OutOfMemory`].
pub fn interleave<T: NoUninit>(srcs: &[impl AsRef<[T]>], dst: &mut [T]) -> Result<(), Error> {
    let listed = srcs.iter().map(AsRef::as_ref).map(|src| (address(src.as_ptr()), src.len()));
    let joined_len = dst.len();
    // SAFETY: these are the borrowed slices, of which only `dst` is written.
    unsafe { run::<T>(Side::Source, listed, (address(dst.as_mut_ptr()), joined_len)) }
}

/// Undoes [`interleave`]: deals the elements of `src` to the destinations in turn.
///
/// ```
/// let mut planes = [[0; 2]; 3];
/// cornerturn::deinterleave(b"rgbRGB", &mut planes)?;
/// assert_eq!(planes, [*b"rR", *b"gG", *b"bB"]);
/// # Ok::<(), cornerturn::Error>(())
/// ```
///
/// # Errors
///
/// Those of [`interleave`].
pub fn deinterleave<T: NoUninit>(src: &[T], dsts: &mut [impl AsMut<[T]>]) -> Result<(), Error> {
    let listed =
        dsts.iter_mut().map(AsMut::as_mut).map(|dst| (address(dst.as_mut_ptr()), dst.len()));
    // SAFETY: these are the borrowed slices, of which only `dsts` are written.
    unsafe { run::<T>(Side::Destination, listed, (address(src.as_ptr()), src.len())) }
}

/// # Safety
///
/// Each address and length is a slice of `T` that is borrowed until this returns: exclusively, if it
/// is a destination.
unsafe fn run<T: NoUninit>(
    side: Side,
    listed: impl Iterator<Item = (u64, usize)>,
    (joined, joined_len): (u64, usize),
) -> Result<(), Error> {
    let (listed, lens): (Vec<u64>, Vec<usize>) = listed.unzip();
    let len = check_listed_lens(side, lens, joined_len)?;
    let interleaving = Interleaving::of_rows(side, [listed.len(), len], size_of::<T>(), None)?;
    // SAFETY: the slices have just the elements that were described. Whole elements move, so the
    // destinations hold valid `T`s.
    unsafe { run_interleaving(&interleaving, joined, &listed, Options::new()) }
}

fn address<T>(first: *const T) -> u64 {
    first.expose_provenance() as u64
}
