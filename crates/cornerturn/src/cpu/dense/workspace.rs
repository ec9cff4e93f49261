//! The memory on the stack where a thread keeps its tables of offsets, and its copies of a tile.
//!
//! Tables are what lets the tile loop ignore how many axes there are: an axis that is too short to
//! loop over is only a pattern in a table. They are on the stack so that a call in the cache
//! allocates nothing, which transposes in place rely on.

use std::mem::MaybeUninit;

use super::tile::{Offset, indices};
use crate::axis::Axis;
use crate::cpu::vector::LINE_BYTES;

/// What the buffers for tiles are made of.
#[derive(Clone, Copy)]
#[repr(C, align(64))]
pub(super) struct Line([u8; LINE_BYTES]);

impl Line {
    pub(super) const ZERO: Line = Line([0; _]);
}

/// What is still free of some memory, which is handed out from the front.
pub(super) struct Workspace<'a>(pub(super) &'a mut [MaybeUninit<u8>]);

impl<'a> Workspace<'a> {
    /// `len` copies of a value, or nothing if there is no room.
    pub(super) fn take<T: Copy>(&mut self, len: usize, value: T) -> Option<&'a mut [T]> {
        let padding = self.0.as_ptr().align_offset(align_of::<T>());
        let taken = self.0.split_off_mut(..padding + len * size_of::<T>())?;
        let first = taken[padding..].as_mut_ptr().cast::<T>();
        // SAFETY: these bytes are aligned for `T`, hold `len` of them, and are lent only here. All
        // are written before the slice is made.
        unsafe {
            (0..len).for_each(|index| first.add(index).write(value));
            Some(std::slice::from_raw_parts_mut(first, len))
        }
    }

    pub(super) fn copy(&mut self, offsets: &[isize]) -> Option<&'a [isize]> {
        let copy = self.take(offsets.len(), 0)?;
        copy.copy_from_slice(offsets);
        Some(copy)
    }

    /// The offsets of all indices of `axes`, of which the first changes fastest. Copies of the
    /// first offset pad the table to a multiple of `grain`.
    pub(super) fn offsets(&mut self, axes: &[Axis], grain: usize) -> Option<&'a mut [Offset]> {
        self.table(axes, grain, Offset::default(), Offset::along)
    }

    /// The same in the source alone, from `first` on.
    pub(super) fn src_offsets(&mut self, axes: &[Axis], first: isize) -> Option<&'a mut [isize]> {
        self.table(axes, 1, first, |at, axis, steps| at + steps as isize * axis.src_stride_bytes)
    }

    /// The same in the destination alone.
    pub(super) fn dst_offsets(&mut self, axes: &[Axis], first: isize) -> Option<&'a mut [isize]> {
        self.table(axes, 1, first, |at, axis, steps| at + steps as isize * axis.dst_stride_bytes)
    }

    fn table<T: Copy>(
        &mut self,
        axes: &[Axis],
        grain: usize,
        first: T,
        along: impl Fn(T, &Axis, usize) -> T,
    ) -> Option<&'a mut [T]> {
        let table = self.take(indices(axes).next_multiple_of(grain), first)?;
        // Each axis repeats what the table has so far, once for each of its other indices.
        let mut len = 1;
        for axis in axes {
            let (known, rest) = table[..len * axis.len].split_at_mut(len);
            if len == 1 {
                rest.iter_mut().zip(1..).for_each(|(to, steps)| *to = along(first, axis, steps));
            } else {
                for (copy, steps) in rest.chunks_exact_mut(len).zip(1..) {
                    copy.iter_mut().zip(&*known).for_each(|(to, &at)| *to = along(at, axis, steps));
                }
            }
            len *= axis.len;
        }
        Some(table)
    }
}
