//! Packed matrices through the public API: known answers, separate rows, batches and bad input.

use cornerturn::BitOrder::{self, LsbFirst, MsbFirst};
use cornerturn::Side::{Destination, Source};
use cornerturn::backend::Tuning;
use cornerturn::{
    Error, Layout, Level, Options, Packing, Pitches, Plan, transpose_packed, transpose_packed_rows,
};
use cornerturn_conformance::{Case, UNTOUCHED};

fn turned_square(src: &[u32], side: usize, order: BitOrder) -> Vec<u32> {
    let mut dst = vec![0xDEAD_BEEF; src.len()];
    transpose_packed(src, &mut dst, side, side, 1, order).unwrap();
    dst
}

#[test]
fn known_answers() {
    let stairs: Vec<u32> = (0..32).map(|row| u32::MAX >> row).collect();
    let expected: Vec<u32> = (0..32).map(|row| u32::MAX << (31 - row)).collect();
    assert_eq!(turned_square(&stairs, 32, MsbFirst), expected);

    let last_columns = (0..64).map(|row| u64::MAX >> (63 - row));
    let symmetric: Vec<u32> =
        last_columns.flat_map(|row| [(row >> 32) as u32, row as u32]).collect();
    assert_eq!(turned_square(&symmetric, 64, MsbFirst), symmetric);

    let stripes = [0x5555_5555; 96 * 3];
    let (zeros, ones) = ([0; 3], [u32::MAX; 3]);
    assert_eq!(turned_square(&stripes, 96, MsbFirst), [zeros, ones].concat().repeat(48));
    assert_eq!(turned_square(&stripes, 96, LsbFirst), [ones, zeros].concat().repeat(48));

    let mut nibbles = [0u8; 2];
    transpose_packed(&[0x21, 0x43], &mut nibbles, 2, 2, 4, LsbFirst).unwrap();
    assert_eq!(nibbles, [0x31, 0x42]);
}

#[test]
fn padding_is_ignored_and_written_as_zero() {
    let mut dst = [0x77u8; 14];
    transpose_packed(&[0xFF; 13], &mut dst, 13, 7, 1, MsbFirst).unwrap();
    assert_eq!(dst[..], [0xFF, 0xF8].repeat(7));
}

#[test]
fn separate_rows_give_the_contiguous_result() {
    let shapes =
        [(1, 128, 128), (1, 4500, 700), (1, 700, 4500), (2, 1031, 77), (4, 5, 9), (4, 600, 2100)];
    for (bits, rows, cols) in shapes {
        let packing = Packing::new(bits, MsbFirst, 32).unwrap();
        let case = Case::packed(rows, cols, packing);
        let (src, _) = case.buffers().unwrap();
        let words =
            |row: &[u8]| row.as_chunks().0.iter().copied().map(u32::from_ne_bytes).collect();
        let src: Vec<Vec<u32>> = src.chunks(packing.row_bytes(cols)).map(words).collect();
        let (row_words, spare) = (packing.row_bytes(rows) / 4, u32::from_ne_bytes([UNTOUCHED; 4]));

        for &level in Level::ALL.iter().filter(|level| level.is_supported()) {
            for tuning in Tuning::FOR_PLAN {
                let mut dst = vec![vec![spare; row_words + 1]; cols];
                let options = tuning.options().level(level);
                transpose_packed_rows(&src, &mut dst, bits, MsbFirst, options).unwrap();
                assert!(dst.iter_mut().all(|row| row.pop() == Some(spare)));
                let bytes: Vec<u8> = dst.concat().into_iter().flat_map(u32::to_ne_bytes).collect();
                assert_eq!(case.check_bytes(&bytes), Ok(()), "{level}, {tuning:?}: {case}");
            }
        }
    }
}

#[test]
fn bad_rows_are_refused_and_nothing_is_written() {
    let attempt = |src: &[&[u8]], dst_lens: &[usize]| {
        let before: Vec<Vec<u8>> = dst_lens.iter().map(|&len| vec![9; len]).collect();
        let mut dst = before.clone();
        let outcome = transpose_packed_rows(src, &mut dst, 4, LsbFirst, Options::new());
        assert_eq!(dst, before);
        outcome
    };
    assert_eq!(
        attempt(&[&[1, 2], &[3]], &[1, 1]),
        Err(Error::UnequalRows { side: Source, row: 1, actual_words: 1, first_words: 2 })
    );
    assert_eq!(
        attempt(&[&[1], &[3]], &[1, 1, 1]),
        Err(Error::RowTooShort { side: Source, needed_words: 2, actual_words: 1 })
    );
    assert_eq!(
        attempt(&[&[1], &[3]], &[1, 2]),
        Err(Error::UnequalRows { side: Destination, row: 1, actual_words: 2, first_words: 1 })
    );
    assert_eq!(attempt(&[], &[0, 0]), Ok(()));
}

#[test]
fn bad_layouts_are_refused() {
    let packing = Packing::new(1, LsbFirst, 32).unwrap();
    let pitches = |src_bytes, dst_bytes| Pitches { src_bytes, dst_bytes };
    assert_eq!(
        Packing::new(3, LsbFirst, 8),
        Err(Error::UnsupportedPacking { bits: 3, word_bits: 8 })
    );
    assert_eq!(
        transpose_packed(&[0u128], &mut [0], 1, 1, 1, LsbFirst),
        Err(Error::UnsupportedPacking { bits: 1, word_bits: 128 })
    );
    assert_eq!(
        transpose_packed(&[0u32; 2], &mut [0; 33], 2, 33, 1, LsbFirst),
        Err(Error::WrongWordCount { side: Source, needed_words: 4, actual_words: 2 })
    );
    assert_eq!(
        Layout::packed_pitched(2, 33, packing, pitches(5, 4)),
        Err(Error::PitchTooSmall { side: Source, pitch_bytes: 5, row_bytes: 8 })
    );
    assert_eq!(
        Layout::packed(usize::MAX, usize::MAX, packing),
        Err(Error::SizeOverflow { side: Source })
    );

    let one = || Layout::packed(2, 3, packing).unwrap();
    assert_eq!(
        one().batched(2, pitches(8, 11)),
        Err(Error::BatchStrideTooSmall { side: Destination, stride_bytes: 11, matrix_bytes: 12 })
    );
    assert_eq!(
        one().batched(usize::MAX, pitches(8, 12)),
        Err(Error::SizeOverflow { side: Source })
    );
}

#[test]
fn dense_layouts_batch_too() {
    let run = |rows, cols, strides| {
        let layout = Layout::matrix(rows, cols, 1).unwrap().batched(2, strides).unwrap();
        let mut dst = [0u8; 9];
        Plan::new(&layout).run(&[1, 2, 3, 4, 5, 6, 7, 8], &mut dst).unwrap();
        dst
    };
    assert_eq!(run(2, 2, Pitches { src_bytes: 4, dst_bytes: 5 }), [1, 3, 2, 4, 0, 5, 7, 6, 8]);
    assert_eq!(run(1, 3, Pitches { src_bytes: 5, dst_bytes: 3 }), [1, 2, 3, 6, 7, 8, 0, 0, 0]);
}
