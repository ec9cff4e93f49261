//! Planning a transpose in place. All of it is pure, and `docs/in-place.md` explains the method.
//!
//! Every back end takes its [steps](Step) from here. [`Sizes`] and [`Segments`] are the CPU's way
//! to do a large rectangle.

mod limits;
mod packed;
mod segments;
mod sizes;
mod steps;

pub use limits::{Limits, most_scratch_bytes};
pub(crate) use segments::Segments;
pub(crate) use sizes::{Direction, Sizes};
pub use steps::{Rectangle, Step, Subarrays, plan_steps};
