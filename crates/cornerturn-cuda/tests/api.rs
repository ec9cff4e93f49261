//! The public API on the emulator: what it asks of the driver, bad input, and driver failures.

use std::panic::{RefUnwindSafe, UnwindSafe};

use cornerturn::Side::{Destination, Source};
use cornerturn::{Error as Invalid, Layout};
use cornerturn_cuda::backend::Stopwatch;
use cornerturn_cuda::{Buffer, Device, Error, InPlacePlan, Plan, Stream, transpose};
use cornerturn_emulator::{Activity, activity, fail_next, fail_next_wait, live_events};

/// Any private field could take one of these away, and so break a caller.
const _: () = {
    const fn shareable<T: std::fmt::Debug + Send + Sync + Unpin + UnwindSafe + RefUnwindSafe>() {}
    shareable::<(Device, Stream, Buffer<f32>, Plan, InPlacePlan, Error)>();
};

fn stream_on(ordinal: usize) -> Stream {
    cornerturn_emulator::install();
    Stream::new(Device::open(ordinal).unwrap()).unwrap()
}

fn turned<T: bytemuck::Pod>(host: &[T], rows: usize, cols: usize) -> Result<Vec<T>, Error> {
    let stream = Stream::new(Device::open(0)?)?;
    let src = Buffer::from_slice(&stream, host)?;
    let mut dst = Buffer::zeroed(&stream, host.len())?;
    transpose(&stream, &src, &mut dst, rows, cols)?;
    dst.to_vec(&stream)
}

#[test]
fn known_answers() {
    cornerturn_emulator::install();
    assert_eq!(turned(&[1, 2, 3, 4, 5, 6], 2, 3).unwrap(), [1, 4, 2, 5, 3, 6]);
    assert_eq!(turned(&[1, 0, 2, 0, 3, 0, 4, 0, 5], 3, 3).unwrap(), [1, 0, 4, 0, 3, 0, 2, 0, 5]);
    assert_eq!(turned::<f32>(&[], 0, 5).unwrap(), []);

    let special = [0x7F80_0001, 0xFFA5_5A5A, 0x8000_0000, 0x0000_0001];
    let floats = turned(&special.map(f32::from_bits).repeat(256), 32, 32).unwrap();
    let expected = (0..1024).map(|index| special[index / 32 % 4]);
    assert!(floats.into_iter().map(f32::to_bits).eq(expected));
}

#[test]
fn a_planned_run_is_one_launch_on_the_callers_stream() {
    let theirs = stream_on(0);
    // SAFETY: `theirs` outlives the borrowed stream.
    let stream = unsafe { Stream::from_raw(theirs.device(), theirs.as_raw()) };
    let plan = Plan::new(stream.device(), &Layout::matrix(70, 90, 4).unwrap()).unwrap();
    let src = Buffer::<f32>::zeroed(&stream, 70 * 90).unwrap();
    let mut dst = Buffer::zeroed(&stream, 70 * 90).unwrap();

    let before = activity();
    fail_next("cuModuleLoadData", 999);
    plan.run(&stream, &src, &mut dst).unwrap();
    drop(stream);
    let launches = before.launches + 1;
    assert_eq!(activity(), Activity { launches, last_stream: theirs.as_raw(), ..before });
    assert_eq!(before.context_depth, 0);
}

#[test]
fn bad_requests_launch_nothing() {
    let stream = stream_on(0);
    let src = Buffer::from_slice(&stream, &[1u8; 6]).unwrap();
    let mut dst = Buffer::from_slice(&stream, &[9u8; 5]).unwrap();
    let plan = Plan::new(stream.device(), &Layout::matrix(2, 3, 1).unwrap()).unwrap();
    let invalid = |error| Err(Error::Invalid(error));

    let side = usize::MAX / 2 + 2;
    assert_eq!(
        transpose(&stream, &src, &mut dst, side, side),
        invalid(Invalid::SizeOverflow { side: Source })
    );
    assert_eq!(
        transpose(&stream, &src, &mut dst, 2, 3),
        invalid(Invalid::WrongLength { side: Destination, needed_len: 6, actual_len: 5 })
    );
    assert_eq!(
        plan.run(&stream, &src, &mut dst),
        invalid(Invalid::BufferTooShort { side: Destination, needed_bytes: 6, actual_bytes: 5 })
    );
    // SAFETY: both ranges are `src`.
    let overlapping = unsafe { plan.run_raw(&stream, src.address(), src.address()) };
    assert_eq!(overlapping, invalid(Invalid::Overlap));
    assert_eq!(
        dst.copy_from(&stream, &[0; 4]),
        Err(Error::CopyLength { host_len: 4, device_len: 5 })
    );

    assert_eq!(activity().launches, 0);
    assert_eq!((src.to_vec(&stream), dst.to_vec(&stream)), (Ok(vec![1; 6]), Ok(vec![9; 5])));
}

#[test]
fn devices_are_not_mixed() {
    let (first, second) = (stream_on(0), stream_on(1));
    let buffer = |stream| Buffer::<u8>::zeroed(stream, 6).unwrap();
    let plan = Plan::new(first.device(), &Layout::matrix(2, 3, 1).unwrap()).unwrap();
    let wrong = |expected, actual| Err(Error::WrongDevice { expected, actual });

    assert_eq!(plan.run(&first, &buffer(&second), &mut buffer(&first)), wrong(0, 1));
    assert_eq!(plan.run(&first, &buffer(&first), &mut buffer(&second)), wrong(0, 1));
    assert_eq!(plan.run(&second, &buffer(&second), &mut buffer(&second)), wrong(1, 0));
    assert_eq!(buffer(&first).copy_to(&second, &mut [0; 6]), wrong(1, 0));
    let stopwatch = Stopwatch::new(&first).unwrap();
    assert_eq!(stopwatch.time_copy(&buffer(&second), &mut buffer(&first)).map(drop), wrong(0, 1));
    assert_eq!(Device::open(2), Err(Error::NoDevice { ordinal: 2, count: 2 }));
}

#[test]
fn running_out_of_memory_says_how_much() {
    let stream = stream_on(0);
    for len in [1 << 40, usize::MAX] {
        let error = Buffer::<u32>::zeroed(&stream, len).unwrap_err();
        assert!(
            matches!(error, Error::OutOfMemory { bytes, .. } if bytes == len.saturating_mul(4))
        );
    }
}

#[test]
fn each_driver_failure_is_reported_and_leaks_nothing() {
    cornerturn_emulator::install();
    // No other test here uses 16-byte elements, so their module is not loaded yet.
    let host = vec![[7u8; 16]; 64];
    for call in [
        "cuModuleLoadData",
        "cuModuleGetFunction",
        "cuCtxPushCurrent_v2",
        "cuThreadExchangeStreamCaptureMode",
        "cuStreamCreate",
        "cuStreamGetCaptureInfo",
        "cuStreamWaitEvent",
        "cuEventCreate",
        "cuEventRecord",
        "cuMemAlloc_v2",
        "cuMemcpyHtoDAsync_v2",
        "cuMemsetD8Async",
        "cuLaunchKernel",
        "cuMemcpyDtoHAsync_v2",
        "cuStreamSynchronize",
    ] {
        // A code from some future driver.
        fail_next(call, 12345);
        let error = turned(&host, 8, 8).unwrap_err();
        assert_eq!(error.to_string(), format!("{call} failed: unknown error (CUDA error 12345)"));
        let Activity { live_handles, context_depth, early_frees, .. } = activity();
        assert_eq!([live_handles, live_events(), context_depth, early_frees], [0; 4], "{call}");
    }
    assert_eq!(turned(&host, 8, 8), Ok(host));
}

#[test]
fn a_fault_that_only_a_free_sees_is_reported() {
    let (stream, elsewhere) = (stream_on(0), stream_on(1));
    let busy = || Buffer::<u8>::zeroed(&stream, 6).unwrap();
    let is_fault = |outcome| matches!(outcome, Err(Error::Driver { code: 700, .. }));

    let buffer = busy();
    fail_next_wait(700);
    assert!(is_fault(buffer.free()));
    assert_eq!(stream.synchronize(), Ok(()));

    // After a drop, the next call on that GPU reports it, once. A wait still waits.
    let buffer = busy();
    fail_next_wait(700);
    drop(buffer);
    assert_eq!(elsewhere.synchronize(), Ok(()));
    let waits = activity().waits;
    assert!(is_fault(stream.synchronize()));
    assert_eq!((activity().waits, stream.synchronize()), (waits + 1, Ok(())));

    let (buffer, src, mut dst) = (busy(), busy(), busy());
    fail_next("cuMemFreeAsync", 700);
    drop(buffer);
    assert!(is_fault(transpose(&stream, &src, &mut dst, 2, 3)));
    assert_eq!(transpose(&stream, &src, &mut dst, 2, 3), Ok(()));
}

#[test]
fn a_buffer_that_is_only_read_keeps_few_events() {
    let stream = stream_on(0);
    let src = Buffer::from_slice(&stream, &[1u8; 6]).unwrap();
    let mut dst = Buffer::zeroed(&stream, 6).unwrap();
    (0..100).for_each(|_| transpose(&stream, &src, &mut dst, 2, 3).unwrap());
    assert!(live_events() <= 2, "{} after reads on one stream", live_events());

    let streams: Vec<Stream> = (0..100).map(|_| stream_on(0)).collect();
    streams.iter().for_each(|stream| drop(src.to_vec(stream).unwrap()));
    assert!(live_events() <= 10, "{} after reads on many", live_events());
}
