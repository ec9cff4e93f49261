//! `cornerturn devices`, and finding the devices that other commands run on.

use std::io::Write;
use std::num::NonZeroUsize;

use anyhow::Result;
use cornerturn_device::{Device, Error, Queue, gpus};

/// The device that was asked for, or else all that can be opened. Why one cannot goes to standard
/// error.
pub(crate) fn select(asked: Option<Device>) -> Result<Vec<Queue>> {
    if let Some(device) = asked {
        return Ok(vec![Queue::open(device)?]);
    }
    let opened = open_all().into_iter().filter_map(|(name, queue)| {
        queue.inspect_err(|why| eprintln!("{name}: skipped: {why}")).ok()
    });
    Ok(opened.collect())
}

/// Reads `--threads`.
pub(crate) fn parse_threads(text: &str) -> Result<NonZeroUsize, &'static str> {
    text.parse().map_err(|_| "expected a whole number, 1 or more")
}

/// The CPU and each GPU, by its name on the command line; or after the CPU, why there is no GPU.
fn open_all() -> Vec<(String, Result<Queue, Error>)> {
    let open = |device: Device| (device.to_string(), Queue::open(device));
    let mut all = vec![open(Device::Cpu)];
    match gpus() {
        Ok(gpus) => all.extend(gpus.into_iter().map(open)),
        Err(why) => all.push(("cuda".into(), Err(why))),
    }
    all
}

pub(crate) fn run(out: &mut impl Write) -> Result<()> {
    for (name, queue) in open_all() {
        match queue {
            Ok(queue) => writeln!(out, "{name:8}{}", queue.summary())?,
            Err(why) => writeln!(out, "{name:8}unavailable: {why}")?,
        }
    }
    Ok(())
}
