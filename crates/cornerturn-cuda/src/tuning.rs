//! Every tuning constant of the CUDA back end, chosen on an H100.
//!
//! The kernels are built from these, so run `cargo xtask kernels` after a change.

/// The size of a block of the tile kernel. Against 256, this is up to 1.5% faster.
pub(crate) const TILE_THREADS: usize = 512;

/// The rows and columns that a tile loads, for each tuned element width.
///
/// Memory wants runs of 256 bytes on both sides: 128 costs 2-3% in the source and 1% in the
/// destination. Bytes make do with that, to fit the 48 KiB of shared memory that every GPU has.
pub(crate) const fn tile_shape(element_bytes: usize) -> (usize, usize) {
    match element_bytes {
        1 => (128, 256),
        2 => (128, 128),
        4 => (64, 64),
        8 => (32, 64),
        _ => (32, 32),
    }
}

/// How many tiles a multiprocessor should hold: 64 KiB of them keep memory busy. Told this, the
/// compiler issues all of a thread's loads at once; otherwise it saves registers by waiting for the
/// first few, which costs bytes a tenth of their speed.
pub(crate) const fn resident_tiles(element_bytes: usize) -> usize {
    if element_bytes < 4 { 2 } else { 4 }
}

/// Rows shorter than this, in either buffer, leave most of a tile empty and are gathered instead.
pub(crate) const TILE_LEAST_ROW_BYTES: usize = 32;

/// Neighbouring tiles read some of the same sectors. They find them in L2 if they run within this
/// fraction of its size of each other; at twice the distance a tenth of the speed is gone.
pub(crate) const L2_REUSE_DIVISOR: usize = 12;

/// Fetching whole 256-byte blocks gains 1-3%, so it must waste less than that on the gaps between
/// source rows: it is used if the gaps, or else the blocks, are at most this fraction of a row.
pub(crate) const WIDE_FETCH_WASTE_DIVISOR: usize = 32;

/// The size of a block of the gather and eviction kernels.
pub(crate) const PLAIN_THREADS: usize = 256;

/// How many of those blocks a multiprocessor should hold.
pub(crate) const RESIDENT_PLAIN_BLOCKS: usize = 4;

/// The columns that one thread of the gather kernel moves: at least a sector of the source.
pub(crate) const fn gather_cols(unit_bytes: usize) -> usize {
    match unit_bytes {
        1 => 32,
        2 => 16,
        4 => 8,
        _ => 4,
    }
}
