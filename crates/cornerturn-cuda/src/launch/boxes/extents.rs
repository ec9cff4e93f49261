//! Choosing a box: its *extent*, or number of indices, along each axis, and its *step* to the next
//! box.
//!
//! An axis is *open* while the box does not cover it whole. A box grows only along the open axis
//! with the smallest stride in the destination, or that in the source, since only those lengthen
//! its runs. So at most two axes end up *split* among boxes. Each of the others is covered whole,
//! or has extent 1 and joins the batch.

use cornerturn::backend::{Axis, MAX_AXES};

use super::space::{BoxGeometry, BoxSpace, PerAxis};
use crate::hardware::{SECTOR_BYTES, VECTOR_BYTES};
use crate::launch::request::alignment;
use crate::tuning;

/// A box, and how it repeats to cover the array.
#[derive(Clone, Copy, Debug)]
pub(crate) struct BoxChoice {
    pub(super) extents: PerAxis<usize>,
    /// From one box to the next: the extent, less any halo.
    pub(super) steps: PerAxis<usize>,
    pub(super) geometry: BoxGeometry,
    /// Whether destination runs share sectors with those of other boxes.
    pub(super) is_ragged: bool,
}

impl BoxSpace {
    /// The best box with extents up to `most`, for a destination that starts at `dst`.
    pub(crate) fn choose(&self, most: impl Fn(&Axis) -> usize, dst: u64) -> BoxChoice {
        let most = self.per_axis(|axis| most(&self.axes[axis]).min(self.axes[axis].len));
        let grown = self.grow(self.per_axis(|_| 1), &most).expect("one unit fits");
        let mut best = self.align(grown, dst);
        if self.axes.iter().map(|axis| axis.len).product::<usize>() < tuning::BOX_SEARCH_FROM_UNITS
        {
            return best;
        }

        // Doubling can miss a box that covers a short axis, or that splits it into a few equal
        // parts. So each open axis is pinned to a few such extents, and the other is grown again.
        let open = self.open_axes(&grown.extents);
        for (pinned, other) in [(open[0], open[1]), (open[1], open[0])] {
            let Some(pinned) = pinned.filter(|_| pinned != other) else { continue };
            let (len, extent) = (self.axes[pinned].len, grown.extents[pinned]);
            let parts = [1, 2, 3].map(|parts| len.div_ceil(parts));
            let near = [2, 3, 6, 8].map(|quarters| (1 << extent.ilog2()) * quarters / 4);
            for extent in
                parts.into_iter().chain(near).filter(|extent| (1..=most[pinned]).contains(extent))
            {
                let (mut start, mut most) = (grown.extents, most);
                (start[pinned], most[pinned]) = (extent, extent);
                other.inspect(|&other| start[other] = 1);
                let tried = self.grow(start, &most).map(|tried| self.align(tried, dst));
                best = tried.filter(|tried| self.cost(tried) < self.cost(&best)).unwrap_or(best);
            }
        }
        best
    }

    /// The largest box that holds whole matrices, if one fits: it covers every axis that the
    /// transpose moves. It splits at most one other axis, whose stride is returned with its extent.
    pub(crate) fn around_matrices(&self) -> Option<(BoxChoice, Option<(isize, usize)>)> {
        let lens = self.per_axis(|axis| self.axes[axis].len);
        let start =
            self.per_axis(|axis| if self.axes[axis].stays() && axis > 0 { 1 } else { lens[axis] });
        let choice = self.grow(start, &lens)?;
        let split = self.split_axes(&choice).next();
        Some((choice, split.map(|axis| (self.axes[axis].dst_stride_bytes, choice.extents[axis]))))
    }

    /// The square box that divides a square matrix into the fewest tiles of about equal size, and
    /// its side.
    pub(crate) fn square(&self, side: usize, element_bytes: usize) -> (BoxChoice, usize) {
        let of_side = |side| {
            self.exactly(self.per_axis(|axis| match self.axes[axis] {
                moving if !moving.stays() => side,
                element if axis == 0 => element.len,
                _ => 1,
            }))
        };
        let most = largest(2, side.min(self.room_vectors), |side| of_side(side).is_some());
        let grain = grain(element_bytes as isize, SECTOR_BYTES);
        let grain = if most >= 2 * grain { grain } else { 1 };
        let side =
            side.div_ceil(side.div_ceil(most / grain * grain)).next_multiple_of(grain).max(2);
        (of_side(side).expect("two elements of each of two rows fit"), side)
    }

    fn per_axis(&self, value: impl Fn(usize) -> usize) -> PerAxis<usize> {
        let mut values = [1; MAX_AXES + 1];
        (0..self.axes.len()).for_each(|axis| values[axis] = value(axis));
        values
    }

    /// The box with these extents and no halo, if it fits.
    fn exactly(&self, extents: PerAxis<usize>) -> Option<BoxChoice> {
        Some(BoxChoice {
            extents,
            steps: extents,
            geometry: self.measure(&extents, 0)?,
            is_ragged: true,
        })
    }

    /// The open axes with the smallest stride in the destination and in the source.
    fn open_axes(&self, extents: &PerAxis<usize>) -> [Option<usize>; 2] {
        let is_open = |&axis: &usize| extents[axis] < self.axes[axis].len;
        [(0..self.axes.len()).find(is_open), self.by_src.iter().copied().find(is_open)]
    }

    /// The axes of which a box has some indices, but not all.
    pub(super) fn split_axes(&self, choice: &BoxChoice) -> impl Iterator<Item = usize> {
        (0..self.axes.len())
            .filter(|&axis| (2..self.axes[axis].len).contains(&choice.extents[axis]))
    }

    /// Grows a box from `start`, if that fits. It doubles whichever open axis lengthens the runs
    /// more, and then uses up what room is left.
    fn grow(&self, start: PerAxis<usize>, most: &PerAxis<usize>) -> Option<BoxChoice> {
        let with = |choice: &BoxChoice, axis: usize, extent| {
            let mut extents = choice.extents;
            extents[axis] = extent;
            self.exactly(extents)
        };
        let mut choice = self.exactly(start)?;
        loop {
            let open = self.open_axes(&choice.extents).into_iter().flatten();
            let growing = open.filter(|&axis| choice.extents[axis] < most[axis]);
            let doubled = growing
                .filter_map(|axis| with(&choice, axis, most[axis].min(2 * choice.extents[axis])));
            match doubled.min_by(|a, b| run_cost(&a.geometry).total_cmp(&run_cost(&b.geometry))) {
                Some(larger) => choice = larger,
                None => break,
            }
        }
        for axis in self.open_axes(&choice.extents).into_iter().flatten() {
            let (least, most) = (choice.extents[axis], most[axis].min(2 * choice.extents[axis]));
            choice = with(
                &choice,
                axis,
                largest(least, most, |extent| with(&choice, axis, extent).is_some()),
            )?;
        }
        Some(choice)
    }

    /// Adjusts a grown box to the sectors of a destination that starts at `dst`. Each split axis
    /// shrinks to equal steps, aligned where that is cheap. Short destination runs that cannot be
    /// aligned get a halo.
    fn align(&self, choice: BoxChoice, dst: u64) -> BoxChoice {
        let (
            BoxChoice { mut extents, mut steps, .. },
            BoxGeometry { src: src_runs, dst: dst_runs, .. },
        ) = (choice, choice.geometry);
        let run_starts = self.axes[dst_runs.axes..].iter().map(|axis| axis.dst_stride_bytes);
        let on_sectors = alignment(dst, run_starts) >= SECTOR_BYTES;
        let mut is_ragged = !on_sectors;
        for index in self.split_axes(&choice) {
            let (axis, extent) = (self.axes[index], extents[index]);
            let (mut halo, mut multiple) = (0, 1);
            if index < dst_runs.axes {
                let sector = grain(axis.dst_stride_bytes, SECTOR_BYTES);
                let needed = SECTOR_BYTES.div_ceil(axis.dst_stride_bytes.unsigned_abs());
                if on_sectors && extent >= 2 * sector {
                    multiple = sector;
                } else if dst_runs.bytes < tuning::BOX_HALO_BELOW_BYTES && extent >= 2 * needed {
                    halo = needed;
                }
                is_ragged = (halo, multiple) == (0, 1) && !(on_sectors && sector == 1);
            }
            // Steps of 128 bytes are better still, where that takes little off the extent.
            let in_runs = [
                (index < dst_runs.axes, axis.dst_stride_bytes),
                (self.by_src[..src_runs.axes].contains(&index), axis.src_stride_bytes),
            ];
            for (_, stride) in in_runs.into_iter().filter(|&(in_run, _)| in_run) {
                let grains = [128, SECTOR_BYTES].map(|bytes| grain(stride, bytes));
                let cheap =
                    grains.into_iter().find(|&grain| (extent - halo) % grain <= extent / 16);
                multiple = multiple.max(cheap.unwrap_or(1));
            }
            let boxes = (axis.len - halo).div_ceil((extent - halo) / multiple * multiple);
            steps[index] = (axis.len - halo).div_ceil(boxes).next_multiple_of(multiple);
            extents[index] = steps[index] + halo;
        }
        self.exactly(extents).map_or(choice, |aligned| BoxChoice { steps, is_ragged, ..aligned })
    }

    /// The number of boxes along an axis.
    pub(super) fn boxes_along(&self, choice: &BoxChoice, axis: usize) -> usize {
        (self.axes[axis].len - choice.extents[axis]).div_ceil(choice.steps[axis]) + 1
    }

    /// Roughly the share of time that is lost to short runs, and to boxes that are not full or that
    /// overlap.
    fn cost(&self, choice: &BoxChoice) -> f32 {
        let new = |axis: usize| self.axes[axis].len as f32 / self.boxes_along(choice, axis) as f32;
        let new_bytes = (0..self.axes.len()).map(new).product::<f32>() * self.unit_bytes as f32;
        let ragged_bytes = if choice.is_ragged { tuning::BOX_RAGGED_RUN_COST_BYTES } else { 0.0 };
        let emptiness = (self.room_vectors * VECTOR_BYTES) as f32 / new_bytes;
        run_cost(&choice.geometry)
            + ragged_bytes / choice.geometry.dst.bytes as f32
            + tuning::BOX_FIXED_COST * emptiness
    }
}

fn run_cost(geometry: &BoxGeometry) -> f32 {
    let [src_cost, dst_cost] = tuning::BOX_RUN_COST_BYTES;
    src_cost / geometry.src.bytes as f32 + dst_cost / geometry.dst.bytes as f32
}

/// The fewest steps of this stride that make a multiple of `bytes`, a power of two.
fn grain(stride_bytes: isize, bytes: usize) -> usize {
    bytes / alignment(bytes as u64, [stride_bytes])
}

/// The largest number up to `most` that passes a test which `least` passes.
fn largest(mut least: usize, mut most: usize, passes: impl Fn(usize) -> bool) -> usize {
    while least < most {
        let middle = most - (most - least) / 2;
        if passes(middle) { least = middle } else { most = middle - 1 }
    }
    least
}
