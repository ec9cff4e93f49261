//! The parameters that hold lists, which mirror `kernels/list*.cuh`.

use std::ffi::c_void;
use std::mem::MaybeUninit;
use std::slice;

use cornerturn::backend::Axis;

use super::divisor::Divisor;
use super::launch::Params;
use crate::hardware::{Hardware, LONG_PARAMETER_BYTES, SHORT_PARAMETER_BYTES};

/// The most axes of a [`ListedArray`] after its first.
const LISTED_CARRIES: usize = 4;

/// How far apart the box kernel takes listed arrays to be.
pub(crate) const MADE_UP_PITCH_BYTES: u64 = 1 << 40;

/// What the box kernel takes of a [`Params`].
const BOX_LAUNCH_BYTES: usize = std::mem::offset_of!(Params, passes);

const _: () = assert!(
    size_of::<ListedMatrix>() == 32 && size_of::<ListedArray>() == 104,
    "the kernels must change with this file"
);

/// The whole parameter of a kernel that takes a list.
#[derive(Clone, Debug)]
pub(crate) struct ListParams(Vec<MaybeUninit<u8>>);

impl ListParams {
    /// The most entries of one launch.
    pub(crate) fn capacity<Entry>(hardware: &Hardware) -> usize {
        entry_bytes(hardware.most_parameter_bytes(), 0) / size_of::<Entry>()
    }

    /// The most arrays of one launch of the box kernel.
    pub(crate) fn box_capacity(hardware: &Hardware) -> usize {
        entry_bytes(hardware.most_parameter_bytes(), BOX_LAUNCH_BYTES) / size_of::<u64>()
    }

    pub(crate) fn of_entries<Entry: Copy>(entries: &[Entry]) -> Self {
        Self::new(&[], entries)
    }

    /// Each of `bases` turns the made-up addresses of one array into real ones.
    pub(crate) fn of_boxes(params: &Params, bases: &[u64]) -> Self {
        Self::new(&bytes_of(slice::from_ref(params))[..BOX_LAUNCH_BYTES], bases)
    }

    fn new<Entry>(earlier: &[MaybeUninit<u8>], entries: &[Entry]) -> Self {
        let mut bytes = [earlier, bytes_of(&[entries.len() as u32, 0]), bytes_of(entries)].concat();
        let sizes = [SHORT_PARAMETER_BYTES, LONG_PARAMETER_BYTES];
        let size = sizes.into_iter().find(|&size| bytes.len() <= size).expect("the entries fit");
        bytes.resize(size, MaybeUninit::zeroed());
        ListParams(bytes)
    }

    pub(crate) fn is_long(&self) -> bool {
        self.0.len() == LONG_PARAMETER_BYTES
    }

    pub(crate) fn as_ptr(&self) -> *const c_void {
        self.0.as_ptr().cast()
    }
}

/// What a parameter has left for entries, after their count and what comes before that.
fn entry_bytes(parameter_bytes: usize, earlier_bytes: usize) -> usize {
    parameter_bytes - earlier_bytes - size_of::<u64>()
}

fn bytes_of<T>(values: &[T]) -> &[MaybeUninit<u8>] {
    // SAFETY: this is the same memory for the same lifetime, and any byte is a `MaybeUninit`. No
    // parameter has a cell that could change it meanwhile.
    unsafe { slice::from_raw_parts(values.as_ptr().cast(), size_of_val(values)) }
}

#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub(crate) struct ListedMatrix {
    pub(crate) src: u64,
    pub(crate) dst: u64,
    pub(crate) src_pitch_bytes: i32,
    pub(crate) dst_pitch_bytes: i32,
    pub(crate) rows: u16,
    pub(crate) cols: u16,
    pub(crate) first_block: u32,
}

impl ListedMatrix {
    pub(crate) fn starting(self, first_block: u32) -> Self {
        ListedMatrix { first_block, ..self }
    }
}

#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
struct ListedCarry {
    multiplier_and_shift: [u32; 2],
    bytes: [u32; 2],
}

#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub(crate) struct ListedArray {
    addresses: [u64; 2],
    strides_bytes: [u32; 2],
    carry: [ListedCarry; LISTED_CARRIES],
    carries: u32,
    units: u32,
    unit_bytes: u32,
    first_block: u32,
}

impl ListedArray {
    pub(crate) fn starting(self, first_block: u32) -> Self {
        ListedArray { first_block, ..self }
    }

    /// For axes that count units, the destination's densest first. Nothing if they are too many.
    pub(crate) fn new<'a>(
        addresses: [u64; 2],
        unit_bytes: usize,
        mut axes: impl Iterator<Item = &'a Axis>,
    ) -> Option<Self> {
        let strides = |axis: &Axis| [axis.src_stride_bytes as u32, axis.dst_stride_bytes as u32];
        let mut inner = axes.next().unwrap_or(&Axis::ABSENT);
        let mut array = ListedArray {
            addresses,
            strides_bytes: strides(inner),
            units: inner.len as u32,
            unit_bytes: unit_bytes as u32,
            ..ListedArray::default()
        };
        for axis in axes {
            let sweeps = strides(inner).map(|stride| stride.wrapping_mul(inner.len as u32));
            *array.carry.get_mut(array.carries as usize)? = ListedCarry {
                multiplier_and_shift: Divisor::new(array.units as usize).for_32_bits(),
                bytes: [0, 1].map(|side| strides(axis)[side].wrapping_sub(sweeps[side])),
            };
            array.carries += 1;
            array.units *= axis.len as u32;
            inner = axis;
        }
        Some(array)
    }
}
