//! Describing a chosen box to the kernel. `kernels/box_shape.cuh` says what each field means.

use super::extents::BoxChoice;
use super::space::{BoxSpace, vectors_touched};
use crate::hardware::{SECTOR_BYTES, VECTOR_BYTES};
use crate::launch::params::{BoxShape, RunSize, SmallDivisor, SplitAxis, Swizzle, Walk};
use crate::launch::request::{Request, alignment};

impl SplitAxis {
    fn new(space: &BoxSpace, choice: &BoxChoice, index: usize) -> SplitAxis {
        let (axis, extent, step) = (space.axes[index], choice.extents[index], choice.steps[index]);
        let last = space.boxes_along(choice, index) - 1;
        let starts = |stride: isize| {
            [step, last * step + extent - axis.len]
                .map(|at| (at as i64).wrapping_mul(stride as i64))
        };
        SplitAxis {
            starts_bytes: [axis.src_stride_bytes, axis.dst_stride_bytes].map(starts),
            last: last as u32,
            has_halo: u32::from(step < extent),
        }
    }
}

impl BoxShape {
    /// `splits` are the two axes that the launch treats as the rows and the columns of its matrix.
    /// The swizzle is left for the caller to choose.
    pub(super) fn new(
        request: &Request,
        space: &BoxSpace,
        choice: &BoxChoice,
        splits: [Option<usize>; 2],
    ) -> BoxShape {
        let (BoxSpace { axes, by_src, .. }, BoxChoice { extents, steps, geometry, .. }) =
            (space, choice);
        let (src, dst) = (geometry.src, geometry.dst);
        let shared = |axis: usize| geometry.shared_strides[axis] as i32;
        let signed_shared =
            |axis: usize| shared(axis) * axes[axis].src_stride_bytes.signum() as i32;
        let backwards = || (0..axes.len()).filter(|&axis| axes[axis].src_stride_bytes < 0);
        let last = |axis: usize| extents[axis] as i64 - 1;

        // Only the outermost axis of a destination run can be split among boxes. Its halo, its step
        // and the start of its last box then decide where runs start and end.
        let outermost = dst.axes.checked_sub(1);
        let ends = outermost.map(|axis| {
            let in_bytes = |indices: usize| indices as isize * axes[axis].dst_stride_bytes;
            [extents[axis] - steps[axis], steps[axis], axes[axis].len - extents[axis]].map(in_bytes)
        });
        let halo_bytes = ends.map_or(0, |ends| ends[0].unsigned_abs());
        let run_starts = axes[dst.axes..].iter().map(|axis| axis.dst_stride_bytes);
        let all_ends = run_starts.chain(ends.into_iter().flatten()).chain([dst.bytes as isize]);
        let inner_bytes = (dst.bytes - halo_bytes).next_multiple_of(SECTOR_BYTES);

        let src_run_axes = by_src[src.axes..].iter().filter(|&&axis| shared(axis) > 0);
        let buffer_start_bytes = -(request.form.src_first_bytes() as i64);
        let to_highest =
            |axis: usize| (extents[axis] - 1) * axes[axis].src_stride_bytes.unsigned_abs();
        let span_bytes = space.unit_bytes + (0..axes.len()).map(to_highest).sum::<usize>();
        BoxShape {
            src_walk: Walk::new(src_run_axes.map(|&axis| {
                (extents[axis], shared(axis), axes[axis].src_stride_bytes.abs() as i64)
            })),
            dst_walk: Walk::new((dst.axes..axes.len()).map(|axis| {
                (extents[axis], signed_shared(axis), axes[axis].dst_stride_bytes as i64)
            })),
            in_run: Walk::new((0..dst.axes).map(|axis| (extents[axis], signed_shared(axis), 0))),
            src_runs: RunSize { count: src.count as u32, bytes: src.bytes as u32 },
            dst_runs: RunSize { count: dst.count as u32, bytes: dst.bytes as u32 },
            src_vectors: SmallDivisor::new(vectors_touched(src.bytes)),
            dst_vectors: [inner_bytes, dst.bytes]
                .map(|bytes| SmallDivisor::new(bytes / VECTOR_BYTES)),
            splits: splits.map(|split| {
                split.map_or(SplitAxis::default(), |axis| SplitAxis::new(space, choice, axis))
            }),
            lowest_bytes: backwards()
                .map(|axis| last(axis) * axes[axis].src_stride_bytes as i64)
                .sum(),
            buffer_start_bytes,
            buffer_end_bytes: buffer_start_bytes + request.src_bytes as i64,
            inner_bytes: request.src_bytes.saturating_sub(span_bytes + 2 * VECTOR_BYTES) as u64,
            first_shared_bytes: backwards()
                .map(|axis| last(axis) as u32 * shared(axis) as u32)
                .sum(),
            halo_bytes: halo_bytes as u32,
            is_ragged: u32::from(alignment(request.dst, all_ends) < VECTOR_BYTES),
            swizzle: Swizzle::default(),
            padding: 0,
        }
    }
}
