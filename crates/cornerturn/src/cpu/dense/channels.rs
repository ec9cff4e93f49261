//! The kernel for two to four channels beyond the cache: from the registers straight to memory.
//!
//! One buffer has the channels interleaved, and the other has a row for each. Any 16 bytes of the
//! destination come from `K` lanes of the source, so each is `K` shuffles, merged:
//!
//! ```text
//!  x0 y0 z0 x1   shuffle   x0 x1 .. ..     or
//!  y1 z1 x2 y2     -->     .. .. x2 ..    -->    x0 x1 x2 x3
//!  z2 x3 y3 z3             .. .. .. x3
//! ```
//!
//! The pattern repeats with each *period*, which is a line's worth of each channel. The shuffles
//! are worked out byte by byte for the destination's own lines, so they serve any alignment.

use std::array::from_fn;

use super::elementwise;
use crate::axis::Axis;
use crate::cpu::matrix::Matrix;
use crate::cpu::runner::Runner;
use crate::cpu::threads::Part;
use crate::cpu::tuning::{CHANNEL_BURST_LINES, CHANNEL_LEAD_BYTES, CHANNEL_WAYS};
use crate::cpu::valid::Valid;
use crate::cpu::vector::{LANE_BYTES, LINE_BYTES, LINE_LANES, NO_BYTE, Vector, VectorJob};

/// Which side of a matrix is its channels, and how many they are.
#[derive(Clone, Copy)]
pub(super) enum Channels {
    /// The columns, which the source interleaves.
    Split(usize),
    /// The rows, which the destination does.
    Merged(usize),
}

impl Channels {
    /// For a matrix that this kernel can serve.
    pub(super) fn find(element_bytes: usize, rows: Axis, cols: Axis) -> Option<Channels> {
        let interleaved = |side: Axis, pitch_bytes: isize| {
            (2..=4).contains(&side.len) && pitch_bytes == (side.len * element_bytes) as isize
        };
        if !matches!(element_bytes, 1 | 2 | 4 | 8)
            || cols.src_stride_bytes != element_bytes as isize
            || rows.dst_stride_bytes != element_bytes as isize
        {
            None
        } else if interleaved(cols, rows.src_stride_bytes) {
            Some(Channels::Split(cols.len))
        } else {
            interleaved(rows, cols.dst_stride_bytes).then_some(Channels::Merged(rows.len))
        }
    }
}

pub(super) fn transpose(level: impl Runner, matrix: &Valid<Matrix>) {
    match Channels::find(matrix.element_bytes, matrix.rows, matrix.cols) {
        Some(Channels::Split(2)) => level.run(Periods::<2, true>(matrix)),
        Some(Channels::Split(3)) => level.run(Periods::<3, true>(matrix)),
        Some(Channels::Split(_)) => level.run(Periods::<4, true>(matrix)),
        Some(Channels::Merged(2)) => level.run(Periods::<2, false>(matrix)),
        Some(Channels::Merged(3)) => level.run(Periods::<3, false>(matrix)),
        Some(Channels::Merged(_)) => level.run(Periods::<4, false>(matrix)),
        None => elementwise::transpose(matrix),
    }
}

/// How the `K` destination lines of the first period are made.
#[repr(C, align(64))]
struct Recipe<const K: usize> {
    /// For each line, the shuffles of each of its terms.
    indices: [[[u8; LINE_BYTES]; K]; K],
    /// For each channel, where the loads that hold it begin.
    from: [*const u8; K],
    to: [*mut u8; K],
}

/// Transposes a matrix in which [`Channels::find`] found `K` channels.
struct Periods<'a, const K: usize, const SPLIT: bool>(&'a Valid<Matrix>);

impl<const K: usize, const SPLIT: bool> Periods<'_, K, SPLIT> {
    const SRC_PERIOD: usize = if SPLIT { LINE_BYTES * K } else { LINE_BYTES };
    const DST_PERIOD: usize = if SPLIT { LINE_BYTES } else { LINE_BYTES * K };

    /// How far apart in the source the lanes of a vector are loaded. Where one lane holds all that
    /// a channel gives to two, it is loaded only once.
    #[inline(always)]
    const fn lane_stride<V: Vector>() -> usize {
        match SPLIT {
            true => LANE_BYTES * K,
            false if V::LANES == 2 && K > 2 => 0,
            false => LANE_BYTES / K,
        }
    }

    /// How far into its channel's loads the first term for this byte of a line begins.
    #[inline(always)]
    const fn offset<V: Vector>(line: usize, byte: usize) -> usize {
        let (vector, lane) = (byte - byte % V::BYTES, byte % V::BYTES / LANE_BYTES);
        let first_lane = if SPLIT { vector * K } else { (line * LINE_BYTES + vector) / K };
        first_lane + lane * Self::lane_stride::<V>()
    }

    fn recipe<V: Vector>(matrix: &Matrix) -> Recipe<K> {
        let width = matrix.element_bytes;
        let run = |line| matrix.dst_at(0, if SPLIT { line } else { 0 });
        let first_byte = |line| {
            run(line).addr().wrapping_neg() % LINE_BYTES + if SPLIT { 0 } else { line * LINE_BYTES }
        };
        // A byte's channel, and its place in the source's run, less the offset of its loads.
        let source = |line: usize, byte: usize| {
            let at = first_byte(line) + byte;
            let (index, within) = (at >> width.ilog2(), at & (width - 1));
            let (channel, index) =
                if SPLIT { (line, index * K + line) } else { (index % K, index / K) };
            let place = (index * width + within) as isize;
            (channel, place - Self::offset::<V>(line, byte) as isize)
        };
        let mut starts = [isize::MAX; K];
        for line in 0..K {
            for (channel, place) in (0..LINE_BYTES).map(|byte| source(line, byte)) {
                starts[channel] = starts[channel].min(place);
            }
        }
        // Channels that are in step can share their loads.
        let record_start = |start: isize| start - start % (K * width) as isize;
        let is_whole =
            |line| first_byte(line) == first_byte(0) && first_byte(0).is_multiple_of(width);
        if SPLIT && (0..K).all(is_whole) {
            starts = starts.map(record_start);
        }
        let mut indices = [[[NO_BYTE; LINE_BYTES]; K]; K];
        for (line, terms) in indices.iter_mut().enumerate() {
            for (byte, (channel, place)) in (0..LINE_BYTES).map(|byte| (byte, source(line, byte))) {
                let loaded = (place - starts[channel]) as usize;
                debug_assert!(loaded < LANE_BYTES * if SPLIT { K } else { 1 });
                let term = if SPLIT { loaded / LANE_BYTES } else { channel };
                terms[term][byte] = (loaded % LANE_BYTES) as u8;
            }
        }
        let src_run = |channel| matrix.src_at(if SPLIT { 0 } else { channel }, 0);
        Recipe {
            indices,
            from: from_fn(|channel| src_run(channel).wrapping_offset(starts[channel])),
            to: from_fn(|line| run(line).wrapping_add(first_byte(line))),
        }
    }

    /// Writes the lines of one period. With `in_step`, a constant, all have the loads of the first.
    ///
    /// # Safety
    ///
    /// The recipe is a valid matrix's, and the period is neither its first nor one of its last two.
    #[inline(always)]
    unsafe fn write<V: Vector>(recipe: &Recipe<K>, period: usize, in_step: bool) {
        let from = recipe.from.map(|from| from.wrapping_add(period * Self::SRC_PERIOD));
        // SAFETY: such a period's loads stay within the matrix, and the recipe's lines are aligned.
        unsafe {
            let unset = V::load(recipe.indices.as_ptr().cast());
            let mut loaded = [[unset; K]; LINE_LANES];
            for line in 0..K {
                let at = if SPLIT { from[0].wrapping_add(line * LINE_BYTES) } else { from[line] };
                V::prefetch(at.wrapping_add(CHANNEL_LEAD_BYTES));
                let mut parts = [unset; LINE_LANES];
                for part in 0..LINE_BYTES / V::BYTES {
                    for term in 0..K {
                        if line == 0 || !in_step {
                            let first =
                                if SPLIT { from[line].add(term * LANE_BYTES) } else { from[term] };
                            let lanes = first.add(Self::offset::<V>(line, part * V::BYTES));
                            loaded[part][term] =
                                V::load_lanes(lanes, Self::lane_stride::<V>() as isize);
                        }
                        let indices =
                            V::load(recipe.indices[line][term].as_ptr().add(part * V::BYTES));
                        let picked = loaded[part][term].shuffle(indices);
                        parts[part] = if term == 0 { picked } else { parts[part].or(picked) };
                    }
                }
                let to = if SPLIT { recipe.to[line] } else { recipe.to[0].add(line * LINE_BYTES) };
                // A line's stores come together, so that it is not left half written.
                for (part, vector) in parts[..LINE_BYTES / V::BYTES].iter().enumerate() {
                    vector.stream(to.add(period * Self::DST_PERIOD + part * V::BYTES));
                }
            }
        }
    }

    /// The elements at these bytes of each channel.
    fn stretch(matrix: &Matrix, start_byte: usize, end_byte: usize) -> Matrix {
        let long = start_byte / matrix.element_bytes..end_byte / matrix.element_bytes;
        let (rows, cols) = if SPLIT { (long, 0..K) } else { (0..K, long) };
        matrix.part(Part { src_offset: 0, dst_offset: 0, rows, cols })
    }
}

impl<const K: usize, const SPLIT: bool> VectorJob for Periods<'_, K, SPLIT> {
    #[inline(always)]
    fn run<V: Vector>(self) {
        let matrix = self.0;
        let channel_bytes =
            matrix.element_bytes * if SPLIT { matrix.rows.len } else { matrix.cols.len };
        // A period starts up to a line late, and its loads reach less than a line beyond either
        // end. So the first period and the last two are left to the elementwise kernel.
        let end = (channel_bytes / LINE_BYTES).saturating_sub(2);
        if end <= 2 {
            return elementwise::transpose(matrix);
        }
        let recipe = Self::recipe::<V>(matrix);
        let in_step = SPLIT && recipe.from == [recipe.from[0]; K];
        let bursts = (end - 1).div_ceil(CHANNEL_BURST_LINES);
        // An odd length keeps the streams out of each other's sets of the cache.
        let way_bursts = (bursts / CHANNEL_WAYS).checked_sub(1).map_or(0, |less| less | 1);
        // SAFETY: the periods go from 1 to `end`, which leaves out the first and the last two. The
        // two stretches are parts of the valid matrix, and are written after the fence.
        unsafe {
            for turn in 0..bursts {
                let (round, way) = (turn / CHANNEL_WAYS, turn % CHANNEL_WAYS);
                let burst = if round < way_bursts { way * way_bursts + round } else { turn };
                let first = 1 + burst * CHANNEL_BURST_LINES;
                for period in first..end.min(first + CHANNEL_BURST_LINES) {
                    if in_step {
                        Self::write::<V>(&recipe, period, true)
                    } else {
                        Self::write::<V>(&recipe, period, false)
                    }
                }
            }
            V::fence();
            elementwise::transpose(&Valid::new(Self::stretch(matrix, 0, 2 * LINE_BYTES)));
            elementwise::transpose(&Valid::new(Self::stretch(
                matrix,
                end * LINE_BYTES,
                channel_bytes,
            )));
        }
    }
}

#[cfg(test)]
mod tests {
    use cornerturn_conformance::Case;

    use super::*;
    use crate::cpu::runner::{FourLanes, Supported};
    use crate::cpu::testing::{check, layout_of};
    use crate::level::Level;

    fn check_every_alignment(level: impl Runner) {
        let kinds = [1, 2, 4, 8].map(|width| [2, 3, 4].map(|channels| (width, channels)));
        for &(width, channels) in kinds.as_flattened() {
            for offset in 0..LINE_BYTES {
                // Rows of whole lines are in step, and the others drift.
                let long = 6 * LINE_BYTES / width + offset % 3;
                for (rows, cols) in [(long, channels), (channels, long)] {
                    let case = Case::matrix(rows, cols, width).at(offset / 5, offset);
                    check(&case, "channels", |src, dst| {
                        let matrix = Matrix::first_of(layout_of(&case).form(), src, dst);
                        // SAFETY: the case's buffers span its layout.
                        transpose(level, &unsafe { Valid::new(matrix) });
                    });
                }
            }
        }
    }

    #[test]
    fn every_byte_is_within_a_lane_that_is_loaded() {
        check_every_alignment(FourLanes);
        Level::ALL.iter().flat_map(|&level| Supported::new(level)).for_each(check_every_alignment);
    }
}
