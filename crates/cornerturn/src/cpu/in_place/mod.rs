//! Transposes in place on the CPU, with a module for each kind of step.
//!
//! Between its first write and its last, an array is neither the source nor the result, so nothing
//! may fail in that time. The `plan` therefore holds every table that the steps need, and a run
//! gets its scratch, its staging buffers and its threads before it starts. The steps themselves
//! allocate nothing and return no errors.

mod address;
mod plan;
mod rectangles;
mod round_trip;
mod small;
mod squares;
mod tile;

pub use plan::InPlacePlan;
