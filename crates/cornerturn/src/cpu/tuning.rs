//! Every tuning constant of the CPU back end, chosen on Zen 1 and Zen 3 (AVX2), and on Zen 4,
//! Zen 5, Sapphire Rapids and Emerald Rapids (AVX-512).

use super::vector::{Cache, LINE_BYTES};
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
    /// cache. If more do, the rows are *crowded*, and are read a few at a time, into a buffer.
    pub(super) rows_per_set: usize,
    /// A matrix up to this size is never taken for crowded.
    pub(super) crowded_from_bytes: usize,
    /// How much of each source run the tiles of a panel have. It is also the least that a row of
    /// pixels has for each of its planes, if its shuffles stream.
    pub(super) panel_bytes: usize,
    /// Whether a turn is split wherever it can be, and not only where that is faster.
    pub(super) always_splits: bool,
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
        always_splits: false,
        // Tens of microseconds of work, to outweigh waking the thread.
        bytes_per_thread: 1 << 20,
    };
}

/// The bytes after which the sets of a first-level cache repeat.
pub(super) const CACHE_WAY_BYTES: usize = 4096;

/// Rows at a multiple of this pitch fall into so few sets of the cache of page tables that it holds
/// no more than 64 of them.
pub(super) const CROWDED_PAGES_PITCH_BYTES: usize = 128 << 10;

/// The smallest page of memory. No prefetcher of a processor follows a run across its end.
const PAGE_BYTES: usize = 4096;

// Threads.

/// The parts that an array is cut into for each thread. With spare parts, the others can make up
/// for one that is late.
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

/// The least that a tile holds, to outweigh the cost of starting on it.
const TILE_BYTES: usize = 4096;

/// The same if it is streamed and its numbers change width. With more, memory would be idle while
/// it is converted.
const CONVERTED_TILE_BYTES: usize = 1536;

/// From this length, a run of the source is *long*: memory gains little by more of it.
const LONG_RUN_BYTES: usize = 1024;

/// A wider element is a long run by itself. It is cut into tiles as one, and needs no turn.
pub(super) const WIDE_ELEMENT_BYTES: usize = 1536;

/// Processors whose memory behaves alike, whichever instructions are used on them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Family {
    /// It can wait for only a few lines at once, and both our prefetches and our streaming stores
    /// count among those. So it is fast only where its own prefetcher fetches the source.
    Intel,
    /// Zen 4 and later. It gains by prefetching further ahead, and by panels of more runs.
    NewZen,
    /// Earlier Zens, and any other processor.
    Other,
}

impl Family {
    /// Where split turns and copies in place prefetch their runs to. A Xeon is a tenth slower with
    /// the first-level cache, and a Zen 5 with the second.
    pub(super) fn cache_for_runs(self) -> Cache {
        if self == Family::Intel { Cache::Second } else { Cache::First }
    }
}

/// What the source rows of a tile evict each other from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Crowding {
    None,
    /// The first-level cache.
    Lines,
    /// That, and the cache of page tables.
    Pages,
}

/// The least size of a tile, and of its runs.
pub(super) struct LeastTile {
    pub(super) bytes: usize,
    pub(super) src_run_bytes: usize,
    pub(super) dst_run_bytes: usize,
}

impl LeastTile {
    /// For elements of these widths in the source and the destination, within the cache. On crowded
    /// rows a Xeon is up to twice as fast with just two lines of each run. A Zen 4 would lose a
    /// tenth by that.
    pub(super) fn cached(widths: [usize; 2], family: Family, is_crowded: bool) -> LeastTile {
        let [src_bytes, dst_bytes] = widths;
        let is_square = src_bytes == dst_bytes
            || family == Family::Intel && is_crowded && dst_bytes <= src_bytes.min(4);
        let (src_run_bytes, dst_run_bytes) =
            if is_square { (128, 128) } else { runs_bytes(widths) };
        LeastTile { bytes: TILE_BYTES, src_run_bytes, dst_run_bytes }
    }

    /// The same beyond the cache. A Xeon is up to twice as fast if narrow
    /// elements come from half as many source rows. A Zen 3 is a tenth faster if those of 2 to 8
    /// bytes come from twice as many, unless each of those rows is a miss of the page tables. With
    /// so many rows, one line of each is enough if the row is long and so is prefetched for many
    /// tiles at once. If it is short, four lines make a Zen 5's slowest cases a quarter faster.
    ///
    /// The arrays of a list often start at the same place in a page. With twice the destination
    /// run, a Zen 4 interleaves 64 columns of 8 bytes 1.3 to 1.5 times as fast, and a Zen 3
    /// deinterleaves 1,000 columns 1.3 times as fast.
    pub(super) fn streamed(
        widths: [usize; 2],
        family: Family,
        src_row_bytes: usize,
        crowding: Crowding,
        is_listed: bool,
    ) -> LeastTile {
        let ([src_bytes, dst_bytes], is_intel) = (widths, family == Family::Intel);
        let (is_crowded, crowds_pages) =
            (crowding != Crowding::None, crowding == Crowding::Pages && !is_listed);
        let (src_run_bytes, dst_run_bytes) = match (dst_bytes, runs_bytes(widths)) {
            (8.., _) if is_listed => (128, 512),
            (2 | 4 | 8, _) if !is_intel && !crowds_pages && src_bytes == dst_bytes => {
                let of_short_row = if family == Family::NewZen { 256 } else { 128 };
                (if src_row_bytes < LONG_RUN_BYTES { of_short_row } else { 64 }, 512)
            }
            (1, _) if is_intel && is_crowded && src_bytes == 1 => (128, 64),
            (..=4, _) if is_intel && is_crowded && src_bytes >= dst_bytes => (128, 128),
            (..=2, (src_run_bytes, _)) if is_intel => (src_run_bytes, 128),
            (_, runs_bytes) => runs_bytes,
        };
        let bytes = if src_bytes == dst_bytes { TILE_BYTES } else { CONVERTED_TILE_BYTES };
        LeastTile { bytes, src_run_bytes, dst_run_bytes }
    }
}

/// Memory is fastest with two lines or more of each source run, and four of each destination run.
/// But a tile and its copies should fit the first-level cache, and each element of a destination
/// run is from another source row, and so another page. A conversion has one copy more, and so one
/// line of each source run.
fn runs_bytes([src_bytes, dst_bytes]: [usize; 2]) -> (usize, usize) {
    match dst_bytes {
        1 if src_bytes == 1 => (64, 256),
        _ if dst_bytes == 1 || src_bytes > 2 * dst_bytes => (64, 128),
        3 => (128, 128),
        16 => (256, 512),
        _ if src_bytes == dst_bytes => (128, 256),
        _ => (64, 256),
    }
}

/// Wider elements are copied by `memcpy`. A tile that is turned has none of those, because `memcpy`
/// between streaming stores is slow.
pub(super) const INLINE_COPY_MOST_BYTES: usize = 2 * TILE_BYTES;

/// The most that a tile holds, so that a copy of it always fits the workspace. Those of a split
/// turn are larger, and are never copied there.
pub(super) const MOST_TILE_BYTES: usize = WORKSPACE_BYTES / 2;

/// The most destination runs in a panel. Each takes a line of the staging buffer for its tail, and
/// an entry of the processor's cache of page tables. With more than it has of those, a Zen 1 loses
/// up to half of its speed. A Xeon or a Zen 5 loses more by short runs of the source.
pub(super) const fn most_tails(family: Family) -> usize {
    if matches!(family, Family::Other) { 2048 } else { 8192 }
}

/// The stack that a thread has for the tables of a tile, and for copies of it.
pub(super) const WORKSPACE_BYTES: usize = 64 << 10;

/// A tile is loaded only if the load's share of the workspace and the tile's own size fit in this.
/// The later steps need about that size, for the tables of shuffles or for a tile to convert.
pub(super) const MOST_LOADED_BYTES: usize = WORKSPACE_BYTES / 8 * 7;

/// The largest pattern of shuffles, and about how many instructions working out one lane takes.
pub(super) const MOST_PATTERN_BYTES: usize = 512;
pub(super) const PATTERN_LANE_COST: usize = 400;

/// The source is prefetched this far ahead. The runs of a row of pixels share that distance.
pub(super) const PREFETCH_LEAD_BYTES: usize = 4 << 10;

/// How much of each source run is prefetched on one visit, if a tile has so many runs. A Xeon's own
/// prefetcher follows a few dozen from visit to visit, and is then a tenth faster with short ones.
pub(super) const fn prefetch_run_bytes(family: Family, runs: usize) -> usize {
    if matches!(family, Family::Intel) && runs <= 32 { 256 } else { LONG_RUN_BYTES }
}

/// A *burst* is the lines that are stored, prefetched or loaded in one go. Taking turns after every
/// line needs so many more instructions that it is a tenth slower.
pub(super) const BURST_LINES: usize = 4;
pub(super) const BURST_BYTES: usize = BURST_LINES * LINE_BYTES;

/// How many runs are prefetched side by side. That gives the processor time to get ahead in each,
/// and is up to a third faster, unless long runs share pages and so are read as one.
pub(super) const fn prefetch_bundle_runs(pitch_bytes: usize, run_bytes: usize) -> usize {
    if pitch_bytes < PAGE_BYTES && run_bytes >= BURST_BYTES { 1 } else { BURST_LINES }
}

/// A run up to this long is prefetched whole, since it often carries on into the next.
pub(super) const PREFETCH_WHOLE_RUN_BYTES: usize = 2048;

/// Shuffles that stream take a row as two halves from this length. In a shorter one, too much of
/// the second half would not have been prefetched.
pub(super) const PIXEL_HALVES_FROM_BYTES: usize = 16 * PREFETCH_LEAD_BYTES;

/// The most planes that they write. Each may read the pixels again.
pub(super) const MOST_PLANES: usize = 4;

/// A tile with more source lines is not prefetched, since they would crowd even the second-level
/// cache.
pub(super) const MOST_PREFETCHED_LINES: usize = 2048;

/// In a destination run up to this long, the parts of lines at its ends take much of the time.
pub(super) const SHORT_RUN_BYTES: usize = 512;

/// How many parts of lines wait in the writer while those lines are fetched.
pub(super) const QUEUED_PARTS: usize = 16;

// Split turns.

/// The shortest runs of the source and the destination for which a turn is split. With less, too
/// much of its large tiles overlaps, or ends in a part of a line.
pub(super) const SPLIT_FROM_BYTES: [usize; 2] = [LONG_RUN_BYTES, 3 * BURST_BYTES];

/// Whether a split turn beats small tiles on rows that are not crowded, as it does on those that
/// are. It gains a tenth or two. A Zen 3 gains only if elements are so narrow that small tiles have
/// many rows, and the rows are too far apart for its own prefetcher to follow.
pub(super) fn splits_uncrowded(family: Family, element_bytes: usize, pitch_bytes: usize) -> bool {
    family != Family::Other || element_bytes <= 4 && pitch_bytes >= PAGE_BYTES / 2
}

/// The lines of each source row in a patch, a power of two. It sets a tile's source runs at one
/// kilobyte or two. Memory needs that much, and a tile of bytes then fills half of a Zen 3's
/// second-level cache.
pub(super) const fn split_patch_lines(element_bytes: usize) -> usize {
    if element_bytes <= 2 { 1 } else { 2 }
}

/// How many lines ahead of the load the source is prefetched. The longer lead gains a twentieth on
/// a Zen 5, and a little on a Xeon.
pub(super) fn split_lead_lines(family: Family) -> usize {
    if family == Family::Other { 32 } else { 64 }
}

/// How many times as wide its panels are as those of small tiles. A Xeon gains up to a seventh by
/// the 32 KiB that one line of a page table maps, and a Zen 5 loses a little.
pub(super) fn split_panel_factor(family: Family) -> usize {
    if family == Family::Intel { 4 } else { 1 }
}

// Copies of runs.

/// How far ahead of a copy its lines are prefetched. A kilobyte is a fifth slower. A tile of a wide
/// element is up to this long too.
pub(super) const COPY_AHEAD_BYTES: usize = 8192;

/// The most runs in that distance, however short they are.
pub(super) const COPY_AHEAD_RUNS: usize = 32;

// Conversions.

/// So many lines are prefetched each time that so much of the source has been converted. A Zen 3
/// drops prefetches if more than 24 are waiting.
pub(super) const CONVERSION_PREFETCH_LINES: usize = 16;
pub(super) const CONVERSION_PREFETCH_EVERY_BYTES: usize = 2048;

/// The numbers that go through all stages of a conversion before the next do.
pub(super) const PIECE_NUMBERS: usize = 256;

/// A run of this many numbers repays the cost of starting on it.
pub(super) const LONG_RUN_NUMBERS: usize = 48;

// The packed kernels.

/// Source rows up to this long go to the tall kernel, if they are the shorter side.
pub(super) const TALL_ROW_BYTES: usize = 255;

/// The most records in a tile of the tall kernel. The tile fits the first-level cache twice, unless
/// that would leave runs too short for memory. It always fits the second-level cache twice.
pub(super) fn tall_records(record_bytes: usize) -> usize {
    ((8 << 10) / record_bytes).max(512).min((384 << 10) / record_bytes) / LINE_BYTES * LINE_BYTES
}

/// The same for the wide kernel, whose source is fastest in runs of a few kilobytes.
pub(super) fn wide_records(record_bytes: usize, tile_bytes: usize) -> usize {
    (tile_bytes / record_bytes).min(2048) / LINE_BYTES * LINE_BYTES
}

/// Its tile leaves some of the second-level cache to a transpose that stays in the cache.
pub(super) const CACHED_WIDE_TILE_BYTES: usize = 512 << 10;

/// Beyond the cache, bits need the most for their runs. Wider elements are a tenth faster with less.
pub(super) fn streamed_wide_tile_bytes(family: Family, elements_per_byte: usize) -> usize {
    match (family, elements_per_byte) {
        (Family::Other, _) | (_, 8) => 768 << 10,
        (Family::Intel, _) => 512 << 10,
        (Family::NewZen, _) => 384 << 10,
    }
}

/// Small matrices share a tile up to this many records. That is enough to outweigh setting the tile
/// up, and to leave little of its last vector empty.
pub(super) fn shared_records(record_bytes: usize, records_each: usize) -> usize {
    ((16 << 10) / record_bytes).max(4 * records_each)
}

/// The destination rows in a panel of the wide kernel. With more, their page-table entries or the
/// tails that the writer holds for them leave the cache between visits.
pub(super) const fn packed_panel_rows(holds_tails: bool) -> usize {
    if holds_tails { 8192 } else { 16384 }
}

/// What the wide kernel writes on each visit to a destination row. For bits, more would leave a
/// tile too little of each source row.
pub(super) fn packed_window_bytes(family: Family, elements_per_byte: usize) -> usize {
    match (family, elements_per_byte) {
        (Family::Intel, _) | (_, 8) => 256,
        (Family::NewZen, 2) => 1024,
        _ => 512,
    }
}

/// It writes destination rows that follow each other as one run, if a record is up to this long.
pub(super) const PACKED_RECORD_BYTES: usize = 2048;

/// The tall kernel does so if the rows are shorter than this.
pub(super) const PACKED_JOINED_ROW_BYTES: usize = 128;

/// How much the wide kernel merges before it stores that, unless 64 records are more.
pub(super) const PACKED_MERGED_BYTES: usize = 8 << 10;

/// Merged records from this length are padded, so that they share no set of the cache.
pub(super) const PACKED_PADDED_FROM_BYTES: usize = 256;

/// How far ahead of its loads the wide kernel prefetches.
pub(super) const PACKED_LEAD_BYTES: usize = 8 << 10;

/// How much of one row it prefetches before it turns to the next.
pub(super) const PACKED_BURST_BYTES: usize = 256;

/// The entries in a cache line of a page table.
pub(super) const PAGES_PER_TABLE_LINE: usize = 8;

/// The most staging buffer that those sizes lead to without streaming, which is what a transpose in
/// place sets aside.
pub(super) const PACKED_STAGING_BYTES: usize = 1 << 20;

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

/// How many moved segments a thread gathers before it marks them.
pub(super) const MARKED_AT_ONCE: usize = 128;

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

/// An allowance, within the bound on memory, for the plan's own tables and for aligning buffers.
pub(super) const PLAN_BYTES: usize = 256 << 10;
