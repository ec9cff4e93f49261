//! A GPU's primary context, and making it current for the length of a call.

use std::cell::RefCell;
use std::ffi::c_int;
use std::marker::PhantomData;
use std::ops::Deref;
use std::ptr;

use super::api::{CAPTURE_MODE_RELAXED, Driver, Handle, STREAM_NON_BLOCKING};
use crate::error::Error;

thread_local! {
    /// For each context, the first error that a destructor on this thread had no way to return.
    static UNREPORTED: RefCell<Vec<(Handle, Error)>> = const { RefCell::new(Vec::new()) };
}

/// A primary context, which is retained until the process ends.
#[derive(Clone, Copy)]
pub(crate) struct Context {
    driver: &'static Driver,
    raw: Handle,
}

// SAFETY: the driver lets any thread use a context, and several at once.
unsafe impl Send for Context {}
// SAFETY: a shared reference gives no more than a copy does.
unsafe impl Sync for Context {}

impl Context {
    /// The primary context of the GPU with this `CUdevice`.
    pub(crate) fn retain(driver: &'static Driver, device: c_int) -> Result<Context, Error> {
        let mut raw = ptr::null_mut();
        // SAFETY: the call writes only to `raw`, and refuses a device that does not exist.
        unsafe { driver.cuDevicePrimaryCtxRetain(&mut raw, device) }?;
        Ok(Context { driver, raw })
    }

    /// Makes it current, unless a destructor has left an error to report.
    ///
    /// A call that must not stop halfway enters once, before it queues anything.
    pub(crate) fn enter(self) -> Result<Current, Error> {
        self.take_unreported()?;
        self.enter_regardless()
    }

    /// Runs `release` with the context current, whatever errors are still to be reported.
    pub(crate) fn release(
        self,
        release: impl FnOnce(&Current) -> Result<(), Error>,
    ) -> Result<(), Error> {
        release(&self.enter_regardless()?)
    }

    /// Returns the error that a destructor on this thread has left, once.
    pub(crate) fn take_unreported(self) -> Result<(), Error> {
        let unreported = UNREPORTED.try_with(|errors| {
            let mut errors = errors.borrow_mut();
            let index = errors.iter().position(|&(context, _)| context == self.raw)?;
            Some(errors.swap_remove(index).1)
        });
        unreported.ok().flatten().map_or(Ok(()), Err)
    }

    /// Keeps a destructor's error for this thread's next call in the context.
    pub(crate) fn report_later(self, outcome: Result<(), Error>) {
        let Err(error) = outcome else { return };
        // This fails only while the thread ends, when it has no next call.
        _ = UNREPORTED.try_with(|errors| {
            let mut errors = errors.borrow_mut();
            if errors.iter().all(|&(context, _)| context != self.raw) {
                errors.push((self.raw, error));
            }
        });
    }

    /// Makes it current for a wait or a free, which an earlier error must not prevent.
    pub(crate) fn enter_regardless(self) -> Result<Current, Error> {
        // SAFETY: `retain` made the context, and nothing releases it.
        unsafe { self.driver.cuCtxPushCurrent_v2(self.raw) }?;
        let mut current = Current { context: self, callers_mode: None, thread: PhantomData };
        let mut mode = CAPTURE_MODE_RELAXED;
        // SAFETY: the call reads and writes only `mode`.
        unsafe { self.driver.cuThreadExchangeStreamCaptureMode(&mut mode) }?;
        current.callers_mode = Some(mode);
        Ok(current)
    }
}

/// The driver, with a context current on this thread. Dropping it restores the one before.
///
/// The thread is also in the relaxed capture mode. In the default mode, while any stream of the
/// process is being captured into a graph, the driver refuses every allocation, free and wait, and
/// breaks that capture, in case the graph was meant to repeat them. Ours never are: calls that need
/// them refuse a stream that is itself being captured.
pub(crate) struct Current {
    context: Context,
    callers_mode: Option<c_int>,
    thread: PhantomData<*const ()>,
}

impl Current {
    pub(super) fn context(&self) -> Context {
        self.context
    }

    /// Creates a stream that does not wait for the legacy default one. The caller destroys it.
    pub(crate) fn create_stream(&self) -> Result<Handle, Error> {
        let mut raw = ptr::null_mut();
        // SAFETY: the call writes only to `raw`.
        unsafe { self.cuStreamCreate(&mut raw, STREAM_NON_BLOCKING) }.map(|()| raw)
    }
}

impl Deref for Current {
    type Target = Driver;

    fn deref(&self) -> &Driver {
        self.context.driver
    }
}

impl Drop for Current {
    fn drop(&mut self) {
        // These fail only while the driver shuts down, when there is nothing left to restore.
        // SAFETY: they write only to locals, and undo what entering did on this same thread.
        unsafe {
            if let Some(mut mode) = self.callers_mode {
                _ = self.cuThreadExchangeStreamCaptureMode(&mut mode);
            }
            _ = self.cuCtxPopCurrent_v2(&mut ptr::null_mut());
        }
    }
}
