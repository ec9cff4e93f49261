//! One definition of a right answer, for the tests, the self-test and the benchmarks of every back
//! end. This crate has no stable API.

mod buffer;
mod case;
mod constructors;
#[cfg(feature = "cuda")]
pub mod gpu;
mod in_place;
mod permutations;
mod random;
mod reference;
mod shapes;
mod suite;

use std::io::Write;

pub use buffer::GuardedBuffer;
pub use case::{Case, Failure};
/// The crate that the layouts of cases belong to. Its own unit tests are compiled as a second copy.
pub use cornerturn;
pub use in_place::{every_small_shape, huge_in_place_cases, in_place_cases, large_in_place_cases};
pub use reference::{Mismatch, UNTOUCHED, fill_source};
pub use shapes::shape_cases;
pub use suite::{huge_cases, large_cases, small_cases};

/// Says that a test could not run, past the test harness's capture of `eprintln!`.
pub fn report_skip(what: impl std::fmt::Display) {
    _ = writeln!(std::io::stderr(), "SKIPPED: {what}");
}

/// What the CPU benchmarks compare with: `memcpy`, in one piece for each thread.
pub fn copy_on_threads(src: &[u8], dst: &mut [u8], threads: usize) {
    let piece = src.len().div_ceil(threads).max(1);
    let mut pieces = src.chunks(piece).zip(dst.chunks_mut(piece));
    let Some((own_from, own_to)) = pieces.next() else { return };
    if threads == 1 {
        return own_to.copy_from_slice(own_from);
    }
    rayon::in_place_scope(|scope| {
        pieces.for_each(|(from, to)| scope.spawn(|_| to.copy_from_slice(from)));
        own_to.copy_from_slice(own_from);
    });
}
