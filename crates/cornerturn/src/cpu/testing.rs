//! Running a conformance case on one kernel, for the kernels' own tests.
//!
//! The cases come from a crate that depends on this one. Unit tests are compiled as a second copy
//! of this crate, whose `Layout` is another type, so a case's layout is built again here.

use cornerturn_conformance::{Case, cornerturn as original};

use crate::axis::Axis;
use crate::layout::{Layout, Pitches};
use crate::packing::{BitOrder, Packing};

/// The layout of a case, as this copy of the crate knows it.
pub(super) fn layout_of(case: &Case) -> Layout {
    let form = original::backend::form(case.layout());
    let axis = |axis: &original::backend::Axis| Axis {
        len: axis.len,
        src_stride_bytes: axis.src_stride_bytes,
        dst_stride_bytes: axis.dst_stride_bytes,
    };
    let Some(packing) = form.packing else {
        let mut axes: Vec<Axis> = form.axes().map(axis).collect();
        return Layout::from_axes(form.element_bytes, &mut axes).unwrap();
    };
    let order = match packing.bit_order() {
        original::BitOrder::MsbFirst => BitOrder::MsbFirst,
        original::BitOrder::LsbFirst => BitOrder::LsbFirst,
    };
    let packing = Packing::new(packing.bits(), order, packing.word_bits()).unwrap();
    let pitches = |src: isize, dst: isize| Pitches {
        src_bytes: src.unsigned_abs(),
        dst_bytes: dst.unsigned_abs(),
    };
    let row_pitches = pitches(form.rows.src_stride_bytes, form.cols.dst_stride_bytes);
    let one = Layout::packed_pitched(form.rows.len, form.cols.len, packing, row_pitches);
    let all = form.batch.iter().try_fold(one.unwrap(), |layout, axis| {
        layout.batched(axis.len, pitches(axis.src_stride_bytes, axis.dst_stride_bytes))
    });
    all.unwrap()
}

/// Has `transpose` move the source of a case to its destination, and panics unless the result is
/// right. It is given the lowest address of two buffers that span the case's layout.
pub(super) fn check(case: &Case, kernel: &str, transpose: impl FnOnce(*const u8, *mut u8)) {
    let outcome = case.run(|src, dst| {
        transpose(src.as_ptr(), dst.as_mut_ptr());
        Ok::<(), original::Error>(())
    });
    outcome.unwrap_or_else(|failure| panic!("{kernel}: {case}: {failure}"));
}
