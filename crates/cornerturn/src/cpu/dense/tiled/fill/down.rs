//! The fill for tall tiles: lanes from many source rows in, whole vectors out.
//!
//! ```text
//!  x0 y0 z0  x1 y1 z1  ..  one lane     shuffle    x0 x1|y0 y1|z0 z1|..    zips    x0 x1 x2 x3 ..
//!  x2 y2 z2  x3 y3 z3  ..  each           -->      x2 x3|y2 y3|z2 z3|..    -->     y0 y1 y2 y3 ..
//!  ..                                              ..                              z0 z1 z2 z3 ..
//! ```
//!
//! A vector's next lane holds the next block down.

use super::block::{Block, Cover, Shuffles};
use super::sweep::{Mover, Sweep};
use crate::axis::Axis;
use crate::cpu::dense::tiled::patch::Patch;
use crate::cpu::dense::tiled::pump::Pump;
use crate::cpu::tuning;
use crate::cpu::valid::Valid;
use crate::cpu::vector::{Vector, VectorJob, interleave, starts, step};

/// Whether the tile is so few blocks across that it is swept downwards, instead of band by band.
pub(super) fn sweeps_downwards(block: &Block, cover: Cover) -> bool {
    cover.short <= tuning::NARROW_MICRO_TILES * block.side
}

/// Moves the covered part of a patch with pitched source rows. It is [`Valid`] if the patch is, and
/// the block, its constants and the cover were found for it.
pub(super) struct Down<'a, 'b, const U: usize, const P: usize, const PADDED: bool> {
    pub(super) patch: &'a Patch<'a>,
    pub(super) block: &'a Block,
    pub(super) cover: Cover,
    pub(super) pump: &'a mut Pump<'b>,
}

impl<const U: usize, const P: usize, const PADDED: bool> VectorJob
    for Valid<Down<'_, '_, U, P, PADDED>>
{
    #[inline(always)]
    fn run<V: Vector>(self) {
        let Down { patch: &patch, block, cover, pump } = self.into_inner();
        let (cols, lane_rows) = (cover.short.min(P), block.lane_elements());
        let (band_rows, lane_bytes) = (V::LANES * lane_rows, lane_rows * patch.element_bytes);
        let block_bytes = cols * V::LANES * lane_bytes;
        let element = patch.element_bytes as isize;
        let axis = |len, src_stride_bytes, dst_stride_bytes| Axis {
            len,
            src_stride_bytes,
            dst_stride_bytes,
        };
        let downwards = sweeps_downwards(block, cover);
        let (sweep, starts) = if downwards {
            let down = axis(cover.long, patch.src_rows.of(1), element);
            (Sweep::new(down, band_rows, block_bytes), starts(cover.short, cols))
        } else {
            let across = axis(cover.short, element, patch.dst_pitch_bytes);
            (Sweep::new(across, P, block_bytes), starts(cover.long, band_rows))
        };
        // SAFETY: the cover keeps every lane within the valid patch or its slack.
        // A lane spills only over rows that a later store or the edge mends.
        unsafe {
            let mover = DownMover::<V, U, P, PADDED> {
                shuffles: block.load_shuffles(),
                unit_stride: patch.src_rows.of(block.unit_elements),
                dst_pitch: patch.dst_pitch_bytes,
                lane_bytes,
                cols,
            };
            for start in starts {
                let (top, left) = if downwards { (0, start) } else { (start, 0) };
                sweep.run(&mover, (patch.src_at(top, left), patch.dst_at(top, left)), pump);
            }
        }
    }
}

struct DownMover<V, const U: usize, const P: usize, const PADDED: bool> {
    shuffles: Shuffles<V>,
    unit_stride: isize,
    dst_pitch: isize,
    lane_bytes: usize,
    cols: usize,
}

impl<V: Vector, const U: usize, const P: usize, const PADDED: bool> Mover
    for DownMover<V, U, P, PADDED>
{
    #[inline(always)]
    unsafe fn move_block(&self, mut from: *const u8, mut to: *mut u8) {
        let spread = self.shuffles.spread;
        // SAFETY: the loads are the block's lanes, and the stores only the columns that it has.
        unsafe {
            let mut vectors = [spread; P];
            for vector in &mut vectors {
                *vector = V::load_lanes(from, self.unit_stride * P as isize);
                from = step(from, self.unit_stride);
            }
            if self.shuffles.apply::<P, PADDED>() {
                for vector in &mut vectors {
                    *vector = vector.shuffle(spread);
                }
            }
            // Only the columns from the middle on can be missing, unless the block is padded.
            let vectors = interleave::<V, U, P>(vectors);
            let (first, second) = vectors.split_at(if PADDED { 1 } else { P / 2 });
            for vector in first {
                to = self.store(*vector, to);
            }
            for (col, vector) in (first.len()..P).zip(second) {
                if col < self.cols {
                    to = self.store(*vector, to);
                }
            }
        }
    }
}

impl<V: Vector, const U: usize, const P: usize, const PADDED: bool> DownMover<V, U, P, PADDED> {
    /// Stores one column of a block, and returns the place for the next.
    ///
    /// # Safety
    ///
    /// `to` is the place of a column of a block that may be moved.
    #[inline(always)]
    unsafe fn store(&self, vector: V, to: *mut u8) -> *mut u8 {
        // SAFETY: that column is writable at `to`, with what its last lane spills over.
        unsafe {
            if PADDED {
                let packed = vector.shuffle(self.shuffles.pack);
                for lane in 0..V::LANES {
                    packed.store_lane(lane, to.add(lane * self.lane_bytes));
                }
            } else {
                vector.store(to);
            }
        }
        step(to, self.dst_pitch).cast_mut()
    }
}
