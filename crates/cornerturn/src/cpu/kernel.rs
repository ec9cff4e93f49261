//! Choosing a dense or a packed kernel for a form, and running it.

use std::fmt;

use super::convert::Factor;
use super::dense;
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

    /// Transposes every matrix of `form`, between buffers given by their lowest addresses. The
    /// factors are those of its conversion, if it has one.
    ///
    /// It allocates only what the workers do.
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
        factors: [Factor; 2],
        workers: WorkerSet,
    ) {
        // SAFETY: the conditions above make every matrix of the form valid, and the kernel suits
        // it.
        unsafe {
            match self {
                Kernel::Dense(kernel) => kernel.run_all(level, form, src, dst, factors, workers),
                Kernel::Packed(kernel) => {
                    kernel.run_all(level, form, PackedRows::pitched(form, src, dst), workers);
                }
            }
        }
    }

    /// Says how it moves the form that it was chosen for.
    pub(super) fn describe(
        self,
        level: Supported,
        form: &Form,
        f: &mut fmt::Formatter<'_>,
    ) -> fmt::Result {
        match self {
            Kernel::Dense(kernel) => kernel.describe(level, form, f),
            Kernel::Packed(kernel) => write!(f, "{kernel}"),
        }
    }
}

/// A form with its kernel, for transposes in place, whose forms are never empty and fit the cache.
#[derive(Clone, Debug)]
pub(super) struct PreparedKernel {
    form: Form,
    level: Supported,
    kernel: Kernel,
}

impl PreparedKernel {
    pub(super) fn new(form: Form, level: Supported) -> PreparedKernel {
        let kernel = Kernel::choose(
            &form,
            level,
            &Thresholds { cached_bytes: usize::MAX, ..Thresholds::TUNED },
        );
        PreparedKernel { form, level, kernel }
    }

    /// The most that it asks of each worker's staging buffer.
    pub(super) fn staging_bytes(&self) -> usize {
        match self.kernel {
            Kernel::Dense(_) | Kernel::Packed(packed::Kernel::Elementwise) => 0,
            Kernel::Packed(_) => tuning::PACKED_STAGING_BYTES,
        }
    }

    /// # Safety
    ///
    /// The buffers are as [`Kernel::run`] needs them for this form.
    pub(super) unsafe fn run(&self, src: *const u8, dst: *mut u8, workers: WorkerSet) {
        // SAFETY: the buffers suit the form, for which `new` chose the kernel.
        unsafe { self.kernel.run(self.level, &self.form, src, dst, Factor::NONE, workers) }
    }
}
