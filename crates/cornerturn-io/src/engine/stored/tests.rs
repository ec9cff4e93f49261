//! Plans are run on the numbers of their elements, and on arrays far too large to run.

use std::collections::HashSet;
use std::num::NonZeroUsize;
use std::ops::Range;

use cornerturn::Side::{Destination, Source};
use cornerturn::backend::Permutation;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use super::{Place, Store, StoredPlan, StoredTranspose};

const ITEM_BYTES: usize = 2;
const MIB: usize = 1 << 20;

fn positive(number: usize) -> NonZeroUsize {
    number.try_into().unwrap()
}

fn store(chunk: Option<&[usize]>) -> Store {
    let chunk = chunk.map(|chunk| chunk.iter().copied().map(positive).collect());
    let item_bytes = positive(ITEM_BYTES);
    Store { item_bytes, chunk, shard: None, is_in_memory: false, is_serial: true }
}

/// Frames of 512x512 become the series of each pixel.
fn stack(frames: usize, src: Option<&[usize]>, dst: Option<&[usize]>) -> StoredTranspose {
    StoredTranspose {
        shape: vec![frames, 512, 512],
        axes: Permutation::new(vec![1, 2, 0], 3).unwrap(),
        src: store(src),
        dst: store(dst),
        memory_bytes: 256 * MIB,
        threads: positive(4),
    }
}

/// The row-major numbers of the elements of a box, within an array of this shape.
fn elements(ranges: &[Range<usize>], shape: &[usize]) -> Vec<usize> {
    ranges.iter().zip(shape).fold(vec![0], |outer, (range, &len)| {
        assert!(range.start < range.end && range.end <= len);
        outer.iter().flat_map(|at| range.clone().map(move |index| at * len + index)).collect()
    })
}

/// The same for the transpose of that box, in the transpose's order.
fn turned(ranges: &[Range<usize>], shape: &[usize], axes: &Permutation<Vec<usize>>) -> Vec<usize> {
    axes.iter().fold(vec![0], |outer, &axis| {
        let stride: usize = shape[axis + 1..].iter().product();
        let mut along: Vec<usize> = ranges[axis].clone().map(|index| index * stride).collect();
        if axes.reverses(axis) {
            along.reverse();
        }
        outer.iter().flat_map(|at| along.iter().map(move |offset| at + offset)).collect()
    })
}

fn assert_whole_chunks(ranges: &[Range<usize>], shape: &[usize], store: &Store) {
    for (axis, chunk) in store.chunk.iter().flatten().enumerate() {
        let is_cut = |at: usize| at % *chunk == 0 || at == shape[axis];
        assert!(is_cut(ranges[axis].start) && is_cut(ranges[axis].end), "{ranges:?}");
    }
}

/// Checks the result, and that each element is read once and written once, in whole chunks.
fn run(transpose: &StoredTranspose, plan: &StoredPlan) {
    let StoredTranspose { shape, axes, src, dst, memory_bytes, .. } = transpose;
    let dst_shape: Vec<usize> = axes.iter().map(|&axis| shape[axis]).collect();
    let len: usize = shape.iter().product();
    let (mut read, mut result) = (HashSet::new(), vec![None; len]);
    let mut temporary = vec![None; plan.temporary_bytes / ITEM_BYTES];
    for pass in &plan.passes {
        assert!(pass.slab_bytes() * pass.slabs_held() <= *memory_bytes);
        for index in 0..pass.slab_count() {
            let slab_shape = pass.slab_shape(index);
            let mut slab = vec![None; slab_shape.iter().product()];
            assert!(slab.len() * ITEM_BYTES <= pass.slab_bytes());
            for step in pass.steps(index, Source) {
                let to = elements(&step.in_slab, &slab_shape);
                let values: Vec<usize> = match step.place {
                    Place::Store(ranges) => {
                        assert_whole_chunks(&ranges, shape, src);
                        let values = elements(&ranges, shape);
                        assert!(values.iter().all(|&value| read.insert(value)));
                        values
                    }
                    Place::Temporary(offset) => {
                        let own = pass.temporary_range(index).unwrap();
                        assert!(own.start <= offset && offset + to.len() * ITEM_BYTES <= own.end);
                        let run = &mut temporary[offset / ITEM_BYTES..][..to.len()];
                        run.iter_mut().map(|value| Option::take(value).unwrap()).collect()
                    }
                };
                assert_eq!(values.len(), to.len());
                assert!(to.iter().zip(values).all(|(&at, it)| slab[at].replace(it).is_none()));
            }
            for step in pass.steps(index, Destination) {
                let (from, target, to) = match step.place {
                    Place::Store(ranges) => {
                        assert_whole_chunks(&ranges, &dst_shape, dst);
                        let from = turned(&step.in_slab, &slab_shape, axes);
                        (from, &mut result, elements(&ranges, &dst_shape))
                    }
                    Place::Temporary(offset) => {
                        let from = elements(&step.in_slab, &slab_shape);
                        let to = (offset / ITEM_BYTES..).take(from.len()).collect();
                        (from, &mut temporary, to)
                    }
                };
                for (from, to) in from.into_iter().zip(to) {
                    assert_eq!(target[to].replace(slab[from].unwrap()), None);
                }
            }
        }
    }
    let whole: Vec<_> = shape.iter().map(|&len| 0..len).collect();
    assert_eq!(result, turned(&whole, shape, axes).into_iter().map(Some).collect::<Vec<_>>());
}

fn transposes() -> impl Strategy<Value = StoredTranspose> {
    (0..=4usize).prop_flat_map(|rank| {
        let most = [1usize, 200, 50, 14, 7][rank];
        let chunk = || prop::option::weighted(0.8, prop::collection::vec(1..=most / 2 + 2, rank));
        let order = Just((0..rank).collect::<Vec<_>>());
        let axes = (order.clone().prop_shuffle(), prop::sample::subsequence(order.0, 0..=rank));
        let shape = prop::collection::vec(1..=most, rank);
        (shape, axes, chunk(), chunk(), 1..14u32, 1..6usize).prop_map(
            move |(shape, (order, flip), src, dst, memory_power, threads)| StoredTranspose {
                shape,
                axes: Permutation::new(order, rank).unwrap().with_flip(flip).unwrap(),
                src: store(src.as_deref()),
                dst: store(dst.as_deref()),
                memory_bytes: 3 << memory_power,
                threads: positive(threads),
            },
        )
    })
}

proptest! {
    #![proptest_config(Config {
        cases: 600, rng_seed: RngSeed::Fixed(20), failure_persistence: None, ..Config::default()
    })]

    #[test]
    fn every_chunk_is_moved_once_and_whole(mut transpose in transposes()) {
        if let Err(refusal) = StoredPlan::new(&transpose) {
            let text = refusal.to_string();
            let least = text.split_once("will do is ").unwrap().1.split_once(',').unwrap().0;
            transpose.memory_bytes = least.parse::<usize>().unwrap() - 1;
            prop_assert!(StoredPlan::new(&transpose).is_err());
            transpose.memory_bytes += 1;
        }
        run(&transpose, &StoredPlan::new(&transpose).unwrap());
    }
}

fn passes(transpose: &StoredTranspose) -> usize {
    StoredPlan::new(transpose).unwrap().passes.len()
}

#[test]
fn one_pass_is_taken_if_whole_chunks_of_both_sides_fit() {
    let (frame, series) = (Some(&[1, 512, 512][..]), |frames| [16, 16, frames]);
    assert_eq!(passes(&stack(4096, frame, Some(&series(4096)))), 2);
    assert_eq!(passes(&stack(4096, frame, Some(&series(512)))), 1);
    assert_eq!(passes(&stack(4096, frame, Some(&series(513)))), 2);

    // A flip moves the ragged chunk to the other end, where it may meet no cut of the source's.
    let flipped = |frames| StoredTranspose {
        axes: Permutation::new(vec![1, 2, 0], 3).unwrap().with_flip(vec![2]).unwrap(),
        ..stack(frames, Some(&[4, 512, 512]), Some(&series(6)))
    };
    assert_eq!([4096, 4097, 4098].map(|frames| passes(&flipped(frames))), [1, 2, 1]);
}

#[test]
fn short_runs_of_a_contiguous_file_cost_a_second_pass() {
    assert_eq!(passes(&stack(4096, None, None)), 1);
    let mut long = stack(1 << 20, None, Some(&[1, 1, 1 << 20]));
    assert_eq!(passes(&long), 2);
    long.src.is_in_memory = true;
    assert_eq!(passes(&long), 1);
}

#[test]
fn shards_are_read_whole_unless_that_takes_another_pass() {
    let piece_bytes = |shard: [usize; 3]| {
        let mut transpose = stack(4096, Some(&[1, 16, 16]), Some(&[16, 16, 4096]));
        transpose.src.shard = Some(shard.map(positive).into());
        let plan = StoredPlan::new(&transpose).unwrap();
        assert_eq!(plan.passes.len(), 1);
        plan.passes[0].piece_bytes(Source).unwrap()
    };
    assert_eq!(piece_bytes([4096, 32, 32]), 8 * MIB);
    assert!(piece_bytes([16, 512, 512]) < MIB);
}

#[test]
fn ten_times_the_frames_still_overlap_and_have_long_fragments() {
    for frames in [4096, 40960] {
        let plan = StoredPlan::new(&stack(frames, Some(&[1, 512, 512]), Some(&[16, 16, frames])));
        for pass in plan.unwrap().passes {
            assert_eq!(pass.slabs_held(), 2);
            let side = if pass.temporary_range(0).is_some() { Source } else { Destination };
            assert!(pass.slab_bytes() / pass.steps(0, side).count() >= 128 << 10);
        }
    }
}

#[test]
fn an_array_beyond_the_address_space_is_refused() {
    let error = StoredPlan::new(&stack(usize::MAX >> 19, None, None)).unwrap_err();
    assert!(error.to_string().contains("too large"));
}
