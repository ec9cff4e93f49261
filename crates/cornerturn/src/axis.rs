//! One axis of an array, with its stride in each buffer.

use crate::side::Side;

/// The most axes longer than 1 that an array may have.
pub const MAX_AXES: usize = 32;

/// One axis of an array, as both buffers see it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Axis {
    /// The number of indices.
    pub len: usize,
    /// The distance between neighbours in the source.
    pub src_stride_bytes: isize,
    /// The distance between neighbours in the destination.
    pub dst_stride_bytes: isize,
}

impl Axis {
    /// Stands in for an axis that the array does not have.
    pub const ABSENT: Axis = Axis { len: 1, src_stride_bytes: 0, dst_stride_bytes: 0 };

    /// The length, for arithmetic with strides.
    pub fn signed_len(&self) -> isize {
        self.len as isize
    }

    /// Its stride in one of the buffers.
    pub fn stride_bytes(&self, side: Side) -> isize {
        match side {
            Side::Source => self.src_stride_bytes,
            Side::Destination => self.dst_stride_bytes,
        }
    }

    /// The same axis, walked from its other end.
    pub(crate) fn reversed(&self) -> Axis {
        let (src_stride_bytes, dst_stride_bytes) = (-self.src_stride_bytes, -self.dst_stride_bytes);
        Axis { len: self.len, src_stride_bytes, dst_stride_bytes }
    }

    /// Whether a step along it is the same in both buffers.
    pub fn stays(&self) -> bool {
        self.src_stride_bytes == self.dst_stride_bytes
    }

    /// Whether one step along this axis spans all of `inner`, in both buffers. The two can then
    /// be walked as one.
    pub fn continues(&self, inner: &Axis) -> bool {
        let sweep = |stride: isize| stride.checked_mul(inner.len as isize);
        sweep(inner.src_stride_bytes) == Some(self.src_stride_bytes)
            && sweep(inner.dst_stride_bytes) == Some(self.dst_stride_bytes)
    }
}

/// Puts the destination's densest axis first. Each use of a generic sort would add its own 8 KB of
/// code to a program, so they share this one.
pub(crate) fn sort_by_dst_stride(axes: &mut [Axis]) {
    axes.sort_unstable_by_key(|axis| axis.dst_stride_bytes);
}
