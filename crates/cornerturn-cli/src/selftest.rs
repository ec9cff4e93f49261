//! `cornerturn selftest`: the conformance cases, on this machine's own hardware.

use std::fmt::Display;
use std::io::Write;

use anyhow::{Result, ensure};
use cornerturn::backend::Tuning;
use cornerturn::{InPlacePlan, Level, Options, Plan};
use cornerturn_conformance::gpu::{run_case, run_case_in_place};
use cornerturn_conformance::{self as suite, Case, Failure};
use cornerturn_cuda::Stream;
use cornerturn_cuda::internal::IN_PLACE_PATHS;
use cornerturn_io::Device;

use crate::devices::Processor;

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// cpu, cuda or cuda:N [default: every device found]
    #[arg(long)]
    device: Option<Device>,
    /// Only small cases, which still reach every kernel
    #[arg(long)]
    quick: bool,
}

/// The cases for one way to transpose.
struct Cases {
    small: Vec<Case>,
    big: Vec<(&'static str, Vec<Case>)>,
}

/// A race between blocks may show only now and then, so a GPU repeats these images this many times.
const IMAGE_SIDES: [usize; 5] = [15, 16, 17, 500, 4099];
const IMAGE_REPEATS: usize = 100;

pub(crate) fn run(arguments: &Arguments, out: &mut impl Write) -> Result<()> {
    let random = if arguments.quick { 40 } else { 2000 };
    let mut apart = Cases { small: suite::small_cases(random), big: Vec::new() };
    let mut in_place = Cases { small: suite::in_place_cases(random), big: Vec::new() };
    if !arguments.quick {
        apart.big = vec![("large", suite::large_cases()), ("huge", suite::huge_cases())];
        in_place.small.extend(suite::every_small_shape());
        in_place.big =
            vec![("large", suite::large_in_place_cases()), ("huge", suite::huge_in_place_cases())];
    }

    let mut report = Report { out, passed: 0, failed: 0, skipped: 0 };
    for processor in Processor::select(arguments.device)? {
        match processor {
            Processor::Cpu => test_cpu(&mut report, &apart, &in_place)?,
            Processor::Gpu(stream) => test_gpu(&mut report, &stream, &apart, &in_place)?,
        }
    }
    let Report { out, passed, failed, skipped } = report;
    writeln!(
        out,
        "selftest: {passed} passed, {failed} failed, {skipped} skipped for lack of memory"
    )?;
    ensure!(failed == 0, "the self-test failed");
    Ok(())
}

fn test_cpu(report: &mut Report<impl Write>, apart: &Cases, in_place: &Cases) -> Result<()> {
    let with = |options: Options| {
        move |case: &Case| {
            case.run(|src, dst| Plan::with_options(case.layout(), options)?.run(src, dst))
        }
    };
    let within = |options: Options| {
        move |case: &Case| {
            case.run_in_place(|data| InPlacePlan::with_options(case.layout(), options)?.run(data))
        }
    };
    for &level in Level::ALL {
        if !level.is_supported() {
            writeln!(report.out, "cpu {level}: skipped, as this processor lacks it")?;
            continue;
        }
        for tuning in Tuning::FOR_PLAN {
            let options = tuning.options().level(level);
            report.group(
                format_args!("cpu {level}, {tuning:?}"),
                &apart.small,
                usize::MAX,
                with(options),
            )?;
        }
        for tuning in Tuning::FOR_IN_PLACE_PLAN {
            let options = tuning.options();
            let title = format_args!("cpu {level}, in place, {tuning:?}");
            report.group(title, &in_place.small, usize::MAX, within(options.level(level)))?;
        }
    }
    let level = Level::detect();
    for (size, cases) in &apart.big {
        report.group(
            format_args!("cpu {level}, {size}"),
            cases,
            usize::MAX,
            with(Options::new()),
        )?;
    }
    for (size, cases) in &in_place.big {
        report.group(
            format_args!("cpu {level}, in place, {size}"),
            cases,
            usize::MAX,
            within(Options::new()),
        )?;
    }
    Ok(())
}

fn test_gpu(
    report: &mut Report<impl Write>,
    stream: &Stream,
    apart: &Cases,
    in_place: &Cases,
) -> Result<()> {
    let gpu = stream.device();
    let (name, room) =
        (format!("{} {}", Device::Cuda(gpu.ordinal()), gpu.name()), gpu.free_memory_bytes()?);
    let big = apart.big.iter().map(|(size, cases)| (*size, cases));
    for (size, cases) in [("small", &apart.small)].into_iter().chain(big) {
        report.group(format_args!("{name}, {size}"), cases, room, |case| run_case(stream, case))?;
    }
    for (path, limits) in &IN_PLACE_PATHS {
        let run = |case: &Case| run_case_in_place(stream, case, limits);
        report.group(format_args!("{name}, in place, {path}"), &in_place.small, room, run)?;
    }
    let images = IMAGE_SIDES.into_iter().flat_map(|side| vec![Case::image(side); IMAGE_REPEATS]);
    let repeated = (!in_place.big.is_empty()).then(|| ("repeated images", images.collect()));
    for (size, cases) in in_place.big.iter().chain(&repeated) {
        let run = |case: &Case| run_case_in_place(stream, case, &IN_PLACE_PATHS[0].1);
        report.group(format_args!("{name}, in place, {size}"), cases, room, run)?;
    }
    Ok(())
}

struct Report<W> {
    out: W,
    passed: usize,
    failed: usize,
    skipped: usize,
}

impl<W: Write> Report<W> {
    /// Runs the cases whose buffers fit both the host's memory and `device_bytes`.
    fn group<E: std::error::Error>(
        &mut self,
        title: impl Display,
        cases: &[Case],
        device_bytes: usize,
        run: impl Fn(&Case) -> Result<(), Failure<E>>,
    ) -> Result<()> {
        let room_bytes = cornerturn_io::internal::available_bytes().min(device_bytes) / 10 * 9;
        let passed_before = self.passed;
        for case in cases {
            let bytes = case.layout().src_bytes() + case.layout().dst_bytes();
            if bytes > room_bytes {
                self.skipped += 1;
                writeln!(
                    self.out,
                    "skipped, as it needs {} MB of memory: {case}",
                    bytes / 1_000_000
                )?;
            } else if let Err(why) = run(case) {
                self.failed += 1;
                writeln!(self.out, "FAILED: {case}: {why}")?;
            } else {
                self.passed += 1;
            }
        }
        Ok(writeln!(
            self.out,
            "{title}: {} of {} passed",
            self.passed - passed_before,
            cases.len()
        )?)
    }
}
