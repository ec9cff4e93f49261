//! Matrix transpose at the speed of a copy: any shape, any element width, bit for bit.
//!
//! ```
//! let src: Vec<f32> = (0..6).map(|x| x as f32).collect(); // 2 rows, 3 columns
//! let mut dst = vec![0.0; 6];
//! cornerturn::transpose(&src, &mut dst, 2, 3)?;
//! assert_eq!(dst, [0.0, 3.0, 1.0, 4.0, 2.0, 5.0]);
//! # Ok::<(), cornerturn::Error>(())
//! ```
//!
//! | To | Use |
//! |---|---|
//! | transpose one slice into another | [`transpose`] |
//! | get a new vector | [`transpose_to_vec`] |
//! | reorder the axes of an array | [`permute`] |
//! | mirror an array, or rotate a matrix by quarter turns | [`flip`], [`rot90`] |
//! | change the type, or scale and offset, in the same pass | [`transpose_as`], [`permute_as`], [`Conversion`] |
//! | transpose many arrays in one call | [`transpose_many`] |
//! | turn separate columns into rows, and back | [`interleave`], [`deinterleave`] |
//! | do without a second buffer | [`transpose_in_place`], [`permute_in_place`] |
//! | transpose elements of 1, 2 or 4 bits | [`transpose_packed`], [`transpose_packed_rows`] |
//! | do that to a square in place | [`transpose_packed_in_place`] |
//! | describe pitched or strided buffers, or a width known only at run time | [`Layout`] |
//! | repeat a transpose, or write to uninitialised memory or raw pointers | [`Plan`] |
//! | repeat one in place, or supply its scratch | [`InPlacePlan`] |
//! | limit the threads, or choose the instruction set | [`Options`] |
//! | run a [`Layout`] on an NVIDIA GPU | the `cornerturn-cuda` crate |
//!
//! Elements are any type without padding bytes ([`bytemuck::NoUninit`]). Unless they are converted,
//! they move as bytes, so every NaN payload survives. The kernels use AVX-512, AVX2 or NEON, chosen
//! at run time. Large matrices are shared among the threads of the current Rayon pool; small
//! ones never wake it, and allocate nothing. A child of `fork` gets a pool of its own.
//!
//! The `ndarray` feature adds a module of that name, for version 0.17 of that crate. The features
//! `half` and `num-complex` make the types of those crates, in versions 2 and 0.4, elements and
//! [numbers](Number). Those and [`bytemuck`]'s traits are all that this API has of other crates.

mod axis;
#[doc(hidden)]
pub mod backend;
mod buffers;
mod conversion;
mod cpu;
mod error;
mod form;
mod in_place;
mod layout;
mod level;
mod list_slices;
mod lists;
mod memory;
#[cfg(feature = "ndarray")]
pub mod ndarray;
mod number;
mod packed_slices;
mod packing;
mod side;
mod slices;

pub use conversion::{Conversion, Scaling};
pub use cpu::{InPlacePlan, Options, Plan};
pub use error::Error;
pub use layout::{Layout, Pitches, Strides};
pub use level::Level;
pub use list_slices::{deinterleave, interleave, transpose_many};
pub use number::{Number, NumberType};
pub use packed_slices::{transpose_packed, transpose_packed_in_place, transpose_packed_rows};
pub use packing::{BitOrder, Packing};
pub use side::Side;
pub use slices::{
    flip, permute, permute_as, permute_in_place, rot90, transpose, transpose_as,
    transpose_in_place, transpose_to_vec,
};
