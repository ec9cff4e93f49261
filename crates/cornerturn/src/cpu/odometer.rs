//! Counting through the indices of several axes with additions alone.

use crate::axis::{Axis, MAX_AXES};

/// The most axes that an array can have, and the two more that cutting it into tiles adds.
pub(super) const MOST_AXES: usize = MAX_AXES + 2;

/// A position among the indices of up to [`MOST_AXES`] axes, of which the first changes fastest.
pub(super) struct Odometer<'a> {
    axes: &'a [Axis],
    pub(super) indices: [usize; MOST_AXES],
    /// The distances in bytes from the position whose indices are all zero.
    pub(super) src_offset: isize,
    pub(super) dst_offset: isize,
}

impl<'a> Odometer<'a> {
    /// The position that `steps` calls of [`Odometer::advance`] reach.
    #[inline]
    pub(super) fn at(axes: &'a [Axis], mut steps: usize) -> Self {
        let mut odometer = Odometer { axes, indices: [0; MOST_AXES], src_offset: 0, dst_offset: 0 };
        for (place, axis) in axes.iter().enumerate() {
            if steps == 0 {
                break;
            }
            odometer.indices[place] = steps % axis.len;
            odometer.shift(axis, (steps % axis.len) as isize);
            steps /= axis.len;
        }
        odometer
    }

    /// Moves to the next position, or from the last one to the first.
    #[inline]
    pub(super) fn advance(&mut self) {
        for (place, axis) in self.axes.iter().enumerate() {
            let index = self.indices[place];
            if index + 1 < axis.len {
                self.indices[place] = index + 1;
                return self.shift(axis, 1);
            }
            self.indices[place] = 0;
            self.shift(axis, -(index as isize));
        }
    }

    #[inline]
    fn shift(&mut self, axis: &Axis, steps: isize) {
        self.src_offset = self.src_offset.wrapping_add(steps.wrapping_mul(axis.src_stride_bytes));
        self.dst_offset = self.dst_offset.wrapping_add(steps.wrapping_mul(axis.dst_stride_bytes));
    }
}
