//! Any bytes as an `.npz` archive.

#![no_main]

use cornerturn_fuzz::{options, turns};
use cornerturn_io::Format;

libfuzzer_sys::fuzz_target!(|file: &[u8]| {
    turns("fuzz.npz", file, &options(Format::Npz));
});
