//! Rust's errors as the exceptions that Python's users expect.

use std::io::ErrorKind;

use cornerturn::Error as Invalid;
use cornerturn_device::Error as DeviceError;
use cornerturn_io::Error as File;
use cornerturn_io::internal::spell;
use pyo3::PyTypeInfo;
use pyo3::exceptions::{PyMemoryError, PyOSError, PyRuntimeError, PyTypeError, PyValueError};
use pyo3::prelude::*;

use crate::keywords::Keywords;

pub(crate) type Result<T> = std::result::Result<T, Error>;

/// A Python exception. It has a type of its own so that `?` can convert the other crates' errors.
pub(crate) struct Error(PyErr);

impl Error {
    /// Starts the message with the argument that it is about, if it is one that we raise for those.
    pub(crate) fn about(self, py: Python, name: &str) -> Error {
        let class = self.0.get_type(py);
        let ours =
            [PyTypeError::type_object, PyValueError::type_object, PyRuntimeError::type_object];
        if !ours.iter().any(|ours| class.is(ours(py))) {
            return self;
        }
        Error(PyErr::from_type(class, format!("{name}: {}", self.0.value(py))))
    }
}

impl From<Error> for PyErr {
    fn from(error: Error) -> PyErr {
        error.0
    }
}

impl From<PyErr> for Error {
    fn from(error: PyErr) -> Error {
        Error(error)
    }
}

impl From<Invalid> for Error {
    fn from(error: Invalid) -> Error {
        DeviceError::from(error).into()
    }
}

impl From<DeviceError> for Error {
    fn from(error: DeviceError) -> Error {
        use cornerturn_device::ErrorKind::*;
        let message = match error {
            DeviceError::Invalid(Invalid::Overlap) => {
                "out overlaps x; give it memory of its own, or use transpose_inplace".into()
            }
            _ => error.to_string(),
        };
        Error(match error.kind() {
            Argument => PyValueError::new_err(message),
            OutOfMemory => PyMemoryError::new_err(message),
            UnknownPointer | NoDevice | DeviceFailed => PyRuntimeError::new_err(message),
        })
    }
}

impl From<File> for Error {
    fn from(error: File) -> Error {
        /// `ENOSPC`, which is the same on every system.
        const NO_SPACE: i32 = 28;
        let message = spell::<Keywords>(&error.message());
        Error(match error {
            File::Read { cause, .. }
            | File::Write { cause, .. }
            | File::Temporary { cause, .. } => {
                // The number picks the subclass, such as FileNotFoundError.
                let is_full = cause.kind() == ErrorKind::StorageFull;
                match cause.raw_os_error().or(is_full.then_some(NO_SPACE)) {
                    Some(number) => {
                        // Python prints the number itself.
                        let suffix = format!(" (os error {number})");
                        PyOSError::new_err((number, message.replace(&suffix, "")))
                    }
                    None => std::io::Error::new(cause.kind(), message).into(),
                }
            }
            File::Transpose { cause: Invalid::OutOfMemory { .. }, .. } => {
                PyMemoryError::new_err(message)
            }
            File::Cuda(cause) => return DeviceError::from(cause).into(),
            _ => PyValueError::new_err(message),
        })
    }
}

/// Returns from the function with an exception of this class and a formatted message.
macro_rules! raise {
    ($class:ident, $($message:tt)*) => {
        return Err(pyo3::exceptions::$class::new_err(format!($($message)*)).into())
    };
}
pub(crate) use raise;
