//! Plain rasters, from text to samples and back. Samples of two bytes are big-endian.

use std::io::{self, Write};

use super::header::{Header, Kind};
use super::scanner::Scanner;
use crate::error::Error;

const BATCH_SAMPLES: usize = 16 << 10;
/// The format's limit.
const LINE_BYTES: usize = 70;

/// Reads a raster, and gives it to `take` in batches.
pub(super) fn parse(
    scanner: &mut Scanner,
    header: &Header,
    mut take: impl FnMut(&[u8]) -> Result<(), Error>,
) -> Result<(), Error> {
    let mut batch = Vec::new();
    for done in (0..header.samples()).step_by(BATCH_SAMPLES) {
        batch.clear();
        let count = (header.samples() - done).min(BATCH_SAMPLES as u64) as usize;
        if header.kind == Kind::Bitmap {
            scanner.bits(&mut batch, count)?;
        } else {
            for _ in 0..count {
                let [_, _, high, low] = scanner.number("a sample", header.maxval)?.to_be_bytes();
                if header.sample_bytes() == 2 {
                    batch.push(high);
                }
                batch.push(low);
            }
        }
        take(&batch)?;
    }
    Ok(())
}

/// Writes the samples that it is given as text. Each row starts a line.
pub(super) struct Printer<'a> {
    output: &'a mut dyn Write,
    header: Header,
    text: Vec<u8>,
    line_bytes: usize,
    /// How many samples the current row still lacks.
    left_samples: u64,
    /// The first byte of a sample, until its second comes.
    high: Option<u8>,
}

impl<'a> Printer<'a> {
    pub(super) fn new(header: Header, output: &'a mut dyn Write) -> Printer<'a> {
        let left_samples = header.row_samples();
        Printer { output, header, text: Vec::new(), line_bytes: 0, left_samples, high: None }
    }

    /// Prints as many of `bits` as belong on this line, and returns the rest.
    fn print_bits<'b>(&mut self, bits: &'b [u8]) -> &'b [u8] {
        if self.line_bytes == LINE_BYTES {
            self.end_line();
        }
        let room = self.left_samples.min((LINE_BYTES - self.line_bytes) as u64) as usize;
        let (line, rest) = bits.split_at(room.min(bits.len()));
        self.text.extend(line.iter().map(|bit| bit + b'0'));
        self.line_bytes += line.len();
        self.count(line.len() as u64);
        rest
    }

    fn print_number(&mut self, sample: u16) {
        let digits = sample.checked_ilog10().unwrap_or(0) as usize + 1;
        if self.line_bytes + 1 + digits > LINE_BYTES {
            self.end_line();
        } else if self.line_bytes > 0 {
            self.text.push(b' ');
            self.line_bytes += 1;
        }
        // Eight bytes are copied without a call, and those after the digits are taken back.
        let places = [10_000, 1_000, 100, 10, 1].map(|place| u64::from(sample / place % 10));
        let padded = places.iter().rfold(0, |all, digit| all << 8 | (digit + u64::from(b'0')));
        self.text.extend_from_slice(&(padded >> (8 * (places.len() - digits))).to_le_bytes());
        self.text.truncate(self.text.len() - 8 + digits);
        self.line_bytes += digits;
        self.count(1);
    }

    fn count(&mut self, samples: u64) {
        self.left_samples -= samples;
        if self.left_samples == 0 {
            self.left_samples = self.header.row_samples();
            self.end_line();
        }
    }

    fn end_line(&mut self) {
        self.text.push(b'\n');
        self.line_bytes = 0;
    }
}

impl Write for Printer<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let batch = &bytes[..bytes.len().min(BATCH_SAMPLES)];
        self.text.clear();
        if self.header.kind == Kind::Bitmap {
            let mut rest = batch;
            while !rest.is_empty() {
                rest = self.print_bits(rest);
            }
        } else {
            for &byte in batch {
                match self.high.take() {
                    None if self.header.sample_bytes() == 2 => self.high = Some(byte),
                    high => self.print_number(u16::from_be_bytes([high.unwrap_or(0), byte])),
                }
            }
        }
        self.output.write_all(&self.text).map(|()| batch.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.output.flush()
    }
}
