//! `cornerturn bench`: what to time, and how it is reported.

mod measure;

use std::io::Write;
use std::num::NonZeroUsize;

use anyhow::{Context, Result, bail, ensure};
use cornerturn::conformance::Case;
use cornerturn::{BitOrder, Layout, Level, Options, Packing};
use cornerturn_io::{Device, Dtype, Shape};

use crate::devices::Processor;
use crate::memory;

/// Element types and shapes: aligned, ordinary and odd, of each common width.
type Table = &'static [(&'static str, usize, usize)];

const CPU_TABLE: Table = &[
    ("f32", 8192, 8192),
    ("f32", 7000, 6000),
    ("f32", 8191, 8193),
    ("f64", 4096, 4096),
    ("u8", 16384, 16384),
    ("u8", 2160, 3840),
    ("f32", 1024, 1024),
    ("f32", 256, 256),
    ("b1", 8192, 8192),
    ("b1", 32768, 32768),
    ("b1", 128, 16_777_216),
    ("b2", 50001, 40003),
    ("b4", 16384, 28672),
];

const GPU_TABLE: Table = &[
    ("f32", 8192, 8192),
    ("f32", 7000, 6000),
    ("f32", 32768, 32768),
    ("f64", 8192, 8192),
    ("f32", 8191, 8193),
    ("f16", 16384, 16384),
    ("f16", 50257, 4096),
    ("u8", 16384, 16384),
    ("u8", 16383, 16385),
    ("b1", 8192, 8192),
    ("b1", 65536, 65536),
    ("b1", 196_896, 196_896),
    ("b1", 128, 16_777_216),
    ("b1", 16_777_216, 128),
    ("b2", 50001, 40003),
    ("b4", 16384, 28672),
];

const QUICK_TABLE: Table =
    &[("f32", 7000, 6000), ("f16", 4095, 4097), ("u8", 2160, 3840), ("b1", 8192, 8192)];

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// cpu, cuda or cuda:N [default: every device found]
    #[arg(long)]
    device: Option<Device>,
    /// Fewer cases and fewer repeats
    #[arg(long)]
    quick: bool,
    /// Print a JSON array instead of a table
    #[arg(long)]
    json: bool,
    /// Time only this shape, such as 7000x6000
    #[arg(long, value_name = "RxC", value_parser = parse_sides)]
    shape: Option<(usize, usize)>,
    /// The element of --shape: u8 ... f64, bf16, a NumPy name, bytesN, or b1, b2 or b4
    #[arg(long, value_name = "TYPE", default_value = "f32", requires = "shape")]
    #[arg(value_parser = |name: &str| name.parse::<Dtype>().map(|_| name.to_owned()))]
    dtype: String,
    /// The most CPU threads, for the transpose and for the copy
    #[arg(long, value_name = "N", default_value = "1")]
    threads: NonZeroUsize,
    /// portable, neon, avx2 or avx512 [default: the best]
    #[arg(long, value_name = "LEVEL", value_parser = parse_level)]
    cpu_level: Option<Level>,
    #[command(flatten)]
    packing: crate::packing::Arguments,
}

fn parse_sides(text: &str) -> Result<(usize, usize), &'static str> {
    let sides =
        text.parse().ok().and_then(Shape::sides).filter(|&(rows, cols)| rows > 0 && cols > 0);
    sides.ok_or("expected ROWSxCOLS, both above 0, such as 7000x6000")
}

fn parse_level(name: &str) -> Result<Level, &'static str> {
    let level = Level::ALL.iter().copied().find(|level| level.name() == name);
    level.ok_or("expected portable, neon, avx2 or avx512")
}

/// A case's own constructors panic on a size that overflows, so the layout is tried first.
fn case(
    dtype: Dtype,
    rows: usize,
    cols: usize,
    packing: &crate::packing::Arguments,
) -> Result<Case> {
    Ok(match dtype {
        Dtype::Bytes(bytes) => {
            Layout::matrix(rows, cols, bytes).map(|_| Case::matrix(rows, cols, bytes))?
        }
        Dtype::Bits(bits) => {
            let order = packing.bit_order.unwrap_or(BitOrder::MsbFirst);
            let packing = Packing::new(bits, order, packing.word_bits.unwrap_or(8))?;
            Layout::packed(rows, cols, packing).map(|_| Case::packed(rows, cols, packing))?
        }
        _ => bail!("this type cannot be timed"),
    })
}

#[derive(serde::Serialize)]
struct Row<'a> {
    device: String,
    hardware: String,
    dtype: &'a str,
    rows: usize,
    cols: usize,
    plan: String,
    seconds: f64,
    copy_seconds: f64,
    /// Bytes read plus bytes written.
    gigabytes_per_second: f64,
    /// 100 is as fast as the copy.
    percent_of_copy: f64,
}

pub(crate) fn run(arguments: &Arguments, out: &mut impl Write) -> Result<()> {
    let processors = Processor::select(arguments.device)?;
    let level = arguments.cpu_level.unwrap_or_else(Level::detect);
    let options = Options::new().threads(arguments.threads.get()).level(level);
    let repeats = if arguments.quick { 5 } else { 21 };
    let asked = arguments.shape.map(|(rows, cols)| [(arguments.dtype.as_str(), rows, cols)]);

    let mut results = Vec::new();
    for processor in &processors {
        let (device, hardware, table, device_bytes) = match processor {
            Processor::Cpu => (Device::Cpu, level.name(), CPU_TABLE, usize::MAX),
            Processor::Gpu(stream) => {
                let gpu = stream.device();
                (Device::Cuda(gpu.ordinal()), gpu.name(), GPU_TABLE, gpu.free_memory_bytes()?)
            }
        };
        let table = if arguments.quick { QUICK_TABLE } else { table };
        if !arguments.json {
            writeln!(
                out,
                "{:30}{:>12}{:>10}{:>11}",
                format!("{device} {hardware}"),
                "time",
                "GB/s",
                "of a copy"
            )?;
        }
        for &(dtype, rows, cols) in asked.as_ref().map_or(table, |asked| &asked[..]) {
            let name = format!("{dtype} {rows}x{cols}");
            let case = case(dtype.parse()?, rows, cols, &arguments.packing)?;
            let bytes = case.layout().src_bytes().max(case.layout().dst_bytes());
            if bytes > memory::available_bytes().min(device_bytes) / 20 * 9 {
                let shortage =
                    format!("{name} does not fit twice in the memory of {device} or its host");
                ensure!(asked.is_none(), shortage);
                eprintln!("skipped: {shortage}");
                continue;
            }
            let moved_bytes = case.layout().src_bytes() + case.layout().dst_bytes();
            let timing = match processor {
                Processor::Cpu => measure::on_cpu(case, options, repeats),
                Processor::Gpu(stream) => measure::on_gpu(&case, stream, repeats),
            };
            let timing = timing.with_context(|| format!("{name} on {device}"))?;
            let row = Row {
                device: device.to_string(),
                hardware: hardware.into(),
                dtype,
                rows,
                cols,
                plan: timing.plan,
                seconds: timing.seconds,
                copy_seconds: timing.copy_seconds,
                gigabytes_per_second: 1e-9 * moved_bytes as f64 / timing.seconds,
                percent_of_copy: 100.0 * timing.copy_seconds / timing.seconds,
            };
            if !arguments.json {
                let (speed, percent) = (row.gigabytes_per_second, row.percent_of_copy);
                writeln!(
                    out,
                    "  {name:28}{:9.3} ms{speed:10.1}{percent:10.1}%",
                    1e3 * row.seconds
                )?;
            }
            results.push(row);
        }
    }
    if arguments.json {
        writeln!(out, "{}", serde_json::to_string_pretty(&results)?)?;
    }
    Ok(())
}
