//! How elements narrower than a byte lie in a row.

use std::fmt;

use crate::Error;

/// Where in each word the first element is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum BitOrder {
    /// In the highest bits, as in PBM images and by default in `numpy.packbits`.
    MsbFirst,
    /// In the lowest bits, as in PLINK genotypes, Arrow bitmaps and M4RI.
    LsbFirst,
}

/// Rows of 1-, 2- or 4-bit elements, each padded to a whole number of little-endian words.
///
/// MSB-first bytes and MSB-first 32-bit words are different layouts. Padding bits are ignored in
/// the source, and are zero in the destination.
///
/// ```
/// use cornerturn::{BitOrder, Packing};
///
/// let genotypes = Packing::new(2, BitOrder::LsbFirst, 8)?;
/// assert_eq!(genotypes.row_bytes(1001), 251);
/// # Ok::<(), cornerturn::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Packing {
    bits: usize,
    bit_order: BitOrder,
    word_bits: usize,
    big_endian: bool,
}

impl Packing {
    /// Elements of 1, 2 or 4 `bits`, in words of 8, 16, 32 or 64.
    ///
    /// # Errors
    ///
    /// [`Error::UnsupportedPacking`].
    pub fn new(bits: usize, bit_order: BitOrder, word_bits: usize) -> Result<Packing, Error> {
        match (bits, word_bits) {
            (1 | 2 | 4, 8 | 16 | 32 | 64) => {
                Ok(Packing { bits, bit_order, word_bits, big_endian: false })
            }
            _ => Err(Error::UnsupportedPacking { bits, word_bits }),
        }
    }

    /// The width of an element.
    pub fn bits(self) -> usize {
        self.bits
    }

    /// Where in each word the first element is.
    pub fn bit_order(self) -> BitOrder {
        self.bit_order
    }

    /// The width of a word.
    pub fn word_bits(self) -> usize {
        self.word_bits
    }

    /// The length of a row of this many elements, padding included.
    pub fn row_bytes(self, elements: usize) -> usize {
        elements.div_ceil(self.word_elements()) * (self.word_bits / 8)
    }

    /// The number of elements in a word.
    pub(crate) fn word_elements(self) -> usize {
        self.word_bits / self.bits
    }

    /// Element `i` of a row is in position `i ^ mask`, counting from the lowest bit of the first
    /// byte. That is all that the order and the word change, so no kernel depends on them.
    pub(crate) fn position_mask(self) -> usize {
        let reverse_elements = match self.bit_order {
            BitOrder::MsbFirst => self.word_elements() - 1,
            BitOrder::LsbFirst => 0,
        };
        let reverse_bytes = if self.big_endian { self.word_elements() - 8 / self.bits } else { 0 };
        reverse_elements ^ reverse_bytes
    }
}

/// The same packing in big-endian words, which only NumPy's arrays have.
pub fn big_endian(packing: Packing) -> Packing {
    Packing { big_endian: true, ..packing }
}

/// The number of elements in a word.
pub fn word_elements(packing: Packing) -> usize {
    packing.word_elements()
}

impl fmt::Display for Packing {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let order = match self.bit_order {
            BitOrder::MsbFirst => "MSB",
            BitOrder::LsbFirst => "LSB",
        };
        write!(f, "{}-bit elements, {order} first in {}-bit words", self.bits, self.word_bits)
    }
}
