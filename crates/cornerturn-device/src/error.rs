//! The errors of every back end, as one type.

/// Why a device did not do what was asked.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    /// The layout or the buffers are wrong, or the host has no memory. Nothing was written.
    #[error(transparent)]
    Invalid(#[from] cornerturn::Error),

    /// A GPU is missing or failed. It is never `cornerturn_cuda::Error::Invalid`.
    #[cfg(feature = "cuda")]
    #[error(transparent)]
    Cuda(cornerturn_cuda::Error),

    /// A GPU was named, in a build without the `cuda` feature.
    #[error("this build of cornerturn has no GPU support; build it with the `cuda` feature")]
    BuiltWithoutCuda,
}

/// What a front end needs to know of an [`Error`], to pick a status or a class of exception.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ErrorKind {
    /// The call is wrong, or past a limit.
    Argument,
    /// A pointer that was given for a GPU is not to memory that the driver knows.
    UnknownPointer,
    /// The host or the device has no room.
    OutOfMemory,
    /// There is no such device, or it is too old.
    NoDevice,
    /// The device failed, perhaps because of earlier work.
    DeviceFailed,
}

impl Error {
    /// The class of the error.
    pub fn kind(&self) -> ErrorKind {
        match self {
            Error::Invalid(cornerturn::Error::OutOfMemory { .. }) => ErrorKind::OutOfMemory,
            Error::Invalid(_) => ErrorKind::Argument,
            Error::BuiltWithoutCuda => ErrorKind::NoDevice,
            #[cfg(feature = "cuda")]
            Error::Cuda(error) => {
                use cornerturn_cuda::Error::*;
                match error {
                    NotDeviceMemory { .. } => ErrorKind::UnknownPointer,
                    OutOfMemory { .. } => ErrorKind::OutOfMemory,
                    NoDriver { .. } | OldDriver { .. } | NoDevice { .. } | OldDevice { .. } => {
                        ErrorKind::NoDevice
                    }
                    Driver { .. } => ErrorKind::DeviceFailed,
                    _ => ErrorKind::Argument,
                }
            }
        }
    }
}

#[cfg(feature = "cuda")]
impl From<cornerturn_cuda::Error> for Error {
    fn from(error: cornerturn_cuda::Error) -> Error {
        match error {
            cornerturn_cuda::Error::Invalid(cause) => Error::Invalid(cause),
            other => Error::Cuda(other),
        }
    }
}
