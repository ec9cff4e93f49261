//! One pass of a plan: its blocks and pieces, and the runs of bytes that they make.

use std::fmt;

use cornerturn::Side::{self, Destination, Source};

use super::block::Block;
use super::grid::Grid;
use crate::size::ByteSize;

/// One reading and writing of the whole array.
#[derive(Clone, Debug)]
pub(super) struct Pass {
    pub(super) grid: Grid,
    /// The source is stored as one tile of these extents after another. A user's file is one tile.
    pub(super) tile: Vec<usize>,
    /// The extents of what is assembled in memory and then written.
    pub(super) block: Vec<usize>,
    /// The extents of what a worker reads and then transposes into the block.
    pub(super) piece: Vec<usize>,
    pub(super) workers: usize,
    pub(super) on_gpu: bool,
}

impl Pass {
    fn run_bytes(&self, side: Side, inner: &[usize], outer: &[usize]) -> usize {
        self.grid.runs(side, &Block::whole(inner), &Block::whole(outer)).bytes
    }

    pub(super) fn read_run_bytes(&self) -> usize {
        self.run_bytes(Source, &self.piece, &self.tile)
    }

    /// The length of a piece's runs within its block.
    pub(super) fn placed_run_bytes(&self) -> usize {
        self.run_bytes(Destination, &self.piece, &self.block)
    }

    pub(super) fn write_run_bytes(&self) -> usize {
        self.run_bytes(Destination, &self.block, &self.grid.lens)
    }

    pub(super) fn block_bytes(&self) -> usize {
        self.grid.bytes(Destination, &self.block)
    }

    pub(super) fn piece_bytes(&self) -> usize {
        self.grid.bytes(Source, &self.piece)
    }

    /// Whether its blocks follow one another in the destination.
    pub(super) fn is_sequential(&self) -> bool {
        self.write_run_bytes() == self.block_bytes()
    }

    pub(super) fn blocks(&self) -> usize {
        Block::whole(&self.grid.lens).count(&self.block)
    }

    /// Blocks are numbered in the order in which they start in the destination.
    pub(super) fn block(&self, index: usize) -> Block {
        Block::whole(&self.grid.lens).cut(&self.block, self.grid.order(Destination), index)
    }

    pub(super) fn describe(
        &self,
        f: &mut fmt::Formatter<'_>,
        write_run_bytes: usize,
    ) -> fmt::Result {
        let [block, read, write] = [self.block_bytes(), self.read_run_bytes(), write_run_bytes]
            .map(|bytes| ByteSize(bytes as u64));
        let (count, plural) = (self.blocks(), if self.blocks() == 1 { "" } else { "s" });
        write!(
            f,
            "{count} block{plural} of {block}, read in runs of {read} and written in runs of {write}"
        )
    }
}
