//! The tile loop between a list of arrays and the one that joins them.

use std::ptr::with_exposed_provenance_mut;

use super::address::{Address, Listed, Plain};
use super::settings::{Settings, crowding};
use super::tile_loop::TileLoop;
use crate::cpu::convert::Factor;
use crate::cpu::runner::Runner;
use crate::cpu::threads::WorkerSet;
use crate::cpu::tuning::Thresholds;
use crate::lists::MadeUpArray;
use crate::side::Side;

/// The least gap between two arrays in made-up offsets. No step takes runs so far apart for one.
const LEAST_GAP_BYTES: u128 = 256;

/// The power of two by which arrays of this span are taken to lie apart. At twice the span, no axis
/// of an array seems to carry on into the next one.
pub(in crate::cpu) fn made_up_pitch_bits(span_bytes: usize) -> u32 {
    (2 * span_bytes as u128 + LEAST_GAP_BYTES).next_power_of_two().ilog2()
}

/// Moves the arrays on this `side`.
///
/// # Safety
///
/// They were made up at [that pitch](made_up_pitch_bits). The source elements are readable, and the
/// destination elements are writable and lie on other bytes. No other thread writes to either, or
/// reads the latter.
pub(in crate::cpu) unsafe fn run_made_up(
    level: impl Runner,
    MadeUpArray { layout, joined, bases }: &MadeUpArray,
    side: Side,
    pitch_bits: u32,
    thresholds: &Thresholds,
    workers: WorkerSet,
) {
    let form = layout.form();
    let joined = Plain(with_exposed_provenance_mut(*joined as usize));
    let listed = Listed { bases, pitch_bits, offset: 0 };

    let stream = form.bytes() > thresholds.cached_bytes;
    // The made-up pitch crowds a listed source. So do real ones, as allocators start large arrays
    // at the same place in a page.
    let settings = Settings::new(thresholds, stream, crowding(form, thresholds));
    let plan = |rows_per_set, first: [*mut u8; 2]| {
        let settings = Settings { rows_per_set, listed: Some(side), ..settings };
        TileLoop::new(form, level.lanes(), settings, first.map(<*mut u8>::addr))
    };
    let src_first = form.src_first_bytes().cast_signed();
    // SAFETY: the tiles are planned for this form, side and level, and these addresses are those of
    // the form's first element.
    unsafe {
        match side {
            Side::Source => {
                let src = listed.moved(src_first);
                // The rows are loaded anyway, so that should not sway the choice of a turn.
                let tiles = plan(usize::MAX, [src.pointer(), joined.pointer()]);
                tiles.run(level, (src, joined), Factor::NONE, workers);
            }
            Side::Destination => {
                let src = joined.moved(src_first);
                let tiles = plan(thresholds.rows_per_set, [src.pointer(), listed.pointer()]);
                tiles.run(level, (src, listed), Factor::NONE, workers);
            }
        }
    }
}
