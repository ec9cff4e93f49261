//! NumPy's `.npz`: a zip archive of `.npy` files, each stored or deflated.
//!
//! The output has the same members in the same order. The chosen arrays are transposed and
//! compressed as they were, and every other member is copied without being compressed again.

mod archive;
mod member;
mod selection;
mod sparse;
mod writer;

use memchr::memmem;

use super::choose::printable;
use super::decoded::job_beside;
use super::handler::{ARRAY_OPTIONS, Evidence, Handler, Method, Probe};
use super::npy;
use crate::converted::Converted;
use crate::engine;
use crate::error::Error;
use crate::format::Format;
use crate::info::ArrayInfo;
use crate::job::Job;
use crate::options::OptionName;
use crate::storage::input::Input;
use crate::storage::output::Output;
use archive::Archive;
use selection::{Selection, Step, options_for};

pub(super) const HANDLER: Handler = Handler {
    evidence,
    options: &[ARRAY_OPTIONS, Converted::OPTIONS, &[OptionName::Tensor]],
    method: Method::Own { describe, transpose },
};

/// Spreadsheets and PyTorch checkpoints are zip archives too, so it takes the name of an array: in
/// the first member's header, or in the directory at the end.
fn evidence(&Probe { input, head, options }: &Probe) -> Result<Evidence, Error> {
    // An archive with no members is only the record that ends its directory.
    let is_empty = head.len() == 22 && head.starts_with(b"PK\x05\x06");
    if !is_empty && !head.starts_with(b"PK\x03\x04") {
        return Ok(Evidence::None);
    }
    let first_name = || {
        let name_bytes = u16::from_le_bytes(*head.get(26..)?.first_chunk()?);
        head.get(30..30 + usize::from(name_bytes))
    };
    let tail = input.tail()?;
    let directory = memmem::find(&tail, b"PK\x01\x02").map_or(&[][..], |start| &tail[start..]);
    let names_array = first_name().is_some_and(|name| name.ends_with(b".npy"))
        || memmem::find(directory, b".npy").is_some();
    let is_called_npz = Format::by_extension(input.path()) == Some(Format::Npz);
    Ok(Evidence::Magic.when(names_array || (is_empty || is_called_npz) && options.shape.is_none()))
}

/// The chosen arrays. If none is named, one that can't be transposed is listed with a note, so that
/// the user can see what there is to choose from.
fn describe(job: &Job, input: &Input) -> Result<Vec<ArrayInfo>, Error> {
    let (archive, job) = &Archive::open(job, input)?;
    let selection = Selection::new(job, archive)?;
    let tolerate = |error: Error| {
        if !job.options.tensors.is_empty() {
            return Err(error);
        }
        job.progress.lock_notes().push(error.message());
        Ok(())
    };
    let is_sparse = selection.refuse_sparse(job).err().map(tolerate).transpose()?.is_some();
    let mut arrays = Vec::new();
    archive.for_each(job, |member| {
        if !selection.contains(member) {
            return Ok(());
        }
        let declared = member.declared()?;
        let (shape, element) = (declared.shape.clone(), declared.description.clone());
        let (output_shape, plan) = match selection.step(job, member) {
            Err(error) => tolerate(error).map(|()| (shape.clone(), "refused".into()))?,
            Ok(_) if is_sparse => (shape.clone(), "refused".into()),
            Ok(Step::Copy) => (shape.clone(), "copy".into()),
            Ok(Step::Transpose(array)) => {
                let info = engine::describe(job, input, &array)?;
                let around =
                    if member.is_deflated() { "inflate, transpose and deflate\n" } else { "" };
                (info.output_shape, format!("{around}{}", info.plan))
            }
        };
        let (name, bytes) = (Some(printable(member.key())), member.bytes() - declared.offset_bytes);
        arrays.push(ArrayInfo { name, shape, output_shape, element, bytes, plan });
        Ok(())
    })?;
    Ok(arrays)
}

fn transpose(job: &Job, input: &Input, output: &mut Output) -> Result<(), Error> {
    let (archive, job) = &Archive::open(job, input)?;
    let selection = Selection::new(job, archive)?;
    selection.refuse_sparse(job)?;

    // Whatever the headers show to be wrong is refused before anything is written. Every member is
    // then read once for its checksum, and one that is transposed once more.
    let (mut is_transposed, mut work_bytes) = (Vec::new(), 0u64);
    let mut output_bytes = input.len();
    archive.for_each(job, |member| {
        let step = selection.step(job, member)?;
        if let (Step::Transpose(array), false) = (&step, member.is_deflated()) {
            let layout = array.layout().map_err(|cause| input.refuse(cause))?;
            output_bytes = output_bytes.saturating_sub(layout.src_bytes() as u64);
            output_bytes = output_bytes.saturating_add(layout.dst_bytes() as u64);
        }
        let moves = matches!(step, Step::Transpose(_));
        work_bytes = work_bytes.saturating_add(member.bytes().saturating_mul(1 + u64::from(moves)));
        is_transposed.push(moves);
        Ok(())
    })?;
    if !is_transposed.contains(&true) {
        job.note(input.path(), "no chosen array has two or more axes, so nothing was transposed");
    }
    output.check_space(output_bytes)?;

    job.progress.begin("transposing", work_bytes);
    let mut is_transposed = is_transposed.into_iter();
    writer::write(job, input, output, |writer| {
        writer.set_comment(input, archive.comment()?)?;
        archive.for_each(job, |member| {
            if is_transposed.next() != Some(true) {
                member.verify(job)?;
                return writer.copy(member);
            }
            let file = member.extract(job)?;
            let options = options_for(job, member, member.declared()?.shape.len());
            let job = if member.is_deflated() { job_beside(job, &file) } else { job.clone() };
            let job = &Job { options: &options, ..job };
            let contents = npy::read(job, &file)?;
            let layout = contents.array.layout().map_err(|cause| file.refuse(cause))?;
            let sink = writer.start_like(member, layout.dst_bytes() as u64)?;
            sink.write_all(&npy::result_header(job, &contents)?).map_err(Error::from_io)?;
            job.progress.advance(contents.array.offset_bytes)?;
            engine::transpose_to_writer(job, &contents.input, &contents.array, sink)
        })
    })
}
