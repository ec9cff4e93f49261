//! Raw files: elements in row-major order, with the shape and type given by the user.

use cornerturn::{Packing, Side};

use super::contents::Contents;
use super::foreign;
use super::handler::{ArrayMethod, Evidence, Handler, Method};
use crate::dtype::Dtype;
use crate::engine::{Array, Element, Order};
use crate::error::Error;
use crate::job::Job;
use crate::message::message;
use crate::options::OptionName;
use crate::options::Options;
use crate::storage::input::Input;

pub(super) const HANDLER: Handler = Handler {
    evidence: |_| Ok(Evidence::None),
    options: &[
        OptionName::Shape,
        OptionName::Dtype,
        OptionName::BitOrder,
        OptionName::WordBits,
        OptionName::Offset,
        OptionName::Pitch,
        OptionName::IgnoreTrailing,
        OptionName::Axes,
        OptionName::Device,
        OptionName::To,
    ],
    method: Method::Array(ArrayMethod { read, header: |_, _| Ok(Vec::new()) }),
};

impl Element {
    fn new(dtype: Dtype, options: &Options) -> Result<Element, Error> {
        let element = match (dtype, options.bit_order, options.word_bits) {
            (Dtype::Bytes(0), ..) => Err("an element needs at least one byte".into()),
            (Dtype::Bytes(bytes), None, None) => Ok(Element::Bytes(bytes)),
            (Dtype::Bytes(_), ..) => Err("--bit-order and --word-bits are only for b1, b2 and b4".into()),
            (Dtype::Bits(_), None, _) => Err(
                "packed elements need --bit-order: msb if the first is in the highest bits of each \
                 word, lsb if it is in the lowest"
                    .into(),
            ),
            (Dtype::Bits(bits), Some(order), word_bits) => Packing::new(bits, order, word_bits.unwrap_or(8))
                .map(Element::Packed)
                .map_err(|error| error.to_string()),
        };
        element.map_err(|why: String| Error::usage(why))
    }

    fn row_bytes(self, elements: usize) -> u128 {
        match self {
            Element::Bytes(bytes) => elements as u128 * bytes as u128,
            Element::Packed(packing) => packing.row_bytes(elements) as u128,
        }
    }
}

/// Why a file that lacks a shape or a type cannot be read. It is raw only as a last resort.
fn undescribed(input: &Input, options: &Options) -> Result<Error, Error> {
    let name = input.path().display();
    Ok(match (&options.shape, options.dtype, foreign::by_content(&input.head()?)) {
        (Some(_), ..) => Error::usage(format!("{name} is read as raw, so it needs --dtype too")),
        (_, Some(_), _) => Error::usage(format!("{name} is read as raw, so it needs --shape too")),
        (.., Some((format, remedy))) => {
            input.malformed(format!("it is in {format} format, which is not read; {remedy}"))
        }
        _ if input.len() == 0 => input.malformed("it is empty"),
        _ => Error::usage(format!(
            "{name} is in no format that cornerturn recognises; to read it as a raw matrix, give \
             both --shape and --dtype"
        )),
    })
}

fn read(job: &Job, input: &Input) -> Result<Contents, Error> {
    let options = job.options;
    let (Some(shape), Some(dtype)) = (&options.shape, options.dtype) else {
        return Err(undescribed(input, options)?);
    };
    let element = Element::new(dtype, options)?;
    let wrong = |reason: String| Error::wrong_size(input.path(), message!("{reason}"));
    let offset_bytes = options.offset_bytes;
    let Some(data_bytes) = input.len().checked_sub(offset_bytes) else {
        return Err(wrong(format!("--offset {offset_bytes} is past its {} bytes", input.len())));
    };
    let has = match offset_bytes {
        0 => format!("it has {data_bytes} bytes"),
        _ => format!("it has {data_bytes} bytes after the offset"),
    };

    // The one side that may be auto is as long as the file's bytes allow.
    let (last, outer) =
        shape.0.split_last().map_or((Some(1), &[][..]), |(last, outer)| (*last, outer));
    if let (None, Element::Packed(_)) = (last, element) {
        let reason = "the columns of a packed file cannot be auto: they may end anywhere in a word";
        return Err(Error::usage(reason));
    }
    let row_bytes = element.row_bytes(last.unwrap_or(1));
    let known_bytes =
        outer.iter().flatten().fold(row_bytes, |bytes, &len| bytes.saturating_mul(len as u128));
    let side = |(axis, side): (usize, &Option<usize>)| match side {
        Some(len) => Ok(*len),
        None if u128::from(data_bytes).is_multiple_of(known_bytes) => {
            Ok(usize::try_from(u128::from(data_bytes) / known_bytes).unwrap_or(usize::MAX))
        }
        None if known_bytes > u128::from(u64::MAX) => {
            Err(input.refuse(cornerturn::Error::SizeOverflow { side: Side::Source }))
        }
        None => Err(wrong(format!(
            "{has}, which is {} more than a whole number of {known_bytes}-byte {}; \
             check --shape, --dtype and --offset",
            u128::from(data_bytes) % known_bytes,
            if outer.len() == 1 { ["rows", "columns"][axis] } else { "slices" }
        ))),
    };
    let shape: Vec<usize> = shape.0.iter().enumerate().map(side).collect::<Result<_, _>>()?;

    let axes = job.axes_for(input.path(), shape.len())?;
    if let Element::Packed(_) = element {
        check_packed_axes(&axes)?;
    }
    let array = Array { offset_bytes, shape, order: Order::C, axes, element };
    let layout = array.layout().map_err(|cause| input.refuse(cause))?;
    if layout.src_bytes() as u64 != data_bytes {
        let rows =
            outer.iter().flatten().fold(1u128, |rows, &len| rows.saturating_mul(len as u128));
        return Err(wrong(format!(
            "{has}, but {rows} rows of {row_bytes} bytes are {}; \
             check --shape, --dtype and --offset",
            layout.src_bytes()
        )));
    }
    Ok(Contents { input: input.clone(), array, element: element.to_string(), descr: None })
}

/// Packed rows cannot be split, so only the last two axes can change places.
fn check_packed_axes(axes: &[usize]) -> Result<(), Error> {
    if axes.len() < 2 {
        return Err(Error::usage("packed elements need a shape of two or more sides"));
    }
    let swapped = Array::last_two_swapped(axes.len());
    if axes != swapped {
        let swapped: Vec<String> = swapped.iter().map(usize::to_string).collect();
        return Err(Error::usage(format!(
            "packed elements can only have their last two axes swapped; use --axes {}",
            swapped.join(",")
        )));
    }
    Ok(())
}
