//! PNG images of every depth and colour type.
//!
//! A file is [surveyed](survey), its rows are [decoded](decode), and the engine's result is
//! [encoded](encode) between the input's [other chunks](ancillary). Rows pass in pieces: PNG
//! libraries hold several whole, so that a very wide or tall image would break the memory budget.

mod ancillary;
mod chunks;
mod decode;
mod deflate;
mod encode;
mod exif;
mod filter;
mod header;
mod interlace;
mod survey;

use std::io::Write;

use cornerturn::{BitOrder, Packing};

use super::decoded::job_beside;
use super::handler::{Evidence, Handler, Method};
use crate::engine::{self, Array, Element};
use crate::error::Error;
use crate::info::ArrayInfo;
use crate::job::Job;
use crate::options::OptionName;
use crate::storage::input::Input;
use crate::storage::output::Output;
use ancillary::Treatment;
use chunks::{Chunks, SIGNATURE};
use deflate::Deflater;
use encode::Encoder;
use header::Header;
use survey::Survey;

pub(super) const HANDLER: Handler = Handler {
    evidence: |probe| Ok(Evidence::Magic.when(recognises(probe.head))),
    options: &[OptionName::Device],
    method: Method::Own { describe, transpose },
};

fn recognises(head: &[u8]) -> bool {
    head.starts_with(SIGNATURE)
}

fn describe(job: &Job, input: &Input) -> Result<Vec<ArrayInfo>, Error> {
    let Survey { header, .. } = Survey::of(job, input)?;
    let info = engine::describe(job, input, &array(header))?;
    let plan = format!("decode, transpose and encode\n{}", info.plan);
    Ok(vec![ArrayInfo { element: header.pixel(), plan, ..info }])
}

fn transpose(job: &Job, input: &Input, output: &mut Output) -> Result<(), Error> {
    let survey = Survey::of(job, input)?;
    let rows = decode::rows(job, input, &survey)?;
    job.progress.begin("encoding", rows.len());
    output.write_all(SIGNATURE).map_err(Error::from_io)?;
    let mut chunks = Chunks::new(job, input, SIGNATURE.len() as u64);
    loop {
        let chunk = chunks.advance()?;
        match &chunk.kind {
            b"IHDR" => chunks::write(output, chunk.kind, &survey.header.transposed().to_bytes())?,
            b"IDAT" if chunk.offset_bytes > survey.data_offset_bytes => {}
            b"IDAT" => write_pixels(&job_beside(job, &rows), &rows, survey.header, output)?,
            b"IEND" => return chunks.copy(output),
            _ => match Treatment::of(chunk.kind).map_err(|why| input.malformed(why))? {
                Treatment::Copy => chunks.copy(output)?,
                Treatment::Rewrite(how) => {
                    chunks::write(output, chunk.kind, &chunks.rewritten(how)?)?
                }
                Treatment::Drop => {}
            },
        }
    }
}

fn write_pixels(job: &Job, rows: &Input, header: Header, output: &mut Output) -> Result<(), Error> {
    let deflater = Deflater::new(job, rows.len(), output);
    let rest = job.with_memory(job.memory_bytes - deflater.memory_bytes());
    let mut encoder = Encoder::new(header.transposed(), deflater);
    engine::transpose_to_writer(&rest, rows, &array(header), &mut encoder)?;
    encoder.finish()
}

/// The decoded rows.
fn array(header: Header) -> Array {
    let element = match header.pixel_bits() {
        bits @ ..8 => {
            Element::Packed(Packing::new(bits, BitOrder::MsbFirst, 8).expect("1, 2 or 4"))
        }
        bits => Element::Bytes(bits / 8),
    };
    Array::matrix(0, header.height as usize, header.width as usize, element)
}
