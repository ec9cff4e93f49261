//! Squares of any element, by way of a buffer: rows are copied out, and transposed on their way
//! back.

use std::mem::MaybeUninit;

use super::{Pair, tile_layout};
use crate::Pitches;
use crate::cpu::copier::{Cold, Run, copy_runs};
use crate::cpu::in_place::crew::Crew;
use crate::cpu::in_place::stage_pitch;
use crate::form::Form;

/// A buffer, and the squares that pass through it.
pub(super) struct Stage<'a> {
    pub(super) crew: &'a Crew,
    pub(super) form: &'a Form,
    pub(super) room: &'a mut [MaybeUninit<u8>],
}

impl Stage<'_> {
    /// The side of the largest two tiles that a buffer holds. Packed ones have whole words.
    pub(super) fn side(form: &Form, room_bytes: usize) -> usize {
        let grain = if form.packing.is_some() { 64 } else { 1 };
        let fits = |&side: &usize| 2 * side * stage_pitch(form.row_bytes(side)) <= room_bytes;
        let most = (4 * room_bytes / form.element_bits()).isqrt() / grain;
        let side = (1..=most).rev().map(|grains| grains * grain).find(fits).unwrap_or(grain);
        // Whole vector blocks are faster than a few more elements.
        [512, 64, 16]
            .into_iter()
            .find(|&block| side >= 2 * block)
            .map_or(side, |block| side / block * block)
    }

    /// Swaps a pair of any size, in as many parts as the buffer needs.
    ///
    /// # Safety
    ///
    /// The pair is this thread's alone, and the buffer holds two tiles of [`Stage::side`].
    pub(super) unsafe fn swap(&mut self, pair: &Pair) {
        let side = Self::side(self.form, self.room.len());
        for top in (0..pair.rows).step_by(side) {
            for left in (if pair.is_diagonal() { top } else { 0 }..pair.cols).step_by(side) {
                let part = Pair {
                    upper: pair
                        .upper
                        .wrapping_add(top * pair.pitch_bytes + self.form.row_bytes(left)),
                    lower: pair
                        .lower
                        .wrapping_add(left * pair.pitch_bytes + self.form.row_bytes(top)),
                    rows: side.min(pair.rows - top),
                    cols: side.min(pair.cols - left),
                    ..*pair
                };
                // SAFETY: the caller's promise.
                unsafe { self.swap_part(&part, stage_pitch(self.form.row_bytes(side))) };
            }
        }
    }

    unsafe fn swap_part(&mut self, pair: &Pair, staged_pitch: usize) {
        let (first, half_bytes) = (self.room.as_mut_ptr().cast::<u8>(), self.room.len() / 2);
        let both = [
            (pair.upper, first, pair.lower, pair.rows, pair.cols),
            (pair.lower, first.wrapping_add(half_bytes), pair.upper, pair.cols, pair.rows),
        ];
        let tiles = &both[..if pair.is_diagonal() { 1 } else { 2 }];
        let runs = tiles.iter().flat_map(|&(from, staged, _, rows, cols)| {
            let bytes = self.form.row_bytes(cols);
            (0..rows).map(move |row| Run {
                from: from.wrapping_add(row * pair.pitch_bytes),
                to: staged.wrapping_add(row * staged_pitch),
                bytes,
            })
        });
        let pitches = Pitches { src_bytes: staged_pitch, dst_bytes: pair.pitch_bytes };
        // SAFETY: each tile fits its half of the buffer, and both are there before either is
        // replaced.
        unsafe {
            copy_runs(self.crew.level, Cold::From, runs);
            for &(_, staged, to, rows, cols) in tiles {
                self.crew.transpose(&tile_layout(self.form, rows, cols, pitches), staged, to);
            }
        }
    }
}
