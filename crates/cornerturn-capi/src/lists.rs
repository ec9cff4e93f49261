//! Running plans on lists of arrays.

use std::ffi::c_void;

use cornerturn::Side;
use cornerturn::backend::{Entry, with_capacity};

use crate::memory::{Memory, Site, list};
use crate::plan::cornerturn_plan;
use crate::run::open;
use crate::status::{Result, cornerturn_status, invalid, report};

/// Runs `plans[i]` from `srcs[i]` to `dsts[i]` for each `i` below `count`, as one call that shares
/// the arrays among threads. The lowest limit on threads of any plan holds for all. A plan may be
/// repeated, and so may a source, but no plan may have a scale or an offset.
///
/// The whole list is checked first, and no destination may overlap any other array.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cornerturn_run_many(
    plans: *const *mut cornerturn_plan,
    srcs: *const *const c_void,
    dsts: *const *mut c_void,
    count: usize,
) -> cornerturn_status {
    // SAFETY: the lists, and all that is in them, keep the crate's contract.
    report(|| unsafe { many(None, plans, [srcs, dsts.cast()], count) })
}

/// Runs the plan of a matrix whose source rows are allocated separately: `srcs` has a pointer for
/// each of its `rows`, and its source pitch is unused. So `dst` gets the first element of each, then
/// the second of each, and so on. The plan's options may only limit the threads.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cornerturn_run_interleave(
    plan: *const cornerturn_plan,
    srcs: *const *const c_void,
    dst: *mut c_void,
) -> cornerturn_status {
    // SAFETY: the plan is alive and C's pointers are valid for it, by the crate's contract.
    report(|| unsafe { interleaved(None, plan, Side::Source, srcs, dst) })
}

/// The same where the destination's rows are allocated separately: `dsts` has a pointer for each of
/// the matrix's `cols`, and its destination pitch is unused.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cornerturn_run_deinterleave(
    plan: *const cornerturn_plan,
    src: *const c_void,
    dsts: *const *mut c_void,
) -> cornerturn_status {
    // SAFETY: the plan is alive and C's pointers are valid for it, by the crate's contract.
    report(|| unsafe { interleaved(None, plan, Side::Destination, dsts.cast(), src) })
}

/// Queues `cornerturn_run_many` on a stream. The lists are in the host's memory, and are not needed
/// once the call returns. All arrays are on one GPU.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cornerturn_cuda_run_many(
    plans: *const *mut cornerturn_plan,
    srcs: *const *const c_void,
    dsts: *const *mut c_void,
    count: usize,
    stream: *mut c_void,
) -> cornerturn_status {
    // SAFETY: the lists, all that is in them and the stream keep the crate's contract.
    report(|| unsafe { many(Some(Site::Gpu { stream }), plans, [srcs, dsts.cast()], count) })
}

/// Queues `cornerturn_run_interleave` in the same way.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cornerturn_cuda_run_interleave(
    plan: *const cornerturn_plan,
    srcs: *const *const c_void,
    dst: *mut c_void,
    stream: *mut c_void,
) -> cornerturn_status {
    let gpu = Some(Site::Gpu { stream });
    // SAFETY: the plan is alive and C's pointers are valid for it, by the crate's contract.
    report(|| unsafe { interleaved(gpu, plan, Side::Source, srcs, dst) })
}

/// Queues `cornerturn_run_deinterleave` in the same way.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cornerturn_cuda_run_deinterleave(
    plan: *const cornerturn_plan,
    src: *const c_void,
    dsts: *const *mut c_void,
    stream: *mut c_void,
) -> cornerturn_status {
    let gpu = Some(Site::Gpu { stream });
    // SAFETY: the plan is alive and C's pointers are valid for it, by the crate's contract.
    report(|| unsafe { interleaved(gpu, plan, Side::Destination, dsts.cast(), src) })
}

/// # Safety
///
/// The arguments keep the crate's contract, and each list has `count` items.
unsafe fn many(
    gpu: Option<Site>,
    plans: *const *mut cornerturn_plan,
    [srcs, dsts]: [*const *const c_void; 2],
    count: usize,
) -> Result<()> {
    // SAFETY: by the contract the plans and the stream are alive, and each array spans its layout and
    // is left to this call. Null pointers and mixed GPUs are refused here.
    unsafe {
        let (srcs, dsts) = (list("srcs", srcs, count)?, list("dsts", dsts, count)?);
        let plans = list("plans", plans, count)?.iter().enumerate().map(|(index, &plan)| {
            plan.as_ref().ok_or_else(|| invalid(format!("plans[{index}] is a null pointer")))
        });
        let plans: Vec<&cornerturn_plan> = plans.collect::<Result<_>>()?;
        let threads = plans.iter().map(|plan| plan.threads).filter(|&most| most > 0).min();
        let site = gpu.unwrap_or(Site::Host { threads: threads.unwrap_or(0) });

        let (mut entries, mut first) = (with_capacity(count)?, None);
        for (index, plan) in plans.iter().enumerate() {
            let layout = &plan.layout;
            let mut find = |name, pointer, origin_bytes, bytes| {
                if bytes == 0 {
                    return Ok(0);
                }
                let found = Memory::find(site, (name, index), pointer, origin_bytes, bytes)?;
                found.beside(first.get_or_insert(found))
            };
            let src = find("srcs", srcs[index], layout.src_origin_bytes(), layout.src_bytes())?;
            let dst = find("dsts", dsts[index], layout.dst_origin_bytes(), layout.dst_bytes())?;
            entries.push(Entry { layout, src, dst });
        }
        let Some(first) = first else { return Ok(()) };
        let (queue, options) = open(site, first.device)?;
        Ok(queue.run_entries(&entries, options)?)
    }
}

/// # Safety
///
/// The arguments keep the crate's contract, and the list has a pointer for each row of its side.
unsafe fn interleaved(
    gpu: Option<Site>,
    plan: *const cornerturn_plan,
    side: Side,
    listed: *const *const c_void,
    joined: *const c_void,
) -> Result<()> {
    let [listed_name, joined_name] =
        if side == Side::Source { ["srcs", "dst"] } else { ["dsts", "src"] };
    // SAFETY: as in `many`.
    unsafe {
        let plan = cornerturn_plan::at(plan)?;
        let Some(matrix) = plan.plain_matrix else {
            return Err(invalid(
                "this needs the plan of one matrix, with no flip, rotation or conversion",
            ));
        };
        let (interleaving, site) = (matrix.interleaving(side)?, gpu.unwrap_or(plan.host_site()));
        if interleaving.bytes() == 0 {
            return Ok(());
        }
        let row_bytes = interleaving.bytes() / interleaving.count();
        let joined = Memory::find(site, joined_name, joined, 0, interleaving.joined_bytes())?;
        let mut addresses = with_capacity(interleaving.count())?;
        for (index, &row) in list(listed_name, listed, interleaving.count())?.iter().enumerate() {
            let row = Memory::find(site, (listed_name, index), row, 0, row_bytes)?;
            addresses.push(row.beside(&joined)?);
        }
        let (queue, options) = open(site, joined.device)?;
        Ok(queue.run_interleaving(&interleaving, joined.lowest, &addresses, options)?)
    }
}
