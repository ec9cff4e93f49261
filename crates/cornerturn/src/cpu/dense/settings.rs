//! What the planner decides about tiles from a form's size and pitch alone.

use super::turn::rows_per_set;
use crate::axis::Axis;
use crate::cpu::arch;
use crate::cpu::tuning::{
    CROWDED_PAGES_PITCH_BYTES, Crowding, Family, LeastTile, SPLIT_FROM_BYTES, Thresholds,
    splits_uncrowded,
};
use crate::form::Form;
use crate::side::Side;

/// What the planner tells the tile loop.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::cpu) struct Settings {
    /// Whether the destination is written past the cache.
    pub(super) stream: bool,
    pub(super) family: Family,
    pub(super) crowding: Crowding,
    /// These three are from the [`Thresholds`].
    pub(super) rows_per_set: usize,
    pub(super) panel_bytes: usize,
    pub(super) always_splits: bool,
    /// The side that is a list of arrays. There is then no conversion.
    pub(super) listed: Option<Side>,
}

impl Settings {
    /// For a form between two buffers, with this [`crowding`].
    #[inline]
    pub(super) fn new(thresholds: &Thresholds, stream: bool, crowding: Crowding) -> Settings {
        let &Thresholds { rows_per_set, panel_bytes, always_splits, .. } = thresholds;
        let family = arch::family();
        Settings {
            stream,
            family,
            crowding,
            rows_per_set,
            panel_bytes,
            always_splits,
            listed: None,
        }
    }

    /// Whether to split the turn of a form whose source and destination have runs of these lengths.
    pub(super) fn splits(&self, form: &Form, [src_bytes, dst_bytes]: [usize; 2]) -> bool {
        let (&Form { element_bytes, rows, .. }, [least_src, least_dst]) = (form, SPLIT_FROM_BYTES);
        let gains = self.crowding != Crowding::None
            || crowds_pages(rows)
            || splits_uncrowded(self.family, element_bytes, rows.src_stride_bytes.unsigned_abs());
        self.always_splits || gains && src_bytes >= least_src && dst_bytes >= least_dst
    }

    /// For a form that is cut into elements of these widths in the source and the destination.
    pub(super) fn least_tile(&self, form: &Form, widths: [usize; 2]) -> LeastTile {
        if self.stream {
            LeastTile::streamed(
                widths,
                self.family,
                form.cols.len.saturating_mul(form.element_bytes),
                self.crowding,
                self.listed.is_some(),
            )
        } else {
            LeastTile::cached(widths, self.family, self.crowding != Crowding::None)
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
    } else if crowds_pages(rows) {
        Crowding::Pages
    } else {
        Crowding::Lines
    }
}

#[inline]
fn crowds_pages(rows: Axis) -> bool {
    let pitch_bytes = rows.src_stride_bytes.unsigned_abs();
    pitch_bytes > 0 && pitch_bytes.is_multiple_of(CROWDED_PAGES_PITCH_BYTES)
}
