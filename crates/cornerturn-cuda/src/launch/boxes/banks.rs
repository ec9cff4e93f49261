//! Keeping the words that a warp gathers at once in different banks of shared memory.
//!
//! Neighbouring threads gather for neighbouring chunks, so they read a multiple of 16 bytes apart,
//! and at worst all from one bank. XOR-ing higher bits of the address into the bank's undoes any
//! one even stride exactly. Other patterns are irregular, so each candidate is tried on a few
//! warps.

use super::shape::Shape;
use crate::catalog::{CHUNK_BYTES, WARP};

const BANKS: usize = 32;

/// An address is XOR-ed with `address >> shift & mask`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(C)]
pub(super) struct Swizzle {
    pub(super) shift: u32,
    pub(super) mask: u32,
}

impl Swizzle {
    /// The one for threads that are an odd multiple of `2^power` bytes apart.
    fn for_stride(power: u32) -> Swizzle {
        Swizzle { shift: power.max(7) - 2, mask: (1 << power.min(7)) - 4 }
    }

    /// The turns that shared memory takes to serve a warp.
    fn turns(self, addresses: &[u32]) -> usize {
        let (mut last, mut turns) = ([u32::MAX; BANKS], [0u8; BANKS]);
        for address in addresses {
            let word = (address ^ (address >> self.shift & self.mask)) / 4;
            let bank = word as usize % BANKS;
            // Threads that read the same word share a turn, and are nearly always neighbours there.
            turns[bank] += u8::from(std::mem::replace(&mut last[bank], word) != word);
        }
        turns.into_iter().max().map_or(0, usize::from)
    }

    /// The best for a box, and the turns that it takes for each chunk, in and out.
    pub(super) fn best(shape: &Shape, unit_bytes: usize) -> (Swizzle, usize) {
        let units = (CHUNK_BYTES / unit_bytes) as u32;
        let (chunks, runs) = (shape.dst_chunks[0].value, shape.dst_runs.count);
        let samples = [0, 1, 2, 3].map(|warp| {
            std::array::from_fn::<u32, WARP, _>(|lane| {
                let index = (3 * warp * WARP + lane) as u32;
                let unit = index % chunks * units + warp as u32 * units / 4;
                let offset = shape
                    .dst_walk
                    .shared_at(index / chunks % runs)
                    .wrapping_add(shape.in_run.shared_at(unit));
                shape.first_shared_bytes.wrapping_add_signed(offset)
            })
        });
        let cost = |swizzle: Swizzle| {
            let gathers: usize = samples.iter().map(|warp| swizzle.turns(warp)).sum();
            let stored: [u32; WARP] = std::array::from_fn(|lane| (lane * CHUNK_BYTES) as u32);
            // A swizzle also costs two instructions a unit, which count as half a turn.
            let stores =
                if swizzle.mask == 0 { 4 } else { 4 * swizzle.turns(&stored) + units as usize / 2 };
            (swizzle, gathers * units as usize / samples.len() + stores)
        };
        let candidates = (4..=12).map(Swizzle::for_stride).map(cost);
        candidates
            .fold(cost(Swizzle::default()), |best, next| if next.1 < best.1 { next } else { best })
    }
}
