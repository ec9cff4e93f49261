//! The rectangle kernels' part of the parameter: the mirror of `kernels/blocks.cuh`.

use cornerturn::backend::in_place::Segments;

use crate::launch::params::Divisor;

#[derive(Clone, Debug, Default)]
#[repr(C)]
pub(super) struct Places {
    matrix: u64,
    scratch: u64,
    before_blocks: u64,
    block_bytes: u64,
    rows: Divisor,
    row_len: Divisor,
    shift: u32,
    head: u32,
    cut_shift: u32,
    first_seam: u32,
    first_slot: u32,
    first_block: u32,
    first_spare: u32,
    end: u32,
}

#[derive(Clone, Debug, Default)]
#[repr(C)]
pub(in crate::launch) struct RectangleParams {
    pub(super) places: Places,
    pub(super) counters: u64,
    pub(super) nearest_band: u32,
    pub(super) farthest_band: u32,
    pub(super) end_warps: u32,
    pub(super) chain_warps: u32,
    pub(super) lane_shift: u32,
    pub(super) parks_cuts: u32,
}

const _: () = assert!(size_of::<RectangleParams>() == 144, "blocks.cuh must change with this file");

impl RectangleParams {
    /// The number of places must fit 31 bits.
    pub(super) fn new(blocks: &Segments, block_bytes: usize, matrix: u64, scratch: u64) -> Self {
        let first_block = matrix + blocks.head as u64;
        let places = Places {
            matrix,
            scratch,
            before_blocks: first_block.wrapping_sub((blocks.first_segment * block_bytes) as u64),
            block_bytes: block_bytes as u64,
            rows: Divisor::new(blocks.rows),
            row_len: Divisor::new(blocks.row_len),
            shift: blocks.shift,
            head: blocks.head as u32,
            cut_shift: blocks.cut_shift,
            first_seam: blocks.first_seam as u32,
            first_slot: blocks.first_slot as u32,
            first_block: blocks.first_segment as u32,
            first_spare: blocks.first_spare() as u32,
            end: blocks.end as u32,
        };
        RectangleParams { places, ..Self::default() }
    }
}
