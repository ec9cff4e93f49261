//! One array, as a format that reads it passes it to a format that writes it.

use std::io::Write;

use crate::engine::{self, Array};
use crate::error::Error;
use crate::info::ArrayInfo;
use crate::job::Job;
use crate::storage::input::Input;
use crate::storage::output::Output;

pub(crate) struct Contents {
    /// The file that the array is in.
    pub(crate) input: Input,
    /// Where the array is in that file, its shape, and the order of the result's axes.
    pub(crate) array: Array,
    /// The size and type of an element, as `info` prints them.
    pub(super) element: String,
    /// The element as NumPy describes it, if that is known.
    pub(super) descr: Option<Descr>,
}

/// The `descr` of a `.npy` header.
pub(super) struct Descr {
    /// A Python literal.
    pub(super) text: Vec<u8>,
    /// The version of `.npy` that it is written for, which says how the text is encoded.
    pub(super) major_version: u8,
}

impl Contents {
    pub(super) fn describe(&self, job: &Job) -> Result<ArrayInfo, Error> {
        let info = engine::describe(job, &self.input, &self.array)?;
        Ok(ArrayInfo { element: self.element.clone(), ..info })
    }

    /// Appends `header` to `output`, and then the transpose of the array.
    pub(super) fn write(&self, job: &Job, header: &[u8], output: &mut Output) -> Result<(), Error> {
        output.write_all(header).map_err(Error::from_io)?;
        // Progress counts bytes of the input, so this is the input's own header.
        job.progress.advance(self.array.offset_bytes)?;
        engine::transpose(job, &self.input, &self.array, output)
    }
}
