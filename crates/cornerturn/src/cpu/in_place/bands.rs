//! The pass over bands: between a matrix's short rows and the slots of its long rows' segments.
//!
//! A band is as many short rows as the lag allows, so its tiles are independent, and threads meet
//! only between bands. Each tile passes through its thread's stage:
//!
//! ```text
//!  short rows  <--copy-->  inbox  <--transpose-->  parts of long rows  <--copy-->  slots
//! ```

use std::iter::from_fn;
use std::ops::Range;

use super::crew::Crew;
use super::rectangles::Places;
use super::stage_pitch;
use crate::cpu::copier::{Cold, Run, copy_runs};
use crate::cpu::tuning::{BAND_PADDED_FROM_BYTES, BAND_TILE_WIDTH};
use crate::cpu::vector::LINE_BYTES;
use crate::in_place::{Direction, Sizes};
use crate::{Layout, Pitches};

/// A tile, and an inbox whose rows are each padded by up to two lines.
pub(super) const fn stage_bytes(tile_bytes: usize) -> usize {
    const { assert!(BAND_PADDED_FROM_BYTES >= 4 * LINE_BYTES && BAND_TILE_WIDTH >= 4 * LINE_BYTES) };
    2 * tile_bytes + tile_bytes / 2
}

/// Moves the short rows to the slots, or back.
///
/// # Safety
///
/// The places are the crew's alone, and were made for these sizes.
pub(super) unsafe fn transpose(crew: &Crew, sizes: &Sizes, places: &Places) {
    let (short, element_bytes) = (places.segments.rows, sizes.matrix.element_bytes);
    // A tile spans the short rows if it can, which makes them one run.
    let spanning_bytes = (places.tile_bytes / short).saturating_sub(2 * LINE_BYTES);
    let len = (spanning_bytes.max(places.tile_bytes / BAND_TILE_WIDTH) / element_bytes).max(1);
    let len = if len > LINE_BYTES { len / LINE_BYTES * LINE_BYTES } else { len };
    let pitch_bytes = stage_pitch(len * element_bytes);
    let width = short.div_ceil(short.div_ceil(places.tile_bytes / pitch_bytes));
    let across = short.div_ceil(width);

    for band in sizes.bands(places.segments.direction) {
        let down = band.len().div_ceil(len);
        crew.share(down * across, 1, |thread, tiles| {
            for index in tiles {
                let (top, left) = (band.start + index % down * len, index / down * width);
                let (short_rows, long_rows) =
                    (top..band.end.min(top + len), left..short.min(left + width));
                let tile = Tile {
                    short_rows,
                    long_rows,
                    element_bytes,
                    stage: places.stage(thread),
                    pitch_bytes,
                };
                // SAFETY: the caller's promise. The tile fits the stage, and is within one band.
                unsafe { tile.transpose(crew, places) };
            }
        });
    }
}

/// The elements that some short rows share with some long rows, and a stage for them.
struct Tile {
    short_rows: Range<usize>,
    long_rows: Range<usize>,
    element_bytes: usize,
    stage: *mut u8,
    /// Between the long rows in the stage.
    pitch_bytes: usize,
}

impl Tile {
    unsafe fn transpose(&self, crew: &Crew, places: &Places) {
        let Tile { element_bytes, stage, pitch_bytes, .. } = *self;
        let (len, width) = (self.short_rows.len(), self.long_rows.len());
        let (short_pitch, bytes) = (places.segments.rows * element_bytes, width * element_bytes);
        let corner = places
            .matrix
            .at(self.short_rows.start * short_pitch + self.long_rows.start * element_bytes);
        let layout = |rows, cols, src_bytes, dst_bytes| {
            Layout::pitched(rows, cols, element_bytes, Pitches { src_bytes, dst_bytes })
                .expect("a tile of a valid matrix is valid")
        };
        // Narrow rows are one run, and stay so in the inbox.
        let (inbox, is_run) = (
            stage.wrapping_add(places.tile_bytes),
            bytes < BAND_PADDED_FROM_BYTES && bytes == short_pitch,
        );
        let (inbox_pitch, runs, bytes) =
            if is_run { (bytes, 1, len * bytes) } else { (stage_pitch(bytes), len, bytes) };
        debug_assert!(places.tile_bytes + len * inbox_pitch <= stage_bytes(places.tile_bytes));
        let to_inbox = (0..runs).map(|row| Run {
            from: corner.wrapping_add(row * short_pitch),
            to: inbox.wrapping_add(row * inbox_pitch),
            bytes,
        });
        let back = |run: Run| Run { from: run.to, to: run.from, ..run };
        // SAFETY: the lag keeps the slots of a band apart from its short rows, and from all that
        // are still needed. No two tiles share a byte of either.
        unsafe {
            if places.segments.direction == Direction::ToSegments {
                copy_runs(crew.level, Cold::From, to_inbox);
                crew.transpose(&layout(len, width, inbox_pitch, pitch_bytes), inbox, stage);
                copy_runs(crew.level, Cold::To, self.runs_to_slots(places));
            } else {
                copy_runs(crew.level, Cold::From, self.runs_to_slots(places).map(back));
                crew.transpose(&layout(width, len, pitch_bytes, inbox_pitch), stage, inbox);
                copy_runs(crew.level, Cold::To, to_inbox.map(back));
            }
        }
    }

    /// The staged long rows, cut where their segments end.
    fn runs_to_slots(&self, places: &Places) -> impl Iterator<Item = Run> {
        self.long_rows.clone().enumerate().flat_map(move |(index, row)| {
            let start = row * places.segments.row_len + self.short_rows.start * self.element_bytes;
            let staged = self.stage.wrapping_add(index * self.pitch_bytes);
            let mut left = 0..self.short_rows.len() * self.element_bytes;
            from_fn(move || {
                let (place, within) = (!left.is_empty())
                    .then(|| places.segments.waiting_place(start + left.start))?;
                let (from, to) =
                    (staged.wrapping_add(left.start), places.address(place).wrapping_add(within));
                let bytes = left.len().min(places.segment_bytes - within);
                left.start += bytes;
                Some(Run { from, to, bytes })
            })
        })
    }
}
