//! The CPU back end.
//!
//! A [`Plan`] picks a `kernel` from `dense` or `packed`. `threads` cuts the work into parts and
//! shares them among workers, and a `runner` does each part with the vectors of one instruction set
//! from `arch`. An [`InPlacePlan`] uses the same kernels on tiles that it has copied out.
//!
//! Two kinds of proof keep most of this code safe. Code that is generic over a
//! [`Vector`](vector::Vector) runs only on a processor that has that instruction set, and a
//! [`Valid`](valid::Valid) matrix or tile points to memory that its thread may use.

mod arch;
mod buffered_run;
mod convert;
mod copier;
mod dense;
mod in_place;
mod kernel;
mod lists;
mod matrix;
mod odometer;
mod options;
mod packed;
mod plan;
mod run_store;
mod runner;
mod short_copy;
mod staging;
#[cfg(test)]
mod testing;
mod threads;
mod tuning;
mod valid;
mod vector;
mod writer;

pub use dense::{SMALL_BELOW_ELEMENTS, transpose_small};
pub use in_place::InPlacePlan;
pub use lists::{run_entries, run_interleaving};
pub use options::{Options, Tuning};
pub use plan::{Plan, run_listed};
pub use threads::{
    available_threads, start_pool, thread_limit, use_own_pool, with_signals_blocked,
};
