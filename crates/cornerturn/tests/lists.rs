//! Lists of arrays: the conformance cases, and the public functions.

use cornerturn::backend::Tuning;
use cornerturn::{Conversion, Error, Layout, Level, NumberType, Side, Strides};
use cornerturn_conformance::{list_cases, report_skip};
use cornerturn_device::{Options, Queue};

#[test]
fn the_cases_pass_on_every_level_and_path() {
    let cases = list_cases(100);
    for &level in Level::ALL {
        if !level.is_supported() {
            report_skip(format_args!("lists on {level}: this processor lacks it"));
            continue;
        }
        for tuning in [Tuning::Default, Tuning::Streamed, Tuning::Threaded] {
            let options = Options { level: Some(level), tuning, threads: 0 };
            for case in &cases {
                let outcome = case.run_on(Queue::cpu(), options);
                outcome.unwrap_or_else(|why| panic!("{level}, {tuning:?}: {case}: {why}"));
            }
        }
    }
}

#[test]
fn destinations_may_be_neighbours() {
    // Enough to be streamed, and so many that the writer's slots go from one to its neighbour.
    let (count, len) = (6000, 333);
    let rows: Vec<u32> = (0..count * len).collect();
    let (mut columns, mut expected) = (vec![0; rows.len()], vec![0; rows.len()]);
    cornerturn::deinterleave(&rows, &mut columns.chunks_mut(len as usize).collect::<Vec<_>>())
        .unwrap();
    cornerturn::transpose(&rows, &mut expected, len as usize, count as usize).unwrap();
    assert!(columns == expected);
}

#[test]
fn columns_of_any_alignment_make_rows_and_come_back() {
    for (count, len) in [(1, 1000), (3, 400_001), (64, 0), (1000, 1100), (100_000, 3)] {
        let value = |column: usize, row: usize| (column * 1_000_003 + row) as u64;
        let columns: Vec<Vec<u64>> =
            (0..count).map(|column| (0..len).map(|row| value(column, row)).collect()).collect();
        let mut rows = vec![0; count * len];
        cornerturn::interleave(&columns, &mut rows).unwrap();
        assert!(rows.iter().enumerate().all(|(at, &it)| it == value(at % count, at / count)));
        let mut back = vec![vec![0; len]; count];
        cornerturn::deinterleave(&rows, &mut back).unwrap();
        assert!(back == columns, "{count} columns of {len}");
    }
}

#[test]
fn no_arrays_and_elements_of_no_size_are_fine() {
    assert_eq!(cornerturn::interleave::<u8>(&[[0; 3]; 0], &mut []), Ok(()));
    assert_eq!(cornerturn::interleave(&[[(); 3]; 2], &mut [(); 6]), Ok(()));
    assert_eq!(cornerturn::transpose_many::<u8>([]), Ok(()));
}

#[test]
fn wrong_lengths_are_named() {
    let mut dst = [9; 6];
    let error = cornerturn::interleave(&[&[1, 2][..], &[3, 4], &[5]], &mut dst).unwrap_err();
    assert_eq!(error.to_string(), "source 2 holds 1 elements, but source 0 holds 2");
    let error = cornerturn::deinterleave(&[1, 2, 3], &mut [&mut dst[..2]]).unwrap_err();
    assert_eq!(error, Error::WrongLength { side: Side::Source, needed_len: 2, actual_len: 3 });
    assert_eq!(dst, [9; 6]);
}

#[test]
fn a_bad_entry_stops_the_whole_list() {
    let plain = Layout::matrix(2, 2, 1).unwrap();
    let scaled = Conversion::new(NumberType::U8, NumberType::I8).with_scale();
    let scaled = Layout::converting(&[2, 2], &[1, 0], &[], scaled, Strides::default()).unwrap();
    let too_short = Error::ListedTooShort {
        side: Side::Destination,
        index: 1,
        needed_bytes: 4,
        actual_bytes: 3,
    };
    for (layout, len, error) in
        [(&plain, 3, too_short), (&scaled, 4, Error::ListedScaling { index: 1 })]
    {
        let (src, mut first, mut second) = (&[1u8; 4][..], [0; 4], [0; 4]);
        let arrays = [(&plain, src, &mut first[..]), (layout, src, &mut second[..len])];
        assert_eq!(cornerturn::transpose_many(arrays), Err(error));
        assert_eq!([first, second], [[0; 4]; 2]);
    }
}
