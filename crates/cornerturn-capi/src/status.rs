//! Turning errors and panics into a status and a message.

use std::cell::RefCell;
use std::ffi::{CString, c_char};
use std::fmt::Display;
use std::panic::{AssertUnwindSafe, catch_unwind};

use cornerturn::Error as Invalid;
use cornerturn_device::{Error, ErrorKind};

use cornerturn_status::*;

/// The outcome of a call. After any but the first, `cornerturn_last_error` tells the cause.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(C)]
pub enum cornerturn_status {
    /// The work is done, or on a GPU queued.
    CORNERTURN_OK = 0,
    /// An argument is wrong.
    CORNERTURN_INVALID_ARGUMENT = 1,
    /// Host memory could not be allocated.
    CORNERTURN_OUT_OF_MEMORY = 2,
    /// There is no NVIDIA driver or GPU, or it is too old.
    CORNERTURN_NO_DEVICE = 3,
    /// The driver failed, perhaps because of earlier work on the GPU.
    CORNERTURN_CUDA_ERROR = 4,
    /// cornerturn has a bug.
    CORNERTURN_INTERNAL_ERROR = 5,
}

pub(crate) struct Failure(cornerturn_status, String);

pub(crate) type Result<T> = std::result::Result<T, Failure>;

thread_local! {
    static LAST_ERROR: RefCell<CString> = RefCell::default();
}

/// The message of this thread's last failed call, or "". It is valid until the thread's next one.
#[unsafe(no_mangle)]
pub extern "C" fn cornerturn_last_error() -> *const c_char {
    // A thread that is ending has lost its message.
    LAST_ERROR.try_with(|message| message.borrow().as_ptr()).unwrap_or(c"".as_ptr())
}

/// Runs the body of an exported function.
pub(crate) fn report(body: impl FnOnce() -> Result<()>) -> cornerturn_status {
    cornerturn::backend::use_own_pool();
    let Failure(status, message) = match catch_unwind(AssertUnwindSafe(body)) {
        Ok(Ok(())) => return CORNERTURN_OK,
        Ok(Err(failure)) => failure,
        Err(panic) => {
            let text = panic.downcast_ref::<String>().map(String::as_str);
            let text = text.or(panic.downcast_ref().copied()).unwrap_or("a panic");
            Failure(CORNERTURN_INTERNAL_ERROR, format!("internal error: {text}"))
        }
    };
    _ = LAST_ERROR.try_with(|last| last.replace(CString::new(message).unwrap_or_default()));
    status
}

pub(crate) fn invalid(message: impl Into<String>) -> Failure {
    Failure(CORNERTURN_INVALID_ARGUMENT, message.into())
}

/// Checks that a pointer to this many bytes is not null.
pub(crate) fn require<T>(name: impl Display, pointer: *const T, bytes: usize) -> Result<()> {
    if pointer.is_null() && bytes > 0 {
        return Err(invalid(format!("{name} is a null pointer")));
    }
    Ok(())
}

impl Failure {
    /// Says which argument it is about.
    pub(crate) fn about(self, name: impl Display) -> Failure {
        match self {
            Failure(CORNERTURN_INVALID_ARGUMENT, message) => invalid(format!("{name}: {message}")),
            other => other,
        }
    }
}

impl From<Invalid> for Failure {
    fn from(error: Invalid) -> Failure {
        Error::from(error).into()
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Failure {
        if error == Error::Invalid(Invalid::Overlap) {
            return invalid(
                "the source and the destination overlap, and this call needs separate buffers; a \
                 plain transpose has an _in_place form, and omatcopy has imatcopy",
            );
        }
        let status = match error.kind() {
            ErrorKind::Argument | ErrorKind::UnknownPointer => CORNERTURN_INVALID_ARGUMENT,
            ErrorKind::OutOfMemory => CORNERTURN_OUT_OF_MEMORY,
            ErrorKind::NoDevice => CORNERTURN_NO_DEVICE,
            ErrorKind::DeviceFailed => CORNERTURN_CUDA_ERROR,
        };
        Failure(status, error.to_string())
    }
}
