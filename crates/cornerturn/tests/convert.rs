//! What a conversion refuses. The conformance cases check its values.

use cornerturn::NumberType::{Complex64, F16, F32, U8};
use cornerturn::{Conversion, Error, InPlacePlan, Layout, Pitches, Plan, Scaling, Strides};

/// The transpose of a 2x3 matrix.
fn matrix(conversion: Conversion) -> Result<Layout, Error> {
    Layout::converting(&[2, 3], &[1, 0], &[], conversion, Strides::default())
}

#[test]
fn impossible_conversions_are_refused() {
    let refused = matrix(Conversion::new(Complex64, F32)).unwrap_err();
    assert_eq!(refused, Error::UnsupportedConversion { from: Complex64, to: F32 });
    assert!(refused.to_string().starts_with("cannot convert complex64 to float32: uint8, int8"));
    let complex = Conversion::new(Complex64, Complex64).with_scale();
    assert_eq!(matrix(complex.with_offset()), Err(Error::ComplexScaling));
    assert_eq!(matrix(complex.along(0)), Err(Error::ComplexScaling));
    let scaled = Conversion::new(U8, F32).with_scale();
    assert_eq!(matrix(scaled.along(2)), Err(Error::AxisOutOfRange { axis: 2, rank: 2 }));
    assert_eq!(InPlacePlan::new(&matrix(scaled).unwrap()).unwrap_err(), Error::ConversionInPlace);

    // These strides would suit the source's type.
    let strides = Strides { src_bytes: None, dst_bytes: Some(&[2, 1]) };
    assert_eq!(Layout::converting(&[2, 3], &[1, 0], &[], scaled, strides), Err(Error::SelfOverlap));
}

#[test]
fn a_conversion_that_changes_nothing_moves_bytes() {
    assert_eq!(matrix(Conversion::new(F16, F16).conjugated().along(1)), Layout::matrix(2, 3, 2));
}

#[test]
fn the_wrong_number_of_values_is_refused_before_anything_is_written() {
    let plan = Plan::new(&matrix(Conversion::new(U8, F32).with_scale().along(0)).unwrap());
    let mut dst = [7f32; 6];
    let mut run = |scale, offset| plan.convert(&[1u8; 6], &mut dst, Scaling { scale, offset });
    assert_eq!(run(&[], &[]), Err(Error::ScaleCount { needed: 3, given: 0 }));
    assert_eq!(run(&[1.0; 2], &[]), Err(Error::ScaleCount { needed: 3, given: 2 }));
    assert_eq!(run(&[1.0], &[1.0]), Err(Error::OffsetCount { needed: 0, given: 1 }));
    assert_eq!(plan.run(&[0.0; 6], &mut dst), Err(Error::ScaleCount { needed: 3, given: 0 }));
    assert_eq!(dst, [7.0; 6]);

    let complex = Plan::new(&matrix(Conversion::new(Complex64, Complex64).with_scale()).unwrap());
    let real = Scaling { scale: &[2.0], offset: &[] };
    let outcome = complex.convert(&[0f32; 12], &mut [0f32; 12], real);
    assert_eq!(outcome, Err(Error::ScaleCount { needed: 2, given: 1 }));
}

#[test]
fn a_batch_keeps_its_channels() {
    let one = matrix(Conversion::new(U8, F32).with_scale().along(0)).unwrap();
    let two = one.batched(2, Pitches { src_bytes: 6, dst_bytes: 24 }).unwrap();
    let (mut dst, scaling) = ([0f32; 12], Scaling { scale: &[1.0, 10.0, 100.0], offset: &[] });
    Plan::new(&two).convert(&[1u8, 2, 3, 4, 5, 6, 1, 1, 1, 2, 2, 2], &mut dst, scaling).unwrap();
    assert_eq!(dst, [1.0, 4.0, 20.0, 50.0, 300.0, 600.0, 1.0, 2.0, 10.0, 20.0, 100.0, 200.0]);
}

#[test]
fn typed_calls_check_their_lengths() {
    let outcome = cornerturn::transpose_as(&[0u8; 6], &mut [0f32; 7], 2, 3);
    assert!(matches!(outcome, Err(Error::WrongLength { needed_len: 6, actual_len: 7, .. })));
}

#[cfg(feature = "half")]
#[test]
fn every_half_widens_and_narrows_as_its_crate_says() {
    use half::{bf16, f16};
    let halves: Vec<f16> = (0..=u16::MAX).map(f16::from_bits).filter(|it| !it.is_nan()).collect();
    let (mut wide, mut brain) = (vec![0f32; halves.len()], vec![bf16::ZERO; halves.len()]);
    cornerturn::transpose_as(&halves, &mut wide, 2, halves.len() / 2).unwrap();
    cornerturn::transpose_as(&wide, &mut brain, halves.len() / 2, 2).unwrap();
    let expected = halves.iter().map(|half| bf16::from_f32(half.to_f32()).to_bits());
    assert!(brain.iter().map(|it| it.to_bits()).eq(expected));
}

#[cfg(feature = "num-complex")]
#[test]
fn complex_numbers_are_elements_and_numbers() {
    use num_complex::{Complex32, Complex64 as Wide};
    let src = [1.0, 2.0, 3.0, 4.0].map(|part| Complex32::new(part, -part));
    assert_eq!(cornerturn::transpose_to_vec(&src, 2, 2).unwrap(), [0, 2, 1, 3].map(|at| src[at]));
    let (mut dst, times_i) = ([Wide::ZERO; 4], Scaling { scale: &[0.0, 1.0], offset: &[] });
    cornerturn::permute_as(&src, &mut dst, &[2, 2], &[1, 0], times_i, None).unwrap();
    assert_eq!(dst, [1.0, 3.0, 2.0, 4.0].map(|part| Wide::new(part, part)));
}
