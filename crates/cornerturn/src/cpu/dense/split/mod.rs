//! Splitting the turn between the load and the store, for tiles with long runs on both sides.
//!
//! Beyond the cache, a turn that is a step of its own leaves memory idle, and copies each tile once
//! more. So here the load zips each *band* of as many rows as fill a lane, and the store gathers a
//! lane from each band:
//!
//! ```text
//!   source tile           load             grid             store        destination runs
//!  a0 a1 | a2 a3                      a0 b0 | a2 b2                       a0 b0 | c0 d0
//!  b0 b1 | b2 b3      zips within     a1 b1 | a3 b3      gathers a lane   a1 b1 | c1 d1
//!  ------+------  -->  each lane  --> ------+------ -->  of each band --> a2 b2 | c2 d2
//!  c0 c1 | c2 c3                      c0 d0 | c2 d2                       a3 b3 | c3 d3
//!  d0 d1 | d2 d3                      c1 d1 | c3 d3
//! ```
//!
//! Each destination run is one burst, after which as much of the next tile is loaded. Only a few
//! source rows are read at once, so no pitch crowds them. That takes tiles with a kilobyte or two
//! of each source run, which fit only the second-level cache.

mod bands;
mod grid;
mod lanes;
#[cfg(test)]
mod tests;

use super::settings::Settings;
use super::tile::{Offset, Tile, indices};
use super::tiling::Tiling;
use super::turn::Sides;
use super::walk::Walk;
use super::workspace::Workspace;
use crate::cpu::runner::Runner;
use crate::cpu::staging::StagingBuffer;
use crate::cpu::tuning::{BURST_BYTES, BURST_LINES, Family, split_panel_factor};
use crate::cpu::vector::{LANE_BYTES, LINE_BYTES, Vector, VectorJob, can_shuffle};
use crate::cpu::writer::Writer;
use crate::form::Form;
use bands::{Loading, Pieces, piece_rows};
use grid::{BandsIn, Grid, GridOffset};
use lanes::Scattered;

/// The tiles of a streamed form whose destination starts at `dst`, if its turn is to be split.
pub(super) fn tiling(form: &Form, settings: Settings, lanes: usize, dst: usize) -> Option<Tiling> {
    if !matches!(form.element_bytes, 1 | 2 | 4 | 8) || !can_shuffle(lanes) {
        return None;
    }
    let panel_bytes = settings.panel_bytes * split_panel_factor(settings.family);
    let settings = Settings { panel_bytes, ..settings };
    Tiling::large(form, settings, Grid::most_run_bytes(form.element_bytes), dst)
        .filter(|tiling| matrix(&tiling.tile).is_some())
}

/// The tile as one matrix, if it is whole bands and has at least a line of each source run.
fn matrix(tile: &Tile) -> Option<Sides> {
    let sides = Sides::new(tile, tile.dst_runs().leading_axes());
    let bytes = |axes| indices(axes) * tile.element_bytes;
    let suits = sides.batch.is_empty()
        && bytes(&sides.rows) == BURST_BYTES
        && bytes(&sides.rows[..1]).is_multiple_of(LANE_BYTES)
        && bytes(&sides.cols) >= LINE_BYTES;
    suits.then_some(sides)
}

/// One thread's load and store.
pub(super) struct Split<'a> {
    element_bytes: usize,
    /// From a tile's first element to its first column.
    first_col: Offset,
    pieces: Pieces<'a>,
    offsets: &'a [GridOffset],
    grid: Grid,
    memory: &'a mut [u8],
    writer: Writer<'a>,
}

impl<'a> Split<'a> {
    /// For a [`tiling`]. Nothing if memory has run out.
    pub(super) fn new(
        &Tiling { ref tile, slots, .. }: &Tiling,
        lanes: usize,
        family: Family,
        workspace: &mut Workspace<'a>,
        staging: &'a mut StagingBuffer,
    ) -> Option<Self> {
        let Sides { element_bytes, rows, cols, first_col, .. } = matrix(tile)?;
        let runs = &*workspace.dst_offsets(&cols, 0)?;
        let src_run_bytes = runs.len() * element_bytes;
        let grid = Grid::new(element_bytes, src_run_bytes);
        let pieces = Pieces::new(element_bytes, rows, src_run_bytes, grid, family, workspace)?;
        let offsets = lanes::offsets(element_bytes, runs.len(), lanes, grid, workspace)?;
        let memory = staging.get(grid.memory_bytes() + Writer::memory_bytes(slots, runs.len()))?;
        let (memory, writer) = memory.split_at_mut(grid.memory_bytes());
        let writer = Writer::new(runs, slots, writer);
        Some(Split { element_bytes, first_col, pieces, offsets, grid, memory, writer })
    }

    /// Moves the tiles of these walks.
    ///
    /// # Safety
    ///
    /// They are tiles of the array whose first element is at `src` and `dst`, and are this thread's
    /// alone. It was made for them, and for this level's lanes.
    pub(super) unsafe fn run<'b>(
        mut self,
        level: impl Runner,
        (src, dst): (*const u8, *mut u8),
        walks: impl Iterator<Item = Walk<'b>>,
    ) {
        let (src, dst) =
            (src.wrapping_offset(self.first_col.src), dst.wrapping_offset(self.first_col.dst));
        for tiles in walks {
            let split = &mut self;
            match split.element_bytes {
                1 => level.run(Job::<1, 16> { split, src, dst, tiles }),
                2 => level.run(Job::<2, 8> { split, src, dst, tiles }),
                4 => level.run(Job::<4, 4> { split, src, dst, tiles }),
                _ => level.run(Job::<8, 2> { split, src, dst, tiles }),
            }
        }
        level.run(self.writer);
    }
}

/// Only [`Split::run`] makes one, so its tiles meet that function's conditions.
struct Job<'a, 'b, 'c, const WIDTH: usize, const SIDE: usize> {
    split: &'a mut Split<'b>,
    src: *const u8,
    dst: *mut u8,
    tiles: Walk<'c>,
}

impl<const WIDTH: usize, const SIDE: usize> VectorJob for Job<'_, '_, '_, WIDTH, SIDE> {
    #[inline(always)]
    fn run<V: Vector>(self) {
        if const { !can_shuffle(V::LANES) } {
            unreachable!("no turn is split for such vectors, so none is compiled");
        }
        let Job { split, src, dst, tiles } = self;
        let &mut Split { ref mut pieces, offsets, grid, ref mut memory, ref mut writer, .. } =
            split;
        let start = memory.as_mut_ptr().wrapping_add(grid.start_bytes());
        let (mut tiles, mut loaded, mut bands_in) = (tiles.peekable(), None, BandsIn::Rows);
        while loaded.is_some() || tiles.peek().is_some() {
            let tile = tiles.next();
            let mut loading = match tile {
                Some(tile) => {
                    let next_bytes = tiles.peek().unwrap_or(&tile).offset.src - tile.offset.src;
                    let src = src.wrapping_offset(tile.offset.src);
                    // SAFETY: the tile is readable, and the grid is this step's own memory.
                    unsafe { pieces.of::<WIDTH, SIDE>(src, next_bytes, (start, bands_in)) }
                }
                None => Loading::nothing(),
            };
            if let Some(stored) = std::mem::replace(&mut loaded, tile) {
                let runs = Scattered::new(grid, (start, bands_in.other()), offsets);
                let mut bursts = 0usize;
                // SAFETY: the grid has the tile's runs and their spare lines, and the tile is
                // writable.
                unsafe {
                    writer.write::<V>(
                        stored.slot,
                        runs,
                        dst.wrapping_offset(stored.offset.dst),
                        BURST_BYTES,
                        // The writer calls this at most once for a run, so the load never
                        // overtakes the store. That run's tail is still to be gathered, but the
                        // load reaches only patches of the runs before it.
                        #[inline(always)]
                        |_| {
                            bursts += 1;
                            if bursts.is_multiple_of(piece_rows(SIDE).div_ceil(BURST_LINES)) {
                                for _ in 0..BURST_LINES.div_ceil(SIDE) {
                                    loading.piece::<V>();
                                }
                            }
                        },
                    )
                };
            }
            while loading.piece::<V>() {}
            bands_in = bands_in.other();
        }
    }
}
