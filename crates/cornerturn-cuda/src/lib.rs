//! Matrix transpose at the speed of a copy, on NVIDIA GPUs.
//!
//! ```
//! # cornerturn_emulator::install();
//! use cornerturn_cuda::{Buffer, Device, Stream, transpose};
//!
//! let stream = Stream::new(Device::open(0)?)?;
//! let src = Buffer::from_slice(&stream, &[1.0f32, 2.0, 3.0, 4.0, 5.0, 6.0])?;
//! let mut dst = Buffer::zeroed(&stream, 6)?;
//! transpose(&stream, &src, &mut dst, 2, 3)?;
//! assert_eq!(dst.to_vec(&stream)?, [1.0, 4.0, 2.0, 5.0, 3.0, 6.0]);
//! # Ok::<(), cornerturn_cuda::Error>(())
//! ```
//!
//! [`Plan`] runs any [`cornerturn::Layout`], permutations included, and [`InPlacePlan`] does
//! without a second buffer. For memory and streams that another library owns, there are
//! [`Plan::run_raw`] and [`Stream::from_raw`]. Layouts come from the `cornerturn` crate, so a
//! program that makes one depends on that too.
//!
//! No CUDA toolkit is needed, to build or to run. The kernels are embedded as PTX, and the driver
//! is loaded on first use, so a program that links this crate also starts on a machine without
//! one. It needs a driver for CUDA 12 (525 or later) and a GPU of compute capability 6.0 or later.
//!
//! # What waits
//!
//! Running a plan only queues work. Creating a [`Buffer`], copying one to or from the host and
//! dropping one may wait.
//!
//! So may the first use of each kernel, because the driver then compiles and loads it, and may wait
//! for all work on the GPU to do so. [`Plan::new`] and [`InPlacePlan::new`] load all that the plan
//! needs for any [`Buffer`], and for raw addresses that are aligned to 256 bytes. For other
//! addresses, and for a call on a list, make the same call once beforehand. If the shapes are not
//! known beforehand, call [`Device::load_kernels`].

#[doc(hidden)]
pub mod backend;
mod buffer;
mod catalog;
mod device;
mod driver;
mod error;
mod factor;
mod hardware;
mod history;
mod in_place;
mod instance;
mod launch;
mod lists;
mod module;
mod pinned;
mod plan;
mod pointer;
mod stopwatch;
mod stream;
mod tuning;
mod widths;

pub use buffer::Buffer;
pub use device::Device;
pub use error::Error;
pub use factor::Factor;
pub use in_place::{InPlacePlan, transpose_in_place};
pub use lists::{deinterleave, interleave, transpose_many};
pub use plan::{Plan, transpose, transpose_as};
pub use stream::Stream;
