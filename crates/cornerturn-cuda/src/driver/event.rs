//! A point in the work of a stream, which other streams and the host can wait for.

use std::ffi::c_uint;
use std::time::Duration;
use std::{fmt, ptr};

use super::api::{EVENT_DISABLE_TIMING, Handle};
use super::context::{Context, Current};
use crate::error::Error;

/// A CUDA event. It stays valid after the stream on which it was recorded is destroyed.
pub(crate) struct Event {
    context: Context,
    pub(super) raw: Handle,
}

// SAFETY: the driver lets any thread use or destroy an event.
unsafe impl Send for Event {}
// SAFETY: the driver locks an event itself.
unsafe impl Sync for Event {}

impl Event {
    /// An event that only orders work, which is the cheaper kind.
    pub(crate) fn for_ordering(driver: &Current) -> Result<Event, Error> {
        Event::new(driver, EVENT_DISABLE_TIMING)
    }

    /// An event that also notes when the GPU reaches it.
    pub(crate) fn for_timing(driver: &Current) -> Result<Event, Error> {
        Event::new(driver, 0)
    }

    fn new(driver: &Current, flags: c_uint) -> Result<Event, Error> {
        let mut raw = ptr::null_mut();
        // SAFETY: the call writes only to `raw`.
        unsafe { driver.cuEventCreate(&mut raw, flags) }?;
        Ok(Event { context: driver.context(), raw })
    }

    /// Whether the work before it is known to have succeeded.
    pub(crate) fn is_done(&self, driver: &Current) -> bool {
        // SAFETY: the event lives as long as `self`.
        unsafe { driver.cuEventQuery(self.raw) }.is_ok()
    }

    /// Waits for the work before it, and reports if that failed.
    pub(crate) fn synchronize(&self, driver: &Current) -> Result<(), Error> {
        // SAFETY: the event lives as long as `self`.
        unsafe { driver.cuEventSynchronize(self.raw) }
    }

    /// The time from `start` to this event, both of which must be done.
    pub(crate) fn since(&self, start: &Event, driver: &Current) -> Result<Duration, Error> {
        let mut milliseconds = 0.0;
        // SAFETY: both events are borrowed, and the call writes only to `milliseconds`.
        unsafe { driver.cuEventElapsedTime(&mut milliseconds, start.raw, self.raw) }?;
        Ok(Duration::from_secs_f32(milliseconds.max(0.0) / 1e3))
    }
}

impl Drop for Event {
    fn drop(&mut self) {
        // SAFETY: `new` made the event, and the driver keeps what queued waits still need of it.
        let outcome = self.context.release(|driver| unsafe { driver.cuEventDestroy_v2(self.raw) });
        self.context.report_later(outcome);
    }
}

impl fmt::Debug for Event {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Event").field(&self.raw).finish()
    }
}
