//! Ordering the uses of a buffer across streams.
//!
//! Rust's borrows end when a call returns, but its work goes on. So each call records an event
//! after its work, and each buffer keeps the events of its recent uses. A later call first makes
//! its own stream follow those that conflict with it:
//!
//! ```text
//! stream A   write ----e1      read -----e2
//!                       \                 \
//! stream B               read ---e3        \
//!                                  \        \
//! stream C                          `--------write ---e4
//! ```
//!
//! All of that happens on the GPU, and the host never waits. Only events are kept, never streams,
//! so a stream may be destroyed at any time after its call.
//!
//! Work on a stream that is being captured does not run, and its events are only edges of the
//! graph. CUDA lets nothing outside that capture wait for them, nor them for anything outside it.
//! So the uses within one capture are ordered among themselves, and whoever launches the graph
//! orders it against the rest.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use crate::driver::{CaptureId, Current, CurrentStream, Event};
use crate::error::Error;

/// A history with more uses than this asks the driver which of them are done, and forgets those.
const MOST_UNCHECKED_USES: usize = 8;
/// Nothing tells when a capture has ended, so a history keeps only this many uses from captures
/// other than the latest. They matter only if one of those captures is still going on.
const MOST_USES_IN_EARLIER_CAPTURES: usize = 64;

/// The uses of one buffer that later ones may have to follow, oldest first.
#[derive(Debug, Default)]
pub(crate) struct History(Mutex<Vec<Use>>);

#[derive(Debug)]
struct Use {
    done: Arc<Event>,
    writes: bool,
    /// The stream's handle. It is only a hint, because a handle may be reused, and that of the
    /// per-thread default stream means another stream on each thread.
    stream: usize,
    capture: Option<CaptureId>,
}

/// A call's right to read or to write a buffer. It borrows the buffer, exclusively if it writes.
pub(crate) struct Claim<'a> {
    history: &'a History,
    writes: bool,
}

impl History {
    pub(crate) fn read(&self) -> Claim<'_> {
        Claim { history: self, writes: false }
    }

    pub(crate) fn write(&mut self) -> Claim<'_> {
        Claim { history: self, writes: true }
    }

    /// Whether a graph has captured a use. Its launches are not in the history.
    pub(crate) fn was_captured(&self) -> bool {
        self.uses().iter().any(|earlier| earlier.capture.is_some())
    }

    /// Waits for every use that runs, which those in captures do not.
    pub(crate) fn synchronize(&mut self, driver: &Current) -> Result<(), Error> {
        let uses = self.uses();
        let mut running = uses.iter().filter(|earlier| earlier.capture.is_none());
        running.try_for_each(|earlier| earlier.done.synchronize(driver))
    }

    fn uses(&self) -> MutexGuard<'_, Vec<Use>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Calls `queue`, and orders what it queues on `stream` among the other uses of these buffers.
pub(crate) fn in_order(
    stream: &CurrentStream,
    claims: &[Claim],
    queue: impl FnOnce() -> Result<(), Error>,
) -> Result<(), Error> {
    if claims.is_empty() {
        return queue();
    }
    let (done, capture) = (Arc::new(Event::for_ordering(stream)?), stream.capture()?);
    let uses = claims.iter().map(|claim| {
        let (done, writes) = (done.clone(), claim.writes);
        let new = Use { done, writes, stream: stream.raw().addr(), capture };
        Ok((claim.history.follow_earlier(&new, stream)?, new))
    });
    let uses = uses.collect::<Result<Vec<_>, Error>>()?;

    // Even if this fails, it may have queued a part of its work.
    let queued = queue();
    if let Err(error) = stream.record(&done) {
        // No later use could follow the work, so it has to end here.
        if capture.is_none() {
            _ = stream.synchronize();
        }
        return queued.and(Err(error));
    }
    for (claim, (replaced, new)) in claims.iter().zip(uses) {
        claim.history.add(new, &replaced, stream);
    }
    queued
}

impl History {
    /// Makes `stream` follow the uses that `new` must come after, and returns the events of those
    /// that `new` can stand in for from then on.
    fn follow_earlier(&self, new: &Use, stream: &CurrentStream) -> Result<Vec<Arc<Event>>, Error> {
        let mut replaced = Vec::new();
        for earlier in self.uses().iter().filter(|earlier| earlier.capture == new.capture) {
            // Two reads need no order. But on one stream they have it anyway, and making sure of
            // that lets the history keep one read for each stream.
            let is_replaced = new.writes || !earlier.writes && earlier.stream == new.stream;
            if is_replaced || earlier.writes {
                stream.follow(&earlier.done)?;
            }
            if is_replaced {
                replaced.push(earlier.done.clone());
            }
        }
        Ok(replaced)
    }

    /// Adds a use. Other threads may have added reads since `replaced` was found, and those stay.
    fn add(&self, new: Use, replaced: &[Arc<Event>], driver: &Current) {
        let mut uses = self.uses();
        uses.retain(|earlier| !replaced.iter().any(|event| Arc::ptr_eq(event, &earlier.done)));
        if uses.len() > MOST_UNCHECKED_USES {
            uses.retain(|earlier| earlier.capture.is_some() || !earlier.done.is_done(driver));
        }
        let in_earlier_capture =
            |earlier: &&mut Use| earlier.capture.is_some() && earlier.capture != new.capture;
        let count = uses.iter_mut().filter(in_earlier_capture).count();
        let excess = count.saturating_sub(MOST_USES_IN_EARLIER_CAPTURES);
        uses.extract_if(.., |earlier| in_earlier_capture(&earlier)).take(excess).for_each(drop);
        uses.push(new);
    }
}
