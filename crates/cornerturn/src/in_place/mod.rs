//! What the back ends share of a transpose in place: the steps, their sizes, and the index
//! arithmetic. All of it is pure. `docs/in-place.md` explains the method.

mod segments;
mod sizes;
mod steps;

pub use segments::{Direction, Segments};
pub use sizes::{Limits, Sizes, most_scratch_bytes};
pub use steps::{Rectangle, Step, Subarrays, plan_steps};
