//! From a frame's filtered rows to its rows of pixels.

use std::mem;

use super::filter::Filter;
use super::header::Header;
use super::interlace;
use super::reader::Reader;
use crate::error::Error;
use crate::formats::decoded::Decoded;
use crate::job::Job;
use crate::storage::input::Input;

/// Longer rows are decoded in pieces of this size, which is whole pixels of every kind.
const PIECE_BYTES: usize = 96 << 10;

/// The rows of the frame that `reader` has just come to, each padded to a byte.
pub(super) fn rows(
    job: &Job,
    input: &Input,
    reader: &mut Reader,
    header: Header,
) -> Result<Input, Error> {
    let images = interlace::stored_images(header);
    let stored_bytes = images.iter().map(|image| image.image_bytes()).sum();
    job.progress.begin("decoding", stored_bytes);
    let mut stored = Decoded::new(job, input, stored_bytes)?;
    for image in images {
        unfilter(job, input, reader, image, &mut stored)?;
    }
    if reader.has_more_data()? {
        let reason = "its image data goes on after the last row, and the rest would be lost";
        return Err(input.malformed(reason));
    }
    let stored = stored.into_input()?;
    if header.interlaced { interlace::merge(job, &stored, header) } else { Ok(stored) }
}

/// Appends the rows of the next image in the frame's data.
fn unfilter(
    job: &Job,
    input: &Input,
    reader: &mut Reader,
    image: Header,
    rows: &mut Decoded,
) -> Result<(), Error> {
    let (row_bytes, step_bytes) = (image.row_bytes(), image.step_bytes());
    let is_long = row_bytes > PIECE_BYTES as u64;
    let piece_bytes =
        |offset_bytes: u64| (row_bytes - offset_bytes).min(PIECE_BYTES as u64) as usize;
    // Each holds the pixel to the left of a piece, and then the piece.
    let [mut above, mut row] = [(); 2].map(|()| vec![0; step_bytes + piece_bytes(0)]);
    for y in 0..image.height {
        let mut code = 0;
        reader.inflate(std::slice::from_mut(&mut code))?;
        let filter = Filter::ALL.get(usize::from(code)).ok_or_else(|| {
            input.malformed(format!("it is damaged: a row has the unknown filter {code}"))
        })?;
        for offset_bytes in (0..row_bytes).step_by(PIECE_BYTES) {
            let end = step_bytes + piece_bytes(offset_bytes);
            if is_long {
                for buffer in [&mut above, &mut row] {
                    match offset_bytes {
                        0 => buffer[..step_bytes].fill(0),
                        _ => buffer.copy_within(PIECE_BYTES.., 0),
                    }
                }
                // A long row is not held, so its pieces are read back from where they were put.
                if y > 0 {
                    rows.read_back(row_bytes, &mut above[step_bytes..end])?;
                }
            }
            reader.inflate(&mut row[step_bytes..end])?;
            filter.undo(step_bytes, &above[..end], &mut row[..end]);
            rows.append(&row[step_bytes..end])?;
            job.progress.advance((end - step_bytes) as u64)?;
        }
        if !is_long {
            mem::swap(&mut above, &mut row);
        }
    }
    Ok(())
}
