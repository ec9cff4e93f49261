//! Text tables.

mod advice;
mod dialects;
mod engine;
mod options;
mod reference;
mod support;
