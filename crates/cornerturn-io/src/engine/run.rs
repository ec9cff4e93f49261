//! Running a plan: while one slab is written, the next is read and transposed.

use std::io::Write;
use std::ops::Range;

use cornerturn::Side::{Destination, Source};

use super::assemble::{Assembler, PassInput};
use super::boxes::{IndexBox, RunPattern};
use super::pass::Pass;
use super::plan::Plan;
use super::tuning::{THREADED_SLAB_BYTES, WRITE_BACK_BYTES, WRITE_BACK_ROW_BYTES};
use super::{warm, workers};
use crate::error::Error;
use crate::job::Job;
use crate::progress::Progress;
use crate::storage::disk::Region;
use crate::storage::input::Input;
use crate::storage::spool::Spool;

/// Where a pass writes.
pub(super) enum PassOutput<'a> {
    /// Each slab is appended whole.
    Writer(&'a mut dyn Write),
    /// Each slab's runs go to their places.
    File(Scatter<'a>),
}

/// Runs all of `plan` on the array at this offset.
pub(super) fn plan(
    job: &Job,
    input: &Input,
    offset_bytes: u64,
    plan: &Plan,
    target: PassOutput,
) -> Result<(), Error> {
    let (first, last) = (plan.first(), PassInput { job, input, offset_bytes, pass: &plan.last });
    let spool = plan.chunking.as_ref().map(|_| Spool::new(job)).transpose()?;
    if let Some(spool) = &spool {
        spool.check_space(first.form.bytes(Destination, &first.form.lens) as u64)?;
    }

    let mut work_bytes = first.form.bytes(Source, &first.form.lens);
    let range = offset_bytes..offset_bytes + work_bytes as u64;
    if plan.trusts_cache && warm::pays(input, &range, first.read_run_bytes()) {
        work_bytes = warm::read(job, input, range)?;
    }

    let Some(mut spool) = spool else {
        return slabs(last, 0..plan.last.slabs(), work_bytes, target);
    };
    let chunking = PassInput { pass: first, ..last };
    slabs(chunking, 0..first.slabs(), work_bytes / 2, PassOutput::Writer(&mut spool))?;
    let last = PassInput { input: &spool.into_input()?, offset_bytes: 0, ..last };
    slabs(last, 0..plan.last.slabs(), work_bytes - work_bytes / 2, target)
}

/// Runs one or more slabs of a pass, and advances the progress by `work_bytes` over them.
pub(super) fn slabs(
    reader: PassInput,
    range: Range<usize>,
    work_bytes: usize,
    mut target: PassOutput,
) -> Result<(), Error> {
    let (pass, progress) = (reader.pass, reader.job.progress);
    let work_before = |index: usize| {
        (work_bytes as u128 * (index - range.start) as u128 / range.len() as u128) as u64
    };
    let mut write = |index: usize, room: &[u8]| {
        let meter = Meter { progress, work_bytes: work_before(index + 1) - work_before(index) };
        target.write(pass, index, room, meter)
    };

    let is_threaded = pass.slab_bytes() >= THREADED_SLAB_BYTES;
    let pool = is_threaded.then(|| workers::pool(reader.job)).flatten();
    let mut assembler = Assembler::new(reader, pool.map_or(1, |pool| pool.current_num_threads()))?;
    let mut full = assembler.allocate(reader)?;
    workers::both(
        pool,
        || Ok(()),
        || assembler.assemble(reader, &pass.slab(range.start), &mut full),
    )?;
    if range.len() > 1 {
        let mut empty = assembler.allocate(reader)?;
        for index in range.start + 1..range.end {
            let fill = || assembler.assemble(reader, &pass.slab(index), &mut empty);
            workers::both(pool, || write(index - 1, &full), fill)?;
            std::mem::swap(&mut full, &mut empty);
        }
    }
    write(range.end - 1, &full)
}

/// A slab's share of the progress.
struct Meter<'a> {
    progress: &'a Progress,
    work_bytes: u64,
}

impl Meter<'_> {
    /// Counts this many of the `left_bytes` that are still to be written.
    fn advance(&mut self, bytes: usize, left_bytes: usize) -> Result<(), Error> {
        let share = (u128::from(self.work_bytes) * bytes as u128 / left_bytes as u128) as u64;
        self.work_bytes -= share;
        self.progress.advance(share)
    }
}

impl PassOutput<'_> {
    fn write(
        &mut self,
        pass: &Pass,
        index: usize,
        room: &[u8],
        mut meter: Meter,
    ) -> Result<(), Error> {
        let runs = runs_of(pass, index);
        let bytes = &room[..runs.count() * runs.bytes];
        let mut left_bytes = bytes.len();
        let mut count = |portion: &[u8]| {
            left_bytes -= portion.len();
            meter.advance(portion.len(), left_bytes + portion.len())
        };
        match self {
            PassOutput::Writer(writer) => bytes.chunks(WRITE_BACK_BYTES).try_for_each(|portion| {
                writer.write_all(portion).map_err(Error::from_io)?;
                count(portion)
            }),
            PassOutput::File(scatter) => {
                // No later slab reaches before the start of the next.
                let next = if index + 1 < pass.slabs() {
                    runs_of(pass, index + 1).first
                } else {
                    usize::MAX
                };
                for (mut offset, run) in runs.offsets().zip(bytes.chunks(runs.bytes)) {
                    for portion in run.chunks(WRITE_BACK_BYTES) {
                        scatter.region.write_at(offset as u64, portion)?;
                        offset += portion.len();
                        scatter.settle(offset.min(next));
                        count(portion)?;
                    }
                }
                scatter.grow(&runs, next);
                Ok(())
            }
        }
    }
}

fn runs_of(pass: &Pass, index: usize) -> RunPattern {
    pass.form.runs(Destination, &pass.slab(index), &IndexBox::whole(&pass.form.lens))
}

/// A file that is written by position. The disk is kept busy with what is final, so that the sync
/// at the end is short.
pub(super) struct Scatter<'a> {
    region: Region<'a>,
    /// Write-back has been started on all before this.
    sent: usize,
    /// How much each unfinished row has gained since write-back was started on it.
    row_bytes: usize,
}

impl<'a> Scatter<'a> {
    pub(super) fn new(region: Region<'a>) -> Scatter<'a> {
        Scatter { region, sent: 0, row_bytes: 0 }
    }

    /// All before `end` is final.
    fn settle(&mut self, end: usize) {
        if end >= self.sent + WRITE_BACK_BYTES {
            self.region.start_write_back(self.sent as u64..end as u64);
            (self.sent, self.row_bytes) = (end, 0);
        }
    }

    /// These runs have been added to their rows. With a few long rows, nothing else is ever final.
    fn grow(&mut self, runs: &RunPattern, next: usize) {
        let end = runs.offsets().last().unwrap_or(0) + runs.bytes;
        self.row_bytes += runs.bytes;
        if next < end && self.row_bytes >= WRITE_BACK_ROW_BYTES {
            self.region.start_write_back(runs.first as u64..end as u64);
            self.row_bytes = 0;
        }
    }
}
