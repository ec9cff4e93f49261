//! From the rows of the transposed image to filtered rows, which are ready to be compressed.

use std::io::{self, Write};
use std::mem;

use super::filter::Filter;
use super::header::Header;

/// A row longer than this is filtered in pieces of this size, which is whole pixels of every kind.
const PIECE_BYTES: usize = 768 << 10;
/// Rows shorter than this all get `Up`, which works even on a row of one pixel. A filter byte that
/// varies would make the file larger by more than the best filter makes it smaller.
const LEAST_ADAPTIVE_BYTES: u64 = 16;

/// Filters the rows that are written to it. It must be given whole rows in the end, and then holds
/// nothing back.
pub(super) struct Encoder<'a> {
    sink: &'a mut dyn Write,
    /// The filters to choose from for each row.
    filters: &'static [Filter],
    row_bytes: u64,
    /// A pixel's size, or 1 if it is smaller: how far to the left a filter looks.
    step_bytes: usize,
    /// How much of the current row came before this piece.
    done_bytes: u64,
    /// The pixel to the left of the current piece, or zeros, and the piece as far as it has come.
    piece: Vec<u8>,
    /// The row above, in the same form, if rows are single pieces. Otherwise no filter reads it.
    above: Vec<u8>,
    /// The piece as the best filter so far leaves it, and as the current one does.
    best: Vec<u8>,
    trial: Vec<u8>,
}

impl<'a> Encoder<'a> {
    pub(super) fn new(header: Header, sink: &'a mut dyn Write) -> Encoder<'a> {
        let (row_bytes, step_bytes) = (header.row_bytes(), header.step_bytes());
        let filters: &[Filter] = match row_bytes {
            // Differences of indices, or of bytes that hold several pixels, mean nothing.
            _ if header.has_palette() || header.pixel_bits() < 8 => &[Filter::None],
            ..LEAST_ADAPTIVE_BYTES => &[Filter::Up],
            // The row above is too long to keep, and this filter does not need it.
            _ if row_bytes > PIECE_BYTES as u64 => &[Filter::Sub],
            _ => &Filter::ALL,
        };
        let piece_bytes = row_bytes.min(PIECE_BYTES as u64) as usize;
        Encoder {
            sink,
            filters,
            row_bytes,
            step_bytes,
            done_bytes: 0,
            piece: vec![0; step_bytes],
            above: vec![0; step_bytes + piece_bytes],
            best: vec![0; piece_bytes],
            trial: vec![0; piece_bytes],
        }
    }

    /// Filters and passes on the piece, which is complete.
    fn send(&mut self, piece_bytes: usize) -> io::Result<()> {
        let mut chosen = (u32::MAX, Filter::None);
        for &filter in self.filters {
            let trial = &mut self.trial[..piece_bytes];
            filter.apply(self.step_bytes, &self.above, &self.piece, trial);
            let cost = if self.filters.len() > 1 { cost(trial) } else { 0 };
            if cost < chosen.0 {
                chosen = (cost, filter);
                mem::swap(&mut self.best, &mut self.trial);
            }
        }
        if self.done_bytes == 0 {
            self.sink.write_all(&[chosen.1 as u8])?;
        }
        self.sink.write_all(&self.best[..piece_bytes])?;

        self.done_bytes += piece_bytes as u64;
        if self.done_bytes < self.row_bytes {
            // This leaves the last pixel, which is to the left of the next piece.
            self.piece.drain(..piece_bytes);
            return Ok(());
        }
        if self.row_bytes <= PIECE_BYTES as u64 {
            mem::swap(&mut self.above, &mut self.piece);
        }
        self.done_bytes = 0;
        self.piece.clear();
        self.piece.resize(self.step_bytes, 0);
        Ok(())
    }
}

/// The specification's guess at how badly differences compress: their distance from zero.
fn cost(differences: &[u8]) -> u32 {
    // Sums of 16 bits vectorise better, and hold 256 distances.
    let distance = |&byte: &u8| u16::from((byte as i8).unsigned_abs());
    differences.chunks(256).map(|run| u32::from(run.iter().map(distance).sum::<u16>())).sum()
}

impl Write for Encoder<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let piece_bytes = (self.row_bytes - self.done_bytes).min(PIECE_BYTES as u64) as usize;
        let missing_bytes = self.step_bytes + piece_bytes - self.piece.len();
        let count = bytes.len().min(missing_bytes);
        self.piece.extend_from_slice(&bytes[..count]);
        if count == missing_bytes {
            self.send(piece_bytes)?;
        }
        Ok(count)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.sink.flush()
    }
}
