//! Cases with short sides, odd widths, small matrices and many axes.

use crate::Case;
use crate::rng::seeded;

impl Case {
    /// A small permutation that depends only on `seed`. Its axes are mostly short, and some run
    /// backwards, repeat one element or leave gaps in the source.
    pub fn random_short_axes(seed: u64) -> Case {
        let mut below = seeded(seed ^ 0xA7E5 << 32);
        let element_bytes = [1, 1, 2, 3, 4, 4, 8, 1 + below(20)][below(8)];
        let mut shape = vec![1; 2 + below(5)];
        let mut room = (8 << 10 << below(5)) / element_bytes;
        for _ in 0..shape.len() {
            let (axis, most) = (below(shape.len()), [4, 4, 20, 300][below(4)]);
            let factor = (2 + below(most)).min(room);
            (shape[axis], room) = (shape[axis] * factor, room / factor);
        }
        let longest = below(shape.len());
        shape[longest] *= room;

        let (mut strides, mut stride) = (vec![0; shape.len()], element_bytes as isize);
        for axis in (0..shape.len()).rev() {
            stride += if below(12) == 0 { 1 + below(9) as isize } else { 0 };
            strides[axis] = [0, -stride, -stride].get(below(24)).copied().unwrap_or(stride);
            stride *= shape[axis] as isize;
        }
        let mut order: Vec<_> = (0..shape.len()).collect();
        for axis in 1 + below(2)..order.len() {
            order.swap(axis, below(axis + 1));
        }
        Case::permuted_strided(&shape, &order, element_bytes, [Some(&strides), None])
            .at(below(64), below(64))
    }
}

/// Each kind of tile, with sides that leave an edge. None is over two megabytes.
pub fn shape_cases() -> Vec<Case> {
    let mut cases = Vec::new();
    let narrow = [(1, 2), (1, 3), (1, 7), (1, 11), (1, 20), (2, 3), (2, 5), (4, 3), (4, 9), (8, 3)];
    let odd = [(3, 2), (3, 3), (3, 5), (3, 21), (5, 3), (6, 2), (7, 10), (12, 3)];
    for (element_bytes, short) in narrow.into_iter().chain(odd) {
        let long = 27_011 / (short * element_bytes);
        cases.push(Case::matrix(long, short, element_bytes).at(16, 16));
        cases.push(Case::matrix(short, long, element_bytes).at(1, 3));
    }
    // Planes that all start at the same place in a line.
    for (element_bytes, short) in [(1, 2), (4, 3), (2, 4)] {
        cases.push(Case::matrix(1024, short, element_bytes).at(16, 16));
    }
    // Rows so long that a CPU splits the turn, with every shift between the destination's lines.
    for element_bytes in [1, 2, 4, 8] {
        let (rows, cols) = (808 / element_bytes, 2200 / element_bytes);
        cases.push(Case::padded(rows, cols, element_bytes, [0, 1]).at(16, 3));
    }
    cases.extend([
        // Short rows with gaps between them, in either buffer.
        Case::padded(3000, 3, 1, [1, 0]),
        Case::padded(3, 3000, 1, [0, 1]),
        Case::padded(20, 700, 2, [6, 2]),
        // Several tiles each way, and more columns than a panel.
        Case::matrix(701, 300, 3).at(5, 9),
        Case::padded(150, 431, 6, [2, 10]),
        Case::padded(40, 4230, 12, [0, 24]).at(0, 7),
        Case::matrix(200, 180, 12).at(4, 4),
        Case::matrix(41, 30, 100),
        Case::matrix(7, 9, 1100).at(3, 1),
        // Long rows upside down: in one tile each, in tiles that overlap, and in ones that start
        // early to be on a line.
        Case::flipped(&[9, 4099], &[0, 1], &[0], 1, [None; 2]).at(5, 9),
        Case::flipped(&[5, 9001], &[0, 1], &[0], 3, [None; 2]).at(1, 2),
        Case::flipped(&[3, 18_000], &[0, 1], &[0], 4, [None; 2]).at(0, 20),
        // RGB with rows that start on sectors, on words, and anywhere and bottom up.
        Case::matrix(160, 384, 3),
        Case::padded(157, 379, 3, [3, 9]),
        Case::matrix(129, 260, 3).at(4, 7),
        Case::strided(&[139, 250], &[-751, 3], 3).at(1, 2),
        // Destination rows of whole lines, which follow each other.
        Case::matrix(64, 333, 4).at(0, 20),
        // A pitch at which rows collide in the first-level cache.
        Case::padded(70, 500, 1, [3596, 0]),
        Case::padded(70, 100, 3, [3796, 0]),
        // Columns backwards, as in a quarter turn, and every other column.
        Case::strided(&[130, 150], &[600, -4], 4),
        Case::strided(&[90, 100], &[300, -3], 3),
        Case::strided(&[90, 100], &[800, 8], 4),
        // Small matrices that follow each other.
        Case::permuted(&[3001, 3, 3], &[0, 2, 1], 1),
        Case::permuted(&[1003, 3, 3], &[0, 2, 1], 4).at(4, 12),
        Case::permuted(&[300, 8, 8], &[0, 2, 1], 4),
        Case::permuted(&[3, 2, 170, 5, 7], &[1, 0, 2, 4, 3], 3),
        Case::permuted(&[500, 2, 3, 4], &[0, 3, 1, 2], 2),
        Case::permuted(&[20, 30, 40], &[0, 2, 1], 1),
        Case::permuted(&[9, 30, 40], &[0, 2, 1], 4).at(16, 16),
        // Blue, green, red to red, green, blue.
        Case::strided(&[3, 9000], &[-1, 3], 1),
        // Matrices whose rows take turns in the destination.
        Case::permuted(&[2, 72, 3, 128], &[0, 3, 2, 1], 4),
        // More axes within a kilobyte of the source and four lines of the result than a tile holds.
        Case::permuted(&[2; 19], &std::array::from_fn::<_, 19, _>(|axis| 18 - axis), 1),
        // Short innermost axes.
        Case::permuted(&[64, 64, 10, 3], &[3, 2, 1, 0], 2),
        Case::permuted(&[3, 10, 33, 67], &[3, 2, 1, 0], 2).at(2, 6),
        Case::permuted(&[3, 700, 3], &[2, 1, 0], 4),
        Case::permuted(&[5, 3, 30, 31], &[0, 2, 3, 1], 4),
        Case::permuted(&[5, 30, 31, 3], &[0, 3, 1, 2], 1),
    ]);
    cases
}
