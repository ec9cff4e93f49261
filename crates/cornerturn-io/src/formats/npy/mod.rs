//! NumPy's `.npy`: a magic string, a version, a header's length, the header, and the array.
//!
//! The header is a Python dictionary with the keys `descr`, `fortran_order` and `shape`. The output
//! is in C order, and its `descr` is the input's, byte for byte, unless it is converted.

mod descr;
mod header;
mod literal;
mod write;

use std::io::BufRead;

use super::choose::excerpt;
use super::contents::{Contents, Descr};
use super::handler::{ARRAY_OPTIONS, ArrayMethod, Evidence, Handler, Method};
use crate::converted::Converted;
use crate::dtype::NumberFormat;
use crate::engine::{Array, Element, Order};
use crate::error::Error;
use crate::format::Format;
use crate::job::Job;
use crate::message::message;
use crate::options::OptionName;
use crate::remedy::Remedy;
use crate::storage::input::Input;
use descr::BadDescr;
pub(super) use header::MAGIC;
use header::{Header, length_bytes, prefix_bytes};
pub(super) use write::result_header;

/// A header is parsed in memory, outside the budget. This is enough for a record with tens of
/// thousands of fields; NumPy itself stops at 10,000 bytes unless told otherwise.
const MOST_HEADER_BYTES: usize = 2 << 20;

pub(super) const HANDLER: Handler = Handler {
    evidence: |probe| Ok(Evidence::Magic.when(probe.head.starts_with(MAGIC))),
    options: &[ARRAY_OPTIONS, Converted::OPTIONS, &[OptionName::To]],
    method: Method::Array(ArrayMethod { read, header: result_header }),
};

/// What a header says about the array after it.
pub(super) struct Declared {
    pub(super) shape: Vec<usize>,
    /// The element and the array's order, as `info` prints them.
    pub(super) description: String,
    /// Python objects have no size.
    element_bytes: Option<usize>,
    pub(super) offset_bytes: u64,
    order: Order,
    descr: Descr,
}

impl Declared {
    /// The array that the job is to transpose. Only the header has to be in `input`.
    pub(super) fn array(&self, job: &Job, input: &Input) -> Result<Array, Error> {
        let pickled = || Error::Pickled { path: input.path().into() };
        job.note_rotated_axes(input.path(), &self.shape);
        let bytes = self.element_bytes.ok_or_else(pickled)?;
        let text = String::from_utf8_lossy(&self.descr.text);
        let numbers = NumberFormat::in_numpy(text.trim_matches(['\'', '"']));
        let converted = Converted::of(job.options, input.path(), &excerpt(&text, 40), numbers)?;
        Ok(Array {
            element: converted.map_or(Element::Bytes(bytes), Element::Converted),
            axes: job.axes_for(input.path(), self.shape.len())?,
            offset_bytes: self.offset_bytes,
            shape: self.shape.clone(),
            order: self.order,
        })
    }
}

/// Reads the header alone. If `input` ends within it, the error says how many bytes are needed.
pub(super) fn declared(input: &Input) -> Result<Declared, Error> {
    // A file that ends within the magic passes here, and is reported as cut short below.
    if !MAGIC.starts_with(&input.read(0, input.available(0, MAGIC.len()))?) {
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
    let mut length = input.read(MAGIC.len() as u64 + 2, length_bytes(major))?;
    length.resize(4, 0);
    let header_bytes = u32::from_le_bytes(length.try_into().expect("4 bytes")) as usize;
    if header_bytes > MOST_HEADER_BYTES {
        let reason =
            format!("its header has {header_bytes} bytes; the limit is {MOST_HEADER_BYTES}");
        return Err(input.malformed(reason));
    }
    let text = input.read(prefix_bytes(major) as u64, header_bytes)?;
    let offset_bytes = (prefix_bytes(major) + header_bytes) as u64;

    let header =
        Header::parse(&text).map_err(|why| input.malformed(format!("bad .npy header: {why}")))?;
    let element_bytes = match descr::element_bytes(&header.descr) {
        Ok(bytes) => Some(bytes),
        Err(BadDescr::Object) => None,
        Err(BadDescr::Unknown(text)) => {
            return Err(input.malformed(format!("bad .npy header: unknown type {text}")));
        }
    };
    let size_text =
        element_bytes.map_or("pickled".into(), |bytes| Element::Bytes(bytes).to_string());
    let (order, order_text) =
        if header.fortran_order { (Order::Fortran, ", in Fortran order") } else { (Order::C, "") };
    Ok(Declared {
        description: format!("{size_text}, {}{order_text}", header.descr),
        descr: Descr { text: header.descr.source.into(), major_version: major },
        shape: header.shape,
        element_bytes,
        offset_bytes,
        order,
    })
}

/// Finds the array in `input`, which is a whole `.npy` file or a member of an archive.
pub(super) fn read(job: &Job, input: &Input) -> Result<Contents, Error> {
    let declared = declared(input)?;
    let array = declared.array(job, input)?;
    let layout = array.layout().map_err(|cause| input.refuse(cause))?;

    let end = array.offset_bytes + layout.src_bytes() as u64;
    input.require(end)?;
    check_end(job, input, end)?;
    let Declared { description: element, descr, .. } = declared;
    Ok(Contents { input: input.window(0..end)?, array, element, descr: Some(descr) })
}

/// Zeros after the array are padding, as a tape or a write with `O_DIRECT` leaves it. Anything else
/// may be data, which the output would lack.
fn check_end(job: &Job, input: &Input, end_bytes: u64) -> Result<(), Error> {
    let (extra_bytes, mut rest) = (input.len() - end_bytes, input.reader(end_bytes));
    while let bytes @ [_, ..] = rest.fill_buf().map_err(|cause| input.error(cause))? {
        job.progress.check()?;
        if let Some(zeros) = bytes.iter().position(|&byte| byte != 0) {
            let advice = match bytes[zeros..].starts_with(MAGIC) {
                true => "the file holds several arrays, so save each in its own, or all in a .npz",
                false => "check that the header's shape counts all that was written",
            };
            return Err(input.malformed(format!(
                "{extra_bytes} bytes follow the array, and would be lost; {advice}"
            )));
        }
        let len = bytes.len();
        rest.consume(len);
    }
    if extra_bytes > 0 {
        job.note(input.path(), format!("left out {extra_bytes} zero bytes after the array"));
    }
    Ok(())
}
