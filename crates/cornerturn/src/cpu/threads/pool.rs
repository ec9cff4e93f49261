//! Finding the threads that a call may use.
//!
//! | The caller | Its workers |
//! |---|---|
//! | A thread of any rayon pool | That pool |
//! | Another thread of a Rust program | Rayon's global pool, as the program configured it |
//! | C, Python or the command | Our own pool, whose workers are named and block signals |
//! | A child of `fork` | A new pool of our own |
//!
//! A child of `fork` inherits each pool without its threads, and would wait for them for ever. It
//! may also inherit a lock that nobody will release, so the way to our own pool takes none.

use std::num::NonZeroUsize;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, AtomicPtr, Ordering};
use std::{hint, io, ptr};

use rayon_core::{Scope, ThreadPool};

use super::start::{check_room_for_a_thread, start_global_pool, start_pool};

/// Whether calls leave rayon's global pool alone.
static USES_OWN_POOL: AtomicBool = AtomicBool::new(false);
/// Our own pool once it is started, or `None` if the system refused its threads. It is never freed.
static OWN_POOL: AtomicPtr<Option<ThreadPool>> = AtomicPtr::new(ptr::null_mut());

/// Has every later call that is not made from a rayon pool use workers that are named and block
/// asynchronous signals. This is for front ends whose users cannot configure rayon. It starts no
/// thread, and is cheap enough to do on every call.
pub fn use_own_pool() {
    // Storing every time would have the callers' threads contend for the line.
    if !USES_OWN_POOL.load(Ordering::Relaxed) {
        USES_OWN_POOL.store(true, Ordering::Relaxed);
    }
}

/// The size of the pool, which this starts. It is 1 if no threads can be had.
pub fn available_threads() -> usize {
    match Pool::find() {
        Some(Pool::Current) => rayon_core::current_num_threads(),
        Some(Pool::Own(pool)) => pool.current_num_threads(),
        None => 1,
    }
}

/// The value of `RAYON_NUM_THREADS`, which rayon reads in the same way to size a pool. Work that
/// has threads of its own keeps to it too.
pub fn thread_limit() -> Option<NonZeroUsize> {
    std::env::var("RAYON_NUM_THREADS").ok()?.parse().ok()
}

/// Calls `lead` on this thread, while up to `helpers` threads of the pool each call `help`.
///
/// A helper may start late or, where threads or memory have run out, not at all. So `lead` must be
/// able to do all the work, and must never wait for a helper to arrive. All that this function
/// allocates, it allocates before it calls `lead`.
pub(super) fn with_helpers(helpers: usize, help: &(dyn Fn() + Sync), lead: impl FnOnce()) {
    fn spread<'a>(scope: &Scope<'a>, helpers: usize, help: &'a (dyn Fn() + Sync)) {
        (0..helpers).for_each(|_| scope.spawn(move |_| help()));
    }
    match Pool::find().filter(|_| has_memory_for_jobs(helpers)) {
        Some(Pool::Current) => rayon_core::in_place_scope(|scope| {
            spread(scope, helpers, help);
            lead();
        }),
        Some(Pool::Own(pool)) => pool.in_place_scope(|scope| {
            spread(scope, helpers, help);
            lead();
        }),
        None => lead(),
    }
}

/// Rayon allocates a few words for each job and sometimes a longer queue, and ends the process if
/// it cannot. This tries a larger allocation first, whose failure is harmless.
fn has_memory_for_jobs(jobs: usize) -> bool {
    let mut trial = Vec::<u8>::new();
    let is_allocated = trial.try_reserve_exact((8 << 10) + 128 * jobs).is_ok();
    // Otherwise the optimiser would remove the allocation, and assume that it succeeded.
    hint::black_box(&mut trial);
    is_allocated
}

enum Pool {
    /// The one that this thread is in, or else rayon's global one.
    Current,
    Own(&'static ThreadPool),
}

impl Pool {
    fn find() -> Option<Pool> {
        let uses_global = || !USES_OWN_POOL.load(Ordering::Relaxed) && global_pool_works();
        if rayon_core::current_thread_index().is_some() || uses_global() {
            Some(Pool::Current)
        } else {
            own_pool().map(Pool::Own)
        }
    }
}

fn global_pool_works() -> bool {
    static WORKS: OnceLock<bool> = OnceLock::new();
    // Rayon allows one attempt, so that is not spent while memory is short.
    WORKS.get().copied().unwrap_or_else(|| {
        watch_for_forks();
        check_room_for_a_thread().is_ok() && *WORKS.get_or_init(start_global_pool)
    })
}

fn own_pool() -> Option<&'static ThreadPool> {
    if OWN_POOL.load(Ordering::Acquire).is_null() {
        watch_for_forks();
        let pool = match start_pool("cornerturn", 0) {
            // Memory may come back, so a later call tries again.
            Err(error) if error.kind() == io::ErrorKind::OutOfMemory => return None,
            pool => Box::into_raw(Box::new(pool.ok())),
        };
        let (order, none) = (Ordering::AcqRel, ptr::null_mut());
        if OWN_POOL.compare_exchange(none, pool, order, Ordering::Acquire).is_err() {
            // SAFETY: another thread was first, so nobody else has seen this box.
            drop(unsafe { Box::from_raw(pool) });
        }
    }
    // SAFETY: it is null or points to a leaked box, which is never changed or freed.
    unsafe { OWN_POOL.load(Ordering::Acquire).as_ref() }?.as_ref()
}

/// Has each child of `fork` forget the pools that it inherits.
fn watch_for_forks() {
    #[cfg(unix)]
    {
        static IS_WATCHING: AtomicBool = AtomicBool::new(false);
        extern "C" fn in_child() {
            use_own_pool();
            OWN_POOL.store(ptr::null_mut(), Ordering::Relaxed);
        }
        // Two threads may both register the handler, which does no harm.
        if !IS_WATCHING.load(Ordering::Acquire) {
            // SAFETY: the handler only stores to atomics, which a new child may do.
            let status = unsafe { libc::pthread_atfork(None, None, Some(in_child)) };
            IS_WATCHING.fetch_or(status == 0, Ordering::Release);
        }
    }
}
