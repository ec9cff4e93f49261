//! Split turns in every shape of tile, on this processor's vectors and on those of four lanes.

use cornerturn_conformance::Case;

use super::*;
use crate::cpu::convert::Factor;
use crate::cpu::dense::Kernel;
use crate::cpu::options::Tuning;
use crate::cpu::runner::{FourLanes, Supported};
use crate::cpu::testing::{check, layout_of};
use crate::cpu::threads::WorkerSet;
use crate::cpu::tuning::Thresholds;

const WIDTHS: [usize; 4] = [1, 2, 4, 8];

/// Panics unless the case has a split turn, and that gives the right result.
fn check_split(level: impl Runner, family: Family, case: &Case, workers: WorkerSet) {
    let layout = layout_of(case);
    let panel_bytes = Thresholds::TUNED.panel_bytes;
    let thresholds = Thresholds { panel_bytes, ..Tuning::Threaded.options().thresholds };
    let (form, kernel) = (layout.form(), Kernel::choose(layout.form(), level, &thresholds));
    let Kernel::Tiles(settings) = kernel else { panic!("{case} has no tiles") };
    let settings = Settings { family, ..settings };
    assert!(tiling(form, settings, level.lanes(), 0).is_some(), "{case} is not split");
    // SAFETY: the case's buffers span its layout, which the kernel was chosen for.
    check(case, "split zips", |src, dst| unsafe {
        Kernel::Tiles(settings).run_all(level, form, src, dst, Factor::NONE, workers);
    });
}

fn check_on_each_level(case: &Case) {
    check_split(FourLanes, Family::NewZen, case, WorkerSet::Pool(1));
    if can_shuffle(Supported::best().lanes()) {
        check_split(Supported::best(), Family::Other, case, WorkerSet::Pool(1));
    }
}

#[test]
fn the_load_never_overtakes_the_store_whose_grid_it_shares() {
    for width in WIDTHS {
        for lines in 1..=Grid::most_run_bytes(width) / LINE_BYTES {
            // Three tiles lie both ways. Every other length ends in a line that overlaps.
            let cols = lines * LINE_BYTES / width - (lines + 1) % 2 * 3;
            check_on_each_level(&Case::matrix(3 * BURST_BYTES / width, cols, width));
        }
    }
}

#[test]
fn runs_start_and_end_anywhere_in_a_line() {
    for width in WIDTHS {
        let (rows, cols) = (BURST_BYTES / width, 2 * Grid::most_run_bytes(width) / width - 5);
        // An odd pitch has every shift, and with a pitch of whole lines tiles start early.
        check_on_each_level(&Case::padded(2 * rows + 7, cols, width, [3, 1 + width % 2]).at(1, 9));
        check_on_each_level(&Case::padded(3 * rows, cols, width, [0, LANE_BYTES]).at(0, 16));
        check_on_each_level(&Case::matrix(8 * rows, 200 / width, width).at(16, 24));
    }
}

#[test]
fn axes_are_reversed_and_joined() {
    for width in WIDTHS {
        let line = LINE_BYTES / width;
        for flip in [&[0][..], &[1], &[0, 1]] {
            let shape = [9 * line + 1, 5 * line + 3];
            check_on_each_level(&Case::flipped(&shape, &[1, 0], flip, width, [None; 2]));
        }
        let (shape, axes) = ([line / 2, 19, 2, 7, line - 3], [2, 4, 3, 1, 0]);
        check_on_each_level(&Case::flipped(&shape, &axes, &[2, 3], width, [None; 2]).at(4, 8));
    }
}

#[test]
fn without_memory_for_the_grid_tiles_are_moved_directly() {
    check_split(FourLanes, Family::Other, &Case::matrix(150, 700, 4), WorkerSet::Alone(&mut []));
}
