//! Planning a list of arrays as a few launches, each of which takes many of them.

use cornerturn::Layout;
use cornerturn::backend::{Axis, Entry, Interleaving};

use super::list_boxes::Subgroup;
use super::operation::ListLaunch;
use super::params::{ListParams, ListedArray, ListedMatrix};
use super::request::Request;
use super::tiles::TileGrid;
use crate::catalog::{Fit, Kernel, LIST_TILE_BITS};
use crate::hardware::{Hardware, VECTOR_BYTES};
use crate::module::Module;
use crate::tuning;

/// The work of a list. Its parts are independent, and may be queued in any order.
#[derive(Default)]
pub(crate) struct ListPlan<'a> {
    pub(crate) launches: Vec<ListLaunch>,
    pub(crate) subgroups: Vec<Subgroup>,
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
            } else if let Some((kernel, matrices)) = in_tiles(&request) {
                match tiled.iter_mut().find(|(known, _)| *known == kernel) {
                    Some((_, earlier)) => earlier.extend(matrices),
                    None => tiled.push((kernel, matrices.collect())),
                }
            } else if let Some(array) = by_gathering(&request, entry.layout) {
                gathered.push(array);
            } else {
                plan.alone.push(entry);
            }
        }
        for (kernel, matrices) in tiled {
            plan.launches.extend(launches(hardware, kernel, &matrices, ListedMatrix::starting));
        }
        plan.launches.extend(launches(
            hardware,
            Kernel::ListGather,
            &gathered,
            ListedArray::starting,
        ));
        plan
    }

    /// The addresses are those that the interleaving takes.
    pub(crate) fn of_interleaving(
        hardware: &Hardware,
        interleaving: &'a Interleaving,
        joined: u64,
        listed: &[u64],
    ) -> Self {
        let (mut subgroups, mut others) = (Vec::new(), Vec::new());
        for group in interleaving.groups() {
            for indices in Subgroup::ranges(hardware, group) {
                let entry = |index| interleaving.entry(group, index, joined, listed);
                match Subgroup::new(interleaving, group, indices.clone(), (joined, listed)) {
                    Some(subgroup) => subgroups.push(subgroup),
                    None => others.extend(indices.map(entry)),
                }
            }
        }
        ListPlan { subgroups, ..ListPlan::of_entries(hardware, others.into_iter()) }
    }
}

/// The fewest launches for some entries, each with its number of blocks. `starting` tells an entry
/// which block is its first.
fn launches<Listed: Copy>(
    hardware: &Hardware,
    kernel: Kernel,
    entries: &[(Listed, u32)],
    starting: impl Fn(Listed, u32) -> Listed,
) -> impl Iterator<Item = ListLaunch> {
    entries.chunks(ListParams::capacity::<Listed>(hardware)).map(move |entries| {
        let (mut list, mut blocks) = (Vec::with_capacity(entries.len()), 0);
        for &(entry, own_blocks) in entries {
            list.push(starting(entry, blocks));
            blocks += own_blocks;
        }
        let params = ListParams::of_entries(&list);
        let module = Module { long_list: params.is_long(), ..Module::plain(kernel) };
        ListLaunch { module, blocks, params }
    })
}

/// The kernel for an array of a few matrices, which have few tiles and no very short side. Each
/// matrix is an entry, and comes with its number of blocks.
fn in_tiles<'a>(
    request: &Request<'a>,
) -> Option<(Kernel, impl Iterator<Item = (ListedMatrix, u32)> + use<'a>)> {
    let (form, bits) = (request.form, request.form.element_bits());
    // The tile kernel needs source rows to be a unit apart, which for these widths is a vector.
    if !form.is_pitched()
        || form.matrices() > tuning::LIST_MOST_MATRICES
        || !LIST_TILE_BITS.contains(&bits)
        || form.rows.src_stride_bytes.unsigned_abs() < VECTOR_BYTES
        || form.row_bytes(form.rows.len.min(form.cols.len)) < tuning::TILE_LEAST_ROW_BYTES
    {
        return None;
    }
    let TileGrid { fit, down, across, .. } = TileGrid::of(request);
    let tiles = down
        .checked_mul(across)
        .filter(|&tiles| tiles <= tuning::LIST_MOST_TILES / form.matrices())?;
    if !form.batch.is_empty() && request.matrix_bytes() < tiles * tuning::LIST_LEAST_TILE_BYTES {
        return None;
    }
    let (rows, cols) = (form.rows, form.cols);
    let matrix = ListedMatrix {
        src: request.src,
        dst: request.dst,
        src_pitch_bytes: rows.src_stride_bytes.try_into().ok()?,
        dst_pitch_bytes: cols.dst_stride_bytes.try_into().ok()?,
        rows: rows.len.try_into().ok()?,
        cols: cols.len.try_into().ok()?,
        first_block: 0,
    };
    // Aligned tiles have the size of skewed ones, so such matrices can share their launches.
    let fit = if fit == Fit::Aligned { Fit::Skewed } else { fit };
    let entry = move |mut index: usize| {
        let mut entry = matrix;
        for Axis { len, src_stride_bytes, dst_stride_bytes } in &form.batch {
            let along = |first: u64, stride: &isize| {
                first.wrapping_add_signed((index % len) as i64 * *stride as i64)
            };
            (entry.src, entry.dst) =
                (along(entry.src, src_stride_bytes), along(entry.dst, dst_stride_bytes));
            index /= len;
        }
        (entry, tiles as u32)
    };
    Some((Kernel::ListTiles(bits, fit), (0..form.matrices()).map(entry)))
}

/// The entry and the blocks for an array that has few units and few axes.
fn by_gathering(request: &Request, layout: &Layout) -> Option<(ListedArray, u32)> {
    // The kernel's offsets have 32 bits.
    i32::try_from(layout.src_bytes().max(layout.dst_bytes())).ok()?;
    let (form, unit_bytes) = (request.form, request.element_alignment().min(VECTOR_BYTES));
    let units =
        Some(form.bytes() / unit_bytes).filter(|&units| units <= tuning::LIST_MOST_UNITS)?;
    let [src_stride_bytes, dst_stride_bytes] = [unit_bytes.cast_signed(); 2];
    let within = Axis { len: form.element_bytes / unit_bytes, src_stride_bytes, dst_stride_bytes };
    let axes = [&within].into_iter().filter(|axis| axis.len > 1).chain(form.axes());
    let array = ListedArray::new([request.src, request.dst], unit_bytes, axes)?;
    let blocks = units.div_ceil(Kernel::ListGather.threads() * tuning::LIST_THREAD_UNITS);
    Some((array, blocks as u32))
}

#[cfg(test)]
mod tests {
    use cornerturn::Side;

    use super::*;
    use crate::hardware::H100;

    const OLD_DRIVER: Hardware = Hardware { driver_version: 12_000, ..H100 };

    fn names(plan: &ListPlan) -> Vec<String> {
        let boxed = plan.subgroups.iter().map(|subgroup| subgroup.plan(&H100).unwrap().module);
        let modules = plan.launches.iter().map(|launch| launch.module).chain(boxed);
        modules.map(|module| module.kernel.to_string()).collect()
    }

    #[test]
    fn small_arrays_share_launches_and_large_ones_go_alone() {
        let matrix = |at: usize| Layout::matrix(100 + at, 16 << (at % 6), 2).unwrap();
        let mut layouts: Vec<Layout> = (0..1000).map(matrix).collect();
        layouts.extend([
            Layout::matrix(1, 4096, 4).unwrap(),
            Layout::matrix(3, 50_000, 1).unwrap(),
            Layout::matrix(0, 9, 4).unwrap(),
            Layout::permuted(&[256, 256, 3, 3], &[0, 2, 3, 1], 4).unwrap(),
            Layout::matrix(16384, 8192, 2).unwrap(),
            Layout::permuted(&[12, 100, 64], &[0, 2, 1], 2).unwrap(),
        ]);
        let entries = layouts.iter().map(|layout| Entry { layout, src: 0, dst: 0 });
        let plan = ListPlan::of_entries(&OLD_DRIVER, entries.clone());
        assert_eq!(names(&plan), [&["list_tiles16_skewed"; 8][..], &["list_gather"]].concat());
        let plan = ListPlan::of_entries(&H100, entries);
        assert_eq!(names(&plan), ["list_tiles16_skewed", "list_gather"]);
        assert_eq!(
            plan.alone.iter().map(|entry| entry.layout).collect::<Vec<_>>(),
            [&layouts[1004]]
        );
    }

    #[test]
    fn columns_share_a_launch_at_any_alignment() {
        let names = |hardware, side, count, step| {
            let columns = Interleaving::of_rows(side, [count, 70_000], 4, None).unwrap();
            let listed: Vec<u64> = (0..count as u64).map(|index| index * step).collect();
            names(&ListPlan::of_interleaving(hardware, &columns, 0, &listed))
        };
        assert_eq!(names(&H100, Side::Source, 1000, 1), ["interleave32"]);
        assert_eq!(names(&H100, Side::Source, 10_000, 256), ["interleave32"; 3]);
        assert_eq!(names(&OLD_DRIVER, Side::Source, 1000, 256), ["interleave32"; 5]);
        assert_eq!(names(&H100, Side::Destination, 1000, 4), ["deinterleave32"]);
        assert_eq!(names(&H100, Side::Destination, 3, 2), ["deinterleave16"]);
    }
}
