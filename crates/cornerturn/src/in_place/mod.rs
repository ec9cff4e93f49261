//! Planning a transpose in place. All of it is pure, and `docs/in-place.md` explains the method.
//!
//! Every back end takes its [steps](Step) from here.

mod limits;
mod packed;
mod steps;

pub use limits::{Limits, most_scratch_bytes};
pub use steps::{Rectangle, Step, Subarrays, plan_steps};
