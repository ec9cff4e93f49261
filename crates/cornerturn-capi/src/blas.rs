//! The calls that take the arguments of OpenBLAS's CBLAS extensions `omatcopy` and `imatcopy`.

use std::ffi::{c_int, c_void};

use cornerturn::NumberType::{Complex64, Complex128, F32, F64};

use crate::matcopy::{Alpha, Arguments};
use crate::memory::Site::{self, Gpu};
use crate::status::cornerturn_status;

const HOST: Site = Site::Host { threads: 0 };

/// Sets the matrix `b` to `alpha * op(a)`, as `cblas_somatcopy` does.
///
/// `order` is `CblasRowMajor` (101) or `CblasColMajor` (102). `trans` is `CblasNoTrans` (111),
/// `CblasTrans` (112), `CblasConjTrans` (113) or `CblasConjNoTrans` (114). `rows` and `cols` are those
/// of `a`, and `lda` and `ldb` count elements. A real `alpha` of 0 gives zeros, whatever `a` holds.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cornerturn_somatcopy(
    order: c_int,
    trans: c_int,
    rows: c_int,
    cols: c_int,
    alpha: f32,
    a: *const f32,
    lda: c_int,
    b: *mut f32,
    ldb: c_int,
) -> cornerturn_status {
    let call = Arguments(F32, [order, trans, rows, cols, lda, ldb], Alpha::Real(alpha.into()));
    // SAFETY: C's pointers are valid for these sizes, by the crate's contract.
    unsafe { call.out_of_place(HOST, a.cast(), b.cast()) }
}

/// The same for `double`s.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cornerturn_domatcopy(
    order: c_int,
    trans: c_int,
    rows: c_int,
    cols: c_int,
    alpha: f64,
    a: *const f64,
    lda: c_int,
    b: *mut f64,
    ldb: c_int,
) -> cornerturn_status {
    let call = Arguments(F64, [order, trans, rows, cols, lda, ldb], Alpha::Real(alpha));
    // SAFETY: C's pointers are valid for these sizes, by the crate's contract.
    unsafe { call.out_of_place(HOST, a.cast(), b.cast()) }
}

/// The same for complex `float`s. `alpha` points to one, on the host.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cornerturn_comatcopy(
    order: c_int,
    trans: c_int,
    rows: c_int,
    cols: c_int,
    alpha: *const c_void,
    a: *const c_void,
    lda: c_int,
    b: *mut c_void,
    ldb: c_int,
) -> cornerturn_status {
    let call = Arguments(Complex64, [order, trans, rows, cols, lda, ldb], Alpha::At(alpha));
    // SAFETY: C's pointers are valid for these sizes, by the crate's contract.
    unsafe { call.out_of_place(HOST, a, b) }
}

/// The same for complex `double`s.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cornerturn_zomatcopy(
    order: c_int,
    trans: c_int,
    rows: c_int,
    cols: c_int,
    alpha: *const c_void,
    a: *const c_void,
    lda: c_int,
    b: *mut c_void,
    ldb: c_int,
) -> cornerturn_status {
    let call = Arguments(Complex128, [order, trans, rows, cols, lda, ldb], Alpha::At(alpha));
    // SAFETY: C's pointers are valid for these sizes, by the crate's contract.
    unsafe { call.out_of_place(HOST, a, b) }
}

/// Replaces `a` by `alpha * op(a)` with the leading dimension `ldb`, as `cblas_simatcopy` does.
///
/// It needs little memory, unless it transposes, `lda` differs from `ldb`, and either leaves gaps.
/// It then allocates a copy of the matrix, so that it can leave the gaps as they are.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cornerturn_simatcopy(
    order: c_int,
    trans: c_int,
    rows: c_int,
    cols: c_int,
    alpha: f32,
    a: *mut f32,
    lda: c_int,
    ldb: c_int,
) -> cornerturn_status {
    let call = Arguments(F32, [order, trans, rows, cols, lda, ldb], Alpha::Real(alpha.into()));
    // SAFETY: C's pointers are valid for these sizes, by the crate's contract.
    unsafe { call.in_place(a.cast()) }
}

/// The same for `double`s.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cornerturn_dimatcopy(
    order: c_int,
    trans: c_int,
    rows: c_int,
    cols: c_int,
    alpha: f64,
    a: *mut f64,
    lda: c_int,
    ldb: c_int,
) -> cornerturn_status {
    let call = Arguments(F64, [order, trans, rows, cols, lda, ldb], Alpha::Real(alpha));
    // SAFETY: C's pointers are valid for these sizes, by the crate's contract.
    unsafe { call.in_place(a.cast()) }
}

/// The same for complex `float`s. `alpha` points to one, on the host.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cornerturn_cimatcopy(
    order: c_int,
    trans: c_int,
    rows: c_int,
    cols: c_int,
    alpha: *const c_void,
    a: *mut c_void,
    lda: c_int,
    ldb: c_int,
) -> cornerturn_status {
    let call = Arguments(Complex64, [order, trans, rows, cols, lda, ldb], Alpha::At(alpha));
    // SAFETY: C's pointers are valid for these sizes, by the crate's contract.
    unsafe { call.in_place(a) }
}

/// The same for complex `double`s.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cornerturn_zimatcopy(
    order: c_int,
    trans: c_int,
    rows: c_int,
    cols: c_int,
    alpha: *const c_void,
    a: *mut c_void,
    lda: c_int,
    ldb: c_int,
) -> cornerturn_status {
    let call = Arguments(Complex128, [order, trans, rows, cols, lda, ldb], Alpha::At(alpha));
    // SAFETY: C's pointers are valid for these sizes, by the crate's contract.
    unsafe { call.in_place(a) }
}

/// Queues `cornerturn_somatcopy` on a stream.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cornerturn_cuda_somatcopy(
    order: c_int,
    trans: c_int,
    rows: c_int,
    cols: c_int,
    alpha: f32,
    a: *const f32,
    lda: c_int,
    b: *mut f32,
    ldb: c_int,
    stream: *mut c_void,
) -> cornerturn_status {
    let call = Arguments(F32, [order, trans, rows, cols, lda, ldb], Alpha::Real(alpha.into()));
    // SAFETY: C's pointers are valid for these sizes, by the crate's contract.
    unsafe { call.out_of_place(Gpu { stream }, a.cast(), b.cast()) }
}

/// The same for `double`s.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cornerturn_cuda_domatcopy(
    order: c_int,
    trans: c_int,
    rows: c_int,
    cols: c_int,
    alpha: f64,
    a: *const f64,
    lda: c_int,
    b: *mut f64,
    ldb: c_int,
    stream: *mut c_void,
) -> cornerturn_status {
    let call = Arguments(F64, [order, trans, rows, cols, lda, ldb], Alpha::Real(alpha));
    // SAFETY: C's pointers are valid for these sizes, by the crate's contract.
    unsafe { call.out_of_place(Gpu { stream }, a.cast(), b.cast()) }
}

/// The same for complex `float`s. `alpha` points to one, on the host.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cornerturn_cuda_comatcopy(
    order: c_int,
    trans: c_int,
    rows: c_int,
    cols: c_int,
    alpha: *const c_void,
    a: *const c_void,
    lda: c_int,
    b: *mut c_void,
    ldb: c_int,
    stream: *mut c_void,
) -> cornerturn_status {
    let call = Arguments(Complex64, [order, trans, rows, cols, lda, ldb], Alpha::At(alpha));
    // SAFETY: C's pointers are valid for these sizes, by the crate's contract.
    unsafe { call.out_of_place(Gpu { stream }, a, b) }
}

/// The same for complex `double`s.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cornerturn_cuda_zomatcopy(
    order: c_int,
    trans: c_int,
    rows: c_int,
    cols: c_int,
    alpha: *const c_void,
    a: *const c_void,
    lda: c_int,
    b: *mut c_void,
    ldb: c_int,
    stream: *mut c_void,
) -> cornerturn_status {
    let call = Arguments(Complex128, [order, trans, rows, cols, lda, ldb], Alpha::At(alpha));
    // SAFETY: C's pointers are valid for these sizes, by the crate's contract.
    unsafe { call.out_of_place(Gpu { stream }, a, b) }
}
