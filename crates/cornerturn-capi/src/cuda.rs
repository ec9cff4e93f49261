//! The calls on a GPU's memory.

use std::ffi::c_void;

use cornerturn_device::gpu_scratch_bytes;

use crate::descriptions::{cornerturn_array, cornerturn_matrix, cornerturn_packed, layout_of};
use crate::memory::Site::{self, Gpu};
use crate::run::{in_place, layout_in_place, out_of_place, tell_scratch_bytes};
use crate::status::{cornerturn_status, invalid, report};

const ANY_GPU: Site = Gpu { stream: std::ptr::null_mut() };

/// Queues `cornerturn_transpose` on a stream.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cornerturn_cuda_transpose(
    src: *const c_void,
    dst: *mut c_void,
    matrix: *const cornerturn_matrix,
    stream: *mut c_void,
) -> cornerturn_status {
    // SAFETY: C's pointers are valid for their description, by the crate's contract.
    unsafe { out_of_place(Gpu { stream }, src, dst, matrix) }
}

/// Queues `cornerturn_permute` on a stream. The lists in `array` are on the host.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cornerturn_cuda_permute(
    src: *const c_void,
    dst: *mut c_void,
    array: *const cornerturn_array,
    stream: *mut c_void,
) -> cornerturn_status {
    // SAFETY: C's pointers are valid for their description, by the crate's contract.
    unsafe { out_of_place(Gpu { stream }, src, dst, array) }
}

/// Queues `cornerturn_transpose_packed` on a stream.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cornerturn_cuda_transpose_packed(
    src: *const c_void,
    dst: *mut c_void,
    packed: *const cornerturn_packed,
    stream: *mut c_void,
) -> cornerturn_status {
    // SAFETY: C's pointers are valid for their description, by the crate's contract.
    unsafe { out_of_place(Gpu { stream }, src, dst, packed) }
}

/// Queues `cornerturn_transpose_in_place` on a stream.
///
/// `scratch` is memory of the same GPU, with at least the bytes that
/// `cornerturn_cuda_transpose_scratch_bytes` gives. It may be null if that is 0, as for a square.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cornerturn_cuda_transpose_in_place(
    data: *mut c_void,
    matrix: *const cornerturn_matrix,
    scratch: *mut c_void,
    scratch_bytes: usize,
    stream: *mut c_void,
) -> cornerturn_status {
    // SAFETY: C's pointers are valid for their description, by the crate's contract.
    unsafe { in_place(Gpu { stream }, data, matrix, (scratch, scratch_bytes)) }
}

/// Queues `cornerturn_permute_in_place` on a stream, with scratch as above.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cornerturn_cuda_permute_in_place(
    data: *mut c_void,
    array: *const cornerturn_array,
    scratch: *mut c_void,
    scratch_bytes: usize,
    stream: *mut c_void,
) -> cornerturn_status {
    // SAFETY: C's pointers are valid for their description, by the crate's contract.
    unsafe { in_place(Gpu { stream }, data, array, (scratch, scratch_bytes)) }
}

/// Queues `cornerturn_transpose_packed_in_place` on a stream, for a square. A rectangle needs
/// scratch, which `cornerturn_cuda_run_in_place` takes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cornerturn_cuda_transpose_packed_in_place(
    data: *mut c_void,
    packed: *const cornerturn_packed,
    stream: *mut c_void,
) -> cornerturn_status {
    // SAFETY: C's pointers are valid for their description, by the crate's contract.
    report(|| unsafe {
        let layout = layout_of(packed)?;
        if gpu_scratch_bytes(&layout)? > 0 {
            return Err(invalid(
                "a packed rectangle needs scratch, which this call does not take; \
                 use cornerturn_plan_packed and cornerturn_cuda_run_in_place",
            ));
        }
        layout_in_place(Gpu { stream }, &layout, None, data, (std::ptr::null_mut(), 0))
    })
}

/// Sets `*scratch_bytes` to what `cornerturn_cuda_transpose_in_place` needs on any GPU.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cornerturn_cuda_transpose_scratch_bytes(
    matrix: *const cornerturn_matrix,
    scratch_bytes: *mut usize,
) -> cornerturn_status {
    // SAFETY: C's pointers are valid for their description, by the crate's contract.
    unsafe { tell_scratch_bytes(ANY_GPU, matrix, scratch_bytes) }
}

/// The same for `cornerturn_cuda_permute_in_place`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cornerturn_cuda_permute_scratch_bytes(
    array: *const cornerturn_array,
    scratch_bytes: *mut usize,
) -> cornerturn_status {
    // SAFETY: C's pointers are valid for their description, by the crate's contract.
    unsafe { tell_scratch_bytes(ANY_GPU, array, scratch_bytes) }
}
