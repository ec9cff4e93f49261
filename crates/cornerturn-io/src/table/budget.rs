//! How the memory budget is shared out.
//!
//! A quarter goes to the workers, an eighth to writing, and half to the *arena*, which holds panels
//! while the input is read, and then the buffers of a merge.

use super::panel::most_panel_bytes;
use super::scan::WINDOW_BYTES;

/// For each byte that it stages, a worker has four of index (if all cells are empty), one of panel,
/// and an eighth of masks.
const BYTES_PER_STAGED_BYTE: usize = 7;
/// With its index and its panel, a band of this size stays in the L2 cache.
const CACHED_BAND_BYTES: usize = 128 << 10;
/// Long rows get larger bands, for longer fragments and fewer panels. With rows of 34 kB, turning
/// and merging took 161, 135 and 251 ms of CPU for 16, 32 and 64 rows (Zen 3).
const ROWS_PER_BAND: u64 = 32;
const LARGEST_BAND_BYTES: usize = 2 << 20;
/// Bands are read one at a time, which keeps no more workers busy than this.
const MOST_THREADS: usize = 6;

/// The merge has one buffer, the sink has another, and one waits between them.
pub(super) const WRITE_BUFFERS: usize = 3;
const LARGEST_WRITE_BYTES: usize = 512 << 10;
/// A merge reads at least this much of a panel at a time, if that leaves room for a fair number.
const GOOD_READ_BYTES: usize = 64 << 10;
const FAIR_FAN_IN: usize = 32;
pub(super) const LARGEST_READ_BYTES: usize = 1 << 20;

pub(super) struct BufferSizes {
    pub(super) threads: usize,
    /// Whether merging and writing get a thread each.
    pub(super) overlap: bool,
    /// The most text that a worker turns at once, in whole windows.
    pub(super) staging_bytes: usize,
    pub(super) arena_bytes: usize,
    /// The most panels in the arena. This bounds the list of them, and a merge's cursors.
    pub(super) arena_panels: usize,
    /// The most panels of a temporary file that are merged at once.
    pub(super) fan_in: usize,
    pub(super) write_bytes: usize,
}

impl BufferSizes {
    /// The sizes for a text of `text_bytes`. No budget is too small, since each share has a floor.
    pub(super) fn new(budget_bytes: usize, threads: usize, text_bytes: u64) -> BufferSizes {
        let panels_bytes = usize::try_from(most_panel_bytes(text_bytes)).unwrap_or(usize::MAX);
        let staged_bytes = (budget_bytes / 4 / BYTES_PER_STAGED_BYTE).min(panels_bytes);
        let overlap = threads > 1 && staged_bytes >= CACHED_BAND_BYTES;
        let threads = (staged_bytes / CACHED_BAND_BYTES).min(threads).clamp(1, MOST_THREADS);
        let staging_bytes = (staged_bytes / threads).clamp(1, LARGEST_BAND_BYTES);
        let arena_bytes = (budget_bytes / 2).min(panels_bytes).max(2 * WINDOW_BYTES);
        let read_bytes = (arena_bytes / FAIR_FAN_IN).clamp(WINDOW_BYTES, GOOD_READ_BYTES);
        let write_bytes = (budget_bytes / 8 / WRITE_BUFFERS).min(panels_bytes);
        BufferSizes {
            threads,
            overlap,
            staging_bytes: staging_bytes.next_multiple_of(WINDOW_BYTES),
            arena_bytes,
            arena_panels: (budget_bytes / 512).max(2),
            fan_in: arena_bytes / read_bytes,
            write_bytes: write_bytes.clamp(WINDOW_BYTES, LARGEST_WRITE_BYTES),
        }
    }

    /// How much to read for a band whose rows have this length.
    pub(super) fn band_bytes(&self, row_bytes: u64) -> usize {
        let wanted = row_bytes.saturating_mul(ROWS_PER_BAND).max(CACHED_BAND_BYTES as u64);
        (wanted.min(self.staging_bytes as u64) as usize).next_multiple_of(WINDOW_BYTES)
    }
}
