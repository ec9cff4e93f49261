//! The reference. It shares nothing with the normal form or the kernels.
//!
//! Each source byte is a hash of its offset, so a misplaced element shows, and a destination of any
//! size can be checked without keeping the source.

use rayon::prelude::*;

/// What a destination holds before a transpose, and afterwards between and around its rows.
pub const UNTOUCHED: u8 = 0xA5;

/// SplitMix64.
pub(super) fn hash(index: u64) -> u64 {
    let x = index.wrapping_add(1).wrapping_mul(0x9E37_79B9_7F4A_7C15);
    let x = (x ^ (x >> 30)).wrapping_mul(0xBF58_476D_1CE4_E5B9);
    let x = (x ^ (x >> 27)).wrapping_mul(0x94D0_49BB_1331_11EB);
    x ^ (x >> 31)
}

fn source_byte(offset: usize) -> u8 {
    (hash(offset as u64 / 8) >> (offset % 8 * 8)) as u8
}

/// Fills a source buffer, from the lowest address of its array.
pub fn fill_source(src: &mut [u8]) {
    let (words, tail) = src.as_chunks_mut::<8>();
    for (index, byte) in tail.iter_mut().enumerate() {
        *byte = source_byte(words.len() * 8 + index);
    }
    let words = words.par_iter_mut().with_min_len(1 << 16).enumerate();
    words.for_each(|(index, word)| *word = hash(index as u64).to_le_bytes());
}

/// The first wrong byte of a destination.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("destination byte {offset} is {found:#04x}, and should be {expected:#04x}")]
pub struct Mismatch {
    /// Its distance from the destination's start; negative if it is before that.
    pub offset: isize,
    /// What it should be.
    pub expected: u8,
    /// What it is.
    pub found: u8,
}

/// A source array of at least one axis, whose axes are reversed into rows `dst_pitch_bytes` apart.
#[derive(Clone, Debug)]
pub(super) struct Reference {
    pub(super) shape: Vec<usize>,
    pub(super) src_strides_bytes: Vec<isize>,
    pub(super) element_bytes: usize,
    pub(super) dst_pitch_bytes: usize,
}

impl Reference {
    /// Checks `out[j][i] == in[i][j]`, and that every other byte of `dst` is untouched.
    pub(super) fn first_mismatch(&self, dst: &[u8]) -> Option<Mismatch> {
        let axes = || self.shape.iter().zip(&self.src_strides_bytes);
        let origin: isize = axes().map(|(&len, &stride)| (1 - len as isize) * stride.min(0)).sum();
        let dst_rows: usize = self.shape[1..].iter().product();
        let pitch = self.dst_pitch_bytes.max(1);

        let rows = dst.par_chunks(pitch).with_min_len((1 << 18) / pitch).enumerate();
        rows.find_map_first(|(j, row)| {
            let (mut column, mut rest) = (origin, j);
            for (&len, &stride) in axes().skip(1).filter(|_| j < dst_rows) {
                column += (rest % len) as isize * stride;
                rest /= len;
            }
            let elements = if j < dst_rows { self.shape[0] } else { 0 };
            let mut at = 0;
            let mismatch = |at: usize, expected| {
                let offset = (j * pitch + at) as isize;
                (row[at] != expected).then_some(Mismatch { offset, expected, found: row[at] })
            };
            for i in 0..elements {
                let from = (column + i as isize * self.src_strides_bytes[0]) as usize;
                for byte in 0..self.element_bytes {
                    if let found @ Some(_) = mismatch(at, source_byte(from + byte)) {
                        return found;
                    }
                    at += 1;
                }
            }
            (at..row.len()).find_map(|at| mismatch(at, UNTOUCHED))
        })
    }
}
