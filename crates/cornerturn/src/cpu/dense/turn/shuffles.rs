//! Turning a tile by shuffles, where a side is too short for micro-tiles or is reversed.
//!
//! A few lanes of a destination run are a [*pattern*](super::pattern), which repeats all over the
//! tile. Each of its lanes takes its bytes from a few lanes of the source, which are loaded and
//! shuffled into place. For three planes into pixels, this is the first of three lanes:
//!
//! ```text
//!  r0 r1 r2 r3             r0 .  .  r1
//!  g0 g1 g2 g3   shuffle   .  g0 .  .     or    r0 g0 b0 r1
//!  b0 b1 b2 b3     -->     .  .  b0 .     -->
//! ```
//!
//! A vector has the same lane of several repeats, so the shuffles' indices stay in registers.

use std::array;

use super::job::TurnTile;
use crate::cpu::dense::tile::Offset;
use crate::cpu::vector::{LANE_BYTES, Vector, can_shuffle};

/// The most lanes that share their loads.
pub(super) const MOST_SHARED: usize = 4;

/// For each byte of a lane that is stored, its place in a lane that was loaded, or `NO_BYTE`.
pub(super) type Indices = [u8; LANE_BYTES];

/// Lanes of a pattern that are made from the same loads.
#[derive(Clone, Copy, Default)]
pub(in crate::cpu::dense) struct LaneGroup<'a> {
    /// Where each lane goes in the destination.
    pub(super) stores: &'a [isize],
    /// Where each load starts in the source.
    pub(super) loads: &'a [isize],
    /// For each load in turn, its shuffle for each store.
    pub(super) indices: &'a [Indices],
}

/// The same, for a number of lanes that the compiler knows.
#[derive(Clone, Copy)]
pub(in crate::cpu::dense) struct FixedGroup<'a, const STORES: usize> {
    pub(in crate::cpu::dense) stores: [isize; STORES],
    loads: &'a [isize],
    indices: &'a [[Indices; STORES]],
}

/// A loop that makes the lanes of a group wherever its pattern repeats.
pub(in crate::cpu::dense) trait Repeat {
    /// # Safety
    ///
    /// The group was worked out for the pattern that this repeats. Each repeat is as a tile must be
    /// for [`TurnTile::turn`].
    unsafe fn repeat<V: Vector, const STORES: usize>(self, group: FixedGroup<STORES>);
}

impl LaneGroup<'_> {
    /// Runs a loop that is compiled for this group's size.
    ///
    /// # Safety
    ///
    /// As for [`Repeat::repeat`].
    #[inline(always)]
    pub(in crate::cpu::dense) unsafe fn repeat<V: Vector>(&self, repeats: impl Repeat) {
        // The other vectors never come here, so nothing need be compiled for them.
        if const { !can_shuffle(V::LANES) } {
            unreachable!("shuffles were chosen for vectors that have none");
        }
        let LaneGroup { stores, loads, indices } = *self;
        macro_rules! fixed {
            ($stores:expr) => {
                fixed!($stores, loads, indices.as_chunks().0)
            };
            // The compiler knows that a copy does not change, and so keeps it in registers.
            ($stores:expr, $loads:expr) => {
                fixed!(
                    $stores,
                    &array::from_fn::<_, $loads, _>(|load| loads[load]),
                    &array::from_fn::<_, $loads, _>(|load| indices.as_chunks().0[load])
                )
            };
            ($stores:expr, $loads:expr, $indices:expr) => {{
                let stores = array::from_fn(|store| stores[store]);
                repeats.repeat::<V, $stores>(FixedGroup {
                    stores,
                    loads: $loads,
                    indices: $indices,
                })
            }};
        }
        // SAFETY: each arm has this group's own loads, shuffles and stores.
        unsafe {
            match (stores.len(), loads.len()) {
                (1, 1) => fixed!(1, 1),
                (1, 2) => fixed!(1, 2),
                (1, 3) => fixed!(1, 3),
                (1, 4) => fixed!(1, 4),
                (2, 2) => fixed!(2, 2),
                (3, 3) => fixed!(3, 3),
                (4, 4) => fixed!(4, 4),
                (1, _) => fixed!(1),
                (2, _) => fixed!(2),
                (3, _) => fixed!(3),
                _ => fixed!(MOST_SHARED),
            }
        }
    }
}

impl<const STORES: usize> FixedGroup<'_, STORES> {
    /// Makes a vector of each of its lanes, from the repeats at an `offset` for each lane.
    ///
    /// # Safety
    ///
    /// Those repeats are readable from `src`, as for [`Repeat::repeat`].
    #[inline(always)]
    pub(in crate::cpu::dense) unsafe fn shuffle<V: Vector>(
        self,
        src: *const u8,
        offset: impl Fn(usize) -> isize + Copy,
    ) -> [V; STORES] {
        let mut vectors = [V::splat_lane(&[0; _]); STORES];
        for (&load, indices) in self.loads.iter().zip(self.indices) {
            // SAFETY: each load is within a source run, none of whose gaps is longer than a line.
            // Or else the tile was loaded into a buffer that has a lane to spare.
            let loaded = unsafe { V::gather_across_gaps(src.wrapping_offset(load), offset) };
            for (vector, indices) in vectors.iter_mut().zip(indices) {
                *vector = vector.or(loaded.shuffle(V::splat_lane(indices)));
            }
        }
        vectors
    }
}

/// The tables of this turn.
pub(in crate::cpu::dense) struct Shuffles<'a> {
    pub(super) groups: &'a [LaneGroup<'a>],
    /// Where the pattern is found, padded to whole vectors.
    pub(super) repeats: &'a [Offset],
    /// Whether the lanes of each vector follow each other in the destination.
    pub(super) is_adjacent: bool,
}

impl TurnTile for &Shuffles<'_> {
    #[inline(always)]
    unsafe fn turn<V: Vector>(&self, src: *const u8, dst: *mut u8) {
        for group in self.groups {
            // SAFETY: this is the tile that the group was worked out for.
            unsafe { group.repeat::<V>((*self, src, dst)) };
        }
    }
}

/// The repeats in the tile whose first element is at these addresses.
impl Repeat for (&Shuffles<'_>, *const u8, *mut u8) {
    #[inline(always)]
    unsafe fn repeat<V: Vector, const STORES: usize>(self, group: FixedGroup<STORES>) {
        let (&Shuffles { repeats, is_adjacent, .. }, src, dst) = self;
        let dsts = group.stores.map(|store| dst.wrapping_offset(store));
        for repeats in repeats.chunks_exact(V::LANES) {
            // SAFETY: these are the tile's repeats, and lanes within its destination runs.
            unsafe {
                let vectors = group.shuffle::<V>(src, |lane| repeats[lane].src);
                if is_adjacent {
                    for (vector, dst) in vectors.into_iter().zip(dsts) {
                        vector.store(dst.wrapping_offset(repeats[0].dst));
                    }
                    continue;
                }
                for (lane, &Offset { dst: offset, .. }) in repeats.iter().enumerate() {
                    for (vector, dst) in vectors.into_iter().zip(dsts) {
                        vector.store_lane(lane, dst.wrapping_offset(offset));
                    }
                }
            }
        }
    }
}
