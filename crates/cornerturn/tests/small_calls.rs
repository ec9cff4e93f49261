//! A small transpose allocates nothing and wakes no thread.
//!
//! This is a program of its own, because it replaces the allocator and watches rayon's global pool.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;

struct Counting;

thread_local! {
    static ALLOCATIONS: Cell<usize> = const { Cell::new(0) };
}

// SAFETY: every request is passed on to the system's allocator, and counting allocates nothing.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATIONS.set(ALLOCATIONS.get() + 1);
        // SAFETY: the size is not zero, as for any call of this method.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, start: *mut u8, layout: Layout) {
        // SAFETY: `alloc` above got this memory from the system's allocator, with this layout.
        unsafe { System.dealloc(start, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

/// The allocations that transposing such a matrix takes.
fn allocations<const WIDTH: usize>(rows: usize, cols: usize) -> usize {
    let src: Vec<_> = (0..rows * cols).map(|index| [(index % 251) as u8; WIDTH]).collect();
    let mut dst = vec![[0; WIDTH]; rows * cols];
    let before = ALLOCATIONS.get();
    assert!(before > 0, "the vectors above were not counted");
    cornerturn::transpose(&src, &mut dst, rows, cols).unwrap();
    let made = ALLOCATIONS.get() - before;
    assert_eq!((dst[1], dst[rows]), (src[cols], src[1]));
    made
}

#[test]
fn small_calls_allocate_nothing_and_wake_no_thread() {
    assert_eq!(allocations::<4>(64, 64), 0);
    assert_eq!(allocations::<3>(64, 64), 0);
    assert_eq!(allocations::<4>(3, 3), 0);
    assert_eq!(allocations::<4>(5000, 3), 0);
    assert_eq!(allocations::<1>(3, 50_000), 0);
    // The global pool can be set up only once, so this fails if anything has started it.
    rayon::ThreadPoolBuilder::new().build_global().unwrap();
}
