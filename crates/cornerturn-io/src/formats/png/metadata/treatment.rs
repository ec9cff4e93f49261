//! What becomes of each kind of chunk.

use std::io::Write;

use png::chunk::{ChunkType, safe_to_copy};

use super::exif;
use super::text::{KEYWORD_BYTES, Obstacle, Subject};
use crate::error::Error;
use crate::formats::png::chunks::{self, Chunk, pair, set_pair};
use crate::formats::png::header::Header;
use crate::formats::png::orientation::Orientation;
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
    /// It is given the input's header.
    Rewrite(fn(&mut [u8], Header, Orientation) -> Option<()>),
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
            // An x, a y and a unit. vpAg, caNv and orNT are ImageMagick's. A flip does not move
            // the image by oFFs, which names no page to move it on.
            b"pHYs" | b"oFFs" | b"vpAg" => Treatment::Rewrite(|data, _, orientation| {
                (data.len() == 9).then(|| set_pair(data, orientation.pair(pair(data))))
            }),
            b"caNv" => Treatment::Rewrite(move_on_page),
            b"sCAL" => Treatment::Rewrite(|data, _, orientation| swap_scales(data, orientation)),
            b"orNT" => Treatment::Rewrite(|data, _, orientation| {
                let [value] = data else { return None };
                *value = orientation.exif(*value);
                Some(())
            }),
            // exIf was its name before it was standard. What is not Exif is kept as it is.
            b"eXIf" | b"exIf" => Treatment::Rewrite(|data, _, orientation| {
                exif::reorient(data, orientation).or(Some(()))
            }),
            b"tEXt" | b"zTXt" | b"iTXt" => Treatment::Text,
            // Apple's index into the compressed data, in every macOS screenshot.
            b"iDOT" => Treatment::Obsolete,
            _ if safe_to_copy(kind) => Treatment::Copy,
            _ => Treatment::Unsafe,
        }
    }
}

/// Writes a chunk of the input as the new image needs it, or leaves it out.
pub(in crate::formats::png) fn reorient(
    job: &Job,
    input: &Input,
    chunk: Chunk,
    header: Header,
    orientation: Orientation,
    output: &mut dyn Write,
) -> Result<(), Error> {
    let new_data = match Treatment::of(chunk.kind) {
        Treatment::Copy => None,
        Treatment::Text => reoriented_text(job, input, chunk, orientation)?,
        Treatment::Rewrite(rewrite) => {
            let mut data = chunk.first_bytes(input, MOST_HELD_BYTES)?;
            if data.len() < chunk.data_bytes || rewrite(&mut data, header, orientation).is_none() {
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
fn reoriented_text(
    job: &Job,
    input: &Input,
    chunk: Chunk,
    orientation: Orientation,
) -> Result<Option<Vec<u8>>, Error> {
    let Some(subject) = Subject::of(&chunk.first_bytes(input, KEYWORD_BYTES)?, orientation) else {
        return Ok(None);
    };
    // The upper bound keeps the result within what a chunk can hold.
    let most_bytes = (job.memory_bytes / TEXT_SHARE).clamp(SMALL_TEXT_BYTES, 256 << 20);
    let outcome = match chunk.data_bytes > most_bytes {
        true => Err(Obstacle::TooLarge),
        false => subject.reoriented(orientation, chunk.kind, &chunk.data(input)?, most_bytes),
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

/// The width and the height of a page, and the x and y of the image on it.
fn move_on_page(data: &mut [u8], header: Header, orientation: Orientation) -> Option<()> {
    (data.len() == 16).then(|| {
        let [page, corner] = [0, 8].map(|at| pair(&data[at..]));
        set_pair(data, orientation.pair(page));
        set_pair(&mut data[8..], orientation.corner(corner, header.sides(), page));
    })
}

/// A unit, a pixel's width as text, a zero, and its height as text.
fn swap_scales(data: &mut [u8], orientation: Orientation) -> Option<()> {
    let sides = data.get_mut(1..)?;
    let [width, height] = sides.splitn(3, |&byte| byte == 0).collect::<Vec<_>>()[..] else {
        return None;
    };
    let swapped = orientation.pair([width, height]).join(&0);
    sides.copy_from_slice(&swapped);
    Some(())
}
