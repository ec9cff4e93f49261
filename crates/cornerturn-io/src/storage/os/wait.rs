//! Waiting for a pipe.

use std::time::Duration;

/// How long a wait may last before a cancel is looked for.
pub(crate) const LONGEST_WAIT: Duration = Duration::from_millis(50);

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Direction {
    Read,
    Write,
}
