//! The C interface. `include/cornerturn.h` is generated from this crate, comments included, and
//! `cbindgen.toml` holds its introduction.
//!
//! Every function needs the same of its caller, which comments here call *the contract*: each
//! pointer is null, or points to as much as its description says; nothing else touches that memory
//! until the work is done; a plan has not been freed; and a stream is null, or alive and of the
//! primary context.

#![allow(non_camel_case_types, reason = "the names are C's")]
#![allow(clippy::missing_safety_doc, reason = "it is the same for all, and stands above")]

mod conversion;
mod descriptions;
mod host;
mod memory;
mod options;
mod rows;
mod run;
mod status;

// The header follows the order of the modules, and each of these refers to the calls before it.
mod cuda;
mod plan;

mod lists;

mod blas;
mod matcopy;

pub use blas::*;
pub use conversion::*;
pub use cuda::*;
pub use descriptions::*;
pub use host::*;
pub use lists::*;
pub use options::*;
pub use plan::*;
pub use status::*;

/// The version of the library, such as "0.1.0".
#[unsafe(no_mangle)]
pub extern "C" fn cornerturn_version() -> *const std::ffi::c_char {
    concat!(env!("CARGO_PKG_VERSION"), "\0").as_ptr().cast()
}
