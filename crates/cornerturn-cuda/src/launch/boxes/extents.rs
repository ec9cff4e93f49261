//! Choosing a box: its *extent*, or number of indices, along each axis, and its *step* to the next
//! box.
//!
//! A candidate starts as one source run of some length, which takes in the source's axes from the
//! densest. It then grows through the destination's axes in the same way, until it is full. So each
//! buffer leaves at most one axis *split* among boxes. Each of the others is covered whole, or has
//! extent 1 and joins the batch. The candidate with the least [`cost`](super::cost) wins.

use std::ops::Range;

use cornerturn::backend::Axis;

use super::space::{BoxChoice, BoxSpace, Side};
use crate::hardware::{DWORD_BYTES, LINE_BYTES, SECTOR_BYTES, VECTOR_BYTES};
use crate::launch::params::MAX_WALKED_AXES;
use crate::launch::request::alignment;
use crate::tuning;

/// An axis along which a box may have only so many indices.
pub(crate) type Limit = Option<(Axis, usize)>;

/// How many times its first source run a box has room for. Only a broadcast axis adds to its
/// elements and not to its runs.
#[derive(Clone, Copy)]
struct Room {
    runs: usize,
    elements: usize,
}

impl BoxSpace {
    /// The best box.
    pub(crate) fn choose(&self, limit: Limit) -> BoxChoice {
        let costed = self.candidates(limit).map(|choice| (self.cost(&choice), choice));
        costed.min_by(|a, b| a.0.total_cmp(&b.0)).expect("a run of one unit fits").1
    }

    /// The largest box that holds whole matrices, if one fits: it covers every axis that the
    /// transpose moves. It splits at most one other axis, which is returned with its extent.
    pub(crate) fn around_matrices(&self) -> Option<(BoxChoice, Option<(Axis, usize)>)> {
        let sides = self.sides(|index, axis| if axis.stays() && index > 0 { 1 } else { axis.len });
        let mut choice = self.measure(sides, 0..0)?;
        for (index, axis) in self.axes.iter().enumerate() {
            let with = |extent| {
                let mut sides = choice.sides.clone();
                sides[index] = Side::new(axis.len, extent);
                self.measure(sides, 0..0)
            };
            let extent = largest(choice.sides[index].extent, axis.len, |most| with(most).is_some());
            choice = with(extent)?;
            if extent < axis.len {
                return Some((choice, Some((*axis, extent))));
            }
        }
        Some((choice, None))
    }

    /// The square box that divides a square matrix into the fewest tiles of about equal size, and
    /// its side.
    pub(crate) fn square(
        &self,
        side: usize,
        element_bytes: usize,
        row_alignment: usize,
    ) -> (BoxChoice, usize) {
        let of_side = |side: usize| {
            let sides = self.sides(|index, axis| match index {
                _ if !axis.stays() => side.min(axis.len),
                0 => axis.len,
                _ => 1,
            });
            self.measure(sides, 0..0)
        };
        let most = largest(2, side.min(self.room_vectors), |side| of_side(side).is_some());
        // Whole sectors are worth a smaller tile only if the rows start on them.
        let grain = grain(element_bytes as isize, row_alignment.clamp(DWORD_BYTES, SECTOR_BYTES));
        let grain = if most >= 2 * grain { grain } else { 1 };
        let even = side.div_ceil(side.div_ceil(most / grain * grain)).next_multiple_of(grain);
        let fitting = [even.clamp(2, side), most].into_iter();
        fitting.filter_map(|side| Some((of_side(side)?, side))).next().expect("two rows fit")
    }

    fn candidates(&self, limit: Limit) -> impl Iterator<Item = BoxChoice> {
        // The numbers of source runs to try are a ladder, and those that cover whole axes of the
        // destination.
        let wholes = self.axes.iter().scan(1, |runs: &mut usize, axis| {
            *runs = runs.saturating_mul(axis.len);
            Some(*runs)
        });
        let counts = tuning::BOX_RUN_COUNTS
            .into_iter()
            .step_by(if self.is_searched { 1 } else { 4 })
            .chain(wholes);
        let mut runs: Vec<(usize, usize)> = vec![(0, 1)];
        for count in counts.filter(|&count| count <= self.room_vectors) {
            runs.extend(self.src_runs_within(self.room_vectors / count * VECTOR_BYTES, limit));
        }
        runs.sort_unstable();
        runs.dedup();
        runs.into_iter().filter_map(move |(axes, extent)| self.grow(axes, extent, limit))
    }

    fn most_extent(&self, axis: usize, limit: Limit) -> usize {
        let most = limit.filter(|limit| limit.0 == self.axes[axis]).map(|limit| limit.1);
        self.axes[axis].len.min(most.unwrap_or(usize::MAX))
    }

    /// The longest source run whose vectors fit so many bytes, and the longest such run of whole
    /// axes. Each is given as its number of axes, and its extent along the last.
    fn src_runs_within(&self, most_bytes: usize, limit: Limit) -> [(usize, usize); 2] {
        let (mut whole, mut bytes) = ((0, 1), self.unit_bytes);
        for (index, &axis) in self.by_src.iter().enumerate() {
            if !self.continues_run(axis, bytes) {
                break;
            }
            let Axis { len, src_stride_bytes, .. } = self.axes[axis];
            let stride_bytes = src_stride_bytes.unsigned_abs();
            let outer = self.by_src[index + 1..].iter().map(|&axis| &self.axes[axis]);
            let whole_alignment = alignment(self.src, outer.map(|axis| axis.src_stride_bytes));
            let fitting = |alignment: usize| {
                let slack_bytes = VECTOR_BYTES.saturating_sub(alignment);
                let steps = most_bytes.saturating_sub(bytes + slack_bytes) / stride_bytes;
                self.most_extent(axis, limit).min(steps + 1)
            };
            if fitting(whole_alignment) < len {
                // The last box along the axis ends where that does, and so may be less aligned.
                let extent =
                    fitting(whole_alignment.min(alignment((len * stride_bytes) as u64, [])));
                return [whole, if extent > 1 { (index + 1, extent) } else { whole }];
            }
            (whole, bytes) = ((index + 1, len), bytes + (len - 1) * stride_bytes);
        }
        [whole; 2]
    }

    /// Grows a box from a source run with this many axes, and up to this extent along the last.
    fn grow(&self, run_axes: usize, extent: usize, limit: Limit) -> Option<BoxChoice> {
        let run = &self.by_src[..run_axes];
        let mut sides = self.sides(|index, axis| if run.contains(&index) { axis.len } else { 1 });
        if let Some(&last) = run.last() {
            // The destination's runs will reach this axis if all that is inside it fits.
            let covered = (0..last).chain(run.iter().copied().filter(|&axis| axis > last));
            let lens = covered.map(|axis| self.axes[axis].len);
            let bytes = lens.fold(extent * self.unit_bytes, usize::saturating_mul);
            let in_dst_run = self.is_contiguous(last) && bytes <= self.room_vectors * VECTOR_BYTES;
            sides[last] = self.split(last..last + 1, extent, [true, in_dst_run]);
        }
        let run_only = self.measure(sides, 0..0)?;
        let run_bytes = run_only.sides.iter().fold(self.unit_bytes, |all, side| all * side.extent);
        let mut room = Room {
            runs: self.room_vectors / run_only.src_vectors,
            elements: self.room_vectors * VECTOR_BYTES / run_bytes,
        };
        // Shared memory, or the kernel's walks, may have less room than the threads do.
        loop {
            let (sides, fused) = self.fill(run_only.sides.clone(), run, room, limit);
            if let Some(choice) = self.measure(sides, fused) {
                return Some(choice);
            }
            let less = |count: usize| count - count.div_ceil(12).min(count - 1);
            room = Room { runs: less(room.runs), elements: less(room.elements) };
        }
    }

    /// Takes in the destination's axes in turn, and splits the first for which there is no room. It
    /// is fused with its neighbours, as far as they are not in the source's `run`.
    fn fill(
        &self,
        mut sides: Vec<Side>,
        run: &[usize],
        room: Room,
        limit: Limit,
    ) -> (Vec<Side>, Range<usize>) {
        let is_broadcast = |axis: usize| self.axes[axis].src_stride_bytes == 0;
        let may_fuse = |axis: usize| {
            axis < self.axes.len().min(MAX_WALKED_AXES)
                && self.is_contiguous(axis)
                && !run.contains(&axis)
                && !is_broadcast(axis)
                && limit.is_none_or(|limit| limit.0 != self.axes[axis])
        };
        // The extent that an axis has room for, given those inside it.
        let fitting = |sides: &[Side], axis: usize| {
            let mut left = room;
            for inner in (0..axis).filter(|inner| !run.contains(inner)) {
                left.elements /= sides[inner].extent;
                left.runs /= if is_broadcast(inner) { 1 } else { sides[inner].extent };
            }
            if is_broadcast(axis) { left.elements } else { left.elements.min(left.runs) }
        };
        for (index, axis) in self.axes.iter().enumerate().filter(|(at, _)| !run.contains(at)) {
            let extent = self.most_extent(index, limit).min(fitting(&sides, index));
            let in_dst_run = self.is_contiguous(index)
                && sides[..index].iter().all(|side| side.extent == side.len);
            if extent < axis.len && in_dst_run && may_fuse(index) {
                let start = (0..index).rfind(|&axis| !may_fuse(axis)).map_or(0, |axis| axis + 1);
                let is_short = |axis: usize| {
                    self.axes[axis].dst_stride_bytes.unsigned_abs() < tuning::BOX_FUSE_BELOW_BYTES
                };
                let end = (index + 1..).find(|&axis| !may_fuse(axis) || !is_short(axis));
                let fused = start..end.unwrap_or(index + 1);
                let side = self.split(fused.clone(), fitting(&sides, start), [false, true]);
                if fused.len() > 1 && side.is_split() {
                    sides[fused.clone()].fill(Side::new(1, 1));
                    sides[start] = side;
                    return (sides, fused);
                }
            }
            if extent == axis.len || sides.iter().filter(|side| side.is_split()).count() < 2 {
                sides[index] = self.split(index..index + 1, extent, [false, in_dst_run]);
            }
            if extent < self.most_extent(index, limit) {
                break;
            }
        }
        (sides, 0..0)
    }

    /// Whether the destination has no gaps inside one step along this axis.
    fn is_contiguous(&self, axis: usize) -> bool {
        let sweep = |bytes: isize, axis: &Axis| {
            (axis.dst_stride_bytes == bytes).then(|| bytes * axis.signed_len())
        };
        self.axes[..=axis].iter().try_fold(self.dst_unit_bytes as isize, sweep).is_some()
    }

    /// Splits some axes into equal steps, with an extent of up to `most`. If they end the
    /// destination's runs, then either the steps are whole sectors or a halo lets each run be
    /// trimmed to sectors.
    fn split(&self, axes: Range<usize>, most: usize, [in_src_run, in_dst_run]: [bool; 2]) -> Side {
        let len: usize = self.axes[axes.clone()].iter().map(|axis| axis.len).product();
        if most >= len {
            return Side::new(len, len);
        }
        let Axis { src_stride_bytes, dst_stride_bytes, .. } = self.axes[axes.start];
        let (mut halo, mut multiple) = (0, 1);
        if in_dst_run {
            let run_starts = self.axes[axes.end..].iter().map(|axis| axis.dst_stride_bytes);
            let sector = grain(dst_stride_bytes, SECTOR_BYTES);
            let needed = SECTOR_BYTES.div_ceil(dst_stride_bytes.unsigned_abs());
            if alignment(self.dst, run_starts) >= SECTOR_BYTES && most >= sector {
                multiple = sector;
            } else if dst_stride_bytes.unsigned_abs() <= tuning::BOX_HALO_MOST_BYTES
                && most >= 2 * needed
            {
                halo = needed;
            }
        }
        let most_step = most - halo;
        // Longer multiples are better still, where that takes little off the step.
        for (in_run, stride) in [(in_dst_run, dst_stride_bytes), (in_src_run, src_stride_bytes)] {
            let grains = [LINE_BYTES, SECTOR_BYTES, VECTOR_BYTES].map(|bytes| grain(stride, bytes));
            let is_cheap =
                |grain: &usize| most_step % grain <= most_step / tuning::BOX_ROUNDING_DIVISOR;
            let cheap = grains.into_iter().find(is_cheap);
            multiple = multiple.max(cheap.filter(|_| in_run).unwrap_or(1));
        }
        let boxes = (len - halo).div_ceil(most_step / multiple * multiple);
        let step = (len - halo).div_ceil(boxes).next_multiple_of(multiple);
        Side { len, extent: step + halo, step }
    }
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
