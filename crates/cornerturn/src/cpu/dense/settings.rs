//! What the planner decides about tiles from a form's size and pitch alone.

use super::turn::rows_per_set;
use crate::cpu::arch;
use crate::cpu::tuning::{CROWDED_PAGES_PITCH_BYTES, Crowding, LeastTile, Maker, Thresholds};
use crate::form::Form;
use crate::side::Side;

/// What the planner tells the tile loop.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::cpu) struct Settings {
    /// Whether the destination is written past the cache.
    pub(super) stream: bool,
    pub(super) maker: Maker,
    pub(super) crowding: Crowding,
    /// These two are from the [`Thresholds`].
    pub(super) rows_per_set: usize,
    pub(super) panel_bytes: usize,
    /// The side that is a list of arrays. There is then no conversion.
    pub(super) listed: Option<Side>,
}

impl Settings {
    /// For a form between two buffers, with this [`crowding`].
    #[inline]
    pub(super) fn new(thresholds: &Thresholds, stream: bool, crowding: Crowding) -> Settings {
        let &Thresholds { rows_per_set, panel_bytes, .. } = thresholds;
        let maker = if arch::is_intel() { Maker::Intel } else { Maker::Other };
        Settings { stream, maker, crowding, rows_per_set, panel_bytes, listed: None }
    }

    /// For elements of these widths in the source and the destination, and source rows of this
    /// length.
    pub(super) fn least_tile(&self, widths: [usize; 2], src_row_bytes: usize) -> LeastTile {
        if self.stream {
            LeastTile::streamed(
                widths,
                self.maker,
                src_row_bytes,
                self.crowding,
                self.listed.is_some(),
            )
        } else {
            LeastTile::cached(widths, self.maker, self.crowding != Crowding::None)
        }
    }
}

/// Where a form's source rows collide.
#[inline]
pub(super) fn crowding(form: &Form, thresholds: &Thresholds) -> Crowding {
    let &Form { element_bytes, rows, cols, .. } = form;
    if (rows.len * cols.len).saturating_mul(element_bytes) <= thresholds.crowded_from_bytes
        || rows_per_set(rows, element_bytes) <= thresholds.rows_per_set
    {
        Crowding::None
    } else if rows.src_stride_bytes.unsigned_abs().is_multiple_of(CROWDED_PAGES_PITCH_BYTES) {
        Crowding::Pages
    } else {
        Crowding::Lines
    }
}
