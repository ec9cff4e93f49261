//! The part of mirroring packed rows that is finer than a byte.
//!
//! A row ends in padding, and so must its mirror image. So the elements first move up to the end of
//! the last word, and then each byte is reversed. What is left is to reverse the order of the bytes,
//! which a dense kernel does. With four elements in a byte:
//!
//! ```text
//!  the row           [ a b c d ] [ e f g - ]
//!  moved up          [ - a b c ] [ d e f g ]
//!  within bytes      [ c b a - ] [ g f e d ]
//!  bytes reversed    [ g f e d ] [ c b a - ]
//! ```

use cornerturn::backend::word_elements;
use cornerturn::{BitOrder, Packing};

/// Words of any width are worked on side by side in a `u64`, which is this long.
const GROUP_BYTES: usize = 8;

/// Rows of one packing and length.
pub(super) struct PackedRows {
    packing: Packing,
    padding_bits: usize,
}

impl PackedRows {
    pub(super) fn new(packing: Packing, cols: usize) -> PackedRows {
        let padding = cols.wrapping_neg() % word_elements(packing);
        PackedRows { packing, padding_bits: padding * packing.bits() }
    }

    fn word_bytes(&self) -> usize {
        self.packing.word_bits() / 8
    }

    /// How far before a word the elements that move up into it begin.
    pub(super) fn borrowed_bytes(&self) -> usize {
        if self.padding_bits > 0 { self.word_bytes() } else { 0 }
    }

    /// The place in `buffer` for this many bytes of rows. It has the margins on both sides that
    /// [`PackedRows::mirror_within_bytes`] reads.
    pub(super) fn room(buffer: &mut Vec<u8>, bytes: usize) -> &mut [u8] {
        buffer.resize(GROUP_BYTES + bytes.next_multiple_of(GROUP_BYTES), 0);
        &mut buffer[GROUP_BYTES..][..bytes]
    }

    /// Takes the first two steps of the picture for all the rows in a [room](PackedRows::room) at
    /// once. Whatever comes before a row lands in its new padding.
    pub(super) fn mirror_within_bytes<'a>(
        &self,
        buffer: &[u8],
        result: &'a mut Vec<u8>,
    ) -> &'a [u8] {
        let (bits, word_bits) = (self.packing.bits(), self.packing.word_bits());
        let (words, earlier) = (&buffer[GROUP_BYTES..], &buffer[GROUP_BYTES - self.word_bytes()..]);
        // Each new word has its high bits from one word, and this many low bits from another.
        let (high, low, low_bits) = match (self.packing.bit_order(), self.padding_bits) {
            (BitOrder::MsbFirst, padding @ 1..) => (earlier, words, word_bits - padding),
            (_, padding) => (words, earlier, padding),
        };
        let (low_mask, high_bits) =
            (lowest_of_each(low_bits, word_bits), (word_bits - low_bits) % 64);
        // Swapping nibbles, pairs and bits reverses a byte. A swap within an element does nothing.
        let swaps = [4, 2, 1].map(|width| match width >= bits {
            true => (width, lowest_of_each(width, 2 * width)),
            false => (0, u64::MAX),
        });

        result.resize(words.len(), 0);
        let pairs = high.as_chunks().0.iter().zip(low.as_chunks().0);
        for (new, (&high, &low)) in result.as_chunks_mut().0.iter_mut().zip(pairs) {
            let [high, low] = [high, low].map(u64::from_le_bytes);
            let moved = high << low_bits & !low_mask | low >> high_bits & low_mask;
            let swap =
                |all: u64, (width, mask): (usize, u64)| (all & mask) << width | all >> width & mask;
            *new = swap(swap(swap(moved, swaps[0]), swaps[1]), swaps[2]).to_le_bytes();
        }
        result
    }

    /// Clears the padding in the last word of every `pitch_bytes` of `rows`.
    pub(super) fn clear_padding(&self, rows: &mut [u8], pitch_bytes: usize) {
        let kept = match self.packing.bit_order() {
            BitOrder::MsbFirst => u64::MAX << self.padding_bits,
            BitOrder::LsbFirst => u64::MAX >> (64 - self.packing.word_bits() + self.padding_bits),
        };
        let masks = (pitch_bytes - self.word_bytes()..pitch_bytes).zip(kept.to_le_bytes());
        for (at, mask) in masks.filter(|&(_, mask)| mask != u8::MAX) {
            rows.chunks_exact_mut(pitch_bytes).for_each(|row| row[at] &= mask);
        }
    }
}

/// A mask of the lowest `bits` of every `field_bits`, which are more.
fn lowest_of_each(bits: usize, field_bits: usize) -> u64 {
    let lowest_bits = u64::MAX / (u64::MAX >> (64 - field_bits));
    lowest_bits * ((1 << bits) - 1)
}
