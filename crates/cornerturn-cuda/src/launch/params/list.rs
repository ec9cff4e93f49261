//! The parameters that hold lists, which mirror `kernels/list*.cuh` and `kernels/interleave.cuh`.

use std::ffi::c_void;
use std::ptr;

use super::box_shape::SmallDivisor;
use super::divisor::Divisor;

/// The most axes of a [`ListedArray`].
pub(crate) const LISTED_AXES: usize = 4;

/// The most arrays of an [`InterleaveParams`]. Being a multiple of 64, it leaves whole tiles.
pub(crate) const MOST_INTERLEAVED_ARRAYS: usize = 448;

/// The parameter of a kernel that takes a list.
#[derive(Clone, Debug)]
pub(crate) enum ListParams {
    Tiles(Box<List<ListedMatrix, 112>>),
    Gather(Box<List<ListedArray, 52>>),
    Interleave(Box<InterleaveParams>),
}

const _: () = assert!(
    size_of::<List<ListedMatrix, 112>>() == 4032
        && size_of::<List<ListedArray, 52>>() == 3952
        && size_of::<InterleaveParams>() == 3648,
    "the kernels must change with this file"
);

impl ListParams {
    pub(crate) fn as_ptr(&self) -> *const c_void {
        match self {
            ListParams::Tiles(list) => ptr::from_ref(&**list).cast(),
            ListParams::Gather(list) => ptr::from_ref(&**list).cast(),
            ListParams::Interleave(params) => ptr::from_ref(&**params).cast(),
        }
    }
}

#[derive(Clone, Debug)]
#[repr(C)]
pub(crate) struct List<Entry, const CAPACITY: usize> {
    first_blocks: [u32; CAPACITY],
    entries: [Entry; CAPACITY],
}

impl<Entry: Copy + Default, const CAPACITY: usize> List<Entry, CAPACITY> {
    /// Packs entries, each with its number of blocks, into as few lists as hold them. Each list
    /// comes with its own number of blocks.
    pub(crate) fn pack(entries: &[(Entry, u32)]) -> impl Iterator<Item = (Box<Self>, u32)> {
        entries.chunks(CAPACITY).map(|entries| {
            let empty = List { first_blocks: [u32::MAX; _], entries: [Entry::default(); _] };
            let (mut list, mut all_blocks) = (Box::new(empty), 0);
            for (index, &(entry, blocks)) in entries.iter().enumerate() {
                (list.first_blocks[index], list.entries[index]) = (all_blocks, entry);
                all_blocks += blocks;
            }
            (list, all_blocks)
        })
    }
}

#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub(crate) struct ListedMatrix {
    pub(crate) src: u64,
    pub(crate) dst: u64,
    pub(crate) rows: u32,
    pub(crate) cols: u32,
    pub(crate) src_pitch_bytes: i32,
    pub(crate) dst_pitch_bytes: i32,
}

#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub(crate) struct ListedAxis {
    pub(crate) len: u32,
    pub(crate) src_stride_bytes: i32,
    pub(crate) dst_stride_bytes: i32,
}

#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub(crate) struct ListedArray {
    pub(crate) src: u64,
    pub(crate) dst: u64,
    pub(crate) axes: [ListedAxis; LISTED_AXES],
    pub(crate) units: u32,
    pub(crate) unit_bytes: u32,
}

#[derive(Clone, Debug)]
#[repr(C)]
pub(crate) struct InterleaveParams {
    pub(crate) joined: u64,
    pub(crate) len: i64,
    pub(crate) count: u32,
    pub(crate) joined_pitch_bytes: u32,
    pub(crate) tile_rows: SmallDivisor,
    pub(crate) tile_arrays: SmallDivisor,
    pub(crate) tiles_across: Divisor,
    pub(crate) arrays: [u64; MOST_INTERLEAVED_ARRAYS],
}
