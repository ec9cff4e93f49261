//! What a file holds, and the plan for it.

use crate::format::Format;
use crate::message::Message;

/// What [`transpose_file`](crate::transpose_file) would find in a file, and what it would do.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Info {
    /// The file's format.
    pub format: Format,
    /// Its arrays. Some formats hold several.
    pub arrays: Vec<ArrayInfo>,
    /// Those of a transpose's [notes](crate::Progress::notes) that are known beforehand.
    pub notes: Vec<Message>,
}

/// One array, image or table of a file.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ArrayInfo {
    /// What tells it from the file's other arrays.
    pub name: Option<String>,
    /// Its shape.
    pub shape: Vec<usize>,
    /// The shape of its result.
    pub output_shape: Vec<usize>,
    /// A description of its element, which may change in any release.
    pub element: String,
    /// Its size.
    pub bytes: u64,
    /// How it would be written to a plain file, in one or more lines that may change in any
    /// release.
    pub plan: String,
}
