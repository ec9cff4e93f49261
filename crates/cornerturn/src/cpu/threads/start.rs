//! Starting worker threads so that they disturb neither the signals nor the memory of a process.
//!
//! A new thread allocates a little as it starts, in the C library, in `std` and in rayon, and each
//! of those ends the process if that fails. So a thread is started only where there is room for it,
//! and the next step waits until it has taken all that it needs.

use std::error::Error as _;
use std::io;
use std::sync::{Arc, Barrier};
use std::thread::{self, JoinHandle};

use rayon_core::{ThreadBuilder, ThreadPool, ThreadPoolBuildError, ThreadPoolBuilder};

use crate::cpu::staging;

/// Starts a pool whose workers are called `name-0`, `name-1` and so on, and which never take an
/// asynchronous signal. With 0 `threads` it has rayon's default number.
///
/// Linux shows the first 15 bytes of a thread's name.
///
/// # Errors
///
/// [`io::ErrorKind::OutOfMemory`] if there is no room for a thread, or the kind of the system's
/// refusal. No worker is then left.
pub fn start_pool(name: &'static str, threads: usize) -> io::Result<ThreadPool> {
    check_room_for_a_thread()?;
    let mut starter = Starter::new();
    let builder = starter.builder().num_threads(threads);
    let builder = builder.thread_name(move |index| format!("{name}-{index}"));
    let pool = with_signals_blocked(|| builder.spawn_handler(|new| starter.spawn(new)).build());
    pool.map_err(|error| starter.give_up(&error))
}

/// Starts rayon's global pool, unless it has been started, and says whether it can be used. Left to
/// start it on first use, rayon would panic if the system refused a thread.
///
/// That pool belongs to the whole Rust program, so its threads get no names or signal masks of
/// ours. The program's own jobs would pass a mask on to every process that they started.
pub(super) fn start_global_pool() -> bool {
    let mut starter = Starter::new();
    let builder = starter.builder();
    match builder.spawn_handler(|new| starter.spawn(new)).build_global() {
        // The error that has no cause says that the pool was started already.
        Err(error) if error.source().is_some() => {
            starter.give_up(&error);
            false
        }
        _ => true,
    }
}

/// Starts the threads of one pool, one at a time.
struct Starter {
    /// Where this thread meets each new one, once that has allocated all that it needs to wait.
    ready: Arc<Barrier>,
    threads: Vec<JoinHandle<()>>,
}

impl Starter {
    fn new() -> Starter {
        Starter { ready: Arc::new(Barrier::new(2)), threads: Vec::new() }
    }

    fn builder(&self) -> ThreadPoolBuilder {
        let ready = Arc::clone(&self.ready);
        ThreadPoolBuilder::new().start_handler(move |_| {
            // Rayon's queues allocate when a thread first looks for work.
            rayon_core::yield_local();
            staging::prepare_thread();
            ready.wait();
        })
    }

    fn spawn(&mut self, worker: ThreadBuilder) -> io::Result<()> {
        check_room_for_a_thread()?;
        let mut builder = thread::Builder::new();
        if let Some(name) = worker.name() {
            builder = builder.name(name.to_owned());
        }
        self.threads.push(builder.spawn(|| worker.run())?);
        self.ready.wait();
        Ok(())
    }

    /// Waits for the threads of a pool that could not be completed, which rayon has told to end.
    /// They allocate as they end too, and must not do so after the caller has used up the memory.
    fn give_up(self, error: &ThreadPoolBuildError) -> io::Error {
        for thread in self.threads {
            _ = thread.join();
        }
        let cause = error.source().and_then(|cause| cause.downcast_ref::<io::Error>());
        cause.map_or(io::ErrorKind::Other, io::Error::kind).into()
    }
}

/// Checks that the address space has room for a thread's usual stack, and for what it allocates.
pub(super) fn check_room_for_a_thread() -> io::Result<()> {
    #[cfg(unix)]
    {
        const BYTES: usize = 3 << 20;
        let (access, flags) =
            (libc::PROT_READ | libc::PROT_WRITE, libc::MAP_PRIVATE | libc::MAP_ANONYMOUS);
        // SAFETY: the mapping is new, at an address that the system chooses, and only it is
        // removed.
        unsafe {
            let room = libc::mmap(std::ptr::null_mut(), BYTES, access, flags, -1, 0);
            if room == libc::MAP_FAILED {
                return Err(io::ErrorKind::OutOfMemory.into());
            }
            libc::munmap(room, BYTES);
        }
    }
    Ok(())
}

/// Calls `start` with asynchronous signals blocked on this thread. A thread inherits its parent's
/// mask, so those that `start` makes cannot take such a signal even in their first instant.
///
/// The system gives a signal to any thread that does not block it. If that were one of ours, a
/// program that waits with `sigwait` would die, and one that expects `EINTR` would not wake.
pub fn with_signals_blocked<T>(start: impl FnOnce() -> T) -> T {
    #[cfg(unix)]
    let _blocked = BlockedSignals::new();
    start()
}

/// Holds the mask that this thread had before, and restores it when dropped.
#[cfg(unix)]
struct BlockedSignals(libc::sigset_t);

#[cfg(unix)]
impl BlockedSignals {
    fn new() -> Self {
        // A thread raises these itself, by a fault. Blocking them would only bypass the program's
        // handlers, such as the one that reports a stack overflow.
        let faults =
            [libc::SIGSEGV, libc::SIGBUS, libc::SIGFPE, libc::SIGILL, libc::SIGTRAP, libc::SIGSYS];
        // SAFETY: a set of signals is plain integers, for which zero is a value, and each call is
        // given only these two local sets.
        unsafe {
            let (mut blocked, mut before) = (std::mem::zeroed(), std::mem::zeroed());
            libc::sigfillset(&mut blocked);
            for fault in faults {
                libc::sigdelset(&mut blocked, fault);
            }
            libc::pthread_sigmask(libc::SIG_BLOCK, &blocked, &mut before);
            BlockedSignals(before)
        }
    }
}

#[cfg(unix)]
impl Drop for BlockedSignals {
    fn drop(&mut self) {
        // SAFETY: the set is one that `pthread_sigmask` wrote, and the last argument may be null.
        unsafe { libc::pthread_sigmask(libc::SIG_SETMASK, &self.0, std::ptr::null_mut()) };
    }
}
