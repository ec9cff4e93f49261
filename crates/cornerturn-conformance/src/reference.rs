//! The reference. It shares nothing with the normal form or the kernels.
//!
//! Each source byte is a hash of its offset, so a misplaced element shows, and a destination of any
//! size can be checked without keeping the source.

use rayon::prelude::*;

use cornerturn::{BitOrder, Packing, Pitches};

use crate::rng::hash;

/// What a destination holds before a transpose, and afterwards between and around its rows.
pub const UNTOUCHED: u8 = 0xA5;

fn source_byte(offset: usize) -> u8 {
    (hash(offset as u64 / 8) >> (offset % 8 * 8)) as u8
}

/// The source's bytes from `start` on, with one hash for every eight of them.
fn source_bytes(start: usize) -> impl Iterator<Item = u8> {
    let mut word = 0;
    (start..).map(move |offset| {
        if offset == start || offset % 8 == 0 {
            word = hash(offset as u64 / 8);
        }
        (word >> (offset % 8 * 8)) as u8
    })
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
pub(crate) struct Dense {
    pub(crate) shape: Vec<usize>,
    pub(crate) src_strides_bytes: Vec<isize>,
    pub(crate) element_bytes: usize,
    pub(crate) dst_pitch_bytes: usize,
}

impl Dense {
    /// Makes the gaps between the destination's rows untouched.
    pub(crate) fn clear_gaps(&self, dst: &mut [u8]) {
        clear_row_ends(dst, self.dst_pitch_bytes, self.shape[0] * self.element_bytes);
    }

    /// Checks `out[j][i] == in[i][j]`, and that every other byte of `dst` is untouched.
    pub(crate) fn first_mismatch(&self, dst: &[u8]) -> Option<Mismatch> {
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
                for expected in source_bytes(from).take(self.element_bytes) {
                    if let found @ Some(_) = mismatch(at, expected) {
                        return found;
                    }
                    at += 1;
                }
            }
            (at..row.len()).find_map(|at| mismatch(at, UNTOUCHED))
        })
    }
}

fn clear_row_ends(bytes: &mut [u8], pitch_bytes: usize, row_bytes: usize) {
    if pitch_bytes > row_bytes {
        bytes.chunks_mut(pitch_bytes).for_each(|row| row[row_bytes..].fill(UNTOUCHED));
    }
}

/// A small array with any strides on both sides.
#[derive(Clone, Debug)]
pub(crate) struct Strided {
    pub(crate) shape: Vec<usize>,
    pub(crate) src_strides_bytes: Vec<isize>,
    pub(crate) dst_strides_bytes: Vec<isize>,
    pub(crate) element_bytes: usize,
}

impl Strided {
    /// For each of `len` bytes of the destination, the source's offset that it comes from.
    fn origins(&self, len: usize) -> Vec<Option<usize>> {
        let offset = |strides: &[isize], mut element: usize| {
            let steps = self.shape.iter().zip(strides).map(|(&len, &stride)| {
                let index = element % len;
                element /= len;
                (if stride < 0 { len - 1 - index } else { index }) * stride.unsigned_abs()
            });
            steps.sum::<usize>()
        };
        let mut origins = vec![None; len];
        for element in 0..self.shape.iter().product() {
            let (from, to) = (
                offset(&self.src_strides_bytes, element),
                offset(&self.dst_strides_bytes, element),
            );
            (0..self.element_bytes).for_each(|byte| origins[to + byte] = Some(from + byte));
        }
        origins
    }

    pub(crate) fn clear_gaps(&self, dst: &mut [u8]) {
        let origins = self.origins(dst.len());
        dst.iter_mut()
            .zip(origins)
            .filter(|(_, origin)| origin.is_none())
            .for_each(|(byte, _)| *byte = UNTOUCHED);
    }

    pub(crate) fn first_mismatch(&self, dst: &[u8]) -> Option<Mismatch> {
        (0..).zip(dst).zip(self.origins(dst.len())).find_map(|((offset, &found), origin)| {
            let expected = origin.map_or(UNTOUCHED, source_byte);
            (found != expected).then_some(Mismatch { offset, expected, found })
        })
    }
}

/// A batch of packed matrices, `strides` apart.
#[derive(Clone, Debug)]
pub(crate) struct Packed {
    pub(crate) count: usize,
    pub(crate) rows: usize,
    pub(crate) cols: usize,
    pub(crate) packing: Packing,
    pub(crate) pitches: Pitches,
    pub(crate) strides: Pitches,
}

impl Packed {
    pub(crate) fn clear_gaps(&self, dst: &mut [u8]) {
        for matrix in dst.chunks_mut(self.strides.dst_bytes.max(1)) {
            let (rows, gap) =
                matrix.split_at_mut(matrix.len().min(self.cols * self.pitches.dst_bytes));
            clear_row_ends(rows, self.pitches.dst_bytes, self.packing.row_bytes(self.rows));
            gap.fill(UNTOUCHED);
        }
    }

    /// The byte of a row that holds an element, and the element's lowest bit in it.
    fn locate(&self, element: usize) -> (usize, usize) {
        let (bits, word_bits) = (self.packing.bits(), self.packing.word_bits());
        let from_start = element * bits % word_bits;
        let in_word = match self.packing.bit_order() {
            BitOrder::MsbFirst => word_bits - bits - from_start,
            BitOrder::LsbFirst => from_start,
        };
        ((element * bits - from_start + in_word) / 8, in_word % 8)
    }

    /// Starts `row` with whole words of the elements that begin at `bit` of each byte of `column`.
    fn pack(&self, column: &[u8], bit: usize, row: &mut [u8]) {
        let (bits, word_bits) = (self.packing.bits(), self.packing.word_bits());
        let push = |word: u64, byte: &u8| word << bits | u64::from(byte >> bit & ((1 << bits) - 1));
        for (bytes, place) in column.chunks(word_bits / bits).zip(row.chunks_mut(word_bits / 8)) {
            let word = match self.packing.bit_order() {
                BitOrder::MsbFirst => {
                    bytes.iter().fold(0, push) << (word_bits - bytes.len() * bits)
                }
                BitOrder::LsbFirst => bytes.iter().rev().fold(0, push),
            };
            place.iter_mut().zip(word.to_le_bytes()).for_each(|(place, byte)| *place = byte);
        }
    }

    /// Checks each element, the zero padding, and that every other byte of `dst` is untouched. Past
    /// 2^32 elements it checks every thirteenth row, and those near either end.
    pub(crate) fn first_mismatch(&self, dst: &[u8]) -> Option<Mismatch> {
        let (pitch, stride) = (self.pitches.dst_bytes.max(1), self.strides.dst_bytes.max(1));
        let sampled = self.rows as u64 * self.cols as u64 > 1 << 32;
        dst.chunks(stride).enumerate().find_map(|(matrix, dst)| {
            let rows = dst.par_chunks(pitch).with_min_len((1 << 15) / pitch).enumerate();
            let checked =
                |j: usize| !sampled || j.is_multiple_of(13) || j < 64 || j + 64 > self.cols;
            let rows = rows.filter(|&(j, _)| checked(j));
            let buffers = || (Vec::new(), Vec::new(), None);
            let verdicts = rows.map_init(buffers, |(expected, column, column_start), (j, row)| {
                expected.clear();
                expected.resize(row.len(), UNTOUCHED);
                if matrix < self.count && j < self.cols {
                    let (src_byte, src_bit) = self.locate(j);
                    let start = matrix * self.strides.src_bytes + src_byte;
                    // Neighbouring rows of the destination come from the same column of bytes.
                    if column_start.replace(start) != Some(start) {
                        let offsets = (0..self.rows).map(|i| start + i * self.pitches.src_bytes);
                        column.clear();
                        column.extend(offsets.map(source_byte));
                    }
                    self.pack(column, src_bit, expected);
                }
                let at =
                    expected.iter().zip(row).position(|(expected, found)| expected != found)?;
                let offset = (matrix * stride + j * pitch + at) as isize;
                Some(Mismatch { offset, expected: expected[at], found: row[at] })
            });
            verdicts.find_map_first(|verdict| verdict)
        })
    }
}
