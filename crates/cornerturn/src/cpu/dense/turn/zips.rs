//! Turning a tile as a batch of matrices, in [micro-tiles](super::micro_tiles).
//!
//! The rows of those matrices are the destination's densest axes, and the columns are the source's.
//! So short axes add up to a long side, whichever way they run in the source.

use super::cursor::{Cursor, Pitched, Tabled};
use super::job::TurnTile;
use super::micro_tiles::{self, Size};
use super::{odd_widths, pairs};
use crate::axis::Axis;
use crate::cpu::dense::tile::{Axes, Offset, Tile, indices};
use crate::cpu::dense::workspace::Workspace;
use crate::cpu::runner::Runner;
use crate::cpu::tuning::{CACHE_WAY_BYTES, MOST_TILE_BYTES};
use crate::cpu::vector::{LINE_BYTES, Vector};
use crate::side::Side;

/// A tile's axes, sorted into a batch of matrices.
pub(in crate::cpu::dense) struct Sides {
    pub(in crate::cpu::dense) element_bytes: usize,
    /// These are contiguous in the destination.
    pub(in crate::cpu::dense) rows: Axes,
    /// These are contiguous in the source, and run forwards there.
    pub(in crate::cpu::dense) cols: Axes,
    /// From the tile's first element to the first column.
    pub(in crate::cpu::dense) first_col: Offset,
    pub(in crate::cpu::dense) batch: Axes,
}

impl Sides {
    /// Each way to sort a tile's axes, if its elements can be zipped at all.
    pub(super) fn all(tile: &Tile, lanes: usize) -> impl Iterator<Item = Sides> {
        let all = (1..=tile.dst_runs().leading_axes()).map(|row_axes| Sides::new(tile, row_axes));
        all.take_while(|sides| !sides.cols.is_empty())
            .filter(move |sides| sides.size().suits(lanes))
    }

    /// With this many of the tile's first axes as rows. The columns end where the source goes on
    /// with one of those.
    pub(in crate::cpu::dense) fn new(tile: &Tile, row_axes: usize) -> Sides {
        let element_bytes = tile.element_bytes;
        let [rows, mut batch]: [Axes; 2] = [&tile.axes[..row_axes], &tile.axes[row_axes..]]
            .map(|axes| axes.iter().copied().collect());
        let (mut cols, mut first_col) = (Axes::new(), Offset::default());
        let carries_on = |axis: &Axis, cols: &Axes| {
            axis.src_stride_bytes.unsigned_abs() == indices(cols) * element_bytes
        };
        while let Some(place) = batch.iter().position(|axis| carries_on(axis, &cols)) {
            cols.push(forwards(batch.remove(place), &mut first_col));
        }
        Sides { element_bytes, rows, cols, first_col, batch }
    }

    pub(super) fn row_axes(&self) -> usize {
        self.rows.len()
    }

    pub(super) fn size(&self) -> Size {
        let (element_bytes, rows, cols) =
            (self.element_bytes, indices(&self.rows), indices(&self.cols));
        let is_one_run = |axes: &[Axis], side, len: usize| matches!(axes, [axis] if axis.stride_bytes(side) == (len * element_bytes) as isize);
        let src_is_one_run = is_one_run(&self.rows, Side::Source, cols);
        let dst_is_one_run = is_one_run(&self.cols, Side::Destination, rows);
        let span_bytes = |axis: &Axis| (axis.len - 1) * axis.dst_stride_bytes.unsigned_abs();
        let dst_is_compact = self.cols.iter().map(span_bytes).sum::<usize>() < MOST_TILE_BYTES;
        Size { element_bytes, rows, cols, src_is_one_run, dst_is_one_run, dst_is_compact }
    }

    pub(super) fn rows_per_set(&self) -> usize {
        rows_per_set(self.rows[0], self.element_bytes)
    }

    /// Roughly how many instructions a tile takes.
    pub(super) fn cost(&self, lanes: usize) -> usize {
        indices(&self.batch) * self.size().cost(lanes)
    }

    pub(super) fn tables<'a>(
        &self,
        lanes: usize,
        workspace: &mut Workspace<'a>,
    ) -> Option<Zips<'a>> {
        let starts = match (&self.rows[..], &self.cols[..]) {
            ([rows], [cols]) => Starts::Pitched([rows.src_stride_bytes, cols.dst_stride_bytes]),
            (rows, cols) => {
                Starts::Tabled([workspace.src_offsets(rows, 0)?, workspace.dst_offsets(cols, 0)?])
            }
        };
        let batch = workspace.offsets(&self.batch, 1)?;
        let (size, first_col) = (self.size(), self.first_col);
        Some(Zips { size, is_piles: size.is_piles(lanes), first_col, starts, batch })
    }
}

/// The most rows of a high band that fall into the same set of the first-level cache.
pub(in crate::cpu::dense) fn rows_per_set(rows: Axis, element_bytes: usize) -> usize {
    let mut sets = [0u8; CACHE_WAY_BYTES / LINE_BYTES];
    // Rows that share a line do not evict each other.
    let pitch_bytes = rows.src_stride_bytes.unsigned_abs().max(LINE_BYTES);
    for row in 0..rows.len.min(LINE_BYTES / element_bytes) {
        sets[pitch_bytes.wrapping_mul(row) % CACHE_WAY_BYTES / LINE_BYTES] += 1;
    }
    sets.into_iter().max().map_or(0, usize::from)
}

/// Makes an axis of columns run forwards in the source, by starting from its other end if need be.
fn forwards(cols: Axis, first_col: &mut Offset) -> Axis {
    if cols.src_stride_bytes >= 0 {
        return cols;
    }
    *first_col = first_col.along(&cols, cols.len - 1);
    cols.reversed()
}

/// The tables of this turn.
pub(in crate::cpu::dense) struct Zips<'a> {
    size: Size,
    is_piles: bool,
    first_col: Offset,
    starts: Starts<'a>,
    batch: &'a [Offset],
}

/// Where a matrix's rows start in the source, and its columns in the destination.
#[derive(Clone, Copy)]
enum Starts<'a> {
    Pitched([isize; 2]),
    Tabled([&'a [isize]; 2]),
}

impl Zips<'_> {
    /// For a matrix as a whole, which needs no tables. Nothing if it does not suit micro-tiles.
    #[inline]
    pub(in crate::cpu::dense) fn for_matrix(
        element_bytes: usize,
        rows: Axis,
        cols: Axis,
        lanes: usize,
    ) -> Option<Self> {
        let mut first_col = Offset::default();
        let cols = forwards(cols, &mut first_col);
        let size = Size {
            element_bytes,
            rows: rows.len,
            cols: cols.len,
            src_is_one_run: false,
            dst_is_one_run: false,
            dst_is_compact: false,
        };
        let is_pitched =
            [rows.dst_stride_bytes, cols.src_stride_bytes] == [element_bytes as isize; 2];
        let starts = Starts::Pitched([rows.src_stride_bytes, cols.dst_stride_bytes]);
        let suits = is_pitched
            && size.suits(lanes)
            && !size.reads_beyond(lanes)
            && size.rows >= size.side();
        suits.then_some(Zips {
            size,
            is_piles: false,
            first_col,
            starts,
            batch: &[Offset { src: 0, dst: 0 }],
        })
    }

    /// # Safety
    ///
    /// As for [`TurnTile::turn`].
    #[inline(always)]
    pub(in crate::cpu::dense) unsafe fn run(
        &self,
        level: impl Runner,
        src: *const u8,
        dst: *mut u8,
    ) {
        let (src, dst) =
            (src.wrapping_offset(self.first_col.src), dst.wrapping_offset(self.first_col.dst));
        // SAFETY: each arm is for the width that it names.
        unsafe {
            match self.size.element_bytes {
                1 => self.run_power_of_two::<1, 16>(level, src, dst),
                2 => self.run_power_of_two::<2, 8>(level, src, dst),
                3 => Loop::<ODD_WIDTH, 4, 4>(self).run(level, src, dst),
                4 => self.run_power_of_two::<4, 4>(level, src, dst),
                5..8 => Loop::<ODD_WIDTH, 8, 2>(self).run(level, src, dst),
                8 => self.run_power_of_two::<8, 2>(level, src, dst),
                _ => self.run_power_of_two::<16, 1>(level, src, dst),
            }
        }
    }

    /// # Safety
    ///
    /// As for [`TurnTile::turn`], from the first column. Elements are `WIDTH` bytes.
    #[inline(always)]
    unsafe fn run_power_of_two<const WIDTH: usize, const SIDE: usize>(
        &self,
        level: impl Runner,
        src: *const u8,
        dst: *mut u8,
    ) {
        // SAFETY: both have this function's conditions, and the size was seen to suit piles.
        unsafe {
            match self.is_piles {
                true => Loop::<PILES, WIDTH, SIDE>(self).run(level, src, dst),
                false => Loop::<BANDS, WIDTH, SIDE>(self).run(level, src, dst),
            }
        }
    }
}

/// The loops over the micro-tiles of a matrix. They are numbers because a constant parameter cannot
/// be an enum.
const BANDS: u8 = 0;
const PILES: u8 = 1;
const ODD_WIDTH: u8 = 2;

/// A turn with one of those loops, for elements that take `WIDTH` bytes of a lane that holds `SIDE`.
/// Each is compiled by itself, so that a small tile pays for setting up only its own.
struct Loop<'a, const KIND: u8, const WIDTH: usize, const SIDE: usize>(&'a Zips<'a>);

impl<const KIND: u8, const WIDTH: usize, const SIDE: usize> TurnTile
    for Loop<'_, KIND, WIDTH, SIDE>
{
    #[inline(always)]
    unsafe fn turn<V: Vector>(&self, src: *const u8, dst: *mut u8) {
        // SAFETY: the cursors are at the starts of the tile's first matrix.
        unsafe {
            match self.0.starts {
                Starts::Pitched([rows, cols]) => {
                    self.each_matrix::<V>(Pitched(src, rows), Pitched(dst, cols))
                }
                Starts::Tabled([rows, cols]) => {
                    self.each_matrix::<V>(Tabled(src, rows.as_ptr()), Tabled(dst, cols.as_ptr()))
                }
            }
        }
    }
}

impl<const KIND: u8, const WIDTH: usize, const SIDE: usize> Loop<'_, KIND, WIDTH, SIDE> {
    /// # Safety
    ///
    /// As for [`TurnTile::turn`].
    #[inline(always)]
    unsafe fn each_matrix<V: Vector>(&self, src: impl Cursor, dst: impl Cursor) {
        let size @ Size { rows, cols, .. } = self.0.size;
        for matrix in self.0.batch {
            let (src, dst) = (src.shifted(matrix.src), dst.shifted(matrix.dst));
            // SAFETY: the matrix is in the tile, and the loop was chosen for its size. If it reads
            // beyond its rows, the tile was loaded into a buffer with a lane to spare. A paired side
            // is one run, and a line long.
            unsafe {
                match KIND {
                    PILES => micro_tiles::transpose_piles::<V, WIDTH, SIDE>(size, src, dst),
                    ODD_WIDTH => odd_widths::transpose::<V, WIDTH, SIDE>(size, src, dst),
                    _ => match size.paired_side(V::LANES).filter(|_| WIDTH == 1) {
                        Some(Side::Source) => {
                            pairs::to_planes::<V>([rows, cols], src.address(), dst)
                        }
                        Some(Side::Destination) => {
                            pairs::to_pixels::<V>([cols, rows], src, dst.address())
                        }
                        None => micro_tiles::transpose::<V, WIDTH, SIDE>(size, src, dst),
                    },
                }
            }
        }
    }
}
