//! The box kernels' part of the parameter: the mirror of `kernels/box_shape.cuh`.

use std::fmt;

use super::banks::Swizzle;
use super::extents::Boxing;
use super::runs::{Space, chunks_touched};
use crate::catalog::{CHUNK_BYTES, SECTOR_BYTES};
use crate::launch::request::{Request, alignment};

pub(super) const MAX_CARRIES: usize = 7;

/// Too large by at most 2^-22 of itself, so its product with a number below 2^16 rounds down to the
/// quotient.
fn reciprocal(divisor: usize) -> f32 {
    (divisor as f32).recip().next_up()
}

fn divide_small(index: u32, reciprocal: f32) -> i32 {
    (f64::from(index) * f64::from(reciprocal)) as i32
}

#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub(super) struct SmallDivisor {
    pub(super) value: u32,
    reciprocal: f32,
}

impl SmallDivisor {
    fn new(value: usize) -> Self {
        let value = value.max(1);
        SmallDivisor { value: value as u32, reciprocal: reciprocal(value) }
    }
}

#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
struct Carry {
    reciprocal: f32,
    shared_bytes: i32,
    global_bytes: i64,
}

#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub(super) struct Walk {
    carries: u32,
    shared_stride_bytes: i32,
    global_stride_bytes: i64,
    carry: [Carry; MAX_CARRIES],
}

impl Walk {
    /// For digits given as a length, a stride in shared memory and one in global, the lowest first.
    fn new(digits: impl Iterator<Item = (usize, i32, i64)>) -> Walk {
        let (mut walk, mut count, mut sweep) = (Walk::default(), 1, (0, 0));
        for (len, shared, global) in digits.filter(|&(len, ..)| len > 1) {
            let (shared_bytes, global_bytes) = (shared - sweep.0, global.wrapping_sub(sweep.1));
            if count == 1 {
                (walk.shared_stride_bytes, walk.global_stride_bytes) = (shared, global);
            } else if (shared_bytes, global_bytes) != (0, 0) {
                walk.carry[walk.carries as usize] =
                    Carry { reciprocal: reciprocal(count), shared_bytes, global_bytes };
                walk.carries += 1;
            }
            (count, sweep) = (count * len, (shared * len as i32, global.wrapping_mul(len as i64)));
        }
        walk
    }

    /// An index's offset in shared memory, as the kernel finds it.
    pub(super) fn shared_at(&self, index: u32) -> i32 {
        let carried = self.carry[..self.carries as usize]
            .iter()
            .map(|carry| divide_small(index, carry.reciprocal).wrapping_mul(carry.shared_bytes));
        carried.fold((index as i32).wrapping_mul(self.shared_stride_bytes), i32::wrapping_add)
    }
}

#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub(super) struct Runs {
    pub(super) count: u32,
    pub(super) bytes: u32,
}

#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
struct Cut {
    /// In each buffer, the step from one box to the next and how early the last starts.
    starts_bytes: [[i64; 2]; 2],
    last: u32,
    has_halo: u32,
}

impl Cut {
    fn new(space: &Space, boxing: &Boxing, index: usize) -> Cut {
        let (axis, extent, step) = (space.axes[index], boxing.extents[index], boxing.steps[index]);
        let last = space.boxes_along(boxing, index) - 1;
        let starts = |stride: isize| {
            [step, last * step + extent - axis.len]
                .map(|at| (at as i64).wrapping_mul(stride as i64))
        };
        Cut {
            starts_bytes: [axis.src_stride_bytes, axis.dst_stride_bytes].map(starts),
            last: last as u32,
            has_halo: u32::from(step < extent),
        }
    }
}

#[derive(Clone, Debug, Default)]
#[repr(C)]
pub(in crate::launch) struct Shape {
    src_walk: Walk,
    pub(super) dst_walk: Walk,
    pub(super) in_run: Walk,
    src_runs: Runs,
    pub(super) dst_runs: Runs,
    src_chunks: SmallDivisor,
    pub(super) dst_chunks: [SmallDivisor; 2],
    cuts: [Cut; 2],
    lowest_bytes: i64,
    buffer_start_bytes: i64,
    buffer_end_bytes: i64,
    inner_bytes: u64,
    pub(super) first_shared_bytes: u32,
    halo_bytes: u32,
    is_ragged: u32,
    pub(super) swizzle: Swizzle,
    padding: u32,
}

const _: () = assert!(size_of::<Shape>() == 560, "box_shape.cuh must change with this file");

impl Shape {
    /// `cuts` are the axes that the launch numbers as its matrix's rows and columns.
    pub(super) fn new(
        request: &Request,
        space: &Space,
        boxing: &Boxing,
        cuts: [Option<usize>; 2],
    ) -> Shape {
        let (Space { axes, by_src, .. }, Boxing { extents, steps, geometry, .. }) = (space, boxing);
        let (src, dst) = (geometry.src, geometry.dst);
        let shared = |axis: usize| geometry.shared_strides[axis] as i32;
        let signed_shared =
            |axis: usize| shared(axis) * axes[axis].src_stride_bytes.signum() as i32;
        let backwards = || (0..axes.len()).filter(|&axis| axes[axis].src_stride_bytes < 0);
        let last = |axis: usize| extents[axis] as i64 - 1;

        // Only the outermost axis of a destination run can be cut, and so move its ends.
        let outermost = dst.axes.checked_sub(1);
        let ends = outermost.map(|axis| {
            let in_bytes = |indices: usize| indices as isize * axes[axis].dst_stride_bytes;
            [extents[axis] - steps[axis], steps[axis], axes[axis].len - extents[axis]].map(in_bytes)
        });
        let halo_bytes = ends.map_or(0, |ends| ends[0].unsigned_abs());
        let run_starts = axes[dst.axes..].iter().map(|axis| axis.dst_stride_bytes);
        let all_ends = run_starts.chain(ends.into_iter().flatten()).chain([dst.bytes as isize]);
        let inner_bytes = (dst.bytes - halo_bytes).next_multiple_of(SECTOR_BYTES);

        let src_digits = by_src[src.axes..].iter().filter(|&&axis| shared(axis) > 0);
        let buffer_start_bytes = -(request.form.src_first_bytes() as i64);
        let to_highest =
            |axis: usize| (extents[axis] - 1) * axes[axis].src_stride_bytes.unsigned_abs();
        let span_bytes = space.unit_bytes + (0..axes.len()).map(to_highest).sum::<usize>();
        Shape {
            src_walk: Walk::new(src_digits.map(|&axis| {
                (extents[axis], shared(axis), axes[axis].src_stride_bytes.abs() as i64)
            })),
            dst_walk: Walk::new((dst.axes..axes.len()).map(|axis| {
                (extents[axis], signed_shared(axis), axes[axis].dst_stride_bytes as i64)
            })),
            in_run: Walk::new((0..dst.axes).map(|axis| (extents[axis], signed_shared(axis), 0))),
            src_runs: Runs { count: src.count as u32, bytes: src.bytes as u32 },
            dst_runs: Runs { count: dst.count as u32, bytes: dst.bytes as u32 },
            src_chunks: SmallDivisor::new(chunks_touched(src.bytes)),
            dst_chunks: [inner_bytes, dst.bytes]
                .map(|bytes| SmallDivisor::new(bytes / CHUNK_BYTES)),
            cuts: cuts.map(|cut| cut.map_or(Cut::default(), |axis| Cut::new(space, boxing, axis))),
            lowest_bytes: backwards()
                .map(|axis| last(axis) * axes[axis].src_stride_bytes as i64)
                .sum(),
            buffer_start_bytes,
            buffer_end_bytes: buffer_start_bytes + request.src_bytes as i64,
            inner_bytes: request.src_bytes.saturating_sub(span_bytes + 2 * CHUNK_BYTES) as u64,
            first_shared_bytes: backwards()
                .map(|axis| last(axis) as u32 * shared(axis) as u32)
                .sum(),
            halo_bytes: halo_bytes as u32,
            is_ragged: u32::from(alignment(request.dst, all_ends) < CHUNK_BYTES),
            swizzle: Swizzle::default(),
            padding: 0,
        }
    }
}

impl fmt::Display for Shape {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (src, dst) = (self.src_runs, self.dst_runs);
        write!(f, "each from {} x {} bytes to {} x {}", src.count, src.bytes, dst.count, dst.bytes)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A quotient can only be too small at a multiple, and too large just below one.
    #[test]
    fn small_numbers_divide_exactly() {
        for divisor in 1..1 << 16 {
            for multiple in (divisor..=1 << 16).step_by(divisor) {
                for index in [multiple - 1, multiple] {
                    let quotient = divide_small(index as u32, reciprocal(divisor));
                    assert_eq!(quotient as usize, index / divisor, "{index} by {divisor}");
                }
            }
        }
    }
}
