//! Converting runs of contiguous numbers. The dense kernels' tile loop finds the runs.

mod arithmetic;
mod factors;
mod float_mode;
mod real;
mod stages;

use arrayvec::ArrayVec;

use super::runner::Runner;
use super::tuning::PIECE_NUMBERS;
use super::vector::{BLOCK, Vector, VectorJob};
use crate::conversion::{Conversion, works_in_f64};
use crate::number::part_type;
use arithmetic::{Operands, PieceBuffer};
pub(super) use factors::{Channels, Factor};
pub(super) use float_mode::in_default_mode;
use stages::{Piece, Stage, stages};

/// The memory that a [`Converter`] works in.
#[derive(Clone, Copy)]
pub(super) struct Buffers {
    operands: Operands,
    between_stages: [PieceBuffer; 2],
}

impl Buffers {
    pub(super) const EMPTY: Buffers = {
        let two = [PieceBuffer([0.0; _]); 2];
        Buffers { operands: Operands { uniform: [0.0; 2], by_number: two }, between_stages: two }
    };
}

/// Converts runs that are all alike, but for their first channel. It must be used
/// [in the default mode](in_default_mode).
pub(super) struct Converter<'a, R> {
    level: R,
    conversion: Conversion,
    factors: [Factor<'a>; 2],
    stages: ArrayVec<Stage<R>, 4>,
    /// The width of a real number in the source and in the destination.
    widths: [usize; 2],
    /// The real numbers in a run, and in each piece of it but the last.
    run_len: usize,
    piece_len: usize,
    channels: Channels,
    /// The first channel and the phase that the operands were last laid out for.
    laid_out: Option<[usize; 2]>,
    buffers: &'a mut Buffers,
}

impl<'a, R: Runner> Converter<'a, R> {
    /// For runs of `len` numbers.
    pub(super) fn new(
        level: R,
        conversion: Conversion,
        factors: [Factor<'a>; 2],
        len: usize,
        channels: Channels,
        buffers: &'a mut Buffers,
    ) -> Self {
        let is_complex = conversion.from.is_complex();
        if is_complex && conversion.scale {
            buffers.operands.uniform = factors[0].complex();
        } else if !is_complex {
            buffers.operands.uniform = factors.map(|factor| factor.at(0));
        }
        // If a piece is whole cycles of the channels, its operands also serve the next.
        let cycle = if channels.count == 1 { 1 } else { channels.count * channels.numbers_each };
        let grain = [cycle * BLOCK, cycle].into_iter().find(|&grain| grain <= PIECE_NUMBERS);
        let run_len = len << u8::from(is_complex);
        Converter {
            level,
            conversion,
            factors,
            stages: stages(&conversion, channels.count > 1),
            widths: [conversion.from, conversion.to].map(|number| part_type(number).bytes()),
            run_len,
            piece_len: grain
                .map_or(PIECE_NUMBERS, |grain| PIECE_NUMBERS / grain * grain)
                .min(run_len),
            channels,
            laid_out: None,
            buffers,
        }
    }

    /// Converts a run whose first number has this channel, and tells `converted` how many bytes of
    /// the source each piece had.
    ///
    /// # Safety
    ///
    /// Its numbers are readable at `src`, and writable on other bytes at `dst`.
    #[inline]
    pub(super) unsafe fn run(
        &mut self,
        src: *const u8,
        dst: *mut u8,
        channel: usize,
        converted: &mut impl FnMut(usize),
    ) {
        if self.conversion.channel_axis.is_some() && self.channels.count == 1 {
            self.buffers.operands.uniform =
                [self.factors[0].at(channel), self.factors[1].at(channel)];
        }
        let ([src_bytes, dst_bytes], mut done) = (self.widths, 0);
        while done < self.run_len {
            if self.channels.count > 1 {
                self.lay_out(channel, done);
            }
            let len = self.piece_len.min(self.run_len - done);
            // SAFETY: these are numbers of the run, and each function has as many as it needs.
            unsafe {
                let piece =
                    Piece { src: src.add(done * src_bytes), dst: dst.add(done * dst_bytes), len };
                if len < BLOCK { self.convert_few(piece) } else { self.convert(piece) }
            }
            done += len;
            converted(len * src_bytes);
        }
    }

    /// # Safety
    ///
    /// The piece is part of a run, or a copy of one, and has at least a block of numbers.
    #[inline]
    unsafe fn convert(&mut self, Piece { mut src, dst, len }: Piece) {
        let Buffers { operands, between_stages } = self.buffers;
        let buffers = between_stages.as_mut_ptr();
        for (index, stage) in self.stages.iter().enumerate() {
            let is_last = index + 1 == self.stages.len();
            let dst = if is_last { dst } else { buffers.wrapping_add(index % 2).cast() };
            // SAFETY: each stage reads what the one before wrote, and a buffer holds any piece.
            unsafe { stage(self.level, &Piece { src, dst, len }, operands) };
            src = dst;
        }
    }

    /// Converts a copy that is padded to a block.
    ///
    /// # Safety
    ///
    /// The piece is part of a run, and has less than a block of numbers.
    #[cold]
    unsafe fn convert_few(&mut self, Piece { src, dst, len }: Piece) {
        let (mut from, mut to) = ([0u64; BLOCK], [0u64; BLOCK]);
        let (from, to) = (from.as_mut_ptr().cast::<u8>(), to.as_mut_ptr().cast::<u8>());
        // SAFETY: each copy has room for a block of any real type.
        unsafe {
            from.copy_from_nonoverlapping(src, len * self.widths[0]);
            self.convert(Piece { src: from, dst: to, len: BLOCK });
            dst.copy_from_nonoverlapping(to, len * self.widths[1]);
        }
    }

    /// Lays out the operands of the piece that is `done` numbers into a run, unless they already
    /// are.
    #[inline]
    fn lay_out(&mut self, channel: usize, done: usize) {
        let wanted = [channel, done % (self.channels.count * self.channels.numbers_each)];
        if self.laid_out.replace(wanted) != Some(wanted) {
            self.level.run(LayOut(self, wanted));
        }
    }
}

/// It is a job so that its loops use vectors.
struct LayOut<'a, 'b, R>(&'a mut Converter<'b, R>, [usize; 2]);

impl<R> VectorJob for LayOut<'_, '_, R> {
    #[inline(always)]
    fn run<V: Vector>(self) {
        let LayOut(Converter { conversion, factors, piece_len, channels, buffers, .. }, start) =
            self;
        for (factor, buffer) in factors.iter().zip(&mut buffers.operands.by_number) {
            match works_in_f64(conversion) {
                true => factor.lay_out::<f64>(buffer, *channels, start, *piece_len),
                false => factor.lay_out::<f32>(buffer, *channels, start, *piece_len),
            }
        }
    }
}
