//! The kernel for packed matrices with a short side, whose rows would leave vectors nearly empty.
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
//! A *strip* is as many records as suit the cache, and each step takes a whole one. Where memory
//! has run out, other parts may be written already, so each function here finishes slowly rather
//! than fail.

mod outlet;
mod planes;
mod records;
mod stage;

use std::iter::once;
use std::ops::Range;

use super::{Matrix, Rows};
use crate::axis::Axis;
use crate::cpu::level::Runner;
use crate::cpu::odometer::Odometer;
use crate::cpu::short_copy::copy_each;
use crate::cpu::vector::{LANE_BYTES, LINE_BYTES};
use outlet::{Outlet, Share};
use planes::Squares;
use stage::Stage;

/// From many short rows to a few long ones.
///
/// # Safety
///
/// The matrix is valid, with `P` elements in a byte.
pub(super) unsafe fn tall<const P: usize>(level: impl Runner, matrix: &Matrix, stream: bool) {
    let long_bytes = matrix.packing.row_bytes(matrix.rows);
    let Some(stage) = &Stage::take(matrix.packing, matrix.cols, long_bytes) else {
        // SAFETY: the caller's promise.
        return unsafe { matrix.transpose_elementwise() };
    };
    for bytes in stage.strips(long_bytes) {
        let (is_first, is_last) = (bytes.start == 0, bytes.end == long_bytes);
        let rows = P * bytes.start..matrix.rows.min(P * bytes.end);
        let has_lane_after = (matrix.rows - rows.end) * stage.short_bytes >= LANE_BYTES;
        let mut line = matrix.src.at(rows.end.min(matrix.rows - 1)).cast_const().wrapping_sub(1);
        let coming = || {
            line = line.wrapping_add(LINE_BYTES);
            line
        };
        let shares = (0..matrix.cols).map(|row| Share {
            from: stage.long_row::<P>(row),
            to: matrix.dst.at(row).wrapping_add(bytes.start),
            bytes: bytes.len(),
        });
        // SAFETY: the caller's promise. Each step reads what the one before wrote, and a strip with
        // a lane after it is whole lines of records.
        unsafe {
            if has_lane_after && matrix.src.is_run(stage.short_bytes) {
                make_long_rows::<P>(level, stage, matrix.src.at(rows.start), bytes.len());
            } else {
                gather(stage, matrix.src, rows, 0..bytes.len());
                make_long_rows::<P>(level, stage, stage.records, bytes.len());
            }
            level.run(Outlet { shares, coming, is_first, is_last, stream });
        }
    }
    level.fence();
}

/// From a few long rows to many short ones.
///
/// # Safety
///
/// The matrix is valid, with `P` elements in a byte.
pub(super) unsafe fn wide<const P: usize>(level: impl Runner, matrix: &Matrix, stream: bool) {
    let long_bytes = matrix.packing.row_bytes(matrix.cols);
    let Some(stage) = &Stage::take(matrix.packing, matrix.rows, long_bytes) else {
        // SAFETY: the caller's promise.
        return unsafe { matrix.transpose_elementwise() };
    };
    let (zeros, short_bytes) = (stage.spare_plane(), stage.short_bytes);
    // SAFETY: a plane is this long.
    unsafe { zeros.write_bytes(0, stage.len) };
    for bytes in stage.strips(long_bytes) {
        let (is_first, is_last, count) = (bytes.start == 0, bytes.end == long_bytes, bytes.len());
        let rows = P * bytes.start..matrix.cols.min(P * bytes.end);
        let source = |row| matrix.src.at(row).wrapping_add(bytes.start);
        let (mut row, mut at) = (0, 0);
        let coming = || {
            if at == stage.len {
                (row, at) = ((row + 1).min(matrix.rows - 1), 0);
            }
            at += LINE_BYTES;
            source(row).wrapping_add(stage.len + at - 1).cast_const()
        };
        let long_row = |row| match row < matrix.rows {
            false => zeros,
            true if is_last => stage.long_row::<P>(row),
            true => source(row),
        };
        // SAFETY: the caller's promise. Each step reads what the one before wrote, and only the
        // last strip, which is copied first, is not whole lines.
        unsafe {
            if is_last {
                copy_each((0..matrix.rows).map(|row| [source(row), long_row(row)]), count);
            }
            level.run(Squares::<P, _> { stage, long_row, count });
            records::turn::<true>(level, stage, stage.records, count);
            let from = stage.records;
            if matrix.dst.is_run(short_bytes) {
                let (to, bytes) = (matrix.dst.at(rows.start), rows.len() * short_bytes);
                let shares = once(Share { from, to, bytes });
                level.run(Outlet { shares, coming, is_first, is_last, stream });
            } else {
                let staged = |row| from.add((row - rows.start) * short_bytes);
                copy_each(rows.clone().map(|row| [staged(row), matrix.dst.at(row)]), short_bytes);
            }
        }
    }
    level.fence();
}

/// Some small matrices of a batch, as one tall matrix with the padded rows of them all.
///
/// # Safety
///
/// They are valid, with `P` elements in a byte, and all their rows are shorter than a line.
pub(super) unsafe fn small<const P: usize>(
    level: impl Runner,
    first: &Matrix,
    batch: &[Axis],
    matrices: Range<usize>,
) {
    let row_bytes = first.packing.row_bytes(first.rows);
    let [mut reading, mut writing] = [(); 2].map(|()| Odometer::at(batch, matrices.start));
    let take = |place: &mut Odometer| {
        let (src, dst) = (first.src.from(0, place.src_offset), first.dst.from(0, place.dst_offset));
        place.advance();
        Matrix { src, dst, ..*first }
    };
    let Some(stage) = &Stage::take(first.packing, first.cols, matrices.len() * row_bytes) else {
        // SAFETY: the caller's promise.
        return matrices.for_each(|_| unsafe { take(&mut writing).transpose_elementwise() });
    };
    let most = stage.len / row_bytes;
    let planes: [_; 8 * LINE_BYTES] = std::array::from_fn(|row| stage.long_row::<P>(row));
    for start in matrices.clone().step_by(most) {
        let count = most.min(matrices.end - start) * row_bytes;
        // SAFETY: the caller's promise. Each step reads what the one before wrote.
        unsafe {
            for at in (0..count).step_by(row_bytes) {
                gather(stage, take(&mut reading).src, 0..first.rows, at..at + row_bytes);
            }
            make_long_rows::<P>(level, stage, stage.records, count);
            for at in (0..count).step_by(row_bytes) {
                let dst = take(&mut writing).dst;
                let rows = planes[..first.cols].iter().enumerate();
                copy_each(rows.map(|(row, plane)| [plane.add(at), dst.at(row)]), row_bytes);
            }
        }
    }
}

/// Copies short rows to these records of the stage, and fills the rest of those with zeros.
#[inline(always)]
unsafe fn gather(stage: &Stage, src: Rows, rows: Range<usize>, records: Range<usize>) {
    let Stage { short_bytes, record_bytes, .. } = *stage;
    let (bytes, room) = (rows.len() * short_bytes, records.len() * record_bytes);
    // SAFETY: the caller provides the rows, and the records have room for them.
    unsafe {
        let to = stage.records.add(records.start * record_bytes);
        if src.is_run(short_bytes) {
            src.at(rows.start).copy_to_nonoverlapping(to, bytes);
        } else {
            let staged = |row| to.add((row - rows.start) * short_bytes);
            copy_each(rows.clone().map(|row| [src.at(row), staged(row)]), short_bytes);
        }
        if bytes < room {
            to.add(bytes).write_bytes(0, room - bytes);
        }
    }
}

/// Leaves `count` records in the stage's planes as long rows.
unsafe fn make_long_rows<const P: usize>(
    level: impl Runner,
    stage: &Stage,
    records: *mut u8,
    count: usize,
) {
    let long_row = |row| stage.long_row::<P>(row);
    // SAFETY: the caller provides the records as `turn` needs them, and planes are whole lines.
    unsafe {
        records::turn::<false>(level, stage, records, count);
        level.run(Squares::<P, _> { stage, long_row, count });
    }
}
