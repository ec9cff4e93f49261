//! Estimating how long a transpose takes with a given box.

use super::space::{BoxChoice, BoxSpace};
use crate::hardware::{LINE_BYTES, SECTOR_BYTES, VECTOR_BYTES};
use crate::launch::request::alignment;
use crate::tuning;

impl BoxSpace {
    /// The bytes of the result that each box adds, which leaves out what boxes overlap by.
    pub(super) fn new_bytes(&self, choice: &BoxChoice) -> f32 {
        let new = choice.sides.iter().map(|side| side.len as f32 / side.boxes() as f32);
        new.product::<f32>() * self.mean_unit_bytes()
    }

    fn mean_unit_bytes(&self) -> f32 {
        (self.unit_bytes + self.dst_unit_bytes) as f32 / 2.0
    }

    /// How many of a box's destination runs start within a sector, and so share it with another.
    pub(super) fn ragged_runs(&self, choice: &BoxChoice) -> f32 {
        let within = |alignment: usize| share_within(SECTOR_BYTES, alignment);
        let Some(last) = (0..choice.dst.axes).rfind(|&axis| choice.sides[axis].len > 1) else {
            return choice.dst.count as f32;
        };
        let (side, stride_bytes) = (choice.sides[last], self.axes[last].dst_stride_bytes);
        // The first box along the run's last axis starts where that axis does. The others start on
        // sectors if they have a halo.
        let outer = self.axes[choice.dst.axes..].iter().map(|axis| axis.dst_stride_bytes);
        let first = alignment(self.dst, outer);
        let others = first.min(alignment(0, [side.step as isize * stride_bytes]));
        let others = if side.step < side.extent { 0.0 } else { within(others) };
        choice.dst.count as f32 * (others + (within(first) - others) / side.boxes() as f32)
    }

    /// The time that the transpose loses to a copy, as a share of the copy's.
    pub(super) fn cost(&self, choice: &BoxChoice) -> f32 {
        let (costs, BoxChoice { src, dst, .. }) =
            (tuning::box_costs(self.mean_unit_bytes()), choice);
        let straddling =
            share_within(LINE_BYTES, alignment(src.bytes as u64, []).min(src.alignment));
        let bytes = costs.block
            + costs.loaded_byte * (src.count * choice.src_vectors * VECTOR_BYTES) as f32
            + (costs.src_run + costs.straddling_run * straddling) * src.count as f32
            + costs.dst_run * dst.count as f32
            + costs.ragged_run * self.ragged_runs(choice);
        bytes / self.new_bytes(choice)
    }
}

/// The share of all addresses with some alignment that are not multiples of `bytes`.
fn share_within(bytes: usize, alignment: usize) -> f32 {
    1.0 - alignment.min(bytes) as f32 / bytes as f32
}
