//! Streaming long rows of pixels, or their planes, straight from the shuffles that make them.
//!
//! Memory must be given whole lines, but each plane of the destination starts somewhere else in a
//! line. So each plane is made by itself, from the first pixel that starts a line of it. The planes
//! take turns at a burst each, and so the source is still read only once from memory. A row's two
//! halves take turns too, since memory serves two runs a tenth faster than one:
//!
//! ```text
//!  plane 0    ......|  0  |  4  |  2  |  6  |...       the bursts, in their order
//!  plane 1    ...|  1  |  5  |  3  |  7  |......
//! ```
//!
//! The few elements before and after those are moved one by one. A destination whose channels are
//! interleaved is one plane.

use std::iter;

use arrayvec::ArrayVec;

use super::elementwise::Moves;
use super::settings::Settings;
use super::tile::{Axes, Offset, Tile, indices};
use super::tiling::Tiling;
use super::turn::{FixedGroup, LaneGroup, Pattern, Repeat, Turn};
use super::walk::{TileGroup, Walk};
use super::workspace::Workspace;
use crate::axis::Axis;
use crate::cpu::runner::Runner;
use crate::cpu::tuning::{BURST_LINES, MOST_PLANES, PIXEL_LEAD_BYTES};
use crate::cpu::vector::{
    LANE_BYTES, LINE_BYTES, LINE_LANES, Vector, VectorJob, can_shuffle, step, unrolled,
};
use crate::form::Form;

/// The tiles of a streamed form whose destination starts at `dst`, if it is such rows. A tile is
/// one pixel, and the first loop is along a row.
pub(super) fn tiling(form: &Form, settings: Settings, lanes: usize, dst: usize) -> Option<Tiling> {
    if !can_shuffle(lanes) || form.element_bytes > LANE_BYTES / 2 {
        return None;
    }
    let tiling = Tiling::of_pixels(form, 2 * settings.panel_bytes)?;
    let (row, (.., planes)) = (tiling.cuts[0].axis, one_plane(&tiling)?);
    // Some pixel of every row and plane must start on a lane.
    let grain_bytes = LANE_BYTES.min(1 << row.dst_stride_bytes.trailing_zeros());
    let others = tiling.cuts[1..].iter().map(|cut| &cut.axis).chain(&planes);
    let low_bits = others.fold(dst, |bits, axis| bits | axis.dst_stride_bytes as usize);
    let suits = low_bits.is_multiple_of(grain_bytes)
        && row.src_stride_bytes > 0
        && indices(&planes) <= MOST_PLANES;
    suits.then_some(tiling)
}

/// The fewest pixels of one plane that make a pattern, as a tile whose last axis is along the row.
/// They come with that pattern, and with the axes that step between planes.
fn one_plane(tiling: &Tiling) -> Option<(Tile, Pattern, Axes)> {
    let (mut pixel, row) = (tiling.tile.clone(), tiling.cuts[0].axis);
    let channels = pixel.axes.partition_point(|axis| axis.dst_stride_bytes < row.dst_stride_bytes);
    let planes = pixel.axes.drain(channels..).collect();
    let (tile, pattern) = (0..=LANE_BYTES.ilog2()).find_map(|power| {
        let mut tile = pixel.clone();
        tile.axes.push(Axis { len: 1 << power, ..row });
        Pattern::whole(&tile).map(|pattern| (tile, pattern))
    })?;
    Some((tile, pattern, planes))
}

/// The *steps* in a burst, for a pattern of this many lanes. A step is four repeats of the pattern,
/// which make whole lines.
const fn burst_steps(pattern_lanes: usize) -> usize {
    BURST_LINES / pattern_lanes
}

/// One thread's tables.
pub(super) struct Pixels<'a> {
    /// The pixels of the pattern, in one plane.
    tile: Tile,
    group: LaneGroup<'a>,
    planes: &'a [Offset],
    /// From a burst's first pixel to the lines that are prefetched with it.
    ahead: &'a [isize],
}

impl<'a> Pixels<'a> {
    /// For a [`tiling`]. Nothing if memory has run out.
    pub(super) fn new(tiling: &Tiling, workspace: &mut Workspace<'a>) -> Option<Self> {
        let (tile, pattern, planes) = one_plane(tiling)?;
        let mut burst = tile.clone();
        burst.axes.last_mut()?.len *= LINE_LANES * burst_steps(tile.bytes() / LANE_BYTES);
        let runs = burst.src_runs(LINE_BYTES);
        let (mut lines, len) = (burst.between(&runs), runs.bytes.div_ceil(LINE_BYTES));
        lines.push(Axis { len, src_stride_bytes: LINE_BYTES as isize, dst_stride_bytes: 0 });
        let ahead = workspace.src_offsets(&lines, (PIXEL_LEAD_BYTES / runs.count) as isize)?;
        let (group, planes) = (pattern.group(workspace)?, workspace.offsets(&planes, 1)?);
        Some(Pixels { tile, group, planes, ahead })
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
        let (step_pixels, repeat_bytes) =
            (LINE_LANES * row.len, row.src_stride_bytes * row.signed_len());
        let rows = walks.flat_map(|mut walk| iter::from_fn(move || walk.next_group(usize::MAX)));
        for TileGroup { tiles: pixels, ends: [first, _] } in rows {
            // Every plane has this many steps, wherever in a line it starts.
            let steps = pixels.saturating_sub(step_pixels - 1) / step_pixels;
            let steps = if steps < BURST_LINES { 0 } else { steps };
            let (src, dst) = (src.wrapping_offset(first.src), dst.wrapping_offset(first.dst));
            let mut firsts = ArrayVec::new();
            for plane in self.planes {
                let skew = |&pixel: &usize| {
                    dst.wrapping_offset(plane.along(&row, pixel).dst).addr() % LINE_BYTES
                };
                let head = (0..step_pixels.min(pixels)).min_by_key(skew).unwrap_or(0);
                firsts.push(plane.along(&row, head));
                for left in [0..head, head + steps * step_pixels..pixels] {
                    end.axes[row_place].len = left.len();
                    let at = plane.along(&row, left.start);
                    let (src, dst) = (src.wrapping_offset(at.src), dst.wrapping_offset(at.dst));
                    // SAFETY: these are some of the row's pixels, in one plane.
                    unsafe { Turn::Moves(Moves::new(&end)).run(level, src, dst) };
                }
            }
            level.run(Job { pixels: self, src, dst, repeat_bytes, steps, firsts });
        }
        level.fence();
    }
}

/// Streams some steps of each plane: none, or at least a burst. Only [`Pixels::run`] makes one, so
/// they are this thread's, and start on a line, or at least on a lane if a pixel is wider than that.
struct Job<'a> {
    pixels: &'a Pixels<'a>,
    src: *const u8,
    dst: *mut u8,
    /// From one repeat of the pattern to the next, in the source.
    repeat_bytes: isize,
    steps: usize,
    /// Where each plane's first step is.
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
        let Job { pixels: &Pixels { ahead, .. }, src, dst, repeat_bytes, steps, firsts } = self;
        let (burst, bursts) = (burst_steps(STORES), steps.div_ceil(burst_steps(STORES)));
        for turn in 0..bursts {
            // The last burst overlaps the one before.
            let start = ((turn / 2 + turn % 2 * bursts.div_ceil(2)) * burst).min(steps - burst);
            let src = src.wrapping_offset((start * LINE_LANES) as isize * repeat_bytes);
            let dst = dst.wrapping_add(start * STORES * LINE_BYTES);
            for &line in ahead {
                V::prefetch(src.wrapping_offset(line));
            }
            for first in &firsts {
                let (mut from, to) =
                    (src.wrapping_offset(first.src), dst.wrapping_offset(first.dst));
                for vector in 0..burst * LINE_LANES / V::LANES {
                    // SAFETY: these are the burst's repeats. The lanes of each follow those of the
                    // one before, from an aligned start, and `Pixels::run` ends with a fence.
                    unsafe {
                        let vectors = group.shuffle::<V>(from, |lane| lane as isize * repeat_bytes);
                        stream_in_order(vectors, to.add(vector * STORES * V::BYTES));
                    }
                    from = step(from, V::LANES as isize * repeat_bytes);
                }
            }
        }
    }
}

/// Streams the first lane of each vector, then the second of each, and so on.
///
/// # Safety
///
/// That much is writable at `to`, which is aligned to a lane, or to a vector if there is only one.
/// A fence follows.
#[inline(always)]
unsafe fn stream_in_order<V: Vector, const N: usize>(vectors: [V; N], to: *mut u8) {
    // SAFETY: these are those bytes.
    unsafe {
        if N == 1 {
            return vectors[0].stream(to);
        }
        unrolled!(lane in 0..V::LANES, {
            for (index, vector) in vectors.into_iter().enumerate() {
                let mut copy = [0; LANE_BYTES];
                vector.store_lane(lane, copy.as_mut_ptr());
                V::stream_lane(copy.as_ptr(), to.add((lane * N + index) * LANE_BYTES));
            }
        });
    }
}
