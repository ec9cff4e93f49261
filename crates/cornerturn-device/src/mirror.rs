//! Giving a device the contents of a host buffer, at an address that it can reach.

#[cfg(feature = "cuda")]
use cornerturn_cuda::Buffer;

#[cfg(feature = "cuda")]
use crate::queue::Backend;
use crate::{Error, Queue};

/// Host bytes as a device has them: the CPU works on the bytes themselves, and a GPU on a copy that
/// is exactly as long, and aligned to 256 bytes.
///
/// Dropping it waits for its queue, so work on [`Mirror::address`] never outlives the memory.
#[derive(Debug)]
pub struct Mirror<'a> {
    queue: &'a Queue,
    pub(crate) host: &'a mut [u8],
    #[cfg(feature = "cuda")]
    pub(crate) copy: Option<Buffer<u8>>,
}

impl<'a> Mirror<'a> {
    /// Makes the copy, if the device needs one.
    pub fn new(queue: &'a Queue, host: &'a mut [u8]) -> Result<Mirror<'a>, Error> {
        Ok(Mirror {
            #[cfg(feature = "cuda")]
            copy: match &queue.0 {
                Backend::Cpu => None,
                Backend::Cuda(stream) => Some(Buffer::from_slice(stream, host)?),
            },
            queue,
            host,
        })
    }

    /// Where the device has the first byte. It may read and write all of them from there.
    pub fn address(&mut self) -> u64 {
        #[cfg(feature = "cuda")]
        if let Some(copy) = &self.copy {
            return copy.address();
        }
        self.host.as_mut_ptr().expose_provenance() as u64
    }

    /// Waits for the queue, and leaves what the device wrote in the host's bytes.
    pub fn finish(self) -> Result<(), Error> {
        #[cfg(feature = "cuda")]
        if let (Some(copy), Backend::Cuda(stream)) = (&self.copy, &self.queue.0) {
            copy.copy_to(stream, self.host)?;
        }
        Ok(())
    }
}

impl Drop for Mirror<'_> {
    fn drop(&mut self) {
        // If the wait fails, the device has stopped, and its next call reports why.
        _ = self.queue.wait();
    }
}
