//! Keeps the runs between the two phases: in the arena while they fit, and then in a temporary
//! file.
//!
//! A full arena is merged into one run of the file. If the file ends up with more runs than can be
//! merged at once, further passes merge them in groups. Where each run ends is in a file too, so
//! nothing in memory grows with the input.

use std::io::Write;
use std::mem;
use std::ops::Range;

use cornerturn::backend::with_capacity;

use super::limits::{LARGEST_READ_BYTES, Limits};
use super::merge::{Framing, Merge};
use super::outlet::{Sink, pour};
use crate::Error;
use crate::job::Job;
use crate::storage::input::Input;
use crate::storage::spool::Spool;

pub(super) struct Runs<'a> {
    job: &'a Job<'a>,
    limits: &'a Limits,
    delimiter: u8,
    /// About the size of all runs, for the check of free space.
    expected_bytes: u64,
    /// The segments of each run, once one is complete.
    cols: u64,
    /// It never outgrows its capacity.
    arena: Vec<u8>,
    /// The arena's complete runs. The bytes after them are the open run's.
    complete: Vec<Range<usize>>,
    file: Option<RunFile>,
    /// The open run did not fit the arena, and goes straight to the file.
    overflows: bool,
}

impl<'a> Runs<'a> {
    pub(super) fn new(
        job: &'a Job,
        limits: &'a Limits,
        delimiter: u8,
        expected_bytes: u64,
    ) -> Result<Runs<'a>, cornerturn::Error> {
        let arena = with_capacity(limits.arena_bytes)?;
        let (complete, file, overflows) = (Vec::new(), None, false);
        Ok(Runs {
            job,
            limits,
            delimiter,
            expected_bytes,
            cols: 0,
            arena,
            complete,
            file,
            overflows,
        })
    }

    /// Adds to the open run.
    pub(super) fn append(&mut self, bytes: &[u8]) -> Result<(), Error> {
        if !self.overflows && self.arena.len() + bytes.len() > self.limits.arena_bytes {
            self.spill()?;
            if self.arena.len() + bytes.len() > self.limits.arena_bytes {
                self.overflows = true;
                let mut open = mem::take(&mut self.arena);
                self.file()?.append(&open)?;
                open.clear();
                self.arena = open;
            }
        }
        if self.overflows {
            return self.file()?.append(bytes);
        }
        self.arena.extend_from_slice(bytes);
        Ok(())
    }

    pub(super) fn end_run(&mut self, cols: u64) -> Result<(), Error> {
        self.cols = cols;
        if mem::take(&mut self.overflows) {
            return self.file()?.end_run();
        }
        self.complete.push(self.open_start()..self.arena.len());
        if self.complete.len() == self.limits.arena_runs { self.spill() } else { Ok(()) }
    }

    /// Merges all runs into lines for `sink`.
    pub(super) fn finish(mut self, lines: Framing, sink: &mut Sink) -> Result<(), Error> {
        let (limits, cols, delimiter) = (self.limits, self.cols, self.delimiter);
        let write = |mut merge: Merge, framing, sink: &mut Sink| {
            pour(limits, sink, |outlet| merge.write(cols, delimiter, framing, outlet))
        };
        if self.file.is_none() {
            self.job.progress.begin("writing", self.arena.len() as u64);
            return write(Merge::in_memory(&mut self.arena, self.complete), lines, sink);
        }

        self.spill()?;
        let mut stored = self.file.expect("it was there before the spill").close()?;
        let buffers = stored.count().min(limits.fan_in as u64) as usize;
        self.arena.resize(limits.arena_bytes.min(buffers.saturating_mul(LARGEST_READ_BYTES)), 0);
        while stored.count() > limits.fan_in as u64 {
            self.job.progress.begin("merging", stored.runs.len());
            let mut merged = RunFile::new(self.job, stored.runs.len())?;
            for first in (0..stored.count()).step_by(limits.fan_in) {
                let merge = stored.merge(first, limits.fan_in, &mut self.arena)?;
                write(merge, Framing::Run, &mut |bytes| {
                    self.job.progress.advance(bytes.len() as u64)?;
                    merged.append(bytes)
                })?;
                merged.end_run()?;
            }
            stored = merged.close()?;
        }
        self.job.progress.begin("writing", stored.runs.len());
        write(stored.merge(0, limits.fan_in, &mut self.arena)?, lines, sink)
    }

    fn open_start(&self) -> usize {
        self.complete.last().map_or(0, |run| run.end)
    }

    fn file(&mut self) -> Result<&mut RunFile, Error> {
        RunFile::get_or_create(&mut self.file, self.job, self.expected_bytes)
    }

    /// Moves the arena's complete runs to the file, as one.
    fn spill(&mut self) -> Result<(), Error> {
        if self.complete.is_empty() {
            return Ok(());
        }
        let open_start = self.open_start();
        let file = RunFile::get_or_create(&mut self.file, self.job, self.expected_bytes)?;
        let sink: &mut Sink =
            &mut |bytes| self.job.progress.check().and_then(|()| file.append(bytes));
        let complete = mem::take(&mut self.complete);
        if complete.len() == 1 {
            self.arena[..open_start].chunks(self.limits.write_bytes).try_for_each(sink)?;
        } else {
            let mut merge = Merge::in_memory(&mut self.arena, complete);
            pour(self.limits, sink, |outlet| {
                merge.write(self.cols, self.delimiter, Framing::Run, outlet)
            })?;
        }
        self.arena.drain(..open_start);
        file.end_run()
    }
}

/// Runs that are being written.
struct RunFile {
    runs: Spool,
    len: u64,
    /// 0 and the end of each run, as little-endian `u64`s.
    bounds: Spool,
}

impl RunFile {
    fn new(job: &Job, expected_bytes: u64) -> Result<RunFile, Error> {
        let mut file = RunFile { runs: Spool::new(job)?, len: 0, bounds: Spool::new(job)? };
        file.runs.check_space(expected_bytes)?;
        file.end_run().map(|()| file)
    }

    fn get_or_create<'a>(
        slot: &'a mut Option<RunFile>,
        job: &Job,
        expected_bytes: u64,
    ) -> Result<&'a mut RunFile, Error> {
        match slot {
            Some(file) => Ok(file),
            None => Ok(slot.insert(RunFile::new(job, expected_bytes)?)),
        }
    }

    fn append(&mut self, bytes: &[u8]) -> Result<(), Error> {
        self.len += bytes.len() as u64;
        self.runs.write_all(bytes).map_err(Error::from_io)
    }

    fn end_run(&mut self) -> Result<(), Error> {
        self.bounds.write_all(&self.len.to_le_bytes()).map_err(Error::from_io)
    }

    fn close(self) -> Result<StoredRuns, Error> {
        Ok(StoredRuns { runs: self.runs.into_input()?, bounds: self.bounds.into_input()? })
    }
}

/// A [`RunFile`] that is being read.
struct StoredRuns {
    runs: Input,
    bounds: Input,
}

impl StoredRuns {
    const BOUND_BYTES: usize = size_of::<u64>();

    fn count(&self) -> u64 {
        self.bounds.len() / Self::BOUND_BYTES as u64 - 1
    }

    /// A merge of up to `most` runs.
    fn merge<'a>(
        &'a self,
        first: u64,
        most: usize,
        arena: &'a mut [u8],
    ) -> Result<Merge<'a>, Error> {
        let count = (self.count() - first).min(most as u64) as usize;
        let offset = first * Self::BOUND_BYTES as u64;
        let bytes = self.bounds.read(offset, (count + 1) * Self::BOUND_BYTES)?;
        let bounds: Vec<u64> =
            bytes.as_chunks().0.iter().copied().map(u64::from_le_bytes).collect();
        Ok(Merge::from_file(arena, &self.runs, &bounds))
    }
}
