//! The first half of the packed kernel: from the source to rows of bytes in the stage.

use super::Matrix;
use super::blocks::{BLOCK_BYTES, lanes_of_positions, turn};
use super::squares::transpose_squares;
use crate::cpu::short_copy::copy_short;
use crate::cpu::staging::Tile;
use crate::cpu::tuning::{PACKED_PREFETCH_LINES, PACKED_STRIP_BYTES};
use crate::cpu::vector::{LANE_BYTES, LINE_BYTES, Vector, interleave};

/// Stands in for the rows that pad the destination's last word. No tile is wider.
static ZEROS: [u8; PACKED_STRIP_BYTES / (2 * LANE_BYTES)] = [0; _];

pub(super) struct Fill<'a, const P: usize, const GFNI: bool> {
    pub(super) matrix: Matrix<'a>,
    pub(super) src_row_bytes: usize,
    pub(super) strip_bytes: usize,
    /// Whether it leaves the turning of blocks to the drain.
    pub(super) turns_late: bool,
    pub(super) stage: *mut u8,
    /// [`Fill::ROOM_BYTES`] of scratch.
    pub(super) room: *mut u8,
}

impl<const P: usize, const GFNI: bool> Fill<'_, P, GFNI> {
    const STRIP_ROWS: usize = P * LANE_BYTES;

    /// A line for each of `P` rows that are shorter than that.
    pub(super) const ROOM_BYTES: usize = P * LINE_BYTES;

    /// For each column of a cell, the lane of a strip in which it ends up.
    pub(super) fn lanes_of_columns(&self) -> [u16; 8 * LINE_BYTES] {
        let lanes = const { &lanes_of_positions(P, GFNI) };
        // A lane's number has the bits of its position in another order, so flipping commutes.
        let flip = lanes[self.matrix.packing.position_mask()];
        lanes.map(|lane| lane ^ flip)
    }

    /// The tile's part of the source row for a position, unless that is padding.
    #[inline(always)]
    fn source(&self, tile: &Tile, position: usize) -> Option<*const u8> {
        let row = position ^ self.matrix.packing.position_mask();
        (row < self.matrix.rows)
            .then(|| self.matrix.src.at(row).wrapping_add(tile.left / P).cast_const())
    }

    /// Stages `tile`, and starts to prefetch `next`.
    ///
    /// # Safety
    ///
    /// The processor supports `V`, the matrix is valid, and the stage has room for the tile.
    #[inline(always)]
    pub(super) unsafe fn run<V: Vector>(&self, tile: &Tile, next: &Tile) {
        let to_turn = if self.turns_late { 0 } else { tile.cells * P };
        let ahead = (PACKED_PREFETCH_LINES / tile.cells).max(P);
        let (end, next_start) =
            (tile.strips.end * Self::STRIP_ROWS, next.strips.start * Self::STRIP_ROWS);

        for strip in tile.strips.clone() {
            let staged = self.stage.wrapping_add(tile.slot(strip) * self.strip_bytes);
            for byte_row in 0..LANE_BYTES {
                let (mut rows, mut coming) = ([ZEROS.as_ptr(); P], [ZEROS.as_ptr(); P]);
                for (index, (from, coming)) in rows.iter_mut().zip(&mut coming).enumerate() {
                    let position = strip * Self::STRIP_ROWS + byte_row * P + index;
                    let later = match (position + ahead).checked_sub(end) {
                        None => self.source(tile, position + ahead),
                        Some(beyond) => self.source(next, next_start + beyond),
                    };
                    *coming = later.unwrap_or(*coming);
                    *from = self.source(tile, position).unwrap_or(*from);
                    // SAFETY: any address may be prefetched. A short row fits its line of the room.
                    unsafe {
                        V::prefetch(*coming);
                        if self.src_row_bytes < LINE_BYTES {
                            let copy = self.room.add(index * LINE_BYTES);
                            copy_short(*from, copy, self.src_row_bytes);
                            *from = copy;
                        }
                    }
                }
                // SAFETY: each row has the tile's cells, and a strip has `P` blocks for each.
                unsafe {
                    for cell in 0..tile.cells {
                        for row in coming {
                            // A cell is named by its last byte, as rows seldom start on a line.
                            V::prefetch(row.wrapping_add(cell * LINE_BYTES + LINE_BYTES - 1));
                        }
                        let to = staged.add(cell * P * BLOCK_BYTES + byte_row * LINE_BYTES);
                        Self::make_bytes::<V>(rows, cell, to);
                    }
                }
            }
            for block in 0..to_turn {
                // SAFETY: the block was just filled.
                unsafe { turn::<V>(staged.add(block * BLOCK_BYTES)) };
            }
        }
    }

    /// Makes a cell of `P` rows into a line of each of `P` blocks, with one column in each byte.
    #[inline(always)]
    unsafe fn make_bytes<V: Vector>(rows: [*const u8; P], cell: usize, to: *mut u8) {
        for part in (0..LINE_BYTES / V::BYTES).map(|part| part * V::BYTES) {
            let at = cell * LINE_BYTES + part;
            // SAFETY: the caller provides the cell in each row, and the blocks.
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
                    transpose_squares(&mut vectors);
                }
                for (index, vector) in vectors.iter().enumerate() {
                    vector.store(to.add(index * BLOCK_BYTES + part));
                }
            }
        }
    }
}
