//! Permutations and flips through the public API: known answers, bad input, any rank and strides.

use cornerturn::Side::{Destination, Source};
use cornerturn::{Error, InPlacePlan, Layout, Plan, Strides, flip, permute, rot90};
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

#[test]
fn quarter_turns_go_anticlockwise() {
    let expected = [b"abcdef", b"cfbead", b"fedcba", b"daebfc"];
    for k in (-5..6).chain([i32::MIN, i32::MAX]) {
        let mut dst = [0; 6];
        rot90(b"abcdef", &mut dst, 2, 3, k).unwrap();
        assert_eq!(&dst, expected[(k & 3) as usize], "{k} turns");
    }
    let none = Strides::default();
    let turned = |k, plane| Layout::rot90(&[2, 3, 4], k, plane, 2, none);
    assert_eq!(turned(1, [2, 0]), Layout::flipped(&[2, 3, 4], &[2, 1, 0], &[2], 2, none));
    assert_eq!(turned(1, [2, 0]), turned(-1, [0, 2]));
}

#[test]
fn bad_flips_write_nothing() {
    let (src, mut dst) = ([1u8; 6], [9u8; 6]);
    let (missing, twice) =
        (Error::AxisOutOfRange { axis: 2, rank: 2 }, Error::RepeatedAxis { axis: 1 });
    for (axes, error) in [([0, 2], missing), ([1, 1], twice)] {
        let none = Strides::default();
        assert_eq!(flip(&src, &mut dst, &[2, 3], &axes), Err(error.clone()));
        assert_eq!(Layout::flipped(&[0, 3], &[1, 0], &axes, 1, none), Err(error.clone()));
        assert_eq!(Layout::rot90(&[2, 3], 0, axes, 1, none), Err(error));
    }
    let too_long = Error::WrongLength { side: Source, needed_len: 4, actual_len: 6 };
    assert_eq!(rot90(&src, &mut dst, 2, 2, 1), Err(too_long));
    assert_eq!(dst, [9; 6]);
    for k in 1..4 {
        let square = Layout::rot90(&[4, 4], k, [0, 1], 1, Strides::default()).unwrap();
        assert_eq!(InPlacePlan::new(&square).unwrap_err(), Error::NotContiguous);
    }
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
    fn each_element_comes_from_where_its_indices_say(
        (shape, axes, strides) in arrays(),
        mask in prop_oneof![Just(0), 0..64usize],
    ) {
        let flip: Vec<usize> = (0..shape.len()).filter(|axis| mask >> axis & 1 == 1).collect();
        let src_bytes: Vec<isize> = strides.iter().map(|stride| 4 * stride).collect();
        let given = Strides { src_bytes: Some(&src_bytes), dst_bytes: None };
        let layout = Layout::flipped(&shape, &axes, &flip, 4, given).unwrap();
        let src: Vec<i32> = (0..layout.src_bytes() as i32 / 4).collect();
        let mut dst = vec![-1; shape.iter().product()];
        Plan::new(&layout).run(&src, &mut dst).unwrap();

        for (mut index, &found) in dst.iter().enumerate() {
            let mut expected = layout.src_origin_bytes() as isize / 4;
            for (to, &axis) in axes.iter().enumerate().rev() {
                let along = index % shape[axis];
                let along = if flip.contains(&to) { shape[axis] - 1 - along } else { along };
                expected += along as isize * strides[axis];
                index /= shape[axis];
            }
            prop_assert_eq!(found as isize, expected);
        }
    }
}
