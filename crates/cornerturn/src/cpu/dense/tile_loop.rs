//! The tile loop: load, turn, store.
//!
//! ```text
//!            load               turn               store
//!  source  - - - ->  buffer  -------->  buffer  - - - - ->  destination
//! ```
//!
//! Only the turn is always there. It reads the source itself unless it needs a copy, and in the
//! cache it writes the destination itself. Each step is set up with the tile as it will find it,
//! that is, with the strides of a buffer on whichever side has one.

use std::fmt;
use std::mem::MaybeUninit;

use super::elementwise::Moves;
use super::load::Load;
use super::prefetch::Prefetch;
use super::store::Store;
use super::tiling::{Cut, Tiling};
use super::turn::{Choice, Turn};
use super::walk::{Parts, Position, Walk};
use super::workspace::Workspace;
use crate::cpu::matrix::Matrix;
use crate::cpu::runner::Runner;
use crate::cpu::staging::StagingBuffer;
use crate::cpu::threads::WorkerSet;
use crate::cpu::tuning::WORKSPACE_BYTES;
use crate::form::Form;

/// What the planner tells the tile loop.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::cpu) struct Settings {
    /// Whether the destination is written past the cache.
    pub(super) stream: bool,
    /// These two are from the [`Thresholds`](crate::cpu::tuning::Thresholds).
    pub(super) rows_per_set: usize,
    pub(super) panel_bytes: usize,
}

/// Which step writes the destination past the cache.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Streaming {
    None,
    Store,
    /// Shuffles that make a few long runs in order, such as planes from pixels, need no buffer.
    Turn,
}

/// How an array is moved in tiles.
pub(super) struct TileLoop {
    tiling: Tiling,
    choice: Choice,
    streaming: Streaming,
    lanes: usize,
}

impl TileLoop {
    /// For vectors of this many lanes, and a form whose first element is at these addresses.
    pub(super) fn new(form: &Form, lanes: usize, settings: Settings, first: [usize; 2]) -> Self {
        let Settings { stream, rows_per_set, panel_bytes } = settings;
        let plan = |streaming| {
            let panel_bytes = (streaming == Streaming::Store).then_some(panel_bytes);
            let tiling = Tiling::new(form, panel_bytes, first);
            let tiles = tiling.cuts.iter().map(Cut::tiles).product();
            let choice = Choice::new(&tiling.tile, tiles, lanes, rows_per_set);
            TileLoop { tiling, choice, streaming, lanes }
        };
        if !stream {
            return plan(Streaming::None);
        }
        let unbuffered = plan(Streaming::Turn);
        let TileLoop { tiling, choice, .. } = &unbuffered;
        let suits = tiling.is_sequential(first[1], 2 * panel_bytes)
            && choice.can_stream(&tiling.tile, lanes);
        if suits { unbuffered } else { plan(Streaming::Store) }
    }

    /// Moves every tile of the array that starts with `first`.
    ///
    /// # Safety
    ///
    /// The array has the form that this was planned for, on this level. Its source elements are
    /// readable, and its destination elements are writable and lie on other bytes. No other thread
    /// writes to either, or reads the destination's.
    pub(super) unsafe fn run(&self, level: impl Runner, first: &Matrix, workers: WorkerSet) {
        let parts = Parts::new(&self.tiling, workers.threads());
        workers.share(parts.count(), 1, &|claims, staging| {
            let mut memory = [MaybeUninit::uninit(); WORKSPACE_BYTES];
            let steps = self.steps(first, &mut Workspace(&mut memory), staging);
            let mut steps = steps.unwrap_or_else(|| self.steps_without_tables());
            for part in claims.flatten() {
                // SAFETY: these are tiles of the array, and no other part has their elements.
                unsafe { steps.move_tiles(level, first, parts.tiles_of(part)) };
            }
            if let Some(store) = steps.store {
                store.finish(level);
            } else if self.streaming == Streaming::Turn {
                level.fence();
            }
        });
    }

    /// Nothing if the tables do not fit, which takes a tile of a dozen axes.
    fn steps<'a>(
        &'a self,
        first: &Matrix,
        workspace: &mut Workspace<'a>,
        staging: &'a mut StagingBuffer,
    ) -> Option<Steps<'a>> {
        let mut tile = self.tiling.tile.clone();
        let load = match &self.choice.load {
            Some(runs) => Some(Load::new(&mut tile, runs, workspace)?),
            None => None,
        };
        let store = match self.streaming == Streaming::Store {
            true => Store::new(&mut tile, self.tiling.slots, first.dst, workspace, staging),
            false => None,
        };
        let streams = self.streaming == Streaming::Turn;
        let turn = Turn::new(self.choice.method, &tile, self.lanes, streams, workspace)?;
        let prefetch = || Prefetch::new(&self.tiling, workspace);
        let prefetch = (self.streaming == Streaming::Store).then(prefetch).flatten();
        Some(Steps { load, turn, store, prefetch: prefetch.unwrap_or_default() })
    }

    fn steps_without_tables(&self) -> Steps<'_> {
        let turn = Turn::Moves(Moves::new(&self.tiling.tile));
        Steps { load: None, turn, store: None, prefetch: Prefetch::default() }
    }
}

impl fmt::Display for TileLoop {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (tile, Choice { method, load }) = (&self.tiling.tile, &self.choice);
        let loaded = if load.is_some() { " loaded and" } else { "" };
        let streamed = match self.streaming {
            Streaming::None => "",
            Streaming::Store => " with streaming stores",
            Streaming::Turn => " that stream",
        };
        let bytes = tile.elements() * tile.element_bytes;
        write!(f, "{bytes}-byte tiles{loaded} turned by {method}{streamed}")
    }
}

/// One thread's tables and buffers.
struct Steps<'a> {
    load: Option<Load<'a>>,
    turn: Turn<'a>,
    store: Option<Store<'a>>,
    prefetch: Prefetch<'a>,
}

impl Steps<'_> {
    /// # Safety
    ///
    /// These are tiles of the array that starts with `first`, and are this thread's alone.
    unsafe fn move_tiles(&mut self, level: impl Runner, first: &Matrix, tiles: Walk) {
        let Steps { load, turn, store, prefetch } = self;
        let src_of = |tile: &Position| first.src.wrapping_offset(tile.offset.src);
        // A tile is loaded while the one before it is stored, and so is needed a step sooner.
        let lead_tiles = prefetch.lead_tiles + usize::from(load.is_some());
        let mut ahead = (prefetch.lead_tiles > 0).then(|| tiles.clone().skip(lead_tiles));
        let mut tiles = tiles.peekable();
        // SAFETY: each tile is valid at both its addresses. The turn's tables were made for the
        // strides of whichever buffers the other two steps have.
        unsafe {
            if let Some((load, tile)) = load.as_mut().zip(tiles.peek()) {
                level.run(load.of(src_of(tile)));
            }
            while let Some(tile) = tiles.next() {
                let dst = first.dst.wrapping_offset(tile.offset.dst);
                let from = load.as_ref().map_or(src_of(&tile), Load::buffer);
                turn.run(level, from, store.as_mut().map_or(dst, Store::buffer));

                let coming = ahead.as_mut().and_then(Iterator::next);
                let lines = coming.map(|tile| prefetch.lines(src_of(&tile))).unwrap_or_default();
                let next =
                    load.as_mut().zip(tiles.peek()).map(|(load, tile)| load.of(src_of(tile)));
                match (store.as_mut(), next) {
                    (Some(store), Some(next)) => store.run(level, dst, tile.slot, (lines, next)),
                    (Some(store), None) => store.run(level, dst, tile.slot, lines),
                    (None, Some(next)) => level.run((lines, next)),
                    (None, None) => level.run(lines),
                }
            }
        }
    }
}
