//! The fill for flat tiles: whole vectors from a few source rows in, lanes out.
//!
//! ```text
//!  x0 x1|x2 x3|..    zips    x0 x1|y0 y1|z0 z1|..    shuffle    x0 y0 z0  x1 y1 z1  ..  one lane
//!  y0 y1|y2 y3|..    -->     x2 x3|y2 y3|z2 z3|..      -->      x2 y2 z2  x3 y3 z3  ..  each
//!  z0 z1|z2 z3|..            ..                                 ..
//! ```
//!
//! A vector's next lane holds the next block across.

use super::block::{Block, Cover, Shuffles};
use super::sweep::{Mover, Sweep};
use crate::axis::Axis;
use crate::cpu::dense::tiled::patch::Patch;
use crate::cpu::dense::tiled::pump::Pump;
use crate::cpu::valid::Valid;
use crate::cpu::vector::{Vector, VectorJob, interleave, starts, step};

/// Moves the covered part of a patch. It is [`Valid`] if the patch is, and the block, its constants
/// and the cover were found for it.
pub(super) struct Across<'a, 'b, const U: usize, const P: usize, const PADDED: bool> {
    pub(super) patch: &'a Patch<'a>,
    pub(super) block: &'a Block,
    pub(super) cover: Cover,
    pub(super) pump: &'a mut Pump<'b>,
}

impl<const U: usize, const P: usize, const PADDED: bool> VectorJob
    for Valid<Across<'_, '_, U, P, PADDED>>
{
    #[inline(always)]
    fn run<V: Vector>(self) {
        let Across { patch: &patch, block, cover, pump } = self.into_inner();
        let (rows, lane_cols) = (cover.short.min(P), block.lane_elements());
        let lane_bytes = lane_cols * patch.element_bytes;
        let across = Axis {
            len: cover.long,
            src_stride_bytes: patch.element_bytes as isize,
            dst_stride_bytes: patch.dst_pitch_bytes,
        };
        let sweep = Sweep::new(across, V::LANES * lane_cols, rows * V::LANES * lane_bytes);
        // SAFETY: the cover keeps every lane within the valid patch or its slack.
        // A lane spills only over what a later store or the edge mends.
        unsafe {
            let mut mover = AcrossMover::<V, U, P, PADDED> {
                shuffles: block.load_shuffles(),
                src_rows: [0; P],
                unit_stride: patch.dst_pitch_bytes * block.unit_elements as isize,
                lane_bytes,
            };
            for top in starts(cover.short, rows) {
                if top == 0 || patch.src_rows.pitch().is_none() {
                    mover.aim(&patch, top, rows);
                }
                sweep.run(&mover, (patch.src_at(top, 0), patch.dst_at(top, 0)), pump);
            }
        }
    }
}

struct AcrossMover<V, const U: usize, const P: usize, const PADDED: bool> {
    shuffles: Shuffles<V>,
    src_rows: [isize; P],
    unit_stride: isize,
    lane_bytes: usize,
}

impl<V: Vector, const U: usize, const P: usize, const PADDED: bool> AcrossMover<V, U, P, PADDED> {
    /// Stores that lane of each vector, if they have it, and returns the place for the next.
    ///
    /// # Safety
    ///
    /// A lane is writable at `to`, and at each of the next `P - 1` multiples of `unit_stride`.
    #[inline(always)]
    unsafe fn store_lanes<const LANE: usize>(&self, vectors: &[V; P], mut to: *mut u8) -> *mut u8 {
        if LANE < V::LANES {
            for vector in vectors {
                // SAFETY: a lane is writable at each of those `P` places.
                unsafe { vector.store_lane(LANE, to) };
                to = step(to, self.unit_stride).cast_mut();
            }
        }
        to
    }

    /// Turns to the `rows` from `top` on. A block that is short of rows repeats its last one.
    #[inline(always)]
    fn aim(&mut self, patch: &Patch, top: usize, rows: usize) {
        for (row, offset) in self.src_rows.iter_mut().enumerate() {
            *offset = patch.src_rows.of(top + row.min(rows - 1)) - patch.src_rows.of(top);
        }
    }
}

impl<V: Vector, const U: usize, const P: usize, const PADDED: bool> Mover
    for AcrossMover<V, U, P, PADDED>
{
    #[inline(always)]
    unsafe fn move_block(&self, from: *const u8, mut to: *mut u8) {
        let Shuffles { spread, pack, .. } = self.shuffles;
        // SAFETY: `src_rows` leads to the block's rows, and the stores go to its own places in
        // order.
        unsafe {
            let mut vectors = [spread; P];
            for (vector, offset) in vectors.iter_mut().zip(&self.src_rows) {
                *vector = if PADDED {
                    V::load_lanes(from.offset(*offset), self.lane_bytes as isize).shuffle(spread)
                } else {
                    V::load(from.offset(*offset))
                };
            }
            vectors = interleave::<V, U, P>(vectors);
            if self.shuffles.apply::<P, PADDED>() {
                for vector in &mut vectors {
                    *vector = vector.shuffle(pack);
                }
            }
            // In the order of their addresses, so that each lane mends what the last one spilled.
            // As a loop over lanes, this is not unrolled, and the vectors go through memory.
            to = self.store_lanes::<0>(&vectors, to);
            to = self.store_lanes::<1>(&vectors, to);
            to = self.store_lanes::<2>(&vectors, to);
            self.store_lanes::<3>(&vectors, to);
        }
    }
}
