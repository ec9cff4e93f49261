//! An array reduced to what decides where its bytes lie: the lengths of its axes, and their order
//! in the source and in the result.
//!
//! The bytes of an element count as one more axis, which is innermost on both sides. So an element
//! that is larger than the budget is cut like any other axis. An array of packed elements has three
//! axes instead: matrices, rows and columns. The last two are cut only at whole words.

use std::cmp::Reverse;

use cornerturn::backend::{Axis, Form};
use cornerturn::{Layout, Packing, Pitches, Side, Strides};

use super::boxes::{IndexBox, RunPattern};

/// The form of an array that has no gaps, in its source file or in its result.
#[derive(Clone, Debug)]
pub(super) struct FileForm {
    /// The length of each axis, in the source's order.
    pub(super) lens: Vec<usize>,
    /// The axes from outermost to innermost: in the source, where they count up, and in the result.
    orders: [Vec<usize>; 2],
    packing: Option<Packing>,
}

impl FileForm {
    /// `form` must not be empty, and must have no gaps on either side.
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

    /// The axes from outermost to innermost on one side.
    pub(super) fn order(&self, side: Side) -> &[usize] {
        &self.orders[usize::from(side == Side::Destination)]
    }

    /// Boxes start at multiples of this along `axis`, so that no two share a word.
    fn grain(&self, axis: usize) -> usize {
        self.packing.filter(|_| axis > 0).map_or(1, cornerturn::backend::word_elements)
    }

    /// Views one side as a row-major array of bytes, and converts indices or extents to that view.
    pub(super) fn in_bytes(&self, side: Side, values: &[usize]) -> Vec<usize> {
        let mut values: Vec<usize> = self.order(side).iter().map(|&axis| values[axis]).collect();
        if let (Some(packing), Some(last)) = (self.packing, values.last_mut()) {
            *last = packing.row_bytes(*last);
        }
        values
    }

    /// The size of a box on one side.
    pub(super) fn bytes(&self, side: Side, extents: &[usize]) -> usize {
        self.in_bytes(side, extents).iter().product()
    }

    /// The size of the whole array on one side.
    pub(super) fn array_bytes(&self, side: Side) -> usize {
        self.bytes(side, &self.lens)
    }

    /// The size of a box on its larger side. The sides differ if packed rows are padded.
    pub(super) fn most_bytes(&self, extents: &[usize]) -> usize {
        self.bytes(Side::Source, extents).max(self.bytes(Side::Destination, extents))
    }

    /// Where `inner` lies within `outer`, if `outer` is stored in the order of this side.
    pub(super) fn runs(&self, side: Side, inner: &IndexBox, outer: &IndexBox) -> RunPattern {
        let [inner, outer] = [inner, outer].map(|it| IndexBox {
            start: self.in_bytes(side, &it.start),
            extents: self.in_bytes(side, &it.extents),
        });
        RunPattern::new(&inner, &outer)
    }

    /// The extents of the smallest box.
    pub(super) fn least_extents(&self) -> Vec<usize> {
        self.lens.iter().enumerate().map(|(axis, &len)| len.min(self.grain(axis))).collect()
    }

    /// Lengthens a box's runs on one side, until its size is `most_bytes` or its extents are
    /// `caps`. It grows along the innermost axis, and along the next only once that is at its cap.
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

    /// The transpose of a piece from its buffer into its place within a slab. Both are given by
    /// their extents.
    pub(super) fn piece_layout(&self, piece: &[usize], slab: &[usize]) -> Layout {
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
        layout.expect("a piece of a valid layout is valid")
    }
}
