//! Where an array is, and running a layout there. Nothing here touches Python.

use std::ptr::with_exposed_provenance_mut;

use cornerturn::Layout;
use cornerturn::backend::Values;
use cornerturn_device::{Device, Error, Options, Queue};

/// The device that holds an array, and the stream that its framework is using there.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Place {
    pub(crate) device: Device,
    pub(crate) stream: usize,
}

impl Place {
    pub(crate) const HOST: Place = Place { device: Device::Cpu, stream: 0 };

    pub(crate) fn gpu(ordinal: usize, stream: usize) -> Place {
        Place { device: Device::Cuda(ordinal), stream }
    }

    /// The queue on which work is ordered with the framework's own.
    ///
    /// # Safety
    ///
    /// The stream belongs to its GPU's primary context and outlives the queue, which is used only
    /// to plan, and to run plans on the framework's memory.
    #[inline]
    pub(crate) unsafe fn queue(self) -> Result<Queue, Error> {
        // SAFETY: this function's contract is that of `on_stream`.
        unsafe { Queue::on_stream(self.device, with_exposed_provenance_mut(self.stream)) }
    }

    /// Transposes between the arrays whose first elements are at `src` and `dst`. On a GPU, the
    /// work is only queued.
    ///
    /// # Safety
    ///
    /// The stream is as for [`Place::queue`]. Both arrays and the values of any conversion are
    /// here, and are as [`cornerturn_device::Plan::convert`] needs.
    pub(crate) unsafe fn transpose(
        self,
        layout: &Layout,
        [src, dst]: [u64; 2],
        values: Option<[Values; 2]>,
        threads: usize,
    ) -> Result<(), Error> {
        let src = src - layout.src_origin_bytes() as u64;
        let dst = dst - layout.dst_origin_bytes() as u64;
        // SAFETY: the stream and the arrays are valid by this function's contract, and these are
        // the arrays' lowest addresses.
        unsafe {
            let queue = self.queue()?;
            let plan = queue.plan(layout, Options::threads(threads))?;
            values.map_or_else(|| plan.run(src, dst), |values| plan.convert(src, dst, values))
        }
    }
}
