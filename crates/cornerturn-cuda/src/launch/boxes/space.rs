//! The axes from which boxes are made, and what a box with given sides looks like: its runs in each
//! buffer, and its layout in shared memory.

use std::ops::Range;

use cornerturn::backend::{Axis, MAX_AXES};

use crate::catalog::Kernel;
use crate::hardware::{DWORD_BYTES, VECTOR_BYTES};
use crate::launch::params::MAX_WALKED_AXES;
use crate::launch::request::{Request, alignment};
use crate::tuning;
use crate::widths::Widths;

/// An array as the box kernels see it. They move units, so an element of several units is one more
/// axis.
pub(crate) struct BoxSpace {
    /// The axes, by rising stride in the destination.
    pub(super) axes: Vec<Axis>,
    /// Indices into `axes`, by rising stride in the source.
    pub(super) by_src: Vec<usize>,
    /// The width of a unit in each buffer. A conversion's units are its numbers.
    pub(super) unit_bytes: usize,
    pub(super) dst_unit_bytes: usize,
    /// The address of the first element in each buffer.
    pub(super) src: u64,
    pub(super) dst: u64,
    /// The most that the threads of a block can load, and that its shared memory can hold.
    pub(super) room_vectors: usize,
    pub(super) room_bytes: usize,
    /// Whether the array is large enough to repay a search among many boxes.
    pub(super) is_searched: bool,
    /// How many axes a run may have. To swap boxes, each row of a matrix must be a run of its own,
    /// even if it touches the next.
    most_run_axes: usize,
}

/// A box along one axis.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Side {
    /// The indices that the axis has, and that the box has.
    pub(super) len: usize,
    pub(super) extent: usize,
    /// From one box to the next: the extent, less any halo.
    pub(super) step: usize,
}

impl Side {
    pub(super) fn new(len: usize, extent: usize) -> Side {
        Side { len, extent, step: extent }
    }

    pub(super) fn boxes(&self) -> usize {
        (self.len - self.extent).div_ceil(self.step) + 1
    }

    /// Whether the box has several indices, but not all.
    pub(super) fn is_split(&self) -> bool {
        (2..self.len).contains(&self.extent)
    }

    /// Every box starts at a multiple of the first of these offsets, or at the second.
    pub(super) fn starts_bytes(&self, stride_bytes: isize) -> [isize; 2] {
        let step = if self.extent < self.len { self.step } else { 0 };
        [step, self.len - self.extent].map(|indices| indices as isize * stride_bytes)
    }
}

/// A box that fits the kernel.
#[derive(Clone, Debug)]
pub(crate) struct BoxChoice {
    /// One for each axis.
    pub(super) sides: Vec<Side>,
    /// Axes that are split as if they were one. The first side counts through all of them, and the
    /// others have length 1.
    pub(super) fused: Range<usize>,
    pub(super) src: BoxRuns,
    pub(super) dst: BoxRuns,
    /// The most aligned vectors that a source run touches.
    pub(super) src_vectors: usize,
    /// How far into its source run the first element is.
    pub(super) first_element_bytes: usize,
    /// For each axis, the distance from one index to the next in shared memory.
    pub(super) shared_strides: [i32; MAX_AXES + 1],
}

/// The runs of a box in one buffer.
#[derive(Clone, Copy, Debug)]
pub(super) struct BoxRuns {
    /// How many axes, from the smallest stride in that buffer, lie within a run. The others count
    /// runs.
    pub(super) axes: usize,
    pub(super) count: usize,
    pub(super) bytes: usize,
    /// The largest power of two that divides the address of every run.
    pub(super) alignment: usize,
}

impl BoxSpace {
    /// The unit of a request: the widest, up to a dword, that every element is aligned to.
    pub(crate) fn unit_bytes(request: &Request) -> usize {
        request.element_alignment().min(DWORD_BYTES)
    }

    pub(crate) fn new(request: &Request, kernel: Kernel) -> BoxSpace {
        let widths = request.form.conversion.as_ref().map(Widths::of);
        let [unit_bytes, dst_unit_bytes] = match widths {
            Some(widths) => [widths.from_bytes, widths.to_bytes],
            None => [Self::unit_bytes(request); 2],
        };
        let len = request.form.element_bytes / unit_bytes;
        let (src_stride_bytes, dst_stride_bytes) = (unit_bytes as isize, dst_unit_bytes as isize);
        let element = Axis { len, src_stride_bytes, dst_stride_bytes };
        let mut axes: Vec<Axis> =
            request.form.axes().copied().chain((len > 1).then_some(element)).collect();
        axes.sort_unstable_by_key(|axis| axis.dst_stride_bytes);
        let mut by_src: Vec<usize> = (0..axes.len()).collect();
        // A broadcast axis has the smallest stride of all, but adds nothing to a run.
        by_src.sort_by_key(|&axis| axes[axis].src_stride_bytes.unsigned_abs().wrapping_sub(1));
        let size = tuning::box_size(kernel);
        let is_swap = matches!(kernel, Kernel::SwapBoxes(_));
        BoxSpace {
            axes,
            by_src,
            unit_bytes,
            dst_unit_bytes,
            src: request.src,
            dst: request.dst,
            room_vectors: kernel.threads() * widths.map_or(size.loads, tuning::convert_box_loads),
            room_bytes: size.shared_bytes,
            is_searched: request.form.bytes() >= tuning::BOX_SEARCH_FROM_BYTES,
            most_run_axes: if is_swap { 1 + usize::from(len > 1) } else { usize::MAX },
        }
    }

    /// The sides of a box with these extents, and no halo.
    pub(super) fn sides(&self, extent: impl Fn(usize, &Axis) -> usize) -> Vec<Side> {
        let side = |(index, axis): (usize, &Axis)| Side::new(axis.len, extent(index, axis));
        self.axes.iter().enumerate().map(side).collect()
    }

    /// Whether a source run of this length goes on along an axis. It may take in small gaps, which
    /// are loaded and ignored.
    pub(super) fn continues_run(&self, axis: usize, run_bytes: usize) -> bool {
        let stride_bytes = self.axes[axis].src_stride_bytes.unsigned_abs();
        (1..=run_bytes + tuning::BOX_GAP_BYTES).contains(&stride_bytes)
    }

    /// The box with these sides, if it fits the kernel.
    pub(super) fn measure(&self, sides: Vec<Side>, fused: Range<usize>) -> Option<BoxChoice> {
        let bytes =
            sides.iter().try_fold(self.unit_bytes, |all, side| all.checked_mul(side.extent))?;
        if bytes > self.room_vectors * VECTOR_BYTES {
            return None;
        }
        let (src, first_element_bytes) = self.src_runs(&sides, &fused);
        let choice = BoxChoice {
            dst: self.dst_runs(&sides, &fused),
            src_vectors: (src.bytes + slack_bytes(&src)).div_ceil(VECTOR_BYTES),
            shared_strides: [0; MAX_AXES + 1],
            sides,
            fused,
            src,
            first_element_bytes,
        };
        // Each of the kernel's walks can count through only so many axes.
        let (run_axes, all_axes) = (choice.dst.axes, self.axes.len());
        let walked_axes = (self.walked(&choice, 0..run_axes).count())
            .max(self.walked(&choice, run_axes..all_axes).count())
            .max(self.counting_src_runs(&choice).count());
        let fits =
            src.count * choice.src_vectors <= self.room_vectors && walked_axes <= MAX_WALKED_AXES;
        if fits { self.lay_out(choice, 0) } else { None }
    }

    /// A destination run takes in axes for as long as each starts where those before it end.
    fn dst_runs(&self, sides: &[Side], fused: &Range<usize>) -> BoxRuns {
        let mut runs = BoxRuns { axes: 0, count: 1, bytes: self.dst_unit_bytes, alignment: 0 };
        let mut start_bits = 0;
        for (index, (axis, side)) in self.axes.iter().zip(sides).enumerate() {
            let follows = axis.dst_stride_bytes == runs.bytes as isize || fused.contains(&index);
            if runs.axes == index && index < self.most_run_axes && follows {
                (runs.axes, runs.bytes) = (index + 1, runs.bytes * side.extent);
                let [each, last] = side.starts_bytes(axis.dst_stride_bytes);
                start_bits |= each | last;
            } else {
                runs.count *= side.extent;
                start_bits |= axis.dst_stride_bytes;
            }
        }
        BoxRuns { alignment: alignment(self.dst, [start_bits]), ..runs }
    }

    /// The source's runs, and how far into one the first element is.
    fn src_runs(&self, sides: &[Side], fused: &Range<usize>) -> (BoxRuns, usize) {
        let mut runs = BoxRuns { axes: 0, count: 1, bytes: self.unit_bytes, alignment: 0 };
        let (mut start_bits, mut first_element_bytes) = (0, 0);
        for (index, &axis) in self.by_src.iter().enumerate() {
            let (side, stride) = (sides[axis], self.axes[axis].src_stride_bytes);
            let follows = self.continues_run(axis, runs.bytes) && !fused.contains(&axis);
            if runs.axes == index && index < self.most_run_axes && follows {
                let reach_bytes = (side.extent - 1) * stride.unsigned_abs();
                (runs.axes, runs.bytes) = (index + 1, runs.bytes + reach_bytes);
                first_element_bytes += if stride < 0 { reach_bytes } else { 0 };
                let [each, last] = side.starts_bytes(stride);
                start_bits |= each | last;
            } else {
                runs.count *= if stride == 0 { 1 } else { side.extent };
                start_bits |= stride;
            }
        }
        let start = self.src.wrapping_sub(first_element_bytes as u64);
        (BoxRuns { alignment: alignment(start, [start_bits]), ..runs }, first_element_bytes)
    }

    /// The axes among these that the kernel walks along within a box, each with the length after
    /// which it wraps. The outermost fused axis never does.
    pub(super) fn walked(
        &self,
        choice: &BoxChoice,
        axes: Range<usize>,
    ) -> impl Iterator<Item = (usize, usize)> {
        let len = |axis: usize| match choice.fused.contains(&axis) {
            true if axis + 1 < choice.fused.end => self.axes[axis].len,
            true => choice.sides[choice.fused.start].extent,
            false => choice.sides[axis].extent,
        };
        axes.map(move |axis| (axis, len(axis))).filter(|&(_, len)| len > 1)
    }

    /// Those of them that lead from one source run to another.
    pub(super) fn counting_src_runs(
        &self,
        choice: &BoxChoice,
    ) -> impl Iterator<Item = (usize, usize)> {
        self.walked(choice, 0..self.axes.len()).filter(|(axis, _)| {
            self.axes[*axis].src_stride_bytes != 0 && !self.by_src[..choice.src.axes].contains(axis)
        })
    }

    /// Lays a box out in shared memory, if it fits with `padding_bytes` more between source runs.
    /// No two runs share a vector, and each starts as far into a vector as it does in the source.
    pub(super) fn lay_out(&self, choice: BoxChoice, padding_bytes: usize) -> Option<BoxChoice> {
        let mut strides = [0; MAX_AXES + 1];
        for &axis in self.by_src[..choice.src.axes].iter() {
            strides[axis] = self.axes[axis].src_stride_bytes as i32;
        }
        // Each axis leaves a gap before it repeats what is inside it. A box with a phase may have
        // one more of each kind than a box without.
        let mut sweep_bytes = choice.src.bytes + slack_bytes(&choice.src) + padding_bytes;
        let mut used_bytes = choice.src.count * sweep_bytes + VECTOR_BYTES;
        let mut inner_runs = 1;
        for (axis, len) in self.counting_src_runs(&choice) {
            let src_stride_bytes = self.axes[axis].src_stride_bytes as usize;
            let gap_bytes = src_stride_bytes.wrapping_sub(sweep_bytes) % VECTOR_BYTES;
            used_bytes += choice.src.count.div_ceil(inner_runs) * gap_bytes;
            strides[axis] = (sweep_bytes + gap_bytes) as i32;
            (sweep_bytes, inner_runs) = ((sweep_bytes + gap_bytes) * len, inner_runs * len);
        }
        (used_bytes <= self.room_bytes).then_some(BoxChoice { shared_strides: strides, ..choice })
    }
}

/// How far into a vector a run may start.
fn slack_bytes(runs: &BoxRuns) -> usize {
    VECTOR_BYTES.saturating_sub(runs.alignment)
}
