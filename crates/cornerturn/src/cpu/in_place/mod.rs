//! Transposes in place on the CPU: a module for each kind of step, and one for each of a
//! rectangle's two passes.

mod bands;
mod chains;
mod crew;
mod plan;
mod rectangles;
mod round_trip;
mod small;
mod squares;

pub use plan::InPlacePlan;

use super::vector::LINE_BYTES;

/// The distance between rows of this length in a stage. An odd number of lines spreads them over
/// the sets of the cache.
fn stage_pitch(row_bytes: usize) -> usize {
    (row_bytes.div_ceil(LINE_BYTES) | 1) * LINE_BYTES
}
