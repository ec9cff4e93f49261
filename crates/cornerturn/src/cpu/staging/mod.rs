//! What the dense and the packed staged kernels share: tiles and windows.
//!
//! Both fill a *stage* with 16-byte pieces of destination rows, one from each *strip* of the
//! source, and *drain* it a destination row at a time.

mod tiles;
mod window;

pub(super) use tiles::{Fit, Skews, Tile, Tiling};
pub(super) use window::StagedRow;
