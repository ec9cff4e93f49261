//! The cases that every back end must pass in place.

use cornerturn::BitOrder::{LsbFirst, MsbFirst};

use crate::Case;
use crate::constructors::packing;

/// Known corners, every kind of square, and `random` random cases. None is over a few megabytes.
pub fn in_place_cases(random: u64) -> Vec<Case> {
    let mut cases = vec![
        Case::matrix(2, 3, 4),
        Case::matrix(3, 2, 8),
        Case::matrix(0, 5, 4),
        Case::matrix(1, 9, 4),
        Case::matrix(509, 251, 4),
        Case::matrix(1009, 3, 4),
        Case::matrix(3, 1009, 4),
        // Powers of two, whose cycles are all short.
        Case::matrix(512, 64, 4),
        Case::matrix(64, 512, 4),
        Case::permuted(&[7, 7, 7], &[2, 1, 0], 1),
        Case::permuted(&[64, 64, 10, 3], &[3, 2, 1, 0], 2),
        Case::permuted(&[5, 9, 11, 4], &[0, 3, 1, 2], 4),
        // Permutations that a GPU does in two passes, with long rows on both sides.
        Case::permuted(&[13, 90, 7], &[2, 1, 0], 1).at(3, 3),
        Case::permuted(&[6, 5, 70, 9], &[3, 1, 2, 0], 4),
        Case::permuted(&[4001, 3, 4], &[0, 2, 1], 1),
        Case::squares(1001, 3, 4, [0, 0]),
        Case::squares(40, 17, 2, [6, 10]),
        Case::rectangles(3, 40, 90, 2, 6),
        // Elements wider than any buffer that they pass through.
        Case::matrix(3, 2, 300_001),
        Case::matrix(3, 3, 300_001),
    ];
    cases.extend([15, 16, 17, 500].map(Case::image));
    for element_bytes in [1usize, 2, 3, 4, 8, 16] {
        let side = 600 / element_bytes + 9;
        let to_line = (side * element_bytes).next_multiple_of(64) - side * element_bytes;
        cases.extend([
            Case::squares(1, side, element_bytes, [0, 0]),
            Case::squares(1, side, element_bytes, [to_line, 0]).at(16, 16),
            Case::squares(2, side - 9, element_bytes, [1, 3]).at(5, 5),
            Case::matrix(side / 2, 37, element_bytes),
            Case::matrix(37, side / 2, element_bytes).at(element_bytes, element_bytes),
        ]);
    }
    for element_bytes in [37, 300, 512, 1100, 2048] {
        cases.extend(
            [(13, 13), (12, 12), (17, 9), (9, 17)]
                .map(|(rows, cols)| Case::matrix(rows, cols, element_bytes)),
        );
    }
    for packing in [packing(1, MsbFirst, 32), packing(2, LsbFirst, 8), packing(4, MsbFirst, 64)] {
        let side = 1408 / packing.bits();
        cases.extend([
            Case::packed(side, side, packing),
            Case::packed(side - 3, side - 3, packing),
            Case::packed(side + 70, side + 70, packing).at(3, 3),
            Case::packed_batch(2, side / 2 + 1, side / 2 + 1, packing, [5, 5]),
            Case::packed_batch(150, 13, 13, packing, [0, 0]),
        ]);
        // Rectangles, whose sides are these many words.
        let word = packing.word_bits() / packing.bits();
        for [rows, cols] in [[1, 2], [7, 3], [12, 5], [16, 1]] {
            cases.extend([
                Case::packed(rows * word, cols * word, packing),
                Case::packed(cols * word, rows * word, packing).at(3, 3),
            ]);
        }
        cases.extend([
            Case::packed_batch(5, 2 * word, 3 * word, packing, [0, 0]),
            Case::packed_rectangles(3, 5 * word, 2 * word, packing, 7),
        ]);
    }
    // Squares of bits whose rows start on any byte, on dwords, and on words of two dwords.
    cases.extend(
        [8, 32, 64].map(|word_bits| Case::packed(1061, 1061, packing(1, MsbFirst, word_bits))),
    );
    cases.extend((0..random).map(Case::random_in_place));
    cases
}

/// Every shape up to 70x70, taking widths and alignments in turn.
pub fn every_small_shape() -> Vec<Case> {
    let shapes = (1..=70).flat_map(|rows| (1..=70).map(move |cols| (rows, cols)));
    let cases = shapes.enumerate().map(|(index, (rows, cols))| {
        let element_bytes = [4, 1, 2, 8, 3, 4, 1, 12, 16][index % 9];
        let offset = [0, element_bytes, 16, 0, 7][index / 9 % 5];
        Case::matrix(rows, cols, element_bytes).at(offset, offset)
    });
    cases.collect()
}

/// Cases of up to 50 MB, which take both passes at the sizes in use.
pub fn large_in_place_cases() -> Vec<Case> {
    vec![
        Case::image(4099),
        Case::matrix(2503, 1999, 4),
        Case::matrix(1024, 4608, 4).at(16, 16),
        Case::matrix(6_000_011, 3, 1),
        Case::matrix(3, 2_000_003, 3),
        Case::matrix(211, 199, 1000),
        Case::permuted(&[130, 200, 170], &[2, 1, 0], 4),
        Case::packed(9001, 9001, packing(1, LsbFirst, 8)),
        // Aligned, with an odd and an even number of groups of tiles.
        Case::packed(4736, 4736, packing(1, MsbFirst, 32)),
        Case::packed(3200, 3200, packing(2, LsbFirst, 8)),
        // Rectangles whose dense steps have wide elements, words and bytes.
        Case::packed(20_480, 7200, packing(1, MsbFirst, 32)),
        Case::packed(5024, 32 * 1031, packing(1, LsbFirst, 32)),
        Case::packed(2 * 4099, 4506, packing(4, MsbFirst, 8)),
    ]
}

/// Cases of up to 5 GB, past 2^32 elements, and where the bound on scratch is tightest.
pub fn huge_in_place_cases() -> Vec<Case> {
    vec![
        Case::matrix(70_001, 65_537, 1),
        Case::matrix(65_537, 70_001, 1),
        Case::matrix(2, 2_200_000_001, 1),
        Case::matrix(28_979, 28_933, 1),
        Case::matrix(4096, 32_768, 8),
        Case::matrix(66_000, 66_000, 1),
        Case::packed(65_536, 65_536, packing(1, MsbFirst, 32)),
        Case::packed(100_032, 70_016, packing(1, LsbFirst, 64)),
    ]
}
