//! Deflate on several threads, for gzip and PNG.
//!
//! The data is cut into pieces of a fixed size. Each is compressed alone, with the bytes before it
//! as its dictionary, and ends on a whole byte. Joined in order they are one ordinary stream, whose
//! bytes depend neither on the number of threads nor on the sizes of the writes.

use std::collections::VecDeque;
use std::io::{self, Write};
use std::sync::Arc;
use std::thread::{self, JoinHandle};
use std::{mem, panic};

use cornerturn::backend::with_signals_blocked;
use flate2::{Compress, Compression, Crc, FlushCompress};
use simd_adler32::Adler32;

use crate::error::Error;
use crate::job::Job;
use crate::progress::Progress;

const PIECE_BYTES: usize = 256 << 10;
/// How far back deflate can refer.
const WINDOW_BYTES: usize = 32 << 10;
/// What a worker takes: a compressor, and a piece before and after compression.
const WORKER_BYTES: usize = 2 << 20;
/// So many workers are among the small buffers that the budget leaves out.
const UNCOUNTED_WORKERS: usize = 2;
/// The other workers take at most this fraction of the budget.
const BUDGET_SHARE: usize = 4;

/// What comes before and after the deflate stream.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Framing {
    Zlib,
    Gzip,
}

impl Framing {
    fn header(self) -> &'static [u8] {
        match self {
            // A window of 32 KiB, and the default level.
            Framing::Zlib => b"\x78\x9c",
            // No name, time or system, so that the same data always gives the same file.
            Framing::Gzip => b"\x1f\x8b\x08\0\0\0\0\0\0\xff",
        }
    }
}

/// Compresses what is written to it. Each piece goes to the sink in one call of `write_all`.
///
/// Dropping it writes nothing more, so a failed stream gets no trailer to make it look whole.
pub(crate) struct Deflater<W> {
    sink: W,
    framing: Framing,
    progress: Progress,
    crc: Crc,
    adler: Adler32,
    piece: Piece,
    workers: usize,
    /// The workers whose results have yet to go to the sink, oldest first.
    queue: VecDeque<JoinHandle<Vec<u8>>>,
}

impl<W: Write> Deflater<W> {
    /// A compressor that works on the calling thread, unless it is [given](Self::share) more.
    pub(crate) fn new(sink: W, framing: Framing, progress: &Progress) -> Deflater<W> {
        Deflater {
            sink,
            framing,
            progress: progress.clone(),
            crc: Crc::new(),
            adler: Adler32::new(),
            piece: Piece { header: framing.header(), ..Piece::default() },
            workers: 1,
            queue: VecDeque::new(),
        }
    }

    /// Takes as many of the job's threads as its budget has room for, and returns the job with what
    /// is left of the budget.
    pub(crate) fn share<'a>(&mut self, job: &Job<'a>) -> Job<'a> {
        let affordable = UNCOUNTED_WORKERS + job.memory_bytes / BUDGET_SHARE / WORKER_BYTES;
        self.workers = job.threads().min(affordable);
        let taken_bytes = self.workers.saturating_sub(UNCOUNTED_WORKERS) * WORKER_BYTES;
        job.with_memory(job.memory_bytes - taken_bytes)
    }

    pub(crate) fn sink(&self) -> &W {
        &self.sink
    }

    /// Ends the stream.
    pub(crate) fn finish(mut self) -> io::Result<W> {
        let mut last = self.piece.compress(FlushCompress::Finish);
        match self.framing {
            Framing::Zlib => last.extend(self.adler.finish().to_be_bytes()),
            Framing::Gzip => {
                last.extend([self.crc.sum(), self.crc.amount()].map(u32::to_le_bytes).concat());
            }
        }
        self.wait_for_all_but(0)?;
        self.sink.write_all(&last).map(|()| self.sink)
    }

    /// Has the current piece compressed, and starts the next.
    ///
    /// Each piece gets a new thread, which costs little beside compressing it. In a thread that
    /// lasted, glibc's allocator would come to hold megabytes of the compressors that it had freed.
    fn submit(&mut self) -> io::Result<()> {
        self.progress.check().map_err(Error::into_io)?;
        let next = self.piece.successor();
        let piece = Arc::new(mem::replace(&mut self.piece, next));
        if self.workers > 1 {
            self.wait_for_all_but(self.workers - 1)?;
            let piece = Arc::clone(&piece);
            let work = move || piece.compress(FlushCompress::Sync);
            let builder = thread::Builder::new().name("cornerturn-zlib".into());
            if let Ok(worker) = with_signals_blocked(|| builder.spawn(work)) {
                self.queue.push_back(worker);
                return Ok(());
            }
        }
        // With one worker, or where no thread can be made, the writer compresses.
        self.wait_for_all_but(0)?;
        self.sink.write_all(&piece.compress(FlushCompress::Sync))
    }

    /// Waits for the oldest workers and writes their results, until at most `workers` are left.
    fn wait_for_all_but(&mut self, workers: usize) -> io::Result<()> {
        let excess = self.queue.len().saturating_sub(workers);
        self.queue.drain(..excess).try_for_each(|worker| {
            let result = worker.join().unwrap_or_else(|payload| panic::resume_unwind(payload));
            self.sink.write_all(&result)
        })
    }
}

impl<W: Write> Write for Deflater<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        // A full piece waits until more comes, since the last one must be compressed differently.
        if self.piece.room_bytes() == 0 && !bytes.is_empty() {
            self.submit()?;
        }
        let bytes = &bytes[..bytes.len().min(self.piece.room_bytes())];
        self.piece.bytes.extend_from_slice(bytes);
        match self.framing {
            Framing::Zlib => self.adler.write(bytes),
            Framing::Gzip => self.crc.update(bytes),
        }
        Ok(bytes.len())
    }

    /// Does nothing, since ending a piece early would change the stream.
    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

#[derive(Default)]
struct Piece {
    /// The stream's header, if this is its first piece.
    header: &'static [u8],
    /// The dictionary, and then the data.
    bytes: Vec<u8>,
    dictionary_bytes: usize,
}

impl Piece {
    fn room_bytes(&self) -> usize {
        self.dictionary_bytes + PIECE_BYTES - self.bytes.len()
    }

    /// The empty piece that follows this full one.
    fn successor(&self) -> Piece {
        let mut bytes = Vec::with_capacity(WINDOW_BYTES + PIECE_BYTES);
        bytes.extend_from_slice(&self.bytes[self.bytes.len() - WINDOW_BYTES..]);
        Piece { header: &[], bytes, dictionary_bytes: WINDOW_BYTES }
    }

    fn compress(&self, ending: FlushCompress) -> Vec<u8> {
        let (dictionary, data) = self.bytes.split_at(self.dictionary_bytes);
        let mut compressor = Compress::new(Compression::default(), false);
        compressor.set_dictionary(dictionary).expect("a new raw stream takes any dictionary");
        let mut result = self.header.to_vec();
        // The compressor is done when it stops with room to spare.
        loop {
            result.reserve(data.len() + data.len() / 8 + 64);
            let rest = &data[compressor.total_in() as usize..];
            compressor
                .compress_vec(rest, &mut result, ending)
                .expect("any bytes can be compressed");
            if result.len() < result.capacity() {
                return result;
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use std::io::Read;

    use flate2::read::{GzDecoder, ZlibDecoder};

    use super::*;

    fn deflated(data: &[u8], framing: Framing, workers: usize, write_bytes: usize) -> Vec<u8> {
        let mut deflater =
            Deflater { workers, ..Deflater::new(Vec::new(), framing, &Progress::new()) };
        data.chunks(write_bytes).for_each(|bytes| deflater.write_all(bytes).unwrap());
        deflater.finish().unwrap()
    }

    #[test]
    fn the_stream_is_whole_and_the_same_for_any_workers_and_writes() {
        // Noise with a short period compresses only if each piece refers to the one before.
        let period = (0..10_007_u32).map(|i| (i * i).wrapping_mul(0x9e37_79b9).to_be_bytes()[0]);
        for len in [0, 1, PIECE_BYTES, PIECE_BYTES + 1, 12 * PIECE_BYTES] {
            let data: Vec<u8> = period.clone().cycle().take(len).collect();
            for framing in [Framing::Zlib, Framing::Gzip] {
                let stream = deflated(&data, framing, 1, usize::MAX);
                let mut inflated = Vec::new();
                match framing {
                    Framing::Zlib => ZlibDecoder::new(&stream[..]).read_to_end(&mut inflated),
                    Framing::Gzip => GzDecoder::new(&stream[..]).read_to_end(&mut inflated),
                }
                .unwrap();
                assert!(inflated == data);
                assert!(stream.len() < 11_000 + len / 50);
                assert!(deflated(&data, framing, 5, 999) == stream);
            }
        }
    }
}
