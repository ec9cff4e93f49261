//! Timing one case against a copy: check the result, then alternate the two and take medians.

use std::hint::black_box;
use std::time::{Duration, Instant};

use anyhow::Result;
use cornerturn::conformance::{Case, copy_on_threads};
use cornerturn::{Options, Plan};
use cornerturn_cuda::internal::Stopwatch;
use cornerturn_cuda::{Buffer, Stream};

/// Where allocators put large buffers: this far past a cache line.
const HOST_OFFSET: usize = 16;
/// A small CPU case is repeated until it has moved this much, to outlast the clock's noise.
const LEAST_TIMED_BYTES: usize = 8 << 20;

pub(super) struct Timing {
    pub(super) plan: String,
    pub(super) seconds: f64,
    pub(super) copy_seconds: f64,
}

impl Timing {
    /// `pair` times one copy and one transpose. Its first call is a warm-up.
    fn of(
        plan: String,
        repeats: usize,
        mut pair: impl FnMut() -> Result<[Duration; 2]>,
    ) -> Result<Timing> {
        pair()?;
        let mut pairs = (0..repeats).map(|_| pair()).collect::<Result<Vec<_>>>()?;
        let mut median = |which: usize| {
            pairs.sort_by_key(|pair| pair[which]);
            pairs[repeats / 2][which].as_secs_f64()
        };
        Ok(Timing { plan, copy_seconds: median(0), seconds: median(1) })
    }
}

pub(super) fn on_cpu(case: Case, options: Options, repeats: usize) -> Result<Timing> {
    let case = case.at(HOST_OFFSET, HOST_OFFSET);
    let plan = Plan::with_options(case.layout(), options)?;
    let (src, mut dst) = case.buffers()?;
    plan.run(&src, &mut dst)?;
    case.check(&dst)?;

    // Padding can make a packed source and destination differ a little.
    let bytes = src.len().min(dst.len());
    let calls = LEAST_TIMED_BYTES.div_ceil(src.len());
    let mut timing = Timing::of(plan.to_string(), repeats, || {
        let start = Instant::now();
        (0..calls).for_each(|_| {
            copy_on_threads(black_box(&src[..bytes]), black_box(&mut dst[..bytes]), plan.threads())
        });
        let between = Instant::now();
        (0..calls).try_for_each(|_| plan.run(black_box(&src), black_box(&mut dst)))?;
        Ok([between - start, between.elapsed()])
    })?;
    timing.seconds /= calls as f64;
    timing.copy_seconds /= calls as f64;
    Ok(timing)
}

pub(super) fn on_gpu(case: &Case, stream: &Stream, repeats: usize) -> Result<Timing> {
    let plan = cornerturn_cuda::Plan::new(stream.device(), case.layout())?;
    let (host_src, mut host_dst) = case.buffers()?;
    let src = Buffer::from_slice(stream, &host_src)?;
    let mut dst = Buffer::from_slice(stream, &host_dst)?;
    plan.run(stream, &src, &mut dst)?;
    dst.copy_to(stream, &mut host_dst)?;
    case.check(&host_dst)?;

    let stopwatch = Stopwatch::new(stream)?;
    Timing::of(plan.to_string(), repeats, || {
        let copy = stopwatch.time_copy(&src, &mut dst)?;
        Ok([copy, stopwatch.time(|| plan.run(stream, &src, &mut dst))?])
    })
}
