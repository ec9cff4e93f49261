//! The instruction sets of processors, and detecting which this one has.

use std::fmt;

/// An instruction set that cornerturn has kernels for. All give the same result.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Level {
    /// Plain Rust, for any processor.
    Portable,
    /// NEON, on 64-bit Arm.
    Neon,
    /// AVX2 and F16C, on x86-64.
    Avx2,
    /// AVX-512 F, BW and VL, on x86-64.
    Avx512,
}

impl Level {
    /// Every level, whether or not this processor has it; the better ones come later.
    pub const ALL: &[Level] = &[Level::Portable, Level::Neon, Level::Avx2, Level::Avx512];

    /// The best level of this processor.
    pub fn detect() -> Level {
        Self::ALL.iter().copied().rfind(|level| level.is_supported()).unwrap_or(Level::Portable)
    }

    /// Whether this processor has the level.
    pub fn is_supported(self) -> bool {
        match self {
            Level::Portable => true,
            #[cfg(target_arch = "aarch64")]
            Level::Neon => std::arch::is_aarch64_feature_detected!("neon"),
            #[cfg(target_arch = "x86_64")]
            Level::Avx2 => is_x86_feature_detected!("avx2") && is_x86_feature_detected!("f16c"),
            #[cfg(target_arch = "x86_64")]
            Level::Avx512 => {
                is_x86_feature_detected!("avx512f")
                    && is_x86_feature_detected!("avx512bw")
                    && is_x86_feature_detected!("avx512vl")
            }
            _ => false,
        }
    }

    /// The level's name: `portable`, `neon`, `avx2` or `avx512`.
    pub fn name(self) -> &'static str {
        match self {
            Level::Portable => "portable",
            Level::Neon => "neon",
            Level::Avx2 => "avx2",
            Level::Avx512 => "avx512",
        }
    }
}

impl fmt::Display for Level {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}
