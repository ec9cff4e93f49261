//! Writing one destination row's share of a staged tile, as whole lines.

use super::Fit;
use crate::cpu::vector::{LANE_BYTES, LINE_BYTES, LINE_LANES, Vector, prefetch_shared_line};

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

/// One destination row of a staged tile.
pub(in crate::cpu) struct StagedRow {
    /// Its lane in the first strip of the stage.
    pub(in crate::cpu) lane: *const u8,
    pub(in crate::cpu) strip_bytes: usize,
    /// See [`Tile::lead_bytes`](super::Tile::lead_bytes).
    pub(in crate::cpu) lead_bytes: usize,
    /// Where its window would start with no skew, and the bytes of the row before and from there.
    pub(in crate::cpu) to: *mut u8,
    pub(in crate::cpu) before_bytes: isize,
    pub(in crate::cpu) after_bytes: isize,
}

impl StagedRow {
    /// Starts fetching the lines that a window of `lines` shares with other rows, for a later row
    /// of this tile whose `to` is `coming`.
    ///
    /// # Safety
    ///
    /// The processor supports `V`.
    #[inline(always)]
    pub(in crate::cpu) unsafe fn prefetch_ends<V: Vector>(&self, coming: *const u8, lines: usize) {
        // SAFETY: the caller's promise.
        unsafe {
            if self.before_bytes == 0 {
                prefetch_shared_line::<V>(coming);
            }
            if self.after_bytes < (lines * LINE_BYTES) as isize {
                prefetch_shared_line::<V>(coming.wrapping_offset(self.after_bytes));
            }
        }
    }

    /// Streams the row's window of `lines`. `fit` is the tile's, or a later kind.
    ///
    /// # Safety
    ///
    /// The processor supports `V`, the row is writable, and the stage holds its tile.
    #[inline(always)]
    pub(in crate::cpu) unsafe fn write<V: Vector>(self, lines: usize, fit: Fit) {
        let skew = self.to.addr() % LINE_BYTES;
        let first_byte = self.lead_bytes - skew;
        let window = Window {
            staged: self.lane.wrapping_add(first_byte / LANE_BYTES * self.strip_bytes),
            strip_bytes: self.strip_bytes as isize,
            shift_bytes: first_byte % LANE_BYTES,
            to: self.to.wrapping_sub(skew),
            lines,
        };
        // SAFETY: the window is line-aligned, and either within its row or clipped to it. The
        // stage holds the strips that it reads, and has room for a line's worth more.
        unsafe {
            match fit {
                Fit::Aligned => window.write_aligned::<V>(),
                Fit::Shifted => window.write::<V, true>(),
                Fit::Clipped => window.write_clipped::<V>(
                    skew as isize - self.before_bytes,
                    skew as isize + self.after_bytes,
                ),
            }
        }
    }
}

impl Window {
    /// Writes a window that starts on a lane.
    #[inline(always)]
    unsafe fn write_aligned<V: Vector>(self) {
        for index in 0..self.lines * LINE_BYTES / V::BYTES {
            // SAFETY: the caller provides the lines and their strips.
            unsafe { self.gather::<V>(index).stream(self.to.add(index * V::BYTES)) };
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
                let (vector, to) = (current.funnel(next, shift), self.to.add(index * V::BYTES));
                if STREAM {
                    vector.stream(to)
                } else {
                    vector.store(to)
                }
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
    unsafe fn write_clipped<V: Vector>(self, start: isize, end: isize) {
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
                    line.write::<V, true>();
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
