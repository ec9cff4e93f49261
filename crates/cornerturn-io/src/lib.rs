//! Transposes matrices in files: NumPy's `.npy`, and raw.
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
//! The matrix and its transpose are both held in memory.

mod engine;
mod error;
mod format;
mod info;
mod input;
mod npy;
mod options;
mod output;
mod raw;
mod shape;

pub use engine::transpose_file;
pub use error::{Error, ParseError};
pub use format::Format;
pub use info::{Info, inspect_file};
pub use options::{Device, Options};
pub use raw::Dtype;
pub use shape::Shape;
