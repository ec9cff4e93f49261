//! What cornerturn's other crates need from this one. It may change in any release.
//!
//! Three more functions are hidden where they belong: [`Device::holding`], [`Device::capturing`]
//! and [`InPlacePlan::scratch_bytes_for`]. Hidden is not unsafe: whatever is passed to a safe one
//! of these items, the worst outcome is a panic.

use cornerturn::Layout;
use cornerturn::backend::in_place::Limits;
use cornerturn::backend::{Entry, Interleaving, Tuning, Values};

pub use crate::catalog::{Fit, Kernel, Outline};
use crate::device::Device;
use crate::error::Error;
pub use crate::hardware::OLDEST_MAJOR;
use crate::in_place::InPlacePlan;
pub use crate::launch::MOST_HOST_VALUES;
use crate::lists::{queue_entries, queue_interleaving};
pub use crate::pinned::Pinned;
use crate::plan::Plan;
pub use crate::stopwatch::Stopwatch;
use crate::stream::Stream;
pub use crate::widths::Widths;

/// [`InPlacePlan::new`], but with tiny segments if `tuning` asks for them, so that tests reach both
/// passes with small matrices. The kernels trust those sizes, so no others can be chosen.
pub fn plan_in_place(
    device: Device,
    layout: &Layout,
    tuning: Tuning,
) -> Result<InPlacePlan, Error> {
    match tuning {
        Tuning::TinySegments | Tuning::TinySegmentsThreaded => {
            InPlacePlan::with_limits(device, layout, &Limits::TINY)
        }
        _ => InPlacePlan::new(device, layout),
    }
}

/// [`Plan::run_raw`], with a conversion's scale and offset.
///
/// # Safety
///
/// As for [`Plan::run_raw`]. Values on the device are aligned and readable by the GPU, and until the
/// stream has done the work they stay so and nothing writes them.
pub unsafe fn convert_raw(
    plan: &Plan,
    stream: &Stream,
    [src, dst]: [u64; 2],
    values: [Values; 2],
) -> Result<(), Error> {
    let operation = plan.operation(stream, src, dst, values)?;
    // SAFETY: the operation stays within the layout and the values, which are valid and free of
    // conflicting uses until it is done, by this function's contract.
    unsafe { stream.queue(&[operation], &[]) }
}

/// Checks a list of transposes, and queues them.
///
/// # Safety
///
/// Each entry's buffers are as [`Plan::run_raw`] needs them.
pub unsafe fn run_entries(stream: &Stream, entries: &[Entry]) -> Result<(), Error> {
    // SAFETY: the buffers are valid and free of conflicting uses, by this function's contract.
    unsafe { queue_entries(stream, entries, &[]) }
}

/// Checks the addresses of an `interleave` or a `deinterleave`, and queues it.
///
/// # Safety
///
/// Each array is as a buffer of [`Plan::run_raw`] must be.
pub unsafe fn run_interleaving(
    stream: &Stream,
    interleaving: &Interleaving,
    joined: u64,
    listed: &[u64],
) -> Result<(), Error> {
    // SAFETY: the arrays are valid and free of conflicting uses, by this function's contract.
    unsafe { queue_interleaving(stream, interleaving, joined, listed, &[]) }
}
