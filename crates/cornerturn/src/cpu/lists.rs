//! Running lists of arrays on the CPU.

use std::ptr::with_exposed_provenance_mut;

use super::convert::Factor;
use super::dense;
use super::kernel::Kernel;
use super::options::Options;
use super::runner::Supported;
use super::threads::WorkerSet;
use super::tuning::PARTS_PER_THREAD;
use crate::error::Error;
use crate::lists::{Entry, Group, Interleaving, check_entries};
use crate::memory::with_capacity;

/// Checks a list of transposes, and runs them.
///
/// # Safety
///
/// Each entry's buffers are as [`Plan::run_raw`](crate::Plan::run_raw) needs them.
pub unsafe fn run_entries(entries: &[Entry], options: Options) -> Result<(), Error> {
    let level = options.supported_level()?;
    check_entries(entries)?;
    let bytes = |entry: &Entry| entry.layout.form().bytes();
    let all_bytes = entries.iter().map(bytes).fold(0, usize::saturating_add);
    let threads = options.threads_for(all_bytes);
    // An array that is more than a part of the work would leave the other threads waiting for it.
    let own_threads = |entry: &Entry| match bytes(entry) {
        bytes if bytes > all_bytes / (threads * PARTS_PER_THREAD) => options.threads_for(bytes),
        _ => 1,
    };
    for entry in entries {
        if let threads @ 2.. = own_threads(entry) {
            // SAFETY: the buffers are valid, and no other entry is running.
            unsafe { run_entry(entry, level, &options, threads) };
        }
    }
    WorkerSet::Pool(threads).share(entries.len(), 1, &|claims, _| {
        let is_left = |entry: &&Entry| threads == 1 || own_threads(entry) == 1;
        for entry in claims.flatten().map(|index| &entries[index]).filter(is_left) {
            // SAFETY: the buffers are valid, and no entry writes where another lies.
            unsafe { run_entry(entry, level, &options, 1) };
        }
    });
    Ok(())
}

/// Checks the addresses of an `interleave` or a `deinterleave`, and runs it.
///
/// # Safety
///
/// Each array lies within one allocation. The source elements are initialised and readable, and the
/// destination elements are writable. Until the call returns, nothing else writes to either, or
/// reads the latter.
pub unsafe fn run_interleaving(
    interleaving: &Interleaving,
    joined: u64,
    listed: &[u64],
    options: Options,
) -> Result<(), Error> {
    let level = options.supported_level()?;
    interleaving.check_addresses(joined, listed)?;
    // All that can fail comes before the first byte moves.
    let (side, groups) = (interleaving.listed(), interleaving.groups());
    let mut arrays = with_capacity(groups.len())?;
    for group @ Group { indices, single, .. } in groups {
        let pitch_bits = dense::made_up_pitch_bits(single.span_bytes(side));
        let make_up = || {
            let pitch_bytes = 1u64.checked_shl(pitch_bits).ok_or(Error::SizeOverflow { side })?;
            interleaving.make_up(group, indices.clone(), pitch_bytes, (joined, listed))
        };
        arrays.push(((indices.len() > 1).then(make_up).transpose()?, pitch_bits));
    }
    for (group, (array, pitch_bits)) in groups.iter().zip(&arrays) {
        let threads = options.threads_for(group.single.form().bytes() * group.indices.len());
        // SAFETY: these are some of the arrays, which were just seen to lie apart, and their own
        // elements of the joined one.
        unsafe {
            if let Some(array) = array {
                let (thresholds, workers) = (&options.thresholds, WorkerSet::Pool(threads));
                dense::run_made_up(level, array, side, *pitch_bits, thresholds, workers);
            } else {
                let entry = interleaving.entry(group, group.indices.start, joined, listed);
                run_entry(&entry, level, &options, threads);
            }
        }
    }
    Ok(())
}

/// # Safety
///
/// The buffers are as [`Kernel::run`] needs them, unless they are empty.
unsafe fn run_entry(entry: &Entry, level: Supported, options: &Options, threads: usize) {
    let form = entry.layout.form();
    if form.element_bytes > 0 {
        let [src, dst] = [entry.src, entry.dst].map(|at| with_exposed_provenance_mut(at as usize));
        let kernel = Kernel::choose(form, level, &options.thresholds);
        // SAFETY: the kernel was just chosen for this form, which is not empty.
        unsafe { kernel.run(level, form, src, dst, Factor::NONE, WorkerSet::Pool(threads)) };
    }
}
