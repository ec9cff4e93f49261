//! What the back ends share of a transpose in place: the steps, their sizes, and the index
//! arithmetic. All of it is pure. `docs/in-place.md` explains the method.

mod packed;
mod segments;
mod sizes;
mod steps;

pub use segments::Segments;
pub use sizes::{Direction, Limits, Rectangle, Sizes, most_scratch_bytes};
pub use steps::{Step, Subarrays, plan_steps};
