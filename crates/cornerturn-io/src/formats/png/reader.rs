//! A file as the `png` crate reads it: one chunk after another, and each frame's inflated bytes.

use std::io::{BufRead, BufReader};

use png::chunk;
use png::{DecodeOptions, Decoded, DecodingError, Info, StreamingDecoder, UnfilterRegion};

use super::chunks::{CRC_BYTES, Chunk, PREFIX_BYTES, SIGNATURE};
use super::header::Header;
use crate::error::Error;
use crate::job::Job;
use crate::storage::input::{Cursor, Input};

/// The largest chunk that must be held whole. A camera's Exif profile has at most 64 KiB.
pub(super) const MOST_HELD_BYTES: usize = 4 << 20;
/// The crate inflates into a buffer of this size, and refers back to the last 32 KiB in it.
const BUFFER_BYTES: usize = 256 << 10;

pub(super) enum Item {
    /// A whole chunk that holds no pixels.
    Chunk(Chunk),
    /// An ancillary chunk with a wrong CRC, which viewers ignore.
    Damaged(Chunk),
    /// The start of an image's data, for [`Reader::inflate`]. It is in numbered fdAT chunks if it
    /// is a later frame of an animation.
    Frame { header: Header, is_numbered: bool },
    /// The IEND chunk.
    End(Chunk),
}

pub(super) struct Reader<'a> {
    job: &'a Job<'a>,
    input: &'a Input,
    stream: BufReader<Cursor<'a>>,
    decoder: StreamingDecoder,
    /// How much of the input the decoder has taken.
    offset_bytes: u64,
    /// The last chunk that has begun.
    chunk: Chunk,
    /// While the decoder is within an image's data: that image, and the size of its data so far.
    frame: Option<(Header, u64)>,
    has_had_frame: bool,
    buffer: Vec<u8>,
    region: UnfilterRegion,
    /// The buffer has been passed on up to here.
    taken_bytes: usize,
}

impl<'a> Reader<'a> {
    pub(super) fn new(job: &'a Job, input: &'a Input) -> Result<Reader<'a>, Error> {
        if !SIGNATURE.starts_with(&input.read(0, input.available(0, SIGNATURE.len()))?) {
            return Err(input.malformed("it does not start as a PNG file does"));
        }
        let mut options = DecodeOptions::default();
        options.set_ignore_adler32(false);
        // The crate would hold these whole, whatever their size.
        options.set_ignore_text_chunk(true);
        options.set_ignore_iccp_chunk(true);
        Ok(Reader {
            job,
            input,
            stream: input.reader(0),
            decoder: StreamingDecoder::new_with_options(options),
            offset_bytes: 0,
            chunk: Chunk { kind: chunk::IHDR, offset_bytes: 0, data_bytes: 0 },
            frame: None,
            has_had_frame: false,
            buffer: vec![0; BUFFER_BYTES],
            region: UnfilterRegion::default(),
            taken_bytes: 0,
        })
    }

    /// What the chunks so far have said. The first item must have been read.
    pub(super) fn info(&self) -> &Info<'static> {
        self.decoder.info().expect("the crate refuses any chunk before IHDR")
    }

    /// Skips what is left of the current frame's data.
    pub(super) fn next_item(&mut self) -> Result<Item, Error> {
        loop {
            return Ok(match self.step(false)? {
                Decoded::ChunkBegin(_, kind @ (chunk::IDAT | chunk::fdAT))
                    if self.frame.is_none() =>
                {
                    self.begin_frame(kind == chunk::fdAT)
                }
                _ if self.frame.is_some() => continue,
                Decoded::ChunkComplete(chunk::IEND) => return self.end(),
                // The crate also says this of a chunk that is repeated, misplaced or malformed.
                // Those are kept, since other viewers may obey them.
                Decoded::BadAncillaryChunk(_)
                    if !self.chunk.has_right_crc(self.job, self.input)? =>
                {
                    Item::Damaged(self.chunk)
                }
                Decoded::ChunkComplete(_)
                | Decoded::SkippedAncillaryChunk(_)
                | Decoded::BadAncillaryChunk(_) => Item::Chunk(self.chunk),
                _ => continue,
            });
        }
    }

    /// Fills `bytes` with the current frame's filtered rows.
    #[inline]
    pub(super) fn inflate(&mut self, bytes: &mut [u8]) -> Result<(), Error> {
        // A narrow image has millions of rows, and nearly all are in the buffer already.
        let Some(ready) = self.buffer[self.taken_bytes..self.region.filled].get(..bytes.len())
        else {
            return self.inflate_more(bytes);
        };
        bytes.copy_from_slice(ready);
        self.taken_bytes += bytes.len();
        Ok(())
    }

    fn inflate_more(&mut self, mut bytes: &mut [u8]) -> Result<(), Error> {
        while !bytes.is_empty() {
            if !self.has_more_data()? {
                return Err(self.input.malformed("its image data ends too soon"));
            }
            let ready = &self.buffer[self.taken_bytes..self.region.filled];
            let (front, rest) = bytes.split_at_mut(bytes.len().min(ready.len()));
            front.copy_from_slice(&ready[..front.len()]);
            self.taken_bytes += front.len();
            bytes = rest;
        }
        Ok(())
    }

    /// Whether the current frame has bytes left. If not, its checksum has been found right.
    pub(super) fn has_more_data(&mut self) -> Result<bool, Error> {
        while self.taken_bytes == self.region.filled && self.frame.is_some() {
            // All before `available` is of no more use to the decoder.
            let UnfilterRegion { available, filled } = self.region;
            if filled > BUFFER_BYTES / 4 * 3 {
                self.buffer.copy_within(available..filled, 0);
                self.region = UnfilterRegion { available: 0, filled: filled - available };
                self.taken_bytes = self.region.filled;
            }
            self.step(true)?;
        }
        Ok(self.taken_bytes < self.region.filled)
    }

    fn begin_frame(&mut self, is_numbered: bool) -> Item {
        let mut header = Header::of(self.info());
        if let Some(control) = self.info().frame_control.filter(|_| is_numbered) {
            (header.width, header.height) = (control.width, control.height);
        }
        (self.frame, self.has_had_frame) = (Some((header, self.chunk.data_bytes as u64)), true);
        (self.region, self.taken_bytes) = (UnfilterRegion::default(), 0);
        Item::Frame { header, is_numbered }
    }

    fn end(&self) -> Result<Item, Error> {
        if !self.has_had_frame {
            return Err(self.input.malformed("it has no IDAT chunk, and so no pixels"));
        }
        if Header::of(self.info()).has_palette() && self.info().palette.is_none() {
            return Err(self.input.malformed("its pixels are indices, and it has no PLTE chunk"));
        }
        Ok(Item::End(self.chunk))
    }

    /// Feeds the decoder up to its next event, and refuses what it would let pass.
    fn step(&mut self, inflates: bool) -> Result<Decoded, Error> {
        self.job.progress.check()?;
        let input = self.input;
        let bytes = self.stream.fill_buf().map_err(|cause| input.error(cause))?;
        if bytes.is_empty() {
            input.require(self.offset_bytes + PREFIX_BYTES + CRC_BYTES)?;
        }
        let mut inflated = self.region.as_buf(&mut self.buffer);
        let outcome = self.decoder.update(bytes, inflates.then_some(&mut inflated));
        let (count, event) = outcome.map_err(|cause| self.refusal(&cause))?;
        self.stream.consume(count);
        self.offset_bytes += count as u64;

        match event {
            Decoded::ChunkBegin(data_bytes, kind) => {
                let offset_bytes = self.offset_bytes - PREFIX_BYTES;
                self.chunk = Chunk { kind, offset_bytes, data_bytes: data_bytes as usize };
                self.check_chunk()?;
                self.frame.iter_mut().for_each(|(_, sum)| *sum += u64::from(data_bytes));
            }
            Decoded::ImageDataFlushed => {
                let check = |(header, data_bytes): (Header, u64)| header.check_size(data_bytes);
                self.frame.take().map_or(Ok(()), check).map_err(|why| input.malformed(why))?;
            }
            // Their names mark them as ancillary, but an animation cannot do without them.
            Decoded::BadAncillaryChunk(chunk::acTL | chunk::fcTL | chunk::fdAT) => {
                return Err(input.malformed(format!("{} is damaged or misplaced", self.chunk)));
            }
            _ => {}
        }
        Ok(event)
    }

    fn check_chunk(&self) -> Result<(), Error> {
        let chunk @ Chunk { kind, offset_bytes, data_bytes } = self.chunk;
        let reason = if !kind.0.iter().all(u8::is_ascii_alphabetic) {
            format!("it is damaged: no chunk starts at byte {offset_bytes}")
        } else if kind == chunk::eXIf && data_bytes > MOST_HELD_BYTES {
            format!("{chunk} has {data_bytes} bytes; the limit is {MOST_HELD_BYTES}")
        } else {
            return self.input.require(chunk.range().end);
        };
        Err(self.input.malformed(reason))
    }

    fn refusal(&self, cause: &DecodingError) -> Error {
        // The crate prints a chunk's name as a structure, with its flags.
        let mut cause = cause.to_string().replace("ChunkType { type: ", "");
        if let (Some(start), Some(end)) = (cause.find(", critical: "), cause.rfind('}')) {
            cause.replace_range(start..=end.max(start), "");
        }
        let (cause, Chunk { offset_bytes, .. }) = (cause.trim_end_matches('.'), self.chunk);
        self.input.malformed(match self.chunk.range().end {
            _ if offset_bytes == 0 => format!("bad PNG header: {cause}"),
            end if self.offset_bytes < end => format!("{} is damaged: {cause}", self.chunk),
            end => format!("it is damaged, or not standard PNG, at byte {end}: {cause}"),
        })
    }
}
