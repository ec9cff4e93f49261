//! Plans and runs a [`Layout`](cornerturn::Layout) on whichever device the user named.
//!
//! The file engine, the command, C and Python all reach the CPU and GPUs through this crate, so it
//! is the only place that chooses between back ends. It may change in any release, but for
//! [`Device`] and [`ParseError`], which `cornerturn-io` exports.
//!
//! ```
//! use cornerturn::Layout;
//! use cornerturn_device::{Offload, Options, Queue};
//!
//! let queue = Queue::open("cpu".parse()?)?; // or "cuda:0"
//! let plan = queue.plan(&Layout::matrix(2, 3, 1)?, Options::default())?;
//! let mut dst = [0; 6];
//! Offload::new(&queue, 6, 6)?.run(&plan, b"abcdef", &mut dst)?;
//! assert_eq!(&dst, b"adbecf");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! | Type | Job |
//! |---|---|
//! | [`Device`] | Names a device |
//! | [`Queue`] | Is an opened device, with a stream if it is a GPU. It runs lists of arrays itself |
//! | [`Plan`], [`InPlacePlan`] | Run a layout on memory that the device can reach |
//! | [`Offload`] | Runs a plan on the host's memory, with any copies that takes |
//! | [`Mirror`], [`Stopwatch`] | Serve the self-test and the benchmarks |

// With one back end, some arguments have no use.
#![cfg_attr(not(feature = "cuda"), allow(unused_variables))]

mod device;
mod error;
mod lists;
mod locate;
mod mirror;
mod offload;
mod plan;
mod queue;
mod stopwatch;

#[cfg(feature = "cuda")]
pub use cornerturn_cuda::backend::MOST_HOST_VALUES;
pub use device::{Device, ParseError, expected};
pub use error::{Error, ErrorKind};
pub use locate::{gpu_capturing, gpu_holding};
pub use mirror::Mirror;
pub use offload::{HostBuffer, Offload, pinned};
pub use plan::{InPlacePlan, Options, Plan, gpu_scratch_bytes};
pub use queue::{Queue, gpus};
pub use stopwatch::{Stopwatch, copy_on_threads};
