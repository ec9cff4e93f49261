//! Transposes in place on the CPU: a module for each kind of step, and one for each of a
//! rectangle's two passes.

mod bands;
mod chains;
mod copier;
mod crew;
mod plan;
mod rectangles;
mod small;
mod squares;

pub use plan::InPlacePlan;
