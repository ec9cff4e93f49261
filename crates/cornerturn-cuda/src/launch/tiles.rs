//! Planning the tile kernel.

use cornerturn::internal::Form;

use super::Launch;
use super::request::{Request, alignment};
use crate::catalog::{CHUNK_BYTES, Fit, Kernel, Outline, SECTOR_BYTES, WIDE_FETCH_BYTES};
use crate::{Error, tuning};

/// What a thread of a tile kernel loads at once.
fn unit_bytes(element_bits: usize) -> usize {
    element_bits.saturating_mul(4).min(CHUNK_BYTES)
}

/// The columns that a tile loads only for its neighbour's sake: a unit, or a whole 64-bit word if
/// that is more.
pub(super) fn lent_cols(element_bits: usize, fit: Fit) -> usize {
    let shifts = matches!(fit, Fit::Shifted | Fit::Ragged);
    if shifts { 8 * unit_bytes(element_bits).max(8) / element_bits } else { 0 }
}

pub(super) fn suit(request: &Request) -> bool {
    let form = request.form;
    let Form { element_bytes, packing, rows, cols, .. } = form;
    let worthwhile = match packing {
        Some(_) => form.row_bytes(rows.len.min(cols.len)) >= tuning::PACKED_TILE_LEAST_ROW_BYTES,
        None => {
            form.is_pitched() && CHUNK_BYTES.is_multiple_of(*element_bytes) && are_full(request)
        }
    };
    worthwhile && rows.src_stride_bytes.unsigned_abs() >= unit_bytes(form.element_bits())
}

/// Whether the tiles at the edges leave the average one full enough.
fn are_full(request: &Request) -> bool {
    let Form { element_bytes, rows, cols, .. } = *request.form;
    if request.form.bytes() < tuning::TILE_FILL_FROM_BYTES {
        return rows.len.min(cols.len) * element_bytes >= tuning::TILE_LEAST_ROW_BYTES;
    }
    let Grid { down, across, size, .. } = Grid::of(request);
    let room = size as f64 * down as f64 * across as f64;
    rows.len as f64 * cols.len as f64 >= tuning::tile_least_fill(element_bytes) * room
}

/// The tiles of one matrix.
struct Grid {
    fit: Fit,
    outline: Outline,
    down: usize,
    across: usize,
    /// The elements of a full one.
    size: usize,
}

impl Grid {
    fn of(request: &Request) -> Grid {
        let (form, bits) = (request.form, request.form.element_bits());
        let Form { rows, cols, batch, .. } = form;
        let dst_row_strides = || batch.iter().chain([cols]).map(|axis| axis.dst_stride_bytes);
        // Destination rows start at the first one's skew, plus multiples of this grain.
        let grain = alignment(SECTOR_BYTES as u64, dst_row_strides());
        let most_skew = request.dst as usize % grain + SECTOR_BYTES - grain;
        let skinny = |len| bits == 1 && form.row_bytes(len) <= CHUNK_BYTES;
        let (fit, outline, most_skew) = if request.src_row_alignment() < unit_bytes(bits) {
            (Fit::Shifted, Outline::Broad, most_skew)
        } else if skinny(rows.len) && alignment(request.dst, dst_row_strides()) >= CHUNK_BYTES {
            (Fit::Aligned, Outline::Flat, 0)
        } else if most_skew > 0 {
            (Fit::Skewed, Outline::Broad, most_skew)
        } else {
            (Fit::Aligned, if skinny(cols.len) { Outline::Narrow } else { Outline::Broad }, 0)
        };

        let size = tuning::tile_size(bits, fit, outline);
        let own_cols = size.cols - lent_cols(bits, fit);
        let down = (form.row_bytes(rows.len) + most_skew).div_ceil(size.rows * bits / 8);
        Grid { fit, outline, down, across: cols.len.div_ceil(own_cols), size: size.rows * own_cols }
    }
}

pub(super) fn plan(request: &Request) -> Result<Launch, Error> {
    let (Grid { fit, outline, down, across, .. }, bits) =
        (Grid::of(request), request.form.element_bits());
    let size = tuning::tile_size(bits, fit, outline);
    let run_bytes = size.cols * bits / 8;
    let straddles = request.src_row_alignment() < WIDE_FETCH_BYTES;
    let grouped = !straddles && run_bytes < tuning::SHORT_RUN_BYTES;
    let group = if grouped { across.min(WIDE_FETCH_BYTES / run_bytes) } else { 1 };
    let fetched_bytes = size.rows * run_bytes.max(tuning::SHORT_RUN_BYTES);
    let panels = if straddles { request.panels(down, across, fetched_bytes) } else { 1 };

    let wide = (straddles || grouped) && outline == Outline::Broad;
    let module = request.module_for_rows(Kernel::Tile(bits, fit, outline), wide);
    request.launch(module, [down.div_ceil(panels), across.div_ceil(group), panels, group], 1)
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
        assert_eq!(digits(64_000, 640), [1000, 10, 1, 1]);
        assert_eq!(digits(6_400, 644), [100, 11, 1, 1]);
        assert_eq!(digits(64_000, 644), [1, 11, 1000, 1]);
        assert_eq!(digits(64_000, 64_004), [250, 1001, 4, 1]);
    }
}
