//! The formats. Each finds the arrays or the table in a file, and hands them to an engine.
//!
//! | Job | Module |
//! |---|---|
//! | What a format provides | [`handler`], and [`contents`] if it is a header and one array |
//! | Which format an input has | [`detect`], and [`foreign`] for those that are not read |
//! | Checking the options and the output's name against it, and calling it | [`route`] |
//!
//! The table of formats is in [`crate::format`], and [`registry`] finds a row's handler.

mod choose;
pub(crate) mod contents;
mod decoded;
pub(crate) mod detect;
mod foreign;
mod handler;
mod index_memory;
mod registry;
pub(crate) mod route;

mod bed;
mod netpbm;
mod npy;
mod npz;
mod png;
mod raw;
mod safetensors;
mod text;
