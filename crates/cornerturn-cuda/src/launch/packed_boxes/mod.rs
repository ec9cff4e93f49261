//! Planning `kernels/packed_boxes.cuh`, for packed matrices that are small or tall, and for any
//! that suit no strip or tile. [`shape`] sizes the box, and [`tasks`] shares out its squares.

mod shape;
mod tasks;

use cornerturn::backend::{Axis, Form};

use self::shape::{ACROSS, DOWN, PackedBox, THROUGH};
use self::tasks::TaskPlan;
use super::operation::Launch;
use super::params::{BoxSteps, Image, PackedBoxShape};
use super::request::Request;
use super::{packed_strips, tiles};
use crate::error::Error;
use crate::hardware::SECTOR_BYTES;
use crate::module::Module;
use crate::tuning;

/// Whether the elements are packed, and a box holds whole matrices of them. The launch can then
/// store them where they were.
pub(super) fn hold_matrices(request: &Request) -> bool {
    request.form.packing.is_some() && PackedBox::of_matrix(request, Axis::ABSENT).fits()
}

/// Whether boxes are the fastest for the request: if they hold whole matrices, or the source's rows
/// are short and follow each other closely. Where strips suit too, only small matrices gain.
pub(super) fn suit(request: &Request) -> bool {
    let form @ Form { packing, rows, cols, .. } = request.form;
    let (row_bytes, pitch_bytes) = (form.row_bytes(cols.len), rows.src_stride_bytes as usize);
    if packed_strips::suit(request) {
        let is_small = rows.len.saturating_mul(row_bytes) < tuning::STRIP_LEAST_MATRIX_BYTES;
        return is_small && hold_matrices(request);
    }
    let is_tall = || {
        (cols.len < tuning::PACKED_BOX_BELOW_COLS || row_bytes < SECTOR_BYTES)
            && pitch_bytes <= tuning::packed_box_most_stride_bytes(row_bytes)
            && !tiles::are_narrow_and_full(request)
    };
    hold_matrices(request) || packing.is_some() && is_tall()
}

pub(super) fn plan(request: &Request) -> Result<Launch, Error> {
    let (matrices, form) = split_batch(request.form);
    let sized = |sixteenths| PackedBox::largest(request, matrices, sixteenths);
    let (chosen, tasks) = if request.array_bytes < tuning::PACKED_BOX_SEARCH_FROM_BYTES {
        TaskPlan::by_instructions([sized(16)])[0]
    } else {
        TaskPlan::best(tuning::PACKED_BOX_SIXTEENTHS.map(sized))
    };

    let grid = [DOWN, ACROSS, THROUGH].map(|axis| chosen.count(axis));
    let module = Module::plain(chosen.kernel());
    let mut launch = Request { form: &form, ..*request }.launch(module, &grid, 1)?;

    let steps = [DOWN, ACROSS, THROUGH].map(|axis| {
        let (Axis { len, src_stride_bytes, dst_stride_bytes }, step) =
            (chosen.axes[axis], chosen.step(axis));
        // Along a packed row, the form's stride is 0.
        let step_bytes = |stride_bytes: isize, is_along_rows: bool| {
            let between = (step as i64).wrapping_mul(stride_bytes as i64);
            if is_along_rows { form.row_bytes(step) as i64 } else { between }
        };
        BoxSteps {
            src_bytes: step_bytes(src_stride_bytes, axis == ACROSS),
            dst_bytes: step_bytes(dst_stride_bytes, axis == DOWN),
            extent: chosen.extents[axis] as u32,
            last_extent: (len - (grid[axis] - 1) * step) as u32,
        }
    });
    let images = chosen.images();
    let image = |between_rows: usize, [pitch, stride]: [isize; 2], start_bytes: usize| Image {
        pitch_bytes: pitch as i64,
        stride_bytes: stride as i64,
        shared_start_bytes: start_bytes as u32,
        shared_pitch_bytes: images[between_rows].pitch_bytes as u32,
        shared_stride_bytes: images[between_rows].matrix_stride_bytes as u32,
        pieces: images[between_rows].pieces,
        step_bytes: tasks.step_bytes(&chosen, between_rows) as u32,
    };
    // The destination's image comes first in shared memory.
    let src = image(DOWN, [form.rows.src_stride_bytes, matrices.src_stride_bytes], images[1].bytes);
    let dst = image(ACROSS, [form.cols.dst_stride_bytes, matrices.dst_stride_bytes], 0);
    let (tasks, has_halo) = (tasks.params(), u32::from(chosen.halo_rows > 0));
    launch.params.packed_box = PackedBoxShape { steps, src, dst, tasks, has_halo };
    Ok(launch)
}

/// The axis of the batch that a box goes through, and the form without it. It is the first, merged
/// with those that continue it.
fn split_batch(form: &Form) -> (Axis, Form) {
    let (mut matrices, mut rest) = (Axis::ABSENT, form.clone());
    while let Some(&next) = rest.batch.first() {
        if matrices.len == 1 {
            matrices = next;
        } else if next.continues(&matrices) {
            matrices.len *= next.len;
        } else {
            break;
        }
        rest.batch.remove(0);
    }
    (matrices, rest)
}

#[cfg(test)]
mod tests {
    use cornerturn::{BitOrder, Layout, Packing, Pitches};
    use cornerturn_conformance::small_cases;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;
    use crate::hardware::H100;
    use crate::launch::params::Pieces::{Rows, Run, Units};

    fn batched(layout: Layout, count: usize, gap_bytes: usize) -> Layout {
        let [src_bytes, dst_bytes] =
            [layout.src_bytes(), layout.dst_bytes()].map(|bytes| bytes + gap_bytes);
        layout.batched(count, Pitches { src_bytes, dst_bytes }).unwrap()
    }

    #[test]
    fn a_box_goes_through_axes_that_continue_each_other() {
        let one = Layout::packed(9, 9, Packing::new(1, BitOrder::LsbFirst, 8).unwrap()).unwrap();
        let blocks = |gap_bytes| {
            let layout = batched(batched(one.clone(), 2, 0), 100, gap_bytes);
            plan(&Request::new(&H100, &layout, 0, 0)).unwrap().blocks
        };
        assert_eq!([blocks(0), blocks(1)], [1, 100]);
    }

    #[test]
    fn only_a_whole_matrix_takes_a_second_round_of_loads() {
        let packing = Packing::new(4, BitOrder::LsbFirst, 8).unwrap();
        let box_of = |layout: Layout| {
            let request = Request::new(&H100, &layout, 0, 0);
            let one = PackedBox::largest(&request, split_batch(request.form).0, 16);
            (one.extents, one.images()[0].bytes > tuning::PACKED_BOX_ROUND_BYTES)
        };
        let pitches = Pitches { src_bytes: 160, dst_bytes: 160 };
        let square = Layout::packed_pitched(160, 160, packing, pitches).unwrap();
        assert_eq!(box_of(batched(square, 100, 0)), ([160, 160, 1], true));
        assert!(!box_of(Layout::packed(1 << 24, 1, packing).unwrap()).1);
    }

    #[test]
    fn the_self_test_copies_images_in_every_way() {
        let ways: Vec<_> = (small_cases(0).iter())
            .filter(|case| case.layout().src_bytes() > 0)
            .filter_map(|case| {
                let [src, dst] = [case.src_offset, case.dst_offset].map(|offset| offset as u64);
                let request = Request::new(&H100, case.layout(), src, dst);
                suit(&request).then(|| plan(&request).unwrap().params.packed_box)
            })
            .map(|one| (one.src.pieces, one.dst.pieces, one.has_halo))
            .collect();
        for way in [(Run, Run, 0), (Run, Rows, 0), (Run, Rows, 1), (Units, Units, 0)] {
            assert!(ways.contains(&way), "{way:?}");
        }
    }

    /// Numbers from 1 to `2^bits`, of every size.
    fn up_to(bits: u32) -> impl Strategy<Value = usize> {
        (0..1usize << bits, 0..bits).prop_map(|(number, down)| (number >> down) + 1)
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            cases: 5000,
            rng_seed: RngSeed::Fixed(1),
            failure_persistence: None,
            ..ProptestConfig::default()
        })]

        #[test]
        fn every_box_that_is_tried_fits(
            (bits, word_bits) in (0..3u32, 3..7u32),
            [rows, cols, count] in [up_to(17), up_to(17), up_to(17)],
            gaps in prop::array::uniform3(prop_oneof![Just(0), up_to(12)]),
            address in prop_oneof![Just(0), 0..64u64],
        ) {
            let packing = Packing::new(1 << bits, BitOrder::MsbFirst, 1 << word_bits).unwrap();
            let pitches = Pitches {
                src_bytes: packing.row_bytes(cols) + gaps[0],
                dst_bytes: packing.row_bytes(rows) + gaps[1],
            };
            let one = Layout::packed_pitched(rows, cols, packing, pitches).unwrap();
            let layout = batched(one, count, gaps[2]);
            let request = Request::new(&H100, &layout, address, address);
            for sixteenths in tuning::PACKED_BOX_SIXTEENTHS {
                let one = PackedBox::largest(&request, split_batch(request.form).0, sixteenths);
                prop_assert!(one.fits(), "{:?}", one.extents);
                prop_assert!(one.extents.into_iter().all(|extent| extent > 0));
                let plans = TaskPlan::by_instructions([one]);
                prop_assert!(plans.iter().all(|(_, plan)| plan.params().count < 1 << 16));
            }
        }
    }
}
