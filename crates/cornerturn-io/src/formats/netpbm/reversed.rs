//! A PFM raster, whose rows are stored from the bottom up.
//!
//! ```text
//! picture   stored   reversed   its transpose   which is shown as
//! a b c     d e f    c b a      c f             a d
//! d e f     a b c    f e d      b e             b e
//!                               a d             c f
//! ```
//!
//! So the engine is given the stored pixels from the last to the first.

use crate::error::Error;
use crate::storage::input::{Input, View};

struct Reversed {
    raster: Input,
    pixel_bytes: usize,
}

/// The pixels of `raster` in reverse order, each with its bytes in their own order.
pub(super) fn reversed(raster: Input, pixel_bytes: usize) -> Input {
    let (path, len) = (raster.path().to_owned(), raster.len());
    Input::from_view(&path, Reversed { raster, pixel_bytes }, len)
}

impl View for Reversed {
    fn read_at(&self, offset: u64, bytes: &mut [u8]) -> Result<(), Error> {
        let (end, pixel_bytes) = (offset + bytes.len() as u64, self.pixel_bytes as u64);
        let whole = offset - offset % pixel_bytes..end.next_multiple_of(pixel_bytes);
        if whole != (offset..end) {
            let mut pixels = vec![0; (whole.end - whole.start) as usize];
            self.read_at(whole.start, &mut pixels)?;
            bytes.copy_from_slice(&pixels[(offset - whole.start) as usize..][..bytes.len()]);
            return Ok(());
        }
        self.raster.read_at(self.raster.len() - end, bytes)?;
        match self.pixel_bytes {
            4 => bytes.as_chunks_mut::<4>().0.reverse(),
            12 => bytes.as_chunks_mut::<12>().0.reverse(),
            other => unreachable!("no pixel of PFM has {other} bytes"),
        }
        Ok(())
    }

    fn is_cold(&self, offset: u64) -> bool {
        self.raster.is_cold(self.raster.len().saturating_sub(offset + 1))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_read_may_start_and_end_within_pixels() {
        let raster = Input::from_bytes("a.pfm".as_ref(), b"abcdABCD1234".into());
        assert_eq!(reversed(raster, 4).read(2, 7).unwrap(), b"34ABCDa");
    }
}
