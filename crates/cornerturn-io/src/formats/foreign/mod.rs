//! Formats that are neither read nor written, but are known well enough to be refused by name.
//!
//! Without this, one that is text would be turned as a table, and any other as raw bytes.

mod known;
mod suspect;

use std::path::Path;

use super::handler::Evidence;
use crate::error::Error;
use crate::message::{Message, message};
use crate::storage::input::Input;
use suspect::Suspect;

const EXTENSIONS: &str = "7z arrow bgz bmp bz2 feather fits gguf gif h5 h5ad hdf5 jpeg jpg json lz4 \
    mat nc ods parquet pgen pt tar tgz tif tiff webp xls xlsx xz zip zst";

/// The files that mark a directory as a Zarr store, in versions 2 and 3.
const ZARR_FILES: [&str; 3] = [".zarray", ".zgroup", "zarr.json"];

/// A foreign format that an input seems to be in.
pub(super) struct Foreign {
    pub(super) name: &'static str,
    advice: &'static str,
    /// Whether it shows more of the format than the samples of a raw file could by chance.
    pub(super) is_certain: bool,
}

impl Foreign {
    pub(super) fn of(input: &Input) -> Result<Option<Foreign>, Error> {
        // If the head alone settles it, the rest of a stream need not be waited for.
        match Foreign::first_that_fits(&Input::from_bytes(input.path(), input.head()?))? {
            Some(foreign) if foreign.is_certain => Ok(Some(foreign)),
            _ => Foreign::first_that_fits(input),
        }
    }

    fn first_that_fits(input: &Input) -> Result<Option<Foreign>, Error> {
        let suspect = Suspect::new(input)?;
        Ok(known::FORMATS.iter().find_map(|&(name, advice, evidence)| {
            let evidence = evidence(&suspect);
            let is_certain = evidence == Evidence::Structure || is_named(input.path());
            (evidence > Evidence::None).then_some(Foreign { name, advice, is_certain })
        }))
    }

    /// Why the input is refused, and what to do instead.
    pub(super) fn reason(&self) -> Message {
        message!("it is in {} format, which is not read; {}", self.name, self.advice)
    }
}

/// The same for a directory, if it is a Zarr store.
pub(super) fn reason_for_directory(directory: &Path) -> Option<Message> {
    let zarr = Foreign { name: "Zarr", advice: known::ZARR, is_certain: true };
    ZARR_FILES.iter().any(|name| directory.join(name).is_file()).then(|| zarr.reason())
}

/// Whether a program would take a file of this name for one of them.
pub(super) fn is_named(path: &Path) -> bool {
    let is_its = |known: &str| path.extension().is_some_and(|own| own.eq_ignore_ascii_case(known));
    EXTENSIONS.split(' ').any(is_its)
}
