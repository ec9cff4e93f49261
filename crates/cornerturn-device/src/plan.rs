//! Planning a layout for a queue, and running it on addresses in that device's memory.
//!
//! An address is a `u64` on every device. On the CPU it is a pointer whose provenance was exposed.

use std::borrow::Cow;
use std::fmt;
use std::marker::PhantomData;
use std::ptr::with_exposed_provenance_mut;

use cornerturn::backend::{Tuning, Values};
use cornerturn::{Layout, Level, Scaling};
#[cfg(feature = "cuda")]
use cornerturn_cuda::Stream;

use crate::queue::Backend;
use crate::{Error, Queue};

/// Choices for a plan. None changes the result, and a device ignores those that it has no use for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Options {
    /// The most CPU threads; 0 for no limit.
    pub threads: usize,
    /// The CPU's instruction set; by default the best.
    pub level: Option<Level>,
    /// The sizes at which the planner changes kernels.
    pub tuning: Tuning,
}

impl Options {
    /// The default options, on at most this many CPU threads.
    pub fn threads(threads: usize) -> Options {
        Options { threads, ..Options::default() }
    }

    /// The same choices, for calling the CPU back end itself.
    #[inline]
    pub(crate) fn for_cpu(self) -> cornerturn::Options {
        let options = self.tuning.options().threads(self.threads);
        self.level.map_or(options, |level| options.level(level))
    }
}

/// A transpose into a second buffer, ready to run on its queue.
#[derive(Debug)]
pub enum Plan<'q> {
    /// For the CPU.
    Cpu(cornerturn::Plan, PhantomData<&'q Queue>),
    /// For a stream of an NVIDIA GPU.
    #[cfg(feature = "cuda")]
    Cuda(cornerturn_cuda::Plan, &'q Stream),
}

/// A transpose in place, ready to run on its queue.
#[derive(Debug)]
pub enum InPlacePlan<'q> {
    /// For the CPU.
    Cpu(cornerturn::InPlacePlan, PhantomData<&'q Queue>),
    /// For a stream of an NVIDIA GPU.
    #[cfg(feature = "cuda")]
    Cuda(cornerturn_cuda::InPlacePlan, &'q Stream),
}

impl Queue {
    /// Plans a transpose into a second buffer.
    #[inline]
    pub fn plan(&self, layout: &Layout, options: Options) -> Result<Plan<'_>, Error> {
        Ok(match &self.0 {
            Backend::Cpu => {
                Plan::Cpu(cornerturn::Plan::with_options(layout, options.for_cpu())?, PhantomData)
            }
            #[cfg(feature = "cuda")]
            Backend::Cuda(stream) => {
                Plan::Cuda(cornerturn_cuda::Plan::new(stream.device(), layout)?, stream)
            }
        })
    }

    /// Plans a transpose in place.
    pub fn plan_in_place(
        &self,
        layout: &Layout,
        options: Options,
    ) -> Result<InPlacePlan<'_>, Error> {
        Ok(match &self.0 {
            Backend::Cpu => {
                let plan = cornerturn::InPlacePlan::with_options(layout, options.for_cpu())?;
                InPlacePlan::Cpu(plan, PhantomData)
            }
            #[cfg(feature = "cuda")]
            Backend::Cuda(stream) => {
                let (gpu, tuning) = (stream.device(), options.tuning);
                let plan = cornerturn_cuda::backend::plan_in_place(gpu, layout, tuning)?;
                InPlacePlan::Cuda(plan, stream)
            }
        })
    }
}

impl Plan<'_> {
    /// What was planned.
    pub fn layout(&self) -> &Layout {
        match self {
            Plan::Cpu(plan, _) => plan.layout(),
            #[cfg(feature = "cuda")]
            Plan::Cuda(plan, _) => plan.layout(),
        }
    }

    /// The number of the host's threads that take part.
    pub fn threads(&self) -> usize {
        match self {
            Plan::Cpu(plan, _) => plan.threads(),
            #[cfg(feature = "cuda")]
            Plan::Cuda(..) => 1,
        }
    }

    /// Transposes between the arrays whose lowest addresses are `src` and `dst`.
    ///
    /// # Safety
    ///
    /// The [`Layout::src_bytes`] from `src` and the [`Layout::dst_bytes`] from `dst` each lie in
    /// one allocation of the device. The source's elements are initialised, and the destination's
    /// are writable. Until the work is done they stay so, nothing else writes the elements of
    /// either, and nothing reads the destination's.
    #[inline]
    pub unsafe fn run(&self, src: u64, dst: u64) -> Result<(), Error> {
        // SAFETY: this function's contract is that of both back ends.
        unsafe {
            match self {
                Plan::Cpu(plan, _) => Ok(plan.run_raw(pointer(src), pointer(dst))?),
                #[cfg(feature = "cuda")]
                Plan::Cuda(plan, stream) => Ok(plan.run_raw(stream, src, dst)?),
            }
        }
    }

    /// [`Plan::run`], with a conversion's scale and offset.
    ///
    /// # Safety
    ///
    /// As for [`Plan::run`]. Values on the device are readable, and on a GPU aligned. Until the work
    /// is done they stay so, and nothing writes them.
    pub unsafe fn convert(&self, src: u64, dst: u64, values: [Values; 2]) -> Result<(), Error> {
        // SAFETY: this function's contract is that of both back ends, and the CPU is its own device.
        unsafe {
            match self {
                Plan::Cpu(plan, _) => {
                    let [scale, offset] = values.map(|values| read_on_host(values));
                    let scaling = Scaling { scale: &scale, offset: &offset };
                    Ok(plan.convert_raw(pointer(src), pointer(dst), scaling)?)
                }
                #[cfg(feature = "cuda")]
                Plan::Cuda(plan, stream) => {
                    Ok(cornerturn_cuda::backend::convert_raw(plan, stream, [src, dst], values)?)
                }
            }
        }
    }
}

/// # Safety
///
/// Values on the device are readable memory of the host.
unsafe fn read_on_host(values: Values<'_>) -> Cow<'_, [f64]> {
    let (first, len, is_f64) = match values {
        Values::Host(values) => return Cow::Borrowed(values),
        Values::Device { address, len, is_f64 } => (pointer(address), len, is_f64),
    };
    // SAFETY: there are `len` readable values of that type from `first`.
    let read = |index| unsafe {
        match is_f64 {
            true => first.cast::<f64>().add(index).read_unaligned(),
            false => exactly(first.cast::<u32>().add(index).read_unaligned()),
        }
    };
    (0..len).map(read).collect()
}

/// The `f32` with these bits. A cast would give 0 for a subnormal one on a thread that flushes them.
fn exactly(bits: u32) -> f64 {
    const SIGN: u32 = 1 << 31;
    if bits & !SIGN >= f32::MIN_POSITIVE.to_bits() {
        return f32::from_bits(bits).into();
    }
    let magnitude = f64::from(bits & !SIGN) * 2f64.powi(-149);
    if bits & SIGN == 0 { magnitude } else { -magnitude }
}

impl InPlacePlan<'_> {
    /// The device's memory that a run needs beside the array, at any alignment.
    pub fn scratch_bytes(&self) -> usize {
        match self {
            InPlacePlan::Cpu(plan, _) => plan.scratch_bytes(),
            #[cfg(feature = "cuda")]
            InPlacePlan::Cuda(plan, _) => plan.scratch_bytes(),
        }
    }

    /// Transposes the array whose lowest address is `data`.
    ///
    /// # Safety
    ///
    /// The [`Layout::src_bytes`] from `data` and the `scratch_bytes` from `scratch` each lie in one
    /// writable allocation of the device, and the array's elements are initialised. Until the work
    /// is done they stay so, and nothing else touches the elements or the scratch.
    pub unsafe fn run(&self, data: u64, scratch: u64, scratch_bytes: usize) -> Result<(), Error> {
        // SAFETY: this function's contract is that of both back ends.
        unsafe {
            match self {
                InPlacePlan::Cpu(plan, _) => {
                    Ok(plan.run_raw(pointer(data), pointer(scratch), scratch_bytes)?)
                }
                #[cfg(feature = "cuda")]
                InPlacePlan::Cuda(plan, stream) => {
                    Ok(plan.run_raw(stream, data, scratch, scratch_bytes)?)
                }
            }
        }
    }
}

/// The scratch that any GPU needs to run a layout in place. It takes no GPU to tell.
pub fn gpu_scratch_bytes(layout: &Layout) -> Result<usize, Error> {
    #[cfg(feature = "cuda")]
    return Ok(cornerturn_cuda::InPlacePlan::scratch_bytes_for(layout)?);
    #[cfg(not(feature = "cuda"))]
    Err(Error::BuiltWithoutCuda)
}

fn pointer(host_address: u64) -> *mut u8 {
    with_exposed_provenance_mut(host_address as usize)
}

impl fmt::Display for Plan<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Plan::Cpu(plan, _) => plan.fmt(f),
            #[cfg(feature = "cuda")]
            Plan::Cuda(plan, _) => plan.fmt(f),
        }
    }
}

impl fmt::Display for InPlacePlan<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            InPlacePlan::Cpu(plan, _) => plan.fmt(f),
            #[cfg(feature = "cuda")]
            InPlacePlan::Cuda(plan, _) => plan.fmt(f),
        }
    }
}
