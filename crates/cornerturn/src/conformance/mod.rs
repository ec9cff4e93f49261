//! One definition of a right answer, for the tests, the self-test and the benchmarks of every back
//! end. It is no part of the stable API.

mod case;
mod reference;
mod suite;

use std::io::Write;

pub use case::{Buffer, Case, Failure};
pub use reference::{Mismatch, UNTOUCHED, fill_source};
pub use suite::{CPU_PATHS, huge_cases, large_cases, small_cases};

/// Says that a test could not run, past the test harness's capture of `eprintln!`.
pub fn report_skip(what: impl std::fmt::Display) {
    _ = writeln!(std::io::stderr(), "SKIPPED: {what}");
}
