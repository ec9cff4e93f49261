//! A `Vector` for each instruction set, and the function that runs a job on it.
//!
//! Each vector type stays private to its file. That is what makes its methods safe to call.

#[cfg(target_arch = "x86_64")]
pub(super) mod avx2;
#[cfg(target_arch = "x86_64")]
pub(super) mod avx512;
#[cfg(target_arch = "aarch64")]
pub(super) mod neon;
pub(super) mod portable;
#[cfg(target_arch = "x86_64")]
mod sse2;
