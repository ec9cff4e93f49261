//! Every instruction set and every path of the CPU back end, against the reference.

use std::collections::HashSet;

use cornerturn::backend::Tuning;
use cornerturn::{BitOrder, Level, Packing, Plan};
use cornerturn_conformance::{
    Case, UNTOUCHED, conversion_cases, few_conversions, large_cases, report_skip, small_cases,
};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed, TestRunner};

/// Whether this processor has `level`. If not, that is reported.
fn can_test(level: Level, what: &str) -> bool {
    if !level.is_supported() {
        report_skip(format_args!("{what} on {level}: this processor lacks it"));
    }
    level.is_supported()
}

/// Each different plan that the tunings make of a case, the tuned one first.
fn plans(level: Level, case: &Case) -> Vec<Plan> {
    let mut seen = HashSet::new();
    let plans = Tuning::FOR_PLAN.iter().map(|tuning| {
        let options = tuning.options().level(level);
        Plan::with_options(case.layout(), options).unwrap()
    });
    plans.filter(|plan| seen.insert(plan.to_string())).collect()
}

/// With many threads, matrices are cut on both sides.
fn many_threads(level: Level) {
    if !can_test(level, "many threads") {
        return;
    }
    let options = Tuning::Threaded.options().level(level);
    let bits = Packing::new(1, BitOrder::MsbFirst, 64).unwrap();
    rayon::ThreadPoolBuilder::new().num_threads(12).build().unwrap().install(|| {
        for case in [Case::matrix(1301, 333, 4).at(3, 5), Case::packed(12_001, 3001, bits)] {
            let plan = Plan::with_options(case.layout(), options).unwrap();
            assert_eq!(plan.threads(), 12);
            verdict(&case, &plan).unwrap();
        }
    });
}

fn verdict(case: &Case, plan: &Plan) -> Result<(), String> {
    case.run(|src, dst| plan.convert(src, dst, case.scaling()))
        .map_err(|why| format!("{case}: {plan}: {why}"))
}

fn verdict_on_each_path(level: Level, case: &Case) -> Result<(), String> {
    let ((src, mut dst), mut check) = (case.buffers().unwrap(), case.checker());
    plans(level, case).iter().try_for_each(|plan| {
        dst.fill(UNTOUCHED);
        plan.convert(&src, &mut dst, case.scaling()).map_err(|why| format!("{case}: {why}"))?;
        let (bytes, start) = dst.surroundings();
        if bytes[..start].iter().any(|&byte| byte != UNTOUCHED) {
            return Err(format!("{case}: {plan}: it wrote before the destination"));
        }
        check(&bytes[start..]).map_err(|why| format!("{case}: {plan}: {why}"))
    })
}

fn known_cases(level: Level) {
    if !can_test(level, "known cases") {
        return;
    }
    let permutations = (0..400).map(Case::random_short_axes);
    for case in few_conversions(small_cases(200)).chain(short_sides()).chain(permutations) {
        verdict_on_each_path(level, &case).unwrap();
    }
    // The value of a conversion does not depend on the path, so the others take one each.
    for (index, case) in conversion_cases(200).iter().enumerate() {
        let plans = plans(level, case);
        verdict(case, &plans[index % plans.len()]).unwrap();
    }
}

fn large_matrices(level: Level) {
    if can_test(level, "large matrices") {
        large_cases().iter().for_each(|case| verdict(case, &plans(level, case)[0]).unwrap());
    }
}

fn properties(level: Level) {
    let width = prop_oneof![4 => (0..5u32).prop_map(|power| 1usize << power), 1 => 1..50usize];
    let gap = || prop_oneof![Just(0usize), 0..130usize];
    let dense = (width, 0..900usize, 0..900usize, [gap(), gap()], 0..64usize, 0..64usize).prop_map(
        |(width, height_bytes, row_bytes, gaps, src_offset, dst_offset)| {
            Case::padded(height_bytes / width, row_bytes / width, width, gaps)
                .at(src_offset, dst_offset)
        },
    );
    let cases = prop_oneof![
        2 => dense,
        1 => any::<u64>().prop_map(Case::random_packed),
        1 => any::<u64>().prop_map(Case::random_short_packed),
    ];
    if can_test(level, "properties") {
        let config =
            Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() };
        let test = |case| verdict_on_each_path(level, &case).map_err(TestCaseError::fail);
        TestRunner::new(config).run(&cases, test).unwrap();
    }
}

/// Every pairing of a width and a short side, since each takes its own micro-tile or edge.
fn short_sides() -> impl Iterator<Item = Case> {
    let pairs = (1..=9).flat_map(|width| (2..=18).map(move |short| (width, short)));
    pairs.flat_map(|(width, short)| {
        let long = 130 + 1100 / (width * short);
        [Case::matrix(long, short, width), Case::matrix(short, long, width)]
    })
}

/// Packed matrices of several tiles and panels each way, with cuts on lines and within them, and
/// batches whose rows have each length at which a kernel changes its method.
fn packed_tiles(level: Level) {
    if !can_test(level, "packed tiles") {
        return;
    }
    for (bits, order, word_bits) in
        [(1, BitOrder::LsbFirst, 8), (2, BitOrder::MsbFirst, 32), (4, BitOrder::MsbFirst, 8)]
    {
        let packing = Packing::new(bits, order, word_bits).unwrap();
        let side = |bytes: usize| 8 * bytes / bits - 1;
        let large = [(320, 17_000), (268, 9000)].map(|(dst_row_bytes, cols)| {
            Case::packed(side(dst_row_bytes), cols, packing).at(16, 48)
        });
        let row_bytes = [1, 3, 17, 64, 67, 130];
        let pairs = row_bytes.into_iter().flat_map(|src| row_bytes.map(|dst| (src, dst)));
        let batches = pairs.map(|(src, dst)| {
            let count = 2 + 20_000 / (src * dst);
            Case::packed_batch(count, side(dst), side(src), packing, [0, 0]).at(0, 5)
        });
        for case in large.into_iter().chain(batches) {
            verdict_on_each_path(level, &case).unwrap();
        }
    }
}

/// Sanitizers do not see streaming stores or reads within a vector, but the page tables do.
#[cfg(unix)]
fn guard_pages(level: Level) {
    /// Room between two ranges that fault on any access.
    struct Guarded(*mut u8);
    const GUARD: usize = 1 << 20;
    const ROOM: usize = 16 << 20;

    impl Guarded {
        fn new() -> Guarded {
            let (flags, access) =
                (libc::MAP_PRIVATE | libc::MAP_ANONYMOUS, libc::PROT_READ | libc::PROT_WRITE);
            // SAFETY: a new private mapping, whose middle is then opened.
            unsafe {
                let all = libc::mmap(std::ptr::null_mut(), ROOM + 2 * GUARD, 0, flags, -1, 0);
                assert_eq!(libc::mprotect(all.add(GUARD), ROOM, access), 0);
                Guarded(all.add(GUARD).cast())
            }
        }

        fn touching(&mut self, end: bool, len: usize) -> &mut [u8] {
            // SAFETY: the room is mapped, zeroed and borrowed with `self`.
            let room = unsafe { std::slice::from_raw_parts_mut(self.0, ROOM) };
            if end { &mut room[ROOM - len..] } else { &mut room[..len] }
        }
    }

    if !can_test(level, "guard pages") {
        return;
    }
    let (mut src, mut dst) = (Guarded::new(), Guarded::new());
    let permutations = (0..100).map(Case::random_short_axes);
    for case in few_conversions(small_cases(100)).chain(short_sides()).chain(permutations) {
        let mut check = case.checker();
        for (plan, end) in plans(level, &case).iter().flat_map(|plan| [(plan, false), (plan, true)])
        {
            let src = src.touching(end, case.layout().src_bytes());
            let dst = dst.touching(end, case.layout().dst_bytes());
            case.fill_source(src);
            dst.fill(UNTOUCHED);
            plan.convert(src, dst, case.scaling()).unwrap();
            assert_eq!(check(dst), Ok(()), "{case}: {plan}");
        }
    }
}

macro_rules! level_tests {
    ($($name:ident: $level:ident,)*) => {$(
        mod $name {
            use cornerturn::Level;

            #[test]
            fn known_cases() {
                super::known_cases(Level::$level);
            }

            #[test]
            fn large_matrices() {
                super::large_matrices(Level::$level);
            }

            #[test]
            fn properties() {
                super::properties(Level::$level);
            }

            #[test]
            fn packed_tiles() {
                super::packed_tiles(Level::$level);
            }

            #[test]
            fn many_threads() {
                super::many_threads(Level::$level);
            }

            #[cfg(unix)]
            #[test]
            fn guard_pages() {
                super::guard_pages(Level::$level);
            }
        }
    )*};
}

level_tests! {
    portable: Portable,
    neon: Neon,
    avx2: Avx2,
    avx512: Avx512,
}
