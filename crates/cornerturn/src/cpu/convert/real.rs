//! Reading and writing each type of real number, as the `f32` or `f64` that arithmetic is done in.
//!
//! These functions have no branches, only choices between two values, so that the compiler makes
//! vector code of a block of them for whichever instruction set is in use.

use std::hint::select_unpredictable as select;
use std::ops::{Add, Mul, Neg};

use crate::cpu::vector::{BLOCK, Block, Vector};

/// A type that arithmetic is done in. Rust never fuses a product with a sum.
pub(super) trait Working:
    bytemuck::Pod + Default + Add<Output = Self> + Mul<Output = Self> + Neg<Output = Self>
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

/// A type of number whose every value a `W` holds exactly.
pub(super) trait Real<W: Working> {
    /// How one is stored.
    type Bits: bytemuck::Pod + Default;

    fn widen(bits: Self::Bits) -> W;

    /// The nearest one, with ties to even.
    fn narrow(value: W) -> Self::Bits;

    #[inline(always)]
    fn widen_block<V: Vector>(block: Block<Self::Bits>) -> Block<W> {
        block_of(
            #[inline(always)]
            |index| Self::widen(block[index]),
        )
    }

    #[inline(always)]
    fn narrow_block<V: Vector>(block: Block<W>) -> Block<Self::Bits> {
        block_of(
            #[inline(always)]
            |index| Self::narrow(block[index]),
        )
    }
}

/// Like `array::from_fn`, which is not always inlined.
#[inline(always)]
pub(super) fn block_of<T: Copy + Default>(value: impl Fn(usize) -> T) -> Block<T> {
    let mut block = [T::default(); BLOCK];
    for (index, number) in block.iter_mut().enumerate() {
        *number = value(index);
    }
    block
}

macro_rules! floats {
    ($($float:ty => $working:ty),*) => {$(
        impl Real<$working> for $float {
            type Bits = Self;

            #[inline(always)]
            fn widen(bits: Self) -> $working {
                bits.into()
            }

            #[inline(always)]
            fn narrow(value: $working) -> Self {
                value as Self
            }
        }
    )*};
}
floats!(f32 => f32, f32 => f64, f64 => f64);

macro_rules! integers {
    ($($integer:ty => $working:ty),*) => {$(
        impl Real<$working> for $integer {
            type Bits = Self;

            #[inline(always)]
            fn widen(bits: Self) -> $working {
                bits.into()
            }

            /// It saturates, and gives 0 for a NaN.
            #[inline(always)]
            fn narrow(value: $working) -> Self {
                let (least, most) = (Self::MIN.into(), Self::MAX.into());
                let clamped = select(value < most, value, most);
                let clamped = select(clamped > least, clamped, least);
                // The last bit of this sum is worth 1, so the addition rounds, and leaves the
                // integer in the lowest bits.
                let rounded = (clamped + 1.5 / <$working>::EPSILON).to_bits();
                // The clamp is not trusted with a NaN: on Arm it is compiled to instructions that
                // treat a signalling one differently.
                select(value.is_nan(), 0, rounded) as Self
            }
        }
    )*};
}
integers!(u8 => f32, i8 => f32, u16 => f32, i16 => f32, i32 => f64);

/// An `f32` on the way from an `f64` to a narrower type. It is rounded *to odd*: towards zero, and
/// with its last bit set if anything was lost. The next rounding then gives what a single one
/// would.
pub(super) struct Odd;

impl Real<f64> for Odd {
    type Bits = u32;

    #[inline(always)]
    fn widen(bits: u32) -> f64 {
        f32::from_bits(bits).into()
    }

    #[inline(always)]
    fn narrow(value: f64) -> u32 {
        let nearest = value as f32;
        let (exact, rounded) = (value.abs(), f64::from(nearest).abs());
        (nearest.to_bits() - u32::from(rounded > exact)) | u32::from(rounded != exact)
    }
}

/// bfloat16, the upper half of an `f32`.
pub(super) struct Bf16;

impl Real<f32> for Bf16 {
    type Bits = u16;

    #[inline(always)]
    fn widen(bits: u16) -> f32 {
        f32::from_bits(u32::from(bits) << 16)
    }

    #[inline(always)]
    fn narrow(value: f32) -> u16 {
        drop_bits(select(value.is_nan(), f32::NAN, value).to_bits(), 16) as u16
    }
}

/// Shifts out the last `count` bits, rounding to nearest with ties to even.
#[inline(always)]
fn drop_bits(bits: u32, count: u32) -> u32 {
    // Just under half of the last bit that is kept, or half if that bit is odd.
    bits.wrapping_add((1 << (count - 1)) - 1 + (bits >> count & 1)) >> count
}

/// A float with fewer exponents than an `f32`. Its *code* is its bits without the sign, which grow
/// with its magnitude.
struct SmallFloat {
    exponent_bits: u32,
    mantissa_bits: u32,
    /// The code of the largest finite number. Infinity, if there is one, is the next.
    largest: i32,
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
const E5M2: SmallFloat = SmallFloat { mantissa_bits: 2, largest: 0x7B, saturates: true, ..HALF };
const E4M3: SmallFloat =
    SmallFloat { exponent_bits: 4, mantissa_bits: 3, largest: 0x7E, has_infinity: false, ..E5M2 };

const F32_MANTISSA_BITS: u32 = 23;
const F32_BIAS: i32 = 127;

#[inline(always)]
fn power_of_two(exponent: i32) -> f32 {
    f32::from_bits(((exponent + F32_BIAS) as u32) << F32_MANTISSA_BITS)
}

impl SmallFloat {
    /// That of the least normal number.
    #[inline(always)]
    fn least_exponent(&self) -> i32 {
        2 - (1 << (self.exponent_bits - 1))
    }

    /// How much greater the code of a normal number would be with the exponents of an `f32`.
    #[inline(always)]
    fn rebias(&self) -> i32 {
        (F32_BIAS - 1 + self.least_exponent()) << self.mantissa_bits
    }

    #[inline(always)]
    fn code_bits(&self) -> u32 {
        self.exponent_bits + self.mantissa_bits
    }

    #[inline(always)]
    fn widen(&self, bits: u32) -> f32 {
        let code = (bits & ((1 << self.code_bits()) - 1)) as i32;
        let normal = ((code + self.rebias()) as u32) << (F32_MANTISSA_BITS - self.mantissa_bits);
        let subnormal =
            code as f32 * power_of_two(self.least_exponent() - self.mantissa_bits as i32);
        let finite = select(code < 1 << self.mantissa_bits, subnormal.to_bits(), normal);
        let is_infinite = self.has_infinity & (code == self.largest + 1);
        let special = select(is_infinite, f32::INFINITY.to_bits(), f32::NAN.to_bits());
        let magnitude = select(code > self.largest, special, finite);
        f32::from_bits(magnitude | bits >> self.code_bits() << 31)
    }

    #[inline(always)]
    fn narrow(&self, value: f32) -> u32 {
        let (magnitude, dropped) = (value.abs(), F32_MANTISSA_BITS - self.mantissa_bits);
        let normal = drop_bits(magnitude.to_bits(), dropped) as i32 - self.rebias();
        let normal = normal.min(self.largest + i32::from(!self.saturates)) as u32;
        // The last bit of this sum is worth the least subnormal, so the addition rounds.
        let large = power_of_two(self.least_exponent() + dropped as i32);
        let subnormal = (magnitude + large).to_bits().wrapping_sub(large.to_bits());
        let code = select(magnitude < power_of_two(self.least_exponent()), subnormal, normal);
        let code = select(value.is_nan(), (1 << self.code_bits()) - 1, code);
        code | value.to_bits() >> 31 << self.code_bits()
    }
}

macro_rules! small_floats {
    ($($name:ident($bits:ty): $format:ident { $($blocks:item)* })*) => {$(
        pub(super) struct $name;

        impl Real<f32> for $name {
            type Bits = $bits;

            #[inline(always)]
            fn widen(bits: $bits) -> f32 {
                $format.widen(bits.into())
            }

            #[inline(always)]
            fn narrow(value: f32) -> $bits {
                $format.narrow(value) as $bits
            }

            $($blocks)*
        }
    )*};
}
small_floats! {
    F8E4M3(u8): E4M3 {}
    F8E5M2(u8): E5M2 {}
    F16(u16): HALF {
        #[inline(always)]
        fn widen_block<V: Vector>(block: Block<u16>) -> Block<f32> {
            match V::widen_halves(block) {
                Some(floats) => floats,
                None => block_of(#[inline(always)] |index| F16::widen(block[index])),
            }
        }

        #[inline(always)]
        fn narrow_block<V: Vector>(block: Block<f32>) -> Block<u16> {
            match V::narrow_to_halves(block) {
                Some(halves) => halves,
                None => block_of(#[inline(always)] |index| F16::narrow(block[index])),
            }
        }
    }
}
