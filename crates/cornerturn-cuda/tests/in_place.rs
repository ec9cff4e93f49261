//! The API for transposes in place, on the emulator: what it asks of the driver, and its failures.

use cornerturn::backend::Tuning::TinySegments;
use cornerturn::{Error as Invalid, Layout, Pitches, Side};
use cornerturn_cuda::backend::plan_in_place;
use cornerturn_cuda::{Buffer, Device, Error, InPlacePlan, Stream, transpose_in_place};
use cornerturn_emulator::{Activity, activity, fail_next, fail_next_wait};

fn stream_on(ordinal: usize) -> Stream {
    cornerturn_emulator::install();
    Stream::new(Device::open(ordinal).unwrap()).unwrap()
}

#[test]
fn a_planned_run_only_queues_work() {
    let stream = stream_on(0);
    let host: Vec<u32> = (0..300 * 300).collect();
    for (rows, cols, launches) in [(300, 300, 1), (450, 200, 2), (200, 450, 2)] {
        let layout = Layout::matrix(rows, cols, 4).unwrap();
        let plan = plan_in_place(stream.device(), &layout, TinySegments).unwrap();
        assert_eq!(plan.scratch_bytes() == 0, rows == cols);
        let mut data = Buffer::from_slice(&stream, &host).unwrap();
        let mut scratch = Buffer::zeroed(&stream, plan.scratch_bytes()).unwrap();

        let before = activity();
        plan.run_with_scratch(&stream, &mut data, &mut scratch).unwrap();
        let launches = before.launches + launches;
        assert_eq!(activity(), Activity { launches, last_stream: stream.as_raw(), ..before });
        let expected = (0..host.len()).map(|at| host[at % rows * cols + at / rows]);
        assert!(data.to_vec(&stream).unwrap().into_iter().eq(expected));
    }
}

#[test]
fn after_an_error_the_array_is_as_it_was() {
    let (stream, other) = (stream_on(0), stream_on(1));
    let (device, side) = (stream.device(), Side::Source);
    let host: Vec<u16> = (0..2 + 200 * 120).collect();
    let mut data = Buffer::from_slice(&stream, &host).unwrap();
    let plan = plan_in_place(device, &Layout::matrix(200, 120, 2).unwrap(), TinySegments).unwrap();
    let needed_bytes = plan.scratch_bytes();
    let room = |stream, bytes| Buffer::<u8>::zeroed(stream, bytes).unwrap();
    let invalid = |error| Err(Error::Invalid(error));

    let pitched = Layout::pitched(2, 3, 1, Pitches { src_bytes: 4, dst_bytes: 4 }).unwrap();
    assert_eq!(InPlacePlan::new(device, &pitched).map(drop), invalid(Invalid::NotContiguous));
    let too_small = Invalid::ScratchTooSmall { needed_bytes, actual_bytes: 9 };
    assert_eq!(
        plan.run_with_scratch(&stream, &mut data, &mut room(&stream, 9)),
        invalid(too_small)
    );
    let too_short = Invalid::BufferTooShort { side, needed_bytes: 48_000, actual_bytes: 9 };
    assert_eq!(
        plan.run_with_scratch(&stream, &mut room(&stream, 9), &mut room(&stream, needed_bytes)),
        invalid(too_short)
    );
    let wrong = Err(Error::WrongDevice { expected: 0, actual: 1 });
    assert_eq!(plan.run_with_scratch(&stream, &mut data, &mut room(&other, needed_bytes)), wrong);
    // SAFETY: both ranges are within `data`.
    let overlapping =
        unsafe { plan.run_raw(&stream, data.address(), data.address(), needed_bytes) };
    assert_eq!(overlapping, invalid(Invalid::ScratchOverlap));

    fail_next("cuMemAlloc_v2", 2);
    assert!(matches!(
        transpose_in_place(&stream, &mut data, 11, 2182),
        Err(Error::OutOfMemory { .. })
    ));

    // At an odd address the pass over bands needs a kernel that no other test here loads. It
    // must be loaded before anything is queued.
    let wide = plan_in_place(device, &Layout::matrix(120, 200, 2).unwrap(), TinySegments).unwrap();
    let scratch = room(&stream, wide.scratch_bytes());
    fail_next("cuModuleLoadData", 218);
    // SAFETY: the buffer has a byte to spare, and the scratch is large enough.
    let unloadable =
        unsafe { wide.run_raw(&stream, data.address() + 1, scratch.address(), scratch.len()) };
    assert!(matches!(unloadable, Err(Error::Driver { call: "cuModuleLoadData", .. })));

    assert_eq!((activity().launches, data.to_vec(&stream)), (0, Ok(host)));
}

#[test]
fn a_run_with_its_own_scratch_reports_a_fault_of_its_kernels() {
    let stream = stream_on(0);
    let layout = Layout::matrix(90, 70, 4).unwrap();
    let plan = plan_in_place(stream.device(), &layout, TinySegments).unwrap();
    let mut data = Buffer::from_slice(&stream, &[0u32; 90 * 70]).unwrap();
    fail_next_wait(700);
    assert!(matches!(plan.run(&stream, &mut data), Err(Error::Driver { code: 700, .. })));
}
