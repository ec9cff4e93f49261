//! `cornerturn bench`: what to time, and how it is reported.

mod cases;
mod measure;

use std::io::Write;
use std::num::NonZeroUsize;

use anyhow::{Context, Result, ensure};
use cornerturn::Level;
use cornerturn::backend::Permutation;
use cornerturn_device::{Device, Options};
use cornerturn_io::{Dtype, Error, Shape};

use crate::devices::{self, parse_threads};
use cases::Entry;
use measure::measure;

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
    /// Time only this shape, such as 7000x6000 or 64x56x56x256
    #[arg(long, value_name = "RxC", value_parser = parse_shape)]
    shape: Option<Shape>,
    /// The order of the result's axes, such as 0,3,1,2 [default: reversed]
    #[arg(long, value_name = "A,B,..", value_delimiter = ',', requires = "shape")]
    #[arg(allow_hyphen_values = true, action = clap::ArgAction::Set)]
    axes: Option<Vec<isize>>,
    /// Time transposes in place
    #[arg(long)]
    in_place: bool,
    /// The element of --shape: u8 ... f64, bf16, a NumPy name, bytesN, or b1, b2 or b4, which are MSB-first unless --bit-order says otherwise
    #[arg(long, value_name = "TYPE", default_value = "f32", requires = "shape")]
    #[arg(value_parser = |name: &str| name.parse::<Dtype>().map(|_| name.to_owned()))]
    dtype: String,
    /// The most CPU threads, for the transpose and for the copy
    #[arg(long, value_name = "N", default_value = "1", value_parser = parse_threads)]
    threads: NonZeroUsize,
    /// portable, neon, avx2 or avx512 [default: the best]
    #[arg(long, value_name = "LEVEL", value_parser = parse_level)]
    cpu_level: Option<Level>,
    #[command(flatten)]
    packing: crate::packing::Arguments,
}

impl Arguments {
    /// The axes of an [`Entry`] that has `rank` of them.
    fn axes_for(&self, rank: usize) -> Result<Vec<usize>, Error> {
        let Some(axes) = &self.axes else { return Ok(Vec::new()) };
        match Permutation::<Vec<usize>>::signed(Some(axes), rank) {
            Ok(axes) => Ok(axes.to_vec()),
            Err(why) => Err(Error::Usage(format!("--axes does not fit --shape: {why}"))),
        }
    }
}

fn parse_shape(text: &str) -> Result<Shape, &'static str> {
    let is_given = |shape: &Shape| shape.sides().is_some_and(|sides| !sides.contains(&0));
    text.parse()
        .ok()
        .filter(is_given)
        .ok_or("expected ROWSxCOLS or more sides, all above 0, such as 7000x6000")
}

fn parse_level(name: &str) -> Result<Level, &'static str> {
    let level = Level::ALL.iter().copied().find(|level| level.name() == name);
    level.ok_or("expected portable, neon, avx2 or avx512")
}

/// One result of `--json`. Scripts read these keys, so none may go or change its meaning.
#[derive(serde::Serialize)]
struct Row<'a> {
    device: String,
    hardware: String,
    dtype: &'a str,
    shape: &'a [usize],
    axes: Vec<usize>,
    in_place: bool,
    scratch_bytes: usize,
    plan: String,
    seconds: f64,
    copy_seconds: f64,
    /// Bytes read plus bytes written.
    gigabytes_per_second: f64,
    /// 100 is as fast as the copy.
    percent_of_copy: f64,
}

pub(crate) fn run(arguments: &Arguments, out: &mut impl Write) -> Result<()> {
    let level = arguments.cpu_level.unwrap_or_else(Level::detect);
    ensure!(level.is_supported(), cornerturn::Error::UnsupportedLevel { level });
    let options = Options { level: Some(level), ..Options::threads(arguments.threads.get()) };
    let repeats = if arguments.quick { 5 } else { 21 };
    let sides = arguments.shape.as_ref().and_then(Shape::sides);
    let axes = arguments.axes_for(sides.as_ref().map_or(0, Vec::len))?;
    let asked = sides.as_ref().map(|sides| [Entry(&arguments.dtype, sides, &axes)]);

    let mut results = Vec::new();
    for queue in &devices::select(arguments.device)? {
        let (device, hardware) = (queue.device(), queue.product().unwrap_or(level.name()));
        let device_bytes = queue.free_memory_bytes()?.unwrap_or(usize::MAX);
        let table = match (arguments.in_place, arguments.quick) {
            (false, false) if device == Device::Cpu => cases::CPU,
            (false, false) => cases::GPU,
            (false, true) => cases::QUICK,
            (true, false) => cases::IN_PLACE,
            (true, true) => &cases::IN_PLACE[..2],
        };
        if !arguments.json {
            writeln!(
                out,
                "{:34}{:>12}{:>10}{:>11}",
                format!("{device} {hardware}"),
                "time",
                "GB/s",
                "of a copy"
            )?;
        }
        for &name in asked.as_ref().map_or(table, |asked| &asked[..]) {
            let case = name.case(&arguments.packing)?;
            let bytes = case.layout().src_bytes().max(case.layout().dst_bytes());
            if bytes > cornerturn_io::internal::available_bytes().min(device_bytes) / 20 * 9 {
                let shortage =
                    format!("{name} does not fit twice in the memory of {device} or its host");
                ensure!(asked.is_none(), shortage);
                eprintln!("skipped: {shortage}");
                continue;
            }
            let moved_bytes = case.layout().src_bytes() + case.layout().dst_bytes();
            let timing = measure(queue, case, arguments.in_place, options, repeats)
                .with_context(|| format!("{name} on {device}"))?;
            let row = Row {
                device: device.to_string(),
                hardware: hardware.into(),
                dtype: name.0,
                shape: name.1,
                axes: name.axes(),
                in_place: arguments.in_place,
                scratch_bytes: timing.scratch_bytes,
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
                    "  {name:32}{:9.3} ms{speed:10.1}{percent:10.1}%",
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
