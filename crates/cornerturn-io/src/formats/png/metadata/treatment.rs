//! What becomes of each kind of chunk.

use std::io::Write;

use png::chunk::{ChunkType, safe_to_copy};

use super::text::{KEYWORD_BYTES, Obstacle, Subject};
use super::{exif, tags};
use crate::error::Error;
use crate::formats::png::chunks::{self, Chunk};
use crate::formats::png::reader::MOST_HELD_BYTES;
use crate::job::Job;
use crate::message::message;
use crate::options::OptionName;
use crate::remedy::Remedy;
use crate::storage::input::Input;

/// Changing a text takes several copies of it, so it may have this fraction of the budget.
const TEXT_SHARE: usize = 8;
/// Those of a text up to this size are among the small buffers that the budget leaves out.
const SMALL_TEXT_BYTES: usize = 2 << 20;

enum Treatment {
    Copy,
    /// Changes the data in place, or gives `None` if it is not laid out as its kind should be.
    Rewrite(fn(&mut [u8]) -> Option<()>),
    /// It depends on the keyword.
    Text,
    /// It only describes how the input's pixels were compressed.
    Obsolete,
    /// Its name marks it as depending on the pixels, in a way that is unknown or cannot be kept.
    Unsafe,
}

impl Treatment {
    fn of(kind: ChunkType) -> Treatment {
        match &kind.0 {
            // Their names mark them as depending on the pixels, but not on where those are.
            b"PLTE" | b"tRNS" | b"bKGD" | b"hIST" | b"sPLT" | b"sBIT" | b"gAMA" | b"cHRM"
            | b"sRGB" | b"iCCP" | b"cICP" | b"mDCV" | b"cLLI" | b"pCAL" | b"tIME" | b"acTL" => {
                Treatment::Copy
            }
            // An x, a y and a unit. vpAg, caNv and orNT are ImageMagick's.
            b"pHYs" | b"oFFs" | b"vpAg" => {
                Treatment::Rewrite(|data| (data.len() == 9).then(|| chunks::swap_pairs(data)))
            }
            b"caNv" => {
                Treatment::Rewrite(|data| (data.len() == 16).then(|| chunks::swap_pairs(data)))
            }
            b"sCAL" => Treatment::Rewrite(swap_scales),
            b"orNT" => Treatment::Rewrite(|data| {
                let [orientation] = data else { return None };
                *orientation = tags::transposed_orientation(*orientation);
                Some(())
            }),
            // exIf was its name before it was standard. What is not Exif is kept as it is.
            b"eXIf" | b"exIf" => Treatment::Rewrite(|data| exif::transpose(data).or(Some(()))),
            b"tEXt" | b"zTXt" | b"iTXt" => Treatment::Text,
            // Apple's index into the compressed data, in every macOS screenshot.
            b"iDOT" => Treatment::Obsolete,
            _ if safe_to_copy(kind) => Treatment::Copy,
            _ => Treatment::Unsafe,
        }
    }
}

/// Writes a chunk of the input as the transposed image needs it, or leaves it out.
pub(in crate::formats::png) fn transpose(
    job: &Job,
    input: &Input,
    chunk: Chunk,
    output: &mut dyn Write,
) -> Result<(), Error> {
    let new_data = match Treatment::of(chunk.kind) {
        Treatment::Copy => None,
        Treatment::Text => transposed_text(job, input, chunk)?,
        Treatment::Rewrite(rewrite) => {
            let mut data = chunk.first_bytes(input, MOST_HELD_BYTES)?;
            if data.len() < chunk.data_bytes || rewrite(&mut data).is_none() {
                chunk.note_left_out(job, input, "it is malformed");
                return Ok(());
            }
            Some(data)
        }
        Treatment::Obsolete => return Ok(()),
        Treatment::Unsafe => {
            chunk.note_left_out(
                job,
                input,
                "it is marked as unsafe to copy once the pixels change",
            );
            return Ok(());
        }
    };
    match new_data {
        Some(data) => chunks::write(output, chunk.kind, &[&data]),
        None => chunks::copy(job, input, chunk.range(), output),
    }
}

/// A text chunk's new data, or `None` if it stays as it is.
fn transposed_text(job: &Job, input: &Input, chunk: Chunk) -> Result<Option<Vec<u8>>, Error> {
    let Some(subject) = Subject::of(&chunk.first_bytes(input, KEYWORD_BYTES)?) else {
        return Ok(None);
    };
    // The upper bound keeps the result within what a chunk can hold.
    let most_bytes = (job.memory_bytes / TEXT_SHARE).clamp(SMALL_TEXT_BYTES, 256 << 20);
    let outcome = match chunk.data_bytes > most_bytes {
        true => Err(Obstacle::TooLarge),
        false => subject.transposed(chunk.kind, &chunk.data(input)?, most_bytes),
    };
    outcome.or_else(|obstacle| {
        let reason = match obstacle {
            Obstacle::BadXml => "it is not well-formed XML".into(),
            Obstacle::TooLarge => message!(
                "it is too large for the budget, which {} sets",
                Remedy::Choose(OptionName::Memory)
            ),
        };
        let note = "is copied unchanged, so any orientation in it may be wrong";
        job.note(input.path(), message!("the metadata in {chunk} {note}: {}", reason));
        Ok(None)
    })
}

/// A unit, a pixel's width as text, a zero, and its height as text.
fn swap_scales(data: &mut [u8]) -> Option<()> {
    let sides = data.get_mut(1..)?;
    let [width, height] = sides.splitn(3, |&byte| byte == 0).collect::<Vec<_>>()[..] else {
        return None;
    };
    let swapped = [height, &[0], width].concat();
    sides.copy_from_slice(&swapped);
    Some(())
}
