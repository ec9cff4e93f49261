//! [Micro-tiles](super::micro_tiles) of 3, 5, 6 or 7-byte elements, which are spread out to 4 or 8
//! bytes for the zips, and packed again after them.
//!
//! ```text
//!  aaabbbcccddd....   spread   aaa.bbb.ccc.ddd.   zip, pack   aaaAAA...
//! ```
//!
//! A packed lane ends in a few bytes of rubbish. It is stored whole only where its column goes on,
//! and the next store then overwrites those.

use super::cursor::Cursor;
use super::micro_tiles::Size;
use crate::cpu::short_copy::copy_ends;
use crate::cpu::vector::{LANE_BYTES, NO_BYTE, Vector, interleave, starts, unrolled};

/// The shuffles for one width.
#[derive(Clone, Copy)]
struct Spreading {
    /// From each number of bytes into the lane.
    spread: [[u8; LANE_BYTES]; 7],
    pack: [u8; LANE_BYTES],
}

/// Indexed by the width.
static SHUFFLES: [Spreading; 8] = {
    let mut all = [Spreading { spread: [[NO_BYTE; _]; _], pack: [NO_BYTE; _] }; 8];
    let mut index = 3 * 7 * LANE_BYTES;
    while index < 8 * 7 * LANE_BYTES {
        let (width, skipped) = (index / LANE_BYTES / 7, index / LANE_BYTES % 7);
        let (place, wide) = (index % LANE_BYTES, width.next_power_of_two());
        let packed = place / wide * width + place % wide;
        if place % wide < width && skipped + packed < LANE_BYTES {
            all[width].spread[skipped][place] = (skipped + packed) as u8;
            all[width].pack[packed] = place as u8;
        }
        index += 1;
    }
    all
};

/// Transposes a matrix whose elements are spread out to `WIDTH` bytes, so that a lane holds `SIDE`.
///
/// # Safety
///
/// Its rows are readable, and are a lane or more. Its columns are writable, on other bytes, and
/// have `SIDE` elements or more.
#[inline(always)]
pub(super) unsafe fn transpose<V: Vector, const WIDTH: usize, const SIDE: usize>(
    Size { element_bytes, rows, cols, .. }: Size,
    src: impl Cursor,
    dst: impl Cursor,
) {
    let width = if WIDTH == 4 { 3 } else { element_bytes };
    let (pack, height) = (V::splat_lane(&SHUFFLES[width].pack), V::LANES * SIDE);
    for left in starts(cols, SIDE) {
        // The last load of a row ends with it, and so starts early.
        let start = (left * width).min(cols * width - LANE_BYTES);
        let spread = V::splat_lane(&SHUFFLES[width].spread[left * width - start]);
        let (src, dst) = (src.shifted(start as isize), dst.skip(left));
        let panel = Panel::<V, WIDTH, SIDE> { width, spread, pack };
        let mut top = 0;
        // SAFETY: each lane has a micro-tile of the panel. Only those that have a whole lane of
        // room in their columns are stored whole.
        unsafe {
            while top + height < rows {
                let (src, dst) = (src.skip(top), dst.shifted((top * width) as isize));
                let is_near_end = (rows - top - height + SIDE) * width < LANE_BYTES;
                let is_last = |lane| lane == V::LANES - 1 && is_near_end;
                panel.turn(src, dst, V::LANES, |lane| lane * SIDE, is_last);
                top += height;
            }
            // The last micro-tiles overlap.
            let lanes = (rows - top).div_ceil(SIDE);
            let top = |lane: usize| (top + lane * SIDE).min(rows - SIDE);
            panel.turn(src, dst, lanes, top, |lane| (rows - top(lane)) * width < LANE_BYTES);
        }
    }
}

/// `SIDE` columns of a matrix.
struct Panel<V, const WIDTH: usize, const SIDE: usize> {
    width: usize,
    spread: V,
    pack: V,
}

impl<V: Vector, const WIDTH: usize, const SIDE: usize> Panel<V, WIDTH, SIDE> {
    /// Turns a micro-tile in each lane, from the row that `top` gives for it, and stores those of
    /// the first few `lanes`. These rows never decrease.
    ///
    /// # Safety
    ///
    /// A lane is readable in each of their rows. One is writable in each of their columns, or just
    /// their elements where `is_last` holds.
    #[inline(always)]
    unsafe fn turn(
        &self,
        mut src: impl Cursor,
        mut dst: impl Cursor,
        lanes: usize,
        top: impl Fn(usize) -> usize,
        is_last: impl Fn(usize) -> bool,
    ) {
        let mut vectors = [self.pack; SIDE];
        unrolled!(row in 0..SIDE, {
            let src = src.take();
            // SAFETY: this is a row of each micro-tile.
            vectors[row] = unsafe { V::gather(|lane| src.skip(top(lane)).address()) }.shuffle(self.spread);
        });
        let vectors = interleave::<V, WIDTH, SIDE>(vectors);
        unrolled!(col in 0..SIDE, {
            let (vector, dst) = (vectors[col].shuffle(self.pack), dst.take());
            unrolled!(lane in 0..V::LANES, {
                // SAFETY: this is a column of that lane's micro-tile, with the room that is needed.
                unsafe {
                    let to = dst.address().add(top(lane) * self.width);
                    if lane < lanes && is_last(lane) {
                        let mut copy = [0; LANE_BYTES];
                        vector.store_lane(lane, copy.as_mut_ptr());
                        copy_ends::<8>(copy.as_ptr(), to, SIDE * self.width);
                    } else if lane < lanes {
                        vector.store_lane(lane, to);
                    }
                }
            });
        });
    }
}
