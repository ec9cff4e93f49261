//! Planning the kernels for squares in place.

use cornerturn::Layout;
use cornerturn::backend::Form;

use super::small::within_boxes;
use crate::catalog::{Fit, Kernel, slice_unit};
use crate::error::Error;
use crate::hardware::{Hardware, VECTOR_BYTES, WARP, WIDE_FETCH_BYTES};
use crate::launch::boxes::BoxSpace;
use crate::launch::operation::{Launch, Operation};
use crate::launch::request::Request;
use crate::launch::{packed_boxes, tiles};
use crate::module::Module;
use crate::tuning;

pub(super) fn plan(
    hardware: &Hardware,
    layout: &Layout,
    array: u64,
) -> Result<Vec<Operation>, Error> {
    let request = &Request::new(hardware, layout, array, array);
    let (form, bits) = (request.form, request.form.element_bits());
    let is_aligned = request.src_row_alignment() >= VECTOR_BYTES;
    let has_tiles = is_aligned && VECTOR_BYTES.is_multiple_of(form.element_bytes);
    let launch = if form.packing.is_some() {
        if packed_boxes::hold_matrices(request) {
            packed_boxes::plan(request)
        } else {
            swap_tiles(request, if is_aligned { Fit::Aligned } else { Fit::Ragged })
        }
    } else if has_tiles && form.rows.len >= tuning::swap_tile_size(bits, Fit::Aligned).cols {
        swap_tiles(request, Fit::Aligned)
    } else if let Some(launches) = within_boxes(hardware, layout, array)? {
        return Ok(launches);
    } else if form.element_bytes < tuning::SWAP_ELEMENTS_FROM_BYTES {
        swap_boxes(request)
    } else {
        swap_elements(request)
    };
    Ok(vec![Operation::Launch(launch?)])
}

/// The grid of `kernels/pairs.cuh`, for tiles with this side in groups of this many each way.
fn pair_grid(form: &Form, side: usize, group: usize) -> [usize; 4] {
    let groups = form.rows.len.div_ceil(side * group);
    [groups / 2 + 1, groups, group, group]
}

/// Whether neighbouring tiles with this side share spans, and so gain from wide fetches.
fn shares_spans(request: &Request, side: usize) -> bool {
    request.src_row_alignment() < WIDE_FETCH_BYTES
        || !request.form.row_bytes(side).is_multiple_of(WIDE_FETCH_BYTES)
}

fn swap_tiles(request: &Request, fit: Fit) -> Result<Launch, Error> {
    let bits = request.form.element_bits();
    let side = tuning::swap_tile_size(bits, fit).cols - tiles::lent_cols(request.form, fit);
    let module = request.module_for_rows(Kernel::SwapTiles(bits, fit), shares_spans(request, side));
    let tiles = request.form.rows.len / side;
    let group = tuning::swap_group_side(request.form.row_bytes(side), fit, tiles);
    request.launch(module, &pair_grid(request.form, side, group), 1)
}

fn swap_boxes(request: &Request) -> Result<Launch, Error> {
    let kernel = Kernel::SwapBoxes(BoxSpace::unit_bytes(request));
    let space = BoxSpace::new(request, kernel);
    let (choice, side) = space.square(
        request.form.rows.len,
        request.form.element_bytes,
        request.src_row_alignment(),
    );
    let module = request.module_for_rows(kernel, shares_spans(request, side));
    let mut launch = request.launch(module, &pair_grid(request.form, side, 1), 1)?;
    launch.params.shape = space.shape(request, &choice, [None; 2]);
    Ok(launch)
}

fn swap_elements(request: &Request) -> Result<Launch, Error> {
    let (side, kernel) =
        (request.form.rows.len, Kernel::SwapElements(slice_unit(request.element_alignment())));
    let slices = request.form.element_bytes.div_ceil(WARP * VECTOR_BYTES);
    request.launch(Module::plain(kernel), &[slices, side / 2, side], kernel.threads() / WARP)
}
