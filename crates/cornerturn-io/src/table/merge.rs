//! The second phase: joins runs side by side, a segment from each in turn.
//!
//! The result is the output's lines, or one more run. The same loop serves runs that are whole in
//! memory and runs that pass through a buffer from a temporary file.

use std::ops::Range;

use super::outlet::Outlet;
use super::segment::{COPY_BYTES, Header, LONG_HEADER_BYTES};
use crate::Error;
use crate::storage::input::Input;
use crate::storage::os;

/// What has been read of a run is given back in pieces of this size, the largest that the page
/// cache keeps whole. The output reuses those pages, and the disk is spared them.
const DISCARDED_BYTES: u64 = 2 << 20;

/// What becomes of the segments of one column.
#[derive(Clone, Copy)]
pub(super) enum Framing<'a> {
    /// One longer segment.
    Run,
    /// A line. `lone_empty` stands for an empty cell that is alone on it.
    Lines { end: &'a [u8], lone_empty: &'a [u8] },
}

/// The part of a run that is not yet in memory, and the buffer that it passes through.
struct Backlog {
    stored: Range<u64>,
    /// Where the next piece to give back starts.
    kept_from: u64,
    buffer: Range<usize>,
}

pub(super) struct Merge<'a> {
    arena: &'a mut [u8],
    /// The unread bytes of each run that are in the arena.
    cursors: Vec<Range<usize>>,
    file: Option<(&'a Input, Vec<Backlog>)>,
}

impl<'a> Merge<'a> {
    pub(super) fn in_memory(arena: &'a mut [u8], runs: Vec<Range<usize>>) -> Merge<'a> {
        Merge { arena, cursors: runs, file: None }
    }

    /// Shares `arena` among the runs that lie between consecutive `bounds` of `file`, which are used
    /// up as they are read.
    pub(super) fn from_file(arena: &'a mut [u8], file: &'a Input, bounds: &[u64]) -> Merge<'a> {
        let count = bounds.len() - 1;
        let share = arena.len() / count;
        let backlog = |run: usize| Backlog {
            stored: bounds[run]..bounds[run + 1],
            kept_from: bounds[run].next_multiple_of(DISCARDED_BYTES),
            buffer: run * share..(run + 1) * share,
        };
        let file = Some((file, (0..count).map(backlog).collect()));
        Merge { arena, cursors: vec![0..0; count], file }
    }

    pub(super) fn write(
        &mut self,
        cols: u64,
        delimiter: u8,
        framing: Framing,
        outlet: &mut Outlet,
    ) -> Result<(), Error> {
        let count = self.cursors.len();
        for _ in 0..cols {
            match framing {
                Framing::Run => {
                    let mut text_bytes = count as u64 - 1;
                    for run in 0..count {
                        text_bytes += self.header(run)?.0;
                    }
                    Header(text_bytes).write(|header| outlet.put(header))?;
                }
                Framing::Lines { lone_empty, .. } => {
                    if count == 1 && self.header(0)?.0 == 0 {
                        outlet.put(lone_empty)?;
                    }
                }
            }
            let mut run = self.copy_short(0, delimiter, outlet);
            while run < count {
                self.copy_any(run, delimiter, outlet)?;
                run = self.copy_short(run + 1, delimiter, outlet);
            }
            // The last segment has no separator after it.
            outlet.at -= 1;
            match framing {
                Framing::Run => {}
                // A byte at a time is faster than a call to copy one or two.
                Framing::Lines { end, .. } => end.iter().try_for_each(|&it| outlet.put(&[it]))?,
            }
        }
        Ok(())
    }

    /// Copies a segment and a separator for each run from `first` on, while the segments are short
    /// and no buffer is near its end. Returns the run at which it stopped.
    #[inline(always)]
    fn copy_short(&mut self, first: usize, delimiter: u8, outlet: &mut Outlet) -> usize {
        let (arena, buffer) = (&*self.arena, &mut outlet.buffer[..]);
        let (mut run, mut at) = (first, outlet.at);
        for cursor in &mut self.cursors[first..] {
            let from =
                arena.get(cursor.clone()).and_then(<[u8]>::first_chunk::<{ COPY_BYTES + 1 }>);
            let to = buffer.get_mut(at..).and_then(<[u8]>::first_chunk_mut::<COPY_BYTES>);
            let (Some([len, text @ ..]), Some(to)) = (from, to) else { break };
            let len = usize::from(*len);
            if len >= COPY_BYTES {
                break;
            }
            *to = *text;
            to[len] = delimiter;
            cursor.start += len + 1;
            at += len + 1;
            run += 1;
        }
        outlet.at = at;
        run
    }

    fn copy_any(&mut self, run: usize, delimiter: u8, outlet: &mut Outlet) -> Result<(), Error> {
        let header = self.header(run)?;
        self.cursors[run].start += header.len();
        let mut left = header.0;
        loop {
            let cursor = &mut self.cursors[run];
            let len = left.min(cursor.len() as u64) as usize;
            outlet.put(&self.arena[cursor.start..][..len])?;
            cursor.start += len;
            left -= len as u64;
            if left == 0 {
                return outlet.put(&[delimiter]);
            }
            let added = self.refill(run)?;
            assert!(added > 0, "a run holds whole segments");
        }
    }

    #[inline(always)]
    fn header(&mut self, run: usize) -> Result<Header, Error> {
        if self.cursors[run].len() < LONG_HEADER_BYTES {
            self.refill(run)?;
        }
        Ok(Header::read(&self.arena[self.cursors[run].clone()]))
    }

    /// Tops up a run's buffer. Returns how many bytes that added.
    #[cold]
    fn refill(&mut self, run: usize) -> Result<usize, Error> {
        let Some((file, backlogs)) = &mut self.file else { return Ok(0) };
        let (cursor, Backlog { stored, kept_from, buffer }) =
            (&mut self.cursors[run], &mut backlogs[run]);
        self.arena.copy_within(cursor.clone(), buffer.start);
        let kept_end = buffer.start + cursor.len();
        let len = (stored.end - stored.start).min((buffer.end - kept_end) as u64) as usize;
        file.read_at(stored.start, &mut self.arena[kept_end..][..len])?;
        stored.start += len as u64;
        let read_to = stored.start - stored.start % DISCARDED_BYTES;
        if let Some(file) = file.file().filter(|_| read_to > *kept_from) {
            os::discard(file, std::mem::replace(kept_from, read_to)..read_to);
        }
        *cursor = buffer.start..kept_end + len;
        Ok(len)
    }
}
