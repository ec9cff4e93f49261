//! Where each byte of a large rectangle is before, between and after its two passes.
//! `docs/in-place.md` works an example.
//!
//! Of a matrix and its transpose, one has few *long rows*. That one is cut into aligned *segments*,
//! and between the two passes each segment waits in a *slot*. Segment `k` of long row `j` has slot
//! `k * rows + j`, so slots are in the order of the other matrix, which has the short rows. A
//! segment that holds the end of one row and the start of the next has a *seam* instead.
//!
//! Slots and segments are both *places*, numbered through the scratch and then through the matrix:
//!
//! ```text
//!  scratch                                   matrix
//!  | cuts | seams      | slot 0, 1, ... |    ..| segment 0 | segment 1 | segment 2 | ... |..
//!  0      first_seam   first_slot              first_segment                             end
//! ```
//!
//! The first slots are in the scratch, so the rest *lag* behind the short rows that they replace.
//!
//! Moving every slot to its segment is a permutation, whose cycles can be as long as the matrix. To
//! share it among threads, the segments are taken in *groups* of consecutive ones, and one of each
//! group is a *cut*: the slot that would lie there is kept in the scratch instead. That breaks the
//! long cycles into *chains*, which are independent.

use std::ops::Range;

use super::sizes::{Direction, Sizes};

/// The places of one matrix at one address.
///
/// A *position* counts bytes from the start of the first long row, as if the long rows followed
/// each other in memory. Elements that are wide enough to be segments themselves are a simpler
/// case: positions count elements, the "long" rows are the result's, and there are no seams and no
/// lag.
#[derive(Clone, Copy, Debug)]
pub(super) struct Segments {
    /// Which way they move.
    pub(super) direction: Direction,
    /// The number of long rows.
    pub(super) rows: usize,
    /// The positions in a long row.
    pub(super) row_len: usize,
    /// A segment has 2 to this power positions.
    shift: u32,
    /// The positions before the first whole segment.
    pub(super) head: usize,
    /// A group has 2 to this power segments.
    cut_shift: u32,
    /// The place of seam 0. The places before it keep the slots of the cuts, one for each group.
    pub(super) first_seam: usize,
    /// The place of slot 0.
    first_slot: usize,
    /// The place of the first whole segment.
    pub(super) first_segment: usize,
    /// The place after the last whole segment.
    pub(super) end: usize,
}

impl Segments {
    /// For a matrix that starts at `address`.
    pub(super) fn new(sizes: &Sizes, address: u64) -> Segments {
        let (matrix, segment_bytes) = (sizes.matrix, sizes.segment_bytes);
        let (long, short) = sizes.long_and_short();
        let (rows, row_len, shift, head) = if sizes.has_bands() {
            let head = (address.wrapping_neg() % segment_bytes as u64) as usize;
            (short, long * matrix.element_bytes, segment_bytes.ilog2(), head)
        } else {
            (matrix.cols, matrix.rows, 0, 0)
        };
        let widens = sizes.has_bands() && matrix.rows < matrix.cols;
        let first_slot = sizes.cuts() + sizes.seams();
        let first_segment = first_slot + sizes.lag_slots;
        Segments {
            direction: if widens { Direction::ToSlots } else { Direction::ToSegments },
            rows,
            row_len,
            shift,
            head,
            cut_shift: sizes.cut_spacing.ilog2(),
            first_seam: sizes.cuts(),
            first_slot,
            first_segment,
            end: first_segment + ((rows * row_len - head) >> shift),
        }
    }

    /// The positions in a segment.
    fn len(&self) -> usize {
        1 << self.shift
    }

    /// The segment that is the cut of a group. It is picked by a hash, because evenly spaced cuts
    /// would all miss the cycles of some shapes.
    pub(super) fn cut(&self, group: usize) -> usize {
        let hash = (group as u32).wrapping_mul(0x9E37_79B1);
        let within = (hash ^ hash >> 15) as usize & ((1 << self.cut_shift) - 1);
        self.first_segment + (group << self.cut_shift) + within
    }

    /// The place that keeps a slot: its own, or one in the scratch if its own is a cut.
    fn home(&self, slot: usize) -> usize {
        let group = slot.wrapping_sub(self.first_segment) >> self.cut_shift;
        if group < self.first_seam && self.cut(group) == slot { group } else { slot }
    }

    /// The slot or seam of the segment whose last position is `last`.
    fn slot_of(&self, last: usize) -> usize {
        let (row, in_row) = (last / self.row_len, last % self.row_len);
        match (in_row + 1).checked_sub(self.len()) {
            None => self.first_seam + row,
            Some(start) => self.first_slot + (start >> self.shift) * self.rows + row,
        }
    }

    /// The whole segment that a slot or seam is for, if any.
    fn segment_of(&self, slot: usize) -> Option<usize> {
        // The whole segments that start before a row does.
        let before = |row: usize| (row * self.row_len + self.len() - 1 - self.head) >> self.shift;
        let ends_within = |segment: usize, row: usize| {
            self.head + ((segment + 1) << self.shift) <= (row + 1) * self.row_len
        };
        let segment = if let Some(slot) = slot.checked_sub(self.first_slot) {
            let (k, row) = (slot / self.rows, slot % self.rows);
            Some(before(row) + k).filter(|&segment| ends_within(segment, row))
        } else {
            let row = slot - self.first_seam;
            let inner = (1..self.rows).contains(&row);
            before(row).checked_sub(1).filter(|&segment| inner && !ends_within(segment, row - 1))
        };
        segment.map(|segment| self.first_segment + segment)
    }

    /// The place in which a position of the long rows waits between the passes, and how far into
    /// it.
    pub(super) fn waiting_place(&self, position: usize) -> (usize, usize) {
        let within = position.wrapping_sub(self.head) & (self.len() - 1);
        (self.home(self.slot_of(position + (self.len() - 1 - within))), within)
    }

    /// The positions before the first whole segment and after the last. Each range waits in one
    /// seam.
    pub(super) fn ends(&self) -> [Range<usize>; 2] {
        let tail = self.head + ((self.end - self.first_segment) << self.shift);
        [0..self.head, tail..self.rows * self.row_len]
    }

    /// The place whose contents move to `place`, if it gets any.
    pub(super) fn source_of(&self, place: usize) -> Option<usize> {
        match self.direction {
            Direction::ToSegments => {
                let segment = place.checked_sub(self.first_segment)?;
                Some(self.home(self.slot_of(self.head + ((segment + 1) << self.shift) - 1)))
            }
            Direction::ToSlots if place < self.first_seam => self.segment_of(self.cut(place)),
            Direction::ToSlots => self.segment_of(place).filter(|_| self.home(place) == place),
        }
    }

    /// The first segment that may hold no slot, because some long rows have run out of whole
    /// segments.
    fn first_spare(&self) -> usize {
        let fewest = ((self.row_len + 1) >> self.shift) - 1;
        (self.first_slot + fewest * self.rows).clamp(self.first_segment, self.end)
    }

    /// The number of candidates for [`Segments::chain_start`].
    pub(super) fn chain_starts(&self) -> usize {
        match self.direction {
            Direction::ToSegments => self.first_seam + self.end - self.first_spare(),
            Direction::ToSlots => self.first_segment,
        }
    }

    /// The place at which a chain starts, unless this candidate is in use. It holds nothing to
    /// keep, so it can be overwritten from its [`Segments::source_of`], which frees that place in
    /// turn.
    pub(super) fn chain_start(&self, index: usize) -> Option<usize> {
        match (self.direction, index.checked_sub(self.first_seam)) {
            (Direction::ToSlots, _) => Some(index),
            (Direction::ToSegments, None) => Some(self.cut(index)),
            (Direction::ToSegments, Some(spare)) => {
                Some(self.first_spare() + spare).filter(|&segment| {
                    self.segment_of(segment).is_none() && self.home(segment) == segment
                })
            }
        }
    }

    /// Whether `segment` is the lowest of a cycle of two or more. Such a cycle has no cut, so no
    /// chain reaches it, and whoever finds its lowest segment moves all of it.
    pub(super) fn leads_cycle(&self, segment: usize) -> bool {
        let mut next = self.source_of(segment).filter(|&next| next != segment);
        while let Some(later) = next.filter(|&next| next > segment) {
            next = self.source_of(later);
        }
        next == Some(segment)
    }
}

#[cfg(test)]
mod tests {
    use std::iter::successors;

    use super::*;
    use crate::in_place::{Limits, Rectangle};

    /// Every shape up to 40x40, with segments from 1 to 16 bytes and with none, at some addresses.
    fn all() -> impl Iterator<Item = (Sizes, Segments)> {
        let shapes = (2..=40).flat_map(|rows| (2..=40).map(move |cols| (rows, cols)));
        let shapes = shapes.filter(|(rows, cols)| rows != cols);
        let kinds = [(1, 1, 0), (1, 4, 0), (1, 4, 3), (3, 8, 1), (2, 16, 8), (1, 2, 1), (40, 8, 5)];
        shapes.flat_map(move |(rows, cols)| {
            kinds.map(|(element_bytes, segment_bytes, address)| {
                let limits = Limits {
                    least_segment_bytes: 1,
                    segment_bytes,
                    band_bytes: rows % 7,
                    cut_spacing: 2 << (cols % 5),
                    ..Limits::TINY
                };
                let sizes = Sizes::fit(Rectangle { rows, cols, element_bytes }, &limits, 1 << 20);
                (sizes, Segments::new(&sizes, address))
            })
        })
    }

    #[test]
    fn every_position_waits_in_a_place_of_its_own() {
        for (sizes, segments) in all() {
            assert_eq!(segments.first_segment * sizes.segment_bytes, sizes.scratch_bytes());
            let mut taken = vec![false; segments.end << segments.shift];
            for position in 0..segments.rows * segments.row_len {
                let (place, within) = segments.waiting_place(position);
                let was_taken =
                    std::mem::replace(&mut taken[(place << segments.shift) + within], true);
                assert!(!was_taken, "{position} of {segments:?}");
            }
        }
    }

    #[test]
    fn a_band_overwrites_only_short_rows_before_its_own() {
        for (sizes, segments) in all().filter(|(sizes, _)| sizes.has_bands()) {
            let width = sizes.matrix.element_bytes;
            let mut bands: Vec<_> = sizes.bands(segments.direction).collect();
            bands.sort_by_key(|band| band.start);
            let tops: Vec<usize> =
                bands.iter().flat_map(|band| band.clone().map(|_| band.start)).collect();
            assert!(bands.into_iter().flatten().eq(0..segments.row_len / width));
            for position in 0..segments.rows * segments.row_len {
                let (place, within) = segments.waiting_place(position);
                let Some(segment) = place.checked_sub(segments.first_segment) else { continue };
                let overwritten = (segments.head + (segment << segments.shift) + within)
                    / (segments.rows * width);
                let row = position % segments.row_len / width;
                assert!(overwritten < tops[row], "{segments:?}");
            }
        }
    }

    #[test]
    fn chains_and_cycles_move_each_segment_once() {
        let mut cycles = 0;
        for (_, segments) in all() {
            // Each place holds its own number, and `held` follows the moves.
            let mut held: Vec<usize> = (0..segments.end).collect();
            let mut filled = vec![false; segments.end];
            let starts =
                (0..segments.chain_starts()).filter_map(|index| segments.chain_start(index));
            let leaders = (segments.first_segment..segments.end)
                .filter(|&segment| segments.leads_cycle(segment));
            for start in starts.chain(leaders.inspect(|_| cycles += 1)) {
                let (saved, mut to) = (held[start], start);
                for from in successors(segments.source_of(start), |&at| segments.source_of(at)) {
                    assert!(!std::mem::replace(&mut filled[to], true), "{to} of {segments:?}");
                    held[to] = if from == start { saved } else { held[from] };
                    to = from;
                    if from == start {
                        break;
                    }
                }
            }
            for segment in segments.first_segment..segments.end {
                let position =
                    segments.head + ((segment - segments.first_segment) << segments.shift);
                let (slot, _) = segments.waiting_place(position);
                match segments.direction {
                    Direction::ToSegments => assert_eq!(held[segment], slot, "{segments:?}"),
                    Direction::ToSlots => assert_eq!(held[slot], segment, "{segments:?}"),
                }
            }
        }
        assert!(cycles > 5000, "only {cycles} cycles had no cut");
    }
}
