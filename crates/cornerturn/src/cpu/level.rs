//! Detecting the processor's instruction sets, and the one door to code that needs them.

use std::fmt;

use super::arch::portable::Portable;
use super::vector::Vector;
use crate::Error;

/// An instruction set that cornerturn has kernels for. All give the same result.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Level {
    /// Plain Rust, for any processor.
    Portable,
    /// NEON, on 64-bit Arm.
    Neon,
    /// AVX2, on x86-64.
    Avx2,
    /// AVX-512 F and BW, on x86-64.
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
            Level::Avx2 => is_x86_feature_detected!("avx2"),
            #[cfg(target_arch = "x86_64")]
            Level::Avx512 => {
                is_x86_feature_detected!("avx512f") && is_x86_feature_detected!("avx512bw")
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

/// Work that is written once for every kind of vector.
pub(super) trait Job {
    /// Does the work. Everything that it calls with `V` must be `#[inline(always)]`, so as to be
    /// compiled for `V`'s instruction set.
    ///
    /// # Safety
    ///
    /// The processor supports `V`, and the job's own conditions hold.
    unsafe fn run<V: Vector>(self);
}

/// Runs jobs on one kind of vector, which this processor has.
pub(super) trait Runner: Copy + Sync {
    /// # Safety
    ///
    /// The job's own conditions hold.
    unsafe fn run(self, job: impl Job);

    /// Calls the vector's [`Vector::fence`].
    fn fence(self) {
        struct Fence;
        impl Job for Fence {
            #[inline(always)]
            unsafe fn run<V: Vector>(self) {
                // SAFETY: the caller vouches for `V`.
                unsafe { V::fence() }
            }
        }
        // SAFETY: the job has no conditions.
        unsafe { self.run(Fence) }
    }

    /// A runner whose vectors have fewer lanes, for work that does not fill these.
    fn narrower(self) -> Option<Self> {
        None
    }

    /// The vector's [`Vector::LANES`].
    fn lanes(self) -> usize {
        struct Count<'a>(&'a mut usize);
        impl Job for Count<'_> {
            unsafe fn run<V: Vector>(self) {
                *self.0 = V::LANES;
            }
        }
        let mut lanes = 0;
        // SAFETY: the job has no conditions.
        unsafe { self.run(Count(&mut lanes)) };
        lanes
    }
}

/// A level that this processor was seen to have.
#[derive(Clone, Copy, Debug)]
pub(super) struct Supported(Level);

impl Supported {
    pub(super) fn best() -> Self {
        Supported(Level::detect())
    }

    pub(super) fn new(level: Level) -> Result<Self, Error> {
        level.is_supported().then_some(Supported(level)).ok_or(Error::UnsupportedLevel { level })
    }

    /// The same level with GFNI, if it is AVX-512 and the processor has that too.
    #[cfg(target_arch = "x86_64")]
    pub(super) fn with_gfni(self) -> Option<Gfni> {
        (self.0 == Level::Avx512 && is_x86_feature_detected!("gfni")).then_some(Gfni(()))
    }

    pub(super) fn level(self) -> Level {
        self.0
    }
}

/// Runs a job in a function that is compiled for the given features.
macro_rules! run_with {
    ($job:ident, $vector:ty $(, $features:literal)?) => {{
        $(#[target_feature(enable = $features)])?
        #[inline(never)]
        unsafe fn run(job: impl Job) {
            // SAFETY: passed on from the call below.
            unsafe { job.run::<$vector>() }
        }
        // SAFETY: the runner proves the features, and its caller vouches for the job.
        unsafe { run($job) }
    }};
}

impl Runner for Supported {
    fn narrower(self) -> Option<Self> {
        match self.0 {
            Level::Avx512 if Level::Avx2.is_supported() => Some(Supported(Level::Avx2)),
            Level::Portable => None,
            _ => Some(Supported(Level::Portable)),
        }
    }

    unsafe fn run(self, job: impl Job) {
        match self.0 {
            #[cfg(target_arch = "x86_64")]
            Level::Avx512 => run_with!(job, std::arch::x86_64::__m512i, "avx512f,avx512bw"),
            #[cfg(target_arch = "x86_64")]
            Level::Avx2 => run_with!(job, std::arch::x86_64::__m256i, "avx2"),
            #[cfg(target_arch = "aarch64")]
            Level::Neon => run_with!(job, std::arch::aarch64::uint8x16x2_t, "neon"),
            _ => run_with!(job, Portable),
        }
    }
}

/// AVX-512 with GFNI, which this processor was seen to have.
#[cfg(target_arch = "x86_64")]
#[derive(Clone, Copy)]
pub(super) struct Gfni(());

#[cfg(target_arch = "x86_64")]
impl Runner for Gfni {
    unsafe fn run(self, job: impl Job) {
        run_with!(job, std::arch::x86_64::__m512i, "avx512f,avx512bw,gfni")
    }
}

/// For tests: AVX-512's tiling without its instructions.
#[cfg(test)]
#[derive(Clone, Copy)]
pub(super) struct FourLanes;

#[cfg(test)]
impl Runner for FourLanes {
    unsafe fn run(self, job: impl Job) {
        run_with!(job, Portable<4>)
    }
}
