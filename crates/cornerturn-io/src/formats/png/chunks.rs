//! Reading and writing chunks: a length, four letters, the data, and a CRC of the last two.

use std::fmt;
use std::io::{self, BufReader, Read, Write};

use flate2::Crc;

use super::ancillary::Rewrite;
use crate::error::Error;
use crate::job::Job;
use crate::storage::input::{Cursor, Input};

pub(super) const SIGNATURE: &[u8] = b"\x89PNG\r\n\x1a\n";
/// All of a chunk but its data.
const FRAME_BYTES: u64 = 12;
/// The largest chunk that is held whole. A camera's Exif profile has at most 64 KiB.
const MOST_HELD_BYTES: u32 = 4 << 20;

#[derive(Clone, Copy, Default)]
pub(super) struct Chunk {
    pub(super) kind: [u8; 4],
    pub(super) offset_bytes: u64,
    pub(super) data_bytes: u32,
}

impl Chunk {
    pub(super) fn end_bytes(self) -> u64 {
        self.offset_bytes + FRAME_BYTES + u64::from(self.data_bytes)
    }
}

impl fmt::Display for Chunk {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "the {} chunk at byte {}", self.kind.escape_ascii(), self.offset_bytes)
    }
}

/// Walks along a file's chunks. Data that is read to its end is checked against its CRC.
pub(super) struct Chunks<'a> {
    job: &'a Job<'a>,
    input: &'a Input,
    reader: BufReader<Cursor<'a>>,
    chunk: Chunk,
    next_offset_bytes: u64,
    /// How much of the current chunk is unread, its CRC included.
    left_bytes: u64,
    crc: Crc,
}

impl<'a> Chunks<'a> {
    /// A walk from the chunk at this offset.
    pub(super) fn new(job: &'a Job, input: &'a Input, offset_bytes: u64) -> Chunks<'a> {
        let (reader, chunk, crc) = (input.reader(offset_bytes), Chunk::default(), Crc::new());
        Chunks { job, input, reader, chunk, next_offset_bytes: offset_bytes, left_bytes: 0, crc }
    }

    /// Moves to the next chunk, all of which is within the file.
    pub(super) fn advance(&mut self) -> Result<Chunk, Error> {
        self.job.progress.check()?;
        let (input, offset_bytes) = (self.input, self.next_offset_bytes);
        input.require(offset_bytes + 8)?;
        self.reader.seek_relative(self.left_bytes as i64).map_err(|cause| input.error(cause))?;
        let (data_bytes, kind) = (u32::from_be_bytes(self.word()?), self.word()?);
        if !kind.iter().all(u8::is_ascii_alphabetic) {
            let reason = format!("it is damaged: no chunk starts at byte {offset_bytes}");
            return Err(input.malformed(reason));
        }
        self.chunk = Chunk { kind, offset_bytes, data_bytes };
        self.next_offset_bytes = self.chunk.end_bytes();
        self.left_bytes = u64::from(data_bytes) + 4;
        self.crc.reset();
        self.crc.update(&kind);
        input.require(self.next_offset_bytes).map(|()| self.chunk)
    }

    /// Fills `bytes` with the current chunk's data, or with as much as is left.
    pub(super) fn read(&mut self, bytes: &mut [u8]) -> Result<usize, Error> {
        let count = self.left_bytes.saturating_sub(4).min(bytes.len() as u64) as usize;
        self.reader.read_exact(&mut bytes[..count]).map_err(|cause| self.input.error(cause))?;
        self.crc.update(&bytes[..count]);
        self.left_bytes -= count as u64;
        if self.left_bytes == 4 {
            self.left_bytes = 0;
            if u32::from_be_bytes(self.word()?) != self.crc.sum() {
                let reason = format!("{} is damaged: its CRC is wrong", self.chunk);
                return Err(self.input.malformed(reason));
            }
        }
        Ok(count)
    }

    /// Checks the current chunk's CRC.
    pub(super) fn check(&mut self) -> Result<(), Error> {
        self.copy(&mut io::sink())
    }

    /// Writes the current chunk as it is, in pieces.
    pub(super) fn copy(&mut self, output: &mut dyn Write) -> Result<(), Error> {
        let mut write = |bytes: &[u8]| output.write_all(bytes).map_err(Error::from_io);
        write(&self.chunk.data_bytes.to_be_bytes())?;
        write(&self.chunk.kind)?;
        let mut piece = [0; 1024];
        while let count @ 1.. = self.read(&mut piece)? {
            self.job.progress.check()?;
            write(&piece[..count])?;
        }
        write(&self.crc.sum().to_be_bytes())
    }

    /// All of the current chunk's data.
    pub(super) fn data(&mut self) -> Result<Vec<u8>, Error> {
        let Chunk { data_bytes, .. } = self.chunk;
        if data_bytes > MOST_HELD_BYTES {
            return Err(self.input.malformed(format!(
                "{} has {data_bytes} bytes; the limit is {MOST_HELD_BYTES}",
                self.chunk
            )));
        }
        let mut data = vec![0; data_bytes as usize];
        self.read(&mut data).map(|_| data)
    }

    /// The current chunk's data, as `rewrite` leaves it.
    pub(super) fn rewritten(&mut self, rewrite: Rewrite) -> Result<Vec<u8>, Error> {
        let mut data = self.data()?;
        let malformed = || self.input.malformed(format!("{} is malformed", self.chunk));
        rewrite(&mut data).ok_or_else(malformed).map(|()| data)
    }

    fn word(&mut self) -> Result<[u8; 4], Error> {
        let mut word = [0; 4];
        self.reader.read_exact(&mut word).map_err(|cause| self.input.error(cause))?;
        Ok(word)
    }
}

pub(super) fn write(output: &mut dyn Write, kind: [u8; 4], data: &[u8]) -> Result<(), Error> {
    let mut crc = Crc::new();
    crc.update(&kind);
    crc.update(data);
    let parts = [&(data.len() as u32).to_be_bytes(), &kind, data, &crc.sum().to_be_bytes()];
    parts.into_iter().try_for_each(|part| output.write_all(part)).map_err(Error::from_io)
}
