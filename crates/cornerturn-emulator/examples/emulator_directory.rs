//! Prints where the stand-in driver is, for tests that are not written in Rust.

fn main() {
    println!("{}", cornerturn_emulator::directory().display());
}
