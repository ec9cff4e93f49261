//! The value of a conversion, one number at a time. Every other kernel must give the same bits.
//!
//! An `f64` holds every real type exactly, so a conversion is three steps: [`widen`] the source to
//! an `f64`, do the arithmetic in its [`Working`] type, and [`narrow`] the result. Only the last two
//! round.

use std::ops::{Add, Mul, Sub};

use crate::number::NumberType::{self, *};

/// A type that arithmetic is done in. Rust never fuses a product with a sum.
pub(in crate::cpu) trait Working:
    Copy + Into<f64> + Add<Output = Self> + Sub<Output = Self> + Mul<Output = Self>
{
    fn nearest(value: f64) -> Self;
}

impl Working for f32 {
    #[inline(always)]
    fn nearest(value: f64) -> f32 {
        value as f32
    }
}

impl Working for f64 {
    #[inline(always)]
    fn nearest(value: f64) -> f64 {
        value
    }
}

#[inline(always)]
pub(in crate::cpu) fn scale_real<W: Working>(value: f64, scale: f64, offset: f64) -> f64 {
    (W::nearest(value) * W::nearest(scale) + W::nearest(offset)).into()
}

#[inline(always)]
pub(in crate::cpu) fn scale_complex<W: Working>(value: [f64; 2], scale: [f64; 2]) -> [f64; 2] {
    let ([a, b], [c, d]) = (value.map(W::nearest), scale.map(W::nearest));
    [(a * c - b * d).into(), (a * d + b * c).into()]
}

/// The value of the real number whose bits are the lowest of `bits`. The others are zeros.
#[inline(always)]
pub(in crate::cpu) fn widen(number: NumberType, bits: u64) -> f64 {
    match number {
        U8 | U16 => f64::from(bits as u16),
        I8 => f64::from(bits as i8),
        I16 => f64::from(bits as i16),
        I32 => f64::from(bits as i32),
        F16 => HALF.widen(bits),
        Bf16 => BRAIN.widen(bits),
        F8E4M3 => E4M3.widen(bits),
        F8E5M2 => E5M2.widen(bits),
        F32 | Complex64 => f64::from(f32::from_bits(bits as u32)),
        F64 | Complex128 => f64::from_bits(bits),
    }
}

/// The bits of the real number that is nearest to `value`, in the lowest of the result.
#[inline(always)]
pub(in crate::cpu) fn narrow(number: NumberType, value: f64) -> u64 {
    // A cast to an integer saturates, and turns NaN into 0.
    match number {
        U8 => value.round_ties_even() as u8 as u64,
        I8 => value.round_ties_even() as i8 as u64,
        U16 => value.round_ties_even() as u16 as u64,
        I16 => value.round_ties_even() as i16 as u64,
        I32 => value.round_ties_even() as i32 as u64,
        F16 => HALF.narrow(value),
        Bf16 => BRAIN.narrow(value),
        F8E4M3 => E4M3.narrow(value),
        F8E5M2 => E5M2.narrow(value),
        F32 | Complex64 => (value as f32).to_bits().into(),
        F64 | Complex128 => value.to_bits(),
    }
}

/// A float of 8 or 16 bits. Its *code* is its bits without the sign, which grow with its magnitude.
struct SmallFloat {
    exponent_bits: u32,
    mantissa_bits: u32,
    /// The code of the largest finite number. Infinity, if there is one, is the next.
    largest: u64,
    has_infinity: bool,
    saturates: bool,
}

const HALF: SmallFloat = SmallFloat {
    exponent_bits: 5,
    mantissa_bits: 10,
    largest: 0x7BFF,
    has_infinity: true,
    saturates: false,
};
const BRAIN: SmallFloat =
    SmallFloat { exponent_bits: 8, mantissa_bits: 7, largest: 0x7F7F, ..HALF };
const E5M2: SmallFloat = SmallFloat { mantissa_bits: 2, largest: 0x7B, saturates: true, ..HALF };
const E4M3: SmallFloat =
    SmallFloat { exponent_bits: 4, mantissa_bits: 3, largest: 0x7E, has_infinity: false, ..E5M2 };

const F64_MANTISSA_BITS: u32 = 52;
const F64_BIAS: i32 = 1023;

#[inline(always)]
fn power_of_two(exponent: i32) -> f64 {
    f64::from_bits(((exponent + F64_BIAS) as u64) << F64_MANTISSA_BITS)
}

impl SmallFloat {
    #[inline(always)]
    fn bias(&self) -> i32 {
        (1 << (self.exponent_bits - 1)) - 1
    }

    #[inline(always)]
    fn sign_bit(&self) -> u64 {
        1 << (self.exponent_bits + self.mantissa_bits)
    }

    #[inline(always)]
    fn widen(&self, bits: u64) -> f64 {
        let code = bits & (self.sign_bit() - 1);
        let magnitude = if code <= self.largest {
            // In an `f64`'s fields the code has the right value but for the bias, subnormals too.
            f64::from_bits(code << (F64_MANTISSA_BITS - self.mantissa_bits))
                * power_of_two(F64_BIAS - self.bias())
        } else if self.has_infinity && code == self.largest + 1 {
            f64::INFINITY
        } else {
            f64::NAN
        };
        f64::from_bits(magnitude.to_bits() | u64::from(code != bits) << 63)
    }

    #[inline(always)]
    fn narrow(&self, value: f64) -> u64 {
        let (magnitude, dropped) = (value.abs(), F64_MANTISSA_BITS - self.mantissa_bits);
        let code = if value.is_nan() {
            self.sign_bit() - 1
        } else if magnitude < power_of_two(1 - self.bias()) {
            // The last bit of this sum is worth the least subnormal, so the addition rounds.
            let large = power_of_two(1 - self.bias() + dropped as i32);
            (magnitude + large).to_bits() - large.to_bits()
        } else {
            // Just under half of the last bit that is kept, or half if that bit is odd.
            let bits = magnitude.to_bits();
            let rounded = (bits + (1 << (dropped - 1)) - 1 + (bits >> dropped & 1)) >> dropped;
            let code = rounded - (((F64_BIAS - self.bias()) as u64) << self.mantissa_bits);
            code.min(self.largest + u64::from(!self.saturates))
        };
        code | ((value.to_bits() >> 63) * self.sign_bit())
    }
}
