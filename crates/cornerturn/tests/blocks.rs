//! A source and a destination that are parts of one array.

use cornerturn::{BitOrder, Error, Layout, Packing, Pitches, Plan};

/// The offsets of a block's bytes in a matrix of this pitch.
fn bytes_of(start: usize, rows: usize, row_bytes: usize, pitch: usize) -> Vec<usize> {
    (0..rows).flat_map(|row| (0..row_bytes).map(move |at| start + row * pitch + at)).collect()
}

#[test]
fn blocks_of_one_matrix_are_refused_exactly_if_they_share_a_byte() {
    const PITCH: usize = 14;
    let (pitches, mut interleaved) = (Pitches { src_bytes: PITCH, dst_bytes: PITCH }, 0);
    for (rows, cols, width) in (0..32).map(|n| (1 + n % 4, 1 + n / 4 % 4, 1 + n / 16)) {
        let plan = Plan::new(&Layout::pitched(rows, cols, width, pitches).unwrap());
        let starts =
            |row_bytes| (0..4 * PITCH).filter(move |start| start % PITCH + row_bytes <= PITCH);
        for (src, dst) in
            starts(cols * width).flat_map(|src| starts(rows * width).map(move |dst| (src, dst)))
        {
            let read = bytes_of(src, rows, cols * width, PITCH);
            let written = bytes_of(dst, cols, rows * width, PITCH);
            let before: Vec<u8> = (0..8 * PITCH as u8).collect();
            let (mut data, mut expected) = (before.clone(), before.clone());
            let outcome = plan.run_within(&mut data, src, dst);
            if read.iter().any(|byte| written.contains(byte)) {
                assert_eq!(outcome, Err(Error::Overlap), "{plan} from {src} to {dst}");
            } else {
                assert_eq!(outcome, Ok(()), "{plan} from {src} to {dst}");
                plan.run(&before[src..], &mut expected[dst..]).unwrap();
                interleaved += usize::from(src < dst && read.last() > written.first());
            }
            assert_eq!(data, expected);
        }
    }
    assert!(interleaved > 1000, "only {interleaved} pairs lay among each other");
}

#[test]
fn large_blocks_and_packed_ones_leave_each_other_alone() {
    let bits = Packing::new(1, BitOrder::MsbFirst, 8).unwrap();
    let pitches = Pitches { src_bytes: 6007, dst_bytes: 6007 };
    let layouts = [
        (Layout::pitched(3001, 3003, 1, pitches), 3003),
        (Layout::packed_pitched(3001, 3003, bits, pitches), 376),
    ];
    for (layout, row_bytes) in layouts {
        let plan = Plan::new(&layout.unwrap());
        let mut before = vec![0u8; 3004 * 6007];
        cornerturn_conformance::fill_source(&mut before);
        let (mut data, mut expected) = (before.clone(), before.clone());
        assert_eq!(plan.run_within(&mut data, 0, row_bytes - 1), Err(Error::Overlap));
        plan.run_within(&mut data, 0, row_bytes).unwrap();
        plan.run(&before, &mut expected[row_bytes..]).unwrap();
        assert!(data == expected, "{plan}");
        let outcome = plan.run_within(&mut data, 0, usize::MAX);
        assert!(matches!(outcome, Err(Error::BufferTooShort { actual_bytes: 0, .. })));
    }
}

#[cfg(feature = "ndarray")]
#[test]
fn views_of_one_array_take_any_strides_and_only_the_right_shape() {
    use cornerturn::ndarray::transpose_into;
    use ndarray::{Array2, s};

    let mut all = Array2::from_shape_fn((40, 60), |(row, col)| 100 * row + col);
    let expected = all.slice(s![..;-1, ..40;2]).t().to_owned();
    let (even, mut odd) = all.multi_slice_mut((s![..;-1, ..40;2], s![..20, 1..;2]));
    let wrong = Error::WrongShape { axis: 1, needed_len: 40, actual_len: 30 };
    assert_eq!(transpose_into(&even, &mut odd), Err(wrong));
    transpose_into(&even.slice(s![..30, ..]), &mut odd.slice_mut(s![..;-1, ..])).unwrap();
    assert_eq!(odd, expected.slice(s![..;-1, ..30]));
}
