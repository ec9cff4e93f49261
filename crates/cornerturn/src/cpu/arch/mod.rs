//! [`Vector`](super::vector::Vector) for each instruction set.

// Each method is a few intrinsics with one reason for being sound, which the trait states. A block
// and a comment around each would only repeat it.
#![allow(unsafe_op_in_unsafe_fn)]

#[cfg(target_arch = "x86_64")]
pub(super) mod avx2;
#[cfg(target_arch = "x86_64")]
pub(super) mod avx512;
#[cfg(target_arch = "aarch64")]
pub(super) mod neon;
pub(super) mod portable;
