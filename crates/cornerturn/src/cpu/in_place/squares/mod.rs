//! Squares: each tile swaps places with its mirror image, and both are transposed on the way.
//!
//! ```text
//!  D U .
//!  L . .      U and L are a pair. D, on the diagonal, is a pair by itself.
//!  . . .
//! ```
//!
//! No two pairs share a byte, so threads take them in any order. Small squares are taken `whole`.

mod cuts;
mod elementwise;
mod lines;
mod pair;
mod staged;
mod whole;

use super::address::SharedAddress;
use super::round_trip::RoundTrip;
use crate::cpu::runner::Supported;
use crate::cpu::threads::Team;
use crate::cpu::tuning;
use crate::cpu::valid::Valid;
use crate::form::Form;
use cuts::TileCuts;
use pair::{TilePair, matrix_at};

/// How a step's squares are done.
#[derive(Clone, Debug)]
pub(super) struct Squares {
    form: Form,
    /// Present if they are small enough to be taken whole.
    whole: Option<RoundTrip>,
    pub(super) threads: usize,
}

impl Squares {
    /// Plans a square form for one thread.
    pub(super) fn new(level: Supported, form: &Form) -> Squares {
        Squares { form: form.clone(), whole: whole::plan(level, form), threads: 1 }
    }

    /// The most that it asks of each worker's staging buffer.
    pub(super) fn staging_bytes(&self) -> usize {
        match &self.whole {
            Some(trip) => trip.staging_bytes(),
            None if elementwise::suits(&self.form) => 0,
            None => staged::staging_bytes(&self.form),
        }
    }

    /// # Safety
    ///
    /// The array holds the form's matrices, whose elements are initialised and the team's alone.
    pub(super) unsafe fn run(&self, level: Supported, team: &mut Team, array: SharedAddress) {
        let (form, threads) = (&self.form, team.staged_threads(self.threads, self.staging_bytes()));
        if let Some(trip) = &self.whole {
            // SAFETY: `new` planned the trip for this form, whose matrices are the team's.
            return unsafe { whole::transpose(form, trip, team, threads, array) };
        }

        // Every tile has an index, but those below the diagonal are skipped.
        let cuts = &TileCuts::new(form, array.0);
        let tiles = cuts.count * cuts.count;
        let pair_at = |index: usize| {
            let (down, across) = (index % tiles / cuts.count, index % cuts.count);
            let (rows, cols) = (cuts.range(down), cuts.range(across));
            let exists = down <= across && !rows.is_empty() && !cols.is_empty();
            exists.then(|| TilePair::new(form, matrix_at(form, array, index / tiles), rows, cols))
        };
        team.share(threads, form.matrices() * tiles, tuning::SQUARES_AT_ONCE, |seat, indices| {
            let mut pairs = indices.filter_map(pair_at).peekable();
            while let Some(pair) = pairs.next() {
                // SAFETY: the cuts keep the pair within its matrix, and only this thread claimed
                // it.
                let pair = &unsafe { Valid::new(pair) };
                if lines::suits(pair) {
                    lines::swap(level, pair, pairs.peek().unwrap_or(pair));
                } else if elementwise::suits(form) {
                    elementwise::swap(pair);
                } else {
                    staged::swap(level, pair, seat.staging);
                }
            }
        });
    }
}
