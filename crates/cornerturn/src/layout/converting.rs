//! Layouts that convert their numbers, and what they ask of a scale and an offset.

use std::ops::Deref;

use super::{Layout, Permutation, Strides};
use crate::conversion::{Conversion, ValueOrder};
use crate::error::Error;

impl Layout {
    /// [`Layout::flipped`], with each number converted on its way. To convert without moving,
    /// leave `axes` in order.
    ///
    /// Run it with [`Plan::convert`](crate::Plan::convert). If the conversion changes nothing, the
    /// layout is an ordinary one, which moves bytes.
    ///
    /// ```
    /// use cornerturn::{Conversion, Layout, NumberType, Plan, Scaling, Strides};
    ///
    /// // A row of two BGR pixels, to planes of red, green and blue, each with its own scale.
    /// let conversion = Conversion::new(NumberType::U8, NumberType::F32).with_scale().along(0);
    /// let layout = Layout::converting(&[1, 2, 3], &[2, 0, 1], &[0], conversion, Strides::default())?;
    /// let scaling = Scaling { scale: &[1.0, 0.5, 0.25], offset: &[] };
    /// let mut planes = [0f32; 6];
    /// Plan::new(&layout).convert(&[1u8, 2, 3, 4, 5, 6], &mut planes, scaling)?;
    /// assert_eq!(planes, [3.0, 6.0, 1.0, 2.5, 0.25, 1.0]);
    /// # Ok::<(), cornerturn::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// Those of [`Layout::flipped`], [`Error::UnsupportedConversion`] and
    /// [`Error::ComplexScaling`]. The channel axis, too, may be out of range.
    pub fn converting(
        shape: &[usize],
        axes: &[usize],
        flip: &[usize],
        conversion: Conversion,
        strides: Strides<'_>,
    ) -> Result<Self, Error> {
        Permutation::new(axes, shape.len())?.with_flip(flip)?.converting(shape, conversion, strides)
    }
}

impl<L: Deref<Target = [usize]>> Permutation<L> {
    /// [`Layout::converting`] with these axes, which were checked against this shape's rank.
    pub fn converting(
        &self,
        shape: &[usize],
        conversion: Conversion,
        strides: Strides<'_>,
    ) -> Result<Layout, Error> {
        assert_eq!(self.len(), shape.len());
        let element = (conversion.from.bytes(), conversion.simplified(shape.len())?);
        Layout::reordered(shape, |to| self[to], self.flip(), element, strides)
    }
}

/// Checks that a scale and an offset of these many values suit a layout, and tells which value of
/// each belongs to which channel. An empty layout takes any.
pub fn value_orders(
    layout: &Layout,
    [scales, offsets]: [usize; 2],
) -> Result<[ValueOrder; 2], Error> {
    let form = layout.form();
    let channels = form.channel().map_or(1, |axis| axis.len);
    let (most_scales, most_offsets, is_complex) = match form.conversion {
        Some(Conversion { from, scale, .. }) if from.is_complex() => {
            (2 * usize::from(scale), 0, true)
        }
        Some(Conversion { scale, offset, .. }) => {
            (channels * usize::from(scale), channels * usize::from(offset), false)
        }
        None if form.element_bytes == 0 => return Ok(Default::default()),
        None => (0, 0, false),
    };
    let order = |given, needed| match given {
        1 if needed > 0 && !is_complex => Some(ValueOrder::default()),
        _ if given != needed => None,
        _ if given == 0 || is_complex => Some(ValueOrder::default()),
        _ if layout.channels_reversed => Some(ValueOrder { first: given - 1, step: -1 }),
        _ => Some(ValueOrder { first: 0, step: 1 }),
    };
    Ok([
        order(scales, most_scales)
            .ok_or(Error::ScaleCount { needed: most_scales, given: scales })?,
        order(offsets, most_offsets)
            .ok_or(Error::OffsetCount { needed: most_offsets, given: offsets })?,
    ])
}
