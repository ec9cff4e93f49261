//! What bits mean as numbers, worked out without the kernels' arithmetic on bits.
//!
//! Each float of 8 or 16 bits is a table of its values, and rounding is a search of that table.

use std::sync::LazyLock;

use cornerturn::NumberType::{self, *};

use crate::rng::hash;

/// The magnitudes of a float's codes, up to the first that is past its finite range. That one has
/// the value that it would have if the range went on, since IEEE 754 rounds before it overflows.
fn magnitudes(number: NumberType) -> &'static [f64] {
    fn table(mantissa_bits: i32, bias: i32, finite_codes: i32) -> Vec<f64> {
        let value = |code: i32| {
            let (exponent, mantissa) = (code >> mantissa_bits, code % (1 << mantissa_bits));
            let fraction = f64::from(mantissa) / f64::from(1 << mantissa_bits);
            (f64::from(exponent.min(1)) + fraction) * 2f64.powi(exponent.max(1) - bias)
        };
        (0..=finite_codes).map(value).collect()
    }
    static TABLES: LazyLock<[Vec<f64>; 4]> = LazyLock::new(|| {
        [table(10, 15, 31 << 10), table(7, 127, 255 << 7), table(3, 7, 127), table(2, 15, 31 << 2)]
    });
    let floats = [F16, Bf16, F8E4M3, F8E5M2];
    &TABLES[floats.iter().position(|&float| float == number).expect("it has 8 or 16 bits")]
}

fn sign_bit(number: NumberType) -> u64 {
    1 << (8 * number.bytes() - 1)
}

/// The least and the greatest value of an integer type.
fn range(number: NumberType) -> Option<(f64, f64)> {
    let half = sign_bit(number) as f64;
    match number {
        U8 | U16 => Some((0.0, 2.0 * half - 1.0)),
        I8 | I16 | I32 => Some((-half, half - 1.0)),
        _ => None,
    }
}

/// The value of a real number.
pub(crate) fn decode(number: NumberType, bits: u64) -> f64 {
    let sign = sign_bit(number);
    match (number, range(number)) {
        (F64, _) => f64::from_bits(bits),
        (F32, _) => f32::from_bits(bits as u32).into(),
        (_, Some((_, most))) if bits as f64 > most => bits as f64 - 2.0 * sign as f64,
        (_, Some(_)) => bits as f64,
        (_, None) => {
            let (table, code) = (magnitudes(number), (bits % sign) as usize);
            let magnitude = match (table.len() - 1).cmp(&code) {
                std::cmp::Ordering::Greater => table[code],
                std::cmp::Ordering::Equal if number != F8E4M3 => f64::INFINITY,
                _ => f64::NAN,
            };
            if bits >= sign { -magnitude } else { magnitude }
        }
    }
}

/// The bits of the real number nearest to `value`, or none if any NaN is right.
pub(crate) fn encode(number: NumberType, value: f64) -> Option<u64> {
    let sign = sign_bit(number);
    if let Some((least, most)) = range(number) {
        let value = if value.is_nan() { 0.0 } else { value.clamp(least, most) };
        let is_tie = value.fract().abs() == 0.5;
        let nearest = if is_tie { 2.0 * (value / 2.0).round() } else { value.round() };
        return Some(nearest as i64 as u64 % (2 * sign));
    }
    Some(match number {
        _ if value.is_nan() => return None,
        F64 => value.to_bits(),
        F32 => (value as f32).to_bits().into(),
        _ => {
            let (table, magnitude) = (magnitudes(number), value.abs());
            let above = table.partition_point(|&entry| entry <= magnitude).min(table.len() - 1);
            let middle = table[above - 1].midpoint(table[above]);
            let up = magnitude > middle || magnitude == middle && above % 2 == 0;
            let last = table.len() - if number.bytes() == 1 { 2 } else { 1 };
            (above - usize::from(!up)).min(last) as u64 + u64::from(value.is_sign_negative()) * sign
        }
    })
}

/// Values at which some type overflows, underflows or has a tie to break.
const CORNERS: [f64; 26] = [
    0.0,
    0.5,
    1.5,
    2.5,
    127.5,
    128.5,
    255.5,
    448.0,
    464.0,
    32_767.5,
    32_768.5,
    57_344.0,
    61_440.0,
    65_504.0,
    65_520.0,
    65_535.5,
    2_147_483_647.5,
    2_147_483_648.5,
    3e9,
    1.0 / (1 << 10) as f64,
    1.0 / (1 << 17) as f64,
    1.0 / (1 << 25) as f64,
    f32::MIN_POSITIVE as f64 / 256.0,
    f32::MAX as f64,
    f64::INFINITY,
    f64::NAN,
];

/// The bits of real number `index` of a source.
///
/// Any aligned 256 of an 8-bit type, or 65,536 of a 16-bit one, hold each value once. Wider types
/// have any bits, corners, and numbers of few digits, which are ties for the narrower types. Some of
/// each are off by the last bit, which only a single rounding gets right.
pub(crate) fn source_bits(number: NumberType, index: u64) -> u64 {
    let (random, width) = (hash(index), 8 * number.bytes() as u32);
    if width <= 16 {
        return (index.wrapping_mul(0x9E37) ^ hash(index >> width)) % (1 << width);
    }
    let pick = |shift: u32, count: u64| (random >> shift) % count;
    let value = match pick(0, 4) {
        0 => return hash(random) >> (64 - width),
        1 => CORNERS[pick(8, CORNERS.len() as u64) as usize],
        _ => (pick(8, 1 << 13) >> pick(24, 12)) as f64 * 2f64.powi(pick(32, 48) as i32 - 30),
    };
    let nan = u64::MAX >> (64 - width);
    let bits = encode(number, if pick(2, 2) == 0 { value } else { -value }).unwrap_or(nan);
    bits.wrapping_add_signed([0, 0, 1, -1][pick(3, 4) as usize]) & nan
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_known_answers_are_right() {
        let all = |number, values: &[f64]| -> Vec<f64> {
            values.iter().map(|&value| decode(number, encode(number, value).unwrap())).collect()
        };
        let to_bytes = all(U8, &[0.5, 1.5, 2.5, -1.0, 300.0, f64::NAN]);
        assert_eq!(to_bytes, [0.0, 2.0, 2.0, 0.0, 255.0, 0.0]);
        assert_eq!(all(I8, &[-0.5, -0.499_999_999_999_999_94, -1.5, -2.5]), [0.0, 0.0, -2.0, -2.0]);
        assert_eq!(all(I32, &[3e9, -3e9]), [2_147_483_647.0, -2_147_483_648.0]);
        assert_eq!(all(F16, &[65_519.0, 65_520.0]), [65_504.0, f64::INFINITY]);
        assert_eq!(all(F8E4M3, &[464.0, 1e9, f64::NEG_INFINITY]), [448.0, 448.0, -448.0]);
        assert_eq!(all(F8E5M2, &[61_440.0, f64::INFINITY]), [57_344.0; 2]);
        assert_eq!(all(F16, &[1.0 + 2f64.powi(-11) + 2f64.powi(-40)]), [1.0 + 2f64.powi(-10)]);
        let brain = [0x3F80_8000, 0x3F81_8000, 0x0001_0000].map(|it| encode(Bf16, decode(F32, it)));
        assert_eq!(brain, [0x3F80, 0x3F82, 0x0001].map(Some));
    }

    #[test]
    fn narrow_sources_hold_every_value() {
        for (number, count) in [(I8, 1 << 8), (F16, 1 << 16)] {
            let mut bits: Vec<u64> = (count..2 * count).map(|at| source_bits(number, at)).collect();
            bits.sort_unstable();
            assert!(bits.into_iter().eq(0..count));
        }
    }
}
