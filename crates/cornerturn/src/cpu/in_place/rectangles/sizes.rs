//! Fitting the segments, the lag and the cuts of a large rectangle into the scratch allowed.
//!
//! The scratch holds a slot for each cut, a seam for each long row, and the first slots, by which
//! the writes of the pass over bands lag behind its reads; `segments.rs` defines these words.
//! Larger segments move faster but make all three larger, so the planner takes the largest that
//! fits.

use std::ops::Range;

use crate::in_place::{Limits, Rectangle};

/// Which way segments move.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Direction {
    /// From slots to their final places: the second pass for a tall matrix.
    ToSegments,
    /// From their first places to slots: the first pass for a wide matrix.
    ToSlots,
}

/// The sizes for one rectangle, which do not depend on its address.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::cpu::in_place) struct Sizes {
    /// The matrix.
    pub(super) matrix: Rectangle,
    /// The size of a segment: a power of two, or the element if there is no pass over bands.
    pub(super) segment_bytes: usize,
    /// How many slots come before the first that lies in the matrix; 0 if there is no such pass.
    pub(super) lag_slots: usize,
    /// The segments for each cut. A power of two.
    pub(super) cut_spacing: usize,
}

impl Sizes {
    /// The best sizes whose scratch and marks are within `room_bytes`. That must be about half or
    /// more of [`most_scratch_bytes`](crate::in_place::most_scratch_bytes).
    pub(super) fn fit(matrix: Rectangle, limits: &Limits, room_bytes: usize) -> Sizes {
        let Rectangle { rows, cols, element_bytes } = matrix;
        let (long, short) = (rows.max(cols), rows.min(cols));
        let bytes = rows * cols * element_bytes;
        // The cuts take one part in `spacing` of the matrix, whatever the size of a segment. This
        // is the least spacing with which they fit some room.
        let spacing =
            |room: usize| bytes.div_ceil(room).next_power_of_two().max(limits.cut_spacing);

        // Try each size of segment from the largest down. The cuts get a third of the room, the
        // seams what they need, and the lag the rest, which must cover at least a short band.
        let largest = limits.segment_bytes.min(long * element_bytes).ilog2();
        let segments =
            (limits.least_segment_bytes.ilog2()..=largest).rev().map(|power| 1usize << power);
        let mut two_passes =
            segments.filter(|_| !limits.is_wide(element_bytes)).filter_map(|segment_bytes| {
                let bare = Sizes {
                    matrix,
                    segment_bytes,
                    lag_slots: 1,
                    cut_spacing: spacing(room_bytes / 3),
                };
                let taken = bare.scratch_bytes() + bare.marks_bytes();
                let most_lag = room_bytes.checked_sub(taken)? / segment_bytes;
                // The lag, in slots, that a band of this many bytes of each long row needs: the
                // band itself, one more segment of every long row, since their segments start at
                // different offsets, and one for the matrix's own misalignment.
                let lag_for = |band: usize| {
                    (band.max(element_bytes) * short).div_ceil(segment_bytes) + short + 1
                };
                let wanted = lag_for(limits.band_bytes).max(limits.lag_bytes / segment_bytes);
                let enough = most_lag >= lag_for(segment_bytes.min(limits.band_bytes));
                enough.then_some(Sizes { lag_slots: wanted.min(most_lag), ..bare })
            });
        // Wide elements, and those for which nothing fits, are segments themselves.
        two_passes.next().unwrap_or_else(|| {
            let room_bytes = room_bytes.saturating_sub((rows * cols).div_ceil(8)).max(1);
            Sizes {
                matrix,
                segment_bytes: element_bytes,
                lag_slots: 0,
                cut_spacing: spacing(room_bytes),
            }
        })
    }

    /// Whether there is a pass over bands, as well as the one over segments.
    pub(super) fn has_bands(&self) -> bool {
        self.lag_slots > 0
    }

    /// The longer side, along which bands follow each other, and the shorter.
    pub(super) fn long_and_short(&self) -> (usize, usize) {
        let Rectangle { rows, cols, .. } = self.matrix;
        (rows.max(cols), rows.min(cols))
    }

    /// The size of the matrix.
    fn bytes(&self) -> usize {
        self.matrix.rows * self.matrix.cols * self.matrix.element_bytes
    }

    /// How far a band may reach along each long row without meeting its own slots: the lag, less a
    /// segment for the matrix's misalignment, shared among the long rows.
    fn lead_bytes(&self) -> usize {
        (self.lag_slots - 1) * self.segment_bytes / self.long_and_short().1
    }

    /// The short rows of each band, in the order of the pass. Each ends on a multiple of a
    /// segment, and is as long as it can be without overlapping its own slots.
    pub(super) fn bands(&self, direction: Direction) -> impl Iterator<Item = Range<usize>> {
        let (Sizes { segment_bytes, .. }, width) = (*self, self.matrix.element_bytes);
        let (lead_bytes, mut left) = (self.lead_bytes(), 0..self.long_and_short().0);
        std::iter::from_fn(move || {
            let band = if direction == Direction::ToSegments {
                let end_bytes = (left.start * width + lead_bytes) / segment_bytes * segment_bytes;
                let end = left.end.min(end_bytes / width);
                std::mem::replace(&mut left.start, end)..end
            } else {
                let end_bytes = (left.end * width).next_multiple_of(segment_bytes);
                let start = end_bytes.saturating_sub(lead_bytes).div_ceil(width);
                start..std::mem::replace(&mut left.end, start)
            };
            Some(band).filter(|band| !band.is_empty())
        })
    }

    /// The number of cuts. Any alignment leaves room for this many whole groups of segments.
    pub(super) fn cuts(&self) -> usize {
        (self.bytes() / self.segment_bytes - usize::from(self.has_bands())) / self.cut_spacing
    }

    pub(super) fn seams(&self) -> usize {
        if self.has_bands() { self.long_and_short().1 + 1 } else { 0 }
    }

    /// The size of the marks, a bit for each segment, which note those that have been moved.
    pub(super) fn marks_bytes(&self) -> usize {
        (self.bytes() / self.segment_bytes).div_ceil(8)
    }

    /// The scratch that holds the cuts, the seams and the lag.
    pub(super) fn scratch_bytes(&self) -> usize {
        (self.cuts() + self.seams() + self.lag_slots) * self.segment_bytes
    }
}

impl std::fmt::Display for Sizes {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Sizes { matrix, segment_bytes, .. } = self;
        match (self.has_bands(), matrix.rows > matrix.cols) {
            (false, _) => f.write_str("chains of elements"),
            (true, true) => write!(f, "bands, then chains of {segment_bytes}-byte segments"),
            (true, false) => write!(f, "chains of {segment_bytes}-byte segments, then bands"),
        }
    }
}
