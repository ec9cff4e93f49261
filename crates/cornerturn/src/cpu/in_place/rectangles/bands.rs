//! The pass over bands: between a matrix's short rows and the slots of its long rows' segments.
//!
//! A band is as many short rows as the lag allows, so its tiles are independent, and threads wait
//! for each other only between bands. Each tile passes through its thread's part of the scratch:
//!
//! ```text
//!  matrix             thread's scratch                               slots
//!
//!  a0 b0 c0           a0 b0 c0                  a0 a1 a2 a3          [a0 a1] .. [a2 a3]
//!  a1 b1 c1  <-copy-> a1 b1 c1  <-transpose->   b0 b1 b2 b3 <-copy-> [.. b0] .. [b1 b2] .. [b3 ..]
//!  a2 b2 c2           a2 b2 c2                  c0 c1 c2 c3          [c0 c1] .. [c2 c3]
//!  a3 b3 c3           a3 b3 c3
//!                     short copy                long copy
//! ```

use std::iter::from_fn;
use std::ops::Range;

use super::memory::{RectangleMemory, thread_scratch_bytes};
use super::sizes::Direction;
use crate::cpu::copier::{RunCopy, copy_runs};
use crate::cpu::in_place::tile::{tile_form, transpose_tile};
use crate::cpu::run_store::stream_runs;
use crate::cpu::runner::Supported;
use crate::cpu::staging::spread_pitch_bytes;
use crate::cpu::threads::Team;
use crate::cpu::tuning::{BAND_PADDED_FROM_BYTES, BAND_TILE_LONG_ROWS};
use crate::cpu::valid::Valid;
use crate::cpu::vector::LINE_BYTES;
use crate::layout::Pitches;

/// Moves the short rows to the slots, or back.
pub(super) fn transpose(level: Supported, team: &mut Team, memory: &Valid<RectangleMemory>) {
    let memory = &**memory;
    let RectangleMemory { sizes, segments, tile_bytes, .. } = memory;
    let (long_rows, element_bytes) = (segments.rows, sizes.matrix.element_bytes);
    // A tile's height counts short rows, and its width long ones. It is as wide as the matrix if it
    // can be, which makes its short rows one run.
    let full_width_bytes = (tile_bytes / long_rows).saturating_sub(2 * LINE_BYTES);
    let height = (full_width_bytes.max(tile_bytes / BAND_TILE_LONG_ROWS) / element_bytes).max(1);
    let most_height = if height > LINE_BYTES { height / LINE_BYTES * LINE_BYTES } else { height };

    for band in sizes.bands(segments.direction) {
        // A low band leaves room for wider tiles, and so for longer runs of its short rows.
        let height = most_height.min(band.len());
        let long_pitch_bytes = spread_pitch_bytes(height * element_bytes);
        let across = long_rows.div_ceil(tile_bytes / long_pitch_bytes);
        let width = long_rows.div_ceil(across);
        let across = long_rows.div_ceil(width);
        let down = band.len().div_ceil(height);
        team.share(memory.threads, down * across, 1, |seat, tiles| {
            for index in tiles {
                let (top, left) = (band.start + index % down * height, index / down * width);
                let tile = BandTile {
                    memory,
                    short_rows: top..band.end.min(top + height),
                    long_rows: left..long_rows.min(left + width),
                    long_copy: memory.thread_scratch(seat.number),
                    long_pitch_bytes,
                };
                // SAFETY: the memory is valid, only this thread claimed the tile or has this seat,
                // and the round is one band. The height and the width were chosen to fit.
                unsafe { Valid::new(tile) }.transpose(level);
            }
        });
    }
}

/// The elements that some short rows share with some long rows.
///
/// It is [`Valid`] if the memory is, and the tile is this thread's alone and lies in the one band
/// that is being moved. Its long copy fits `tile_bytes` at the start of this thread's scratch.
struct BandTile<'a> {
    memory: &'a RectangleMemory,
    short_rows: Range<usize>,
    long_rows: Range<usize>,
    long_copy: *mut u8,
    long_pitch_bytes: usize,
}

impl Valid<BandTile<'_>> {
    fn transpose(&self, level: Supported) {
        let BandTile { memory, long_copy, long_pitch_bytes, .. } = **self;
        let RectangleMemory { segments, tile_bytes, .. } = *memory;
        let element_bytes = memory.sizes.matrix.element_bytes;
        let (height, width) = (self.short_rows.len(), self.long_rows.len());
        let (matrix_pitch_bytes, row_bytes) =
            (segments.rows * element_bytes, width * element_bytes);
        let corner = memory
            .matrix
            .at(self.short_rows.start * matrix_pitch_bytes + self.long_rows.start * element_bytes);

        // Narrow rows that are one run in the matrix stay one in the short copy.
        let is_one_run = row_bytes < BAND_PADDED_FROM_BYTES && row_bytes == matrix_pitch_bytes;
        let (short_pitch_bytes, runs, run_bytes) = if is_one_run {
            (row_bytes, 1, height * row_bytes)
        } else {
            (spread_pitch_bytes(row_bytes), height, row_bytes)
        };
        let short_copy = long_copy.wrapping_add(tile_bytes);
        debug_assert!(
            tile_bytes + height * short_pitch_bytes
                <= thread_scratch_bytes(tile_bytes) - 2 * LINE_BYTES
        );
        let from_matrix = (0..runs).map(|row| RunCopy {
            from: corner.wrapping_add(row * matrix_pitch_bytes),
            to: short_copy.wrapping_add(row * short_pitch_bytes),
            bytes: run_bytes,
        });
        let form = |sides, src_bytes, dst_bytes| {
            tile_form(sides, element_bytes, None, Pitches { src_bytes, dst_bytes })
        };
        // SAFETY: the two copies lie side by side in this thread's scratch, between spare lines.
        // The lag keeps a band's slots clear of its short rows, and of all that are still needed.
        // No two tiles share a byte of either.
        unsafe {
            if segments.direction == Direction::ToSegments {
                let form = form([height, width], short_pitch_bytes, long_pitch_bytes);
                copy_runs(level, from_matrix);
                transpose_tile(level, &form, short_copy, long_copy, &mut []);
                stream_runs(level, self.copies_to_slots());
            } else {
                let form = form([width, height], long_pitch_bytes, short_pitch_bytes);
                copy_runs(level, self.copies_to_slots().map(RunCopy::reversed));
                transpose_tile(level, &form, long_copy, short_copy, &mut []);
                stream_runs(level, from_matrix.map(RunCopy::reversed));
            }
        }
    }
}

impl BandTile<'_> {
    /// From the rows of the long copy, each cut where its segments end, to the slots of those.
    fn copies_to_slots(&self) -> impl Iterator<Item = RunCopy> {
        let RectangleMemory { sizes, segments, .. } = self.memory;
        let element_bytes = sizes.matrix.element_bytes;
        self.long_rows.clone().enumerate().flat_map(move |(index, row)| {
            let start = row * segments.row_len + self.short_rows.start * element_bytes;
            let copy = self.long_copy.wrapping_add(index * self.long_pitch_bytes);
            let mut left = 0..self.short_rows.len() * element_bytes;
            from_fn(move || {
                let (place, within) =
                    (!left.is_empty()).then(|| segments.waiting_place(start + left.start))?;
                let from = copy.wrapping_add(left.start);
                let to = self.memory.address(place).wrapping_add(within);
                let bytes = left.len().min(sizes.segment_bytes - within);
                left.start += bytes;
                Some(RunCopy { from, to, bytes })
            })
        })
    }
}
