//! Sharing out the squares of a packed box among threads. `kernels/packed_box_shape.cuh` says what
//! a task is.
//!
//! Turning is bound by instructions and by shared memory. How many instructions it takes depends on
//! how evenly the tasks fill warps, and how many wavefronts on which banks each warp meets. No rule
//! predicts the banks for every pair of pitches, so each candidate is tried on a few sample warps.

use super::shape::{ACROSS, DOWN, ImageLayout, PackedBox, THROUGH};
use crate::hardware::{DWORD_BYTES, WARP};
use crate::launch::params::{SmallDivisor, Tasks};
use crate::tuning;

/// The orders in which tasks can count through the axes, the fastest first.
const ORDERS: [[usize; 3]; 6] = [[0, 1, 2], [1, 0, 2], [2, 0, 1], [2, 1, 0], [0, 2, 1], [1, 2, 0]];
/// The last of these leaves no swizzle at all.
const SWIZZLE_SHIFTS: [u32; 5] = [0, 1, 2, 3, 16];

/// One to read a unit, and one to write it.
const LEAST_WAVEFRONTS: f32 = 2.0;

/// One way to share out the squares.
#[derive(Clone, Copy)]
pub(super) struct TaskPlan {
    walked_axis: usize,
    step: usize,
    /// The tasks along each axis.
    lens: [usize; 3],
    /// The micro-tiles that the longest task turns.
    rounds: usize,
    order: [usize; 3],
    swizzle_shift: u32,
}

impl TaskPlan {
    /// The quickest plan for any of these boxes, and its box.
    pub(super) fn best<'a>(
        boxes: impl IntoIterator<Item = PackedBox<'a>>,
    ) -> (PackedBox<'a>, Self) {
        let walks = TaskPlan::by_instructions(boxes);
        let (mut least, mut best) = (f32::INFINITY, walks[0]);
        for &(one, walk) in walks.iter().take(tuning::PACKED_BOX_SEARCHED_WALKS) {
            for order in ORDERS {
                if least <= walk.cost(&one, LEAST_WAVEFRONTS) {
                    return best;
                }
                let samples = Samples::new(&TaskPlan { order, ..walk }, &one);
                for swizzle_shift in SWIZZLE_SHIFTS {
                    let cost = walk.cost(&one, samples.wavefronts(swizzle_shift));
                    if cost < least {
                        (least, best) = (cost, (one, TaskPlan { order, swizzle_shift, ..walk }));
                    }
                }
            }
        }
        best
    }

    /// A plan for each walk through each box, from the quickest if no banks were shared.
    pub(super) fn by_instructions<'a>(
        boxes: impl IntoIterator<Item = PackedBox<'a>>,
    ) -> Vec<(PackedBox<'a>, Self)> {
        let mut boxes: Vec<_> = boxes.into_iter().collect();
        boxes.dedup_by_key(|one| one.extents);
        let mut plans: Vec<_> =
            boxes.iter().flat_map(|one| TaskPlan::walks(one).map(|plan| (*one, plan))).collect();
        // Positive floats are in the order of their bits.
        plans.sort_by_cached_key(|(one, plan)| plan.cost(one, LEAST_WAVEFRONTS).to_bits());
        plans
    }

    /// The walks that are worth trying. Along each axis, their steps are the powers of two, and the
    /// most that leaves each thread one task.
    fn walks(one: &PackedBox) -> impl Iterator<Item = TaskPlan> {
        let word_units = one.form.position_mask() / one.square()[DOWN] + 1;
        let along = move |axis: usize| {
            let whole = one.extents[axis] / one.square()[axis];
            let least = if axis == THROUGH { 1 } else { word_units };
            let single = TaskPlan::new(one, axis, 1);
            let room = one.kernel().threads() / (single.count() / single.lens[axis]);
            let filling = (room + 1).saturating_sub(single.lens[axis]) / least * least;
            let powers = std::iter::successors(Some(least), |step| Some(2 * step));
            let steps = powers.take_while(move |&step| step < whole);
            let filling = Some(filling).filter(|&step| (1..whole).contains(&step));
            steps
                .chain(filling.filter(|step| !step.is_power_of_two()))
                .map(move |step| (axis, step))
        };
        let axes = [THROUGH, DOWN, ACROSS].into_iter().filter(|_| one.unit_bytes < DWORD_BYTES);
        // A step through all of the box's matrices leaves each task one square.
        let walks = axes.flat_map(along).chain([(THROUGH, one.extents[THROUGH])]);
        walks.map(|(axis, step)| TaskPlan::new(one, axis, step))
    }

    fn new(one: &PackedBox, walked_axis: usize, step: usize) -> TaskPlan {
        let square = one.square();
        let mut lens = [DOWN, ACROSS, THROUGH].map(|axis| one.extents[axis].div_ceil(square[axis]));
        let has_edge = !one.axes[walked_axis].len.is_multiple_of(square[walked_axis]);
        lens[walked_axis] = step + usize::from(has_edge);
        let whole = one.extents[walked_axis] / square[walked_axis];
        let rounds = whole.div_ceil(step * DWORD_BYTES / one.unit_bytes);
        // This order and swizzle suit rows of a few whole words, which are the commonest.
        TaskPlan { walked_axis, step, lens, rounds, order: ORDERS[0], swizzle_shift: 1 }
    }

    fn count(&self) -> usize {
        self.lens.iter().product()
    }

    /// The tasks from one coordinate to the next, along each axis.
    fn periods(&self) -> [usize; 3] {
        let (mut periods, mut period) = ([0; 3], 1);
        for axis in self.order {
            periods[axis] = period;
            period *= self.lens[axis];
        }
        periods
    }

    /// The cost of all the boxes, if a warp reads a unit and writes one in this many wavefronts.
    fn cost(&self, one: &PackedBox, wavefronts: f32) -> f32 {
        let tuning::TurnCosts { block, dword, unit, serial_task, serial_dword } =
            tuning::PACKED_BOX_COSTS;
        let dwords = (self.rounds * one.square()[DOWN]) as f32;
        let units = (DWORD_BYTES / one.unit_bytes) as f32;
        let [warps, tasks] =
            [WARP, one.kernel().threads()].map(|threads| self.count().div_ceil(threads) as f32);
        let boxes: f32 =
            [DOWN, ACROSS, THROUGH].map(|axis| one.count(axis) as f32).iter().product();
        let shared = warps * dwords * (dword + units * (unit + wavefronts));
        boxes * (block + shared + tasks * (serial_task + dwords * serial_dword))
    }

    /// From one square of a task to its next, in an image whose rows follow each other along the
    /// axis `between_rows`.
    pub(super) fn step_bytes(&self, one: &PackedBox, between_rows: usize) -> usize {
        let image = one.images()[between_rows];
        self.step
            * match self.walked_axis {
                THROUGH => image.matrix_stride_bytes,
                axis if axis == between_rows => one.square()[axis] * image.pitch_bytes,
                _ => one.unit_bytes,
            }
    }

    pub(super) fn params(&self) -> Tasks {
        Tasks {
            periods: self.periods().map(SmallDivisor::new),
            lens: self.lens.map(SmallDivisor::new),
            step: SmallDivisor::new(self.step),
            walked_axis: self.walked_axis as u32,
            count: self.count() as u32,
            swizzle_shift: self.swizzle_shift,
        }
    }
}

/// The first squares of a few warps' tasks.
struct Samples {
    side: usize,
    pitches_bytes: [usize; 2],
    /// For each task, its number and the offset of its square in each image.
    warps: [Vec<(usize, [usize; 2])>; 3],
}

impl Samples {
    fn new(plan: &TaskPlan, one: &PackedBox) -> Samples {
        let (side, images) = (one.square()[DOWN], one.images());
        let (periods, count) = (plan.periods(), plan.count());
        let task = |task: usize| {
            let at = [DOWN, ACROSS, THROUGH].map(|axis| task / periods[axis] % plan.lens[axis]);
            let offset = |image: ImageLayout, between_rows: usize, along_rows: usize| {
                at[THROUGH] * image.matrix_stride_bytes
                    + at[between_rows] * side * image.pitch_bytes
                    + at[along_rows] * one.unit_bytes
            };
            (task, [offset(images[0], DOWN, ACROSS), offset(images[1], ACROSS, DOWN)])
        };
        let warps = [0, 1, 2].map(|third| {
            let first = count.div_ceil(WARP) * third / 3 * WARP;
            (first..count.min(first + WARP)).map(task).collect()
        });
        Samples { side, pitches_bytes: images.map(|image| image.pitch_bytes), warps }
    }

    /// The mean number of wavefronts in which a warp reads one row of its squares, and writes one.
    /// An access takes as many as the most dwords that it wants from any one bank.
    fn wavefronts(&self, swizzle_shift: u32) -> f32 {
        let mut total = 0;
        for (warp, row) in self.warps.iter().zip([0, self.side - 1, self.side / 2]) {
            for (image, pitch_bytes) in self.pitches_bytes.into_iter().enumerate() {
                // Each bank has a bit for each of its dwords. There are too few to go round, but a
                // prime number of them keeps regular strides apart.
                let (mut wanted, mut counts) = ([0u64; WARP], [0u8; WARP]);
                for &(task, offsets) in warp {
                    let row = (row ^ task >> swizzle_shift) & (self.side - 1);
                    let dword = (offsets[image] + row * pitch_bytes) / DWORD_BYTES;
                    let (bank, bit) = (dword % WARP, 1 << (dword / WARP % 61));
                    counts[bank] += u8::from(wanted[bank] & bit == 0);
                    wanted[bank] |= bit;
                }
                total += counts.into_iter().max().unwrap_or(0);
            }
        }
        f32::from(total) / self.warps.len() as f32
    }
}
