//! Transposing the host's memory on any device.

use std::ops::DerefMut;

use cornerturn::Scaling;
#[cfg(feature = "cuda")]
use cornerturn_cuda::{Buffer, Factor};

use crate::queue::Backend;
use crate::{Error, Plan, Queue};

/// Bytes in the host's memory, however they were allocated.
pub type HostBuffer = Box<dyn DerefMut<Target = [u8]> + Send + Sync>;

/// `len` zeros in the kind of host memory that a device copies from and to fastest: page-locked for
/// a GPU, and ordinary for the CPU.
pub fn pinned(queue: &Queue, len: usize) -> Result<HostBuffer, Error> {
    match &queue.0 {
        Backend::Cpu => Ok(Box::new(vec![0; len])),
        #[cfg(feature = "cuda")]
        Backend::Cuda(stream) => {
            Ok(Box::new(cornerturn_cuda::backend::Pinned::zeroed(stream.device(), len)?))
        }
    }
}

/// The device memory through which one host buffer after another is transposed. The CPU needs none.
#[derive(Debug)]
pub struct Offload {
    #[cfg(feature = "cuda")]
    on_gpu: Option<[Buffer<u8>; 2]>,
}

impl Offload {
    /// Allocates for sources and destinations of exactly these sizes.
    pub fn new(queue: &Queue, src_bytes: usize, dst_bytes: usize) -> Result<Offload, Error> {
        Ok(Offload {
            #[cfg(feature = "cuda")]
            on_gpu: match &queue.0 {
                Backend::Cpu => None,
                Backend::Cuda(stream) => {
                    Some([Buffer::zeroed(stream, src_bytes)?, Buffer::zeroed(stream, dst_bytes)?])
                }
            },
        })
    }

    /// Transposes `src` into `dst`, and waits for that. What `dst` holds outside the layout's
    /// elements is then unspecified.
    ///
    /// # Panics
    ///
    /// If the plan is for a GPU, and this was made for the CPU.
    pub fn run(&mut self, plan: &Plan, src: &[u8], dst: &mut [u8]) -> Result<(), Error> {
        self.convert(plan, src, dst, Scaling::default())
    }

    /// [`Offload::run`], with a conversion's scale and offset.
    pub fn convert(
        &mut self,
        plan: &Plan,
        src: &[u8],
        dst: &mut [u8],
        scaling: Scaling,
    ) -> Result<(), Error> {
        match plan {
            Plan::Cpu(plan, _) => Ok(plan.convert(src, dst, scaling)?),
            #[cfg(feature = "cuda")]
            Plan::Cuda(plan, stream) => {
                let [gpu_src, gpu_dst] = self.on_gpu.as_mut().expect("it was made for a GPU");
                gpu_src.copy_from(stream, src)?;
                let (scale, offset) = (Factor::Host(scaling.scale), Factor::Host(scaling.offset));
                plan.convert(stream, gpu_src, gpu_dst, scale, offset)?;
                Ok(gpu_dst.copy_to(stream, dst)?)
            }
        }
    }
}
