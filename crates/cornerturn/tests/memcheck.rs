//! The portable kernels in buffers that have no byte to spare, for `cargo xtask memcheck`.
//!
//! Under Valgrind, touching a byte outside a buffer is then an error, and so is a result that
//! depends on uninitialised scratch. Without Valgrind this only checks the results.

use std::collections::HashSet;
use std::mem::MaybeUninit;

use cornerturn::backend::Tuning;
use cornerturn::{InPlacePlan, Level, Plan};
use cornerturn_conformance::{Case, UNTOUCHED, few_conversions, in_place_cases, small_cases};

/// Valgrind is some fifty times slower than the processor, so larger cases are left out.
const MOST_BYTES: usize = 250_000;

fn affordable(cases: Vec<Case>) -> Vec<Case> {
    let bytes = |case: &Case| case.layout().src_bytes().max(case.layout().dst_bytes());
    let cases: Vec<_> = cases.into_iter().filter(|case| bytes(case) <= MOST_BYTES).collect();
    assert!(cases.len() > 100, "only {} cases are small enough", cases.len());
    cases
}

/// Calls `work` with bytes that end where their allocation does. They start there too, unless the
/// offset asks for less than the 16-byte alignment that an allocation has.
fn with_exact_buffer(len: usize, offset: usize, work: impl FnOnce(&mut [u8])) {
    work(&mut vec![UNTOUCHED; offset % 16 + len][offset % 16..]);
}

/// A new thread allocates a staging buffer of just the size that is asked for.
fn on_new_thread(work: impl FnOnce() + Send) {
    std::thread::scope(|scope| drop(scope.spawn(work)));
}

#[test]
fn into_another_buffer() {
    for case in affordable(few_conversions(small_cases(20)).collect()) {
        let (layout, mut seen, mut check) = (case.layout(), HashSet::new(), case.checker());
        let plans = Tuning::FOR_PLAN
            .map(|tuning| Plan::with_options(layout, tuning.options().level(Level::Portable)));
        for plan in
            plans.into_iter().map(Result::unwrap).filter(|plan| seen.insert(plan.to_string()))
        {
            with_exact_buffer(layout.src_bytes(), case.src_offset, |src| {
                case.fill_source(src);
                with_exact_buffer(layout.dst_bytes(), case.dst_offset, |dst| {
                    on_new_thread(|| plan.convert(src, dst, case.scaling()).unwrap());
                    assert_eq!(check(dst), Ok(()), "{case}: {plan}");
                });
            });
        }
    }
}

#[test]
fn in_place() {
    for case in affordable(in_place_cases(40)) {
        let mut check = case.checker();
        for tuning in Tuning::FOR_IN_PLACE_PLAN {
            let options = tuning.options().level(Level::Portable);
            let plan = InPlacePlan::with_options(case.layout(), options).unwrap();
            let mut scratch: Box<[MaybeUninit<u8>]> = Box::new_uninit_slice(plan.scratch_bytes());
            with_exact_buffer(case.layout().dst_bytes(), case.dst_offset, |data| {
                case.fill_in_place(data);
                on_new_thread(|| plan.run_with_scratch(data, &mut scratch).unwrap());
                assert_eq!(check(data), Ok(()), "{case}: {plan}");
            });
        }
    }
}
