//! Sharing a transpose among threads.
//!
//! `start` makes worker threads, and `pool` finds those that a call may use. A `team` holds some
//! of them for all the passes of a transpose in place. `workers` hides from the kernels which of
//! the two they are on, and `parts` cuts a batch of matrices into work for them.

mod claims;
mod parts;
mod pool;
mod start;
mod team;
mod workers;

pub(super) use claims::Claims;
pub(super) use parts::{Part, even_share, for_each_part, for_each_range};
pub use pool::{available_threads, thread_limit, use_own_pool};
pub use start::{start_pool, with_signals_blocked};
pub(super) use team::Team;
pub(super) use workers::WorkerSet;
