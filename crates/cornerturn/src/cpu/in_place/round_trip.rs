//! Copying a group of small subarrays out to a buffer, and permuting it on its way back.

use super::crew::Crew;
use crate::Layout;
use crate::cpu::Plan;

/// One thread's plans for such groups. `L` gives the layouts out and back for a number of subarrays.
pub(super) struct RoundTrip<'a, L> {
    crew: &'a Crew,
    threads: usize,
    layouts: L,
    /// The last group's number of subarrays, which nearly all groups have, and its plans.
    planned: Option<(usize, [Plan; 2])>,
}

impl<'a, L: Fn(usize) -> [Layout; 2]> RoundTrip<'a, L> {
    /// Each group is shared by up to `threads`.
    pub(super) fn new(crew: &'a Crew, threads: usize, layouts: L) -> Self {
        RoundTrip { crew, threads, layouts, planned: None }
    }

    /// # Safety
    ///
    /// The group and the room are as [`Plan::run_raw`] needs for both layouts, and are apart.
    pub(super) unsafe fn run(&mut self, group: *mut u8, count: usize, room: *mut u8) {
        let Crew { level, options, .. } = *self.crew;
        let plan = |layout| Plan::on(level, &layout, options.threads(self.threads));
        self.planned.take_if(|(planned, _)| *planned != count);
        let (_, [out, back]) =
            self.planned.get_or_insert_with(|| (count, (self.layouts)(count).map(plan)));
        // SAFETY: the caller's promise.
        let outcome = unsafe { out.run_raw(group, room).and_then(|()| back.run_raw(room, group)) };
        outcome.expect("the room is apart from the array");
    }
}
