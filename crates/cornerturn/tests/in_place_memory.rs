//! What a transpose allocates, on any thread: how much, when, and what it does if that fails.

use std::alloc::{GlobalAlloc, Layout as Allocation, System};
use std::sync::Mutex;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use cornerturn::backend::Tuning;
use cornerturn::backend::in_place::most_scratch_bytes;
use cornerturn::{BitOrder, Error, InPlacePlan, Options, Packing, Plan};
use cornerturn_conformance::{Case, in_place_cases, large_in_place_cases};
use rayon::ThreadPool;

static LIVE_BYTES: AtomicUsize = AtomicUsize::new(0);
static PEAK_BYTES: AtomicUsize = AtomicUsize::new(0);
/// An allocation fails if it would take the live bytes past this.
static MOST_LIVE_BYTES: AtomicUsize = AtomicUsize::new(usize::MAX);

/// The addresses of an array and of a copy of its source, and their length, which is 0 if no array
/// is being watched.
static WATCHED: [AtomicUsize; 3] = [const { AtomicUsize::new(0) }; 3];
/// How many allocations were made while the array was still the source, and how many after that.
static BEFORE_AND_AFTER: [AtomicUsize; 2] = [const { AtomicUsize::new(0) }; 2];

struct Counting;

// SAFETY: it passes every call on to the system's allocator, or reports failure.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, allocation: Allocation) -> *mut u8 {
        let [array, source, len] = WATCHED.each_ref().map(|word| word.load(Relaxed));
        if len > 0 {
            // SAFETY: both are alive while they are watched. Another thread could be writing to the
            // array only if this were an allocation that the test is about to fail for.
            let [array, source] = [array, source]
                .map(|start| unsafe { std::slice::from_raw_parts(start as *const u8, len) });
            BEFORE_AND_AFTER[usize::from(array != source)].fetch_add(1, Relaxed);
        }
        let grow = |live: usize| {
            Some(live + allocation.size()).filter(|&live| live <= MOST_LIVE_BYTES.load(Relaxed))
        };
        let Ok(live) = LIVE_BYTES.fetch_update(Relaxed, Relaxed, grow) else {
            return std::ptr::null_mut();
        };
        PEAK_BYTES.fetch_max(live + allocation.size(), Relaxed);
        // SAFETY: the size is not zero, as for any call of this method.
        unsafe { System.alloc(allocation) }
    }

    unsafe fn dealloc(&self, start: *mut u8, allocation: Allocation) {
        LIVE_BYTES.fetch_sub(allocation.size(), Relaxed);
        // SAFETY: `alloc` above got this memory from the system's allocator, with this size.
        unsafe { System.dealloc(start, allocation) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

/// Runs `work` on new threads, which have no staging buffers yet and have finished starting.
///
/// The pool is never dropped, since its threads would allocate as they ended, during later work.
fn on_new_threads<T: Send>(threads: usize, work: impl FnOnce() -> T + Send) -> T {
    static POOLS: Mutex<Vec<ThreadPool>> = Mutex::new(Vec::new());
    let pool = cornerturn::backend::start_pool("test", threads).unwrap();
    let result = pool.install(work);
    POOLS.lock().unwrap().push(pool);
    result
}

/// Runs `work` while no more than `spare_bytes` can be allocated, and tells the most that was.
fn with_spare_bytes<T>(spare_bytes: usize, work: impl FnOnce() -> T) -> (T, usize) {
    let before = LIVE_BYTES.load(Relaxed);
    PEAK_BYTES.store(before, Relaxed);
    MOST_LIVE_BYTES.store(before.saturating_add(spare_bytes), Relaxed);
    let result = work();
    MOST_LIVE_BYTES.store(usize::MAX, Relaxed);
    (result, PEAK_BYTES.load(Relaxed) - before)
}

/// Batches and permutations that reach the kernels with tables or staging buffers.
fn large_batches() -> Vec<Case> {
    vec![
        Case::permuted(&[20, 1000, 1024], &[0, 2, 1], 4),
        Case::permuted(&[12, 3, 500, 400, 5], &[0, 4, 3, 2, 1], 1),
        Case::permuted(&[400_001, 3, 4], &[0, 2, 1], 1),
        Case::permuted(&[60, 60, 100, 3], &[3, 2, 1, 0], 3),
        Case::squares(200_001, 3, 4, [0, 0]),
        Case::matrix(3001, 3001, 3),
    ]
}

fn memory_stays_within_the_bound() {
    for case in large_in_place_cases().iter().chain(&large_batches()) {
        let bound = most_scratch_bytes(case.layout().src_bytes());
        let transpose = |data: &mut [u8]| {
            let run = || InPlacePlan::new(case.layout())?.run(data);
            let (outcome, peak) = on_new_threads(64, || with_spare_bytes(usize::MAX, run));
            assert!(peak <= bound, "{case} took {peak} bytes");
            outcome
        };
        case.run_in_place(|data| transpose(data)).unwrap();
    }
}

fn nothing_is_allocated_after_the_first_write() {
    let check = |case: &Case, options: Options| {
        let plan = InPlacePlan::with_options(case.layout(), options).unwrap();
        let outcome = case.run_in_place(|data| {
            let source = data.to_vec();
            let watched = [data.as_mut_ptr() as usize, source.as_ptr() as usize, source.len()];
            WATCHED.iter().zip(watched).for_each(|(word, value)| word.store(value, Relaxed));
            let outcome = plan.run(data);
            WATCHED[2].store(0, Relaxed);
            outcome
        });
        outcome.unwrap();
        assert_eq!(BEFORE_AND_AFTER[1].load(Relaxed), 0, "{case}: {plan}");
    };
    for case in large_in_place_cases().iter().chain(&large_batches()) {
        on_new_threads(3, || check(case, Options::new()));
    }
    for tuning in Tuning::FOR_IN_PLACE_PLAN {
        on_new_threads(3, || {
            in_place_cases(100).iter().for_each(|case| check(case, tuning.options()));
        });
    }
    assert!(BEFORE_AND_AFTER[0].load(Relaxed) > 100, "the allocator was not watching");
}

/// No memory at all, too little for each of a job, a staging buffer and the scratch, and enough.
const SPARE_BYTES: [usize; 7] = [0, 100, 20 << 10, 300 << 10, 600 << 10, 1500 << 10, 16 << 20];

fn bits() -> Packing {
    Packing::new(1, BitOrder::MsbFirst, 32).unwrap()
}

fn only_missing_scratch_is_an_error_and_it_loses_nothing() {
    for case in [
        Case::matrix(1101, 1101, 2),
        Case::matrix(901, 901, 3),
        Case::packed(1501, 1501, bits()),
        Case::matrix(1101, 1001, 4),
        Case::permuted(&[9001, 10, 3, 7], &[0, 3, 2, 1], 2),
        Case::permuted(&[130, 100, 90], &[2, 1, 0], 4),
    ] {
        // Memory that is just enough for the scratch must do, and must do a second time, although
        // the first run may have left staging buffers behind.
        let plan = on_new_threads(2, || InPlacePlan::new(case.layout()).unwrap());
        let needed_bytes = plan.scratch_bytes();
        for spare_bytes in SPARE_BYTES.into_iter().chain([needed_bytes, needed_bytes + (600 << 10)])
        {
            let transpose = |data: &mut [u8]| {
                let (source, mut other) = (data.to_vec(), data.to_vec());
                let twice = || [plan.run(data), plan.run(&mut other)];
                let (outcomes, _) = on_new_threads(2, || with_spare_bytes(spare_bytes, twice));
                assert!(data == other, "{case}: two runs with {spare_bytes} bytes differ");
                if spare_bytes >= needed_bytes {
                    return outcomes.into_iter().collect();
                }
                let refusal = Err(Error::OutOfMemory { bytes: needed_bytes });
                assert_eq!(outcomes, [refusal.clone(), refusal], "{case}");
                assert!(data == source, "{case} was changed by a call that failed");
                plan.run(data)
            };
            case.run_in_place(|data| transpose(data)).unwrap();
        }
    }
}

fn a_transpose_into_another_buffer_needs_no_memory() {
    for case in [
        Case::matrix(1500, 1400, 4),
        Case::matrix(1500, 1500, 3),
        Case::packed(1501, 2500, bits()),
        Case::packed(200_001, 40, bits()),
        Case::packed(40, 200_001, bits()),
    ] {
        for spare_bytes in SPARE_BYTES {
            let transpose = |src: &[u8], dst: &mut [u8]| {
                let plan = Plan::with_options(case.layout(), Tuning::Threaded.options()).unwrap();
                assert_eq!(plan.threads(), 2);
                with_spare_bytes(spare_bytes, || plan.run(src, dst)).0
            };
            case.run(|src, dst| on_new_threads(2, || transpose(src, dst))).unwrap();
        }
    }
}

// This is one test, because the counts are the whole process's.
#[test]
fn memory_is_bounded_and_taken_first_and_running_out_loses_nothing() {
    // The cases check their results on the global pool, whose threads must have started by then.
    rayon::broadcast(|_| ());
    memory_stays_within_the_bound();
    nothing_is_allocated_after_the_first_write();
    only_missing_scratch_is_an_error_and_it_loses_nothing();
    a_transpose_into_another_buffer_needs_no_memory();
}
