//! What can be wrong with a request. Every error is raised before the first byte moves.

use std::fmt;

use crate::Level;
use crate::form::MAX_AXES;

/// One of the two buffers of an out-of-place transpose.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Side {
    /// The buffer that is read.
    Source,
    /// The buffer that is written.
    Destination,
}

impl fmt::Display for Side {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Side::Source => "source",
            Side::Destination => "destination",
        })
    }
}

/// Why a transpose was refused. Both buffers are as they were.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The array would span more than `isize::MAX` bytes.
    #[error("the size overflows: the {side} would span more than {} bytes", isize::MAX)]
    SizeOverflow {
        /// The buffer whose size overflows.
        side: Side,
    },

    /// Rows would run into each other.
    #[error("the {side} pitch of {pitch_bytes} bytes is less than its row of {row_bytes} bytes")]
    PitchTooSmall {
        /// The buffer whose pitch is wrong.
        side: Side,
        /// The pitch that was given.
        pitch_bytes: usize,
        /// The length of one row of that buffer.
        row_bytes: usize,
    },

    /// A buffer ends before the last element of the layout.
    #[error("the {side} holds {actual_bytes} bytes, but the layout needs {needed_bytes}")]
    BufferTooShort {
        /// The buffer that is too short.
        side: Side,
        /// What the layout spans.
        needed_bytes: usize,
        /// What the buffer holds.
        actual_bytes: usize,
    },

    /// A slice does not hold exactly `rows * cols` elements.
    #[error("the {side} holds {actual} elements, but rows times columns is {expected}")]
    WrongLength {
        /// The slice whose length is wrong.
        side: Side,
        /// Rows times columns.
        expected: usize,
        /// The slice's length.
        actual: usize,
    },

    /// A slice of words is not exactly its packed matrix.
    #[error("the {side} holds {actual} words, but its padded rows are {expected}")]
    WrongWordCount {
        /// The slice whose length is wrong.
        side: Side,
        /// The words in the matrix.
        expected: usize,
        /// The slice's length.
        actual: usize,
    },

    /// Separately allocated rows have no room for all their elements.
    #[error("the {side} rows hold {words} words, but their elements need {needed_words}")]
    RowTooShort {
        /// The matrix whose rows are short.
        side: Side,
        /// The length of a row.
        words: usize,
        /// The least length.
        needed_words: usize,
    },

    /// Separately allocated rows differ in length.
    #[error("{side} row {row} holds {words} words, but row 0 holds {first_words}")]
    UnequalRows {
        /// The matrix whose rows differ.
        side: Side,
        /// The first row that differs.
        row: usize,
        /// Its length.
        words: usize,
        /// The length of row 0.
        first_words: usize,
    },

    /// The matrices of a batch would run into each other.
    #[error("the {side} matrices are {stride_bytes} bytes apart, but each spans {matrix_bytes}")]
    BatchStrideTooSmall {
        /// The buffer whose stride is wrong.
        side: Side,
        /// The stride that was given.
        stride_bytes: usize,
        /// What one matrix spans.
        matrix_bytes: usize,
    },

    /// There is no such packing.
    #[error(
        "cannot pack {bits}-bit elements in {word_bits}-bit words: \
         elements have 1, 2 or 4 bits, and words 8, 16, 32 or 64"
    )]
    UnsupportedPacking {
        /// The width of an element.
        bits: usize,
        /// The width of a word.
        word_bits: usize,
    },

    /// The address ranges of the source and the destination intersect.
    #[error(
        "the source and the destination overlap; this call needs separate buffers, \
         and only a transpose in place can share one"
    )]
    Overlap,

    /// A shape and its strides differ in length.
    #[error("the shape has {axes} axes, but there are {strides} strides")]
    StrideCount {
        /// The length of the shape.
        axes: usize,
        /// The number of strides.
        strides: usize,
    },

    /// An array has more than 32 axes that are longer than 1.
    #[error("the array has {axes} axes longer than 1, and at most {MAX_AXES} are supported")]
    TooManyAxes {
        /// How many such axes it has.
        axes: usize,
    },

    /// This processor lacks the instruction set that was asked for.
    #[error("this processor does not support {level}; its best level is {}", Level::detect())]
    UnsupportedLevel {
        /// The level that was asked for.
        level: Level,
    },

    /// A buffer could not be allocated.
    #[error("out of memory: cannot allocate {bytes} bytes")]
    OutOfMemory {
        /// The size of the allocation.
        bytes: usize,
    },
}
