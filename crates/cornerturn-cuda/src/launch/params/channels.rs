//! The mirror of `Channels` in `kernels/conversion.cuh`, which says what each field means.

use cornerturn::backend::{Axis, Form};

use super::box_shape::SmallDivisor;
use super::divisor::Divisor;

#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub(crate) struct BoxChannels {
    pub(crate) positions: [i64; 2],
    pub(crate) last: u32,
    pub(crate) is_in_run: u32,
    pub(crate) positions_in_channel: Divisor,
    pub(crate) stride: SmallDivisor,
    pub(crate) count: SmallDivisor,
}

#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub(crate) struct Channels {
    axis: u32,
    pub(crate) is_reversed: u32,
    len: Divisor,
    matrices_in_channel: Divisor,
    pub(crate) in_boxes: BoxChannels,
}

const _: () = assert!(size_of::<Channels>() == 120, "conversion.cuh must change with this file");

impl Channels {
    /// For `len` channels along an axis of a launch: 0 for its rows, 1 for its columns, and `2 + k`
    /// for `batch[k]`.
    pub(crate) fn new(axis: Option<usize>, len: usize, batch: &[Axis]) -> Channels {
        let inner_axes = &batch[..axis.map_or(0, |axis| axis.saturating_sub(2))];
        Channels {
            axis: axis.map_or(0, |axis| 1 + axis.min(2) as u32),
            len: Divisor::new(len),
            matrices_in_channel: Divisor::new(inner_axes.iter().map(|axis| axis.len).product()),
            ..Channels::default()
        }
    }

    /// For a launch that has the axes of a form.
    pub(crate) fn of(form: &Form) -> Channels {
        let axis = form.conversion.and_then(|conversion| conversion.channel_axis);
        Channels::new(axis, form.channel().map_or(1, |axis| axis.len), &form.batch)
    }
}
