//! Storing runs of any lengths from a buffer in the cache, for the packed kernels and for
//! transposes in place.

use std::ops::Range;

use super::buffered_run::Contiguous;
use super::copier::{RunCopy, prefetch_next};
use super::runner::Runner;
use super::vector::{Cache, Vector, VectorJob};
use super::writer::Writer;

/// Nothing is certain to be written before [`RunStore::finish`].
pub(super) struct RunStore<'a> {
    /// Without one, stores go into the cache.
    writer: Option<Writer<'a>>,
    /// A run of the source. A line of it is prefetched for each that is written, which keeps reads
    /// and writes in flight together.
    pub(super) coming: Range<*const u8>,
}

impl<'a> RunStore<'a> {
    /// The memory that it takes to stream, with the tails of this many runs held at once.
    pub(super) const fn memory_bytes(slots: usize) -> usize {
        Writer::memory_bytes(slots, 1)
    }

    /// It streams unless there are no slots.
    pub(super) fn new(slots: usize, memory: &'a mut [u8]) -> Self {
        let writer = (slots > 0).then(|| Writer::new(&[0], slots, memory));
        RunStore { writer, coming: std::ptr::null()..std::ptr::null() }
    }

    /// Copies some runs, each of which comes with its slot in the writer.
    ///
    /// # Safety
    ///
    /// Each is readable with a line more at each end. It is writable where it goes, and nothing
    /// else touches it there until [`RunStore::finish`].
    #[inline(always)]
    pub(super) unsafe fn run(
        &mut self,
        level: impl Runner,
        runs: impl Iterator<Item = (usize, RunCopy)>,
    ) {
        level.run(Job { store: self, runs });
    }

    pub(super) fn finish(self, level: impl Runner) {
        if let Some(writer) = self.writer {
            level.run(writer);
        }
    }
}

/// Only [`RunStore::run`] makes one, so its runs meet that function's conditions.
struct Job<'a, 'b, I> {
    store: &'a mut RunStore<'b>,
    runs: I,
}

impl<I: Iterator<Item = (usize, RunCopy)>> VectorJob for Job<'_, '_, I> {
    #[inline(always)]
    fn run<V: Vector>(self) {
        let mut coming = self.store.coming.clone();
        let mut prefetch = || _ = prefetch_next::<V>(&mut coming, Cache::Second);
        // SAFETY: the runs are as the writer needs them, which is more than a plain copy needs.
        unsafe {
            if let Some(writer) = &mut self.store.writer {
                for (slot, RunCopy { from, to, bytes }) in self.runs {
                    writer.write::<V>(slot, Contiguous::alone(from), to, bytes, |lines| {
                        (0..lines).for_each(|_| prefetch())
                    });
                }
            } else {
                for (_, run) in self.runs {
                    run.copy_cached::<V>(&mut prefetch);
                }
            }
        }
        self.store.coming = coming;
    }
}

/// Streams some runs, and finishes.
///
/// # Safety
///
/// They are as for [`RunStore::run`], until this returns.
pub(super) unsafe fn stream_runs(level: impl Runner, runs: impl Iterator<Item = RunCopy>) {
    let mut memory = [0usize; RunStore::memory_bytes(1) / size_of::<usize>()];
    let mut store = RunStore::new(1, bytemuck::cast_slice_mut(&mut memory));
    // SAFETY: the runs meet its conditions, and it finishes on the next line.
    unsafe { store.run(level, runs.map(|run| (0, run))) };
    store.finish(level);
}
