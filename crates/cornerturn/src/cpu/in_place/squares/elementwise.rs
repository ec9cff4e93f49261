//! The kernel for squares of wide elements, which are long runs already: each swaps directly with
//! its mirror image.
//!
//! ```text
//!  . U        . L
//!  L .   ->   U .
//! ```

use super::pair::TilePair;
use crate::cpu::tuning;
use crate::cpu::valid::Valid;
use crate::form::Form;

pub(super) fn suits(form: &Form) -> bool {
    form.element_bytes >= tuning::IN_PLACE.wide_bytes
}

pub(super) fn swap(pair: &Valid<TilePair>) {
    let TilePair { form, pitch_bytes, rows, cols, .. } = **pair;
    assert!(form.packing.is_none());
    let element_bytes = form.element_bytes;
    for row in 0..rows {
        for col in if pair.is_diagonal() { row + 1 } else { 0 }..cols {
            let upper = pair.upper.wrapping_add(row * pitch_bytes + col * element_bytes);
            let lower = pair.lower.wrapping_add(col * pitch_bytes + row * element_bytes);
            // SAFETY: both are elements of the valid pair. The diagonal is skipped, so they differ.
            unsafe { std::ptr::swap_nonoverlapping(upper, lower, element_bytes) };
        }
    }
}
