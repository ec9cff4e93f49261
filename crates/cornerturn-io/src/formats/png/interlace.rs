//! Adam7: an interlaced image is stored as seven smaller ones, which PNG calls passes.
//!
//! ```text
//! 1 6 4 6 2 6 4 6     The pass of each pixel in the upper half of a square of 8x8.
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

/// Rows are merged in pieces. A multiple of 64 pixels is whole bytes of every pass.
const PIECE_PIXELS: usize = 8192;

/// A pass has every `step`th column and row, from `first` on. These are pairs of `first` and `step`.
const COLS: [(u32, u32); 7] = [(0, 8), (4, 8), (0, 4), (2, 4), (0, 2), (1, 2), (0, 1)];
const ROWS: [(u32, u32); 7] = [(0, 8), (0, 8), (4, 8), (0, 4), (2, 4), (0, 2), (1, 2)];

/// The image that one of the seven passes is. It may have no pixels.
fn pass_of(mut header: Header, pass: usize) -> Header {
    let count = |len: u32, (first, step)| len.saturating_sub(first).div_ceil(step);
    (header.width, header.height) =
        (count(header.width, COLS[pass]), count(header.height, ROWS[pass]));
    header
}

/// The images that a file's data holds, one after another.
pub(super) fn stored(header: Header) -> Vec<Header> {
    if !header.interlaced {
        return vec![header];
    }
    (0..ROWS.len()).map(|pass| pass_of(header, pass)).filter(|it| it.image_bytes() > 0).collect()
}

/// Merges the decoded passes, which lie one after another in `passes`, into rows.
pub(super) fn merge(job: &Job, passes: &Input, header: Header) -> Result<Input, Error> {
    job.progress.begin("merging", header.image_bytes());
    let start_of = |pass| (0..pass).map(|earlier| pass_of(header, earlier).image_bytes()).sum();
    let mut readers: [_; ROWS.len()] = std::array::from_fn(|pass| passes.reader(start_of(pass)));
    let mut merged = Decoded::new(job, passes, header.image_bytes())?;
    let pixel_bits = header.pixel_bits();
    let [mut piece, mut part] = [(); 2].map(|()| vec![0; PIECE_PIXELS * pixel_bits / 8]);
    for y in 0..header.height {
        for x in (0..header.width).step_by(PIECE_PIXELS) {
            let mut span = header;
            span.width = (header.width - x).min(PIECE_PIXELS as u32);
            let piece = &mut piece[..span.row_bytes() as usize];
            piece.fill(0);
            for pass in (0..ROWS.len()).filter(|&pass| y % ROWS[pass].1 == ROWS[pass].0) {
                let part = &mut part[..pass_of(span, pass).row_bytes() as usize];
                readers[pass].read_exact(part).map_err(|cause| passes.error(cause))?;
                // With a pitch of 0, the crate puts any row of the pass into this one piece.
                let place = Adam7Info::new(pass as u8 + 1, 0, span.width);
                expand_interlaced_row(piece, 0, part, &place, pixel_bits as u8);
            }
            merged.append(piece)?;
            job.progress.advance(piece.len() as u64)?;
        }
    }
    merged.into_input()
}
