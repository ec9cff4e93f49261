//! One walk over a file's chunks, which finds every reason to refuse it short of bad image data.

use super::ancillary::Treatment;
use super::chunks::{Chunk, Chunks, SIGNATURE};
use super::header::Header;
use super::interlace;
use crate::error::Error;
use crate::job::Job;
use crate::size::ByteSize;
use crate::storage::input::Input;

/// An RGBA image of 131072x131072.
const MOST_IMAGE_BYTES: u64 = 64 << 30;
/// Deflate needs at least two bits for a match, and the longest has 258 bytes.
const MOST_EXPANSION: u64 = 258 * 4;

pub(super) struct Survey {
    pub(super) header: Header,
    /// Where the first IDAT chunk starts.
    pub(super) data_offset_bytes: u64,
    /// The data of all IDAT chunks together.
    pub(super) compressed_bytes: u64,
}

impl Survey {
    pub(super) fn of(job: &Job, input: &Input) -> Result<Survey, Error> {
        if !SIGNATURE.starts_with(&input.read(0, input.len().min(8) as usize)?) {
            return Err(input.malformed("it does not start as a PNG file does"));
        }
        let mut chunks = Chunks::new(job, input, SIGNATURE.len() as u64);
        let mut chunk = chunks.advance()?;
        let header = read_header(input, &mut chunks, chunk)?;
        let (mut first_data, mut compressed_bytes, mut has_palette) = (None, 0, false);
        while &chunk.kind != b"IEND" {
            let follows_data = &chunk.kind == b"IDAT";
            chunk = chunks.advance()?;
            match &chunk.kind {
                b"IHDR" => return Err(input.malformed("it has a second IHDR chunk")),
                b"IDAT" if first_data.is_some() && !follows_data => {
                    return Err(input.malformed("its IDAT chunks are not consecutive"));
                }
                b"IDAT" => {
                    first_data.get_or_insert(chunk.offset_bytes);
                    compressed_bytes += u64::from(chunk.data_bytes);
                }
                b"IEND" => chunks.check()?,
                kind => {
                    has_palette |= kind == b"PLTE";
                    match Treatment::of(chunk.kind).map_err(|why| input.malformed(why))? {
                        Treatment::Rewrite(rewrite) => _ = chunks.rewritten(rewrite)?,
                        Treatment::Copy | Treatment::Drop => chunks.check()?,
                    }
                }
            }
        }
        if input.len() > chunk.end_bytes() {
            return Err(input.malformed(format!(
                "{} bytes follow the image, and would be lost; to drop them, keep only the first \
                 {1}, as with `head -c {1}`",
                input.len() - chunk.end_bytes(),
                chunk.end_bytes()
            )));
        }
        if header.has_palette() && !has_palette {
            return Err(input.malformed("its pixels are indices, and it has no PLTE chunk"));
        }
        let data_offset_bytes =
            first_data.ok_or_else(|| input.malformed("it has no IDAT chunk, and so no pixels"))?;
        let survey = Survey { header, data_offset_bytes, compressed_bytes };
        survey.check_size().map_err(|reason| input.malformed(reason)).map(|()| survey)
    }

    fn check_size(&self) -> Result<(), String> {
        let Survey { header: header @ Header { width, height, .. }, compressed_bytes, .. } = *self;
        let promise = format!("its header promises {width} by {height} pixels");
        if header.image_bytes() > MOST_IMAGE_BYTES {
            return Err(format!("{promise}; the limit is {} decoded", ByteSize(MOST_IMAGE_BYTES)));
        }
        let with_filters = |image: Header| image.image_bytes() + u64::from(image.height);
        let inflated_bytes: u64 = interlace::stored(header).into_iter().map(with_filters).sum();
        if inflated_bytes.div_ceil(MOST_EXPANSION) > compressed_bytes {
            return Err(format!(
                "{promise}, which its {compressed_bytes} bytes of compressed data cannot hold"
            ));
        }
        Ok(())
    }
}

fn read_header(input: &Input, chunks: &mut Chunks, first: Chunk) -> Result<Header, Error> {
    if &first.kind != b"IHDR" {
        let kind = first.kind.escape_ascii();
        return Err(input.malformed(format!(
            "it does not start with an IHDR chunk but with {kind}; save it again as a standard PNG"
        )));
    }
    let bytes = chunks.data()?.try_into().map_err(|_| "it has the wrong length".into());
    bytes.and_then(Header::parse).map_err(|why| input.malformed(format!("bad PNG header: {why}")))
}
