//! The calls on host memory.

use std::ffi::c_void;

use cornerturn::{InPlacePlan, Layout, Options, Plan};

use crate::descriptions::{Description, layout_of, lowest, read};
use crate::status::{Result, invalid, report, require};
use crate::{cornerturn_array, cornerturn_matrix, cornerturn_packed, cornerturn_status};

/// Writes the transpose of `src` to `dst`, which must not overlap it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cornerturn_transpose(
    src: *const c_void,
    dst: *mut c_void,
    matrix: *const cornerturn_matrix,
    threads: usize,
) -> cornerturn_status {
    // SAFETY: the caller's promise.
    unsafe { apart(src, dst, matrix, threads) }
}

/// Copies `src` to `dst` with its axes reordered.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cornerturn_permute(
    src: *const c_void,
    dst: *mut c_void,
    array: *const cornerturn_array,
    threads: usize,
) -> cornerturn_status {
    // SAFETY: the caller's promise.
    unsafe { apart(src, dst, array, threads) }
}

/// Writes the transpose of a packed matrix to `dst`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cornerturn_transpose_packed(
    src: *const c_void,
    dst: *mut c_void,
    packed: *const cornerturn_packed,
    threads: usize,
) -> cornerturn_status {
    // SAFETY: the caller's promise.
    unsafe { apart(src, dst, packed, threads) }
}

/// The same for rows that are allocated separately, which it does not gather first.
///
/// `src_rows` is an array of `rows` pointers, such as a `uint32_t**`, and `dst_rows` is one of
/// `cols`. No row of the destination may overlap any other row. The pitches are not used.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cornerturn_transpose_packed_rows(
    src_rows: *const c_void,
    dst_rows: *const c_void,
    packed: *const cornerturn_packed,
    threads: usize,
) -> cornerturn_status {
    // SAFETY: the caller's promise, and no row is null or overlaps one that is written.
    report(|| unsafe {
        let packed @ &cornerturn_packed { rows, cols, .. } = read(packed)?;
        let packing = packed.packing()?;
        let plan = Plan::with_options(&Layout::packed(rows, cols, packing)?, with(threads))?;
        if rows > 0 && cols > 0 {
            let (src, dst) = (list("src_rows", src_rows, rows)?, list("dst_rows", dst_rows, cols)?);
            check_rows_apart([(src, packing.row_bytes(cols)), (dst, packing.row_bytes(rows))])?;
            cornerturn::backend::run_listed(&plan, src, dst);
        }
        Ok(())
    })
}

/// Transposes a matrix within its own memory. Afterwards its old shape and indices are stale.
///
/// It must have no gaps, or be a square with both pitches equal. `scratch` has at least the bytes
/// that `cornerturn_transpose_scratch_bytes` gives, at any alignment; or it is null, and the call
/// allocates its own.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cornerturn_transpose_in_place(
    data: *mut c_void,
    matrix: *const cornerturn_matrix,
    scratch: *mut c_void,
    scratch_bytes: usize,
    threads: usize,
) -> cornerturn_status {
    // SAFETY: the caller's promise.
    unsafe { in_place(data, matrix, (scratch, scratch_bytes), threads) }
}

/// Reorders the axes of an array without gaps within its own memory. The rest is as above.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cornerturn_permute_in_place(
    data: *mut c_void,
    array: *const cornerturn_array,
    scratch: *mut c_void,
    scratch_bytes: usize,
    threads: usize,
) -> cornerturn_status {
    // SAFETY: the caller's promise.
    unsafe { in_place(data, array, (scratch, scratch_bytes), threads) }
}

/// Transposes a packed square, with both pitches equal, within its own memory. It needs no scratch.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cornerturn_transpose_packed_in_place(
    data: *mut c_void,
    packed: *const cornerturn_packed,
    threads: usize,
) -> cornerturn_status {
    // SAFETY: the caller's promise.
    unsafe { in_place(data, packed, (std::ptr::null_mut(), 0), threads) }
}

/// Sets `*scratch_bytes` to what `cornerturn_transpose_in_place` needs with these threads: 0 for a
/// square, and otherwise at most 2% of the matrix or 16 MiB, whichever is larger.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cornerturn_transpose_scratch_bytes(
    matrix: *const cornerturn_matrix,
    threads: usize,
    scratch_bytes: *mut usize,
) -> cornerturn_status {
    // SAFETY: the caller's promise.
    report(|| unsafe { answer(scratch_bytes, plan_in_place(matrix, threads)?.scratch_bytes()) })
}

/// The same for `cornerturn_permute_in_place`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cornerturn_permute_scratch_bytes(
    array: *const cornerturn_array,
    threads: usize,
    scratch_bytes: *mut usize,
) -> cornerturn_status {
    // SAFETY: the caller's promise.
    report(|| unsafe { answer(scratch_bytes, plan_in_place(array, threads)?.scratch_bytes()) })
}

fn with(threads: usize) -> Options {
    Options::new().threads(threads)
}

unsafe fn apart(
    src: *const c_void,
    dst: *mut c_void,
    description: *const impl Description,
    threads: usize,
) -> cornerturn_status {
    // SAFETY: the caller's promise.
    report(|| unsafe {
        let layout = layout_of(description)?;
        let src = lowest("src", src, layout.src_origin_bytes(), layout.src_bytes())?;
        let dst = lowest("dst", dst, layout.dst_origin_bytes(), layout.dst_bytes())?;
        Ok(Plan::with_options(&layout, with(threads))?.run_raw(src, dst)?)
    })
}

unsafe fn plan_in_place(
    description: *const impl Description,
    threads: usize,
) -> Result<InPlacePlan> {
    // SAFETY: the caller's promise.
    Ok(InPlacePlan::with_options(&unsafe { layout_of(description) }?, with(threads))?)
}

unsafe fn in_place(
    data: *mut c_void,
    description: *const impl Description,
    (scratch, scratch_bytes): (*mut c_void, usize),
    threads: usize,
) -> cornerturn_status {
    // SAFETY: the caller's promise.
    report(|| unsafe {
        let plan = plan_in_place(description, threads)?;
        let data =
            lowest("data", data, plan.layout().src_origin_bytes(), plan.layout().src_bytes())?;
        if scratch.is_null() {
            return Ok(plan.run_allocating(data)?);
        }
        Ok(plan.run_raw(data, scratch.cast(), scratch_bytes)?)
    })
}

/// Answers a question about scratch.
pub(crate) unsafe fn answer(scratch_bytes: *mut usize, bytes: usize) -> Result<()> {
    // SAFETY: the caller's promise.
    require("scratch_bytes", scratch_bytes, 1).map(|()| unsafe { scratch_bytes.write(bytes) })
}

/// An array of `count` pointers, none of which is null.
unsafe fn list<'a>(name: &str, rows: *const c_void, count: usize) -> Result<&'a [*mut u8]> {
    require(name, rows, count)?;
    // SAFETY: the caller's promise.
    let rows = unsafe { std::slice::from_raw_parts(rows.cast::<*mut u8>(), count) };
    match rows.iter().position(|row| row.is_null()) {
        Some(row) => Err(invalid(format!("{name}[{row}] is a null pointer"))),
        None => Ok(rows),
    }
}

/// Checks that no row of the second list shares a byte with any other row, given each list's length
/// of a row. Rows that were allocated in turn are mostly in order, which this sort is quick on.
fn check_rows_apart([src, dst]: [(&[*mut u8], usize); 2]) -> Result<()> {
    let mut starts = cornerturn::backend::with_capacity(src.0.len() + dst.0.len())?;
    starts.extend(src.0.iter().map(|row| (row.addr(), false)));
    starts.extend(dst.0.iter().map(|row| (row.addr(), true)));
    starts.sort();
    let (mut read_end, mut written_end) = (0, 0);
    for (start, is_written) in starts {
        if start < written_end || is_written && start < read_end {
            return Err(invalid(
                "a row of dst_rows overlaps another row; each needs its own memory",
            ));
        } else if is_written {
            written_end = start.saturating_add(dst.1);
        } else {
            read_end = start.saturating_add(src.1);
        }
    }
    Ok(())
}
