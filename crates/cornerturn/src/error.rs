//! What can be wrong with a request. Every error is raised before the first byte moves.

use crate::axis::MAX_AXES;
use crate::level::Level;
use crate::number::{CONVERTIBLE, NumberType};
use crate::side::Side;

/// Why a transpose was refused. Both buffers are as they were.
///
/// A later release may add kinds and reword messages, but each kind keeps its fields.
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

    /// A slice does not hold exactly the elements of its shape.
    #[error("the {side} holds {actual_len} elements, but the shape has {needed_len}")]
    WrongLength {
        /// The slice whose length is wrong.
        side: Side,
        /// The product of the sides.
        needed_len: usize,
        /// The slice's length.
        actual_len: usize,
    },

    /// An array does not have the shape of the result that it is to hold.
    #[error(
        "axis {axis} of the destination has the length {actual_len}, but the result's has {needed_len}"
    )]
    WrongShape {
        /// The first axis that differs.
        axis: usize,
        /// Its length in the result, or 0 if the result lacks it.
        needed_len: usize,
        /// Its length in the destination, or 0 if the destination lacks it.
        actual_len: usize,
    },

    /// A slice of words is not exactly its packed matrix.
    #[error("the {side} holds {actual_words} words, but its padded rows are {needed_words}")]
    WrongWordCount {
        /// The slice whose length is wrong.
        side: Side,
        /// The words in the matrix.
        needed_words: usize,
        /// The slice's length.
        actual_words: usize,
    },

    /// Separately allocated rows have no room for all their elements.
    #[error("the {side} rows hold {actual_words} words, but their elements need {needed_words}")]
    RowTooShort {
        /// The matrix whose rows are short.
        side: Side,
        /// The least length.
        needed_words: usize,
        /// The length of a row.
        actual_words: usize,
    },

    /// Separately allocated rows differ in length.
    #[error("{side} row {row} holds {actual_words} words, but row 0 holds {first_words}")]
    UnequalRows {
        /// The matrix whose rows differ.
        side: Side,
        /// The first row that differs.
        row: usize,
        /// Its length.
        actual_words: usize,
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

    /// The source and the destination share bytes, or lie among each other too intricately to
    /// tell. Separate blocks of one matrix are not refused.
    #[error(
        "the source and the destination overlap; this call needs separate buffers, \
         so use `transpose_in_place` or an `InPlacePlan` for one"
    )]
    Overlap,

    /// Two elements of a strided destination share a byte.
    #[error("the destination overlaps itself: its strides put two elements on the same bytes")]
    SelfOverlap,

    /// The destination's axes interleave so intricately that they cannot be shown not to overlap.
    #[error(
        "the destination's strides interleave too intricately to prove that its elements are \
         disjoint; use a destination in which each axis steps over all the denser ones"
    )]
    TangledStrides,

    /// An array to be transposed in place is neither contiguous nor square, or is to be flipped.
    #[error(
        "cannot transpose in place: the array has gaps or unusual strides, so its result would \
         not lie on the same bytes; in place needs a contiguous array, or a square with one pitch \
         for both sides, and no flip; otherwise transpose into a second buffer"
    )]
    NotContiguous,

    /// A packed matrix to be transposed in place is not square, and its rows have padding or gaps.
    #[error(
        "cannot transpose a packed {rows}x{cols} matrix in place: unless it is square, its rows \
         must have no padding or gaps on either side, as those would change the size; round both \
         sides up to whole words, or transpose into a second buffer"
    )]
    PackedNotSquare {
        /// Its rows.
        rows: usize,
        /// Its columns.
        cols: usize,
    },

    /// The caller's scratch is smaller than the plan asks for.
    #[error("the scratch holds {actual_bytes} bytes, but the plan needs {needed_bytes}")]
    ScratchTooSmall {
        /// What the plan asks for.
        needed_bytes: usize,
        /// What the scratch holds.
        actual_bytes: usize,
    },

    /// The caller's scratch intersects the array.
    #[error("the scratch overlaps the array; it needs memory of its own")]
    ScratchOverlap,

    /// A permutation does not have one entry for each axis.
    #[error("the array has {rank} axes, but the permutation names {given}")]
    AxisCount {
        /// The length of the shape.
        rank: usize,
        /// The length of the permutation.
        given: usize,
    },

    /// A permutation, a flip or a rotation names an axis that the array lacks.
    #[error("there is no axis {axis}: the array has {rank}, counted from 0")]
    AxisOutOfRange {
        /// The axis that was named, which is negative if it was counted from the end.
        axis: isize,
        /// The length of the shape.
        rank: usize,
    },

    /// A permutation, a flip or a rotation names an axis twice.
    #[error("axis {axis} is repeated; each axis may be named only once")]
    RepeatedAxis {
        /// The axis that was named twice.
        axis: usize,
    },

    /// A shape and its strides differ in length.
    #[error("the shape has {rank} axes, but there are {given} strides")]
    StrideCount {
        /// The length of the shape.
        rank: usize,
        /// The number of strides.
        given: usize,
    },

    /// An array has more than 32 axes that are longer than 1.
    #[error("the array has {axes} axes longer than 1, and at most {MAX_AXES} are supported")]
    TooManyAxes {
        /// How many such axes it has.
        axes: usize,
    },

    /// One type is complex, and the other is not.
    #[error("cannot convert {from} to {to}: {CONVERTIBLE}")]
    UnsupportedConversion {
        /// The source's type.
        from: NumberType,
        /// The result's type.
        to: NumberType,
    },

    /// Complex numbers were given an offset, or channels.
    #[error("complex numbers take one scale for the whole array, and no offset")]
    ComplexScaling,

    /// A scale has the wrong number of values.
    #[error("the scale has {given} values, but the conversion takes {needed}")]
    ScaleCount {
        /// The number of channels, 2 for complex numbers, or 0 if the conversion has no scale.
        needed: usize,
        /// How many there are.
        given: usize,
    },

    /// An offset has the wrong number of values.
    #[error("the offset has {given} values, but the conversion takes {needed}")]
    OffsetCount {
        /// The number of channels, or 0 if the conversion has no offset.
        needed: usize,
        /// How many there are.
        given: usize,
    },

    /// A layout to be run in place has a conversion.
    #[error("a transpose in place cannot convert; convert into a second buffer")]
    ConversionInPlace,

    /// In a list of transposes, a buffer ends before the last element of its layout.
    #[error("{side} {index} holds {actual_bytes} bytes, but its layout needs {needed_bytes}")]
    ListedTooShort {
        /// The buffer that is too short.
        side: Side,
        /// Its place in the list.
        index: usize,
        /// What its layout spans.
        needed_bytes: usize,
        /// What it holds.
        actual_bytes: usize,
    },

    /// In a list of transposes, a layout converts with a scale or an offset.
    #[error(
        "transpose {index} of the list has a scale or an offset, and so needs a call of its own"
    )]
    ListedScaling {
        /// Its place in the list.
        index: usize,
    },

    /// Arrays that are to be interleaved, or to come from one that was, differ in length.
    #[error("{side} {index} holds {actual_len} elements, but {side} 0 holds {first_len}")]
    UnequalArrays {
        /// The side that is a list.
        side: Side,
        /// The first array that differs.
        index: usize,
        /// Its length.
        actual_len: usize,
        /// The length of the first array.
        first_len: usize,
    },

    /// In a call on lists, a destination shares bytes with another array or with itself, or they lie
    /// among each other too intricately to tell. A side that is no list has only the index 0.
    #[error("destination {index} overlaps {other_side} {other_index}; it needs memory of its own")]
    ListOverlap {
        /// The destination's place in its list.
        index: usize,
        /// The side of the other array.
        other_side: Side,
        /// Its place in the list of that side.
        other_index: usize,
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
