//! The second half of the staged kernel: from the stage to the destination.

use super::tiles::{Fit, Tile, Tiling};
use crate::cpu::Matrix;
use crate::cpu::tuning::{PREFETCH_ROWS, WINDOW_LINES};
use crate::cpu::vector::{LANE_BYTES, LINE_BYTES, LINE_LANES, Vector, step};

/// A staged tile on its way out, one destination row at a time.
#[derive(Clone, Copy)]
pub(super) struct Drain<const E: usize, const N: usize, const STREAM: bool> {
    pub(super) fit: Fit,
    stage: *const u8,
    /// How many bytes of each row the stage holds before the window of a row with no skew.
    lead_bytes: usize,
    /// The next row's column in the tile, and the place where its window would start with no skew.
    col: usize,
    to: *mut u8,
    end_col: usize,
    dst_pitch_bytes: isize,
    /// The bytes of a row before and from `to`.
    before_bytes: isize,
    after_bytes: isize,
}

impl<const E: usize, const N: usize, const STREAM: bool> Drain<E, N, STREAM> {
    #[inline(always)]
    pub(super) fn new(matrix: &Matrix, tile: &Tile, stage: *const u8) -> Self {
        let before_bytes = tile.window_start as isize;
        Drain {
            fit: tile.fit,
            stage,
            lead_bytes: (before_bytes - tile.base_strip * LANE_BYTES as isize) as usize,
            col: tile.cols.start,
            to: matrix.dst_at(0, tile.left + tile.cols.start).wrapping_offset(before_bytes),
            end_col: tile.cols.end,
            dst_pitch_bytes: matrix.cols.dst_stride_bytes,
            before_bytes,
            after_bytes: (matrix.rows.len * E) as isize - before_bytes,
        }
    }

    #[inline(always)]
    pub(super) fn rows_left(&self) -> usize {
        self.end_col - self.col
    }

    /// Writes the window of the next row. `fit` is `self.fit` or a later kind, as a constant.
    ///
    /// # Safety
    ///
    /// The processor supports `V`, the matrix is valid, the stage holds the tile, and a row is
    /// left.
    #[inline(always)]
    pub(super) unsafe fn write_row<V: Vector>(&mut self, fit: Fit) {
        let skew = self.to.addr() % LINE_BYTES;
        let first_byte = self.lead_bytes - skew;
        let lanes = const { &lanes_of_columns(N, V::LANES) };
        let in_vector = self.col % (N * V::LANES);
        let lane = self.col - in_vector + usize::from(lanes[in_vector]);
        let along_strip = lane * LANE_BYTES;
        let window = Window {
            staged: self
                .stage
                .wrapping_add(first_byte / LANE_BYTES * Tiling::<E>::STRIP_BYTES + along_strip),
            strip_bytes: Tiling::<E>::STRIP_BYTES as isize,
            shift_bytes: first_byte % LANE_BYTES,
            to: self.to.wrapping_sub(skew),
            lines: WINDOW_LINES,
        };
        self.col += 1;
        self.to = step(self.to, self.dst_pitch_bytes).cast_mut();
        // SAFETY: the window is line-aligned, and either within its row or clipped to it. The
        // stage holds the strips that it reads, and has room for a line's worth more.
        unsafe {
            if !STREAM {
                let coming =
                    window.to.wrapping_offset(self.dst_pitch_bytes.wrapping_mul(PREFETCH_ROWS));
                for line in 0..WINDOW_LINES {
                    V::prefetch(coming.wrapping_add(line * LINE_BYTES));
                }
            }
            match fit {
                Fit::Aligned => window.write_aligned::<V, STREAM>(),
                Fit::Shifted => window.write::<V, STREAM>(),
                Fit::Clipped => window.write_clipped::<V, STREAM>(
                    skew as isize - self.before_bytes,
                    skew as isize + self.after_bytes,
                ),
            }
        }
    }
}

/// For each column of a source vector, the lane in which the fill leaves it.
const fn lanes_of_columns(lane_cols: usize, vector_lanes: usize) -> [u8; LINE_BYTES] {
    let (mut lanes, mut col) = ([0; LINE_BYTES], 0);
    while col < lane_cols * vector_lanes {
        lanes[col] = (col % lane_cols * vector_lanes + col / lane_cols) as u8;
        col += 1;
    }
    lanes
}

/// Whole lines of one destination row, and where they are in the stage.
#[derive(Clone, Copy)]
struct Window {
    /// The lane with the first byte. The next ones are a strip apart.
    staged: *const u8,
    strip_bytes: isize,
    /// Where the first byte is in its lane.
    shift_bytes: usize,
    to: *mut u8,
    lines: usize,
}

impl Window {
    /// Writes a window that starts on a lane.
    #[inline(always)]
    unsafe fn write_aligned<V: Vector, const STREAM: bool>(self) {
        for index in 0..self.lines * LINE_BYTES / V::BYTES {
            // SAFETY: the caller provides the lines and their strips.
            unsafe { put::<V, STREAM>(self.gather(index), self.to.add(index * V::BYTES)) };
        }
    }

    #[inline(always)]
    unsafe fn write<V: Vector, const STREAM: bool>(self) {
        // SAFETY: the caller provides the lines, their strips, and room for a vector's more.
        unsafe {
            let shift = V::shift(self.shift_bytes);
            let mut current = self.gather::<V>(0);
            for index in 0..self.lines * LINE_BYTES / V::BYTES {
                let next = self.gather(index + 1);
                put::<V, STREAM>(current.funnel(next, shift), self.to.add(index * V::BYTES));
                current = next;
            }
        }
    }

    /// The `index`th vector of the row, counted from the lane with the first byte.
    #[inline(always)]
    unsafe fn gather<V: Vector>(self, index: usize) -> V {
        let offset = (index * V::LANES) as isize * self.strip_bytes;
        // SAFETY: the caller provides these strips.
        unsafe { V::load_lanes(self.staged.offset(offset), self.strip_bytes) }
    }

    /// Writes only the bytes from `start` to `end`, for a window that overhangs its row.
    #[inline(always)]
    unsafe fn write_clipped<V: Vector, const STREAM: bool>(self, start: isize, end: isize) {
        let line_bytes = LINE_BYTES as isize;
        for index in 0..self.lines as isize {
            let at = index * line_bytes;
            let (first, last) = ((start - at).max(0), (end - at).min(line_bytes));
            if first >= last {
                break;
            }
            let staged =
                self.staged.wrapping_offset(index * LINE_LANES as isize * self.strip_bytes);
            let line = Window { staged, to: self.to.wrapping_offset(at), lines: 1, ..self };
            // SAFETY: as for `write`; a line that is not wholly in the row goes through `copy`.
            unsafe {
                if last - first == line_bytes {
                    line.write::<V, STREAM>();
                } else {
                    let mut copy = [0u8; LINE_BYTES];
                    Window { to: copy.as_mut_ptr(), ..line }.write::<V, false>();
                    let (from, to) = (copy.as_ptr().offset(first), line.to.wrapping_offset(first));
                    from.copy_to_nonoverlapping(to, (last - first) as usize);
                }
            }
        }
    }
}

#[inline(always)]
unsafe fn put<V: Vector, const STREAM: bool>(vector: V, to: *mut u8) {
    // SAFETY: the caller provides room for a vector, aligned if it is streamed.
    unsafe { if STREAM { vector.stream(to) } else { vector.store(to) } }
}
