//! The directory of a zip archive. It is read anew for each walk, and only its names are kept.
//!
//! Some zip tools write a name in UTF-8 without marking it so, and `numpy.load` garbles it. It is
//! read as UTF-8 here, and is marked if its array is transposed.

use zip::read::Config;
use zip::unstable::read::ZipIterable;

use super::member::{Member, damaged};
use crate::error::Error;
use crate::formats::choose::listing;
use crate::formats::foreign::Foreign;
use crate::formats::index_memory::job_holding;
use crate::job::Job;
use crate::storage::input::{Cursor, Input};

/// What is held for each member, here and by the output's writer, beside the texts of its entry.
const MEMORY_PER_MEMBER_BYTES: usize = 256;
/// Its names, comment and extra fields take at most this many times their size in the directory.
const MEMORY_PER_TEXT_BYTE: usize = 3;
/// An entry of the directory, without those texts.
const ENTRY_BYTES: u64 = 46;
/// The record that ends the directory, without the archive's comment.
const END_BYTES: usize = 22;

pub(super) struct Archive<'a> {
    pub(super) input: &'a Input,
    /// In the order of the directory.
    members: Vec<Listed>,
}

struct Listed {
    /// The name by which `numpy.load` shows it, if it is an array.
    key: Option<Box<str>>,
    /// Whether a later member has its name.
    is_hidden: bool,
}

impl<'a> Archive<'a> {
    /// Checks every entry. The job that it returns has what the directory leaves of the budget.
    pub(super) fn open<'j>(job: &Job<'j>, input: &'a Input) -> Result<(Self, Job<'j>), Error> {
        let job = job_beside_directory(job, input)?;
        let (mut members, mut names, mut packed_bytes) = (Vec::new(), Vec::new(), 0u64);
        walk(&job, input, |_, member| {
            // Members that share their data could make an output of any size.
            packed_bytes = packed_bytes.saturating_add(member.packed_bytes());
            if packed_bytes > input.len() {
                return Err(input.malformed("its zip archive is damaged: members overlap"));
            }
            let key = member.is_array()?.then(|| member.key().into());
            members.push(Listed { key, is_hidden: false });
            names.push(Box::<str>::from(member.name()));
            Ok(())
        })?;

        let mut by_name: Vec<usize> = (0..names.len()).collect();
        by_name.sort_by_key(|&index| &names[index]);
        for pair in by_name.windows(2).filter(|pair| names[pair[0]] == names[pair[1]]) {
            members[pair[0]] = Listed { key: None, is_hidden: true };
        }
        let hidden = names.iter().zip(&members).filter(|(_, member)| member.is_hidden);
        if hidden.clone().next().is_some() {
            let hidden = listing(hidden.map(|(name, _)| &**name));
            let text =
                "numpy.load reads only the last member of each name, so the output leaves out";
            job.note(input.path(), format!("{text} the earlier {hidden}"));
        }

        let archive = Archive { input, members };
        if !archive.members.is_empty() && archive.keys().next().is_none() {
            let reason = Foreign::of(input)?.map(|foreign| foreign.reason());
            return Err(input.malformed(reason.unwrap_or("it holds no .npy arrays".into())));
        }
        Ok((archive, job))
    }

    /// The names of its arrays, as `numpy.load` shows them.
    pub(super) fn keys(&self) -> impl Iterator<Item = &str> + Clone {
        self.members.iter().filter_map(|member| member.key.as_deref())
    }

    /// Visits each member that `numpy.load` can reach.
    pub(super) fn for_each(
        &self,
        job: &Job,
        mut visit: impl FnMut(&Member) -> Result<(), Error>,
    ) -> Result<(), Error> {
        walk(job, self.input, |index, mut member| match self.members.get(index) {
            Some(Listed { is_hidden: true, .. }) => Ok(()),
            Some(Listed { key, .. }) => {
                member.holds_array = key.is_some();
                visit(&member)
            }
            None => Err(self.input.malformed("it changed while it was read")),
        })
    }

    /// The archive's own comment, which ends the file.
    pub(super) fn comment(&self) -> Result<Box<[u8]>, Error> {
        let tail = self.input.tail()?;
        let comment = memchr::memmem::rfind_iter(&tail, b"PK\x05\x06").find_map(|start| {
            let (end, rest) = tail[start..].split_first_chunk::<END_BYTES>()?;
            rest.get(..u16::from_le_bytes(*end.last_chunk()?).into())
        });
        Ok(comment.unwrap_or_default().into())
    }
}

fn directory(input: &Input) -> Result<ZipIterable<Cursor<'_>>, Error> {
    // The library seeks before each entry, which would empty a buffer.
    ZipIterable::try_new(input.reader(0).into_inner(), Config::default()).map_err(|error| {
        let reason = match input.head().is_ok_and(|head| head.starts_with(b"PK")) {
            true => "it is truncated, or the directory at the end of its zip archive is damaged",
            false => "it does not start as an .npz file does, which is a zip archive",
        };
        Error::from_io_or(error.into(), |cause| input.malformed(format!("{reason} ({cause})")))
    })
}

fn job_beside_directory<'j>(job: &Job<'j>, input: &Input) -> Result<Job<'j>, Error> {
    let mut directory = directory(input)?;
    let count = directory.len();
    let first = directory.files().and_then(|entries| entries.next().transpose());
    let first = first.map_err(|error| damaged(input, error))?;
    let directory_bytes =
        first.map_or(0, |it| input.len().saturating_sub(it.central_header_start()));
    let text_bytes = directory_bytes.saturating_sub(count as u64 * ENTRY_BYTES) as usize;
    let held_bytes = count * MEMORY_PER_MEMBER_BYTES + text_bytes * MEMORY_PER_TEXT_BYTE;
    job_holding(job, input.path(), &format!("its directory of {count} members"), held_bytes)
}

fn walk(
    job: &Job,
    input: &Input,
    mut visit: impl FnMut(usize, Member) -> Result<(), Error>,
) -> Result<(), Error> {
    let mut directory = directory(input)?;
    for (index, entry) in directory.files().map_err(|error| damaged(input, error))?.enumerate() {
        job.progress.check()?;
        visit(index, Member::new(input, entry.map_err(|error| damaged(input, error))?)?)?;
    }
    Ok(())
}
