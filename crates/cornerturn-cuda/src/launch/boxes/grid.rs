//! Covering an array with boxes, and launching a kernel over them.

use cornerturn::backend::{Axis, Form};

use super::extents::BoxChoice;
use super::space::{BoxGeometry, BoxSpace};
use crate::catalog::Kernel;
use crate::error::Error;
use crate::hardware::{DWORD_BYTES, VECTOR_BYTES};
use crate::launch::operation::Launch;
use crate::launch::params::{BoxShape, Swizzle};
use crate::launch::request::Request;
use crate::tuning;

/// The launch of the box kernel, with small boxes if those still have long runs.
pub(crate) fn plan(request: &Request) -> Result<Launch, Error> {
    let choose = |kernel| {
        let space = BoxSpace::new(request, kernel);
        (kernel, space.choose(|_| usize::MAX, request.dst), space)
    };
    let has_runs_of = |choice: &BoxChoice, bytes| {
        let BoxGeometry { src, dst, .. } = choice.geometry;
        src.bytes.min(dst.bytes) >= bytes
    };
    let large = choose(Kernel::Boxes(BoxSpace::unit_bytes(request)));
    let may_shrink = large.0 == Kernel::Boxes(DWORD_BYTES)
        && has_runs_of(&large.1, tuning::SMALL_BOX_FROM_RUN_BYTES);
    let small = may_shrink.then(|| choose(Kernel::SmallBoxes));
    let small = small.filter(|small| has_runs_of(&small.1, tuning::SMALL_BOX_LEAST_RUN_BYTES));
    let (kernel, choice, space) = small.unwrap_or(large);
    BoxGrid::new(request, &space, &choice).launch(request, kernel)
}

/// The boxes that cover an array.
pub(crate) struct BoxGrid {
    /// The array as a batch of matrices of boxes. The rows and the columns are the split axes, made
    /// up to two with others, and the batch has the axes along which a box has one index.
    pub(crate) form: Form,
    /// For those rows and columns: the number of boxes along them, their extent and their step.
    pub(crate) counts: [usize; 2],
    pub(crate) extents: [usize; 2],
    pub(crate) steps: [usize; 2],
    pub(crate) shape: BoxShape,
    /// What each box reads, and whether it has several source runs, which may then share spans with
    /// other boxes.
    fetched_bytes: usize,
    straddles: bool,
}

impl BoxGrid {
    pub(crate) fn new(request: &Request, space: &BoxSpace, choice: &BoxChoice) -> BoxGrid {
        // If fewer than two axes are split, the matrix's own rows and columns make up the number.
        // The band kernel relies on that.
        let own = [request.form.rows, request.form.cols]
            .map(|own| space.axes.iter().position(|&axis| axis == own));
        let mut splits: Vec<usize> = space.split_axes(choice).collect();
        for axis in own.into_iter().flatten() {
            if splits.len() < 2 && !splits.contains(&axis) {
                splits.push(axis);
            }
        }
        splits.sort_unstable();
        let outside = (0..space.axes.len())
            .filter(|axis| choice.extents[*axis] == 1 && !splits.contains(axis));
        let batch = outside.map(|axis| space.axes[axis]).collect();
        let splits = [splits.first().copied(), splits.get(1).copied()];
        let [rows, cols] = splits.map(|split| split.map_or(Axis::ABSENT, |axis| space.axes[axis]));

        // Gathering single bytes causes the most bank conflicts, so for large arrays of them it
        // pays to try some padding between the runs in shared memory.
        let paddings =
            if space.unit_bytes == 1 && request.form.bytes() >= tuning::BOX_SEARCH_FROM_UNITS {
                8
            } else {
                1
            };
        let geometries = (0..paddings)
            .filter_map(|vectors| space.measure(&choice.extents, vectors * VECTOR_BYTES));
        let shapes = geometries.map(|geometry| {
            let mut shape =
                BoxShape::new(request, space, &BoxChoice { geometry, ..*choice }, splits);
            let wavefronts;
            (shape.swizzle, wavefronts) = Swizzle::best(&shape, space.unit_bytes);
            (shape, wavefronts)
        });
        let (shape, _) =
            shapes.min_by_key(|&(_, wavefronts)| wavefronts).expect("the box fits without padding");

        let src = choice.geometry.src;
        BoxGrid {
            form: Form {
                element_bytes: space.unit_bytes,
                packing: None,
                rows,
                cols,
                batch,
                conversion: None,
            },
            counts: splits.map(|split| split.map_or(1, |axis| space.boxes_along(choice, axis))),
            extents: splits.map(|split| split.map_or(1, |axis| choice.extents[axis])),
            steps: splits.map(|split| split.map_or(1, |axis| choice.steps[axis])),
            shape,
            fetched_bytes: src.count * src.bytes,
            straddles: src.count > 1,
        }
    }

    /// A launch whose blocks count through the axes of `grid`, and then through the batch.
    pub(crate) fn launch_over(
        self,
        request: &Request,
        kernel: Kernel,
        grid: &[usize],
    ) -> Result<Launch, Error> {
        let gap_bytes = request.src_bytes.saturating_sub(request.form.bytes());
        let module = request.module(kernel, self.straddles, [request.src_bytes, gap_bytes]);
        let mut launch = Request { form: &self.form, ..*request }.launch(module, grid, 1)?;
        launch.params.shape = self.shape;
        Ok(launch)
    }

    /// A launch of the plain box kernel.
    pub(crate) fn launch(self, request: &Request, kernel: Kernel) -> Result<Launch, Error> {
        let [down, across] = self.counts;
        let bands = if across > 1 { request.bands(down, across, self.fetched_bytes) } else { 1 };
        self.launch_over(request, kernel, &[down.div_ceil(bands), across, bands])
    }
}
