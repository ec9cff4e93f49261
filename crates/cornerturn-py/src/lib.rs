//! `cornerturn._native`, the Rust half of the Python package in `python/cornerturn`.
//!
//! A `call` enters through `library`, asks a `framework` what an `array` looks like, turns its
//! `arguments` into an `operation` and any `conversion`, and runs that at the array's `place`. For
//! JAX the last step happens later, when XLA calls `xla`. A `small` NumPy array needs no plan.
//!
//! `in_place` and `signals` see to it that an exception never leaves an array scrambled. `lists`
//! makes one call of many arrays. `files` wraps the file engine, and `stored` its plan for arrays
//! that other libraries keep.

mod arguments;
mod array;
mod call;
mod conversion;
mod error;
mod files;
mod framework;
mod in_place;
mod keywords;
mod library;
mod lists;
mod operation;
mod place;
mod signals;
mod small;
mod stored;
mod xla;

#[pyo3::pymodule]
mod _native {
    use std::ffi::OsString;

    use pyo3::prelude::*;

    use crate::signals::Uninterrupted;
    #[pymodule_export]
    use crate::{
        files::{
            Parts, StagedOutput, available_memory_bytes, is_dtype_name, size_in_bytes,
            transpose_file,
        },
        library::Library,
        stored::{FragmentFile, StoredPass, StoredPlan, result_axes, stored_threads},
        xla::xla_handlers,
    };

    #[pymodule_export]
    const UNINTERRUPTED: Uninterrupted = Uninterrupted;

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");

    #[pymodule_export]
    const LEAST_BUDGET_BYTES: u64 = cornerturn_io::internal::LEAST_BUDGET_BYTES;

    #[pymodule_export]
    const CONVERTIBLE: &str = cornerturn::backend::CONVERTIBLE;

    #[pymodule_export]
    const MOST_HOST_VALUES: usize = cornerturn_device::MOST_HOST_VALUES;

    #[pymodule_init]
    fn init(module: &Bound<PyModule>) -> PyResult<()> {
        cornerturn::backend::use_own_pool();
        let names = cornerturn::NumberType::ALL.iter().map(|number| number.name());
        module.add("NUMBER_TYPES", pyo3::types::PyTuple::new(module.py(), names)?)
    }

    /// Runs the command, and returns its exit status.
    #[pyfunction]
    fn run_command(py: Python, words: Vec<OsString>) -> u8 {
        py.detach(|| cornerturn_cli::run(words))
    }
}
