//! Text tables: CSV, TSV and their like. Cells are moved as the bytes that they are.
//!
//! ```text
//! text --cut--> bands --turn--> panels --merge--> text lines
//!      serial        on workers  |  ^
//!                                v  |  when they exceed the budget
//!                           temporary file
//! ```
//!
//! | Step | Modules |
//! |---|---|
//! | The steps in order | [`transpose`](mod@transpose) |
//! | Finding cells, rows and text lines | [`scan`], [`text`] |
//! | How the table is written | [`dialect`], from [`sample`] and [`separator`] |
//! | Making other texts plain, and back | [`rewrite`], [`encoding`] |
//! | Counts, errors and notes | [`census`], [`advice`], [`doubts`], [`margins`] |
//! | Text to panels | [`workers`] drives [`cut`] and [`turn`]; [`panel`] is the result's form |
//! | Panels to text lines | [`store`] drives [`merge`] and [`writer`] |
//! | Sizes of buffers | [`budget`] |

mod advice;
mod budget;
mod census;
mod cut;
mod dialect;
mod doubts;
mod encoding;
mod margins;
mod merge;
mod panel;
mod rewrite;
mod sample;
mod scan;
mod separator;
mod store;
mod text;
mod transpose;
mod turn;
mod workers;
mod writer;

pub(crate) use transpose::{describe, recognises, transpose};
