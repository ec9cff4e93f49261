//! The bundle for a machine that has a GPU but no Rust and no network.

use std::env::consts::{DLL_PREFIX, DLL_SUFFIX};
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use crate::kernels;
use crate::shell::{Run, cargo, target_dir};

const BUNDLE: &str = "gpu-bundle";

/// Builds the binary, and the library through which the benchmarks call Rust.
pub(crate) fn build_release() -> Result<[PathBuf; 2]> {
    cargo("build --locked --release -p cornerturn-cli -p cornerturn-engines").run()?;
    let release = target_dir().join("release");
    Ok([release.join("cornerturn"), release.join(format!("{DLL_PREFIX}engines{DLL_SUFFIX}"))])
}

pub(crate) fn gather() -> Result<()> {
    let built = build_release()?;

    let bundle = Path::new(BUNDLE);
    if bundle.exists() {
        fs::remove_dir_all(bundle)?;
    }
    for file in built.iter().map(PathBuf::as_path).chain([Path::new("xtask/bundle/run.sh")]) {
        copy_into(file, bundle)?;
    }
    // Sources keep their places, so that their relative includes and imports still work.
    for directory in ["benchmarks", "examples", "tests/gpu", kernels::SOURCES] {
        for entry in fs::read_dir(directory)? {
            let file = entry?.path();
            if file.is_file() {
                copy_into(&file, &bundle.join(directory))?;
            }
        }
    }
    eprintln!("Copy {BUNDLE}/ to the GPU machine, and run {BUNDLE}/run.sh there.");
    Ok(())
}

fn copy_into(file: &Path, directory: &Path) -> Result<()> {
    fs::create_dir_all(directory)?;
    let name = file.file_name().expect("a file has a name");
    fs::copy(file, directory.join(name))
        .with_context(|| format!("cannot copy {}", file.display()))?;
    Ok(())
}
