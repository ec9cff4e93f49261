//! The options of a plan: the one structure that may grow.
//!
//! A new field goes at the end, and is off when it is zero. Fields leave no padding, since a later
//! field would take bytes that an older program never set. One that needs several values is a
//! pointer to a structure of its own, as the batch and the conversion are.

use std::ffi::c_ulonglong;

use cornerturn::backend::Permutation;
use cornerturn::{Conversion, Layout, Pitches};

use crate::conversion::cornerturn_conversion;
use crate::status::{Result, invalid};

/// It stops a size that was never set from being read as a length.
const MOST_OPTIONS_BYTES: usize = 4096;

/// The value of `rotate_degrees` that leaves the axes in their order, for a flip alone.
pub const CORNERTURN_NO_TURN: usize = 360;

/// Matrices that follow each other at a fixed distance.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct cornerturn_batch {
    /// The number of matrices, which may be 0.
    pub count: usize,
    /// From the start of one source matrix to the next, or 0 for its rows times their pitch.
    pub src_stride_bytes: usize,
    /// The same for the destination.
    pub dst_stride_bytes: usize,
}

/// What a plan does beyond its description. Start from `{.size = sizeof(cornerturn_options)}`: any
/// other field that is 0 asks for nothing.
///
/// Later releases may add fields at the end. Those past `size` are taken as 0, and one that the
/// library does not know must be 0.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub struct cornerturn_options {
    /// `sizeof(cornerturn_options)`.
    pub size: usize,
    /// The most threads for a run on the host, or 0 for as many as pay.
    pub threads: usize,
    /// Bit `k` reverses axis `k` of the destination: for a matrix, 1 turns it upside down and 2
    /// mirrors it.
    pub flip_mask: c_ulonglong,
    /// In place of the transpose: 90, 180 or 270 to rotate the first two axes clockwise, or
    /// `CORNERTURN_NO_TURN` for a flip alone. An array then has null `axes`.
    pub rotate_degrees: usize,
    /// Repeats a matrix, dense or packed. Null is one matrix.
    pub batch: *const cornerturn_batch,
    /// Converts each number. The destination's pitches and strides are then for its own type.
    pub conversion: *const cornerturn_conversion,
}

impl cornerturn_options {
    /// Reads options from any release's header. Null is the defaults.
    ///
    /// # Safety
    ///
    /// `given` is null, or points to as many bytes as its first field says.
    pub(crate) unsafe fn read(given: *const Self) -> Result<Self> {
        let mut options = Self::default();
        if given.is_null() {
            return Ok(options);
        }
        // SAFETY: every release's structure starts with its size.
        let size = unsafe { given.cast::<usize>().read() };
        if !(1..=MOST_OPTIONS_BYTES).contains(&size) || !size.is_multiple_of(size_of::<usize>()) {
            return Err(invalid(format!(
                "options->size is {size}; set it to sizeof(cornerturn_options)"
            )));
        }
        // SAFETY: it has that many bytes, by this function's contract.
        let bytes = unsafe { std::slice::from_raw_parts(given.cast::<u8>(), size) };
        let (known, newer) = bytes.split_at(size.min(size_of::<Self>()));
        if let Some(at) = newer.iter().position(|&byte| byte != 0) {
            return Err(invalid(format!(
                "options sets a field at byte {}, which needs a later cornerturn than {}",
                known.len() + at,
                env!("CARGO_PKG_VERSION")
            )));
        }
        // SAFETY: `known` is no longer than the structure, whose fields take any bits.
        unsafe { (&raw mut options).cast::<u8>().copy_from(known.as_ptr(), known.len()) };
        Ok(options)
    }

    /// Whether it asks for anything but the description's own order of axes.
    pub(crate) fn flips_or_rotates(&self) -> bool {
        self.flip_mask != 0 || self.rotate_degrees != 0
    }

    /// What is done to elements of this width. Without a conversion, nothing is.
    ///
    /// # Safety
    ///
    /// `conversion` is null or valid.
    pub(crate) unsafe fn conversion(&self, element_bytes: usize) -> Result<Option<Conversion>> {
        // SAFETY: it is null or valid, by this function's contract.
        unsafe { self.conversion.as_ref() }.map(|it| it.kind(element_bytes)).transpose()
    }

    /// The destination's axes, for a description that has `rank` of them and perhaps an `order`.
    pub(crate) fn axes(
        &self,
        order: Option<&[usize]>,
        rank: usize,
    ) -> Result<Permutation<Vec<usize>>> {
        let axes = match (self.rotate_degrees, order) {
            (0, None) => Permutation::signed(None, rank)?,
            (0, Some(order)) => Permutation::new(order.into(), rank)?,
            (_, Some(_)) => {
                return Err(invalid("rotate_degrees and axes both order the axes; leave one out"));
            }
            (CORNERTURN_NO_TURN, None) => Permutation::new((0..rank).collect(), rank)?,
            (degrees @ (90 | 180 | 270), None) => {
                Permutation::rot90(-(degrees as i32) / 90, [0, 1], rank)
                    .map_err(|why| invalid(format!("rotate_degrees: {why}")))?
            }
            (other, None) => {
                return Err(invalid(format!(
                    "rotate_degrees is {other}; it must be 90, 180, 270 or CORNERTURN_NO_TURN"
                )));
            }
        };
        let flip: Vec<isize> = (0..64).filter(|bit| self.flip_mask >> bit & 1 == 1).collect();
        axes.then_flip(&flip).map_err(|why| invalid(format!("flip_mask: {why}")))
    }

    /// Repeats a matrix, whose rows and their pitches are given for the source and the destination.
    ///
    /// # Safety
    ///
    /// `batch` is null or valid.
    pub(crate) unsafe fn batched(
        &self,
        matrix: Layout,
        [src_rows, dst_rows]: [usize; 2],
        pitches: Pitches,
    ) -> Result<Layout> {
        // SAFETY: it is null or valid, by this function's contract.
        let Some(batch) = (unsafe { self.batch.as_ref() }) else { return Ok(matrix) };
        let strides = Pitches {
            src_bytes: or_no_gaps(batch.src_stride_bytes, src_rows, pitches.src_bytes),
            dst_bytes: or_no_gaps(batch.dst_stride_bytes, dst_rows, pitches.dst_bytes),
        };
        Ok(matrix.batched(batch.count, strides)?)
    }
}

/// A distance that was given, or else that of `count` things of this size.
pub(crate) fn or_no_gaps(given_bytes: usize, count: usize, each_bytes: usize) -> usize {
    if given_bytes == 0 { count.saturating_mul(each_bytes) } else { given_bytes }
}
