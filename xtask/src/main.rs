//! Development tasks. Each installs the Python packages that it needs under `target/`.

mod bundle;
mod c_library;
mod hptt;
mod kernels;
mod nvrtc;
mod python;
mod shell;

use std::process::{Command, ExitCode};
use std::{env, fs};

use anyhow::Result;
use clap::Parser;

use c_library::Directories;
use python::Python;
use shell::{Run, cargo, target_dir};

#[derive(Parser)]
#[command(bin_name = "cargo xtask", about)]
enum Task {
    /// Run every test. No GPU is needed.
    Test {
        /// Fail, instead of skipping, a test that needs a missing tool.
        #[arg(long)]
        no_skips: bool,
    },
    /// Run the portable CPU kernels under Valgrind, in buffers with no byte to spare.
    Memcheck,
    /// Run rustfmt, clippy, rustdoc, ruff and mypy, and check that cornerturn.h is up to date.
    Lint,
    /// Rebuild the embedded PTX from the CUDA source.
    Kernels {
        /// Change nothing, and fail if the PTX is out of date.
        #[arg(long)]
        check: bool,
    },
    /// Regenerate cornerturn.h from the C interface's source.
    Header {
        /// Change nothing, and fail if the header is out of date.
        #[arg(long)]
        check: bool,
    },
    /// Build the C library, and install it with its header and its files for pkg-config and CMake.
    InstallC {
        #[command(flatten)]
        directories: Directories,
        /// Leave the GPU kernels out. Every CUDA call then returns CORNERTURN_NO_DEVICE.
        #[arg(long)]
        cpu_only: bool,
    },
    /// Time the CPU kernels beside their peers.
    BenchCpu {
        /// Arguments for benchmarks/cpu.py.
        #[arg(allow_hyphen_values = true)]
        arguments: Vec<String>,
    },
    /// Time the GPU kernels beside their peers, with the PyTorch and nvcc on this machine.
    BenchGpu {
        /// Arguments for benchmarks/gpu.py.
        #[arg(allow_hyphen_values = true)]
        arguments: Vec<String>,
    },
    /// Time families of random cases on the CPU, or with --gpu on a GPU.
    Survey {
        /// Arguments for benchmarks/survey.py.
        #[arg(allow_hyphen_values = true)]
        arguments: Vec<String>,
    },
    /// Gather in gpu-bundle/ what a GPU machine without Rust or a network needs.
    GpuBundle,
}

fn main() -> ExitCode {
    match run(Task::parse()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("xtask: {error:#}");
            ExitCode::FAILURE
        }
    }
}

fn run(task: Task) -> Result<()> {
    env::set_current_dir(shell::root())?;
    match task {
        Task::Test { no_skips } => test(no_skips),
        Task::Memcheck => memcheck(),
        Task::Lint => lint(),
        Task::Kernels { check } => kernels::build(check),
        Task::Header { check } => c_library::header(check),
        Task::InstallC { directories, cpu_only } => {
            c_library::build_and_install(&directories, cpu_only)
        }
        Task::BenchCpu { arguments } => {
            bench(Python::with("bench")?, "benchmarks/cpu.py", arguments)
        }
        Task::BenchGpu { arguments } => bench(Python::system(), "benchmarks/gpu.py", arguments),
        Task::Survey { arguments } => survey(arguments),
        Task::GpuBundle => bundle::gather(),
    }
}

/// The packages and features that are tested. Tasks that name the same ones share one build.
const TESTED: &str =
    "--locked --workspace --exclude xtask --exclude cornerturn-engines --all-features";

fn test(no_skips: bool) -> Result<()> {
    Python::with("files")?;
    Python::with("stored")?;
    let python = Python::with("test")?;
    // With the tests in the same build, both commands get the same features, and share all of it.
    cargo(&format!("build {TESTED} --lib --bins --examples --tests")).run()?;
    cargo(&format!("test {TESTED}")).run()?;

    let (built, staged) = (target_dir().join("debug"), target_dir().join("staged"));
    Directories::under(&staged).install(&built)?;
    python::stage_package(&built, &staged)?;
    let inherited = env::var_os("PYTHONPATH");
    let others = inherited.iter().flat_map(env::split_paths);
    python
        .module("pytest")
        .args(no_skips.then_some("--no-skips"))
        .env("PYTHONPATH", env::join_paths([staged.clone()].into_iter().chain(others))?)
        .env("CORNERTURN", built.join("cornerturn"))
        .env("CORNERTURN_PREFIX", staged)
        .env("EMULATOR", Command::new(built.join("examples/emulator_directory")).read()?)
        .run()
}

fn memcheck() -> Result<()> {
    // Left to itself, Valgrind forgives a vector load that only ends outside its buffer.
    let valgrind = "valgrind --quiet --error-exitcode=1 --partial-loads-ok=no --redzone-size=128";
    cargo(&format!("test {TESTED} --test memcheck"))
        .args(["--config", &format!("target.'cfg(all())'.runner = '{valgrind}'")])
        .run()
}

fn lint() -> Result<()> {
    cargo("fmt --all --check").run()?;
    cargo("clippy --locked --workspace --all-features --all-targets -- --deny warnings")
        // Nothing is run, so this only saves compiling the emulator's C++ again.
        .env("CXX", "true")
        .run()?;
    let cpu_only = "--package cornerturn-cli --package cornerturn-capi --no-default-features";
    cargo(&format!("clippy --locked {cpu_only} -- --deny warnings")).run()?;
    cargo("doc --locked --workspace --all-features --no-deps --document-private-items")
        .env("RUSTDOCFLAGS", "--deny warnings")
        .run()?;
    lint_fuzz_targets()?;
    c_library::header(true)?;
    let python = Python::with("lint")?;
    python.module("ruff").arg("check").run()?;
    python.module("ruff").args(["format", "--check"]).run()?;
    python.module("mypy").run()
}

/// They are a workspace of their own, so that no other build needs libFuzzer.
fn lint_fuzz_targets() -> Result<()> {
    fs::copy("Cargo.lock", "fuzz/.project/Cargo.lock")?;
    cargo("fmt --check --manifest-path fuzz/.project/Cargo.toml").run()?;
    cargo("clippy --manifest-path fuzz/.project/Cargo.toml -- --deny warnings")
        .env("CARGO_TARGET_DIR", target_dir())
        // Nothing is linked, so this only saves compiling it.
        .env("CUSTOM_LIBFUZZER_PATH", "./libunused.a")
        .run()
}

fn survey(arguments: Vec<String>) -> Result<()> {
    let python = if arguments.iter().any(|argument| argument == "--gpu") {
        Python::system()
    } else {
        hptt::build_or_skip();
        Python::with("bench")?
    };
    bench(python, "benchmarks/survey.py", arguments)
}

fn bench(python: Python, script: &str, arguments: Vec<String>) -> Result<()> {
    let [_, engines] = bundle::build_release()?;
    python.command().arg(script).arg("--engines").arg(engines).args(arguments).run()
}
