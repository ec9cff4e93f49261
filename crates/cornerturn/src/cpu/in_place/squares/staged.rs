//! The kernel for squares of any element: both tiles are copied out, and each is transposed on its
//! way to the other's place.
//!
//! ```text
//!  . U    copy    | U | L |    transpose    . L'
//!  L .    -->   staging buffer    -->       U' .
//! ```

use std::mem::MaybeUninit;

use super::pair::TilePair;
use crate::cpu::copier::{RunCopy, copy_runs};
use crate::cpu::in_place::tile::{tile_form, transpose_tile};
use crate::cpu::runner::Supported;
use crate::cpu::staging::spread_pitch_bytes;
use crate::cpu::tuning::{PACKED_STAGING_BYTES, SQUARE_STAGING_BYTES, WHOLE_SQUARE_BYTES};
use crate::cpu::valid::Valid;
use crate::form::Form;
use crate::layout::Pitches;

/// Room for the two copies and, after them, for the kernel that transposes packed ones.
pub(super) fn staging_bytes(form: &Form) -> usize {
    SQUARE_STAGING_BYTES + if form.packing.is_some() { PACKED_STAGING_BYTES } else { 0 }
}

/// The side of the largest tiles of which `room_bytes` hold two. Packed ones have whole words.
pub(super) fn tile_side(form: &Form, room_bytes: usize) -> usize {
    let grain = if form.packing.is_some() { 64 } else { 1 };
    let fits = |&side: &usize| 2 * side * spread_pitch_bytes(form.row_bytes(side)) <= room_bytes;
    let most = (4 * room_bytes / form.element_bits()).isqrt() / grain;
    let side = (1..=most).rev().map(|grains| grains * grain).find(fits).unwrap_or(grain);
    // A round number of micro-tiles is faster than a few more elements.
    let round = [512, 64, 16].into_iter().find(|&round| side >= 2 * round);
    round.map_or(side, |round| side / round * round)
}

/// Swaps a pair of any size, in as many parts as there is room for. If memory had run out and there
/// is no staging buffer, the copies are small ones on the stack.
pub(super) fn swap(level: Supported, pair: &Valid<TilePair>, staging: &mut [u8]) {
    let mut on_stack = [MaybeUninit::<u8>::uninit(); WHOLE_SQUARE_BYTES];
    let (copies, room_bytes, staging) = match staging.split_at_mut_checked(SQUARE_STAGING_BYTES) {
        Some((copies, rest)) => (copies.as_mut_ptr(), copies.len(), rest),
        None => (on_stack.as_mut_ptr().cast(), on_stack.len(), Default::default()),
    };
    let (form, side) = (pair.form, tile_side(pair.form, room_bytes));
    let copy_pitch_bytes = spread_pitch_bytes(form.row_bytes(side));
    assert!(2 * side * copy_pitch_bytes <= room_bytes, "wide elements have a kernel of their own");
    let (upper_copy, lower_copy) = (copies, copies.wrapping_add(room_bytes / 2));
    let pitches = Pitches { src_bytes: copy_pitch_bytes, dst_bytes: pair.pitch_bytes };

    for top in (0..pair.rows).step_by(side) {
        for left in (pair.first_col(top)..pair.cols).step_by(side) {
            let part = pair.part(top..pair.rows.min(top + side), left..pair.cols.min(left + side));
            let TilePair { upper, lower, pitch_bytes, rows, cols, .. } = part;
            let both = [
                (upper, upper_copy, lower, [rows, cols]),
                (lower, lower_copy, upper, [cols, rows]),
            ];
            let tiles = &both[..if part.is_diagonal() { 1 } else { 2 }];
            let copies = tiles.iter().flat_map(|&(from, copy, _, [rows, cols])| {
                let bytes = form.row_bytes(cols);
                (0..rows).map(move |row| RunCopy {
                    from: from.wrapping_add(row * pitch_bytes),
                    to: copy.wrapping_add(row * copy_pitch_bytes),
                    bytes,
                })
            });
            // SAFETY: the part is within the valid pair and starts on whole words. Each tile was
            // checked to fit half of the room, and both are copied before either is replaced.
            unsafe {
                copy_runs(level, copies);
                for &(_, copy, mirror, sides) in tiles {
                    let tile = tile_form(sides, form.element_bytes, form.packing, pitches);
                    transpose_tile(level, &tile, copy, mirror, staging);
                }
            }
        }
    }
}
