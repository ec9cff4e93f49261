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
    let Form { element_bytes, rows, .. } = *request.form;
    let is_wide = element_bytes >= tuning::GATHER_LEAST_ELEMENT_BYTES;
    is_wide && request.element_alignment() >= VECTOR_BYTES
        || element_bytes < VECTOR_BYTES && rows.dst_stride_bytes.unsigned_abs() > element_bytes
}

pub(super) fn plan(request: &Request) -> Result<Launch, Error> {
    let Form { element_bytes, rows, cols, .. } = request.form;
    let unit = request.element_alignment().min(VECTOR_BYTES);
    let grid = [element_bytes / unit, rows.len, cols.len.div_ceil(tuning::gather_cols(unit))];
    let kernel = Kernel::Gather(8 * unit);
    request.launch(Module::plain(kernel), &grid, kernel.threads())
}
