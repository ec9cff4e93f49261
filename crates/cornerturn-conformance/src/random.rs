//! Seeded random cases: dense, packed and in place.

use cornerturn::BitOrder::{LsbFirst, MsbFirst};
use cornerturn::Packing;

use crate::Case;
use crate::constructors::packing;
use crate::permutations::random_shape;
use crate::rng::seeded;

/// A gap to follow rows of this length, and an offset, that share some alignment.
fn placement(
    below: &mut impl FnMut(usize) -> usize,
    row_bytes: usize,
    natural: usize,
) -> (usize, usize) {
    let align = [1, natural, 16, 32, 64][below(5)];
    let gap = match below(3) {
        0 => 0,
        _ => row_bytes.next_multiple_of(align) - row_bytes + below(3) * align,
    };
    (gap, below(5) * align)
}

/// Any 24 seeds in a row cover every packing.
fn nth_packing(seed: u64) -> Packing {
    packing(1 << (seed % 3), [MsbFirst, LsbFirst][(seed / 12 % 2) as usize], 8 << (seed / 3 % 4))
}

impl Case {
    /// A small case that depends only on `seed`. Sides, pitches and offsets favour the boundaries
    /// of tiles and of alignment classes.
    pub fn random(seed: u64) -> Case {
        let mut below = seeded(seed);
        let element_bytes = [1, 1, 2, 2, 4, 4, 8, 16, 1 + below(40)][below(9)];
        let mut side = || match below(4) {
            0 => 1 + below(20),
            1 => ((1 + below(5)) * (256 / element_bytes) + below(3)).saturating_sub(1),
            _ => 1 + below(1400 / element_bytes),
        };
        let (rows, cols) = (side(), side());
        let (src_gap, src_offset) = placement(&mut below, cols * element_bytes, element_bytes);
        let (dst_gap, dst_offset) = placement(&mut below, rows * element_bytes, element_bytes);

        let (element, pitch) = (element_bytes as isize, (cols * element_bytes + src_gap) as isize);
        let case = match below(12) {
            0 => Case::strided(&[rows, cols], &[-pitch, element], element_bytes),
            1 => Case::strided(&[rows, cols], &[2 * pitch, -2 * element], element_bytes),
            2 => Case::strided(&[rows, 3, cols], &[3 * pitch, pitch, element], element_bytes),
            3 if seed.is_multiple_of(2) => {
                Case::strided(&[rows, cols], &[0, element], element_bytes)
            }
            _ => Case::padded(rows, cols, element_bytes, [src_gap, dst_gap]),
        };
        case.at(src_offset, dst_offset)
    }

    /// A small packed case that depends only on `seed`.
    pub fn random_packed(seed: u64) -> Case {
        let mut below = seeded(!seed);
        let packing = nth_packing(seed);
        let mut side = || match below(4) {
            0 => 1 + below(140),
            1 => (1 + below(9)) * 256 / packing.bits() + below(3) - 1,
            _ => 1 + below(4000 / packing.bits()),
        };
        let (rows, cols) = (side(), side());
        let (src_gap, src_offset) = placement(&mut below, packing.row_bytes(cols), 4);
        let (dst_gap, dst_offset) = placement(&mut below, packing.row_bytes(rows), 4);
        let count = if below(8) == 0 { 3 } else { 1 };
        Case::packed_batch(count, rows, cols, packing, [src_gap, dst_gap])
            .at(src_offset, dst_offset)
    }

    /// The same with short rows: in the source, in the destination, or in both for a large batch.
    pub fn random_short_packed(seed: u64) -> Case {
        let mut below = seeded(seed ^ 0x5_7819 << 32);
        let packing = nth_packing(seed);
        let most = [20, 300, 1600 / packing.bits()][below(3)];
        let short = 1 + below(most);
        let most_bits = [3000, 900_000, 900_000][below(3)];
        let long = 1 + below(most_bits) / packing.bits() / short.max(8);
        let [short_gap, long_gap] = [below(2) * below(9), below(2) * below(70)];
        let case = match below(5) {
            0 | 1 => Case::packed_batch(1 + below(2), long, short, packing, [short_gap, long_gap]),
            2 | 3 => Case::packed_batch(1 + below(2), short, long, packing, [long_gap, short_gap]),
            _ => {
                let [rows, cols] = [(); 2].map(|()| [1 + below(70), 32 << below(3)][below(2)]);
                Case::packed_batch(2 + below(150), rows, cols, packing, [16 * below(2), 0])
            }
        };
        case.at(below(2) * below(64), below(2) * below(64))
    }

    /// A small case that can be done in place, and depends only on `seed`.
    pub fn random_in_place(seed: u64) -> Case {
        let mut below = seeded(seed ^ 0x1_91ACE << 32);
        let element_bytes = [1, 1, 2, 4, 4, 8, 16, 3, 1 + below(40), 1 + below(1500)][below(10)];
        let (count, offset) =
            (1 + below(2) * below(5), [0, 16, element_bytes, below(64)][below(4)]);
        let longest = (150_000 / element_bytes / count).isqrt();
        let most = if below(4) == 0 { longest.min(12) } else { longest };
        let side = 1 + below(most);
        let gap = |below: &mut dyn FnMut(usize) -> usize, row_bytes: usize| {
            [0, below(40), row_bytes.next_multiple_of(16 << below(6)) - row_bytes][below(3)]
        };
        let case = match below(7) {
            0 => Case::squares(
                count,
                side,
                element_bytes,
                [gap(&mut below, side * element_bytes), 16 * below(3)],
            ),
            1 => {
                let packing = packing(1 << below(3), [MsbFirst, LsbFirst][below(2)], 8 << below(4));
                let most = if below(3) == 0 { 70 } else { 1300 / packing.bits() };
                let side = 1 + below(most);
                Case::packed_batch(
                    count,
                    side,
                    side,
                    packing,
                    [gap(&mut below, packing.row_bytes(side)); 2],
                )
            }
            6 => {
                let packing = nth_packing(seed);
                let word = packing.word_bits() / packing.bits();
                let most = 1 + 500 / packing.word_bits();
                let [rows, cols] = [(); 2].map(|()| word * (1 + below(most)));
                Case::packed_rectangles(count, rows, cols, packing, below(2) * below(50))
            }
            2 | 3 => {
                let (shape, axes) = random_shape(&mut below, 40_000 / element_bytes);
                Case::permuted(&shape, &axes, element_bytes)
            }
            _ => {
                let other = 1 + below(longest * longest / side / 3 + 1);
                let (rows, cols) = if below(2) == 0 { (side, other) } else { (other, side) };
                Case::rectangles(count, rows, cols, element_bytes, below(2) * below(50))
            }
        };
        case.at(offset, offset)
    }
}
