//! The choice of kernels, and their work on vectors of four lanes, which any processor can test.

use std::collections::BTreeSet;
use std::mem::MaybeUninit;

use cornerturn_conformance::{Case, shape_cases};

use super::prefetch::Prefetch;
use super::tiling::{Cut, Tiling};
use super::walk::Parts;
use super::workspace::Workspace;
use super::*;
use crate::cpu::options::Tuning;
use crate::cpu::runner::{FourLanes, Supported};
use crate::cpu::testing::{check, layout_of};
use crate::cpu::tuning::{Family, PIXEL_HALVES_FROM_BYTES};
use crate::cpu::vector::{LANE_BYTES, can_shuffle};
use crate::layout::Layout;

const COPIED: &str = "streamed from the source";
const PIXELS: &str = "turned by shuffles that stream";
const SPLIT: &str = "turned by split zips with streaming stores";

/// The kernel for a form, as plans print it but without the size of its tiles.
fn chosen(form: &Form, tuning: Tuning, family: Family) -> (Kernel, String) {
    struct Described<'a>(Kernel, &'a Form);
    impl fmt::Display for Described<'_> {
        fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
            self.0.describe(FourLanes, self.1, f)
        }
    }
    let kernel = match Kernel::choose(form, FourLanes, &tuning.options().thresholds) {
        Kernel::Tiles(settings) => Kernel::Tiles(Settings { family, ..settings }),
        other => other,
    };
    let name = Described(kernel, form).to_string();
    (kernel, name.split_once("-byte tiles ").map_or(&*name, |(_, steps)| steps).to_owned())
}

#[test]
fn the_cases_reach_every_step_and_pass_on_four_lanes() {
    let mut reached = BTreeSet::new();
    let random = (0..100).flat_map(|seed| {
        [Case::random, Case::random_short_axes, Case::random_permutation].map(|case| case(seed))
    });
    let families = [Family::Other, Family::Intel, Family::NewZen].into_iter().cycle();
    for (case, family) in shape_cases().into_iter().chain(random).zip(families) {
        let layout = layout_of(&case);
        let form = layout.form();
        let mut kernels = Tuning::FOR_PLAN.map(|tuning| chosen(form, tuning, family)).to_vec();
        kernels.dedup_by(|one, other| one.1 == other.1);
        for (kernel, name) in kernels.into_iter().filter(|_| form.element_bytes > 0) {
            // SAFETY: the case's buffers span its layout, which the kernel was chosen for.
            check(&case, &name, |src, dst| unsafe {
                kernel.run_all(FourLanes, form, src, dst, Factor::NONE, WorkerSet::Pool(1));
            });
            reached.insert(name);
        }
    }
    let turns = ["zips", "shuffles"].map(|way| format!("loaded and turned by {way}"));
    let turns = ["zips", "shuffles", "moves"]
        .map(|way| format!("turned by {way}"))
        .into_iter()
        .chain(turns)
        .chain(["squeezed and turned by zips".into()]);
    let tiles = turns.flat_map(|turn| [format!("{turn} with streaming stores"), turn]);
    let others = ["plain copy", "elementwise", "direct micro-tiles", PIXELS, COPIED, SPLIT]
        .map(String::from);
    assert_eq!(reached, tiles.chain(others).collect());
}

#[test]
fn the_kernel_follows_size_pitch_and_sides() {
    let permuted = |shape: &[usize], axes: &[usize], element_bytes| {
        chosen(
            Layout::permuted(shape, axes, element_bytes).unwrap().form(),
            Tuning::Default,
            Family::Other,
        )
        .1
    };
    let matrix = |rows, cols, element_bytes| permuted(&[rows, cols], &[1, 0], element_bytes);
    assert_eq!(matrix(1, 9000, 4), "plain copy");
    assert_eq!(matrix(9, 9, 11), "elementwise");
    assert_eq!(matrix(900, 900, 4), "direct micro-tiles");
    assert_eq!(matrix(900, 900, 3), "turned by zips");
    assert_eq!(matrix(700, 1024, 4), "loaded and turned by zips");
    assert_eq!(matrix(100, 8192, 4), "loaded and turned by zips with streaming stores");
    assert_eq!(matrix(9000, 400, 4), "turned by zips with streaming stores");
    assert_eq!(matrix(9000, 900, 8), "turned by zips with streaming stores");
    for (rows, cols, element_bytes) in [(900, 1024, 4), (9000, 900, 4), (900, 16384, 8)] {
        assert_eq!(matrix(rows, cols, element_bytes), SPLIT, "{rows}x{cols}");
    }
    assert_eq!(matrix(3, 9_000_000, 4), PIXELS);
    assert_eq!(matrix(9_000_000, 3, 1), PIXELS);
    assert_eq!(matrix(9_000_001, 3, 1), PIXELS);
    // Pixels of seven bytes are taken in pairs, and those of nine are loaded first.
    assert_eq!(matrix(90_000, 7, 1), "turned by zips");
    assert_eq!(matrix(90_000, 9, 1), "loaded and turned by zips");
    assert_eq!(matrix(90, 90, 1000), "turned by moves with streaming stores");
    assert_eq!(matrix(90, 90, 4000), COPIED);
    // Destination runs that a gap cuts short are not split, however long the rows.
    let gaps = crate::Pitches { src_bytes: 4 << 15, dst_bytes: 260 };
    let padded = Layout::pitched(64, 1 << 15, 4, gaps).unwrap();
    assert_ne!(chosen(padded.form(), Tuning::Default, Family::Other).1, SPLIT);
    for (cols, plan) in [(8000, "turned by shuffles with streaming stores"), (9000, PIXELS)] {
        let mirror = Layout::mirrored(&[4000, cols], &[1], 1).unwrap();
        assert_eq!(chosen(mirror.form(), Tuning::Default, Family::Other).1, plan);
    }
    assert_eq!(permuted(&[9000, 3, 3], &[0, 2, 1], 4), "turned by shuffles");
}

fn streamed() -> Settings {
    Settings { family: Family::Other, ..Settings::new(&Thresholds::TUNED, true, Crowding::None) }
}

/// Panics unless a case that is taken for large has this plan, and that gives the right result, on
/// vectors of four lanes and on this processor's.
fn check_plan(case: &Case, plan: &str) {
    fn check_on(level: impl Runner, case: &Case, plan: &str) {
        let layout = layout_of(case);
        let form = layout.form();
        let settings = Settings::new(&Tuning::Streamed.options().thresholds, true, Crowding::None);
        // SAFETY: the case's buffers span its layout, and any form suits tiles.
        check(case, plan, |src, dst| unsafe {
            let chosen = TileLoop::new(form, level.lanes(), settings, [0, dst.addr()]).to_string();
            assert!(chosen.ends_with(plan), "{case} has {chosen}");
            Kernel::Tiles(settings).run_all(
                level,
                form,
                src,
                dst,
                Factor::NONE,
                WorkerSet::Pool(1),
            );
        });
    }
    check_on(FourLanes, case, plan);
    if can_shuffle(Supported::best().lanes()) {
        check_on(Supported::best(), case, plan);
    }
}

#[test]
fn planes_and_pixels_stream_from_anywhere_in_a_line() {
    for (width, channels) in
        [1, 2, 4, 8].into_iter().flat_map(|width| [2, 3, 4].map(|count| (width, count)))
    {
        for offset in (0..LINE_BYTES).step_by(width) {
            // Planes of whole lines start alike, and the others drift. Bursts are odd and even.
            let len = (16 + offset % 7) * LINE_BYTES / width + offset / width % 3;
            check_plan(&Case::matrix(len, channels, width).at(offset / 5, offset), PIXELS);
            let offset =
                offset.next_multiple_of(LANE_BYTES.min(1 << (channels * width).trailing_zeros()));
            check_plan(&Case::matrix(channels, len, width).at(3, offset), PIXELS);
        }
    }
}

#[test]
fn pixels_stream_from_views() {
    let planes = |strides: &[isize], flip: &[usize]| {
        Case::flipped(&[3, 1401, 3], &[2, 0, 1], flip, 1, [Some(strides), None])
    };
    let cases = [
        // A crop of RGBA, every other pixel, and BGR that is upside down.
        planes(&[6000, 4, 1], &[]),
        planes(&[8600, 6, 1], &[]),
        planes(&[4203, 3, 1], &[0, 1]),
        // BGR to RGB, RGBA to RGB, a batch of tiny matrices, and elements of three bytes.
        Case::flipped(&[999, 3], &[0, 1], &[1], 1, [None; 2]),
        Case::flipped(&[999, 3], &[0, 1], &[1], 1, [Some(&[4, 1]), None]),
        Case::permuted(&[301, 2, 2], &[0, 2, 1], 4),
        Case::matrix(777, 2, 3),
        // Mirrors of grey and of RGB, mirrored planes that drift and that start alike, and one pixel
        // that is repeated.
        Case::flipped(&[3, 2001], &[0, 1], &[1], 1, [None; 2]),
        Case::flipped(&[3, 701, 3], &[0, 1, 2], &[1], 1, [None; 2]),
        Case::flipped(&[2001, 3], &[1, 0], &[1], 1, [None; 2]),
        Case::flipped(&[2048, 4], &[1, 0], &[0, 1], 2, [None; 2]),
        Case::flipped(&[999, 4], &[0, 1], &[1], 4, [Some(&[0, 4]), None]),
    ];
    for case in cases {
        check_plan(&case.at(5, 16), PIXELS);
    }
    // No element of these planes starts on a line.
    check_plan(&Case::matrix(999, 3, 4).at(0, 2), "with streaming stores");
    // Each of these pixels is a whole lane, but there are gaps between them.
    let gaps = Case::flipped(&[999, 4], &[0, 1], &[1], 4, [None, Some(&[32, 4])]);
    check_plan(&gaps, "with streaming stores");
}

#[test]
fn a_very_long_row_of_pixels_streams_as_two_halves() {
    // The number of bursts is odd and even, and the last is whole or overlaps the one before.
    for lines in 2..10 {
        let len = (PIXEL_HALVES_FROM_BYTES + lines * LINE_BYTES) / 4;
        for flip in [&[][..], &[1]] {
            check_plan(&Case::flipped(&[len, 2], &[1, 0], flip, 4, [None; 2]).at(1, 8), PIXELS);
        }
        check_plan(&Case::matrix(3, len / 3 + 64, 4).at(1, 8), PIXELS);
    }
}

#[test]
fn wide_elements_stream_from_anywhere_in_a_line() {
    for offset in (0..LINE_BYTES).step_by(7) {
        // The second is cut into two tiles that overlap.
        for element_bytes in [1537 + offset, 9001] {
            check_plan(&Case::padded(3, 2, element_bytes, [1, offset]).at(3, offset), COPIED);
        }
    }
}

#[test]
fn a_short_destination_run_is_whole_if_the_panel_carries_it_on() {
    let run_bytes = |shape: &[usize], axes: &[usize]| {
        let layout = Layout::permuted(shape, axes, 4).unwrap();
        let settings = Settings { family: Family::Intel, ..streamed() };
        Tiling::new(layout.form(), settings, [0; 2]).tile.dst_runs().bytes
    };
    assert_eq!(run_bytes(&[96, 12, 608], &[2, 1, 0]), 96 * 4);
    assert_eq!(run_bytes(&[96, 12, 6080], &[2, 1, 0]), 48 * 4);
}

#[test]
fn a_tile_that_short_axes_make_too_large_keeps_its_densest_axes_whole() {
    let run_bytes = |shape: &[usize], axes: &[usize], element_bytes| {
        let layout = Layout::permuted(shape, axes, element_bytes).unwrap();
        let tile = Tiling::new(layout.form(), streamed(), [0; 2]).tile;
        assert!(tile.bytes() <= tuning::MOST_TILE_BYTES, "{layout}");
        tile.dst_runs().bytes
    };
    assert_eq!(run_bytes(&[4, 2548, 109, 90], &[1, 3, 0, 2], 1) % 109, 0);
    assert_eq!(run_bytes(&[86, 236, 32, 77], &[1, 3, 2, 0], 2) % (86 * 2), 0);
}

#[test]
fn a_part_has_several_panels_and_the_parts_have_every_tile_once() {
    let layout = Layout::matrix(200, 200_000, 4).unwrap();
    let tiling = Tiling::new(layout.form(), streamed(), [0; 2]);
    let tiles: usize = tiling.cuts.iter().map(Cut::tiles).product();
    for threads in [1, 2, 3] {
        let parts = Parts::new(&tiling, threads);
        assert!((threads..tiling.cuts[0].panels).contains(&parts.count));
        let walked = (0..parts.count).flat_map(|part| parts.tiles_of(part));
        let starts: Vec<isize> = walked.map(|tile| tile.offset.src).collect();
        assert_eq!([starts.len(), BTreeSet::from_iter(&starts).len()], [tiles; 2]);
    }
}

#[test]
fn tiles_start_on_a_line_of_the_source_in_either_direction() {
    for turns in [1, 3] {
        let layout = Layout::rot90(&[1000, 4000], turns, [0, 1], 4, Default::default()).unwrap();
        let first = 4096 + 20 + layout.form().src_first_bytes();
        let tiling = Tiling::new(layout.form(), streamed(), [first, 0]);
        let second = Parts::new(&tiling, 1).tiles_of(0).nth(1).unwrap();
        let start = first.cast_signed() + second.offset.src + tiling.tile.src_runs(0).start;
        assert_eq!(start % LINE_BYTES as isize, 0, "{layout}");
    }
}

#[test]
fn groups_prefetch_the_lines_of_the_source_and_no_others() {
    let layouts = [
        Layout::matrix(300, 1111, 4),
        Layout::matrix(500, 250, 4),
        Layout::matrix(23, 90_001, 4),
        Layout::rot90(&[200, 3000], 1, [0, 1], 1, Default::default()),
        Layout::permuted(&[130, 7, 900], &[2, 1, 0], 2),
    ];
    for layout in layouts.map(Result::unwrap) {
        let (form, lowest) = (layout.form(), 4096 + 16);
        let first = lowest + form.src_first_bytes();
        let tiling = Tiling::new(form, streamed(), [first, 0]);
        let mut memory = [MaybeUninit::uninit(); 4096];
        let prefetch = Prefetch::new(&tiling, Family::Other, &mut Workspace(&mut memory)).unwrap();
        let (parts, mut lines) = (Parts::new(&tiling, 1), BTreeSet::new());
        for walk in (0..parts.count).map(|part| parts.tiles_of(part)) {
            let src = Plain(std::ptr::without_provenance_mut(first));
            let mut bursts = prefetch.lines(src, Some(walk.clone()));
            for _ in walk {
                bursts.start_step();
                while let Some(burst) = bursts.next_burst() {
                    lines.extend(burst.map(|line| line.addr() / LINE_BYTES));
                }
            }
        }
        let all = lowest / LINE_BYTES..(lowest + layout.src_bytes()).div_ceil(LINE_BYTES);
        assert!(prefetch.group_tiles > 1 && lines.into_iter().eq(all), "{layout}");
    }
}
