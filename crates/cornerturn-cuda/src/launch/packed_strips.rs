//! Planning the strip kernel, for packed matrices with a few long rows.
//! `kernels/packed_strip_shape.cuh` has the picture, and explains units and groups.

use cornerturn::backend::Form;

use super::operation::Launch;
use super::request::Request;
use crate::catalog::Kernel;
use crate::error::Error;
use crate::hardware::{DWORD_BYTES, SECTOR_BYTES, WARP};
use crate::tuning;

/// The elements across a micro-tile. Each column is a byte, so this is also its size.
const MICRO_TILE_COLS: usize = 32;

/// How much of a source row one thread loads.
fn unit_bytes(form: &Form) -> usize {
    MICRO_TILE_COLS * form.element_bits() / 8
}

/// Whether the elements are packed, the destination's rows are short enough for strips to be faster
/// than tiles, and the source's are far enough apart.
pub(super) fn suit(request: &Request) -> bool {
    let form @ Form { packing, rows, cols, .. } = request.form;
    let row_bytes = form.row_bytes(rows.len);
    let has_gaps = cols.dst_stride_bytes != row_bytes as isize;
    let is_sectors = (request.dst_row_alignment() | row_bytes).is_multiple_of(SECTOR_BYTES);
    packing.is_some()
        && row_bytes <= tuning::strip_most_row_bytes(is_sectors, has_gaps)
        && rows.src_stride_bytes.unsigned_abs() >= 2 * unit_bytes(form)
}

pub(super) fn plan(request: &Request) -> Result<Launch, Error> {
    let form @ Form { rows, cols, .. } = request.form;
    let (kernel, unit_bytes) = (Kernel::Strips(form.element_bits()), unit_bytes(form));
    let dst_row_bytes = form.row_bytes(rows.len);
    // If rows start within units, the last thread of a row and of a warp only lends its bytes.
    let lent = usize::from(request.src_row_alignment() < unit_bytes);
    let rounds = tuning::STRIP_LOADED_DWORDS * DWORD_BYTES / MICRO_TILE_COLS;
    let micro_tiles = rounds * (kernel.threads() / WARP) * (WARP - lent);
    // `needed` is the units across a matrix, and `most` is how many of them a block can load. Its
    // shared memory has room for the group of each, with a spare dword.
    let needed = form.row_bytes(cols.len).div_ceil(unit_bytes);
    let most = micro_tiles / dst_row_bytes - lent;
    // A strip is whole sectors of the long rows where it can be. It is always whole 64-bit words,
    // so that the position mask never moves an element into another strip.
    let sector = SECTOR_BYTES / unit_bytes;
    let step = if lent == 0 && most >= sector { sector } else { 2 };
    let units = if needed <= most { needed } else { most - most % step };
    // The second axis of the grid only carries a size, so the last argument divides it out again.
    request.launch(request.module_for_rows(kernel, true), &[needed.div_ceil(units), units], units)
}
