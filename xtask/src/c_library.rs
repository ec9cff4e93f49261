//! The C library: generating its header, and installing it.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::{self, Component, Path, PathBuf};

use anyhow::{Context, Result, ensure};

use crate::shell::{Run, cargo, target_dir};

const CRATE: &str = "crates/cornerturn-capi";
const HEADER: &str = "include/cornerturn.h";
const DEFAULT_LIBDIR: &str = "lib";
/// As the crate's build script sets it.
const SONAME: &str = "libcornerturn.so.0";
/// What Rust's standard library needs, in a program that links statically.
const SYSTEM_LIBRARIES: &str = "-lpthread -ldl -lm -lrt -lutil";

/// Brings the header up to date or, with `check`, fails if it is not.
pub(crate) fn header(check: bool) -> Result<()> {
    let root = Path::new(CRATE);
    let mut config =
        cbindgen::Config::from_file(root.join("cbindgen.toml")).map_err(anyhow::Error::msg)?;
    config.after_includes = config.after_includes.as_deref().map(with_version);
    let mut text = Vec::new();
    let builder = cbindgen::Builder::new().with_config(config).with_src(root.join("src/lib.rs"));
    builder.generate()?.write(&mut text);

    let path = root.join(HEADER);
    if fs::read(&path).ok().as_ref() != Some(&text) {
        ensure!(!check, "{} is out of date: run `cargo xtask header`", path.display());
        fs::write(path, text)?;
    }
    Ok(())
}

fn with_version(template: &str) -> String {
    template
        .replace("@VERSION@", env!("CARGO_PKG_VERSION"))
        .replace("@VERSION_MAJOR@", env!("CARGO_PKG_VERSION_MAJOR"))
        .replace("@VERSION_MINOR@", env!("CARGO_PKG_VERSION_MINOR"))
        .replace("@VERSION_PATCH@", env!("CARGO_PKG_VERSION_PATCH"))
}

/// Where the library is installed.
#[derive(clap::Args)]
pub(crate) struct Directories {
    /// The directory that is to hold include/ and the libraries' directory.
    #[arg(long, default_value = "/usr/local", value_parser = absolute)]
    prefix: PathBuf,
    /// The libraries' directory, such as lib64: absolute, or relative to the prefix.
    #[arg(long, default_value = DEFAULT_LIBDIR, value_parser = without_parents)]
    libdir: PathBuf,
    /// For packagers: put the files under this directory instead of the root.
    #[arg(long, value_parser = absolute)]
    destdir: Option<PathBuf>,
}

/// Tasks run in the root of the repository, and not where the user is.
fn absolute(path: &str) -> std::io::Result<PathBuf> {
    path::absolute(path)
}

/// The way back to the prefix is found by counting the path's parts.
fn without_parents(path: &str) -> Result<PathBuf> {
    let parts = Path::new(path).components().filter(|part| *part != Component::CurDir);
    ensure!(parts.clone().all(|part| part != Component::ParentDir), "write it without `..`");
    Ok(parts.collect())
}

impl Directories {
    /// The usual ones under an absolute `prefix`.
    pub(crate) fn under(prefix: &Path) -> Directories {
        Directories { prefix: prefix.into(), libdir: DEFAULT_LIBDIR.into(), destdir: None }
    }

    /// Installs the libraries that are in `built`, with the header and the files that describe them.
    pub(crate) fn install(&self, built: &Path) -> Result<()> {
        let libdir = self.prefix.join(&self.libdir);
        let copy = |from: PathBuf, to: PathBuf| self.put(&to, |to| fs::copy(from, to).map(drop));
        copy(Path::new(CRATE).join(HEADER), self.prefix.join(HEADER))?;
        copy(built.join("libcornerturn_capi.a"), libdir.join("libcornerturn.a"))?;
        copy(built.join("libcornerturn_capi.so"), libdir.join(SONAME))?;
        self.put(&libdir.join("libcornerturn.so"), |path| symlink(SONAME, path))?;

        for (directory, name) in [
            ("pkgconfig", "cornerturn.pc"),
            ("cmake/cornerturn", "cornerturnConfig.cmake"),
            ("cmake/cornerturn", "cornerturnConfigVersion.cmake"),
        ] {
            let text = self.fill(&fs::read_to_string(format!("{CRATE}/templates/{name}.in"))?);
            self.put(&libdir.join(directory).join(name), |path| fs::write(path, text))?;
        }
        Ok(())
    }

    /// Makes the file that is to be used at the absolute `path`.
    fn put(&self, path: &Path, make: impl FnOnce(&Path) -> std::io::Result<()>) -> Result<()> {
        let path = self.destdir.as_deref().unwrap_or("/".as_ref()).join(path.strip_prefix("/")?);
        // Writing over a library would crash the programs that have it mapped.
        _ = fs::remove_file(&path);
        fs::create_dir_all(path.parent().expect("it is in a directory"))
            .and_then(|()| make(&path))
            .with_context(|| format!("cannot install {}", path.display()))
    }

    /// Paths within the prefix are written relative to it, so that it can be moved.
    fn fill(&self, template: &str) -> String {
        let libdir = self.prefix.join(&self.libdir);
        let (libdir, prefix_from_libdir) = match libdir.strip_prefix(&self.prefix) {
            Ok(within) => {
                (Path::new("${prefix}").join(within), within.iter().map(|_| "..").collect())
            }
            Err(_) => (libdir, self.prefix.clone()),
        };
        let for_pkg_config = |path: &Path| path.to_string_lossy().replace(' ', "\\ ");
        with_version(template)
            .replace("@PREFIX@", &for_pkg_config(&self.prefix))
            .replace("@LIBDIR@", &for_pkg_config(&libdir))
            .replace("@INCLUDE_FROM_LIBDIR@", &prefix_from_libdir.join("include").to_string_lossy())
            .replace("@POINTER_BYTES@", &size_of::<usize>().to_string())
            .replace("@SONAME@", SONAME)
            .replace("@SYSTEM_LIBRARIES@", SYSTEM_LIBRARIES)
    }
}

/// Builds the libraries, and installs them.
pub(crate) fn build_and_install(directories: &Directories, cpu_only: bool) -> Result<()> {
    cargo("build --locked --release -p cornerturn-capi")
        .args(cpu_only.then_some("--no-default-features"))
        .run()?;
    directories.install(&target_dir().join("release"))
}
