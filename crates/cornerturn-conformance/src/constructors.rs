//! Making a case of each kind: a layout, and the reference that judges it.
//!
//! All of them panic if the layout is not valid.

use cornerturn::{BitOrder, Error, Layout, Packing, Pitches, Strides};

use crate::Case;
use crate::case::Reference;
use crate::reference::{Dense, Packed, Strided};

pub(crate) fn packing(bits: usize, bit_order: BitOrder, word_bits: usize) -> Packing {
    Packing::new(bits, bit_order, word_bits).expect("it exists")
}

impl Case {
    /// A contiguous matrix.
    pub fn matrix(rows: usize, cols: usize, element_bytes: usize) -> Case {
        Case::padded(rows, cols, element_bytes, [0, 0])
    }

    /// A matrix with gaps of these many bytes after each source row and each destination row.
    pub fn padded(rows: usize, cols: usize, element_bytes: usize, gaps: [usize; 2]) -> Case {
        let src_bytes = cols * element_bytes + gaps[0];
        let dst_bytes = rows * element_bytes + gaps[1];
        let layout = Layout::pitched(rows, cols, element_bytes, Pitches { src_bytes, dst_bytes });
        let strides = [src_bytes as isize, element_bytes as isize];
        Case::dense(layout, &[rows, cols], &strides, element_bytes, dst_bytes)
    }

    /// A strided array of at least one axis, with its axes reversed.
    pub fn strided(shape: &[usize], strides_bytes: &[isize], element_bytes: usize) -> Case {
        let reversed: Vec<usize> = (0..shape.len()).rev().collect();
        let strides = Strides { src_bytes: Some(strides_bytes), dst_bytes: None };
        let layout = Layout::permuted_strided(shape, &reversed, element_bytes, strides);
        Case::dense(layout, shape, strides_bytes, element_bytes, shape[0] * element_bytes)
    }

    /// A permutation between contiguous arrays.
    pub fn permuted(shape: &[usize], axes: &[usize], element_bytes: usize) -> Case {
        Case::permuted_strided(shape, axes, element_bytes, [None, None])
    }

    /// A permutation with the source's and the destination's [`Strides`].
    pub fn permuted_strided(
        shape: &[usize],
        axes: &[usize],
        element_bytes: usize,
        strides: [Option<&[isize]>; 2],
    ) -> Case {
        Case::flipped(shape, axes, &[], element_bytes, strides)
    }

    /// The same, with these axes of the result reversed.
    pub fn flipped(
        shape: &[usize],
        axes: &[usize],
        flip: &[usize],
        element_bytes: usize,
        [src_bytes, dst_bytes]: [Option<&[isize]>; 2],
    ) -> Case {
        let layout =
            Layout::flipped(shape, axes, flip, element_bytes, Strides { src_bytes, dst_bytes });
        let contiguous =
            |axis: usize| (shape[axis + 1..].iter().product::<usize>() * element_bytes) as isize;
        // The references take the result's last axis first.
        let along = |(to, &from): (usize, &usize)| {
            let stride = src_bytes.map_or(contiguous(from), |given| given[from]);
            (shape[from], if flip.contains(&to) { -stride } else { stride })
        };
        let (mut shape, mut src_strides_bytes): (Vec<_>, Vec<_>) =
            axes.iter().enumerate().rev().map(along).unzip();
        let Some(dst_bytes) = dst_bytes else {
            shape.push(1);
            src_strides_bytes.push(0);
            return Case::dense(
                layout,
                &shape,
                &src_strides_bytes,
                element_bytes,
                shape[0] * element_bytes,
            );
        };
        let dst_strides_bytes = dst_bytes.iter().rev().copied().collect();
        let reference = Reference::Strided(Strided {
            shape,
            src_strides_bytes,
            dst_strides_bytes,
            element_bytes,
        });
        Case::new(layout, reference)
    }

    /// One packed matrix with no gaps.
    pub fn packed(rows: usize, cols: usize, packing: Packing) -> Case {
        Case::packed_batch(1, rows, cols, packing, [0, 0])
    }

    /// Packed matrices with gaps as in [`Case::padded`], and one more gap after each matrix.
    pub fn packed_batch(
        count: usize,
        rows: usize,
        cols: usize,
        packing: Packing,
        gaps: [usize; 2],
    ) -> Case {
        let src_bytes = packing.row_bytes(cols) + gaps[0];
        let dst_bytes = packing.row_bytes(rows) + gaps[1];
        let pitches = Pitches { src_bytes, dst_bytes };
        let strides = Pitches {
            src_bytes: rows * src_bytes + gaps[0],
            dst_bytes: cols * dst_bytes + gaps[1],
        };
        Case::of_packed(Packed { count, rows, cols, packing, pitches, strides })
    }

    /// Packed matrices whose rows have no padding, with a gap after each matrix.
    pub(crate) fn packed_rectangles(
        count: usize,
        rows: usize,
        cols: usize,
        packing: Packing,
        gap: usize,
    ) -> Case {
        let pitches =
            Pitches { src_bytes: packing.row_bytes(cols), dst_bytes: packing.row_bytes(rows) };
        let stride = rows * pitches.src_bytes + gap;
        let strides = Pitches { src_bytes: stride, dst_bytes: stride };
        Case::of_packed(Packed { count, rows, cols, packing, pitches, strides })
    }

    fn of_packed(reference: Packed) -> Case {
        let Packed { count, rows, cols, packing, pitches, strides } = reference;
        let layout = Layout::packed_pitched(rows, cols, packing, pitches);
        Case::new(layout.and_then(|one| one.batched(count, strides)), Reference::Packed(reference))
    }

    /// Squares with a gap after each row, and another after each matrix.
    pub fn squares(count: usize, side: usize, element_bytes: usize, gaps: [usize; 2]) -> Case {
        if count == 1 {
            return Case::padded(side, side, element_bytes, [gaps[0]; 2]);
        }
        let pitch = side * element_bytes + gaps[0];
        let strides = [side * pitch + gaps[1], pitch, element_bytes].map(|bytes| bytes as isize);
        Case::permuted_strided(&[count, side, side], &[0, 2, 1], element_bytes, [Some(&strides); 2])
    }

    /// A square 8-bit image, as `cudaMallocPitch` lays it out.
    pub fn image(side: usize) -> Case {
        Case::squares(1, side, 1, [side.next_multiple_of(512) - side, 0])
    }

    /// Contiguous matrices, with a gap after each.
    pub(crate) fn rectangles(
        count: usize,
        rows: usize,
        cols: usize,
        element_bytes: usize,
        gap: usize,
    ) -> Case {
        let stride = rows * cols * element_bytes + gap;
        let [src, dst] = [cols, rows]
            .map(|len| [stride, len * element_bytes, element_bytes].map(|bytes| bytes as isize));
        Case::permuted_strided(
            &[count, rows, cols],
            &[0, 2, 1],
            element_bytes,
            [Some(&src), Some(&dst)],
        )
    }

    fn dense(
        layout: Result<Layout, Error>,
        shape: &[usize],
        strides: &[isize],
        element_bytes: usize,
        dst_pitch_bytes: usize,
    ) -> Case {
        let (shape, src_strides_bytes) = (shape.to_vec(), strides.to_vec());
        let reference =
            Reference::Dense(Dense { shape, src_strides_bytes, element_bytes, dst_pitch_bytes });
        Case::new(layout, reference)
    }
}
