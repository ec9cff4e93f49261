//! Dividing an array's tiles into parts for threads, and going through the tiles of a part.

use std::ops::Range;

use arrayvec::ArrayVec;

use super::tile::{MOST_CUTS, Offset};
use super::tiling::{Cut, Tiling};
use crate::cpu::tuning::PARTS_PER_THREAD;

/// Where a tile is.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Position {
    /// From the array's first element to the tile's.
    pub(super) offset: Offset,
    /// The writer's slot for the tails of its runs.
    pub(super) slot: usize,
    /// Its first index along a conversion's channel axis.
    pub(super) channel: usize,
}

/// A few tiles that follow each other along the innermost loop.
pub(super) struct TileGroup {
    pub(super) tiles: usize,
    /// Where the first is, and the last.
    pub(super) ends: [Offset; 2],
}

/// A grid of boxes of tiles, which cover the array. No two have an element in common.
pub(super) struct Parts<'a> {
    cuts: &'a [Cut],
    /// Into how many ranges each axis is divided.
    ranges: ArrayVec<usize, MOST_CUTS>,
}

impl<'a> Parts<'a> {
    /// A part for each panel, or more if these threads need them. The extra ones divide the
    /// outermost loops, which shortens runs the least.
    pub(super) fn new(tiling: &'a Tiling, threads: usize) -> Self {
        let ranges = tiling.cuts.iter().map(|cut| cut.panels).collect();
        let mut parts = Parts { cuts: &tiling.cuts, ranges };
        let wanted = if threads > 1 { threads * PARTS_PER_THREAD } else { 1 };
        for (place, cut) in tiling.cuts.iter().enumerate().rev() {
            let finer = cut.panels * wanted.div_ceil(parts.count());
            parts.ranges[place] = finer.min(cut.most_ranges());
        }
        parts
    }

    pub(super) fn count(&self) -> usize {
        self.ranges.iter().product()
    }

    pub(super) fn tiles_of(&self, mut part: usize) -> Walk<'a> {
        let mut walk = Walk { loops: ArrayVec::new(), outer: Position::default(), done: false };
        for (cut, &ranges) in self.cuts.iter().zip(&self.ranges) {
            let start =
                |range: usize| (range as u128 * cut.tiles() as u128 / ranges as u128) as usize;
            let tiles = start(part % ranges)..start(part % ranges + 1);
            walk.loops.push(Loop { cut, tile: tiles.start, tiles });
            part /= ranges;
        }
        walk.outer = walk.outer_position();
        walk
    }
}

/// The positions of the tiles of one part, in order.
#[derive(Clone)]
pub(super) struct Walk<'a> {
    loops: ArrayVec<Loop<'a>, MOST_CUTS>,
    /// The position that all loops but the first have reached.
    outer: Position,
    done: bool,
}

#[derive(Clone)]
struct Loop<'a> {
    cut: &'a Cut,
    tiles: Range<usize>,
    tile: usize,
}

impl Loop<'_> {
    /// A position, moved along this loop to its current tile.
    #[inline]
    fn moved(&self, Position { offset, slot, channel }: Position) -> Position {
        let &Loop { cut, ref tiles, tile } = self;
        let start =
            cut.start(if cut.is_backwards { tiles.start + tiles.end - 1 - tile } else { tile });
        Position {
            offset: offset.along(&cut.axis, start),
            slot: slot + (tile - tiles.start) * cut.slot_step,
            channel: if cut.is_channel { start } else { channel },
        }
    }

    /// Moves to the next tile, or from the last to the first. Returns whether there was a next.
    #[inline]
    fn advance(&mut self) -> bool {
        let has_next = self.tile + 1 < self.tiles.end;
        self.tile = if has_next { self.tile + 1 } else { self.tiles.start };
        has_next
    }
}

impl Walk<'_> {
    /// The walk from this many tiles on.
    pub(super) fn skipping(mut self, tiles: usize) -> Self {
        self.by_ref().take(tiles).for_each(drop);
        self
    }

    /// Takes up to this many steps at once.
    pub(super) fn next_group(&mut self, most_tiles: usize) -> Option<TileGroup> {
        let (mut tiles, mut first) = (1, self.outer);
        if let Some(inner) = self.loops.first_mut().filter(|_| !self.done) {
            (tiles, first) = (most_tiles.min(inner.tiles.end - inner.tile), inner.moved(first));
            inner.tile += tiles - 1;
        }
        Some(TileGroup { tiles, ends: [first.offset, self.next()?.offset] })
    }

    fn outer_position(&self) -> Position {
        self.loops.iter().skip(1).fold(Position::default(), |at, outer| outer.moved(at))
    }
}

impl Iterator for Walk<'_> {
    type Item = Position;

    #[inline]
    fn next(&mut self) -> Option<Position> {
        if self.done {
            return None;
        }
        let position = self.loops.first().map_or(self.outer, |inner| inner.moved(self.outer));
        match self.loops.iter_mut().position(Loop::advance) {
            Some(0) => {}
            Some(_) => self.outer = self.outer_position(),
            None => self.done = true,
        }
        Some(position)
    }
}
