//! Adam7: an interlaced image is stored as seven smaller ones, its *reduced images*.
//!
//! ```text
//! 1 6 4 6 2 6 4 6     The reduced image of each pixel in the upper half of a square of 8x8.
//! 7 7 7 7 7 7 7 7     The lower half has 3 in place of 1 and 2.
//! 5 6 5 6 5 6 5 6
//! 7 7 7 7 7 7 7 7
//! ```

use std::io::Read;

use png::{Adam7Info, expand_interlaced_row};

use super::header::Header;
use crate::error::Error;
use crate::formats::decoded::Decoded;
use crate::job::Job;
use crate::storage::input::Input;

/// Rows are merged in pieces of this width. It is a multiple of 64, because the sparsest reduced
/// image has every eighth pixel, and eight of its pixels are whole bytes at any depth.
const PIECE_PIXELS: usize = 8192;

/// A reduced image has every `step`th column and row, from `first` on. These are `(first, step)`.
const COLS: [(u32, u32); 7] = [(0, 8), (4, 8), (0, 4), (2, 4), (0, 2), (1, 2), (0, 1)];
const ROWS: [(u32, u32); 7] = [(0, 8), (0, 8), (4, 8), (0, 4), (2, 4), (0, 2), (1, 2)];

/// One of the seven reduced images, counted from 0. It may have no pixels.
fn reduced(mut header: Header, index: usize) -> Header {
    let count = |len: u32, (first, step)| len.saturating_sub(first).div_ceil(step);
    (header.width, header.height) =
        (count(header.width, COLS[index]), count(header.height, ROWS[index]));
    header
}

/// The images that a file's data holds, one after another.
pub(super) fn stored_images(header: Header) -> Vec<Header> {
    if !header.interlaced {
        return vec![header];
    }
    let all = (0..ROWS.len()).map(|index| reduced(header, index));
    all.filter(|image| image.image_bytes() > 0).collect()
}

/// Merges the decoded reduced images, which lie one after another in `stored`, into rows.
pub(super) fn merge(job: &Job, stored: &Input, header: Header) -> Result<Input, Error> {
    job.progress.begin("merging", header.image_bytes());
    let start_of = |index| (0..index).map(|earlier| reduced(header, earlier).image_bytes()).sum();
    let mut readers: [_; ROWS.len()] = std::array::from_fn(|index| stored.reader(start_of(index)));
    let mut merged = Decoded::new(job, stored, header.image_bytes())?;
    let pixel_bits = header.pixel_bits();
    let [mut piece, mut sparse] = [(); 2].map(|()| vec![0; PIECE_PIXELS * pixel_bits / 8]);
    for y in 0..header.height {
        for x in (0..header.width).step_by(PIECE_PIXELS) {
            // The pattern starts afresh at `x`, so the piece is like the row of a narrower image.
            let mut narrow = header;
            narrow.width = (header.width - x).min(PIECE_PIXELS as u32);
            let piece = &mut piece[..narrow.row_bytes() as usize];
            // No pixel overwrites the padding bits of the last byte.
            piece.fill(0);
            for index in (0..ROWS.len()).filter(|&index| y % ROWS[index].1 == ROWS[index].0) {
                let sparse = &mut sparse[..reduced(narrow, index).row_bytes() as usize];
                readers[index].read_exact(sparse).map_err(|cause| stored.error(cause))?;
                // The `png` crate expands into a whole image. With a pitch of 0, its rows all
                // coincide with this piece, so it does not matter which row it is told.
                let (row, pitch_bytes) = (0, 0);
                let place = Adam7Info::new(index as u8 + 1, row, narrow.width);
                expand_interlaced_row(piece, pitch_bytes, sparse, &place, pixel_bits as u8);
            }
            merged.append(piece)?;
            job.progress.advance(piece.len() as u64)?;
        }
    }
    merged.into_input()
}
