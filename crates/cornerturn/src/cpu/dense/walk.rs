//! Dividing an array's tiles into parts for threads, and going through the tiles of a part.

use std::ops::Range;

use arrayvec::ArrayVec;

use super::tile::{MOST_CUTS, Offset};
use super::tiling::{Cut, Tiling};
use crate::cpu::threads::even_share;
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

/// The array is divided into panels, no two of which have an element in common. A part is some
/// consecutive panels, so that the prefetch carries on from each to the next.
pub(super) struct Parts<'a> {
    cuts: &'a [Cut],
    /// Into how many ranges each axis is divided.
    ranges: ArrayVec<usize, MOST_CUTS>,
    pub(super) count: usize,
}

impl<'a> Parts<'a> {
    /// If the tiling has too few panels for these threads, they are divided further. That starts
    /// with the outermost loops, which shortens runs the least.
    pub(super) fn new(tiling: &'a Tiling, threads: usize) -> Self {
        let ranges = tiling.cuts.iter().map(|cut| cut.panels).collect();
        let wanted = if threads > 1 { threads * PARTS_PER_THREAD } else { 1 };
        let mut parts = Parts { cuts: &tiling.cuts, ranges, count: 1 };
        for (place, cut) in tiling.cuts.iter().enumerate().rev() {
            let finer = cut.panels * wanted.div_ceil(parts.panels());
            parts.ranges[place] = finer.min(cut.most_ranges());
        }
        // Parts may differ by a whole panel, so twice as many keep the threads even.
        parts.count = parts.panels().min(2 * wanted);
        parts
    }

    fn panels(&self) -> usize {
        self.ranges.iter().product()
    }

    pub(super) fn tiles_of(&self, part: usize) -> Walk<'_> {
        let panels = even_share(self.panels(), 1, part, self.count);
        let mut walk = Walk { parts: self, panels, loops: ArrayVec::new(), outer: None };
        walk.enter_next_panel();
        walk
    }
}

/// The positions of the tiles of one part, in order.
#[derive(Clone)]
pub(super) struct Walk<'a> {
    parts: &'a Parts<'a>,
    /// The panels after the one that the loops go through.
    panels: Range<usize>,
    loops: ArrayVec<Loop<'a>, MOST_CUTS>,
    /// The position that all loops but the first have reached, until the walk is done.
    outer: Option<Position>,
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
        let (mut tiles, mut first) = (1, self.outer?);
        if let Some(inner) = self.loops.first_mut() {
            (tiles, first) = (most_tiles.min(inner.tiles.end - inner.tile), inner.moved(first));
            inner.tile += tiles - 1;
        }
        Some(TileGroup { tiles, ends: [first.offset, self.next()?.offset] })
    }

    fn enter_next_panel(&mut self) {
        self.loops.clear();
        self.outer = self.panels.next().map(|mut index| {
            for (cut, &ranges) in self.parts.cuts.iter().zip(&self.parts.ranges) {
                let tiles = even_share(cut.tiles(), 1, index % ranges, ranges);
                self.loops.push(Loop { cut, tile: tiles.start, tiles });
                index /= ranges;
            }
            self.outer_position()
        });
    }

    fn outer_position(&self) -> Position {
        self.loops.iter().skip(1).fold(Position::default(), |at, outer| outer.moved(at))
    }
}

impl Iterator for Walk<'_> {
    type Item = Position;

    #[inline]
    fn next(&mut self) -> Option<Position> {
        let outer = self.outer?;
        let position = self.loops.first().map_or(outer, |inner| inner.moved(outer));
        match self.loops.iter_mut().position(Loop::advance) {
            Some(0) => {}
            Some(_) => self.outer = Some(self.outer_position()),
            None => self.enter_next_panel(),
        }
        Some(position)
    }
}
