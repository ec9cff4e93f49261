//! Byte order marks, and writing the result as the input was encoded.
//!
//! UTF-8, Latin-1 and their like are never decoded, since the engine looks only for ASCII.

use std::io::Write;

use encoding_rs::{Decoder, Encoding, UTF_8, UTF_16BE};

use super::text::WALK_BYTES;
use crate::error::Error;
use crate::storage::output::Output;

/// The mark of UTF-8, which is also what that of UTF-16 is decoded to.
pub(super) const BOM: &[u8] = "\u{feff}".as_bytes();

/// Which UTF-16 a file is in, if its first bytes say so.
pub(super) fn utf16(head: &[u8]) -> Option<&'static Encoding> {
    Encoding::for_bom(head).map(|(encoding, _)| encoding).filter(|&encoding| encoding != UTF_8)
}

/// Writes the engine's bytes in the input's encoding.
pub(super) struct TextOutput<'a> {
    output: &'a mut Output,
    utf16: Option<&'static Encoding>,
    /// It keeps a character that two writes share.
    decoder: Decoder,
    units: Vec<u16>,
}

impl<'a> TextOutput<'a> {
    pub(super) fn new(output: &'a mut Output, utf16: Option<&'static Encoding>) -> TextOutput<'a> {
        let units = vec![0; utf16.map_or(0, |_| WALK_BYTES)];
        TextOutput { output, utf16, decoder: UTF_8.new_decoder_without_bom_handling(), units }
    }

    pub(super) fn write(&mut self, mut bytes: &[u8]) -> Result<(), Error> {
        let Some(utf16) = self.utf16 else {
            return self.output.write_all(bytes).map_err(Error::from_io);
        };
        while !bytes.is_empty() {
            let (_, used, len, _) = self.decoder.decode_to_utf16(bytes, &mut self.units, false);
            let units = &mut self.units[..len];
            if (utf16 == UTF_16BE) != cfg!(target_endian = "big") {
                units.iter_mut().for_each(|unit| *unit = unit.swap_bytes());
            }
            self.output.write_all(wide::bytemuck::cast_slice(units)).map_err(Error::from_io)?;
            bytes = &bytes[used..];
        }
        Ok(())
    }
}
