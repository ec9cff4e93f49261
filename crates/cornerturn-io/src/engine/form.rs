//! An array reduced to what decides where its bytes lie: the lengths and the two orders of its
//! axes.
//!
//! A dense element is one more axis, of bytes, that is innermost on both sides. So an element that
//! is wider than the budget is cut like any other axis. Packed elements have the three axes
//! matrices, rows and columns, of which the last two are cut at whole words.

use std::cmp::Reverse;

use cornerturn::backend::{Axis, Form};
use cornerturn::{Layout, Packing, Pitches, Side, Strides};

use super::boxes::{IndexBox, RunPattern};

#[derive(Clone, Debug)]
pub(super) struct FileForm {
    /// In the source's order.
    pub(super) lens: Vec<usize>,
    /// The axes of the source, which count up, and of the destination. The last is the densest.
    orders: [Vec<usize>; 2],
    packing: Option<Packing>,
}

impl FileForm {
    /// `form` is not empty, and has no gaps on either side.
    pub(super) fn of(form: &Form) -> FileForm {
        if form.packing.is_some() {
            let lens = vec![form.matrices(), form.rows.len, form.cols.len];
            return FileForm {
                lens,
                orders: [vec![0, 1, 2], vec![0, 2, 1]],
                packing: form.packing,
            };
        }
        let mut axes: Vec<Axis> = form.axes().copied().collect();
        axes.sort_by_key(|axis| Reverse(axis.src_stride_bytes));
        let mut stored =
            FileForm::copy(axes.iter().map(|axis| axis.len).chain([form.element_bytes]).collect());
        stored.orders[1][..axes.len()].sort_by_key(|&axis| Reverse(axes[axis].dst_stride_bytes));
        stored
    }

    /// An array of bytes that keeps its order.
    pub(super) fn copy(lens: Vec<usize>) -> FileForm {
        let order: Vec<usize> = (0..lens.len()).collect();
        FileForm { lens, orders: [order.clone(), order], packing: None }
    }

    pub(super) fn is_copy(&self) -> bool {
        self.orders[0] == self.orders[1]
    }

    pub(super) fn order(&self, side: Side) -> &[usize] {
        &self.orders[usize::from(side == Side::Destination)]
    }

    /// Slabs start at multiples of this along `axis`.
    fn grain(&self, axis: usize) -> usize {
        self.packing.filter(|_| axis > 0).map_or(1, cornerturn::backend::word_elements)
    }

    /// Indices or extents, as those of the array of bytes that one side is.
    pub(super) fn in_bytes(&self, side: Side, values: &[usize]) -> Vec<usize> {
        let mut values: Vec<usize> = self.order(side).iter().map(|&axis| values[axis]).collect();
        if let (Some(packing), Some(last)) = (self.packing, values.last_mut()) {
            *last = packing.row_bytes(*last);
        }
        values
    }

    /// The size of a slab on one side.
    pub(super) fn bytes(&self, side: Side, extents: &[usize]) -> usize {
        self.in_bytes(side, extents).iter().product()
    }

    /// The size of a slab on its larger side. Padding makes them differ.
    pub(super) fn most_bytes(&self, extents: &[usize]) -> usize {
        self.bytes(Side::Source, extents).max(self.bytes(Side::Destination, extents))
    }

    /// Where `inner` lies within `outer`, when that is stored as on this side.
    pub(super) fn runs(&self, side: Side, inner: &IndexBox, outer: &IndexBox) -> RunPattern {
        let [inner, outer] = [inner, outer].map(|slab| IndexBox {
            start: self.in_bytes(side, &slab.start),
            extents: self.in_bytes(side, &slab.extents),
        });
        RunPattern::new(&inner, &outer)
    }

    /// The extents of the smallest slab.
    pub(super) fn least(&self) -> Vec<usize> {
        self.lens.iter().enumerate().map(|(axis, &len)| len.min(self.grain(axis))).collect()
    }

    /// Lengthens a slab's runs on one side, until it has `most_bytes` or the extents `caps`.
    pub(super) fn grow(
        &self,
        extents: &mut [usize],
        side: Side,
        caps: &[usize],
        most_bytes: usize,
    ) {
        for &axis in self.order(side).iter().rev() {
            let (earlier, grain) = (extents[axis], self.grain(axis));
            if earlier < caps[axis] {
                extents[axis] = grain;
                let grains = most_bytes / self.most_bytes(extents);
                extents[axis] = grains.saturating_mul(grain).clamp(earlier, caps[axis]);
            }
            if extents[axis] < caps[axis] {
                return;
            }
        }
    }

    /// The transpose of a piece that has no gaps, into its place within a slab that has none.
    pub(super) fn layout(&self, piece: &[usize], slab: &[usize]) -> Layout {
        let slab = self.in_bytes(Side::Destination, slab);
        let stride = |axis: usize| slab[axis + 1..].iter().product::<usize>();
        let layout = if let Some(packing) = self.packing {
            let src_bytes = packing.row_bytes(piece[2]);
            let rows = Pitches { src_bytes, dst_bytes: stride(1) };
            let matrices = Pitches { src_bytes: piece[1] * src_bytes, dst_bytes: stride(0) };
            Layout::packed_pitched(piece[1], piece[2], packing, rows)
                .and_then(|one| one.batched(piece[0], matrices))
        } else {
            let rank = piece.len() - 1;
            let dst_bytes: Vec<isize> = (0..rank).map(|axis| stride(axis) as isize).collect();
            let strides = Strides { src_bytes: None, dst_bytes: Some(&dst_bytes) };
            Layout::permuted_strided(&piece[..rank], &self.orders[1][..rank], piece[rank], strides)
        };
        layout.expect("it is part of a valid layout")
    }
}
