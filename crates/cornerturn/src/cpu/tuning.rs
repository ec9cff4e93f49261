//! Every tuning constant of the CPU back end, chosen on Zen 1 and Zen 3 (AVX2), and on Zen 4,
//! Sapphire Rapids and Emerald Rapids (AVX-512).

use crate::in_place::Limits;

/// The sizes at which the planner picks another kernel. Tests lower them to reach every kernel with
/// small matrices.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Thresholds {
    /// A matrix up to this size goes straight to its destination, with ordinary stores.
    pub(super) small_bytes: usize,
    /// The largest transpose that is left in the cache; half as much if its rows are crowded.
    pub(super) cached_bytes: usize,
    /// How many of the source rows that the direct kernel reads side by side may share a set of the
    /// first-level cache. If more do, the rows are *crowded*.
    pub(super) rows_per_set: usize,
    /// The shortest source row that is staged beyond the cache. Destination rows need half of that,
    /// and both a quarter at a pitch that crowds the first-level cache.
    pub(super) long_row_bytes: usize,
    /// The least work that is worth a thread.
    pub(super) bytes_per_thread: usize,
}

impl Thresholds {
    /// The values in use.
    pub(super) const TUNED: Thresholds = Thresholds {
        // Below this, a line that is fetched again comes from the second-level cache at worst.
        small_bytes: 128 << 10,
        // Streaming draws level between 4 and 8 MiB, even with a last-level cache of 32 MiB.
        cached_bytes: 6 << 20,
        // That cache has this many ways. With more rows, each line is fetched once for each of its
        // lanes, and the direct kernel falls to a third of its speed.
        rows_per_set: 8,
        // With shorter rows most staged tiles overhang the matrix, and the tiled kernel is faster.
        long_row_bytes: 2048,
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

// The elementwise and the direct kernel.

/// The height of the elementwise kernel's bands, whose source lines should all stay cached.
pub(super) const BAND_ROWS: usize = 32;

/// The width of the direct kernel's panels. Wider ones write more destination rows at once than
/// the first-level cache holds at a power-of-two pitch.
pub(super) const DIRECT_PANEL_LINES: usize = 2;

/// The shortest row for which the direct kernel adds a band or a panel so as to align the others.
pub(super) const ALIGN_FROM_LINES: usize = 8;

// The dense staged kernel.

/// What it writes on each visit to a destination row. Two lines are a fifth slower at a
/// power-of-two pitch, and eight double the staging buffer for no gain.
pub(super) const WINDOW_LINES: usize = 4;

/// Its staging buffer is reused in units of this many source lines of one band. A tile is 16 to 20
/// units across, because the hardware prefetcher needs runs of a kilobyte or more, and the buffer
/// should fit the second-level cache.
pub(super) const fn staged_unit_lines(element_bytes: usize) -> usize {
    match element_bytes {
        1 | 2 => 1,
        4 => 2,
        _ => 4,
    }
}

/// The width of its panels. Processors with AVX-512 are fastest with the 32 KiB that one line of
/// page-table entries maps. A Zen 1 loses up to half of its speed once the destination's rows
/// outnumber the entries of its TLB.
pub(super) const fn panel_lines(element_bytes: usize, vector_lanes: usize) -> usize {
    if vector_lanes == 4 { 512 } else { 32 * element_bytes }
}

/// It prefetches the rows that it will read next, but this many lines behind the column that it is
/// reading. With no lag, a power-of-two pitch has prefetched lines evict the ones being read.
pub(super) const fn prefetch_lag_lines(tile_lines: usize) -> usize {
    tile_lines / 2
}

/// How many rows ahead both staged kernels prefetch the partly written lines at the ends of
/// destination rows.
pub(super) const PREFETCH_ROWS: usize = 4;

// The packed kernels.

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

// The kernel for two to four channels.

/// It is used once each channel is this many times [`Thresholds::long_row_bytes`], which repays
/// working out its shuffles.
pub(super) const CHANNEL_LONG_ROWS: usize = 8;

/// It reads this many distant parts of its source in turn. One thread reads a few such sequences up
/// to a fifth faster than one, but a Zen 1 slows down with eight.
pub(super) const CHANNEL_WAYS: usize = 4;

/// The lines of each channel that it takes from one part at a time. 1 and 16 are 5% slower.
pub(super) const CHANNEL_BURST_LINES: usize = 4;

/// How far ahead in each part it prefetches. Up to 4 KiB does about as well.
pub(super) const CHANNEL_LEAD_BYTES: usize = 1024;

// The kernels for runs and for small matrices.

/// Elements this wide are long enough runs to be copied one by one.
pub(super) const RUN_ELEMENT_BYTES: usize = 1024;

/// The largest matrix that is permuted by a table of shuffles, whose work grows with its size. A
/// larger one is worth a tile of its own.
pub(super) const SMALL_MATRIX_MOST_BYTES: usize = 512;

/// The fewest such matrices in a row that are worth a table.
pub(super) const SMALL_MATRICES_FROM: usize = 16;

// The tiled kernel.

/// The least work that repays the half microsecond that planning tiles takes.
pub(super) const PLANNED_FROM_BYTES: usize = 3 << 10;

/// The least that a tile holds, to outweigh the cost of setting it up. Two staging buffers of this
/// size and their source stay in the first-level cache.
pub(super) const SMALL_TILE_BYTES: usize = 8 << 10;

/// The most that a tile holds. One of hundreds of rows needs this much for runs of a kilobyte.
pub(super) const LARGE_TILE_BYTES: usize = 384 << 10;

/// What is read on each visit to a source row, in a tile of this many rows. The processor's
/// prefetcher follows a few dozen rows from tile to tile, so their runs can be short and their
/// staging buffers stay in the first-level cache. More rows are fast only in longer runs.
pub(super) const fn tile_run_bytes(rows: usize) -> usize {
    match rows {
        ..=64 => 256,
        65..=160 => 512,
        _ => 1024,
    }
}

/// Source rows up to this long are not cut, so that a contiguous source is read in order.
pub(super) const WHOLE_ROW_BYTES: usize = 2048;

/// What is written on each visit to a destination row. Cutting a side into equal tiles may leave
/// only half of it, which must still be a line.
pub(super) const TILE_WINDOW_BYTES: usize = 256;

/// The least side of a tile of wide elements, so that setting it up is a small part of the work.
pub(super) const TILE_SIDE_ELEMENTS: usize = 8;

/// Destination rows that follow each other are written as one run, if each has up to these many
/// bytes and elements. Longer ones lose little to the parts of lines at their ends.
pub(super) const JOINED_ROW_BYTES: usize = 2048;
pub(super) const JOINED_ROWS: usize = 640;

/// The width of a panel. A quarter of it is up to a quarter slower. Each column costs a line of the
/// staging buffer, where the end of its destination row waits for the next tile.
pub(super) const TILE_PANEL_COLS: usize = 4096;

/// A side of a tile takes in another axis while its runs are shorter than this.
pub(super) const GROUPED_RUN_BYTES: usize = 1024;

/// With fewer elements than this, setting a tile up costs more than moving them one by one.
pub(super) const LEAST_TILE_ELEMENTS: usize = 256;

/// Runs shorter than this cost more to start than to move.
pub(super) const SHORT_RUN_BYTES: usize = 256;

/// A tile up to this many micro-tiles across is read several times from top to bottom, because
/// loops across it would be too short. It is then small enough for the first-level cache.
pub(super) const NARROW_MICRO_TILES: usize = 4;

/// How much of one tile is loaded before as much of the tile before is stored. That many stores fit
/// the processor's store buffer, so that loading goes on while they wait for memory.
pub(super) const BURST_BYTES: usize = 512;

/// How far the source is prefetched beyond the rows being read. A third of it is up to a fifth
/// slower on a contiguous source.
pub(super) const LEAD_BYTES: usize = 6 << 10;

/// How many runs ahead the partly written lines at their ends are prefetched.
pub(super) const EDGE_PREFETCH_RUNS: usize = 4;

/// A long source is prefetched a little from each of 2 to this power pages in turn. That is faster
/// than in order, because the processor's prefetcher looks only so far ahead in each page. It gains
/// up to a fifth on Sapphire Rapids, and loses a tenth on Zen 1.
pub(super) const INTERLEAVED_PAGES_LOG: usize = 4;

/// That is done if the tiles read up to this many runs of the source from start to end, and those
/// are this long, so that their first pages, which it misses, hardly count.
pub(super) const INTERLEAVED_MOST_RUNS: usize = 4;
pub(super) const INTERLEAVED_FROM_BYTES: usize = 1 << 20;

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
