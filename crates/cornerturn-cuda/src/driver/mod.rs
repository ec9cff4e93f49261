//! The CUDA driver: its functions, and types that prove what those functions require.
//!
//! A [`Current`] proves that a context is current on this thread, and a [`CurrentStream`] also that
//! a stream of that context is alive. Their methods are therefore safe.

pub(crate) mod api;
mod context;
mod event;
mod stream;

pub(crate) use api::{Driver, Handle};
pub(crate) use context::{Context, Current};
pub(crate) use event::Event;
pub(crate) use stream::{CaptureId, CurrentStream};
