//! `png_rows INPUT OUTPUT` decodes a still PNG image and encodes it again, one row at a time, with
//! the `png` crate's own reader and writer. No transpose that is built on those can take less time
//! or memory, so `benchmarks/png_files.py` times it beside ours.

use std::error::Error;
use std::fs::File;
use std::io::{BufReader, BufWriter, Write};

fn main() -> Result<(), Box<dyn Error>> {
    let [_, input, output] = &std::env::args().collect::<Vec<_>>()[..] else {
        return Err("usage: png_rows INPUT OUTPUT".into());
    };
    let (input, output) = (BufReader::new(File::open(input)?), File::create(output)?);
    let limits = png::Limits { bytes: usize::MAX };
    let mut reader = png::Decoder::new_with_limits(input, limits).read_info()?;
    let mut encoder = png::Encoder::with_info(BufWriter::new(&output), reader.info().clone())?;
    encoder.set_compression(png::Compression::Balanced);
    let mut writer = encoder.write_header()?;
    let mut rows = writer.stream_writer()?;
    while let Some(row) = reader.next_row()? {
        rows.write_all(row.data())?;
    }
    rows.finish()?;
    writer.finish()?;
    Ok(output.sync_all()?)
}
