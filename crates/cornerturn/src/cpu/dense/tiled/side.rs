//! One side of a grid: a few axes that count as one.
//!
//! Only the outermost of them is cut, so one list of offsets serves every tile.

use super::patch::Offsets;
use crate::axis::Axis;
use crate::cpu::odometer::Odometer;

/// The rows or the columns of the array.
#[derive(Clone, Debug)]
pub(super) struct Side {
    /// The axes that each tile holds whole, the fastest first, and the one that is cut.
    pub(super) inner: Vec<Axis>,
    pub(super) outer: Axis,
    /// The indices of all those axes, and of one tile.
    pub(super) len: usize,
    pub(super) tile_len: usize,
    /// With inner axes, the offsets of a tile's indices in the buffer where they are scattered.
    listed: Vec<isize>,
}

impl Side {
    pub(super) fn new(axis: Axis) -> Side {
        Side { inner: Vec::new(), outer: axis, len: axis.len, tile_len: 0, listed: Vec::new() }
    }

    pub(super) fn extend(&mut self, axis: Axis) {
        self.inner.push(std::mem::replace(&mut self.outer, axis));
        self.len *= axis.len;
    }

    /// Cuts the side into tiles of about `wanted` indices, a multiple of `grain` if it can. Returns
    /// the axis that steps from tile to tile.
    pub(super) fn cut(&mut self, wanted: usize, grain: usize) -> Axis {
        if wanted >= self.len {
            self.tile_len = self.len;
            return Axis::ABSENT;
        }
        // Tiles of equal length leave no sliver at the end.
        let inner_len = self.len / self.outer.len;
        let even = self.outer.len.div_ceil(self.len.div_ceil(wanted));
        let grain = (grain >> inner_len.trailing_zeros()).max(1);
        let steps = if even * 2 > grain { even.next_multiple_of(grain) } else { even };
        if steps >= self.outer.len {
            return self.cut(self.len, grain);
        }
        self.tile_len = steps * inner_len;
        every(self.outer, steps)
    }

    pub(super) fn list(&mut self, offset: fn(&Odometer) -> isize) {
        if !self.inner.is_empty() {
            let axes = [&self.inner[..], &[self.outer]].concat();
            let mut odometer = Odometer::at(&axes, 0);
            self.listed.extend((0..self.tile_len).map(|_| {
                let offset = offset(&odometer);
                odometer.advance();
                offset
            }));
        }
    }

    pub(super) fn offsets(&self, pitch: isize) -> Offsets<'_> {
        if self.inner.is_empty() { Offsets::Pitched(pitch) } else { Offsets::Listed(&self.listed) }
    }
}

/// Every `steps`th index of an axis that is longer than that.
pub(super) fn every(axis: Axis, steps: usize) -> Axis {
    Axis {
        len: axis.len.div_ceil(steps),
        src_stride_bytes: axis.src_stride_bytes * steps as isize,
        dst_stride_bytes: axis.dst_stride_bytes * steps as isize,
    }
}
