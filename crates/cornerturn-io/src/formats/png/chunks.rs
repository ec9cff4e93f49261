//! Copying and writing chunks: a length, four letters, the data, and a CRC of the last two.

use std::fmt;
use std::io::{self, Write};
use std::ops::Range;

use flate2::{Crc, CrcWriter};
use png::chunk::{ChunkType, IDAT, fdAT};

use crate::error::Error;
use crate::job::Job;
use crate::storage::input::Input;

pub(super) const SIGNATURE: &[u8] = b"\x89PNG\r\n\x1a\n";
const LENGTH_BYTES: u64 = 4;
/// The length and the four letters.
pub(super) const PREFIX_BYTES: u64 = LENGTH_BYTES + 4;
pub(super) const CRC_BYTES: u64 = 4;
/// PNG's limit for the data of one chunk.
const MOST_DATA_BYTES: usize = i32::MAX as usize;
const PIECE_BYTES: usize = 128 << 10;

/// A chunk of the input.
#[derive(Clone, Copy)]
pub(super) struct Chunk {
    pub(super) kind: ChunkType,
    /// Where its length is, which comes first.
    pub(super) offset_bytes: u64,
    pub(super) data_bytes: usize,
}

impl Chunk {
    pub(super) fn range(self) -> Range<u64> {
        self.offset_bytes..self.offset_bytes + PREFIX_BYTES + self.data_bytes as u64 + CRC_BYTES
    }

    pub(super) fn data(self, input: &Input) -> Result<Vec<u8>, Error> {
        self.first_bytes(input, usize::MAX)
    }

    pub(super) fn first_bytes(self, input: &Input, most_bytes: usize) -> Result<Vec<u8>, Error> {
        input.read(self.offset_bytes + PREFIX_BYTES, self.data_bytes.min(most_bytes))
    }

    pub(super) fn has_right_crc(self, job: &Job, input: &Input) -> Result<bool, Error> {
        let (mut sink, crc_at) = (CrcWriter::new(io::sink()), self.range().end - CRC_BYTES);
        copy(job, input, self.offset_bytes + LENGTH_BYTES..crc_at, &mut sink)?;
        Ok(input.read(crc_at, CRC_BYTES as usize)? == sink.crc().sum().to_be_bytes())
    }

    /// Tells the user that the output lacks this chunk.
    pub(super) fn note_left_out(self, job: &Job, input: &Input, reason: &str) {
        let name = self.kind.0.escape_ascii();
        job.note(input.path(), format!("its {name} chunk is left out: {reason}"));
    }
}

impl fmt::Display for Chunk {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "the {} chunk at byte {}", self.kind.0.escape_ascii(), self.offset_bytes)
    }
}

/// Copies bytes of the input in pieces, since a chunk may have 2 GiB.
pub(super) fn copy(
    job: &Job,
    input: &Input,
    range: Range<u64>,
    sink: &mut dyn Write,
) -> Result<(), Error> {
    range.clone().step_by(PIECE_BYTES).try_for_each(|start| {
        job.progress.check()?;
        let piece = input.read(start, (range.end - start).min(PIECE_BYTES as u64) as usize)?;
        sink.write_all(&piece).map_err(Error::from_io)
    })
}

/// Writes a chunk whose data is these parts, joined.
pub(super) fn write(output: &mut dyn Write, kind: ChunkType, parts: &[&[u8]]) -> Result<(), Error> {
    let data_bytes: usize = parts.iter().map(|part| part.len()).sum();
    assert!(data_bytes <= MOST_DATA_BYTES, "metadata has limits, and image data comes in pieces");
    let mut put = |bytes: &[u8]| output.write_all(bytes).map_err(Error::from_io);
    let mut crc = Crc::new();
    put(&(data_bytes as u32).to_be_bytes())?;
    for part in [&kind.0[..]].iter().chain(parts) {
        crc.update(part);
        put(part)?;
    }
    put(&crc.sum().to_be_bytes())
}

/// The two 32-bit numbers that `data` starts with, such as a width and a height, or an x and a y.
pub(super) fn pair(data: &[u8]) -> [u32; 2] {
    let numbers = data.as_chunks().0;
    [numbers[0], numbers[1]].map(u32::from_be_bytes)
}

/// Replaces them.
pub(super) fn set_pair(data: &mut [u8], pair: [u32; 2]) {
    data[..8].copy_from_slice(pair.map(u32::to_be_bytes).as_flattened());
}

/// The number for an animation's next chunk.
pub(super) fn next_number(sequence: &mut u32) -> [u8; 4] {
    std::mem::replace(sequence, sequence.wrapping_add(1)).to_be_bytes()
}

/// Makes a chunk of image data from each write.
pub(super) struct DataWriter<'a> {
    pub(super) output: &'a mut dyn Write,
    /// The later frames of an animation go in numbered fdAT chunks, and not in IDAT chunks.
    pub(super) sequence: Option<&'a mut u32>,
}

impl Write for DataWriter<'_> {
    fn write(&mut self, data: &[u8]) -> io::Result<usize> {
        let outcome = match &mut self.sequence {
            None => self::write(self.output, IDAT, &[data]),
            Some(sequence) => self::write(self.output, fdAT, &[&next_number(sequence), data]),
        };
        outcome.map(|()| data.len()).map_err(Error::into_io)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.output.flush()
    }
}
