//! The steps that any tile can go through: load, turn, convert, store.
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
//! If the source has gaps between its elements, the load may [squeeze] them out.
//!
//! Either side may be a list of arrays. Only the load or the store looks those up, run by run, so
//! the other steps are the same.

use std::fmt;
use std::mem::MaybeUninit;

use super::address::Address;
use super::convert::{self, Convert};
use super::elementwise::Moves;
use super::load::{self, Load, Loading};
use super::prefetch::{Meanwhile, Prefetch};
use super::settings::Settings;
use super::squeeze::{self, Squeeze};
use super::store::{Lookahead, Store};
use super::tile::Tile;
use super::tiling::{Cut, Tiling};
use super::turn::{Choice, LoadMethod, Turn};
use super::walk::{Position, Walk};
use super::workspace::Workspace;
use crate::conversion::Conversion;
use crate::cpu::convert::Factor;
use crate::cpu::runner::Runner;
use crate::cpu::staging::StagingBuffer;
use crate::cpu::tuning::CONVERSION_PREFETCH_EVERY_BYTES;
use crate::cpu::vector::LANE_BYTES;
use crate::side::Side;

/// Which steps the tiles of an array take.
pub(super) struct StepPlan {
    conversion: Option<Conversion>,
    /// The tile as the turn sees it, and how it is turned. A conversion may need no turn.
    turn: Option<(Tile, Choice)>,
    settings: Settings,
}

impl StepPlan {
    /// For vectors of this many lanes.
    pub(super) fn new(
        tiling: &Tiling,
        conversion: Option<Conversion>,
        settings: Settings,
        lanes: usize,
    ) -> Self {
        let tiles = tiling.cuts.iter().map(Cut::tiles).product();
        let turned = match &conversion {
            Some(conversion) => convert::turned(&tiling.tile, conversion),
            None => Some(tiling.tile.clone()),
        };
        let turn = turned.map(|tile| {
            let mut choice = Choice::new(&tile, tiles, lanes, settings.rows_per_set);
            if settings.listed == Some(Side::Source) {
                choice.load = LoadMethod::Copy(load::runs(&tile, lanes));
            } else if let Some(squeezed) = squeeze::choice(&tile, &choice, tiles, lanes) {
                choice = squeezed;
            }
            (tile, choice)
        });
        StepPlan { conversion, turn, settings }
    }

    pub(super) fn converts(&self) -> bool {
        self.conversion.is_some()
    }

    /// Moves the tiles of these walks. If it has no memory for its tables, it leaves them to the
    /// caller, unless it converts, which only it can do.
    ///
    /// # Safety
    ///
    /// These are tiles of the array whose first element is at `first`, and are this thread's alone.
    /// The plan was made for that array, this tiling and this level.
    pub(super) unsafe fn run<'a, S: Address, D: Address>(
        &self,
        level: impl Runner,
        tiling: &Tiling,
        first: (S, D),
        factors: [Factor; 2],
        (memory, staging): (&mut [MaybeUninit<u8>], &mut StagingBuffer),
        walks: impl Iterator<Item = Walk<'a>>,
    ) {
        let workspace = &mut Workspace(memory);
        let mut steps = match self.steps::<_, S, D>(level, tiling, factors, workspace, staging) {
            Some(steps) => steps,
            None => {
                let Some(conversion) = self.conversion else { return };
                // These two steps need no tables.
                let turn = self.turn.as_ref().map(|(tile, _)| Turn::Moves(Moves::new(tile)));
                let (tile, workspace) = (&tiling.tile, &mut Workspace(memory));
                let convert =
                    Convert::new(level, tile, turn.is_some(), conversion, factors, workspace)
                        .expect("a tile is at most half of the workspace");
                Steps { turn, convert: Some(convert), ..Steps::none() }
            }
        };
        for tiles in walks {
            // SAFETY: the steps were just set up for these tiles and these kinds of address.
            unsafe { steps.move_tiles(level, first, tiles) };
        }
        if let Some(store) = steps.store {
            store.finish(level);
        }
    }

    /// Nothing if the tables do not fit, which is rare, or if a list has no memory for a buffer or
    /// has runs too short to be worth one.
    fn steps<'a, R: Runner, S: Address, D: Address>(
        &'a self,
        level: R,
        tiling: &Tiling,
        factors: [Factor<'a>; 2],
        workspace: &mut Workspace<'a>,
        staging: &'a mut StagingBuffer,
    ) -> Option<Steps<'a, R>> {
        let (mut steps, mut stored) = (Steps::none(), tiling.tile.clone());
        let (Settings { stream, family, .. }, lanes) = (self.settings, level.lanes());
        if S::IS_LISTED && load::runs(&stored, lanes).bytes < LANE_BYTES
            || D::IS_LISTED && stored.dst_runs().bytes < LANE_BYTES
        {
            return None;
        }
        if stream || D::IS_LISTED {
            steps.store = Store::new::<D>(&mut stored, tiling.slots, stream, workspace, staging);
        }
        if D::IS_LISTED && steps.store.is_none() {
            return None;
        }
        if let Some(conversion) = self.conversion {
            let is_turned = self.turn.is_some();
            steps.convert =
                Some(Convert::new(level, &stored, is_turned, conversion, factors, workspace)?);
        }
        if let Some((turned, Choice { method, load, .. })) = &self.turn {
            let mut tile = if steps.convert.is_some() { turned.clone() } else { stored };
            match load {
                LoadMethod::None => {}
                LoadMethod::Copy(runs) => steps.load = Some(Load::new(&mut tile, runs, workspace)?),
                LoadMethod::Squeeze(method) => {
                    steps.squeeze = Some(Squeeze::new(*method, &mut tile, lanes, workspace)?);
                }
            }
            steps.turn = Some(Turn::new(*method, &tile, lanes, workspace)?);
        }
        if stream {
            steps.prefetch = Prefetch::new(tiling, family, workspace).unwrap_or_default();
        }
        Some(steps)
    }
}

impl fmt::Display for StepPlan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some((_, Choice { method, load, .. })) = &self.turn {
            let before = match load {
                LoadMethod::None => "",
                LoadMethod::Copy(_) => " loaded and",
                LoadMethod::Squeeze(_) => " squeezed and",
            };
            write!(f, "{before} turned by {method}")?;
        }
        f.write_str(if self.settings.stream { " with streaming stores" } else { "" })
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
        let Steps { load, squeeze, turn, convert, store, prefetch } = self;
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
                    Some(store) => store.run(level, dst, tile.slot, lookahead),
                    None => level.run(lookahead),
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::cpu::dense::address::Plain;
    use crate::cpu::runner::FourLanes;
    use crate::cpu::tuning::{Crowding, Thresholds, WORKSPACE_BYTES};
    use crate::layout::{Layout, Pitches};

    #[test]
    fn a_load_is_planned_only_if_its_tables_fit() {
        let settings = Settings::new(&Thresholds::TUNED, true, Crowding::None);
        let (memory, rows) = (&mut [MaybeUninit::uninit(); WORKSPACE_BYTES], 4_000_000);
        let mut loads = 0;
        // The first few bytes of wide rows make tiles of very many runs.
        for cols in 2..LANE_BYTES {
            let pitches = Pitches { src_bytes: 100, dst_bytes: rows };
            let layout = Layout::pitched(rows, cols, 1, pitches).unwrap();
            let tiling = Tiling::new(layout.form(), settings, [0; 2]);
            let plan = StepPlan::new(&tiling, None, settings, FourLanes.lanes());
            let (workspace, staging) =
                (&mut Workspace(memory), &mut StagingBuffer::of_this_thread());
            let steps =
                plan.steps::<_, Plain, Plain>(FourLanes, &tiling, Factor::NONE, workspace, staging);
            loads += usize::from(steps.unwrap_or_else(|| panic!("{layout}{plan}")).load.is_some());
        }
        assert!(loads > 0);
    }
}
