//! NumPy's `.npy`: a magic string, a version, a header's length, the header, and the array.
//!
//! The header is a Python dictionary with the keys `descr`, `fortran_order` and `shape`. The output
//! is in C order, and its `descr` is the input's, byte for byte.

mod descr;
mod literal;

use super::contents::{Contents, Descr};
use super::handler::{ArrayMethod, Evidence, Handler, Method};
use crate::engine::{Array, Element, Order};
use crate::error::Error;
use crate::format::Format;
use crate::job::Job;
use crate::message::message;
use crate::options::OptionName;
use crate::remedy::Remedy;
use crate::storage::input::Input;
use descr::BadDescr;
use literal::{Literal, Value};

const MAGIC: &[u8] = b"\x93NUMPY";
/// NumPy itself stops at 10,000 unless told otherwise.
const MOST_HEADER_BYTES: usize = 2 << 20;
/// NumPy's own limit.
const MOST_AXES: usize = 64;
/// The array starts at a multiple of this.
const ALIGNMENT: usize = 64;

pub(super) const HANDLER: Handler = Handler {
    evidence: |probe| Ok(Evidence::Magic.when(probe.head.starts_with(MAGIC))),
    options: &[OptionName::Axes, OptionName::Device, OptionName::To],
    method: Method::Array(ArrayMethod { read, header }),
};

/// Finds the array in `input`, which is a whole `.npy` file or a member of an archive.
pub(super) fn read(job: &Job, input: &Input) -> Result<Contents, Error> {
    if !MAGIC.starts_with(&input.read(0, input.len().min(MAGIC.len() as u64) as usize)?) {
        return Err(input.malformed(message!(
            "it does not start as a .npy file does; for a raw matrix, add {}",
            Remedy::Format(Format::Raw)
        )));
    }
    let version = input.read(MAGIC.len() as u64, 2)?;
    let (major @ 1..=3, 0) = (version[0], version[1]) else {
        let (major, minor) = (version[0], version[1]);
        return Err(input.malformed(format!(".npy version {major}.{minor} is not supported")));
    };
    let length = input.read(MAGIC.len() as u64 + 2, length_bytes(major))?;
    let header_bytes = length.iter().rfold(0, |all, &byte| all << 8 | usize::from(byte));
    if header_bytes > MOST_HEADER_BYTES {
        let reason =
            format!("its header has {header_bytes} bytes; the limit is {MOST_HEADER_BYTES}");
        return Err(input.malformed(reason));
    }
    let text = input.read(prefix_bytes(major) as u64, header_bytes)?;
    let offset_bytes = (prefix_bytes(major) + header_bytes) as u64;

    let header =
        Header::parse(&text).map_err(|why| input.malformed(format!("bad .npy header: {why}")))?;
    let element_bytes = descr::element_bytes(&header.descr).map_err(|bad| match bad {
        BadDescr::Object => Error::Pickled { path: input.path().into() },
        BadDescr::Unknown(text) => input.malformed(format!("bad .npy header: unknown type {text}")),
    })?;
    let axes = job.axes_for(input.path(), header.shape.len())?;
    let order = if header.fortran_order { Order::Fortran } else { Order::C };
    let element = Element::Bytes(element_bytes);
    let array = Array { offset_bytes, shape: header.shape, order, axes, element };
    let layout = array.layout().map_err(|cause| input.refuse(cause))?;

    let end = offset_bytes + layout.src_bytes() as u64;
    input.require(end)?;
    if input.len() > end {
        return Err(input.malformed(format!(
            "{} bytes follow the array, and would be lost; if the file holds several arrays, \
             save each in its own",
            input.len() - end
        )));
    }
    let order = if header.fortran_order { ", in Fortran order" } else { "" };
    Ok(Contents {
        input: input.window(0..end)?,
        array,
        element: format!("{element}, {}{order}", header.descr),
        descr: Some(Descr { text: header.descr.source.into(), major_version: major }),
    })
}

fn length_bytes(major: u8) -> usize {
    if major == 1 { 2 } else { 4 }
}

fn prefix_bytes(major: u8) -> usize {
    MAGIC.len() + 2 + length_bytes(major)
}

struct Header<'a> {
    descr: Literal<'a>,
    fortran_order: bool,
    shape: Vec<usize>,
}

impl<'a> Header<'a> {
    fn parse(text: &'a [u8]) -> Result<Header<'a>, String> {
        let Value::Dict(entries) = literal::parse(text)?.value else {
            return Err("it is not a dictionary".into());
        };
        let (mut descr, mut fortran_order, mut shape) = (None, None, None);
        for (key, literal) in entries {
            match (key.value, &literal.value) {
                (Value::Text(b"descr"), _) => descr = Some(literal),
                (Value::Text(b"fortran_order"), &Value::Bool(value)) => fortran_order = Some(value),
                (Value::Text(b"shape"), Value::Tuple(_)) if literal.sizes().is_some() => {
                    shape = literal.sizes()
                }
                _ => {
                    return Err(format!(
                        "unexpected entry {}: {literal}",
                        literal::excerpt(key.source)
                    ));
                }
            }
        }
        let shape = shape.ok_or("it has no 'shape'")?;
        if shape.len() > MOST_AXES {
            return Err(format!("the shape has {} axes; the limit is {MOST_AXES}", shape.len()));
        }
        Ok(Header {
            descr: descr.ok_or("it has no 'descr'")?,
            fortran_order: fortran_order.ok_or("it has no 'fortran_order'")?,
            shape,
        })
    }
}

/// All that comes before the result's array.
pub(super) fn header(_: &Job, contents: &Contents) -> Result<Vec<u8>, Error> {
    let Some(descr) = &contents.descr else {
        return Err(Error::usage(message!("{} has no NumPy type", contents.input.path())));
    };
    let sides: Vec<String> = contents.array.output_shape().iter().map(usize::to_string).collect();
    let comma = if sides.len() == 1 { "," } else { "" };
    let rest = format!(", 'fortran_order': False, 'shape': ({}{comma}), }}", sides.join(", "));
    let mut text = [b"{'descr': ", &descr.text[..], rest.as_bytes()].concat();

    // Version 3 says that the text is UTF-8, and version 2 only makes room for a longer one.
    let fits = text.len() + ALIGNMENT <= usize::from(u16::MAX);
    let major = if fits { descr.major_version } else { descr.major_version.max(2) };
    let end = (prefix_bytes(major) + text.len() + 1).next_multiple_of(ALIGNMENT);
    text.resize(end - prefix_bytes(major) - 1, b' ');
    text.push(b'\n');
    let length = (text.len() as u32).to_le_bytes();
    Ok([MAGIC, &[major, 0], &length[..length_bytes(major)], &text].concat())
}
