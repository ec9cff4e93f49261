//! The box kernels' part of the parameter: the mirror of `kernels/box_shape.cuh`, which says what
//! each field means.

use std::fmt;

use super::divisor::Divisor;

const MAX_CARRIES: usize = 7;
pub(crate) const MAX_WALKED_AXES: usize = MAX_CARRIES + 1;

/// The reciprocal for `divide_small`. It is too large by at most 2^-22 of itself, so its product
/// with a number below 2^17 rounds down to the quotient.
fn reciprocal(divisor: usize) -> f32 {
    (divisor as f32).recip().next_up()
}

fn divide_small(index: u32, reciprocal: f32) -> u32 {
    (f64::from(index) * f64::from(reciprocal)) as u32
}

#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub(crate) struct SmallDivisor {
    pub(crate) value: u32,
    reciprocal: f32,
}

impl SmallDivisor {
    pub(crate) fn new(value: usize) -> Self {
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
pub(crate) struct Walk {
    carries: u32,
    shared_stride_bytes: i32,
    global_stride_bytes: i64,
    carry: [Carry; MAX_CARRIES],
}

impl Walk {
    /// For axes given as a length, a stride in shared memory and a stride in global memory, the
    /// fastest first.
    pub(crate) fn new(axes: impl Iterator<Item = (usize, i32, i64)>) -> Walk {
        let (mut walk, mut count, mut sweep) = (Walk::default(), 1, (0, 0));
        for (len, shared, global) in axes.filter(|&(len, ..)| len > 1) {
            let (shared_bytes, global_bytes) =
                (shared.wrapping_sub(sweep.0), global.wrapping_sub(sweep.1));
            if count == 1 {
                (walk.shared_stride_bytes, walk.global_stride_bytes) = (shared, global);
            } else if (shared_bytes, global_bytes) != (0, 0) {
                walk.carry[walk.carries as usize] =
                    Carry { reciprocal: reciprocal(count), shared_bytes, global_bytes };
                walk.carries += 1;
            }
            (count, sweep) =
                (count * len, (shared.wrapping_mul(len as i32), global.wrapping_mul(len as i64)));
        }
        walk
    }

    /// An index's offsets in shared and in global memory, as the kernel finds them, modulo 2^32.
    pub(crate) fn at(&self, index: u32) -> [u32; 2] {
        let add = |[shared, global]: [u32; 2],
                   (count, shared_bytes, global_bytes): (u32, i32, i64)| {
            let shared = shared.wrapping_add(count.wrapping_mul(shared_bytes as u32));
            [shared, global.wrapping_add(count.wrapping_mul(global_bytes as u32))]
        };
        let carried = self.carry[..self.carries as usize].iter().map(|carry| {
            (divide_small(index, carry.reciprocal), carry.shared_bytes, carry.global_bytes)
        });
        carried
            .chain([(index, self.shared_stride_bytes, self.global_stride_bytes)])
            .fold([0; 2], add)
    }
}

#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub(crate) struct RunSize {
    pub(crate) count: u32,
    pub(crate) bytes: u32,
}

#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub(crate) struct SplitAxis {
    pub(crate) src_bytes: [i64; 2],
    pub(crate) dst_bytes: [i64; 2],
    pub(crate) last: u32,
    pub(crate) padding: u32,
}

#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub(crate) struct Fusion {
    pub(crate) indices: [i64; 2],
    pub(crate) period: Divisor,
    pub(crate) src_period_bytes: i64,
    pub(crate) runs_per_index: u32,
    pub(crate) units_per_index: u32,
}

#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub(crate) struct RunOrder {
    pattern: Walk,
    repeats: Walk,
    pattern_len: SmallDivisor,
    wrap_len: SmallDivisor,
}

impl RunOrder {
    /// For the axes of a run, as [`Walk::new`] takes them, and a vector of so many units.
    pub(crate) fn new(axes: &[(usize, i32, i64)], vector_units: usize) -> RunOrder {
        let units = |count: usize| axes.iter().take(count).map(|axis| axis.0).product::<usize>();
        let short = (1..axes.len()).take_while(|&count| units(count) < vector_units).count();
        RunOrder {
            pattern: Walk::new(axes.iter().take(short + 1).copied()),
            repeats: Walk::new(axes[short..].iter().copied()),
            pattern_len: SmallDivisor::new(units(short)),
            wrap_len: SmallDivisor::new(units(short + 1)),
        }
    }

    /// Whether each unit is the same distance from the next in shared memory.
    pub(crate) fn is_even(&self) -> bool {
        self.pattern_len.value == 1 && self.repeats.carries == 0
    }

    /// A unit's offset in shared memory.
    pub(crate) fn shared_at(&self, unit: u32) -> u32 {
        let len = self.pattern_len.value;
        self.pattern.at(unit % len)[0].wrapping_add(self.repeats.at(unit / len)[0])
    }
}

/// An address is XOR-ed with `address >> shift & mask`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(C)]
pub(crate) struct Swizzle {
    pub(crate) shift: u32,
    pub(crate) mask: u32,
}

#[derive(Clone, Debug, Default)]
#[repr(C)]
pub(crate) struct BoxShape {
    pub(crate) src_walk: Walk,
    pub(crate) dst_walk: Walk,
    pub(crate) in_run: RunOrder,
    pub(crate) src_runs: RunSize,
    pub(crate) dst_runs: RunSize,
    pub(crate) src_vectors: SmallDivisor,
    pub(crate) dst_vectors: [SmallDivisor; 2],
    pub(crate) splits: [SplitAxis; 2],
    pub(crate) fusion: Fusion,
    pub(crate) buffer_bytes: [i64; 2],
    pub(crate) overhanging_bytes: [u32; 2],
    pub(crate) first_element_bytes: u32,
    pub(crate) halo_bytes: u32,
    pub(crate) is_ragged: u32,
    pub(crate) swizzle: Swizzle,
    pub(crate) padding: u32,
}

const _: () = assert!(size_of::<BoxShape>() == 752, "box_shape.cuh must change with this file");

impl fmt::Display for BoxShape {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (src, dst) = (self.src_runs, self.dst_runs);
        write!(
            f,
            "each box from {} runs of {} bytes to {} of {}",
            src.count, src.bytes, dst.count, dst.bytes
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A quotient can only be too small at a multiple, and too large just below one.
    #[test]
    fn small_numbers_divide_exactly() {
        for divisor in 1..1 << 17 {
            for multiple in (divisor..=1 << 17).step_by(divisor) {
                for index in [multiple - 1, multiple] {
                    let quotient = divide_small(index as u32, reciprocal(divisor));
                    assert_eq!(quotient as usize, index / divisor, "{index} by {divisor}");
                }
            }
        }
    }
}
