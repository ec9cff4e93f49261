//! The header of a result.

use super::header::{MAGIC, length_bytes, prefix_bytes};
use super::{descr, literal};
use crate::dtype::{self, BYTE_ORDERS, Dtype};
use crate::engine::Element;
use crate::error::Error;
use crate::formats::contents::{Contents, Descr};
use crate::job::Job;
use crate::message::message;
use crate::options::OptionName;

/// The array starts at a multiple of this.
const ALIGNMENT: usize = 64;

/// All that comes before the result's array.
pub(in crate::formats) fn result_header(job: &Job, contents: &Contents) -> Result<Vec<u8>, Error> {
    let mut shape = contents.array.output_shape();
    let descr = match (&contents.descr, contents.array.element) {
        (_, Element::Converted(converted)) => {
            let (name, bytes) = (converted.kind.to.name(), converted.kind.to.bytes());
            &named_descr(job, contents, Some(name), bytes)?
        }
        (Some(descr), _) => descr,
        (None, Element::Bytes(bytes)) => {
            &named_descr(job, contents, job.options.dtype_name.as_deref(), bytes)?
        }
        // NumPy has nothing narrower than a byte, so the array is one of words.
        (None, Element::Packed(packing)) => {
            let word_bytes = packing.row_bytes(1);
            if let Some(cols) = shape.last_mut() {
                *cols = packing.row_bytes(*cols) / word_bytes;
            }
            &type_string(&with_order('<', &format!("u{word_bytes}")))
        }
    };
    let sides: Vec<String> = shape.iter().map(usize::to_string).collect();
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

/// The type that the user has named for elements of this size.
fn named_descr(
    job: &Job,
    contents: &Contents,
    name: Option<&str>,
    bytes: usize,
) -> Result<Descr, Error> {
    let (path, opaque) = (contents.input.path(), format!("|V{bytes}"));
    let Some(name) = name else {
        let why = "its elements have a width but no dtype_name";
        job.note(path, format!("{why}, so the output has them as opaque '{opaque}'"));
        return Ok(type_string(&opaque));
    };
    let field_bytes = || descr::element_bytes(&literal::parse(name.as_bytes()).ok()?).ok();
    if name.starts_with('[') && field_bytes() == Some(bytes) {
        return Ok(Descr { text: name.into(), major_version: if name.is_ascii() { 1 } else { 3 } });
    }
    if name.parse() != Ok(Dtype::Bytes(bytes)) {
        return Err(Error::usage(message!(
            "{}: {} is {name}, which is no NumPy type of {bytes} bytes",
            path,
            OptionName::Dtype
        )));
    }
    let native = if cfg!(target_endian = "big") { '>' } else { '<' };
    Ok(type_string(&match (name.strip_prefix(['|', '=']), dtype::code_of(name)) {
        (Some(code), _) => with_order(native, code),
        _ if name.starts_with(BYTE_ORDERS) => name.into(),
        (_, Some(code)) if !code.starts_with('V') => with_order(native, code),
        (_, Some(_)) => {
            job.note(path, format!("NumPy has no {name}, so the output has opaque '{opaque}'"));
            opaque
        }
        (_, None) => opaque,
    }))
}

/// As in NumPy, single bytes and strings of them have no order.
fn with_order(order: char, code: &str) -> String {
    let has_order = dtype::code_bytes(code) != Some(1) && !code.starts_with(['S', 'V']);
    format!("{}{code}", if has_order { order } else { '|' })
}

fn type_string(text: &str) -> Descr {
    Descr { text: format!("'{text}'").into(), major_version: 1 }
}
