//! The last step of the staged packed kernel: from the staging buffer to the destination.
//!
//! Each destination row has the same lane in every band:
//!
//! ```text
//!  band 0   .. [ bytes  0..16 ] ..
//!  band 1   .. [ bytes 16..32 ] ..    -->   one destination row
//!  band 2   .. [ bytes 32..48 ] ..
//! ```

use super::turn::turn;
use crate::cpu::packed::matrix::PackedMatrix;
use crate::cpu::tuning::{PACKED_WINDOWS_FROM_BYTES, PREFETCH_ROWS};
use crate::cpu::valid::Valid;
use crate::cpu::vector::{LANE_BYTES, Vector};
use crate::cpu::windows::{StagedRow, StagedTile, Tiling, WindowFit};

/// How destination rows are written.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum StoreMethod {
    /// A lane at a time, into the cache.
    CachedLanes,
    /// A lane at a time, past the cache. The rows are short, but together they are one aligned run.
    StreamedLanes,
    /// Whole lines of each row, past the cache.
    StreamedWindows,
}

impl StoreMethod {
    pub(super) fn choose(matrix: &PackedMatrix, dst_row_bytes: usize, stream: bool) -> Self {
        let is_aligned_run = matrix.dst.is_run(dst_row_bytes)
            && (matrix.dst.at(0).addr() | dst_row_bytes).is_multiple_of(LANE_BYTES);
        match stream {
            true if dst_row_bytes >= PACKED_WINDOWS_FROM_BYTES => StoreMethod::StreamedWindows,
            true if is_aligned_run => StoreMethod::StreamedLanes,
            _ => StoreMethod::CachedLanes,
        }
    }
}

pub(super) struct TileStorer<'a> {
    pub(super) matrix: Valid<PackedMatrix<'a>>,
    pub(super) method: StoreMethod,
    pub(super) tiling: &'a Tiling,
    /// From band to band in the staging buffer.
    pub(super) band_bytes: usize,
    /// Whether it turns the byte tiles of each line as it comes to them, instead of the load.
    pub(super) turns_late: bool,
    /// For each column of a source line, its lane among that line's byte tiles.
    pub(super) lanes: &'a [u16],
}

impl TileStorer<'_> {
    /// Writes the tile's share of each of its destination rows.
    ///
    /// # Safety
    ///
    /// The method was chosen for the matrix, and the tiling was made for both: it has skews only
    /// for windows. The tile is one of its own, and `staging` has all the bands that it needs.
    /// [`Vector::fence`] follows.
    #[inline(always)]
    pub(super) unsafe fn store<V: Vector>(&self, tile: &StagedTile, staging: &mut [u8]) {
        // The columns that pad the source's rows have no destination rows to go to.
        let end = tile.cols.end.min(self.matrix.cols.saturating_sub(tile.left));
        let (mut col, line_cols) = (tile.cols.start, self.lanes.len());
        // This goes one line of the source at a time, so that its lanes are a slice of the table.
        while col < end {
            let in_line = col & (line_cols - 1);
            let lanes = &self.lanes[in_line..line_cols.min(in_line + end - col)];
            let staged = &mut staging[(col - in_line) * LANE_BYTES..];
            if self.turns_late {
                for band in tile.bands.clone() {
                    let start = tile.band_index(band) * self.band_bytes;
                    turn::<V>(&mut staged[start..][..line_cols * LANE_BYTES]);
                }
            }
            // SAFETY: `end` keeps these columns within the tile and the matrix, and the rest of
            // the conditions are this function's own.
            unsafe { self.store_rows::<V>(tile, staged.as_ptr(), lanes, tile.left + col) };
            col += lanes.len();
        }
    }

    /// Writes one destination row for each of `lanes`, from `first_row` on.
    ///
    /// # Safety
    ///
    /// As for [`TileStorer::store`]. Those rows are the tile's, and `staged` is where their byte
    /// tiles start in the first band.
    #[inline(always)]
    unsafe fn store_rows<V: Vector>(
        &self,
        tile: &StagedTile,
        staged: *const u8,
        lanes: &[u16],
        first_row: usize,
    ) {
        let (band_bytes, dst) = (self.band_bytes, self.matrix.dst);
        let Tiling { dst_row_bytes, window_lines, .. } = *self.tiling;
        let lanes = lanes.iter().map(|&lane| staged.wrapping_add(usize::from(lane) * LANE_BYTES));
        let StagedTile { window_start, fit, .. } = *tile;
        let (bands, lead_bytes) = (tile.bands.len(), tile.lead_bytes());
        let after_bytes = dst_row_bytes as isize - window_start as isize;
        let window = |row| dst.at(row).wrapping_add(window_start);

        // SAFETY: each arm writes only the tile's share of a row, from the bands that hold it. With
        // no skews, the first band is the start of that share. `StoreMethod::choose` saw that
        // streamed lanes are aligned, and that their rows are whole lanes with no gaps.
        unsafe {
            match self.method {
                StoreMethod::StreamedLanes if dst_row_bytes == LANE_BYTES => {
                    let to = window(first_row);
                    for (index, from) in lanes.enumerate() {
                        V::stream_lane(from, to.add(index * LANE_BYTES));
                    }
                }
                StoreMethod::StreamedLanes => {
                    for (row, from) in (first_row..).zip(lanes) {
                        let to = window(row);
                        for band in 0..bands {
                            V::stream_lane(from.add(band * band_bytes), to.add(band * LANE_BYTES));
                        }
                    }
                }
                StoreMethod::CachedLanes => {
                    let bytes = (bands * LANE_BYTES).min(after_bytes as usize);
                    for (row, mut from) in (first_row..).zip(lanes) {
                        let mut to = window(row);
                        for _ in 0..bytes / LANE_BYTES {
                            from.copy_to_nonoverlapping(to, LANE_BYTES);
                            (from, to) = (from.wrapping_add(band_bytes), to.add(LANE_BYTES));
                        }
                        if !bytes.is_multiple_of(LANE_BYTES) {
                            from.copy_to_nonoverlapping(to, bytes % LANE_BYTES);
                        }
                    }
                }
                StoreMethod::StreamedWindows => {
                    for (row, lane) in (first_row..).zip(lanes) {
                        let (to, before_bytes) = (window(row), window_start as isize);
                        let staged = StagedRow {
                            lane,
                            band_bytes,
                            lead_bytes,
                            to,
                            before_bytes,
                            after_bytes,
                        };
                        if fit == WindowFit::Clipped {
                            let coming = (row + PREFETCH_ROWS).min(self.matrix.cols - 1);
                            staged.prefetch_ends::<V>(window(coming), window_lines);
                        }
                        staged.store::<V>(window_lines, fit);
                    }
                }
            }
        }
    }
}
