//! Large rectangles, one after another: the order of the two passes, and the memory that they
//! share.

use super::bands::{self, STAGE_BYTES};
use super::chains;
use super::crew::{Address, Crew};
use crate::in_place::{Blocks, Direction, Limits, Pieces, Rectangle, Sizes};

/// How a step's matrices are done. The scratch holds the stages, the places and the marks.
#[derive(Clone, Debug)]
pub(super) struct Rectangles {
    pieces: Pieces,
    pub(super) sizes: Sizes,
    stages: usize,
}

impl Rectangles {
    /// For this many threads, and with no more scratch than `room_bytes`.
    pub(super) fn new(
        pieces: &Pieces,
        matrix: Rectangle,
        limits: &Limits,
        threads: usize,
        room_bytes: usize,
    ) -> Self {
        Rectangles {
            pieces: pieces.clone(),
            sizes: Sizes::fit(matrix, limits, room_bytes - threads * STAGE_BYTES, 1),
            stages: threads,
        }
    }

    pub(super) fn scratch_bytes(&self) -> usize {
        self.stages * STAGE_BYTES + self.sizes.scratch_bytes() + self.sizes.marks_bytes(1)
    }

    /// # Safety
    ///
    /// The array and the scratch are large enough, apart, and the crew's alone, and it has no more
    /// threads than were planned for.
    pub(super) unsafe fn run(&self, crew: &Crew, array: Address, scratch: Address) {
        let Rectangles { pieces, sizes, stages } = self;
        for index in 0..pieces.groups(1) {
            let (matrix, held) = (
                Address(array.at(pieces.group(1, index).0)),
                Address(scratch.at(stages * STAGE_BYTES)),
            );
            let places = &Places {
                blocks: Blocks::new(sizes, matrix.0.addr() as u64),
                block_bytes: sizes.block_bytes,
                matrix,
                held,
                stages: scratch,
                marks: Address(held.at(sizes.scratch_bytes())),
            };
            // SAFETY: the caller's promise.
            unsafe {
                if places.blocks.direction == Direction::ToSlots {
                    chains::permute(crew, places);
                    bands::transpose(crew, sizes, places);
                    continue;
                } else if sizes.has_bands() {
                    bands::transpose(crew, sizes, places);
                } else {
                    chains::park_cuts(crew, places);
                }
                chains::permute(crew, places);
            }
        }
    }
}

/// The memory of one matrix's transpose.
pub(super) struct Places {
    pub(super) blocks: Blocks,
    pub(super) block_bytes: usize,
    pub(super) matrix: Address,
    /// The places that are in the scratch.
    held: Address,
    stages: Address,
    /// A bit for each block.
    pub(super) marks: Address,
}

impl Places {
    pub(super) fn address(&self, place: usize) -> *mut u8 {
        match place.checked_sub(self.blocks.first_block) {
            None => self.held.at(place * self.block_bytes),
            Some(block) => self.matrix.at(self.blocks.head + block * self.block_bytes),
        }
    }

    /// A thread's [`STAGE_BYTES`].
    pub(super) fn stage(&self, thread: usize) -> *mut u8 {
        self.stages.at(thread * STAGE_BYTES)
    }
}
