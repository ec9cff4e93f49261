//! The part of the parameter for two passes in place: the mirror of `kernels/segments.cuh`, which
//! says what each field means.

use super::divisor::Divisor;

#[derive(Clone, Debug, Default)]
#[repr(C)]
pub(crate) struct RowParams {
    pub(crate) count: Divisor,
    pub(crate) len: Divisor,
    pub(crate) periods: Divisor,
    pub(crate) sorted: u32,
    pub(crate) first_sorted: u32,
    pub(crate) first_other: u32,
    pub(crate) period_shift: u32,
    pub(crate) offset_shift: u32,
    pub(crate) inverse: u32,
}

#[derive(Clone, Debug, Default)]
#[repr(C)]
pub(crate) struct SegmentParams {
    pub(crate) array: u64,
    pub(crate) scratch: u64,
    pub(crate) before_segments: u64,
    pub(crate) segment_bytes: u64,
    pub(crate) src_rows: RowParams,
    pub(crate) dst_rows: RowParams,
    pub(crate) shift: u32,
    pub(crate) head: u32,
    pub(crate) cut_shift: u32,
    pub(crate) first_seam: u32,
    pub(crate) first_slot: u32,
    pub(crate) first_segment: u32,
    pub(crate) first_spare: u32,
    pub(crate) end: u32,
}

#[derive(Clone, Debug, Default)]
#[repr(C)]
pub(crate) struct PassParams {
    pub(crate) segments: SegmentParams,
    pub(crate) counters: u64,
    pub(crate) nearest_band: u32,
    pub(crate) farthest_band: u32,
    pub(crate) end_warps: u32,
    pub(crate) chain_warps: u32,
    pub(crate) search_warps: u32,
    pub(crate) search_spacing: u32,
    pub(crate) lane_shift: u32,
    pub(crate) parks_cuts: u32,
}

const _: () = assert!(size_of::<PassParams>() == 296, "segments.cuh must change with this file");
