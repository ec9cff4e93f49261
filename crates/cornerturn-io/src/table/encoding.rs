//! Byte order marks, and UTF-16.
//!
//! UTF-8, Latin-1 and their like are never decoded: the engine only looks for ASCII characters.
//! UTF-16 becomes UTF-8 in a temporary file, and is turned back as it is written.

use std::io::Write;

use encoding_rs::{Decoder, DecoderResult, Encoding, UTF_8, UTF_16BE};

use super::text::Text;
use crate::Error;
use crate::job::Job;
use crate::storage::input::Input;
use crate::storage::output::Output;
use crate::storage::spool::Spool;

const PIECE_BYTES: usize = 128 << 10;

/// The mark of UTF-8, which is also what that of UTF-16 is decoded to.
pub(super) const BOM: &[u8] = "\u{feff}".as_bytes();

/// Which UTF-16 a file is in, if its first bytes say so.
pub(super) fn utf16(head: &[u8]) -> Option<&'static Encoding> {
    Encoding::for_bom(head).map(|(encoding, _)| encoding).filter(|&encoding| encoding != UTF_8)
}

/// `input` as UTF-8, with its mark.
pub(super) fn decode(
    job: &Job,
    input: &Input,
    encoding: &'static Encoding,
) -> Result<Input, Error> {
    job.progress.begin("decoding", input.len());
    let mut spool = Spool::new(job)?;
    spool.check_space(input.len() / 2)?;
    let mut decoder = encoding.new_decoder_without_bom_handling();
    let (mut from, mut to) = (vec![0; PIECE_BYTES], vec![0; 2 * PIECE_BYTES]);
    let mut is_valid = true;
    for offset in (0..input.len()).step_by(PIECE_BYTES) {
        let from = &mut from[..(input.len() - offset).min(PIECE_BYTES as u64) as usize];
        input.read_at(offset, from)?;
        let is_last = offset + from.len() as u64 == input.len();
        let (result, _, len) = decoder.decode_to_utf8_without_replacement(from, &mut to, is_last);
        spool.write_all(&to[..len]).map_err(Error::from_io)?;
        job.progress.advance(from.len() as u64)?;
        is_valid = result == DecoderResult::InputEmpty;
        if !is_valid {
            break;
        }
    }
    let decoded = spool.into_input()?.named(input.path());
    if is_valid {
        return Ok(decoded);
    }
    let line = Text { input: &decoded, progress: job.progress, start: 0 }.line_at(decoded.len())?;
    Err(input.malformed(format!(
        "line {line} is not valid {}, which the file's first bytes announce; \
         the file is damaged or cut short",
        encoding.name()
    )))
}

/// Writes the engine's bytes in the input's encoding.
pub(super) struct Encoder<'a> {
    output: &'a mut Output,
    utf16: Option<Utf16>,
}

struct Utf16 {
    /// It keeps a character that two writes share.
    decoder: Decoder,
    is_big_endian: bool,
    units: Vec<u16>,
}

impl<'a> Encoder<'a> {
    pub(super) fn new(output: &'a mut Output, utf16: Option<&'static Encoding>) -> Encoder<'a> {
        let utf16 = utf16.map(|encoding| Utf16 {
            decoder: UTF_8.new_decoder_without_bom_handling(),
            is_big_endian: encoding == UTF_16BE,
            units: vec![0; PIECE_BYTES],
        });
        Encoder { output, utf16 }
    }

    pub(super) fn write(&mut self, mut bytes: &[u8]) -> Result<(), Error> {
        let Some(Utf16 { decoder, is_big_endian, units }) = &mut self.utf16 else {
            return self.output.write_all(bytes).map_err(Error::from_io);
        };
        while !bytes.is_empty() {
            let (_, read, len, _) = decoder.decode_to_utf16(bytes, units, false);
            let units = &mut units[..len];
            if *is_big_endian != cfg!(target_endian = "big") {
                units.iter_mut().for_each(|unit| *unit = unit.swap_bytes());
            }
            self.output.write_all(wide::bytemuck::cast_slice(units)).map_err(Error::from_io)?;
            bytes = &bytes[read..];
        }
        Ok(())
    }
}
