//! Development tasks. Each installs the Python packages that it needs under `target/`.

mod bundle;
mod kernels;
mod nvrtc;
mod python;
mod shell;

use std::process::ExitCode;

use anyhow::Result;
use clap::Parser;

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
    /// Run rustfmt, clippy, rustdoc, ruff and mypy.
    Lint,
    /// Rebuild the embedded PTX from the CUDA source.
    Kernels {
        /// Change nothing, and fail if the PTX is out of date.
        #[arg(long)]
        check: bool,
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
    std::env::set_current_dir(shell::root())?;
    match task {
        Task::Test { no_skips } => test(no_skips),
        Task::Lint => lint(),
        Task::Kernels { check } => kernels::build(check),
        Task::BenchCpu { arguments } => {
            bench(Python::with("bench")?, "benchmarks/cpu.py", arguments)
        }
        Task::BenchGpu { arguments } => bench(Python::system(), "benchmarks/gpu.py", arguments),
        Task::GpuBundle => bundle::gather(),
    }
}

fn test(no_skips: bool) -> Result<()> {
    let python = Python::with("test")?;
    cargo("test --locked --workspace --all-features").run()?;
    python
        .module("pytest")
        .args(no_skips.then_some("--no-skips"))
        .env("CORNERTURN", target_dir().join("debug/cornerturn"))
        .run()
}

fn lint() -> Result<()> {
    cargo("fmt --all --check").run()?;
    cargo("clippy --locked --workspace --all-features --all-targets -- --deny warnings").run()?;
    cargo("doc --locked --workspace --all-features --no-deps --document-private-items")
        .env("RUSTDOCFLAGS", "--deny warnings")
        .run()?;
    let python = Python::with("lint")?;
    python.module("ruff").arg("check").run()?;
    python.module("ruff").args(["format", "--check"]).run()?;
    python.module("mypy").run()
}

fn bench(python: Python, script: &str, arguments: Vec<String>) -> Result<()> {
    let [_, engines] = bundle::build_release()?;
    python.command().arg(script).arg("--engines").arg(engines).args(arguments).run()
}
