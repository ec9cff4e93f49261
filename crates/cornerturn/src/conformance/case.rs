//! One transpose to try: its layout, its alignment, its buffers and its verdict.

use std::fmt;

use super::Buffer;
use super::reference::{Dense, Mismatch, Packed, Strided, UNTOUCHED, fill_source};
use crate::{Error, Layout, Packing, Pitches, Strides};

/// Why a case did not pass.
#[derive(Debug, thiserror::Error)]
pub enum Failure<E> {
    /// The result is wrong.
    #[error(transparent)]
    Mismatch(Mismatch),
    /// There is no result.
    #[error(transparent)]
    Refused(E),
}

#[derive(Clone, Debug)]
enum Reference {
    Dense(Dense),
    Strided(Strided),
    Packed(Packed),
}

/// A valid layout, placed at given offsets from aligned addresses.
#[derive(Clone, Debug)]
pub struct Case {
    layout: Layout,
    reference: Reference,
    /// The source's distance from an aligned address.
    pub src_offset: usize,
    /// The destination's distance from an aligned address.
    pub dst_offset: usize,
}

impl Case {
    /// A contiguous matrix. Like the other constructors, it panics if the size overflows.
    pub fn matrix(rows: usize, cols: usize, element_bytes: usize) -> Case {
        Case::padded(rows, cols, element_bytes, [0, 0])
    }

    /// A matrix with gaps of these many bytes after each source row and each destination row.
    pub fn padded(rows: usize, cols: usize, element_bytes: usize, gaps: [usize; 2]) -> Case {
        let src_bytes = cols * element_bytes + gaps[0];
        let dst_bytes = rows * element_bytes + gaps[1];
        let layout = Layout::pitched(rows, cols, element_bytes, Pitches { src_bytes, dst_bytes });
        let strides = [src_bytes as isize, element_bytes as isize];
        Case::new(layout, &[rows, cols], &strides, element_bytes, dst_bytes)
    }

    /// A strided array of at least one axis.
    pub fn strided(shape: &[usize], strides_bytes: &[isize], element_bytes: usize) -> Case {
        let layout = Layout::strided(shape, strides_bytes, element_bytes);
        Case::new(layout, shape, strides_bytes, element_bytes, shape[0] * element_bytes)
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
        [src_bytes, dst_bytes]: [Option<&[isize]>; 2],
    ) -> Case {
        let layout =
            Layout::permuted_strided(shape, axes, element_bytes, Strides { src_bytes, dst_bytes });
        let contiguous =
            |axis: usize| (shape[axis + 1..].iter().product::<usize>() * element_bytes) as isize;
        // The references take the result's last axis first.
        let (mut shape, mut src_strides_bytes): (Vec<_>, Vec<_>) = axes
            .iter()
            .rev()
            .map(|&axis| (shape[axis], src_bytes.map_or(contiguous(axis), |given| given[axis])))
            .unzip();
        let Some(dst_bytes) = dst_bytes else {
            shape.push(1);
            src_strides_bytes.push(0);
            return Case::new(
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
        Case {
            layout: layout.expect("a case has a valid layout"),
            reference,
            src_offset: 0,
            dst_offset: 0,
        }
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
        let layout = Layout::packed_pitched(rows, cols, packing, pitches);
        let layout = layout.and_then(|one| one.batched(count, strides));
        let reference = Reference::Packed(Packed { count, rows, cols, packing, pitches, strides });
        Case {
            layout: layout.expect("a case has a valid layout"),
            reference,
            src_offset: 0,
            dst_offset: 0,
        }
    }

    fn new(
        layout: Result<Layout, Error>,
        shape: &[usize],
        strides: &[isize],
        element_bytes: usize,
        dst_pitch_bytes: usize,
    ) -> Case {
        let (shape, src_strides_bytes) = (shape.to_vec(), strides.to_vec());
        let reference =
            Reference::Dense(Dense { shape, src_strides_bytes, element_bytes, dst_pitch_bytes });
        let layout = layout.expect("a case has a valid layout");
        Case { layout, reference, src_offset: 0, dst_offset: 0 }
    }

    /// The same case at other offsets.
    #[must_use]
    pub fn at(self, src_offset: usize, dst_offset: usize) -> Case {
        Case { src_offset, dst_offset, ..self }
    }

    /// What to run.
    pub fn layout(&self) -> &Layout {
        &self.layout
    }

    /// A filled source and an untouched destination.
    pub fn buffers(&self) -> Result<(Buffer, Buffer), Error> {
        let mut src = Buffer::new(self.layout.src_bytes(), self.src_offset)?;
        fill_source(&mut src);
        Ok((src, Buffer::new(self.layout.dst_bytes(), self.dst_offset)?))
    }

    /// Fills the one buffer of a transpose in place: the source's elements, and untouched gaps.
    pub fn fill_in_place(&self, data: &mut [u8]) {
        fill_source(data);
        match &self.reference {
            Reference::Dense(reference) => reference.clear_gaps(data),
            Reference::Strided(reference) => reference.clear_gaps(data),
            Reference::Packed(reference) => reference.clear_gaps(data),
        }
    }

    /// Has `transpose` work in place on a new buffer at the destination's offset, and checks it.
    pub fn run_in_place<E: From<Error>>(
        &self,
        transpose: impl FnOnce(&mut Buffer) -> Result<(), E>,
    ) -> Result<(), Failure<E>> {
        let mut data = Buffer::new(self.layout.dst_bytes(), self.dst_offset)
            .map_err(|error| Failure::Refused(error.into()))?;
        self.fill_in_place(&mut data);
        transpose(&mut data).map_err(Failure::Refused)?;
        self.check(&data).map_err(Failure::Mismatch)
    }

    /// Checks a destination that starts with `dst`, and that any more bytes of `dst` are untouched.
    pub fn check_bytes(&self, dst: &[u8]) -> Result<(), Mismatch> {
        assert!(dst.len() >= self.layout.dst_bytes(), "the destination is cut short");
        let mismatch = match &self.reference {
            Reference::Dense(reference) => reference.first_mismatch(dst),
            Reference::Strided(reference) => reference.first_mismatch(dst),
            Reference::Packed(reference) => reference.first_mismatch(dst),
        };
        mismatch.map_or(Ok(()), Err)
    }

    /// Checks a destination and its surroundings.
    pub fn check(&self, dst: &Buffer) -> Result<(), Mismatch> {
        let (before, rest) = dst.bytes.split_at(dst.start);
        if let Some(at) = before.iter().position(|&byte| byte != UNTOUCHED) {
            let offset = at as isize - dst.start as isize;
            return Err(Mismatch { offset, expected: UNTOUCHED, found: before[at] });
        }
        self.check_bytes(rest)
    }

    /// Has `transpose` fill new buffers, and checks the result.
    pub fn run<E: From<Error>>(
        &self,
        transpose: impl FnOnce(&mut Buffer, &mut Buffer) -> Result<(), E>,
    ) -> Result<(), Failure<E>> {
        let (mut src, mut dst) = self.buffers().map_err(|error| Failure::Refused(error.into()))?;
        transpose(&mut src, &mut dst).map_err(Failure::Refused)?;
        self.check(&dst).map_err(Failure::Mismatch)
    }
}

impl fmt::Display for Case {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.reference {
            Reference::Dense(Dense {
                shape,
                src_strides_bytes,
                element_bytes,
                dst_pitch_bytes,
            }) => write!(
                f,
                "shape {shape:?} of {element_bytes}-byte elements, source strides \
                 {src_strides_bytes:?}, destination pitch {dst_pitch_bytes}"
            ),
            Reference::Strided(reference) => write!(f, "{reference:?}"),
            Reference::Packed(Packed { pitches: Pitches { src_bytes, dst_bytes }, .. }) => {
                write!(f, "{}, pitches {src_bytes} and {dst_bytes}", self.layout)
            }
        }?;
        write!(f, ", at offsets {} and {}", self.src_offset, self.dst_offset)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::BitOrder;

    #[test]
    fn the_check_sees_any_one_wrong_byte() {
        let case = Case::padded(3, 2, 2, [1, 3]).at(5, 7);
        let (src, mut dst) = case.buffers().unwrap();
        for (i, j, byte) in (0..12).map(|n| (n / 4, n / 2 % 2, n % 2)) {
            dst[j * 9 + i * 2 + byte] = src[i * 5 + j * 2 + byte];
        }
        assert_every_byte_counts(&case, dst);

        let packing = Packing::new(4, BitOrder::MsbFirst, 16).unwrap();
        let case = Case::packed_batch(1, 2, 1, packing, [0, 3]);
        let (src, mut dst) = case.buffers().unwrap();
        dst.copy_from_slice(&[0, src[1] & 0xF0 | src[3] >> 4]);
        assert_every_byte_counts(&case, dst);
    }

    fn assert_every_byte_counts(case: &Case, mut dst: Buffer) {
        assert_eq!(case.check(&dst), Ok(()));
        for at in 0..dst.bytes.len() {
            dst.bytes[at] ^= 1;
            assert_eq!(case.check(&dst).unwrap_err().offset, at as isize - dst.start as isize);
            dst.bytes[at] ^= 1;
        }
    }
}
