//! The CPU back end.
//!
//! [`Plan`] picks a kernel from `dense`, `threads` cuts the work into [`Matrix`] parts, and
//! `level` runs each part on the vectors of one instruction set from `arch`.

mod arch;
mod dense;
mod level;
mod matrix;
mod plan;
mod threads;
mod tuning;
mod vector;

pub use level::Level;
use matrix::Matrix;
pub use plan::{Options, Plan};
pub use tuning::Thresholds;
