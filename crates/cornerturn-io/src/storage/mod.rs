//! Where bytes are kept. Formats and engines see only an [`input`] that is read by position, an
//! [`output`] that appears whole or not at all, and a [`spool`] for what does not fit in memory.
//! Pipes and gzip are dealt with below those three.

pub(crate) mod batch;
pub(crate) mod buffer;
pub(crate) mod deflate;
pub(crate) mod disk;
pub(crate) mod fragments;
mod gzip;
pub(crate) mod input;
pub(crate) mod os;
pub(crate) mod output;
mod pipe;
pub(crate) mod source;
pub(crate) mod spool;
pub(crate) mod staging;
