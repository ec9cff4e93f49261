//! Plans, which are made once and run on many buffers.

use std::ffi::{c_int, c_void};
use std::ptr;
use std::sync::OnceLock;

use cornerturn::Layout;
use cornerturn_device::{Error, InPlacePlan, Options, Plan, Queue, gpu_scratch_bytes};

use crate::conversion::{Factor, Given};
use crate::descriptions::{
    Description, cornerturn_array, cornerturn_matrix, cornerturn_packed, read,
};
use crate::memory::Site;
use crate::options::cornerturn_options;
use crate::run;
use crate::status::{Result, cornerturn_status, invalid, report, require};

/// A description and options that have been checked. It holds no buffer and belongs to no device,
/// and any number of threads may run it at once.
#[derive(Debug)]
pub struct cornerturn_plan {
    pub(crate) layout: Layout,
    pub(crate) threads: usize,
    /// Its description, if that is one matrix which is only transposed.
    pub(crate) plain_matrix: Option<cornerturn_matrix>,
    flips_or_rotates: bool,
    /// The scale and the offset of its conversion.
    factors: [Factor; 2],
    /// These wait for their first use, since planning for the host may start its workers. A GPU
    /// keeps its own plans, which depend on the alignment of the buffers.
    host: Lazy<Plan<'static>>,
    host_in_place: Lazy<InPlacePlan<'static>>,
}

type Lazy<P> = OnceLock<std::result::Result<P, Error>>;

// C shares it among threads, which the compiler would not otherwise check.
const _: fn(&cornerturn_plan) -> &(dyn Send + Sync) = |plan| plan;

impl cornerturn_plan {
    /// # Safety
    ///
    /// The pointer is null, or a plan that has not been freed.
    pub(crate) unsafe fn at<'a>(plan: *const Self) -> Result<&'a Self> {
        // SAFETY: `require` refuses null, and any other is alive by this function's contract.
        require("plan", plan, 1).map(|()| unsafe { &*plan })
    }

    pub(crate) fn host_site(&self) -> Site {
        Site::Host { threads: self.threads }
    }

    fn layout_in_place(&self) -> Result<&Layout> {
        if self.flips_or_rotates {
            return Err(invalid("a plan that flips or rotates cannot run in place"));
        }
        Ok(&self.layout)
    }

    fn host(&self) -> Result<&Plan<'static>> {
        let plan = || Queue::cpu().plan(&self.layout, Options::threads(self.threads));
        Ok(self.host.get_or_init(plan).as_ref().map_err(Clone::clone)?)
    }

    /// # Safety
    ///
    /// The arguments keep the crate's contract.
    unsafe fn run_on_host(&self, buffers: [*const c_void; 2], given: Given) -> Result<()> {
        let (kept, scaling) = (Some(self.host()?), Some((&self.factors, given)));
        // SAFETY: the pointers are valid for the layout, by this function's contract.
        unsafe { run::layout_out_of_place(self.host_site(), &self.layout, kept, buffers, scaling) }
    }

    fn host_in_place(&self) -> Result<&InPlacePlan<'static>> {
        let (layout, options) = (self.layout_in_place()?, Options::threads(self.threads));
        let plan = self.host_in_place.get_or_init(|| Queue::cpu().plan_in_place(layout, options));
        Ok(plan.as_ref().map_err(Clone::clone)?)
    }
}

/// # Safety
///
/// The arguments keep the crate's contract.
unsafe fn make(
    description: *const impl Description,
    options: *const cornerturn_options,
    plan: *mut *mut cornerturn_plan,
) -> cornerturn_status {
    // SAFETY: by the contract each pointer is null or valid, and null is refused or has a meaning.
    report(|| unsafe {
        run::answer("plan", plan, ptr::null_mut())?;
        let options = cornerturn_options::read(options)?;
        let description = read(description)?;
        let layout = description.layout_with(&options)?;
        let is_plain =
            !options.flips_or_rotates() && options.batch.is_null() && options.conversion.is_null();
        let made = cornerturn_plan {
            factors: Factor::both(options.conversion.as_ref(), &layout)?,
            layout,
            threads: options.threads,
            plain_matrix: description.matrix().filter(|_| is_plain),
            flips_or_rotates: options.flips_or_rotates(),
            host: OnceLock::new(),
            host_in_place: OnceLock::new(),
        };
        run::answer("plan", plan, Box::into_raw(Box::new(made)))
    })
}

/// Sets `*plan` to a new plan, or after a failure to null. `options` may be null. The plan keeps no
/// pointer into its arguments.
///
/// If the options leave rows as rows, so that the destination has the source's shape, its pitch is
/// at least `cols * element_bytes`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cornerturn_plan_matrix(
    matrix: *const cornerturn_matrix,
    options: *const cornerturn_options,
    plan: *mut *mut cornerturn_plan,
) -> cornerturn_status {
    // SAFETY: C's pointers are null or valid, by the crate's contract.
    unsafe { make(matrix, options, plan) }
}

/// The same for an array, which has an axis of its own instead of a `batch`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cornerturn_plan_array(
    array: *const cornerturn_array,
    options: *const cornerturn_options,
    plan: *mut *mut cornerturn_plan,
) -> cornerturn_status {
    // SAFETY: C's pointers are null or valid, by the crate's contract.
    unsafe { make(array, options, plan) }
}

/// The same for packed matrices, which can be neither flipped, rotated nor converted.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cornerturn_plan_packed(
    packed: *const cornerturn_packed,
    options: *const cornerturn_options,
    plan: *mut *mut cornerturn_plan,
) -> cornerturn_status {
    // SAFETY: C's pointers are null or valid, by the crate's contract.
    unsafe { make(packed, options, plan) }
}

/// Frees a plan, unless it is null. Work that it has queued on a GPU or in a graph is unaffected.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cornerturn_plan_free(plan: *mut cornerturn_plan) {
    if !plan.is_null() {
        // SAFETY: `make` boxed it, and by the crate's contract nothing uses it from now on.
        drop(unsafe { Box::from_raw(plan) });
    }
}

/// Runs a plan from `src` to `dst`, which must not overlap it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cornerturn_run(
    plan: *const cornerturn_plan,
    src: *const c_void,
    dst: *mut c_void,
) -> cornerturn_status {
    // SAFETY: the plan is alive and C's pointers are valid for it, by the crate's contract.
    report(|| unsafe { cornerturn_plan::at(plan)?.run_on_host([src, dst], Given::NONE) })
}

/// Runs a plan that converts, with other values of its scale and its offset. Each has as many as
/// the plan's count, of the type `CORNERTURN_F32` or `CORNERTURN_F64`. Null keeps the plan's own.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cornerturn_run_scaled(
    plan: *const cornerturn_plan,
    src: *const c_void,
    dst: *mut c_void,
    values_type: c_int,
    scale: *const c_void,
    offset: *const c_void,
) -> cornerturn_status {
    let given = Given { values_type, pointers: [scale, offset] };
    // SAFETY: the plan is alive and C's pointers are valid for it, by the crate's contract.
    report(|| unsafe { cornerturn_plan::at(plan)?.run_on_host([src, dst], given) })
}

/// Runs a plan that only transposes as `cornerturn_transpose_in_place` does, with the
/// scratch that `cornerturn_run_scratch_bytes` gives, or null. A batch has one stride on both sides.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cornerturn_run_in_place(
    plan: *const cornerturn_plan,
    data: *mut c_void,
    scratch: *mut c_void,
    scratch_bytes: usize,
) -> cornerturn_status {
    // SAFETY: the plan is alive and C's pointers are valid for it, by the crate's contract.
    report(|| unsafe {
        let plan = cornerturn_plan::at(plan)?;
        let kept = Some(plan.host_in_place()?);
        run::layout_in_place(plan.host_site(), &plan.layout, kept, data, (scratch, scratch_bytes))
    })
}

/// Sets `*scratch_bytes` to what `cornerturn_run_in_place` needs.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cornerturn_run_scratch_bytes(
    plan: *const cornerturn_plan,
    scratch_bytes: *mut usize,
) -> cornerturn_status {
    // SAFETY: the plan is alive and the answer's place is null or valid, by the crate's contract.
    report(|| unsafe {
        let bytes = cornerturn_plan::at(plan)?.host_in_place()?.scratch_bytes();
        run::answer("scratch_bytes", scratch_bytes, bytes)
    })
}

/// Queues `cornerturn_run` on a stream. The plan's scale and offset have at most 16 values each.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cornerturn_cuda_run(
    plan: *const cornerturn_plan,
    src: *const c_void,
    dst: *mut c_void,
    stream: *mut c_void,
) -> cornerturn_status {
    // SAFETY: the arguments keep the crate's contract, in which values may be null.
    unsafe { cornerturn_cuda_run_scaled(plan, src, dst, 0, ptr::null(), ptr::null(), stream) }
}

/// Queues `cornerturn_run_scaled` on a stream. `scale` and `offset` are memory of the same GPU, which
/// the kernel reads as it runs.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cornerturn_cuda_run_scaled(
    plan: *const cornerturn_plan,
    src: *const c_void,
    dst: *mut c_void,
    values_type: c_int,
    scale: *const c_void,
    offset: *const c_void,
    stream: *mut c_void,
) -> cornerturn_status {
    let given = Given { values_type, pointers: [scale, offset] };
    // SAFETY: the plan is alive and C's pointers are valid for it, by the crate's contract.
    report(|| unsafe {
        let cornerturn_plan { layout, factors, .. } = cornerturn_plan::at(plan)?;
        run::layout_out_of_place(
            Site::Gpu { stream },
            layout,
            None,
            [src, dst],
            Some((factors, given)),
        )
    })
}

/// Queues `cornerturn_run_in_place` on a stream. `scratch` is memory of the same GPU, with the bytes
/// that `cornerturn_cuda_run_scratch_bytes` gives, and may be null only if that is 0.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cornerturn_cuda_run_in_place(
    plan: *const cornerturn_plan,
    data: *mut c_void,
    scratch: *mut c_void,
    scratch_bytes: usize,
    stream: *mut c_void,
) -> cornerturn_status {
    // SAFETY: the plan is alive and C's pointers are valid for it, by the crate's contract.
    report(|| unsafe {
        let layout = cornerturn_plan::at(plan)?.layout_in_place()?;
        run::layout_in_place(Site::Gpu { stream }, layout, None, data, (scratch, scratch_bytes))
    })
}

/// Sets `*scratch_bytes` to what `cornerturn_cuda_run_in_place` needs on any GPU.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cornerturn_cuda_run_scratch_bytes(
    plan: *const cornerturn_plan,
    scratch_bytes: *mut usize,
) -> cornerturn_status {
    // SAFETY: the plan is alive and the answer's place is null or valid, by the crate's contract.
    report(|| unsafe {
        let bytes = gpu_scratch_bytes(cornerturn_plan::at(plan)?.layout_in_place()?)?;
        run::answer("scratch_bytes", scratch_bytes, bytes)
    })
}
