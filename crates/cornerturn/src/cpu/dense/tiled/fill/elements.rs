//! The fill for any tile: element by element, a short stretch at a time.

use crate::cpu::dense::tiled::patch::Patch;
use crate::cpu::dense::tiled::pump::Pump;
use crate::cpu::tuning::{BAND_ROWS, BURST_BYTES};

/// # Safety
///
/// The patch is valid.
pub(super) unsafe fn fill(patch: &Patch, pump: &mut Pump) {
    let &Patch { rows, cols, element_bytes, .. } = patch;
    let elements = BURST_BYTES.div_ceil(element_bytes);
    let step_cols = cols.min(elements.div_ceil(rows.min(BAND_ROWS)));
    let step_rows = elements.div_ceil(step_cols);
    for top in (0..rows).step_by(step_rows) {
        for left in (0..cols).step_by(step_cols) {
            let (rows, cols) = (top..rows.min(top + step_rows), left..cols.min(left + step_cols));
            let bytes = rows.len() * cols.len() * element_bytes;
            // SAFETY: the rectangle was just clipped to the valid patch.
            unsafe { patch.move_rectangle(rows, cols) };
            pump.advance(bytes);
        }
    }
}
