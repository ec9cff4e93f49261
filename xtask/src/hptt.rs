//! HPTT, a peer of the survey, as a shared library that can be carried to another machine.
//!
//! The `hptt` crate only supplies the source. Its own build leaves out HPTT's AVX kernels, and its
//! functions plan on every call, so timing it would not be fair.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};

use crate::shell::{Run, cargo, target_dir};

/// Builds the library beside that of the engines. The survey can do without it.
pub(crate) fn build_or_skip() -> Option<PathBuf> {
    build().inspect_err(|error| eprintln!("skipped: HPTT could not be built: {error:#}")).ok()
}

fn build() -> Result<PathBuf> {
    let library = target_dir().join("release/libhptt_peer.so");
    let peer = Path::new("benchmarks/hptt_peer.cpp");
    if library.exists() && library.metadata()?.modified()? > peer.metadata()?.modified()? {
        return Ok(library);
    }
    fs::create_dir_all(target_dir().join("release"))?;
    let source = crate_directory()?.join("vendor/hptt");
    let mut compiler = Command::new("c++");
    compiler.args(["-O3", "-std=c++11", "-DNDEBUG", "-fopenmp", "-shared", "-fPIC", "-s", "-w"]);
    // Only the peer's two functions are exported. That leaves out HPTT's code for other types, which
    // would take minutes to optimise, and lets calls within it be as fast as in a static library.
    compiler.args(["-flto", "-Wl,--version-script=benchmarks/hptt_peer.map"]);
    if cfg!(target_arch = "x86_64") {
        // Its widest kernels are for AVX.
        compiler.args(["-march=x86-64-v3", "-DHPTT_ARCH_AVX"]);
    }
    let files = ["hptt", "plan", "transpose", "utils"].map(|name| format!("src/{name}.cpp"));
    compiler.arg("-I").arg(source.join("include")).args(files.map(|file| source.join(file)));
    compiler.arg(peer).arg("-o").arg(&library).run()?;
    Ok(library)
}

/// Where cargo has unpacked the crate.
fn crate_directory() -> Result<PathBuf> {
    let metadata: serde_json::Value =
        serde_json::from_str(&cargo("metadata --locked --format-version 1").read()?)?;
    let mut packages = metadata["packages"].as_array().into_iter().flatten();
    let hptt = packages.find(|package| package["name"] == "hptt");
    let manifest = hptt.and_then(|package| package["manifest_path"].as_str());
    Ok(Path::new(manifest.context("cargo does not list the hptt crate")?).with_file_name(""))
}
