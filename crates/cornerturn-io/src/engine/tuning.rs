//! The engine's sizes and costs, each with its reason.
//!
//! Costs are times per byte of the array, in units of one long read from the page cache.

/// An array up to this size is one slab of one piece: threads would cost more than they gain.
pub(super) const SMALL_BYTES: usize = 1 << 20;

/// Slabs are made smaller than this only for the budget, or to have [`LEAST_SLABS`].
pub(super) const AMPLE_SLAB_BYTES: usize = 64 << 20;
/// With fewer, little of the writing overlaps with the reading.
pub(super) const LEAST_SLABS: usize = 4;
/// Pinning memory is slow, and PCIe is at its full rate long before this.
pub(super) const MOST_GPU_SLAB_BYTES: usize = 256 << 20;

/// One thread writes, and this many keep up with it even when their reads are short.
const MOST_WORKERS: usize = 8;
/// The budget that each worker needs. Any budget has [`LEAST_WORKERS`].
const BUDGET_PER_WORKER_BYTES: usize = 32 << 20;
/// Their kernels' scratch is within the allowance beyond the budget.
pub(super) const LEAST_WORKERS: usize = 2;
/// The most scratch that the CPU kernels keep for a thread.
pub(super) const KERNEL_BYTES: usize = 2 << 20;
/// The workers' pieces take this fraction of the budget, at most.
pub(super) const PIECES_SHARE: usize = 8;

/// A smaller slab is filled by the thread that writes it.
pub(super) const THREADED_SLAB_BYTES: usize = 256 << 10;

pub(super) fn workers_for(memory_bytes: usize) -> usize {
    (memory_bytes / BUDGET_PER_WORKER_BYTES).clamp(LEAST_WORKERS, MOST_WORKERS)
}

/// What a pass costs when all its runs are long. Most of it is finding pages for what it writes.
pub(super) const PASS_COST: f64 = 6.0;
/// Placing a run in a slab costs as much as this many more bytes: it shares its cache lines.
pub(super) const PLACING_BYTES: f64 = 64.0;
/// Per byte of one slab. Its memory is faulted in, and neither the first slab's reads nor the
/// last one's write overlap with anything.
pub(super) const SLAB_COST: f64 = 4.0;

/// What differs between files that the page cache can hold, and those that it cannot.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Storage {
    /// Each read costs as much as this many more bytes.
    pub(super) read_bytes: f64,
    /// And each write.
    pub(super) write_bytes: f64,
    pub(super) most_piece_bytes: usize,
}

impl Storage {
    /// A read is a system call, which the workers make side by side. A short write also leaves
    /// small pages, which are slow to write back. Pieces are still in the processor's cache when
    /// they are transposed.
    pub(super) const CACHED: Storage =
        Storage { read_bytes: 2e3, write_bytes: 24e3, most_piece_bytes: 4 << 20 };
    /// Each run is a request to a disk or a server, so pieces are large to make the runs long.
    pub(super) const UNCACHED: Storage =
        Storage { read_bytes: 64e3, write_bytes: 64e3, most_piece_bytes: 64 << 20 };
}

/// The disk is told to start on the output when this much more of it is final.
pub(super) const WRITE_BACK_BYTES: usize = 8 << 20;
/// Or when many rows that grow side by side have each gained this much. Their last pages will be
/// written twice.
pub(super) const WRITE_BACK_ROW_BYTES: usize = 1 << 20;
