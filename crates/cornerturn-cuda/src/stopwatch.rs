//! Timing work on a GPU, for the benchmarks.

use std::time::Duration;

use crate::buffer::Buffer;
use crate::driver::Event;
use crate::error::Error;
use crate::history::in_order;
use crate::launch::{Launch, Operation};
use crate::stream::Stream;

/// Times work on a stream with events, from a cold and clean L2 cache.
#[derive(Debug)]
pub struct Stopwatch<'a> {
    stream: &'a Stream,
    zeros: Buffer<u8>,
    start: Event,
    stop: Event,
}

impl<'a> Stopwatch<'a> {
    /// Allocates the buffer that evicts the cache, of at least four times its size.
    pub fn new(stream: &'a Stream) -> Result<Self, Error> {
        let bytes = (4 * stream.device().hardware().l2_bytes).next_power_of_two().max(1 << 20);
        let zeros = Buffer::zeroed(stream, bytes)?;
        let driver = stream.device().enter()?;
        let (start, stop) = (Event::for_timing(&driver)?, Event::for_timing(&driver)?);
        Ok(Stopwatch { stream, zeros, start, stop })
    }

    /// The time that the GPU spends on what `queue` puts on the stream.
    pub fn time(&self, queue: impl FnOnce() -> Result<(), Error>) -> Result<Duration, Error> {
        let stream = self.stream.enter_to_wait()?;
        // The eviction also keeps the GPU busy while the rest is queued, so that the host's time is
        // not counted.
        let evict = Launch::evict(self.zeros.claimed_address(), self.zeros.len() as u32);
        // SAFETY: the kernel stays within `zeros`, and only reads it, because nothing ever makes
        // it other than zero.
        unsafe { self.stream.queue(&[Operation::Launch(evict)], &[self.zeros.read()]) }?;
        stream.record(&self.start)?;
        queue()?;
        stream.record(&self.stop)?;
        stream.synchronize()?;
        self.stop.since(&self.start, &stream)
    }

    /// The time of the driver's own copy of as much as both buffers hold.
    pub fn time_copy(&self, src: &Buffer<u8>, dst: &mut Buffer<u8>) -> Result<Duration, Error> {
        self.stream.device().require(src.device())?;
        self.stream.device().require(dst.device())?;
        let bytes = src.len().min(dst.len());
        let copy =
            [Operation::Copy { src: src.claimed_address(), dst: dst.claimed_address(), bytes }];
        // Ordering the buffers is no part of the copy, so it is done outside the measurement.
        let (stream, mut time) = (self.stream.enter_to_wait()?, Duration::ZERO);
        in_order(&stream, &[src.read(), dst.write()], || {
            // SAFETY: both buffers hold `bytes`, and `in_order` has claimed them for this work.
            time = self.time(|| unsafe { self.stream.queue(&copy, &[]) })?;
            Ok(())
        })?;
        Ok(time)
    }
}
