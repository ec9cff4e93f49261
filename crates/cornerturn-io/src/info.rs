//! Describing a file and the plan for it, without reading its array.

use std::path::Path;

use crate::format::Contents;
use crate::input::Input;
use crate::{Device, Error, Format, Options};

/// What [`transpose_file`](crate::transpose_file) would find in a file, and what it would do.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Info {
    /// The file's format.
    pub format: Format,
    /// The shape of its array.
    pub shape: Vec<usize>,
    /// The shape of the result.
    pub output_shape: Vec<usize>,
    /// The element, in words.
    pub element: String,
    /// The size of the array in the file.
    pub bytes: usize,
    /// The normal form and the kernel, in words that may change in any release.
    pub plan: String,
}

/// Reads a file's header, and plans its transpose.
///
/// # Errors
///
/// Those of [`transpose_file`](crate::transpose_file) that concern the input, the options or the
/// GPU.
pub fn inspect_file(input: impl AsRef<Path>, options: &Options) -> Result<Info, Error> {
    let mut input = Input::open(input.as_ref())?;
    let format = Format::of(&mut input, options)?;
    let Contents { layout, shape, axes, element, .. } = format.describe(&mut input, options)?;
    let plan = match options.device {
        Device::Cpu => {
            let plan = cornerturn::Plan::with_options(
                &layout,
                cornerturn::Options::new().threads(options.threads),
            );
            plan.map_err(|cause| input.refuse(cause))?.to_string()
        }
        Device::Cuda(ordinal) => {
            cornerturn_cuda::Plan::new(cornerturn_cuda::Device::open(ordinal)?, &layout)?
                .to_string()
        }
    };
    let output_shape = axes.iter().map(|&axis| shape[axis]).collect();
    Ok(Info { format, shape, output_shape, element, bytes: layout.src_bytes(), plan })
}
