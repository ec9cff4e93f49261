//! The kernel source, run by the emulator, against the reference.

use std::fs;

use cornerturn::backend::in_place::Limits;
use cornerturn_conformance::gpu::{run_case, run_case_in_place};
use cornerturn_conformance::{
    Case, every_small_shape, in_place_cases, large_cases, large_in_place_cases, small_cases,
};
use cornerturn_cuda::internal::IN_PLACE_PATHS;
use cornerturn_cuda::{Device, Stream};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

fn stream() -> Stream {
    cornerturn_emulator::install();
    Stream::new(Device::open(0).unwrap()).unwrap()
}

fn verdict(case: &Case) -> Result<(), String> {
    run_case(&stream(), case).map_err(|why| format!("{case}: {why}"))
}

fn verdict_in_place(cases: &[Case], limits: &Limits) -> Result<(), String> {
    cases.iter().try_for_each(|case| {
        run_case_in_place(&stream(), case, limits).map_err(|why| format!("{case}: {why}"))
    })
}

#[test]
fn small_cases_pass() {
    small_cases(400).iter().try_for_each(verdict).unwrap();
}

#[test]
fn large_cases_pass() {
    large_cases().iter().try_for_each(verdict).unwrap();
}

#[test]
fn small_cases_pass_in_place() {
    for (_, limits) in IN_PLACE_PATHS {
        verdict_in_place(&in_place_cases(200), &limits).unwrap();
    }
}

#[test]
fn every_small_shape_passes_in_place() {
    verdict_in_place(&every_small_shape(), &Limits::TINY).unwrap();
}

#[test]
fn large_cases_pass_in_place() {
    verdict_in_place(&large_in_place_cases(), &IN_PLACE_PATHS[0].1).unwrap();
}

#[test]
fn the_suite_fails_without_any_one_barrier() {
    let (mut barriers, cases) = (0, small_cases(0));
    for file in fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/kernels")).unwrap() {
        let (name, path) = file.map(|file| (file.file_name(), file.path())).unwrap();
        for (line, text) in (1..).zip(fs::read_to_string(path).unwrap().lines()) {
            if text.contains("__syncthreads()") {
                let place = format!("{}:{line}", name.display());
                cornerturn_emulator::skip_barrier(&place);
                let outcome = verdict_in_place(&in_place_cases(0), &Limits::TINY)
                    .and_then(|()| cases.iter().try_for_each(verdict));
                let failure = outcome.expect_err(&format!("the barrier at {place} was not missed"));
                assert!(
                    failure.contains("should be") || failure.contains("launch failure"),
                    "{failure}"
                );
                barriers += 1;
            }
        }
    }
    assert!(barriers >= 10, "only {barriers} barriers were found");
}

fn gap() -> impl Strategy<Value = usize> {
    prop_oneof![Just(0usize), 0..70usize]
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 400,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn any_shape_pitch_offset_and_width(
        width in prop_oneof![4 => (0..5u32).prop_map(|power| 1usize << power), 1 => Just(3), 1 => 1..50usize],
        side_bytes in [0..1200usize, 0..1200usize],
        gaps in [gap(), gap()],
        offsets in [gap(), gap()],
    ) {
        let case = Case::padded(side_bytes[0] / width, side_bytes[1] / width, width, gaps);
        prop_assert_eq!(verdict(&case.at(offsets[0], offsets[1])), Ok(()));
    }

    #[test]
    fn any_packing(seed: u64) {
        prop_assert_eq!(verdict(&Case::random_packed(seed)), Ok(()));
    }

    #[test]
    fn any_packing_with_short_rows(seed: u64) {
        prop_assert_eq!(verdict(&Case::random_short_packed(seed)), Ok(()));
    }
}
