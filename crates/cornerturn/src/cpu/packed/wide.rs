//! The kernel for packed matrices whose source has the long rows: bits first, and then bytes.
//!
//! ```text
//!  source  --turn bits-->  planes  --merge-->  records  --store-->
//! ```
//!
//! It loads a whole tile into planes. It then merges and stores a few records at a time, so that
//! those stay in the first-level cache. Tiles also cut the destination's rows, so this kernel
//! serves when both sides are long.

use std::ops::Range;

use super::buffer::TileBuffer;
use super::elementwise;
use super::matrix::{PackedBatch, PackedMatrix};
use super::planes::Planes;
use super::records::{self, Records};
use super::tiles::{RowCuts, Tile, Tiling};
use crate::cpu::arch;
use crate::cpu::copier::RunCopy;
use crate::cpu::run_store::RunStore;
use crate::cpu::runner::Runner;
use crate::cpu::short_copy::copy_each;
use crate::cpu::staging::{StagingBuffer, spread_pitch_bytes};
use crate::cpu::tuning;
use crate::cpu::valid::Valid;
use crate::cpu::vector::LINE_BYTES;

/// Transposes matrices with `P` elements in a byte.
pub(super) fn transpose<const P: usize>(
    level: impl Runner,
    batch: &Valid<PackedBatch>,
    stream: bool,
    staging: &mut StagingBuffer,
) {
    let PackedMatrix { src, dst, rows, cols, packing } = batch.first;
    let (short_bytes, family) = (packing.row_bytes(rows), arch::family());
    let joins = dst.is_run(short_bytes) && P * short_bytes <= tuning::PACKED_RECORD_BYTES;
    let most_short_bytes = if joins { short_bytes } else { tuning::packed_window_bytes(family, P) };
    let short = RowCuts::new(dst, short_bytes, most_short_bytes);
    let streams = stream && (if joins { cols * short_bytes } else { short_bytes }) >= LINE_BYTES;
    let tile_bytes = if streams {
        tuning::streamed_wide_tile_bytes(family, P)
    } else {
        tuning::CACHED_WIDE_TILE_BYTES
    };
    let most_records = tuning::wide_records(P * short.step_bytes, tile_bytes);
    let long = RowCuts::new(src, packing.row_bytes(cols), most_records).fewest();
    let tiling = Tiling::new::<P>(batch.matrices.clone(), [long, short], most_records);

    // A panel has `P` destination rows for each of its records.
    let panel_records = tuning::packed_panel_rows(short.splits_lines()) / P;
    let across = (panel_records / long.step_bytes).max(1);
    let held_records = short.splits_lines().then(|| (across * long.step_bytes).next_power_of_two());
    let slots = if streams { held_records.map_or(1, |held| P * held) } else { 0 };
    let at_once = tuning::PACKED_MERGED_BYTES.div_ceil(tiling.record_bytes);
    let Some((ref buffer, memory)) = TileBuffer::new(
        staging,
        [tiling.record_bytes, tiling.records],
        at_once,
        RunStore::memory_bytes(slots),
    ) else {
        return elementwise::transpose(batch);
    };

    let store = RunStore::new(slots, memory);
    let mut kernel = Wide::<_, P> { level, batch, buffer, store, joins, held_records };
    for [tile, next] in tiling.tiles(across) {
        // SAFETY: the tile is of the valid batch, and the buffer was made for its tiling.
        unsafe {
            kernel.load(&tile, &next);
            for first in (0..tile.records()).step_by(buffer.most_records) {
                kernel.store(&tile, first..tile.records().min(first + buffer.most_records));
            }
        }
    }
    kernel.store.finish(level);
}

struct Wide<'a, R, const P: usize> {
    level: R,
    batch: &'a Valid<PackedBatch<'a>>,
    buffer: &'a Valid<TileBuffer<'a>>,
    store: RunStore<'a>,
    /// Whether a record is one run of the destination, and the next record follows it there.
    joins: bool,
    /// If the writer holds the tails of a panel's rows, for how many records. It is a power of two.
    held_records: Option<usize>,
}

impl<R: Runner, const P: usize> Wide<'_, R, P> {
    /// Loads `tile` into the planes, and starts to prefetch `next`.
    ///
    /// # Safety
    ///
    /// Both are tiles of the batch, from the tiling that the buffer was made for.
    unsafe fn load(&mut self, tile: &Tile, next: &Tile) {
        let Wide { level, batch, buffer, .. } = *self;
        let position_mask = batch.first.packing.position_mask();
        let planes = Planes::<P> { buffer, position_mask, short_bytes: tile.short.len() };
        let bytes = tile.long.len();
        // Where each matrix of a tile starts in the source, and how many rows it has there.
        let sources = |tile: &Tile| {
            let (top, left) = (P * tile.short.start, tile.long.start as isize);
            let rows = batch.first.rows.min(P * tile.short.end) - top;
            batch.matrices(&tile.matrices).map(move |matrix| (matrix.src.skip(top, left), rows))
        };

        if bytes < LINE_BYTES {
            // Rows too short for vectors are first copied to the planes, side by side.
            self.store.coming = batch.src_run(&next.matrices, 0..batch.first.rows);
            let rows = batch.first.rows.min(P * tile.short.end) - P * tile.short.start;
            let long_row = |row| if row < rows { planes.long_row(row) } else { buffer.zeros };
            // SAFETY: each matrix has these bytes of these rows, and the planes have room for all.
            unsafe {
                for (index, (src, _)) in sources(tile).enumerate() {
                    let pairs =
                        (0..rows).map(|row| [src.at(row), planes.long_row(row).add(index * bytes)]);
                    copy_each(pairs, bytes);
                }
                let whole_lines = 0..tile.records().next_multiple_of(LINE_BYTES);
                return planes.turn_bits(level, whole_lines, |row| [long_row(row); 2]);
            }
        }

        let mut later = sources(tile).skip(1).chain(sources(next));
        for (index, (src, rows)) in sources(tile).enumerate() {
            let (next_src, next_rows) = later.next().unwrap_or((src, rows));
            let lead_rows = (tuning::PACKED_LEAD_BYTES / bytes).max(P).min(rows);
            let addresses = move |row| match row + lead_rows {
                _ if row >= rows => [buffer.zeros; 2],
                coming if coming < rows => [src.at(row), src.at(coming)],
                coming => [src.at(row), next_src.at((coming - rows).min(next_rows - 1))],
            };
            // SAFETY: the matrix has these bytes of these rows, and so has the plane of zeros.
            unsafe { planes.turn_bits(level, index * bytes..(index + 1) * bytes, addresses) };
        }
    }

    /// Merges some of the loaded tile's records, and writes them to the destination.
    ///
    /// # Safety
    ///
    /// As for [`Wide::load`]. The part starts on a multiple of 64, and the buffer has room for it.
    unsafe fn store(&mut self, tile: &Tile, part: Range<usize>) {
        let Wide { level, batch, buffer, joins, held_records, .. } = *self;
        let (short_bytes, long_bytes) = (tile.short.len(), tile.long.len());
        // Rows that are written apart are also merged apart, one from each record at a time.
        let merged_rows = if joins { P } else { 1 };
        let bytes = merged_rows * short_bytes;
        let is_padded = bytes >= tuning::PACKED_PADDED_FROM_BYTES;
        let pitch_bytes = if is_padded { spread_pitch_bytes(bytes) } else { bytes };
        let among = part.start / long_bytes..part.end.div_ceil(long_bytes);
        let matrices = tile.matrices.start + among.start..tile.matrices.start + among.end;

        for field in (0..P).step_by(merged_rows) {
            let records = Records {
                start: buffer.records,
                bytes,
                pitch_bytes,
                count: part.len(),
                planes: buffer.plane(field * short_bytes).wrapping_add(part.start),
                plane_pitch_bytes: buffer.plane_pitch_bytes,
            };
            // SAFETY: the buffer has these planes, room for these records, and the spares for both.
            records::merge(level, unsafe { Valid::new(records) });
            let (slot_mask, first_slot) =
                held_records.map_or((0, 0), |held| (held - 1, field * held));

            for (index, matrix) in among.clone().zip(batch.matrices(&matrices)) {
                // The matrix has the records from `own` on, and these are the ones in the part.
                let own = index * long_bytes;
                let shared = part.start.max(own)..part.end.min(own + long_bytes);
                let top = P * (tile.long.start + shared.start - own);
                let end = matrix.cols.min(top + P * shared.len());
                let run_rows = if joins && !is_padded { P * shared.len() } else { merged_rows };
                let dst = matrix.dst.skip(0, tile.short.start as isize);
                let mut from =
                    buffer.records.wrapping_add((shared.start - part.start) * pitch_bytes);
                let mut row = top + field;
                let runs = std::iter::from_fn(move || {
                    let bytes =
                        run_rows.min(end.checked_sub(row).filter(|&rows| rows > 0)?) * short_bytes;
                    let run = (
                        first_slot + ((row / P) & slot_mask),
                        RunCopy { from, to: dst.at(row), bytes },
                    );
                    (from, row) = (from.wrapping_add(pitch_bytes), row + run_rows.max(P));
                    Some(run)
                });
                // SAFETY: the runs are in the merged records, and go to the tile's share of rows
                // that the matrix has. Those after `end` only pad the source's rows.
                unsafe { self.store.run(level, runs) };
            }
        }
    }
}
