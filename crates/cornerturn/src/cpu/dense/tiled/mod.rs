//! The kernel for short sides, odd widths and many axes: small tiles, through a buffer.
//!
//! ```text
//!   source          fill         buffer         drain        destination
//!
//!  x0 y0 z0      transposes     x0 x1 x2       copies
//!  x1 y1 z1  -->  within   -->  y0 y1 y2  -->  whole   -->   runs as long as the
//!  x2 y2 z2      the cache      z0 z1 z2       lines         tiles that continue them
//! ```
//!
//! `grid` cuts the tiles. The buffer holds a tile just as the destination will, so a `fill` needs
//! no care for alignment, and small matrices can do without the buffer. There are two buffers:
//! while one is filled, the `pump` drains the other and prefetches the source.

mod buffers;
mod cell;
mod drain;
mod fill;
mod grid;
mod lookahead;
mod patch;
mod pump;
mod walk;

use crate::axis::Axis;
use crate::cpu::level::Runner;
use crate::cpu::vector::{LANE_BYTES, LINE_BYTES};
use crate::cpu::{Matrix, threads, tuning};
use crate::form::Form;
use buffers::Buffers;
pub(super) use cell::Cell;
use fill::Table;
use grid::Grid;
use walk::Walk;

/// How tiles reach the destination.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::cpu) enum Route {
    Direct,
    /// Through a buffer, into the cache.
    Buffered,
    /// Through a buffer, past the cache.
    Streamed,
}

/// Whether tiles that go through a buffer would lengthen a short side with another axis.
pub(super) fn groups_axes(form: &Form) -> bool {
    let continues = |side: Axis, stride_bytes: isize| {
        let run_bytes = side.len * form.element_bytes;
        run_bytes < LINE_BYTES && stride_bytes == run_bytes as isize
    };
    let tiny = form.rows.len * form.cols.len < tuning::LEAST_TILE_ELEMENTS;
    form.batch.iter().any(|axis| {
        tiny || continues(form.rows, axis.dst_stride_bytes)
            || continues(form.cols, axis.src_stride_bytes)
    })
}

/// Whether vector blocks can serve the matrices, and these are worth a tile each.
pub(super) fn has_blocks(form: &Form) -> bool {
    form.element_bytes <= LANE_BYTES / 2
        && form.cols.src_stride_bytes.unsigned_abs() == form.element_bytes
        && form.rows.len * form.cols.len >= tuning::LEAST_TILE_ELEMENTS
}

/// Transposes the batch that starts with `first`, by its `cell` if one is given.
///
/// # Safety
///
/// The matrices are valid, their destination rows are contiguous, and the cell is theirs.
pub(super) unsafe fn transpose(
    level: impl Runner,
    first: &Matrix,
    batch: &[Axis],
    cell: Option<&Cell>,
    route: Route,
    threads: usize,
) {
    // Plain Rust can neither stream nor prefetch, so its buffer would only serve to group axes.
    let plain = level.lanes() == 1 && (batch.is_empty() || cell.is_some());
    let route = if plain { Route::Direct } else { route };
    let table = cell.map(Cell::table);
    let (first, batch) = cell.map_or((first.forwards(), batch), |cell| cell.columns(first));
    let row_grain = cell.map_or(1, |cell| Table::group_cells(cell.bytes));
    let grid = Grid::new(&first, batch, route != Route::Direct && cell.is_none(), row_grain);
    threads::for_each_range(grid.tile_count(), threads, |tiles| {
        let mut walk = Walk::new(level, &grid, table.as_ref());
        let buffers = if route == Route::Direct { None } else { Buffers::take(&grid) };
        // SAFETY: the caller's promise, and the ranges write disjoint elements. Where memory has
        // run out, other ranges may be written already, so finish slowly rather than fail.
        unsafe {
            match buffers {
                Some(buffers) => walk.buffered(tiles, buffers, route == Route::Streamed),
                None => walk.direct(tiles),
            }
        }
    });
}

#[cfg(test)]
mod tests {
    use cornerturn_conformance::Case;

    use super::*;
    use crate::axis::MAX_AXES;
    use crate::cpu::level::FourLanes;
    use crate::cpu::testing::{check, layout_of};

    #[test]
    fn tiles_of_several_axes_can_do_without_their_buffer() {
        let case = Case::permuted(&[70, 33, 10, 3], &[3, 2, 1, 0], 2);
        check(&case, "tiled", |src, dst| {
            let first = Matrix::first_of(&layout_of(&case), src, dst);
            let grid = Grid::new(&first, &layout_of(&case).form().batch, true, 1);
            assert_eq!(grid.dst_rows().pitch(), None);
            // SAFETY: the case's buffers span its layout.
            unsafe { Walk::new(FourLanes, &grid, None).direct(0..grid.tile_count()) };
        });
    }

    #[cfg(target_pointer_width = "64")]
    #[test]
    fn a_grid_has_room_for_the_most_axes() {
        // The innermost two change places, and so do all the others.
        let order = [1, 0].into_iter().chain((2..MAX_AXES).rev());
        let strides: Vec<isize> = order.map(|axis| 1 << axis).collect();
        let layout = layout_of(&Case::strided(&[2; MAX_AXES], &strides, 1));
        let first = Matrix::first_of(&layout, std::ptr::null(), std::ptr::null_mut());
        let grid = Grid::new(&first, &layout.form().batch, true, 1);
        assert_eq!(grid.tile_count() * grid.rows.tile_len * grid.cols.tile_len, 1 << MAX_AXES);
    }
}
