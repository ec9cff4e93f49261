//! Device memory that Rust owns.

use std::marker::PhantomData;
use std::mem::{self, MaybeUninit};
use std::sync::atomic::{AtomicBool, Ordering};

use bytemuck::Pod;

use crate::device::Device;
use crate::driver::CurrentStream;
use crate::driver::api::ERROR_OUT_OF_MEMORY;
use crate::error::Error;
use crate::history::{Claim, History, in_order};
use crate::launch::Operation;
use crate::stream::Stream;

/// An array in a GPU's memory, aligned to 256 bytes. The [crate's page](crate) has an example.
///
/// # Streams
///
/// A buffer may be used on any streams of its GPU. Work that writes it runs after all work on it
/// that was queued before, and work that reads it runs after all such writes. The GPU keeps that
/// order, so the host does not wait, and reads on different streams still overlap.
///
/// That covers every call which takes the buffer itself. Work that is given its
/// [address](Buffer::address) is for the caller to order.
///
/// # Graphs
///
/// Calls that are captured into one CUDA graph are ordered among themselves in the same way, also
/// across the streams of that capture. Launching the graph is like using the address: the caller
/// orders it against the buffer's other work, for example by launching it on the same stream, and
/// keeps the buffer for as long as the graph may be launched.
///
/// # Dropping
///
/// Dropping a buffer waits for the work that uses it, and then frees it. If that work failed, this
/// thread's next call to the GPU returns the error; [`Buffer::free`] returns it at once. Neither
/// disturbs a capture on another stream.
///
/// The work of a buffer that was captured, or whose address was taken, is not all known. Such a
/// buffer is freed by `cuMemFree`, which waits for everything that is queued on the GPU. So is any
/// buffer on a GPU that has no stream-ordered allocator.
#[derive(Debug)]
pub struct Buffer<T> {
    device: Device,
    address: u64,
    len: usize,
    history: History,
    /// Whether its address has been given out, so that it may have uses outside its history.
    is_exposed: AtomicBool,
    element: PhantomData<T>,
}

impl<T: Pod> Buffer<T> {
    /// Allocates `len` zeroed elements.
    ///
    /// # Errors
    ///
    /// [`Error::OutOfMemory`], [`Error::Capturing`] or [`Error::Driver`].
    pub fn zeroed(stream: &Stream, len: usize) -> Result<Self, Error> {
        let mut buffer = Self::allocate(stream, len)?;
        let zero = Operation::Zero { dst: buffer.address, bytes: buffer.bytes() };
        // SAFETY: the operation writes exactly the buffer, which is claimed for that.
        unsafe { stream.queue(&[zero], &[buffer.write()]) }?;
        Ok(buffer)
    }

    /// Allocates a copy of `host`, and waits for the copy.
    ///
    /// # Errors
    ///
    /// [`Error::OutOfMemory`], [`Error::Capturing`] or [`Error::Driver`].
    pub fn from_slice(stream: &Stream, host: &[T]) -> Result<Self, Error> {
        let mut buffer = Self::allocate(stream, host.len())?;
        buffer.copy_from(stream, host)?;
        Ok(buffer)
    }

    /// Allocates elements of any value, for use on this stream.
    pub(crate) fn allocate(stream: &Stream, len: usize) -> Result<Self, Error> {
        let (device, driver) = (stream.device(), stream.enter_to_wait()?);
        let (bytes, mut address) = (len.saturating_mul(size_of::<T>()), 0);
        // The driver refuses to allocate nothing.
        if bytes > 0 {
            // SAFETY: the call writes only to `address`.
            match unsafe { driver.cuMemAlloc_v2(&mut address, bytes) } {
                // For an absurd size, the driver may report an invalid value instead.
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
        Ok(Buffer {
            device,
            address,
            len,
            history: History::default(),
            is_exposed: AtomicBool::new(false),
            element: PhantomData,
        })
    }

    /// Overwrites the buffer with `host`, and waits for the stream.
    ///
    /// # Errors
    ///
    /// [`Error::CopyLength`], [`Error::WrongDevice`], [`Error::Capturing`] or [`Error::Driver`].
    pub fn copy_from(&mut self, stream: &Stream, host: &[T]) -> Result<(), Error> {
        let stream = self.enter_for_copy(stream, host.len())?;
        let (from, to, bytes) = (host.as_ptr().cast(), self.address, self.bytes());
        // SAFETY: `enter_for_copy` has checked that both have this size, and `copy_and_wait`
        // returns only when the copy is over, while `host` is still borrowed.
        copy_and_wait(&stream, self.write(), bytes, || unsafe {
            stream.cuMemcpyHtoDAsync_v2(to, from, bytes, stream.raw())
        })
    }

    /// Copies the buffer to `host` after the earlier work on it and on the stream, and waits.
    ///
    /// # Errors
    ///
    /// [`Error::CopyLength`], [`Error::WrongDevice`], [`Error::Capturing`] or [`Error::Driver`].
    pub fn copy_to(&self, stream: &Stream, host: &mut [T]) -> Result<(), Error> {
        // SAFETY: the two types have one layout, and `download` writes only initialised bytes, any
        // of which make a valid `T`.
        self.download(stream, unsafe { &mut *(std::ptr::from_mut(host) as *mut [MaybeUninit<T>]) })
    }

    /// Returns the contents once the earlier work on it and on the stream is done.
    ///
    /// # Errors
    ///
    /// [`Error::WrongDevice`], [`Error::Capturing`], [`Error::Driver`], or [`Error::Invalid`] if
    /// the host has no memory.
    pub fn to_vec(&self, stream: &Stream) -> Result<Vec<T>, Error> {
        let mut host = cornerturn::backend::with_capacity(self.len)?;
        self.download(stream, &mut host.spare_capacity_mut()[..self.len])?;
        // SAFETY: `download` has written this many elements, and any bytes make a valid `T`.
        unsafe { host.set_len(self.len) };
        Ok(host)
    }

    fn download(&self, stream: &Stream, host: &mut [MaybeUninit<T>]) -> Result<(), Error> {
        let stream = self.enter_for_copy(stream, host.len())?;
        let (to, bytes) = (host.as_mut_ptr().cast(), self.bytes());
        // SAFETY: `enter_for_copy` has checked that both have this size, and `copy_and_wait`
        // returns only when the copy is over, while `host` is still borrowed.
        copy_and_wait(&stream, self.read(), bytes, || unsafe {
            stream.cuMemcpyDtoHAsync_v2(to, self.address, bytes, stream.raw())
        })
    }

    fn enter_for_copy<'s>(
        &self,
        stream: &'s Stream,
        host_len: usize,
    ) -> Result<CurrentStream<'s>, Error> {
        stream.device().require(self.device)?;
        if host_len != self.len {
            return Err(Error::CopyLength { host_len, device_len: self.len });
        }
        stream.enter_to_wait()
    }
}

/// Queues a copy between a buffer and the host. It waits for the stream even after an error, so
/// that the copy is never left running.
fn copy_and_wait(
    stream: &CurrentStream,
    claim: Claim,
    bytes: usize,
    copy: impl FnOnce() -> Result<(), Error>,
) -> Result<(), Error> {
    let queued = if bytes > 0 { in_order(stream, &[claim], copy) } else { Ok(()) };
    queued.and(stream.synchronize())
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
    ///
    /// Once this has been called, dropping the buffer waits for all work on the GPU.
    pub fn address(&self) -> u64 {
        self.is_exposed.store(true, Ordering::Relaxed);
        self.address
    }

    /// Waits for the work that uses the buffer and frees it, as dropping it does.
    ///
    /// # Errors
    ///
    /// [`Error::Driver`], also if any of that work failed.
    pub fn free(mut self) -> Result<(), Error> {
        self.release()
    }

    /// Its address, for work that claims the buffer.
    pub(crate) fn claimed_address(&self) -> u64 {
        self.address
    }

    pub(crate) fn bytes(&self) -> usize {
        self.len * size_of::<T>()
    }

    /// Claims the buffer for work that only reads it.
    pub(crate) fn read(&self) -> Claim<'_> {
        self.history.read()
    }

    /// Claims the buffer for work that writes it.
    pub(crate) fn write(&mut self) -> Claim<'_> {
        self.history.write()
    }

    /// Frees the memory, if that has not been tried yet.
    fn release(&mut self) -> Result<(), Error> {
        let address = mem::take(&mut self.address);
        if address == 0 {
            return Ok(());
        }
        let has_unknown_uses = *self.is_exposed.get_mut() || self.history.was_captured();
        self.device.context().release(|driver| {
            // If the wait fails the work may not be over, so the memory is left allocated.
            self.history.synchronize(driver)?;
            if has_unknown_uses || !self.device.has_async_free() {
                // SAFETY: `allocate` made the memory, and it is freed only here. The driver waits
                // for all work on the GPU first.
                return unsafe { driver.cuMemFree_v2(address) };
            }
            // On a stream of its own, the free waits for no other work.
            let stream = driver.create_stream()?;
            // SAFETY: `allocate` made the memory, and it is freed only here. All its uses were in
            // its history, and are over. The stream has just been made.
            unsafe {
                let freed = driver.cuMemFreeAsync(address, stream);
                freed.and(driver.cuStreamSynchronize(stream)).and(driver.cuStreamDestroy_v2(stream))
            }
        })
    }
}

impl<T> Drop for Buffer<T> {
    fn drop(&mut self) {
        self.device.context().report_later(self.release());
    }
}
