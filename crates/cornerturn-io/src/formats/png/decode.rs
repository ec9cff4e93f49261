//! From a file's IDAT chunks to its rows of pixels.

use std::io::{self, BufRead, BufReader, Read};
use std::mem;

use flate2::read::ZlibDecoder;

use super::chunks::Chunks;
use super::filter::Filter;
use super::header::Header;
use super::interlace;
use super::survey::Survey;
use crate::error::Error;
use crate::formats::decoded::Decoded;
use crate::job::Job;
use crate::storage::input::Input;

/// Longer rows are decoded in pieces of this size, which is whole pixels of every kind.
const PIECE_BYTES: usize = 96 << 10;

/// The image's rows, each padded to a byte.
pub(super) fn rows(job: &Job, input: &Input, survey: &Survey) -> Result<Input, Error> {
    let images = interlace::stored(survey.header);
    let stored_bytes = images.iter().map(|image| image.image_bytes()).sum();
    job.progress.begin("decoding", stored_bytes);
    let mut stored = Decoded::new(job, input, stored_bytes)?;
    let chunks = Chunks::new(job, input, survey.data_offset_bytes);
    let data = ImageData { chunks, left_bytes: survey.compressed_bytes };
    let mut decoder = Decoder { job, input, stream: BufReader::new(ZlibDecoder::new(data)) };
    for image in images {
        decoder.unfilter(image, &mut stored)?;
    }
    decoder.finish(survey.compressed_bytes)?;
    let stored = stored.into_input()?;
    if survey.header.interlaced {
        interlace::merge(job, &stored, survey.header)
    } else {
        Ok(stored)
    }
}

/// The data of consecutive IDAT chunks, which is one zlib stream.
struct ImageData<'a> {
    chunks: Chunks<'a>,
    left_bytes: u64,
}

impl Read for ImageData<'_> {
    fn read(&mut self, bytes: &mut [u8]) -> io::Result<usize> {
        loop {
            let count = self.chunks.read(bytes).map_err(Error::into_io)?;
            self.left_bytes = self.left_bytes.saturating_sub(count as u64);
            if count > 0 || bytes.is_empty() || self.left_bytes == 0 {
                return Ok(count);
            }
            self.chunks.advance().map_err(Error::into_io)?;
        }
    }
}

struct Decoder<'a> {
    job: &'a Job<'a>,
    input: &'a Input,
    stream: BufReader<ZlibDecoder<ImageData<'a>>>,
}

impl Decoder<'_> {
    /// Appends the rows of the next image in the stream.
    fn unfilter(&mut self, image: Header, rows: &mut Decoded) -> Result<(), Error> {
        let (row_bytes, step_bytes) = (image.row_bytes(), image.step_bytes());
        let piece_bytes = row_bytes.min(PIECE_BYTES as u64) as usize;
        let is_long = row_bytes > PIECE_BYTES as u64;
        let [mut above, mut row] = [(); 2].map(|()| vec![0; step_bytes + piece_bytes]);
        // `above` cannot hold all of a long row for the next one.
        let mut long_above: Option<Input> = None;
        for _ in 0..image.height {
            let filter = self.filter()?;
            let copy = is_long.then(|| Decoded::new(self.job, self.input, row_bytes));
            let mut copy = copy.transpose()?;
            for offset_bytes in (0..row_bytes).step_by(PIECE_BYTES) {
                let end = step_bytes + (row_bytes - offset_bytes).min(PIECE_BYTES as u64) as usize;
                if offset_bytes > 0 {
                    above.copy_within(piece_bytes.., 0);
                    row.copy_within(piece_bytes.., 0);
                }
                if let Some(long_above) = &long_above {
                    long_above.read_at(offset_bytes, &mut above[step_bytes..end])?;
                }
                self.read(&mut row[step_bytes..end])?;
                filter.undo(step_bytes, &above[..end], &mut row[..end]);
                rows.append(&row[step_bytes..end])?;
                if let Some(copy) = &mut copy {
                    copy.append(&row[step_bytes..end])?;
                }
                self.job.progress.advance((end - step_bytes) as u64)?;
            }
            match copy {
                None => mem::swap(&mut above, &mut row),
                Some(copy) => {
                    long_above = Some(copy.into_input()?);
                    above[..step_bytes].fill(0);
                    row[..step_bytes].fill(0);
                }
            }
        }
        Ok(())
    }

    fn filter(&mut self) -> Result<Filter, Error> {
        let mut code = [0];
        self.read(&mut code)?;
        Filter::ALL.get(usize::from(code[0])).copied().ok_or_else(|| {
            let code = code[0];
            self.input.malformed(format!("it is damaged: a row has the unknown filter {code}"))
        })
    }

    fn read(&mut self, bytes: &mut [u8]) -> Result<(), Error> {
        self.stream.read_exact(bytes).map_err(|cause| fault(self.input, cause))
    }

    /// Reaches the stream's checksum, and checks that nothing is left over.
    fn finish(mut self, compressed_bytes: u64) -> Result<(), Error> {
        let has_more =
            !self.stream.fill_buf().map_err(|cause| fault(self.input, cause))?.is_empty();
        if has_more || self.stream.get_ref().total_in() < compressed_bytes {
            return Err(self.input.malformed(
                "its image data goes on after the last row, and the rest would be lost",
            ));
        }
        Ok(())
    }
}

fn fault(input: &Input, cause: io::Error) -> Error {
    Error::from_io_or(cause, |cause| match cause.kind() {
        io::ErrorKind::UnexpectedEof => input.malformed("its image data ends too soon"),
        _ => input.malformed(format!("its image data is damaged: {cause}")),
    })
}
