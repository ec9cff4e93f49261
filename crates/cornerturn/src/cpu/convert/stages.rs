//! The loops that convert a *piece*: a few hundred contiguous numbers, in the first-level cache.
//!
//! A loop for each pair of types would be over a hundred loops. So numbers go through `f32`, and
//! through `f64` if the arithmetic is in that, in as few of these *stages* as the pair needs:
//!
//! ```text
//!          swap bytes      widen          scale in f64           narrow
//!  source  - - - - - ->  - - - - ->  f32  - - - - - - ->  f32  - - - - ->  result
//!                        and scale
//! ```

use std::marker::PhantomData;

use arrayvec::ArrayVec;

use super::arithmetic::{Arithmetic, ByNumber, Conjugate, Operands, Product, Unchanged, Uniform};
use super::real::{self, Odd, Real, Working, block_of};
use crate::conversion::{Conversion, works_in_f64};
use crate::cpu::runner::Runner;
use crate::cpu::vector::{BLOCK, Block, Vector, VectorJob, starts};
use crate::number::NumberType::{self, *};
use crate::number::part_type;

/// Real numbers that are side by side in both buffers. A complex number counts as two.
#[derive(Clone, Copy)]
pub(super) struct Piece {
    pub(super) src: *const u8,
    pub(super) dst: *mut u8,
    pub(super) len: usize,
}

/// # Safety
///
/// The piece has at least a [`BLOCK`] of numbers. They are readable as the stage's own type, and
/// writable on other bytes as the type that it makes.
pub(super) type Stage<R> = unsafe fn(R, &Piece, &Operands);

/// The stages of a conversion, in order. There is at least one.
pub(super) fn stages<R: Runner>(conversion: &Conversion, by_number: bool) -> ArrayVec<Stage<R>, 4> {
    let (mut from, to) = (part_type(conversion.from), part_type(conversion.to));
    let mut stages = ArrayVec::new();
    if conversion.big_endian {
        stages.push(match from.bytes() {
            2 => run::<R, Swap<u16>>,
            4 => run::<R, Swap<u32>>,
            _ => run::<R, Swap<u64>>,
        });
    }
    if conversion.from.is_complex() {
        stages.push(match (conversion.scale, conversion.conj) {
            (false, false) => complex::<R, Unchanged>(from, to),
            (false, true) => complex::<R, Conjugate>(from, to),
            (true, false) => complex::<R, Product<false>>(from, to),
            (true, true) => complex::<R, Product<true>>(from, to),
        });
        return stages;
    }

    let is_small = |number: NumberType| number.bytes() < size_of::<f32>();
    let (in_f64, scales) = (works_in_f64(conversion), conversion.scale || conversion.offset);
    if scales && !in_f64 {
        stages.push(if by_number { widen::<R, ByNumber>(from) } else { widen::<R, Uniform>(from) });
    } else if is_small(from) {
        stages.push(widen::<R, Unchanged>(from));
        from = F32;
    }
    if in_f64 {
        stages.push(match (scales, by_number) {
            (false, _) => through_f64::<R, Unchanged>(from, to),
            (true, false) => through_f64::<R, Uniform>(from, to),
            (true, true) => through_f64::<R, ByNumber>(from, to),
        });
    }
    if is_small(to) {
        stages.push(narrow(to));
    }
    stages
}

/// Evaluates an expression with the Rust type of a real number that an `f32` holds.
macro_rules! with_type {
    ($number:expr, $type:ident => $value:expr) => {
        with_type!(@each $number, $type, $value, U8 u8, I8 i8, U16 u16, I16 i16, F16 real::F16,
            Bf16 real::Bf16, F8E4M3 real::F8E4M3, F8E5M2 real::F8E5M2)
    };
    (@each $number:expr, $type:ident, $value:expr, $($name:ident $rust:ty),*) => {
        match $number {
            $($name => { type $type = $rust; $value })*
            _ => { type $type = f32; $value }
        }
    };
}

fn widen<R: Runner, A: Arithmetic<f32>>(from: NumberType) -> Stage<R> {
    with_type!(from, T => run::<R, Through<T, f32, f32, A>>)
}

fn narrow<R: Runner>(to: NumberType) -> Stage<R> {
    with_type!(to, T => run::<R, Through<f32, f32, T, Unchanged>>)
}

/// It makes an `f32` for a narrower type.
fn through_f64<R: Runner, A: Arithmetic<f64>>(from: NumberType, to: NumberType) -> Stage<R> {
    fn to_any<R: Runner, S: Real<f64>, A: Arithmetic<f64>>(to: NumberType) -> Stage<R> {
        match to {
            F64 => run::<R, Through<S, f64, f64, A>>,
            F32 => run::<R, Through<S, f64, f32, A>>,
            I32 => run::<R, Through<S, f64, i32, A>>,
            _ => run::<R, Through<S, f64, Odd, A>>,
        }
    }
    match from {
        F32 => to_any::<R, f32, A>(to),
        I32 => to_any::<R, i32, A>(to),
        _ => to_any::<R, f64, A>(to),
    }
}

fn complex<R: Runner, A: Arithmetic<f32> + Arithmetic<f64>>(
    from: NumberType,
    to: NumberType,
) -> Stage<R> {
    match (from, to) {
        (F32, F32) => run::<R, Through<f32, f32, f32, A>>,
        (F32, _) => run::<R, Through<f32, f64, f64, A>>,
        (_, F32) => run::<R, Through<f64, f64, f32, A>>,
        _ => run::<R, Through<f64, f64, f64, A>>,
    }
}

/// What a stage does to a block.
trait Map {
    /// Any bits make one.
    type From: bytemuck::Pod;
    type To: bytemuck::Pod;

    fn map<V: Vector>(
        operands: &Operands,
        first: usize,
        block: Block<Self::From>,
    ) -> Block<Self::To>;
}

/// From `S` to `D`, with arithmetic `A` in type `W`.
struct Through<S, W, D, A>(PhantomData<(S, W, D, A)>);

impl<S: Real<W>, W: Working, D: Real<W>, A: Arithmetic<W>> Map for Through<S, W, D, A> {
    type From = S::Bits;
    type To = D::Bits;

    #[inline(always)]
    fn map<V: Vector>(operands: &Operands, first: usize, block: Block<S::Bits>) -> Block<D::Bits> {
        D::narrow_block::<V>(A::apply(operands, first, S::widen_block::<V>(block)))
    }
}

/// Reverses the bytes of each `T`.
struct Swap<T>(PhantomData<T>);

macro_rules! swaps {
    ($($bits:ty),*) => {$(
        impl Map for Swap<$bits> {
            type From = $bits;
            type To = $bits;

            #[inline(always)]
            fn map<V: Vector>(_: &Operands, _: usize, block: Block<$bits>) -> Block<$bits> {
                block_of(|index| block[index].swap_bytes())
            }
        }
    )*};
}
swaps!(u16, u32, u64);

/// Maps each block of a piece. The last may overlap the one before.
///
/// # Safety
///
/// As for a [`Stage`].
unsafe fn run<R: Runner, M: Map>(level: R, piece: &Piece, operands: &Operands) {
    struct Job<'a, M>(&'a Piece, &'a Operands, PhantomData<M>);
    impl<M: Map> VectorJob for Job<'_, M> {
        #[inline(always)]
        fn run<V: Vector>(self) {
            let Job(&Piece { src, dst, len }, operands, _) = self;
            let (src, dst) = (src.cast::<M::From>(), dst.cast::<M::To>());
            for first in starts(len, BLOCK) {
                // SAFETY: only this function makes such a job, and the block is within its piece.
                unsafe {
                    let block = src.add(first).cast::<Block<M::From>>().read_unaligned();
                    let mapped = M::map::<V>(operands, first, block);
                    dst.add(first).cast::<Block<M::To>>().write_unaligned(mapped);
                }
            }
        }
    }
    level.run(Job::<M>(piece, operands, PhantomData));
}
