//! The store's half of a split turn: gathering each destination run, a lane from each band.

use std::mem;

use super::grid::{BandsIn, Grid, GridOffset};
use crate::cpu::buffered_run::{BufferedRun, Vectors};
use crate::cpu::dense::workspace::Workspace;
use crate::cpu::vector::{LANE_BYTES, LINE_BYTES, Vector, first_bytes_mask, starts, step};

/// For each of a tile's columns, where [the load](super::bands) leaves its lane of the first band.
pub(super) fn offsets<'a>(
    element_bytes: usize,
    cols: usize,
    lanes: usize,
    grid: Grid,
    workspace: &mut Workspace<'a>,
) -> Option<&'a [GridOffset]> {
    let (side, line_cols) = (LANE_BYTES / element_bytes, LINE_BYTES / element_bytes);
    let within_line = workspace.take(line_cols, 0)?;
    for (col, bytes) in within_line.iter_mut().enumerate() {
        let (vector, lane) = (col / side / lanes * side + col % side, col / side % lanes);
        *bytes = ((vector * lanes + lane) * LANE_BYTES) as u32;
    }
    let offsets = workspace.take(cols, GridOffset::default())?;
    for (line, left) in starts(cols, line_cols).enumerate() {
        let line = grid.offset(0, line);
        for (offset, within) in offsets[left..].iter_mut().zip(&*within_line) {
            *offset = line.map(|bytes| bytes + within);
        }
    }
    Some(offsets)
}

/// A destination run whose lanes lie a band apart in the grid.
#[derive(Clone, Copy)]
pub(super) struct Scattered {
    grid: *const u8,
    band_bytes: isize,
    bands_in: BandsIn,
    offset: *const GridOffset,
}

impl Scattered {
    /// The first run of a tile whose columns have these offsets, in the grid at `start`.
    #[inline(always)]
    pub(super) fn new(
        grid: Grid,
        (start, bands_in): (*mut u8, BandsIn),
        offsets: &[GridOffset],
    ) -> Self {
        let band_bytes = grid.band_bytes(bands_in) as isize;
        Scattered { grid: start, band_bytes, bands_in, offset: offsets.as_ptr() }
    }
}

impl BufferedRun for Scattered {
    #[inline(always)]
    fn next_run(self) -> Self {
        Scattered { offset: self.offset.wrapping_add(1), ..self }
    }

    #[inline(always)]
    unsafe fn vectors<V: Vector>(self, first_bytes: isize) -> impl Vectors<V> {
        /// From `n` on, the shuffle that rotates a lane by `n` bytes.
        const ROTATIONS: &[[u8; LANE_BYTES]; 2] =
            &[[0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15]; 2];
        let Scattered { grid, band_bytes, bands_in, offset } = self;
        let (band, shift_bytes) =
            (first_bytes >> LANE_BYTES.ilog2(), first_bytes as usize % LANE_BYTES);
        // SAFETY: the run has an offset, and the grid has spare bands for a vector beyond its spare
        // lines. A lane is readable from any shift in both tables.
        unsafe {
            let lane = grid.add((*offset)[bands_in as usize] as usize).offset(band * band_bytes);
            let mut rest = Lanes { lane, band_bytes };
            Gathered {
                own: rest.gather::<V>(),
                rest,
                shift_bytes,
                from_next: V::load_lanes(first_bytes_mask(shift_bytes), 0),
                rotation: V::load_lanes(ROTATIONS.as_ptr().cast::<u8>().add(shift_bytes), 0),
            }
        }
    }
}

/// The lanes of a run that have not been gathered.
struct Lanes {
    lane: *const u8,
    band_bytes: isize,
}

impl Lanes {
    /// # Safety
    ///
    /// The grid's memory has a band for each lane of the vector.
    #[inline(always)]
    unsafe fn gather<V: Vector>(&mut self) -> V {
        let next = step(self.lane, V::LANES as isize * self.band_bytes);
        // SAFETY: each lane is in one of those bands.
        unsafe { V::load_lanes(mem::replace(&mut self.lane, next), self.band_bytes) }
    }
}

/// The vectors of a run, from some bytes into a lane.
struct Gathered<V> {
    /// The next vector, before it is shifted.
    own: V,
    rest: Lanes,
    shift_bytes: usize,
    /// For a shift: which bytes of each lane come from the one after, and what puts them last.
    from_next: V,
    rotation: V,
}

impl<V: Vector> Vectors<V> for Gathered<V> {
    #[inline(always)]
    unsafe fn next(&mut self) -> V {
        // SAFETY: the grid has spare bands for a vector beyond the run's spare lines.
        let own = mem::replace(&mut self.own, unsafe { self.rest.gather() });
        if self.shift_bytes == 0 {
            return own;
        }
        own.blend(own.slide(self.own), self.from_next).shuffle(self.rotation)
    }
}
