//! The normal form that every back end executes.
//!
//! However a transpose was described, it moves each element from one strided address to another.
//! Normalising leaves the fewest axes that say the same:
//!
//! 1. axes of length 1 go, whatever their strides;
//! 2. axes that run backwards in the destination are walked from their other end;
//! 3. axes that are adjacent in both buffers merge;
//! 4. a run that is contiguous in both buffers becomes one wider element.
//!
//! What is left is a batch of matrices. A buffer is *densest* along the axis with the smallest
//! stride.
//!
//! With a conversion, an element is one or more numbers, and may differ in width between the two
//! buffers. The channel axis neither merges nor joins the element, so an element has one channel.

use std::cmp::Reverse;
use std::fmt;

use crate::Packing;
use crate::axis::{Axis, sort_by_dst_stride};
use crate::conversion::Conversion;

/// A batch of matrices, whose elements are opaque unless there is a conversion.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Form {
    /// The width of an element in the source, rounded up; 0 if there is nothing to move.
    pub element_bytes: usize,
    /// Set for elements narrower than a byte. Strides within a row are then 0.
    pub packing: Option<Packing>,
    /// Steps down the source's rows. The destination is densest along it.
    pub rows: Axis,
    /// Steps across the source's columns. Of the other axes, the source is densest along it.
    pub cols: Axis,
    /// The remaining axes, the destination's densest first.
    pub batch: Vec<Axis>,
    /// What is done to each number. It always changes something, and elements are then not packed.
    /// Here its channel axis is 0 for `rows`, 1 for `cols` and `2 + k` for `batch[k]`, and is set
    /// only if there are several channels.
    pub conversion: Option<Conversion>,
}

impl Form {
    /// The form of an array with no bytes.
    pub(crate) const EMPTY: Form = Form {
        element_bytes: 0,
        packing: None,
        rows: Axis::ABSENT,
        cols: Axis::ABSENT,
        batch: Vec::new(),
        conversion: None,
    };

    /// Normalises the axes of a non-empty array whose spans fit in `isize`, using `axes` as its
    /// workspace. Allocates only if a batch remains.
    pub(crate) fn normalise(element_bytes: usize, axes: &mut [Axis]) -> Form {
        Form::merge([element_bytes; 2], axes, |_| true)
    }

    /// The same with a conversion, whose channel axis is an index into `axes`.
    pub(crate) fn normalise_converting(
        element_bytes: usize,
        axes: &mut [Axis],
        mut conversion: Conversion,
    ) -> Form {
        // Unless the destination overlaps itself, no two axes have the same stride in it.
        let stride = |axis: &Axis| axis.dst_stride_bytes.unsigned_abs();
        let channel_stride = conversion.channel_axis.map(|index| stride(&axes[index]));
        let is_channel = |axis: &Axis| Some(stride(axis)) == channel_stride;
        let dst_bytes = element_bytes / conversion.from.bytes() * conversion.to.bytes();
        let form = Form::merge([element_bytes, dst_bytes], axes, |axis| !is_channel(axis));
        conversion.channel_axis = form.axes().position(is_channel);
        Form { conversion: Some(conversion), ..form }
    }

    /// Takes the width of an element in each buffer, and leaves alone any axis that may not merge.
    #[inline]
    fn merge(
        [mut element_bytes, mut dst_bytes]: [usize; 2],
        axes: &mut [Axis],
        may_merge: impl Fn(&Axis) -> bool,
    ) -> Form {
        for axis in axes.iter_mut().filter(|axis| axis.len > 1 && axis.dst_stride_bytes < 0) {
            *axis = axis.reversed();
        }
        sort_by_dst_stride(axes);

        let mut kept = 0;
        for index in 0..axes.len() {
            let axis = axes[index];
            let is_run = axis.src_stride_bytes == element_bytes as isize
                && axis.dst_stride_bytes == dst_bytes as isize;
            if axis.len == 1 {
                continue;
            } else if kept == 0 && is_run && may_merge(&axis) {
                element_bytes *= axis.len;
                dst_bytes *= axis.len;
            } else if kept > 0
                && axis.continues(&axes[kept - 1])
                && may_merge(&axis)
                && may_merge(&axes[kept - 1])
            {
                axes[kept - 1].len *= axis.len;
            } else {
                axes[kept] = axis;
                kept += 1;
            }
        }

        let Some((&mut rows, rest)) = axes[..kept].split_first_mut() else {
            return Form { element_bytes, ..Form::EMPTY };
        };
        // A broadcast axis has the smallest stride of all, but no run to read along.
        let densest = (0..rest.len()).max_by_key(|&index| {
            let stride = rest[index].src_stride_bytes;
            (stride != 0, Reverse(stride.unsigned_abs()))
        });
        let Some(densest) = densest else {
            return Form { element_bytes, rows, ..Form::EMPTY };
        };
        rest[..=densest].rotate_right(1);
        Form { element_bytes, rows, cols: rest[0], batch: rest[1..].to_vec(), ..Form::EMPTY }
    }

    /// The axes longer than 1.
    pub fn axes(&self) -> impl Iterator<Item = &Axis> + Clone {
        [&self.rows, &self.cols].into_iter().chain(&self.batch).filter(|axis| axis.len > 1)
    }

    /// The axis along which a conversion's scale or offset may vary.
    pub fn channel(&self) -> Option<&Axis> {
        self.axes().nth(self.conversion?.channel_axis?)
    }

    /// The numbers of one element, as an axis. Without a conversion they are its bytes.
    pub fn within_element(&self) -> Axis {
        let [from, to] = self.conversion.map_or([1; 2], |it| [it.from.bytes(), it.to.bytes()]);
        let len = self.element_bytes / from;
        Axis { len, src_stride_bytes: from as isize, dst_stride_bytes: to as isize }
    }

    /// The width of an element in the destination.
    #[inline]
    pub fn dst_element_bytes(&self) -> usize {
        let converted = |it: Conversion| self.element_bytes / it.from.bytes() * it.to.bytes();
        self.conversion.map_or(self.element_bytes, converted)
    }

    /// How far the first element is from the source's lowest address. In the destination it is
    /// there.
    pub fn src_first_bytes(&self) -> usize {
        self.axes().map(|axis| (axis.len - 1) * axis.src_stride_bytes.min(0).unsigned_abs()).sum()
    }

    /// The number of matrices.
    pub fn matrices(&self) -> usize {
        self.batch.iter().map(|axis| axis.len).product()
    }

    /// The number of bytes that move: the mean of those that are read and those that are written.
    pub fn bytes(&self) -> usize {
        let dst_rows = self.matrices() * self.cols.len;
        if self.conversion.is_none() {
            return dst_rows * self.row_bytes(self.rows.len);
        }
        // A broadcast source may be read more often than a `usize` counts.
        (dst_rows * self.rows.len).saturating_mul(self.element_bytes + self.dst_element_bytes()) / 2
    }

    /// The width of an element. A very wide one saturates.
    pub fn element_bits(&self) -> usize {
        self.packing.map_or(self.element_bytes.saturating_mul(8), Packing::bits)
    }

    /// Packed element `i` of a row is in position `i ^ mask`; see [`Packing`]. Otherwise it is 0.
    pub fn position_mask(&self) -> usize {
        self.packing.map_or(0, Packing::position_mask)
    }

    /// The bytes that a row of this many elements takes, before any conversion.
    pub fn row_bytes(&self, elements: usize) -> usize {
        self.packing
            .map_or_else(|| elements * self.element_bytes, |packing| packing.row_bytes(elements))
    }

    /// How many bytes of the destination come before its first gap.
    pub(crate) fn leading_dst_bytes(&self) -> usize {
        let mut bytes = match self.packing {
            Some(packing) => packing.row_bytes(self.rows.len),
            None => self.dst_element_bytes(),
        };
        while let Some(next) = self.axes().find(|axis| axis.dst_stride_bytes == bytes as isize) {
            bytes *= next.len;
        }
        bytes
    }

    /// Whether it is one element, and so one run that is contiguous in both buffers.
    pub fn is_run(&self) -> bool {
        self.rows.len == 1 && self.packing.is_none()
    }

    /// Whether it is one run, whose bytes stay as they are.
    pub fn is_copy(&self) -> bool {
        self.is_run() && self.conversion.is_none()
    }

    /// Whether the rows of both buffers are contiguous, as the tuned kernels need.
    pub fn is_pitched(&self) -> bool {
        self.cols.src_stride_bytes == self.element_bytes as isize
            && self.rows.dst_stride_bytes == self.dst_element_bytes() as isize
    }
}

impl fmt::Display for Form {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.is_copy() {
            return write!(f, "{} contiguous bytes", self.element_bytes);
        }
        let numbers = self.within_element().len;
        if let Some(conversion) = self.conversion.filter(|_| self.is_run()) {
            return write!(f, "{numbers} contiguous numbers, {conversion}");
        }
        if !self.batch.is_empty() {
            write!(f, "{} matrices of ", self.matrices())?;
        }
        write!(f, "{}x{} ", self.rows.len, self.cols.len)?;
        match (self.packing, self.conversion) {
            (Some(packing), _) => packing.fmt(f),
            (_, Some(conversion)) if numbers == 1 => write!(f, "numbers, {conversion}"),
            (_, Some(conversion)) => write!(f, "elements of {numbers} numbers, {conversion}"),
            _ => write!(f, "{}-byte elements", self.element_bytes),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn axis(len: usize, src_stride_bytes: isize, dst_stride_bytes: isize) -> Axis {
        Axis { len, src_stride_bytes, dst_stride_bytes }
    }

    #[test]
    fn a_matrix_stays_a_matrix() {
        let form = Form::normalise(4, &mut [axis(3, 4, 8), axis(2, 12, 4)]);
        assert_eq!((form.rows, form.cols), (axis(2, 12, 4), axis(3, 4, 8)));
        assert!(form.is_pitched() && form.batch.is_empty());
    }

    #[test]
    fn axes_of_length_one_go_and_a_shared_run_is_a_copy() {
        let form = Form::normalise(8, &mut [axis(1, -77, 8), axis(1, 5, 8), axis(8, 8, 8)]);
        assert!(form.is_copy());
        assert_eq!(form.element_bytes, 64);
    }

    #[test]
    fn a_shared_innermost_run_widens_the_element() {
        // Swapping the height and width of a 5x7 RGB image.
        let form = Form::normalise(1, &mut [axis(5, 21, 3), axis(7, 3, 15), axis(3, 1, 1)]);
        assert_eq!(form.to_string(), "5x7 3-byte elements");
        assert!(form.is_pitched());
    }

    #[test]
    fn adjacent_axes_merge_and_the_rest_is_a_batch() {
        // NCHW to NHWC, with N = 2, C = 3, H = 4 and W = 5.
        let form = Form::normalise(
            1,
            &mut [axis(2, 60, 60), axis(3, 20, 1), axis(4, 5, 15), axis(5, 1, 3)],
        );
        assert_eq!(form.to_string(), "2 matrices of 3x20 1-byte elements");
        assert_eq!(form.batch, [axis(2, 60, 60)]);
    }

    #[test]
    fn the_channel_axis_stays_apart_and_other_runs_widen() {
        use crate::NumberType::{F32, U8};
        // A 4x5 RGB image, converted where it is.
        let form = |conversion| {
            let axes = &mut [axis(4, 15, 60), axis(5, 3, 12), axis(3, 1, 4)];
            Form::normalise_converting(1, axes, conversion)
        };
        let scaled = Conversion::new(U8, F32).with_scale();
        assert_eq!(form(scaled).to_string(), "60 contiguous numbers, uint8 to float32, scaled");
        assert_eq!((form(scaled).is_copy(), form(scaled).dst_element_bytes()), (false, 240));
        let (by_row, by_colour) = (form(scaled.along(0)), form(scaled.along(2)));
        assert_eq!((by_row.element_bytes, by_row.channel()), (15, Some(&axis(4, 15, 60))));
        assert_eq!((by_colour.cols, by_colour.channel()), (axis(20, 3, 12), Some(&axis(3, 1, 4))));
    }

    #[test]
    fn a_broadcast_axis_is_not_taken_for_the_columns() {
        let form = Form::normalise(4, &mut [axis(8, 32, 4), axis(2, 0, 32), axis(8, 4, 64)]);
        assert!(form.is_pitched());
        assert_eq!(form.batch, [axis(2, 0, 32)]);
    }
}
