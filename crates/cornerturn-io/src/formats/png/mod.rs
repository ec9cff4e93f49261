//! PNG images of every depth and colour type, still or animated.
//!
//! The `png` crate [reads](reader) the file: it checks the chunks, their order and their checksums,
//! and inflates the image data. Each frame's rows are then [decoded](decode), and the engine's
//! result is [encoded](encode) between the input's other chunks, which are its [metadata].
//!
//! The row [filters](filter) are ours, because the crate applies its own only to whole rows, of
//! which it holds several. One long row would break the memory budget. Its encoder also compresses
//! on one thread, and that is most of the time. `benchmarks/png_files.py` measures both.

mod chunks;
mod decode;
mod encode;
mod filter;
mod header;
mod interlace;
mod metadata;
mod orientation;
mod reader;

use std::io::Write;

use cornerturn::{BitOrder, Packing};
use png::chunk::{IHDR, fcTL};

use super::decoded::job_beside;
use super::handler::{ARRAY_OPTIONS, Evidence, Handler, Method};
use crate::engine::{self, Array, Element};
use crate::error::Error;
use crate::info::ArrayInfo;
use crate::job::{Axes, Job};
use crate::storage::deflate::{Deflater, Framing};
use crate::storage::input::Input;
use crate::storage::output::Output;
use chunks::{DataWriter, SIGNATURE};
use encode::Encoder;
use header::Header;
use orientation::Orientation;
use reader::{Item, Reader};

pub(super) const HANDLER: Handler = Handler {
    evidence: |probe| Ok(Evidence::Magic.when(probe.head.starts_with(SIGNATURE))),
    options: &[ARRAY_OPTIONS],
    method: Method::Own { describe, transpose },
};

fn describe(job: &Job, input: &Input) -> Result<Vec<ArrayInfo>, Error> {
    let (axes, (header, frames)) = (&job.axes_for(input.path(), 2)?, survey(job, input)?);
    let info = engine::describe(job, input, &array(header, axes))?;
    let name = (frames > 1).then(|| format!("the canvas of {frames} frames"));
    let plan = format!("decode, transpose and encode\n{}", info.plan);
    Ok(vec![ArrayInfo { name, element: header.pixel(), plan, ..info }])
}

/// Reads the file without inflating it, which finds every fault outside the image data before
/// anything is written. Returns the header and the number of frames.
fn survey(job: &Job, input: &Input) -> Result<(Header, u64), Error> {
    let (mut reader, mut frames) = (Reader::new(job, input)?, 0);
    loop {
        match reader.next_item()? {
            Item::Frame { .. } => frames += 1,
            Item::End(_) => return Ok((Header::of(reader.info()), frames)),
            Item::Chunk(_) | Item::Damaged(_) => {}
        }
    }
}

fn transpose(job: &Job, input: &Input, output: &mut Output) -> Result<(), Error> {
    let (axes, (canvas, _)) = (&job.axes_for(input.path(), 2)?, survey(job, input)?);
    let orientation = Orientation::of(axes);
    output.write_all(SIGNATURE).map_err(Error::from_io)?;
    let mut reader = Reader::new(job, input)?;
    // An animation numbers its fcTL and fdAT chunks, and the output has other fdAT chunks.
    let mut sequence = 0;
    loop {
        match reader.next_item()? {
            Item::Chunk(chunk) if chunk.kind == IHDR => {
                chunks::write(output, IHDR, &[&canvas.oriented(orientation).to_bytes()])?;
            }
            Item::Chunk(chunk) if chunk.kind == fcTL => {
                // Its number, the frame's width and height, its x and y, and how it is shown.
                let mut data = chunk.data(input)?;
                let [sides, corner] = [4, 12].map(|at| chunks::pair(&data[at..]));
                chunks::set_pair(&mut data[4..], orientation.pair(sides));
                chunks::set_pair(
                    &mut data[12..],
                    orientation.corner(corner, sides, canvas.sides()),
                );
                chunks::write(output, fcTL, &[&chunks::next_number(&mut sequence), &data[4..]])?;
            }
            Item::Chunk(chunk) => {
                metadata::reorient(job, input, chunk, canvas, orientation, output)?
            }
            Item::Damaged(chunk) => chunk.note_left_out(job, input, "its CRC is wrong"),
            Item::Frame { header, is_numbered } => {
                let rows = decode::rows(job, input, &mut reader, header)?;
                let sink = DataWriter { output, sequence: is_numbered.then_some(&mut sequence) };
                write_frame(&job_beside(job, &rows), &rows, header, axes, sink)?;
            }
            // Whatever follows the image is kept with it.
            Item::End(chunk) => {
                return chunks::copy(job, input, chunk.offset_bytes..input.len(), output);
            }
        }
    }
}

fn write_frame(
    job: &Job,
    rows: &Input,
    header: Header,
    axes: &Axes,
    sink: DataWriter,
) -> Result<(), Error> {
    job.progress.begin("encoding", rows.len());
    let mut deflater = Deflater::new(sink, Framing::Zlib, job.progress);
    let job = deflater.share(job);
    let mut encoder = Encoder::new(header.oriented(Orientation::of(axes)), &mut deflater);
    engine::transpose_to_writer(&job, rows, &array(header, axes), &mut encoder)?;
    deflater.finish().map(drop).map_err(Error::from_io)
}

/// The decoded rows, as the engine sees them.
fn array(header: Header, axes: &Axes) -> Array {
    let element = match header.pixel_bits() {
        bits @ ..8 => {
            Element::Packed(Packing::new(bits, BitOrder::MsbFirst, 8).expect("1, 2 or 4"))
        }
        bits => Element::Bytes(bits / 8),
    };
    let (rows, cols) = (header.height as usize, header.width as usize);
    Array { axes: axes.clone(), ..Array::matrix(0, rows, cols, element) }
}
