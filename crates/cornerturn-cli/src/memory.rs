//! How much host memory a command may take.
//!
//! Linux grants allocations that it cannot back, and kills the process when they are used, so the
//! size must be asked for beforehand.

use std::fs;

/// The memory that is free or reclaimable, within the container's limit. Unknown is `usize::MAX`.
pub(crate) fn available_bytes() -> usize {
    let read = |path| fs::read_to_string(path).unwrap_or_default();
    let meminfo = read("/proc/meminfo");
    let kibibytes = meminfo.lines().find_map(|line| {
        line.strip_prefix("MemAvailable:")?.strip_suffix("kB")?.trim().parse::<usize>().ok()
    });
    let limits = ["/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes"];
    let limits = limits.into_iter().filter_map(|path| read(path).trim().parse().ok());
    limits.chain(kibibytes.map(|count| count.saturating_mul(1024))).min().unwrap_or(usize::MAX)
}
