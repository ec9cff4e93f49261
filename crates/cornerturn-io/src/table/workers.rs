//! Turns the whole text into panels, on several threads.
//!
//! Each worker cuts a piece while it holds a lock, turns it while the others do the same, and hands
//! in the panel in the order of the cuts. That order is kept by a relay: the collector itself is
//! passed from the worker with one piece to the worker with the next. A worker that fails drops it,
//! which stops all after it.

use std::ops::Range;
use std::sync::Mutex;
use std::sync::mpsc::{Receiver, sync_channel};
use std::{mem, panic, thread};

use super::budget::BufferSizes;
use super::census::RowPadding;
use super::cut::{Cutter, StagedText, TextPiece, no_table};
use super::dialect::TextTable;
use super::panel::LengthPrefix;
use super::store::PanelStore;
use super::turn::Turner;
use crate::error::Error;

/// The cutter, and where the collector arrives once all the pieces cut so far are in.
type Relay<'a, T> = Mutex<(Cutter<'a>, Receiver<T>)>;

/// Returns whether any cell holds a line break.
pub(super) fn turn_all(
    table: &TextTable,
    padding: Option<&RowPadding>,
    sizes: &BufferSizes,
    store: &mut PanelStore,
) -> Result<bool, Error> {
    let mut collector = Collector { table, padding, store, fragments: 0 };
    collector.pad_to(padding.map_or(0, |padding| padding.lacks_corner.into()))?;
    let (first, baton) = sync_channel(1);
    _ = first.send(&mut collector);
    let relay = Mutex::new((Cutter::new(table, padding, sizes), baton));
    thread::scope(|scope| {
        let work = || work(table, padding, sizes, &relay);
        // If the system has no more threads, fewer will do.
        let spawn = |_| thread::Builder::new().spawn_scoped(scope, work).ok();
        let others: Vec<_> = (1..sizes.threads).map_while(spawn).collect();
        let joined =
            others.into_iter().map(|it| it.join().unwrap_or_else(|p| panic::resume_unwind(p)));
        joined.fold(work(), Result::and)
    })?;
    Ok(relay.into_inner().is_ok_and(|(cutter, _)| cutter.is_multiline))
}

fn work(
    table: &TextTable,
    padding: Option<&RowPadding>,
    sizes: &BufferSizes,
    relay: &Relay<&mut Collector>,
) -> Result<(), Error> {
    let (mut staged, mut turner) = (StagedText::new(sizes), Turner::default());
    loop {
        let (pass_on, next) = sync_channel(1);
        let Ok(mut turn) = relay.lock() else { return Ok(()) };
        let Some(piece) = turn.0.next(&mut staged).transpose() else { return Ok(()) };
        let baton = mem::replace(&mut turn.1, next);
        drop(turn);

        let piece = piece?;
        let fragments = match (&piece, padding) {
            (TextPiece::Band { .. }, Some(padding)) => {
                turner.turn_padded(&staged, padding, table.syntax)
            }
            (TextPiece::Band { rows }, None) => turner.turn(&staged, *rows, table.syntax),
            (TextPiece::Cells { .. }, _) => turner.turn(&staged, 1, table.syntax),
            (TextPiece::LongCell { .. }, _) => Some(1),
        };
        let fragments = fragments.ok_or_else(|| no_table(table))?;

        let Ok(collector) = baton.recv() else { return Ok(()) };
        match &piece {
            TextPiece::LongCell { bytes, .. } => collector.copy_cell(bytes, &mut staged.text)?,
            _ => collector.store.append(turner.panel())?,
        }
        collector.fragments += fragments as u64;
        if piece.ends_row() {
            collector.end_panel()?;
        }
        _ = pass_on.send(collector);
    }
}

/// Joins the pieces of long rows, and checks that all panels have as many fragments.
struct Collector<'a, 'b> {
    table: &'a TextTable<'a>,
    padding: Option<&'a RowPadding<'a>>,
    store: &'a mut PanelStore<'b>,
    /// Those of the panel that is not yet complete.
    fragments: u64,
}

impl Collector<'_, '_> {
    fn copy_cell(&mut self, cell: &Range<u64>, buffer: &mut [u8]) -> Result<(), Error> {
        LengthPrefix(cell.end - cell.start).write(|prefix| self.store.append(prefix))?;
        for offset in cell.clone().step_by(buffer.len()) {
            let len = (cell.end - offset).min(buffer.len() as u64) as usize;
            self.store.append(self.table.text.read(offset, &mut buffer[..len])?)?;
        }
        Ok(())
    }

    fn end_panel(&mut self) -> Result<(), Error> {
        self.pad_to(self.store.cols)?;
        if mem::take(&mut self.fragments) != self.store.cols {
            return Err(no_table(self.table));
        }
        self.store.end_panel()
    }

    /// Adds cells to a single row, if there is something to pad it with.
    fn pad_to(&mut self, cols: u64) -> Result<(), Error> {
        const BATCH_BYTES: usize = 16 << 10;
        let Some(RowPadding { cell, .. }) = self.padding.filter(|_| self.fragments < cols) else {
            return Ok(());
        };
        let fragment = LengthPrefix(cell.len() as u64).write(|prefix| [prefix, cell].concat());
        let most = BATCH_BYTES.div_ceil(fragment.len()) as u64;
        let batch = fragment.repeat(most.min(cols - self.fragments) as usize);
        while self.fragments < cols {
            let count = most.min(cols - self.fragments);
            self.store.append(&batch[..count as usize * fragment.len()])?;
            self.fragments += count;
        }
        Ok(())
    }
}
