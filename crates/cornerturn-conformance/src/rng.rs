//! Random numbers that are the same on every machine and in every release.

/// Number `index` of the generator SplitMix64.
pub(crate) fn hash(index: u64) -> u64 {
    let x = index.wrapping_add(1).wrapping_mul(0x9E37_79B9_7F4A_7C15);
    let x = (x ^ (x >> 30)).wrapping_mul(0xBF58_476D_1CE4_E5B9);
    let x = (x ^ (x >> 27)).wrapping_mul(0x94D0_49BB_1331_11EB);
    x ^ (x >> 31)
}

/// A function that draws a number below the limit that it is given.
pub(crate) fn seeded(seed: u64) -> impl FnMut(usize) -> usize {
    let mut state = hash(seed);
    move |limit| {
        state = hash(state);
        state as usize % limit
    }
}
