//! The conversions that every back end must get right.

use cornerturn::NumberType::{self, *};
use cornerturn::{Conversion, Layout, Strides};

use crate::case::{Case, Reference};
use crate::converted::{Converted, Place};
use crate::numbers::encode;
use crate::permutations::{random_shape, view};
use crate::rng::{hash, seeded};

const CONTIGUOUS: [Option<&[isize]>; 2] = [None, None];
/// The most values that every device takes from the host.
const MOST_HOST_VALUES: usize = 16;

fn contiguous_strides(shape: &[usize], number: NumberType) -> Vec<isize> {
    let stride = |axis| shape[axis + 1..].iter().product::<usize>() * number.bytes();
    (0..shape.len()).map(|axis| stride(axis) as isize).collect()
}

impl Case {
    /// [`Case::flipped`] with a conversion. Its scale and offset have a value for each channel.
    pub fn converting(
        shape: &[usize],
        axes: &[usize],
        flip: &[usize],
        conversion: Conversion,
        [src_bytes, dst_bytes]: [Option<&[isize]>; 2],
    ) -> Case {
        let strides = Strides { src_bytes, dst_bytes };
        let layout = Layout::converting(shape, axes, flip, conversion, strides);
        let or_contiguous = |given: Option<&[isize]>, shape, number| {
            given.map_or_else(|| contiguous_strides(shape, number), <[isize]>::to_vec)
        };
        let src = or_contiguous(src_bytes, shape, conversion.from);
        let walked =
            |(to, &from): (usize, &usize)| if flip.contains(&to) { -src[from] } else { src[from] };
        let result: Vec<usize> = axes.iter().map(|&from| shape[from]).collect();
        let channels = conversion.channel_axis.map_or(1, |axis| result[axis]);
        let count = if conversion.from.is_complex() { 2 } else { channels } as u64;
        // They have all the digits of an `f64`, so that a missing rounding shows.
        let values = |present: bool, seed: u64, size: f64| -> Vec<f64> {
            let value = |index| (hash(seed + index) as f64 / u64::MAX as f64 - 0.3) * size;
            (0..if present { count } else { 0 }).map(value).collect()
        };
        let reference = Converted {
            src_strides_bytes: axes.iter().enumerate().map(walked).collect(),
            dst_strides_bytes: or_contiguous(dst_bytes, &result, conversion.to),
            shape: result.clone(),
            conversion,
            scale: values(conversion.scale, 2, 2.0),
            offset: values(conversion.offset, 1 << 40, 20.0),
            place: if channels <= MOST_HOST_VALUES { Place::Host } else { Place::DeviceF64 },
            first_numbers: Vec::new(),
        };
        Case::new(layout, Reference::Converted(Box::new(reference)))
    }

    /// A contiguous matrix that is transposed and converted.
    pub fn converted_matrix(rows: usize, cols: usize, conversion: Conversion) -> Case {
        Case::converting(&[rows, cols], &[1, 0], &[], conversion, CONTIGUOUS)
    }

    /// A small conversion that depends only on `seed`.
    pub fn random_conversion(seed: u64) -> Case {
        let mut below = seeded(seed ^ 0xC0_57 << 32);
        let (shape, mut axes) = random_shape(&mut below, 20_000);
        if below(6) == 0 {
            axes.sort_unstable();
        }
        let flip: Vec<usize> = (0..shape.len()).filter(|_| below(5) == 0).collect();
        let pairs = pairs();
        let mut conversion = pairs[below(pairs.len())];
        if below(10) == 0 {
            conversion = pairs[pairs.len() - 1 - below(4)];
        }
        let is_real = !conversion.from.is_complex();
        conversion.big_endian = below(5) == 0;
        conversion.conj = below(2) == 0;
        conversion.scale = below(3) > 0 || conversion.from == conversion.to;
        conversion.offset = is_real && below(2) == 0;
        if is_real && !shape.is_empty() && below(3) > 0 {
            conversion.channel_axis = Some(below(shape.len()));
        }

        let result: Vec<usize> = axes.iter().map(|&from| shape[from]).collect();
        let grain = [1, 16, 16][below(3)];
        let [src, dst] =
            [(&shape, conversion.from), (&result, conversion.to)].map(|(shape, number)| {
                (below(3) == 0).then(|| view(&mut below, shape, number.bytes()))
            });
        let case =
            Case::converting(&shape, &axes, &flip, conversion, [src.as_deref(), dst.as_deref()]);
        let case = case.changed(|it| {
            if is_real && below(4) == 0 {
                [&mut it.scale, &mut it.offset][below(2)].truncate(1);
            }
        });
        let case = if below(3) == 0 { case.with_f32_values() } else { case };
        case.at(below(3) * grain, below(3) * grain)
    }

    /// The same, with a scale and an offset that are `f32`s in the device's memory.
    fn with_f32_values(self) -> Case {
        self.changed(|it| {
            it.place = Place::DeviceF32;
            let values = it.scale.iter_mut().chain(&mut it.offset);
            values.for_each(|value| *value = f64::from(*value as f32));
        })
    }

    fn changed(mut self, change: impl FnOnce(&mut Converted)) -> Case {
        if let Reference::Converted(reference) = &mut self.reference {
            change(reference);
        }
        self
    }
}

/// Every pair of types that can be converted, with the four complex ones last.
fn pairs() -> Vec<Conversion> {
    let from = |&from: &NumberType| {
        let to = NumberType::ALL.iter().filter(move |to| to.is_complex() == from.is_complex());
        to.map(move |&to| Conversion::new(from, to))
    };
    NumberType::ALL.iter().flat_map(from).collect()
}

/// Sources on which a second rounding, a fused sum or a needless one gives another answer.
fn known_answers() -> Vec<Case> {
    let case = |from, to, numbers: &[f64], scale: &[f64], offset: &[f64]| {
        let mut conversion = Conversion::new(from, to);
        (conversion.scale, conversion.offset) = (!scale.is_empty(), !offset.is_empty());
        let bits = numbers.iter().map(|&value| encode(from, value).unwrap_or(u64::MAX));
        Case::converted_matrix(128, 128, conversion).changed(|it| {
            it.first_numbers = bits.cycle().take(128 * 128).collect();
            (it.scale, it.offset) = (scale.to_vec(), offset.to_vec());
        })
    };
    let brain = [0x3F80_8000, 0x3F81_8000, 0x0001_0000].map(|bits| f32::from_bits(bits).into());
    let nearly_one = 1.0 + 2f64.powi(-12);
    vec![
        case(F32, U8, &[0.5, 1.5, 2.5, -1.0, 300.0, f64::NAN], &[], &[]),
        case(F32, I32, &[3e9, -3e9, f64::NAN], &[], &[]),
        case(F32, Bf16, &brain, &[], &[]),
        case(F32, F16, &[65_519.0, 65_520.0], &[], &[]),
        case(F32, F8E4M3, &[464.0, 1e9, f64::NEG_INFINITY], &[], &[]),
        case(F64, F16, &[1.0 + 2f64.powi(-11) + 2f64.powi(-40)], &[], &[]),
        case(F32, F32, &[nearly_one], &[nearly_one], &[-1.0]),
        case(F32, F32, &[-0.0, 0.0, 1e-42], &[2.0], &[]),
        case(F32, F32, &[-0.0, 0.0, 1e-42], &[], &[0.0]),
    ]
}

/// What callers ask for most, in shapes of several tiles with and without alignment.
fn recipes() -> Vec<Case> {
    let scaled = |from, to| Conversion::new(from, to).with_scale();
    let mut cases = Vec::new();
    for conversion in [
        Conversion::new(F32, Bf16),
        Conversion::new(F64, F32),
        scaled(Bf16, F8E4M3),
        scaled(I16, F32),
        scaled(U8, F16).with_offset(),
        scaled(F32, F32),
        scaled(Complex64, Complex64).conjugated(),
        scaled(Complex128, Complex128).conjugated(),
    ] {
        let side = 768 / conversion.from.bytes().max(conversion.to.bytes()).max(2);
        cases.extend([
            Case::converted_matrix(side, side + 64, conversion),
            Case::converted_matrix(side - 1, side + 1, conversion),
            Case::converted_matrix(side / 2 + 1, side - 3, conversion).at(3, 5),
            // The identity: as one run, and as rows with gaps.
            Case::converting(&[37, side], &[0, 1], &[], conversion, CONTIGUOUS),
            Case::converting(
                &[37, side + 1],
                &[0, 1],
                &[],
                conversion,
                [Some(&[4096, conversion.from.bytes() as isize]), None],
            ),
        ]);
    }
    for axis in 0..3 {
        let conversion = scaled(I16, F32).with_offset().along(axis);
        cases.push(Case::converting(&[2, 140, 131], &[0, 2, 1], &[], conversion, CONTIGUOUS));
        cases.push(
            Case::converting(&[2, 70, 131], &[0, 1, 2], &[axis], conversion, CONTIGUOUS)
                .with_f32_values(),
        );
    }
    for (to, channels, width) in [(F16, 3, 128), (F32, 3, 91), (Bf16, 4, 64), (F32, 2, 77)] {
        let (shape, normalise) = ([2, 70, width, channels], scaled(U8, to).with_offset());
        cases.extend([
            Case::converting(&shape, &[0, 3, 1, 2], &[], normalise.along(1), CONTIGUOUS),
            Case::converting(&shape[1..], &[2, 0, 1], &[0], normalise.along(0), CONTIGUOUS)
                .with_f32_values(),
            Case::converting(&shape[1..], &[0, 1, 2], &[], normalise.along(2), CONTIGUOUS),
            Case::converting(&shape[1..], &[1, 0, 2], &[1], normalise, CONTIGUOUS),
            Case::converting(
                &[channels, 70, width],
                &[1, 2, 0],
                &[],
                scaled(to, U8).along(2),
                CONTIGUOUS,
            ),
        ]);
    }
    cases
}

/// For each pair of widths, which a GPU has kernels for: several tiles and several boxes, with the
/// channels along each axis in turn.
fn every_width() -> Vec<Case> {
    let types = [U8, Bf16, F32, I32, F64, Complex64, Complex128];
    let mut pairs = pairs();
    pairs.retain(|pair| types.contains(&pair.from) && types.contains(&pair.to));
    let mut cases = Vec::new();
    for (index, plain) in pairs.into_iter().enumerate() {
        let scaled = |axis: usize| match plain.from.is_complex() {
            true => plain.with_scale().conjugated(),
            false => plain.with_scale().with_offset().along(axis),
        };
        let swapped = |mut conversion: Conversion| {
            conversion.big_endian = index % 2 == 0;
            conversion
        };
        let (rows, cols) = (256 / plain.to.bytes().max(2) + 32, 288 / plain.from.bytes());
        cases.extend([
            Case::converted_matrix(rows, cols.next_multiple_of(16), scaled(index % 2)),
            Case::converting(
                &[2, rows - 3, cols + 1],
                &[0, 2, 1],
                &[1],
                scaled(index % 3),
                CONTIGUOUS,
            ),
            Case::converted_matrix(9001 / plain.from.bytes(), 3, swapped(scaled(index / 2 % 2))),
            Case::converting(&[7, 1001], &[0, 1], &[0], scaled(index / 3 % 2), CONTIGUOUS),
        ]);
    }
    // Boxes read numbers one by one, so every value of the narrow types goes that way too.
    for from in NumberType::ALL.iter().copied().filter(|from| from.bytes() <= 2) {
        let (shape, conversion) = ([1 << (8 * from.bytes())], Conversion::new(from, F32));
        cases.push(Case::converting(&shape, &[0], &[], conversion, CONTIGUOUS));
    }
    // Channels that are split among boxes: alone, and with the short axes that a box fuses.
    for axis in 0..4 {
        let gap = if axis < 2 { 0 } else { 10 };
        let rare = Conversion::new(I32, U8).with_scale().along(axis % 2);
        let fused = Conversion::new(U8, I8).with_scale().along(axis);
        cases.extend([
            Case::converting(&[150, 303], &[1, 0], &[], rare, [None, Some(&[150 + gap, 1])]),
            Case::converting(&[7, 50, 11, 131], &[3, 1, 2, 0], &[], fused, CONTIGUOUS),
        ]);
    }
    let fused = Conversion::new(I16, F16).with_scale().along(2);
    cases.push(Case::converting(&[5, 37, 9, 131], &[3, 2, 1, 0], &[], fused, CONTIGUOUS).at(2, 6));
    cases
}

/// Every pair of types, on every value of the 8- and 16-bit ones; known corners; the usual jobs;
/// and `random` random conversions.
pub fn conversion_cases(random: u64) -> Vec<Case> {
    let mut cases = Vec::new();
    for (index, plain) in pairs().into_iter().enumerate() {
        let (rows, cols) = if plain.from.bytes() == 2 { (256, 256) } else { (128, 64) };
        if plain.from != plain.to {
            cases.push(Case::converted_matrix(rows, cols, plain));
        }
        let mut scaled = plain.with_scale().conjugated();
        scaled.big_endian = index % 5 == 0;
        if !plain.from.is_complex() {
            scaled = scaled.with_offset();
            scaled.channel_axis = [None, Some(0), Some(1)][index % 3];
        }
        cases.push(Case::converted_matrix(67, 69, scaled));
    }
    let narrow = Conversion::new(F32, F16).with_scale();
    cases.extend([
        Case::converted_matrix(0, 5, narrow),
        Case::converted_matrix(1, 1, narrow.along(0)),
        Case::converted_matrix(9, 9, Conversion::new(Complex64, Complex64).conjugated()),
        Case::converting(&[], &[], &[], narrow, CONTIGUOUS),
        Case::converting(&[50, 70], &[1, 0], &[], narrow.along(1), [Some(&[0, 4]), None]),
    ]);
    cases.extend(known_answers().into_iter().chain(recipes()).chain(every_width()));
    cases.extend((0..random).map(Case::random_conversion));
    cases
}

/// The usual jobs, at sizes that are beyond a CPU's cache.
pub fn large_conversion_cases() -> Vec<Case> {
    let scaled = |from, to| Conversion::new(from, to).with_scale();
    let normalise = scaled(U8, F32).with_offset().along(0);
    vec![
        Case::converted_matrix(2049, 1536, Conversion::new(F32, Bf16)),
        Case::converted_matrix(8000, 385, scaled(I16, F32).along(0)),
        Case::converted_matrix(1024, 1024, scaled(Complex64, Complex64).conjugated()),
        Case::converted_matrix(2047, 1023, scaled(Bf16, F8E4M3).along(1)),
        Case::converting(&[720, 1280, 3], &[2, 0, 1], &[0], normalise, CONTIGUOUS),
    ]
}
