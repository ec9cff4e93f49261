//! Transposes files of any size within a memory budget, in each [`Format`].
//!
//! ```
//! use cornerturn_io::{Options, transpose_file};
//!
//! # let directory = tempfile::tempdir()?;
//! # let (input, output) = (directory.path().join("in.raw"), directory.path().join("out.raw"));
//! std::fs::write(&input, [1, 2, 3, 4, 5, 6])?;
//! let mut options = Options::default();
//! options.shape = Some("autox3".parse()?);
//! options.dtype = Some("u8".parse()?);
//! transpose_file(&input, &output, &options)?;
//! assert_eq!(std::fs::read(&output)?, [1, 4, 2, 5, 3, 6]);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! The output appears whole or not at all. [`transpose_file_with_progress`] can be watched and
//! cancelled, and [`inspect_file`] tells what a file holds and how it would be transposed.

mod buffer;
mod disk;
mod dtype;
mod engine;
mod error;
mod format;
mod formats;
mod info;
mod input;
mod job;
mod memory;
mod options;
mod os;
mod output;
mod pipe;
mod progress;
mod shape;
mod size;
mod spool;
mod table;
mod transpose;

pub use cornerturn::BitOrder;
pub use dtype::Dtype;
pub use error::{Error, ParseError};
pub use format::Format;
pub use info::{ArrayInfo, Info, inspect_file};
pub use options::{Device, Options};
pub use progress::Progress;
pub use shape::Shape;
use size::ByteSize;
pub use transpose::{transpose_file, transpose_file_with_progress};

/// What the other cornerturn crates share with this one. It may change in any release.
#[doc(hidden)]
pub mod internal {
    pub use crate::engine::{Parts, StagedOutput};
    pub use crate::format::format_names;
    pub use crate::job::LEAST_BUDGET_BYTES;
    pub use crate::memory::available_bytes;
    pub use crate::size::ByteSize;
    pub use crate::transpose::transpose_bytes;
}
