//! The three ways to turn a tile, and the choice among them.
//!
//! | Way | Suits |
//! |---|---|
//! | [Zips](zips) | A lane or so of contiguous elements on both sides |
//! | [Shuffles](shuffles) | Narrow elements with a short, reversed or strided side |
//! | [Moves](super::elementwise) | Wide elements, and anything else |
//!
//! Each writes just the tile's elements. The choice goes by a rough count of instructions.

mod cursor;
mod job;
mod micro_tiles;
mod odd_widths;
mod pairs;
mod pattern;
mod shuffles;
mod zips;

use std::fmt;

use super::elementwise::Moves;
use super::load;
use super::tile::{Runs, Tile};
use super::workspace::Workspace;
use crate::cpu::runner::Runner;
use crate::cpu::tuning::MOST_LOADED_BYTES;
use crate::cpu::vector::{LANE_BYTES, Vector};
pub(in crate::cpu) use cursor::{Cursor, Pitched};
use job::TurnTile;
pub(in crate::cpu) use micro_tiles::turn_panel;
pub(super) use pattern::Pattern;
use shuffles::Shuffles;
pub(super) use shuffles::{FixedGroup, LaneGroup, Repeat};
pub(super) use zips::{Sides, Zips, rows_per_set};

/// A way to turn a tile.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Method {
    /// With this many of the tile's axes as its rows.
    Zips {
        row_axes: usize,
    },
    /// With this many lanes in a group.
    Shuffles {
        shared: usize,
    },
    Moves,
}

impl fmt::Display for Method {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Method::Zips { .. } => "zips",
            Method::Shuffles { .. } => "shuffles",
            Method::Moves => "moves",
        })
    }
}

/// How a tile is loaded into a buffer before its turn.
#[derive(Debug)]
pub(super) enum LoadMethod {
    /// The turn reads the source itself.
    None,
    /// These runs are [copied](super::load).
    Copy(Runs),
    /// Its gaps are [squeezed](super::squeeze) out, in this way.
    Squeeze(Method),
}

/// The cheapest way to turn a tile.
#[derive(Debug)]
pub(super) struct Choice {
    pub(super) method: Method,
    pub(super) load: LoadMethod,
    /// Roughly how many instructions a tile takes.
    pub(super) cost: usize,
}

impl Choice {
    /// For an array of this many tiles. Rows are crowded if more than `rows_per_set` share a set.
    pub(super) fn new(tile: &Tile, tiles: usize, lanes: usize, rows_per_set: usize) -> Choice {
        let runs = load::runs(tile, lanes);
        let fits = load::workspace_bytes(&runs) + tile.bytes() <= MOST_LOADED_BYTES;
        let load_cost = runs.count * (6 + 4 * runs.bytes.div_ceil(lanes * LANE_BYTES));

        let mut best = (Moves::cost(tile, lanes), Method::Moves, false);
        let mut consider = |cost: usize, method, loads: bool| {
            let cost = cost + usize::from(loads) * load_cost;
            if cost < best.0 && (fits || !loads) {
                best = (cost, method, loads);
            }
        };
        // Shuffles cannot beat large, whole micro-tiles, and are not even worked out then.
        let mut fills_lanes = false;
        for sides in Sides::all(tile, lanes) {
            let (size, is_crowded) = (sides.size(), fits && sides.rows_per_set() > rows_per_set);
            let method = Method::Zips { row_axes: sides.row_axes() };
            consider(sides.cost(lanes), method, size.reads_beyond(lanes) || is_crowded);
            fills_lanes |= size.rows.min(size.cols) >= size.side().max(8);
        }
        if let Some(pattern) = (!fills_lanes).then(|| Pattern::find(tile, lanes)).flatten() {
            let (shared, cost) = pattern.cost(tiles, lanes);
            consider(cost, Method::Shuffles { shared }, pattern.reads_beyond());
        }
        let (cost, method, loads) = best;
        Choice { method, load: if loads { LoadMethod::Copy(runs) } else { LoadMethod::None }, cost }
    }
}

/// A method with its tables.
#[expect(clippy::large_enum_variant, reason = "there is one for a call, which must not allocate")]
pub(super) enum Turn<'a> {
    Zips(Zips<'a>),
    Shuffles(Shuffles<'a>),
    Moves(Moves),
}

impl<'a> Turn<'a> {
    /// The method was chosen for this tile, or for the same one with its runs elsewhere.
    pub(super) fn new(
        method: Method,
        tile: &Tile,
        lanes: usize,
        workspace: &mut Workspace<'a>,
    ) -> Option<Self> {
        match method {
            Method::Zips { row_axes } => {
                Sides::new(tile, row_axes).tables(lanes, workspace).map(Turn::Zips)
            }
            Method::Shuffles { shared } => {
                Pattern::find(tile, lanes)?.tables(shared, lanes, workspace).map(Turn::Shuffles)
            }
            Method::Moves => Some(Turn::Moves(Moves::new(tile))),
        }
    }

    /// Turns the tile whose first element is at these addresses.
    ///
    /// # Safety
    ///
    /// As for [`TurnTile::turn`], and the tables were made for this level's lanes.
    #[inline(always)]
    pub(super) unsafe fn run(&self, level: impl Runner, src: *const u8, dst: *mut u8) {
        // SAFETY: these all have this function's conditions.
        unsafe {
            match self {
                Turn::Zips(zips) => zips.run(level, src, dst),
                Turn::Shuffles(shuffles) => shuffles.run(level, src, dst),
                Turn::Moves(moves) => moves.run(level, src, dst),
            }
        }
    }
}

impl TurnTile for &Moves {
    #[inline(always)]
    unsafe fn turn<V: Vector>(&self, src: *const u8, dst: *mut u8) {
        // SAFETY: the tile is readable and writable. Inlined here, it has this level's moves.
        unsafe { self.move_tile(src, dst) }
    }
}
