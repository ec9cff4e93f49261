//! Cuts at regular steps along each axis. Chunks, slabs and pieces are each the boxes of a grid.

use crate::engine::boxes::IndexBox;

/// Along a flipped axis the result's chunks count from the source's end, so a grid need not have a
/// cut at 0, and its boxes may be cut short at either edge.
#[derive(Clone, Debug)]
pub(super) struct Grid {
    /// The distance between cuts.
    pub(super) extents: Vec<usize>,
    /// Any one of the cuts, which may lie outside the array.
    origin: Vec<isize>,
}

impl Grid {
    /// The chunks of an array of `lens`. They count from the end of each axis that is flipped.
    pub(super) fn of_chunks(chunk: &[usize], lens: &[usize], flipped: &[bool]) -> Grid {
        let along = |axis: usize| {
            let origin = if flipped[axis] { lens[axis].cast_signed() } else { 0 };
            (chunk[axis].min(lens[axis]), origin)
        };
        let (extents, origin) = (0..lens.len()).map(along).unzip();
        Grid { extents, origin }
    }

    /// The last cut that is not after `index`.
    fn cut_before(&self, axis: usize, index: usize) -> isize {
        let (index, extent) = (index.cast_signed(), self.extents[axis].cast_signed());
        index - (index - self.origin[axis]).rem_euclid(extent)
    }

    /// The finest grid whose boxes are whole boxes of both grids, in an array of `lens`.
    pub(super) fn common(&self, other: &Grid, lens: &[usize]) -> Grid {
        let along = |axis: usize| {
            let mut both = [self, other];
            both.sort_by_key(|grid| grid.extents[axis]);
            let ([fine, coarse], len) = (both, lens[axis]);
            let step = coarse.extents[axis];
            let first = coarse.cut_before(axis, step - 1).cast_unsigned();
            // The cuts that they share recur within this many of the coarse ones, if there are any.
            let cuts = (first..len).step_by(step).take(2 * fine.extents[axis]);
            let mut shared = cuts.filter(|&cut| fine.cut_before(axis, cut) == cut.cast_signed());
            match (shared.next(), shared.next()) {
                (Some(cut), Some(next)) => (next - cut, cut.cast_signed()),
                (Some(cut), None) => (cut.max(len - cut), cut.cast_signed()),
                (None, _) => (len, 0),
            }
        };
        let (extents, origin) = (0..lens.len()).map(along).unzip();
        Grid { extents, origin }
    }

    /// A grid for `within`, whose boxes are whole boxes of this one. Each of `extents` is a
    /// multiple of this grid's, or else spans `within`.
    pub(super) fn grouped(&self, extents: &[usize], within: &IndexBox) -> Grid {
        let origin = |axis: usize| match extents[axis] >= within.extents[axis] {
            true => within.start[axis].cast_signed(),
            false => self.cut_before(axis, within.start[axis]),
        };
        Grid { extents: extents.into(), origin: (0..extents.len()).map(origin).collect() }
    }

    /// How far `within` starts after a cut, and a box that reaches from that cut to its end.
    fn aligned(&self, within: &IndexBox) -> (Vec<usize>, IndexBox) {
        let along = |(axis, &start): (usize, &usize)| {
            let lead = start.cast_signed().abs_diff(self.cut_before(axis, start));
            (lead, lead + within.extents[axis])
        };
        let (leads, extents): (_, Vec<usize>) = within.start.iter().enumerate().map(along).unzip();
        (leads, IndexBox::whole(&extents))
    }

    /// The number of boxes that the grid cuts `within` into.
    pub(super) fn count(&self, within: &IndexBox) -> usize {
        self.aligned(within).1.count(&self.extents)
    }

    /// One of those boxes. They are numbered along the last axis of `order` first.
    pub(super) fn at(&self, within: &IndexBox, order: &[usize], index: usize) -> IndexBox {
        let (leads, aligned) = self.aligned(within);
        let mut part = aligned.cut(&self.extents, order, index);
        for (axis, lead) in leads.into_iter().enumerate() {
            let start = part.start[axis].max(lead);
            part.extents[axis] = part.end(axis) - start;
            part.start[axis] = within.start[axis] + start - lead;
        }
        part
    }

    /// All of those boxes, in that order.
    pub(super) fn boxes(
        self,
        within: IndexBox,
        order: Vec<usize>,
    ) -> impl Iterator<Item = IndexBox> + Send {
        (0..self.count(&within)).map(move |index| self.at(&within, &order, index))
    }

    /// The box of this grid in which `inner` lies, cut short at the edges of `within`.
    pub(super) fn around(&self, inner: &IndexBox, within: &IndexBox) -> IndexBox {
        let along = |axis: usize| {
            let cut = self.cut_before(axis, inner.start[axis]);
            (cut.max(0).cast_unsigned(), self.extents[axis] - cut.min(0).unsigned_abs())
        };
        let (start, extents) = (0..self.extents.len()).map(along).unzip();
        IndexBox { start, extents }.intersection(within)
    }
}
