//! Planning `kernels/gather.cuh` and `kernels/packed_gather.cuh`, which use no shared memory.

use cornerturn::backend::Form;

use super::operation::Launch;
use super::request::Request;
use crate::catalog::Kernel;
use crate::error::Error;
use crate::hardware::VECTOR_BYTES;
use crate::module::Module;
use crate::tuning;

/// Whether to gather what no strip or tile has taken. Boxes cannot move packed elements, and add
/// nothing if each element is a long run already or if the destination has no runs.
pub(super) fn suits(request: &Request) -> bool {
    let Form { element_bytes, packing, rows, .. } = *request.form;
    let is_wide = element_bytes >= tuning::GATHER_LEAST_ELEMENT_BYTES;
    packing.is_some()
        || is_wide && request.element_alignment() >= VECTOR_BYTES
        || element_bytes < VECTOR_BYTES && rows.dst_stride_bytes.unsigned_abs() > element_bytes
}

pub(super) fn plan(request: &Request) -> Result<Launch, Error> {
    let Form { element_bytes, packing, rows, cols, .. } = request.form;
    let (bits, grid) = if let Some(packing) = packing {
        (packing.bits(), [packing.row_bytes(rows.len), cols.len, 1])
    } else {
        let unit = request.element_alignment().min(VECTOR_BYTES);
        (8 * unit, [element_bytes / unit, rows.len, cols.len.div_ceil(tuning::gather_cols(unit))])
    };
    let kernel = Kernel::Gather(bits);
    request.launch(Module::plain(kernel), &grid, kernel.threads())
}
