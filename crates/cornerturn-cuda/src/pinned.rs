//! Host memory that a GPU reaches directly.

use std::ops::{Deref, DerefMut};
use std::ptr::NonNull;

use crate::device::Device;
use crate::driver::api::ERROR_OUT_OF_MEMORY;
use crate::error::Error;

/// Page-locked bytes. Copies to and from them are several times as fast as with ordinary memory.
///
/// A GPU reaches them only through the copies of a [`Buffer`](crate::Buffer), which wait while they
/// borrow the bytes. So no stream is using them at any other time. The driver waits for all
/// work on the GPU before it frees them.
#[derive(Debug)]
pub struct Pinned {
    device: Device,
    start: NonNull<u8>,
    len: usize,
}

// SAFETY: it owns plain bytes, and the driver lets any thread free them.
unsafe impl Send for Pinned {}
// SAFETY: a shared reference only reads them.
unsafe impl Sync for Pinned {}

impl Pinned {
    /// Allocates `len` zeros.
    ///
    /// # Errors
    ///
    /// [`Error::Invalid`] if the host has no memory, or [`Error::Driver`].
    pub fn zeroed(device: Device, len: usize) -> Result<Pinned, Error> {
        let mut address = std::ptr::null_mut();
        // SAFETY: the call writes only to `address`. The driver refuses to allocate nothing.
        match unsafe { device.enter()?.cuMemAllocHost_v2(&mut address, len.max(1)) } {
            Err(Error::Driver { code: ERROR_OUT_OF_MEMORY, .. }) => {}
            outcome => outcome?,
        }
        let start = NonNull::new(address.cast::<u8>());
        let start = start.ok_or(cornerturn::Error::OutOfMemory { bytes: len })?;
        // SAFETY: these bytes have just been allocated.
        unsafe { start.write_bytes(0, len) };
        Ok(Pinned { device, start, len })
    }
}

impl Deref for Pinned {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        // SAFETY: `zeroed` allocated and initialised `len` bytes, which only `drop` frees.
        unsafe { std::slice::from_raw_parts(self.start.as_ptr(), self.len) }
    }
}

impl DerefMut for Pinned {
    fn deref_mut(&mut self) -> &mut [u8] {
        // SAFETY: `zeroed` allocated and initialised `len` bytes, and `self` is exclusive.
        unsafe { std::slice::from_raw_parts_mut(self.start.as_ptr(), self.len) }
    }
}

impl Drop for Pinned {
    fn drop(&mut self) {
        let (context, start) = (self.device.context(), self.start.as_ptr().cast());
        // SAFETY: `zeroed` allocated the memory, and no copy outlives its borrow of it.
        context.report_later(context.release(|driver| unsafe { driver.cuMemFreeHost(start) }));
    }
}
