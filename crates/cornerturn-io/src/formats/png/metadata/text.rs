//! The text chunks that describe the pixels. Each is a keyword, a zero, and then:
//!
//! | Chunk | The rest |
//! |---|---|
//! | tEXt | The text |
//! | zTXt | A method, and the compressed text |
//! | iTXt | Whether it is compressed, a method, a language, a zero, a title, a zero, and the text |

use std::io::{Read, Write};

use flate2::Compression;
use flate2::read::{ZlibDecoder, ZlibEncoder};
use png::chunk::{ChunkType, tEXt, zTXt};

use super::tags::{self, ORIENTATION_NAME};
use super::{exif, xmp};
use crate::formats::png::orientation::Orientation;

/// A keyword and its zero have at most this many bytes.
pub(super) const KEYWORD_BYTES: usize = 80;
/// How many bytes of a raw profile ImageMagick writes on each text line.
const PROFILE_LINE_BYTES: usize = 36;

/// What a text is, by its keyword.
#[derive(Clone, Copy)]
pub(super) enum Subject {
    Xmp,
    /// An Exif profile or an XMP packet in hexadecimal, from ImageMagick, ExifTool, Exiv2 or GIMP.
    RawProfile,
    /// ImageMagick also writes each Exif tag as a text, with a keyword such as `exif:Orientation`.
    Orientation,
    /// Such a tag for x or y, which becomes the one of this name.
    Axis(&'static str),
}

/// Why a text that may hold an orientation cannot be changed.
pub(super) enum Obstacle {
    TooLarge,
    BadXml,
}

impl Subject {
    /// `None` stands for any other text, which is the user's and is never changed.
    pub(super) fn of(data: &[u8], orientation: Orientation) -> Option<Subject> {
        let keyword = str::from_utf8(&data[..memchr::memchr(0, data)?]).ok()?;
        match keyword.to_ascii_lowercase().as_str() {
            "xml:com.adobe.xmp" => Some(Subject::Xmp),
            "raw profile type exif" | "raw profile type app1" | "raw profile type xmp" => {
                Some(Subject::RawProfile)
            }
            other if other.starts_with("exif:") || other.starts_with("tiff:") => {
                match keyword.split_once(':')?.1 {
                    ORIENTATION_NAME => Some(Subject::Orientation),
                    name => tags::new_name(name, orientation).map(Subject::Axis),
                }
            }
            _ => None,
        }
    }

    /// A chunk's new data, or `None` if it stays as it is. That includes a chunk that no viewer
    /// could read. At most `most_bytes` are inflated.
    pub(super) fn reoriented(
        self,
        orientation: Orientation,
        kind: ChunkType,
        data: &[u8],
        most_bytes: usize,
    ) -> Result<Option<Vec<u8>>, Obstacle> {
        let Some((start, is_compressed)) = find_text(kind, data) else { return Ok(None) };
        let (prefix, mut text) = data.split_at(start);
        let mut inflated = Vec::new();
        if is_compressed {
            match ZlibDecoder::new(text).take(most_bytes as u64 + 1).read_to_end(&mut inflated) {
                Ok(count) if count > most_bytes => return Err(Obstacle::TooLarge),
                Ok(_) => text = &inflated,
                Err(_) => return Ok(None),
            }
        }
        let new_text = match self {
            Subject::Xmp => Some(xmp::reoriented(text, orientation).ok_or(Obstacle::BadXml)?),
            Subject::RawProfile => reoriented_profile(text, orientation)?,
            Subject::Orientation => str::from_utf8(text)
                .ok()
                .and_then(|text| tags::new_digit(text, orientation))
                .map(|(index, digit)| [&text[..index], &[digit], &text[index + 1..]].concat()),
            Subject::Axis(name) => return Ok(renamed(data, name)),
        };
        Ok(new_text.filter(|new_text| new_text != text).map(|new_text| {
            let mut data = prefix.to_vec();
            if is_compressed {
                let mut encoder = ZlibEncoder::new(&new_text[..], Compression::default());
                encoder.read_to_end(&mut data).expect("any bytes can be compressed");
            } else {
                data.extend(new_text);
            }
            data
        }))
    }
}

/// Where the text starts in a chunk's data, and whether it is compressed.
fn find_text(kind: ChunkType, data: &[u8]) -> Option<(usize, bool)> {
    let after_zero = |from: usize| Some(from + memchr::memchr(0, data.get(from..)?)? + 1);
    let rest = after_zero(0)?;
    match kind {
        _ if kind == tEXt => Some((rest, false)),
        _ if kind == zTXt => (rest < data.len()).then_some((rest + 1, true)),
        _ => Some((after_zero(after_zero(rest + 2)?)?, data[rest] != 0)),
    }
}

/// A chunk's data, with `name` after the colon of its keyword.
fn renamed(data: &[u8], name: &str) -> Option<Vec<u8>> {
    let (colon, zero) = (memchr::memchr(b':', data)?, memchr::memchr(0, data)?);
    Some([&data[..=colon], name.as_bytes(), &data[zero..]].concat())
}

/// A raw profile is an empty text line, one with a name, one with a length, and then the digits.
fn reoriented_profile(text: &[u8], orientation: Orientation) -> Result<Option<Vec<u8>>, Obstacle> {
    let Some((name, profile)) = parse_profile(text) else { return Ok(None) };
    let mut new_profile = profile.clone();
    if exif::reorient(&mut new_profile, orientation).is_none() {
        new_profile = xmp::reoriented(&profile, orientation).ok_or(Obstacle::BadXml)?;
    }
    Ok((new_profile != profile).then(|| {
        let mut text = [b"\n", name, format!("\n{:8}\n", new_profile.len()).as_bytes()].concat();
        for line in new_profile.chunks(PROFILE_LINE_BYTES) {
            line.iter().for_each(|byte| _ = write!(text, "{byte:02x}"));
            text.push(b'\n');
        }
        text
    }))
}

/// Its name and its bytes. Like ExifTool and Pillow, this goes by the digits and not the length.
fn parse_profile(text: &[u8]) -> Option<(&[u8], Vec<u8>)> {
    let mut lines = text.splitn(4, |&byte| byte == b'\n');
    let (name, digits) = (lines.nth(1)?, lines.nth(1)?);
    let mut digits = digits.iter().filter_map(|&digit| char::from(digit).to_digit(16));
    let next_byte = || Some((digits.next()? << 4 | digits.next()?) as u8);
    Some((name, std::iter::from_fn(next_byte).collect()))
}
