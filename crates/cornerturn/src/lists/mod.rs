//! Calls on lists of arrays, described and validated once for every back end.
//!
//! A list of [`Entry`] is many transposes that have nothing in common. An [`Interleaving`] is one
//! transpose, whose rows on one side are separate arrays. Either is checked as a whole before a
//! byte moves.

mod apart;
mod entries;
mod interleaving;

pub use entries::{Entry, check_entries};
pub use interleaving::{Group, Interleaving, MadeUpArray, check_listed_lens};
