//! One pass of a plan, as the steps that fill and drain each of its slabs.

use std::ops::Range;

use cornerturn::Side::{self, Destination, Source};

use super::allotment::{Allotment, Stage};
use super::grid::Grid;
use super::problem::Problem;
use crate::engine::boxes::{IndexBox, RunPattern, chunk_offset};
use crate::engine::plan::{cheapest, shapes};
use crate::engine::tuning::SLAB_COST;

/// One read or write. The steps that fill a slab may run in any order, and so may those that drain
/// it.
#[derive(Clone, Debug)]
pub struct Step {
    /// The elements of the slab, which is row-major in the source's order.
    pub in_slab: Vec<Range<usize>>,
    /// Where they come from or go.
    pub place: Place,
}

/// The other end of a [`Step`].
#[derive(Clone, Debug)]
pub enum Place {
    /// Whole chunks of the source or of the result, along that array's own axes.
    Store(Vec<Range<usize>>),
    /// The offset of a run in the temporary file, where the elements are row-major.
    Temporary(usize),
}

/// One read and one write of the whole array. Its slabs share no chunk, and so may run anywhere.
#[derive(Clone, Debug)]
pub struct StoredPass {
    problem: Problem,
    pub(super) stage: Stage,
    pub(super) allotment: Allotment,
    pub(super) slabs: Grid,
    /// The extents of what is read from the source, and of what is written to the result.
    pieces: [Vec<usize>; 2],
    /// The slabs of the other pass, which cut these into fragments.
    pub(super) other_slabs: Option<Grid>,
}

impl StoredPass {
    /// The pass that has this slab, with the best pieces for it.
    pub(super) fn new(
        problem: &Problem,
        stage: Stage,
        allotment: Allotment,
        slab: &[usize],
    ) -> StoredPass {
        let pieces = [(Source, 0), (Destination, 1)].map(|(side, end)| {
            let Some(chunks) = stage.ends(problem)[end] else { return slab.into() };
            let (form, elements) =
                (problem.form_of(&chunks.grid), allotment.piece_bytes[end] / chunks.item_bytes);
            let bytes = elements.saturating_mul(problem.side(Source).item_bytes);
            let pieces = shapes(&form, [Source, side], slab, bytes);
            cheapest(pieces, |piece| problem.piece_cost(side, piece, slab))
                .expect("there is at least one shape")
        });
        let slabs = stage.least_slabs(problem).grouped(slab, &problem.whole());
        StoredPass { problem: problem.clone(), stage, allotment, slabs, pieces, other_slabs: None }
    }

    pub(super) fn piece(&self, side: Side) -> Option<&[usize]> {
        let end = usize::from(side == Destination);
        self.stage.ends(&self.problem)[end].map(|_| &self.pieces[end][..])
    }

    /// The size of that piece in its store's elements.
    pub(super) fn piece_bytes(&self, side: Side) -> Option<usize> {
        self.piece(side).map(|piece| self.problem.side(side).bytes(piece))
    }

    /// The estimated time for each byte, without that of the fragments.
    pub(super) fn cost(&self) -> f64 {
        let Self { problem, slabs, .. } = self;
        let of_side = |side| Some(problem.piece_cost(side, self.piece(side)?, &slabs.extents));
        let slab_share = self.slab_bytes() as f64 / problem.form.array_bytes(Source) as f64;
        [Source, Destination].into_iter().filter_map(of_side).sum::<f64>() + SLAB_COST * slab_share
    }

    /// The number of slabs.
    pub fn slab_count(&self) -> usize {
        self.slabs.count(&self.problem.whole())
    }

    /// The size of the largest slab.
    pub fn slab_bytes(&self) -> usize {
        self.problem.bytes(&self.slabs.extents)
    }

    /// The number of slabs that may be in memory at once.
    pub fn slabs_held(&self) -> usize {
        self.allotment.slabs_held
    }

    /// The most steps that may run at once: of those that fill, and of those that drain.
    pub fn workers(&self) -> [usize; 2] {
        self.allotment.workers
    }

    /// Slabs are numbered in the order of the store that they write, or else of the source.
    fn slab(&self, index: usize) -> IndexBox {
        assert!(index < self.slab_count(), "there is no slab {index}");
        let side = if self.stage == Stage::First { Source } else { Destination };
        self.slabs.at(&self.problem.whole(), self.problem.form.order(side), index)
    }

    /// The shape of a slab, along the source's axes.
    pub fn slab_shape(&self, index: usize) -> Vec<usize> {
        ranges(&self.slab(index)).iter().map(Range::len).collect()
    }

    /// The bytes of the temporary file that no other slab reads, if this one reads any.
    pub fn temporary_range(&self, index: usize) -> Option<Range<usize>> {
        let slab = self.slab(index);
        let start = chunk_offset(&slab, &self.problem.form.lens);
        (self.stage == Stage::Second).then(|| start..start + self.problem.bytes(&slab.extents))
    }

    /// The steps that fill a slab, for [`Source`], or that drain it, for [`Destination`].
    pub fn steps(&self, index: usize, side: Side) -> Box<dyn Iterator<Item = Step> + Send> {
        let slab = self.slab(index);
        match self.piece(side) {
            Some(piece) => Box::new(self.pieces(slab, side, piece)),
            None => Box::new(self.fragments(slab, side)),
        }
    }

    fn pieces(
        &self,
        slab: IndexBox,
        side: Side,
        extents: &[usize],
    ) -> impl Iterator<Item = Step> + Send + use<> {
        let (form, whole) = (self.problem.form.clone(), self.problem.whole());
        let pieces = self.problem.side(side).grid.grouped(extents, &slab);
        pieces.boxes(slab.clone(), form.order(side).into()).map(move |piece| {
            let stored = match side {
                Source => piece.clone(),
                Destination => piece.mirrored(&whole, &form.flipped),
            };
            let place = Place::Store(ranges(&form.box_in_bytes(side, &stored)));
            Step { in_slab: ranges(&relative(&piece, &slab)), place }
        })
    }

    /// Each fragment is cut into parts that a worker has room for.
    fn fragments(&self, slab: IndexBox, side: Side) -> impl Iterator<Item = Step> + Send + use<> {
        let (form, whole) = (self.problem.form.clone(), self.problem.whole());
        let others = self.other_slabs.clone().expect("a temporary file joins two passes");
        let seconds = if self.stage == Stage::Second { &self.slabs } else { &others }.clone();
        let part_bytes = self.allotment.piece_bytes[usize::from(side == Destination)];
        others.boxes(slab.clone(), form.order(Source).into()).flat_map(move |fragment| {
            let second = seconds.around(&fragment, &whole);
            let start = chunk_offset(&second, &form.lens)
                + chunk_offset(&relative(&fragment, &second), &second.extents);
            let (mut extents, order) = (form.least_extents(), form.order(Source).to_vec());
            form.grow(&mut extents, Source, &fragment.extents, part_bytes);
            let fragment = relative(&fragment, &slab);
            (0..fragment.count(&extents)).map(move |index| {
                let part = fragment.cut(&extents, &order, index);
                let place = Place::Temporary(start + RunPattern::new(&part, &fragment).first);
                Step { in_slab: ranges(&part), place }
            })
        })
    }
}

/// `inner`, counted from the start of `outer`.
fn relative(inner: &IndexBox, outer: &IndexBox) -> IndexBox {
    let start = inner.start.iter().zip(&outer.start).map(|(inner, outer)| inner - outer).collect();
    IndexBox { start, extents: inner.extents.clone() }
}

/// The indices of a box, without the axis of an element's bytes.
fn ranges(indices: &IndexBox) -> Vec<Range<usize>> {
    (0..indices.start.len() - 1).map(|axis| indices.start[axis]..indices.end(axis)).collect()
}
