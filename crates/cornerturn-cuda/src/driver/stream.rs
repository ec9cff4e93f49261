//! A stream during one call: ordering it, and waiting for it.

use std::marker::PhantomData;
use std::ops::Deref;

use super::api::{CAPTURE_STATUS_NONE, Handle};
use super::context::Current;
use super::event::Event;
use crate::error::Error;

/// Names one capture of streams into a graph. The driver never uses the same number twice.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct CaptureId(u64);

/// A stream that is alive for `'a`, with its context current on this thread.
pub(crate) struct CurrentStream<'a> {
    driver: Current,
    raw: Handle,
    stream: PhantomData<&'a ()>,
}

impl CurrentStream<'_> {
    /// # Safety
    ///
    /// `raw` is a stream of the current context, and is not destroyed while the result exists.
    pub(crate) unsafe fn new(driver: Current, raw: Handle) -> Self {
        CurrentStream { driver, raw, stream: PhantomData }
    }

    pub(crate) fn raw(&self) -> Handle {
        self.raw
    }

    /// The capture that is taking this stream's work, if any.
    pub(crate) fn capture(&self) -> Result<Option<CaptureId>, Error> {
        let (mut status, mut id) = (CAPTURE_STATUS_NONE, 0);
        // SAFETY: the stream is alive, by the contract of `new`, and only locals are written.
        unsafe { self.cuStreamGetCaptureInfo(self.raw, &mut status, &mut id) }?;
        Ok((status != CAPTURE_STATUS_NONE).then_some(CaptureId(id)))
    }

    /// The same stream, unless it is being captured.
    pub(crate) fn refuse_capture(self) -> Result<Self, Error> {
        if self.capture()?.is_some() { Err(Error::Capturing) } else { Ok(self) }
    }

    /// Makes `event` stand for all the work that has been queued so far.
    pub(crate) fn record(&self, event: &Event) -> Result<(), Error> {
        // SAFETY: the stream is alive, by the contract of `new`, and the event is borrowed.
        unsafe { self.cuEventRecord(event.raw, self.raw) }
    }

    /// Holds back what is queued from now on until `event` is done. The host does not wait.
    pub(crate) fn follow(&self, event: &Event) -> Result<(), Error> {
        // SAFETY: the stream is alive, by the contract of `new`, and the event is borrowed.
        unsafe { self.cuStreamWaitEvent(self.raw, event.raw, 0) }
    }

    /// Waits for all the work that has been queued, and reports if any failed.
    pub(crate) fn synchronize(&self) -> Result<(), Error> {
        // SAFETY: the stream is alive, by the contract of `new`.
        unsafe { self.cuStreamSynchronize(self.raw) }
    }
}

impl Deref for CurrentStream<'_> {
    type Target = Current;

    fn deref(&self) -> &Current {
        &self.driver
    }
}
