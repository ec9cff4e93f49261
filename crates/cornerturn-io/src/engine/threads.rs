//! Running steps side by side, or one after another where no thread can be made.
//!
//! This is for a format's own work, which goes on while the engine's threads fill a slab.

use std::sync::{Mutex, PoisonError};
use std::{panic, thread};

use crate::error::Error;

/// Calls `here` on this thread, and `there` on another.
fn both(
    here: impl FnOnce() -> Result<(), Error>,
    there: impl FnMut() -> Result<(), Error> + Send,
) -> Result<(), Error> {
    // A failed spawn drops its closure, so that only borrows this one.
    let there = Mutex::new(there);
    let there = || there.lock().unwrap_or_else(PoisonError::into_inner)();
    thread::scope(|scope| {
        let spawned = thread::Builder::new().spawn_scoped(scope, there);
        here()?;
        match spawned {
            Ok(thread) => thread.join().unwrap_or_else(|payload| panic::resume_unwind(payload)),
            Err(_) => there(),
        }
    })
}

/// Calls `work` with each item, each on a thread of its own.
pub(crate) fn each<T: Send>(
    items: &mut [T],
    work: &(impl Fn(&mut T) -> Result<(), Error> + Sync),
) -> Result<(), Error> {
    match items {
        [] => Ok(()),
        [only] => work(only),
        [first, rest @ ..] => both(|| work(first), || each(rest, work)),
    }
}
