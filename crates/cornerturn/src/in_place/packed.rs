//! A packed rectangle as two transposes that can each be done in place.
//!
//! A band of a tall matrix is a small packed matrix. Once it is transposed, each of its rows is
//! whole words that belong together in the result, and so is one element of a dense rectangle:
//!
//! ```text
//!  a0 b0 c0
//!  a1 b1 c1   packed   [a0 a1] [b0 b1] [c0 c1]   dense   [a0 a1] [a2 a3]
//!  --------   ----->   -----------------------   ---->   [b0 b1] [b2 b3]
//!  a2 b2 c2            [a2 a3] [b2 b3] [c2 c3]           [c0 c1] [c2 c3]
//!  a3 b3 c3
//! ```
//!
//! A wide matrix takes the same steps backwards. Each step leaves its result on the bytes that it
//! read, which needs rows with no padding on either side.

use super::Limits;
use crate::axis::Axis;
use crate::form::Form;
use crate::{Error, Layout};

/// The dense kernels move aligned vectors of this size, so they prefer elements of whole vectors.
const VECTOR_BYTES: usize = 16;

/// The two transposes. Each has the same bytes on both sides.
pub(super) struct Split {
    /// The small packed matrices.
    pub(super) small: Layout,
    /// The dense rectangles. They move nothing if a small matrix is a whole one.
    pub(super) dense: Layout,
    pub(super) is_small_first: bool,
}

/// Splits a packed form, unless its result would lie on other bytes.
pub(super) fn split(form: &Form, limits: &Limits) -> Result<Split, Error> {
    let packing = form.packing.expect("the form is packed");
    let (rows, cols) = (form.rows.len, form.cols.len);
    let is_run = |elements: usize, pitch_bytes: isize| {
        elements.is_multiple_of(packing.word_elements())
            && pitch_bytes.unsigned_abs() == packing.row_bytes(elements)
    };
    if !is_run(cols, form.rows.src_stride_bytes) || !is_run(rows, form.cols.dst_stride_bytes) {
        return Err(if rows == cols {
            Error::NotContiguous
        } else {
            Error::PackedNotSquare { rows, cols }
        });
    } else if !form.batch.iter().all(Axis::stays) {
        return Err(Error::NotContiguous);
    }

    let (long, short, is_tall) = (rows.max(cols), rows.min(cols), rows > cols);
    let (long_bytes, word_bytes) = (packing.row_bytes(long), packing.row_bytes(1));
    let element_bytes = element_bytes(long_bytes, short, word_bytes, limits);
    let (count, small_bytes) = (long_bytes / element_bytes, short * element_bytes);
    let axis = |len, strides: [usize; 2]| {
        let [src_stride_bytes, dst_stride_bytes] = strides.map(usize::cast_signed);
        Axis { len, src_stride_bytes, dst_stride_bytes }
    };
    // The strides below are those of a tall matrix.
    let forwards = |[src, dst]: [usize; 2]| if is_tall { [src, dst] } else { [dst, src] };

    let cut = axis(long / count, forwards([packing.row_bytes(short), 0]));
    let whole = axis(short, forwards([0, element_bytes]));
    let [small_rows, small_cols] = if is_tall { [cut, whole] } else { [whole, cut] };
    let mut batch = [&[axis(count, [small_bytes; 2])], &form.batch[..]].concat();
    let small = Layout::from_packed_axes(packing, small_rows, small_cols, &mut batch)?;

    let matrix = [
        axis(count, forwards([small_bytes, element_bytes])),
        axis(short, forwards([element_bytes, long_bytes])),
    ];
    let dense = Layout::from_axes(element_bytes, &mut [&matrix, &form.batch[..]].concat())?;
    Ok(Split { small, dense, is_small_first: is_tall })
}

/// How much of each long row a small matrix has, which is the element of the dense rectangle. It is
/// whole words, and divides the row.
fn element_bytes(long_bytes: usize, short: usize, word_bytes: usize, limits: &Limits) -> usize {
    let most_bytes = limits.small_bytes / short;
    if long_bytes <= most_bytes {
        return long_bytes;
    }
    // If not even one word fits the limit, the small matrices exceed it. They are then a word of
    // rows that have at least `short` elements, which is far within the bound on scratch.
    (word_bytes..=most_bytes.min(limits.segment_bytes))
        .step_by(word_bytes)
        .filter(|&bytes| long_bytes.is_multiple_of(bytes))
        .max_by_key(|&bytes| {
            let alignment = VECTOR_BYTES.min(1 << bytes.trailing_zeros());
            // A wide element saves the rectangle one of its two passes.
            (limits.is_wide(bytes), alignment, bytes)
        })
        .unwrap_or(word_bytes)
}
