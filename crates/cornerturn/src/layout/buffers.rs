//! Checking a call's buffers against its layout, in the same way on every back end.

use super::Layout;
use crate::{Error, Side};

#[doc(hidden)]
impl Layout {
    /// Checks that buffers of these many elements are exactly a contiguous array of this shape.
    pub fn check_lens(shape: &[usize], src_len: usize, dst_len: usize) -> Result<(), Error> {
        let product = shape.iter().try_fold(1usize, |all, &len| all.checked_mul(len));
        let needed_len = if shape.contains(&0) { Some(0) } else { product };
        let needed_len = needed_len.ok_or(Error::SizeOverflow { side: Side::Source })?;
        for (side, actual_len) in [(Side::Source, src_len), (Side::Destination, dst_len)] {
            if actual_len != needed_len {
                return Err(Error::WrongLength { side, needed_len, actual_len });
            }
        }
        Ok(())
    }

    /// A contiguous matrix of `T` that exactly fills buffers of these many elements.
    pub fn filling<T>(
        rows: usize,
        cols: usize,
        src_len: usize,
        dst_len: usize,
    ) -> Result<Self, Error> {
        let layout = Layout::matrix(rows, cols, size_of::<T>())?;
        Self::check_lens(&[rows, cols], src_len, dst_len).map(|()| layout)
    }

    /// Checks the sizes of two buffers.
    pub fn check_sizes(&self, src_bytes: usize, dst_bytes: usize) -> Result<(), Error> {
        let check = |side, needed_bytes, actual_bytes| {
            if actual_bytes < needed_bytes {
                return Err(Error::BufferTooShort { side, needed_bytes, actual_bytes });
            }
            Ok(())
        };
        check(Side::Source, self.src.bytes, src_bytes)?;
        check(Side::Destination, self.dst.bytes, dst_bytes)
    }

    /// Checks the scratch of a transpose in place, of which `needed_bytes` will be used.
    pub fn check_scratch(
        &self,
        address: u64,
        (scratch_address, actual_bytes): (u64, usize),
        needed_bytes: usize,
    ) -> Result<(), Error> {
        let lower_bytes = if address < scratch_address { self.src.bytes } else { needed_bytes };
        if actual_bytes < needed_bytes {
            Err(Error::ScratchTooSmall { needed_bytes, actual_bytes })
        } else if needed_bytes > 0 && address.abs_diff(scratch_address) < lower_bytes as u64 {
            Err(Error::ScratchOverlap)
        } else {
            Ok(())
        }
    }

    /// Checks that buffers at these addresses are apart.
    pub fn check_apart(&self, src_address: u64, dst_address: u64) -> Result<(), Error> {
        let lower_bytes = if src_address < dst_address { self.src.bytes } else { self.dst.bytes };
        if src_address.abs_diff(dst_address) < lower_bytes as u64 {
            return Err(Error::Overlap);
        }
        Ok(())
    }
}
