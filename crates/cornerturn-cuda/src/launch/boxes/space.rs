//! The axes from which boxes are made, and what a box of given extents looks like: its runs in each
//! buffer, and its layout in shared memory.

use cornerturn::backend::{Axis, MAX_AXES};

use crate::catalog::Kernel;
use crate::hardware::{DWORD_BYTES, VECTOR_BYTES};
use crate::launch::params::MAX_CARRIES;
use crate::launch::request::Request;
use crate::tuning;

/// A value for each axis of a [`BoxSpace`].
pub(super) type PerAxis<T> = [T; MAX_AXES + 1];

/// An array as the box kernels see it. They move units, so an element of several units is one more
/// axis.
pub(crate) struct BoxSpace {
    /// The axes, by rising stride in the destination.
    pub(super) axes: Vec<Axis>,
    /// Indices into `axes`, by rising stride in the source.
    pub(super) by_src: Vec<usize>,
    pub(super) unit_bytes: usize,
    /// The most that the threads of a block can load, and that its shared memory can hold.
    pub(super) room_vectors: usize,
    pub(super) room_bytes: usize,
    /// Whether each row of a matrix is a run of its own, even if it touches the next.
    pub(super) has_run_per_row: bool,
}

/// The runs of a box in one buffer.
#[derive(Clone, Copy, Debug)]
pub(super) struct BoxRuns {
    /// How many axes, from the smallest stride in that buffer, lie within a run. The others count
    /// runs.
    pub(super) axes: usize,
    pub(super) count: usize,
    pub(super) bytes: usize,
}

/// The runs and the layout of a box that fits the kernel.
#[derive(Clone, Copy, Debug)]
pub(super) struct BoxGeometry {
    pub(super) src: BoxRuns,
    pub(super) dst: BoxRuns,
    /// For each axis, the distance between neighbours in shared memory, without a sign.
    pub(super) shared_strides: PerAxis<u32>,
}

impl BoxSpace {
    /// The unit of a request: the widest, up to a dword, that every element is aligned to.
    pub(crate) fn unit_bytes(request: &Request) -> usize {
        request.element_alignment().min(DWORD_BYTES)
    }

    pub(crate) fn new(request: &Request, kernel: Kernel) -> BoxSpace {
        let unit_bytes = Self::unit_bytes(request);
        let (len, stride) = (request.form.element_bytes / unit_bytes, unit_bytes as isize);
        let element = Axis { len, src_stride_bytes: stride, dst_stride_bytes: stride };
        let mut axes: Vec<Axis> =
            request.form.axes().copied().chain((len > 1).then_some(element)).collect();
        axes.sort_unstable_by_key(|axis| axis.dst_stride_bytes);
        let mut by_src: Vec<usize> = (0..axes.len()).collect();
        // A broadcast axis has the smallest stride of all, but adds nothing to a run.
        by_src.sort_by_key(|&axis| axes[axis].src_stride_bytes.unsigned_abs().wrapping_sub(1));
        let size = tuning::box_size(kernel);
        BoxSpace {
            axes,
            by_src,
            unit_bytes,
            room_vectors: kernel.threads() * size.loads,
            room_bytes: size.shared_bytes,
            has_run_per_row: matches!(kernel, Kernel::SwapBoxes(_)),
        }
    }

    /// Lays a box out, with `padding_bytes` more between source runs, if it fits the kernel.
    pub(super) fn measure(
        &self,
        extents: &PerAxis<usize>,
        padding_bytes: usize,
    ) -> Option<BoxGeometry> {
        let extents = &extents[..self.axes.len()];
        let bytes =
            extents.iter().try_fold(self.unit_bytes, |all, &extent| all.checked_mul(extent))?;
        if bytes > self.room_vectors * VECTOR_BYTES {
            return None;
        }
        let most_run_axes = if self.has_run_per_row { self.element_axes() + 1 } else { usize::MAX };

        // A destination run takes in axes for as long as each starts where those before it end.
        let mut dst = BoxRuns { axes: 0, count: 1, bytes: self.unit_bytes };
        for (index, (axis, &extent)) in self.axes.iter().zip(extents).enumerate() {
            if dst.axes == index
                && index < most_run_axes
                && axis.dst_stride_bytes == dst.bytes as isize
            {
                (dst.axes, dst.bytes) = (index + 1, dst.bytes * extent);
            } else {
                dst.count *= extent;
            }
        }

        // A source run may also take in small gaps, which are loaded and ignored.
        let mut src = BoxRuns { axes: 0, count: 1, bytes: self.unit_bytes };
        let (mut shared_bytes, mut shared_strides) = (src.bytes, [0; MAX_AXES + 1]);
        for (index, &axis) in self.by_src.iter().enumerate() {
            let (extent, stride) = (extents[axis], self.axes[axis].src_stride_bytes.unsigned_abs());
            let joins = src.count == 1
                && index < most_run_axes
                && stride <= src.bytes + tuning::BOX_GAP_BYTES;
            let shared_stride = if extent == 1 || stride == 0 {
                0
            } else if joins {
                (src.axes, src.bytes) = (index + 1, src.bytes + (extent - 1) * stride);
                stride
            } else {
                // In shared memory no two runs share a vector, and each starts as far into a vector
                // as it does in the source.
                let least = shared_bytes + VECTOR_BYTES - 1
                    + if src.count == 1 { padding_bytes } else { 0 };
                src.count *= extent;
                least + stride.wrapping_sub(least) % VECTOR_BYTES
            };
            shared_bytes += (extent - 1) * shared_stride;
            shared_strides[axis] = u32::try_from(shared_stride).ok()?;
        }

        // The kernel has three walks, and each can count through only so many axes.
        let boxed = |axes: &[usize]| axes.iter().filter(|&&extent| extent > 1).count();
        let counting_src =
            self.by_src[src.axes..].iter().filter(|&&axis| shared_strides[axis] > 0).count();
        let walked_axes =
            boxed(&extents[..dst.axes]).max(boxed(&extents[dst.axes..])).max(counting_src);
        let fits = src.count * vectors_touched(src.bytes) <= self.room_vectors
            && shared_bytes + 2 * (VECTOR_BYTES - 1) <= self.room_bytes
            && walked_axes <= MAX_CARRIES + 1;
        fits.then_some(BoxGeometry { src, dst, shared_strides })
    }

    /// 1 if the element is more than a unit, and otherwise 0.
    fn element_axes(&self) -> usize {
        usize::from(self.axes[0].stays())
    }
}

/// The most aligned vectors that a run touches.
pub(super) fn vectors_touched(run_bytes: usize) -> usize {
    (run_bytes + VECTOR_BYTES - 1).div_ceil(VECTOR_BYTES)
}
