//! Times one call of `cornerturn::transpose` on tiny matrices, beside the `transpose` crate.
//!
//! Run it with `cargo run --release -p cornerturn-engines --example tiny`.

use std::hint::black_box;
use std::process::ExitCode;
use std::time::Instant;

const SIDES: [usize; 3] = [3, 4, 8];
/// How many times the peer's time a call may take.
const BAR: f64 = 1.5;
const CALLS: u32 = 100_000;
const ROUNDS: usize = 31;

/// Checks an engine, and times it. The compiler is told neither the side nor the data.
fn nanoseconds(side: usize, engine: impl Fn(&[f32], &mut [f32], usize, usize)) -> f64 {
    let src: Vec<f32> = (1..=side * side).map(|value| value as f32).collect();
    let mut dst = vec![0.0; src.len()];
    let start = Instant::now();
    for _ in 0..CALLS {
        engine(black_box(&src), black_box(&mut dst), black_box(side), black_box(side));
    }
    let elapsed = start.elapsed();
    assert!((0..src.len()).all(|at| dst[at] == src[at % side * side + at / side]), "wrong result");
    1e9 * elapsed.as_secs_f64() / f64::from(CALLS)
}

fn median(mut times: [f64; ROUNDS]) -> f64 {
    times.sort_by(f64::total_cmp);
    times[ROUNDS / 2]
}

fn main() -> ExitCode {
    println!("| Case | cornerturn (ns) | transpose (ns) | Ratio (bar {BAR}) |\n|---|---|---|---|");
    let mut met = true;
    for side in SIDES {
        let (mut ours, mut peers) = ([0.0; ROUNDS], [0.0; ROUNDS]);
        for round in 0..ROUNDS {
            ours[round] = nanoseconds(side, |src, dst, rows, cols| {
                cornerturn::transpose(src, dst, rows, cols).expect("the sizes agree");
            });
            peers[round] = nanoseconds(side, |src, dst, rows, cols| {
                transpose::transpose(src, dst, cols, rows)
            });
        }
        let (ours, peer) = (median(ours), median(peers));
        println!("| f32 {side}x{side} | {ours:.1} | {peer:.1} | {:.2} |", ours / peer);
        met &= ours <= BAR * peer;
    }
    if met { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}
