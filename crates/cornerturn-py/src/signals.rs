//! Keeping Python's signal handlers from raising between a move in place and the assignment of its
//! result. The result is the only view that shows the moved bytes rightly, so it must not be lost.
//!
//! A signal only sets a flag. CPython 3.11 to 3.14 run the handler later, in the main thread: when
//! a Python function starts, when a loop jumps back, and when a *call* returns from C. They do not
//! when a subscript is evaluated, when one Python function returns to another, or when a name is
//! assigned. But under a frame evaluation hook, such as that of `torch.compile`, every call returns
//! from C.

use std::ffi::{c_int, c_void};

use pyo3::ffi::Py_AddPendingCall;
use pyo3::prelude::*;
use pyo3::types::PyTuple;

/// `UNINTERRUPTED[function, arguments]` is `function(*arguments)`, with no handler run on return.
#[pyclass(frozen, mapping, name = "_Uninterrupted", module = "cornerturn._native")]
pub(crate) struct Uninterrupted;

#[pymethods]
impl Uninterrupted {
    fn __getitem__<'py>(&self, call: &Bound<'py, PyTuple>) -> PyResult<Bound<'py, PyAny>> {
        let (function, arguments) = (call.get_borrowed_item(0)?, call.get_borrowed_item(1)?);
        function.call1(arguments.cast::<PyTuple>()?)
    }
}

/// Raises a handler's exception where Python would next have run that handler.
pub(crate) fn raise_later(py: Python, exception: PyErr) {
    extern "C" fn raise(exception: *mut c_void) -> c_int {
        // SAFETY: it is the box that is queued below, and Python makes each pending call once.
        let exception = unsafe { Box::from_raw(exception.cast::<PyErr>()) };
        Python::attach(|py| exception.restore(py));
        -1
    }

    let queued = Box::into_raw(Box::new(exception));
    // SAFETY: `raise` expects such a box. Python does not keep one that it has no room for.
    unsafe {
        if Py_AddPendingCall(Some(raise), queued.cast()) != 0 {
            Box::from_raw(queued).write_unraisable(py, None);
        }
    }
}
