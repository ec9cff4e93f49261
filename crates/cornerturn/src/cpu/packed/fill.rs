//! The first half of the packed kernel: from the source, through rows of bytes, to the stage.

use super::Matrix;
use super::drain::Drain;
use crate::cpu::staging::Tile;
use crate::cpu::tuning::{PACKED_PREFETCH_LINES, PACKED_STRIP_BYTES};
use crate::cpu::vector::{LANE_BYTES, LINE_BYTES, Vector, interleave, load_rows};

/// Stands in for the rows that pad the destination's last word. No tile is wider.
static ZEROS: [u8; PACKED_STRIP_BYTES / (2 * LANE_BYTES)] = [0; _];

pub(super) struct Fill<'a, const P: usize, const GFNI: bool> {
    pub(super) matrix: Matrix<'a>,
    pub(super) src_row_bytes: usize,
    pub(super) strip_bytes: usize,
    /// [`Fill::room_bytes`] of scratch.
    pub(super) room: *mut u8,
}

impl<const P: usize, const GFNI: bool> Fill<'_, P, GFNI> {
    const STRIP_ROWS: usize = P * LANE_BYTES;

    /// A line for each of `P` rows that are shorter than that, and then a strip's rows of bytes.
    pub(super) fn room_bytes(cells: usize) -> usize {
        P * LINE_BYTES + LANE_BYTES * Self::byte_row_pitch(cells)
    }

    fn byte_row_pitch(cells: usize) -> usize {
        (cells * P + 1) * LINE_BYTES
    }

    /// For each column of a cell, the lane of a strip in which the fill leaves it.
    pub(super) fn lanes_of_columns<V: Vector>(&self) -> [u16; 8 * LINE_BYTES] {
        let flip = self.matrix.packing.flip();
        std::array::from_fn(|col| {
            let (byte, field) = ((col ^ flip) / P, (col ^ flip) % P);
            let (vector, lane, in_lane) =
                (byte / V::BYTES, byte % V::BYTES / LANE_BYTES, byte % LANE_BYTES);
            let index = if GFNI { in_lane * P + field } else { field * LANE_BYTES + in_lane };
            ((vector * P * LANE_BYTES + index) * V::LANES + lane) as u16
        })
    }

    /// The tile's part of the source row for a position, unless that is padding.
    #[inline(always)]
    fn source(&self, tile: &Tile, position: usize) -> Option<*const u8> {
        let row = position ^ self.matrix.packing.flip();
        (row < self.matrix.rows)
            .then(|| self.matrix.src.at(row).wrapping_add(tile.left / P).cast_const())
    }

    /// Stages `tile`, and meanwhile empties `drain`.
    ///
    /// # Safety
    ///
    /// The processor supports `V`, the matrix is valid, the stage has room for the tile, and
    /// `drain` is safe to run and reads another stage.
    #[inline(always)]
    pub(super) unsafe fn run<V: Vector>(
        &self,
        tile: &Tile,
        next: &Tile,
        stage: *mut u8,
        drain: &mut Drain,
    ) {
        let (run_bytes, pitch) = (tile.cells * LINE_BYTES, Self::byte_row_pitch(tile.cells));
        let byte_rows = self.room.wrapping_add(P * LINE_BYTES);
        let steps = tile.strips.len() * (LANE_BYTES + tile.cells * P);
        let rows_per_step = drain.rows_left().div_ceil(steps);
        let ahead = (PACKED_PREFETCH_LINES / tile.cells).max(P);
        let (end, next_start) =
            (tile.strips.end * Self::STRIP_ROWS, next.strips.start * Self::STRIP_ROWS);

        for strip in tile.strips.clone() {
            for byte_row in 0..LANE_BYTES {
                let mut rows = [ZEROS.as_ptr(); P];
                for (index, from) in rows.iter_mut().enumerate() {
                    let position = strip * Self::STRIP_ROWS + byte_row * P + index;
                    let coming = match (position + ahead).checked_sub(end) {
                        None => self.source(tile, position + ahead),
                        Some(beyond) => self.source(next, next_start + beyond),
                    };
                    // SAFETY: any address may be prefetched. A short row fits its line of the room.
                    unsafe {
                        if let Some(coming) = coming {
                            for cell in 0..tile.cells {
                                V::prefetch(coming.wrapping_add(cell * LINE_BYTES));
                            }
                            V::prefetch(coming.wrapping_add(run_bytes - 1));
                        }
                        *from = self.source(tile, position).unwrap_or(*from);
                        if self.src_row_bytes < LINE_BYTES {
                            let copy = self.room.add(index * LINE_BYTES);
                            from.copy_to_nonoverlapping(copy, self.src_row_bytes);
                            *from = copy;
                        }
                    }
                }
                // SAFETY: each row has `run_bytes`, and a row of bytes has room for `P` times that.
                unsafe {
                    Self::make_byte_row::<V>(rows, run_bytes, byte_rows.add(byte_row * pitch));
                    drain.write::<V>(rows_per_step);
                }
            }

            let slot = (strip as isize - tile.base_strip) as usize;
            let staged = stage.wrapping_add(slot * self.strip_bytes);
            for line in (0..tile.cells * P).map(|line| line * LINE_BYTES) {
                // SAFETY: the rows of bytes were just filled, and a strip holds all sixteen.
                unsafe {
                    for at in (0..LINE_BYTES / V::BYTES).map(|part| line + part * V::BYTES) {
                        // In halves, because all sixteen vectors would not fit AVX2's registers.
                        let (from, pitch) = (byte_rows.add(at), pitch as isize);
                        let upper = interleave::<V, 1, 8>(load_rows(from, pitch));
                        let lower = interleave::<V, 1, 8>(load_rows(from.offset(8 * pitch), pitch));
                        let to = staged.add(at * LANE_BYTES);
                        for pair in 0..8 {
                            let (even, odd) = upper[pair].zip::<8>(lower[pair]);
                            even.store(to.add(2 * pair * V::BYTES));
                            odd.store(to.add((2 * pair + 1) * V::BYTES));
                        }
                    }
                    drain.write::<V>(rows_per_step);
                }
            }
        }
    }

    /// Turns each vector of `P` rows into `P` vectors whose bytes each hold one column.
    #[inline(always)]
    unsafe fn make_byte_row<V: Vector>(rows: [*const u8; P], run_bytes: usize, to: *mut u8) {
        for at in (0..run_bytes / V::BYTES).map(|vector| vector * V::BYTES) {
            // SAFETY: the caller provides `run_bytes` in each row, and room for `P` times that.
            unsafe {
                let mut vectors = [V::load(rows[0].add(at)); P];
                for row in 1..P {
                    vectors[row] = V::load(rows[row].add(at));
                }
                if GFNI {
                    vectors.reverse();
                    vectors = interleave::<V, 1, P>(vectors);
                    for vector in &mut vectors {
                        *vector = vector.transpose_bit_squares();
                    }
                } else {
                    swap_quarters::<V, P, 4>(&mut vectors);
                    swap_quarters::<V, P, 2>(&mut vectors);
                    swap_quarters::<V, P, 1>(&mut vectors);
                }
                for (index, vector) in vectors.iter().enumerate() {
                    vector.store(to.add(at * P + index * V::BYTES));
                }
            }
        }
    }
}

/// Swaps the off-diagonal quarters of each square that is `2 * BITS` bits across. Done for every
/// size down to the element's, that transposes the square that the vectors hold in each byte.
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
