//! How the crate gets on with the driver's streams, graphs and virtual memory.
//!
//! These run on the emulator, which fails any use of a buffer that is not ordered. With
//! `CORNERTURN_TEST_ON_GPU` set they run on the real driver, where a stream is held back for a
//! while so that a missing order gives a wrong result. The GPU bundle does that.

mod graphs;
mod kernel_loading;
mod mappings;
mod raw;
mod streams;
mod work;
