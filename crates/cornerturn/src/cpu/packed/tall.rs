//! The kernel for packed matrices whose source has the short rows: bytes first, and then bits.
//!
//! ```text
//!  source  --load-->  records  --split-->  planes  --turn bits-->  long rows  --store-->
//! ```

use super::buffer::TileBuffer;
use super::elementwise;
use super::matrix::{PackedBatch, PackedMatrix};
use super::planes::Planes;
use super::records::{self, Records};
use super::tiles::{RowCuts, Tile, Tiling};
use crate::cpu::copier::RunCopy;
use crate::cpu::run_store::RunStore;
use crate::cpu::runner::Runner;
use crate::cpu::short_copy::{copy, copy_each};
use crate::cpu::staging::StagingBuffer;
use crate::cpu::tuning;
use crate::cpu::valid::Valid;
use crate::cpu::vector::{LANE_BYTES, LINE_BYTES};

/// Transposes matrices with `P` elements in a byte.
pub(super) fn transpose<const P: usize>(
    level: impl Runner,
    batch: &Valid<PackedBatch>,
    stream: bool,
    staging: &mut StagingBuffer,
) {
    let PackedMatrix { src, dst, rows, cols, packing } = batch.first;
    let (short_bytes, long_bytes) = (packing.row_bytes(cols), packing.row_bytes(rows));
    let most_records = tuning::tall_records(P * short_bytes);
    let long = RowCuts::new(dst, long_bytes, most_records);
    let cuts = [long, RowCuts::new(src, short_bytes, short_bytes)];
    let tiling = Tiling::new::<P>(batch.matrices.clone(), cuts, most_records);
    let joins = long_bytes < tuning::PACKED_JOINED_ROW_BYTES && dst.is_run(long_bytes);
    let run_bytes = if joins { cols * long_bytes } else { long_bytes };
    let slot_step = usize::from(long.splits_lines());
    let slots = if stream && run_bytes >= LINE_BYTES { (slot_step * cols).max(1) } else { 0 };
    let Some((ref buffer, memory)) = TileBuffer::new(
        staging,
        [tiling.record_bytes, tiling.records],
        tiling.records,
        RunStore::memory_bytes(slots),
    ) else {
        return elementwise::transpose(batch);
    };

    let mut store = RunStore::new(slots, memory);
    let planes = Planes::<P> { buffer, position_mask: packing.position_mask(), short_bytes };
    for [tile, next] in tiling.tiles(1) {
        store.coming = batch.src_run(&next.matrices, P * next.long.start..P * next.long.end);
        let (count, bytes) = (tile.records(), tile.long.len());
        let matrices = batch.matrices(&tile.matrices).enumerate();
        // SAFETY: the tile is of the valid batch, and the buffer was made for its tiling. Each step
        // reads what the one before wrote. The runs are the tile's share of the destination.
        unsafe {
            let records = Records {
                start: load::<P>(batch, buffer, &tile),
                bytes: tiling.record_bytes,
                pitch_bytes: tiling.record_bytes,
                count,
                planes: buffer.plane(0),
                plane_pitch_bytes: buffer.plane_pitch_bytes,
            };
            records::split(level, Valid::new(records));
            let whole_lines = 0..count.next_multiple_of(LINE_BYTES);
            planes.turn_bits(level, whole_lines, |row| [planes.long_row(row); 2]);
            if joins {
                let pitch_bytes = join(planes, &tile, cols);
                let runs = matrices.map(|(index, matrix)| {
                    let from = buffer.records.add(index * pitch_bytes);
                    (0, RunCopy { from, to: matrix.dst.at(0), bytes: run_bytes })
                });
                store.run(level, runs);
                continue;
            }
            for (index, matrix) in matrices {
                let dst = matrix.dst.skip(0, tile.long.start as isize);
                let runs = (0..cols).map(move |row| {
                    let from = planes.long_row(row).add(index * bytes);
                    (slot_step * row, RunCopy { from, to: dst.at(row), bytes })
                });
                store.run(level, runs);
            }
        }
    }
    store.finish(level);
}

/// Returns where the tile's records are: in the source if they can be read there, and otherwise in
/// the buffer, with zeros for the short rows that only pad the long ones.
///
/// # Safety
///
/// The tile is of the batch, and the buffer has room for all its records.
unsafe fn load<const P: usize>(
    batch: &Valid<PackedBatch>,
    buffer: &Valid<TileBuffer>,
    tile: &Tile,
) -> *mut u8 {
    let (top, short_bytes) = (P * tile.long.start, tile.short.len());
    let is_run = batch.first.src.is_run(short_bytes);
    let left_bytes = (batch.first.rows - top) * short_bytes;
    let room_bytes = P * tile.long.len() * short_bytes;
    let bytes = room_bytes.min(left_bytes);
    let mut places = batch.matrices(&tile.matrices).enumerate().map(|(index, matrix)| {
        (matrix.src.skip(top, 0), buffer.records.wrapping_add(index * room_bytes))
    });
    let read_bytes = P * tile.records().next_multiple_of(LINE_BYTES) * short_bytes + LANE_BYTES;
    if is_run && read_bytes <= left_bytes {
        return places.next().expect("a tile is not empty").0.at(0);
    }
    // SAFETY: each matrix has `bytes` of the tile in its source, and `room_bytes` in the buffer.
    unsafe {
        if bytes < room_bytes {
            buffer.records.add(bytes).write_bytes(0, tile.matrices.len() * room_bytes - bytes);
        }
        if is_run {
            copy_each(places.map(|(src, to)| [src.at(0), to]), bytes);
        } else {
            for (src, to) in places {
                let rows = 0..bytes / short_bytes;
                copy_each(rows.map(|row| [src.at(row), to.add(row * short_bytes)]), short_bytes);
            }
        }
    }
    buffer.records
}

/// Puts the long rows of each matrix end to end where the records were, so that they are stored as
/// one run. Returns the pitch from matrix to matrix.
///
/// # Safety
///
/// The buffer has room for all the tile's records, and its planes hold `long_rows` long rows.
unsafe fn join<const P: usize>(planes: Planes<P>, tile: &Tile, long_rows: usize) -> usize {
    let bytes = tile.long.len();
    let pitch_bytes = long_rows * bytes + LANE_BYTES;
    for row in 0..long_rows {
        let (from, to) = (planes.long_row(row), planes.buffer.records.wrapping_add(row * bytes));
        for at in (0..bytes).step_by(LANE_BYTES) {
            for index in 0..tile.matrices.len() {
                // SAFETY: a lane may overhang a plane. What it spills after a row is overwritten by
                // the next, or falls in the matrix's spare lane, for which a record has room.
                unsafe {
                    copy::<LANE_BYTES>(from.add(index * bytes), to.add(index * pitch_bytes), at)
                };
            }
        }
    }
    pitch_bytes
}
