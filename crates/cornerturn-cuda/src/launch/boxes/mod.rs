//! Planning the box kernels.

mod banks;
mod extents;
mod runs;
mod shape;

use cornerturn::backend::{Axis, Form};

use super::Launch;
use super::request::Request;
use crate::catalog::{CHUNK_BYTES, Kernel, WORD_BYTES};
use crate::{Error, tuning};
use banks::Swizzle;
pub(super) use extents::Boxing;
use runs::Geometry;
pub(super) use runs::Space;
pub(super) use shape::Shape;

pub(super) fn plan(request: &Request) -> Result<Launch, Error> {
    let choose = |kernel| {
        let space = Space::new(request, kernel);
        (kernel, space.choose(|_| usize::MAX, request.dst), space)
    };
    let has_runs_of = |boxing: &Boxing, bytes| {
        let Geometry { src, dst, .. } = boxing.geometry;
        src.bytes.min(dst.bytes) >= bytes
    };
    let large = choose(Kernel::Boxes(Space::unit_bytes(request)));
    let may_shrink = large.0 == Kernel::Boxes(WORD_BYTES)
        && has_runs_of(&large.1, tuning::SMALL_BOX_FROM_RUN_BYTES);
    let small = may_shrink.then(|| choose(Kernel::SmallBoxes));
    let small = small.filter(|small| has_runs_of(&small.1, tuning::SMALL_BOX_LEAST_RUN_BYTES));
    let (kernel, boxing, space) = small.unwrap_or(large);
    Grid::new(request, &space, &boxing).launch(request, kernel)
}

/// The boxes that cover an array.
pub(super) struct Grid {
    /// Two axes that include those which are cut, and as the batch, those outside the box.
    pub(super) form: Form,
    /// For each of the two: the boxes along it, their extent and their step.
    pub(super) boxes: [usize; 2],
    pub(super) extents: [usize; 2],
    pub(super) steps: [usize; 2],
    pub(super) shape: Shape,
    /// What each reads, and whether that is in runs which share sectors with other boxes' runs.
    fetched_bytes: usize,
    straddles: bool,
}

impl Grid {
    pub(super) fn new(request: &Request, space: &Space, boxing: &Boxing) -> Grid {
        // A matrix keeps its own rows and columns.
        let own = [request.form.rows, request.form.cols]
            .map(|own| space.axes.iter().position(|&axis| axis == own));
        let mut cuts: Vec<usize> = space.cut_axes(boxing).collect();
        for axis in own.into_iter().flatten() {
            if cuts.len() < 2 && !cuts.contains(&axis) {
                cuts.push(axis);
            }
        }
        cuts.sort_unstable();
        let outside =
            (0..space.axes.len()).filter(|axis| boxing.extents[*axis] == 1 && !cuts.contains(axis));
        let batch = outside.map(|axis| space.axes[axis]).collect();
        let cuts = [cuts.first().copied(), cuts.get(1).copied()];
        let [rows, cols] = cuts.map(|cut| cut.map_or(Axis::ABSENT, |axis| space.axes[axis]));

        // Bytes take the most turns of shared memory, so they are worth trying other pitches for.
        let paddings =
            if space.unit_bytes == 1 && request.form.bytes() >= tuning::BOX_SEARCH_FROM_UNITS {
                8
            } else {
                1
            };
        let geometries =
            (0..paddings).filter_map(|chunks| space.measure(&boxing.extents, chunks * CHUNK_BYTES));
        let shapes = geometries.map(|geometry| {
            let mut shape = Shape::new(request, space, &Boxing { geometry, ..*boxing }, cuts);
            let turns;
            (shape.swizzle, turns) = Swizzle::best(&shape, space.unit_bytes);
            (shape, turns)
        });
        let (shape, _) =
            shapes.min_by_key(|&(_, turns)| turns).expect("the box fits without padding");

        let src = boxing.geometry.src;
        Grid {
            form: Form { element_bytes: space.unit_bytes, packing: None, rows, cols, batch },
            boxes: cuts.map(|cut| cut.map_or(1, |axis| space.boxes_along(boxing, axis))),
            extents: cuts.map(|cut| cut.map_or(1, |axis| boxing.extents[axis])),
            steps: cuts.map(|cut| cut.map_or(1, |axis| boxing.steps[axis])),
            shape,
            fetched_bytes: src.count * src.bytes,
            straddles: src.count > 1,
        }
    }

    /// A launch of a kernel whose blocks are numbered by `digits`, and then by this grid's batch.
    pub(super) fn numbered(
        self,
        request: &Request,
        kernel: Kernel,
        digits: &[usize],
    ) -> Result<Launch, Error> {
        let gap_bytes = request.src_bytes.saturating_sub(request.form.bytes());
        let module = request.module(kernel, self.straddles, [request.src_bytes, gap_bytes]);
        let mut launch = Request { form: &self.form, ..*request }.launch(module, digits, 1)?;
        launch.params.shape = self.shape;
        Ok(launch)
    }

    /// A launch of the plain box kernel.
    pub(super) fn launch(self, request: &Request, kernel: Kernel) -> Result<Launch, Error> {
        let [down, across] = self.boxes;
        let panels = if across > 1 { request.panels(down, across, self.fetched_bytes) } else { 1 };
        self.numbered(request, kernel, &[down.div_ceil(panels), across, panels])
    }
}
