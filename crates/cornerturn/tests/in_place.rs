//! Transposes in place on the CPU: every level against the reference, and bad input.

use std::mem::MaybeUninit;
use std::sync::LazyLock;

use cornerturn::backend::Tuning;
use cornerturn::backend::in_place::most_scratch_bytes;
use cornerturn::{
    BitOrder, Error, InPlacePlan, Layout, Level, Options, Packing, Pitches, Side, Strides,
};
use cornerturn::{permute_in_place, transpose_in_place, transpose_packed_in_place};
use cornerturn_conformance::{
    Case, every_small_shape, in_place_cases, large_in_place_cases, report_skip,
};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use rayon::{ThreadPool, ThreadPoolBuilder};

/// Runs with exactly the scratch that the plan asks for, and checks the bytes around that too.
#[track_caller]
fn check(case: &Case, path: &str, options: Options) {
    let plan = InPlacePlan::with_options(case.layout(), options).unwrap();
    let (start, bytes) = (64 + case.dst_offset, plan.scratch_bytes());
    let mut room = vec![0xEE_u8; start + bytes + 64];
    let outcome = case.run_in_place(|data| {
        // SAFETY: the buffer spans the layout, and the room has the scratch.
        unsafe { plan.run_raw(data.as_mut_ptr(), room[start..].as_mut_ptr(), bytes) }
    });
    outcome.unwrap_or_else(|why| panic!("{path}: {case}: {plan}: {why}"));
    assert!(
        room[..start].iter().chain(&room[start + bytes..]).all(|&byte| byte == 0xEE),
        "{case}: {plan}"
    );
}

fn known_cases(level: Level) {
    if !level.is_supported() {
        return report_skip(format_args!("in place on {level}: this processor lacks it"));
    }
    let (cases, shapes) = (in_place_cases(300), every_small_shape());
    for tuning in Tuning::FOR_IN_PLACE_PLAN {
        cases
            .iter()
            .for_each(|case| check(case, &format!("{tuning:?}"), tuning.options().level(level)));
    }
    shapes
        .iter()
        .for_each(|case| check(case, "tiny segments", Tuning::TinySegments.options().level(level)));
}

#[test]
fn known_cases_on_portable() {
    known_cases(Level::Portable);
}

#[test]
fn known_cases_on_neon() {
    known_cases(Level::Neon);
}

#[test]
fn known_cases_on_avx2() {
    known_cases(Level::Avx2);
}

#[test]
fn known_cases_on_avx512() {
    known_cases(Level::Avx512);
}

#[test]
fn large_cases_on_one_thread_and_on_many() {
    let many = ThreadPoolBuilder::new().num_threads(7).build().unwrap();
    for case in large_in_place_cases() {
        check(&case, "one thread", Options::new().threads(1));
        many.install(|| check(&case, "seven threads", Options::new()));
    }
}

#[test]
fn known_answers() {
    let mut numbers = [1, 2, 3, 4, 5, 6];
    transpose_in_place(&mut numbers, 2, 3).unwrap();
    assert_eq!(numbers, [1, 4, 2, 5, 3, 6]);

    let mut complex: [[f32; 2]; 6] = std::array::from_fn(|at| [at as f32, -(at as f32)]);
    transpose_in_place(&mut complex, 3, 2).unwrap();
    assert_eq!(complex, [0f32, 2., 4., 1., 3., 5.].map(|part| [part, -part]));

    let value = |at: [usize; 3]| (at[0] * 5 + at[1] * at[2] + at[2]).is_multiple_of(3);
    let mut cube: [bool; 343] = std::array::from_fn(|at| value([at / 49, at / 7 % 7, at % 7]));
    permute_in_place(&mut cube, &[7, 7, 7], &[2, 1, 0]).unwrap();
    assert_eq!(cube, std::array::from_fn(|at| value([at % 7, at / 7 % 7, at / 49])));

    let mut bits: [u32; 32] = std::array::from_fn(|row| u32::MAX >> row);
    transpose_packed_in_place(&mut bits, 32, 1, BitOrder::MsbFirst).unwrap();
    assert_eq!(bits, std::array::from_fn(|row| u32::MAX << (31 - row)));

    assert_eq!(transpose_in_place::<f32>(&mut [], 0, 5), Ok(()));
}

#[test]
fn what_cannot_be_done_in_place_is_refused_with_the_alternative() {
    let refusal = |layout: Result<Layout, Error>| InPlacePlan::new(&layout.unwrap()).unwrap_err();
    let pitches = |src_bytes, dst_bytes| Pitches { src_bytes, dst_bytes };
    let packing = Packing::new(1, BitOrder::LsbFirst, 8).unwrap();
    let reversed = Strides { src_bytes: Some(&[-3, 1]), dst_bytes: None };
    for layout in [
        Layout::pitched(2, 3, 1, pitches(4, 4)),
        Layout::pitched(5, 1, 1, pitches(4, 5)),
        Layout::pitched(3, 3, 1, pitches(4, 5)),
        Layout::packed_pitched(8, 8, packing, pitches(1, 2)),
        Layout::packed(8, 16, packing).and_then(|one| one.batched(2, pitches(16, 17))),
        Layout::matrix(2, 2, 1).and_then(|one| one.batched(2, pitches(4, 5))),
        Layout::permuted_strided(&[2, 3], &[1, 0], 1, reversed),
    ] {
        assert_eq!(refusal(layout), Error::NotContiguous);
    }
    let packed = Error::PackedNotSquare { rows: 8, cols: 16 };
    assert_eq!(refusal(Layout::packed_pitched(8, 16, packing, pitches(2, 2))), packed);
    for (rows, cols) in [(8, 15), (15, 8), (7, 14)] {
        let padded = refusal(Layout::packed(rows, cols, packing));
        assert_eq!(padded, Error::PackedNotSquare { rows, cols });
    }
    assert!(
        [packed, Error::NotContiguous]
            .iter()
            .all(|error| error.to_string().contains("second buffer"))
    );
}

#[test]
fn after_an_error_the_array_is_as_it_was() {
    let plan = InPlacePlan::new(&Layout::matrix(2, 3, 1).unwrap()).unwrap();
    let (needed_bytes, side) = (plan.scratch_bytes(), Side::Source);
    let mut memory: Vec<u8> = (0..200).collect();
    let mut scratch = vec![MaybeUninit::uninit(); needed_bytes - 1];

    let too_small = Error::ScratchTooSmall { needed_bytes, actual_bytes: needed_bytes - 1 };
    assert_eq!(plan.run_with_scratch(&mut memory, &mut scratch), Err(too_small));
    assert_eq!(
        plan.run(&mut memory[..5]),
        Err(Error::BufferTooShort { side, needed_bytes: 6, actual_bytes: 5 })
    );
    assert_eq!(
        transpose_in_place(&mut memory, 2, 3),
        Err(Error::WrongLength { side, needed_len: 6, actual_len: 200 })
    );
    assert_eq!(
        permute_in_place(&mut memory, &[2, 100], &[1, 1]),
        Err(Error::RepeatedAxis { axis: 1 })
    );
    let words = Error::WrongWordCount { side, needed_words: 8, actual_words: 200 };
    assert_eq!(transpose_packed_in_place(&mut memory, 8, 1, BitOrder::MsbFirst), Err(words));
    let start = memory.as_mut_ptr();
    for (data, scratch) in [(0, 5), (needed_bytes - 1, 0)] {
        // SAFETY: both ranges are within `memory`.
        let outcome = unsafe { plan.run_raw(start.add(data), start.add(scratch), needed_bytes) };
        assert_eq!(outcome, Err(Error::ScratchOverlap));
    }
    assert!(memory.into_iter().eq(0..200));
}

#[test]
fn squares_need_no_scratch() {
    let bits = Layout::packed(70_001, 70_001, Packing::new(2, BitOrder::MsbFirst, 16).unwrap());
    for layout in
        [Layout::matrix(70_001, 70_001, 3), Layout::permuted(&[900, 5, 900], &[2, 1, 0], 4), bits]
    {
        assert_eq!(InPlacePlan::new(&layout.unwrap()).unwrap().scratch_bytes(), 0);
    }
}

/// Numbers from 1 to `2^bits`, of every size.
fn up_to(bits: u32) -> impl Strategy<Value = usize> {
    (0..1usize << bits, 0..bits).prop_map(|(number, down)| (number >> down) + 1)
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 20_000,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn scratch_is_within_the_bound(
        shape in prop_oneof![
            [up_to(34), up_to(4)].prop_map(Vec::from),
            [up_to(4), up_to(34)].prop_map(Vec::from),
            [up_to(19), up_to(19)].prop_map(Vec::from),
            prop::collection::vec(up_to(9), 3..5),
        ],
        element_bytes in prop_oneof![up_to(4), up_to(24)],
    ) {
        let reversed: Vec<usize> = (0..shape.len()).rev().collect();
        let layout = Layout::permuted(&shape, &reversed, element_bytes).unwrap();
        check_bound(&layout);
    }

    #[test]
    fn so_is_that_of_a_packed_rectangle(
        words in [up_to(17), up_to(17)],
        (bits, word_bits) in (0..3usize, 0..4usize),
    ) {
        let packing = Packing::new(1 << bits, BitOrder::LsbFirst, 8 << word_bits).unwrap();
        let [rows, cols] = words.map(|words| words * packing.word_bits() / packing.bits());
        check_bound(&Layout::packed(rows, cols, packing).unwrap());
    }
}

/// Threads take their share of the scratch, so it plans for few and for many.
#[track_caller]
fn check_bound(layout: &Layout) {
    static MANY: LazyLock<ThreadPool> =
        LazyLock::new(|| ThreadPoolBuilder::new().num_threads(64).build().unwrap());
    let plans = MANY.install(|| {
        [1, 64].map(|threads| InPlacePlan::with_options(layout, Options::new().threads(threads)))
    });
    for plan in plans.map(Result::unwrap) {
        assert!(plan.scratch_bytes() <= most_scratch_bytes(layout.src_bytes()), "{plan}");
    }
}

#[test]
fn scratch_is_within_the_bound_where_that_is_tightest() {
    for (element_bytes, megabytes) in
        (1..300).flat_map(|width| [400, 839, 1600].map(|size| (width, size)))
    {
        let side = (megabytes * 1_000_000usize / element_bytes).isqrt();
        check_bound(&Layout::matrix(side + 1, side, element_bytes).unwrap());
        check_bound(&Layout::permuted(&[side, side / 3, 3], &[2, 1, 0], element_bytes).unwrap());
    }
}
