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
//!
//! The `cuda` feature, which is on by default, lets [`Options::device`] name an NVIDIA GPU.
//!
//! An error or a [note](Progress::notes) may suggest other options, as a [`Remedy`].

// Imports point only down this list.
//
//   transpose, parts    The entry points
//   formats             Each finds the arrays or the table in a file
//   engine, table       They transpose one array, or one text table, within the budget
//   storage             Inputs, outputs and temporary files
//   job                 What one transpose may use
//   the rest            Options, errors, messages and other plain values
mod converted;
mod dtype;
mod engine;
mod error;
mod format;
mod formats;
mod info;
mod job;
mod memory;
mod message;
mod options;
mod parts;
mod progress;
mod real;
mod remedy;
mod shape;
mod size;
mod storage;
mod table;
mod transpose;

pub use cornerturn::{BitOrder, NumberType};
pub use cornerturn_device::{Device, ParseError};
pub use dtype::Dtype;
pub use error::Error;
pub use format::Format;
pub use info::{ArrayInfo, Info};
pub use message::Message;
pub use options::{OptionName, Options};
pub use progress::Progress;
pub use real::Real;
pub use remedy::Remedy;
pub use shape::Shape;
pub use transpose::{inspect_file, transpose_file, transpose_file_with_progress};

/// What the other cornerturn crates share with this one. It may change in any release.
#[doc(hidden)]
pub mod internal {
    pub use crate::dtype::parse_number_type;
    pub use crate::engine::stored::{Place, Step, Store, StoredPass, StoredPlan, StoredTranspose};
    pub use crate::format::format_names;
    pub use crate::job::LEAST_BUDGET_BYTES;
    pub use crate::memory::{available_bytes, default_budget_bytes};
    pub use crate::message::{Spelling, spell};
    pub use crate::parts::{Parts, StagedOutput};
    pub use crate::remedy::OptionValue;
    pub use crate::size::ByteSize;
    pub use crate::storage::fragments::FragmentFile;
    pub use crate::transpose::{transpose_bytes, unspelled_inspect, unspelled_transpose};
}
