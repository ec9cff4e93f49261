//! From what was asked of an array to the shape of the result, and to a layout.

use cornerturn::backend::{Permutation, word_elements};
use cornerturn::{Conversion, Error as Invalid, Layout, Packing, Pitches, Strides};

use crate::array::{Array, PerAxis, as_tuple, contiguous_strides};
use crate::error::{Result, raise};

pub(crate) type Axes = Permutation<PerAxis<usize>>;

/// A transpose that has been checked against the shape of its array.
pub(crate) enum Operation {
    Permute(Axes),
    Convert(Axes, Conversion),
    /// Transposes the matrices in the last two axes, which are rows and their words.
    Packed {
        cols: usize,
        packing: Packing,
    },
}

impl Operation {
    /// Leaves the axes in their order, so that only the strides can differ.
    pub(crate) fn copy(rank: usize) -> Result<Operation> {
        Ok(Operation::Permute(Axes::new((0..rank).collect(), rank)?))
    }

    /// Rows may have more words than `cols` needs; see [`Operation::unread_words`].
    pub(crate) fn packed(x: &Array, cols: usize, packing: Packing) -> Result<Operation> {
        let ([_, words], needed) = (rows_and_words(x)?, cols.div_ceil(word_elements(packing)));
        if words < needed {
            raise!(
                PyValueError,
                "{cols} columns of {packing} need {needed} words, but the rows of x have {words}"
            );
        }
        Ok(Operation::Packed { cols, packing })
    }

    /// There is no `cols` to go by. Matrices are squares if their rows have the words for that, and
    /// otherwise rectangles whose rows have no padding.
    pub(crate) fn packed_in_place(x: &Array, packing: Packing) -> Result<Operation> {
        let ([rows, words], in_word) = (rows_and_words(x)?, word_elements(packing));
        let square_words = rows.div_ceil(in_word);
        if words == square_words {
            return Ok(Operation::Packed { cols: rows, packing });
        } else if rows.is_multiple_of(in_word) {
            return Ok(Operation::Packed { cols: words.saturating_mul(in_word), packing });
        }
        let advice = suggest_bits(rows, words, x.item_bytes).map_or(String::new(), |s| s + "; ");
        raise!(
            PyValueError,
            "only a square, or a multiple of {in_word} rows, can be transposed in place: a square \
             of {rows} rows of {packing} would have {square_words} words in each, but those of x \
             have {words}; {advice}for another rectangle, use transpose_packed"
        )
    }

    /// A warning if whole words of each row go unread, as they do when `bits` is forgotten.
    pub(crate) fn unread_words(&self, x: &Array) -> Option<String> {
        let Operation::Packed { cols, packing } = *self else { return None };
        let (words, read) = (*x.shape.last()?, cols.div_ceil(word_elements(packing)));
        (read < words && x.bytes() > 0).then(|| {
            let advice = suggest_bits(cols, words, x.item_bytes);
            format!(
                "only {read} of the {words} words in each row of x are read, for {cols} columns of \
                 {packing}; {}; if the rest is to be left out, pass x[..., :{read}]",
                advice.as_deref().unwrap_or("check cols and bits=")
            )
        })
    }

    /// Whether packed rows end in a word that they do not fill.
    pub(crate) fn has_padding(&self) -> bool {
        matches!(*self, Operation::Packed { cols, packing } if cols % word_elements(packing) != 0)
    }

    /// The operation that undoes this one on `x` in place, where no axis is ever flipped.
    pub(crate) fn inverse(&self, x: &Array) -> Result<Operation> {
        Ok(match *self {
            Operation::Convert(..) => return Err(Invalid::ConversionInPlace.into()),
            Operation::Permute(ref axes) => {
                let mut inverse = PerAxis::from_elem(0, axes.len());
                axes.iter().enumerate().for_each(|(to, &from)| inverse[from] = to);
                Operation::Permute(Axes::new(inverse, axes.len())?)
            }
            Operation::Packed { packing, .. } => {
                Operation::Packed { cols: rows_and_words(x)?[0], packing }
            }
        })
    }

    pub(crate) fn result_shape(&self, x: &Array) -> PerAxis<usize> {
        match *self {
            Operation::Permute(ref axes) | Operation::Convert(ref axes, _) => {
                let mut shape = PerAxis::from_slice(axes);
                shape.iter_mut().for_each(|axis| *axis = x.shape[*axis]);
                shape
            }
            Operation::Packed { cols, packing } => {
                let mut shape = PerAxis::from_slice(&x.shape);
                let matrix = shape.last_chunk_mut().expect("`rows_and_words` has checked the rank");
                let [rows, _] = *matrix;
                *matrix = [cols, rows.div_ceil(word_elements(packing))];
                shape
            }
        }
    }

    /// The layout into a result with these strides, or a contiguous one.
    ///
    /// It is [`Invalid::NotContiguous`] if a packed row is not one run, or if packed rows or
    /// matrices are not in rising order of address.
    pub(crate) fn layout(
        &self,
        x: &Array,
        dst_strides_bytes: Option<&[isize]>,
    ) -> std::result::Result<Layout, Invalid> {
        let strides = Strides { src_bytes: Some(&x.strides_bytes), dst_bytes: dst_strides_bytes };
        match *self {
            Operation::Permute(ref axes) => axes.layout(&x.shape, x.item_bytes, strides),
            Operation::Convert(ref axes, conversion) => {
                // The layout takes its width from the conversion, which was named by Python code.
                assert_eq!(conversion.from.bytes(), x.item_bytes);
                axes.converting(&x.shape, conversion, strides)
            }
            Operation::Packed { cols, packing } => {
                let contiguous = contiguous_strides(&self.result_shape(x), x.item_bytes);
                packed_layout(x, cols, packing, dst_strides_bytes.unwrap_or(&contiguous))
            }
        }
    }

    /// The strides that a result could have in the memory of `x`, the most regular first: those of
    /// a contiguous array, those of a batch with gaps, and those of `x` itself.
    pub(crate) fn strides_in_place(&self, x: &Array) -> impl Iterator<Item = PerAxis<isize>> {
        let shape = self.result_shape(x);
        let contiguous = contiguous_strides(&shape, x.item_bytes);
        let batch_rank = match self {
            Operation::Permute(axes) | Operation::Convert(axes, _) => {
                axes.iter().enumerate().take_while(|&(to, &from)| to == from).count()
            }
            Operation::Packed { .. } => shape.len() - 2,
        };
        let with_gaps = move |kept: usize| {
            let mut strides = PerAxis::from_slice(&contiguous);
            strides[..kept].copy_from_slice(&x.strides_bytes[..kept]);
            strides
        };
        let own = (shape == x.shape).then_some(&x.strides_bytes).into_iter().cloned();
        (0..=batch_rank).map(with_gaps).chain(own)
    }
}

/// Names the width of element, if there is one, at which `cols` of them need exactly these words.
fn suggest_bits(cols: usize, words: usize, word_bytes: usize) -> Option<String> {
    let bits = [1, 2, 4].into_iter().find(|bits| cols.div_ceil(8 * word_bytes / bits) == words)?;
    Some(format!("if these are {bits}-bit elements, pass bits={bits}"))
}

fn rows_and_words(x: &Array) -> Result<[usize; 2]> {
    let Some(&matrix) = x.shape.last_chunk() else {
        raise!(
            PyValueError,
            "x must have the shape (..., rows, words), not {}",
            as_tuple(&x.shape)
        );
    };
    Ok(matrix)
}

fn packed_layout(
    x: &Array,
    cols: usize,
    packing: Packing,
    dst_strides_bytes: &[isize],
) -> std::result::Result<Layout, Invalid> {
    let batch = &x.shape[..x.shape.len() - 2];
    let rows = x.shape[batch.len()];
    if cols == 0 || x.shape.contains(&0) {
        return Layout::packed(0, 0, packing);
    }
    // A row whose words are apart, and a negative stride, each give a pitch of 0, which the layout
    // refuses as too small. The stride of an axis of length 1 does not matter.
    let pitch = |strides: &[isize], rows: usize, cols: usize| {
        let row_bytes = packing.row_bytes(cols);
        let [row_stride, word_stride] = [0, 1].map(|at| strides[batch.len() + at].max(0) as usize);
        let is_run = row_bytes == x.item_bytes || word_stride == x.item_bytes;
        match (is_run, rows) {
            (false, _) => 0,
            (true, 1) => row_bytes,
            (true, _) => row_stride,
        }
    };
    let pitches = Pitches {
        src_bytes: pitch(&x.strides_bytes, rows, cols),
        dst_bytes: pitch(dst_strides_bytes, cols, rows),
    };
    let batched = |layout: Layout, axis: usize| {
        let [src_bytes, dst_bytes] =
            [x.strides_bytes[axis], dst_strides_bytes[axis]].map(|stride| stride.max(0) as usize);
        layout.batched(batch[axis], Pitches { src_bytes, dst_bytes })
    };
    Layout::packed_pitched(rows, cols, packing, pitches)
        .and_then(|matrix| (0..batch.len()).rev().try_fold(matrix, batched))
        .map_err(|error| match error {
            Invalid::PitchTooSmall { .. } | Invalid::BatchStrideTooSmall { .. } => {
                Invalid::NotContiguous
            }
            other => other,
        })
}
