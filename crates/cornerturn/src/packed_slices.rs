//! One-call transposes of packed matrices, held as words or as separate rows.

use bytemuck::Pod;

use crate::cpu::run_listed;
use crate::{BitOrder, Error, InPlacePlan, Layout, Options, Packing, Plan, Side};

/// Transposes a `rows` x `cols` matrix of 1-, 2- or 4-bit elements, packed in words of type `W`.
///
/// Each row of either matrix is padded to whole words; see [`Packing`].
///
/// ```
/// use cornerturn::{BitOrder, transpose_packed};
///
/// let src: [u8; 2] = [0b1100_0000, 0b1010_0000]; // 2 rows of 3 bits
/// let mut dst = [0u8; 3];
/// transpose_packed(&src, &mut dst, 2, 3, 1, BitOrder::MsbFirst)?;
/// assert_eq!(dst, [0b1100_0000, 0b1000_0000, 0b0100_0000]);
/// # Ok::<(), cornerturn::Error>(())
/// ```
///
/// # Errors
///
/// [`Error::UnsupportedPacking`], [`Error::SizeOverflow`], or [`Error::WrongWordCount`] unless each
/// slice is exactly its matrix.
pub fn transpose_packed<W: Pod>(
    src: &[W],
    dst: &mut [W],
    rows: usize,
    cols: usize,
    bits: usize,
    bit_order: BitOrder,
) -> Result<(), Error> {
    let layout = Layout::packed(rows, cols, Packing::new(bits, bit_order, 8 * size_of::<W>())?)?;
    check_words(Side::Source, src, layout.src_bytes())?;
    check_words(Side::Destination, dst, layout.dst_bytes())?;
    Plan::new(&layout).run(src, dst)
}

/// Transposes a `side` x `side` matrix of 1-, 2- or 4-bit elements within its own words.
///
/// For a rectangle whose sides are whole words, give [`Layout::packed`] to an [`InPlacePlan`].
///
/// ```
/// use cornerturn::{BitOrder, transpose_packed_in_place};
///
/// let mut data = [0x21u8, 0x43];
/// transpose_packed_in_place(&mut data, 2, 4, BitOrder::LsbFirst)?;
/// assert_eq!(data, [0x31, 0x42]);
/// # Ok::<(), cornerturn::Error>(())
/// ```
///
/// # Errors
///
/// Those of [`transpose_packed`].
pub fn transpose_packed_in_place<W: Pod>(
    data: &mut [W],
    side: usize,
    bits: usize,
    bit_order: BitOrder,
) -> Result<(), Error> {
    let layout = Layout::packed(side, side, Packing::new(bits, bit_order, 8 * size_of::<W>())?)?;
    check_words(Side::Source, data, layout.src_bytes())?;
    InPlacePlan::new(&layout)?.run(data)
}

fn check_words<W>(side: Side, words: &[W], bytes: usize) -> Result<(), Error> {
    let (needed_words, actual_words) = (bytes / size_of::<W>(), words.len());
    if actual_words != needed_words {
        return Err(Error::WrongWordCount { side, needed_words, actual_words });
    }
    Ok(())
}

/// Transposes a packed matrix whose rows are separately allocated, without gathering it first.
///
/// The source has `src.len()` rows and `dst.len()` columns. The rows of each side must be equally
/// long; words beyond those that the elements need are left alone. A side that is contiguous can
/// be given as its `chunks` or `chunks_mut`, collected.
///
/// ```
/// use cornerturn::{BitOrder, Options, transpose_packed_rows};
///
/// let src = vec![vec![0x5555_5555u32; 3]; 96];
/// let mut dst = vec![vec![0u32; 3]; 96];
/// transpose_packed_rows(&src, &mut dst, 1, BitOrder::MsbFirst, Options::new())?;
/// assert_eq!(dst[..2], [[0; 3], [u32::MAX; 3]]);
/// # Ok::<(), cornerturn::Error>(())
/// ```
///
/// # Errors
///
/// [`Error::UnsupportedPacking`], [`Error::RowTooShort`], [`Error::UnequalRows`],
/// [`Error::SizeOverflow`], [`Error::UnsupportedLevel`] or [`Error::OutOfMemory`].
pub fn transpose_packed_rows<W: Pod>(
    src: &[impl AsRef<[W]>],
    dst: &mut [impl AsMut<[W]>],
    bits: usize,
    bit_order: BitOrder,
    options: Options,
) -> Result<(), Error> {
    let packing = Packing::new(bits, bit_order, 8 * size_of::<W>())?;
    let (rows, cols) = (src.len(), dst.len());
    let plan = Plan::with_options(&Layout::packed(rows, cols, packing)?, options)?;
    let src = src.iter().map(|row| std::ptr::from_ref(row.as_ref()).cast_mut());
    let dst = dst.iter_mut().map(|row| std::ptr::from_mut(row.as_mut()));
    let src = row_starts(Side::Source, src, cols.div_ceil(packing.word_elements()))?;
    let dst = row_starts(Side::Destination, dst, rows.div_ceil(packing.word_elements()))?;
    // SAFETY: there is a start for each row, of a slice that is long enough. All stay borrowed, and
    // the destination's exclusively, so they are apart. Any bits make a valid `W`.
    unsafe { run_listed(&plan, &src, &dst) };
    Ok(())
}

/// Asks each row for its slice once, and checks its length.
fn row_starts<W>(
    side: Side,
    rows: impl ExactSizeIterator<Item = *mut [W]>,
    needed_words: usize,
) -> Result<Vec<*mut u8>, Error> {
    let mut starts = crate::memory::with_capacity(rows.len())?;
    let mut first_words = None;
    for (row, slice) in rows.enumerate() {
        let (actual_words, first_words) = (slice.len(), *first_words.get_or_insert(slice.len()));
        if actual_words != first_words {
            return Err(Error::UnequalRows { side, row, actual_words, first_words });
        } else if actual_words < needed_words {
            return Err(Error::RowTooShort { side, needed_words, actual_words });
        }
        starts.push(slice.cast());
    }
    Ok(starts)
}
