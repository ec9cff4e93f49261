//! The kernel source, run by the emulator, against the reference.

use std::fs;

use cornerturn::conformance::{
    Case, every_small_shape, in_place_cases, large_cases, large_in_place_cases, small_cases,
};
use cornerturn::internal::Limits;
use cornerturn::{BitOrder, Packing};
use cornerturn_cuda::internal::{IN_PLACE_PATHS, run_case, run_case_in_place};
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

fn packing() -> impl Strategy<Value = Packing> {
    let order = prop_oneof![Just(BitOrder::MsbFirst), Just(BitOrder::LsbFirst)];
    (0..3u32, order, 0..4u32)
        .prop_map(|(bits, order, word)| Packing::new(1 << bits, order, 8 << word).unwrap())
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
    fn any_packing(
        packing in packing(),
        side_bits in [0..1500usize, 0..1500usize],
        gaps in [gap(), gap()],
        offsets in [gap(), gap()],
    ) {
        let [rows, cols] = side_bits.map(|bits| bits / packing.bits());
        let case = Case::packed_batch(1, rows, cols, packing, gaps);
        prop_assert_eq!(verdict(&case.at(offsets[0], offsets[1])), Ok(()));
    }

    #[test]
    fn any_batch_of_small_packed_matrices(
        packing in packing(),
        rows in prop_oneof![1..70usize, (1..5usize).prop_map(|n| 32 * n)],
        cols in prop_oneof![1 => 1..70usize, 4 => (1..5usize).prop_map(|n| 32 * n)],
        count in 2..150usize,
        (src_gap, dst_offset) in (prop_oneof![Just(0usize), Just(16)], gap()),
    ) {
        let case = Case::packed_batch(count, rows, cols, packing, [src_gap, 0]);
        prop_assert_eq!(verdict(&case.at(0, dst_offset)), Ok(()));
    }

    #[test]
    fn any_packing_with_a_short_side(
        packing in packing(),
        short in prop_oneof![1..20usize, 1..300usize, 1..1100usize],
        bits in prop_oneof![1..3000usize, 1..900_000usize],
        (count, is_tall) in (1..3usize, any::<bool>()),
        (short_gap, long_gap) in (prop_oneof![Just(0usize), 0..9usize], gap()),
        offsets in [gap(), gap()],
    ) {
        let long = bits / packing.bits() / short.max(8) + 1;
        let case = if is_tall {
            Case::packed_batch(count, long, short, packing, [short_gap, long_gap])
        } else {
            Case::packed_batch(count, short, long, packing, [long_gap, short_gap])
        };
        prop_assert_eq!(verdict(&case.at(offsets[0], offsets[1])), Ok(()));
    }
}
