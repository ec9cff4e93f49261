//! Transposing one tile to or from a copy of it, with the kernels that work between two buffers.

use crate::axis::Axis;
use crate::cpu::convert::Factor;
use crate::cpu::kernel::Kernel;
use crate::cpu::runner::Supported;
use crate::cpu::threads::WorkerSet;
use crate::cpu::tuning::Thresholds;
use crate::form::Form;
use crate::layout::Pitches;
use crate::packing::Packing;

/// The form of a tile that is not empty, and whose pitches have room for its rows.
///
/// A tile of a valid array needs none of the checks that a `Layout` makes, so this cannot fail.
pub(super) fn tile_form(
    [rows, cols]: [usize; 2],
    element_bytes: usize,
    packing: Option<Packing>,
    pitches: Pitches,
) -> Form {
    let along_row = if packing.is_some() { 0 } else { element_bytes as isize };
    let (src_pitch, dst_pitch) = (pitches.src_bytes as isize, pitches.dst_bytes as isize);
    let rows = Axis { len: rows, src_stride_bytes: src_pitch, dst_stride_bytes: along_row };
    let cols = Axis { len: cols, src_stride_bytes: along_row, dst_stride_bytes: dst_pitch };
    match packing {
        None => Form::normalise(element_bytes, &mut [rows, cols]),
        Some(_) => Form { element_bytes, packing, rows, cols, ..Form::EMPTY },
    }
}

/// Transposes a tile on this thread, without allocating. Tiles fit the cache, and at that size only
/// packed ones use the staging buffer.
///
/// # Safety
///
/// The form is from [`tile_form`]. This thread alone may read its elements at `src` and write them
/// at `dst`, and the two do not overlap.
pub(super) unsafe fn transpose_tile(
    level: Supported,
    form: &Form,
    src: *const u8,
    dst: *mut u8,
    staging: &mut [u8],
) {
    let kernel = Kernel::choose(form, level, &Thresholds::TUNED);
    // SAFETY: the kernel was just chosen for the form, which is not empty and suits both addresses.
    unsafe { kernel.run(level, form, src, dst, Factor::NONE, WorkerSet::Alone(staging)) }
}
