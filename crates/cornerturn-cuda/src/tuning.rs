//! Every tuning constant of the CUDA back end, chosen on an H100.
//!
//! The kernels are built from these, so run `cargo xtask kernels` after a change.

use cornerturn::backend::in_place::Limits;

use crate::catalog::{Fit, Kernel, Outline};
use crate::hardware::{DWORD_BYTES, SECTOR_BYTES, VECTOR_BYTES, WIDE_FETCH_BYTES};
use crate::widths::Widths;

/// The size of a kernel's blocks.
#[derive(Clone, Copy)]
pub(crate) struct BlockSize {
    pub(crate) threads: usize,
    /// How many blocks a multiprocessor should hold at once, which tells the compiler how many
    /// registers it may use. Given this, it issues all of a thread's loads at once. Otherwise it
    /// saves registers by waiting for the first few, which slows tiles of bytes by a tenth. If the
    /// number is too high it spills registers, and a single spill can cost 5%.
    pub(crate) resident: usize,
}

pub(crate) fn block_size(kernel: Kernel) -> BlockSize {
    let (threads, resident) = match kernel {
        Kernel::Tile(bits, fit, outline) => return tile_size(bits, fit, outline).block,
        // Its plain kernel uses few enough registers for three, but this one must be told.
        Kernel::ListTiles(16, fit @ Fit::Skewed) => {
            (tile_size(16, fit, Outline::Broad).block.threads, 3)
        }
        Kernel::ListTiles(bits, fit) => return tile_size(bits, fit, Outline::Broad).block,
        Kernel::ListGather => (256, 4),
        Kernel::SwapTiles(bits, fit) => return swap_tile_size(bits, fit).block,
        Kernel::Strips(_) => (256, 4),
        // Wide squares of bits need more than the 64 registers that 256 threads would leave them.
        Kernel::PackedBoxes(1, 2..) => (192, 4),
        Kernel::PackedBoxes(..) => (256, 4),
        Kernel::Boxes(_) | Kernel::ListBoxes(..) => (256, 5),
        Kernel::SmallBoxes => (128, 16),
        Kernel::Bands(..) => (256, 4),
        Kernel::SwapBoxes(_) => (512, 2),
        // A block lasts as long as its longest chain, so it should have few.
        Kernel::Chains(..) => (64, 12),
        Kernel::ConvertTile(widths, fit) => return convert_tile_size(widths, fit).block,
        // A thread holds all the numbers of a vector, which are up to sixteen doubles.
        Kernel::ConvertBoxes(Widths { to_bytes: 1, is_f64: true, .. }) => (256, 3),
        Kernel::ConvertBoxes(Widths { to_bytes: 1, .. } | Widths { is_f64: true, .. }) => (256, 4),
        Kernel::ConvertBoxes(_) => (256, 5),
        Kernel::ConvertElements(_) => (256, 4),
        Kernel::Gather(_) | Kernel::SwapElements(_) | Kernel::Evict => (256, 4),
    };
    BlockSize { threads, resident }
}

/// The tile that one block of a tile kernel moves.
pub(crate) struct BlockTile {
    pub(crate) rows: usize,
    /// The columns that it loads.
    pub(crate) cols: usize,
    /// The number of parts in which those columns go through shared memory.
    pub(crate) parts: usize,
    block: BlockSize,
}

/// Memory is fastest with runs of 256 bytes on both sides: 128 costs 2-3% in the source and 1% in
/// the destination. Narrow elements get shorter runs, so that two blocks or more fit the registers,
/// and one fits the 48 KiB of shared memory that every GPU has. Their halo is many rows, so tiles
/// with a halo are taller.
pub(crate) const fn tile_size(element_bits: usize, fit: Fit, outline: Outline) -> BlockTile {
    let halo = !matches!(fit, Fit::Aligned);
    let (rows, cols, parts, threads, resident) = match (element_bits, halo, outline) {
        (_, false, Outline::Narrow) => (2048, 128, 1, 256, 4),
        (_, true, Outline::Narrow) => (1024, 256, 1, 320, 3),
        (1, false, _) => (512, 512, 1, 256, 4),
        // A thread takes two micro-tiles, which leaves it no registers for shifting them.
        (1, true, _) if matches!(fit, Fit::Skewed) => (1024, 512, 2, 320, 2),
        (1, true, _) => (768, 512, 2, 512, 2),
        (2, false, _) => (256, 512, 1, 256, 3),
        (2, true, _) => (512, 256, 1, 320, 3),
        (4, false, _) => (256, 256, 1, 256, 3),
        (4, true, _) => (256, 256, 1, 320, 3),
        (8, ..) => (128, 256, 1, 512, 2),
        (16, ..) => (128, 128, 1, 512, 2),
        (24, ..) => (64, 128, 1, 512, 3),
        (32, ..) => (64, 64, 1, 512, 4),
        (64, ..) => (32, 64, 1, 512, 4),
        _ => (32, 32, 1, 512, 4),
    };
    BlockTile { rows, cols, parts, block: BlockSize { threads, resident } }
}

/// A converting tile aims at the same runs of 256 bytes, and holds the source's numbers. Where
/// they widen from bytes, it reads only 128, so that a block does not write for too long.
pub(crate) fn convert_tile_size(widths: Widths, fit: Fit) -> BlockTile {
    let is_aligned = fit == Fit::Aligned;
    let (rows, cols, threads, resident) = match (widths.from_bytes, widths.to_bytes) {
        (1, 1) => (128, 256, 512, 2),
        (1, 2) => (128, 128, 256, if is_aligned { 6 } else { 4 }),
        (1, _) => (64, 128, 256, 6),
        (2, 1 | 2) => (128, 128, 512, if is_aligned { 3 } else { 2 }),
        (2, _) => (64, 128, 256, if is_aligned { 6 } else { 4 }),
        (4, 1 | 2) => (128, 64, 512, 3),
        (4, 4) => (64, 64, 256, 6),
        (4, _) => (32, 64, 256, 6),
        (8, 4) => (64, 32, 256, 6),
        (8, 8) => (32, 64, 512, if widths.is_f64 { 3 } else { 4 }),
        (8, _) => (32, 32, 256, 6),
        _ => (32, 32, 512, 4),
    };
    BlockTile { rows, cols, parts: 1, block: BlockSize { threads, resident } }
}

/// The dwords that each thread of the strip kernel loads, which makes 32 KiB a block. Half as much
/// is no faster, and leaves the long rows with runs that are too short.
pub(crate) const STRIP_LOADED_DWORDS: usize = 32;

/// The shared memory of the strip kernel, in dwords: what it loads, and a spare dword for each
/// micro-tile.
pub(crate) fn strip_shared_dwords(kernel: Kernel) -> usize {
    block_size(kernel).threads * (STRIP_LOADED_DWORDS + 4)
}

/// The longest destination rows for a strip. With longer ones it has too little of each source row,
/// and tiles are faster. Tiles win sooner if those rows are whole sectors, which need no halo. If
/// gaps between the rows split sectors, they win from a sector up, because their stores are wider.
pub(crate) fn strip_most_row_bytes(is_sectors: bool, has_gaps: bool) -> usize {
    match (is_sectors, has_gaps) {
        (true, _) => 128,
        (false, true) => 31,
        (false, false) => 192,
    }
}

/// A smaller matrix leaves a strip over half empty, so it goes in a box if one can hold it.
pub(crate) const STRIP_LEAST_MATRIX_BYTES: usize = 15 << 10;

/// The shared memory for both images of a packed box. With 40 KiB, tall matrices of bits are up to a
/// tenth slower.
pub(crate) const PACKED_BOX_SHARED_BYTES: usize = 47 << 10;

/// How much of the source a block loads in one round. A second round costs more than a larger box
/// gains, so only a box of one whole matrix has more.
pub(crate) const PACKED_BOX_ROUND_BYTES: usize = 24 << 10;

/// The vectors that each thread loads in a round.
pub(crate) fn packed_box_loads(kernel: Kernel) -> usize {
    PACKED_BOX_ROUND_BYTES.div_ceil(VECTOR_BYTES * block_size(kernel).threads)
}

/// How far apart source rows or matrices of this size may be for a packed box to load them as one
/// run, gaps and all. If they are less than a sector apart, memory reads the gaps anyway.
pub(crate) fn packed_box_most_stride_bytes(bytes: usize) -> usize {
    bytes.saturating_mul(2).max(SECTOR_BYTES - 1)
}

/// A packed box that cuts the destination's rows has at least this many sectors of each.
pub(crate) const PACKED_BOX_LEAST_SECTORS: usize = 2;

/// A tall packed matrix goes in boxes if it has fewer columns than this, or its rows are less than
/// a sector. With more, the halo is half of a box, and a tile is at least half full.
pub(crate) const PACKED_BOX_BELOW_COLS: usize = 128;

/// For a box that has only some of a matrix's rows: its widest unit, and its largest size, counted
/// as in [`PACKED_BOX_SIXTEENTHS`]. Bits gain 2% by each limit, unless their rows allow only units
/// of a byte. Those lose up to a tenth in a smaller box.
pub(crate) fn tall_box_limits(element_bits: usize, unit_bytes: usize) -> [usize; 2] {
    if element_bits == 1 && unit_bytes > 1 { [2, 14] } else { [DWORD_BYTES, 16] }
}

/// A narrow tile that is this full is faster than such a box.
pub(crate) const NARROW_TILE_LEAST_FULLNESS: f64 = 0.6;

/// What turning a packed box costs, counted in wavefronts of shared memory. These are a fit to
/// timings on an H200.
pub(crate) struct TurnCosts {
    pub(crate) block: f32,
    /// For a warp to turn a dword in each lane.
    pub(crate) dword: f32,
    /// For a warp to read a unit and write one, besides the wavefronts of that.
    pub(crate) unit: f32,
    /// For each task that the busiest thread has, and each dword of those, because the block's
    /// shared memory is held until that thread is done.
    pub(crate) serial_task: f32,
    pub(crate) serial_dword: f32,
}

pub(crate) const PACKED_BOX_COSTS: TurnCosts =
    TurnCosts { block: 500.0, dword: 0.7, unit: 1.1, serial_task: 230.0, serial_dword: 11.0 };

/// The sizes of packed box that are tried, in sixteenths of the largest that fits.
pub(crate) const PACKED_BOX_SIXTEENTHS: [usize; 3] = [16, 15, 14];

/// Trying them, and searching for tasks that avoid each other's banks, takes longer than several
/// launches, so it is only done for an array this large.
pub(crate) const PACKED_BOX_SEARCH_FROM_BYTES: usize = 2 << 20;

/// How many of the walks with the fewest instructions that search tries.
pub(crate) const PACKED_BOX_SEARCHED_WALKS: usize = 8;

/// The tiles of a square in place. A thread holds its share of two tiles, so it is given more
/// registers. Bytes and bits get runs of only 128 and 64 bytes, and rely on wide fetches for the
/// rest.
pub(crate) fn swap_tile_size(element_bits: usize, fit: Fit) -> BlockTile {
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
    BlockTile { rows: side, cols: side, parts: 1, block: BlockSize { threads, resident } }
}

/// The side of the groups in which a square's tiles run together. Aligned tiles with short rows
/// gain 7% if the group has all the tiles that share their spans. A small square has no groups,
/// because they would be half empty.
pub(crate) fn swap_group_side(run_bytes: usize, fit: Fit, tiles: usize) -> usize {
    let shares = fit == Fit::Aligned && run_bytes < SHORT_RUN_BYTES && tiles >= 8;
    if shares { WIDE_FETCH_BYTES / run_bytes } else { 1 }
}

/// Whether a kernel's wide fetches are of only half a span, and its stores are the first to leave
/// L2. Ragged tiles of bits gain 3% by that, since what they read must stay until they write it.
pub(crate) fn spares_l2(kernel: Kernel) -> bool {
    kernel == Kernel::SwapTiles(1, Fit::Ragged)
}

/// Elements from this width are swapped without tiles.
pub(crate) const SWAP_ELEMENTS_FROM_BYTES: usize = 1024;

/// The size of one box of a box kernel.
pub(crate) struct BoxSize {
    /// The vectors that each thread loads.
    pub(crate) loads: usize,
    pub(crate) shared_bytes: usize,
}

/// Loads in flight need room in the first-level cache, which has only what shared memory leaves
/// over. A multiprocessor whose blocks take 200 KiB is a fifth slower than one whose blocks take
/// 160. The band kernel has a larger box, since each of its blocks also spends time on a ticket and
/// on counters. A thread that swaps boxes holds its share of two, and spills if they are larger.
pub(crate) fn box_size(kernel: Kernel) -> BoxSize {
    match kernel {
        Kernel::SwapBoxes(_) => BoxSize { loads: 4, shared_bytes: 35 << 10 },
        Kernel::Bands(..) => BoxSize { loads: 8, shared_bytes: 38 << 10 },
        Kernel::SmallBoxes => BoxSize { loads: 2, shared_bytes: 5 << 10 },
        // The factors of its channels take the rest of 30 KiB.
        Kernel::ConvertBoxes(widths) => {
            let loads = convert_box_loads(widths);
            BoxSize { loads, shared_bytes: (27 << 10).min(loads * (5 << 10)) }
        }
        _ => BoxSize { loads: 6, shared_bytes: 30 << 10 },
    }
}

/// A box whose numbers widen loads fewer vectors, so that it moves about as many bytes in all.
pub(crate) fn convert_box_loads(widths: Widths) -> usize {
    match widths.to_bytes / widths.from_bytes {
        0 | 1 => 6,
        2 => 4,
        _ => 2,
    }
}

/// A converting box takes a shortcut if its runs are evenly spaced in shared memory, which a
/// swizzle would undo. For each number, that is worth this many wavefronts.
pub(crate) const EVEN_RUN_WAVEFRONTS: usize = 2;

/// What the parts of a box cost, each as the bytes that a copy would move in that time.
pub(crate) struct BoxCosts {
    /// Each box, however empty.
    pub(crate) block: f32,
    /// Each byte that it loads, wanted or not.
    pub(crate) loaded_byte: f32,
    /// Each source run, and what it adds if it shares lines of the cache with other boxes.
    pub(crate) src_run: f32,
    pub(crate) straddling_run: f32,
    /// Each destination run, and what it adds if it shares sectors with other boxes.
    pub(crate) dst_run: f32,
    pub(crate) ragged_run: f32,
}

/// These are fitted to the times of some twenty boxes for each of 650 random arrays. Narrow units
/// cost more, because they leave a block no time to spare.
pub(crate) fn box_costs(unit_bytes: f32) -> BoxCosts {
    let narrowness = unit_bytes.min(DWORD_BYTES as f32).recip();
    BoxCosts {
        block: 400.0 + 1200.0 * narrowness,
        loaded_byte: 0.05 + 0.1 * narrowness,
        src_run: 0.6,
        straddling_run: 3.0,
        dst_run: 1.6,
        ragged_run: 25.0 + 23.0 * narrowness,
    }
}

/// Boxes of dwords are small if their runs are still this long in both buffers. They gain 1-2% by
/// filling the GPU more evenly. Narrower units take too many instructions for that.
pub(crate) const SMALL_BOX_LEAST_RUN_BYTES: usize = 768;

/// Blocks cannot start fast enough for boxes that add less than this to the result.
pub(crate) const SMALL_BOX_LEAST_BYTES: f32 = 3500.0;

/// A gap in the source up to this long costs less to load than a new run costs to start.
pub(crate) const BOX_GAP_BYTES: usize = 32;

/// The numbers of source runs for which the planner makes a candidate. A small array tries only
/// every fourth.
pub(crate) const BOX_RUN_COUNTS: [usize; 16] =
    [1, 2, 4, 8, 16, 24, 32, 48, 64, 96, 128, 160, 192, 256, 384, 512];

/// Searching for the best box, and for its best layout in shared memory, takes about a hundred
/// microseconds, which only an array this large repays.
pub(crate) const BOX_SEARCH_FROM_BYTES: usize = 4 << 20;

/// A layout in shared memory is judged by the bank conflicts of this many warps.
pub(crate) const BOX_SAMPLED_WARPS: usize = 4;

/// Axes are fused until their destination stride is this long. Then few boxes meet their ends.
pub(crate) const BOX_FUSE_BELOW_BYTES: usize = 4096;

/// A halo is at least one index. If that is longer than this, partial sectors cost less.
pub(crate) const BOX_HALO_MOST_BYTES: usize = 64;

/// A box gives up at most this fraction of its step, to make that a multiple of lines or sectors.
pub(crate) const BOX_ROUNDING_DIVISOR: usize = 12;

/// Boxes that are closer than this in the source run soon after each other.
pub(crate) const BOX_NEIGHBOUR_BYTES: usize = 2048;

/// Up to this many such boxes run side by side, and the order of the destination comes second.
pub(crate) const BOX_MOST_SIDE_BY_SIDE: usize = 64;

/// The sizes of a transpose in place.
pub(crate) const IN_PLACE: Limits = Limits {
    // The smallest bound on scratch, less room to align it. This much stays in the L2 of a large
    // GPU.
    small_bytes: (16 << 20) - 256,
    // From this width, moving whole elements in one pass beats two passes. If they must move a byte
    // at a time, that is so only from the second width.
    wide_bytes: 256,
    odd_wide_bytes: 2048,
    least_segment_bytes: 16,
    // The pass over segments runs at about 65% of a copy with 128 bytes, 77% with 256 and 85% with
    // 512. Doubling that again halves the search for cycles, which is most of the work when the
    // sides are powers of two.
    segment_bytes: 1024,
    // Shorter runs cost the pass over bands more than smaller segments cost the other pass.
    band_bytes: 160,
    // With this lag, the bands that a block must wait for have nearly always been loaded already.
    lag_bytes: 16 << 20,
    // The pass lasts at least as long as its longest chain, which has about ten times this many
    // segments.
    cut_spacing: 32,
};

/// Two passes over a whole permutation beat three or more only with segments this long.
pub(crate) const PERMUTATION_SEGMENT_BYTES: usize = 256;

/// With bands, the cuts get at most this fraction of the scratch. Every slot of the lag ends a
/// chain just as a cut does, so cuts are only needed for long cycles that happen to miss the lag.
pub(crate) const CUTS_ROOM_DIVISOR: usize = 24;

/// How much of `lag_bytes` must fit the scratch for segments of this size to be used. A short lag
/// makes blocks wait, which costs the pass over bands up to a quarter of its speed. Only segments
/// of up to 512 bytes gain enough on smaller ones to make up for that.
pub(crate) fn least_lag_bytes(lag_bytes: usize, segment_bytes: usize) -> usize {
    if segment_bytes > 512 { lag_bytes / 4 * 3 } else { lag_bytes / 4 }
}

/// If the scratch has room, the lag is at least this many of the thinnest bands. Arrays of 10 GB
/// and more gain up to a fifth by that, since their bands can then be longer and still not wait.
pub(crate) const LAG_BANDS: usize = 5;

/// A band finds in L2 what the one before fetched for it, if L2 holds this many like it.
pub(crate) const BAND_REUSE_DIVISOR: usize = 5;

/// A band of this many indices has runs that are long enough, even if its elements are bytes.
pub(crate) const ENOUGH_BAND_LEN: usize = 128;

/// The least by which a band advances on the one before, unless the lag limits it. That bounds the
/// number of bands, each of which needs a counter in the scratch.
pub(crate) const LEAST_BAND_BYTES: usize = 8192;

/// How many segments of a chain are loaded before any is stored. Narrow units get fewer, because
/// each takes a whole register.
pub(crate) fn chain_depth(unit_bytes: usize) -> usize {
    match unit_bytes {
        1 => 1,
        4 => 4,
        _ => 8,
    }
}

/// A tile that reads less than this of each source row fetches this much into L2 all the same. Such
/// tiles gain up to 10% by running side by side with those that share their spans.
pub(crate) const SHORT_RUN_BYTES: usize = 128;

/// If the tiles at the edges leave the average tile emptier than this, boxes that fit the matrix
/// are faster. The bar is lower for bytes, which a box gathers one by one, and for wide elements,
/// whose tiles are small enough to lose little.
pub(crate) const fn tile_least_fullness(element_bytes: usize) -> f64 {
    match element_bytes {
        2 | 4 => 0.92,
        3 => 0.85,
        _ => 0.75,
    }
}

/// The same with a conversion. An empty column of a tile costs its loads but no conversion, which
/// matters less where numbers widen.
pub(crate) fn convert_tile_least_fullness(widths: Widths) -> f64 {
    if widths.to_bytes < widths.from_bytes { 0.92 } else { 0.75 }
}

/// A converting tile takes the ends of skewed rows a number at a time, so it does not take such
/// rows if they are shorter than this. With 290 bytes, it is a quarter slower than a box.
pub(crate) const CONVERT_TILE_LEAST_SKEWED_ROW_BYTES: usize = 2048;

/// A smaller array does not keep the GPU busy with either kernel, so it takes tiles, which are
/// quicker to plan, however empty they are.
pub(crate) const TILE_FULLNESS_FROM_BYTES: usize = 2 << 20;

/// Such an array still goes in boxes if its rows are shorter than this in either buffer. In a list
/// it is then gathered.
pub(crate) const TILE_LEAST_ROW_BYTES: usize = 32;

/// Tiles do not take destination rows shorter than this, if those share sectors with the rows of
/// other matrices that run much later. Bytes in rows of 225 would run at half the speed.
pub(crate) const TILE_LEAST_INTERLEAVED_ROW_BYTES: usize = 1280;

/// Packed rows shorter than this, in either buffer, go in boxes instead.
pub(crate) const PACKED_TILE_LEAST_ROW_BYTES: usize = 4;

/// Neighbouring tiles read some of the same sectors. They find them in L2 if they run within this
/// fraction of its size of each other; at twice the distance a tenth of the speed is gone.
pub(crate) const L2_REUSE_DIVISOR: usize = 12;

/// Wide fetches gain 1-3%, so they must waste less than that on the gaps between source rows. They
/// are used if a gap, or a span where that is less, is at most this fraction of a row.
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

/// A matrix of a list that has more tiles gets a launch of its own, which takes a few microseconds
/// but visits memory in a better order.
pub(crate) const LIST_MOST_TILES: usize = 4096;

/// An array of up to this many matrices is an entry for each.
pub(crate) const LIST_MOST_MATRICES: usize = 256;

/// If their tiles would hold less than this on average, it is faster to gather such an array.
pub(crate) const LIST_LEAST_TILE_BYTES: usize = 8 << 10;

/// An array with more units than this is not gathered, and gets a launch of its own too.
pub(crate) const LIST_MOST_UNITS: usize = 1 << 21;

/// The units that each thread gathers. With only one, blocks could not start fast enough.
pub(crate) const LIST_THREAD_UNITS: usize = 8;
