//! Planning the two passes of a large rectangle in place. The scratch holds the places, and then
//! the counters of the pass over bands.

use std::ops::RangeInclusive;

use cornerturn::Layout;
use cornerturn::backend::in_place::{Direction, Limits, Rectangle, Segments, Sizes};

use super::params::RectangleParams;
use crate::catalog::{CHUNK_BYTES, Kernel, Module, SLICE_UNITS, WARP};
use crate::launch::boxes::{Grid, Space};
use crate::launch::request::{Request, alignment};
use crate::launch::{Hardware, Launch, Operation, Params};
use crate::{Error, tuning};

pub(super) fn sizes(matrix: Rectangle, limits: &Limits, room_bytes: usize) -> Sizes {
    // The counters take up to a 2048th of the matrix, and the room is at least a 50th.
    Sizes::fit(matrix, limits, room_bytes - room_bytes / 32, 0)
}

/// Room for the tickets and for each band. A band is as long as the lag allows or fills much of a
/// box, and its halo and evening out take less than four fifths of that.
fn counters(sizes: &Sizes) -> usize {
    if !sizes.has_bands() {
        return 0;
    }
    let (long, short) = sizes.long_and_short();
    let by_size = tuning::LEAST_BAND_BYTES.div_ceil(short * sizes.matrix.element_bytes);
    2 + long.div_ceil(by_size.min(sizes.most_band_len().div_ceil(5)))
}

pub(super) fn scratch_bytes(sizes: &Sizes) -> usize {
    sizes.scratch_bytes() + size_of::<u32>() * counters(sizes)
}

/// The widest unit of a slice for this alignment.
pub(super) fn slice_unit(alignment: usize) -> usize {
    SLICE_UNITS.into_iter().rfind(|&unit| unit <= alignment).unwrap_or(1)
}

pub(super) fn plan(
    hardware: &Hardware,
    sizes: &Sizes,
    matrix: u64,
    scratch: u64,
) -> Result<Vec<Operation>, Error> {
    let Rectangle { rows, cols, element_bytes } = sizes.matrix;
    let layout = Layout::matrix(rows, cols, element_bytes)?;
    let (request, blocks) =
        (&Request::new(hardware, &layout, matrix, matrix), &Segments::new(sizes, matrix));
    request.grid(blocks.end)?;
    let params = RectangleParams::new(blocks, sizes.segment_bytes, matrix, scratch);

    let permute = Operation::Launch(chains(request, sizes, blocks, params.clone())?);
    if !sizes.has_bands() {
        let park = chains(request, sizes, blocks, RectangleParams { parks_cuts: 1, ..params })?;
        let park = (park.blocks > 0).then_some(Operation::Launch(park));
        return Ok(park.into_iter().chain([permute]).collect());
    }
    let counters = scratch + sizes.scratch_bytes() as u64;
    let (launch, used) =
        bands(request, sizes, blocks.direction, RectangleParams { counters, ..params })?;
    let clear = Operation::Zero { dst: counters, bytes: size_of::<u32>() * used };
    Ok(match blocks.direction {
        Direction::ToSegments => vec![clear, Operation::Launch(launch), permute],
        Direction::ToSlots => vec![clear, permute, Operation::Launch(launch)],
    })
}

/// The pass over bands, and the counters that it uses.
fn bands(
    request: &Request,
    sizes: &Sizes,
    direction: Direction,
    mut params: RectangleParams,
) -> Result<(Launch, usize), Error> {
    let kernel = Kernel::Bands(Space::unit_bytes(request), direction);
    let space = Space::new(request, kernel);
    let (along, long_axis) = match direction {
        Direction::ToSegments => (0, request.form.rows),
        Direction::ToSlots => (1, request.form.cols),
    };
    let most_len = sizes.most_band_len();
    let boxing =
        space.choose(|&axis| if axis == long_axis { most_len } else { usize::MAX }, request.dst);
    let grid = Grid::new(request, &space, &boxing);
    let (bands, len, step) = (grid.boxes[along], grid.extents[along], grid.steps[along]);
    assert!(bands < counters(sizes), "{bands} bands are too many for {sizes:?}");

    let awaited = awaited_bands(sizes, len, step);
    params.nearest_band = bands.min(*awaited.start()) as u32;
    params.farthest_band = bands.min(*awaited.end()) as u32;
    let digits = [grid.boxes[1 - along], bands];
    let mut launch = grid.numbered(request, kernel, &digits)?;
    launch.params.rectangle = params;
    Ok((launch, 1 + bands))
}

/// How far back in the pass those bands are whose loads a band may overwrite. The last starts
/// early, and so reaches one further than the others.
fn awaited_bands(sizes: &Sizes, len: usize, step: usize) -> RangeInclusive<usize> {
    (sizes.most_band_len() - len + 1).div_ceil(step)
        ..=(sizes.most_lag_len() + len).div_ceil(step) + 1
}

/// The pass over blocks, or the parking of its cuts.
fn chains(
    request: &Request,
    sizes: &Sizes,
    blocks: &Segments,
    mut params: RectangleParams,
) -> Result<Launch, Error> {
    let first_block = request.dst + blocks.head as u64;
    let kernel = Kernel::Chains(
        slice_unit(alignment(first_block, [sizes.segment_bytes as isize])),
        blocks.direction,
    );
    let lanes = sizes.segment_bytes.div_ceil(CHUNK_BYTES).min(WARP).next_power_of_two();
    let (slices, teams) = (sizes.segment_bytes.div_ceil(lanes * CHUNK_BYTES), WARP / lanes);
    let end_warps = if sizes.has_bands() { (2 * sizes.segment_bytes).div_ceil(WARP) } else { 0 };
    let chain_warps = blocks.chain_starts().div_ceil(teams);
    let per_slice = match params.parks_cuts {
        0 => chain_warps + (blocks.end - blocks.first_segment).div_ceil(WARP),
        _ => blocks.first_seam.div_ceil(teams),
    };
    let warps = request.grid(end_warps + per_slice * slices)?;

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

    /// The emulator runs a deferred block after all earlier ones, so it cannot see a wait that does
    /// not reach far enough back.
    #[test]
    fn a_band_waits_for_every_band_whose_loads_it_overwrites() {
        let mut overwrites = 0;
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
            let blocks = Segments::new(&sizes, index as u64 % 37);
            let len = 1 + index / 3 % sizes.most_band_len();
            let step = len - index / 11 % len.div_ceil(2);
            let (awaited, last) = (awaited_bands(&sizes, len, step), (long - len).div_ceil(step));
            let holding = |row| {
                (0..=last).filter(move |band| {
                    (0..len).contains(&usize::wrapping_sub(row, (band * step).min(long - len)))
                })
            };

            // Either way, the band of an element's short row and the bands of the short row in
            // which it waits must keep their order, and the later in the pass waits.
            for position in 0..short * blocks.row_len {
                let (place, within) = blocks.waiting_place(position);
                let Some(block) = place.checked_sub(blocks.first_segment) else { continue };
                let waits_in =
                    (blocks.head + block * sizes.segment_bytes + within) / (short * width);
                for own in holding(position % blocks.row_len / width) {
                    for other in holding(waits_in) {
                        assert!(
                            own > other && awaited.contains(&(own - other)),
                            "{sizes:?}, {len}, {step}"
                        );
                        overwrites += 1;
                    }
                }
            }
        }
        assert!(overwrites > 1_000_000, "only {overwrites} bytes were overwritten");
    }
}
