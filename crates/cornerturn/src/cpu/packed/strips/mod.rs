//! The kernels for packed matrices with a short side, whose rows would leave vectors nearly empty.
//!
//! One buffer has many short rows and the other a few long ones. `P` short rows are a *record*, and
//! one byte of every record is a *plane*. Transposing the squares that `P` planes hold makes them
//! long rows. For 4-bit elements:
//!
//! ```text
//!  short rows     records               planes              long rows
//!    a0 a1
//!    b0 b1     a0 a1 | b0 b1   <-->  a0 a1 | c0 c1  <-->  a0 b0 | c0 d0
//!    c0 c1     c0 c1 | d0 d1         b0 b1 | d0 d1        a1 b1 | c1 d1
//!    d0 d1
//! ```
//!
//! A *strip* is as many records as suit the cache, and each step takes a whole one. A record
//! becomes one byte of each long row, so the same range counts both a strip's records and its bytes
//! of those rows.

mod buffer;
mod planes;
mod records;
mod store;

use std::iter::once;
use std::ops::Range;

use super::elementwise;
use super::matrix::{PackedBatch, PackedMatrix};
use crate::cpu::runner::Runner;
use crate::cpu::short_copy::copy_each;
use crate::cpu::staging::StagingBuffer;
use crate::cpu::valid::Valid;
use crate::cpu::vector::{LANE_BYTES, LINE_BYTES};
use buffer::StripBuffer;
use records::Records;
use store::{StripRun, StripStore};

/// From many short rows to a few long ones, with `P` elements in a byte.
pub(super) fn transpose_tall<const P: usize>(
    level: impl Runner,
    matrix: &Valid<PackedMatrix>,
    stream: bool,
    staging: &mut StagingBuffer,
) {
    let long_bytes = matrix.packing.row_bytes(matrix.rows);
    let Some(buffer) = &StripBuffer::new::<P>(staging, matrix.packing, matrix.cols, long_bytes)
    else {
        return elementwise::transpose(matrix);
    };
    for strip in buffer.strips(long_bytes) {
        let (is_first, is_last, count) = (strip.start == 0, strip.end == long_bytes, strip.len());
        let rows = P * strip.start..matrix.rows.min(P * strip.end);
        let has_lane_after = (matrix.rows - rows.end) * buffer.short_bytes >= LANE_BYTES;
        let records = if has_lane_after && matrix.src.is_run(buffer.short_bytes) {
            // SAFETY: the source's rows have no gaps, so they are records already. A strip that is
            // not the last has whole lines of them, and a lane follows this one.
            unsafe { Valid::new(Records { buffer, start: matrix.src.at(rows.start), count }) }
        } else {
            // SAFETY: a strip fits the buffer, and `rows` are those of its records that exist.
            unsafe { load_records(buffer, matrix, rows.clone(), 0..count) };
            Records::in_buffer(buffer, count)
        };
        records::split(level, records);
        planes::to_long_rows::<P>(level, buffer, count);

        // The next strip's short rows follow this one's.
        let mut line = matrix.src.at(rows.end.min(matrix.rows - 1)).cast_const().wrapping_sub(1);
        let next_to_prefetch = || {
            line = line.wrapping_add(LINE_BYTES);
            line
        };
        let runs = (0..matrix.cols).map(|row| StripRun {
            from: buffer.long_row::<P>(row),
            to: matrix.dst.at(row).wrapping_add(strip.start),
            bytes: count,
        });
        // SAFETY: each run is this strip's share of a destination row, and comes from that row's
        // own plane, which follows a spare line. Strips come in order, and the fence follows.
        level.run(unsafe {
            Valid::new(StripStore { runs, next_to_prefetch, is_first, is_last, stream })
        });
    }
    level.fence();
}

/// From a few long rows to many short ones, with `P` elements in a byte.
pub(super) fn transpose_wide<const P: usize>(
    level: impl Runner,
    matrix: &Valid<PackedMatrix>,
    stream: bool,
    staging: &mut StagingBuffer,
) {
    let long_bytes = matrix.packing.row_bytes(matrix.cols);
    let Some(buffer) = &StripBuffer::new::<P>(staging, matrix.packing, matrix.rows, long_bytes)
    else {
        return elementwise::transpose(matrix);
    };
    // This stands in for the long rows that would pad the short ones.
    let (zeros, short_bytes) = (buffer.plane_of_zeros(), buffer.short_bytes);
    for strip in buffer.strips(long_bytes) {
        let (is_first, is_last, count) = (strip.start == 0, strip.end == long_bytes, strip.len());
        let source = |row| matrix.src.at(row).wrapping_add(strip.start);
        let long_row = |row| match row < matrix.rows {
            false => zeros,
            true if is_last => buffer.long_row::<P>(row),
            true => source(row),
        };
        // SAFETY: every strip but the last is whole lines of the source's rows. The last is first
        // copied to the planes, which are whole lines and have room for any strip.
        unsafe {
            if is_last {
                copy_each((0..matrix.rows).map(|row| [source(row), long_row(row)]), count);
            }
            planes::from_long_rows::<P>(level, buffer, long_row, count);
        }
        records::merge(level, buffer, count);

        let rows = P * strip.start..matrix.cols.min(P * strip.end);
        if !matrix.dst.is_run(short_bytes) {
            let staged = |row| buffer.records.wrapping_add((row - rows.start) * short_bytes);
            let pairs = rows.clone().map(|row| [staged(row), matrix.dst.at(row)]);
            // SAFETY: these are destination rows of the valid matrix, and the records hold them.
            unsafe { copy_each(pairs, short_bytes) };
            continue;
        }
        // The next strip has the following bytes of each long row.
        let (mut row, mut at) = (0, 0);
        let next_to_prefetch = || {
            if at == buffer.len {
                (row, at) = ((row + 1).min(matrix.rows - 1), 0);
            }
            at += LINE_BYTES;
            source(row).wrapping_add(buffer.len + at - 1).cast_const()
        };
        let (to, bytes) = (matrix.dst.at(rows.start), rows.len() * short_bytes);
        let runs = once(StripRun { from: buffer.records, to, bytes });
        // SAFETY: the destination has no gaps, so this strip's rows are one run of it. They come
        // from the records, which follow a spare line. Strips come in order, and the fence follows.
        level.run(unsafe {
            Valid::new(StripStore { runs, next_to_prefetch, is_first, is_last, stream })
        });
    }
    level.fence();
}

/// Small matrices, all of whose rows are shorter than a line. Several at a time are stacked into
/// one tall strip, each padded with rows of zeros to whole words of its result.
pub(super) fn transpose_shared<const P: usize>(
    level: impl Runner,
    batch: &Valid<PackedBatch>,
    staging: &mut StagingBuffer,
) {
    let PackedMatrix { rows, cols, packing, .. } = batch.first;
    let (matrices, dst_row_bytes) = (batch.matrices.len(), packing.row_bytes(rows));
    let Some(buffer) = &StripBuffer::new::<P>(staging, packing, cols, matrices * dst_row_bytes)
    else {
        return batch.iter().for_each(|matrix| elementwise::transpose(&matrix));
    };
    let long_rows: [_; 8 * LINE_BYTES] = std::array::from_fn(|row| buffer.long_row::<P>(row));
    let (mut to_load, mut to_store) = (batch.iter(), batch.iter());
    let in_strip = buffer.len / dst_row_bytes;
    for first in (0..matrices).step_by(in_strip) {
        let count = in_strip.min(matrices - first) * dst_row_bytes;
        let starts = || (0..count).step_by(dst_row_bytes);
        for (start, matrix) in starts().zip(&mut to_load) {
            // SAFETY: a matrix is one record for each byte of a destination row, and `in_strip` of
            // them fit the buffer.
            unsafe { load_records(buffer, &matrix, 0..rows, start..start + dst_row_bytes) };
        }
        records::split(level, Records::in_buffer(buffer, count));
        planes::to_long_rows::<P>(level, buffer, count);
        for (start, matrix) in starts().zip(&mut to_store) {
            let pairs = long_rows[..cols].iter().enumerate();
            let pairs = pairs.map(|(row, from)| [from.wrapping_add(start), matrix.dst.at(row)]);
            // SAFETY: these are the valid matrix's destination rows, and each comes from within the
            // first `count` bytes of its plane.
            unsafe { copy_each(pairs, dst_row_bytes) };
        }
    }
}

/// Copies some short source rows to these records of the buffer, and sets the rest of those records
/// to zero.
///
/// # Safety
///
/// The buffer was made for the matrix's source rows. The matrix has these rows, and the buffer has
/// these records, which are enough for them.
#[inline(always)]
unsafe fn load_records(
    buffer: &Valid<StripBuffer>,
    matrix: &Valid<PackedMatrix>,
    rows: Range<usize>,
    records: Range<usize>,
) {
    let (src, short_bytes, record_bytes) = (matrix.src, buffer.short_bytes, buffer.record_bytes);
    let (bytes, room_bytes) = (rows.len() * short_bytes, records.len() * record_bytes);
    // SAFETY: the rows are readable and `short_bytes` long, and each arm stays within the records.
    unsafe {
        let to = buffer.records.add(records.start * record_bytes);
        if src.is_run(short_bytes) {
            src.at(rows.start).copy_to_nonoverlapping(to, bytes);
        } else {
            let staged = |row| to.add((row - rows.start) * short_bytes);
            copy_each(rows.clone().map(|row| [src.at(row), staged(row)]), short_bytes);
        }
        if bytes < room_bytes {
            to.add(bytes).write_bytes(0, room_bytes - bytes);
        }
    }
}
