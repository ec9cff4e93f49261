//! The packed box kernel's part of the parameter: the mirror of `kernels/packed_box_shape.cuh`,
//! which says what each field means.

use super::box_shape::SmallDivisor;

#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub(crate) struct BoxSteps {
    pub(crate) src_bytes: i64,
    pub(crate) dst_bytes: i64,
    pub(crate) extent: u32,
    pub(crate) last_extent: u32,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(u32)]
pub(crate) enum Pieces {
    #[default]
    Run,
    Rows,
    Units,
}

#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub(crate) struct Image {
    pub(crate) pitch_bytes: i64,
    pub(crate) stride_bytes: i64,
    pub(crate) shared_start_bytes: u32,
    pub(crate) shared_pitch_bytes: u32,
    pub(crate) shared_stride_bytes: u32,
    pub(crate) pieces: Pieces,
    pub(crate) step_bytes: u32,
}

#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub(crate) struct Tasks {
    pub(crate) periods: [SmallDivisor; 3],
    pub(crate) lens: [SmallDivisor; 3],
    pub(crate) step: SmallDivisor,
    pub(crate) walked_axis: u32,
    pub(crate) count: u32,
    pub(crate) swizzle_shift: u32,
}

#[derive(Clone, Debug, Default)]
#[repr(C)]
pub(crate) struct PackedBoxShape {
    pub(crate) steps: [BoxSteps; 3],
    pub(crate) src: Image,
    pub(crate) dst: Image,
    pub(crate) tasks: Tasks,
    pub(crate) has_halo: u32,
}

const _: () =
    assert!(size_of::<PackedBoxShape>() == 224, "packed_box_shape.cuh must change with this file");
