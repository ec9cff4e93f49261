//! The runs that a box of given extents has in each buffer, and its layout in shared memory.

use cornerturn::backend::{Axis, MAX_AXES};

use super::shape::MAX_CARRIES;
use crate::catalog::{CHUNK_BYTES, Kernel, WORD_BYTES};
use crate::launch::request::Request;
use crate::tuning;

/// A value for each axis of a [`Space`].
pub(super) type PerAxis<T> = [T; MAX_AXES + 1];

/// An array as the box kernels see it: its element is one more axis, of units.
pub(in crate::launch) struct Space {
    /// The destination's densest first.
    pub(super) axes: Vec<Axis>,
    /// Their indices, the source's densest first.
    pub(super) by_src: Vec<usize>,
    pub(super) unit_bytes: usize,
    /// What the threads of a block load, and what its shared memory holds.
    pub(super) room_chunks: usize,
    pub(super) room_bytes: usize,
    /// Whether each row of a matrix is a run of its own, even if it touches the next.
    pub(super) keeps_rows_apart: bool,
}

/// The runs of a box in one buffer.
#[derive(Clone, Copy, Debug)]
pub(super) struct Runs {
    /// How many axes, in that buffer's order, lie within a run. The others count runs.
    pub(super) axes: usize,
    pub(super) count: usize,
    pub(super) bytes: usize,
}

/// A box that fits.
#[derive(Clone, Copy, Debug)]
pub(super) struct Geometry {
    pub(super) src: Runs,
    pub(super) dst: Runs,
    /// The distance between neighbours in shared memory, whichever way the axis runs.
    pub(super) shared_strides: PerAxis<u32>,
}

impl Space {
    /// The unit of a request: the widest, up to a word, that every element is aligned to.
    pub(in crate::launch) fn unit_bytes(request: &Request) -> usize {
        request.element_alignment().min(WORD_BYTES)
    }

    pub(in crate::launch) fn new(request: &Request, kernel: Kernel) -> Space {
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
        Space {
            axes,
            by_src,
            unit_bytes,
            room_chunks: kernel.threads() * size.loads,
            room_bytes: size.shared_bytes,
            keeps_rows_apart: matches!(kernel, Kernel::SwapBoxes(_)),
        }
    }

    /// Lays a box out, with `padding_bytes` more between source runs, if it fits the kernel.
    pub(super) fn measure(
        &self,
        extents: &PerAxis<usize>,
        padding_bytes: usize,
    ) -> Option<Geometry> {
        let extents = &extents[..self.axes.len()];
        let bytes =
            extents.iter().try_fold(self.unit_bytes, |all, &extent| all.checked_mul(extent))?;
        if bytes > self.room_chunks * CHUNK_BYTES {
            return None;
        }
        let most_run_axes =
            if self.keeps_rows_apart { self.element_axes() + 1 } else { usize::MAX };

        let mut dst = Runs { axes: 0, count: 1, bytes: self.unit_bytes };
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

        let mut src = Runs { axes: 0, count: 1, bytes: self.unit_bytes };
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
                // Runs share no chunk, and each starts as far into one as it does in the source.
                let least =
                    shared_bytes + CHUNK_BYTES - 1 + if src.count == 1 { padding_bytes } else { 0 };
                src.count *= extent;
                least + stride.wrapping_sub(least) % CHUNK_BYTES
            };
            shared_bytes += (extent - 1) * shared_stride;
            shared_strides[axis] = u32::try_from(shared_stride).ok()?;
        }

        let boxed = |axes: &[usize]| axes.iter().filter(|&&extent| extent > 1).count();
        let counting_src =
            self.by_src[src.axes..].iter().filter(|&&axis| shared_strides[axis] > 0).count();
        let digits = boxed(&extents[..dst.axes]).max(boxed(&extents[dst.axes..])).max(counting_src);
        let fits = src.count * chunks_touched(src.bytes) <= self.room_chunks
            && shared_bytes + 2 * (CHUNK_BYTES - 1) <= self.room_bytes
            && digits <= MAX_CARRIES + 1;
        fits.then_some(Geometry { src, dst, shared_strides })
    }

    /// 1 if the element is more than a unit, and otherwise 0.
    fn element_axes(&self) -> usize {
        usize::from(self.axes[0].stays())
    }
}

/// The most aligned chunks that a run touches.
pub(super) fn chunks_touched(run_bytes: usize) -> usize {
    (run_bytes + CHUNK_BYTES - 1).div_ceil(CHUNK_BYTES)
}
