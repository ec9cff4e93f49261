//! Planning the tile kernel.

use cornerturn::backend::{Axis, Form};

use super::Launch;
use super::request::{Request, alignment};
use crate::catalog::{
    CHUNK_BYTES, Fit, Kernel, Outline, SECTOR_BYTES, TILE_BITS, WIDE_FETCH_BYTES,
};
use crate::{Error, tuning};

/// What a thread of a tile kernel loads of a row.
fn unit_bytes(element_bits: usize) -> usize {
    if element_bits == 24 { 12 } else { element_bits.saturating_mul(4).min(CHUNK_BYTES) }
}

/// Where a unit must start.
fn unit_alignment(element_bits: usize) -> usize {
    1 << unit_bytes(element_bits).trailing_zeros()
}

/// The columns that a tile loads only for its neighbour's sake: a unit, or a whole 64-bit word if
/// that is more.
pub(super) fn lent_cols(element_bits: usize, fit: Fit) -> usize {
    let shifts = matches!(fit, Fit::Shifted | Fit::Ragged);
    if shifts { 8 * unit_bytes(element_bits).max(8) / element_bits } else { 0 }
}

pub(super) fn suit(request: &Request) -> bool {
    let form = request.form;
    let Form { packing, rows, cols, .. } = form;
    let worthwhile = match packing {
        Some(_) => {
            form.row_bytes(rows.len.min(cols.len)) >= tuning::PACKED_TILE_LEAST_ROW_BYTES
                && request.matrix_bytes() >= tuning::PACKED_BLOCK_LEAST_BYTES
        }
        None => form.is_pitched() && TILE_BITS.contains(&form.element_bits()) && are_full(request),
    };
    worthwhile && rows.src_stride_bytes.unsigned_abs() >= unit_bytes(form.element_bits())
}

/// Whether the tiles at the edges leave the average one full enough.
fn are_full(request: &Request) -> bool {
    let Form { element_bytes, rows, cols, .. } = *request.form;
    if request.form.bytes() < tuning::TILE_FILL_FROM_BYTES {
        return rows.len.min(cols.len) * element_bytes >= tuning::TILE_LEAST_ROW_BYTES;
    }
    let Grid { down, across, own_rows, own_cols, .. } = Grid::of(request);
    let room = (own_rows * own_cols) as f64 * down as f64 * across as f64;
    rows.len as f64 * cols.len as f64 >= tuning::tile_least_fill(element_bytes) * room
}

/// Whether the source's rows fill most of a narrow tile.
pub(super) fn are_narrow_and_full(request: &Request) -> bool {
    let Grid { outline, own_cols, .. } = Grid::of(request);
    outline == Outline::Narrow
        && request.form.cols.len as f64 >= tuning::NARROW_TILE_LEAST_FILL * own_cols as f64
}

/// The tiles of one matrix.
struct Grid {
    fit: Fit,
    outline: Outline,
    down: usize,
    across: usize,
    /// The rows and columns of a full one.
    own_rows: usize,
    own_cols: usize,
}

impl Grid {
    fn of(request: &Request) -> Grid {
        let (form, bits) = (request.form, request.form.element_bits());
        let Form { rows, cols, batch, .. } = form;
        let dst_row_strides = || batch.iter().chain([cols]).map(|axis| axis.dst_stride_bytes);
        // Destination rows start at the first one's skew, plus multiples of this grain.
        let grain = alignment(SECTOR_BYTES as u64, dst_row_strides());
        let most_skew = request.dst as usize % grain + SECTOR_BYTES - grain;
        let (fit, most_skew) = if request.src_row_alignment() < unit_alignment(bits) {
            (Fit::Shifted, most_skew)
        } else if most_skew == 0 {
            (Fit::Aligned, 0)
        } else {
            (Fit::Skewed, most_skew)
        };
        let own_cols = |outline| tuning::tile_size(bits, fit, outline).cols - lent_cols(bits, fit);
        let outline = if bits == 1 && cols.len <= own_cols(Outline::Narrow) {
            Outline::Narrow
        } else {
            Outline::Broad
        };

        let (size, own_cols) = (tuning::tile_size(bits, fit, outline), own_cols(outline));
        let down = (form.row_bytes(rows.len) + most_skew).div_ceil(size.rows * bits / 8);
        Grid {
            fit,
            outline,
            down,
            across: cols.len.div_ceil(own_cols),
            own_rows: size.rows,
            own_cols,
        }
    }
}

pub(super) fn plan(request: &Request) -> Result<Launch, Error> {
    let (Grid { fit, outline, down, across, .. }, bits) =
        (Grid::of(request), request.form.element_bits());
    let size = tuning::tile_size(bits, fit, outline);
    let run_bytes = size.cols * bits / 8;
    // Tiles that share 256-byte blocks run side by side in groups, or else close in panels.
    let on_blocks = request.src_row_alignment() >= WIDE_FETCH_BYTES;
    let grouped = on_blocks && run_bytes < tuning::SHORT_RUN_BYTES;
    let straddles = !(grouped || on_blocks && run_bytes.is_multiple_of(WIDE_FETCH_BYTES));
    let group = if grouped { across.min(WIDE_FETCH_BYTES / run_bytes) } else { 1 };
    let fetched_bytes = size.rows * run_bytes.max(tuning::SHORT_RUN_BYTES);
    let panels = if straddles { request.panels(down, across, fetched_bytes) } else { 1 };

    let wide = (straddles || grouped) && (outline == Outline::Broad || fit != Fit::Aligned);
    let module = request.module_for_rows(Kernel::Tile(bits, fit, outline), wide);
    let stack = if straddles { 1 } else { stack(request.form) };
    let digits = [down.div_ceil(panels), across.div_ceil(group), panels, group, stack];
    // A stack's matrices are among those of the batch, and must not count twice.
    request.launch(module, &digits, stack)
}

/// The matrices whose tiles are taken in turn, so that the destination is written in order: those
/// along an axis that is denser there than the columns are.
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
    use crate::launch::tests::H100;

    #[test]
    fn tall_matrices_are_walked_in_panels() {
        let digits = |rows, cols| {
            let layout = Layout::matrix(rows, cols, 4).unwrap();
            plan(&Request::new(&H100, &layout, 0, 0)).unwrap().params.digits()
        };
        assert_eq!(digits(64_000, 640), [1000, 10, 1, 1, 1]);
        assert_eq!(digits(6_400, 644), [100, 11, 1, 1, 1]);
        assert_eq!(digits(64_000, 644), [1, 11, 1000, 1, 1]);
        assert_eq!(digits(64_000, 64_004), [250, 1001, 4, 1, 1]);
    }

    #[test]
    fn matrices_that_interleave_in_the_destination_are_stacked() {
        let digits = |shape: [usize; 3], axes: [usize; 3]| {
            let layout = Layout::permuted(&shape, &axes, 4).unwrap();
            plan(&Request::new(&H100, &layout, 0, 0)).unwrap().params.digits()
        };
        assert_eq!(digits([128, 7, 192], [2, 1, 0]), [2, 3, 1, 1, 7]);
        assert_eq!(digits([7, 128, 192], [0, 2, 1]), [2, 3, 1, 1, 1]);
        // Tiles that share blocks of the source stay together.
        assert_eq!(digits([128, 7, 188], [2, 1, 0]), [2, 3, 1, 1, 1]);
    }
}
