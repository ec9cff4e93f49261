//! What the ways to turn a tile have in common.

use crate::cpu::runner::Runner;
use crate::cpu::vector::{Vector, VectorJob};

/// One method's tables, for one width where that matters.
pub(super) trait TurnTile: Sized {
    /// # Safety
    ///
    /// The tile that the tables were made for is readable from `src`, and writable from `dst` on
    /// other bytes. If it was to be loaded, a lane is readable after each source run.
    unsafe fn turn<V: Vector>(&self, src: *const u8, dst: *mut u8);

    /// Does that with this level's vectors.
    ///
    /// # Safety
    ///
    /// As for [`TurnTile::turn`].
    #[inline(always)]
    unsafe fn run(self, level: impl Runner, src: *const u8, dst: *mut u8) {
        struct Job<T>(T, *const u8, *mut u8);
        impl<T: TurnTile> VectorJob for Job<T> {
            #[inline(always)]
            fn run<V: Vector>(self) {
                // SAFETY: only this function makes such a job, from its own arguments.
                unsafe { self.0.turn::<V>(self.1, self.2) }
            }
        }
        level.run(Job(self, src, dst));
    }
}
