//! Every tuning constant of the CUDA back end, chosen on an H100.
//!
//! The kernels are built from these, so run `cargo xtask kernels` after a change.

use crate::catalog::{Fit, Outline};

/// The size of one tile kernel.
pub(crate) struct TileSize {
    pub(crate) rows: usize,
    /// The columns that it loads.
    pub(crate) cols: usize,
    pub(crate) threads: usize,
    /// How many a multiprocessor should hold. Told this, the compiler issues all of a thread's
    /// loads at once; otherwise it saves registers by waiting for the first few, which costs bytes
    /// a tenth of their speed.
    pub(crate) resident: usize,
}

/// Memory wants runs of 256 bytes on both sides: 128 costs 2-3% in the source and 1% in the
/// destination. Narrow elements make do with less, to fit the 48 KiB of shared memory that every
/// GPU has. Their halo is many rows, so tiles with one are taller, with a thread for each cell.
pub(crate) const fn tile_size(element_bits: usize, fit: Fit, outline: Outline) -> TileSize {
    let halo = !matches!(fit, Fit::Aligned);
    let (rows, cols, threads, resident) = match (element_bits, halo, outline) {
        (_, _, Outline::Flat) => (128, 1024, 128, 8),
        (_, _, Outline::Narrow) => (2048, 128, 256, 4),
        (1, false, _) => (512, 512, 256, 4),
        (1, true, _) => (1024, 256, 320, 3),
        (2, false, _) => (256, 512, 256, 3),
        (2, true, _) => (512, 256, 320, 3),
        (4, false, _) => (256, 256, 256, 3),
        (4, true, _) => (256, 256, 320, 2),
        (8, ..) => (128, 256, 512, 2),
        (16, ..) => (128, 128, 512, 2),
        (32, ..) => (64, 64, 512, 4),
        (64, ..) => (32, 64, 512, 4),
        _ => (32, 32, 512, 4),
    };
    TileSize { rows, cols, threads, resident }
}

/// Tiles that read less than this of each source row fetch at least this much into L2 all the
/// same, and gain up to 10% by running side by side with those that share their 256-byte blocks.
pub(crate) const SHORT_RUN_BYTES: usize = 128;

/// Rows shorter than this, in either buffer, leave most of a tile empty and are gathered instead.
pub(crate) const TILE_LEAST_ROW_BYTES: usize = 32;

/// The same for packed elements, whose gather kernel is much slower.
pub(crate) const PACKED_TILE_LEAST_ROW_BYTES: usize = 4;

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
