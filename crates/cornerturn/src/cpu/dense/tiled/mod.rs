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
mod grouping;
mod lookahead;
mod patch;
mod pump;
mod side;
mod walk;

use std::ptr;

use crate::axis::Axis;
use crate::cpu::matrix::Matrix;
use crate::cpu::runner::Runner;
use crate::cpu::threads::{self, WorkerSet};
use crate::cpu::tuning;
use crate::cpu::vector::{LANE_BYTES, LINE_BYTES};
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

/// The tiles of a form whose destination rows are contiguous, and how they are moved. It holds no
/// addresses, so it can be made long before it is run.
#[derive(Clone, Debug)]
pub(in crate::cpu) struct TiledPlan {
    grid: Grid,
    table: Option<Table>,
    route: Route,
}

impl TiledPlan {
    /// Plans by the form's `cell`, if one is given.
    #[inline]
    pub(super) fn new(level: impl Runner, form: &Form, cell: Option<Cell>, route: Route) -> Self {
        let (first, cell) = (Matrix::first_of(form, ptr::null(), ptr::null_mut()), cell.as_ref());
        // Plain Rust can neither stream nor prefetch, so its buffer would only serve to group axes.
        let plain = level.lanes() == 1 && (form.batch.is_empty() || cell.is_some());
        let route = if plain { Route::Direct } else { route };
        let (first, batch) =
            cell.map_or((first.forwards(), &form.batch[..]), |cell| cell.columns(&first));
        let mut grid = Grid::new(&first, batch);
        // Only tiles that go through a buffer can have several axes to a side.
        if route != Route::Direct && cell.is_none() {
            grid.group_axes();
        }
        grid.cut(cell.map_or(1, |cell| Table::group_cells(cell.bytes)));
        TiledPlan { grid, table: cell.map(Cell::table), route }
    }

    /// What it asks of each worker's staging buffer.
    pub(in crate::cpu) fn staging_bytes(&self) -> usize {
        if self.route == Route::Direct { 0 } else { Buffers::bytes(&self.grid) }
    }

    /// Transposes the form, between buffers given by their lowest addresses.
    ///
    /// # Safety
    ///
    /// Each of its matrices is a valid [`Matrix`] for whichever thread takes it, and no two share a
    /// byte of the destination.
    pub(in crate::cpu) unsafe fn run(
        &self,
        level: impl Runner,
        src: *const u8,
        dst: *mut u8,
        workers: WorkerSet,
    ) {
        let TiledPlan { grid, table, route } = self;
        let first = &grid.first_matrix(src, dst);
        threads::for_each_range(grid.tile_count(), workers, |tiles, staging| {
            let mut walk = Walk::new(level, grid, first, table.as_ref());
            // Where memory has run out, other ranges may be written already. So this one then does
            // without its buffers, slowly, rather than fail.
            let buffers = if *route == Route::Direct { None } else { Buffers::take(grid, staging) };
            // SAFETY: the grid's matrices are valid, and each range of its tiles is one thread's.
            unsafe {
                match buffers {
                    Some(buffers) => walk.buffered(tiles, buffers, *route == Route::Streamed),
                    None => walk.direct(tiles),
                }
            }
        });
    }
}

#[cfg(test)]
mod tests {
    use cornerturn_conformance::Case;

    use super::*;
    use crate::axis::MAX_AXES;
    use crate::cpu::runner::FourLanes;
    use crate::cpu::testing::{check, layout_of};

    #[test]
    fn tiles_of_several_axes_can_do_without_their_buffer() {
        let case = Case::permuted(&[70, 33, 10, 3], &[3, 2, 1, 0], 2);
        check(&case, "tiled", |src, dst| {
            let plan = TiledPlan::new(FourLanes, layout_of(&case).form(), None, Route::Buffered);
            assert_eq!(plan.grid.dst_rows().pitch(), None);
            // SAFETY: the case's buffers span its layout.
            unsafe { plan.run(FourLanes, src, dst, WorkerSet::Alone(&mut [])) };
        });
    }

    #[cfg(target_pointer_width = "64")]
    #[test]
    fn a_grid_has_room_for_the_most_axes() {
        // The innermost two change places, and so do all the others.
        let order = [1, 0].into_iter().chain((2..MAX_AXES).rev());
        let strides: Vec<isize> = order.map(|axis| 1 << axis).collect();
        let layout = layout_of(&Case::strided(&[2; MAX_AXES], &strides, 1));
        let grid = TiledPlan::new(FourLanes, layout.form(), None, Route::Buffered).grid;
        assert_eq!(grid.tile_count() * grid.rows.tile_len * grid.cols.tile_len, 1 << MAX_AXES);
    }
}
