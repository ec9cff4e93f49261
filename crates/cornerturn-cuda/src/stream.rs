//! A queue of work on a GPU.

use std::ffi::c_void;
use std::ptr;

use crate::driver::{Handle, STREAM_NON_BLOCKING};
use crate::launch::{Launch, Operation};
use crate::{Device, Error};

/// A CUDA stream: work queued on it runs in order, while the caller goes on.
#[derive(Debug)]
pub struct Stream {
    device: Device,
    raw: Handle,
    owned: bool,
}

// SAFETY: the driver's handles may be used from any thread.
unsafe impl Send for Stream {}
// SAFETY: as above; the driver locks a stream itself.
unsafe impl Sync for Stream {}

impl Stream {
    /// Creates a stream that does not wait for the default one.
    ///
    /// # Errors
    ///
    /// [`Error::Driver`].
    pub fn new(device: Device) -> Result<Stream, Error> {
        let driver = device.enter()?;
        let mut raw = ptr::null_mut();
        // SAFETY: the call writes only to `raw`.
        unsafe { driver.cuStreamCreate(&mut raw, STREAM_NON_BLOCKING) }?;
        Ok(Stream { device, raw, owned: true })
    }

    /// Borrows a `CUstream` or `cudaStream_t`. Null is the default stream.
    ///
    /// ```
    /// # cornerturn_emulator::install();
    /// use cornerturn_cuda::{Device, Stream};
    ///
    /// // SAFETY: the default stream always exists, and cannot be captured.
    /// let stream = unsafe { Stream::from_raw(Device::open(0)?, std::ptr::null_mut()) };
    /// stream.synchronize()?;
    /// # Ok::<(), cornerturn_cuda::Error>(())
    /// ```
    ///
    /// # Safety
    ///
    /// The stream belongs to the device's primary context and outlives the result. If it is being
    /// captured into a graph, it is used only to run plans, on memory that outlives the graph.
    pub unsafe fn from_raw(device: Device, raw: *mut c_void) -> Stream {
        Stream { device, raw, owned: false }
    }

    /// The `CUstream`, for queueing other work on it.
    pub fn as_raw(&self) -> *mut c_void {
        self.raw
    }

    /// The GPU that it runs on.
    pub fn device(&self) -> Device {
        self.device
    }

    /// Waits until all that was queued is done.
    ///
    /// # Errors
    ///
    /// [`Error::Driver`], also if any of that work failed.
    pub fn synchronize(&self) -> Result<(), Error> {
        let driver = self.device.enter()?;
        // SAFETY: the stream is alive.
        unsafe { driver.cuStreamSynchronize(self.raw) }
    }

    /// Queues one operation.
    ///
    /// # Safety
    ///
    /// It was planned for device memory that stays allocated until it is done.
    pub(crate) unsafe fn queue(&self, operation: &Operation) -> Result<(), Error> {
        let driver = self.device.enter()?;
        // SAFETY: the caller's promise. Every kernel takes one parameter, of which the driver
        // copies as much as the kernel declares before it returns.
        unsafe {
            match *operation {
                Operation::Copy { bytes: 0, .. } => Ok(()),
                Operation::Copy { src, dst, bytes } => {
                    driver.cuMemcpyDtoDAsync_v2(dst, src, bytes, self.raw)
                }
                Operation::Zero { dst, bytes } => driver.cuMemsetD8Async(dst, 0, bytes, self.raw),
                Operation::Launch(Launch { module, blocks, ref params }) => {
                    let (function, threads) =
                        (self.device.function(module, &driver)?, module.kernel.threads() as u32);
                    let mut params = [ptr::from_ref(params).cast_mut().cast::<c_void>()];
                    let (params, extra) = (params.as_mut_ptr(), ptr::null_mut());
                    driver.cuLaunchKernel(
                        function, blocks, 1, 1, threads, 1, 1, 0, self.raw, params, extra,
                    )
                }
            }
        }
    }
}

impl Drop for Stream {
    fn drop(&mut self) {
        if let Some(Ok(driver)) = self.owned.then(|| self.device.enter()) {
            // SAFETY: the stream is ours. The driver keeps it until its work is done.
            _ = unsafe { driver.cuStreamDestroy_v2(self.raw) };
        }
    }
}
