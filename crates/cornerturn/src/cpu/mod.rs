//! The CPU back end.
//!
//! [`Plan`] picks a kernel from `dense` or `packed`, `threads` cuts the work into parts, and
//! `level` runs each part on the vectors of one instruction set from `arch`.

mod arch;
mod dense;
mod level;
mod matrix;
mod packed;
mod plan;
mod staging;
mod threads;
mod tuning;
mod vector;

pub use level::Level;
use matrix::Matrix;
pub use plan::{Options, Plan};
pub use threads::available as available_threads;
pub use tuning::Thresholds;
