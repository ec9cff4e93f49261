//! Choosing a swizzle, which keeps the dwords that a warp gathers at once in different banks of
//! shared memory.
//!
//! Neighbouring threads gather for neighbouring vectors, so the addresses that they read differ by
//! multiples of 16 bytes, and at worst all fall in one bank. XOR-ing higher bits of the address
//! into those that select the bank undoes any one regular stride exactly. A box of several axes has
//! an irregular pattern, so each candidate is tried on a few sample warps.

use crate::hardware::{VECTOR_BYTES, WARP};
use crate::launch::params::{BoxShape, Swizzle};

const BANKS: usize = 32;

impl Swizzle {
    /// The one for threads that are an odd multiple of `2^power` bytes apart.
    fn for_stride(power: u32) -> Swizzle {
        Swizzle { shift: power.max(7) - 2, mask: (1 << power.min(7)) - 4 }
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

    /// The best swizzle for a box, and its cost: the wavefronts in which a warp writes and gathers
    /// a vector for each lane.
    pub(super) fn best(shape: &BoxShape, unit_bytes: usize) -> (Swizzle, usize) {
        let units = (VECTOR_BYTES / unit_bytes) as u32;
        let (vectors, runs) = (shape.dst_vectors[0].value, shape.dst_runs.count);
        let samples = [0, 1, 2, 3].map(|warp| {
            std::array::from_fn::<u32, WARP, _>(|lane| {
                let index = (3 * warp * WARP + lane) as u32;
                let unit = index % vectors * units + warp as u32 * units / 4;
                let offset = shape
                    .dst_walk
                    .shared_at(index / vectors % runs)
                    .wrapping_add(shape.in_run.shared_at(unit));
                shape.first_shared_bytes.wrapping_add_signed(offset)
            })
        });
        let cost = |swizzle: Swizzle| {
            let gathers: usize = samples.iter().map(|warp| swizzle.wavefronts(warp)).sum();
            let stored: [u32; WARP] = std::array::from_fn(|lane| (lane * VECTOR_BYTES) as u32);
            // With a swizzle, a vector is written as four dwords. Each unit also takes two more
            // instructions, which count as half a wavefront.
            let stores = if swizzle.mask == 0 {
                4
            } else {
                4 * swizzle.wavefronts(&stored) + units as usize / 2
            };
            (swizzle, gathers * units as usize / samples.len() + stores)
        };
        let candidates = (4..=12).map(Swizzle::for_stride).map(cost);
        candidates
            .fold(cost(Swizzle::default()), |best, next| if next.1 < best.1 { next } else { best })
    }
}
