//! Every kind of plan against an element-at-a-time reference, with budgets of a few bytes.

use std::path::Path;

use cornerturn::{BitOrder, Packing};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;
use crate::job::Axes;
use crate::options::Options;
use crate::progress::Progress;

const OFFSET_BYTES: usize = 3;

fn reference(array: &Array, src: &[u8]) -> Vec<u8> {
    let (shape, rank) = (&array.shape, array.shape.len());
    let layout = array.layout().unwrap();
    let mut dst = vec![0; layout.dst_bytes()];
    let src_order: Vec<usize> = match array.order {
        Order::C => (0..rank).collect(),
        Order::Fortran => (0..rank).rev().collect(),
    };
    for mut count in 0..shape.iter().product() {
        let mut index = vec![0; rank];
        for (index, len) in index.iter_mut().zip(shape) {
            (*index, count) = (count % len, count / len);
        }
        let mut mirrored = index.clone();
        for axis in array.axes.flip().iter().map(|&to| array.axes[to]) {
            mirrored[axis] = shape[axis] - 1 - index[axis];
        }
        let flat = |order: &[usize], index: &[usize]| {
            order.iter().fold(0, |flat, &axis| flat * shape[axis] + index[axis])
        };
        match array.element {
            Element::Bytes(bytes) => {
                dst[flat(&array.axes, &mirrored) * bytes..][..bytes]
                    .copy_from_slice(&src[flat(&src_order, &index) * bytes..][..bytes]);
            }
            Element::Converted(_) => unreachable!("NumPy judges conversions, in the Python tests"),
            Element::Packed(packing) => {
                let is_msb = packing.bit_order() == BitOrder::MsbFirst;
                let mask = if is_msb { packing.word_bits() / packing.bits() - 1 } else { 0 };
                let bit = |order: &[usize], index: &[usize]| {
                    let (&last, outer) = order.split_last().unwrap();
                    8 * flat(outer, index) * packing.row_bytes(shape[last])
                        + (index[last] ^ mask) * packing.bits()
                };
                let (from, to) = (bit(&src_order, &index), bit(&array.axes, &mirrored));
                dst[to / 8] |=
                    (src[from / 8] >> (from % 8) & ((1 << packing.bits()) - 1)) << (to % 8);
            }
        }
    }
    dst
}

fn in_order(axes: Vec<usize>) -> Axes {
    Axes::new(axes.clone(), axes.len()).unwrap()
}

/// Arrays with sides of up to `scale` times a few.
fn arrays(scale: usize) -> impl Strategy<Value = Array> {
    let offset_bytes = OFFSET_BYTES as u64;
    let shapes = (1..=4usize).prop_flat_map(move |rank| {
        let sides = prop::collection::vec(1..=[300, 60, 14, 7][rank - 1] * scale, rank);
        (sides, Just((0..rank).collect::<Vec<_>>()).prop_shuffle())
    });
    let widths = prop::sample::select(&[1, 1, 2, 3, 8, 301][..]);
    let orders = prop::sample::select(&[Order::C, Order::Fortran][..]);
    let dense = (shapes, widths, orders).prop_map(move |((shape, axes), bytes, order)| Array {
        offset_bytes,
        shape,
        order,
        axes: in_order(axes),
        element: Element::Bytes(bytes),
    });
    let side = || prop_oneof![1..10usize, 1..200 * scale];
    let shapes = (prop::collection::vec(1..4usize, 0..3), side(), side());
    let packed = (shapes, 0..3u32, 0..4u32, any::<[bool; 2]>()).prop_map(
        move |((batch, rows, cols), bits, word, [is_msb, swaps])| {
            let order = if is_msb { BitOrder::MsbFirst } else { BitOrder::LsbFirst };
            let element = Element::Packed(Packing::new(1 << bits, order, 8 << word).unwrap());
            let (shape, rank) = ([&batch[..], &[rows, cols]].concat(), batch.len() + 2);
            let axes = if swaps { Array::last_two_swapped(rank) } else { (0..rank).collect() };
            Array { offset_bytes, shape, order: Order::C, axes: in_order(axes), element }
        },
    );
    (prop_oneof![dense, packed], prop_oneof![1 => Just(0), 2 => 0..16usize]).prop_map(
        |(array, mask)| {
            let flip = (0..array.shape.len()).filter(|axis| mask >> axis & 1 == 1).collect();
            Array { axes: array.axes.with_flip(flip).unwrap(), ..array }
        },
    )
}

fn resources(memory_bytes: usize, is_sequential: bool) -> Resources {
    Resources { memory_bytes, threads: 8, gpu_bytes: None, storage: Storage::CACHED, is_sequential }
}

fn form(array: &Array) -> FileForm {
    FileForm::of(array, &array.layout().unwrap())
}

/// Runs plans of one pass and of two, with one slab in memory and two, into both kinds of output.
fn check(array: &Array, memory_bytes: usize) {
    let src_bytes = array.layout().unwrap().src_bytes();
    let noise = |at: usize| ((at as u64).wrapping_mul(0x9E37_79B9_7F4A_7C15) >> 37) as u8;
    let file: Vec<u8> = (0..OFFSET_BYTES + src_bytes).map(noise).collect();
    let expected = reference(array, &file[OFFSET_BYTES..]);
    let input = Input::from_bytes(Path::new("in"), file);
    let (options, progress) = (Options::default(), Progress::new());
    let job = Job::new(&options, &progress, None).unwrap();

    for (is_sequential, is_overlapped) in [(false, false), (false, true), (true, true)] {
        let (form, resources) = (form(array), resources(memory_bytes, is_sequential));
        for mut plan in Plan::in_one_pass(&form, &resources)
            .into_iter()
            .chain([Plan::in_two_passes(&form, &resources)])
        {
            for pass in plan.chunking.iter_mut().chain([&mut plan.last]) {
                pass.is_overlapped = is_overlapped;
            }
            progress.begin("", 0);
            let run = |output: PassOutput| {
                run::all_passes(&job, &input, array.offset_bytes, &plan, output).unwrap()
            };
            let mut actual = Vec::new();
            if is_sequential {
                run(PassOutput::Writer(&mut actual));
            } else {
                let role = crate::storage::disk::Role::Temporary("".into());
                let disk = crate::storage::disk::DiskFile::new(tempfile::tempfile().unwrap(), role);
                run(PassOutput::File(Placer::new(disk.region(0..expected.len() as u64))));
                std::io::Read::read_to_end(&mut &disk.file, &mut actual).unwrap();
            }
            assert!(actual == expected, "{plan:?}");
            assert_eq!(progress.done_bytes(), src_bytes as u64);
        }
    }
}

fn config(cases: u32) -> ProptestConfig {
    ProptestConfig {
        cases,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    }
}

#[test]
fn every_plan_gives_the_reference() {
    proptest!(config(400), |(array in arrays(1), share in 0..7u32)| {
        check(&array, (array.layout().unwrap().src_bytes().saturating_mul(4) >> share).max(40));
    });
}

#[test]
fn so_do_slabs_that_several_workers_assemble() {
    check(&Array::matrix(OFFSET_BYTES as u64, 421, 397, Element::Bytes(37)), 6 << 20);
}

#[test]
fn packed_pieces_are_flipped_in_several_bands() {
    let element = Element::Packed(Packing::new(4, BitOrder::MsbFirst, 32).unwrap());
    for (shape, axes) in [([2, 3, 140_003], [0, 1, 2]), ([2, 700, 301], [0, 2, 1])] {
        let axes = in_order(axes.into()).with_flip(vec![0, 1, 2]).unwrap();
        let array = Array {
            shape: shape.into(),
            axes,
            ..Array::matrix(OFFSET_BYTES as u64, 0, 0, element)
        };
        check(&array, 8 << 20);
    }
}

#[test]
fn no_plan_exceeds_its_budget() {
    proptest!(config(200), |(array in arrays(500), power in 12..36u32, is_sequential: bool, on_gpu: bool, threads in 1..10usize)| {
        let gpu_bytes = on_gpu.then_some(1 << 24);
        let plan = Plan::new(&form(&array), &Resources { gpu_bytes, threads, ..resources(1 << power, is_sequential) });
        prop_assert!(!is_sequential || plan.last.is_sequential());
        for pass in plan.chunking.iter().chain([&plan.last]) {
            let (slab_bytes, piece_bytes) = (pass.slab_bytes(), pass.piece_bytes());
            let slabs = if pass.is_overlapped { 2 } else { 1 };
            let workers_bytes = if pass.on_gpu { piece_bytes } else { pass.workers * piece_bytes + tuning::staging_bytes(pass.workers) };
            prop_assert!(slabs * slab_bytes + workers_bytes <= 1 << power, "{pass:?}");
            prop_assert!(!pass.on_gpu || slab_bytes + piece_bytes <= 1 << 24);
        }
    });
}

#[test]
fn runs_stay_long_for_any_shape_and_size() {
    let bits = Element::Packed(Packing::new(1, BitOrder::MsbFirst, 8).unwrap());
    for element in [bits, Element::Bytes(1), Element::Bytes(4)] {
        for (rows, cols) in
            [(1 << 20, 1 << 20), (3 << 30, 385), (385, 3 << 30), (50_001, 40_000_003)]
        {
            let resources = Resources { storage: Storage::UNCACHED, ..resources(128 << 20, false) };
            let plan = Plan::new(&form(&Array::matrix(0, rows, cols, element)), &resources);
            let reads = plan.chunking.iter().chain([&plan.last]).map(|pass| pass.read_run_bytes());
            assert!(
                reads.chain([plan.last.write_run_bytes()]).all(|bytes| bytes >= 8 << 10),
                "{plan}"
            );
        }
    }
}

#[test]
fn a_second_pass_or_a_large_slab_is_taken_only_where_it_pays() {
    let form = form(&Array::matrix(0, 23_000, 23_000, Element::Bytes(4)));
    let passes = |memory_bytes, is_sequential| {
        1 + Plan::new(&form, &resources(memory_bytes, is_sequential)).chunking.iter().len()
    };
    assert_eq!([passes(128 << 20, false), passes(1 << 20, false)], [1, 2]);
    assert_eq!([passes(1 << 30, true), passes(4 << 20, true)], [1, 2]);
    assert!(Plan::new(&form, &resources(1 << 40, false)).last.slabs() >= 8);
}

#[test]
fn a_lone_slab_is_taken_only_where_reads_are_short() {
    let is_overlapped = |rows, cols, is_sequential| {
        let bits = Element::Packed(Packing::new(1, BitOrder::MsbFirst, 8).unwrap());
        let form = form(&Array::matrix(0, rows, cols, bits));
        let resources = Resources { threads: 2, ..resources(128 << 20, is_sequential) };
        Plan::in_one_pass(&form, &resources).unwrap().last.is_overlapped
    };
    assert!(!is_overlapped(130_000, 120_000, false));
    assert!(is_overlapped(1300, 12_000_000, false));
    assert!(is_overlapped(130_000, 120_000, true), "a pipe would wait for each slab");
}

#[test]
fn a_source_is_read_many_times_over_only_if_the_cache_holds_it() {
    let form = form(&Array::matrix(0, 1 << 15, 1 << 15, Element::Bytes(4)));
    let storage = |memory_bytes, cache_mib: usize| {
        Plan::for_cache(&form, &resources(memory_bytes, false), cache_mib << 20).first().storage
    };
    // The source has 4096 MiB. In one pass, the result needs little of the cache.
    assert_eq!(storage(128 << 20, 5500), Storage::CACHED);
    assert_eq!(storage(128 << 20, 4200), Storage::UNCACHED);
    // This budget takes two passes, and the temporary file needs as much as the source.
    assert_eq!(storage(1 << 20, 5500), Storage::UNCACHED);
    assert_eq!(storage(1 << 20, 10_000), Storage::CACHED);
}
