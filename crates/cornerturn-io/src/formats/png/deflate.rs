//! Compresses filtered rows into IDAT chunks, on several threads.
//!
//! Compression takes far longer than all else. The rows are cut into blocks, each of which is
//! compressed alone with the bytes before it as its dictionary, and ends on a byte. Joined, they
//! are one zlib stream, which does not depend on the number of threads.

use std::io::Write;

use flate2::{Compress, Compression, FlushCompress};
use simd_adler32::Adler32;

use super::chunks;
use crate::engine::threads;
use crate::error::Error;
use crate::job::Job;

const BLOCK_BYTES: usize = 256 << 10;
/// How far back deflate can refer.
const WINDOW_BYTES: usize = 32 << 10;
/// What a thread holds: a block, its result, and a compressor.
const LANE_BYTES: usize = 1 << 20;
/// Deflate with that window, at the default level.
const ZLIB_HEADER: [u8; 2] = [0x78, 0x9c];

pub(super) struct Deflater<'a> {
    job: &'a Job<'a>,
    output: &'a mut dyn Write,
    /// The number of blocks that are compressed at once.
    lanes: usize,
    /// The end of what has been compressed, and then what has not.
    pending: Vec<u8>,
    history_bytes: usize,
    checksum: Adler32,
}

impl<'a> Deflater<'a> {
    /// A compressor for about `image_bytes`, which takes at most a quarter of the job's budget.
    pub(super) fn new(job: &'a Job, image_bytes: u64, output: &'a mut dyn Write) -> Deflater<'a> {
        let blocks = usize::try_from(image_bytes / BLOCK_BYTES as u64).unwrap_or(usize::MAX);
        let lanes = blocks.min(job.memory_bytes / 4 / LANE_BYTES).clamp(1, job.threads());
        let (pending, checksum) = (Vec::new(), Adler32::new());
        Deflater { job, output, lanes, pending, history_bytes: 0, checksum }
    }

    /// Its part of the budget. One lane is among the small buffers that the budget leaves out.
    pub(super) fn memory_bytes(&self) -> usize {
        (self.lanes - 1) * LANE_BYTES
    }

    pub(super) fn append(&mut self, mut bytes: &[u8]) -> Result<(), Error> {
        // A full batch waits for one more byte, so that the last is never empty.
        while bytes.len() > self.room_bytes() {
            let (fitting, rest) = bytes.split_at(self.room_bytes());
            self.pending.extend_from_slice(fitting);
            bytes = rest;
            self.send(false)?;
            self.pending.drain(..self.pending.len() - WINDOW_BYTES);
            self.history_bytes = WINDOW_BYTES;
        }
        self.pending.extend_from_slice(bytes);
        Ok(())
    }

    pub(super) fn finish(mut self) -> Result<(), Error> {
        self.send(true)
    }

    fn room_bytes(&self) -> usize {
        self.history_bytes + self.lanes * BLOCK_BYTES - self.pending.len()
    }

    fn send(&mut self, ends_stream: bool) -> Result<(), Error> {
        self.job.progress.check()?;
        let pending = &self.pending[..];
        self.checksum.write(&pending[self.history_bytes..]);
        let checksum = self.checksum.finish().to_be_bytes();
        let starts = (self.history_bytes..pending.len()).step_by(BLOCK_BYTES);
        let mut blocks: Vec<_> = starts.map(|start| (start, Vec::new())).collect();
        threads::each(&mut blocks, &|&mut (start, ref mut data)| {
            if start == 0 {
                data.extend(ZLIB_HEADER);
            }
            let end = pending.len().min(start + BLOCK_BYTES);
            let is_last = ends_stream && end == pending.len();
            let history = &pending[start.saturating_sub(WINDOW_BYTES)..start];
            compress(history, &pending[start..end], is_last, data);
            if is_last {
                data.extend(checksum);
            }
            Ok(())
        })?;
        blocks.iter().try_for_each(|(_, data)| chunks::write(self.output, *b"IDAT", data))
    }
}

fn compress(history: &[u8], block: &[u8], is_last: bool, data: &mut Vec<u8>) {
    let mut compressor = Compress::new(Compression::default(), false);
    compressor.set_dictionary(history).expect("a new raw stream takes any dictionary");
    let flush = if is_last { FlushCompress::Finish } else { FlushCompress::Sync };
    // Deflate is done when it stops with room to spare.
    loop {
        data.reserve(block.len() + block.len() / 8 + 64);
        let rest = &block[compressor.total_in() as usize..];
        compressor.compress_vec(rest, data, flush).expect("any bytes can be compressed");
        if data.len() < data.capacity() {
            return;
        }
    }
}
