//! What the planner knows about NVIDIA's GPUs. `kernels/types.cuh` has the same sizes.

/// The threads that execute an instruction together.
pub(crate) const WARP: usize = 32;
/// One register, and the width of a bank of shared memory.
pub(crate) const DWORD_BYTES: usize = 4;
/// The most that a thread loads or stores with one instruction.
pub(crate) const VECTOR_BYTES: usize = 16;
/// The least that device memory writes without first reading.
pub(crate) const SECTOR_BYTES: usize = 32;
/// A line of the caches, which is the most that one request to them can cover.
pub(crate) const LINE_BYTES: usize = 128;
/// The size of a *span*: the aligned bytes that a wide fetch brings into L2 when a load misses. No
/// larger alignment makes a difference to a kernel.
pub(crate) const WIDE_FETCH_BYTES: usize = 256;

/// The major compute capability that the PTX is built for: Pascal.
pub const OLDEST_MAJOR: u32 = 6;
/// The first whose loads can acquire: Volta.
pub(crate) const ACQUIRE_MAJOR: u32 = 7;
/// The first that has wide fetches: Ampere.
pub(crate) const WIDE_FETCH_MAJOR: u32 = 8;
/// The first that make two floats of 16 bits with one instruction, and two of 8: Ampere and Hopper.
/// Ada has the latter too, but only for a newer version of PTX than ours.
pub(crate) const PAIRED_CVT_MAJORS: [u32; 2] = [8, 9];

/// What differs from one GPU to another.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Hardware {
    pub(crate) compute_capability: (u32, u32),
    pub(crate) l2_bytes: usize,
}

impl Hardware {
    pub(crate) fn has_wide_fetches(&self) -> bool {
        self.compute_capability.0 >= WIDE_FETCH_MAJOR
    }
}

#[cfg(test)]
pub(crate) const H100: Hardware = Hardware { compute_capability: (9, 0), l2_bytes: 50 << 20 };
