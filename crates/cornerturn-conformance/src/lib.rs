//! One definition of a right answer, for the tests, the self-test and the benchmarks of every back
//! end. This crate has no stable API.

mod buffer;
mod case;
mod constructors;
mod conversions;
mod converted;
mod flips;
mod in_place;
mod lists;
mod numbers;
mod on_device;
mod permutations;
mod random;
mod reference;
mod rng;
mod shapes;
mod suite;

use std::io::Write;

pub use buffer::GuardedBuffer;
pub use case::{Case, Failure};
pub use conversions::{conversion_cases, large_conversion_cases};
/// The crate that the layouts of cases belong to. Its own unit tests are compiled as a second copy.
pub use cornerturn;
pub use in_place::{every_small_shape, huge_in_place_cases, in_place_cases, large_in_place_cases};
pub use lists::{Interleaved, ListCase, list_cases};
pub use reference::{Mismatch, UNTOUCHED, fill_source};
pub use shapes::shape_cases;
pub use suite::{few_conversions, huge_cases, large_cases, small_cases};

/// Says that a test could not run, past the test harness's capture of `eprintln!`.
pub fn report_skip(what: impl std::fmt::Display) {
    _ = writeln!(std::io::stderr(), "SKIPPED: {what}");
}
