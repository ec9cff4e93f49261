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

use super::tuning::Maker;

/// Whose processor this is. It is asked only once, since a hypervisor answers slowly.
pub(super) fn maker() -> Maker {
    #[cfg(target_arch = "x86_64")]
    {
        #[allow(unused_unsafe, reason = "the call is unsafe only in older versions of Rust")]
        static IS_INTEL: std::sync::LazyLock<bool> = std::sync::LazyLock::new(|| {
            // SAFETY: every x86-64 has this instruction.
            let maker = unsafe { std::arch::x86_64::__cpuid(0) };
            [maker.ebx, maker.edx, maker.ecx].map(u32::to_le_bytes).as_flattened()
                == b"GenuineIntel"
        });
        if *IS_INTEL {
            return Maker::Intel;
        }
    }
    Maker::Other
}
