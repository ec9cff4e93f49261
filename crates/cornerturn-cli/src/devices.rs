//! `cornerturn devices`, and finding the devices that other commands run on.

use std::io::Write;
use std::num::NonZeroUsize;

use anyhow::Result;
use cornerturn::Level;
use cornerturn::backend::available_threads;
use cornerturn_cuda::{Device as Gpu, Stream};
use cornerturn_io::Device;

/// An opened device.
pub(crate) enum Processor {
    Cpu,
    Gpu(Stream),
}

impl Processor {
    /// The device that was asked for, or else all that can be opened. Why one cannot goes to
    /// standard error.
    pub(crate) fn select(asked: Option<Device>) -> Result<Vec<Processor>> {
        let open = |gpu: Gpu| Ok(Processor::Gpu(Stream::new(gpu)?));
        match asked {
            Some(Device::Cuda(ordinal)) => Ok(vec![open(Gpu::open(ordinal)?)?]),
            Some(_) => Ok(vec![Processor::Cpu]),
            None => {
                let gpus = gpus().into_iter().filter_map(|(name, gpu)| {
                    gpu.inspect_err(|why| eprintln!("{name}: skipped: {why}")).ok()
                });
                [Ok(Processor::Cpu)].into_iter().chain(gpus.map(open)).collect()
            }
        }
    }
}

/// Reads `--threads`.
pub(crate) fn parse_threads(text: &str) -> Result<NonZeroUsize, &'static str> {
    text.parse().map_err(|_| "expected a whole number, 1 or more")
}

/// Each GPU by its name on the command line, or why there is none.
fn gpus() -> Vec<(String, Result<Gpu, cornerturn_cuda::Error>)> {
    match Gpu::count() {
        Ok(count @ 1..) => (0..count)
            .map(|ordinal| (Device::Cuda(ordinal).to_string(), Gpu::open(ordinal)))
            .collect(),
        _ => vec![("cuda".into(), Gpu::open(0))],
    }
}

pub(crate) fn run(out: &mut impl Write) -> Result<()> {
    writeln!(out, "{:8}{}, {} threads", "cpu", Level::detect(), available_threads())?;
    for (name, gpu) in gpus() {
        match gpu {
            Ok(gpu) => {
                let (major, minor) = gpu.compute_capability();
                let gibibytes = gpu.memory_bytes() as f64 / f64::from(1 << 30);
                let product = gpu.name();
                writeln!(
                    out,
                    "{name:8}{product}, compute capability {major}.{minor}, {gibibytes:.1} GiB"
                )?;
            }
            Err(why) => writeln!(out, "{name:8}unavailable: {why}")?,
        }
    }
    Ok(())
}
