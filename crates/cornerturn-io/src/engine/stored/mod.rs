//! The plan for an array that other libraries store in chunks, as HDF5 and Zarr do. They read and
//! write it, from Python; this module only says what, and touches neither a file nor the system.
//!
//! A chunk is compressed as a whole, so it should be read once and written once, whole. Each slab
//! is therefore made of whole chunks. It is *filled* in the source's order, and *drained* by pieces
//! that are turned on their way out. If whole chunks of both sides fit in a slab, that is all.
//!
//! Otherwise a first pass has slabs of the source's chunks, and a second has slabs of the result's.
//! What two such slabs share is a *fragment*, which is one run of a temporary file.
//!
//! ```text
//!  first pass     temporary file                       second pass
//!  [ a b c ]      [ a d g ] [ b e h ] [ c f i ]        [ a ] [ b ] [ c ]
//!  [ d e f ]                                           [ d ] [ e ] [ f ]
//!  [ g h i ]      Each later slab is read in order.    [ g ] [ h ] [ i ]
//! ```
//!
//! All boxes here count along the source's axes, with the bytes of an element as one more axis.

mod allotment;
mod grid;
mod pass;
mod plan;
mod problem;
#[cfg(test)]
mod tests;
mod tuning;

pub use pass::{Place, Step, StoredPass};
pub use plan::StoredPlan;
pub use problem::{Store, StoredTranspose};
