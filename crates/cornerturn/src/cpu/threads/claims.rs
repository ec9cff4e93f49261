//! Handing out numbered work on demand, so that a slow thread gets less of it.

use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering};

/// The indices `0..count`, which threads claim `at_once` at a time by iterating over a reference.
pub(in crate::cpu) struct Claims {
    next: AtomicUsize,
    count: usize,
    at_once: usize,
}

impl Claims {
    #[inline]
    pub(super) fn new(count: usize, at_once: usize) -> Claims {
        Claims { next: AtomicUsize::new(0), count, at_once }
    }

    /// How many of these threads there is work for, and at least one.
    #[inline]
    pub(super) fn useful_threads(&self, threads: usize) -> usize {
        if threads > 1 { threads.min(self.count.div_ceil(self.at_once)).max(1) } else { 1 }
    }
}

impl Iterator for &Claims {
    type Item = Range<usize>;

    #[inline]
    fn next(&mut self) -> Option<Range<usize>> {
        let start = self.next.fetch_add(self.at_once, Ordering::Relaxed);
        (start < self.count).then(|| start..self.count.min(start + self.at_once))
    }
}
