//! Choosing a dense or a packed kernel for a form, and running it.

use std::fmt;

use super::dense::{self, TiledPlan};
use super::packed::{self, PackedRows};
use super::runner::Supported;
use super::threads::WorkerSet;
use super::tuning::{self, Thresholds};
use crate::form::Form;

/// A kernel of either family.
#[derive(Clone, Copy, Debug)]
pub(super) enum Kernel {
    Dense(dense::Kernel),
    Packed(packed::Kernel),
}

impl Kernel {
    #[inline]
    pub(super) fn choose(form: &Form, level: Supported, thresholds: &Thresholds) -> Kernel {
        match form.packing {
            None => Kernel::Dense(dense::Kernel::choose(form, level, thresholds)),
            Some(_) => Kernel::Packed(packed::Kernel::choose(form, thresholds)),
        }
    }

    /// Transposes every matrix of `form`, between buffers given by their lowest addresses.
    ///
    /// For a single matrix with contiguous rows, this allocates only what the workers do. For a
    /// batch it may allocate tables, which [`PreparedKernel`] does beforehand instead.
    ///
    /// # Safety
    ///
    /// This kernel was chosen for the form, which is not empty. The form's source elements are
    /// initialised and readable, and its destination elements are writable and lie on other bytes.
    /// Until the call returns, nothing else writes to either, or reads the destination's.
    #[inline]
    pub(super) unsafe fn run(
        self,
        level: Supported,
        form: &Form,
        src: *const u8,
        dst: *mut u8,
        workers: WorkerSet,
    ) {
        // SAFETY: the conditions above make every matrix of the form valid, and the kernel suits
        // it.
        unsafe {
            match self {
                Kernel::Dense(kernel) => kernel.run_all(level, form, src, dst, workers),
                Kernel::Packed(kernel) => {
                    kernel.run_all(level, form, PackedRows::pitched(form, src, dst), workers);
                }
            }
        }
    }
}

impl fmt::Display for Kernel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Kernel::Dense(kernel) => kernel.fmt(f),
            Kernel::Packed(kernel) => kernel.fmt(f),
        }
    }
}

/// A form with its kernel and all that kernel's tables, so that running it allocates nothing.
/// This is for transposes in place, whose forms are never empty and fit the cache.
#[derive(Clone, Debug)]
pub(super) struct PreparedKernel {
    form: Form,
    level: Supported,
    kernel: Kernel,
    tiled: Option<Box<TiledPlan>>,
}

impl PreparedKernel {
    pub(super) fn new(form: Form, level: Supported) -> PreparedKernel {
        let kernel = Kernel::choose(&form, level, &Thresholds::TUNED);
        let tiled = match kernel {
            Kernel::Dense(kernel) if kernel.is_tiled() => {
                Some(Box::new(kernel.plan_tiles(level, &form)))
            }
            _ => None,
        };
        PreparedKernel { form, level, kernel, tiled }
    }

    /// The most that it asks of each worker's staging buffer.
    pub(super) fn staging_bytes(&self) -> usize {
        match (&self.tiled, self.kernel) {
            (Some(tiled), _) => tiled.staging_bytes(),
            (None, Kernel::Dense(dense::Kernel::Staged)) => dense::MOST_STAGED_BYTES,
            (None, Kernel::Dense(_) | Kernel::Packed(packed::Kernel::Elementwise)) => 0,
            (None, Kernel::Packed(_)) => tuning::PACKED_IN_PLACE_STAGING_BYTES,
        }
    }

    /// # Safety
    ///
    /// The buffers are as [`Kernel::run`] needs them for this form.
    pub(super) unsafe fn run(&self, src: *const u8, dst: *mut u8, workers: WorkerSet) {
        // SAFETY: the buffers suit the form, for which `new` chose the kernel and planned the
        // tiles.
        unsafe {
            match &self.tiled {
                Some(tiled) => tiled.run(self.level, src, dst, workers),
                None => self.kernel.run(self.level, &self.form, src, dst, workers),
            }
        }
    }
}
