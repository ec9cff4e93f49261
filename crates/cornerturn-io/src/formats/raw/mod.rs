//! Raw files: elements in row-major order, with the shape and type given by the user.

mod fit;
mod pitched;

use cornerturn::Packing;

use super::contents::Contents;
use super::handler::{ARRAY_OPTIONS, ArrayMethod, Evidence, Handler, Method};
use crate::converted::Converted;
use crate::dtype::{Dtype, NumberFormat};
use crate::engine::{Array, Element, Order};
use crate::error::Error;
use crate::job::Job;
use crate::message::message;
use crate::options::OptionName;
use crate::options::Options;
use crate::remedy::Remedy;
use crate::storage::input::Input;
use fit::{Described, Fit};
use pitched::PitchedRows;

pub(super) const HANDLER: Handler = Handler {
    evidence: |_| Ok(Evidence::None),
    options: &[ARRAY_OPTIONS, Converted::OPTIONS, OPTIONS],
    method: Method::Array(ArrayMethod { read, header: |_, _| Ok(Vec::new()) }),
};

const OPTIONS: &[OptionName] = &[
    OptionName::Shape,
    OptionName::Dtype,
    OptionName::BitOrder,
    OptionName::WordBits,
    OptionName::Offset,
    OptionName::Pitch,
    OptionName::IgnoreTrailing,
    OptionName::To,
];

fn element(dtype: Dtype, options: &Options) -> Result<Element, Error> {
    let element = match (dtype, options.bit_order, options.word_bits) {
        (Dtype::Bytes(0), ..) => Err("an element needs at least one byte".into()),
        (Dtype::Bytes(bytes), None, None) => Ok(Element::Bytes(bytes)),
        (Dtype::Bytes(_), ..) => Err(message!(
            "{} and {} are only for b1, b2 and b4",
            OptionName::BitOrder,
            OptionName::WordBits
        )),
        (Dtype::Bits(_), None, _) => Err(message!(
            "packed elements need {}: msb if the first is in the highest bits of each word, lsb if \
             it is in the lowest",
            Remedy::Choose(OptionName::BitOrder)
        )),
        (Dtype::Bits(bits), Some(order), word_bits) => {
            Packing::new(bits, order, word_bits.unwrap_or(8))
                .map(Element::Packed)
                .map_err(|error| error.to_string().into())
        }
    };
    element.map_err(Error::usage)
}

/// The conversion of elements of this width, which only their name can tell to be numbers.
fn converted(job: &Job, input: &Input, dtype: Dtype) -> Result<Option<Converted>, Error> {
    let name = job.options.dtype_name.clone().unwrap_or_else(|| dtype.to_string());
    let numbers = NumberFormat::named(&name).filter(|it| dtype == Dtype::Bytes(it.number.bytes()));
    let converted = Converted::of(job.options, input.path(), &name, numbers)?;
    if converted.is_some_and(|it| it.kind.big_endian) && job.options.to_dtype.is_none() {
        job.note(input.path(), "it is big-endian, and a conversion's result is little-endian");
    }
    Ok(converted)
}

/// Why a file that lacks a shape or a type cannot be read. It is raw only as a last resort.
fn undescribed(input: &Input, options: &Options) -> Error {
    let name = input.path().display();
    let [shape, dtype] = [OptionName::Shape, OptionName::Dtype].map(Remedy::Choose);
    match (&options.shape, options.dtype) {
        (Some(_), ..) => Error::usage(message!("{name} is read as raw, so it needs {} too", dtype)),
        (_, Some(_)) => Error::usage(message!("{name} is read as raw, so it needs {} too", shape)),
        _ if input.len() == 0 => input.malformed("it is empty"),
        _ => Error::usage(message!(
            "{name} is in no format that cornerturn recognises; to read it as a raw matrix, give \
             both {} and {}",
            shape,
            dtype
        )),
    }
}

fn read(job: &Job, input: &Input) -> Result<Contents, Error> {
    let options = job.options;
    let (Some(shape), Some(dtype)) = (&options.shape, options.dtype) else {
        return Err(undescribed(input, options));
    };
    let (element, axes) = (element(dtype, options)?, job.axes_for(input.path(), shape.0.len())?);
    let element = converted(job, input, dtype)?.map_or(element, Element::Converted);
    if let Element::Packed(_) = element {
        check_packed_axes(&axes, options)?;
    }
    if shape.0.last() == Some(&None) {
        if let Element::Packed(_) = element {
            let why = "they may end anywhere in a word";
            return Err(Error::usage(format!(
                "the columns of a packed file cannot be auto: {why}"
            )));
        } else if options.pitch_bytes.is_some() {
            return Err(Error::usage(message!(
                "with {}, the columns cannot be auto: they may end anywhere in a padded row",
                OptionName::Pitch
            )));
        }
    }
    let (offset_bytes, file_bytes) = (options.offset_bytes, input.len());
    if offset_bytes > file_bytes {
        let reason =
            message!("{} {offset_bytes} is past its {file_bytes} bytes", OptionName::Offset);
        return Err(Error::wrong_size(input.path(), reason));
    }

    let data = input.window(offset_bytes..file_bytes)?;
    let Fit { shape, rows, row_bytes, pitch_bytes, trailing_bytes, .. } =
        Described { data: &data, shape, element, options }.fit()?;
    if trailing_bytes > 0 {
        let bytes = if trailing_bytes == 1 { "byte" } else { "bytes" };
        job.note(
            input.path(),
            format!("left out {trailing_bytes} {bytes} after the last whole row"),
        );
    }
    let data = if pitch_bytes > row_bytes && row_bytes > 0 {
        let view = PitchedRows { padded: data, row_bytes, pitch_bytes };
        Input::from_view(input.path(), view, rows * row_bytes)
    } else {
        data.window(0..data.len() - trailing_bytes)?
    };
    job.note_rotated_axes(input.path(), &shape);
    let array = Array { offset_bytes: 0, shape, order: Order::C, axes, element };
    array.layout().map_err(|cause| input.refuse(cause))?;
    Ok(Contents { input: data, array, element: element.to_string(), descr: None })
}

/// Packed rows cannot be split, so only the last two axes can change places.
fn check_packed_axes(axes: &[usize], options: &Options) -> Result<(), Error> {
    if axes.len() < 2 {
        return Err(Error::usage("packed elements need a shape of two or more sides"));
    }
    if axes.len() > 2 && options.rotate_degrees.is_some() {
        return Err(Error::usage(message!(
            "{} is for the first two axes, but packed matrices are in the last two; rotate those \
             with {} and {} instead",
            OptionName::Rotate,
            OptionName::Axes,
            OptionName::Flip
        )));
    }
    if !Array::can_be_packed(axes) {
        let swapped = Array::last_two_swapped(axes.len());
        return Err(Error::usage(message!(
            "packed elements can only have their last two axes swapped; use {}",
            Remedy::Axes(swapped.into_iter().map(|axis| axis as isize).collect())
        )));
    }
    Ok(())
}
