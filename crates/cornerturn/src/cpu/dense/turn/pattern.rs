//! Finding the part of a tile that repeats, and working out its [shuffles](super::shuffles).

use std::ops::Range;

use arrayvec::ArrayVec;

use super::shuffles::{Indices, LaneGroup, MOST_SHARED, Shuffles};
use crate::axis::Axis;
use crate::cpu::dense::load;
use crate::cpu::dense::tile::{Axes, Offset, Runs, Tile, indices};
use crate::cpu::dense::workspace::Workspace;
use crate::cpu::odometer::Odometer;
use crate::cpu::tuning::{MOST_PATTERN_BYTES, PATTERN_LANE_COST};
use crate::cpu::vector::{LANE_BYTES, LINE_BYTES, NO_BYTE, can_shuffle};

/// A few lanes of a destination run, which repeat all over a tile.
pub(in crate::cpu::dense) struct Pattern {
    element_bytes: usize,
    /// The tile's first axes, of which the last may be cut short.
    axes: Axes,
    /// The length of that last axis in the tile.
    last_len: usize,
    /// Another axis whose runs take their bytes from the same lanes of the source, as planes do
    /// from pixels. It is 1 long if there is none.
    planes: Axis,
    /// The tile's other axes.
    outer: Axes,
    /// The tile's runs in the source. Loads keep within the pattern's share of one.
    src_runs: Runs,
}

impl Pattern {
    /// Nothing if the tile's destination runs are shorter than a lane, or hold no two elements
    /// in one.
    pub(super) fn find(tile: &Tile, lanes: usize) -> Option<Pattern> {
        let (element_bytes, dst_runs) = (tile.element_bytes, tile.dst_runs());
        if !can_shuffle(lanes) || element_bytes > LANE_BYTES / 2 || dst_runs.bytes < LANE_BYTES {
            return None;
        }
        // This many indices of any axis are whole lanes, in both buffers.
        let period = LANE_BYTES >> element_bytes.trailing_zeros();
        let (mut axes, mut bytes, mut last_len) = (Axes::new(), element_bytes, 0);
        // The pattern takes in axes until it is a lane or more, and its lanes are nearly full.
        for axis in &tile.axes[..dst_runs.leading_axes()] {
            let wastes_lanes = 8 * (bytes.next_multiple_of(LANE_BYTES) - bytes) > bytes;
            let fits = |len: usize| bytes * len <= MOST_PATTERN_BYTES;
            // Repeats along such an axis would overlap too much, so it is taken whole.
            let is_ragged = !axis.len.is_multiple_of(period) && axis.len < 8 * period;
            let len = if is_ragged && fits(axis.len) { axis.len } else { period.min(axis.len) };
            if bytes >= LANE_BYTES && !(wastes_lanes && fits(len)) {
                break;
            }
            axes.push(Axis { len, ..*axis });
            (bytes, last_len) = (bytes * len, axis.len);
            if len < axis.len {
                break;
            }
        }

        let (src_runs, pattern_lanes) = (load::runs(tile, lanes), bytes.div_ceil(LANE_BYTES));
        let mut outer: Axes = tile.axes[axes.len()..].iter().copied().collect();
        let planes = outer.iter().zip(axes.len()..).position(|(axis, place)| {
            src_runs.has_axis(place)
                && axis.src_stride_bytes.unsigned_abs() == element_bytes
                && axis.len * element_bytes <= MOST_SHARED * LANE_BYTES
                && axis.len * pattern_lanes <= LANE_BYTES
        });
        let planes = planes.map_or(Axis::ABSENT, |place| outer.remove(place));
        Some(Pattern { element_bytes, axes, last_len, planes, outer, src_runs })
    }

    /// A whole tile as a pattern, if it is whole lanes of one destination run, and they are one
    /// group. That group makes as much of each of the `planes`.
    pub(in crate::cpu::dense) fn whole(tile: &Tile, planes: Axis) -> Option<Pattern> {
        let pattern = Pattern {
            element_bytes: tile.element_bytes,
            axes: tile.axes.clone(),
            last_len: tile.axes.last()?.len,
            planes,
            outer: Axes::new(),
            src_runs: tile.src_runs(LINE_BYTES),
        };
        let suits = tile.dst_runs().leading_axes() == tile.axes.len()
            && pattern.bytes().is_multiple_of(LANE_BYTES)
            && pattern.lanes() <= MOST_SHARED
            && !pattern.reads_beyond()
            && pattern.draft(0..pattern.lanes()).is_some();
        suits.then_some(pattern)
    }

    /// The group of a [whole](Pattern::whole) pattern, whose lanes are in order.
    pub(in crate::cpu::dense) fn group<'a>(
        &self,
        workspace: &mut Workspace<'a>,
    ) -> Option<LaneGroup<'a>> {
        self.draft(0..self.lanes())?.kept_in(workspace)
    }

    /// The bytes that it has of a destination run.
    fn bytes(&self) -> usize {
        indices(&self.axes) * self.element_bytes
    }

    fn lanes(&self) -> usize {
        self.bytes().div_ceil(LANE_BYTES) * self.planes.len
    }

    /// The pattern's share of a source run, from its first element in that run.
    fn src_span(&self) -> Range<isize> {
        let mut span = 0..self.element_bytes as isize;
        let within = self.axes.iter().enumerate().filter(|(at, _)| self.src_runs.has_axis(*at));
        for axis in within.map(|(_, axis)| axis).chain([&self.planes]) {
            let reach = (axis.signed_len() - 1) * axis.src_stride_bytes;
            span = span.start + reach.min(0)..span.end + reach.max(0);
        }
        span
    }

    /// Whether loads of whole lanes would pass the end of a run.
    pub(super) fn reads_beyond(&self) -> bool {
        self.src_span().len() < LANE_BYTES
    }

    /// The loads and shuffles that make these lanes. Nothing if they need too many loads.
    fn draft(&self, lanes: Range<usize>) -> Option<Draft> {
        // Loads start whole lanes into the span, so that neighbours share them. The last ends
        // with the span instead.
        let span = self.src_span();
        let last_load = span.start.max(span.end - LANE_BYTES as isize);
        // With these strides, an odometer's second offset is that within a source run.
        let within_run = |(place, axis): (usize, &Axis)| Axis {
            dst_stride_bytes: if self.src_runs.has_axis(place) { axis.src_stride_bytes } else { 0 },
            ..*axis
        };
        let axes: Axes = self.axes.iter().enumerate().map(within_run).collect();

        let mut draft = Draft::default();
        for (store, lane) in lanes.enumerate() {
            let plane = Offset::default().along(&self.planes, lane % self.planes.len);
            let start = (lane / self.planes.len * LANE_BYTES).min(self.bytes() - LANE_BYTES);
            draft.stores.push(plane.dst + start as isize);
            let mut element = Odometer::at(&axes, start / self.element_bytes);
            let mut byte = start % self.element_bytes;
            for place in 0..LANE_BYTES {
                let run = element.src_offset - element.dst_offset;
                let within = plane.src + element.dst_offset + byte as isize;
                let load = last_load.min(within - (within - span.start) % LANE_BYTES as isize);
                draft.shuffles_of(run + load)?[store][place] = (within - load) as u8;
                byte += 1;
                if byte == self.element_bytes {
                    byte = 0;
                    element.advance();
                }
            }
        }
        Some(draft)
    }

    /// The axis along which the pattern repeats in a run. Its last repeat may overhang.
    fn repeats_in_run(&self) -> Axis {
        let last = self.axes[self.axes.len() - 1];
        Axis {
            len: self.last_len.div_ceil(last.len),
            src_stride_bytes: last.src_stride_bytes.wrapping_mul(last.signed_len()),
            dst_stride_bytes: last.dst_stride_bytes * last.signed_len(),
        }
    }

    /// How many lanes should share their loads, and roughly how many instructions it then takes to
    /// make a vector of every lane. Those in the middle of the pattern stand for all.
    fn sharing(&self, vector_lanes: usize) -> (usize, usize) {
        let cost = |size: usize| {
            let first = (self.lanes() - size) / 2;
            let loads = self.draft(first..first + size)?.loads.len();
            // Only a few shuffles can keep their indices in registers.
            let in_registers = loads <= MOST_SHARED && (size == 1 || size == loads);
            let each_load = vector_lanes + if in_registers { 2 * size } else { 3 * size + 3 };
            let group = loads * each_load + (2 + size) * vector_lanes;
            Some((size, group * self.lanes() / size))
        };
        let even_size = self.lanes().div_ceil(self.lanes().div_ceil(MOST_SHARED));
        let costs = [even_size, 1].into_iter().filter_map(cost);
        costs.min_by_key(|&(_, cost)| cost).expect("one lane always makes a group")
    }

    /// How many lanes should share their loads, and roughly how many instructions each of this many
    /// tiles then takes, with its share of the tables.
    pub(super) fn cost(&self, tiles: usize, vector_lanes: usize) -> (usize, usize) {
        let (shared, vector) = self.sharing(vector_lanes);
        let vectors = (self.repeats_in_run().len * indices(&self.outer)).div_ceil(vector_lanes);
        (shared, vectors * vector + self.lanes() * (20 + PATTERN_LANE_COST / tiles))
    }

    /// With groups of `shared` lanes, where their loads allow it.
    pub(super) fn tables<'a>(
        &self,
        shared: usize,
        vector_lanes: usize,
        workspace: &mut Workspace<'a>,
    ) -> Option<Shuffles<'a>> {
        let groups = workspace.take(self.lanes(), LaneGroup::default())?;
        let (mut lane, mut count) = (0, 0);
        while lane < self.lanes() {
            let draft = self.draft(lane..self.lanes().min(lane + shared));
            let draft = draft.or_else(|| self.draft(lane..lane + 1))?;
            groups[count] = draft.kept_in(workspace)?;
            (lane, count) = (lane + draft.stores.len(), count + 1);
        }
        let groups = &groups[..count];

        let (in_run, last) = (self.repeats_in_run(), self.axes[self.axes.len() - 1]);
        let axes: Axes = [in_run].into_iter().chain(self.outer.iter().copied()).collect();
        let repeats = workspace.offsets(&axes, vector_lanes)?;
        for run in repeats[..indices(&axes)].chunks_exact_mut(in_run.len) {
            // The last repeat of a run overlaps the one before.
            run[in_run.len - 1] = run[0].along(&last, self.last_len - last.len);
        }
        let follows = |pair: &[Offset]| pair[1].dst == pair[0].dst + LANE_BYTES as isize;
        let is_adjacent = repeats.chunks(vector_lanes).all(|vector| vector.windows(2).all(follows));
        Some(Shuffles { groups, repeats, is_adjacent })
    }
}

/// A [`LaneGroup`] that is being worked out. It has room for one lane to need a load for each byte.
#[derive(Default)]
struct Draft {
    stores: ArrayVec<isize, MOST_SHARED>,
    loads: ArrayVec<isize, LANE_BYTES>,
    shuffles: ArrayVec<[Indices; MOST_SHARED], LANE_BYTES>,
}

impl Draft {
    /// The shuffles of the load at this offset, which is added if it is new and there is room.
    #[inline]
    fn shuffles_of(&mut self, src_offset: isize) -> Option<&mut [Indices; MOST_SHARED]> {
        if let Some(known) = self.loads.iter().rposition(|&load| load == src_offset) {
            return self.shuffles.get_mut(known);
        }
        self.loads.try_push(src_offset).ok()?;
        self.shuffles.push([[NO_BYTE; _]; _]);
        self.shuffles.last_mut()
    }

    fn kept_in<'a>(&self, workspace: &mut Workspace<'a>) -> Option<LaneGroup<'a>> {
        let count = self.stores.len();
        let indices = workspace.take(self.loads.len() * count, [NO_BYTE; _])?;
        for (kept, shuffles) in indices.chunks_exact_mut(count).zip(&self.shuffles) {
            kept.copy_from_slice(&shuffles[..count]);
        }
        let (stores, loads) = (workspace.copy(&self.stores)?, workspace.copy(&self.loads)?);
        Some(LaneGroup { stores, loads, indices })
    }
}
