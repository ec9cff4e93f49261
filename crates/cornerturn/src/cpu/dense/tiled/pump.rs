//! Keeping memory busy while a tile is transposed within the cache.
//!
//! For each line that a fill moves, the pump writes out a line of the tile before, and prefetches
//! one of the source rows to come.

use super::drain::Drain;
use super::lookahead::Lookahead;
use crate::cpu::runner::Runner;
use crate::cpu::tuning::BURST_BYTES;
use crate::cpu::vector::{Vector, VectorJob};

/// The stores and the prefetches that a fill keeps going.
#[derive(Default)]
pub(super) struct Pump<'a> {
    pub(super) drain: Drain<'a>,
    pub(super) lookahead: Lookahead<'a>,
    /// What the fill has moved since the pump last worked.
    owed_bytes: usize,
    /// The level that it works on. Inlined instead, the pump would be most of every fill's code.
    level: Option<&'a dyn PumpLevel>,
}

/// A [`Runner`], for the one job that fills call.
pub(super) trait PumpLevel {
    fn work(&self, pump: &mut Pump);
}

impl<R: Runner> PumpLevel for R {
    fn work(&self, pump: &mut Pump) {
        self.run(Work(pump));
    }
}

impl<'a> Pump<'a> {
    /// A pump that works on this level, once it is given a drain or a lookahead. The default pump
    /// has no level and does nothing, for fills that go straight to the destination.
    pub(super) fn on(level: &'a dyn PumpLevel) -> Self {
        Pump { level: Some(level), ..Pump::default() }
    }

    /// Keeps up with a fill that has moved this much more.
    #[inline(always)]
    pub(super) fn advance(&mut self, bytes: usize) {
        let Some(level) = self.level else { return };
        self.owed_bytes += bytes;
        if self.owed_bytes >= BURST_BYTES / 2 {
            level.work(self);
        }
    }

    /// Does all that is left to do.
    pub(super) fn finish(&mut self) {
        self.advance(isize::MAX as usize / 2);
    }
}

struct Work<'a, 'b>(&'a mut Pump<'b>);

impl VectorJob for Work<'_, '_> {
    #[inline(always)]
    fn run<V: Vector>(self) {
        let bytes = std::mem::take(&mut self.0.owed_bytes) as isize;
        self.0.lookahead.fetch::<V>(bytes);
        self.0.drain.write::<V>(bytes);
    }
}
