//! Joins panels side by side, a fragment from each in turn.
//!
//! The result is the output's lines, or one more panel. The same loop serves panels that are whole
//! in memory and panels that pass through a buffer from a temporary file.

use std::ops::Range;

use super::panel::{COPY_BYTES, LONG_PREFIX_BYTES, LengthPrefix};
use super::writer::MergeWriter;
use crate::error::Error;
use crate::storage::input::Input;
use crate::storage::os;

/// What has been read of a panel is given back in steps of this size, the largest that the
/// page cache keeps whole. The output reuses those pages, and the disk is spared them.
const DISCARDED_BYTES: u64 = 2 << 20;

/// What becomes of the fragments of one column.
#[derive(Clone, Copy)]
pub(super) enum MergeForm<'a> {
    /// One longer fragment.
    Panel,
    /// A line. `lone_empty` stands for an empty cell that is alone on it.
    Lines { end: &'a [u8], lone_empty: &'a [u8] },
}

/// The part of a panel that is not yet in memory, and the buffer that it passes through.
struct Backlog {
    stored: Range<u64>,
    /// Where the bytes start that have not been given back.
    kept_from: u64,
    buffer: Range<usize>,
}

pub(super) struct Merge<'a> {
    arena: &'a mut [u8],
    /// The unread bytes of each panel that are in the arena.
    cursors: Vec<Range<usize>>,
    file: Option<(&'a Input, Vec<Backlog>)>,
}

impl<'a> Merge<'a> {
    pub(super) fn in_memory(arena: &'a mut [u8], panels: Vec<Range<usize>>) -> Merge<'a> {
        Merge { arena, cursors: panels, file: None }
    }

    /// Shares `arena` among the panels that lie between consecutive `bounds` of `file`, which are
    /// used up as they are read.
    pub(super) fn from_file(arena: &'a mut [u8], file: &'a Input, bounds: &[u64]) -> Merge<'a> {
        let count = bounds.len() - 1;
        let share = arena.len() / count;
        let backlog = |panel: usize| Backlog {
            stored: bounds[panel]..bounds[panel + 1],
            kept_from: bounds[panel].next_multiple_of(DISCARDED_BYTES),
            buffer: panel * share..(panel + 1) * share,
        };
        let file = Some((file, (0..count).map(backlog).collect()));
        Merge { arena, cursors: vec![0..0; count], file }
    }

    pub(super) fn write(
        &mut self,
        cols: u64,
        delimiter: u8,
        framing: MergeForm,
        writer: &mut MergeWriter,
    ) -> Result<(), Error> {
        let count = self.cursors.len();
        for _ in 0..cols {
            match framing {
                MergeForm::Panel => {
                    let mut text_bytes = count as u64 - 1;
                    for panel in 0..count {
                        text_bytes += self.prefix(panel)?.0;
                    }
                    LengthPrefix(text_bytes).write(|prefix| writer.put(prefix))?;
                }
                MergeForm::Lines { lone_empty, .. } => {
                    if count == 1 && self.prefix(0)?.0 == 0 {
                        writer.put(lone_empty)?;
                    }
                }
            }
            let mut panel = self.copy_short(0, delimiter, writer);
            while panel < count {
                self.copy_any(panel, delimiter, writer)?;
                panel = self.copy_short(panel + 1, delimiter, writer);
            }
            // The last fragment has no separator after it.
            writer.at -= 1;
            match framing {
                MergeForm::Panel => {}
                // A byte at a time is faster than a call to copy one or two.
                MergeForm::Lines { end, .. } => end.iter().try_for_each(|&it| writer.put(&[it]))?,
            }
        }
        Ok(())
    }

    /// Copies a fragment and a separator for each panel from `first` on, while the fragments are
    /// short and no buffer is near its end. Returns the panel at which it stopped.
    #[inline(always)]
    fn copy_short(&mut self, first: usize, delimiter: u8, writer: &mut MergeWriter) -> usize {
        let (arena, buffer) = (&*self.arena, &mut writer.buffer[..]);
        let (mut panel, mut at) = (first, writer.at);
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
            panel += 1;
        }
        writer.at = at;
        panel
    }

    fn copy_any(
        &mut self,
        panel: usize,
        delimiter: u8,
        writer: &mut MergeWriter,
    ) -> Result<(), Error> {
        let prefix = self.prefix(panel)?;
        self.cursors[panel].start += prefix.len();
        let mut left = prefix.0;
        loop {
            let cursor = &mut self.cursors[panel];
            let len = left.min(cursor.len() as u64) as usize;
            writer.put(&self.arena[cursor.start..][..len])?;
            cursor.start += len;
            left -= len as u64;
            if left == 0 {
                return writer.put(&[delimiter]);
            }
            let added = self.refill(panel)?;
            assert!(added > 0, "a panel holds whole fragments");
        }
    }

    #[inline(always)]
    fn prefix(&mut self, panel: usize) -> Result<LengthPrefix, Error> {
        if self.cursors[panel].len() < LONG_PREFIX_BYTES {
            self.refill(panel)?;
        }
        Ok(LengthPrefix::read(&self.arena[self.cursors[panel].clone()]))
    }

    /// Tops up a panel's buffer. Returns how many bytes that added.
    #[cold]
    fn refill(&mut self, panel: usize) -> Result<usize, Error> {
        let Some((file, backlogs)) = &mut self.file else { return Ok(0) };
        let (cursor, Backlog { stored, kept_from, buffer }) =
            (&mut self.cursors[panel], &mut backlogs[panel]);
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
