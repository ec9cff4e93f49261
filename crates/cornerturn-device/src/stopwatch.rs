//! Timing work on a device, and the plain copy that it is compared with.

use std::hint::black_box;
use std::time::Instant;

#[cfg(feature = "cuda")]
use crate::queue::Backend;
use crate::{Error, Mirror, Queue};

/// Small work on the CPU is repeated until it has moved this much, to outlast the clock's noise.
const LEAST_TIMED_BYTES: usize = 8 << 20;

/// Times the CPU by the clock, and a GPU with events and from a cold cache.
#[derive(Debug)]
pub struct Stopwatch<'q> {
    /// How many times the CPU repeats the work in one measurement.
    calls: u32,
    #[cfg(feature = "cuda")]
    on_gpu: Option<cornerturn_cuda::backend::Stopwatch<'q>>,
    queue: std::marker::PhantomData<&'q Queue>,
}

impl<'q> Stopwatch<'q> {
    /// For work that moves about this many bytes.
    pub fn new(queue: &'q Queue, work_bytes: usize) -> Result<Stopwatch<'q>, Error> {
        Ok(Stopwatch {
            calls: LEAST_TIMED_BYTES.div_ceil(work_bytes.max(1)) as u32,
            #[cfg(feature = "cuda")]
            on_gpu: match &queue.0 {
                Backend::Cpu => None,
                Backend::Cuda(stream) => Some(cornerturn_cuda::backend::Stopwatch::new(stream)?),
            },
            queue: std::marker::PhantomData,
        })
    }

    /// The seconds that the device spends on what one call of `work` puts on the queue.
    pub fn time(&self, mut work: impl FnMut() -> Result<(), Error>) -> Result<f64, Error> {
        #[cfg(feature = "cuda")]
        if let Some(stopwatch) = &self.on_gpu {
            let mut outcome = Ok(());
            let time = stopwatch.time(|| {
                outcome = work();
                Ok(())
            })?;
            return outcome.map(|()| time.as_secs_f64());
        }
        let start = Instant::now();
        (0..self.calls).try_for_each(|_| work())?;
        Ok(start.elapsed().as_secs_f64() / f64::from(self.calls))
    }

    /// The seconds of a plain copy of as much as both buffers hold: the driver's own on a GPU, and
    /// [`copy_on_threads`] on the CPU.
    pub fn time_copy(&self, src: &Mirror, dst: &mut Mirror, threads: usize) -> Result<f64, Error> {
        #[cfg(feature = "cuda")]
        if let (Some(stopwatch), Some(src), Some(dst)) = (&self.on_gpu, &src.copy, &mut dst.copy) {
            return Ok(stopwatch.time_copy(src, dst)?.as_secs_f64());
        }
        let bytes = src.host.len().min(dst.host.len());
        self.time(|| {
            copy_on_threads(
                black_box(&src.host[..bytes]),
                black_box(&mut dst.host[..bytes]),
                threads,
            );
            Ok(())
        })
    }
}

/// What a transpose on the CPU is compared with: `memcpy`, in one part for each thread.
pub fn copy_on_threads(src: &[u8], dst: &mut [u8], threads: usize) {
    let part = src.len().div_ceil(threads).max(1);
    let mut parts = src.chunks(part).zip(dst.chunks_mut(part));
    let Some((own_from, own_to)) = parts.next() else { return };
    if threads == 1 {
        return own_to.copy_from_slice(own_from);
    }
    rayon::in_place_scope(|scope| {
        parts.for_each(|(from, to)| scope.spawn(|_| to.copy_from_slice(from)));
        own_to.copy_from_slice(own_from);
    });
}
