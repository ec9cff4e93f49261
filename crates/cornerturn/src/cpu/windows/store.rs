//! Storing one destination row's window of a staged tile, as whole lines.
//!
//! The row has one lane in each band of the staging buffer. Its window starts on a line of the
//! destination, which may be in the middle of a lane:
//!
//! ```text
//!  band 0   .. [a0 a1 a2 a3] ..       gather      a0 a1 a2 a3 | a4 a5 a6 a7 | a8 ..
//!  band 1   .. [a4 a5 a6 a7] ..        -->
//!  band 2   .. [a8 .. .. ..] ..       shift          a1 a2 a3   a4 | a5 a6 a7 a8 |    -->  stream
//! ```

use super::tiles::WindowFit;
use crate::cpu::vector::{LANE_BYTES, LINE_BYTES, LINE_LANES, Vector, prefetch_shared_line};

/// One destination row of a staged tile.
pub(in crate::cpu) struct StagedRow {
    /// Its lane in the first band of the staging buffer.
    pub(in crate::cpu) lane: *const u8,
    /// From that lane to the one in the next band.
    pub(in crate::cpu) band_bytes: usize,
    /// See [`StagedTile::lead_bytes`](super::tiles::StagedTile::lead_bytes).
    pub(in crate::cpu) lead_bytes: usize,
    /// Where its window would start with no skew.
    pub(in crate::cpu) to: *mut u8,
    /// How much of the row comes before `to`, and how much from there on.
    pub(in crate::cpu) before_bytes: isize,
    pub(in crate::cpu) after_bytes: isize,
}

impl StagedRow {
    /// Starts fetching the lines that a window of `lines` shares with other rows, for a later row
    /// of this tile whose `to` is `coming`.
    #[inline(always)]
    pub(in crate::cpu) fn prefetch_ends<V: Vector>(&self, coming: *const u8, lines: usize) {
        if self.before_bytes == 0 {
            prefetch_shared_line::<V>(coming);
        }
        if self.after_bytes < (lines * LINE_BYTES) as isize {
            prefetch_shared_line::<V>(coming.wrapping_offset(self.after_bytes));
        }
    }

    /// Streams the row's window of `lines`.
    ///
    /// # Safety
    ///
    /// The row is writable, and the staging buffer has the `Tiling::staged_bands` of its tile.
    /// `fit` is the tile's, or a later kind. [`Vector::fence`] follows.
    #[inline(always)]
    pub(in crate::cpu) unsafe fn store<V: Vector>(self, lines: usize, fit: WindowFit) {
        let skew = self.to.addr() % LINE_BYTES;
        let first_byte = self.lead_bytes - skew;
        let window = Window {
            first_lane: self.lane.wrapping_add(first_byte / LANE_BYTES * self.band_bytes),
            band_bytes: self.band_bytes as isize,
            shift_bytes: first_byte % LANE_BYTES,
            to: self.to.wrapping_sub(skew),
            lines,
        };
        // SAFETY: taking off the skew aligned the window to a line. It lies within its row unless
        // the fit is `Clipped`, and then the two bounds are the row's ends.
        unsafe {
            match fit {
                WindowFit::Aligned => window.store_aligned::<V>(),
                WindowFit::Shifted => window.store_shifted::<V, true>(),
                WindowFit::Clipped => window.store_clipped::<V>(
                    skew as isize - self.before_bytes,
                    skew as isize + self.after_bytes,
                ),
            }
        }
    }
}

/// Whole lines of one destination row, and where they are in the staging buffer.
///
/// Only [`StagedRow::store`] makes one, so the lanes of its lines and of one more can be read.
#[derive(Clone, Copy)]
struct Window {
    first_lane: *const u8,
    band_bytes: isize,
    /// Where the first byte is in its lane.
    shift_bytes: usize,
    to: *mut u8,
    lines: usize,
}

impl Window {
    /// Streams a window that starts on a lane.
    ///
    /// # Safety
    ///
    /// Its lines are aligned and writable.
    #[inline(always)]
    unsafe fn store_aligned<V: Vector>(self) {
        for index in 0..self.lines * LINE_BYTES / V::BYTES {
            // SAFETY: the index is that of a vector within the window's lines.
            unsafe { self.gather::<V>(index).stream(self.to.add(index * V::BYTES)) };
        }
    }

    /// Stores a window that starts anywhere in a lane.
    ///
    /// # Safety
    ///
    /// Its lines are writable, and with `STREAM` they are aligned.
    #[inline(always)]
    unsafe fn store_shifted<V: Vector, const STREAM: bool>(self) {
        let shift = V::shift(self.shift_bytes);
        // SAFETY: each store is within the window's lines, and the last gather is one vector
        // beyond.
        unsafe {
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

    /// The `index`th vector of the row, counted from the first lane.
    ///
    /// # Safety
    ///
    /// That vector is within the window's lines or the one after.
    #[inline(always)]
    unsafe fn gather<V: Vector>(self, index: usize) -> V {
        let offset = (index * V::LANES) as isize * self.band_bytes;
        // SAFETY: the staging buffer has the lanes of those lines, as it has for every `Window`.
        unsafe { V::load_lanes(self.first_lane.offset(offset), self.band_bytes) }
    }

    /// Stores only the bytes from `start` to `end`, for a window that overhangs its row.
    ///
    /// # Safety
    ///
    /// Its lines are aligned, and are writable between those bounds.
    #[inline(always)]
    unsafe fn store_clipped<V: Vector>(self, start: isize, end: isize) {
        let line_bytes = LINE_BYTES as isize;
        for index in 0..self.lines as isize {
            let at = index * line_bytes;
            let (first, last) = ((start - at).max(0), (end - at).min(line_bytes));
            if first >= last {
                break;
            }
            let first_lane =
                self.first_lane.wrapping_offset(index * LINE_LANES as isize * self.band_bytes);
            let line = Window { first_lane, to: self.to.wrapping_offset(at), lines: 1, ..self };
            // SAFETY: only a line that is wholly within the bounds is streamed. Any other is made
            // in `copy`, from where only its bytes within the bounds are copied on.
            unsafe {
                if last - first == line_bytes {
                    line.store_shifted::<V, true>();
                } else {
                    let mut copy = [0u8; LINE_BYTES];
                    Window { to: copy.as_mut_ptr(), ..line }.store_shifted::<V, false>();
                    let (from, to) = (copy.as_ptr().offset(first), line.to.wrapping_offset(first));
                    from.copy_to_nonoverlapping(to, (last - first) as usize);
                }
            }
        }
    }
}
