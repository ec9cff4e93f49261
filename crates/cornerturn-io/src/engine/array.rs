//! What a format tells the engine about an array.

use std::fmt;

use cornerturn::{Layout, Packing, Pitches, Strides};

use crate::converted::Converted;
use crate::job::Axes;

/// An array that lies in an input without gaps. Its result is written in C order.
#[derive(Clone, Debug)]
pub(crate) struct Array {
    /// Where it starts in the input.
    pub(crate) offset_bytes: u64,
    pub(crate) shape: Vec<usize>,
    pub(crate) order: Order,
    /// Axis `k` of the result is the source's axis `axes[k]`, and may be flipped.
    pub(crate) axes: Axes,
    pub(crate) element: Element,
}

/// Which axis is contiguous in the input.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Order {
    /// The last axis, as in a row-major matrix.
    C,
    /// The first axis, as in a column-major matrix.
    Fortran,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Element {
    Bytes(usize),
    /// A number, which may have another width in the result.
    Converted(Converted),
    /// Rows are padded to whole words. The order must be C, and only the last two axes may swap.
    Packed(Packing),
}

impl Array {
    /// A row-major matrix, to be transposed.
    pub(crate) fn matrix(offset_bytes: u64, rows: usize, cols: usize, element: Element) -> Array {
        let axes = Axes::new(vec![1, 0], 2).expect("it names both axes");
        Array { offset_bytes, shape: vec![rows, cols], order: Order::C, axes, element }
    }

    /// Validates the array. The layout tells how many bytes it has in the input and in the output.
    /// That of a packed array has no flips, since those are done as it is read.
    pub(crate) fn layout(&self) -> Result<Layout, cornerturn::Error> {
        match self.element {
            Element::Bytes(bytes) => {
                let src_bytes = self.fortran_strides(bytes);
                let strides = Strides { src_bytes: src_bytes.as_deref(), dst_bytes: None };
                self.axes.layout(&self.shape, bytes, strides)
            }
            Element::Converted(Converted { kind, .. }) => {
                let src_bytes = self.fortran_strides(kind.from.bytes());
                let strides = Strides { src_bytes: src_bytes.as_deref(), dst_bytes: None };
                self.axes.converting(&self.shape, kind, strides)
            }
            Element::Packed(packing) => {
                let rank = self.shape.len();
                assert!(self.order == Order::C && Array::can_be_packed(&self.axes));
                let batch = &self.shape[..rank - 2];
                let count = batch.iter().fold(1usize, |count, &len| count.saturating_mul(len));
                let (rows, cols) = (self.shape[rank - 2], self.shape[rank - 1]);
                if self.axes.is_sorted() {
                    return Layout::permuted(&[count, rows], &[0, 1], packing.row_bytes(cols));
                }
                let one = Layout::packed(rows, cols, packing)?;
                let strides = Pitches { src_bytes: one.src_bytes(), dst_bytes: one.dst_bytes() };
                one.batched(count, strides)
            }
        }
    }

    /// Its strides, if it is in Fortran order. One saturates only if the array is too large, which
    /// its layout then reports.
    fn fortran_strides(&self, element_bytes: usize) -> Option<Vec<isize>> {
        let mut next = element_bytes;
        let step = |&len: &usize| {
            let stride = isize::try_from(next).unwrap_or(isize::MAX);
            next = next.saturating_mul(len);
            stride
        };
        (self.order == Order::Fortran).then(|| self.shape.iter().map(step).collect())
    }

    /// The axes that transpose each matrix of a stack. `rank` is at least 2.
    pub(crate) fn last_two_swapped(rank: usize) -> Vec<usize> {
        (0..rank - 2).chain([rank - 1, rank - 2]).collect()
    }

    /// Whether packed elements can take this order of their axes, which must leave rows whole or
    /// swap them with columns.
    pub(crate) fn can_be_packed(axes: &[usize]) -> bool {
        axes.len() >= 2 && (axes.is_sorted() || axes == Array::last_two_swapped(axes.len()))
    }

    pub(crate) fn output_shape(&self) -> Vec<usize> {
        self.axes.iter().map(|&axis| self.shape[axis]).collect()
    }
}

impl fmt::Display for Element {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Element::Bytes(1) => f.write_str("1 byte"),
            Element::Bytes(bytes) => write!(f, "{bytes} bytes"),
            Element::Converted(converted) => converted.kind.fmt(f),
            Element::Packed(packing) => packing.fmt(f),
        }
    }
}
