//! An array reduced to what decides where its bytes lie: the lengths of its axes, and their order
//! in the source and in the result.
//!
//! The bytes of an element count as one more axis, which is innermost on both sides. So an element
//! that is larger than the budget is cut like any other axis. An array of packed elements ends in
//! rows and columns instead, which are cut only at whole words. With a conversion that last axis
//! counts numbers, which have a width of their own on each side.
//!
//! Along a flipped axis, indices count as the result has them. So slabs and their writes are the
//! same with a flip as without, and only [reading](super::read) looks for a box at the other end.

use std::cmp::Reverse;

use cornerturn::backend::{self, Axis};
use cornerturn::{Layout, Packing, Pitches, Scaling, Side, Strides};

use super::array::{Array, Element};
use super::boxes::{IndexBox, RunPattern, strides};
use crate::converted::Converted;

/// The form of an array that has no gaps, in its source file or in its result.
#[derive(Clone, Debug)]
pub(super) struct FileForm {
    /// The length of each axis, in the source's order.
    pub(super) lens: Vec<usize>,
    /// The axes from outermost to innermost: in the source, where they count up, and in the result.
    orders: [Vec<usize>; 2],
    /// The extents that every box is a multiple of, if a library stores the array in chunks.
    chunk: Option<Vec<usize>>,
    /// Whether each axis runs backwards in the source.
    pub(super) flipped: Vec<bool>,
    pub(super) packing: Option<Packing>,
    converted: Option<Converted>,
}

impl FileForm {
    /// `layout` is the array's own, and is not empty.
    pub(super) fn of(array: &Array, layout: &Layout) -> FileForm {
        if let Element::Packed(packing) = array.element {
            return FileForm::packed(array, packing);
        }
        let form = backend::form(layout);
        let mut axes: Vec<Axis> = form.axes().copied().collect();
        axes.sort_by_key(|axis| Reverse(axis.src_stride_bytes.abs()));
        let mut stored = FileForm::copy(
            axes.iter().map(|axis| axis.len).chain([form.within_element().len]).collect(),
        );
        if let Element::Converted(converted) = array.element {
            stored.converted = Some(converted);
        }
        stored.orders[1][..axes.len()].sort_by_key(|&axis| Reverse(axes[axis].dst_stride_bytes));
        for (is_flipped, axis) in stored.flipped.iter_mut().zip(axes) {
            *is_flipped = axis.src_stride_bytes < 0;
        }
        stored
    }

    fn packed(array: &Array, packing: Packing) -> FileForm {
        let batch_rank = array.shape.len() - 2;
        let (mut lens, mut flipped) = (Vec::new(), Vec::new());
        for (axis, &len) in array.shape.iter().enumerate() {
            let is_flipped = array.axes.reverses(axis);
            // Neighbouring axes of the batch merge if they run the same way.
            let merges = axis < batch_rank && (len == 1 || flipped.last() == Some(&is_flipped));
            match lens.last_mut().filter(|_| merges) {
                Some(outer) => *outer *= len,
                None => {
                    lens.push(len);
                    flipped.push(is_flipped);
                }
            }
        }
        let mut form = FileForm { flipped, packing: Some(packing), ..FileForm::copy(lens) };
        if !array.axes.is_sorted() {
            form.orders[1] = Array::last_two_swapped(form.lens.len());
        }
        form
    }

    /// An array of bytes that keeps its order.
    pub(super) fn copy(lens: Vec<usize>) -> FileForm {
        let (order, flipped): (Vec<usize>, _) =
            ((0..lens.len()).collect(), vec![false; lens.len()]);
        FileForm {
            lens,
            orders: [order.clone(), order],
            chunk: None,
            flipped,
            packing: None,
            converted: None,
        }
    }

    /// An array whose boxes are whole chunks, and whose result has its axes in this order.
    pub(super) fn chunked(lens: Vec<usize>, dst_order: Vec<usize>, chunk: Vec<usize>) -> FileForm {
        let orders = [(0..lens.len()).collect(), dst_order];
        FileForm { orders, chunk: Some(chunk), ..FileForm::copy(lens) }
    }

    /// Whether the axes stay in their order, so that a box has the same runs on both sides.
    pub(super) fn keeps_order(&self) -> bool {
        self.orders[0] == self.orders[1]
    }

    /// Whether a piece that has been read needs only to be copied.
    pub(super) fn is_copy(&self) -> bool {
        let is_unflipped = self.packing.is_some() || !self.flipped.contains(&true);
        self.keeps_order() && is_unflipped && self.converted.is_none()
    }

    /// The values that the layout of a piece is run with.
    pub(super) fn scaling(&self) -> Scaling<'_> {
        self.converted.as_ref().map_or(Scaling::default(), Converted::scaling)
    }

    /// Whether reading a piece also moves its elements. The packed kernels only transpose, so all
    /// else that happens to packed rows is done then: flips, and clearing the padding of a copy.
    pub(super) fn flips_as_it_reads(&self) -> bool {
        self.packing.is_some() && (self.keeps_order() || self.flipped.contains(&true))
    }

    /// The axes of the result that are flipped.
    fn flip(&self) -> Vec<usize> {
        (0..self.lens.len()).filter(|&to| self.flipped[self.orders[1][to]]).collect()
    }

    /// The axes from outermost to innermost on one side.
    pub(super) fn order(&self, side: Side) -> &[usize] {
        &self.orders[usize::from(side == Side::Destination)]
    }

    /// Boxes start at multiples of this along `axis`, so that no two share a word or a chunk.
    fn grain(&self, axis: usize) -> usize {
        if let Some(chunk) = &self.chunk {
            return chunk[axis];
        }
        let is_packed = self.orders.iter().any(|order| order.last() == Some(&axis));
        self.packing.filter(|_| is_packed).map_or(1, backend::word_elements)
    }

    /// Views one side as a row-major array of bytes, and converts indices or extents to that view.
    pub(super) fn in_bytes(&self, side: Side, values: &[usize]) -> Vec<usize> {
        let mut values: Vec<usize> = self.order(side).iter().map(|&axis| values[axis]).collect();
        if let (Some(packing), Some(last)) = (self.packing, values.last_mut()) {
            *last = packing.row_bytes(*last);
        } else if let (Some(Converted { kind, .. }), Some(last)) =
            (self.converted, values.last_mut())
        {
            *last *= if side == Side::Source { kind.from } else { kind.to }.bytes();
        }
        values
    }

    /// The same for a box.
    pub(super) fn box_in_bytes(
        &self,
        side: Side,
        IndexBox { start, extents }: &IndexBox,
    ) -> IndexBox {
        IndexBox { start: self.in_bytes(side, start), extents: self.in_bytes(side, extents) }
    }

    /// The size of a box on one side.
    pub(super) fn bytes(&self, side: Side, extents: &[usize]) -> usize {
        self.in_bytes(side, extents).iter().product()
    }

    /// The size of the whole array on one side.
    pub(super) fn array_bytes(&self, side: Side) -> usize {
        self.bytes(side, &self.lens)
    }

    /// The size of a box on its larger side. They differ by padding, or by a conversion.
    pub(super) fn most_bytes(&self, extents: &[usize]) -> usize {
        self.bytes(Side::Source, extents).max(self.bytes(Side::Destination, extents))
    }

    /// Where `inner` lies within `outer`, if `outer` is stored in the order of this side.
    pub(super) fn runs(&self, side: Side, inner: &IndexBox, outer: &IndexBox) -> RunPattern {
        RunPattern::new(&self.box_in_bytes(side, inner), &self.box_in_bytes(side, outer))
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
        let bytes = self.in_bytes(Side::Source, piece);
        let (src, dst) = (strides(&bytes), strides(&self.in_bytes(Side::Destination, slab)));
        let last = piece.len() - 1;
        let layout = match (self.packing, self.converted) {
            (_, Some(Converted { kind, .. })) => {
                let dst = [&dst[..last], &[kind.to.bytes() as isize]].concat();
                let strides = Strides { src_bytes: None, dst_bytes: Some(&dst) };
                Layout::converting(piece, &self.orders[1], &self.flip(), kind, strides)
            }
            (Some(packing), _) if !self.keeps_order() => {
                let pitches = |axis: usize| Pitches {
                    src_bytes: src[axis].unsigned_abs(),
                    dst_bytes: dst[axis].unsigned_abs(),
                };
                let rows = last - 1;
                let batched =
                    |inner: Layout, axis: usize| inner.batched(piece[axis], pitches(axis));
                Layout::packed_pitched(piece[rows], piece[last], packing, pitches(rows))
                    .and_then(|one| (0..rows).rev().try_fold(one, batched))
            }
            _ => {
                let flip = if self.flips_as_it_reads() { Vec::new() } else { self.flip() };
                let strides = Strides { src_bytes: None, dst_bytes: Some(&dst[..last]) };
                Layout::flipped(
                    &bytes[..last],
                    &self.orders[1][..last],
                    &flip,
                    bytes[last],
                    strides,
                )
            }
        };
        layout.expect("a piece of a valid layout is valid")
    }
}
