//! `cornerturn selftest`: the conformance cases, on this machine's own hardware.

use std::fmt::Display;
use std::io::Write;

use anyhow::{Result, ensure};
use cornerturn::Level;
use cornerturn::backend::Tuning;
use cornerturn_conformance::{self as suite, Case, ListCase};
use cornerturn_device::{Device, Options, Queue};

use crate::devices;

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// cpu, cuda or cuda:N [default: every device found]
    #[arg(long)]
    device: Option<Device>,
    /// Only small cases, which still reach every kernel
    #[arg(long)]
    quick: bool,
}

/// Cases that are reported together.
struct Group {
    name: &'static str,
    cases: Vec<Case>,
    lists: Vec<ListCase>,
    in_place: bool,
    reach: Reach,
}

/// Where a group is run.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Reach {
    /// On each instruction set, and with each tuning that leads to other kernels.
    EveryKernel,
    /// With the default options alone.
    Defaults,
    /// The same, but not on the CPU.
    GpuDefaults,
}

/// A race between blocks may show only now and then, so a GPU repeats these images this many times.
const IMAGE_SIDES: [usize; 5] = [15, 16, 17, 500, 4099];
const IMAGE_REPEATS: usize = 100;

fn groups(quick: bool) -> Vec<Group> {
    let random = if quick { 40 } else { 2000 };
    let group =
        |name, cases, in_place, reach| Group { name, cases, lists: Vec::new(), in_place, reach };
    let mut small_in_place = suite::in_place_cases(random);
    if !quick {
        small_in_place.extend(suite::every_small_shape());
    }
    let mut groups = vec![
        group("small", suite::small_cases(random), false, Reach::EveryKernel),
        group("small in place", small_in_place, true, Reach::EveryKernel),
        Group {
            lists: suite::list_cases(random / 4),
            ..group("lists", Vec::new(), false, Reach::EveryKernel)
        },
    ];
    if !quick {
        let images = IMAGE_SIDES.map(|side| vec![Case::image(side); IMAGE_REPEATS]).concat();
        groups.extend([
            group("large", suite::large_cases(), false, Reach::Defaults),
            group("huge", suite::huge_cases(), false, Reach::Defaults),
            group("large in place", suite::large_in_place_cases(), true, Reach::Defaults),
            group("huge in place", suite::huge_in_place_cases(), true, Reach::Defaults),
            group("repeated images in place", images, true, Reach::GpuDefaults),
        ]);
    }
    groups
}

impl Group {
    /// The options with each of which the group is run on a device.
    fn variants(&self, device: Device) -> Vec<Options> {
        let (levels, tunings): (&[Level], &[Tuning]) = match (self.reach, device, self.in_place) {
            (Reach::GpuDefaults, Device::Cpu, _) => return Vec::new(),
            (Reach::EveryKernel, Device::Cpu, false) => (Level::ALL, &Tuning::FOR_PLAN),
            (Reach::EveryKernel, Device::Cpu, true) => (Level::ALL, &Tuning::FOR_IN_PLACE_PLAN),
            (Reach::EveryKernel, _, true) => {
                (&[Level::detect()], &[Tuning::Default, Tuning::TinySegments])
            }
            _ => return vec![Options::default()],
        };
        let with = |&level| {
            tunings.iter().map(move |&tuning| Options { level: Some(level), tuning, threads: 0 })
        };
        levels.iter().filter(|level| level.is_supported()).flat_map(with).collect()
    }
}

pub(crate) fn run(arguments: &Arguments, out: &mut impl Write) -> Result<()> {
    let groups = groups(arguments.quick);
    let mut report = Report { out, passed: 0, failed: 0, skipped: 0 };
    for queue in &devices::select(arguments.device)? {
        if queue.device() == Device::Cpu {
            for level in Level::ALL.iter().filter(|level| !level.is_supported()) {
                writeln!(report.out, "cpu {level}: skipped, as this processor lacks it")?;
            }
        }
        for group in &groups {
            for options in group.variants(queue.device()) {
                report.run(queue, group, options)?;
            }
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

struct Report<W> {
    out: W,
    passed: usize,
    failed: usize,
    skipped: usize,
}

impl<W: Write> Report<W> {
    fn count(&mut self, case: impl Display, outcome: Result<(), impl Display>) -> Result<()> {
        if let Err(why) = outcome {
            self.failed += 1;
            writeln!(self.out, "FAILED: {case}: {why}")?;
        } else {
            self.passed += 1;
        }
        Ok(())
    }

    /// Runs the cases whose buffers fit both the host's memory and the device's.
    fn run(&mut self, queue: &Queue, group: &Group, options: Options) -> Result<()> {
        let device_bytes = queue.free_memory_bytes()?.unwrap_or(usize::MAX);
        let room_bytes = cornerturn_io::internal::available_bytes().min(device_bytes) / 10 * 9;
        let run = if group.in_place { Case::run_in_place_on } else { Case::run_on };
        let passed_before = self.passed;
        for case in &group.cases {
            let bytes = case.layout().src_bytes() + case.layout().dst_bytes();
            if bytes > room_bytes {
                self.skipped += 1;
                let megabytes = bytes / 1_000_000;
                writeln!(self.out, "skipped, as it needs {megabytes} MB of memory: {case}")?;
            } else {
                self.count(case, run(case, queue, options))?;
            }
        }
        for list in &group.lists {
            self.count(list, list.run_on(queue, options))?;
        }
        let hardware =
            queue.product().unwrap_or(options.level.unwrap_or_else(Level::detect).name());
        let (device, name, tuning) = (queue.device(), group.name, options.tuning);
        let (passed, cases) = (self.passed - passed_before, group.cases.len() + group.lists.len());
        Ok(writeln!(
            self.out,
            "{device} {hardware}, {name}, {tuning:?}: {passed} of {cases} passed"
        )?)
    }
}
