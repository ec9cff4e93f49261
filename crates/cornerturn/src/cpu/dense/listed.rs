//! The tile loop between a list of arrays and the one that joins them.

use std::ptr::with_exposed_provenance_mut;

use super::address::{Address, Listed, Plain};
use super::settings::{Settings, crowding};
use super::tile_loop::TileLoop;
use crate::cpu::convert::Factor;
use crate::cpu::runner::Runner;
use crate::cpu::threads::WorkerSet;
use crate::cpu::tuning::Thresholds;
use crate::lists::Group;
use crate::side::Side;

/// Moves a group of arrays on this `side`, given the address of its first element in the joined
/// array, and the [bases](Group::bases) of the arrays.
///
/// # Safety
///
/// There is a base for each array of the group. The source elements are readable, and the
/// destination elements are writable and lie on other bytes. No other thread writes to either, or
/// reads the latter.
pub(in crate::cpu) unsafe fn run_group(
    level: impl Runner,
    group: &Group,
    side: Side,
    (joined, bases): (u64, &[usize]),
    thresholds: &Thresholds,
    workers: WorkerSet,
) {
    let form = group.stacked.form();
    let joined = group.stacked.lowest(side.other(), joined);
    let joined = Plain(with_exposed_provenance_mut(joined as usize));
    let listed = Listed { bases, pitch_bits: group.pitch_bytes.ilog2(), offset: 0 };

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
