//! One small matrix, its plans, and its transpose.

use cornerturn::Layout;
use cornerturn::backend::Tuning;
use cornerturn_cuda::backend::plan_in_place;
use cornerturn_cuda::{Buffer, InPlacePlan, Plan, Stream};

use crate::raw::gpu;

const ROWS: usize = 90;
const COLS: usize = 70;
pub(crate) const LEN: usize = ROWS * COLS;

pub(crate) fn matrix(seed: u32) -> Vec<u32> {
    (0..LEN as u32).map(|index| seed << 16 | index).collect()
}

pub(crate) fn turned(seed: u32) -> Vec<u32> {
    let source = matrix(seed);
    (0..LEN).map(|at| source[at % ROWS * COLS + at / ROWS]).collect()
}

pub(crate) fn upload(stream: &Stream, seed: u32) -> Buffer<u32> {
    Buffer::from_slice(stream, &matrix(seed)).unwrap()
}

pub(crate) fn plan() -> Plan {
    Plan::new(gpu(), &Layout::matrix(ROWS, COLS, 4).unwrap()).unwrap()
}

/// The plan that undoes [`plan`].
pub(crate) fn plan_back() -> Plan {
    Plan::new(gpu(), &Layout::matrix(COLS, ROWS, 4).unwrap()).unwrap()
}

/// A plan with both passes, whose blocks wait on counters in the scratch.
pub(crate) fn in_place() -> InPlacePlan {
    plan_in_place(gpu(), &Layout::matrix(ROWS, COLS, 4).unwrap(), Tuning::TinySegments).unwrap()
}
