//! Opening a device, and what it can tell of itself.

use std::ffi::c_void;

use cornerturn::Level;
use cornerturn::backend::available_threads;
#[cfg(feature = "cuda")]
use cornerturn_cuda::{Device as Gpu, Stream};

use crate::{Device, Error};

/// A device that takes work. The CPU does it at once, and a GPU in order, while the caller goes on.
#[derive(Debug)]
pub struct Queue(pub(crate) Backend);

#[derive(Debug)]
pub(crate) enum Backend {
    Cpu,
    #[cfg(feature = "cuda")]
    Cuda(Stream),
}

impl Queue {
    /// Opens a device. A GPU gets a new stream.
    pub fn open(device: Device) -> Result<Queue, Error> {
        match device {
            Device::Cpu => Ok(Queue(Backend::Cpu)),
            #[cfg(feature = "cuda")]
            Device::Cuda(ordinal) => Ok(Queue(Backend::Cuda(Stream::new(Gpu::open(ordinal)?)?))),
            #[cfg(not(feature = "cuda"))]
            Device::Cuda(_) => Err(Error::BuiltWithoutCuda),
        }
    }

    /// The CPU's queue, for a plan that is kept with no queue of its own.
    pub fn cpu() -> &'static Queue {
        static CPU: Queue = Queue(Backend::Cpu);
        &CPU
    }

    /// Opens a device whose work is to go on the caller's stream. The CPU ignores the stream.
    ///
    /// # Safety
    ///
    /// For a GPU, the stream is null or belongs to its primary context, and outlives the result.
    /// While the stream is captured into a graph, the queue is used only to run plans, on memory
    /// that outlives the graph.
    #[inline]
    pub unsafe fn on_stream(device: Device, stream: *mut c_void) -> Result<Queue, Error> {
        #[cfg(feature = "cuda")]
        if let Device::Cuda(ordinal) = device {
            // SAFETY: this function's contract is that of `from_raw`.
            return Ok(Queue(Backend::Cuda(unsafe {
                Stream::from_raw(Gpu::open(ordinal)?, stream)
            })));
        }
        Queue::open(device)
    }

    /// The device that does the work.
    pub fn device(&self) -> Device {
        match &self.0 {
            Backend::Cpu => Device::Cpu,
            #[cfg(feature = "cuda")]
            Backend::Cuda(stream) => Device::Cuda(stream.device().ordinal()),
        }
    }

    /// A GPU's product name. The CPU has none.
    pub fn product(&self) -> Option<&'static str> {
        match &self.0 {
            Backend::Cpu => None,
            #[cfg(feature = "cuda")]
            Backend::Cuda(stream) => Some(stream.device().name()),
        }
    }

    /// What is free of the device's own memory. The CPU has none but the host's.
    pub fn free_memory_bytes(&self) -> Result<Option<usize>, Error> {
        match &self.0 {
            Backend::Cpu => Ok(None),
            #[cfg(feature = "cuda")]
            Backend::Cuda(stream) => Ok(Some(stream.device().free_memory_bytes()?)),
        }
    }

    /// The hardware, in one line for people.
    pub fn summary(&self) -> String {
        match &self.0 {
            Backend::Cpu => format!("{}, {} threads", Level::detect(), available_threads()),
            #[cfg(feature = "cuda")]
            Backend::Cuda(stream) => {
                let gpu = stream.device();
                let (major, minor) = gpu.compute_capability();
                let gibibytes = gpu.memory_bytes() as f64 / f64::from(1 << 30);
                format!("{}, compute capability {major}.{minor}, {gibibytes:.1} GiB", gpu.name())
            }
        }
    }

    /// Waits until all that was queued is done.
    pub fn wait(&self) -> Result<(), Error> {
        match &self.0 {
            Backend::Cpu => Ok(()),
            #[cfg(feature = "cuda")]
            Backend::Cuda(stream) => Ok(stream.synchronize()?),
        }
    }
}

/// The GPUs of this machine, or why it has none.
pub fn gpus() -> Result<Vec<Device>, Error> {
    #[cfg(feature = "cuda")]
    if let Ok(count @ 1..) = Gpu::count() {
        return Ok((0..count).map(Device::Cuda).collect());
    }
    // Opening the first fails with the reason.
    Queue::open(Device::Cuda(0)).map(|queue| vec![queue.device()])
}
