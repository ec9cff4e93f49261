//! Every safe use of a buffer across streams is ordered.

use std::thread;

use cornerturn_cuda::backend::Stopwatch;
use cornerturn_cuda::{Buffer, Stream};

use crate::raw::{Delay, is_emulated, legacy_stream, new_stream, per_thread_stream, take_turn};
use crate::work::{LEN, in_place, matrix, plan, plan_back, turned, upload};

/// Pairs of streams that CUDA does not order.
fn pairs() -> [(Stream, Stream); 5] {
    [
        (new_stream(), new_stream()),
        (legacy_stream(), new_stream()),
        (new_stream(), legacy_stream()),
        (per_thread_stream(), new_stream()),
        (new_stream(), per_thread_stream()),
    ]
}

#[test]
fn a_read_follows_a_write_and_the_host_does_not_wait() {
    let _turn = take_turn();
    for (first, second) in pairs() {
        let (plan, back) = (plan(), plan_back());
        let (src, mut middle, mut dst) = (upload(&first, 1), upload(&first, 2), upload(&first, 3));
        let waits = || is_emulated().then(|| cornerturn_emulator::activity().waits);
        let (waits_before, delay) = (waits(), Delay::on(&first));
        plan.run(&first, &src, &mut middle).unwrap();
        back.run(&second, &middle, &mut dst).unwrap();
        assert!(waits() == waits_before && delay.is_over() != Some(true));
        assert!(dst.to_vec(&second).unwrap() == matrix(1));
    }
}

#[test]
fn a_copy_to_the_host_follows_a_write() {
    let _turn = take_turn();
    for (first, second) in pairs() {
        let (plan, src, mut dst) = (plan(), upload(&first, 1), upload(&first, 2));
        Delay::on(&first);
        plan.run(&first, &src, &mut dst).unwrap();
        assert!(dst.to_vec(&second).unwrap() == turned(1));
    }
}

#[test]
fn a_write_follows_a_read() {
    let _turn = take_turn();
    for (first, second) in pairs() {
        let (plan, mut src, mut dst) = (plan(), upload(&first, 1), upload(&first, 2));
        Delay::on(&first);
        plan.run(&first, &src, &mut dst).unwrap();
        src.copy_from(&second, &matrix(3)).unwrap();
        assert!(dst.to_vec(&first).unwrap() == turned(1));
    }
}

#[test]
fn a_write_follows_the_zeros_of_a_new_buffer() {
    let _turn = take_turn();
    for (first, second) in pairs() {
        Delay::on(&first);
        let mut buffer = Buffer::zeroed(&first, LEN).unwrap();
        buffer.copy_from(&second, &matrix(1)).unwrap();
        assert!(buffer.to_vec(&first).unwrap() == matrix(1));
    }
}

#[test]
fn two_reads_overlap() {
    let _turn = take_turn();
    let (plan, first, second) = (plan(), new_stream(), new_stream());
    let (src, mut slow, mut quick) = (upload(&first, 1), upload(&first, 2), upload(&first, 3));
    let delay = Delay::on(&first);
    plan.run(&first, &src, &mut slow).unwrap();
    plan.run(&second, &src, &mut quick).unwrap();
    second.synchronize().unwrap();
    if let Some(is_over) = delay.is_over() {
        return assert!(!is_over);
    }
    // The emulator finds a race only if the second stream has not followed the first.
    // SAFETY: both buffers hold the layout, and the emulator does each piece of work at once.
    let race = unsafe { plan.run_raw(&second, src.address(), slow.address()) };
    assert!(race.is_err());
}

#[test]
fn two_streams_share_one_scratch() {
    let _turn = take_turn();
    for (first, second) in pairs() {
        let (plan, mut one, mut other) = (in_place(), upload(&first, 1), upload(&first, 2));
        let mut scratch = Buffer::from_slice(&first, &vec![0; plan.scratch_bytes()]).unwrap();
        let delay = Delay::on(&first);
        plan.run_with_scratch(&first, &mut one, &mut scratch).unwrap();
        plan.run_with_scratch(&second, &mut other, &mut scratch).unwrap();
        assert!(other.to_vec(&second).unwrap() == turned(2));
        assert_ne!(delay.is_over(), Some(false));
        assert!(one.to_vec(&first).unwrap() == turned(1));
    }
}

#[test]
fn a_borrowed_stream_may_be_destroyed_after_its_call() {
    let _turn = take_turn();
    let (plan, owner, second) = (plan(), new_stream(), new_stream());
    let (src, mut dst) = (upload(&second, 1), upload(&second, 2));
    Delay::on(&owner);
    // SAFETY: `owner` outlives the borrowed stream, which ends with the statement.
    plan.run(&unsafe { Stream::from_raw(owner.device(), owner.as_raw()) }, &src, &mut dst).unwrap();
    drop(owner);
    // A new stream may well get the same handle.
    assert!(dst.to_vec(&new_stream()).unwrap() == turned(1));
}

#[test]
fn a_write_follows_the_reads_of_several_threads() {
    let _turn = take_turn();
    // One handle, which is another stream on each thread.
    let (plan, main, shared) = (plan(), new_stream(), per_thread_stream());
    let mut src = upload(&main, 1);
    let mut results: Vec<_> = (0..12).map(|_| upload(&main, 2)).collect();
    thread::scope(|scope| {
        for (index, dst) in results.iter_mut().enumerate() {
            let (plan, src, shared) = (&plan, &src, &shared);
            scope.spawn(move || {
                let own = new_stream();
                let stream = if index % 4 == 0 { shared } else { &own };
                if index < 2 {
                    Delay::on(stream);
                }
                (0..3).for_each(|_| plan.run(stream, src, dst).unwrap());
            });
        }
    });
    src.copy_from(&main, &matrix(3)).unwrap();
    assert!(results.iter().all(|dst| dst.to_vec(&main).unwrap() == turned(1)));
}

#[test]
fn a_timed_copy_follows_a_write() {
    let _turn = take_turn();
    let (first, second) = (new_stream(), new_stream());
    let stopwatch = Stopwatch::new(&second).unwrap();
    let mut dst = Buffer::from_slice(&second, &[1u8; 99]).unwrap();
    stopwatch.time(|| Ok(())).unwrap();
    Delay::on(&first);
    let zeros = Buffer::zeroed(&first, 99).unwrap();
    stopwatch.time_copy(&zeros, &mut dst).unwrap();
    assert_eq!(dst.to_vec(&first).unwrap(), [0; 99]);
}

#[test]
fn a_buffer_is_not_freed_under_its_work() {
    let _turn = take_turn();
    let (plan, stream) = (plan(), new_stream());
    let (src, mut dst) = (upload(&stream, 1), upload(&stream, 2));
    let delay = Delay::on(&stream);
    plan.run(&stream, &src, &mut dst).unwrap();
    drop(src);
    assert!(delay.is_over().unwrap_or_else(|| cornerturn_emulator::activity().early_frees == 0));
    assert!(dst.to_vec(&stream).unwrap() == turned(1));
}

#[test]
fn dropping_a_buffer_does_not_wait_for_other_work() {
    let _turn = take_turn();
    let (plan, busy, stream) = (plan(), new_stream(), new_stream());
    let (src, mut slow, mut quick) = (upload(&busy, 1), upload(&busy, 2), upload(&busy, 3));
    let delay = Delay::on(&busy);
    plan.run(&busy, &src, &mut slow).unwrap();
    plan.run(&stream, &src, &mut quick).unwrap();
    drop(quick);
    if let Some(is_over) = delay.is_over() {
        return assert!(!is_over);
    }
    // The emulator finds a race only if the host has not waited for the busy stream.
    // SAFETY: both buffers hold the layout, and the emulator does each piece of work at once.
    assert!(unsafe { plan.run_raw(&stream, src.address(), slow.address()) }.is_err());
}

#[test]
fn dropping_a_buffer_waits_for_work_that_was_given_its_address() {
    let _turn = take_turn();
    let (plan, stream) = (plan(), new_stream());
    let (src, dst) = (upload(&stream, 1), upload(&stream, 2));
    let delay = Delay::on(&stream);
    // SAFETY: both buffers hold the layout, and dropping either waits for the GPU.
    unsafe { plan.run_raw(&stream, src.address(), dst.address()) }.unwrap();
    drop(src);
    assert!(delay.is_over().unwrap_or_else(|| cornerturn_emulator::activity().early_frees == 0));
    assert!(dst.to_vec(&stream).unwrap() == turned(1));
}
