//! The kernel that converts between any types at any strides, without vectors.
//!
//! It works on a *stretch* of numbers along one axis at a time: it widens them all, scales them all
//! and narrows them all. So it looks at the types once for each stretch, and needs a loop for each
//! type instead of one for each pair.

use super::float_mode::in_default_mode;
use super::{Factor, scalar};
use crate::axis::Axis;
use crate::conversion::{Conversion, works_in_f64};
use crate::cpu::odometer::{MOST_AXES, Odometer};
use crate::cpu::threads::{self, WorkerSet};
use crate::form::Form;
use crate::number::{NumberType, part_type};

/// The most numbers in a stretch. Down a matrix each is in another line, and those lines should
/// still be in the cache for the next column.
const STRETCH_LEN: usize = 64;
/// The length from which an axis makes stretches that are worth their overhead.
const LONG_AXIS_LEN: usize = 16;

/// Converts every element of a form, between buffers given by their lowest addresses.
///
/// # Safety
///
/// The form has a conversion. Its source elements are readable, and its destination elements are
/// writable and lie on other bytes. No other thread writes to either, or reads the destination's.
pub(in crate::cpu) unsafe fn run_all(
    form: &Form,
    factors: [Factor; 2],
    src: *const u8,
    dst: *mut u8,
    workers: WorkerSet,
) {
    let conversion = form.conversion.expect("the form has a conversion");
    let walk = Walk::of(form, &conversion);
    let first = &Ends { src: src.wrapping_add(form.src_first_bytes()), dst };
    let loops = &walk.loops[..walk.depth];
    let stretches = loops.iter().map(|axis| axis.len).product();
    threads::for_each_range(stretches, workers, |range, _| {
        let mut at = Odometer::at(loops, range.start);
        let mut values = [[0.0; STRETCH_LEN]; 2];
        in_default_mode(&mut || {
            for _ in range.clone() {
                let done = at.indices[walk.cut_loop] * STRETCH_LEN;
                let stretch = Stretch {
                    ends: first.moved(at.src_offset, at.dst_offset),
                    axis: Axis { len: STRETCH_LEN.min(walk.inner.len - done), ..walk.inner },
                    channels: match walk.channel_loop {
                        Some(place) if place == walk.cut_loop => [done, 1],
                        Some(place) => [at.indices[place], 0],
                        None => [0, 0],
                    },
                };
                // SAFETY: the stretch is part of the form, and no other range has it.
                unsafe { stretch.convert(&conversion, &factors, &mut values) };
                at.advance();
            }
        });
    });
}

/// The loops that visit every stretch of a form.
struct Walk {
    /// The axis that stretches lie along.
    inner: Axis,
    /// The first `depth` are in use, the fastest first.
    loops: [Axis; MOST_AXES],
    depth: usize,
    /// The loop that steps from stretch to stretch along `inner`.
    cut_loop: usize,
    channel_loop: Option<usize>,
}

impl Walk {
    fn of(form: &Form, conversion: &Conversion) -> Walk {
        let (mut loops, depth) = ([Axis::ABSENT; MOST_AXES], 3 + form.batch.len());
        loops[..3].copy_from_slice(&[form.within_element(), form.rows, form.cols]);
        loops[3..depth].copy_from_slice(&form.batch);
        let mut channel_loop = conversion.channel_axis.map(|axis| axis + 1);

        let longest = (0..depth).rev().max_by_key(|&place| loops[place].len.min(LONG_AXIS_LEN));
        let mut cut_loop = longest.unwrap_or(0);
        let inner = loops[cut_loop];
        loops[cut_loop] = Axis {
            len: inner.len.div_ceil(STRETCH_LEN),
            src_stride_bytes: inner.src_stride_bytes.wrapping_mul(STRETCH_LEN as isize),
            dst_stride_bytes: inner.dst_stride_bytes.wrapping_mul(STRETCH_LEN as isize),
        };
        // A band of rows is finished, across all its columns, before the next is begun.
        if cut_loop == 1 {
            loops.swap(1, 2);
            cut_loop = 2;
            channel_loop = channel_loop.map(|place| if place < 3 { 3 - place } else { place });
        }
        Walk { inner, loops, depth, cut_loop, channel_loop }
    }
}

/// Where a number comes from, and where it goes.
struct Ends {
    src: *const u8,
    dst: *mut u8,
}

// SAFETY: these are only addresses, and using them takes an unsafe call.
unsafe impl Sync for Ends {}

impl Ends {
    fn moved(&self, src_bytes: isize, dst_bytes: isize) -> Ends {
        Ends { src: self.src.wrapping_offset(src_bytes), dst: self.dst.wrapping_offset(dst_bytes) }
    }
}

struct Stretch {
    ends: Ends,
    axis: Axis,
    /// The first number's channel, and the step to the next one's.
    channels: [usize; 2],
}

impl Stretch {
    /// # Safety
    ///
    /// Its numbers are readable in the source and writable in the destination, and are this
    /// thread's alone.
    unsafe fn convert(
        &self,
        conversion: &Conversion,
        factors: &[Factor; 2],
        values: &mut [[f64; STRETCH_LEN]; 2],
    ) {
        let (from, to) = (part_type(conversion.from), part_type(conversion.to));
        let (parts, len) = (1 + usize::from(conversion.from.is_complex()), self.axis.len);
        for (part, values) in values[..parts].iter_mut().enumerate() {
            let src = self.ends.src.wrapping_add(part * from.bytes());
            let (stride_bytes, big_endian) = (self.axis.src_stride_bytes, conversion.big_endian);
            // SAFETY: this is one part of each of the stretch's readable numbers.
            unsafe { read(from, big_endian, src, stride_bytes, &mut values[..len]) };
        }
        if works_in_f64(conversion) {
            self.scale::<f64>(conversion, factors, values);
        } else {
            self.scale::<f32>(conversion, factors, values);
        }
        for (part, values) in values[..parts].iter().enumerate() {
            let dst = self.ends.dst.wrapping_add(part * to.bytes());
            // SAFETY: this is one part of each of the stretch's writable numbers.
            unsafe { write(to, dst, self.axis.dst_stride_bytes, &values[..len]) };
        }
    }

    fn scale<W: scalar::Working>(
        &self,
        conversion: &Conversion,
        [scale, offset]: &[Factor; 2],
        [real, imaginary]: &mut [[f64; STRETCH_LEN]; 2],
    ) {
        let (real, [channel, step]) = (&mut real[..self.axis.len], self.channels);
        if conversion.from.is_complex() {
            for (re, im) in real.iter_mut().zip(imaginary) {
                *im = if conversion.conj { -*im } else { *im };
                if conversion.scale {
                    [*re, *im] = scalar::scale_complex::<W>([*re, *im], scale.complex());
                }
            }
        } else if step == 1 {
            for (value, channel) in real.iter_mut().zip(channel..) {
                *value = scalar::scale_real::<W>(*value, scale.at(channel), offset.at(channel));
            }
        } else if conversion.scale || conversion.offset {
            let (scale, offset) = (scale.at(channel), offset.at(channel));
            real.iter_mut()
                .for_each(|value| *value = scalar::scale_real::<W>(*value, scale, offset));
        }
    }
}

/// # Safety
///
/// There is a readable number of this real type at `src`, and one more for each further value.
unsafe fn read(
    number: NumberType,
    big_endian: bool,
    mut src: *const u8,
    stride_bytes: isize,
    values: &mut [f64],
) {
    with_constant(
        number,
        #[inline(always)]
        |number| {
            for value in values {
                let mut bytes = [0; 8];
                // SAFETY: the number is readable, and no real one has more than 8 bytes.
                unsafe { src.copy_to_nonoverlapping(bytes.as_mut_ptr(), number.bytes()) };
                let bits = match big_endian {
                    true => u64::from_be_bytes(bytes) >> (64 - 8 * number.bytes()),
                    false => u64::from_le_bytes(bytes),
                };
                *value = scalar::widen(number, bits);
                src = src.wrapping_offset(stride_bytes);
            }
        },
    );
}

/// # Safety
///
/// There is a writable number of this real type at `dst`, and one more for each further value.
unsafe fn write(number: NumberType, mut dst: *mut u8, stride_bytes: isize, values: &[f64]) {
    with_constant(
        number,
        #[inline(always)]
        |number| {
            for &value in values {
                let bytes = scalar::narrow(number, value).to_le_bytes();
                // SAFETY: the number is writable, and no real one has more than 8 bytes.
                unsafe { dst.copy_from_nonoverlapping(bytes.as_ptr(), number.bytes()) };
                dst = dst.wrapping_offset(stride_bytes);
            }
        },
    );
}

/// Calls `work` with a real type as a constant, so that it is compiled once for each.
#[inline(always)]
fn with_constant(number: NumberType, work: impl FnOnce(NumberType)) {
    use NumberType::*;
    match number {
        U8 => work(U8),
        I8 => work(I8),
        U16 => work(U16),
        I16 => work(I16),
        I32 => work(I32),
        F16 => work(F16),
        Bf16 => work(Bf16),
        F8E4M3 => work(F8E4M3),
        F8E5M2 => work(F8E5M2),
        F32 | Complex64 => work(F32),
        F64 | Complex128 => work(F64),
    }
}
