//! The kernel source, run by the emulator, against the reference.

use cornerturn::conformance::{Case, large_cases, small_cases};
use cornerturn::{BitOrder, Packing};
use cornerturn_cuda::internal::run_case;
use cornerturn_cuda::{Device, Stream};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

fn verdict(case: &Case) -> Result<(), String> {
    cornerturn_emulator::install();
    let stream = Stream::new(Device::open(0).unwrap()).unwrap();
    run_case(&stream, case).map_err(|why| format!("{case}: {why}"))
}

fn suite() -> Result<(), String> {
    small_cases(400).iter().try_for_each(verdict)
}

#[test]
fn small_cases_pass() {
    suite().unwrap();
}

#[test]
fn large_cases_pass() {
    large_cases().iter().try_for_each(verdict).unwrap();
}

#[test]
fn the_suite_fails_without_any_one_barrier() {
    let lines = (1..).zip(include_str!("../kernels/tile.cuh").lines());
    let barriers: Vec<i32> = lines
        .filter_map(|(number, line)| line.contains("__syncthreads()").then_some(number))
        .collect();
    assert!(!barriers.is_empty());
    for line in barriers {
        cornerturn_emulator::skip_barrier(line);
        let failure = suite().expect_err(&format!("the barrier on line {line} was not missed"));
        assert!(failure.contains("should be"), "not a wrong result: {failure}");
    }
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
        width in prop_oneof![4 => (0..5u32).prop_map(|power| 1usize << power), 1 => 1..50usize],
        side_bytes in [0..1200usize, 0..1200usize],
        gaps in [gap(), gap()],
        offsets in [gap(), gap()],
    ) {
        let case = Case::padded(side_bytes[0] / width, side_bytes[1] / width, width, gaps);
        prop_assert_eq!(verdict(&case.at(offsets[0], offsets[1])), Ok(()));
    }

    #[test]
    fn any_packing(
        (bits, msb, word) in (0..3u32, any::<bool>(), 0..4u32),
        side_bits in [0..1500usize, 0..1500usize],
        gaps in [gap(), gap()],
        offsets in [gap(), gap()],
    ) {
        let order = if msb { BitOrder::MsbFirst } else { BitOrder::LsbFirst };
        let packing = Packing::new(1 << bits, order, 8 << word).unwrap();
        let case = Case::packed_batch(1, side_bits[0] >> bits, side_bits[1] >> bits, packing, gaps);
        prop_assert_eq!(verdict(&case.at(offsets[0], offsets[1])), Ok(()));
    }
}
