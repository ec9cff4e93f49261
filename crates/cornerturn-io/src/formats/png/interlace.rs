//! Adam7: an interlaced image is stored as seven smaller ones, its passes.
//!
//! ```text
//! 1 6 4 6 2 6 4 6     The pass of each pixel in a block of 8x8. The lower half
//! 7 7 7 7 7 7 7 7     is the same, with 3 for 1 and 2.
//! 5 6 5 6 5 6 5 6
//! 7 7 7 7 7 7 7 7
//! ```

use std::io::Read;

use super::header::Header;
use crate::error::Error;
use crate::formats::decoded::Decoded;
use crate::job::Job;
use crate::storage::input::Input;

/// Rows are merged in pieces. A multiple of 64 pixels is whole bytes of every pass.
const PIECE_PIXELS: usize = 8192;

/// Every `step`th row or column, from `first` on.
#[derive(Clone, Copy)]
struct Comb {
    first: u32,
    step: u32,
}

impl Comb {
    fn count_within(self, len: u32) -> u32 {
        len.saturating_sub(self.first).div_ceil(self.step)
    }
}

#[derive(Clone, Copy)]
struct Pass {
    columns: Comb,
    rows: Comb,
}

impl Pass {
    /// The passes that have any pixel of this image, and the image that each is.
    fn all(header: Header) -> impl Iterator<Item = (Pass, Header)> {
        let columns = [(0, 8), (4, 8), (0, 4), (2, 4), (0, 2), (1, 2), (0, 1)];
        let rows = [(0, 8), (0, 8), (4, 8), (0, 4), (2, 4), (0, 2), (1, 2)];
        let comb = |(first, step)| Comb { first, step };
        columns.map(comb).into_iter().zip(rows.map(comb)).filter_map(move |(columns, rows)| {
            let mut image = header;
            image.width = columns.count_within(header.width);
            image.height = rows.count_within(header.height);
            (image.image_bytes() > 0).then_some((Pass { columns, rows }, image))
        })
    }
}

/// The images that a file's data holds, one after another.
pub(super) fn stored(header: Header) -> Vec<Header> {
    if header.interlaced {
        Pass::all(header).map(|(_, image)| image).collect()
    } else {
        vec![header]
    }
}

/// Merges the decoded passes, which lie one after another in `passes`, into rows.
pub(super) fn merge(job: &Job, passes: &Input, header: Header) -> Result<Input, Error> {
    job.progress.begin("merging", header.image_bytes());
    let mut offset_bytes = 0;
    let mut readers = Vec::new();
    for (pass, image) in Pass::all(header) {
        readers.push((pass, passes.reader(offset_bytes)));
        offset_bytes += image.image_bytes();
    }
    let pixel_bits = header.pixel_bits();
    let bytes_of = |pixels: u32| (pixels as usize * pixel_bits).div_ceil(8);
    let mut merged = Decoded::new(job, passes, header.image_bytes())?;
    let [mut piece, mut part] = [(); 2].map(|()| vec![0; PIECE_PIXELS * pixel_bits / 8]);
    for y in 0..header.height {
        for x in (0..header.width).step_by(PIECE_PIXELS) {
            let pixels = (header.width - x).min(PIECE_PIXELS as u32);
            let piece = &mut piece[..bytes_of(pixels)];
            piece.fill(0);
            for (Pass { columns, rows }, reader) in &mut readers {
                if y % rows.step == rows.first {
                    let part = &mut part[..bytes_of(columns.count_within(pixels))];
                    reader.read_exact(part).map_err(|cause| passes.error(cause))?;
                    let places = (columns.first..pixels).step_by(columns.step as usize);
                    scatter(pixel_bits, part, places.map(|place| place as usize), piece);
                }
            }
            merged.append(piece)?;
            job.progress.advance(piece.len() as u64)?;
        }
    }
    merged.into_input()
}

/// Puts the pixels of `part` at `places` in `row`, which holds zeros there.
fn scatter(pixel_bits: usize, part: &[u8], places: impl Iterator<Item = usize>, row: &mut [u8]) {
    if pixel_bits >= 8 {
        let pixel_bytes = pixel_bits / 8;
        for (pixel, place) in part.chunks_exact(pixel_bytes).zip(places) {
            row[place * pixel_bytes..][..pixel_bytes].copy_from_slice(pixel);
        }
        return;
    }
    let highest_bits = !(u8::MAX >> pixel_bits);
    for (index, place) in places.enumerate() {
        let (from_bit, to_bit) = (index * pixel_bits, place * pixel_bits);
        let pixel = (part[from_bit / 8] << (from_bit % 8)) & highest_bits;
        row[to_bit / 8] |= pixel >> (to_bit % 8);
    }
}
