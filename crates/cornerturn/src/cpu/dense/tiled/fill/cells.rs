//! The fill for small matrices that follow each other in both buffers.
//!
//! Each matrix is a *cell* whose bytes are permuted among themselves, all cells alike. So a table
//! can tell, for each lane of the result, which source lanes to shuffle and merge:
//!
//! ```text
//!  source   a0 a1 a2 b0 | b1 b2 c0 c1        a0 b0 .  a1   first lane, shuffled
//!                                         |  .  .  c0 .    second lane, shuffled
//!  result   a0 b0 c0 a1 | ..              =  a0 b0 c0 a1
//! ```
//!
//! The table covers a *period* of one or a few cells. A vector's next lane serves the next period.

use std::mem::MaybeUninit;

use super::block::Indices;
use crate::axis::Axis;
use crate::cpu::dense::elementwise::move_elements;
use crate::cpu::dense::tiled::patch::Patch;
use crate::cpu::dense::tiled::pump::Pump;
use crate::cpu::tuning::SMALL_MATRIX_MOST_BYTES;
use crate::cpu::valid::Valid;
use crate::cpu::vector::{
    LANE_BYTES, LINE_BYTES, LINE_LANES, NO_BYTE, Vector, VectorJob, can_shuffle, starts, step,
};

const MOST_LANES: usize = SMALL_MATRIX_MOST_BYTES / LANE_BYTES;
/// The vectors that share each look at the table.
const WAYS: usize = 4;

/// One source lane's share of a lane of the result.
#[derive(Clone, Copy, Debug)]
struct Term {
    indices: Indices,
    lane: usize,
}

/// A lane of a period. The last overlaps the one before instead of being cut short.
#[derive(Clone, Debug)]
struct Lane {
    start: usize,
    terms: Vec<Term>,
}

/// The permutation of a cell, as shuffles.
#[derive(Clone, Debug)]
pub(in crate::cpu::dense::tiled) struct Table {
    element_bytes: usize,
    /// For each element of a cell's result, its offset in the source cell.
    origins: Vec<usize>,
    period_cells: usize,
    period_bytes: usize,
    lanes: Vec<Lane>,
}

impl Table {
    /// `origins` permutes the elements of a cell of up to [`SMALL_MATRIX_MOST_BYTES`].
    pub(in crate::cpu::dense::tiled) fn new(element_bytes: usize, origins: Vec<usize>) -> Table {
        let cell_bytes = origins.len() * element_bytes;
        let period_cells = period_cells(cell_bytes);
        let period_bytes = cell_bytes * period_cells;
        assert!(
            period_bytes <= SMALL_MATRIX_MOST_BYTES,
            "the period overflows the lanes that gather it"
        );
        let mut byte_origins = Vec::with_capacity(period_bytes);
        for cell in 0..period_cells {
            for origin in origins.iter().map(|origin| cell * cell_bytes + origin) {
                byte_origins.extend(origin..origin + element_bytes);
            }
        }
        let lane = |start: usize| {
            let mut terms: Vec<Term> = Vec::new();
            for (place, origin) in byte_origins[start..][..LANE_BYTES].iter().enumerate() {
                let lane = origin / LANE_BYTES;
                let term = terms.iter().position(|term| term.lane == lane).unwrap_or_else(|| {
                    terms.push(Term { indices: [NO_BYTE; LANE_BYTES], lane });
                    terms.len() - 1
                });
                let lane_start = (lane * LANE_BYTES).min(period_bytes - LANE_BYTES);
                terms[term].indices[place] = (origin - lane_start) as u8;
            }
            Lane { start, terms }
        };
        let lanes = starts(period_bytes, LANE_BYTES).map(lane).collect();
        Table { element_bytes, origins, period_cells, period_bytes, lanes }
    }

    /// The cells that the widest vectors move at once.
    pub(in crate::cpu::dense::tiled) fn group_cells(cell_bytes: usize) -> usize {
        period_cells(cell_bytes) * WAYS * LINE_LANES
    }

    /// # Safety
    ///
    /// That many cells are readable at `from` and writable at `to`.
    unsafe fn move_elements(&self, from: *const u8, to: *mut u8, cells: usize) {
        let stride = (self.origins.len() * self.element_bytes) as isize;
        let along = Axis { len: cells, src_stride_bytes: stride, dst_stride_bytes: stride };
        for (index, &origin) in self.origins.iter().enumerate() {
            // SAFETY: this is one element of each of those cells.
            unsafe {
                let (from, to) = (from.add(origin), to.add(index * self.element_bytes));
                move_elements(from, to, self.element_bytes, [along, Axis::ABSENT]);
            }
        }
    }
}

/// Enough cells that little of the last lane is overlap.
fn period_cells(cell_bytes: usize) -> usize {
    let fills_lanes = |cells: usize| (cells * cell_bytes).is_multiple_of(LANE_BYTES);
    let mut cells = 1;
    while !fills_lanes(cells) && cells * cell_bytes < 2 * LINE_BYTES {
        cells *= 2;
    }
    cells
}

/// Permutes each element of a patch. It is [`Valid`] if the patch is, and is one column of the
/// table's cells, which is one run in both buffers.
pub(super) struct Cells<'a, 'b> {
    pub(super) patch: &'a Patch<'a>,
    pub(super) table: &'a Table,
    pub(super) pump: &'a mut Pump<'b>,
}

impl VectorJob for Valid<Cells<'_, '_>> {
    #[inline(always)]
    fn run<V: Vector>(self) {
        let Cells { patch: &Patch { src, dst, rows, element_bytes, .. }, table, pump } =
            self.into_inner();
        let (period, group_cells) = (table.period_bytes, table.period_cells * WAYS * V::LANES);
        let mut gathered = [const { [MaybeUninit::<V>::uninit(); WAYS] }; MOST_LANES];
        // SAFETY: every lane lies within a period of the valid patch's cells.
        // A term names a lane of the period, and those were all gathered just before.
        unsafe {
            if rows < group_cells || !can_shuffle(V::LANES) {
                return table.move_elements(src, dst, rows);
            }
            for first in starts(rows, group_cells).map(|cell| cell * element_bytes) {
                for (lane, vectors) in table.lanes.iter().zip(&mut gathered) {
                    let mut from = src.add(first + lane.start);
                    for vector in vectors {
                        vector.write(V::load_lanes(from, period as isize));
                        from = step(from, (V::LANES * period) as isize);
                    }
                }
                for lane in &table.lanes {
                    let mut merged = [V::splat_lane(&[0; LANE_BYTES]); WAYS];
                    for term in &lane.terms {
                        let indices = V::splat_lane(&term.indices);
                        let vectors = gathered.get_unchecked(term.lane);
                        for (sum, vector) in merged.iter_mut().zip(vectors) {
                            *sum = sum.or(vector.assume_init().shuffle(indices));
                        }
                    }
                    let mut to = dst.add(first + lane.start);
                    for vector in merged {
                        for lane in 0..V::LANES {
                            vector.store_lane(lane, to);
                            to = step(to, period as isize).cast_mut();
                        }
                    }
                    pump.advance(WAYS * V::BYTES);
                }
            }
        }
    }
}
