//! All that a transpose in place allocates, on any thread, against the bound.

use std::alloc::{GlobalAlloc, Layout as Block, System};
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use cornerturn::backend::in_place::most_scratch_bytes;
use cornerturn::{Error, InPlacePlan};
use cornerturn_conformance::{Case, large_in_place_cases};

static LIVE: AtomicUsize = AtomicUsize::new(0);
static PEAK: AtomicUsize = AtomicUsize::new(0);
/// Allocations from this size fail.
static REFUSED_FROM: AtomicUsize = AtomicUsize::new(usize::MAX);

struct Counting;

// SAFETY: it passes every call on to the system's allocator, or reports failure.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, block: Block) -> *mut u8 {
        if block.size() >= REFUSED_FROM.load(Relaxed) {
            return std::ptr::null_mut();
        }
        PEAK.fetch_max(LIVE.fetch_add(block.size(), Relaxed) + block.size(), Relaxed);
        // SAFETY: the caller's promise.
        unsafe { System.alloc(block) }
    }

    unsafe fn dealloc(&self, start: *mut u8, block: Block) {
        LIVE.fetch_sub(block.size(), Relaxed);
        // SAFETY: the caller's promise.
        unsafe { System.dealloc(start, block) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

/// Runs on new threads, which have no buffers yet, and returns the most that was allocated.
fn run(case: &Case, data: &mut [u8], threads: usize, refused_from: usize) -> Result<usize, Error> {
    rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap().install(|| {
        rayon::broadcast(|_| ());
        let before = LIVE.load(Relaxed);
        PEAK.store(before, Relaxed);
        REFUSED_FROM.store(refused_from, Relaxed);
        let outcome = InPlacePlan::new(case.layout()).and_then(|plan| plan.run(data));
        REFUSED_FROM.store(usize::MAX, Relaxed);
        outcome.map(|()| PEAK.load(Relaxed) - before)
    })
}

// One test, because the counts are the whole process's.
#[test]
fn memory_stays_within_the_bound_and_running_out_loses_nothing() {
    let batches = [
        Case::permuted(&[60, 1000, 1024], &[0, 2, 1], 4),
        Case::permuted(&[12, 3, 500, 400, 5], &[0, 4, 3, 2, 1], 1),
        Case::matrix(3001, 3001, 3),
    ];
    for case in large_in_place_cases().iter().chain(&batches) {
        let bound = most_scratch_bytes(case.layout().src_bytes());
        let within = |data: &mut [u8]| {
            let peak = run(case, data, 64, usize::MAX)?;
            assert!(peak <= bound, "{case} took {peak} bytes");
            Ok::<(), Error>(())
        };
        case.run_in_place(|data| within(data)).unwrap();
    }

    // A square does without; a rectangle is refused, and can then still be transposed.
    let square = Case::matrix(501, 501, 3);
    square.run_in_place(|data| run(&square, data, 1, 1 << 16).map(drop)).unwrap();
    let rectangle = Case::matrix(501, 500, 3);
    let outcome = rectangle.run_in_place(|data| {
        assert!(matches!(run(&rectangle, data, 1, 1 << 16), Err(Error::OutOfMemory { .. })));
        run(&rectangle, data, 1, usize::MAX).map(drop)
    });
    outcome.unwrap();
}
