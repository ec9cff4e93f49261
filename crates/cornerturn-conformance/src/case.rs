//! One transpose to try: its layout, its alignment, its buffers and its verdict.

use std::fmt;

use cornerturn::{Error, Layout, Pitches, Scaling};

use crate::GuardedBuffer;
use crate::converted::Converted;
use crate::reference::{Dense, Mismatch, Packed, Strided, UNTOUCHED, fill_source};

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
pub(crate) enum Reference {
    Dense(Dense),
    Strided(Strided),
    Packed(Packed),
    Converted(Box<Converted>),
}

/// A valid layout, placed at given offsets from aligned addresses.
#[derive(Clone, Debug)]
pub struct Case {
    layout: Layout,
    pub(crate) reference: Reference,
    /// The source's distance from an aligned address.
    pub src_offset: usize,
    /// The destination's distance from an aligned address.
    pub dst_offset: usize,
}

impl Case {
    pub(crate) fn new(layout: Result<Layout, Error>, reference: Reference) -> Case {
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

    /// The values to run it with. They are empty unless it converts.
    pub fn scaling(&self) -> Scaling<'_> {
        match &self.reference {
            Reference::Converted(reference) => reference.scaling(),
            _ => Scaling::default(),
        }
    }

    /// Fills its source, from the lowest address.
    pub fn fill_source(&self, src: &mut [u8]) {
        match &self.reference {
            Reference::Converted(reference) => reference.fill_source(src),
            _ => fill_source(src),
        }
    }

    /// A filled source and an untouched destination.
    pub fn buffers(&self) -> Result<(GuardedBuffer, GuardedBuffer), Error> {
        let mut src = GuardedBuffer::new(self.layout.src_bytes(), self.src_offset)?;
        self.fill_source(&mut src);
        Ok((src, GuardedBuffer::new(self.layout.dst_bytes(), self.dst_offset)?))
    }

    /// Fills the one buffer of a transpose in place: the source's elements, and untouched gaps.
    pub fn fill_in_place(&self, data: &mut [u8]) {
        fill_source(data);
        match &self.reference {
            Reference::Dense(reference) => reference.clear_gaps(data),
            Reference::Strided(reference) => reference.clear_gaps(data),
            Reference::Packed(reference) => reference.clear_gaps(data),
            Reference::Converted(_) => unreachable!("nothing is converted in place"),
        }
    }

    /// Has `transpose` work in place on a new buffer at the destination's offset, and checks it.
    pub fn run_in_place<E: From<Error>>(
        &self,
        transpose: impl FnOnce(&mut GuardedBuffer) -> Result<(), E>,
    ) -> Result<(), Failure<E>> {
        let mut data = GuardedBuffer::new(self.layout.dst_bytes(), self.dst_offset)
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
            Reference::Converted(reference) => {
                reference.first_mismatch(self.layout.src_bytes(), dst)
            }
        };
        mismatch.map_or(Ok(()), Err)
    }

    /// [`Case::check_bytes`] for the results of several plans. The reference is far slower than the
    /// kernels, so it is not asked about a result that equals the last right one.
    pub fn checker(&self) -> impl FnMut(&[u8]) -> Result<(), Mismatch> {
        let mut right = None;
        move |dst| {
            if right.as_deref() != Some(dst) {
                self.check_bytes(dst)?;
                right = Some(dst.to_vec());
            }
            Ok(())
        }
    }

    /// Checks a destination and its surroundings.
    pub fn check(&self, dst: &GuardedBuffer) -> Result<(), Mismatch> {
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
        transpose: impl FnOnce(&mut GuardedBuffer, &mut GuardedBuffer) -> Result<(), E>,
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
            Reference::Converted(reference) => reference.fmt(f),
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
    use cornerturn::{BitOrder, Packing};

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

    fn assert_every_byte_counts(case: &Case, mut dst: GuardedBuffer) {
        assert_eq!(case.check(&dst), Ok(()));
        let mut check = case.checker();
        for at in 0..dst.len() {
            assert_eq!(check(&dst), Ok(()));
            dst[at] ^= 1;
            assert!(check(&dst).is_err() && check(&dst).is_err());
            dst[at] ^= 1;
        }
        for at in 0..dst.bytes.len() {
            dst.bytes[at] ^= 1;
            assert_eq!(case.check(&dst).unwrap_err().offset, at as isize - dst.start as isize);
            dst.bytes[at] ^= 1;
        }
    }
}
