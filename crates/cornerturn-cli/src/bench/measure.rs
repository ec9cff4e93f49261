//! Timing one case against a copy: check the result, then alternate the two and take medians.

use std::hint::black_box;
use std::mem::MaybeUninit;
use std::time::{Duration, Instant};

use anyhow::Result;
use cornerturn::{InPlacePlan, Options, Plan};
use cornerturn_conformance::{Case, copy_on_threads};
use cornerturn_cuda::internal::Stopwatch;
use cornerturn_cuda::{Buffer, Stream};

/// Where allocators put large buffers: this far past a cache line.
const HOST_OFFSET: usize = 16;
/// A small CPU case is repeated until it has moved this much, to outlast the clock's noise.
const LEAST_TIMED_BYTES: usize = 8 << 20;

pub(super) struct Timing {
    pub(super) plan: String,
    pub(super) scratch_bytes: usize,
    pub(super) seconds: f64,
    pub(super) copy_seconds: f64,
}

impl Timing {
    /// `pair` times one copy and one transpose. Its first call is a warm-up.
    fn of(
        (plan, scratch_bytes): (String, usize),
        repeats: usize,
        mut pair: impl FnMut() -> Result<[Duration; 2]>,
    ) -> Result<Timing> {
        pair()?;
        let mut pairs = (0..repeats).map(|_| pair()).collect::<Result<Vec<_>>>()?;
        let mut median = |which: usize| {
            pairs.sort_by_key(|pair| pair[which]);
            pairs[repeats / 2][which].as_secs_f64()
        };
        Ok(Timing { plan, scratch_bytes, copy_seconds: median(0), seconds: median(1) })
    }
}

/// In place, it is the destination that is transposed, again and again, with scratch that is kept.
pub(super) fn on_cpu(
    case: Case,
    in_place: bool,
    options: Options,
    repeats: usize,
) -> Result<Timing> {
    let case = case.at(HOST_OFFSET, HOST_OFFSET);
    let plan = Plan::with_options(case.layout(), options)?;
    let within = in_place.then(|| InPlacePlan::with_options(case.layout(), options)).transpose()?;
    let described = within
        .as_ref()
        .map_or((plan.to_string(), 0), |plan| (plan.to_string(), plan.scratch_bytes()));
    let mut scratch = vec![MaybeUninit::new(0); described.1];
    let mut run = |src: &[u8], dst: &mut [u8]| match &within {
        Some(within) => within.run_with_scratch(dst, &mut scratch),
        None => plan.run(src, dst),
    };
    let (src, mut dst) = case.buffers()?;
    if in_place {
        case.fill_in_place(&mut dst);
    }
    run(&src, &mut dst)?;
    case.check(&dst)?;

    // Padding can make a packed source and destination differ a little.
    let bytes = src.len().min(dst.len());
    let calls = LEAST_TIMED_BYTES.div_ceil(src.len());
    let mut timing = Timing::of(described, repeats, || {
        let start = Instant::now();
        (0..calls).for_each(|_| {
            copy_on_threads(black_box(&src[..bytes]), black_box(&mut dst[..bytes]), plan.threads())
        });
        let between = Instant::now();
        (0..calls).try_for_each(|_| run(black_box(&src), black_box(&mut dst)))?;
        Ok([between - start, between.elapsed()])
    })?;
    timing.seconds /= calls as f64;
    timing.copy_seconds /= calls as f64;
    Ok(timing)
}

pub(super) fn on_gpu(
    case: &Case,
    in_place: bool,
    stream: &Stream,
    repeats: usize,
) -> Result<Timing> {
    let (device, layout) = (stream.device(), case.layout());
    let plan = cornerturn_cuda::Plan::new(device, layout)?;
    let within = in_place.then(|| cornerturn_cuda::InPlacePlan::new(device, layout)).transpose()?;
    let described = within
        .as_ref()
        .map_or((plan.to_string(), 0), |plan| (plan.to_string(), plan.scratch_bytes()));
    let mut scratch = Buffer::zeroed(stream, described.1)?;
    let mut run = |src: &Buffer<u8>, dst: &mut Buffer<u8>| match &within {
        Some(within) => within.run_with_scratch(stream, dst, &mut scratch),
        None => plan.run(stream, src, dst),
    };
    let (host_src, mut host_dst) = case.buffers()?;
    if in_place {
        case.fill_in_place(&mut host_dst);
    }
    let src = Buffer::from_slice(stream, &host_src)?;
    let mut dst = Buffer::from_slice(stream, &host_dst)?;
    run(&src, &mut dst)?;
    dst.copy_to(stream, &mut host_dst)?;
    case.check(&host_dst)?;

    let stopwatch = Stopwatch::new(stream)?;
    Timing::of(described, repeats, || {
        let copy = stopwatch.time_copy(&src, &mut dst)?;
        Ok([copy, stopwatch.time(|| run(&src, &mut dst))?])
    })
}
