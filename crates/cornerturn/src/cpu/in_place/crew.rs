//! The threads of one run, each with a stage of its own.

use std::iter::Flatten;

use crate::Layout;
use crate::cpu::level::Supported;
use crate::cpu::threads::{self, Chunks};
use crate::cpu::{Options, Plan};

/// An address that threads share. Whoever uses it vouches that they touch different bytes.
#[derive(Clone, Copy, Debug)]
pub(super) struct Address(pub(super) *mut u8);

// SAFETY: it is only an address.
unsafe impl Sync for Address {}

impl Address {
    pub(super) fn at(self, offset_bytes: usize) -> *mut u8 {
        self.0.wrapping_add(offset_bytes)
    }
}

/// Who does a step, and with what.
#[derive(Clone, Copy, Debug)]
pub(super) struct Crew {
    pub(super) level: Supported,
    pub(super) options: Options,
    pub(super) threads: usize,
}

impl Crew {
    /// Calls `work` once on each thread, with its number and its share of `0..count`.
    pub(super) fn share(
        &self,
        count: usize,
        chunk: usize,
        work: impl Fn(usize, Flatten<Chunks>) + Sync,
    ) {
        threads::share(count, chunk, self.threads, |thread, chunks| work(thread, chunks.flatten()));
    }

    /// Runs a layout out of place, on this thread alone.
    ///
    /// # Safety
    ///
    /// As for [`Plan::run_raw`], and the two ranges are apart.
    pub(super) unsafe fn transpose(&self, layout: &Layout, src: *const u8, dst: *mut u8) {
        let plan = Plan::on(self.level, layout, self.options.threads(1));
        // SAFETY: the caller's promise.
        let outcome = unsafe { plan.run_raw(src, dst) };
        outcome.expect("the scratch is apart from the array");
    }
}
