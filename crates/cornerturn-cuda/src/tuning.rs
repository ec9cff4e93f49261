//! Every tuning constant of the CUDA back end, chosen on an H100.
//!
//! The kernels are built from these, so run `cargo xtask kernels` after a change.

use cornerturn::backend::in_place::Limits;

use crate::catalog::{Fit, Kernel, Outline, WIDE_FETCH_BYTES};

/// The size of a kernel's blocks.
#[derive(Clone, Copy)]
pub(crate) struct Block {
    pub(crate) threads: usize,
    /// How many a multiprocessor should hold. Told this, the compiler issues all of a thread's
    /// loads at once; otherwise it saves registers by waiting for the first few, which costs bytes
    /// a tenth of their speed. With too many it spills registers, and a single one can cost 5%.
    pub(crate) resident: usize,
}

pub(crate) fn block(kernel: Kernel) -> Block {
    let (threads, resident) = match kernel {
        Kernel::Tile(bits, fit, outline) => return tile_size(bits, fit, outline).block,
        Kernel::SwapTiles(bits, fit) => return swap_tile_size(bits, fit).block,
        Kernel::Strip(..) => (256, 4),
        Kernel::Boxes(_) => (256, 5),
        Kernel::SmallBoxes => (128, 16),
        Kernel::Bands(..) => (256, 4),
        Kernel::SwapBoxes(_) => (256, 3),
        // A block lasts as long as its longest chain, so it should have few.
        Kernel::Chains(..) => (64, 12),
        Kernel::SwapPacked(_) => (512, 2),
        Kernel::Gather(_) | Kernel::SwapWide(_) | Kernel::Evict => (256, 4),
    };
    Block { threads, resident }
}

/// The size of one tile kernel.
pub(crate) struct TileSize {
    pub(crate) rows: usize,
    /// The columns that it loads.
    pub(crate) cols: usize,
    /// The turns in which they pass through shared memory.
    pub(crate) parts: usize,
    block: Block,
}

/// Memory wants runs of 256 bytes on both sides: 128 costs 2-3% in the source and 1% in the
/// destination. Narrow elements make do with less, to fit the registers of two blocks or more and
/// the 48 KiB of shared memory that every GPU has. Their halo is many rows, so tiles with one are
/// taller, with a thread for each cell.
pub(crate) const fn tile_size(element_bits: usize, fit: Fit, outline: Outline) -> TileSize {
    let halo = !matches!(fit, Fit::Aligned);
    let (rows, cols, parts, threads, resident) = match (element_bits, halo, outline) {
        (_, false, Outline::Narrow) => (2048, 128, 1, 256, 4),
        (_, true, Outline::Narrow) => (1024, 256, 1, 320, 3),
        (1, false, _) => (512, 512, 1, 256, 4),
        (1, true, _) => (768, 512, 2, 512, 2),
        (2, false, _) => (256, 512, 1, 256, 3),
        (2, true, _) => (512, 256, 1, 320, 3),
        (4, false, _) => (256, 256, 1, 256, 3),
        (4, true, _) => (256, 256, 1, 320, 2),
        (8, ..) => (128, 256, 1, 512, 2),
        (16, ..) => (128, 128, 1, 512, 2),
        (24, ..) => (64, 128, 1, 512, 3),
        (32, ..) => (64, 64, 1, 512, 4),
        (64, ..) => (32, 64, 1, 512, 4),
        _ => (32, 32, 1, 512, 4),
    };
    TileSize { rows, cols, parts, block: Block { threads, resident } }
}

/// The words that each thread of a strip kernel loads: 32 KiB a block. Half as much is no faster,
/// and gives long rows too short a run.
pub(crate) const STRIP_LOADED_WORDS: usize = 32;

/// A tall strip loads this many of them at a time, or none.
pub(crate) const STRIP_BURST_WORDS: usize = 4;

/// The shared memory of a strip kernel, in words: what it loads, and some spare words.
pub(crate) fn strip_shared_words(kernel: Kernel) -> usize {
    kernel.threads() * (STRIP_LOADED_WORDS + 4)
}

/// With longer destination rows, a wide strip has too little of each source row, and tiles are
/// faster. Where gaps split sectors, tiles already win from a sector, by storing wider pieces.
pub(crate) fn wide_strip_most_row_bytes(splits_sectors: bool) -> usize {
    if splits_sectors { 31 } else { 192 }
}

/// From source rows of a sector, tiles are faster than tall strips.
pub(crate) const TALL_STRIP_MOST_PITCH_BYTES: usize = 31;

/// Shorter destination rows leave lanes of a tall strip idle, so a wide one is tried first.
pub(crate) const TALL_STRIP_FROM_ROW_BYTES: usize = 128;

/// A narrow tile that is this full is faster than a tall strip.
pub(crate) const NARROW_TILE_LEAST_FILL: f64 = 0.6;

/// Smaller packed matrices are gathered a byte at a time, unless several can share a block.
pub(crate) const PACKED_BLOCK_LEAST_BYTES: usize = 1024;

/// The tiles of a square in place. A thread holds its share of two, so it has more registers. Bytes
/// and bits get runs of 128 and 64 bytes, and rely on wide fetches for the rest.
pub(crate) fn swap_tile_size(element_bits: usize, fit: Fit) -> TileSize {
    let (side, threads, resident) = match element_bits {
        1 if fit == Fit::Aligned => (512, 256, 3),
        1 => (512, 256, 2),
        2 => (256, 128, 4),
        4 => (256, 256, 2),
        8 => (128, 256, 4),
        16 => (128, 512, 2),
        32 => (64, 256, 4),
        64 => (32, 256, 4),
        _ => (32, 512, 4),
    };
    TileSize { rows: side, cols: side, parts: 1, block: Block { threads, resident } }
}

/// How many of a square's tiles, along each side, run together. Aligned ones with short rows gain
/// 7% by doing so with all that share their 256-byte blocks. A small square would leave groups half
/// empty.
pub(crate) fn swap_group_side(run_bytes: usize, fit: Fit, tiles: usize) -> usize {
    let shares = fit == Fit::Aligned && run_bytes < SHORT_RUN_BYTES && tiles >= 8;
    if shares { WIDE_FETCH_BYTES / run_bytes } else { 1 }
}

/// Elements from this width are swapped without tiles.
pub(crate) const SWAP_WIDE_FROM_BYTES: usize = 1024;

/// The size of one box of a box kernel.
pub(crate) struct BoxSize {
    /// The chunks that each thread loads.
    pub(crate) loads: usize,
    pub(crate) shared_bytes: usize,
}

/// Loads in flight need the first-level cache, which is what shared memory leaves. A multiprocessor
/// whose blocks take 200 KiB is a fifth slower than one whose blocks take 160. Bands have the
/// larger box, since each also waits for a ticket and a counter.
pub(crate) fn box_size(kernel: Kernel) -> BoxSize {
    match kernel {
        Kernel::SwapBoxes(_) => BoxSize { loads: 5, shared_bytes: 21 << 10 },
        Kernel::Bands(..) => BoxSize { loads: 7, shared_bytes: 31 << 10 },
        Kernel::SmallBoxes => BoxSize { loads: 2, shared_bytes: 5 << 10 },
        _ => BoxSize { loads: 6, shared_bytes: 30 << 10 },
    }
}

/// If a box of words has runs this long in both buffers, small boxes are tried. They gain 1-2% by
/// filling the GPU more evenly. Narrower units take too many instructions for that.
pub(crate) const SMALL_BOX_FROM_RUN_BYTES: usize = 5 << 10;

/// Their own runs must be this long, which they are not if they cut up matrices that fit a box.
pub(crate) const SMALL_BOX_LEAST_RUN_BYTES: usize = 768;

/// A gap up to this long costs less to load than a new run does to start.
pub(crate) const BOX_GAP_BYTES: usize = 32;

/// Longer destination runs have so few partial sectors that they need no halo.
pub(crate) const BOX_HALO_BELOW_BYTES: usize = 2048;

/// What a box pays for each run in the source and in the destination, as bytes that it could move.
pub(crate) const BOX_RUN_COST_BYTES: [f32; 2] = [16.0, 20.0];

/// What it pays more for a destination run that shares sectors with other boxes' runs.
pub(crate) const BOX_RAGGED_RUN_COST_BYTES: f32 = 48.0;

/// The share of a full box's time that an emptier one takes all the same.
pub(crate) const BOX_FIXED_COST: f32 = 0.25;

/// The search for a better box takes tens of microseconds, which only an array this large repays.
pub(crate) const BOX_SEARCH_FROM_UNITS: usize = 4 << 20;

/// The sizes of a transpose in place.
pub(crate) const IN_PLACE: Limits = Limits {
    // All that the least scratch holds. It stays in the L2 of a large GPU.
    small_bytes: (16 << 20) - 256,
    // One pass of such elements beats two, unless they must move a byte at a time.
    wide_bytes: 256,
    odd_wide_bytes: 2048,
    least_segment_bytes: 16,
    // The pass over segments runs at about 65% of a copy with 128 bytes, 77% with 256 and 85% with
    // 512. Twice that halves the search for cycles, which is most of the work at powers of two.
    segment_bytes: 1024,
    band_bytes: 512,
    // Then the bands that a box waits for were nearly always loaded long before.
    lag_bytes: 16 << 20,
    // The longest chain sets the least time, and is about ten times this.
    cut_spacing: 32,
};

/// The least that a band adds to the one before, unless the lag limits it. It bounds the counters.
pub(crate) const LEAST_BAND_BYTES: usize = 8192;

/// How many blocks of a chain are loaded before any is stored. Each unit takes a register or more.
pub(crate) fn chain_depth(unit_bytes: usize) -> usize {
    match unit_bytes {
        1 => 1,
        4 => 4,
        _ => 8,
    }
}

/// Tiles that read less than this of each source row fetch at least this much into L2 all the
/// same, and gain up to 10% by running side by side with those that share their 256-byte blocks.
pub(crate) const SHORT_RUN_BYTES: usize = 128;

/// If the average tile is emptier than this, boxes that fit the matrix are faster. They gather
/// bytes one by one, and tiles of wide elements are small enough to lose little.
pub(crate) const fn tile_least_fill(element_bytes: usize) -> f64 {
    match element_bytes {
        2 | 4 => 0.92,
        3 => 0.85,
        _ => 0.75,
    }
}

/// Less than this does not fill the GPU either way, and tiles are the quicker to plan.
pub(crate) const TILE_FILL_FROM_BYTES: usize = 2 << 20;

/// But rows shorter than this, in either buffer, always go in boxes.
pub(crate) const TILE_LEAST_ROW_BYTES: usize = 32;

/// Packed rows shorter than this, in either buffer, are gathered a byte at a time instead.
pub(crate) const PACKED_TILE_LEAST_ROW_BYTES: usize = 4;

/// Neighbouring tiles read some of the same sectors. They find them in L2 if they run within this
/// fraction of its size of each other; at twice the distance a tenth of the speed is gone.
pub(crate) const L2_REUSE_DIVISOR: usize = 12;

/// Fetching whole 256-byte blocks gains 1-3%, so it must waste less than that on the gaps between
/// source rows: it is used if the gaps, or else the blocks, are at most this fraction of a row.
pub(crate) const WIDE_FETCH_WASTE_DIVISOR: usize = 32;

/// Aligned elements from this width are runs already, and are copied without shared memory.
pub(crate) const GATHER_LEAST_ELEMENT_BYTES: usize = 64;

/// The columns that one thread of the gather kernel moves: at least a sector of the source.
pub(crate) const fn gather_cols(unit_bytes: usize) -> usize {
    match unit_bytes {
        1 => 32,
        2 => 16,
        4 => 8,
        _ => 4,
    }
}
