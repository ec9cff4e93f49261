//! Planning `kernels/gather.cuh`, which uses no shared memory.

use cornerturn::backend::Form;

use super::operation::Launch;
use super::request::Request;
use crate::catalog::Kernel;
use crate::error::Error;
use crate::hardware::VECTOR_BYTES;
use crate::module::Module;
use crate::tuning;

/// Whether to gather what no tile has taken. Boxes add nothing if each element is a long run
/// already or if the destination has no runs.
pub(super) fn suits(request: &Request) -> bool {
    let is_wide = request.form.element_bytes >= tuning::GATHER_LEAST_ELEMENT_BYTES;
    is_wide && request.element_alignment() >= VECTOR_BYTES || has_no_runs(request.form)
}

/// Whether the destination's elements are shorter than a vector, and have gaps between them.
pub(super) fn has_no_runs(form: &Form) -> bool {
    let element_bytes = form.dst_element_bytes();
    element_bytes < VECTOR_BYTES && form.rows.dst_stride_bytes.unsigned_abs() > element_bytes
}

pub(super) fn plan(request: &Request) -> Result<Launch, Error> {
    let Form { element_bytes, rows, cols, .. } = request.form;
    let unit = request.element_alignment().min(VECTOR_BYTES);
    let grid = [element_bytes / unit, rows.len, cols.len.div_ceil(tuning::gather_cols(unit))];
    let kernel = Kernel::Gather(8 * unit);
    request.launch(Module::plain(kernel), &grid, kernel.threads())
}
