//! Streaming long rows of pixels, or their planes, straight from the shuffles that make them.
//!
//! Memory must be given whole lines, but each plane of the destination may start somewhere else in a
//! line. So each plane is made by itself, from the pixel that starts nearest to a line of it. The
//! planes alternate at a burst each, and so the source is still read only once from memory. A very
//! long row's two halves alternate too, since memory serves two runs a tenth faster than one:
//!
//! ```text
//!  plane 0    ......|  0  |  4  |  2  |  6  |...       the bursts, in their order
//!  plane 1    ...|  1  |  5  |  3  |  7  |......
//! ```
//!
//! The few elements before and after those are moved one by one. Planes that do start alike are
//! made together, from the same loads. A destination whose channels are interleaved is one plane.

use std::iter;
use std::ops::Range;

use arrayvec::ArrayVec;

use super::elementwise::Moves;
use super::settings::Settings;
use super::tile::{Axes, Offset, Tile, indices};
use super::tiling::Tiling;
use super::turn::{FixedGroup, LaneGroup, Pattern, Repeat, Turn};
use super::walk::{TileGroup, Walk};
use super::workspace::Workspace;
use crate::axis::Axis;
use crate::cpu::copier::prefetch_next;
use crate::cpu::runner::Runner;
use crate::cpu::tuning::{BURST_LINES, MOST_PLANES, PIXEL_HALVES_FROM_BYTES, PREFETCH_LEAD_BYTES};
use crate::cpu::vector::{
    Cache, LANE_BYTES, LINE_BYTES, LINE_LANES, Vector, VectorJob, can_shuffle, line_vectors, step,
    unrolled,
};
use crate::form::Form;

/// The tiles of a streamed form whose destination starts at `dst`, if it is such rows. A tile is
/// one pixel, and the first loop is along a row.
pub(super) fn tiling(form: &Form, settings: Settings, lanes: usize, dst: usize) -> Option<Tiling> {
    if !can_shuffle(lanes) || form.element_bytes > LANE_BYTES / 2 {
        return None;
    }
    let tiling = Tiling::of_pixels(form, settings.panel_bytes)?;
    let (row, PixelPattern { planes, .. }) = (tiling.cuts[0].axis, PixelPattern::of(&tiling)?);
    // Some pixel of every row and plane must start on a lane.
    let grain_bytes = LANE_BYTES.min(1 << row.dst_stride_bytes.trailing_zeros());
    let others = tiling.cuts[1..].iter().map(|cut| &cut.axis).chain(&planes);
    let low_bits = others.fold(dst, |bits, axis| bits | axis.dst_stride_bytes as usize);
    // The two ends of a row are moved one by one in each plane, so more planes need longer rows.
    let most_planes = row.len * row.dst_stride_bytes as usize / settings.panel_bytes;
    let suits =
        low_bits.is_multiple_of(grain_bytes) && indices(&planes) <= most_planes.min(MOST_PLANES);
    suits.then_some(tiling)
}

/// The fewest pixels that make a pattern.
struct PixelPattern {
    /// Those pixels in one plane. Its last axis is along the row.
    tile: Tile,
    pattern: Pattern,
    /// The axes that step between planes.
    planes: Axes,
    /// Whether the pattern has a lane of every plane, and not lanes of one.
    has_all_planes: bool,
}

impl PixelPattern {
    fn of(tiling: &Tiling) -> Option<PixelPattern> {
        let (mut tile, row) = (tiling.tile.clone(), tiling.cuts[0].axis);
        let channels =
            tile.axes.partition_point(|axis| axis.dst_stride_bytes < row.dst_stride_bytes);
        let planes: Axes = tile.axes.drain(channels..).collect();
        tile.axes.push(row);
        let one_plane = (0..=LANE_BYTES.ilog2()).find_map(|power| {
            tile.axes[channels].len = 1 << power;
            Pattern::whole(&tile, Axis::ABSENT)
        })?;
        // Planes share their loads if they are neighbours in the source, and whole lines apart in
        // the destination.
        let start_alike = |axis: &&Axis| {
            (planes.len(), tile.bytes()) == (1, LANE_BYTES)
                && axis.src_stride_bytes.unsigned_abs() == tile.element_bytes
                && axis.dst_stride_bytes % LINE_BYTES as isize == 0
        };
        let all = planes.first().filter(start_alike).and_then(|&axis| Pattern::whole(&tile, axis));
        Some(PixelPattern {
            has_all_planes: all.is_some(),
            pattern: all.unwrap_or(one_plane),
            tile,
            planes,
        })
    }
}

/// One thread's tables. A *quad* is four repeats of the pattern, which make whole lines.
pub(super) struct Pixels<'a> {
    /// The pixels of the pattern, in one plane.
    tile: Tile,
    group: LaneGroup<'a>,
    planes: &'a [Offset],
    has_all_planes: bool,
    /// From a quad's first pixel to the lines that are prefetched with it.
    ahead: &'a [isize],
}

impl<'a> Pixels<'a> {
    /// For a [`tiling`]. Nothing if memory has run out.
    pub(super) fn new(tiling: &Tiling, workspace: &mut Workspace<'a>) -> Option<Self> {
        let PixelPattern { tile, pattern, planes, has_all_planes } = PixelPattern::of(tiling)?;
        let mut quad = tile.clone();
        quad.axes.last_mut()?.len *= LINE_LANES;
        let runs = quad.src_runs(LINE_BYTES);
        let (mut lines, len) = (quad.between(&runs), runs.bytes.div_ceil(LINE_BYTES));
        lines.push(Axis { len, src_stride_bytes: LINE_BYTES as isize, dst_stride_bytes: 0 });
        let lead_bytes = (PREFETCH_LEAD_BYTES / runs.count) as isize;
        let ahead = workspace.src_offsets(&lines, runs.start + lead_bytes)?;
        let (group, planes) = (pattern.group(workspace)?, workspace.offsets(&planes, 1)?);
        Some(Pixels { tile, group, planes, has_all_planes, ahead })
    }

    /// Moves the pixels of these walks.
    ///
    /// # Safety
    ///
    /// They are tiles of the array whose first element is at `src` and `dst`, and are this thread's
    /// alone. The [`tiling`] was chosen for that address and this level.
    pub(super) unsafe fn run<'b>(
        &self,
        level: impl Runner,
        (src, dst): (*const u8, *mut u8),
        walks: impl Iterator<Item = Walk<'b>>,
    ) {
        let (mut end, row_place) = (self.tile.clone(), self.tile.axes.len() - 1);
        let row = self.tile.axes[row_place];
        let (quad_pixels, repeat_bytes) =
            (LINE_LANES * row.len, row.src_stride_bytes * row.signed_len());
        let rows = walks.flat_map(|mut walk| iter::from_fn(move || walk.next_group(usize::MAX)));
        for TileGroup { tiles: pixels, ends: [first, _] } in rows {
            let (src, dst) = (src.wrapping_offset(first.src), dst.wrapping_offset(first.dst));
            let to = |plane: Offset, pixel| dst.wrapping_offset(plane.along(&row, pixel).dst);
            let head = |&plane| {
                let skew = |&pixel: &usize| to(plane, pixel).addr() % LINE_BYTES;
                (plane, (0..quad_pixels.min(pixels)).min_by_key(skew).unwrap_or(0))
            };
            let heads: ArrayVec<_, MOST_PLANES> = self.planes.iter().map(head).collect();
            let quads = heads.iter().map(|(_, head)| (pixels - head) / quad_pixels).min();
            let quads = quads.filter(|&quads| quads >= BURST_LINES).unwrap_or(0);
            let ends = heads.iter().flat_map(|&(plane, head)| {
                [(plane, 0..head), (plane, head + quads * quad_pixels..pixels)]
            });
            // The ends are stored last, by when their lines have been fetched.
            for (plane, left) in ends.clone() {
                level.run(Fetch(to(plane, left.start).cast_const()..to(plane, left.end)));
            }
            let made = if self.has_all_planes { &heads[..1] } else { &heads };
            let firsts = made.iter().map(|&(plane, head)| plane.along(&row, head)).collect();
            level.run(Job { pixels: self, src, dst, repeat_bytes, quads, firsts });
            for (plane, left) in ends {
                end.axes[row_place].len = left.len();
                let src = src.wrapping_offset(plane.along(&row, left.start).src);
                // SAFETY: these are some of the row's pixels, in one plane.
                unsafe { Turn::Moves(Moves::new(&end)).run(level, src, to(plane, left.start)) };
            }
        }
        level.fence();
    }
}

/// Prefetches the lines of a run.
struct Fetch(Range<*const u8>);

impl VectorJob for Fetch {
    #[inline(always)]
    fn run<V: Vector>(mut self) {
        while prefetch_next::<V>(&mut self.0, Cache::First) {}
    }
}

/// Streams some quads of each plane: none, or at least a burst. Only [`Pixels::run`] makes one, so
/// they are this thread's, and start on a line, or at least on a lane if a pixel is wider than one.
struct Job<'a> {
    pixels: &'a Pixels<'a>,
    src: *const u8,
    dst: *mut u8,
    /// From one repeat of the pattern to the next, in the source.
    repeat_bytes: isize,
    quads: usize,
    /// Where the first quad is, for each plane that is made by itself.
    firsts: ArrayVec<Offset, MOST_PLANES>,
}

impl VectorJob for Job<'_> {
    #[inline(always)]
    fn run<V: Vector>(self) {
        // SAFETY: the group is for this job's pattern, whose loads keep within its source runs.
        unsafe { self.pixels.group.repeat::<V>(self) }
    }
}

impl Repeat for Job<'_> {
    #[inline(always)]
    unsafe fn repeat<V: Vector, const STORES: usize>(self, group: FixedGroup<STORES>) {
        // SAFETY: the group has a lane of each of its planes, or else has only one plane.
        unsafe {
            if STORES == 1 || self.pixels.has_all_planes {
                self.stream::<V, STORES, 1>(group);
            } else {
                self.stream::<V, STORES, STORES>(group);
            }
        }
    }
}

impl Job<'_> {
    /// # Safety
    ///
    /// The group is this job's, and has `PLANE_LANES` lanes of a plane.
    #[inline(always)]
    unsafe fn stream<V: Vector, const STORES: usize, const PLANE_LANES: usize>(
        self,
        group: FixedGroup<STORES>,
    ) {
        let Job { pixels: &Pixels { ahead, .. }, src, dst, repeat_bytes, quads, firsts } = self;
        const { assert!(PLANE_LANES <= BURST_LINES, "a burst has at least one quad") };
        let burst_quads = BURST_LINES / PLANE_LANES;
        let bursts = quads.div_ceil(burst_quads);
        let has_halves = quads * PLANE_LANES * LINE_BYTES >= PIXEL_HALVES_FROM_BYTES;
        for nth in 0..bursts {
            let index = if has_halves { nth / 2 + nth % 2 * bursts.div_ceil(2) } else { nth };
            // The last burst overlaps the one before. A reversed row's bursts follow the source.
            let start = (index * burst_quads).min(quads - burst_quads);
            let start = if repeat_bytes < 0 { quads - burst_quads - start } else { start };
            let src = src.wrapping_offset((start * LINE_LANES) as isize * repeat_bytes);
            let dst = dst.wrapping_add(start * PLANE_LANES * LINE_BYTES);
            for first in &firsts {
                let (mut from, to) =
                    (src.wrapping_offset(first.src), dst.wrapping_offset(first.dst));
                for quad in 0..burst_quads {
                    let to = to.wrapping_add(quad * PLANE_LANES * LINE_BYTES);
                    for &line in ahead {
                        V::prefetch(from.wrapping_offset(line), Cache::First);
                    }
                    let mut parts = [[V::splat_lane(&[0; _]); STORES]; LINE_LANES];
                    // SAFETY: these are the quad's repeats. In each plane, the lanes of each follow
                    // those of the one before, from an aligned start. `Pixels::run` ends with a fence.
                    unsafe {
                        unrolled!(part in 0..LINE_LANES / V::LANES, {
                            parts[part] = group.shuffle(from, |lane| lane as isize * repeat_bytes);
                            from = step(from, V::LANES as isize * repeat_bytes);
                        });
                        let parts = &parts[..LINE_LANES / V::LANES];
                        match PLANE_LANES {
                            1 => stream_planes(parts, to, group.stores),
                            _ => stream_in_order(parts, to),
                        }
                    }
                }
            }
        }
    }
}

/// Streams the first vector of each part as a line at the first offset, and so on.
///
/// # Safety
///
/// Those are writable lines. A fence follows.
#[inline(always)]
unsafe fn stream_planes<V: Vector, const N: usize>(
    parts: &[[V; N]],
    to: *mut u8,
    offsets: [isize; N],
) {
    for (plane, offset) in offsets.into_iter().enumerate() {
        debug_assert!(to.wrapping_offset(offset).addr().is_multiple_of(LINE_BYTES));
        for (vectors, at) in parts.iter().zip(line_vectors::<V>()) {
            // SAFETY: this is a vector of one of those lines.
            unsafe { vectors[plane].stream(to.offset(offset).add(at)) };
        }
    }
}

/// Streams, part after part, the first lane of each vector, then the second of each, and so on.
///
/// # Safety
///
/// That much is writable at `to`, which is aligned to a lane. A fence follows.
#[inline(always)]
unsafe fn stream_in_order<V: Vector, const N: usize>(parts: &[[V; N]], to: *mut u8) {
    debug_assert!(to.addr().is_multiple_of(LANE_BYTES));
    unrolled!(repeat in 0..LINE_LANES, {
        for (index, vector) in parts[repeat / V::LANES].into_iter().enumerate() {
            let mut copy = [0; LANE_BYTES];
            // SAFETY: this is a lane of those bytes.
            unsafe {
                vector.store_lane(repeat % V::LANES, copy.as_mut_ptr());
                V::stream_lane(copy.as_ptr(), to.add((repeat * N + index) * LANE_BYTES));
            }
        }
    });
}
