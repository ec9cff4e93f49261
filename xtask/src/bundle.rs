//! The bundle for a machine that has a GPU but no Rust and no network.

use std::env::consts::{DLL_PREFIX, DLL_SUFFIX};
use std::fs;
use std::path::{self, Path, PathBuf};

use anyhow::{Context, Result};

use crate::c_library::Directories;
use crate::python::Python;
use crate::shell::{Run, cargo, copy_tree, target_dir};
use crate::{hptt, kernels};

const BUNDLE: &str = "gpu-bundle";

/// Builds the binary and the C library, and the library through which the benchmarks call Rust.
pub(crate) fn build_release() -> Result<[PathBuf; 2]> {
    cargo("build --locked --release -p cornerturn-cli -p cornerturn-capi -p cornerturn-engines")
        .run()?;
    let release = target_dir().join("release");
    Ok([release.join("cornerturn"), release.join(format!("{DLL_PREFIX}engines{DLL_SUFFIX}"))])
}

pub(crate) fn gather() -> Result<()> {
    let bundle = Path::new(BUNDLE);
    if bundle.exists() {
        fs::remove_dir_all(bundle)?;
    }
    // Sources keep their places, so that their relative includes and imports still work.
    for directory in ["benchmarks", "examples", "tests", kernels::SOURCES] {
        copy_tree(Path::new(directory), &bundle.join(directory))?;
    }
    let loose = ["xtask/bundle/run.sh", "pyproject.toml"].map(PathBuf::from);
    for file in build_release()?.into_iter().chain(hptt::build_or_skip()).chain(loose) {
        let name = file.file_name().expect("a file has a name");
        fs::copy(&file, bundle.join(name))
            .with_context(|| format!("cannot copy {}", file.display()))?;
    }
    fs::copy(build_driver_tests()?, bundle.join("driver-tests"))?;
    let prefix = path::absolute(bundle.join("prefix"))?;
    Directories::under(&prefix).install(&target_dir().join("release"))?;
    // It is as large as all the rest, and no test on a GPU links it.
    fs::remove_file(prefix.join("lib/libcornerturn.a"))?;
    build_wheel(bundle)?;
    eprintln!("Copy {BUNDLE}/ to the GPU machine, and run {BUNDLE}/run.sh there.");
    Ok(())
}

/// Builds the CUDA crate's tests that can also run on a real driver, and returns their program.
fn build_driver_tests() -> Result<PathBuf> {
    let build =
        "rustc --locked -p cornerturn-cuda --test driver --message-format=json-render-diagnostics";
    let messages = cargo(build).args(["--", "-Cstrip=symbols"]).read()?;
    let program = messages.lines().rev().find_map(|line| {
        let message: serde_json::Value = serde_json::from_str(line).ok()?;
        message["executable"].as_str().map(PathBuf::from)
    });
    program.context("cargo built no test program")
}

/// Builds the Python package's wheel in `directory`.
fn build_wheel(directory: &Path) -> Result<()> {
    Python::with("wheel")?
        .module("maturin")
        .args(["build", "--locked", "--release", "--out"])
        .arg(directory)
        .run()
}
