//! What is done to each number on its way, and the values that it is done with.

use std::fmt;

use crate::error::Error;
use crate::number::NumberType;

/// A change of type, scale or offset that is made in the same pass as a transpose.
///
/// Each number `x` becomes `x * scale + offset`, with the same bits on every processor and GPU:
///
/// - The arithmetic is in `f64` if either type is `F64`, `Complex128` or `I32`, and otherwise in
///   `f32`. The product and the sum are each rounded, and subnormal numbers are kept.
/// - A float is rounded once, to nearest with ties to even. Overflow gives infinity, but the 8-bit
///   floats saturate. A NaN gives some NaN.
/// - An integer is rounded in the same way and saturates, and a NaN gives 0.
///
/// This says only whether there is a scale and an offset. Their values are a [`Scaling`], which is
/// given to each run, so one plan serves any of them. See
/// [`Layout::converting`](crate::Layout::converting) for an example.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
#[must_use]
pub struct Conversion {
    /// The source's type.
    pub from: NumberType,
    /// The result's type. It is complex exactly if the source's is.
    pub to: NumberType,
    /// Whether the source has its most significant bytes first. The result never does.
    pub big_endian: bool,
    /// Whether complex numbers are conjugated, before they are scaled.
    pub conj: bool,
    /// Whether there is a scale.
    pub scale: bool,
    /// Whether there is an offset. Complex numbers take none.
    pub offset: bool,
    /// The axis of the result whose indices, the *channels*, may each have their own scale and
    /// offset. Complex numbers take none.
    pub channel_axis: Option<usize>,
}

impl Conversion {
    /// A change of type alone.
    pub const fn new(from: NumberType, to: NumberType) -> Conversion {
        let (big_endian, conj, scale, offset) = (false, false, false, false);
        Conversion { from, to, big_endian, conj, scale, offset, channel_axis: None }
    }

    /// The same, with a scale.
    pub const fn with_scale(self) -> Conversion {
        Conversion { scale: true, ..self }
    }

    /// The same, with an offset.
    pub const fn with_offset(self) -> Conversion {
        Conversion { offset: true, ..self }
    }

    /// The same, with channels along this axis of the result.
    pub const fn along(self, channel_axis: usize) -> Conversion {
        Conversion { channel_axis: Some(channel_axis), ..self }
    }

    /// The same, with complex numbers conjugated. Real ones are their own conjugates.
    pub const fn conjugated(self) -> Conversion {
        Conversion { conj: true, ..self }
    }

    /// Checks it for a result of this rank, and leaves out whatever would change nothing.
    pub(crate) fn simplified(self, rank: usize) -> Result<Option<Conversion>, Error> {
        let Conversion { from, to, .. } = self;
        if from.is_complex() != to.is_complex() {
            return Err(Error::UnsupportedConversion { from, to });
        } else if from.is_complex() && (self.offset || self.channel_axis.is_some()) {
            return Err(Error::ComplexScaling);
        } else if let Some(axis) = self.channel_axis.filter(|&axis| axis >= rank) {
            return Err(Error::AxisOutOfRange { axis: axis.cast_signed(), rank });
        }
        let simplified = Conversion {
            big_endian: self.big_endian && from.bytes() > 1,
            conj: self.conj && from.is_complex(),
            channel_axis: self.channel_axis.filter(|_| self.scale || self.offset),
            ..self
        };
        Ok((simplified != Conversion::new(from, from)).then_some(simplified))
    }
}

/// Whether a conversion's arithmetic is in `f64`, and not in `f32`.
pub fn works_in_f64(conversion: &Conversion) -> bool {
    let is_wide =
        |number| matches!(number, NumberType::F64 | NumberType::Complex128 | NumberType::I32);
    is_wide(conversion.from) || is_wide(conversion.to)
}

impl fmt::Display for Conversion {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let order = if self.big_endian { "big-endian " } else { "" };
        write!(f, "{order}{} to {}", self.from, self.to)?;
        let steps = [
            (self.conj, ", conjugated"),
            (self.scale, ", scaled"),
            (self.offset, ", offset"),
            (self.channel_axis.is_some(), " by channel"),
        ];
        steps.iter().filter(|step| step.0).try_for_each(|step| f.write_str(step.1))
    }
}

/// The values of a [`Conversion`]'s scale and offset.
///
/// Each is empty if the conversion has none, and otherwise holds one value for all channels or one
/// for each. The scale of complex numbers is two values: its real and its imaginary part. Where
/// the arithmetic is in `f32`, the values are first rounded to that.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Scaling<'a> {
    /// What each number is multiplied by.
    pub scale: &'a [f64],
    /// What is then added.
    pub offset: &'a [f64],
}

/// The values of a scale or an offset, wherever they are.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Values<'a> {
    /// In the host's memory, as in a [`Scaling`].
    Host(&'a [f64]),
    /// Side by side in the memory of the device that runs the plan, which reads them as it does.
    Device {
        /// Where the first is. It is a multiple of their width.
        address: u64,
        /// How many there are.
        len: usize,
        /// Whether they are `f64`s, and not `f32`s.
        is_f64: bool,
    },
}

impl Values<'_> {
    /// For a conversion that has no scale, or no offset.
    pub const NONE: Values<'static> = Values::Host(&[]);

    /// How many there are.
    pub fn count(&self) -> usize {
        match *self {
            Values::Host(values) => values.len(),
            Values::Device { len, .. } => len,
        }
    }
}

impl<'a> From<Scaling<'a>> for [Values<'a>; 2] {
    fn from(scaling: Scaling<'a>) -> Self {
        [Values::Host(scaling.scale), Values::Host(scaling.offset)]
    }
}

/// Which of the values of a scale or an offset belongs to index `i` along a form's channel axis:
/// number `first + i * step`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct ValueOrder {
    /// The value of index 0.
    pub first: usize,
    /// 0 if all channels share a value, and -1 if the form walks the result's axis backwards.
    pub step: isize,
}
