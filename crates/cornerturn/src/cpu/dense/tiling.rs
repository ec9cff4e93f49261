//! Choosing the shape of a tile, and the order in which tiles are visited.
//!
//! A tile takes the destination's densest axes until it has a few lines of each destination run,
//! and the source's densest until it has a line of each source run. It is small, so that it is
//! turned within the first-level cache, and so that memory is never left idle for long. Only a
//! [split turn](super::split) has large tiles.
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

use super::fan_out::SPAN_BYTES;
use super::settings::Settings;
use super::tile::{MOST_AXES, MOST_CUTS, Places, Runs, Tile, src_order, src_rank};
use crate::axis::{Axis, sort_by_dst_stride};
use crate::cpu::tuning::{self, BURST_BYTES, Maker};
use crate::cpu::vector::{LANE_BYTES, LINE_BYTES};
use crate::form::Form;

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

    /// Whether the source is so short along it that, as the first loop, its tiles are one group.
    pub(super) fn is_prefetched_whole(&self) -> bool {
        let stride_bytes = self.axis.src_stride_bytes.unsigned_abs();
        stride_bytes.saturating_mul(self.axis.len) <= tuning::PREFETCH_WHOLE_RUN_BYTES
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
    /// The places in `cuts`, with the source's densest first.
    src_order: Places,
}

impl Tiling {
    /// Cuts up a form whose first element is at these addresses. Only an array that is streamed
    /// has panels. In the cache, tiles follow the destination.
    pub(super) fn new(form: &Form, settings: Settings, [src, dst]: [usize; 2]) -> Tiling {
        let Settings { stream, panel_bytes, .. } = settings;
        let mut cuts = Cuts::of(form);
        cuts.grow(settings.least_tile(form, cuts.widths));
        cuts.limit();
        if stream {
            cuts.join_short_runs(panel_bytes);
        }
        cuts.align_src(src);
        cuts.align_dst(dst);
        Tiling::of(cuts, settings)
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
        let dst_run_bytes = cuts.cover_burst();
        let src_run_bytes = cuts.cover_at_most(most_src_bytes);
        let axes = cuts.cuts.iter().filter(|cut| cut.extent > 1).count();
        if axes > MOST_AXES || !settings.splits(form, [src_run_bytes, dst_run_bytes]) {
            return None;
        }
        cuts.align_dst(dst);
        Some(Tiling::of(cuts, settings))
    }

    fn of(mut cuts: Cuts, Settings { stream, maker, panel_bytes, .. }: Settings) -> Tiling {
        let mut tiling = Tiling { slots: 1, tile: cuts.tile(), cuts: ArrayVec::new() };
        if stream {
            tiling.follow_source(&mut cuts, panel_bytes, tuning::most_tails(maker));
        }
        tiling.cuts.extend(cuts.cuts.into_iter().filter(|cut| !cut.is_whole()));
        tiling
    }

    /// Whether tiles follow each other forwards through a few long runs of both buffers, and start
    /// on a lane of the destination at `dst`. Those at the ends of a run need not.
    pub(super) fn is_sequential(&self, dst: usize, least_run_bytes: usize) -> bool {
        let Some((cut, outer)) = self.cuts.split_first() else { return false };
        let Axis { len, src_stride_bytes, dst_stride_bytes } = cut.axis;
        let carries_on = |runs: Runs, stride_bytes: isize| {
            runs.count <= tuning::MOST_SEQUENCES
                && runs.start.unsigned_abs() < LINE_BYTES
                && stride_bytes.checked_mul(cut.extent as isize) == Some(runs.bytes as isize)
                && stride_bytes as usize * len >= least_run_bytes
        };
        let dst_runs = self.tile.dst_runs();
        let steps = outer.iter().map(|cut| cut.axis.dst_stride_bytes as usize);
        let second_tile = dst.wrapping_add(cut.start(1) * dst_stride_bytes as usize);
        steps.chain([second_tile, dst_runs.bytes]).all(|bytes| bytes.is_multiple_of(LANE_BYTES))
            && carries_on(self.tile.src_runs(0), src_stride_bytes)
            && carries_on(dst_runs, dst_stride_bytes)
    }

    /// Whether to [fan out](super::fan_out): the processor gains by it, and the tiles go forwards
    /// through at most so many long runs of the source. Within a span, their order does not matter.
    pub(super) fn suits_fanning_out(&self, maker: Maker, most_runs: usize) -> bool {
        if maker != Maker::Intel {
            return false;
        }
        // All that the loops so far cover.
        let mut covered = self.tile.clone();
        for (place, cut) in self.cuts.iter().enumerate() {
            let is_forwards = (cut.axis.src_stride_bytes < 0) == cut.is_backwards;
            let stays_in_order = (is_forwards && covered.src_runs(LINE_BYTES).count <= most_runs)
                || (place == 0 && cut.is_prefetched_whole());
            let src_stride_bytes = cut.axis.src_stride_bytes.saturating_mul(cut.extent as isize);
            let steps = Axis { len: cut.tiles(), src_stride_bytes, ..cut.axis };
            if cut.panels > 1 || covered.axes.try_push(steps).is_err() {
                return false;
            }
            let runs = covered.src_runs(LINE_BYTES);
            if covered.bytes() > SPAN_BYTES && !(stays_in_order && runs.count <= most_runs) {
                return false;
            } else if runs.bytes >= tuning::FAN_OUT_FROM_BYTES {
                return true;
            }
        }
        false
    }

    /// Takes the source's densest axes as the innermost loops, until they span a panel. Each that
    /// it takes is left whole in `all`.
    fn follow_source(&mut self, all: &mut Cuts, panel_bytes: usize, most_tails: usize) {
        let (mut src_run_bytes, runs) = (all.widths[0], self.tile.dst_runs().count);
        for &place in &all.src_order {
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
        Cuts { widths, cuts: axes.iter().map(cut).collect(), src_order: src_order(&axes) }
    }

    /// Grows the tile until both buffers have their shortest runs, and then until it is large
    /// enough to outweigh the cost of starting on it.
    fn grow(&mut self, least: tuning::LeastTile) {
        let dst_order: Places = (0..self.cuts.len()).collect();
        let src_order = self.src_order.clone();
        let (mut dst_bytes, mut src_bytes) = (least.dst_run_bytes, least.src_run_bytes);
        loop {
            let is_all = self.cover(&dst_order, self.widths[1], dst_bytes)
                | self.cover(&src_order, self.widths[0], src_bytes);
            // Long runs gain nothing by being doubled, so a tile of those may fall a little short.
            let spared_bytes =
                if src_bytes >= tuning::LONG_RUN_BYTES { least.bytes / 4 } else { 0 };
            if is_all || self.tile_bytes() + spared_bytes >= least.bytes {
                return;
            } else if src_bytes < dst_bytes {
                src_bytes *= 2;
            } else {
                dst_bytes *= 2;
            }
        }
    }

    /// Halves the longest sides of a tile that short axes have made too large.
    fn limit(&mut self) {
        while self.tile_bytes() > tuning::MOST_TILE_BYTES
            && let Some(longest) = self.cuts.iter_mut().max_by_key(|cut| cut.extent)
        {
            longest.extent = longest.extent.div_ceil(2);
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

    /// Takes in about the first `bytes` of one buffer, whose axes have this order and whose
    /// elements have this width. Returns whether that is all of it.
    fn cover(&mut self, order: &[usize], element_bytes: usize, bytes: usize) -> bool {
        let mut covered_bytes = element_bytes;
        for &place in order {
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

    /// Takes in the destination's first burst, or as much of it as whole indices make. Returns the
    /// bytes along the axes that it reaches, from end to end.
    fn cover_burst(&mut self) -> usize {
        let mut run_bytes = self.widths[1];
        for cut in &mut self.cuts {
            if cut.axis.dst_stride_bytes != run_bytes as isize {
                break;
            }
            cut.extent = cut.axis.len.min(BURST_BYTES / run_bytes);
            run_bytes *= cut.axis.len;
            if !cut.is_whole() {
                break;
            }
        }
        run_bytes
    }

    /// The same for up to so many `bytes` of the source's first run, which is cut into equal parts.
    /// It stops at an axis that the tile already has.
    fn cover_at_most(&mut self, bytes: usize) -> usize {
        let mut run_bytes = self.widths[0];
        for &place in &self.src_order {
            let cut = &mut self.cuts[place];
            let Axis { len, src_stride_bytes, .. } = cut.axis;
            if cut.extent > 1 || src_stride_bytes.unsigned_abs() != run_bytes {
                break;
            }
            cut.extent = len.div_ceil(len.div_ceil(bytes / run_bytes));
            run_bytes *= len;
            if !cut.is_whole() {
                break;
            }
        }
        run_bytes
    }

    /// Moves tiles to start on a line of the source, where one offset does that for all their runs.
    fn align_src(&mut self, src: usize) {
        align(&mut self.cuts, self.src_order.iter().copied(), (src, LINE_BYTES), |axis| {
            axis.src_stride_bytes
        });
    }

    /// The same for the destination, which wins if both take the same axis. Every other run is
    /// enough there, since it then needs no tail.
    fn align_dst(&mut self, dst: usize) {
        let dst_order = 0..self.cuts.len();
        align(&mut self.cuts, dst_order, (dst, LINE_BYTES / 2), |axis| axis.dst_stride_bytes);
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

/// Sets `early` for the axis that ends a tile's runs in one buffer, if the distances between runs
/// are multiples of a grain.
fn align(
    cuts: &mut [Cut],
    order: impl Iterator<Item = usize> + Clone,
    (first, grain_bytes): (usize, usize),
    stride: impl Fn(&Axis) -> isize,
) {
    let mut order = order.skip_while(|&place| cuts[place].is_whole());
    let Some(place) = order.next() else { return };
    let (cut, stride_bytes) = (cuts[place], stride(&cuts[place].axis));
    let is_lines = |bytes: isize| bytes % LINE_BYTES as isize == 0;
    // Where two tiles meet, if one starts at the first index. In reverse, that is where it ends.
    let edge = first.cast_signed().wrapping_sub(stride_bytes.min(0));
    if stride_bytes != 0
        && cut.axis.len >= tuning::MANY_TILES * cut.extent
        && is_lines(stride_bytes * cut.extent as isize)
        && order.all(|other| stride(&cuts[other].axis) % grain_bytes as isize == 0)
    {
        let aligns = |&early: &usize| is_lines(edge.wrapping_sub(early as isize * stride_bytes));
        cuts[place].early = (0..cut.extent.min(LINE_BYTES)).find(aligns).unwrap_or(cut.early);
    }
}
