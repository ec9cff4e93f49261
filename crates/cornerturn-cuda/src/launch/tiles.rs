//! Planning the tile kernel, `kernels/tile.cuh`, for packed elements and the common widths, and
//! its converting form.
//!
//! That file pictures a tile and its halo. A *span* is the aligned [`WIDE_FETCH_BYTES`] that a wide
//! fetch brings into L2.

use cornerturn::Packing;
use cornerturn::backend::{Axis, Form};

use super::operation::Launch;
use super::request::{Request, alignment};
use crate::catalog::{Fit, Kernel, Outline, TILE_BITS};
use crate::error::Error;
use crate::hardware::{SECTOR_BYTES, VECTOR_BYTES, WIDE_FETCH_BYTES};
use crate::tuning::{self, BlockTile};
use crate::widths::Widths;

/// The unit: how much of a row one thread loads. It is 32 elements or a vector, whichever is less.
/// Elements of three bytes do not divide a vector, so their unit is four of them.
fn unit_bytes(element_bits: usize) -> usize {
    if element_bits == 24 { 12 } else { (element_bits.saturating_mul(32) / 8).min(VECTOR_BYTES) }
}

/// The alignment that the load of a unit needs.
fn unit_alignment(element_bits: usize) -> usize {
    1 << unit_bytes(element_bits).trailing_zeros()
}

/// The columns at the right of a tile that are loaded but not stored.
///
/// Where source rows do not start on units, each thread loads an aligned unit and borrows the rest
/// of its own from the thread on its right, so the last thread only lends. For packed elements that
/// is at least a word, because the position mask moves elements within their word.
pub(super) fn lent_cols(form: &Form, fit: Fit) -> usize {
    let (bits, shifts) = (form.element_bits(), matches!(fit, Fit::Shifted | Fit::Ragged));
    let word_bits = form.packing.map_or(0, Packing::word_bits);
    if shifts { (8 * unit_bytes(bits)).max(word_bits) / bits } else { 0 }
}

/// The launch of the tile kernel, if that suits.
pub(super) fn plan_if_suited(request: &Request) -> Option<Result<Launch, Error>> {
    let plan = |request: &Request| suit(request).then(|| plan(request));
    if !reverses_cols(request.form) {
        return plan(request);
    }
    let Axis { len, src_stride_bytes, dst_stride_bytes } = request.form.cols;
    let last = |first: u64, stride: isize| first.wrapping_add((stride * (len - 1) as isize) as u64);
    let cols =
        Axis { len, src_stride_bytes: -src_stride_bytes, dst_stride_bytes: -dst_stride_bytes };
    plan(&Request {
        form: &Form { cols, ..request.form.clone() },
        src: last(request.src, src_stride_bytes),
        dst: last(request.dst, dst_stride_bytes),
        ..*request
    })
}

/// The kernel reads source rows only forwards, but writes destination rows in either order, so
/// reversed columns are walked from their other end.
pub(super) fn reverses_cols(form: &Form) -> bool {
    form.cols.src_stride_bytes < 0
}

/// The width of an element in the destination.
fn dst_bits(form: &Form) -> usize {
    form.conversion.map_or(form.element_bits(), |conversion| 8 * conversion.to.bytes())
}

/// Whether the tile kernel can take the request, and is the fastest for it.
fn suit(request: &Request) -> bool {
    let form = request.form;
    let Form { packing, rows, cols, .. } = form;
    let worthwhile = match packing {
        Some(_) => form.row_bytes(rows.len.min(cols.len)) >= tuning::PACKED_TILE_LEAST_ROW_BYTES,
        None => form.is_pitched() && TILE_BITS.contains(&form.element_bits()) && are_full(request),
    };
    // A load may reach up to a unit beyond its row. With rows at least that far apart, only the
    // first and the last can reach outside the buffer, and the kernel takes care with just those.
    worthwhile && rows.src_stride_bytes.unsigned_abs() >= unit_bytes(form.element_bits())
}

/// Whether the tiles at the edges leave the average one full enough. A small array only needs rows
/// of some length, because planning the box kernel would cost more than empty tiles do.
fn are_full(request: &Request) -> bool {
    let Form { element_bytes, rows, cols, .. } = *request.form;
    if request.form.bytes() < tuning::TILE_FULLNESS_FROM_BYTES {
        return rows.len.min(cols.len) * element_bytes >= tuning::TILE_LEAST_ROW_BYTES;
    }
    if shares_sectors_late(request) || converts_short_skewed_rows(request) {
        return false;
    }
    let TileGrid { size, down, across, own_cols, .. } = TileGrid::of(request);
    let least = match &request.form.conversion {
        Some(conversion) => tuning::convert_tile_least_fullness(Widths::of(conversion)),
        None => tuning::tile_least_fullness(element_bytes),
    };
    let room = (size.rows * own_cols) as f64 * down as f64 * across as f64;
    rows.len as f64 * cols.len as f64 >= least * room
}

fn converts_short_skewed_rows(request: &Request) -> bool {
    let row_bytes = request.form.rows.len * request.form.dst_element_bytes();
    request.form.conversion.is_some()
        && request.dst_row_alignment() < SECTOR_BYTES
        && row_bytes < tuning::CONVERT_TILE_LEAST_SKEWED_ROW_BYTES
}

/// Whether short destination rows share sectors with those of the next matrix, and a matrix is so
/// large that L2 has written back one part of such a sector before the other comes.
fn shares_sectors_late(request: &Request) -> bool {
    let row_bytes = request.form.rows.len * request.form.dst_element_bytes();
    stack(request.form) > 1
        && request.dst_row_alignment() < SECTOR_BYTES
        && row_bytes < tuning::TILE_LEAST_INTERLEAVED_ROW_BYTES
        && request.matrix_bytes() > request.hardware.l2_bytes / tuning::L2_REUSE_DIVISOR / 4
}

/// Whether the source's rows fill most of a narrow tile.
pub(super) fn are_narrow_and_full(request: &Request) -> bool {
    let TileGrid { outline, own_cols, .. } = TileGrid::of(request);
    outline == Outline::Narrow
        && request.form.cols.len as f64 >= tuning::NARROW_TILE_LEAST_FULLNESS * own_cols as f64
}

/// The tiles that cover one matrix.
pub(super) struct TileGrid {
    kernel: Kernel,
    size: BlockTile,
    pub(super) fit: Fit,
    outline: Outline,
    pub(super) down: usize,
    pub(super) across: usize,
    /// The columns that a whole tile stores, which leaves out the lent ones.
    own_cols: usize,
}

impl TileGrid {
    pub(super) fn of(request: &Request) -> TileGrid {
        let (form, bits) = (request.form, request.form.element_bits());
        let Form { rows, cols, batch, .. } = form;
        let dst_row_strides = || batch.iter().chain([cols]).map(|axis| axis.dst_stride_bytes);
        // A destination row starts a multiple of `grain` after the first, which bounds how far into
        // a sector any of them can start.
        let grain = alignment(SECTOR_BYTES as u64, dst_row_strides());
        let most_skew = request.dst as usize % grain + SECTOR_BYTES - grain;
        let widths = form.conversion.as_ref().map(Widths::of);
        let fit = match widths {
            _ if request.src_row_alignment() < unit_alignment(bits) => Fit::Shifted,
            Some(widths) if most_skew > 0 || !widths.has_aligned_tiles() => Fit::Shifted,
            _ if most_skew > 0 => Fit::Skewed,
            _ => Fit::Aligned,
        };
        let narrow_cols = tuning::tile_size(bits, fit, Outline::Narrow).cols - lent_cols(form, fit);
        let is_narrow = bits == 1 && cols.len <= narrow_cols;
        let outline = if is_narrow { Outline::Narrow } else { Outline::Broad };
        let (kernel, size) = match widths {
            Some(widths) => {
                (Kernel::ConvertTile(widths, fit), tuning::convert_tile_size(widths, fit))
            }
            None => (Kernel::Tile(bits, fit, outline), tuning::tile_size(bits, fit, outline)),
        };

        let dst_row_bytes =
            form.row_bytes(rows.len) / form.element_bytes * form.dst_element_bytes();
        let down = (dst_row_bytes + most_skew).div_ceil(size.rows * dst_bits(form) / 8);
        let own_cols = size.cols - lent_cols(form, fit);
        TileGrid { kernel, size, fit, outline, down, across: cols.len.div_ceil(own_cols), own_cols }
    }
}

fn plan(request: &Request) -> Result<Launch, Error> {
    let TileGrid { kernel, size, fit, outline, down, across, .. } = TileGrid::of(request);
    let bits = request.form.element_bits();
    let run_bytes = size.cols * bits / 8;
    // Neighbouring tiles that share a span of the source should run at about the same time, so that
    // it is fetched once. If rows start on spans, the few tiles of each span form a group and run
    // side by side. If not, every tile straddles spans, and bands keep neighbours close.
    let on_spans = request.src_row_alignment() >= WIDE_FETCH_BYTES;
    let grouped = on_spans && run_bytes < tuning::SHORT_RUN_BYTES;
    let has_whole_spans =
        on_spans && fit != Fit::Shifted && run_bytes.is_multiple_of(WIDE_FETCH_BYTES);
    let straddles = !grouped && !has_whole_spans;
    let group = if grouped { across.min(WIDE_FETCH_BYTES / run_bytes) } else { 1 };
    // However short its runs, a tile fetches at least this much of each row into L2. What it
    // writes passes through L2 too, and counts instead if that is more.
    let written_bytes = size.cols * dst_bits(request.form) / 8;
    // Bits have a halo so tall that it counts too.
    let halo_rows = if bits == 1 && fit != Fit::Aligned { 8 * SECTOR_BYTES } else { 0 };
    let fetched_bytes =
        (size.rows + halo_rows) * run_bytes.max(written_bytes).max(tuning::SHORT_RUN_BYTES);
    let bands = if straddles { request.bands(down, across, fetched_bytes) } else { 1 };

    // Fetching whole spans pays if another tile wants the rest. A narrow tile has no neighbour
    // across, and if it is aligned it uses all of every sector that it touches.
    let shares_spans = (straddles || grouped) && (outline == Outline::Broad || fit != Fit::Aligned);
    let module = request.module_for_rows(kernel, shares_spans);
    let stack = if straddles { 1 } else { stack(request.form) };
    // The coordinates of a block: the tile down its band, the group across, the band, the tile
    // within its group, and the matrix within its stack.
    let grid = [down.div_ceil(bands), across.div_ceil(group), bands, group, stack];
    // `launch` multiplies the grid by the whole batch, which would count a stack's matrices twice.
    // Its last argument divides them out again.
    request.launch(module, &grid, stack)
}

/// How many matrices form a stack. If the rows of several matrices alternate in the destination,
/// taking a tile of each in turn writes it in order. The batch's first axis is the destination's
/// densest, and a packed batch never interleaves.
fn stack(form: &Form) -> usize {
    let is_denser = |axis: &&Axis| axis.dst_stride_bytes < form.cols.dst_stride_bytes;
    form.batch
        .first()
        .filter(is_denser)
        .filter(|_| form.packing.is_none())
        .map_or(1, |axis| axis.len)
}

#[cfg(test)]
mod tests {
    use cornerturn::Layout;

    use super::*;
    use crate::hardware::H100;

    #[test]
    fn tall_matrices_are_walked_in_bands() {
        let grid = |rows, cols| {
            let layout = Layout::matrix(rows, cols, 4).unwrap();
            plan(&Request::new(&H100, &layout, 0, 0)).unwrap().params.grid()
        };
        assert_eq!(grid(64_000, 640), [1000, 10, 1, 1, 1]);
        assert_eq!(grid(6_400, 644), [100, 11, 1, 1, 1]);
        assert_eq!(grid(64_000, 644), [1, 11, 1000, 1, 1]);
        assert_eq!(grid(64_000, 64_004), [250, 1001, 4, 1, 1]);
    }

    #[test]
    fn matrices_that_interleave_in_the_destination_are_stacked() {
        let grid = |shape: [usize; 3], axes: [usize; 3]| {
            let layout = Layout::permuted(&shape, &axes, 4).unwrap();
            plan(&Request::new(&H100, &layout, 0, 0)).unwrap().params.grid()
        };
        assert_eq!(grid([128, 7, 192], [2, 1, 0]), [2, 3, 1, 1, 7]);
        assert_eq!(grid([7, 128, 192], [0, 2, 1]), [2, 3, 1, 1, 1]);
        // Tiles that share spans of the source stay together.
        assert_eq!(grid([128, 7, 188], [2, 1, 0]), [2, 3, 1, 1, 1]);
    }
}
