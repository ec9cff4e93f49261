//! The step that moves bits, which both vector kernels share.
//!
//! The same byte of `P` rows holds a `P` x `P` square of elements. Swapping its off-diagonal
//! quarters, then the quarters of each quarter and so on, transposes it:
//!
//! ```text
//!  a0 a1 | a2 a3        a0 a1 | c0 c1        a0 b0 | c0 d0
//!  b0 b1 | b2 b3   ->   b0 b1 | d0 d1   ->   a1 b1 | c1 d1
//!  c0 c1 | c2 c3        a2 a3 | c2 c3        a2 b2 | c2 d2
//!  d0 d1 | d2 d3        b2 b3 | d2 d3        a3 b3 | c3 d3
//! ```

use crate::cpu::vector::Vector;

/// Transposes the square in each byte of `P` vectors, one from each row.
#[inline(always)]
pub(super) fn transpose_squares<V: Vector, const P: usize>(vectors: &mut [V; P]) {
    swap_quarters::<V, P, 4>(vectors);
    swap_quarters::<V, P, 2>(vectors);
    swap_quarters::<V, P, 1>(vectors);
}

/// Swaps the off-diagonal quarters of each square that is `2 * BITS` bits across. It does nothing
/// if an element is wider than `BITS`.
#[inline(always)]
fn swap_quarters<V: Vector, const P: usize, const BITS: i32>(vectors: &mut [V; P]) {
    let distance = BITS as usize * P / 8;
    for row in 0..P {
        if distance > 0 && row & distance == 0 {
            let swapped = vectors[row].swap_fields::<BITS>(vectors[row + distance]);
            (vectors[row], vectors[row + distance]) = swapped;
        }
    }
}
