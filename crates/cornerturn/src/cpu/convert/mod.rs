//! Converting numbers on the CPU.

mod elementwise;
mod float_mode;
mod scalar;

use crate::conversion::{Scaling, ValueOrder};
pub(super) use elementwise::run_all;

/// The values of a scale or an offset, by their index along a form's channel axis.
#[derive(Clone, Copy, Debug)]
pub(super) struct Factor<'a> {
    values: &'a [f64],
    order: ValueOrder,
}

impl<'a> Factor<'a> {
    /// The scale and the offset. An absent scale is 1 and an absent offset is -0, since those leave
    /// every real number as it is, both zeros included.
    pub(super) fn both(scaling: Scaling<'a>, orders: [ValueOrder; 2]) -> [Factor<'a>; 2] {
        let or = |values: &'a [f64], neutral| if values.is_empty() { neutral } else { values };
        [
            Factor { values: or(scaling.scale, &[1.0]), order: orders[0] },
            Factor { values: or(scaling.offset, &[-0.0]), order: orders[1] },
        ]
    }

    #[inline(always)]
    pub(super) fn at(&self, channel: usize) -> f64 {
        self.values[self.order.first.wrapping_add_signed(channel as isize * self.order.step)]
    }

    /// The real and the imaginary part of the one scale that complex numbers have.
    pub(super) fn complex(&self) -> [f64; 2] {
        [self.values[0], self.values[1]]
    }
}
