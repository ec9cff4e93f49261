//! Keeps the panels until they are merged: in the arena while they fit, then in a temporary file.
//!
//! A full arena is merged into one panel of the file. If the file ends up with more panels than can
//! be merged at once, further passes merge them in groups.
//!
//! Linux writes the temporary file to the disk once it approaches `vm.dirty_background_ratio` of
//! the free memory, so a table of that size takes longer for each byte.

use std::io::Write;
use std::mem;
use std::ops::Range;

use cornerturn::backend::with_capacity;

use super::budget::{BufferSizes, LARGEST_READ_BYTES, WRITE_BUFFERS};
use super::merge::{Merge, MergeForm};
use super::writer::{ByteSink, write_through};
use crate::error::Error;
use crate::job::Job;
use crate::storage::spool::Spool;

pub(super) struct PanelStore<'a> {
    sizes: &'a BufferSizes,
    delimiter: u8,
    /// The input's columns, for each of which a panel has a fragment.
    pub(super) cols: u64,
    /// It never outgrows its capacity.
    arena: Vec<u8>,
    /// The arena's complete panels. The bytes after them are the open panel's.
    complete: Vec<Range<usize>>,
    /// The open panel did not fit the arena, and goes straight to the file.
    overflows: bool,
    file: PanelFile<'a>,
    write_buffers: Vec<u8>,
}

impl<'a> PanelStore<'a> {
    /// A store for about `total_bytes`.
    pub(super) fn new(
        job: &'a Job,
        sizes: &'a BufferSizes,
        delimiter: u8,
        cols: u64,
        total_bytes: u64,
    ) -> Result<PanelStore<'a>, cornerturn::Error> {
        Ok(PanelStore {
            sizes,
            delimiter,
            cols,
            arena: with_capacity(sizes.arena_bytes)?,
            complete: Vec::new(),
            overflows: false,
            file: PanelFile::new(job, total_bytes),
            write_buffers: vec![0; WRITE_BUFFERS * sizes.write_bytes],
        })
    }

    /// Adds to the open panel.
    pub(super) fn append(&mut self, bytes: &[u8]) -> Result<(), Error> {
        let fits = |store: &Self| store.arena.len() + bytes.len() <= store.sizes.arena_bytes;
        if !self.overflows && !fits(self) {
            self.spill()?;
            self.overflows = !fits(self);
        }
        if self.overflows {
            self.file.append(self.arena.drain(..).as_slice())?;
            return self.file.append(bytes);
        }
        self.arena.extend_from_slice(bytes);
        Ok(())
    }

    pub(super) fn end_panel(&mut self) -> Result<(), Error> {
        if mem::take(&mut self.overflows) {
            self.file.end_panel();
            return Ok(());
        }
        self.complete.push(self.complete.last().map_or(0, |last| last.end)..self.arena.len());
        if self.complete.len() == self.sizes.arena_panels { self.spill() } else { Ok(()) }
    }

    /// Moves the arena's complete panels to the file, as one.
    fn spill(&mut self) -> Result<(), Error> {
        let Some(&Range { end, .. }) = self.complete.last() else { return Ok(()) };
        let complete = mem::take(&mut self.complete);
        let sink: &mut ByteSink = &mut |bytes| self.file.append(bytes);
        if complete.len() == 1 {
            self.arena[..end].chunks(self.sizes.write_bytes).try_for_each(sink)?;
        } else {
            let mut merge = Merge::in_memory(&mut self.arena, complete);
            write_through(self.sizes, &mut self.write_buffers, sink, |writer| {
                merge.write(self.cols, self.delimiter, MergeForm::Panel, writer)
            })?;
        }
        self.arena.drain(..end);
        self.file.end_panel();
        Ok(())
    }

    /// Merges all panels into text lines for `sink`.
    pub(super) fn finish(mut self, lines: MergeForm, sink: &mut ByteSink) -> Result<(), Error> {
        if self.file.spool.is_some() {
            self.spill()?;
        }
        let PanelStore { sizes, mut arena, mut file, mut write_buffers, .. } = self;
        let mut write = |mut merge: Merge, framing, sink: &mut ByteSink| {
            write_through(sizes, &mut write_buffers, sink, |writer| {
                merge.write(self.cols, self.delimiter, framing, writer)
            })
        };
        let job = file.job;
        while let Some(spool) = file.spool {
            let (panels, count) = (spool.into_input()?, file.bounds.len() - 1);
            arena.resize(
                sizes.arena_bytes.min(count.min(sizes.fan_in).saturating_mul(LARGEST_READ_BYTES)),
                0,
            );
            if count <= sizes.fan_in {
                job.progress.begin("writing", panels.len());
                return write(Merge::from_file(&mut arena, &panels, &file.bounds), lines, sink);
            }
            job.progress.begin("merging", panels.len());
            let mut merged = PanelFile::new(job, panels.len());
            for first in (0..count).step_by(sizes.fan_in) {
                let bounds = &file.bounds[first..=count.min(first + sizes.fan_in)];
                write(
                    Merge::from_file(&mut arena, &panels, bounds),
                    MergeForm::Panel,
                    &mut |bytes| {
                        job.progress.advance(bytes.len() as u64).and_then(|()| merged.append(bytes))
                    },
                )?;
                merged.end_panel();
            }
            file = merged;
        }
        job.progress.begin("writing", arena.len() as u64);
        write(Merge::in_memory(&mut arena, self.complete), lines, sink)
    }
}

/// Panels in a temporary file, which is made for the first of them.
struct PanelFile<'a> {
    job: &'a Job<'a>,
    spool: Option<Spool>,
    /// About the size that it will reach, for the check of free space.
    total_bytes: u64,
    len: u64,
    /// 0 and the end of each panel. This grows with the input, by 8 bytes for each full arena.
    bounds: Vec<u64>,
}

impl<'a> PanelFile<'a> {
    fn new(job: &'a Job, total_bytes: u64) -> PanelFile<'a> {
        PanelFile { job, spool: None, total_bytes, len: 0, bounds: vec![0] }
    }

    fn append(&mut self, bytes: &[u8]) -> Result<(), Error> {
        self.job.progress.check()?;
        let spool = match &mut self.spool {
            Some(spool) => spool,
            None => {
                let spool = self.spool.insert(Spool::new(self.job)?);
                spool.check_space(self.total_bytes).map(|()| spool)?
            }
        };
        self.len += bytes.len() as u64;
        spool.write_all(bytes).map_err(Error::from_io)
    }

    fn end_panel(&mut self) {
        self.bounds.push(self.len);
    }
}
