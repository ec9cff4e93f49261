//! The rectangle kernels' part of the parameter: the mirror of `kernels/segments.cuh`.

use cornerturn::backend::in_place::Segments;

use super::divisor::Divisor;

#[derive(Clone, Debug, Default)]
#[repr(C)]
pub(crate) struct SegmentParams {
    matrix: u64,
    scratch: u64,
    before_segments: u64,
    segment_bytes: u64,
    rows: Divisor,
    row_len: Divisor,
    shift: u32,
    head: u32,
    cut_shift: u32,
    first_seam: u32,
    first_slot: u32,
    first_segment: u32,
    first_spare: u32,
    end: u32,
}

#[derive(Clone, Debug, Default)]
#[repr(C)]
pub(crate) struct RectangleParams {
    pub(crate) segments: SegmentParams,
    pub(crate) counters: u64,
    pub(crate) nearest_band: u32,
    pub(crate) farthest_band: u32,
    pub(crate) far_lagging_boxes: u32,
    pub(crate) end_warps: u32,
    pub(crate) chain_warps: u32,
    pub(crate) lane_shift: u32,
    pub(crate) parks_cuts: u32,
}

const _: () =
    assert!(size_of::<RectangleParams>() == 152, "segments.cuh must change with this file");

impl RectangleParams {
    /// For a matrix and an aligned scratch at these addresses. The number of places must fit 31
    /// bits.
    pub(crate) fn new(
        segments: &Segments,
        segment_bytes: usize,
        matrix: u64,
        scratch: u64,
    ) -> Self {
        let first_segment = matrix + segments.head as u64;
        let mirror = SegmentParams {
            matrix,
            scratch,
            before_segments: first_segment
                .wrapping_sub((segments.first_segment * segment_bytes) as u64),
            segment_bytes: segment_bytes as u64,
            rows: Divisor::new(segments.rows),
            row_len: Divisor::new(segments.row_len),
            shift: segments.shift,
            head: segments.head as u32,
            cut_shift: segments.cut_shift,
            first_seam: segments.first_seam as u32,
            first_slot: segments.first_slot as u32,
            first_segment: segments.first_segment as u32,
            first_spare: segments.first_spare() as u32,
            end: segments.end as u32,
        };
        RectangleParams { segments: mirror, ..Self::default() }
    }
}
