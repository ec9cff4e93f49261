//! Cases that permute several axes, between arrays with any strides.

use crate::Case;
use crate::rng::seeded;

/// A random order of `0..len`.
fn shuffled(below: &mut impl FnMut(usize) -> usize, len: usize) -> Vec<usize> {
    let mut order: Vec<usize> = (0..len).collect();
    (1..len).for_each(|last| order.swap(last, below(last + 1)));
    order
}

/// Up to seven axes, with up to about `most` elements in all.
pub(crate) fn random_shape(
    below: &mut impl FnMut(usize) -> usize,
    most: usize,
) -> (Vec<usize>, Vec<usize>) {
    let (rank, mut left) = (below(8), most);
    let mut lens = Vec::new();
    for remaining in (1..=rank).rev() {
        let fair = (left as f64).powf(1.0 / remaining as f64) as usize;
        let most = [4, fair + 1, 3 * fair + 1][below(3)];
        lens.push((1 + below(most)).min(left));
        left /= lens[lens.len() - 1];
    }
    (shuffled(below, rank).into_iter().map(|axis| lens[axis]).collect(), shuffled(below, rank))
}

/// The strides of a view into a larger array: sliced, stepped, reversed and stored in any order.
pub(crate) fn view(
    below: &mut impl FnMut(usize) -> usize,
    shape: &[usize],
    element_bytes: usize,
) -> Vec<isize> {
    let row_major = (0..shape.len()).rev().collect();
    let order = if below(3) == 0 { shuffled(below, shape.len()) } else { row_major };
    let (mut strides, mut sweep) = (vec![0; shape.len()], element_bytes);
    for axis in order {
        let stride = [sweep * (2 + below(2)), sweep + 1 + below(40), sweep][below(10).min(2)];
        strides[axis] = if below(6) == 0 { -(stride as isize) } else { stride as isize };
        sweep = stride * shape[axis];
    }
    strides
}

impl Case {
    /// A small permutation that depends only on `seed`. Either side may be a view, and the source's
    /// may be broadcast or overlap itself.
    pub fn random_permutation(seed: u64) -> Case {
        let mut below = seeded(seed ^ 0x5EED << 32);
        let element_bytes = [1, 1, 2, 4, 4, 8, 3, 1 + below(40), 1 + below(700)][below(9)];
        let (shape, axes) = random_shape(&mut below, 120_000 / element_bytes);
        let mut src = view(&mut below, &shape, element_bytes);
        if let (0, rank @ 1..) = (below(5), src.len()) {
            // A long axis with a larger stride than its own could span gigabytes.
            let (other, axis) = ([0, src[below(rank)]][below(2)], below(rank));
            src[axis] = std::cmp::min_by_key(src[axis], other, |stride| stride.abs());
        }
        let result: Vec<usize> = axes.iter().map(|&axis| shape[axis]).collect();
        let dst = view(&mut below, &result, element_bytes);
        let (src, dst) = ((below(3) > 0).then_some(&src[..]), (below(3) == 0).then_some(&dst[..]));
        let grain = [1, element_bytes, 16][below(3)];
        Case::permuted_strided(&shape, &axes, element_bytes, [src, dst])
            .at(below(4) * grain, below(4) * grain)
    }
}

/// Narrow sides, odd widths and small axes, in several boxes or tiles each way.
pub(crate) fn known_permutations() -> Vec<Case> {
    let mut cases = vec![
        Case::permuted(&[], &[], 4),
        Case::permuted(&[9], &[0], 3),
        Case::permuted(&[4, 0, 3], &[2, 0, 1], 4),
        Case::permuted(&[64, 64, 10, 3], &[3, 2, 1, 0], 2),
        Case::permuted(&[3, 3, 70, 71], &[0, 2, 3, 1], 1),
        Case::permuted(&[3, 70, 71, 3], &[0, 3, 1, 2], 2),
        Case::permuted(&[3, 700, 49], &[0, 2, 1], 4),
        Case::permuted(&[9001, 3, 3], &[0, 2, 1], 1),
        Case::permuted(&[20, 30, 160], &[1, 0, 2], 4),
        Case::permuted(&[2; 17], &[16, 3, 14, 1, 12, 5, 10, 7, 8, 9, 6, 11, 4, 13, 2, 15, 0], 1),
        // Short axes that a GPU splits as if they were one: with and without a halo, and for each
        // unit.
        Case::permuted(&[7, 50, 11, 263], &[3, 1, 2, 0], 1),
        Case::permuted(&[5, 37, 9, 131], &[3, 2, 1, 0], 2).at(2, 6),
        Case::permuted(&[4, 7, 24, 11, 13], &[3, 4, 0, 2, 1], 4),
        Case::permuted(&[3, 5, 7, 4, 2, 9, 6, 11], &[6, 7, 4, 5, 0, 3, 2, 1], 1).at(1, 3),
        // Elements wider than a box, at no alignment.
        Case::matrix(3, 2, 70_001),
        // A destination whose axes interleave, and a quarter turn.
        Case::permuted_strided(&[3, 2], &[1, 0], 1, [None, Some(&[3, 2])]),
        Case::permuted_strided(&[200, 300], &[1, 0], 4, [None, Some(&[800, -4])]),
        // Sliding windows over one short row.
        Case::permuted_strided(&[300, 200], &[1, 0], 2, [Some(&[2, 2]), None]),
    ];
    for element_bytes in [1, 2, 4, 8, 16] {
        // Every other element of the destination.
        let strides = [80, 2].map(|elements| elements * element_bytes as isize);
        cases.push(Case::permuted_strided(
            &[40, 37],
            &[1, 0],
            element_bytes,
            [None, Some(&strides)],
        ));
    }
    cases.push(Case::matrix(9, 7, 512));
    cases
}
