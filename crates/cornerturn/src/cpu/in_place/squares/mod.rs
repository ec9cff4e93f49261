//! Squares: mirrored tiles swap places. Each thread takes pairs of tiles, or whole small matrices.

mod lines;
mod staged;
mod whole;

use std::mem::MaybeUninit;
use std::ops::Range;

use super::crew::{Address, Crew};
use crate::cpu::odometer::Odometer;
use crate::cpu::scratch::Scratch;
use crate::cpu::tuning;
use crate::cpu::vector::{LANE_BYTES, LINE_BYTES};
use crate::form::Form;
use crate::{Layout, Pitches};
use staged::Stage;

/// A tile on or above the diagonal, and its mirror image.
#[derive(Clone, Copy)]
struct Pair {
    upper: *mut u8,
    lower: *mut u8,
    pitch_bytes: usize,
    /// Of the upper tile.
    rows: usize,
    cols: usize,
}

impl Pair {
    fn new(form: &Form, matrix: *mut u8, rows: &Range<usize>, cols: &Range<usize>) -> Pair {
        let pitch_bytes = form.rows.src_stride_bytes.unsigned_abs();
        let at = |row: usize, col| matrix.wrapping_add(row * pitch_bytes + form.row_bytes(col));
        let (upper, lower) = (at(rows.start, cols.start), at(cols.start, rows.start));
        Pair { upper, lower, pitch_bytes, rows: rows.len(), cols: cols.len() }
    }

    fn is_diagonal(&self) -> bool {
        self.upper == self.lower
    }
}

/// Transposes every matrix of a square form.
///
/// # Safety
///
/// Their elements are initialised, and are the crew's alone to read and write.
pub(super) unsafe fn transpose(crew: &Crew, form: &Form, array: Address) {
    let side = form.rows.len;
    let matrix_bytes = side * form.row_bytes(side);
    if matrix_bytes <= tuning::WHOLE_SQUARE_BYTES {
        // SAFETY: the caller's promise.
        return unsafe { whole::transpose(crew, form, array, matrix_bytes) };
    }

    let edges = &Edges::new(form, array.0);
    let pairs = edges.count * edges.count;
    crew.share(form.matrices() * pairs, tuning::SQUARES_AT_ONCE, |_, share| {
        let mut pairs = share
            .filter_map(|index| {
                let (down, across) = (index % pairs / edges.count, index % edges.count);
                let (rows, cols) = (edges.tile(down), edges.tile(across));
                let exists = down <= across && !rows.is_empty() && !cols.is_empty();
                exists.then(|| Pair::new(form, matrix_at(form, array, index / pairs), &rows, &cols))
            })
            .peekable();
        let mut stage = None;
        while let Some(pair) = pairs.next() {
            // SAFETY: the caller's promise, and each pair is one thread's.
            unsafe {
                if edges.is_in_lines(&pair) {
                    lines::swap(
                        crew.level,
                        form.element_bytes,
                        &pair,
                        pairs.peek().unwrap_or(&pair),
                    );
                } else if form.element_bytes >= tuning::IN_PLACE.wide_bytes {
                    swap_elements(form.element_bytes, &pair);
                } else {
                    swap_staged(
                        crew,
                        form,
                        &pair,
                        stage.get_or_insert_with(|| Scratch::take(tuning::SQUARE_STAGE_BYTES)),
                    );
                }
            }
        }
    });
}

fn matrix_at(form: &Form, array: Address, index: usize) -> *mut u8 {
    array.at(Odometer::at(&form.batch, index).dst_offset.unsigned_abs())
}

/// A tile of the form's elements.
fn tile_layout(form: &Form, rows: usize, cols: usize, pitches: Pitches) -> Layout {
    match form.packing {
        None => Layout::pitched(rows, cols, form.element_bytes, pitches),
        Some(packing) => Layout::packed_pitched(rows, cols, packing, pitches),
    }
    .expect("a tile of a valid matrix is valid")
}

/// Where tiles start along either side: a strip up to the first whole line, tiles of whole lines,
/// and a strip after the last.
struct Edges {
    side: usize,
    lines: Range<usize>,
    tile_side: usize,
    /// The elements in a line, if there is a kernel that swaps whole lines of them.
    line_len: Option<usize>,
    count: usize,
}

impl Edges {
    fn new(form: &Form, array: *mut u8) -> Edges {
        let (side, width) = (form.rows.len, form.element_bytes);
        let line_len = (form.packing.is_none() && LANE_BYTES.is_multiple_of(width))
            .then(|| LINE_BYTES / width);
        let mut row_starts =
            form.batch.iter().chain([&form.rows]).map(|axis| axis.src_stride_bytes);
        let in_step = row_starts.all(|stride| stride % LINE_BYTES as isize == 0);
        let (lines, tile_side) = match line_len {
            Some(len) => {
                let start = if in_step {
                    side.min(array.addr().wrapping_neg() % LINE_BYTES / width)
                } else {
                    0
                };
                (start..start + (side - start) / len * len, tuning::square_tile_side(width))
            }
            None => (0..side, Stage::side(form, tuning::SQUARE_STAGE_BYTES)),
        };
        Edges { side, count: lines.len().div_ceil(tile_side) + 2, lines, tile_side, line_len }
    }

    fn tile(&self, index: usize) -> Range<usize> {
        let start = |index: usize| match index {
            0 => 0,
            last if last == self.count => self.side,
            _ => self.lines.end.min(self.lines.start + (index - 1) * self.tile_side),
        };
        start(index)..start(index + 1)
    }

    fn is_in_lines(&self, pair: &Pair) -> bool {
        self.line_len.is_some_and(|len| (pair.rows | pair.cols).is_multiple_of(len))
    }
}

/// Elements that are runs already need no stage.
unsafe fn swap_elements(element_bytes: usize, pair: &Pair) {
    for row in 0..pair.rows {
        for col in if pair.is_diagonal() { row + 1 } else { 0 }..pair.cols {
            let upper = pair.upper.wrapping_add(row * pair.pitch_bytes + col * element_bytes);
            let lower = pair.lower.wrapping_add(col * pair.pitch_bytes + row * element_bytes);
            // SAFETY: the caller vouches for the pair, and these are two different elements of it.
            unsafe { std::ptr::swap_nonoverlapping(upper, lower, element_bytes) };
        }
    }
}

/// Swaps a pair through the thread's scratch or, if memory has run out, through a little stack.
unsafe fn swap_staged(crew: &Crew, form: &Form, pair: &Pair, scratch: &mut Option<Scratch>) {
    let mut spare = [MaybeUninit::uninit(); tuning::WHOLE_SQUARE_BYTES];
    let room = match scratch {
        // SAFETY: the scratch has this many bytes, and is borrowed with them.
        Some(scratch) => unsafe {
            std::slice::from_raw_parts_mut(scratch.start().cast(), tuning::SQUARE_STAGE_BYTES)
        },
        None => &mut spare[..],
    };
    // SAFETY: the caller vouches for the pair.
    unsafe { Stage { crew, form, room }.swap(pair) }
}
