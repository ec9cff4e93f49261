//! Reading one member of a zip archive.

use std::io::{self, BufReader, Read};
use std::path::Path;

use zip::read::{OwnedZipFileEntry, ZipFile, ZipFileEntry};
use zip::{CompressionMethod, ZipReadOptions};

use crate::error::Error;
use crate::formats::choose::quoted;
use crate::formats::decoded::Decoded;
use crate::formats::npy::{self, Declared};
use crate::job::Job;
use crate::storage::input::{Cursor, Input};

/// A member is read in pieces of this size.
const PIECE_BYTES: u64 = 256 << 10;
/// Nearly every `.npy` header fits in so many bytes.
const USUAL_HEADER_BYTES: u64 = 512;
/// No deflate stream expands by more than this factor.
const MOST_EXPANSION: u64 = 1032;

/// A member that is stored or deflated, and not encrypted.
pub(super) struct Member {
    /// The whole archive, under a name for this member in messages: `data.npz["x"]`.
    pub(super) archive: Input,
    entry: OwnedZipFileEntry,
    name: String,
    /// What [`Member::is_array`] has found, once the archive has been listed.
    pub(super) holds_array: bool,
}

impl Member {
    pub(super) fn new(archive: &Input, entry: ZipFileEntry<'static>) -> Result<Member, Error> {
        let name = entry.name().map_err(|error| damaged(archive, error))?.into_owned();
        let path = format!("{}[{}]", archive.path().display(), quoted(key_of(&name)));
        let archive = archive.clone().named(Path::new(&path));
        let member = Member { archive, entry: entry.into(), name, holds_array: false };
        let refuse = |reason: &str| Err(member.archive.malformed(reason));
        if member.entry.as_ref().encrypted() {
            return refuse("it is encrypted; unzip the archive, and transpose its .npy files");
        }
        let most_bytes = match member.entry.as_ref().compression() {
            CompressionMethod::Stored => member.packed_bytes(),
            CompressionMethod::Deflated => member.packed_bytes().saturating_mul(MOST_EXPANSION),
            other => {
                return refuse(&format!(
                    "it is compressed with {}, and only deflate is read; load the arrays, and save \
                     them with numpy.savez_compressed",
                    method_name(other)
                ));
            }
        };
        if member.bytes() > most_bytes {
            return refuse("its zip archive is damaged: the member's size does not fit its data");
        }
        Ok(member)
    }

    pub(super) fn name(&self) -> &str {
        &self.name
    }

    /// Its name as `numpy.load` shows it.
    pub(super) fn key(&self) -> &str {
        key_of(&self.name)
    }

    /// Its size once it is inflated.
    pub(super) fn bytes(&self) -> u64 {
        self.entry.as_ref().size()
    }

    /// Its size in the archive.
    pub(super) fn packed_bytes(&self) -> u64 {
        self.entry.as_ref().compressed_size()
    }

    pub(super) fn is_deflated(&self) -> bool {
        self.entry.as_ref().compression() == CompressionMethod::Deflated
    }

    /// As in NumPy, this goes by its first bytes and not by its name.
    pub(super) fn is_array(&self) -> Result<bool, Error> {
        Ok(self.start(npy::MAGIC.len() as u64)? == npy::MAGIC)
    }

    /// Reads its `.npy` header, and inflates little more than that.
    pub(super) fn declared(&self) -> Result<Declared, Error> {
        let declared =
            |bytes| npy::declared(&Input::from_bytes(self.archive.path(), self.start(bytes)?));
        match declared(USUAL_HEADER_BYTES) {
            Err(Error::Truncated { needed_bytes, .. }) => declared(needed_bytes),
            outcome => outcome,
        }
    }

    /// Reads all of it, to check its size and checksum.
    pub(super) fn verify(&self, job: &Job) -> Result<(), Error> {
        self.read_all(job, |_| Ok(())).map(drop)
    }

    /// Its verified contents. Those of a stored member are read where they lie.
    pub(super) fn extract(&self, job: &Job) -> Result<Input, Error> {
        if !self.is_deflated() {
            let start = self.read_all(job, |_| Ok(()))?;
            return self.archive.window(start..start + self.bytes());
        }
        let mut inflated = Decoded::new(job, &self.archive, self.bytes())?;
        self.read_all(job, |piece| inflated.append(piece))?;
        inflated.into_input()
    }

    /// Opens it for `read`, which will want about `bytes` of it.
    pub(super) fn open<T>(
        &self,
        bytes: u64,
        read: impl FnOnce(ZipFile<'_, BufReader<Cursor<'_>>>) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let buffer_bytes = bytes.clamp(USUAL_HEADER_BYTES, PIECE_BYTES) as usize;
        let mut reader =
            BufReader::with_capacity(buffer_bytes, self.archive.reader(0).into_inner());
        let file = self.entry.as_ref().with_reader(&mut reader, ZipReadOptions::new());
        read(file.map_err(|error| damaged(&self.archive, error))?)
    }

    /// Its first `bytes`, or all of it if it is shorter.
    fn start(&self, bytes: u64) -> Result<Vec<u8>, Error> {
        self.open(bytes, |file| {
            let mut start = Vec::new();
            let outcome = file.take(bytes).read_to_end(&mut start);
            outcome.map(|_| start).map_err(|error| damaged(&self.archive, error))
        })
    }

    /// Hands all of it to `take` in pieces, and returns the offset of its data in the archive. The
    /// library checks the checksum at the end.
    fn read_all(
        &self,
        job: &Job,
        mut take: impl FnMut(&[u8]) -> Result<(), Error>,
    ) -> Result<u64, Error> {
        let wrong_size = || damaged(&self.archive, io::Error::other("the member has another size"));
        self.open(self.packed_bytes(), |mut file| {
            let mut piece = vec![0; self.bytes().clamp(1, PIECE_BYTES) as usize];
            let mut left_bytes = self.bytes();
            loop {
                match file.read(&mut piece).map_err(|error| damaged(&self.archive, error))? {
                    0 if left_bytes > 0 => return Err(wrong_size()),
                    0 => return Ok(file.data_start().expect("it has been read")),
                    count => {
                        left_bytes = left_bytes.checked_sub(count as u64).ok_or_else(wrong_size)?;
                        take(&piece[..count])?;
                        job.progress.advance(count as u64)?;
                    }
                }
            }
        })
    }
}

fn key_of(name: &str) -> &str {
    name.strip_suffix(".npy").unwrap_or(name)
}

fn method_name(method: CompressionMethod) -> &'static str {
    let names = [
        (CompressionMethod::BZIP2, "bzip2"),
        (CompressionMethod::DEFLATE64, "Deflate64"),
        (CompressionMethod::LZMA, "LZMA"),
        (CompressionMethod::XZ, "xz"),
        (CompressionMethod::ZSTD, "Zstandard"),
    ];
    let known = names.iter().find(|(known, _)| *known == method);
    known.map_or("a rare method", |(_, name)| name)
}

/// An error from the zip library. One of our own, from reading or writing below it, is unwrapped.
pub(super) fn damaged(input: &Input, error: impl Into<io::Error>) -> Error {
    Error::from_io_or(error.into(), |cause| {
        input.malformed(format!("its zip archive is damaged: {cause}"))
    })
}
