//! The one door to code that needs an instruction set: each runner checks for its own, once.

use super::arch;
use super::vector::{Vector, VectorJob};
use crate::error::Error;
use crate::level::Level;

/// Runs jobs on one kind of vector, which this processor has.
pub(super) trait Runner: Copy + Sync {
    fn run(self, job: impl VectorJob);

    /// Calls the vector's [`Vector::fence`].
    fn fence(self) {
        struct Fence;
        impl VectorJob for Fence {
            #[inline(always)]
            fn run<V: Vector>(self) {
                V::fence();
            }
        }
        self.run(Fence);
    }

    /// The vector's [`Vector::LANES`].
    fn lanes(self) -> usize {
        struct CountLanes<'a>(&'a mut usize);
        impl VectorJob for CountLanes<'_> {
            fn run<V: Vector>(self) {
                *self.0 = V::LANES;
            }
        }
        let mut lanes = 0;
        self.run(CountLanes(&mut lanes));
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

    pub(super) fn level(self) -> Level {
        self.0
    }
}

impl Runner for Supported {
    fn run(self, job: impl VectorJob) {
        match self.0 {
            // SAFETY: `Level::is_supported` found AVX-512 F, BW and VL before `self` was made.
            #[cfg(target_arch = "x86_64")]
            Level::Avx512 => unsafe { arch::avx512::run(job) },
            // SAFETY: `Level::is_supported` found AVX2 and F16C before `self` was made.
            #[cfg(target_arch = "x86_64")]
            Level::Avx2 => unsafe { arch::avx2::run(job) },
            // SAFETY: `Level::is_supported` found NEON before `self` was made.
            #[cfg(target_arch = "aarch64")]
            Level::Neon => unsafe { arch::neon::run(job) },
            _ => arch::portable::run::<1>(job),
        }
    }
}

/// For tests: vectors as wide as those of AVX-512, in plain Rust.
#[cfg(test)]
#[derive(Clone, Copy)]
pub(super) struct FourLanes;

#[cfg(test)]
impl Runner for FourLanes {
    fn run(self, job: impl VectorJob) {
        arch::portable::run::<4>(job);
    }
}
