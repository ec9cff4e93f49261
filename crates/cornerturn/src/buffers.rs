//! Checking a call's buffers against its layout, in the same way on every back end.

use crate::axis::Axis;
use crate::form::Form;
use crate::{Error, Layout, Side};

/// Checks that buffers of these many elements are exactly a contiguous array of this shape.
pub(crate) fn check_lens(shape: &[usize], src_len: usize, dst_len: usize) -> Result<(), Error> {
    let product = shape.iter().try_fold(1usize, |all, &len| all.checked_mul(len));
    let needed_len = if shape.contains(&0) { Some(0) } else { product };
    let needed_len = needed_len.ok_or(Error::SizeOverflow { side: Side::Source })?;
    for (side, actual_len) in [(Side::Source, src_len), (Side::Destination, dst_len)] {
        if actual_len != needed_len {
            return Err(Error::WrongLength { side, needed_len, actual_len });
        }
    }
    Ok(())
}

/// The layout of a contiguous matrix of `T`, if it exactly fills buffers of these many elements.
pub fn matrix_of<T>(
    rows: usize,
    cols: usize,
    src_len: usize,
    dst_len: usize,
) -> Result<Layout, Error> {
    let layout = Layout::matrix(rows, cols, size_of::<T>())?;
    check_lens(&[rows, cols], src_len, dst_len).map(|()| layout)
}

/// Checks that buffers of these sizes reach the last element of a layout.
pub fn check_sizes(layout: &Layout, src_bytes: usize, dst_bytes: usize) -> Result<(), Error> {
    let check = |side, needed_bytes, actual_bytes| {
        if actual_bytes < needed_bytes {
            return Err(Error::BufferTooShort { side, needed_bytes, actual_bytes });
        }
        Ok(())
    };
    check(Side::Source, layout.src_bytes(), src_bytes)?;
    check(Side::Destination, layout.dst_bytes(), dst_bytes)
}

/// Checks that a source and a destination at these addresses share no byte.
#[inline]
pub fn check_disjoint(layout: &Layout, src_address: u64, dst_address: u64) -> Result<(), Error> {
    if overlap((src_address, layout.src_bytes()), (dst_address, layout.dst_bytes()))
        && !have_own_columns(layout.form(), src_address, dst_address)
    {
        return Err(Error::Overlap);
    }
    Ok(())
}

/// Whether, with memory folded into rows of some pitch, the source and the destination keep to
/// different columns. Two blocks of one matrix do that unless they keep to different rows.
///
/// ```text
/// . s s s . d d .
/// . s s s . d d .
/// . . . . . d d .
/// ```
#[cold]
fn have_own_columns(form: &Form, src_address: u64, dst_address: u64) -> bool {
    let strides =
        |axis: &Axis| [axis.src_stride_bytes, axis.dst_stride_bytes].map(isize::unsigned_abs);
    form.axes().flat_map(strides).filter(|&pitch| pitch > 0).any(|pitch| {
        let [src, dst] =
            [src_address, dst_address].map(|address| (address % pitch as u64) as usize);
        let ahead = (dst + pitch - src) % pitch;
        folded_width(form, Side::Source, pitch) <= ahead
            && folded_width(form, Side::Destination, pitch) <= pitch - ahead
    })
}

/// How many columns one side takes from that of its lowest byte, in rows of this pitch.
pub(crate) fn folded_width(form: &Form, side: Side, pitch: usize) -> usize {
    let run_bytes = match (form.packing, side) {
        (Some(packing), Side::Source) => packing.row_bytes(form.cols.len),
        (Some(packing), Side::Destination) => packing.row_bytes(form.rows.len),
        (None, Side::Source) => form.element_bytes,
        (None, Side::Destination) => form.dst_element_bytes(),
    };
    // Steps by whole pitches stay in their column. The rest are within the side's span.
    let stride = |axis: &Axis| axis.stride_bytes(side).unsigned_abs();
    let across = form.axes().filter(|axis| stride(axis) % pitch != 0);
    run_bytes + across.map(|axis| (axis.len - 1) * stride(axis)).sum::<usize>()
}

/// Checks that the scratch of a transpose in place holds `needed_bytes`, and that those share no
/// byte with the array at `address`.
pub fn check_scratch(
    layout: &Layout,
    address: u64,
    (scratch_address, actual_bytes): (u64, usize),
    needed_bytes: usize,
) -> Result<(), Error> {
    let (array, scratch) = ((address, layout.src_bytes()), (scratch_address, needed_bytes));
    if actual_bytes < needed_bytes {
        Err(Error::ScratchTooSmall { needed_bytes, actual_bytes })
    } else if needed_bytes > 0 && overlap(array, scratch) {
        Err(Error::ScratchOverlap)
    } else {
        Ok(())
    }
}

/// Whether two ranges, each an address and a size, intersect. No end is computed, since an address
/// from C may be so high that it would overflow.
fn overlap((one, one_bytes): (u64, usize), (other, other_bytes): (u64, usize)) -> bool {
    let lower_bytes = if one < other { one_bytes } else { other_bytes };
    one.abs_diff(other) < lower_bytes as u64
}
