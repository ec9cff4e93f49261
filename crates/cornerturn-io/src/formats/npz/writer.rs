//! Writing a zip archive to an [`Output`].

use std::cell::Cell;
use std::io::{self, Seek, SeekFrom, Write};

use zip::ZipWriter;

use super::member::{Member, damaged};
use crate::error::Error;
use crate::job::Job;
use crate::progress::Progress;
use crate::storage::input::Input;
use crate::storage::output::Output;

/// A member of this size gets Zip64's wider fields. They are chosen before it is compressed, which
/// may enlarge it, so this is well below the 4 GiB that need them.
const LARGE_BYTES: u64 = 1 << 31;

/// An archive that is being written, to a file or to a stream.
pub(super) trait Writer {
    fn set_comment(&mut self, input: &Input, comment: Box<[u8]>) -> Result<(), Error>;

    /// Appends a member of the input as it is, without inflating it.
    fn copy(&mut self, member: &Member) -> Result<(), Error>;

    /// Starts a member with the name, compression, time and mode of this one, for about `bytes`.
    fn start_like(&mut self, member: &Member, bytes: u64) -> Result<&mut dyn Write, Error>;
}

impl<W: Write + Seek> Writer for ZipWriter<W> {
    fn set_comment(&mut self, input: &Input, comment: Box<[u8]>) -> Result<(), Error> {
        self.set_raw_comment(comment).map_err(|error| damaged(input, error))
    }

    fn copy(&mut self, member: &Member) -> Result<(), Error> {
        member.open(member.packed_bytes(), |file| {
            self.raw_copy_file(file).map_err(|error| damaged(&member.archive, error))
        })
    }

    fn start_like(&mut self, member: &Member, bytes: u64) -> Result<&mut dyn Write, Error> {
        let options = member.open(0, |file| Ok(file.options()))?;
        let options = options.large_file(bytes >= LARGE_BYTES);
        self.start_file(member.name(), options).map_err(|error| damaged(&member.archive, error))?;
        Ok(self)
    }
}

/// Writes the members that `fill` gives, and then their directory.
///
/// In a file each member's size and checksum are put into its header afterwards, as NumPy does. In
/// a stream they follow its data.
pub(super) fn write(
    job: &Job,
    input: &Input,
    output: &mut Output,
    fill: impl FnOnce(&mut dyn Writer) -> Result<(), Error>,
) -> Result<(), Error> {
    fn complete<W: Write + Seek>(
        mut archive: ZipWriter<W>,
        input: &Input,
        has_failed: &Cell<bool>,
        fill: impl FnOnce(&mut dyn Writer) -> Result<(), Error>,
    ) -> Result<(), Error> {
        fill(&mut archive).inspect_err(|_| has_failed.set(true))?;
        archive.finish().map(drop).map_err(|error| damaged(input, error))
    }

    let (has_failed, is_positioned) = (&Cell::new(false), output.is_positioned());
    let sink = Sink { output, progress: job.progress, has_failed, position: 0, end: 0 };
    match is_positioned {
        true => complete(ZipWriter::new(sink), input, has_failed, fill),
        false => complete(ZipWriter::new_stream(sink), input, has_failed, fill),
    }
}

/// The output as the library wants it.
struct Sink<'a> {
    output: &'a mut Output,
    progress: &'a Progress,
    /// The library ends an archive when it is dropped, which would make a failed stream look
    /// whole. So after a failure all bytes are discarded.
    has_failed: &'a Cell<bool>,
    position: u64,
    end: u64,
}

impl Sink<'_> {
    fn put(&mut self, bytes: &[u8]) -> Result<(), Error> {
        self.progress.check()?;
        match self.position < self.end {
            true => self.output.overwrite(self.position, bytes),
            false => self.output.write_all(bytes).map_err(Error::from_io),
        }
    }
}

impl Write for Sink<'_> {
    fn write(&mut self, mut bytes: &[u8]) -> io::Result<usize> {
        if self.position < self.end {
            bytes = &bytes[..(self.end - self.position).min(bytes.len() as u64) as usize];
        }
        if !self.has_failed.get() {
            self.put(bytes).inspect_err(|_| self.has_failed.set(true)).map_err(Error::into_io)?;
        }
        self.position += bytes.len() as u64;
        self.end = self.end.max(self.position);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Seek for Sink<'_> {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let position = match to {
            SeekFrom::Start(position) => Some(position),
            SeekFrom::Current(step) => self.position.checked_add_signed(step),
            SeekFrom::End(step) => self.end.checked_add_signed(step),
        };
        self.position = position.filter(|&it| it <= self.end).ok_or(io::ErrorKind::InvalidInput)?;
        Ok(self.position)
    }
}
