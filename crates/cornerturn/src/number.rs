//! The types of number that a conversion reads and writes.

use std::fmt;

/// A type of number that can be converted. It is printed under NumPy's name for it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum NumberType {
    /// `u8`.
    U8,
    /// `i8`.
    I8,
    /// `u16`.
    U16,
    /// `i16`.
    I16,
    /// `i32`.
    I32,
    /// IEEE 754's half precision.
    F16,
    /// The upper half of an `f32`, known as bfloat16.
    Bf16,
    /// `f32`.
    F32,
    /// `f64`.
    F64,
    /// An 8-bit float with four bits of exponent. It reaches 448, and has no infinity.
    F8E4M3,
    /// An 8-bit float with five bits of exponent. It reaches 57344.
    F8E5M2,
    /// Two `f32`s, the real part first.
    Complex64,
    /// Two `f64`s, the real part first.
    Complex128,
}

impl NumberType {
    /// Every type.
    pub const ALL: &[NumberType] = {
        use NumberType::*;
        &[U8, I8, U16, I16, I32, F16, Bf16, F32, F64, F8E4M3, F8E5M2, Complex64, Complex128]
    };

    /// The width of one number.
    pub const fn bytes(self) -> usize {
        use NumberType::*;
        match self {
            U8 | I8 | F8E4M3 | F8E5M2 => 1,
            U16 | I16 | F16 | Bf16 => 2,
            I32 | F32 => 4,
            F64 | Complex64 => 8,
            Complex128 => 16,
        }
    }

    /// The name that NumPy, PyTorch and JAX give it, such as `float32`.
    pub const fn name(self) -> &'static str {
        match self {
            NumberType::U8 => "uint8",
            NumberType::I8 => "int8",
            NumberType::U16 => "uint16",
            NumberType::I16 => "int16",
            NumberType::I32 => "int32",
            NumberType::F16 => "float16",
            NumberType::Bf16 => "bfloat16",
            NumberType::F32 => "float32",
            NumberType::F64 => "float64",
            NumberType::F8E4M3 => "float8_e4m3fn",
            NumberType::F8E5M2 => "float8_e5m2",
            NumberType::Complex64 => "complex64",
            NumberType::Complex128 => "complex128",
        }
    }

    /// Whether it has a real and an imaginary part.
    pub const fn is_complex(self) -> bool {
        matches!(self, NumberType::Complex64 | NumberType::Complex128)
    }
}

/// The type of each part of a complex number. A real number is its own only part.
pub const fn part_type(number: NumberType) -> NumberType {
    match number {
        NumberType::Complex64 => NumberType::F32,
        NumberType::Complex128 => NumberType::F64,
        real => real,
    }
}

/// What can be converted, for the messages that refuse anything else.
pub const CONVERTIBLE: &str = "uint8, int8, uint16, int16, int32, float16, bfloat16, float32, \
    float64, float8_e4m3fn and float8_e5m2 convert to each other, and so do complex64 and complex128";

impl fmt::Display for NumberType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

/// A Rust type whose values can be converted.
///
/// The features `half` and `num-complex` add the types of those crates. For the 8-bit floats, run
/// a [plan](crate::Plan::convert) on their bytes.
pub trait Number: bytemuck::Pod + sealed::Sealed {
    /// Which type it is.
    const TYPE: NumberType;
}

mod sealed {
    /// The kernels trust that a number is as wide as its type says.
    pub trait Sealed {}
}

macro_rules! numbers {
    ($($rust:ty: $name:ident),*) => {$(
        impl sealed::Sealed for $rust {}
        impl Number for $rust {
            const TYPE: NumberType = NumberType::$name;
        }
        const _: () = assert!(size_of::<$rust>() == NumberType::$name.bytes());
    )*};
}

numbers!(u8: U8, i8: I8, u16: U16, i16: I16, i32: I32, f32: F32, f64: F64);
#[cfg(feature = "half")]
numbers!(half::f16: F16, half::bf16: Bf16);
#[cfg(feature = "num-complex")]
numbers!(num_complex::Complex32: Complex64, num_complex::Complex64: Complex128);
