//! What the dense and the packed staged kernels share: where their tiles lie, and how they store.
//!
//! Both load a tile in *bands*, each of as many source rows as make one 16-byte lane of every
//! destination row. They keep those lanes in a staging buffer. They then store a destination row at
//! a time, gathering one lane from each band. A row's share of a tile is its *window*.

mod store;
mod tiles;

pub(super) use store::StagedRow;
pub(super) use tiles::{Skews, StagedTile, Tiling, WindowFit};
