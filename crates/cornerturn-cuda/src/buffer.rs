//! Device memory that Rust owns.

use std::marker::PhantomData;

use bytemuck::Pod;

use crate::driver::{Driver, ERROR_OUT_OF_MEMORY};
use crate::{Device, Error, Stream};

/// An array in a GPU's memory, aligned to 256 bytes.
///
/// Work on one stream sees the buffer in the order queued. Before using it on another stream,
/// [synchronize](Stream::synchronize) the first, or its values are unspecified. Dropping it waits
/// for the GPU. The [crate's page](crate) has an example.
#[derive(Debug)]
pub struct Buffer<T> {
    device: Device,
    address: u64,
    len: usize,
    element: PhantomData<T>,
}

impl<T: Pod> Buffer<T> {
    /// Allocates `len` zeroed elements.
    ///
    /// # Errors
    ///
    /// [`Error::OutOfMemory`] or [`Error::Driver`].
    pub fn zeroed(stream: &Stream, len: usize) -> Result<Self, Error> {
        let buffer = Self::allocate(stream.device(), len)?;
        if buffer.bytes() > 0 {
            let driver = buffer.device.enter()?;
            // SAFETY: the range is the buffer, whose drop waits for queued work.
            unsafe { driver.cuMemsetD8Async(buffer.address, 0, buffer.bytes(), stream.as_raw()) }?;
        }
        Ok(buffer)
    }

    /// Allocates a copy of `host`, and waits for the copy.
    ///
    /// # Errors
    ///
    /// [`Error::OutOfMemory`] or [`Error::Driver`].
    pub fn from_slice(stream: &Stream, host: &[T]) -> Result<Self, Error> {
        let mut buffer = Self::allocate(stream.device(), host.len())?;
        buffer.copy_from(stream, host)?;
        Ok(buffer)
    }

    /// Allocates elements of any value.
    pub(crate) fn allocate(device: Device, len: usize) -> Result<Self, Error> {
        let (bytes, mut address) = (len.saturating_mul(size_of::<T>()), 0);
        // The driver refuses to allocate nothing.
        if bytes > 0 {
            // SAFETY: the call writes only to `address`.
            match unsafe { device.enter()?.cuMemAlloc_v2(&mut address, bytes) } {
                // It may also call an absurd size an invalid value.
                Err(Error::Driver { code, .. })
                    if code == ERROR_OUT_OF_MEMORY || bytes > device.memory_bytes() =>
                {
                    return Err(Error::OutOfMemory {
                        bytes,
                        free_bytes: device.free_memory_bytes()?,
                    });
                }
                outcome => outcome?,
            }
        }
        Ok(Buffer { device, address, len, element: PhantomData })
    }

    /// Overwrites the buffer with `host`, and waits for the stream.
    ///
    /// # Errors
    ///
    /// [`Error::CopyLength`], [`Error::WrongDevice`] or [`Error::Driver`].
    pub fn copy_from(&mut self, stream: &Stream, host: &[T]) -> Result<(), Error> {
        let (from, bytes) = (host.as_ptr().cast(), self.bytes());
        // SAFETY: `transfer` sees that both have this size, and waits while `host` is borrowed.
        self.transfer(stream, host.len(), |driver| unsafe {
            driver.cuMemcpyHtoDAsync_v2(self.address, from, bytes, stream.as_raw())
        })
    }

    /// Copies the buffer to `host` once the stream's earlier work is done, and waits for that.
    ///
    /// # Errors
    ///
    /// [`Error::CopyLength`], [`Error::WrongDevice`] or [`Error::Driver`].
    pub fn copy_to(&self, stream: &Stream, host: &mut [T]) -> Result<(), Error> {
        // SAFETY: the slice is `host.len()` writable elements.
        unsafe { self.download(stream, host.as_mut_ptr(), host.len()) }
    }

    /// Returns the contents once the stream's earlier work is done.
    ///
    /// # Errors
    ///
    /// [`Error::WrongDevice`], [`Error::Driver`], or [`Error::Invalid`] if the host has no memory.
    pub fn to_vec(&self, stream: &Stream) -> Result<Vec<T>, Error> {
        let mut host = cornerturn::backend::with_capacity(self.len)?;
        // SAFETY: the vector has room for the buffer, and is filled before its length is set.
        unsafe {
            self.download(stream, host.as_mut_ptr(), self.len)?;
            host.set_len(self.len);
        }
        Ok(host)
    }

    /// # Safety
    ///
    /// `host` has room for `host_len` elements.
    unsafe fn download(&self, stream: &Stream, host: *mut T, host_len: usize) -> Result<(), Error> {
        // SAFETY: `transfer` sees that both have this size, and waits. Any bytes make a valid `T`.
        self.transfer(stream, host_len, |driver| unsafe {
            driver.cuMemcpyDtoHAsync_v2(host.cast(), self.address, self.bytes(), stream.as_raw())
        })
    }

    fn transfer(
        &self,
        stream: &Stream,
        host_len: usize,
        queue: impl FnOnce(&Driver) -> Result<(), Error>,
    ) -> Result<(), Error> {
        stream.device().require(self.device)?;
        if host_len != self.len {
            return Err(Error::CopyLength { host_len, device_len: self.len });
        }
        let driver = self.device.enter()?;
        if self.bytes() > 0 {
            queue(&driver)?;
        }
        // Not `Stream::synchronize`, which could fail before it waits and leave the copy running.
        // SAFETY: the stream is alive.
        unsafe { driver.cuStreamSynchronize(stream.as_raw()) }
    }
}

impl<T> Buffer<T> {
    /// The number of elements.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether it has no elements.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// The GPU that holds it.
    pub fn device(&self) -> Device {
        self.device
    }

    /// Its device address, a `CUdeviceptr`; 0 if it has no bytes.
    pub fn address(&self) -> u64 {
        self.address
    }

    pub(crate) fn bytes(&self) -> usize {
        self.len * size_of::<T>()
    }
}

impl<T> Drop for Buffer<T> {
    fn drop(&mut self) {
        if let Some(Ok(driver)) = (self.address != 0).then(|| self.device.enter()) {
            // SAFETY: the memory is ours, and no stream still uses it after the wait. If that
            // fails, the context is lost and nothing is running.
            unsafe {
                _ = driver.cuCtxSynchronize();
                _ = driver.cuMemFree_v2(self.address);
            }
        }
    }
}
