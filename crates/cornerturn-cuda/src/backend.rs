//! What cornerturn's other crates need from this one. It may change in any release.
//!
//! Three more functions are hidden where they belong: [`Device::holding`], [`Device::capturing`]
//! and [`InPlacePlan::scratch_bytes_for`]. Hidden is not unsafe: whatever is passed to a safe one
//! of these items, the worst outcome is a panic.

use cornerturn::Layout;
use cornerturn::backend::Tuning;
use cornerturn::backend::in_place::Limits;

pub use crate::catalog::{Fit, Kernel, Outline};
use crate::device::Device;
use crate::error::Error;
pub use crate::hardware::OLDEST_MAJOR;
use crate::in_place::InPlacePlan;
pub use crate::pinned::Pinned;
pub use crate::stopwatch::Stopwatch;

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
