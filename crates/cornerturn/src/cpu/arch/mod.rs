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

use super::tuning::Family;

/// This processor's family. It is asked only once, since a hypervisor answers slowly.
pub(super) fn family() -> Family {
    #[cfg(target_arch = "x86_64")]
    {
        #[allow(unused_unsafe, reason = "the call is unsafe only in older versions of Rust")]
        static FAMILY: std::sync::LazyLock<Family> = std::sync::LazyLock::new(|| {
            // SAFETY: every x86-64 has this instruction.
            let maker = unsafe { std::arch::x86_64::__cpuid(0) };
            match [maker.ebx, maker.edx, maker.ecx].map(u32::to_le_bytes).as_flattened() {
                b"GenuineIntel" => Family::Intel,
                b"AuthenticAMD" if is_x86_feature_detected!("avx512f") => Family::NewZen,
                _ => Family::Other,
            }
        });
        *FAMILY
    }
    #[cfg(not(target_arch = "x86_64"))]
    Family::Other
}
