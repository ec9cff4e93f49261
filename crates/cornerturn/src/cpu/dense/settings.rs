//! What the planner decides about tiles from a form's size and pitch alone.

use super::turn::rows_per_set;
use crate::cpu::arch;
use crate::cpu::tuning::Thresholds;
use crate::form::Form;
use crate::side::Side;

/// What the planner tells the tile loop.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::cpu) struct Settings {
    /// Whether the destination is written past the cache.
    pub(super) stream: bool,
    /// Whether a tile should have two lines of each run, on both sides.
    pub(super) two_lines: bool,
    /// These two are from the [`Thresholds`].
    pub(super) rows_per_set: usize,
    pub(super) panel_bytes: usize,
    /// The side that is a list of arrays. There is then no conversion.
    pub(super) listed: Option<Side>,
}

impl Settings {
    /// For a form between two buffers, given whether it [is crowded](is_crowded).
    #[inline]
    pub(super) fn new(thresholds: &Thresholds, stream: bool, is_crowded: bool) -> Settings {
        let &Thresholds { rows_per_set, panel_bytes, .. } = thresholds;
        let two_lines = is_crowded && arch::is_intel();
        Settings { stream, two_lines, rows_per_set, panel_bytes, listed: None }
    }
}

/// Whether a form's rows collide in the first-level cache.
#[inline]
pub(super) fn is_crowded(form: &Form, thresholds: &Thresholds) -> bool {
    let &Form { element_bytes, rows, cols, .. } = form;
    (rows.len * cols.len).saturating_mul(element_bytes) > thresholds.crowded_from_bytes
        && rows_per_set(rows, element_bytes) > thresholds.rows_per_set
}
