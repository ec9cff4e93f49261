//! The loop that moves a row or a column of blocks.

use crate::axis::Axis;
use crate::cpu::dense::tiled::pump::Pump;
use crate::cpu::tuning::BURST_BYTES;
use crate::cpu::vector::step;

/// Transposes blocks of one shape.
pub(super) trait Mover {
    /// # Safety
    ///
    /// The block is readable at `from` and writable at `to`, with the bytes that it spills over.
    unsafe fn move_block(&self, from: *const u8, to: *mut u8);
}

/// Blocks that cover an axis. The last overlaps the one before instead of being cut short.
#[derive(Clone, Copy)]
pub(super) struct Sweep {
    /// From one whole block to the next.
    blocks: Axis,
    /// From the end of those back to the overlapping one, if there is one.
    overlap: Option<(isize, isize)>,
    block_bytes: usize,
    blocks_per_burst: usize,
}

impl Sweep {
    /// For blocks of `block_bytes`, and of `block_len` indices: a power of two that the axis has.
    #[inline(always)]
    pub(super) fn new(axis: Axis, block_len: usize, block_bytes: usize) -> Sweep {
        let times = |len: usize| {
            (axis.src_stride_bytes * len as isize, axis.dst_stride_bytes * len as isize)
        };
        // Shifts, because divisions would show on a small tile. Pacing needs no more precision.
        let (len, rest) = (axis.len >> block_len.ilog2(), axis.len & (block_len - 1));
        debug_assert!(block_len.is_power_of_two() && len > 0);
        let (src_stride_bytes, dst_stride_bytes) = times(block_len);
        Sweep {
            blocks: Axis { len, src_stride_bytes, dst_stride_bytes },
            overlap: (rest > 0).then(|| times(block_len - rest)),
            block_bytes,
            blocks_per_burst: (BURST_BYTES >> block_bytes.ilog2()).max(1),
        }
    }

    /// # Safety
    ///
    /// The mover may move every block along the axis, from these addresses on.
    #[inline(always)]
    pub(super) unsafe fn run(
        &self,
        mover: &impl Mover,
        (mut from, mut to): (*const u8, *mut u8),
        pump: &mut Pump,
    ) {
        let (mut left, mut overlap) = (self.blocks.len, self.overlap);
        // SAFETY: the loop visits only whole blocks along the axis, and one that ends with it.
        unsafe {
            loop {
                let burst = left.min(self.blocks_per_burst);
                for _ in 0..burst {
                    mover.move_block(from, to);
                    from = step(from, self.blocks.src_stride_bytes);
                    to = step(to, self.blocks.dst_stride_bytes).cast_mut();
                }
                pump.advance(burst * self.block_bytes);
                left -= burst;
                if left == 0 {
                    let Some((src_back, dst_back)) = overlap.take() else { break };
                    (from, to, left) =
                        (from.wrapping_offset(-src_back), to.wrapping_offset(-dst_back), 1);
                }
            }
        }
    }
}
