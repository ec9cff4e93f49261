//! How far a transpose has come, and stopping it from another thread.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use crate::error::Error;
use crate::message::Message;

/// The state of a running [`transpose_file_with_progress`](crate::transpose_file_with_progress),
/// for another thread to watch or cancel. Clones share it.
///
/// The work has one or more stages, such as decompressing and then transposing. Each counts from 0.
#[derive(Clone, Debug, Default)]
pub struct Progress(Arc<State>);

#[derive(Debug, Default)]
struct State {
    stage: Mutex<&'static str>,
    done_bytes: AtomicU64,
    /// 0 while it is unknown.
    total_bytes: AtomicU64,
    is_cancelled: AtomicBool,
    notes: Mutex<Vec<Message>>,
}

impl Progress {
    /// A transpose that has not begun.
    pub fn new() -> Progress {
        Progress::default()
    }

    /// What is being done, in a word that may change in any release. It is empty at first.
    pub fn stage(&self) -> &'static str {
        *self.0.stage.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// How much of this stage is done.
    pub fn done_bytes(&self) -> u64 {
        self.0.done_bytes.load(Relaxed)
    }

    /// The size of this stage. It is unknown while a pipe is read.
    pub fn total_bytes(&self) -> Option<u64> {
        Some(self.0.total_bytes.load(Relaxed)).filter(|&bytes| bytes > 0)
    }

    /// Makes the transpose end soon with [`Error::Cancelled`], unless its output is already in
    /// place. This is one atomic store, so a signal handler may call it.
    pub fn cancel(&self) {
        self.0.is_cancelled.store(true, Relaxed);
    }

    /// Whether [`Progress::cancel`] has been called.
    pub fn is_cancelled(&self) -> bool {
        self.0.is_cancelled.load(Relaxed)
    }

    /// What the user should know about the last transpose, if it has succeeded: that bytes were
    /// left out, for example.
    pub fn notes(&self) -> Vec<Message> {
        self.lock_notes().clone()
    }

    pub(crate) fn lock_notes(&self) -> MutexGuard<'_, Vec<Message>> {
        self.0.notes.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Starts a stage, whose size is 0 if it is unknown. A format is called in the stage
    /// "transposing", which has the input's size.
    pub(crate) fn begin(&self, stage: &'static str, total_bytes: u64) {
        self.0.done_bytes.store(0, Relaxed);
        self.0.total_bytes.store(total_bytes, Relaxed);
        *self.0.stage.lock().unwrap_or_else(PoisonError::into_inner) = stage;
    }

    /// Counts work as done, and then [checks](Progress::check).
    pub(crate) fn advance(&self, bytes: u64) -> Result<(), Error> {
        self.0.done_bytes.fetch_add(bytes, Relaxed);
        self.check()
    }

    /// Fails if the transpose is cancelled.
    pub(crate) fn check(&self) -> Result<(), Error> {
        if self.is_cancelled() { Err(Error::Cancelled) } else { Ok(()) }
    }
}
