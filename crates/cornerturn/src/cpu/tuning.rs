//! Every tuning constant of the CPU back end, chosen on Zen 1 and Zen 3 (AVX2), and on Zen 4,
//! Sapphire Rapids and Emerald Rapids (AVX-512).

use crate::in_place::Limits;

/// The sizes at which the planner picks another kernel. Tests lower them to reach every kernel with
/// small matrices.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Thresholds {
    /// The fewest elements that are worth planning tiles for.
    pub(super) planned_from_elements: usize,
    /// The largest transpose that is left in the cache; half as much if its rows are crowded.
    pub(super) cached_bytes: usize,
    /// How many of the source rows that are zipped together may share a set of the first-level
    /// cache. If more do, the rows are *crowded*, and are loaded into a buffer first.
    pub(super) rows_per_set: usize,
    /// A matrix up to this size is never taken for crowded.
    pub(super) crowded_from_bytes: usize,
    /// How much of each source run the tiles of a panel have.
    pub(super) panel_bytes: usize,
    /// The least work that is worth a thread.
    pub(super) bytes_per_thread: usize,
}

impl Thresholds {
    /// The values in use.
    pub(super) const TUNED: Thresholds = Thresholds {
        // Planning takes one or two microseconds.
        planned_from_elements: 4096,
        // Streaming draws level between 4 and 8 MiB, even with a last-level cache of 32 MiB.
        cached_bytes: 6 << 20,
        // That cache has this many ways. With more rows, each line is fetched once for each of its
        // lanes, and zips fall to a third of their speed.
        rows_per_set: 8,
        // Below this, a line that is fetched again comes from the second-level cache at worst.
        crowded_from_bytes: 128 << 10,
        // Each visit to a run is a miss of the page tables, so a visit takes in a page or two.
        panel_bytes: 8 << 10,
        // Tens of microseconds of work, to outweigh waking the thread.
        bytes_per_thread: 1 << 20,
    };
}

/// The bytes after which the sets of a first-level cache repeat.
pub(super) const CACHE_WAY_BYTES: usize = 4096;

// Threads.

/// The most parts for each thread. With spare parts, the others can make up for one that is late.
pub(super) const PARTS_PER_THREAD: usize = 4;

/// A matrix is cut into more parts than threads only if they stay about this large. Each cut
/// shortens runs and adds edge tiles: eight parts of 32 MiB are a fifth slower than two of 128.
pub(super) const SPARE_PART_BYTES: usize = 128 << 20;

/// Parts are cut at multiples of this many bytes along a row, which leaves whole micro-tiles.
pub(super) const PART_GRAIN_BYTES: usize = 128;

/// Parts are about this many times as high as wide. A cut through the destination's rows costs more
/// than one through the source's, since it leaves parts of lines to be written.
pub(super) const PART_ASPECT: usize = 4;

/// How often a thread of a team gives up the processor before it sleeps. The next round usually
/// comes sooner than a sleeping thread could wake. Rayon's own workers wait as long.
pub(super) const YIELDS_BEFORE_SLEEP: usize = 32;

// The dense kernels.

/// The height of the elementwise kernel's bands, whose source lines should all stay cached.
pub(super) const BAND_ROWS: usize = 32;

/// About how much faster the direct kernel is than the elementwise one, even with a short side. It
/// takes this many times the elements for tiles to repay their planning.
pub(super) const DIRECT_SPEEDUP: usize = 4;

/// Micro-tiles go down panels of this width. Wider ones write more destination rows at once than
/// the first-level cache holds at a power-of-two pitch.
pub(super) const ZIP_PANEL_BYTES: usize = 128;

/// Along an axis of this many tiles or bands, one more hardly counts. They are then a power of two
/// long, and are moved to start on a line.
pub(super) const MANY_TILES: usize = 8;

/// The least that a streamed tile holds, to outweigh the cost of starting on it. Larger ones leave
/// memory idle while they are turned.
pub(super) const TILE_BYTES: usize = 1536;

/// The least size of a tile, and of its runs.
pub(super) struct LeastTile {
    pub(super) bytes: usize,
    pub(super) src_run_bytes: usize,
    pub(super) dst_run_bytes: usize,
}

/// For elements of these widths in the source and the destination. Memory is fastest with two lines
/// or more of each source run, and four of each destination run. A side gets half of that where the
/// tile and its copies would otherwise overflow the first-level cache.
pub(super) fn least_tile([src_bytes, dst_bytes]: [usize; 2], stream: bool) -> LeastTile {
    let (src_run_bytes, dst_run_bytes) = match (src_bytes, dst_bytes) {
        _ if src_bytes == dst_bytes && !stream => (128, 128),
        _ if dst_bytes == 1 || src_bytes > 2 * dst_bytes => (64, 128),
        _ if src_bytes == dst_bytes => (128, 256),
        (4, 2) if stream => (128, 128),
        _ => (64, 256),
    };
    LeastTile { bytes: if stream { TILE_BYTES } else { 4096 }, src_run_bytes, dst_run_bytes }
}

/// The most that a tile holds, so that a copy of it always fits the workspace.
pub(super) const MOST_TILE_BYTES: usize = WORKSPACE_BYTES / 2;

/// The most destination runs in a panel. Each takes a line of the staging buffer for its tail, and
/// an entry of the processor's cache of page tables.
pub(super) const MOST_TAILS: usize = 2048;

/// The stack that a thread has for the tables of a tile, and for copies of it.
pub(super) const WORKSPACE_BYTES: usize = 64 << 10;

/// The largest copy that a tile is loaded into. It should leave room in the first-level cache for the turned tile.
pub(super) const MOST_LOADED_BYTES: usize = 24 << 10;

/// The largest pattern of shuffles, and about how many instructions working out one lane takes.
pub(super) const MOST_PATTERN_BYTES: usize = 512;
pub(super) const PATTERN_LANE_COST: usize = 400;

/// The source is prefetched this far ahead, and at least this many tiles.
pub(super) const PREFETCH_LEAD_BYTES: usize = 16 << 10;
pub(super) const PREFETCH_LEAD_TILES: usize = 2;

/// Shuffles that stream prefetch this far ahead in each run. The processor does the rest.
pub(super) const SHUFFLE_LEAD_BYTES: isize = 1024;

/// The most runs that they read or write. A processor gathers streaming stores for only a few lines
/// at once.
pub(super) const MOST_SEQUENCES: usize = 4;

/// A tile with more source lines than the first-level cache holds is not prefetched.
pub(super) const MOST_PREFETCHED_LINES: usize = 768;

/// In a source run this long, it hardly matters that the last line is not prefetched.
pub(super) const LONG_RUN_BYTES: usize = 1024;

/// How many parts of lines wait in the writer while those lines are fetched.
pub(super) const QUEUED_PARTS: usize = 16;

// Conversions.

/// The numbers that go through all stages of a conversion before the next do.
pub(super) const PIECE_NUMBERS: usize = 256;

/// A run of this many numbers repays the cost of starting on it.
pub(super) const LONG_RUN_NUMBERS: usize = 48;

// The packed kernels.

/// What the staged kernel writes on each visit to a destination row. Two lines are a fifth slower at a
/// power-of-two pitch, and eight double the staging buffer for no gain.
pub(super) const WINDOW_LINES: usize = 4;

/// How many rows ahead the staged kernel prefetches the partly written lines at the ends of
/// destination rows.
pub(super) const PREFETCH_ROWS: usize = 4;

/// The staged kernel's window. A line of bits comes from 512 source rows, so a full window leaves
/// room for tiles only two lines across. Half of one is up to 40% faster, unless rows have
/// different skews, which adds a line to each window.
pub(super) const fn packed_window_lines(element_bits: usize, skews_differ: bool) -> usize {
    if element_bits == 1 && !skews_differ { WINDOW_LINES / 2 } else { WINDOW_LINES }
}

/// The size of the staged kernel's tiles, which sets how far across they reach. Twice as much is up
/// to a quarter slower on Emerald Rapids.
pub(super) const PACKED_STAGING_BYTES: usize = 512 << 10;

/// The most that one band of such a tile holds. Only short destination rows reach it. Half of it
/// makes their source runs too short, and is up to a quarter slower.
pub(super) const PACKED_BAND_BYTES: usize = 128 << 10;

/// If one source line of all a tile's rows is no more than this, and so fits the first-level cache,
/// its bytes are turned just before they are stored, and not just after they are loaded. That is up
/// to a fifth faster there, and a twentieth slower elsewhere.
pub(super) const PACKED_LATE_TURN_BYTES: usize = 32 << 10;

/// The width of the staged kernel's panels. Each line is hundreds of destination rows, and with
/// more of them their page-table entries leave the cache between visits.
pub(super) const PACKED_PANEL_LINES: usize = 64;

/// How many lines ahead the staged kernel prefetches its source.
pub(super) const PACKED_PREFETCH_LINES: usize = 64;

/// Destination rows shorter than this would be mostly partial windows, and are stored lane by lane.
pub(super) const PACKED_WINDOWS_FROM_BYTES: usize = 256;

/// How much a strip has of each of this many long rows. Two copies of the strip fit the first-level
/// cache, unless that would leave runs too short for memory. A strip is never over 512 KiB.
pub(super) fn strip_run_bytes(long_rows: usize) -> usize {
    ((8 << 10) / long_rows).max(if long_rows <= 256 { 512 } else { 256 })
}

/// Source rows up to this long go in strips if they are the shorter side. Strips are then faster
/// than staged tiles.
pub(super) const TALL_STRIP_MOST_ROW_BYTES: usize = 255;

/// The same for destination rows. Strips read more rows at once that way, and so lose sooner.
pub(super) const WIDE_STRIP_MOST_ROW_BYTES: usize = 127;

/// A packed matrix with fewer elements than this is quicker one element at a time.
pub(super) const PACKED_VECTORS_FROM_ELEMENTS: usize = 512;

// In place.

/// The sizes of a transpose in place.
pub(super) const IN_PLACE: Limits = Limits {
    // A subarray and its copy should both stay in the last-level cache.
    small_bytes: 4 << 20,
    // Narrower elements are moved faster in two passes of long runs than in one of short ones.
    wide_bytes: 256,
    odd_wide_bytes: 256,
    least_segment_bytes: 16,
    // Each segment is a miss of the page tables and a fresh start for the hardware prefetcher.
    segment_bytes: 4096,
    // Bands end where segments do, so the least lag already makes them a segment long.
    band_bytes: 1,
    // Threads wait for each other after each band, so a band should take much longer than that.
    lag_bytes: 4 << 20,
    // Only threads need cuts, and the lag already breaks most cycles.
    cut_spacing: 1024,
};

/// The two sizes of a tile of a rectangle's band. The larger is a tenth faster, and the smaller
/// leaves room in the scratch for twice the threads.
pub(super) const BAND_TILE_BYTES: [usize; 2] = [256 << 10, 128 << 10];

/// The long rows that such a tile has, unless the matrix has fewer.
pub(super) const BAND_TILE_LONG_ROWS: usize = 256;

/// Short rows from this length are padded in their copy, so that they share no set of the cache.
pub(super) const BAND_PADDED_FROM_BYTES: usize = 256;

/// Small subarrays are copied out in groups of up to this size, which stay in the second-level
/// cache.
pub(super) const SMALL_GROUP_BYTES: usize = 128 << 10;

/// How many chains, and how many segments to search for cycles, a thread claims at a time.
pub(super) const CHAINS_AT_ONCE: usize = 16;
pub(super) const SEARCHED_AT_ONCE: usize = 1024;

/// The staging buffer for two tiles of a square that the line kernel cannot swap.
pub(super) const SQUARE_STAGING_BYTES: usize = 256 << 10;

/// The side of the tiles that the line kernel swaps. At a power-of-two pitch, the rows of the pair
/// being swapped and of the pair being prefetched compete for the same few sets of the second-level
/// cache. Twice this is a tenth slower.
pub(super) const fn square_tile_side(element_bytes: usize) -> usize {
    if element_bytes <= 2 { 128 } else { 64 }
}

/// Squares up to this size pass whole through a buffer on the stack, as many at once as fit.
pub(super) const WHOLE_SQUARE_BYTES: usize = 16 << 10;

/// How many such groups, or pairs of tiles, a thread claims at a time.
pub(super) const SQUARES_AT_ONCE: usize = 16;

/// How far ahead of a copy of rows or segments their lines are prefetched. A kilobyte is a fifth
/// slower.
pub(super) const COPY_AHEAD_BYTES: usize = 8192;

/// The staging buffer that is set aside for the packed kernels. It is enough for any of them on a
/// tile of a square, which is at most half of [`SQUARE_STAGING_BYTES`].
pub(super) const PACKED_IN_PLACE_STAGING_BYTES: usize = 2 * PACKED_STAGING_BYTES;

/// An allowance, within the bound on memory, for the plan's own tables and for aligning buffers.
pub(super) const PLAN_BYTES: usize = 256 << 10;
