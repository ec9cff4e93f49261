//! The first step of the tile loop, for the tiles that need it: copying source runs to a buffer.
//!
//! There the turn may read past the end of a run or across a gap, and rows that would evict each
//! other from the cache lie side by side.

use std::{ptr, slice};

use super::address::Address;
use super::tile::{Offset, Runs, Tile};
use super::workspace::{Line, Workspace};
use crate::cpu::short_copy::copy_short;
use crate::cpu::tuning::BURST_LINES;
use crate::cpu::vector::{
    LANE_BYTES, LINE_BYTES, Vector, VectorJob, can_shuffle, line_vectors, starts,
};

/// The runs that a tile would be loaded as. If they are a line or more, they bridge short gaps,
/// such as the alpha bytes of an image whose other channels are wanted.
pub(super) fn runs(tile: &Tile, lanes: usize) -> Runs {
    let runs = tile.src_runs(if can_shuffle(lanes) { LANE_BYTES } else { 0 });
    if runs.has_gaps && runs.bytes < LINE_BYTES { tile.src_runs(0) } else { runs }
}

/// About how much of the workspace a [`Load`] of these runs takes, with its tables.
pub(super) fn workspace_bytes(runs: &Runs) -> usize {
    let table_bytes = size_of::<isize>() + runs.bytes.div_ceil(LINE_BYTES) * size_of::<Offset>();
    runs.count * (runs.pitch_bytes() + table_bytes)
}

/// A tile's source runs, and the buffer for them. It ends with a spare line.
pub(super) struct Load<'a> {
    runs: &'a Runs,
    /// The copies to make: each line of each run, or each run if that is shorter than a line.
    pieces: &'a [Offset],
    buffer: &'a mut [Line],
}

impl<'a> Load<'a> {
    /// Also gives the tile the strides that it has in the buffer.
    pub(super) fn new(
        tile: &mut Tile,
        runs: &'a Runs,
        workspace: &mut Workspace<'a>,
    ) -> Option<Self> {
        let lines = (runs.count * runs.pitch_bytes()).div_ceil(LINE_BYTES) + 1;
        let buffer = workspace.take(lines, Line::ZERO)?;
        let run_starts = workspace.src_offsets(&tile.between(runs), runs.start)?;
        let run_pieces = runs.bytes.div_ceil(LINE_BYTES);
        let pieces = workspace.take(runs.count * run_pieces, Offset::default())?;
        for (index, run) in pieces.chunks_exact_mut(run_pieces).enumerate() {
            let (src, dst) = (run_starts[index], (index * runs.pitch_bytes()) as isize);
            for (piece, at) in run.iter_mut().zip(starts(runs.bytes, runs.bytes.min(LINE_BYTES))) {
                *piece = Offset { src: src + at as isize, dst: dst + at as isize };
            }
        }
        tile.restride(runs, |axis| &mut axis.src_stride_bytes);
        Some(Load { runs, pieces, buffer })
    }

    /// Where the first element of a loaded tile is.
    #[inline(always)]
    pub(super) fn buffer(&self) -> *const u8 {
        self.buffer.as_ptr().cast::<u8>().wrapping_offset(-self.runs.start)
    }

    /// The work of loading the tile whose first element is at `src`.
    ///
    /// # Safety
    ///
    /// The tile's elements are readable until that work is done.
    #[inline(always)]
    pub(super) unsafe fn of<A: Address>(&mut self, src: A) -> Loading<'_, A> {
        let (buffer, piece_bytes) =
            (self.buffer.as_mut_ptr().cast(), self.runs.bytes.min(LINE_BYTES));
        let (bursts, rest) = match piece_bytes {
            LINE_BYTES => self.pieces.as_chunks(),
            _ => (&[][..], self.pieces),
        };
        Loading { bursts: bursts.iter(), rest, piece_bytes, src, buffer }
    }
}

/// The pieces of a tile that are still to be loaded. Only [`Load::of`] makes one that has any, so
/// each is readable, and has its place in the buffer.
pub(super) struct Loading<'a, A> {
    /// These are all whole lines.
    bursts: slice::Iter<'a, [Offset; BURST_LINES]>,
    rest: &'a [Offset],
    piece_bytes: usize,
    src: A,
    buffer: *mut u8,
}

impl<A: Address> Loading<'_, A> {
    pub(super) fn nothing(src: A) -> Self {
        Loading { bursts: [].iter(), rest: &[], piece_bytes: 0, src, buffer: ptr::null_mut() }
    }

    /// Loads a burst, and returns whether one was left.
    #[inline(always)]
    pub(super) fn burst<V: Vector>(&mut self) -> bool {
        let Some(pieces) = self.bursts.next() else { return false };
        for &piece in pieces {
            // SAFETY: a burst has only lines.
            unsafe { self.load_line::<V>(piece) };
        }
        true
    }

    /// # Safety
    ///
    /// It is one of the tile's pieces, and those are lines.
    #[inline(always)]
    unsafe fn load_line<V: Vector>(&self, piece: Offset) {
        let from = self.src.moved(piece.src).pointer();
        for at in line_vectors::<V>() {
            // SAFETY: the line is within a run, none of whose gaps is longer than a lane.
            unsafe {
                V::load_across_gaps(from.add(at)).store(self.buffer.offset(piece.dst).add(at))
            };
        }
    }
}

impl<A: Address> VectorJob for Loading<'_, A> {
    #[inline(always)]
    fn run<V: Vector>(mut self) {
        while self.burst::<V>() {}
        for &piece in self.rest {
            // SAFETY: a piece that is less than a line is a whole run, and one so short has no
            // gaps.
            unsafe {
                if self.piece_bytes == LINE_BYTES {
                    self.load_line::<V>(piece);
                } else {
                    let from = self.src.moved(piece.src).pointer();
                    copy_short(from, self.buffer.offset(piece.dst), self.piece_bytes);
                }
            }
        }
    }
}
