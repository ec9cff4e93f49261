//! The kernel for small squares: as many as fit make a round trip through the stack together.
//!
//! ```text
//!  A . B . C    copy    A B C    transpose    A' . B' . C'
//!    array      -->     stack       -->          array
//! ```

use std::mem::MaybeUninit;

use super::pair::matrix_at;
use crate::axis::Axis;
use crate::cpu::in_place::address::SharedAddress;
use crate::cpu::in_place::round_trip::RoundTrip;
use crate::cpu::runner::Supported;
use crate::cpu::threads::{Team, WorkerSet};
use crate::cpu::tuning::{SQUARES_AT_ONCE, WHOLE_SQUARE_BYTES};
use crate::form::Form;

/// The trip for a square form, if its matrices are small enough.
pub(super) fn plan(level: Supported, form: &Form) -> Option<RoundTrip> {
    let (row_len, group_len) = grouping(form);
    (group_len > 0).then(|| RoundTrip::new(level, row_len, group_len, |count| forms(form, count)))
}

/// Transposes every matrix of a square form.
///
/// # Safety
///
/// The trip is what [`plan`] gave for the form. The array holds the form's matrices, whose elements
/// are initialised and the team's alone.
pub(super) unsafe fn transpose(
    form: &Form,
    trip: &RoundTrip,
    team: &mut Team,
    threads: usize,
    array: SharedAddress,
) {
    let (row_len, group_len) = grouping(form);
    let in_row = row_len.div_ceil(group_len);
    team.share(threads, form.matrices() / row_len * in_row, SQUARES_AT_ONCE, |seat, groups| {
        let mut copy = [MaybeUninit::<u8>::uninit(); WHOLE_SQUARE_BYTES];
        let mut alone = WorkerSet::Alone(seat.staging);
        for index in groups {
            let first = index % in_row * group_len;
            let group = matrix_at(form, array, index / in_row * row_len + first);
            let count = group_len.min(row_len - first);
            // SAFETY: only this thread claimed the group, and `grouping` made it fit the copy.
            unsafe { trip.run(group, count, copy.as_mut_ptr().cast(), &mut alone) };
        }
    });
}

/// Groups lie along the first axis of the batch. This gives its length, and that of a full group,
/// which is 0 if not even one square fits.
fn grouping(form: &Form) -> (usize, usize) {
    let (side, row_len) = (form.rows.len, form.batch.first().map_or(1, |axis| axis.len));
    (row_len, (WHOLE_SQUARE_BYTES / (side * form.row_bytes(side))).min(row_len))
}

/// For a group of `count` squares: its copy to a buffer with no gaps, and its transpose back.
fn forms(form: &Form, count: usize) -> [Form; 2] {
    let Form { element_bytes, packing, rows, cols, .. } = *form;
    let row_bytes = form.row_bytes(rows.len);
    let (tight_pitch, tight_stride) = (row_bytes as isize, (rows.len * row_bytes) as isize);
    let stride = form.batch.first().map_or(0, |axis| axis.src_stride_bytes);

    let rows_out = Axis { dst_stride_bytes: tight_pitch, ..rows };
    let group_out = Axis { len: count, src_stride_bytes: stride, dst_stride_bytes: tight_stride };
    let rows = Axis { src_stride_bytes: tight_pitch, ..rows };
    let group = Axis { len: count, src_stride_bytes: tight_stride, dst_stride_bytes: stride };
    let back = if packing.is_some() {
        let batch = if count > 1 { vec![group] } else { Vec::new() };
        Form { element_bytes, packing, rows, cols, batch, conversion: None }
    } else {
        Form::normalise(element_bytes, &mut [rows, cols, group])
    };
    [Form::normalise(row_bytes, &mut [rows_out, group_out]), back]
}
