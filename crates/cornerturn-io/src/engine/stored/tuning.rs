//! The sizes and costs that only stored arrays have. Costs are in the unit of the engine's own.

/// A piece takes at most one part in this many of the budget, unless one chunk is larger.
pub(super) const PIECE_SHARE: usize = 32;
/// This is enough to hide the cost of a call, and it is still in the cache when it is copied.
pub(super) const MOST_READ_BYTES: usize = 4 << 20;
/// A piece that is turned needs long sides in two directions.
pub(super) const MOST_WRITE_BYTES: usize = 8 << 20;
/// HDF5 and Zarr keep some kilobytes for each chunk of a call, however small the chunks are.
pub(super) const MOST_CHUNKS_PER_PIECE: usize = 1024;
/// A fragment is copied in parts of this size, which stay in the cache on the way to the file.
pub(super) const MOST_PART_BYTES: usize = 1 << 20;

/// Beside a piece, its library may hold the same chunks once decoded and once encoded.
pub(super) const LIBRARY_COPIES: usize = 2;
/// Slabs leave one part in this many of the budget, if they can. An allocator keeps what each of
/// a library's threads has freed, which came to 50 MiB with Zarr.
pub(super) const SPARE_SHARE: usize = 8;
/// Several workers together take at most one part in this many of the budget.
pub(super) const WORKERS_SHARE: usize = 2;
/// If a library takes one call at a time, a second worker copies or turns a piece meanwhile.
pub(super) const SERIAL_WORKERS: usize = 2;
/// If the smallest slab leaves no room for a worker, one may exceed the budget by this much. So a
/// budget of one small chunk will do.
pub(super) const ALLOWANCE_BYTES: usize = 32 << 20;

/// For each piece, the cost of a call into its library.
pub(super) const LIBRARY_CALL_COST: f64 = 1e6;
/// For each fragment, the cost of the Python and the system calls that write and read it.
pub(super) const FRAGMENT_COST: f64 = 400e3;
