//! Planning the gather kernels.

use cornerturn::backend::Form;

use super::Launch;
use super::request::Request;
use crate::catalog::{CHUNK_BYTES, Kernel, Module};
use crate::{Error, tuning};

/// Whether shared memory would add nothing: elements are runs already, or the destination has none.
pub(super) fn suits(request: &Request) -> bool {
    let Form { element_bytes, packing, rows, .. } = *request.form;
    let is_wide = element_bytes >= tuning::GATHER_LEAST_ELEMENT_BYTES;
    packing.is_some()
        || is_wide && request.element_alignment() >= CHUNK_BYTES
        || element_bytes < CHUNK_BYTES && rows.dst_stride_bytes.unsigned_abs() > element_bytes
}

pub(super) fn plan(request: &Request) -> Result<Launch, Error> {
    let Form { element_bytes, packing, rows, cols, .. } = request.form;
    let (bits, digits) = if let Some(packing) = packing {
        (packing.bits(), [packing.row_bytes(rows.len), cols.len, 1])
    } else {
        let unit = request.element_alignment().min(CHUNK_BYTES);
        (8 * unit, [element_bytes / unit, rows.len, cols.len.div_ceil(tuning::gather_cols(unit))])
    };
    let kernel = Kernel::Gather(bits);
    request.launch(Module::plain(kernel), &digits, kernel.threads())
}
