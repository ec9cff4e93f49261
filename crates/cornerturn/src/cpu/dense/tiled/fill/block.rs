//! The square of lanes that both vector fills transpose.
//!
//! A block is `P` lanes of `P` *units* of `U` bytes. Zips transpose the units. A shuffle before or
//! after makes that serve shapes that are not such squares:
//!
//! ```text
//!  narrow: several elements to a unit     x0 y0 z0 x1 y1 z1 .. ..  <->  x0 x1|y0 y1|z0 z1|.. ..
//!  padded: an element short of its unit   r g b r g b r g b r g b  <->  r g b .|r g b .|r g b ...
//! ```
//!
//! The left-hand lanes are not full. They are loaded and stored whole all the same, and so
//! *spill* over the elements that follow.

use crate::cpu::vector::{LANE_BYTES, NO_BYTE, Vector, can_shuffle};

/// The indices of a shuffle.
pub(super) type Indices = [u8; LANE_BYTES];

/// One side of a patch, as far as blocks care.
#[derive(Clone, Copy, Debug)]
pub(super) struct Runs {
    /// The elements in a row.
    pub(super) len: usize,
    /// Whether the rows follow each other without a gap, as one run.
    pub(super) joined: bool,
    /// Whether a lane may spill beyond the end of a run.
    pub(super) slack: bool,
}

/// The part of a patch that blocks cover, from its first element. The *short* side has one lane of
/// a block in each of its rows. On the *long* side, a vector's lanes follow each other in a row.
#[derive(Clone, Copy, Debug)]
pub(super) struct Cover {
    /// How much of each row of the short side, and of the long side.
    pub(super) short: usize,
    pub(super) long: usize,
}

/// How the elements of a tile sit in the units of a block.
#[derive(Clone, Copy, Debug)]
pub(super) struct Block {
    element_bytes: usize,
    /// `P`: 2, 4, 8 or 16.
    pub(super) side: usize,
    /// A power of two.
    pub(super) unit_elements: usize,
    pub(super) padded: bool,
    /// Whether it is narrow or padded.
    shuffles: bool,
    /// The shuffles from adjacent elements to units, and back.
    spread: Indices,
    pack: Indices,
}

/// A block's shuffles, in every lane.
#[derive(Clone, Copy)]
pub(super) struct Shuffles<V> {
    pub(super) spread: V,
    pub(super) pack: V,
    needed: bool,
}

impl<V: Vector> Shuffles<V> {
    /// Whether the block has them, as a constant where its kind or the vector settles that.
    #[inline(always)]
    pub(super) fn apply<const P: usize, const PADDED: bool>(&self) -> bool {
        PADDED || can_shuffle(V::LANES) && P < LANE_BYTES && self.needed
    }
}

impl Block {
    /// The block for this short side, if two elements fit a lane.
    pub(super) fn new(element_bytes: usize, short: Runs) -> Option<Block> {
        if element_bytes > LANE_BYTES / 2 {
            return None;
        }
        let padded = !element_bytes.is_power_of_two();
        let most = LANE_BYTES / element_bytes.next_power_of_two();
        let units = if short.joined && !padded { short.len.min(most) } else { most };
        let side = units.next_power_of_two().max(2);
        let (unit_bytes, unit_elements) = (LANE_BYTES / side, most / side);
        let (mut spread, mut pack) = ([NO_BYTE; LANE_BYTES], [NO_BYTE; LANE_BYTES]);
        let mut packed = 0;
        for element in 0..unit_elements {
            for unit in 0..units {
                for byte in 0..element_bytes {
                    let in_unit = unit * unit_bytes + element * element_bytes + byte;
                    (spread[in_unit], pack[packed]) = (packed as u8, in_unit as u8);
                    packed += 1;
                }
            }
        }
        let shuffles = padded || unit_elements > 1;
        Some(Block { element_bytes, side, unit_elements, padded, shuffles, spread, pack })
    }

    /// The elements in a lane of the long side.
    pub(super) fn lane_elements(&self) -> usize {
        self.side * self.unit_elements
    }

    /// What vectors of `lanes` can cover without spilling out of a patch, unless that is nothing.
    pub(super) fn cover(&self, lanes: usize, short: Runs, long: Runs) -> Option<Cover> {
        if self.shuffles && !can_shuffle(lanes) {
            return None;
        }
        // The elements that a padded lane spills over, which is harmless only if a row has slack.
        let spilled =
            (LANE_BYTES - self.lane_elements() * self.element_bytes).div_ceil(self.element_bytes);
        let spill = |side: Runs| if side.slack && !side.joined { 0 } else { spilled };
        let (mut covered, mut long_spill) = (short.len.saturating_sub(spill(short)), spill(long));
        if covered < self.side {
            // One block across, whose lanes spill into the rows that follow.
            covered = short.joined.then_some(short.len.min(self.side))?;
            if !short.slack {
                long_spill = long_spill.max(LANE_BYTES.div_ceil(short.len * self.element_bytes));
            }
        }
        let cover = Cover { short: covered, long: long.len.saturating_sub(long_spill) };
        (cover.long >= lanes * self.lane_elements()).then_some(cover)
    }

    #[inline(always)]
    pub(super) fn load_shuffles<V: Vector>(&self) -> Shuffles<V> {
        let (spread, pack) = (V::splat_lane(&self.spread), V::splat_lane(&self.pack));
        Shuffles { spread, pack, needed: self.shuffles }
    }
}
