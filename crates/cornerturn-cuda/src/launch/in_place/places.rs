//! Fitting the segments, the lag and the cuts of two passes into the scratch allowed.
//! `docs/in-place.md` defines these words, and `kernels/segments.cuh` has the index arithmetic.
//!
//! The scratch holds a slot for each cut, a seam for each long row of the result, the first slots,
//! and after them the counters by which the blocks of the band kernel wait for each other. Larger
//! segments move faster but need more, so the planner takes the largest that fits.

use std::fmt;
use std::ops::RangeInclusive;

use cornerturn::Layout;
use cornerturn::backend::in_place::Limits;
use cornerturn::backend::{self, Axis};

use crate::launch::params::{Divisor, RowParams, SegmentParams};
use crate::tuning;

/// The long rows of the source or of the result: one for each index of the axes outside the one
/// along which the bands advance.
#[derive(Clone, Copy, Debug)]
struct LongRows {
    count: usize,
    /// The positions in each, and in a segment, which is a power of two.
    len: usize,
    segment_len: usize,
}

impl LongRows {
    /// After this many rows, segments start as far into a row again.
    fn period(&self) -> usize {
        self.segment_len >> self.len.trailing_zeros().min(self.segment_len.ilog2())
    }

    /// How far a segment's turn can be from where the position of its start would put it: by the
    /// rows that have the same offset, and those that are not sorted.
    fn slack(&self) -> usize {
        self.count.min(self.count / self.period() + self.count % self.period() + 1)
    }

    /// The whole segments in the rounds that every row takes part in, and in all rounds.
    fn full_and_all_rounds(&self) -> [usize; 2] {
        [(self.len + 1) / self.segment_len - 1, self.len / self.segment_len].map(|n| n * self.count)
    }

    fn params(&self, others_come_first: bool) -> RowParams {
        let period = self.period();
        let (others, offset_step) = (self.count % period, self.segment_len / period);
        let sorted = self.count - others;
        let [first_sorted, first_other] = if others_come_first { [others, 0] } else { [0, sorted] };
        let is_inverse = |rows: &usize| self.len / offset_step % period * rows % period == 1;
        RowParams {
            count: Divisor::new(self.count),
            len: Divisor::new(self.len),
            periods: Divisor::new((sorted / period).max(1)),
            sorted: sorted as u32,
            first_sorted: first_sorted as u32,
            first_other: first_other as u32,
            period_shift: period.ilog2(),
            offset_shift: offset_step.ilog2(),
            inverse: (1..period).find(is_inverse).unwrap_or(0) as u32,
        }
    }
}

/// The places for one contiguous array, which do not depend on its address.
#[derive(Clone, Debug)]
pub(super) struct Places {
    pub(super) layout: Layout,
    /// The axis along which the bands advance. Without one, each element is a segment.
    pub(super) band_axis: Option<Axis>,
    pub(super) segment_bytes: usize,
    src_rows: LongRows,
    dst_rows: LongRows,
    /// The fewest indices with which a band has runs of a useful length.
    least_band_len: usize,
    /// How many slots come before the first that lies in the array.
    lag_slots: usize,
    /// The segments for each cut. A power of two.
    cut_spacing: usize,
}

impl Places {
    /// For a matrix. Wide elements, and those for which nothing fits, are segments themselves.
    pub(super) fn of_matrix(layout: &Layout, limits: &Limits, room_bytes: usize) -> Places {
        let form = backend::form(layout);
        let in_bands = Places::in_bands(layout, limits, room_bytes);
        in_bands.filter(|_| !limits.is_wide(form.element_bytes)).unwrap_or_else(|| Places {
            layout: layout.clone(),
            band_axis: None,
            segment_bytes: form.element_bytes,
            src_rows: LongRows { count: 1, len: form.rows.len * form.cols.len, segment_len: 1 },
            dst_rows: LongRows { count: form.cols.len, len: form.rows.len, segment_len: 1 },
            least_band_len: 1,
            lag_slots: 0,
            cut_spacing: cut_spacing(form.bytes(), limits, room_bytes),
        })
    }

    /// For any permutation, if some axis lets it be done in bands with this much scratch.
    pub(super) fn in_bands(layout: &Layout, limits: &Limits, room_bytes: usize) -> Option<Places> {
        let powers = limits.least_segment_bytes.ilog2()..=limits.segment_bytes.ilog2();
        powers.rev().find_map(|power| {
            let along = |axis: &Axis| Places::along(layout, axis, 1 << power, limits, room_bytes);
            let fitting = backend::form(layout).axes().filter_map(along);
            // The best axis leaves the most between the thinnest band and what it overwrites.
            fitting.max_by_key(|places| {
                (places.most_band_len() - places.least_band_len) * places.slice_bytes()
            })
        })
    }

    fn along(
        layout: &Layout,
        axis: &Axis,
        segment_bytes: usize,
        limits: &Limits,
        room_bytes: usize,
    ) -> Option<Places> {
        let bytes = backend::form(layout).bytes();
        let strides_bytes = [axis.src_stride_bytes, axis.dst_stride_bytes].map(isize::unsigned_abs);
        let [src_rows, dst_rows] = strides_bytes.map(|stride_bytes| {
            let len = axis.len * stride_bytes;
            LongRows { count: bytes / len, len, segment_len: segment_bytes }
        });
        if src_rows.len.min(dst_rows.len) < segment_bytes {
            return None;
        }
        let mut places = Places {
            layout: layout.clone(),
            band_axis: Some(*axis),
            segment_bytes,
            src_rows,
            dst_rows,
            least_band_len: axis
                .len
                .min(limits.band_bytes.div_ceil(strides_bytes[0].min(strides_bytes[1]))),
            lag_slots: 0,
            cut_spacing: cut_spacing(bytes, limits, room_bytes / tuning::CUTS_ROOM_DIVISOR),
        };
        let band_bytes = places.least_band_len * places.slice_bytes();
        let slots = |lag_bytes: usize| places.reserved_slots() + lag_bytes.div_ceil(segment_bytes);
        let least = slots(band_bytes.max(tuning::least_lag_bytes(limits.lag_bytes, segment_bytes)));
        let wanted = slots((band_bytes + limits.lag_bytes).max(tuning::LAG_BANDS * band_bytes));

        // A longer lag never needs more counters.
        places.lag_slots = least;
        let spare_slots = room_bytes.checked_sub(places.scratch_bytes())? / segment_bytes;
        places.lag_slots = wanted.min(least + spare_slots);
        Some(places)
    }

    fn bytes(&self) -> usize {
        backend::form(&self.layout).bytes()
    }

    /// The size of all that has one index along the axis of the bands.
    fn slice_bytes(&self) -> usize {
        self.bytes() / self.band_axis.map_or(1, |axis| axis.len)
    }

    /// The part of the lag that even the thinnest band needs: a segment of the source is free only
    /// once the bands have passed its end, and neither order is exact.
    fn reserved_slots(&self) -> usize {
        self.src_rows.count + self.src_rows.slack() + self.dst_rows.slack()
    }

    /// The number of cuts. Any alignment leaves room for this many whole groups of segments.
    fn cuts(&self) -> usize {
        let whole = self.bytes() / self.segment_bytes - usize::from(self.band_axis.is_some());
        whole / self.cut_spacing
    }

    fn first_slot(&self) -> usize {
        self.cuts() + self.band_axis.map_or(0, |_| self.dst_rows.count + 1)
    }

    /// The most indices that a band can have, wherever it starts, and not overlap its own slots.
    fn most_band_len(&self) -> usize {
        (self.lag_slots - self.reserved_slots()) * self.segment_bytes / self.slice_bytes()
    }

    /// The limit on a band's indices. With half of the most, a band need not wait for the one just
    /// before it, which gains up to a tenth. But short runs lose more than that.
    pub(super) fn band_limit(&self) -> usize {
        let most = self.most_band_len();
        (most / 2).max(most.min(2 * self.least_band_len).min(tuning::ENOUGH_BAND_LEN))
    }

    /// The distances from a band to the earlier bands whose bytes it may overwrite, and so must
    /// wait for. Bands have `len` indices and start `step` apart. The last starts early, and so
    /// reaches one band further than the others.
    pub(super) fn awaited_bands(&self, len: usize, step: usize) -> RangeInclusive<usize> {
        // A byte's slot can be two rounds earlier than its position says, and start one earlier.
        let farthest_slots = self.lag_slots + 2 * self.dst_rows.count + self.src_rows.count;
        let farthest_len = (farthest_slots * self.segment_bytes).div_ceil(self.slice_bytes());
        (self.most_band_len() - len + 1).div_ceil(step)..=(farthest_len + len).div_ceil(step) + 1
    }

    /// The most counters that the bands need: one for the tickets, and one for each band.
    ///
    /// A band is either as long as the lag allows or fills much of a box. Its halo and the evening
    /// out of its steps take off less than four fifths of that.
    pub(super) fn counters(&self) -> usize {
        let Some(axis) = self.band_axis else { return 0 };
        let by_size = tuning::LEAST_BAND_BYTES.div_ceil(self.slice_bytes());
        let least_step = by_size.min(self.band_limit().div_ceil(5));
        1 + axis.len.div_ceil(least_step).max(axis.len.min(4096))
    }

    /// The scratch before the counters, and with them.
    pub(super) fn slots_bytes(&self) -> usize {
        (self.first_slot() + self.lag_slots) * self.segment_bytes
    }

    pub(super) fn scratch_bytes(&self) -> usize {
        self.slots_bytes() + size_of::<u32>() * self.counters()
    }

    /// One more than the highest number that the kernels may give to a place or a slot.
    pub(super) fn most_places(&self) -> usize {
        let rows = self.src_rows.count + self.dst_rows.count;
        self.first_slot() + self.lag_slots + self.bytes() / self.segment_bytes + 2 * rows
    }

    /// With a power of two of them, segments move by rotating the bits of their numbers. That can
    /// leave a quarter of them in short cycles, which no chain reaches.
    pub(super) fn may_have_many_cycles(&self) -> bool {
        (self.bytes() / self.segment_bytes).is_power_of_two()
    }

    fn first_spare(&self) -> usize {
        self.dst_rows.full_and_all_rounds()[0].saturating_sub(self.lag_slots)
    }

    /// The number of candidates for the start of a chain.
    pub(super) fn chain_starts(&self) -> usize {
        let spares = self.src_rows.full_and_all_rounds()[1].saturating_sub(self.first_spare());
        self.cuts() + self.src_rows.count - 1 + spares
    }

    /// For an array and an aligned scratch at these addresses. [`Places::most_places`] must fit 31
    /// bits.
    pub(super) fn params(&self, array: u64, scratch: u64) -> SegmentParams {
        let (segment_bytes, segment_len) = (self.segment_bytes, self.dst_rows.segment_len);
        let head = (array.wrapping_neg() % segment_len as u64) as usize;
        let first_segment = self.first_slot() + self.lag_slots;
        SegmentParams {
            array,
            scratch,
            before_segments: (array + head as u64)
                .wrapping_sub((first_segment * segment_bytes) as u64),
            segment_bytes: segment_bytes as u64,
            // Rows that are not sorted count as the first to need a slot and the last to free one.
            src_rows: self.src_rows.params(false),
            dst_rows: self.dst_rows.params(true),
            shift: segment_len.ilog2(),
            head: head as u32,
            cut_shift: self.cut_spacing.ilog2(),
            first_seam: self.cuts() as u32,
            first_slot: self.first_slot() as u32,
            first_segment: first_segment as u32,
            first_spare: self.first_spare() as u32,
            end: (first_segment + (self.bytes() - head) / segment_bytes) as u32,
        }
    }
}

/// The cuts take one part in their spacing of the array, whatever the size of a segment. This is
/// the least spacing with which they fit some room.
fn cut_spacing(array_bytes: usize, limits: &Limits, room_bytes: usize) -> usize {
    array_bytes.div_ceil(room_bytes).next_power_of_two().max(limits.cut_spacing)
}

impl fmt::Display for Places {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.band_axis {
            None => f.write_str("chains of elements"),
            Some(_) => write!(f, "bands, then chains of {}-byte segments", self.segment_bytes),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The starts of the whole segments of some long rows, in their order, found by sorting. A
    /// round that a row takes no part in has a gap.
    fn in_order(rows: &LongRows, params: &RowParams, head: usize) -> Vec<Option<usize>> {
        let LongRows { count, len, segment_len } = *rows;
        let offset = |row: usize| head.wrapping_sub(row * len) % segment_len;
        let mut turns: Vec<usize> = (0..count).collect();
        turns[..params.sorted as usize].sort_by_key(|&row| offset(row));
        turns.rotate_right(params.first_sorted as usize);
        let start = |round: usize, row: usize| {
            let start = offset(row) + round * segment_len;
            (start + segment_len <= len).then_some(row * len + start)
        };
        let rounds = 0..len / segment_len;
        rounds.flat_map(|round| turns.iter().map(move |&row| start(round, row))).collect()
    }

    /// The emulator runs a block that had to wait after all the earlier ones, so it cannot notice a
    /// wait that does not reach far enough back. This checks the reach by arithmetic.
    #[test]
    fn a_band_waits_for_every_band_whose_loads_it_overwrites() {
        let mut overwrites = 0;
        for index in 0..500 {
            let shape = [1 + index % 5 * 9, 70 + index % 61, 1 + index / 5 % 7 * 6];
            let layout = Layout::permuted(&shape, &[2, 1, 0], [1, 2, 3, 4][index % 4]).unwrap();
            let limits = Limits { band_bytes: 12 * (1 + index % 3), ..Limits::TINY };
            let Some(places) = Places::in_bands(&layout, &limits, 1 << 20) else { continue };
            let (axis, params) = (places.band_axis.unwrap(), places.params(index as u64 % 37, 0));
            let len = (1 + index / 3 % places.most_band_len()).min(axis.len);
            let step = len - index / 11 % len.div_ceil(2);
            let awaited = places.awaited_bands(len, step);
            let holding = |position: usize, stride_bytes: isize| {
                let at = position / stride_bytes as usize % axis.len;
                let first = move |band: usize| (band * step).min(axis.len - len);
                let bands = 0..=(axis.len - len).div_ceil(step);
                bands.filter(move |&band| at.wrapping_sub(first(band)) < len)
            };

            let slots = in_order(&places.dst_rows, &params.dst_rows, params.head as usize);
            let emptied = in_order(&places.src_rows, &params.src_rows, params.head as usize);
            for (index, own) in slots.into_iter().skip(places.lag_slots).enumerate() {
                let Some(own) = own else { continue };
                let other = emptied[index].expect("every slot has a place");
                for byte in [0, places.segment_bytes / 2, places.segment_bytes - 1] {
                    for storing in holding(own + byte, axis.dst_stride_bytes) {
                        for loading in holding(other + byte, axis.src_stride_bytes) {
                            let waits = storing > loading && awaited.contains(&(storing - loading));
                            assert!(waits, "{places:?}, {len}, {step}");
                            overwrites += 1;
                        }
                    }
                }
            }
        }
        assert!(overwrites > 300_000, "only {overwrites} bytes were overwritten");
    }
}
