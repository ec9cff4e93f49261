//! The values of a scale and an offset, laid out with one for each number of a piece.

use super::arithmetic::PieceBuffer;
use super::real::Working;
use crate::conversion::{Scaling, ValueOrder};

/// The values of a scale or an offset, by their index along a form's channel axis.
#[derive(Clone, Copy, Debug)]
pub(in crate::cpu) struct Factor<'a> {
    values: &'a [f64],
    order: ValueOrder,
}

/// The channels of a run's numbers. They count up from the first, and then start again.
#[derive(Clone, Copy)]
pub(in crate::cpu) struct Channels {
    pub(in crate::cpu) count: usize,
    /// How many numbers in a row have the same one.
    pub(in crate::cpu) numbers_each: usize,
}

impl<'a> Factor<'a> {
    /// No scale and no offset. They are 1 and -0, which leave every real number as it is, both
    /// zeros included.
    pub(in crate::cpu) const NONE: [Factor<'static>; 2] = {
        let order = ValueOrder { first: 0, step: 0 };
        [Factor { values: &[1.0], order }, Factor { values: &[-0.0], order }]
    };

    /// The scale and the offset, of which either may be absent.
    pub(in crate::cpu) fn both(scaling: Scaling<'a>, orders: [ValueOrder; 2]) -> [Factor<'a>; 2] {
        std::array::from_fn(|index| match [scaling.scale, scaling.offset][index] {
            [] => Factor::NONE[index],
            values => Factor { values, order: orders[index] },
        })
    }

    /// The real and the imaginary part of the one scale that complex numbers have.
    pub(super) fn complex(&self) -> [f64; 2] {
        [self.values[0], self.values[1]]
    }

    #[inline]
    pub(super) fn at(&self, channel: usize) -> f64 {
        self.values[self.index(channel)]
    }

    /// Writes the values of `len` numbers, from `phase` numbers into a cycle of channels that
    /// starts with `first`.
    #[inline(always)]
    pub(super) fn lay_out<W: Working>(
        &self,
        buffer: &mut PieceBuffer,
        channels: Channels,
        [first, phase]: [usize; 2],
        len: usize,
    ) {
        let Channels { count, numbers_each } = channels;
        let mut rest = &mut bytemuck::cast_slice_mut::<f64, W>(&mut buffer.0)[..len];
        if self.order.step == 0 {
            return rest.fill(W::nearest(self.at(first)));
        }
        let (mut channel, mut done) = (phase / numbers_each, phase % numbers_each);
        while !rest.is_empty() {
            // One channel at a time, or all that are left of the cycle if each has one number.
            let wanted = if numbers_each == 1 { count - channel } else { numbers_each - done };
            let part;
            (part, rest) = rest.split_at_mut(wanted.min(rest.len()));
            let index = self.index(first + channel);
            let set = |(to, &value): (&mut W, &f64)| *to = W::nearest(value);
            if numbers_each > 1 {
                part.fill(W::nearest(self.values[index]));
            } else if self.order.step > 0 {
                part.iter_mut().zip(&self.values[index..]).for_each(set);
            } else {
                part.iter_mut().zip(self.values[..=index].iter().rev()).for_each(set);
            }
            channel = if numbers_each == 1 || channel + 1 == count { 0 } else { channel + 1 };
            done = 0;
        }
    }

    #[inline(always)]
    fn index(&self, channel: usize) -> usize {
        self.order.first.wrapping_add_signed(channel as isize * self.order.step)
    }
}
