//! `cornerturn selftest`: the conformance cases, on this machine's own hardware.

use std::fmt::Display;
use std::io::Write;

use anyhow::{Result, ensure};
use cornerturn::conformance::{CPU_PATHS, Case, Failure, huge_cases, large_cases, small_cases};
use cornerturn::{Level, Options, Plan};
use cornerturn_cuda::Stream;
use cornerturn_cuda::internal::run_case;
use cornerturn_io::Device;

use crate::devices::Processor;
use crate::memory;

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// cpu, cuda or cuda:N [default: every device found]
    #[arg(long)]
    device: Option<Device>,
    /// Only small cases, which still reach every kernel
    #[arg(long)]
    quick: bool,
}

pub(crate) fn run(arguments: &Arguments, out: &mut impl Write) -> Result<()> {
    let small = small_cases(if arguments.quick { 100 } else { 2000 });
    let big = [("large", large_cases()), ("huge", huge_cases())];
    let big = if arguments.quick { &big[..0] } else { &big[..] };

    let mut report = Report { out, passed: 0, failed: 0, skipped: 0 };
    for processor in Processor::select(arguments.device)? {
        match processor {
            Processor::Cpu => test_cpu(&mut report, &small, big)?,
            Processor::Gpu(stream) => test_gpu(&mut report, &stream, &small, big)?,
        }
    }
    let Report { out, passed, failed, skipped } = report;
    writeln!(out, "selftest: {passed} passed, {failed} failed, {skipped} skipped")?;
    ensure!(failed == 0, "the self-test failed");
    Ok(())
}

type Groups<'a> = &'a [(&'a str, Vec<Case>)];

fn test_cpu(report: &mut Report<impl Write>, small: &[Case], big: Groups) -> Result<()> {
    let with = |options: Options| {
        move |case: &Case| {
            case.run(|src, dst| Plan::with_options(case.layout(), options)?.run(src, dst))
        }
    };
    for &level in Level::ALL {
        if !level.is_supported() {
            writeln!(report.out, "cpu {level}: skipped, as this processor lacks it")?;
            continue;
        }
        for (path, thresholds) in CPU_PATHS {
            let options = Options::new().level(level).thresholds(thresholds);
            report.group(format_args!("cpu {level}, {path}"), small, usize::MAX, with(options))?;
        }
    }
    for (size, cases) in big {
        let title = format_args!("cpu {}, {size}", Level::detect());
        report.group(title, cases, usize::MAX, with(Options::new()))?;
    }
    Ok(())
}

fn test_gpu(
    report: &mut Report<impl Write>,
    stream: &Stream,
    small: &[Case],
    big: Groups,
) -> Result<()> {
    let gpu = stream.device();
    let big = big.iter().map(|(size, cases)| (*size, &cases[..]));
    for (size, cases) in [("small", small)].into_iter().chain(big) {
        let title = format_args!("{} {}, {size}", Device::Cuda(gpu.ordinal()), gpu.name());
        report.group(title, cases, gpu.free_memory_bytes()?, |case| run_case(stream, case))?;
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
        let room_bytes = memory::available_bytes().min(device_bytes) / 10 * 9;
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
