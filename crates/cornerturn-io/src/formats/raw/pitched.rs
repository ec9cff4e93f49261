//! Padded rows, read as if they had no gaps, so that the engine need not know of a pitch.

use crate::error::Error;
use crate::storage::input::{Input, View};

/// A gap up to this size costs less to read than another system call does.
const SHORT_GAP_BYTES: u64 = 4 << 10;
/// Rows with short gaps are read together, up to this size. Each worker has one such buffer.
const BAND_BYTES: u64 = 64 << 10;

pub(super) struct PitchedRows {
    /// It starts with the first row.
    pub(super) padded: Input,
    /// It is above 0, and less than the pitch.
    pub(super) row_bytes: u64,
    pub(super) pitch_bytes: u64,
}

impl PitchedRows {
    fn padded_offset(&self, offset: u64) -> u64 {
        offset / self.row_bytes * self.pitch_bytes + offset % self.row_bytes
    }
}

impl View for PitchedRows {
    fn read_at(&self, mut offset: u64, mut bytes: &mut [u8]) -> Result<(), Error> {
        let &PitchedRows { row_bytes, pitch_bytes, .. } = self;
        let has_short_gaps = pitch_bytes - row_bytes <= SHORT_GAP_BYTES;
        let band_rows = if has_short_gaps { BAND_BYTES / pitch_bytes } else { 0 };
        let mut band = Vec::new();
        while !bytes.is_empty() {
            let (start, within_row) = (self.padded_offset(offset), offset % row_bytes);
            let rows = band_rows.min(bytes.len() as u64 / row_bytes);
            let is_band = within_row == 0 && rows > 1;
            let len = if is_band { rows * row_bytes } else { row_bytes - within_row };
            let (filled, rest) = bytes.split_at_mut(len.min(bytes.len() as u64) as usize);
            if is_band {
                // The file's last row may lack its padding.
                band.resize(((rows - 1) * pitch_bytes + row_bytes) as usize, 0);
                self.padded.read_at(start, &mut band)?;
                let padded_rows = band.chunks(pitch_bytes as usize);
                for (row, padded) in filled.chunks_exact_mut(row_bytes as usize).zip(padded_rows) {
                    row.copy_from_slice(&padded[..row.len()]);
                }
            } else {
                self.padded.read_at(start, filled)?;
            }
            (offset, bytes) = (offset + filled.len() as u64, rest);
        }
        Ok(())
    }

    fn is_cold(&self, offset: u64) -> bool {
        self.padded.is_cold(self.padded_offset(offset))
    }
}
