//! Permutations through the public API: known answers, bad input, and any rank and strides.

use cornerturn::Side::{Destination, Source};
use cornerturn::{Error, Layout, Plan, Strides, permute};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

#[test]
fn arrays_with_no_axes_one_axis_or_no_elements_are_valid() {
    let mut dst = [0; 3];
    assert_eq!((permute(&[7], &mut dst[..1], &[], &[]), dst), (Ok(()), [7, 0, 0]));
    assert_eq!((permute(&[1, 2, 3], &mut dst, &[3], &[0]), dst), (Ok(()), [1, 2, 3]));
    assert_eq!(permute::<u8>(&[], &mut [], &[usize::MAX, usize::MAX, 0], &[2, 0, 1]), Ok(()));
}

#[test]
fn thirty_two_axes_are_the_limit() {
    let reversed = |rank| {
        let axes: Vec<usize> = (0..rank + 1).rev().collect();
        Layout::permuted(&[&vec![2; rank][..], &[1]].concat(), &axes, 1)
            .map(|layout| layout.dst_bytes())
    };
    assert_eq!(reversed(32), Ok(1 << 32));
    assert_eq!(reversed(33), Err(Error::TooManyAxes { axes: 33 }));
}

#[test]
fn bad_requests_write_nothing() {
    let (src, mut dst) = ([1u8; 6], [9u8; 6]);
    let mut refusal =
        |shape: &[usize], axes: &[usize]| permute(&src, &mut dst, shape, axes).unwrap_err();
    assert_eq!(refusal(&[2, 3], &[0]), Error::AxisCount { rank: 2, given: 1 });
    assert_eq!(refusal(&[2, 3], &[0, 2]), Error::AxisOutOfRange { axis: 2, rank: 2 });
    assert_eq!(refusal(&[2, 3], &[1, 1]), Error::RepeatedAxis { axis: 1 });
    assert_eq!(refusal(&[0, 3], &[1, 1]), Error::RepeatedAxis { axis: 1 });
    assert_eq!(
        refusal(&[2, 2], &[1, 0]),
        Error::WrongLength { side: Source, needed_len: 4, actual_len: 6 }
    );
    assert!(matches!(refusal(&[1 << 40, 1 << 40], &[1, 0]), Error::SizeOverflow { .. }));

    let mut run = |src_bytes, dst_bytes| {
        let layout =
            Layout::permuted_strided(&[2, 3], &[1, 0], 1, Strides { src_bytes, dst_bytes })?;
        Plan::new(&layout).run(&src, &mut dst)
    };
    let outside = |side| Err(Error::BufferTooShort { side, needed_bytes: 7, actual_bytes: 6 });
    assert_eq!(run(Some(&[-4, 1]), None), outside(Source));
    assert_eq!(run(None, Some(&[-1, 4])), outside(Destination));
    assert_eq!(run(None, Some(&[1, 2])), Err(Error::SelfOverlap));
    assert_eq!(run(None, Some(&[1, 0])), Err(Error::SelfOverlap));
    assert_eq!(run(None, Some(&[1])), Err(Error::StrideCount { rank: 2, given: 1 }));
    assert_eq!(run(None, Some(&[isize::MIN, 1])), Err(Error::SizeOverflow { side: Destination }));
    assert_eq!(dst, [9; 6]);
}

/// A shape, a permutation, and the source's strides in elements.
fn arrays() -> impl Strategy<Value = (Vec<usize>, Vec<usize>, Vec<isize>)> {
    (0..7usize).prop_flat_map(|rank| {
        let most = [1usize, 200, 90, 20, 9, 6, 4][rank];
        let axes = Just((0..rank).collect::<Vec<_>>()).prop_shuffle();
        let stride = prop_oneof![-2..3isize, -300..300isize];
        (prop::collection::vec(1..=most, rank), axes, prop::collection::vec(stride, rank))
    })
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 2000,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn each_element_comes_from_where_its_indices_say((shape, axes, strides) in arrays()) {
        let src_bytes: Vec<isize> = strides.iter().map(|stride| 4 * stride).collect();
        let given = Strides { src_bytes: Some(&src_bytes), dst_bytes: None };
        let layout = Layout::permuted_strided(&shape, &axes, 4, given).unwrap();
        let src: Vec<i32> = (0..layout.src_bytes() as i32 / 4).collect();
        let mut dst = vec![-1; shape.iter().product()];
        Plan::new(&layout).run(&src, &mut dst).unwrap();

        for (mut index, &found) in dst.iter().enumerate() {
            let mut expected = layout.src_origin_bytes() as isize / 4;
            for &axis in axes.iter().rev() {
                expected += (index % shape[axis]) as isize * strides[axis];
                index /= shape[axis];
            }
            prop_assert_eq!(found as isize, expected);
        }
    }
}
