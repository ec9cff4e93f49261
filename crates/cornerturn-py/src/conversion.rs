//! A call's conversion, from what `_conversions.py` makes of its arguments.

use cornerturn::backend::{Values, part_type};
use cornerturn::{Conversion, Layout, NumberType};
use numpy::{Complex64, PyArray1, PyArrayMethods};
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::PyTuple;

use crate::array::Array;
use crate::error::{Result, raise};
use crate::framework::{Framework, Object};
use crate::place::Place;

/// The arguments `dtype`, `scale`, `offset` and `conj`, as they were given.
pub(crate) type Arguments<'py> = (Object<'py>, Object<'py>, Object<'py>, Object<'py>);

/// The fields of `_conversions.Conversion`.
type Fields<'py> =
    (Object<'py>, String, String, bool, bool, Option<usize>, Object<'py>, Object<'py>);

pub(crate) struct Converting<'py> {
    pub(crate) kind: Conversion,
    /// The result's.
    pub(crate) dtype: Object<'py>,
    /// The `_conversions.Conversion`, which keeps the arrays of the scale and the offset alive.
    pub(crate) described: Object<'py>,
    factors: [Factor; 2],
}

/// The values of a scale or an offset.
enum Factor {
    Host(Vec<f64>),
    /// Contiguous floats, beside the array that is transposed.
    Device {
        array: Array,
        is_f64: bool,
    },
}

impl<'py> Converting<'py> {
    /// The conversion that the arguments ask of `x`, if they ask for any.
    pub(crate) fn read(
        framework: &dyn Framework,
        (x, place): (&Object<'py>, Place),
        result_shape: &[usize],
        (dtype, scale, offset, conj): Arguments<'py>,
    ) -> Result<Option<Self>> {
        let py = x.py();
        let (adapter, shape) = (framework.adapter(), PyTuple::new(py, result_shape)?);
        let arguments = (adapter, x, place == Place::HOST, shape, dtype, scale, offset, conj);
        let module = py.import(intern!(py, "cornerturn._conversions"))?;
        let described = module.call_method1(intern!(py, "describe"), arguments)?;
        if described.is_none() {
            return Ok(None);
        }
        let (dtype, from, to, big_endian, conj, channel_axis, scale, offset): Fields =
            described.extract()?;
        let mut kind = Conversion::new(number_type(&from)?, number_type(&to)?);
        (kind.big_endian, kind.conj, kind.channel_axis) = (big_endian, conj, channel_axis);
        (kind.scale, kind.offset) = (!scale.is_none(), !offset.is_none());

        let factor = |name: &str, values: &Object| -> Result<Factor> {
            if values.is_none() {
                return Ok(Factor::Host(Vec::new()));
            } else if let Ok(real) = values.cast::<PyArray1<f64>>() {
                return Ok(Factor::Host(real.to_vec().map_err(PyErr::from)?));
            } else if let Ok(complex) = values.cast::<PyArray1<Complex64>>() {
                let numbers = complex.to_vec().map_err(PyErr::from)?;
                return Ok(Factor::Host(numbers.iter().flat_map(|it| [it.re, it.im]).collect()));
            }
            let array = framework.describe(values)?;
            // A framework that schedules its own work also moves its arrays.
            if array.place != place && framework.submit().is_none() {
                let (its, own) = (array.place.device, place.device);
                raise!(PyValueError, "{name} is on the device {its}, but x is on {own}");
            }
            let parts = kind.from.bytes() / part_type(kind.from).bytes();
            Ok(Factor::Device { is_f64: array.item_bytes == parts * size_of::<f64>(), array })
        };
        let factors = [factor("scale", &scale)?, factor("offset", &offset)?];
        Ok(Some(Converting { kind, dtype, described, factors }))
    }

    pub(crate) fn values(&self) -> [Values<'_>; 2] {
        self.factors.each_ref().map(|factor| match *factor {
            Factor::Host(ref values) => Values::Host(values),
            Factor::Device { ref array, is_f64 } => {
                let len = array.bytes() / if is_f64 { size_of::<f64>() } else { size_of::<f32>() };
                Values::Device { address: array.address, len, is_f64 }
            }
        })
    }

    /// Checks that a GPU would not overwrite values that it has yet to read. The CPU copies them.
    pub(crate) fn check_apart(&self, layout: &Layout, out: &Array) -> Result<()> {
        let lowest = out.address.wrapping_sub(layout.dst_origin_bytes() as u64);
        for (name, factor) in ["scale", "offset"].into_iter().zip(&self.factors) {
            if let Factor::Device { array, .. } = factor
                && array.place != Place::HOST
                && array.address < lowest + layout.dst_bytes() as u64
                && lowest < array.address + array.bytes() as u64
            {
                raise!(PyValueError, "out overlaps {name}; give it memory of its own");
            }
        }
        Ok(())
    }
}

fn number_type(name: &str) -> Result<NumberType> {
    match NumberType::ALL.iter().find(|number| number.name() == name) {
        Some(&number) => Ok(number),
        None => raise!(PyTypeError, "cannot convert {name}"),
    }
}
