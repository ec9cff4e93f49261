//! Reading, transposing and writing: the steps that every format shares.

use std::path::Path;

use cornerturn::Layout;
use cornerturn::internal::with_capacity;
use cornerturn_cuda::{Buffer, Stream};

use crate::input::Input;
use crate::output::Output;
use crate::{Device, Error, Format, Options};

/// Writes the transpose of the array in `input` to `output`, in the same format.
///
/// Its axes are reversed, unless [`Options::axes`] orders them. The output is written beside its
/// target and renamed into place, so it may be the input. `-` is standard input or standard output.
///
/// # Errors
///
/// See [`Error`]. A missing GPU is an error, and never a reason to use the CPU instead.
pub fn transpose_file(
    input: impl AsRef<Path>,
    output: impl AsRef<Path>,
    options: &Options,
) -> Result<(), Error> {
    let output_path = output.as_ref();
    let unwritable = |cause| Error::Write { path: output_path.into(), cause };

    // Everything that can be refused cheaply is, before the array is read.
    let mut input = Input::open(input.as_ref())?;
    let format = Format::of(&mut input, options)?;
    format.check_output(output_path)?;
    let contents = format.describe(&mut input, options)?;
    let gpu = match options.device {
        Device::Cpu => None,
        Device::Cuda(ordinal) => Some(Stream::new(cornerturn_cuda::Device::open(ordinal)?)?),
    };
    let output = Output::create(output_path).map_err(unwritable)?;

    let layout = &contents.layout;
    let array = input.read(contents.offset_bytes, layout.src_bytes())?;
    let turned = match gpu {
        None => on_cpu(layout, &array, options.threads).map_err(|cause| input.refuse(cause))?,
        Some(stream) => on_gpu(layout, array, &stream)?,
    };
    output.finish(&[&contents.output_header, &turned]).map_err(unwritable)
}

fn on_cpu(layout: &Layout, array: &[u8], threads: usize) -> Result<Vec<u8>, cornerturn::Error> {
    let plan = cornerturn::Plan::with_options(layout, cornerturn::Options::new().threads(threads))?;
    let mut turned = with_capacity(layout.dst_bytes())?;
    let len = plan.run_uninit(array, turned.spare_capacity_mut())?.len();
    // SAFETY: the plan has initialised this many bytes.
    unsafe { turned.set_len(len) };
    Ok(turned)
}

fn on_gpu(layout: &Layout, mut array: Vec<u8>, stream: &Stream) -> Result<Vec<u8>, Error> {
    let plan = cornerturn_cuda::Plan::new(stream.device(), layout)?;
    let mut turned = Buffer::zeroed(stream, layout.dst_bytes())?;
    let src = Buffer::from_slice(stream, &array)?;
    plan.run(stream, &src, &mut turned)?;
    // Padding can make a packed result longer or shorter than its source.
    if array.len() != turned.len() {
        drop(array);
        return Ok(turned.to_vec(stream)?);
    }
    turned.copy_to(stream, &mut array)?;
    Ok(array)
}
