//! The one parameter of every kernel, which starts with the mirror of `kernels/launch.cuh`.

use cornerturn::backend::{self, Form, MAX_AXES};

use super::boxes::Shape;
use super::in_place::RectangleParams;

/// Divides numbers below 2^63, or more cheaply below 2^31, by multiplying.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub(super) struct Divisor {
    value: u64,
    multiplier_64: u64,
    multiplier_32: u32,
    shift: u32,
}

impl Divisor {
    /// With `s = ceil(log2(value))`, the multiplier for numbers below `2^b` exceeds
    /// `2^(b + s) / value` by at most 1. A quotient is then too large by less than
    /// `2^-s <= 1 / value`, which the floor removes.
    pub(super) fn new(value: usize) -> Divisor {
        let value = value as u64;
        let shift = value.next_power_of_two().ilog2();
        let floor = ((1u128 << (63 + shift)) / u128::from(value)) as u64;
        Divisor {
            value,
            multiplier_64: floor + 1,
            multiplier_32: ((floor >> 32) + 1) as u32,
            shift,
        }
    }
}

#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
struct Axis<Len> {
    len: Len,
    src_stride_bytes: i64,
    dst_stride_bytes: i64,
}

impl<Len> Axis<Len> {
    fn new(len: Len, axis: &backend::Axis) -> Self {
        let (src, dst) = (axis.src_stride_bytes, axis.dst_stride_bytes);
        Axis { len, src_stride_bytes: src as i64, dst_stride_bytes: dst as i64 }
    }
}

/// Each kernel declares as much of this as it needs, and the driver copies only that.
#[derive(Clone, Debug, Default)]
#[repr(C)]
pub(crate) struct Params {
    src: u64,
    dst: u64,
    rows: Axis<i64>,
    cols: Axis<i64>,
    flip: u32,
    word_mask: u32,
    digits: [Divisor; 5],
    batch_axes: u64,
    batch: [Axis<Divisor>; MAX_AXES - 2],
    pub(super) shape: Shape,
    pub(super) rectangle: RectangleParams,
}

const _: () =
    assert!(std::mem::offset_of!(Params, shape) == 1400, "launch.cuh must change with this file");

impl Params {
    /// For a kernel that needs only two addresses.
    pub(super) fn bare(src: u64, dst: u64) -> Params {
        Params { src, dst, ..Params::default() }
    }

    /// `src` and `dst` are the addresses of the element with all indices zero. Digits that are
    /// left out have one value.
    pub(super) fn new(form: &Form, src: u64, dst: u64, digits: &[usize]) -> Params {
        let mut params = Params {
            rows: Axis::new(form.rows.len as i64, &form.rows),
            cols: Axis::new(form.cols.len as i64, &form.cols),
            flip: form.position_mask() as u32,
            word_mask: form.packing.map_or(0, |packing| backend::word_elements(packing) as u32 - 1),
            digits: std::array::from_fn(|index| Divisor::new(*digits.get(index).unwrap_or(&1))),
            batch_axes: form.batch.len() as u64,
            ..Params::bare(src, dst)
        };
        for (slot, axis) in params.batch.iter_mut().zip(&form.batch) {
            *slot = Axis::new(Divisor::new(axis.len), axis);
        }
        params
    }

    /// Adds to the two addresses of a launch that has no others.
    pub(super) fn move_by(&mut self, src_bytes: u64, dst_bytes: u64) {
        (self.src, self.dst) = (self.src.wrapping_add(src_bytes), self.dst.wrapping_add(dst_bytes));
    }

    #[cfg(test)]
    pub(super) fn digits(&self) -> [u64; 5] {
        self.digits.map(|digit| digit.value)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::Divisor;

    /// Numbers from 1 to `2^bits - 1`, of every size.
    fn below(bits: u32) -> impl Strategy<Value = u64> {
        let near_power = (1..bits, 0..3u64).prop_map(|(power, off)| (1 << power) - 1 + off);
        let any = (1..1u64 << bits, 0..bits).prop_map(|(n, down)| (n >> down).max(1));
        prop_oneof![near_power, any]
    }

    /// Divides as `launch.cuh` does. The error is greatest just below a large multiple.
    fn check(bits: u32, multiplier: u64, divisor: Divisor, n: u64) {
        let (value, most) = (divisor.value, (1 << bits) - 1);
        for n in [0, n, n / value * value, most / value * value - 1, most / value * value, most] {
            let high = ((u128::from(2 * n) * u128::from(multiplier)) >> (bits + 1)) as u64;
            assert_eq!(high >> divisor.shift, n / value);
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            cases: 20_000,
            rng_seed: RngSeed::Fixed(1),
            failure_persistence: None,
            ..ProptestConfig::default()
        })]

        #[test]
        fn wide_numbers_divide_exactly(value in below(63), n in below(63)) {
            let divisor = Divisor::new(value as usize);
            check(63, divisor.multiplier_64, divisor, n);
        }

        #[test]
        fn narrow_numbers_divide_exactly(value in below(31), n in below(31)) {
            let divisor = Divisor::new(value as usize);
            check(31, divisor.multiplier_32.into(), divisor, n);
        }
    }
}
