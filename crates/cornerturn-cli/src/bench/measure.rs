//! Timing one case against a copy: check the result, then alternate the two and take medians.

use anyhow::Result;
use cornerturn_conformance::Case;
use cornerturn_device::{Mirror, Options, Queue, Stopwatch};

/// Where the host's allocators put large buffers: this far past a cache line. A GPU's copy of them
/// is aligned, as its own allocations are.
const HOST_OFFSET: usize = 16;

pub(super) struct Timing {
    pub(super) plan: String,
    pub(super) scratch_bytes: usize,
    pub(super) seconds: f64,
    pub(super) copy_seconds: f64,
}

/// In place, it is the destination that is transposed, again and again, with scratch that is kept.
pub(super) fn measure(
    queue: &Queue,
    case: Case,
    in_place: bool,
    options: Options,
    repeats: usize,
) -> Result<Timing> {
    let case = case.at(HOST_OFFSET, HOST_OFFSET);
    let plan = queue.plan(case.layout(), options)?;
    let in_place_plan =
        in_place.then(|| queue.plan_in_place(case.layout(), options)).transpose()?;
    let (description, scratch_bytes) = match &in_place_plan {
        Some(plan) => (plan.to_string(), plan.scratch_bytes()),
        None => (plan.to_string(), 0),
    };
    let ((mut src, mut dst), mut scratch) = (case.buffers()?, vec![0; scratch_bytes]);
    if in_place {
        case.fill_in_place(&mut dst);
    }
    let (mut src, mut scratch) = (Mirror::new(queue, &mut src)?, Mirror::new(queue, &mut scratch)?);
    // SAFETY: the mirrors are of the case's own buffers and of the plan's scratch, and each waits
    // for the work before its memory goes.
    let mut run = |src: &mut Mirror, dst: &mut Mirror| unsafe {
        match &in_place_plan {
            Some(plan) => plan.run(dst.address(), scratch.address(), scratch_bytes),
            None => plan.run(src.address(), dst.address()),
        }
    };

    let mut result = Mirror::new(queue, &mut dst)?;
    run(&mut src, &mut result)?;
    result.finish()?;
    case.check(&dst)?;

    let mut dst = Mirror::new(queue, &mut dst)?;
    let stopwatch = Stopwatch::new(queue, case.layout().src_bytes())?;
    let (mut copies, mut transposes) = (Vec::new(), Vec::new());
    for _ in 0..=repeats {
        copies.push(stopwatch.time_copy(&src, &mut dst, plan.threads())?);
        transposes.push(stopwatch.time(|| run(&mut src, &mut dst))?);
    }
    // The first pair was a warm-up.
    let [seconds, copy_seconds] = [transposes, copies].map(|mut times| median(&mut times[1..]));
    Ok(Timing { plan: description, scratch_bytes, seconds, copy_seconds })
}

fn median(times: &mut [f64]) -> f64 {
    times.sort_by(f64::total_cmp);
    times[times.len() / 2]
}
