//! Finding the GPU of a pointer or a stream, for callers that pass nothing else.

use std::ffi::c_void;

use crate::{Device, Error};

/// The GPU whose memory holds `bytes` from `address`, which are at least one.
pub fn gpu_holding(address: u64, bytes: usize) -> Result<Device, Error> {
    #[cfg(feature = "cuda")]
    return Ok(Device::Cuda(cornerturn_cuda::Device::holding(address, bytes)?.ordinal()));
    #[cfg(not(feature = "cuda"))]
    Err(Error::BuiltWithoutCuda)
}

/// The GPU of a stream that is being captured into a graph, or none for any other stream.
///
/// # Safety
///
/// The stream is null or alive.
pub unsafe fn gpu_capturing(stream: *mut c_void) -> Result<Option<Device>, Error> {
    #[cfg(feature = "cuda")]
    {
        // SAFETY: the stream is null or alive, by this function's contract.
        let gpu = unsafe { cornerturn_cuda::Device::capturing(stream) }?;
        Ok(gpu.map(|gpu| Device::Cuda(gpu.ordinal())))
    }
    #[cfg(not(feature = "cuda"))]
    Err(Error::BuiltWithoutCuda)
}
