//! Calls in and beside the capture of a CUDA graph.

use std::thread;

use cornerturn_cuda::backend::{Pinned, Stopwatch};
use cornerturn_cuda::{Buffer, Error, deinterleave, interleave, transpose_many};

use crate::raw::{Delay, Graph, follow, is_emulated, new_stream, take_turn};
use crate::work::{LEN, in_place, matrix, plan, turned, upload};

#[test]
fn a_graph_replays_plans_on_buffers_that_have_work_queued() {
    let _turn = take_turn();
    let (plan, stream, other) = (plan(), new_stream(), new_stream());
    let (mut src, mut dst) = (upload(&stream, 1), Buffer::zeroed(&stream, LEN).unwrap());
    let graph = Graph::capture(&stream, || plan.run(&stream, &src, &mut dst).unwrap());
    for seed in [2, 3] {
        src.copy_from(&other, &matrix(seed)).unwrap();
        graph.run(&stream);
        assert!(dst.to_vec(&other).unwrap() == turned(seed));
    }
    drop(graph);
    assert_eq!((src.free(), dst.free()), (Ok(()), Ok(())));
}

#[test]
fn a_graph_replays_calls_on_lists() {
    let _turn = take_turn();
    let (plan, stream) = (plan(), new_stream());
    let [mut left, right, mut first, mut second] = [1, 2, 3, 4].map(|seed| upload(&stream, seed));
    let mut joined = Buffer::zeroed(&stream, 2 * LEN).unwrap();
    let graph = Graph::capture(&stream, || {
        let arrays = [(plan.layout(), &left, &mut first), (plan.layout(), &right, &mut second)];
        transpose_many(&stream, arrays).unwrap();
        interleave(&stream, [&first, &second], &mut joined).unwrap();
        deinterleave(&stream, &joined, [&mut second, &mut first]).unwrap();
    });
    for seed in [5, 6] {
        left.copy_from(&stream, &matrix(seed)).unwrap();
        graph.run(&stream);
        assert!(first.to_vec(&stream).unwrap() == turned(2));
        assert!(second.to_vec(&stream).unwrap() == turned(seed));
    }
}

#[test]
fn a_capture_does_not_hide_the_work_before_it() {
    let _turn = take_turn();
    let (plan, first, captured, last) = (plan(), new_stream(), new_stream(), new_stream());
    let (src, mut dst) = (upload(&first, 1), upload(&first, 2));
    Delay::on(&first);
    plan.run(&first, &src, &mut dst).unwrap();
    Graph::capture(&captured, || plan.run(&captured, &src, &mut dst).unwrap());
    assert!(dst.to_vec(&last).unwrap() == turned(1));
}

#[test]
fn two_branches_of_a_graph_share_one_scratch() {
    let _turn = take_turn();
    let (plan, stream, branch) = (in_place(), new_stream(), new_stream());
    let (mut one, mut other) = (upload(&stream, 1), upload(&stream, 2));
    let mut scratch = Buffer::zeroed(&stream, plan.scratch_bytes()).unwrap();
    let graph = Graph::capture(&stream, || {
        follow(&branch, &stream);
        plan.run_with_scratch(&stream, &mut one, &mut scratch).unwrap();
        plan.run_with_scratch(&branch, &mut other, &mut scratch).unwrap();
        follow(&stream, &branch);
    });
    graph.run(&stream);
    assert!(one.to_vec(&stream).unwrap() == turned(1));
    assert!(other.to_vec(&stream).unwrap() == turned(2));
}

#[test]
fn buffers_come_and_go_beside_a_capture() {
    let _turn = take_turn();
    let (plan, within, captured, other) = (plan(), in_place(), new_stream(), new_stream());
    let (src, mut dst) = (upload(&captured, 1), upload(&captured, 2));
    let last_used_there = Buffer::<u8>::zeroed(&captured, 99).unwrap();
    let beside = || {
        let mut data = upload(&other, 3);
        within.run(&other, &mut data).unwrap();
        assert!(data.to_vec(&other).unwrap() == turned(3));
        drop((data, Pinned::zeroed(other.device(), 99).unwrap()));
        other.synchronize().unwrap();
    };
    let graph = Graph::capture(&captured, || {
        plan.run(&captured, &src, &mut dst).unwrap();
        drop(last_used_there);
        beside();
        thread::scope(|scope| drop(scope.spawn(beside)));
    });
    graph.run(&captured);
    assert!(dst.to_vec(&captured).unwrap() == turned(1));
}

#[test]
fn what_a_graph_cannot_capture_is_refused_and_the_capture_goes_on() {
    let _turn = take_turn();
    let (plan, within, stream) = (plan(), in_place(), new_stream());
    let (mut src, mut dst) = (upload(&stream, 1), upload(&stream, 2));
    let stopwatch = Stopwatch::new(&stream).unwrap();
    let graph = Graph::capture(&stream, || {
        let outcomes = [
            Buffer::<u8>::zeroed(&stream, 9).map(drop),
            src.copy_from(&stream, &matrix(3)),
            src.to_vec(&stream).map(drop),
            within.run(&stream, &mut src),
            stopwatch.time(|| Ok(())).map(drop),
            stream.synchronize(),
        ];
        assert_eq!(outcomes, [const { Err(Error::Capturing) }; 6]);
        plan.run(&stream, &src, &mut dst).unwrap();
    });
    graph.run(&stream);
    assert!(dst.to_vec(&stream).unwrap() == turned(1));
}

#[test]
fn a_buffer_keeps_few_events_however_often_it_is_captured() {
    let _turn = take_turn();
    let (plan, stream) = (plan(), new_stream());
    let (src, mut dst) = (upload(&stream, 1), upload(&stream, 2));
    let mut capture = || Graph::capture(&stream, || plan.run(&stream, &src, &mut dst).unwrap());
    (0..200).for_each(|_| drop(capture()));
    capture().run(&stream);
    assert!(!is_emulated() || cornerturn_emulator::live_events() < 100);
    assert!(dst.to_vec(&stream).unwrap() == turned(1));
}
