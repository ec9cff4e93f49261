//! The tile loop: load, turn, convert, store.
//!
//! ```text
//!           load              turn             convert             store
//!  source  ------>  buffer  ------>  buffer  --------->  buffer  ------->  destination
//! ```
//!
//! A step that an array does not need is left out, along with a buffer. So a plain transpose in the
//! cache may be only the turn, from the source to the destination. Each step is set up with the
//! tile as it will find it, that is, with the strides of a buffer on whichever side has one.
//!
//! Beyond the cache, a turn by zips with long runs on both sides is [split] between
//! the load and the store, which leaves one buffer.
//!
//! If the source has gaps between its elements, the load may [squeeze](super::squeeze) them out.
//!
//! Either side may be a list of arrays. Only the load or the store looks those up, run by run, so
//! the other steps are the same.

use std::fmt;
use std::mem::MaybeUninit;

use super::address::Address;
use super::by_array::ByArray;
use super::convert::{self, Convert};
use super::elementwise::Moves;
use super::load::{self, Load, Loading};
use super::prefetch::{Meanwhile, Prefetch};
use super::settings::Settings;
use super::split::{self, Split};
use super::squeeze::{Squeeze, SqueezeMethods};
use super::store::{self, Lookahead, Store};
use super::tile::Tile;
use super::tiling::{Cut, Tiling};
use super::turn::{Choice, Streams, Turn};
use super::walk::{Parts, Position, Walk};
use super::workspace::Workspace;
use crate::conversion::Conversion;
use crate::cpu::convert::{Factor, in_default_mode};
use crate::cpu::runner::Runner;
use crate::cpu::staging::StagingBuffer;
use crate::cpu::threads::{Claims, WorkerSet};
use crate::cpu::tuning::{
    CONVERSION_PREFETCH_EVERY_BYTES, FAN_OUT_MOST_RUNS, Maker, WORKSPACE_BYTES,
};
use crate::cpu::vector::LANE_BYTES;
use crate::form::Form;
use crate::side::Side;

/// Which step writes the destination past the cache.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Streaming {
    None,
    Store,
    /// Shuffles that make a few long runs in order, such as planes from pixels, need no buffer.
    Turn,
    /// The store, which also does its half of a split turn.
    Split,
    /// The store, straight from the source, if a tile needs no turn.
    Unturned,
}

/// How an array is moved in tiles.
pub(super) struct TileLoop {
    tiling: Tiling,
    conversion: Option<Conversion>,
    /// The tile as the turn sees it, and how it is turned. Nothing if that is not a step of
    /// its own.
    turn: Option<(Tile, Choice)>,
    /// If it is set, it takes the place of that choice.
    squeeze: Option<SqueezeMethods>,
    streaming: Streaming,
    lanes: usize,
    maker: Maker,
}

impl TileLoop {
    /// For vectors of this many lanes, and a form whose first element is at these addresses.
    pub(super) fn new(form: &Form, lanes: usize, settings: Settings, first: [usize; 2]) -> Self {
        let (Settings { stream, maker, rows_per_set, panel_bytes, listed, .. }, conversion) =
            (settings, form.conversion);
        let plan = |streaming| {
            let settings = Settings { stream: streaming == Streaming::Store, ..settings };
            let tiling = Tiling::new(form, settings, first);
            let tiles = tiling.cuts.iter().map(Cut::tiles).product();
            let turned = match &conversion {
                Some(conversion) => convert::turned(&tiling.tile, conversion),
                None => Some(tiling.tile.clone()),
            };
            let turn = turned.map(|tile| {
                let mut choice = Choice::new(&tile, tiles, lanes, rows_per_set);
                if listed == Some(Side::Source) {
                    choice.load = Some(load::runs(&tile, lanes));
                }
                (tile, choice)
            });
            let squeeze = (turn.as_ref().filter(|_| listed != Some(Side::Source)))
                .and_then(|(tile, choice)| SqueezeMethods::choose(tile, choice, tiles, lanes));
            TileLoop { tiling, conversion, turn, squeeze, streaming, lanes, maker }
        };
        if !stream {
            return plan(Streaming::None);
        }
        if conversion.is_some() || listed.is_some() {
            return plan(Streaming::Store);
        }
        let without_turn = |tiling, streaming| TileLoop {
            tiling,
            conversion,
            turn: None,
            squeeze: None,
            streaming,
            lanes,
            maker,
        };
        if let Some(tiling) = split::tiling(form, settings, lanes, first[1]) {
            return without_turn(tiling, Streaming::Split);
        }
        let unbuffered = Some(plan(Streaming::Turn)).filter(|plan| {
            plan.squeeze.is_none()
                && plan.tiling.is_sequential(first[1], 2 * panel_bytes)
                && plan.turn.as_ref().is_some_and(|(tile, choice)| choice.can_stream(tile, lanes))
        });
        match unbuffered.unwrap_or_else(|| plan(Streaming::Store)) {
            plan if store::is_one_run(&plan.tiling.tile) => {
                without_turn(plan.tiling, Streaming::Unturned)
            }
            plan => plan,
        }
    }

    /// Moves every tile of the array whose first element is at these addresses.
    ///
    /// # Safety
    ///
    /// The array has the form and the listed side that this was planned for, on this level. Its
    /// source elements are readable, and its destination elements are writable and lie on other
    /// bytes. No other thread writes to either, or reads the destination's.
    pub(super) unsafe fn run<S: Address, D: Address>(
        &self,
        level: impl Runner,
        first: (S, D),
        factors: [Factor; 2],
        workers: WorkerSet,
    ) {
        let parts = Parts::new(&self.tiling, workers.threads());
        let work = |claims: &Claims, staging: &mut StagingBuffer| {
            let mut memory = [MaybeUninit::uninit(); WORKSPACE_BYTES];
            let workspace = &mut Workspace(&mut memory);
            let mut steps = match self.steps::<_, S, D>(level, factors, workspace, staging) {
                Some(steps) => steps,
                None if S::IS_LISTED || D::IS_LISTED => {
                    let moves = ByArray::new(&self.tiling.tile, first);
                    for tile in claims.flatten().flat_map(|part| parts.tiles_of(part)) {
                        // SAFETY: it is a tile of the array, and no other part has its elements.
                        unsafe { moves.move_tile(tile.offset) };
                    }
                    return;
                }
                None => self.steps_without_tables(level, factors, &mut Workspace(&mut memory)),
            };
            for part in claims.flatten() {
                // SAFETY: these are tiles of the array, and no other part has their elements.
                unsafe { steps.move_tiles(level, first, parts.tiles_of(part)) };
            }
            if let Some(store) = steps.store {
                store.finish(level);
            } else if let Some(split) = steps.split {
                split.finish(level);
            } else if self.streaming == Streaming::Turn {
                level.fence();
            }
        };
        workers.share(parts.count(), 1, &|claims, staging| match self.conversion {
            Some(_) => in_default_mode(&mut || work(claims, staging)),
            None => work(claims, staging),
        });
    }

    /// Nothing if the tables do not fit, which takes a tile of a dozen axes, if the runs of a
    /// list are too short to be worth a buffer, or if a store that no turn can stand in for has
    /// no memory.
    fn steps<'a, R: Runner, S: Address, D: Address>(
        &'a self,
        level: R,
        factors: [Factor<'a>; 2],
        workspace: &mut Workspace<'a>,
        staging: &'a mut StagingBuffer,
    ) -> Option<Steps<'a, R>> {
        let (mut steps, mut stored) = (Steps::none(), self.tiling.tile.clone());
        if S::IS_LISTED && load::runs(&stored, self.lanes).bytes < LANE_BYTES
            || D::IS_LISTED && stored.dst_runs().bytes < LANE_BYTES
        {
            return None;
        }
        let (slots, is_unturned) = (self.tiling.slots, self.streaming == Streaming::Unturned);
        let streams = is_unturned || self.streaming == Streaming::Store;
        if D::IS_LISTED || is_unturned {
            steps.store = Some(Store::new::<D>(&mut stored, slots, streams, workspace, staging)?);
        } else if self.streaming == Streaming::Split {
            steps.split = Some(Split::new(&stored, slots, self.lanes, workspace, staging)?);
        } else if streams {
            steps.store = Store::new::<D>(&mut stored, slots, streams, workspace, staging);
        }
        if let Some(conversion) = self.conversion {
            steps.convert = Some(Convert::new(
                level,
                &stored,
                self.turn.is_some(),
                conversion,
                factors,
                workspace,
            )?);
        }
        if let Some((turned, Choice { method, load, .. })) = &self.turn {
            let mut tile = if steps.convert.is_some() { turned.clone() } else { stored };
            if let Some(methods) = self.squeeze {
                steps.squeeze = Some(Squeeze::new(methods, &mut tile, self.lanes, workspace)?);
            } else if let Some(runs) = load {
                steps.load = Some(Load::new(&mut tile, runs, workspace)?);
            }
            let method = self.squeeze.map_or(*method, |methods| methods.turn);
            let streams = (self.streaming == Streaming::Turn).then(|| Streams {
                fans_out: self.tiling.suits_fanning_out(self.maker, FAN_OUT_MOST_RUNS),
            });
            steps.turn = Some(Turn::new(method, &tile, self.lanes, streams, workspace)?);
        }
        if streams {
            steps.prefetch = Prefetch::new(&self.tiling, self.maker, workspace).unwrap_or_default();
        }
        Some(Steps { is_unturned, ..steps })
    }

    fn steps_without_tables<'a, R: Runner>(
        &self,
        level: R,
        factors: [Factor<'a>; 2],
        workspace: &mut Workspace<'a>,
    ) -> Steps<'a, R> {
        let whole = self.conversion.is_none().then_some(&self.tiling.tile);
        let turned = self.turn.as_ref().map(|(tile, _)| tile).or(whole);
        let turn = turned.map(|tile| Turn::Moves(Moves::new(tile)));
        let convert = self.conversion.map(|conversion| {
            Convert::new(level, &self.tiling.tile, turn.is_some(), conversion, factors, workspace)
                .expect("a tile is at most half of the workspace")
        });
        Steps { turn, convert, ..Steps::none() }
    }
}

impl fmt::Display for TileLoop {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}-byte tiles", self.tiling.tile.bytes())?;
        if let Some(SqueezeMethods { turn, .. }) = self.squeeze {
            write!(f, " squeezed and turned by {turn}")?;
        } else if let Some((_, Choice { method, load, .. })) = &self.turn {
            let loaded = if load.is_some() { " loaded and" } else { "" };
            write!(f, "{loaded} turned by {method}")?;
        }
        f.write_str(match self.streaming {
            Streaming::None => "",
            Streaming::Store => " with streaming stores",
            Streaming::Turn => " that stream",
            Streaming::Unturned => " streamed from the source",
            Streaming::Split => " turned by split zips with streaming stores",
        })
    }
}

/// One thread's tables and buffers.
struct Steps<'a, R> {
    load: Option<Load<'a>>,
    squeeze: Option<Squeeze<'a>>,
    turn: Option<Turn<'a>>,
    convert: Option<Convert<'a, R>>,
    store: Option<Store<'a>>,
    prefetch: Prefetch<'a>,
    /// It is both the load and the store, and leaves no other step.
    split: Option<Split<'a>>,
    /// Whether the store takes each tile straight from the source.
    is_unturned: bool,
}

impl<R: Runner> Steps<'_, R> {
    fn none() -> Self {
        Steps {
            load: None,
            squeeze: None,
            turn: None,
            convert: None,
            store: None,
            prefetch: Prefetch::default(),
            split: None,
            is_unturned: false,
        }
    }

    /// # Safety
    ///
    /// These are tiles of the array whose first element is at `src` and `dst`, and are this
    /// thread's alone. A source that is listed has a load, and a destination a store.
    unsafe fn move_tiles<S: Address, D: Address>(
        &mut self,
        level: R,
        (src, dst): (S, D),
        tiles: Walk,
    ) {
        let Steps { load, squeeze, turn, convert, store, prefetch, split, is_unturned } = self;
        if let Some(split) = split {
            // SAFETY: neither side of a split turn is a list, and it was made for these tiles.
            return unsafe { split.move_tiles(level, (src.pointer(), dst.pointer()), tiles) };
        }
        let src_of = |tile: &Position| src.moved(tile.offset.src);
        // A tile is loaded while the one before it is stored, and so is needed a step sooner.
        let lead_tiles = prefetch.lead_tiles + usize::from(load.is_some());
        let ahead = (prefetch.lead_tiles > 0).then(|| tiles.clone().skipping(lead_tiles));
        let lines = &mut prefetch.lines(src, ahead);
        let mut tiles = tiles.peekable();
        // SAFETY: each tile is valid at both its addresses. Each step was set up for the strides of
        // whichever buffers the steps around it have.
        unsafe {
            if let Some((load, tile)) = load.as_mut().zip(tiles.peek()) {
                level.run(load.of(src_of(tile)));
            }
            while let Some(tile) = tiles.next() {
                let dst = dst.moved(tile.offset.dst);
                let mut from = load
                    .as_ref()
                    .map_or_else(|| src_of(&tile).pointer().cast_const(), Load::buffer);
                let to = store.as_mut().map_or_else(|| dst.pointer(), Store::buffer);
                lines.start_step();
                if let Some(squeeze) = squeeze {
                    from = squeeze.run(level, from);
                }
                if let Some(turn) = turn {
                    let turned = convert.as_mut().map_or(to, Convert::buffer);
                    turn.run(level, from, turned);
                    from = turned;
                }
                if let Some(convert) = convert {
                    // A conversion may leave too few lines to store for the prefetching of all.
                    let mut owed_bytes = 0;
                    convert.run(from, to, tile.channel, |bytes| {
                        owed_bytes += bytes;
                        if owed_bytes >= CONVERSION_PREFETCH_EVERY_BYTES {
                            owed_bytes = 0;
                            level.run(Meanwhile(lines));
                        }
                    });
                }

                let loading = match load.as_mut().zip(tiles.peek()) {
                    Some((load, next)) => load.of(src_of(next)),
                    None => Loading::nothing(src),
                };
                let lookahead = Lookahead { lines, loading };
                match store {
                    // Testing the types keeps this from being compiled for lists.
                    Some(store) if !S::IS_LISTED && !D::IS_LISTED && *is_unturned => {
                        store.run_from(level, (from, dst.pointer()), tile.slot, lookahead);
                    }
                    Some(store) => store.run(level, dst, tile.slot, lookahead),
                    None => level.run(lookahead),
                }
            }
        }
    }
}
