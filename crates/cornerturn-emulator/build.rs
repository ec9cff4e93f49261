//! Compiles the kernels and the stand-in driver, as host C++, into a library named like the real
//! one.

use std::env;
use std::path::PathBuf;
use std::process::Command;

/// A link to cornerturn-cuda's, which `cargo package` follows.
const KERNELS: &str = "kernels";
const SOURCES: [&str; 5] = ["block", "driver", "kernels", "memory", "stream"];

fn main() {
    println!("cargo::rerun-if-changed=cpp");
    println!("cargo::rerun-if-changed={KERNELS}");
    println!("cargo::rerun-if-env-changed=CXX");

    let directory = PathBuf::from(env::var_os("OUT_DIR").expect("cargo sets OUT_DIR"));
    let compiler = env::var_os("CXX").unwrap_or_else(|| "c++".into());
    let status = Command::new(&compiler)
        .args(["-std=c++17", "-O2", "-shared", "-fPIC", "-Wall", "-Wextra", "-Wno-unknown-pragmas"])
        // Kernels access the same memory as different types, and a fortified longjmp refuses to
        // change stacks.
        .args(["-fno-strict-aliasing", "-U_FORTIFY_SOURCE"])
        // With this name loaded, a later `dlopen` of the driver finds it instead of a real one.
        .arg("-Wl,-soname,libcuda.so.1")
        .args(["-I", KERNELS])
        .args(SOURCES.map(|name| format!("cpp/{name}.cpp")))
        .arg("-o")
        .arg(directory.join("libcuda.so.1"))
        .status()
        .unwrap_or_else(|error| panic!("the tests need a C++ compiler, and {compiler:?}: {error}"));
    assert!(status.success(), "the kernels do not compile as host C++");
}
