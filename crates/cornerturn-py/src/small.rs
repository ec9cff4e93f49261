//! Small arrays, for which a layout and a plan would take longer than all of NumPy's own call.
//!
//! Nothing here reports an error. Whatever is unusual or wrong is left to the general path.

use cornerturn::backend::{SMALL_BELOW_ELEMENTS, transpose_small};
use pyo3::prelude::*;
use pyo3::types::PyTuple;

use crate::array::LEAST_BYTES_WITHOUT_GIL;

const MOST_AXES: usize = 6;
/// A plan also chooses which two axes make a matrix, and that pays for a batch with this many
/// elements or matrices.
const PLANNED_FROM_BATCH_ELEMENTS: usize = 1024;
const PLANNED_FROM_MATRICES: usize = 32;

/// The source's axis for each of the result's, if `axes` is missing or is a tuple that permutes
/// `rank` axes. Entries from `rank` on are unused.
#[inline(always)]
pub(crate) fn order(axes: Option<&Bound<PyAny>>, rank: usize) -> Option<[usize; MOST_AXES]> {
    let mut order = std::array::from_fn(|to| rank.wrapping_sub(1 + to));
    let given = order.get_mut(..rank)?;
    let Some(axes) = axes else { return Some(order) };
    let (axes, mut seen) = (axes.cast_exact::<PyTuple>().ok()?, 0u32);
    for (from, axis) in given.iter_mut().zip(axes.iter_borrowed()) {
        let axis: isize = axis.extract().ok()?;
        *from = (if axis < 0 { axis + rank as isize } else { axis }) as usize;
        seen |= (*from < rank).then(|| 1 << *from)?;
    }
    (axes.len() == rank && seen + 1 == 1 << rank).then_some(order)
}

/// An axis of the result.
#[derive(Clone, Copy)]
struct Axis {
    len: usize,
    src_stride_bytes: isize,
}

/// A contiguous result, as matrices that follow one another.
pub(crate) struct Small {
    element_bytes: usize,
    /// From the result's last axis on: the source's rows, its columns, and the batch.
    axes: [Axis; 3],
}

impl Small {
    /// Takes the length of each axis of the result, and its stride in the source.
    #[inline(always)]
    pub(crate) fn new(
        result_axes: impl DoubleEndedIterator<Item = (usize, isize)>,
        item_bytes: usize,
    ) -> Option<Small> {
        let (mut element_bytes, mut bytes) = (item_bytes, item_bytes);
        let (mut axes, mut count) = ([Axis { len: 1, src_stride_bytes: 0 }; 3], 0);
        for (len, stride) in result_axes.rev() {
            bytes = bytes.checked_mul(len).filter(|&bytes| bytes < LEAST_BYTES_WITHOUT_GIL)?;
            let sweep = |axis: &Axis| axis.src_stride_bytes.checked_mul(axis.len as isize);
            // An axis that carries on in the source too lengthens the element, or the axis inside it.
            match axes[..count].last_mut() {
                _ if bytes == 0 => return None,
                _ if len == 1 => {}
                None if stride == element_bytes as isize => element_bytes = bytes,
                Some(inner) if sweep(inner) == Some(stride) => inner.len *= len,
                _ => {
                    *axes.get_mut(count)? = Axis { len, src_stride_bytes: stride };
                    count += 1;
                }
            }
        }
        let [rows, cols, matrices] = axes.map(|axis| axis.len);
        let limit = if matrices == 1 { SMALL_BELOW_ELEMENTS } else { PLANNED_FROM_BATCH_ELEMENTS };
        (bytes > 0 && rows * cols * matrices < limit && matrices < PLANNED_FROM_MATRICES)
            .then_some(Small { element_bytes, axes })
    }

    /// # Safety
    ///
    /// `src` is the first element of a readable array with the axes that were given. `dst` is
    /// writable for all of its elements, on other bytes. No other thread writes to either, or reads
    /// `dst`.
    #[inline(always)]
    pub(crate) unsafe fn run(&self, mut src: *const u8, mut dst: *mut u8) {
        let Small { element_bytes, axes: [rows, cols, batch] } = *self;
        let (sides, strides) = ([rows.len, cols.len], [rows, cols].map(|it| it.src_stride_bytes));
        for _ in 0..batch.len {
            // SAFETY: these are one matrix of the source, and its place in the result.
            unsafe { transpose_small(src, dst, sides, strides, element_bytes) };
            src = src.wrapping_offset(batch.src_stride_bytes);
            dst = dst.wrapping_add(rows.len * cols.len * element_bytes);
        }
    }
}
