//! The chunks that hold no pixels, and what a transpose or a flip does to them.
//!
//! A writer may store an orientation in an [Exif profile](exif), in an [XMP packet](xmp), in a
//! [text] chunk or in several of these. Each is changed, so that viewers agree as they did before.

mod exif;
mod tags;
mod text;
mod treatment;
mod xmp;

pub(super) use treatment::reorient;
