//! The cases that every back end must pass.

use cornerturn::BitOrder::{LsbFirst, MsbFirst};

use crate::Case;
use crate::constructors::packing;
use crate::flips::{large_flips, small_flips};
use crate::permutations::known_permutations;

const TUNED_WIDTHS: [usize; 5] = [1, 2, 4, 8, 16];

/// Known corners, every alignment class of every tuned width, `random` random matrices, as many
/// permutations, packed ones and conversions. None is over a few megabytes.
pub fn small_cases(random: u64) -> Vec<Case> {
    let mut cases = vec![
        Case::matrix(2, 3, 4),
        Case::matrix(1, 1, 4),
        Case::matrix(1, 8192, 4),
        Case::matrix(8192, 1, 4),
        Case::matrix(0, 5, 4),
        Case::matrix(5, 0, 4),
        Case::matrix(1, 2, 2),
        Case::matrix(10, 20, 8),
        // A single row or column that the other buffer's pitch spreads out.
        Case::padded(1, 300, 4, [0, 12]),
        Case::padded(300, 1, 4, [12, 0]),
        Case::strided(&[1, 1, 8], &[-12345, isize::MAX, 8], 8),
        Case::strided(&[70, 2, 3, 2, 40], &[2880, 160, 480, -1440, 4], 4),
        Case::strided(&[2; 12], &std::array::from_fn::<_, 12, _>(|axis| 2048 >> axis), 1),
        // Skinny, both ways.
        Case::matrix(1001, 3, 2),
        Case::matrix(3, 1001, 8),
        // Wider than a panel of the CPU's tiles.
        Case::matrix(40, 2600, 16).at(0, 8),
    ];
    for element_bytes in [3, 6, 12, 16, 37, 48, 5000] {
        cases.push(Case::matrix(33, 17, element_bytes));
        cases.push(Case::padded(9, 70, element_bytes, [5, 3]).at(1, 2));
    }
    for element_bytes in TUNED_WIDTHS {
        // Several tiles each way, so that some touch no edge.
        let (rows, cols) = (1088 / element_bytes, 1152 / element_bytes);
        cases.extend([
            Case::matrix(rows, cols, element_bytes),
            Case::matrix(rows, cols, element_bytes).at(16, 16),
            Case::matrix(rows + 1, cols, element_bytes),
            Case::matrix(rows, cols + 1, element_bytes).at(element_bytes / 2, 0),
            Case::matrix(rows - 1, cols + 1, element_bytes).at(3, 5),
            // Rows that are a multiple of 256 bytes, and a narrow view of wide rows.
            Case::matrix(rows, 512 / element_bytes, element_bytes),
            Case::matrix(rows + 1, 512 / element_bytes, element_bytes),
            Case::padded(rows, 48 / element_bytes, element_bytes, [1001, 0]),
            // Aligned rows that end anywhere, as in a pitched image.
            Case::padded(rows - 3, cols - 5, element_bytes, [5, 3].map(|n| n * element_bytes)),
        ]);
    }
    cases.extend(crate::shape_cases());
    cases.extend(small_packed_cases());
    cases.extend(small_flips());
    cases.extend(known_permutations().into_iter().chain((0..random).map(Case::random_permutation)));
    cases.extend((0..random).map(Case::random).chain((0..random / 2).map(Case::random_packed)));
    cases.extend((0..random / 2).map(Case::random_short_packed));
    cases.extend(crate::conversion_cases(random));
    cases
}

fn small_packed_cases() -> Vec<Case> {
    let (msb, lsb) = (packing(1, MsbFirst, 32), packing(1, LsbFirst, 32));
    let mut cases = vec![
        Case::packed(2080, 2080, msb),
        Case::packed(2080, 2080, lsb),
        Case::packed(128, 24, packing(1, MsbFirst, 8)),
        Case::packed(0, 9, msb),
        // Destination rows of 16 bytes, as in oblivious transfer.
        Case::packed(128, 5000, packing(1, MsbFirst, 64)),
        Case::packed(100, 4097, lsb),
        Case::packed(5120, 128, packing(1, MsbFirst, 64)),
        Case::packed(5100, 100, lsb),
        Case::packed(2500, 250, msb),
        Case::packed(2501, 99, packing(1, MsbFirst, 8)).at(1, 3),
        Case::packed(2501, 150, packing(1, MsbFirst, 8)).at(1, 3),
        Case::packed(256, 3000, lsb),
        // Wider than a panel of the CPU kernel.
        Case::packed(130, 20_000, packing(4, LsbFirst, 8)),
    ];
    for (bits, order, word_bits) in [(1, MsbFirst, 64), (2, LsbFirst, 8), (4, MsbFirst, 16)] {
        let packing = packing(bits, order, word_bits);
        // Several tiles each way; then rows that are a multiple of 256 bytes; then narrow views of
        // wide rows.
        let (rows, cols, aligned_cols) = (4608 / bits, 1280 / bits, 2048 / bits);
        cases.extend([
            Case::packed(13, 7, packing),
            Case::packed(rows, cols, packing),
            Case::packed(rows + 1, cols, packing),
            Case::packed(rows - 65, cols + 1, packing).at(3, 5),
            Case::packed(rows / 2, aligned_cols, packing),
            Case::packed(rows / 2 + 1, aligned_cols, packing),
            Case::packed_batch(2, rows / 2, cols / 4, packing, [984, 0]),
            Case::packed_batch(2, rows / 2 + 1, cols / 4, packing, [984, 0]),
            Case::packed_batch(2, rows / 2, cols / 4, packing, [1001, 3]),
        ]);
        // One short side: several strips with and without alignment, short rows with gaps, and
        // small matrices that follow each other.
        let (short, long) = (56 / bits, 77_824);
        cases.extend([
            Case::packed(short, long, packing),
            Case::packed(short - 3, long + 70, packing).at(3, 5),
            Case::packed(long, short, packing),
            Case::packed(long + 70, short - 3, packing).at(3, 5),
            Case::packed_batch(2, 64 / bits, 5000, packing, [0, 4]),
            Case::packed_batch(2, short, 5000, packing, [1, 3]),
            Case::packed_batch(2, 5000, short, packing, [3, 1]),
            Case::packed_batch(150, 64, 64, packing, [0, 0]),
            // A few bytes of each row of a wide matrix, and a few rows with gaps in the result.
            Case::packed_batch(1, long, 3, packing, [40, 0]).at(1, 1),
            Case::packed_batch(1, 3, long, packing, [0, 40]),
            // Small matrices with wide gaps between their rows.
            Case::packed_batch(40, 45, 27, packing, [40, 3]),
        ]);
    }
    // Batches of small matrices, whose rows are aligned to one byte, to two and to four.
    for bits in [1, 2, 4] {
        for (order, word_bits) in [(MsbFirst, 8), (LsbFirst, 16), (MsbFirst, 32)] {
            let packing = packing(bits, order, word_bits);
            cases.push(Case::packed_batch(60, 165 / bits, 43 / bits, packing, [0, 0]).at(4, 12));
        }
    }
    cases
}

/// Cases of up to 320 MB, among them ones with more than 65,535 tiles along a side.
pub fn large_cases() -> Vec<Case> {
    let mut cases = vec![
        Case::matrix(8192, 8192, 4),
        Case::matrix(1_048_561, 4, 4),
        Case::matrix(4, 1_048_561, 4),
        Case::matrix(1_108_992, 4, 1),
        Case::matrix(4_200_001, 8, 4),
        Case::matrix(8, 4_200_001, 4),
        Case::matrix(4099, 4097, 1),
        // Taller than a GPU's cache holds a column of tiles, so that it is walked in panels.
        Case::matrix(70_001, 131, 2),
        Case::matrix(9001, 4403, 8),
        Case::packed(8192, 8192, packing(1, MsbFirst, 32)),
        Case::packed(8192, 8192, packing(1, LsbFirst, 32)),
        Case::packed(128, 600_000, packing(1, LsbFirst, 64)),
        Case::packed(9001, 5003, packing(2, LsbFirst, 8)),
    ];
    cases.extend(large_flips());
    cases.extend(large_packed_batches());
    cases.extend(crate::large_conversion_cases());
    cases
}

/// Batches of small and of tall matrices, with enough bytes that a GPU searches for their plans.
fn large_packed_batches() -> [Case; 6] {
    [
        Case::packed_batch(2500, 167, 25, packing(2, LsbFirst, 8), [0, 0]),
        Case::packed_batch(2500, 92, 91, packing(1, LsbFirst, 8), [0, 0]),
        Case::packed_batch(1200, 128, 128, packing(1, MsbFirst, 64), [0, 0]).at(1, 2),
        Case::packed_batch(300, 11, 1301, packing(4, MsbFirst, 16), [0, 0]),
        Case::packed_batch(300_000, 8, 8, packing(1, MsbFirst, 8), [0, 0]),
        Case::packed_batch(3, 300_001, 21, packing(1, MsbFirst, 8), [0, 0]),
    ]
}

/// Cases of up to 5 GB, on both sides of 2^31 and past 2^32 elements.
pub fn huge_cases() -> Vec<Case> {
    vec![
        Case::matrix(46_340, 46_341, 1),
        Case::matrix(100, 25_000_000, 2),
        Case::matrix(70_000, 70_000, 1),
        // One side alone is past 2^31.
        Case::matrix(2_200_000_000, 2, 1),
        Case::matrix(37_839, 37_841, 3),
        // So many boxes each way that a GPU takes them in bands, of which the last is short.
        Case::matrix(15_013, 9001, 5),
        Case::packed(196_896, 196_896, packing(1, MsbFirst, 32)),
        Case::packed(196_896, 196_896, packing(1, LsbFirst, 32)),
        Case::packed(100_003, 90_001, packing(4, MsbFirst, 8)),
    ]
}

/// The same cases with only every seventh conversion, for slow checks of where a kernel reads and
/// writes. That depends on the widths of the types, which many pairs have in common.
pub fn few_conversions(cases: Vec<Case>) -> impl Iterator<Item = Case> {
    let is_plain = |case: &Case| cornerturn::backend::form(case.layout()).conversion.is_none();
    let (plain, conversions): (Vec<_>, Vec<_>) = cases.into_iter().partition(is_plain);
    plain.into_iter().chain(conversions.into_iter().step_by(7))
}
