//! Planning the box kernel, `kernels/boxes.cuh`, and the kernels in place that are built on it.
//!
//! [`space`] measures a box, [`extents`] searches for the one with the least [`cost`], [`shape`]
//! and [`banks`] describe it to the kernel, and [`grid`] covers the array with it.

mod banks;
mod cost;
mod extents;
mod grid;
mod shape;
mod space;

pub(super) use grid::{BoxGrid, plan};
pub(super) use space::BoxSpace;
