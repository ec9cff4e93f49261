//! Choosing a swizzle, which keeps the dwords that a warp gathers at once in different banks of
//! shared memory.
//!
//! Neighbouring threads gather for neighbouring vectors, so the addresses that they read differ by
//! multiples of 16 bytes, and at worst all fall in one bank. XOR-ing higher bits of the address
//! into those that select the bank undoes any one regular stride exactly. A box of several axes has
//! an irregular pattern, so each candidate is tried on a few sample warps.

use super::space::BoxSpace;
use crate::hardware::{DWORD_BYTES, SECTOR_BYTES, VECTOR_BYTES, WARP};
use crate::launch::params::{BoxShape, Swizzle};
use crate::tuning;

const BANKS: usize = 32;

/// The offsets that some warp reads together, for a box that goes to `dst`. It follows `store_box`
/// in `kernels/box_store.cuh`, since where the vectors of each run start decides most conflicts.
fn gathered(shape: &BoxShape, unit_bytes: u32, dst: u32, sample: u32) -> [u32; WARP] {
    let [vector_bytes, sector_bytes] = [VECTOR_BYTES, SECTOR_BYTES].map(|bytes| bytes as u32);
    let (vectors, skipped_bytes, grain_bytes) = match shape.halo_bytes {
        0 => (shape.dst_vectors[1].value, vector_bytes - 1, vector_bytes),
        halo_bytes => (shape.dst_vectors[0].value, halo_bytes, sector_bytes),
    };
    std::array::from_fn(|lane| {
        // Steps of three warps and five units come to all kinds of places in a few samples.
        let index = 3 * sample * WARP as u32 + lane as u32;
        let [shared, global] = shape.dst_walk.at(index / vectors % shape.dst_runs.count);
        let past_grain = dst.wrapping_add(global).wrapping_add(skipped_bytes) % grain_bytes;
        let along = index % vectors * vector_bytes + skipped_bytes - past_grain;
        let unit = along / unit_bytes + 5 * sample % (vector_bytes / unit_bytes);
        shape.first_element_bytes.wrapping_add(shared).wrapping_add(shape.in_run.shared_at(unit))
    })
}

impl Swizzle {
    /// The one for threads that are an odd multiple of `2^power` bytes apart.
    fn for_stride(power: u32) -> Swizzle {
        // The kernel swizzles two offsets in one dword, so the mask must not reach the upper one.
        let shift = power.max(7) - 2;
        Swizzle { shift, mask: ((1 << power.min(7)) - 4) & 0xFFFF >> shift }
    }

    /// The wavefronts, or separate accesses, in which shared memory serves a warp: the most dwords
    /// that it wants from any one bank.
    fn wavefronts(self, addresses: &[u32]) -> usize {
        let (mut last, mut wavefronts) = ([u32::MAX; BANKS], [0u8; BANKS]);
        for address in addresses {
            let dword = (address ^ (address >> self.shift & self.mask)) / 4;
            let bank = dword as usize % BANKS;
            // Threads that read the same dword share a wavefront. They nearly always follow each
            // other in its bank, so only the last is compared.
            wavefronts[bank] += u8::from(std::mem::replace(&mut last[bank], dword) != dword);
        }
        wavefronts.into_iter().max().map_or(0, usize::from)
    }
}

impl BoxSpace {
    /// The best swizzle for a box, and its cost: the wavefronts in which a warp writes and gathers
    /// a vector of the destination for each lane.
    pub(super) fn best_swizzle(&self, shape: &BoxShape, converts: bool) -> (Swizzle, usize) {
        let units = VECTOR_BYTES / self.dst_unit_bytes;
        let reads = units * self.unit_bytes.div_ceil(DWORD_BYTES);
        let has_shortcut = converts && shape.in_run.is_even();
        let shortcut = if has_shortcut { units * tuning::EVEN_RUN_WAVEFRONTS } else { 0 };
        let samples: [_; tuning::BOX_SAMPLED_WARPS] = std::array::from_fn(|sample| {
            gathered(shape, self.dst_unit_bytes as u32, self.dst as u32, sample as u32)
        });
        let cost = |swizzle: Swizzle| {
            let gathers: usize = samples.iter().map(|warp| swizzle.wavefronts(warp)).sum();
            let stored: [u32; WARP] = std::array::from_fn(|lane| (lane * VECTOR_BYTES) as u32);
            // With a swizzle, a vector is written as four dwords. Each unit also takes one more
            // instruction, which counts as a quarter of a wavefront.
            let (writes, instructions) = match swizzle.mask {
                0 => (4, 0),
                _ => (4 * swizzle.wavefronts(&stored), units / 4 + shortcut),
            };
            let writes = writes * self.unit_bytes / self.dst_unit_bytes;
            (swizzle, gathers * reads / samples.len() + writes + instructions)
        };
        let candidates = (4..=12).map(Swizzle::for_stride).map(cost);
        candidates
            .fold(cost(Swizzle::default()), |best, next| if next.1 < best.1 { next } else { best })
    }
}
