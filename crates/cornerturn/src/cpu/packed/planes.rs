//! The step that moves bits: between planes and long rows.
//!
//! The same byte of `P` rows holds a `P` x `P` square of elements. Swapping its off-diagonal
//! quarters, then the quarters of each quarter and so on, transposes it:
//!
//! ```text
//!  a0 a1 | a2 a3        a0 a1 | c0 c1        a0 b0 | c0 d0
//!  b0 b1 | b2 b3   ->   b0 b1 | d0 d1   ->   a1 b1 | c1 d1
//!  c0 c1 | c2 c3        a2 a3 | c2 c3        a2 b2 | c2 d2
//!  d0 d1 | d2 d3        b2 b3 | d2 d3        a3 b3 | c3 d3
//! ```
//!
//! That is its own inverse, so one function serves both directions.

use std::array::from_fn;
use std::ops::Range;

use super::buffer::TileBuffer;
use crate::cpu::runner::Runner;
use crate::cpu::tuning::{PACKED_BURST_BYTES as BURST_BYTES, PAGES_PER_TABLE_LINE};
use crate::cpu::valid::Valid;
use crate::cpu::vector::{Cache, LANE_BYTES, LINE_BYTES, Vector, VectorJob, line_vectors, starts};

/// The planes of one tile, with `P` elements in a byte.
#[derive(Clone, Copy)]
pub(super) struct Planes<'a, const P: usize> {
    pub(super) buffer: &'a Valid<TileBuffer<'a>>,
    pub(super) position_mask: usize,
    /// How much the tile has of each short row. There are `P` times as many planes.
    pub(super) short_bytes: usize,
}

impl<const P: usize> Planes<'_, P> {
    /// The plane that holds one of the tile's long rows, while the planes hold long rows.
    #[inline(always)]
    pub(super) fn long_row(&self, row: usize) -> *mut u8 {
        self.buffer.plane(row % P * self.short_bytes + (row ^ self.position_mask) / P)
    }

    /// Transposes the squares in the tile's long rows, into these bytes of the planes. For each
    /// long row, padding included, `addresses` gives where it is, and where to prefetch as much.
    ///
    /// # Safety
    ///
    /// The buffer was made for the tile. Each long row has that many readable bytes, which are
    /// whole words. They are whole lines if the long rows are the planes themselves.
    pub(super) unsafe fn turn_bits(
        self,
        level: impl Runner,
        bytes: Range<usize>,
        addresses: impl Fn(usize) -> [*mut u8; 2],
    ) {
        assert!(bytes.len() >= LINE_BYTES && bytes.end <= self.buffer.plane_pitch_bytes);
        level.run(BitTurn { planes: self, bytes, addresses });
    }
}

/// Only [`Planes::turn_bits`] makes one, so it meets that function's conditions.
struct BitTurn<'a, const P: usize, F> {
    planes: Planes<'a, P>,
    bytes: Range<usize>,
    addresses: F,
}

impl<const P: usize, F: Fn(usize) -> [*mut u8; 2]> VectorJob for BitTurn<'_, P, F> {
    #[inline(always)]
    fn run<V: Vector>(self) {
        let BitTurn { planes, bytes, addresses } = self;
        let position_mask = planes.position_mask;
        // In words of several bytes, the mask also reorders the bytes of each long row.
        let reorders_bytes = position_mask >= P;
        let order: [u8; LANE_BYTES] = from_fn(|byte| (byte ^ (position_mask / P)) as u8);
        let order = V::splat_lane(&order);
        let rows = P * planes.short_bytes;
        // Neighbouring rows share a line of the page table. Missing on all those lines at once
        // takes less time than missing on each as it comes.
        for row in (0..rows).step_by(PAGES_PER_TABLE_LINE) {
            V::prefetch(addresses(row)[0], Cache::Second);
        }
        for first in (0..rows).step_by(P) {
            let [mut from, mut coming, mut to] = [[planes.buffer.zeros; P]; 3];
            for field in 0..P {
                let row = first + (field ^ (position_mask % P));
                [from[field], coming[field]] = addresses(row);
                to[field] = planes.long_row(row).wrapping_add(bytes.start);
            }
            let prefetches = coming[position_mask % P] != from[position_mask % P];
            let mut prefetched = if prefetches { 0 } else { usize::MAX };
            for line in starts(bytes.len(), LINE_BYTES) {
                if line >= prefetched {
                    prefetch_runs::<V, P>(coming, prefetched, bytes.len());
                    prefetched += BURST_BYTES;
                }
                for at in line_vectors::<V>().map(|at| line + at) {
                    let mut vectors = [order; P];
                    for (vector, from) in vectors.iter_mut().zip(from) {
                        // SAFETY: this line is within the readable bytes of the long row.
                        *vector = unsafe { V::load(from.add(at)) };
                    }
                    if reorders_bytes {
                        for vector in &mut vectors {
                            *vector = vector.shuffle(order);
                        }
                    }
                    swap_quarters::<V, P, 4>(&mut vectors);
                    swap_quarters::<V, P, 2>(&mut vectors);
                    swap_quarters::<V, P, 1>(&mut vectors);
                    for (vector, to) in vectors.iter().zip(to) {
                        // SAFETY: `bytes` was checked to fit a plane.
                        unsafe { vector.store(to.add(at)) };
                    }
                }
            }
        }
    }
}

/// Prefetches a few lines of each run from `done` on, one run after another. Memory serves that
/// order faster than a line of each in turn.
#[inline(always)]
fn prefetch_runs<V: Vector, const P: usize>(runs: [*mut u8; P], done: usize, run_bytes: usize) {
    for run in runs {
        // Runs seldom start on a line, and so end in one line more.
        for line in 0..=BURST_BYTES / LINE_BYTES {
            let line = run.wrapping_add((done + line * LINE_BYTES).min(run_bytes - 1));
            V::prefetch(line, Cache::Second);
        }
    }
}

/// Swaps the off-diagonal quarters of each square that is `2 * BITS` bits across. It does nothing
/// if an element is wider than `BITS`.
#[inline(always)]
fn swap_quarters<V: Vector, const P: usize, const BITS: i32>(vectors: &mut [V; P]) {
    let distance = BITS as usize * P / 8;
    for row in 0..P {
        if distance > 0 && row & distance == 0 {
            let swapped = vectors[row].swap_fields::<BITS>(vectors[row + distance]);
            (vectors[row], vectors[row + distance]) = swapped;
        }
    }
}
