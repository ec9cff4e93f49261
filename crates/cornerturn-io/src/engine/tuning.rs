//! The engine's sizes and costs, each with its reason.

/// An array up to this size is one slab of one piece: threads would cost more than they gain.
pub(super) const SMALL_BYTES: usize = 1 << 20;

/// Slabs are made smaller than this only to fit the budget, or to have [`LEAST_SLABS`].
pub(super) const AMPLE_SLAB_BYTES: usize = 64 << 20;
/// With fewer slabs, little of the writing overlaps with the reading.
pub(super) const LEAST_SLABS: usize = 4;
/// Pinning memory is slow, and PCIe reaches its full rate long before a slab has this size.
pub(super) const MOST_GPU_SLAB_BYTES: usize = 256 << 20;
/// A smaller slab is assembled by the thread that writes it, since waking workers takes longer.
pub(super) const THREADED_SLAB_BYTES: usize = 256 << 10;

/// Packed rows are flipped this much at a time, which stays in the second-level cache. It is whole
/// words, and is among the small buffers that the budget leaves out.
pub(super) const FLIPPED_BAND_BYTES: usize = 64 << 10;

/// One thread writes, and this many workers keep up with it even when their reads are short.
const MOST_WORKERS: usize = 8;
/// Any budget allows this many workers.
const LEAST_WORKERS: usize = 2;
/// A budget allows one worker for each time that it holds this much.
const BUDGET_PER_WORKER_BYTES: usize = 32 << 20;
/// The largest staging buffer that the CPU kernels keep for a thread.
const STAGING_BYTES: usize = 2 << 20;
/// The workers' pieces take at most one part in this many of the budget.
pub(super) const PIECES_SHARE: usize = 8;

/// The most workers that a budget allows.
pub(super) fn workers_for(memory_bytes: usize) -> usize {
    (memory_bytes / BUDGET_PER_WORKER_BYTES).clamp(LEAST_WORKERS, MOST_WORKERS)
}

/// What the staging buffers of this many workers take from the budget. Those of the first
/// [`LEAST_WORKERS`] are among the fixed costs of the process, or a tiny budget could have none.
pub(super) fn staging_bytes(workers: usize) -> usize {
    workers.saturating_sub(LEAST_WORKERS) * STAGING_BYTES
}

/// A plan leaves one part in this many of the page cache to other programs.
pub(super) const SPARE_CACHE_SHARE: usize = 8;

/// Rows of the result that grow side by side are sent to the disk when each has gained this much.
/// Sending them sooner would make short requests, and write the last page of each row more often.
pub(super) const WRITE_BACK_ROW_BYTES: usize = 1 << 20;

// The costs below are times. Their unit is the time that one byte of a long read from the page
// cache takes, which is about 0.1 ns.

/// For each byte, the cost of going through a temporary file. Most of it is finding fresh pages.
pub(super) const SECOND_PASS_COST: f64 = 9.0;
/// For each byte, the cost of a long write into pages that are reused.
pub(super) const WRITE_COST: f64 = 3.0;
/// For each byte of one slab, the cost of faulting its memory in, and of the first slab's reads and
/// the last one's write, which overlap with nothing.
pub(super) const SLAB_COST: f64 = 8.0;
/// For each run that a piece has in its slab, the cost of the cache lines that it only partly uses.
pub(super) const STORE_RUN_COST: f64 = 64.0;
/// For each read, the cost of the system call and of finding its page.
const SYSTEM_CALL_COST: f64 = 8e3;

/// What differs between files that the page cache can hold, and those that it cannot.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Storage {
    /// The cost of each read, however many workers make them side by side.
    pub(super) least_read_call_cost: f64,
    /// The cost of each write.
    pub(super) write_call_cost: f64,
    pub(super) most_piece_bytes: usize,
}

impl Storage {
    /// A short write leaves small pages, which are slow to write back. Pieces are small enough to
    /// be in the processor's cache still when they are turned.
    pub(super) const CACHED: Storage =
        Storage { least_read_call_cost: 2e3, write_call_cost: 48e3, most_piece_bytes: 4 << 20 };
    /// Each run is a request to a disk or a server, which takes over 10 microseconds even on a fast
    /// one. So pieces are large, to make the runs long.
    pub(super) const UNCACHED: Storage =
        Storage { least_read_call_cost: 128e3, write_call_cost: 128e3, most_piece_bytes: 64 << 20 };

    /// The cost of each read, when this many workers share the reading.
    pub(super) fn read_call_cost(self, workers: usize) -> f64 {
        self.least_read_call_cost.max(SYSTEM_CALL_COST / workers as f64)
    }
}
