//! Planning a list of arrays as a few launches, each of which takes many of them.

use cornerturn::Side;
use cornerturn::backend::{self, Axis, Entry, Form, Group, Interleaving};

use super::operation::ListLaunch;
use super::params::{
    Divisor, InterleaveParams, LISTED_AXES, List, ListParams, ListedArray, ListedAxis,
    ListedMatrix, MOST_INTERLEAVED_ARRAYS, SmallDivisor,
};
use super::request::{Request, alignment};
use super::tiles::TileGrid;
use crate::catalog::{Fit, INTERLEAVED_UNITS, Kernel, LIST_TILE_BITS};
use crate::hardware::{Hardware, SECTOR_BYTES, VECTOR_BYTES, WARP};
use crate::tuning;

/// The work of a list. Its parts are independent, and may be queued in any order.
#[derive(Default)]
pub(crate) struct ListPlan<'a> {
    pub(crate) launches: Vec<ListLaunch>,
    /// Arrays that are large or unusual, each of which is planned as a call of its own.
    pub(crate) alone: Vec<Entry<'a>>,
}

impl<'a> ListPlan<'a> {
    pub(crate) fn of_entries(
        hardware: &Hardware,
        entries: impl Iterator<Item = Entry<'a>>,
    ) -> Self {
        let (mut plan, mut gathered) = (ListPlan::default(), Vec::new());
        let mut tiled: Vec<(Kernel, Vec<(ListedMatrix, u32)>)> = Vec::new();
        for entry in entries.filter(|entry| entry.layout.src_bytes() > 0) {
            let request = Request::new(hardware, entry.layout, entry.src, entry.dst);
            if request.form.packing.is_some() || request.form.conversion.is_some() {
                plan.alone.push(entry);
            } else if let Some((kernel, matrix)) = in_tiles(&request) {
                match tiled.iter_mut().find(|(known, _)| *known == kernel) {
                    Some((_, matrices)) => matrices.push(matrix),
                    None => tiled.push((kernel, vec![matrix])),
                }
            } else if let Some(array) = by_gathering(&request) {
                gathered.push(array);
            } else {
                plan.alone.push(entry);
            }
        }
        for (kernel, matrices) in tiled {
            for (list, blocks) in List::pack(&matrices) {
                plan.launches.push(ListLaunch { kernel, blocks, params: ListParams::Tiles(list) });
            }
        }
        for (list, blocks) in List::pack(&gathered) {
            let (kernel, params) = (Kernel::ListGather, ListParams::Gather(list));
            plan.launches.push(ListLaunch { kernel, blocks, params });
        }
        plan
    }

    /// The addresses are those that the interleaving takes.
    pub(crate) fn of_interleaving(
        hardware: &Hardware,
        interleaving: &'a Interleaving,
        joined: u64,
        listed: &[u64],
    ) -> Self {
        let (mut launches, mut others) = (Vec::new(), Vec::new());
        for group in interleaving.groups() {
            let first = interleaving.joined_at(joined, group.indices.start);
            match interleaved(group, interleaving.listed(), first, &listed[group.indices.clone()]) {
                Some(planned) => launches.extend(planned),
                None => others.push(group),
            }
        }
        let entries = others.into_iter().flat_map(|group| {
            group.indices.clone().map(move |index| interleaving.entry(group, index, joined, listed))
        });
        let mut plan = ListPlan::of_entries(hardware, entries);
        plan.launches.extend(launches);
        plan
    }
}

/// The kernel, the entry and the blocks for a matrix that has few tiles, and no very short side.
fn in_tiles(request: &Request) -> Option<(Kernel, (ListedMatrix, u32))> {
    let (form, bits) = (request.form, request.form.element_bits());
    // The tile kernel needs source rows to be a unit apart, which for these widths is a vector.
    if !form.is_pitched()
        || !form.batch.is_empty()
        || !LIST_TILE_BITS.contains(&bits)
        || form.rows.src_stride_bytes.unsigned_abs() < VECTOR_BYTES
        || form.row_bytes(form.rows.len.min(form.cols.len)) < tuning::TILE_LEAST_ROW_BYTES
    {
        return None;
    }
    let TileGrid { fit, down, across, .. } = TileGrid::of(request);
    let tiles = down.checked_mul(across).filter(|&tiles| tiles <= tuning::LIST_MOST_TILES)?;
    let (rows, cols) = (listed_axis(&form.rows)?, listed_axis(&form.cols)?);
    let matrix = ListedMatrix {
        src: request.src,
        dst: request.dst,
        rows: rows.len,
        cols: cols.len,
        src_pitch_bytes: rows.src_stride_bytes,
        dst_pitch_bytes: cols.dst_stride_bytes,
    };
    // Aligned tiles have the size of skewed ones, so such matrices can share their launches.
    let fit = if fit == Fit::Aligned { Fit::Skewed } else { fit };
    Some((Kernel::ListTiles(bits, fit), (matrix, tiles as u32)))
}

/// The entry and the blocks for an array that has few units and few axes.
fn by_gathering(request: &Request) -> Option<(ListedArray, u32)> {
    let (form, unit_bytes) = (request.form, request.element_alignment().min(VECTOR_BYTES));
    let units =
        Some(form.bytes() / unit_bytes).filter(|&units| units <= tuning::LIST_MOST_UNITS)?;
    let [src_stride_bytes, dst_stride_bytes] = [unit_bytes.cast_signed(); 2];
    let within = Axis { len: form.element_bytes / unit_bytes, src_stride_bytes, dst_stride_bytes };
    let mut axes = [listed_axis(&Axis::ABSENT)?; LISTED_AXES];
    let long_axes = [&within].into_iter().filter(|axis| axis.len > 1).chain(form.axes());
    for (place, axis) in long_axes.enumerate() {
        *axes.get_mut(place)? = listed_axis(axis)?;
    }
    let (src, dst, blocks) =
        (request.src, request.dst, units.div_ceil(Kernel::ListGather.threads()));
    let array = ListedArray { src, dst, axes, units: units as u32, unit_bytes: unit_bytes as u32 };
    Some((array, blocks as u32))
}

fn listed_axis(axis: &Axis) -> Option<ListedAxis> {
    Some(ListedAxis {
        len: axis.len.try_into().ok()?,
        src_stride_bytes: axis.src_stride_bytes.try_into().ok()?,
        dst_stride_bytes: axis.dst_stride_bytes.try_into().ok()?,
    })
}

/// The launches for a group of contiguous arrays whose elements are aligned units, and lie side by
/// side in the joined array. `joined` is the address of the group's first element there.
fn interleaved(group: &Group, side: Side, joined: u64, listed: &[u64]) -> Option<Vec<ListLaunch>> {
    let form @ &Form { element_bytes, rows, cols, .. } = backend::form(&group.stacked);
    let (arrays, len, joined_pitch_bytes) = match side {
        Side::Source => (rows, cols.len, cols.dst_stride_bytes),
        Side::Destination => (cols, rows.len, rows.src_stride_bytes),
    };
    let address_bits = listed.iter().fold(joined, |bits, address| bits | address);
    if !form.is_pitched()
        || !form.batch.is_empty()
        || arrays.stride_bytes(side) != group.pitch_bytes.cast_signed()
        || [group.stacked.src_origin_bytes(), group.stacked.dst_origin_bytes()] != [0; 2]
        || !INTERLEAVED_UNITS.contains(&element_bytes)
        || alignment(address_bits, [joined_pitch_bytes]) < element_bytes
    {
        return None;
    }
    let (kernel, most_arrays) =
        (Kernel::Interleave(element_bytes, side), tuning::interleave_tile_arrays(element_bytes));
    let launch = |(index, listed): (usize, &[u64])| {
        // Tiles are equally wide, and start on sectors of a joined row that does.
        let even = listed.len().div_ceil(listed.len().div_ceil(most_arrays));
        let tile_arrays = even.next_multiple_of(SECTOR_BYTES / element_bytes).min(listed.len());
        // A warp keeps to one array, so that all its threads read the same word of the parameter.
        let tile_rows = tuning::interleave_tile_elements(element_bytes) / tile_arrays / WARP * WARP;
        // The kernel's offsets within a tile have 32 bits.
        let joined_pitch_bytes = u32::try_from(joined_pitch_bytes).ok()?;
        joined_pitch_bytes.checked_mul(tile_rows as u32)?;
        let across = listed.len().div_ceil(tile_arrays);
        let blocks = i32::try_from(across * len.div_ceil(tile_rows)).ok()?.unsigned_abs();
        let mut params = Box::new(InterleaveParams {
            joined: joined + (index * MOST_INTERLEAVED_ARRAYS * element_bytes) as u64,
            len: len as i64,
            count: listed.len() as u32,
            joined_pitch_bytes,
            tile_rows: SmallDivisor::new(tile_rows),
            tile_arrays: SmallDivisor::new(tile_arrays),
            tiles_across: Divisor::new(across),
            arrays: [0; _],
        });
        params.arrays[..listed.len()].copy_from_slice(listed);
        Some(ListLaunch { kernel, blocks, params: ListParams::Interleave(params) })
    };
    listed.chunks(MOST_INTERLEAVED_ARRAYS).enumerate().map(launch).collect()
}

#[cfg(test)]
mod tests {
    use cornerturn::Layout;

    use super::*;
    use crate::hardware::H100;

    fn names(plan: &ListPlan) -> Vec<String> {
        plan.launches.iter().map(|launch| launch.kernel.to_string()).collect()
    }

    #[test]
    fn small_arrays_share_launches_and_large_ones_go_alone() {
        let matrix = |at: usize| Layout::matrix(100 + at, 16 << (at % 6), 2).unwrap();
        let mut layouts: Vec<Layout> = (0..1000).map(matrix).collect();
        layouts.extend([
            Layout::matrix(1, 4096, 4).unwrap(),
            Layout::matrix(3, 50_000, 1).unwrap(),
            Layout::matrix(0, 9, 4).unwrap(),
            Layout::permuted(&[64, 32, 3, 3], &[3, 2, 1, 0], 4).unwrap(),
            Layout::matrix(8192, 8192, 2).unwrap(),
        ]);
        let entries = layouts.iter().map(|layout| Entry { layout, src: 0, dst: 0 });
        let plan = ListPlan::of_entries(&H100, entries);
        assert_eq!(names(&plan), [&["list_tiles16_skewed"; 9][..], &["list_gather"]].concat());
        assert_eq!(
            plan.alone.iter().map(|entry| entry.layout).collect::<Vec<_>>(),
            [&layouts[1004]]
        );
    }

    #[test]
    fn aligned_columns_take_a_launch_for_hundreds() {
        let columns = Interleaving::of_rows(Side::Source, [1000, 70_000], 4, None).unwrap();
        let plan = |address| ListPlan::of_interleaving(&H100, &columns, 0, &[address; 1000]);
        assert_eq!(names(&plan(4)), ["interleave32"; 3]);
        assert_eq!(names(&plan(2)), ["list_gather"; 20]);
    }

    #[test]
    fn a_joined_array_may_have_a_pitch_that_no_tile_can_span() {
        for (pitch_bytes, name) in [(1 << 20, "interleave32"), (1 << 21, "list_gather")] {
            let columns = Interleaving::of_rows(Side::Source, [2, 5000], 4, Some(pitch_bytes));
            let columns = columns.unwrap();
            assert_eq!(names(&ListPlan::of_interleaving(&H100, &columns, 0, &[0; 2])), [name]);
        }
    }
}
