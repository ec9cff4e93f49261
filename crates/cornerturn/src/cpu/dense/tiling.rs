//! Choosing the shape of a tile, and the order in which tiles are visited.
//!
//! A tile takes the destination's densest axes until it has a few lines of each destination run,
//! and the source's densest until it has a line of each source run. It is small, so that it is
//! turned within the first-level cache, and so that memory is never left idle for long. Only a
//! [split turn](super::split) has large tiles. The loop's other [routes](super::tile_loop) have tiles
//! of one pixel, or of a part of one element.
//!
//! Memory is fast only in longer runs than that. So tiles follow the source, across a *panel* of as
//! many destination runs as the writer has tails, and then carry those runs on:
//!
//! ```text
//!          panel 0      panel 1
//!        +--+--+--+   +--+--+--+
//!        | 0| 1| 2|   | 6| 7| 8|      the source, with the tiles' numbers
//!        +--+--+--+   +--+--+--+
//!        | 3| 4| 5|   | 9|10|11|
//!        +--+--+--+   +--+--+--+
//! ```
//!
//! All tiles have the same shape. One that would overhang the array overlaps its neighbour instead.

use arrayvec::ArrayVec;

use super::settings::Settings;
use super::tile::{MOST_AXES, MOST_CUTS, Places, Tile, src_order, src_rank};
use crate::axis::{Axis, sort_by_dst_stride};
use crate::cpu::tuning::{self, BURST_BYTES, LeastTile};
use crate::cpu::vector::{LANE_BYTES, LINE_BYTES};
use crate::form::Form;
use crate::side::Side;

/// An axis of the array, and how it is cut into tiles.
#[derive(Clone, Copy, Debug)]
pub(super) struct Cut {
    pub(super) axis: Axis,
    /// Whether it is a conversion's channel axis.
    pub(super) is_channel: bool,
    /// The indices in a tile.
    pub(super) extent: usize,
    /// How many indices early all tiles but the first start, so as to start on a line.
    pub(super) early: usize,
    /// Into how many panels the axis is divided.
    pub(super) panels: usize,
    /// How far the writer's slot moves on with each tile. It is 0 where runs carry on.
    pub(super) slot_step: usize,
    /// Whether its tiles are taken from the last to the first, which is forwards in the source.
    pub(super) is_backwards: bool,
}

impl Cut {
    pub(super) fn tiles(&self) -> usize {
        (self.axis.len + self.early).div_ceil(self.extent)
    }

    /// The first index of a tile.
    #[inline]
    pub(super) fn start(&self, tile: usize) -> usize {
        (tile * self.extent).saturating_sub(self.early).min(self.axis.len - self.extent)
    }

    /// The most ranges of tiles that do not overlap each other. Tiles overlap only at the ends, so
    /// two to a range are enough.
    pub(super) fn most_ranges(&self) -> usize {
        let overlaps = self.early > 0 || !self.axis.len.is_multiple_of(self.extent);
        if overlaps { (self.tiles() / 2).max(1) } else { self.tiles() }
    }

    fn is_whole(&self) -> bool {
        self.extent == self.axis.len
    }
}

/// The tiles of an array.
#[derive(Clone, Debug)]
pub(super) struct Tiling {
    pub(super) tile: Tile,
    /// The axes with more than one tile. The first changes fastest.
    pub(super) cuts: ArrayVec<Cut, MOST_CUTS>,
    /// How many tiles come before one that carries on the destination runs of the first.
    pub(super) slots: usize,
}

/// All the axes of an array, with the destination's densest first.
struct Cuts {
    /// The width of an element in the source and in the destination.
    widths: [usize; 2],
    cuts: ArrayVec<Cut, MOST_CUTS>,
    /// The places in `cuts`, from the source's densest on and from the destination's.
    orders: [Places; 2],
}

impl Tiling {
    /// Cuts up a form whose first element is at these addresses. Only an array that is streamed
    /// has panels. In the cache, tiles follow the destination.
    pub(super) fn new(form: &Form, settings: Settings, [src, dst]: [usize; 2]) -> Tiling {
        let mut cuts = Cuts::of(form);
        cuts.grow(settings.least_tile(form, cuts.widths));
        if settings.stream {
            cuts.join_short_runs(settings.panel_bytes);
        }
        cuts.align(Side::Source, src);
        cuts.align(Side::Destination, dst);
        Tiling::of(cuts, Some(settings).filter(|settings| settings.stream))
    }

    /// The same in the large tiles of a [split turn](super::split), which have a burst of each
    /// destination run and up to so much of each source run. Nothing if small tiles are faster.
    pub(super) fn large(
        form: &Form,
        settings: Settings,
        most_src_bytes: usize,
        dst: usize,
    ) -> Option<Tiling> {
        let mut cuts = Cuts::of(form);
        let dst_run_bytes = cuts.cover_run(Side::Destination, BURST_BYTES, usize::min);
        let src_run_bytes = cuts.cover_run(Side::Source, most_src_bytes, equal_extent);
        let axes = cuts.cuts.iter().filter(|cut| cut.extent > 1).count();
        if axes > MOST_AXES || !settings.splits(form, [src_run_bytes, dst_run_bytes]) {
            return None;
        }
        cuts.align(Side::Destination, dst);
        Some(Tiling::of(cuts, Some(settings)))
    }

    /// Tiles that are each a part of one element, if that is wide enough to be copied by itself.
    pub(super) fn of_wide_elements(form: &Form) -> Option<Tiling> {
        let mut cuts = (form.element_bytes > tuning::WIDE_ELEMENT_BYTES).then(|| Cuts::of(form))?;
        cuts.cuts[0].extent = equal_extent(form.element_bytes, tuning::COPY_AHEAD_BYTES);
        Some(Tiling::of(cuts, None))
    }

    /// Tiles of one [pixel](super::pixels), if the destination has rows of this many bytes. A pixel
    /// is all the axes that are denser than a row in either buffer, and is at most a line.
    pub(super) fn of_pixels(form: &Form, least_row_bytes: usize) -> Option<Tiling> {
        let mut cuts = Cuts::of(form);
        let is_long = |&Cut { axis, .. }: &Cut| {
            (axis.len - 1) * axis.dst_stride_bytes as usize >= least_row_bytes
        };
        let row_place = cuts.cuts.iter().position(is_long)?;
        let row_rank = src_rank(&cuts.cuts[row_place].axis);
        for (place, cut) in cuts.cuts.iter_mut().enumerate() {
            if place < row_place || src_rank(&cut.axis) < row_rank {
                cut.extent = cut.axis.len;
            }
        }
        (cuts.tile_bytes() <= LINE_BYTES).then(|| Tiling::of(cuts, None))
    }

    /// With settings for its `panels`, tiles follow the source, and otherwise the destination.
    fn of(mut cuts: Cuts, panels: Option<Settings>) -> Tiling {
        let mut tiling = Tiling { slots: 1, tile: cuts.tile(), cuts: ArrayVec::new() };
        if let Some(Settings { panel_bytes, family, .. }) = panels {
            tiling.follow_source(&mut cuts, panel_bytes, tuning::most_tails(family));
        }
        tiling.cuts.extend(cuts.cuts.into_iter().filter(|cut| !cut.is_whole()));
        tiling
    }

    /// Takes the source's densest axes as the innermost loops, until they span a panel. Each that
    /// it takes is left whole in `all`.
    fn follow_source(&mut self, all: &mut Cuts, panel_bytes: usize, most_tails: usize) {
        let (mut src_run_bytes, runs) = (all.widths[0], self.tile.dst_runs().count);
        for &place in &all.orders[Side::Source as usize] {
            // Steps along this axis carry on the destination's runs, and need no more tails.
            let carries_on = all.cuts[..place].iter().all(Cut::is_whole);
            let cut = &mut all.cuts[place];
            if !cut.is_whole() {
                let wanted = panel_bytes.div_ceil(src_run_bytes.saturating_mul(cut.extent));
                let room = wanted.min(most_tails / (runs * self.slots));
                if !carries_on {
                    if room < 2 {
                        return;
                    }
                    cut.panels = cut.tiles().div_ceil(room).min(cut.most_ranges());
                    cut.slot_step = self.slots;
                    self.slots *= cut.tiles().div_ceil(cut.panels);
                }
                // Reading forwards is faster, unless that keeps many runs from being carried on.
                cut.is_backwards = cut.axis.src_stride_bytes < 0 && (!carries_on || runs == 1);
                self.cuts.push(*cut);
                cut.extent = cut.axis.len;
            }
            src_run_bytes = src_run_bytes.saturating_mul(cut.axis.len);
            if cut.panels > 1 {
                return;
            }
        }
    }
}

impl Cuts {
    /// Tiles of one element.
    fn of(form: &Form) -> Cuts {
        let cut = |axis: &Axis| Cut {
            axis: *axis,
            is_channel: form.channel() == Some(axis),
            extent: 1,
            early: 0,
            panels: 1,
            slot_step: 0,
            is_backwards: false,
        };
        let mut axes: ArrayVec<Axis, MOST_CUTS> = form.axes().copied().collect();
        let mut widths = [form.element_bytes, form.dst_element_bytes()];
        if widths[0].max(widths[1]) > tuning::WIDE_ELEMENT_BYTES {
            // So wide an element is cut up too, as a run of bytes or of numbers.
            let within = form.within_element();
            axes.push(within);
            widths = widths.map(|bytes| bytes / within.len);
        }
        sort_by_dst_stride(&mut axes);
        let orders = [src_order(&axes), (0..axes.len()).collect()];
        Cuts { widths, cuts: axes.iter().map(cut).collect(), orders }
    }

    /// Grows the tile until both buffers have their shortest runs, and then until it is large
    /// enough to outweigh the cost of starting on it. If whole short axes make it too large, it
    /// starts again with half of the longer run.
    fn grow(&mut self, LeastTile { mut bytes, mut src_run_bytes, mut dst_run_bytes }: LeastTile) {
        loop {
            let is_all = self.cover(Side::Destination, dst_run_bytes)
                | self.cover(Side::Source, src_run_bytes);
            let [shorter, longer] = match src_run_bytes < dst_run_bytes {
                true => [&mut src_run_bytes, &mut dst_run_bytes],
                false => [&mut dst_run_bytes, &mut src_run_bytes],
            };
            if self.tile_bytes() > tuning::MOST_TILE_BYTES {
                self.cuts.iter_mut().for_each(|cut| cut.extent = 1);
                // With no least size, the run that is halved here is never doubled again.
                (*longer, bytes) = (*longer / 2, 0);
            } else if is_all || self.tile_bytes() >= bytes {
                return;
            } else {
                *shorter *= 2;
            }
        }
    }

    /// Takes the whole of each short destination axis that is carried on by an axis of the panel.
    /// If it were cut, the walk would start on each run before it had finished the one before, and
    /// the writer could not join them into whole lines.
    fn join_short_runs(&mut self, panel_bytes: usize) {
        let mut run_bytes = self.widths[1];
        for place in 1..self.cuts.len() {
            let (cut, next) = (self.cuts[place - 1], self.cuts[place].axis);
            run_bytes = run_bytes.saturating_mul(cut.axis.len);
            if run_bytes > tuning::SHORT_RUN_BYTES || next.dst_stride_bytes != run_bytes as isize {
                return;
            } else if !cut.is_whole() {
                let tile_bytes = self.tile_bytes() / cut.extent * cut.axis.len;
                if src_rank(&next) >= panel_bytes || tile_bytes > tuning::MOST_TILE_BYTES {
                    return;
                }
                self.cuts[place - 1].extent = cut.axis.len;
            }
        }
    }

    fn tile_bytes(&self) -> usize {
        self.cuts.iter().fold(self.widths[0], |bytes, cut| bytes * cut.extent)
    }

    /// Takes in about the first `bytes` of one buffer. Returns whether that is all of it.
    fn cover(&mut self, side: Side, bytes: usize) -> bool {
        let mut covered_bytes = self.widths[side as usize];
        for &place in &self.orders[side as usize] {
            let cut = &mut self.cuts[place];
            if 4 * covered_bytes * cut.extent < 3 * bytes {
                cut.extent = cut.extent.max(even_extent(cut.axis.len, covered_bytes, bytes));
            }
            if !cut.is_whole() {
                return false;
            }
            covered_bytes *= cut.axis.len;
        }
        true
    }

    /// Takes in up to so many `bytes` of one buffer's first run, as far as an axis that the tile
    /// already has. `extent` cuts an axis, given its length and the most indices that fit. Returns
    /// the bytes along the axes that it reaches, from end to end.
    fn cover_run(&mut self, side: Side, bytes: usize, extent: fn(usize, usize) -> usize) -> usize {
        let mut run_bytes = self.widths[side as usize];
        for &place in &self.orders[side as usize] {
            let cut = &mut self.cuts[place];
            if cut.extent > 1 || cut.axis.stride_bytes(side).unsigned_abs() != run_bytes {
                break;
            }
            cut.extent = extent(cut.axis.len, bytes / run_bytes);
            run_bytes *= cut.axis.len;
            if !cut.is_whole() {
                break;
            }
        }
        run_bytes
    }

    /// Moves tiles to start on a line of the buffer whose first element is at `first`, where one
    /// offset does that for all their runs. In the destination every other run is enough, since it
    /// then needs no tail. If both buffers take the same axis, the later call wins.
    fn align(&mut self, side: Side, first: usize) {
        let grain_bytes = if side == Side::Source { LINE_BYTES } else { LINE_BYTES / 2 };
        let cuts = &mut self.cuts;
        let mut order = self.orders[side as usize].iter().skip_while(|&&at| cuts[at].is_whole());
        let Some(&place) = order.next() else { return };
        let (cut, stride_bytes) = (cuts[place], cuts[place].axis.stride_bytes(side));
        let is_lines = |bytes: isize| bytes % LINE_BYTES as isize == 0;
        // Where two tiles meet, if one starts at the first index. In reverse, that is where it ends.
        let edge = first.cast_signed().wrapping_sub(stride_bytes.min(0));
        if stride_bytes != 0
            && cut.axis.len >= tuning::MANY_TILES * cut.extent
            && is_lines(stride_bytes * cut.extent as isize)
            && order.all(|&other| cuts[other].axis.stride_bytes(side) % grain_bytes as isize == 0)
        {
            let aligns =
                |&early: &usize| is_lines(edge.wrapping_sub(early as isize * stride_bytes));
            cuts[place].early = (0..cut.extent.min(LINE_BYTES)).find(aligns).unwrap_or(cut.early);
        }
    }

    /// The tile that these extents make.
    fn tile(&self) -> Tile {
        let mut tile = Tile::element(self.widths);
        for cut in self.cuts.iter().filter(|cut| cut.extent > 1) {
            let axis = Axis { len: cut.extent, ..cut.axis };
            if cut.is_channel {
                tile.channel_axis = Some(tile.axes.len());
                tile.axes.push(axis);
            } else {
                tile.push(axis);
            }
        }
        tile
    }
}

/// The extent along an axis that has about `wanted_bytes`, at `index_bytes` for each index, and
/// leaves tiles overlapping the least.
fn even_extent(len: usize, index_bytes: usize, wanted_bytes: usize) -> usize {
    let wanted = wanted_bytes.div_ceil(index_bytes);
    // A power of two makes whole micro-tiles, and often whole lines.
    let round = len.min(1 << (wanted + wanted / 2).ilog2());
    if len >= tuning::MANY_TILES * round {
        return round;
    }
    let work = |&extent: &usize| {
        len.div_ceil(extent) * (extent * index_bytes).next_multiple_of(LANE_BYTES)
    };
    let tiles = (len + wanted / 2) / wanted;
    [round, len.div_ceil(tiles.max(1))].into_iter().min_by_key(work).unwrap_or(round)
}

/// The extent that cuts an axis into the fewest equal tiles of up to `most` indices.
fn equal_extent(len: usize, most: usize) -> usize {
    len.div_ceil(len.div_ceil(most))
}
