//! Small squares: as many as fit are copied to the stack, and transposed on their way back.

use std::mem::MaybeUninit;

use super::{matrix_at, tile_layout};
use crate::axis::Axis;
use crate::cpu::in_place::crew::{Address, Crew};
use crate::cpu::in_place::round_trip::RoundTrip;
use crate::cpu::tuning::{SQUARES_AT_ONCE, WHOLE_SQUARE_BYTES};
use crate::form::Form;
use crate::{Layout, Pitches};

/// Transposes every matrix of a square form, in groups along its first batch axis.
///
/// # Safety
///
/// As for [`super::transpose`], and each has `matrix_bytes`, which fit [`WHOLE_SQUARE_BYTES`].
pub(super) unsafe fn transpose(crew: &Crew, form: &Form, array: Address, matrix_bytes: usize) {
    let in_row = form.batch.first().map_or(1, |axis| axis.len);
    let size = (WHOLE_SQUARE_BYTES / matrix_bytes).min(in_row);
    let groups = in_row.div_ceil(size);
    crew.share(form.matrices() / in_row * groups, SQUARES_AT_ONCE, |_, share| {
        let mut room = [MaybeUninit::<u8>::uninit(); WHOLE_SQUARE_BYTES];
        let mut trip = RoundTrip::new(crew, 1, |count| through_stack(form, count));
        for index in share {
            let first = index % groups * size;
            let group = matrix_at(form, array, index / groups * in_row + first);
            // SAFETY: the caller's promise, and each group is one thread's and fits the room.
            unsafe { trip.run(group, size.min(in_row - first), room.as_mut_ptr().cast()) };
        }
    });
}

/// For a group of `count` squares: its copy to a buffer with no gaps, and its transpose back.
fn through_stack(form: &Form, count: usize) -> [Layout; 2] {
    let Form { element_bytes, packing, rows, cols, batch } = form;
    let (side, pitch, row_bytes) = (rows.len, rows.src_stride_bytes, form.row_bytes(rows.len));
    let (stride, tight) = (batch.first().map_or(0, |axis| axis.src_stride_bytes), side * row_bytes);
    let axis =
        |len, src_stride_bytes, dst_stride_bytes| Axis { len, src_stride_bytes, dst_stride_bytes };
    let out = Layout::from_axes(
        row_bytes,
        &mut [axis(side, pitch, row_bytes as isize), axis(count, stride, tight as isize)],
    );
    let back = if packing.is_some() {
        let one = tile_layout(
            form,
            side,
            side,
            Pitches { src_bytes: row_bytes, dst_bytes: pitch.unsigned_abs() },
        );
        one.batched(count, Pitches { src_bytes: tight, dst_bytes: stride.unsigned_abs() })
    } else {
        let rows = Axis { src_stride_bytes: row_bytes as isize, ..*rows };
        Layout::from_axes(*element_bytes, &mut [rows, *cols, axis(count, tight as isize, stride)])
    };
    [out, back].map(|layout| layout.expect("it is part of a valid layout"))
}
