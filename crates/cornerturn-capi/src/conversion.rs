//! The structure that describes a conversion, and the values that a plan keeps for it.

use std::ffi::{c_int, c_void};

use cornerturn::backend::{Values, value_orders};
use cornerturn::{Conversion, Layout, NumberType};

use crate::memory::{Memory, Site};
use crate::status::{Result, invalid};

/// `uint8_t`.
pub const CORNERTURN_U8: c_int = 1;
/// `int8_t`.
pub const CORNERTURN_I8: c_int = 2;
/// `uint16_t`.
pub const CORNERTURN_U16: c_int = 3;
/// `int16_t`.
pub const CORNERTURN_I16: c_int = 4;
/// `int32_t`.
pub const CORNERTURN_I32: c_int = 5;
/// IEEE 754's half precision.
pub const CORNERTURN_F16: c_int = 6;
/// bfloat16, the upper half of a `float`.
pub const CORNERTURN_BF16: c_int = 7;
/// `float`.
pub const CORNERTURN_F32: c_int = 8;
/// `double`.
pub const CORNERTURN_F64: c_int = 9;
/// An 8-bit float that reaches 448 and has no infinity.
pub const CORNERTURN_F8_E4M3: c_int = 10;
/// An 8-bit float that reaches 57344.
pub const CORNERTURN_F8_E5M2: c_int = 11;
/// Two `float`s, the real part first.
pub const CORNERTURN_COMPLEX64: c_int = 12;
/// Two `double`s.
pub const CORNERTURN_COMPLEX128: c_int = 13;

/// What is done to each number `x` in the same pass: it becomes `x * scale + offset`, with the same
/// bits on every device.
///
/// The product and the sum are each rounded, to `double` if either type is `CORNERTURN_F64`,
/// `CORNERTURN_COMPLEX128` or `CORNERTURN_I32`, and otherwise to `float`. The result is rounded to
/// nearest, with ties to even. Integers and 8-bit floats saturate, and NaN gives the integer 0.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct cornerturn_conversion {
    /// The source's type, such as `CORNERTURN_U8`. The description's `element_bytes` is its width.
    pub from: c_int,
    /// The destination's type, which is complex exactly if the source's is.
    pub to: c_int,
    /// Whether the source has its most significant bytes first.
    pub big_endian: c_int,
    /// Whether complex numbers are conjugated, before they are scaled.
    pub conj: c_int,
    /// The values of the scale, on the host. Null leaves them to `cornerturn_run_scaled`.
    pub scale: *const f64,
    /// 0 for no scale, 1, or one for each channel. A complex scale is 2: the parts of one number.
    pub scale_count: usize,
    /// The same for the offset, which complex numbers lack.
    pub offset: *const f64,
    /// 0 for no offset, 1, or one for each channel.
    pub offset_count: usize,
    /// The axis of the destination that has the channels, if there are several values.
    pub channel_axis: usize,
}

fn number_type(name: &str, code: c_int) -> Result<NumberType> {
    use NumberType::*;
    let types = [U8, I8, U16, I16, I32, F16, Bf16, F32, F64, F8E4M3, F8E5M2, Complex64, Complex128];
    let found = (CORNERTURN_U8..).zip(types).find(|&(own, _)| own == code);
    let unknown = || invalid(format!("{name} is {code}, which is no type such as CORNERTURN_F32"));
    found.map(|(_, number)| number).ok_or_else(unknown)
}

impl cornerturn_conversion {
    /// What it does to elements of this width.
    pub(crate) fn kind(&self, element_bytes: usize) -> Result<Conversion> {
        let from = number_type("conversion->from", self.from)?;
        if from.bytes() != element_bytes {
            let bytes = from.bytes();
            return Err(invalid(format!(
                "element_bytes is {element_bytes}, but {from} has {bytes}"
            )));
        }
        let mut kind = Conversion::new(from, number_type("conversion->to", self.to)?);
        (kind.big_endian, kind.conj) = (self.big_endian != 0, self.conj != 0);
        (kind.scale, kind.offset) = (self.scale_count > 0, self.offset_count > 0);
        let has_channels = !from.is_complex() && self.scale_count.max(self.offset_count) > 1;
        kind.channel_axis = has_channels.then_some(self.channel_axis);
        Ok(kind)
    }
}

/// A plan's scale or offset.
#[derive(Debug, Default)]
pub(crate) struct Factor {
    count: usize,
    /// Empty if each run gives them.
    values: Vec<f64>,
}

/// The scale and the offset that a run was given, in the memory of its device. Either may be null.
#[derive(Clone, Copy)]
pub(crate) struct Given {
    pub(crate) values_type: c_int,
    pub(crate) pointers: [*const c_void; 2],
}

impl Given {
    pub(crate) const NONE: Given =
        Given { values_type: CORNERTURN_F64, pointers: [std::ptr::null(); 2] };
}

impl Factor {
    /// Checks the scale and the offset of any conversion against its layout, and copies them.
    ///
    /// # Safety
    ///
    /// Each list is null, or has as many values as its count says.
    pub(crate) unsafe fn both(
        conversion: Option<&cornerturn_conversion>,
        layout: &Layout,
    ) -> Result<[Factor; 2]> {
        let Some(it) = conversion.filter(|_| layout.src_bytes() > 0) else {
            return Ok(Default::default());
        };
        let lists = [("scale", it.scale, it.scale_count), ("offset", it.offset, it.offset_count)];
        if let Some((name, ..)) = lists.iter().find(|list| !list.1.is_null() && list.2 == 0) {
            return Err(invalid(format!("conversion->{name} is set, but its count is 0")));
        }
        value_orders(layout, [it.scale_count, it.offset_count])?;
        Ok(lists.map(|(_, first, count)| {
            // SAFETY: it is not null, and so by this function's contract it has `count` values.
            let values =
                (!first.is_null()).then(|| unsafe { std::slice::from_raw_parts(first, count) });
            Factor { count, values: values.unwrap_or_default().into() }
        }))
    }

    pub(crate) fn of(values: &[f64]) -> Factor {
        Factor { count: values.len(), values: values.into() }
    }

    /// The values for a run whose source is `src`: those that it was given, or else the plan's.
    ///
    /// # Safety
    ///
    /// The site's stream is null or alive.
    pub(crate) unsafe fn for_run<'a>(
        factors: &'a [Factor; 2],
        given: Given,
        site: Site,
        src: &Memory,
    ) -> Result<[Values<'a>; 2]> {
        let values = |name: &'static str, factor: &'a Factor, pointer: *const c_void| {
            if pointer.is_null() && factor.values.len() < factor.count {
                return Err(invalid(format!(
                    "the plan has no values for its {name}; give them to cornerturn_run_scaled"
                )));
            } else if pointer.is_null() {
                return Ok(Values::Host(&factor.values));
            } else if factor.count == 0 {
                return Err(invalid(format!("{name} is given, but the plan has none")));
            }
            let number = number_type("values_type", given.values_type)?;
            if !matches!(number, NumberType::F32 | NumberType::F64) {
                return Err(invalid("values_type must be CORNERTURN_F32 or CORNERTURN_F64"));
            } else if !pointer.addr().is_multiple_of(number.bytes()) {
                return Err(invalid(format!("{name} is not aligned as {number} must be")));
            }
            // SAFETY: the stream is null or alive, by this function's contract.
            let memory =
                unsafe { Memory::find(site, name, pointer, 0, factor.count * number.bytes()) }?;
            let is_f64 = number == NumberType::F64;
            Ok(Values::Device { address: memory.beside(src)?, len: factor.count, is_f64 })
        };
        let [scale, offset] = given.pointers;
        Ok([values("scale", &factors[0], scale)?, values("offset", &factors[1], offset)?])
    }
}
