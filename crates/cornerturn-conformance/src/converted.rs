//! The reference for a conversion: one number after another, in the result's order.

use cornerturn::NumberType::{self, Complex64, Complex128, F32, F64, I32};
use cornerturn::{Conversion, Scaling};
use rayon::prelude::*;

use crate::numbers::{decode, encode, source_bits};
use crate::reference::{Mismatch, UNTOUCHED};

/// How a device is given the values of a scale and an offset.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Place {
    Host,
    DeviceF32,
    DeviceF64,
}

/// An array that is converted. Its lists have an entry for each axis of the result.
#[derive(Clone, Debug)]
pub(crate) struct Converted {
    pub(crate) shape: Vec<usize>,
    pub(crate) src_strides_bytes: Vec<isize>,
    pub(crate) dst_strides_bytes: Vec<isize>,
    pub(crate) conversion: Conversion,
    pub(crate) scale: Vec<f64>,
    pub(crate) offset: Vec<f64>,
    pub(crate) place: Place,
    /// The bits that the source starts with.
    pub(crate) first_numbers: Vec<u64>,
}

/// The type of a number's parts, and how many it has.
fn parts(number: NumberType) -> (NumberType, usize) {
    match number {
        Complex64 => (F32, 2),
        Complex128 => (F64, 2),
        real => (real, 1),
    }
}

fn little_endian(bytes: &[u8]) -> u64 {
    bytes.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte))
}

impl Converted {
    pub(crate) fn scaling(&self) -> Scaling<'_> {
        Scaling { scale: &self.scale, offset: &self.offset }
    }

    pub(crate) fn fill_source(&self, src: &mut [u8]) {
        let number = parts(self.conversion.from).0;
        let numbers = src.par_chunks_mut(number.bytes()).with_min_len(1 << 16).enumerate();
        numbers.for_each(|(index, bytes)| {
            let known = self.first_numbers.get(index).copied();
            let bits = known.unwrap_or_else(|| source_bits(number, index as u64));
            bytes.copy_from_slice(&bits.to_le_bytes()[..bytes.len()]);
            if self.conversion.big_endian {
                bytes.reverse();
            }
        });
    }

    /// The parts of the result for the number that `src` starts with.
    fn value(&self, src: &[u8], channel: usize) -> [f64; 2] {
        let Conversion { from, to, big_endian, conj, .. } = self.conversion;
        let (number, count) = parts(from);
        let part = |index: usize| {
            let bits = little_endian(&src[index * number.bytes()..][..number.bytes()]);
            let swapped = bits.swap_bytes() >> (64 - 8 * number.bytes());
            decode(number, if big_endian { swapped } else { bits })
        };
        // An `f64` has over twice the digits of an `f32`, so rounding a sum or a product of two
        // `f32`s to the one and then to the other is the same as rounding it once.
        let is_wide = [from, to].iter().any(|side| [F64, Complex128, I32].contains(side));
        let round = |value: f64| if is_wide { value } else { f64::from(value as f32) };
        if count == 2 {
            let (a, b) = (part(0), if conj { -part(1) } else { part(1) });
            let [c, d] = self.scale[..] else { return [a, b] };
            let product = |x: f64, y: f64| round(x * round(y));
            return [round(product(a, c) - product(b, d)), round(product(a, d) + product(b, c))];
        }
        let of_channel =
            |values: &[f64]| values.get(channel).or(values.first()).copied().map(round);
        let scaled = of_channel(&self.scale).map_or(part(0), |scale| round(part(0) * scale));
        [of_channel(&self.offset).map_or(scaled, |offset| round(scaled + offset)), 0.0]
    }

    /// Checks every number of `dst`, and that its other bytes are untouched.
    pub(crate) fn first_mismatch(&self, src_bytes: usize, dst: &[u8]) -> Option<Mismatch> {
        let mut src = vec![0; src_bytes];
        self.fill_source(&mut src);
        let mut expected = vec![UNTOUCHED; dst.len()];
        let (number, count) = parts(self.conversion.to);
        let mut indices = vec![0; self.shape.len()];
        for _ in 0..self.shape.iter().product() {
            let [from, to] = [&self.src_strides_bytes, &self.dst_strides_bytes].map(|strides| {
                let axes = strides.iter().zip(&indices).zip(&self.shape);
                let steps = axes.map(|((&stride, &index), &len)| {
                    (if stride < 0 { len - 1 - index } else { index }) * stride.unsigned_abs()
                });
                steps.sum::<usize>()
            });
            let channel = self.conversion.channel_axis.map_or(0, |axis| indices[axis]);
            for (part, &value) in self.value(&src[from..], channel)[..count].iter().enumerate() {
                let at = to + part * number.bytes()..to + (part + 1) * number.bytes();
                let found = little_endian(&dst[at.clone()]);
                let any_nan = || if decode(number, found).is_nan() { found } else { u64::MAX };
                let bits = encode(number, value).unwrap_or_else(any_nan);
                expected[at].copy_from_slice(&bits.to_le_bytes()[..number.bytes()]);
            }
            for (index, &len) in indices.iter_mut().zip(&self.shape).rev() {
                *index = if *index + 1 == len { 0 } else { *index + 1 };
                if *index != 0 {
                    break;
                }
            }
        }
        let at = expected.iter().zip(dst).position(|(expected, found)| expected != found)?;
        Some(Mismatch { offset: at as isize, expected: expected[at], found: dst[at] })
    }
}

impl std::fmt::Display for Converted {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Converted { shape, src_strides_bytes, dst_strides_bytes, conversion, place, .. } = self;
        write!(
            f,
            "{conversion} {:?}, values {place:?}, result {shape:?}, source strides \
             {src_strides_bytes:?}, destination strides {dst_strides_bytes:?}",
            conversion.channel_axis
        )
    }
}
