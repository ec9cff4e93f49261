//! Finding the channels of a conversion within its boxes.

use cornerturn::backend::{Axis, Form};

use super::extents::Limit;
use super::shape::starts;
use super::space::{BoxChoice, BoxSpace};
use crate::catalog::Kernel;
use crate::launch::params::{BoxChannels, Channels, Divisor, SmallDivisor};

/// A box may have a channel for each thread, which puts its factors in shared memory.
pub(super) fn limit(form: &Form, kernel: Kernel) -> Limit {
    let most = kernel.threads();
    form.channel().filter(|axis| axis.len > most).map(|&axis| (axis, most))
}

impl BoxSpace {
    /// Where the channels of a form are, for a launch whose rows and columns are `splits` and whose
    /// batch is `batch`.
    pub(super) fn channels(
        &self,
        form: &Form,
        choice: &BoxChoice,
        splits: [Option<usize>; 2],
        batch: &[usize],
    ) -> Channels {
        let one = SmallDivisor::new(1);
        let mut in_boxes = BoxChannels {
            positions_in_channel: Divisor::new(1),
            stride: one,
            count: one,
            ..BoxChannels::default()
        };
        let Some(axis) = self.axes.iter().position(|axis| Some(axis) == form.channel()) else {
            let mut none = Channels::new(None, 1, &[]);
            none.in_boxes = in_boxes;
            return none;
        };
        let (len, is_fused) = (self.axes[axis].len, choice.fused.contains(&axis));
        let numbers = |axis: usize| self.axes[axis].dst_stride_bytes as usize / self.dst_unit_bytes;

        // The side along which the boxes start at different channels, unless each has them all.
        let along = if is_fused { choice.fused.start } else { axis };
        let side = choice.sides[along];
        let mut axes_of_launch = splits.into_iter().chain(batch.iter().copied().map(Some));
        let in_launch = axes_of_launch.position(|axis| axis == Some(along));
        if in_launch.is_some() {
            in_boxes.positions = starts(side, if is_fused { numbers(along) as isize } else { 1 });
            in_boxes.last = (side.boxes() - 1) as u32;
        }
        if is_fused {
            in_boxes.positions_in_channel = Divisor::new(numbers(axis));
        }
        if side.extent > 1 {
            let is_in_run = axis < choice.dst.axes;
            let runs = || self.walked(choice, choice.dst.axes..axis).map(|(_, len)| len).product();
            in_boxes.is_in_run = is_in_run.into();
            in_boxes.stride = SmallDivisor::new(if is_in_run { numbers(axis) } else { runs() });
            in_boxes.count = SmallDivisor::new(if is_fused { len } else { side.extent });
        }
        let batch: Vec<Axis> = batch.iter().map(|&axis| self.axes[axis]).collect();
        let mut channels = Channels::new(in_launch, len, &batch);
        channels.in_boxes = in_boxes;
        channels
    }
}
