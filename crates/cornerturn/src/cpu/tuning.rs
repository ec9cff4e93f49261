//! Every tuning constant of the CPU back end, chosen on Zen 3 (AVX2) and Sapphire Rapids (AVX-512).

/// The sizes at which the planner changes its mind. Tests lower them to reach every path with
/// small matrices.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Thresholds {
    /// A matrix up to this size is never staged.
    pub small_bytes: usize,
    /// A transpose up to this size is left in the cache.
    pub cached_bytes: usize,
    /// How many source rows of a direct block may share a set of the first-level cache.
    pub rows_per_set: usize,
    /// The least work that is worth a thread.
    pub bytes_per_thread: usize,
}

impl Thresholds {
    /// The values in use.
    pub const TUNED: Thresholds = Thresholds {
        // Below this, most staged tiles overhang the matrix, and filling overlaps no draining.
        small_bytes: 128 << 10,
        // Streaming draws level between 4 and 8 MiB, even with a last-level cache of 32 MiB.
        cached_bytes: 6 << 20,
        // The ways of that cache. With more rows, each line is fetched once for each of its lanes,
        // and the direct kernel falls to a third of its speed.
        rows_per_set: 8,
        // Tens of microseconds of work, to outweigh waking the thread.
        bytes_per_thread: 1 << 20,
    };
}

/// The bytes after which the sets of a first-level cache repeat.
pub(super) const CACHE_WAY_BYTES: usize = 4096;

/// Spare parts let a thread that is running late be made up for.
pub(super) const PARTS_PER_THREAD: usize = 4;

/// But each cut shortens runs and adds edge tiles: eight parts of 32 MiB are a fifth slower than
/// two of 128. So a matrix is cut into more parts than threads only if they stay about this large.
pub(super) const SPARE_PART_BYTES: usize = 128 << 20;

/// Parts are cut at multiples of this many bytes along a row, so that few lines are shared.
pub(super) const PART_GRAIN_BYTES: usize = 512;

/// The height of the element-by-element kernel's bands, whose source lines should all stay cached.
pub(super) const BAND_ROWS: usize = 32;

/// The width of the direct kernel's panels. Wider ones write more destination rows at once than
/// the first-level cache holds at a power-of-two pitch.
pub(super) const DIRECT_PANEL_LINES: usize = 2;

/// The shortest row for which the direct kernel spends a block on reaching alignment.
pub(super) const ALIGN_FROM_LINES: usize = 8;

/// What the staged kernel writes on each visit to a destination row. Two lines are a fifth slower
/// at a power-of-two pitch; eight double the stage for no gain.
pub(super) const WINDOW_LINES: usize = 4;

/// What it reads on each visit to a source row. The hardware prefetcher needs runs of a kilobyte
/// or more, and both stages should fit the second-level cache.
pub(super) const fn tile_lines_across(element_bytes: usize) -> usize {
    match element_bytes {
        1 | 2 => 16,
        4 => 32,
        _ => 64,
    }
}

/// The width of the staged kernel's panels: the 32 KiB that one line of page-table entries maps.
pub(super) const PANEL_LINES: usize = 512;

/// How far short of one pass ahead the source is prefetched, for a tile `cells` lines across. With
/// no lag, a power-of-two pitch has prefetched lines evict the ones being read.
pub(super) const fn prefetch_lag_lines(cells: usize) -> usize {
    cells / 2
}

/// How many rows ahead the destination is prefetched when it is not streamed.
pub(super) const PREFETCH_ROWS: isize = 4;

/// The packed kernel's window. A line of bits is 512 rows, so a full window leaves their tiles only
/// two lines across. Half of one is up to 40% faster, unless skews add a line to each.
pub(super) const fn packed_window_lines(element_bits: usize, skews_differ: bool) -> usize {
    if element_bits == 1 && !skews_differ { WINDOW_LINES / 2 } else { WINDOW_LINES }
}

/// What one stage of the packed kernel holds, which sets how far across its tiles reach.
pub(super) const PACKED_STAGE_BYTES: usize = 256 << 10;

/// The most that one strip holds, and so the buffer that each passes through. Only short
/// destination rows reach it; half of it makes their source runs too short, and is a quarter slower.
pub(super) const PACKED_STRIP_BYTES: usize = 128 << 10;

/// The width of its panels. Each line is hundreds of destination rows, and with more of them their
/// page-table entries leave the cache between visits.
pub(super) const PACKED_PANEL_LINES: usize = 64;

/// How many lines ahead the packed kernel prefetches its source.
pub(super) const PACKED_PREFETCH_LINES: usize = 64;

/// Packed destination rows shorter than this are mostly partial windows, and go lane by lane.
pub(super) const PACKED_WINDOWS_FROM_BYTES: usize = 256;

/// A packed matrix with fewer elements than this is quicker one element at a time.
pub(super) const PACKED_VECTORS_FROM_ELEMENTS: usize = 512;

/// The sizes of a transpose in place.
pub(super) const IN_PLACE: crate::in_place::Limits = crate::in_place::Limits {
    // A piece and its copy should both stay in the last-level cache.
    small_bytes: 4 << 20,
    // Narrower elements are moved faster in two passes of long runs than in one of short ones.
    wide_bytes: 256,
    odd_wide_bytes: 256,
    least_block_bytes: 16,
    // Each block is a miss of the page tables and a fresh start for the hardware prefetcher.
    block_bytes: 4096,
    // Bands end where blocks do, so the least lag already makes them a block long.
    band_bytes: 1,
    // Threads meet after each band, so it should outlast that.
    lag_bytes: 4 << 20,
    // Only threads need cuts, and the lag already breaks most cycles.
    cut_spacing: 1024,
};

/// A tile of a rectangle's band. Its stage shares the second-level cache with the tile's own lines.
pub(super) const BAND_TILE_BYTES: usize = 128 << 10;

/// What such a tile takes of each long row. Half of it is up to a fifth slower, and twice no faster.
pub(super) const BAND_RUN_BYTES: usize = 512;

/// A tile with shorter rows than this is one run of the matrix, and is transposed from there. Longer
/// ones are prefetched and copied first, since the direct kernel expects them in the cache.
pub(super) const BAND_INBOX_FROM_BYTES: usize = 256;

/// How many chains, and how many blocks to search for cycles, a thread takes at a time.
pub(super) const CHAINS_AT_ONCE: usize = 16;
pub(super) const SEARCHED_AT_ONCE: usize = 1024;

/// The buffer for two tiles of a square whose elements have no kernel of their own.
pub(super) const SQUARE_STAGE_BYTES: usize = 256 << 10;

/// The side of the tiles that are swapped a line at a time. At a power-of-two pitch, the rows of two
/// pairs must share one set of each page in the second-level cache; twice this is a tenth slower.
pub(super) const fn square_tile_side(element_bytes: usize) -> usize {
    if element_bytes <= 2 { 128 } else { 64 }
}

/// Squares up to this size pass whole through a buffer on the stack, as many at once as fit.
pub(super) const WHOLE_SQUARE_BYTES: usize = 16 << 10;

/// How many such groups, or pairs of tiles, a thread takes at a time.
pub(super) const SQUARES_AT_ONCE: usize = 16;

/// How far ahead of a copy of rows or blocks their lines are prefetched. A kilobyte is a fifth slower.
pub(super) const COPY_AHEAD_BYTES: usize = 8192;

/// Allowances for the buffer that a thread keeps for the kernels above: on dense tiles that fit the
/// cache, and on anything.
pub(super) const TILE_KERNEL_BYTES: usize = 192 << 10;
pub(super) const ANY_KERNEL_BYTES: usize = 1 << 20;
