//! Brings an Exif profile into line with the new pixels.
//!
//! A profile is a TIFF structure: directories of 12-byte entries, each a tag, a type, a count, and
//! a value or its offset. Entries are changed where they lie, so every offset stays right.

use super::tags::{ORIENTATION, PAIRS};
use crate::formats::png::orientation::Orientation;

const ENTRY_BYTES: usize = 12;
const EXIF_DIRECTORY: u32 = 0x8769;

/// Gives `None`, and changes nothing, if `profile` is not Exif.
pub(super) fn reorient(profile: &mut [u8], orientation: Orientation) -> Option<()> {
    // Some writers keep JPEG's prefix, and viewers allow it.
    let prefix_bytes = if profile.starts_with(b"Exif\0\0") { 6 } else { 0 };
    let bytes = &mut profile[prefix_bytes..];
    let big_endian = match bytes {
        [b'M', b'M', 0, 42, ..] => true,
        [b'I', b'I', 42, 0, ..] => false,
        _ => return None,
    };
    let mut tiff = Tiff { bytes, big_endian };
    let first = tiff.number(4, 4)?;
    let nested = tiff.entry(first, EXIF_DIRECTORY).and_then(|entry| tiff.number(entry + 8, 4));
    tiff.reorient(first, orientation);
    if !orientation.swaps {
        return Some(());
    }
    for directory in [Some(first), nested.filter(|&nested| nested != first)].into_iter().flatten() {
        for [(x, _), (y, _)] in PAIRS {
            match (tiff.entry(directory, x), tiff.entry(directory, y)) {
                (Some(x), Some(y)) => (2..ENTRY_BYTES).for_each(|i| tiff.bytes.swap(x + i, y + i)),
                // It gets the other tag, which is its neighbour, so the directory stays sorted.
                (Some(only), None) | (None, Some(only)) => {
                    *tiff.lowest_byte(only, 2) ^= (x ^ y) as u8
                }
                (None, None) => {}
            }
        }
    }
    Some(())
}

struct Tiff<'a> {
    bytes: &'a mut [u8],
    big_endian: bool,
}

impl Tiff<'_> {
    fn number(&self, at: usize, width_bytes: usize) -> Option<u32> {
        let bytes = self.bytes.get(at..)?.get(..width_bytes)?.iter();
        let append = |all, &byte| all << 8 | u32::from(byte);
        Some(if self.big_endian { bytes.fold(0, append) } else { bytes.rfold(0, append) })
    }

    /// Where the entry with this tag starts. All of it is within the profile.
    fn entry(&self, directory: u32, tag: u32) -> Option<usize> {
        let directory = directory as usize;
        (0..self.number(directory, 2)? as usize)
            .map(|index| directory + 2 + index * ENTRY_BYTES)
            .take_while(|entry| entry + ENTRY_BYTES <= self.bytes.len())
            .find(|&entry| self.number(entry, 2) == Some(tag))
    }

    fn lowest_byte(&mut self, at: usize, width_bytes: usize) -> &mut u8 {
        &mut self.bytes[at + if self.big_endian { width_bytes - 1 } else { 0 }]
    }

    fn reorient(&mut self, directory: u32, orientation: Orientation) {
        let Some(entry) = self.entry(directory, ORIENTATION) else { return };
        // It should be a SHORT, but viewers take TIFF's other integers too.
        let width_bytes = match self.number(entry + 2, 2) {
            Some(1 | 6) => 1,
            Some(3 | 8) => 2,
            Some(4 | 9) => 4,
            _ => return,
        };
        let value = self.lowest_byte(entry + 8, width_bytes);
        *value = orientation.exif(*value);
    }
}
