//! What can go wrong with a file.

use std::io;
use std::path::{Path, PathBuf};

use crate::message::{Message, message};
use crate::options::OptionName;
use crate::remedy::Remedy;

/// Why a file was not transposed. The input, and any earlier file at the output's path, are intact.
///
/// A later release may add kinds and fields, and reword messages.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The input cannot be read.
    #[error("cannot read {}: {cause}", path.display())]
    #[non_exhaustive]
    Read {
        /// The input.
        path: PathBuf,
        /// The system's reason.
        cause: io::Error,
    },

    /// The output cannot be written.
    #[error("cannot write {}: {cause}", path.display())]
    #[non_exhaustive]
    Write {
        /// The output.
        path: PathBuf,
        /// The system's reason.
        cause: io::Error,
    },

    /// A temporary file cannot be made or written.
    #[error("{}", self.message())]
    #[non_exhaustive]
    Temporary {
        /// Where it was to be.
        directory: PathBuf,
        /// The system's reason.
        cause: io::Error,
    },

    /// [`Progress::cancel`](crate::Progress::cancel) was called.
    #[error("the transpose was cancelled")]
    Cancelled,

    /// The input ends before what its header promises.
    #[error(
        "{} is truncated: it has {actual_bytes} bytes, and its header promises {needed_bytes}",
        path.display()
    )]
    #[non_exhaustive]
    Truncated {
        /// The input.
        path: PathBuf,
        /// The least size that the header allows.
        needed_bytes: u64,
        /// The input's size.
        actual_bytes: u64,
    },

    /// A `.npy` file holds Python objects.
    #[error(
        "{} holds pickled Python objects, which have no fixed size; \
         convert the array with astype() and save it again",
        path.display()
    )]
    #[non_exhaustive]
    Pickled {
        /// The input.
        path: PathBuf,
    },

    /// The input breaks the rules of its format, or a stated limit.
    #[error("{}: {reason}", path.display())]
    #[non_exhaustive]
    Malformed {
        /// The input.
        path: PathBuf,
        /// What is wrong.
        reason: String,
        #[doc(hidden)]
        message: Message,
    },

    /// The size of a raw file does not fit the shape that was given.
    #[error("{}: {reason}", path.display())]
    #[non_exhaustive]
    WrongSize {
        /// The input.
        path: PathBuf,
        /// The sizes that disagree.
        reason: String,
        #[doc(hidden)]
        message: Message,
    },

    /// The options contradict each other or the files, or one that is needed is missing.
    #[error("{0}")]
    Usage(String),

    /// [`Error::Usage`], while its options can still be spelled for any front end. The public
    /// functions never return it.
    #[doc(hidden)]
    #[error("{0}")]
    UnspelledUsage(Message),

    /// The array is too large to describe or to hold in memory.
    #[error("{}: {cause}", path.display())]
    #[non_exhaustive]
    Transpose {
        /// The input.
        path: PathBuf,
        /// The limit that it met.
        cause: cornerturn::Error,
    },

    /// The GPU that was asked for is missing, or failed. It needs the `cuda` feature.
    #[cfg(feature = "cuda")]
    #[error(transparent)]
    Cuda(#[from] cornerturn_cuda::Error),
}

impl Error {
    /// What the error says, with the [remedies](Message::remedies) that it suggests.
    /// [`Error::Usage`] is only text, and so has none.
    pub fn message(&self) -> Message {
        match self {
            Error::Temporary { directory, cause } => message!(
                "cannot write a temporary file in {}: {cause}; choose another directory with {}",
                directory.as_path(),
                Remedy::Choose(OptionName::TempDir)
            ),
            Error::Malformed { path, message, .. } | Error::WrongSize { path, message, .. } => {
                message!("{}: {}", path.as_path(), message.clone())
            }
            Error::UnspelledUsage(message) => message.clone(),
            _ => self.to_string().into(),
        }
    }

    pub(crate) fn malformed(path: &Path, reason: impl Into<Message>) -> Error {
        let message: Message = reason.into();
        Error::Malformed { path: path.into(), reason: message.to_string(), message }
    }

    pub(crate) fn wrong_size(path: &Path, message: Message) -> Error {
        Error::WrongSize { path: path.into(), reason: message.to_string(), message }
    }

    /// An error that callers see as [`Error::Usage`].
    pub(crate) fn usage(message: impl Into<Message>) -> Error {
        Error::UnspelledUsage(message.into())
    }

    /// The error of opening or using a GPU.
    pub(crate) fn on_gpu(error: cornerturn_device::Error) -> Error {
        match error {
            #[cfg(feature = "cuda")]
            cornerturn_device::Error::Cuda(cause) => Error::Cuda(cause),
            #[cfg(feature = "cuda")]
            cornerturn_device::Error::Invalid(cause) => Error::Cuda(cause.into()),
            unsupported => Error::usage(unsupported.to_string()),
        }
    }

    /// The error as the public functions return it.
    pub(crate) fn spelled_for_rust(self) -> Error {
        match self {
            Error::UnspelledUsage(message) => Error::Usage(message.to_string()),
            other => other,
        }
    }

    /// Wraps the error, to pass through [`io::Read`] or [`io::Write`] and any codec above them.
    pub(crate) fn into_io(self) -> io::Error {
        io::Error::other(self)
    }

    /// Undoes [`Error::into_io`]. Any other error is taken for a failure to write.
    pub(crate) fn from_io(error: io::Error) -> Error {
        Error::from_io_or(error, |cause| Error::Write { path: "the output".into(), cause })
    }

    /// Undoes [`Error::into_io`], or else calls `foreign`.
    pub(crate) fn from_io_or(error: io::Error, foreign: impl FnOnce(io::Error) -> Error) -> Error {
        error.downcast().unwrap_or_else(foreign)
    }
}
