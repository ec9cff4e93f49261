//! Every instruction set and every path of the CPU back end, against the reference.

use cornerturn::conformance::{CPU_PATHS, Case, large_cases, report_skip, small_cases};
use cornerturn::{BitOrder, Level, Options, Packing, Plan};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed, TestRunner};

/// Calls `test` with the options for each path on `level`, or reports that the level is missing.
fn for_each_path(level: Level, what: &str, test: impl Fn(&str, Options)) {
    if !level.is_supported() {
        return report_skip(format_args!("{what} on {level}: this processor lacks it"));
    }
    for (path, thresholds) in CPU_PATHS {
        test(path, Options::new().level(level).thresholds(thresholds));
    }
}

fn verdict(case: &Case, path: &str, options: Options) -> Result<(), String> {
    let plan = Plan::with_options(case.layout(), options).unwrap();
    case.run(|src, dst| plan.run(src, dst)).map_err(|why| format!("{path}: {case}: {plan}: {why}"))
}

fn known_cases(level: Level) {
    for_each_path(level, "known cases", |path, options| {
        let large = if path == CPU_PATHS[0].0 { large_cases() } else { Vec::new() };
        for case in small_cases(200).iter().chain(&large) {
            verdict(case, path, options).unwrap();
        }
    });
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
    let packing = (0..3u32, any::<bool>(), 0..4u32).prop_map(|(bits, msb, word)| {
        let order = if msb { BitOrder::MsbFirst } else { BitOrder::LsbFirst };
        Packing::new(1 << bits, order, 8 << word).unwrap()
    });
    let packed = (packing, [0..2600usize, 0..2600usize], 1..3usize, [gap(), gap()], [gap(), gap()])
        .prop_map(|(packing, side_bits, count, gaps, offsets)| {
            let [rows, cols] = side_bits.map(|bits| bits / packing.bits());
            Case::packed_batch(count, rows, cols, packing, gaps).at(offsets[0], offsets[1])
        });
    let cases = prop_oneof![dense, packed];
    for_each_path(level, "properties", |path, options| {
        let config =
            Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() };
        let test = |case| verdict(&case, path, options).map_err(TestCaseError::fail);
        TestRunner::new(config).run(&cases, test).unwrap();
    });
}

/// Sanitizers do not see streaming stores or reads within a vector, but the page tables do.
#[cfg(unix)]
fn guard_pages(level: Level) {
    use cornerturn::conformance::{UNTOUCHED, fill_source};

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

    for_each_path(level, "guard pages", |path, options| {
        let (mut src, mut dst) = (Guarded::new(), Guarded::new());
        for (case, end) in small_cases(100).iter().flat_map(|case| [(case, false), (case, true)]) {
            let src = src.touching(end, case.layout().src_bytes());
            let dst = dst.touching(end, case.layout().dst_bytes());
            fill_source(src);
            dst.fill(UNTOUCHED);
            Plan::with_options(case.layout(), options).unwrap().run(src, dst).unwrap();
            assert_eq!(case.check_bytes(dst), Ok(()), "{path}: {case}");
        }
    });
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
            fn properties() {
                super::properties(Level::$level);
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
