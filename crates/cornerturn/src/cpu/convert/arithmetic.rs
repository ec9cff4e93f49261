//! What is done to a block of numbers between widening and narrowing them.

use super::real::{Working, block_of};
use crate::cpu::tuning::PIECE_NUMBERS;
use crate::cpu::vector::{BLOCK, Block};

/// PieceBuffer for a piece of any real type.
#[derive(Clone, Copy)]
#[repr(C, align(64))]
pub(super) struct PieceBuffer(pub(super) [f64; PIECE_NUMBERS]);

/// The scale and the offset of a piece.
#[derive(Clone, Copy)]
pub(super) struct Operands {
    /// For a piece with one channel. For complex numbers, these are the two parts of the scale.
    pub(super) uniform: [f64; 2],
    /// Otherwise each has a value of the working type for each number.
    pub(super) by_number: [PieceBuffer; 2],
}

pub(super) trait Arithmetic<W: Working> {
    /// For the block that starts `first` numbers into its piece.
    fn apply(operands: &Operands, first: usize, block: Block<W>) -> Block<W>;
}

pub(super) struct Unchanged;

impl<W: Working> Arithmetic<W> for Unchanged {
    #[inline(always)]
    fn apply(_: &Operands, _: usize, block: Block<W>) -> Block<W> {
        block
    }
}

pub(super) struct Uniform;

impl<W: Working> Arithmetic<W> for Uniform {
    #[inline(always)]
    fn apply(operands: &Operands, _: usize, block: Block<W>) -> Block<W> {
        let (scale, offset) = (W::nearest(operands.uniform[0]), W::nearest(operands.uniform[1]));
        block_of(|index| block[index] * scale + offset)
    }
}

pub(super) struct ByNumber;

impl<W: Working> Arithmetic<W> for ByNumber {
    #[inline(always)]
    fn apply(operands: &Operands, first: usize, block: Block<W>) -> Block<W> {
        let values = |which: usize| {
            &bytemuck::cast_slice::<_, W>(&operands.by_number[which].0)[first..][..BLOCK]
        };
        let (scales, offsets) = (values(0), values(1));
        block_of(|index| block[index] * scales[index] + offsets[index])
    }
}

/// For complex numbers, each of which is two of a block's.
pub(super) struct Conjugate;

impl<W: Working> Arithmetic<W> for Conjugate {
    #[inline(always)]
    fn apply(_: &Operands, _: usize, block: Block<W>) -> Block<W> {
        block_of(|index| if index % 2 == 0 { block[index] } else { -block[index] })
    }
}

/// The product of complex numbers, which are first conjugated if `CONJ`.
pub(super) struct Product<const CONJ: bool>;

impl<W: Working, const CONJ: bool> Arithmetic<W> for Product<CONJ> {
    #[inline(always)]
    fn apply(operands: &Operands, _: usize, block: Block<W>) -> Block<W> {
        // `a + bi` becomes `ac - bd + (bc + ad)i`. So each part is multiplied by one factor, and
        // its mate by another. Those also take the sign that conjugates `b`.
        let (c, d) = (W::nearest(operands.uniform[0]), W::nearest(operands.uniform[1]));
        let (own, mate) = if CONJ { ([c, -c], [d, d]) } else { ([c, c], [-d, d]) };
        block_of(|index| block[index] * own[index % 2] + block[index ^ 1] * mate[index % 2])
    }
}
