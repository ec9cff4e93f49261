//! What the calls on the host and on a GPU both do: describe, find the memory, plan and run.

use std::ffi::c_void;
use std::ptr;

use cornerturn::Layout;
use cornerturn::backend::with_capacity;
use cornerturn_device::{Device, InPlacePlan, Options, Plan, Queue, gpu_scratch_bytes};

use crate::conversion::{Factor, Given};
use crate::descriptions::{Description, layout_of};
use crate::memory::{Memory, Site};
use crate::status::{Result, cornerturn_status, report, require};

/// Transposes `src` into `dst`.
///
/// # Safety
///
/// The arguments keep the crate's contract.
pub(crate) unsafe fn out_of_place(
    site: Site,
    src: *const c_void,
    dst: *mut c_void,
    description: *const impl Description,
) -> cornerturn_status {
    // SAFETY: by the contract, the description is valid, and the other arguments are valid for it.
    report(|| unsafe {
        layout_out_of_place(site, &layout_of(description)?, None, [src, dst], None)
    })
}

/// Runs a layout from `src` to `dst`, by the plan that was `kept` for it on that site if any was. A
/// conversion has the scale and the offset of its plan, unless the run was given others.
///
/// # Safety
///
/// The arguments keep the crate's contract, with the layout as their description.
pub(crate) unsafe fn layout_out_of_place(
    site: Site,
    layout: &Layout,
    kept: Option<&Plan>,
    [src, dst]: [*const c_void; 2],
    scaling: Option<(&[Factor; 2], Given)>,
) -> Result<()> {
    if layout.src_bytes() == 0 {
        return Ok(());
    }
    // SAFETY: by the contract, the stream is alive, and both arrays span the layout and are left to
    // this call. Null pointers and mixed GPUs are refused here.
    unsafe {
        let src = Memory::find(site, "src", src, layout.src_origin_bytes(), layout.src_bytes())?;
        let dst = Memory::find(site, "dst", dst, layout.dst_origin_bytes(), layout.dst_bytes())?;
        let (queue, options) = open(site, src.device)?;
        let run = |plan: &Plan| match scaling {
            None => Ok(plan.run(src.lowest, dst.beside(&src)?)?),
            Some((factors, given)) => {
                let values = Factor::for_run(factors, given, site, &src)?;
                Ok(plan.convert(src.lowest, dst.beside(&src)?, values)?)
            }
        };
        kept.map_or_else(|| run(&queue.plan(layout, options)?), run)
    }
}

/// Transposes `data` within its own memory.
///
/// # Safety
///
/// The arguments keep the crate's contract.
pub(crate) unsafe fn in_place(
    site: Site,
    data: *mut c_void,
    description: *const impl Description,
    scratch: (*mut c_void, usize),
) -> cornerturn_status {
    // SAFETY: by the contract, the description is valid, and the other arguments are valid for it.
    report(|| unsafe { layout_in_place(site, &layout_of(description)?, None, data, scratch) })
}

/// Runs a layout within `data`, as [`layout_out_of_place`] does. On the host, null scratch is
/// allocated.
///
/// # Safety
///
/// The arguments keep the crate's contract, with the layout as their description.
pub(crate) unsafe fn layout_in_place(
    site: Site,
    layout: &Layout,
    kept: Option<&InPlacePlan>,
    data: *mut c_void,
    (mut scratch, mut scratch_bytes): (*mut c_void, usize),
) -> Result<()> {
    if layout.src_bytes() == 0 {
        return Ok(());
    }
    // SAFETY: as in `layout_out_of_place`. The scratch is ours, or holds `scratch_bytes` by the
    // contract.
    unsafe {
        let data = Memory::find(site, "data", data, layout.src_origin_bytes(), layout.src_bytes())?;
        let (queue, options) = open(site, data.device)?;
        let plan = match kept {
            Some(plan) => plan,
            None => &queue.plan_in_place(layout, options)?,
        };
        let mut allocated: Vec<u8>;
        if scratch.is_null() && data.device == Device::Cpu {
            allocated = with_capacity(plan.scratch_bytes())?;
            (scratch, scratch_bytes) = (allocated.as_mut_ptr().cast(), allocated.capacity());
        }
        // Scratch that is too small is not looked up: the plan says what it needs.
        let scratch = match plan.scratch_bytes() {
            needed if needed == 0 || needed > scratch_bytes => 0,
            needed => Memory::find(site, "scratch", scratch, 0, needed)?.beside(&data)?,
        };
        Ok(plan.run(data.lowest, scratch, scratch_bytes)?)
    }
}

/// Sets `*place` to the scratch that [`in_place`] needs.
///
/// # Safety
///
/// The arguments keep the crate's contract.
pub(crate) unsafe fn tell_scratch_bytes(
    site: Site,
    description: *const impl Description,
    place: *mut usize,
) -> cornerturn_status {
    // SAFETY: by the contract, the description, its own pointers and the place are null or valid.
    report(|| unsafe {
        answer("scratch_bytes", place, scratch_bytes(site, &layout_of(description)?)?)
    })
}

/// Writes a value to the argument of this name.
///
/// # Safety
///
/// `place` is null or writable.
pub(crate) unsafe fn answer<T>(name: &str, place: *mut T, value: T) -> Result<()> {
    // SAFETY: `require` refuses null, and any other place is writable by this function's contract.
    require(name, place, 1).map(|()| unsafe { place.write(value) })
}

fn scratch_bytes(site: Site, layout: &Layout) -> Result<usize> {
    Ok(match site {
        Site::Host { threads } => {
            Queue::cpu().plan_in_place(layout, Options::threads(threads))?.scratch_bytes()
        }
        Site::Gpu { .. } => gpu_scratch_bytes(layout)?,
    })
}

/// # Safety
///
/// The site's stream is null, or belongs to the device's primary context and outlives the queue.
pub(crate) unsafe fn open(site: Site, device: Device) -> Result<(Queue, Options)> {
    let (stream, threads) = match site {
        Site::Host { threads } => (ptr::null_mut(), threads),
        Site::Gpu { stream } => (stream, 0),
    };
    // SAFETY: the stream is as this function's contract says, and the queue only runs plans.
    Ok((unsafe { Queue::on_stream(device, stream) }?, Options::threads(threads)))
}
