//! What can go wrong on the way to a GPU.

/// Why a call failed.
///
/// A later release may add variants and reword messages, but each variant keeps its fields.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The layout or the buffers are wrong, or an allocation on the host failed. Nothing was
    /// queued.
    #[error(transparent)]
    Invalid(#[from] cornerturn::Error),

    /// The NVIDIA driver is not installed.
    #[error("no NVIDIA driver ({reason}); install it, or give the container access to the GPU")]
    NoDriver {
        /// Why its library could not be loaded.
        reason: String,
    },

    /// The driver predates CUDA 12.
    #[error(
        "the NVIDIA driver is too old: it supports CUDA {major}.{minor}, and 12.0 is needed; \
         install driver 525 or later"
    )]
    OldDriver {
        /// The major version of CUDA that it supports.
        major: u32,
        /// The minor version.
        minor: u32,
    },

    /// There is no GPU with this number.
    #[error(
        "there is no GPU number {ordinal}: the driver sees {count} \
         (CUDA_VISIBLE_DEVICES can hide some)"
    )]
    NoDevice {
        /// The number that was asked for.
        ordinal: usize,
        /// How many there are.
        count: usize,
    },

    /// The GPU predates Pascal (the GTX 10 series).
    #[error("{name} is too old: its compute capability is {major}.{minor}, and 6.0 is needed")]
    OldDevice {
        /// The GPU's name.
        name: String,
        /// The major number of its compute capability.
        major: u32,
        /// The minor number.
        minor: u32,
    },

    /// A buffer does not fit in the GPU's free memory.
    #[error("out of GPU memory: {bytes} bytes are needed, and {free_bytes} are free")]
    OutOfMemory {
        /// The size of the allocation.
        bytes: usize,
        /// What was free.
        free_bytes: usize,
    },

    /// A plan, stream or buffer belongs to another GPU than the rest of the call.
    #[error("the call is for GPU {expected}, but a plan or buffer in it is of GPU {actual}")]
    WrongDevice {
        /// The ordinal of the stream's GPU.
        expected: usize,
        /// The ordinal of the other.
        actual: usize,
    },

    /// A raw pointer is to the host's memory, or is not mapped. This and the next variant are
    /// hidden because only the C and Python bindings, which are given raw pointers, produce them.
    #[error(
        "{address:#x} is not GPU memory; a CUDA call needs device pointers, such as cudaMalloc \
         gives; transpose host memory with the calls for the CPU"
    )]
    #[doc(hidden)]
    NotDeviceMemory {
        /// The pointer.
        address: u64,
    },

    /// An array would run past the end of its GPU allocation, or of the part of it that is mapped.
    #[error("the array spans {bytes} bytes, but its GPU allocation ends after {room_bytes}")]
    #[doc(hidden)]
    PastAllocation {
        /// What the array spans.
        bytes: usize,
        /// How many bytes from its start are backed by memory.
        room_bytes: usize,
    },

    /// A host slice and a device buffer differ in length.
    #[error("cannot copy between a slice of {host_len} elements and a GPU buffer of {device_len}")]
    CopyLength {
        /// The slice's length.
        host_len: usize,
        /// The buffer's length.
        device_len: usize,
    },

    /// The call allocates or waits, but its stream is being captured into a graph. Nothing was
    /// queued, and the capture can go on.
    #[error(
        "the stream is being captured into a graph, which cannot allocate or wait; make buffers \
         and scratch before the capture, and read results after it"
    )]
    Capturing,

    /// The transpose needs more blocks than a launch can have, 2^31 - 1. Or it is in place, and has
    /// to repeat its launches for more than 2^16 groups of matrices. A contiguous array reaches
    /// neither limit below 500 GB.
    #[error("a transpose of {bytes} bytes is too large for one call; transpose it in parts")]
    TooLarge {
        /// The size of the transpose.
        bytes: usize,
    },

    /// A scale or an offset has more values than can travel with a launch.
    #[error(
        "a GPU takes at most 16 values of a scale or an offset from the host, and there are \
         {given}; put them in the GPU's memory"
    )]
    TooManyHostValues {
        /// How many there are.
        given: usize,
    },

    /// Any other failure of the driver, which may be left over from earlier work on the GPU.
    #[error("{call} failed: {message} (CUDA error {code})")]
    Driver {
        /// The driver function that reported it.
        call: &'static str,
        /// Its `CUresult`.
        code: u32,
        /// The driver's description.
        message: String,
    },
}
