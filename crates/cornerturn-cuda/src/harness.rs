//! Timing work on a GPU, for the benchmarks.

use std::ptr;
use std::time::Duration;

use cornerturn::backend::in_place::Limits;

use crate::driver::Handle;
use crate::launch::{Launch, Operation};
use crate::{Buffer, Error, Stream, tuning};

/// The sizes of a transpose in place: those in use, and tiny ones that make small matrices take
/// both passes.
pub const IN_PLACE_PATHS: [(&str, Limits); 2] =
    [("as tuned", tuning::IN_PLACE), ("tiny blocks", Limits::TINY)];

/// Times work on a stream with events, from a cold and clean L2 cache.
#[derive(Debug)]
pub struct Stopwatch<'a> {
    stream: &'a Stream,
    zeros: Buffer<u8>,
    start: Event<'a>,
    stop: Event<'a>,
}

impl<'a> Stopwatch<'a> {
    /// Allocates the buffer that evicts the cache, of at least four times its size.
    pub fn new(stream: &'a Stream) -> Result<Self, Error> {
        let bytes = (4 * stream.device().hardware().l2_bytes).next_power_of_two().max(1 << 20);
        let zeros = Buffer::zeroed(stream, bytes)?;
        Ok(Stopwatch { stream, zeros, start: Event::new(stream)?, stop: Event::new(stream)? })
    }

    /// The time that the GPU spends on what `queue` puts on the stream.
    pub fn time(&self, queue: impl FnOnce() -> Result<(), Error>) -> Result<Duration, Error> {
        let driver = self.stream.device().enter()?;
        let (stream, mut milliseconds) = (self.stream.as_raw(), 0.0);
        let evict = Launch::evict(self.zeros.address(), self.zeros.len() as u32);
        // SAFETY: the eviction reads within `zeros`, and the events and the stream are alive. It
        // also keeps the GPU busy while the rest is queued, so the host's time is not counted.
        unsafe {
            self.stream.queue(&Operation::Launch(evict))?;
            driver.cuEventRecord(self.start.raw, stream)?;
            queue()?;
            driver.cuEventRecord(self.stop.raw, stream)?;
            driver.cuStreamSynchronize(stream)?;
            driver.cuEventElapsedTime(&mut milliseconds, self.start.raw, self.stop.raw)?;
        }
        Ok(Duration::from_secs_f32(milliseconds.max(0.0) / 1e3))
    }

    /// The time of the driver's own copy of as much as both buffers hold.
    pub fn time_copy(&self, src: &Buffer<u8>, dst: &mut Buffer<u8>) -> Result<Duration, Error> {
        let copy = Operation::Copy {
            src: src.address(),
            dst: dst.address(),
            bytes: src.len().min(dst.len()),
        };
        // SAFETY: both buffers hold this much.
        self.time(|| unsafe { self.stream.queue(&copy) })
    }
}

#[derive(Debug)]
struct Event<'a> {
    stream: &'a Stream,
    raw: Handle,
}

impl<'a> Event<'a> {
    fn new(stream: &'a Stream) -> Result<Self, Error> {
        let driver = stream.device().enter()?;
        let mut raw = ptr::null_mut();
        // SAFETY: the call writes only to `raw`.
        unsafe { driver.cuEventCreate(&mut raw, 0) }?;
        Ok(Event { stream, raw })
    }
}

impl Drop for Event<'_> {
    fn drop(&mut self) {
        if let Ok(driver) = self.stream.device().enter() {
            // SAFETY: the event is ours.
            _ = unsafe { driver.cuEventDestroy_v2(self.raw) };
        }
    }
}
