//! Which members are transposed.

use std::borrow::Cow;

use super::archive::Archive;
use super::member::Member;
use super::sparse;
use crate::converted::Converted;
use crate::engine::{Array, Element};
use crate::error::Error;
use crate::formats::choose::{Choice, quoted};
use crate::job::{Axes, Job};
use crate::message::message;
use crate::options::{OptionName, Options};
use crate::remedy::Remedy;

pub(super) enum Step {
    Copy,
    Transpose(Array),
}

/// The options for a member of this rank. Scalars and vectors are their own transposes, whatever
/// the axes that are asked of the others, so they get options of their own unless a flip fits them.
pub(super) fn options_for<'a>(job: &Job<'a>, member: &Member, rank: usize) -> Cow<'a, Options> {
    let is_flipped = |axes: Axes| !axes.flip().is_empty();
    if rank >= 2 || job.axes_for(member.archive.path(), rank).is_ok_and(is_flipped) {
        return Cow::Borrowed(job.options);
    }
    let Options { to_dtype, scale, add, device, threads, .. } = *job.options;
    let temp_dir = job.options.temp_dir.clone();
    Cow::Owned(Options { to_dtype, scale, add, device, threads, temp_dir, ..Options::default() })
}

/// The arrays that the user has named, or else all of them.
pub(super) struct Selection<'a> {
    archive: &'a Archive<'a>,
    choice: Option<Choice>,
}

impl<'a> Selection<'a> {
    pub(super) fn new(job: &Job, archive: &'a Archive) -> Result<Selection<'a>, Error> {
        // `numpy.load` takes a member's whole name for its key too.
        let keys_lack_extension = !archive.keys().any(|key| key.ends_with(".npy"));
        let for_keys = |glob: &String| {
            glob.strip_suffix(".npy").filter(|_| keys_lack_extension).unwrap_or(glob).into()
        };
        let globs: Vec<String> = job.options.tensors.iter().map(for_keys).collect();
        let choose = || Choice::new(archive.input.path(), &globs, archive.keys());
        Ok(Selection { archive, choice: (!globs.is_empty()).then(choose).transpose()? })
    }

    pub(super) fn contains(&self, member: &Member) -> bool {
        member.holds_array && self.contains_key(member.key())
    }

    fn contains_key(&self, key: &str) -> bool {
        self.choice.as_ref().is_none_or(|choice| choice.contains(key))
    }

    /// The parts of a sparse matrix are vectors, which would come through unchanged.
    pub(super) fn refuse_sparse(&self, job: &Job) -> Result<(), Error> {
        if !self.archive.keys().any(|key| key.ends_with("data")) {
            return Ok(());
        }
        let keys = self.archive.keys().collect();
        self.archive.for_each(job, |member| {
            let parts = sparse::parts(member, &keys)?;
            let Some(part) = parts.iter().find(|key| self.contains_key(key)) else { return Ok(()) };
            Err(self.archive.input.malformed(format!(
                "{} is part of a sparse matrix, which moving its arrays would not transpose; use \
                 scipy.sparse.save_npz(OUTPUT, scipy.sparse.load_npz(INPUT).T)",
                quoted(part)
            )))
        })
    }

    /// Checks a chosen array by its header. A scalar or a vector is copied, whatever its type,
    /// unless it is flipped or converted.
    pub(super) fn step(&self, job: &Job, member: &Member) -> Result<Step, Error> {
        if !self.contains(member) {
            return Ok(Step::Copy);
        }
        let declared = member.declared()?;
        let options = options_for(job, member, declared.shape.len());
        let is_in_order = matches!(options, Cow::Owned(_));
        if is_in_order && !Converted::is_asked(&options) {
            return Ok(Step::Copy);
        }
        let job = &Job { options: &options, ..job.clone() };
        let array = declared.array(job, &member.archive).map_err(|error| {
            let others =
                message!("name the other arrays with {}", Remedy::Choose(OptionName::Tensor));
            match error {
                Error::Pickled { .. } => member.archive.malformed(message!(
                    "it holds pickled Python objects, which have no fixed size; convert it with \
                     astype(), or {}",
                    others
                )),
                _ => {
                    Error::usage(message!("{}; to leave it as it is, {}", error.message(), others))
                }
            }
        })?;
        if is_in_order && !matches!(array.element, Element::Converted(_)) {
            return Ok(Step::Copy);
        }
        let layout = array.layout().map_err(|cause| member.archive.refuse(cause))?;
        let needed_bytes = array.offset_bytes + layout.src_bytes() as u64;
        if member.bytes() < needed_bytes {
            return Err(member.archive.malformed(format!(
                "it has {} bytes, and its header promises {needed_bytes}",
                member.bytes()
            )));
        }
        Ok(Step::Transpose(array))
    }
}
