//! Transposing the squares that `P` vectors hold, one in each byte.

use crate::cpu::vector::Vector;

/// # Safety
///
/// The processor supports `V`.
#[inline(always)]
pub(super) unsafe fn transpose_squares<V: Vector, const P: usize>(vectors: &mut [V; P]) {
    // SAFETY: the caller's promise.
    unsafe {
        swap_quarters::<V, P, 4>(vectors);
        swap_quarters::<V, P, 2>(vectors);
        swap_quarters::<V, P, 1>(vectors);
    }
}

/// Swaps the off-diagonal quarters of each square that is `2 * BITS` bits across.
#[inline(always)]
unsafe fn swap_quarters<V: Vector, const P: usize, const BITS: i32>(vectors: &mut [V; P]) {
    let distance = BITS as usize * P / 8;
    for row in 0..P {
        if distance > 0 && row & distance == 0 {
            // SAFETY: the caller's processor supports `V`.
            let swapped = unsafe { vectors[row].swap_fields::<BITS>(vectors[row + distance]) };
            (vectors[row], vectors[row + distance]) = swapped;
        }
    }
}
