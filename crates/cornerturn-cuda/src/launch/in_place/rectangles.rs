//! Planning the two passes of a large rectangle in place: `kernels/bands.cuh` and
//! `kernels/chains.cuh`.
//!
//! The scratch holds the cuts, the seams and the first slots, and after them the counters by which
//! the blocks of the band kernel wait for each other.

use std::ops::RangeInclusive;

use cornerturn::Layout;
use cornerturn::backend::in_place::{Direction, Limits, Rectangle, Segments, Sizes};

use crate::catalog::{Kernel, slice_unit};
use crate::error::Error;
use crate::hardware::{Hardware, VECTOR_BYTES, WARP};
use crate::launch::boxes::{BoxGrid, BoxSpace};
use crate::launch::operation::{Launch, Operation};
use crate::launch::params::{Params, RectangleParams};
use crate::launch::request::{Request, alignment};
use crate::module::Module;
use crate::tuning;

/// The sizes of segments and of the lag that fit `room_bytes` of scratch, counters included.
pub(super) fn sizes(matrix: Rectangle, limits: &Limits, room_bytes: usize) -> Sizes {
    // The counters take at most a 2048th of the matrix and the room is at least a 50th of it, so a
    // 32nd of the room is enough for them.
    Sizes::fit(matrix, limits, room_bytes - room_bytes / 32, 0)
}

/// The most counters that the pass over bands needs at any address: one for the tickets, one for
/// each band, and one for the boxes that are counted with the band after the last.
///
/// A band is either as long as the lag allows or fills much of a box. Its halo and the evening out
/// of its steps take off less than four fifths of that.
fn counters(sizes: &Sizes) -> usize {
    if !sizes.has_bands() {
        return 0;
    }
    let (long, short) = sizes.long_and_short();
    let by_size = tuning::LEAST_BAND_BYTES.div_ceil(short * sizes.matrix.element_bytes);
    3 + long.div_ceil(by_size.min(sizes.most_band_len().div_ceil(5)))
}

pub(super) fn scratch_bytes(sizes: &Sizes) -> usize {
    sizes.scratch_bytes() + size_of::<u32>() * counters(sizes)
}

/// The operations for one rectangle at the address `matrix`, with an aligned scratch.
pub(super) fn plan(
    hardware: &Hardware,
    sizes: &Sizes,
    matrix: u64,
    scratch: u64,
) -> Result<Vec<Operation>, Error> {
    let Rectangle { rows, cols, element_bytes } = sizes.matrix;
    let layout = Layout::matrix(rows, cols, element_bytes)?;
    let (request, segments) =
        (&Request::new(hardware, &layout, matrix, matrix), &Segments::new(sizes, matrix));
    request.count_for_kernel(segments.end)?;
    let params = RectangleParams::new(segments, sizes.segment_bytes, matrix, scratch);

    let permute = Operation::Launch(chains(request, sizes, segments, params.clone())?);
    if !sizes.has_bands() {
        let park = chains(request, sizes, segments, RectangleParams { parks_cuts: 1, ..params })?;
        let park = (park.blocks > 0).then_some(Operation::Launch(park));
        return Ok(park.into_iter().chain([permute]).collect());
    }
    let counters = scratch + sizes.scratch_bytes() as u64;
    let (launch, used) =
        bands(request, sizes, segments.direction, RectangleParams { counters, ..params })?;
    let clear = Operation::Zero { dst: counters, bytes: size_of::<u32>() * used };
    Ok(match segments.direction {
        Direction::ToSegments => vec![clear, Operation::Launch(launch), permute],
        Direction::ToSlots => vec![clear, permute, Operation::Launch(launch)],
    })
}

/// The launch of the pass over bands, and the number of counters that it uses.
fn bands(
    request: &Request,
    sizes: &Sizes,
    direction: Direction,
    mut params: RectangleParams,
) -> Result<(Launch, usize), Error> {
    let kernel = Kernel::Bands(BoxSpace::unit_bytes(request), direction);
    let space = BoxSpace::new(request, kernel);
    let (along, long_axis) = match direction {
        Direction::ToSegments => (0, request.form.rows),
        Direction::ToSlots => (1, request.form.cols),
    };
    let most_len = sizes.most_band_len();
    let choice =
        space.choose(|&axis| if axis == long_axis { most_len } else { usize::MAX }, request.dst);
    let boxes = BoxGrid::new(request, &space, &choice);
    let (bands, len, step) = (boxes.counts[along], boxes.extents[along], boxes.steps[along]);
    let used = bands + 2;
    assert!(used <= counters(sizes), "{bands} bands are too many for {sizes:?}");

    let awaited = awaited_bands(sizes, len, step);
    params.nearest_band = bands.min(*awaited.start()) as u32;
    params.farthest_band = bands.min(*awaited.end()) as u32;
    let across = 1 - along;
    let grid = [boxes.counts[across], bands];
    let far_rows = far_lagging_rows(sizes, len, step);
    let far_boxes =
        (far_rows + 1).saturating_sub(boxes.extents[across]).div_ceil(boxes.steps[across]);
    params.far_lagging_boxes = far_boxes.min(boxes.counts[across] - 1) as u32;
    let mut launch = boxes.launch_over(request, kernel, &grid)?;
    launch.params.rectangle = params;
    Ok((launch, used))
}

/// The distances from a band to the earlier bands whose rows it may overwrite, and so must wait
/// for. Bands have `len` short rows and start `step` apart. The last starts early, and so reaches
/// one band further than the others.
fn awaited_bands(sizes: &Sizes, len: usize, step: usize) -> RangeInclusive<usize> {
    (sizes.most_band_len() - len + 1).div_ceil(step)
        ..=(sizes.most_lag_len() + len).div_ceil(step) + 1
}

/// How many long rows, from the first, have slots that lag at least one band further than the
/// nearest of [`awaited_bands`].
///
/// The slots for the same stretch of every long row lie side by side, so those of the first row are
/// the furthest behind. Using that keeps the first blocks of a band from waiting for the last ones
/// of the band before, which have only just started. That hides most of the time of the fence.
fn far_lagging_rows(sizes: &Sizes, len: usize, step: usize) -> usize {
    let lag_len = awaited_bands(sizes, len, step).start() * step + len;
    let short_row_bytes = sizes.long_and_short().1 * sizes.matrix.element_bytes;
    sizes.lag_slots.saturating_sub((lag_len * short_row_bytes).div_ceil(sizes.segment_bytes))
}

/// The launch of the pass over segments or, if `params` says so, of copying its cuts to the
/// scratch.
fn chains(
    request: &Request,
    sizes: &Sizes,
    segments: &Segments,
    mut params: RectangleParams,
) -> Result<Launch, Error> {
    let first_segment = request.dst + segments.head as u64;
    let kernel = Kernel::Chains(
        slice_unit(alignment(first_segment, [sizes.segment_bytes as isize])),
        segments.direction,
    );
    let lanes = sizes.segment_bytes.div_ceil(VECTOR_BYTES).min(WARP).next_power_of_two();
    let (slices, teams) = (sizes.segment_bytes.div_ceil(lanes * VECTOR_BYTES), WARP / lanes);
    let end_warps = if sizes.has_bands() { (2 * sizes.segment_bytes).div_ceil(WARP) } else { 0 };
    let chain_warps = segments.chain_starts().div_ceil(teams);
    let per_slice = match params.parks_cuts {
        0 => chain_warps + (segments.end - segments.first_segment).div_ceil(WARP),
        _ => segments.first_seam.div_ceil(teams),
    };
    let warps = request.count_for_kernel(end_warps + per_slice * slices)?;

    (params.end_warps, params.chain_warps, params.lane_shift) =
        (end_warps as u32, chain_warps as u32, lanes.ilog2());
    let mut all = Params::new(request.form, request.src, request.dst, &[slices]);
    all.rectangle = params;
    Ok(Launch {
        module: Module::plain(kernel),
        blocks: warps.div_ceil((kernel.threads() / WARP) as u32),
        params: all,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The emulator runs a block that had to wait after all the earlier ones, so it cannot notice a
    /// wait that does not reach far enough back. This checks the reach by arithmetic.
    #[test]
    fn a_band_waits_for_every_band_whose_loads_it_overwrites() {
        let (mut overwrites, mut far_overwrites) = (0, 0);
        for index in 0..3000 {
            let (long, short, width) =
                (90 + index % 61, 2 + index % 7, [1, 2, 3, 4, 12][index % 5]);
            let limits = Limits { band_bytes: 12 * (1 + index % 4), ..Limits::TINY };
            let sizes = Sizes::fit(
                Rectangle { rows: long, cols: short, element_bytes: width },
                &limits,
                1 << 20,
                0,
            );
            let segments = Segments::new(&sizes, index as u64 % 37);
            let len = 1 + index / 3 % sizes.most_band_len();
            let step = len - index / 11 % len.div_ceil(2);
            let (awaited, last) = (awaited_bands(&sizes, len, step), (long - len).div_ceil(step));
            let far_rows = far_lagging_rows(&sizes, len, step);
            let holding = |row| {
                (0..=last).filter(move |band| {
                    (0..len).contains(&usize::wrapping_sub(row, (band * step).min(long - len)))
                })
            };

            // In either direction, an element is stored over another short row than its own. The
            // band that stores it must come later in the pass than each band that loads that row,
            // and must wait for it.
            for position in 0..short * segments.row_len {
                let (place, within) = segments.waiting_place(position);
                let Some(segment) = place.checked_sub(segments.first_segment) else { continue };
                let waits_in =
                    (segments.head + segment * sizes.segment_bytes + within) / (short * width);
                for own in holding(position % segments.row_len / width) {
                    for other in holding(waits_in) {
                        let is_far = position / segments.row_len < far_rows;
                        let nearest = awaited.start() + usize::from(is_far);
                        assert!(
                            own > other && (nearest..=*awaited.end()).contains(&(own - other)),
                            "{sizes:?}, {len}, {step}"
                        );
                        far_overwrites += usize::from(is_far);
                        overwrites += 1;
                    }
                }
            }
        }
        assert!(overwrites > 1_000_000, "only {overwrites} bytes were overwritten");
        assert!(far_overwrites > overwrites / 4, "only {far_overwrites} lagged further");
    }
}
