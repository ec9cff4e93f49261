//! What cornerturn's other crates need from this one, and all that they may use beyond its public
//! API. It may change in any release.
//!
//! Hidden is not unsafe: whatever is passed to a safe item here, the worst outcome is a panic.

pub use crate::axis::{Axis, MAX_AXES};
pub use crate::buffers::{check_disjoint, check_scratch, check_sizes, matrix_of};
pub use crate::conversion::{ValueOrder, Values, works_in_f64};
pub use crate::cpu::{
    SMALL_BELOW_ELEMENTS, Tuning, available_threads, run_entries, run_interleaving, run_listed,
    start_pool, thread_limit, transpose_small, use_own_pool, with_signals_blocked,
};
pub use crate::form::Form;
pub use crate::layout::{Permutation, form, shortened, value_orders};
pub use crate::lists::{Entry, Group, Interleaving, MadeUpArray, check_entries, check_listed_lens};
pub use crate::memory::{ask_for_huge_pages, with_capacity};
pub use crate::number::{CONVERTIBLE, part_type};
pub use crate::packing::{big_endian, word_elements};

/// The steps and the limits of a transpose in place, which every back end shares.
pub mod in_place {
    pub use crate::in_place::{Limits, Rectangle, Step, Subarrays, most_scratch_bytes, plan_steps};
}
