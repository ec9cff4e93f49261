//! What the back ends share of a transpose in place: the steps, their sizes, and the index
//! arithmetic. All of it is pure. `docs/in-place.md` explains the method.

mod blocks;
mod sizes;
mod steps;

pub use blocks::{Blocks, Direction};
pub use sizes::{Limits, Sizes, most_scratch_bytes};
pub use steps::{Pieces, Rectangle, Step, plan_steps};
