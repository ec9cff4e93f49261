//! The last step: from the stage to runs of the destination, in whole lines.

use crate::cpu::level::Job;
use crate::cpu::short_copy::copy_short;
use crate::cpu::vector::{LINE_BYTES, Vector};

/// A strip's share of one run of the destination.
pub(super) struct Share {
    /// It follows a spare line of the stage.
    pub(super) from: *mut u8,
    pub(super) to: *mut u8,
    /// A line or more, unless it is the run's last.
    pub(super) bytes: usize,
}

/// Writes one strip's shares. What a share has of its last line waits in the spare one for the next
/// strip, so each run's shares must come in order and from the same place. A fence must follow.
pub(super) struct Outlet<I, F> {
    pub(super) shares: I,
    /// Names the next line of the source to prefetch, so that reads and writes overlap.
    pub(super) coming: F,
    pub(super) is_first: bool,
    pub(super) is_last: bool,
    pub(super) stream: bool,
}

impl<I: Iterator<Item = Share>, F: FnMut() -> *const u8> Job for Outlet<I, F> {
    #[inline(always)]
    unsafe fn run<V: Vector>(self) {
        let Outlet { shares, mut coming, is_first, is_last, stream } = self;
        for Share { from, to, bytes } in shares {
            // SAFETY: the job's conditions. Before `to` are the earlier shares of its run.
            unsafe {
                let mut at = -((to.addr() % LINE_BYTES) as isize);
                if is_first && at < 0 {
                    at = (at + LINE_BYTES as isize).min(bytes as isize);
                    copy_short(from, to, at as usize);
                }
                while at + LINE_BYTES as isize <= bytes as isize {
                    V::prefetch(coming());
                    for part in (0..LINE_BYTES / V::BYTES).map(|part| part * V::BYTES) {
                        let (vector, to) = (V::load(from.offset(at).add(part)), to.offset(at));
                        if stream {
                            vector.stream(to.add(part))
                        } else {
                            vector.store(to.add(part))
                        }
                    }
                    at += LINE_BYTES as isize;
                }
                if is_last {
                    copy_short(from.offset(at), to.offset(at), (bytes as isize - at) as usize);
                } else {
                    let last_line = from.add(bytes - LINE_BYTES);
                    last_line.copy_to_nonoverlapping(from.sub(LINE_BYTES), LINE_BYTES);
                }
            }
        }
    }
}
