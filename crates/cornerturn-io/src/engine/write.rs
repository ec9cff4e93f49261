//! Writing a slab that has been assembled: appending it, or putting each of its runs in its place.

use std::io::Write;

use super::boxes::RunPattern;
use super::pass::Pass;
use super::tuning::WRITE_BACK_ROW_BYTES;
use crate::error::Error;
use crate::storage::disk::{Region, WINDOW_BYTES, WRITE_BACK_BYTES};

/// Where a pass writes.
pub(super) enum PassOutput<'a> {
    /// Each slab is appended whole.
    Writer(&'a mut dyn Write),
    /// Each run of a slab goes to its place in the result.
    File(Placer<'a>),
}

impl PassOutput<'_> {
    /// Writes slab `index`, which is at the start of `buffer`. After each write it calls `report`
    /// with the bytes of the slab that are done, and the size of the slab.
    pub(super) fn write(
        &mut self,
        pass: &Pass,
        index: usize,
        buffer: &[u8],
        mut report: impl FnMut(usize, usize) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let runs = pass.runs_of_slab(index);
        let slab = &buffer[..runs.count() * runs.run_bytes];
        let mut done_bytes = 0;
        let mut count = |bytes: &[u8]| {
            done_bytes += bytes.len();
            report(done_bytes, slab.len())
        };
        match self {
            PassOutput::Writer(writer) => slab.chunks(WRITE_BACK_BYTES).try_for_each(|bytes| {
                writer.write_all(bytes).map_err(Error::from_io)?;
                count(bytes)
            }),
            PassOutput::File(placer) => {
                let is_last = index + 1 == pass.slabs();
                let next = if is_last { usize::MAX } else { pass.runs_of_slab(index + 1).first };
                placer.place(&runs, slab, next, count)
            }
        }
    }
}

/// Writes slabs to their places in a file, and tells it which bytes are final. The file sends those
/// to the disk and frees their pages.
///
/// Slabs come in the order in which they start, so all is final before the start of the next one.
/// That is of no use for a result with a few very long rows, where each slab adds a little to every
/// row. Such rows are followed one by one:
///
/// ```text
///  [ evicted | sent | dirty | this slab |                  ]
///  [ evicted | sent | dirty | this slab |       later      ]
///  [ evicted | sent | dirty | this slab |                  ]
/// ```
pub(super) struct Placer<'a> {
    region: Region<'a>,
    rows: RowMarks,
}

/// How far the rows that grow side by side have come, in bytes from the start of each.
#[derive(Default)]
struct RowMarks {
    /// Where the first of the rows starts in the result.
    start: usize,
    evicted: usize,
    sent: usize,
    written: usize,
}

impl<'a> Placer<'a> {
    pub(super) fn new(region: Region<'a>) -> Placer<'a> {
        Placer { region, rows: RowMarks::default() }
    }

    /// Writes the `runs` of `slab`, and calls `count` with each write. The next slab starts at the
    /// offset `next`.
    fn place(
        &mut self,
        runs: &RunPattern,
        slab: &[u8],
        next: usize,
        mut count: impl FnMut(&[u8]) -> Result<(), Error>,
    ) -> Result<(), Error> {
        // All that this slab spans may become final at once. The disk should work on that while
        // the next slabs are assembled, so it is not waited for here.
        let span_bytes = runs.end() - runs.first;
        for (mut offset, run) in runs.offsets().zip(slab.chunks(runs.run_bytes)) {
            for bytes in run.chunks(WRITE_BACK_BYTES) {
                self.region.write_at(offset as u64, bytes)?;
                offset += bytes.len();
                self.region.settle(offset.min(next) as u64, span_bytes)?;
                count(bytes)?;
            }
        }
        if next < runs.end() { self.extend_rows(runs) } else { Ok(()) }
    }

    /// Notes that `runs` have been added to rows that are still unfinished.
    fn extend_rows(&mut self, runs: &RunPattern) -> Result<(), Error> {
        let Placer { region, rows } = self;
        if runs.first != rows.start + rows.written {
            *rows = RowMarks { start: runs.first, ..RowMarks::default() };
        }
        let run_start = rows.written;
        rows.written += runs.run_bytes;
        if rows.written - rows.sent < WRITE_BACK_ROW_BYTES {
            return Ok(());
        }
        region.start_write_back(rows.start as u64..runs.end() as u64);

        // The rows share the window. What was sent just now is never waited for.
        let evicted = rows.sent.min(rows.written.saturating_sub(WINDOW_BYTES / runs.count()));
        if evicted >= rows.evicted + WRITE_BACK_ROW_BYTES {
            // A page that lay across the earlier mark has been left behind, so this reaches back.
            let from = rows.evicted.saturating_sub(WRITE_BACK_BYTES);
            for row_start in runs.offsets().map(|offset| offset - run_start) {
                region.evict((row_start + from) as u64..(row_start + evicted) as u64)?;
            }
            rows.evicted = evicted;
        }
        rows.sent = rows.written;
        Ok(())
    }
}
