//! The public API: known answers, and bad input.

use std::fmt::Debug;
use std::mem::MaybeUninit;
use std::panic::{RefUnwindSafe, UnwindSafe};

use cornerturn::Side::{Destination, Source};
use cornerturn::{
    Error, InPlacePlan, Layout, Level, Options, Packing, Pitches, Plan, Strides, transpose,
    transpose_to_vec,
};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

/// A strided array, with its axes reversed.
fn strided(shape: &[usize], src_bytes: &[isize], element_bytes: usize) -> Result<Layout, Error> {
    let reversed: Vec<usize> = (0..shape.len()).rev().collect();
    let strides = Strides { src_bytes: Some(src_bytes), dst_bytes: None };
    Layout::permuted_strided(shape, &reversed, element_bytes, strides)
}

/// Any private field could take one of these away, and so break a caller.
const _: () = {
    const fn shareable<T: Clone + Debug + Send + Sync + Unpin + UnwindSafe + RefUnwindSafe>() {}
    shareable::<(Layout, Packing, Options, Plan, InPlacePlan, Error)>();
};

#[test]
fn known_answers() {
    assert_eq!(transpose_to_vec(&[1, 2, 3, 4, 5, 6], 2, 3).unwrap(), [1, 4, 2, 5, 3, 6]);
    assert_eq!(
        transpose_to_vec(&[1, 0, 2, 0, 3, 0, 4, 0, 5], 3, 3).unwrap(),
        [1, 0, 4, 0, 3, 0, 2, 0, 5]
    );
    assert_eq!(
        transpose_to_vec(&[true, true, false, false], 2, 2).unwrap(),
        [true, false, true, false]
    );
}

#[test]
fn empty_matrices_and_elements_are_no_error() {
    assert_eq!(transpose_to_vec::<f32>(&[], 0, 5).unwrap(), []);
    assert_eq!(transpose_to_vec::<f32>(&[], usize::MAX, 0).unwrap(), []);
    assert_eq!(transpose_to_vec(&[(); 6], 2, 3).unwrap(), [(); 6]);
}

#[test]
fn floats_keep_their_bits() {
    let special = [0x7F80_0001, 0xFFA5_5A5A, 0x7FC0_1234, 0x8000_0000, 0x0000_0001, 0x807F_FFFF, 1];
    let (rows, cols) = (67, 129);
    let bits = |index: usize| special[index % special.len()];
    let src: Vec<f32> = (0..rows * cols).map(|index| f32::from_bits(bits(index))).collect();
    for (index, value) in transpose_to_vec(&src, rows, cols).unwrap().into_iter().enumerate() {
        assert_eq!(value.to_bits(), bits(index % rows * cols + index / rows));
    }
}

#[test]
fn overflowing_sizes_are_refused() {
    let side = usize::MAX / 2 + 2;
    let overflow = Error::SizeOverflow { side: Source };
    let mut dst = [9u8];
    assert_eq!(transpose(&[1u8], &mut dst, side, side), Err(overflow.clone()));
    assert_eq!(dst, [9]);
    assert_eq!(Layout::matrix(side, side, 1), Err(overflow.clone()));
    assert_eq!(Layout::matrix(1, 1, side), Err(overflow.clone()));
    assert_eq!(strided(&[2, 2], &[isize::MIN, 1], 1), Err(overflow));

    let overflow = Err(Error::SizeOverflow { side: Destination });
    assert_eq!(Layout::pitched(3, 3, 1, Pitches { src_bytes: 3, dst_bytes: side / 2 }), overflow);
    assert_eq!(strided(&[side / 2, 4], &[0, 0], 1), overflow);
}

#[test]
fn each_pitch_is_checked_against_its_own_row() {
    let layout =
        |src_bytes, dst_bytes| Layout::pitched(10, 20, 8, Pitches { src_bytes, dst_bytes });
    assert_eq!(layout(160, 80), Layout::matrix(10, 20, 8));
    assert_eq!(
        layout(159, 80).unwrap_err().to_string(),
        "the source pitch of 159 bytes is less than its row of 160 bytes"
    );
    assert_eq!(
        layout(160, 79),
        Err(Error::PitchTooSmall { side: Destination, pitch_bytes: 79, row_bytes: 80 })
    );
}

#[test]
fn wrong_buffer_sizes_are_refused_and_nothing_is_written() {
    let mut dst = [9u16; 7];
    assert_eq!(
        transpose(&[1; 5], &mut dst[..6], 2, 3),
        Err(Error::WrongLength { side: Source, needed_len: 6, actual_len: 5 })
    );
    assert_eq!(
        transpose(&[1; 6], &mut dst, 2, 3),
        Err(Error::WrongLength { side: Destination, needed_len: 6, actual_len: 7 })
    );

    let plan =
        Plan::new(&Layout::pitched(2, 3, 2, Pitches { src_bytes: 8, dst_bytes: 6 }).unwrap());
    assert_eq!(
        plan.run(&[1; 6], &mut [9u16; 8]),
        Err(Error::BufferTooShort { side: Source, needed_bytes: 14, actual_bytes: 12 })
    );
    assert_eq!(
        plan.run(&[1; 7], &mut dst),
        Err(Error::BufferTooShort { side: Destination, needed_bytes: 16, actual_bytes: 14 })
    );
    assert_eq!(dst, [9; 7]);
}

#[test]
fn overlap_is_refused_and_touching_is_not() {
    let plan = Plan::new(&Layout::matrix(2, 3, 1).unwrap());
    let before: [u8; 18] = std::array::from_fn(|index| index as u8);
    for dst_start in 0..=12 {
        let mut memory = before;
        let base = memory.as_mut_ptr();
        // SAFETY: both ranges of six bytes are within `memory`.
        let result = unsafe { plan.run_raw(base.add(6), base.add(dst_start)) };
        if dst_start % 12 == 0 {
            assert_eq!((result, &memory[dst_start..][..6]), (Ok(()), &[6, 9, 7, 10, 8, 11][..]));
        } else {
            assert_eq!((result, memory), (Err(Error::Overlap), before));
        }
    }
    assert!(Error::Overlap.to_string().contains("transpose_in_place"));
}

#[test]
fn strides_of_axes_of_length_one_do_not_matter() {
    let layout = strided(&[1, 1, 8], &[isize::MIN, 12345, 8], 8).unwrap();
    assert_eq!(layout, strided(&[1, 1, 8], &[64, 64, 8], 8).unwrap());
    assert_eq!((layout.src_bytes(), layout.dst_bytes()), (64, 64));
}

#[test]
fn malformed_arrays_are_refused() {
    assert_eq!(strided(&[2, 3], &[1], 1), Err(Error::StrideCount { rank: 2, given: 1 }));
    assert_eq!(strided(&[2; 33], &[0; 33], 1), Err(Error::TooManyAxes { axes: 33 }));
    assert_eq!(strided(&[1; 64], &[7; 64], 4).unwrap().dst_bytes(), 4);
}

#[test]
fn uninitialised_output_is_returned_only_up_to_its_first_gap() {
    let mut room = [MaybeUninit::uninit(); 9];
    let pitches = Pitches { src_bytes: 3, dst_bytes: 3 };
    let plan = Plan::new(&Layout::pitched(2, 3, 1, pitches).unwrap());
    assert_eq!(plan.run_uninit(&[1u8, 2, 3, 4, 5, 6], &mut room).unwrap(), [1, 4]);
    let plan = Plan::new(&strided(&[2, 2, 2], &[4, 2, 1], 1).unwrap());
    let turned = plan.run_uninit(&[0u8, 1, 2, 3, 4, 5, 6, 7], &mut room).unwrap();
    assert_eq!(turned, [0, 4, 2, 6, 1, 5, 3, 7]);
}

#[test]
fn a_missing_level_is_an_error() {
    let level = *Level::ALL.iter().find(|level| !level.is_supported()).unwrap();
    let plan = Plan::with_options(&Layout::matrix(2, 2, 1).unwrap(), Options::new().level(level));
    assert_eq!(plan.unwrap_err(), Error::UnsupportedLevel { level });
}

#[test]
fn threads_follow_the_size_the_option_and_the_pool() {
    let threads = |side, most| {
        let layout = Layout::matrix(side, side, 4).unwrap();
        Plan::with_options(&layout, Options::new().threads(most)).unwrap().threads()
    };
    rayon::ThreadPoolBuilder::new().num_threads(5).build().unwrap().install(|| {
        assert_eq!(
            [threads(256, 0), threads(8192, 0), threads(8192, 3), threads(8192, 9)],
            [1, 5, 3, 5]
        );
    });
}

#[cfg(feature = "ndarray")]
#[test]
fn ndarray_views_of_every_kind() {
    use ndarray::{Array, s};

    let array = Array::from_iter(0..40 * 6 * 50).into_shape_with_order((40, 6, 50)).unwrap();
    let row = array.slice(s![3, 2, ..]);
    for view in [
        array.view(),
        array.t(),
        array.slice(s![..;-1, 1..;2, 5..]),
        array.slice(s![.., 0..0, ..;-3]),
        row.broadcast((20, 2, 50)).unwrap(),
    ] {
        let turned = cornerturn::ndarray::transpose(&view).unwrap();
        assert!(turned.is_standard_layout());
        assert_eq!(turned, view.t());
    }
}

/// Sizes near zero, near a power of two, or anywhere.
fn any_size() -> impl Strategy<Value = usize> {
    let near_power = (1..usize::BITS, 0..3usize).prop_map(|(power, off)| (1 << power) - 1 + off);
    prop_oneof![3 => 1..9usize, 2 => near_power, 1 => 1..=usize::MAX]
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 20_000,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn validation_agrees_with_exact_arithmetic(sizes in prop::array::uniform5(any_size())) {
        let [rows, cols, element_bytes, src_bytes, dst_bytes] = sizes;

        let span = |count: usize, len: usize, pitch: usize| {
            let row = len as u128 * element_bytes as u128;
            let bytes = ((count as u128 - 1) * pitch as u128).saturating_add(row);
            (row <= pitch as u128 && bytes <= isize::MAX as u128).then_some(bytes as usize)
        };
        let layout = Layout::pitched(rows, cols, element_bytes, Pitches { src_bytes, dst_bytes });
        prop_assert_eq!(
            layout.ok().map(|layout| (layout.src_bytes(), Plan::new(&layout).layout().dst_bytes())),
            span(rows, cols, src_bytes).zip(span(cols, rows, dst_bytes))
        );
    }
}
