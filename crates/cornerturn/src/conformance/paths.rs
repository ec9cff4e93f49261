//! Options that make small cases reach every path of the CPU back end.

use crate::Options;
use crate::cpu::Thresholds;
use crate::in_place::Limits;

/// Thresholds that send even small matrices down each path of the CPU back end.
pub const CPU_PATHS: [(&str, Thresholds); 6] = {
    let (never, tuned) = (usize::MAX, Thresholds::TUNED);
    let streamed = Thresholds { small_bytes: 0, cached_bytes: 0, long_row_bytes: 0, ..tuned };
    [
        ("as tuned", tuned),
        ("direct", Thresholds { small_bytes: never, ..tuned }),
        ("crowded", Thresholds { small_bytes: 0, cached_bytes: never, rows_per_set: 0, ..tuned }),
        ("streamed", streamed),
        ("tiled", Thresholds { long_row_bytes: never / 2, ..streamed }),
        ("threaded", Thresholds { bytes_per_thread: 1, long_row_bytes: 256, ..streamed }),
    ]
};

/// The same in place. Tiny blocks make small matrices take both passes.
pub const CPU_IN_PLACE_PATHS: [(&str, Options); 3] = {
    let (tuned, threaded) =
        (Options::new(), Thresholds { bytes_per_thread: 1, ..Thresholds::TUNED });
    [
        ("as tuned", tuned),
        ("tiny blocks", tuned.limits(Limits::TINY)),
        ("tiny blocks, threaded", tuned.limits(Limits::TINY).thresholds(threaded)),
    ]
};
