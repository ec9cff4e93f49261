//! The mirror of `kernels/conversion.cuh`.

use cornerturn::backend::{ValueOrder, Values, part_type};
use cornerturn::{Conversion, NumberType};

use super::channels::Channels;
use super::launch::Params;
use crate::error::Error;

/// The most values of a scale or an offset that travel with a launch. They cover the channels of an
/// image, and each costs every converting launch 16 bytes.
pub const MOST_HOST_VALUES: usize = 16;

#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
struct Factor {
    on_device: u64,
    first: i64,
    step: i32,
    is_f64: u32,
    from_host: [f64; MOST_HOST_VALUES],
}

impl Factor {
    /// `neutral` is the value that stands in for none.
    fn new(values: Values, order: ValueOrder, neutral: f64) -> Result<Factor, Error> {
        let (first, step) = (order.first as i64, order.step as i32);
        let mut factor = Factor { first, step, is_f64: 1, ..Factor::default() };
        match values {
            _ if values.count() == 0 => factor.from_host[0] = neutral,
            Values::Host(values) => {
                let room = factor.from_host.get_mut(..values.len());
                room.ok_or(Error::TooManyHostValues { given: values.len() })?
                    .copy_from_slice(values);
            }
            Values::Device { address, is_f64, .. } => {
                (factor.on_device, factor.is_f64) = (address, is_f64.into());
            }
        }
        Ok(factor)
    }
}

/// All that a kernel needs to convert the numbers of a form.
#[derive(Clone, Debug)]
#[repr(C)]
pub(crate) struct ConversionParams {
    from: u32,
    to: u32,
    from_bytes: u32,
    to_bytes: u32,
    is_complex: u32,
    big_endian: u32,
    conj: u32,
    has_scale: u32,
    scale: Factor,
    offset: Factor,
}

const _: () =
    assert!(size_of::<ConversionParams>() == 336, "conversion.cuh must change with this file");

/// The parameter of a converting kernel.
#[repr(C)]
pub(crate) struct Converting(ConversionParams, Channels, Params);

impl Converting {
    pub(crate) fn new(conversion: &ConversionParams, params: &Params) -> Converting {
        Converting(conversion.clone(), params.channels, params.clone())
    }
}

impl ConversionParams {
    /// For values that were found to suit the conversion.
    pub(crate) fn new(
        conversion: &Conversion,
        [scale, offset]: [Values; 2],
        orders: [ValueOrder; 2],
    ) -> Result<ConversionParams, Error> {
        let (from, to) = (part_type(conversion.from), part_type(conversion.to));
        Ok(ConversionParams {
            from: code(from),
            to: code(to),
            from_bytes: from.bytes() as u32,
            to_bytes: to.bytes() as u32,
            is_complex: conversion.from.is_complex().into(),
            big_endian: conversion.big_endian.into(),
            conj: conversion.conj.into(),
            has_scale: conversion.scale.into(),
            scale: Factor::new(scale, orders[0], 1.0)?,
            offset: Factor::new(offset, orders[1], -0.0)?,
        })
    }
}

/// A real type's place in `Number`, of `kernels/numbers.cuh`.
fn code(number: NumberType) -> u32 {
    use NumberType::*;
    let order = [U8, I8, U16, I16, I32, F16, Bf16, F32, F64, F8E4M3, F8E5M2];
    order.iter().position(|&one| one == number).expect("the kernels have every real type") as u32
}
