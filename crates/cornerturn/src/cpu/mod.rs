//! The CPU back end.
//!
//! [`Plan`] picks a kernel from `dense` or `packed`, `threads` cuts the work into parts for
//! the `pool`, and `level` runs each part on the vectors of one instruction set from `arch`.
//! [`InPlacePlan`] runs the same kernels on tiles, by way of small buffers.

mod arch;
mod copier;
mod dense;
mod in_place;
mod level;
mod matrix;
mod odometer;
mod options;
mod packed;
mod plan;
mod pool;
mod scratch;
mod short_copy;
mod staging;
#[cfg(test)]
mod testing;
mod threads;
mod tuning;
mod vector;

pub use in_place::InPlacePlan;
pub use level::Level;
use matrix::Matrix;
pub use options::{Options, Tuning};
pub use plan::{Plan, run_listed};
pub use pool::available_threads;
use tuning::Thresholds;
