//! Fitting the segments, the lag and the cuts of a large rectangle into the scratch allowed.
//!
//! The scratch holds a slot for each cut, a seam for each long row, and the first slots, by which
//! the writes of the pass over bands lag behind its reads; `segments.rs` defines these words.
//! Larger segments move faster but make all three larger, so the planner takes the largest that
//! fits.

use std::ops::Range;

/// A contiguous matrix.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Rectangle {
    /// Its rows before the transpose.
    pub rows: usize,
    /// Its columns before the transpose.
    pub cols: usize,
    /// The width of an element.
    pub element_bytes: usize,
}

/// Which way segments move.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Direction {
    /// From slots to their final places: the second pass for a tall matrix.
    ToSegments,
    /// From their first places to slots: the first pass for a wide matrix.
    ToSlots,
}

/// The most scratch that a transpose in place takes: 2% of the array or 16 MiB, whichever is
/// larger.
pub fn most_scratch_bytes(array_bytes: usize) -> usize {
    (array_bytes / 50).max(16 << 20)
}

/// The sizes that a back end prefers. [`Sizes::fit`] shrinks them if the scratch is too small.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Limits {
    /// Subarrays up to this size go through scratch whole.
    pub small_bytes: usize,
    /// Elements from this width are segments already, and need only the second pass.
    pub wide_bytes: usize,
    /// The same for widths that are not whole 32-bit words.
    pub odd_wide_bytes: usize,
    /// The smallest segment that the back end can move. A power of two.
    pub least_segment_bytes: usize,
    /// The largest segment that is worth having. A power of two.
    pub segment_bytes: usize,
    /// How much of each long row a band should be able to cover, wherever it starts.
    pub band_bytes: usize,
    /// The least distance between the reads and the writes of the pass over bands.
    pub lag_bytes: usize,
    /// The fewest segments for each cut. A power of two, from 2.
    pub cut_spacing: usize,
}

impl Limits {
    /// For tests: sends even the smallest matrices through both passes, in many bands and chains.
    pub const TINY: Limits = Limits {
        small_bytes: 0,
        wide_bytes: 24,
        odd_wide_bytes: 24,
        least_segment_bytes: 16,
        segment_bytes: 32,
        band_bytes: 40,
        lag_bytes: 0,
        cut_spacing: 16,
    };

    /// Whether elements of this width are segments already.
    pub fn is_wide(&self, element_bytes: usize) -> bool {
        element_bytes
            >= if element_bytes.is_multiple_of(4) { self.wide_bytes } else { self.odd_wide_bytes }
    }
}

/// The sizes for one rectangle, which do not depend on its address.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Sizes {
    /// The matrix.
    pub matrix: Rectangle,
    /// The size of a segment: a power of two, or the element if there is no pass over bands.
    pub segment_bytes: usize,
    /// How many slots come before the first that lies in the matrix; 0 if there is no such pass.
    pub lag_slots: usize,
    /// The segments for each cut. A power of two.
    pub cut_spacing: usize,
}

impl Sizes {
    /// The best sizes whose scratch is within `room_bytes`, counting `mark_bits` for each segment,
    /// in which a back end may note the segments that it has moved. The room must be about half or
    /// more of [`most_scratch_bytes`].
    pub fn fit(matrix: Rectangle, limits: &Limits, room_bytes: usize, mark_bits: usize) -> Sizes {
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
                let taken = bare.scratch_bytes() + bare.marks_bytes(mark_bits);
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
            let room_bytes =
                room_bytes.saturating_sub((mark_bits * rows * cols).div_ceil(8)).max(1);
            Sizes {
                matrix,
                segment_bytes: element_bytes,
                lag_slots: 0,
                cut_spacing: spacing(room_bytes),
            }
        })
    }

    /// Whether there is a pass over bands, as well as the one over segments.
    pub fn has_bands(&self) -> bool {
        self.lag_slots > 0
    }

    /// The longer side, along which bands follow each other, and the shorter.
    pub fn long_and_short(&self) -> (usize, usize) {
        let Rectangle { rows, cols, .. } = self.matrix;
        (rows.max(cols), rows.min(cols))
    }

    /// The size of the matrix.
    pub fn bytes(&self) -> usize {
        self.matrix.rows * self.matrix.cols * self.matrix.element_bytes
    }

    /// How far a band may reach along each long row without meeting its own slots: the lag, less a
    /// segment for the matrix's misalignment, shared among the long rows.
    fn lead_bytes(&self) -> usize {
        (self.lag_slots - 1) * self.segment_bytes / self.long_and_short().1
    }

    /// The most short rows that a band can have, wherever it starts, and not overlap its own slots.
    pub fn most_band_len(&self) -> usize {
        (self.lead_bytes() - self.segment_bytes) / self.matrix.element_bytes
    }

    /// The short rows of each band, in the order of the pass. These bands end on a multiple of a
    /// segment, so they can be one segment longer than [`Sizes::most_band_len`].
    pub fn bands(&self, direction: Direction) -> impl Iterator<Item = Range<usize>> {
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

    /// The most short rows by which an element's slot lies behind its own.
    pub fn most_lag_len(&self) -> usize {
        let lag_bytes = (self.lag_slots * self.segment_bytes).div_ceil(self.long_and_short().1);
        (lag_bytes + 2 * self.segment_bytes).div_ceil(self.matrix.element_bytes) + 1
    }

    /// The number of cuts. Any alignment leaves room for this many whole groups of segments.
    pub(super) fn cuts(&self) -> usize {
        (self.bytes() / self.segment_bytes - usize::from(self.has_bands())) / self.cut_spacing
    }

    pub(super) fn seams(&self) -> usize {
        if self.has_bands() { self.long_and_short().1 + 1 } else { 0 }
    }

    /// The size of this many bits for each segment.
    pub fn marks_bytes(&self, mark_bits: usize) -> usize {
        (mark_bits * (self.bytes() / self.segment_bytes)).div_ceil(8)
    }

    /// The scratch that holds the cuts, the seams and the lag.
    pub fn scratch_bytes(&self) -> usize {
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
