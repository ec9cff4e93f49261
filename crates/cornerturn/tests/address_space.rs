//! Transposes in a process whose address space is nearly used up, as under `ulimit -v`. Threads and
//! the C library feel such a limit too, which no allocator of a test can imitate.
//!
//! Each limit is tried in a new process, which has no threads and no buffers yet. This test
//! has its own `main`, because the harness would run it on a thread for which the C library has
//! already mapped 64 MiB.

use std::env;
use std::process::Command;

use cornerturn::{Error, transpose, transpose_in_place};
use cornerturn_conformance::report_skip;

/// Tells a child its pool, its shape, and how many more bytes it may map.
const TRIAL: &str = "CORNERTURN_TEST_TRIAL";

/// Runs `work` while this process can map only `spare_bytes` more.
#[cfg(target_os = "linux")]
fn with_spare_address_space<T>(spare_bytes: usize, work: impl FnOnce() -> T) -> T {
    let status = std::fs::read_to_string("/proc/self/status").unwrap();
    let size = status.lines().find_map(|line| line.strip_prefix("VmSize:")).unwrap();
    let mapped_bytes = size.trim_end_matches("kB").trim().parse::<usize>().unwrap() << 10;
    let mut before = libc::rlimit { rlim_cur: 0, rlim_max: 0 };
    // SAFETY: the pointer is to a local value of the type that the call writes.
    assert_eq!(unsafe { libc::getrlimit(libc::RLIMIT_AS, &mut before) }, 0);
    // SAFETY: the pointer is to a live value of the type that the call reads.
    let set =
        |limit: &libc::rlimit| assert_eq!(unsafe { libc::setrlimit(libc::RLIMIT_AS, limit) }, 0);
    set(&libc::rlimit { rlim_cur: (mapped_bytes + spare_bytes) as _, ..before });
    let result = work();
    set(&before);
    result
}

#[cfg(not(target_os = "linux"))]
fn with_spare_address_space<T>(_spare_bytes: usize, _work: impl FnOnce() -> T) -> T {
    unreachable!("the test is skipped")
}

fn trial(has_own_pool: bool, rows: usize, cols: usize, spare_bytes: usize) {
    if has_own_pool {
        cornerturn::backend::use_own_pool();
    }
    let source: Vec<u16> = (0..rows * cols).map(|index| (index % 65_521) as u16).collect();
    let (mut in_place, mut copy) = (source.clone(), vec![0; source.len()]);
    let outcome = with_spare_address_space(spare_bytes, || {
        let outcome = transpose_in_place(&mut in_place, rows, cols);
        transpose(&source, &mut copy, rows, cols).map(|()| outcome)
    });
    for (col, turned) in copy.chunks(rows).enumerate() {
        assert!(turned.iter().eq(source[col..].iter().step_by(cols)), "column {col} is wrong");
    }
    match outcome.expect("a transpose into another buffer needs no memory") {
        Ok(()) => assert!(in_place == copy, "the result is wrong"),
        Err(Error::OutOfMemory { .. }) => {
            assert!(in_place == source, "a call that failed changed the array");
            println!("refused");
        }
        Err(other) => panic!("{other}"),
    }
    // The threads that could not be had are not lost for good.
    assert_eq!(cornerturn::backend::available_threads(), 2);
}

/// Whether a new process refuses the transpose in place. It must do nothing worse.
fn is_refused(has_own_pool: bool, [rows, cols]: [usize; 2], spare_bytes: usize) -> bool {
    let trial = format!("{} {rows} {cols} {spare_bytes}", u8::from(has_own_pool));
    let output = Command::new(env::current_exe().unwrap())
        .envs([(TRIAL, &*trial), ("RAYON_NUM_THREADS", "2")])
        .output()
        .unwrap();
    let said = String::from_utf8_lossy(&output.stdout) + String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success(), "{trial}: {said}");
    said.contains("refused")
}

/// Under any limit, the array is either transposed or as it was.
fn main() {
    if !cfg!(target_os = "linux") {
        return report_skip("limits on the address space: they are tried only on Linux");
    }
    if let Ok(text) = env::var(TRIAL) {
        let numbers: Vec<usize> = text.split(' ').map(|number| number.parse().unwrap()).collect();
        return trial(numbers[0] == 1, numbers[1], numbers[2], numbers[3]);
    }
    // A thread's stack is 2 MiB, so the tightest limits are a few pages above multiples of that.
    let just_above = |base: usize| (0..48 << 10).step_by(8 << 10).map(move |more| base + more);
    let coarse = (0..=12 << 20).step_by(768 << 10);
    let limits = coarse.chain([2 << 20, 4 << 20].into_iter().flat_map(just_above));
    for has_own_pool in [false, true] {
        assert!(!is_refused(has_own_pool, [3500, 3500], 2 << 20));
        for spare_bytes in limits.clone() {
            assert!(!is_refused(has_own_pool, [1301, 1301], spare_bytes));
            let refused = is_refused(has_own_pool, [1701, 1301], spare_bytes);
            assert!(refused || spare_bytes >= 1 << 20, "the limit of {spare_bytes} had no effect");
            assert!(!refused || spare_bytes < 12 << 20, "{spare_bytes} bytes should be enough");
        }
    }
}
