//! Tensors of 4-bit elements. As in PyTorch, the first of two is the low half of a byte.
//!
//! Rows are not padded, so one of odd length ends in the middle of a byte. The engine takes the
//! common cases as they lie; in the rest each element is widened to a byte, and packed again after.

use std::io::{self, Write};

use cornerturn::{BitOrder, Packing};

use crate::engine::{self, Array, Element};
use crate::error::Error;
use crate::formats::decoded::{Decoded, job_beside};
use crate::job::Job;
use crate::storage::input::Input;

const PIECE_BYTES: usize = 64 << 10;

/// `array`, whose shape counts 4-bit elements, in a form that the engine takes as it lies.
pub(super) fn in_whole_bytes(array: &Array) -> Option<Array> {
    let (rank, mut array) = (array.shape.len(), array.clone());
    let [.., rows, cols] = &mut array.shape[..] else { return None };
    // Rows must be whole bytes on both sides.
    let stays_last = array.axes[rank - 1] == rank - 1;
    if *cols % 2 == 1 || (*rows % 2 == 1 && !stays_last) {
        return None;
    } else if stays_last && !array.axes.reverses(rank - 1) {
        *cols /= 2;
    } else if Array::can_be_packed(&array.axes) {
        array.element = Element::Packed(Packing::new(4, BitOrder::LsbFirst, 8).ok()?);
    } else {
        return None;
    }
    Some(array)
}

/// Transposes `array`, whose elements are bytes once they are widened.
pub(super) fn transpose_widened(
    job: &Job,
    input: &Input,
    array: &Array,
    output: &mut dyn Write,
) -> Result<(), Error> {
    let packed_bytes = array.shape.iter().product::<usize>() / 2;
    let (done_bytes, total_bytes) = (job.progress.done_bytes(), job.progress.total_bytes());
    job.progress.begin("widening", packed_bytes as u64);
    let mut wide = Decoded::new(job, input, 2 * packed_bytes as u64)?;
    for start in (0..packed_bytes).step_by(PIECE_BYTES) {
        let len = PIECE_BYTES.min(packed_bytes - start);
        let piece = input.read(array.offset_bytes + start as u64, len)?;
        let pairs: Vec<_> = piece.iter().map(|byte| [byte & 15, byte >> 4]).collect();
        wide.append(pairs.as_flattened())?;
        job.progress.advance(len as u64)?;
    }
    let (wide, array) = (wide.into_input()?, Array { offset_bytes: 0, ..array.clone() });
    job.progress.begin("packing", wide.len());
    let mut packer = Packer { output, pending: Vec::new() };
    engine::transpose_to_writer(&job_beside(job, &wide), &wide, &array, &mut packer)?;
    // Those were stages of their own. The file's goes on from where it was.
    job.progress.begin("transposing", total_bytes.unwrap_or(0));
    job.progress.advance(done_bytes + packed_bytes as u64)
}

/// Packs each two bytes that it is given into one.
struct Packer<'a> {
    output: &'a mut dyn Write,
    /// Between calls, at most one element that awaits its partner.
    pending: Vec<u8>,
}

impl Write for Packer<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let piece = &bytes[..bytes.len().min(PIECE_BYTES)];
        self.pending.extend_from_slice(piece);
        let pairs = self.pending.as_chunks().0;
        let packed: Vec<u8> = pairs.iter().map(|[low, high]| low | high << 4).collect();
        self.pending.drain(..2 * packed.len());
        self.output.write_all(&packed).map(|()| piece.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.output.flush()
    }
}
