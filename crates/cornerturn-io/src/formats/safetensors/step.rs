//! How one chosen tensor is moved.

use super::tensor::Tensor;
use super::{dtype, nibbles};
use crate::converted::Converted;
use crate::dtype::NumberFormat;
use crate::engine::{Array, Element, Order};
use crate::error::Error;
use crate::formats::choose::excerpt;
use crate::job::{Axes, Job};
use crate::message::message;
use crate::options::OptionName;
use crate::storage::input::Input;

pub(super) enum Step {
    /// Only its shape changes, if that.
    Copy,
    Transpose(Array),
    /// See [`nibbles::transpose_widened`].
    Widen(Array),
}

/// The axes of `tensor`'s result.
pub(super) fn axes(job: &Job, input: &Input, tensor: &Tensor) -> Result<Axes, Error> {
    let shape = tensor.shape();
    job.axes_for(input.path(), shape.len()).map_err(|error| {
        Error::usage(message!(
            "{}; {} chose {tensor}, whose shape is {shape:?}",
            error.message(),
            OptionName::Tensor
        ))
    })
}

/// The conversion of a chosen tensor, and the format's name for the result's type.
pub(super) fn converted(
    job: &Job,
    input: &Input,
    tensor: &Tensor,
) -> Result<Option<(Converted, &'static str)>, Error> {
    if !Converted::is_asked(job.options) {
        return Ok(None);
    }
    let subject = || message!("{}: {tensor}", input.path());
    let numbers = dtype::number(&tensor.dtype).map(NumberFormat::little_endian);
    let converted = Converted::of(job.options, subject(), &excerpt(&tensor.dtype, 40), numbers)?;
    let named = |converted: Converted| {
        let to = converted.kind.to;
        let lacking = || Error::usage(message!("{}: safetensors has no {to}", subject()));
        Ok((converted, dtype::name(to).ok_or_else(lacking)?))
    };
    converted.map(named).transpose()
}

impl Step {
    /// `data_offset_bytes` is where the header ends.
    pub(super) fn of(
        job: &Job,
        input: &Input,
        tensor: &Tensor,
        data_offset_bytes: u64,
    ) -> Result<Step, Error> {
        let (shape, axes) = (tensor.shape(), axes(job, input, tensor)?);
        let refuse = |reason| Err(input.malformed(format!("cannot transpose {tensor}: {reason}")));
        if let Some(field) = &tensor.unknown_field {
            let field = field.escape_debug();
            return refuse(format!("its unknown field `{field}` might say how it is laid out"));
        }
        job.note_rotated_axes(input.path(), &shape);
        let long_axes = || axes.iter().filter(|&&axis| shape[axis] > 1);
        let stays = long_axes().is_sorted() && !long_axes().any(|&axis| axes.reverses(axis));
        let converted = converted(job, input, tensor)?.map(|(converted, _)| converted);
        if shape.contains(&0) || stays && converted.is_none() {
            return Ok(Step::Copy);
        }
        let bits = match (dtype::bits(&tensor.dtype), &tensor.dtype) {
            (Some(6), name) => {
                return refuse(format!("the format does not say how {name} is packed"));
            }
            (Some(bits), _) => bits,
            (None, name) => {
                return refuse(format!("it has the unknown type {}", excerpt(name, 40)));
            }
        };
        let offset_bytes = data_offset_bytes + tensor.bytes.start;
        let element = converted.map_or(Element::Bytes(bits.div_ceil(8)), Element::Converted);
        let array = Array { offset_bytes, shape, order: Order::C, axes, element };
        array.layout().map_err(|cause| input.refuse(cause))?;
        Ok(match bits {
            4 => nibbles::in_whole_bytes(&array).map_or(Step::Widen(array), Step::Transpose),
            _ => Step::Transpose(array),
        })
    }
}
