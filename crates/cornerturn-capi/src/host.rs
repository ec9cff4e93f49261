//! The calls on host memory.

use std::ffi::c_void;

use crate::descriptions::{cornerturn_array, cornerturn_matrix, cornerturn_packed};
use crate::memory::Site::Host;
use crate::rows;
use crate::run::{in_place, out_of_place, tell_scratch_bytes};
use crate::status::{cornerturn_status, report};

/// Writes the transpose of `src` to `dst`, which must not overlap it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cornerturn_transpose(
    src: *const c_void,
    dst: *mut c_void,
    matrix: *const cornerturn_matrix,
    threads: usize,
) -> cornerturn_status {
    // SAFETY: C's pointers are valid for their description, by the crate's contract.
    unsafe { out_of_place(Host { threads }, src, dst, matrix) }
}

/// Copies `src` to `dst` with its axes reordered.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cornerturn_permute(
    src: *const c_void,
    dst: *mut c_void,
    array: *const cornerturn_array,
    threads: usize,
) -> cornerturn_status {
    // SAFETY: C's pointers are valid for their description, by the crate's contract.
    unsafe { out_of_place(Host { threads }, src, dst, array) }
}

/// Writes the transpose of a packed matrix to `dst`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cornerturn_transpose_packed(
    src: *const c_void,
    dst: *mut c_void,
    packed: *const cornerturn_packed,
    threads: usize,
) -> cornerturn_status {
    // SAFETY: C's pointers are valid for their description, by the crate's contract.
    unsafe { out_of_place(Host { threads }, src, dst, packed) }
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
    // SAFETY: C's pointers are valid for their description, by the crate's contract.
    report(|| unsafe { rows::transpose(src_rows, dst_rows, packed, threads) })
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
    // SAFETY: C's pointers are valid for their description, by the crate's contract.
    unsafe { in_place(Host { threads }, data, matrix, (scratch, scratch_bytes)) }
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
    // SAFETY: C's pointers are valid for their description, by the crate's contract.
    unsafe { in_place(Host { threads }, data, array, (scratch, scratch_bytes)) }
}

/// Transposes a packed matrix within its own memory: a square with both pitches equal, or a
/// rectangle whose rows are whole words with no gaps on both sides, for which it allocates scratch.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cornerturn_transpose_packed_in_place(
    data: *mut c_void,
    packed: *const cornerturn_packed,
    threads: usize,
) -> cornerturn_status {
    // SAFETY: C's pointers are valid for their description, by the crate's contract.
    unsafe { in_place(Host { threads }, data, packed, (std::ptr::null_mut(), 0)) }
}

/// Sets `*scratch_bytes` to what `cornerturn_transpose_in_place` needs with these threads: 0 for a
/// square, and otherwise at most 2% of the matrix or 16 MiB, whichever is larger.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cornerturn_transpose_scratch_bytes(
    matrix: *const cornerturn_matrix,
    threads: usize,
    scratch_bytes: *mut usize,
) -> cornerturn_status {
    // SAFETY: C's pointers are valid for their description, by the crate's contract.
    unsafe { tell_scratch_bytes(Host { threads }, matrix, scratch_bytes) }
}

/// The same for `cornerturn_permute_in_place`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cornerturn_permute_scratch_bytes(
    array: *const cornerturn_array,
    threads: usize,
    scratch_bytes: *mut usize,
) -> cornerturn_status {
    // SAFETY: C's pointers are valid for their description, by the crate's contract.
    unsafe { tell_scratch_bytes(Host { threads }, array, scratch_bytes) }
}
