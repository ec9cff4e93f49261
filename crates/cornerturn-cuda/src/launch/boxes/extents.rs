//! Choosing a box: how many indices of each axis it has, and how far apart boxes are.
//!
//! A box grows along the densest axis of either buffer that it does not span yet. So it cuts at
//! most two axes, and the others are whole or left to the batch.

use cornerturn::backend::{Axis, MAX_AXES};

use super::runs::{Geometry, PerAxis, Space};
use crate::catalog::{CHUNK_BYTES, SECTOR_BYTES};
use crate::launch::request::alignment;
use crate::tuning;

/// A box, and its neighbours.
#[derive(Clone, Copy, Debug)]
pub(in crate::launch) struct Boxing {
    pub(super) extents: PerAxis<usize>,
    /// From one box to the next: the extent, less any halo.
    pub(super) steps: PerAxis<usize>,
    pub(super) geometry: Geometry,
    /// Whether destination runs share sectors with those of other boxes.
    pub(super) is_ragged: bool,
}

impl Space {
    /// The best box with extents up to `most`, for a destination that starts at `dst`.
    pub(in crate::launch) fn choose(&self, most: impl Fn(&Axis) -> usize, dst: u64) -> Boxing {
        let most = self.per_axis(|axis| most(&self.axes[axis]).min(self.axes[axis].len));
        let grown = self.fill(self.per_axis(|_| 1), &most).expect("one unit fits");
        let mut best = self.settle(grown, dst);
        if self.axes.iter().map(|axis| axis.len).product::<usize>() < tuning::BOX_SEARCH_FROM_UNITS
        {
            return best;
        }

        // Doubling can miss a box that spans a short axis, or that cuts it into a few equal parts.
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
                let tried = self.fill(start, &most).map(|tried| self.settle(tried, dst));
                best = tried.filter(|tried| self.cost(tried) < self.cost(&best)).unwrap_or(best);
            }
        }
        best
    }

    /// The largest box that spans every axis whose indices move, if one fits. It cuts at most one
    /// other axis, whose stride is returned with its extent.
    pub(in crate::launch) fn around_matrices(&self) -> Option<(Boxing, Option<(isize, usize)>)> {
        let lens = self.per_axis(|axis| self.axes[axis].len);
        let start =
            self.per_axis(|axis| if self.axes[axis].stays() && axis > 0 { 1 } else { lens[axis] });
        let boxing = self.fill(start, &lens)?;
        let cut = self.cut_axes(&boxing).next();
        Some((boxing, cut.map(|axis| (self.axes[axis].dst_stride_bytes, boxing.extents[axis]))))
    }

    /// The largest square box of a matrix, cut down to equal tiles, and its side.
    pub(in crate::launch) fn square(&self, side: usize, element_bytes: usize) -> (Boxing, usize) {
        let of_side = |side| {
            self.exactly(self.per_axis(|axis| match self.axes[axis] {
                moving if !moving.stays() => side,
                element if axis == 0 => element.len,
                _ => 1,
            }))
        };
        let most = largest(2, side.min(self.room_chunks), |side| of_side(side).is_some());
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

    fn exactly(&self, extents: PerAxis<usize>) -> Option<Boxing> {
        Some(Boxing {
            extents,
            steps: extents,
            geometry: self.measure(&extents, 0)?,
            is_ragged: true,
        })
    }

    /// The densest axes of the destination and of the source that a box does not span.
    fn open_axes(&self, extents: &PerAxis<usize>) -> [Option<usize>; 2] {
        let is_open = |&axis: &usize| extents[axis] < self.axes[axis].len;
        [(0..self.axes.len()).find(is_open), self.by_src.iter().copied().find(is_open)]
    }

    /// The axes of which a box has some indices, but not all.
    pub(super) fn cut_axes(&self, boxing: &Boxing) -> impl Iterator<Item = usize> {
        (0..self.axes.len())
            .filter(|&axis| (2..self.axes[axis].len).contains(&boxing.extents[axis]))
    }

    /// Doubles whichever open axis lengthens the runs more, and then uses up the room.
    fn fill(&self, start: PerAxis<usize>, most: &PerAxis<usize>) -> Option<Boxing> {
        let with = |boxing: &Boxing, axis: usize, extent| {
            let mut extents = boxing.extents;
            extents[axis] = extent;
            self.exactly(extents)
        };
        let mut boxing = self.exactly(start)?;
        loop {
            let open = self.open_axes(&boxing.extents).into_iter().flatten();
            let growing = open.filter(|&axis| boxing.extents[axis] < most[axis]);
            let doubled = growing
                .filter_map(|axis| with(&boxing, axis, most[axis].min(2 * boxing.extents[axis])));
            match doubled.min_by(|a, b| run_cost(&a.geometry).total_cmp(&run_cost(&b.geometry))) {
                Some(larger) => boxing = larger,
                None => break,
            }
        }
        for axis in self.open_axes(&boxing.extents).into_iter().flatten() {
            let (least, most) = (boxing.extents[axis], most[axis].min(2 * boxing.extents[axis]));
            boxing = with(
                &boxing,
                axis,
                largest(least, most, |extent| with(&boxing, axis, extent).is_some()),
            )?;
        }
        Some(boxing)
    }

    /// Gives short misaligned destination runs a halo, and shrinks cut axes to equal, aligned
    /// steps.
    fn settle(&self, boxing: Boxing, dst: u64) -> Boxing {
        let (Boxing { mut extents, mut steps, .. }, Geometry { src: src_runs, dst: dst_runs, .. }) =
            (boxing, boxing.geometry);
        let run_starts = self.axes[dst_runs.axes..].iter().map(|axis| axis.dst_stride_bytes);
        let on_sectors = alignment(dst, run_starts) >= SECTOR_BYTES;
        let mut is_ragged = !on_sectors;
        for index in self.cut_axes(&boxing) {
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
            // Whole lines are better still, where that takes little off the extent.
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
        self.exactly(extents).map_or(boxing, |settled| Boxing { steps, is_ragged, ..settled })
    }

    /// The boxes along an axis.
    pub(super) fn boxes_along(&self, boxing: &Boxing, axis: usize) -> usize {
        (self.axes[axis].len - boxing.extents[axis]).div_ceil(boxing.steps[axis]) + 1
    }

    /// Roughly the share of time lost to short runs, and to blocks that are not full of new bytes.
    fn cost(&self, boxing: &Boxing) -> f32 {
        let new = |axis: usize| self.axes[axis].len as f32 / self.boxes_along(boxing, axis) as f32;
        let new_bytes = (0..self.axes.len()).map(new).product::<f32>() * self.unit_bytes as f32;
        let ragged_bytes = if boxing.is_ragged { tuning::BOX_RAGGED_RUN_COST_BYTES } else { 0.0 };
        let emptiness = (self.room_chunks * CHUNK_BYTES) as f32 / new_bytes;
        run_cost(&boxing.geometry)
            + ragged_bytes / boxing.geometry.dst.bytes as f32
            + tuning::BOX_FIXED_COST * emptiness
    }
}

fn run_cost(geometry: &Geometry) -> f32 {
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
