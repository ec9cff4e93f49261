//! Covering an array with boxes, in an order that suits memory, and launching a kernel over them.

use cornerturn::backend::{Axis, Form};

use super::channels;
use super::space::{BoxChoice, BoxSpace};
use crate::catalog::Kernel;
use crate::error::Error;
use crate::hardware::{DWORD_BYTES, WIDE_FETCH_BYTES};
use crate::launch::operation::Launch;
use crate::launch::params::Params;
use crate::launch::request::Request;
use crate::tuning;

/// The launch of the box kernel, with small boxes if those are full and still have long runs.
pub(crate) fn plan(request: &Request) -> Result<Launch, Error> {
    let choose = |kernel| {
        let space = BoxSpace::new(request, kernel);
        (kernel, space.choose(None), space)
    };
    let has_runs_of = |choice: &BoxChoice, bytes| choice.src.bytes.min(choice.dst.bytes) >= bytes;
    let large = choose(Kernel::Boxes(BoxSpace::unit_bytes(request)));
    let may_shrink = large.0 == Kernel::Boxes(DWORD_BYTES)
        && has_runs_of(&large.1, tuning::SMALL_BOX_LEAST_RUN_BYTES);
    let small = may_shrink.then(|| choose(Kernel::SmallBoxes)).filter(|(_, choice, space)| {
        has_runs_of(choice, tuning::SMALL_BOX_LEAST_RUN_BYTES)
            && space.new_bytes(choice) >= tuning::SMALL_BOX_LEAST_BYTES
            && space.ragged_runs(choice) < 0.1
    });
    let (kernel, choice, space) = small.unwrap_or(large);
    BoxGrid::new(&space, &choice).launch(request, kernel)
}

/// The launch of a given box kernel: one that converts, or one that takes a list.
pub(crate) fn plan_for(request: &Request, kernel: Kernel) -> Result<Launch, Error> {
    let space = BoxSpace::new(request, kernel);
    let choice = space.choose(channels::limit(request.form, kernel));
    BoxGrid::new(&space, &choice).launch(request, kernel)
}

/// The boxes that cover an array, as a batch of matrices of them.
pub(crate) struct BoxGrid<'a> {
    space: &'a BoxSpace,
    choice: &'a BoxChoice,
    /// The split axes, which are the rows and the columns. Only the rows can have a halo.
    splits: [Option<usize>; 2],
    /// The axes along which a box has one index.
    batch: Vec<usize>,
}

impl<'a> BoxGrid<'a> {
    pub(crate) fn new(space: &'a BoxSpace, choice: &'a BoxChoice) -> Self {
        let open = (0..space.axes.len()).filter(|&axis| choice.sides[axis].boxes() > 1);
        let (split, batch): (Vec<usize>, Vec<usize>) =
            open.partition(|&axis| choice.sides[axis].is_split());
        let splits = match split[..] {
            [only] if batch.first().is_some_and(|&inner| inner < only) => [None, Some(only)],
            _ => [split.first().copied(), split.get(1).copied()],
        };
        BoxGrid { space, choice, splits, batch }
    }

    /// The number of boxes along some axes.
    fn boxes(&self, axes: impl IntoIterator<Item = usize>) -> usize {
        axes.into_iter().map(|axis| self.choice.sides[axis].boxes()).product()
    }

    /// A launch of the box kernel, into a second buffer.
    ///
    /// Memory likes the destination to be written in order. But boxes that share sectors or spans
    /// of the source must also run soon after each other, to find them in L2. So blocks follow the
    /// destination only for a band, and then cross the source's densest axes.
    pub(crate) fn launch(mut self, request: &Request, kernel: Kernel) -> Result<Launch, Error> {
        let (space, [rows, cols]) = (self.space, self.splits);
        let stride_bytes = |axis: usize| space.axes[axis].src_stride_bytes.unsigned_abs();
        let is_dense =
            |axis: &usize| (1..tuning::BOX_NEIGHBOUR_BYTES).contains(&stride_bytes(*axis));
        let mut stack: Vec<usize> = self.batch.iter().copied().filter(is_dense).collect();
        stack.sort_by_key(|&axis| stride_bytes(axis));
        self.batch.retain(|axis| !stack.contains(axis));

        let first_crossed = stack.iter().copied().chain(cols).min().unwrap_or(0);
        let inner = self.batch.iter().copied().filter(|&axis| axis < first_crossed);
        let down = self.boxes(rows.into_iter().chain(inner));
        let (across, stacked) = (self.boxes(cols), self.boxes(stack.iter().copied()));
        let band = match across * stacked <= tuning::BOX_MOST_SIDE_BY_SIDE {
            true => 1,
            false => down.div_ceil(down.div_ceil(request.close_blocks(space.room_bytes))),
        };
        self.batch.splice(0..0, stack);
        self.launch_over(request, kernel, [band, stacked], 1)
    }

    /// A launch that takes the boxes in bands along one axis. It also returns their number, and the
    /// extent and the step of each.
    pub(crate) fn launch_in_bands(
        mut self,
        request: &Request,
        kernel: Kernel,
        axis: &Axis,
    ) -> Result<(Launch, [usize; 3]), Error> {
        let along = self.space.axes.iter().position(|other| other == axis);
        let side = self.choice.sides[along.expect("the axis is the request's")];
        self.batch.sort_by_key(|&axis| Some(axis) == along);
        let (down, matrices) = (self.boxes(self.splits[0]), self.boxes(self.batch.iter().copied()));
        let order = match self.splits {
            [rows, _] if rows == along => [1, matrices],
            [_, cols] if cols == along => [down * matrices, 1],
            _ => [down, 1],
        };
        let mut launch = self.launch_over(request, kernel, order, side.boxes())?;
        // If bands cut the source's runs, the rest of a span must stay in L2 until the next band.
        let band_bytes = request.src_bytes / axis.len * side.step;
        launch.module.wide_fetches &= self.splits[1] != along
            || band_bytes <= request.hardware.l2_bytes / tuning::BAND_REUSE_DIVISOR;
        Ok((launch, [side.boxes(), side.extent, side.step]))
    }

    /// A launch in the order that `kernels/boxes.cuh` describes, with so many boxes down a band and
    /// so many matrices in a stack. The last axis of its grid is one of so many equal `parts`.
    fn launch_over(
        &self,
        request: &Request,
        kernel: Kernel,
        [band, stacked]: [usize; 2],
        parts: usize,
    ) -> Result<Launch, Error> {
        let (space, choice) = (self.space, self.choice);
        let [down, across] = self.splits.map(|axis| self.boxes(axis));
        let batch = self.batch.iter().map(|&axis| space.axes[axis]).collect();
        let form = Form { rows: Axis::ABSENT, cols: Axis::ABSENT, batch, ..request.form.clone() };
        let bands = (down * form.matrices() / stacked).div_ceil(band);
        let blocks = bands * band * across * stacked;

        let lens = space.axes.iter().map(|axis| axis.len);
        let read_bytes = lens.fold(space.unit_bytes, usize::saturating_mul);
        let gap_bytes = request.src_bytes.saturating_sub(read_bytes);
        let shares_spans = choice.src.count > 1
            && (choice.src.alignment | choice.src.bytes) % WIDE_FETCH_BYTES != 0;
        let grid = [band, across, stacked, down, blocks / parts];
        let mut launch = Launch {
            module: request.module(kernel, shares_spans, [request.src_bytes, gap_bytes]),
            blocks: request.count_for_kernel(blocks)?,
            params: Params::new(&form, request.src, request.dst, &grid),
        };
        launch.params.shape = space.shape(request, choice, self.splits);
        launch.params.channels = space.channels(request.form, choice, self.splits, &self.batch);
        Ok(launch)
    }
}
