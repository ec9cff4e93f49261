//! The first step of the staged packed kernel: from the source to rows of bytes in the staging
//! buffer.
//!
//! A band is 16 groups of `P` source rows. One line of a group becomes one line in each of `P` byte
//! tiles:
//!
//! ```text
//!  group 0   row 0 .. row P-1    ->   line 0  of byte tiles 0 .. P-1
//!  ..                                 ..
//!  group 15                      ->   line 15 of byte tiles 0 .. P-1
//! ```

use super::turn::{BYTE_TILE_BYTES, turn};
use crate::cpu::packed::bit_squares::transpose_squares;
use crate::cpu::packed::matrix::PackedMatrix;
use crate::cpu::short_copy::copy_short;
use crate::cpu::tuning::{PACKED_BAND_BYTES, PACKED_PREFETCH_LINES};
use crate::cpu::valid::Valid;
use crate::cpu::vector::{LANE_BYTES, LINE_BYTES, Vector, interleave};
use crate::cpu::windows::StagedTile;

/// Stands in for the source rows that would pad the destination's last word. The widest tile, which
/// is of 4-bit elements, reads this much of a row.
static ZEROS: [u8; PACKED_BAND_BYTES / (2 * LANE_BYTES)] = [0; _];

pub(super) struct TileLoader<'a, const P: usize, const GFNI: bool> {
    pub(super) matrix: Valid<PackedMatrix<'a>>,
    pub(super) src_row_bytes: usize,
    /// From band to band in the staging buffer.
    pub(super) band_bytes: usize,
    /// Whether the store turns the byte tiles, instead of the load.
    pub(super) turns_late: bool,
}

impl<const P: usize, const GFNI: bool> TileLoader<'_, P, GFNI> {
    const BAND_ROWS: usize = P * LANE_BYTES;

    /// Loads `tile` into the staging buffer, and starts to prefetch `next`.
    ///
    /// # Safety
    ///
    /// The tile's lines are within the matrix's source rows, or are one line if those are shorter.
    /// They are no more than [`ZEROS`] has.
    #[inline(always)]
    pub(super) unsafe fn load<V: Vector>(
        &self,
        tile: &StagedTile,
        next: &StagedTile,
        staging: &mut [u8],
    ) {
        let ahead_rows = (PACKED_PREFETCH_LINES / tile.lines).max(P);
        let (end, next_start) =
            (tile.bands.end * Self::BAND_ROWS, next.bands.start * Self::BAND_ROWS);
        // A source row that is shorter than a line is copied here, so that a line of it can be
        // read.
        let mut short_rows = [[0u8; LINE_BYTES]; P];
        let short_rows = short_rows.as_flattened_mut().as_mut_ptr();

        for band in tile.bands.clone() {
            let staged = &mut staging[tile.band_index(band) * self.band_bytes..]
                [..tile.lines * P * BYTE_TILE_BYTES];
            for group in 0..LANE_BYTES {
                let (mut rows, mut coming) = ([ZEROS.as_ptr(); P], [ZEROS.as_ptr(); P]);
                for (index, (from, coming)) in rows.iter_mut().zip(&mut coming).enumerate() {
                    let position = band * Self::BAND_ROWS + group * P + index;
                    let later = match (position + ahead_rows).checked_sub(end) {
                        None => self.source(tile, position + ahead_rows),
                        Some(beyond) => self.source(next, next_start + beyond),
                    };
                    *coming = later.unwrap_or(*coming);
                    *from = self.source(tile, position).unwrap_or(*from);
                    V::prefetch(*coming);
                    if self.src_row_bytes < LINE_BYTES {
                        let copy = short_rows.wrapping_add(index * LINE_BYTES);
                        // SAFETY: the whole row is readable, and is shorter than its line here.
                        unsafe { copy_short(*from, copy, self.src_row_bytes) };
                        *from = copy;
                    }
                }
                for line in 0..tile.lines {
                    for row in coming {
                        // Rows seldom start on a line, so this asks for the one with the last byte.
                        V::prefetch(row.wrapping_add(line * LINE_BYTES + LINE_BYTES - 1));
                    }
                    // SAFETY: each row has the tile's lines, be it the source's, a copy or `ZEROS`.
                    // `staged` has `P` byte tiles for each of them, and those have 16 lines.
                    unsafe {
                        let at = line * P * BYTE_TILE_BYTES + group * LINE_BYTES;
                        Self::load_line::<V>(rows, line, staged.as_mut_ptr().add(at));
                    }
                }
            }
            if !self.turns_late {
                turn::<V>(staged);
            }
        }
    }

    /// Where the tile starts in the source row for a position, unless that position is padding.
    #[inline(always)]
    fn source(&self, tile: &StagedTile, position: usize) -> Option<*const u8> {
        let row = position ^ self.matrix.packing.position_mask();
        (row < self.matrix.rows)
            .then(|| self.matrix.src.at(row).wrapping_add(tile.left / P).cast_const())
    }

    /// Makes a line of `P` rows into a line of each of `P` byte tiles.
    ///
    /// # Safety
    ///
    /// That line of each row is readable. A line is writable at `to`, and at the same place in each
    /// of the next `P - 1` byte tiles.
    #[inline(always)]
    unsafe fn load_line<V: Vector>(rows: [*const u8; P], line: usize, to: *mut u8) {
        for part in (0..LINE_BYTES / V::BYTES).map(|part| part * V::BYTES) {
            let at = line * LINE_BYTES + part;
            // SAFETY: `part` keeps each vector within one of those lines.
            unsafe {
                let mut vectors = [V::load(rows[0].add(at)); P];
                for row in 1..P {
                    vectors[row] = V::load(rows[row].add(at));
                }
                if GFNI {
                    // The instruction wants each square in eight adjacent bytes, last row first.
                    vectors.reverse();
                    vectors = interleave::<V, 1, P>(vectors);
                    for vector in &mut vectors {
                        *vector = vector.transpose_bit_squares();
                    }
                } else {
                    transpose_squares(&mut vectors);
                }
                for (index, vector) in vectors.iter().enumerate() {
                    vector.store(to.add(index * BYTE_TILE_BYTES + part));
                }
            }
        }
    }
}
