//! Planning `kernels/list_boxes.cuh`, for the arrays of an `interleave` or a `deinterleave`.

use std::ops::Range;

use cornerturn::backend::{Group, Interleaving, MadeUpArray};
use cornerturn::{Layout, Side};

use super::boxes::{self, BoxSpace};
use super::operation::{Launch, ListLaunch};
use super::params::{ListParams, MADE_UP_PITCH_BYTES};
use super::request::{Request, alignment};
use crate::catalog::Kernel;
use crate::error::Error;
use crate::hardware::{Hardware, SECTOR_BYTES, WIDE_FETCH_BYTES};

/// Neighbours in a list, which one launch moves as if they were one array at made-up addresses.
pub(crate) struct Subgroup {
    pub(crate) listed: Side,
    pub(crate) layout: Layout,
    /// The lowest addresses of the source and the destination, of which the listed one is made up.
    lowest: [u64; 2],
    /// For each array, what turns a made-up address into the real one by a wrapping sum.
    bases: Vec<u64>,
}

impl Subgroup {
    /// Cuts a group into the fewest ranges that each fit a launch. They are about equally long, and
    /// start on sectors of a joined row that does.
    pub(super) fn ranges(hardware: &Hardware, group: &Group) -> impl Iterator<Item = Range<usize>> {
        let Range { start, end } = group.indices;
        let most = ListParams::box_capacity(hardware);
        let launches = (end - start).div_ceil(most / SECTOR_BYTES * SECTOR_BYTES);
        let len = (end - start).div_ceil(launches).next_multiple_of(SECTOR_BYTES);
        (start..end).step_by(len).map(move |first| first..end.min(first + len))
    }

    /// For several arrays of a group, unless they are too large. `joined` and `listed` are the
    /// addresses that the interleaving takes.
    pub(super) fn new(
        interleaving: &Interleaving,
        group: &Group,
        indices: Range<usize>,
        (joined, listed): (u64, &[u64]),
    ) -> Option<Subgroup> {
        let side = interleaving.listed();
        let [span_bytes, _] =
            listed_first(side, [group.single.src_bytes(), group.single.dst_bytes()]);
        if indices.len() < 2 || span_bytes as u64 > MADE_UP_PITCH_BYTES / 2 {
            return None;
        }
        let lowest_of = |index| {
            let entry = interleaving.entry(group, index, joined, listed);
            listed_first(side, [entry.src, entry.dst])[0]
        };

        // Made-up addresses are aligned like the first array's. A destination's pitch leaves them
        // only the alignment that all arrays share.
        let lead = lowest_of(indices.start) % WIDE_FETCH_BYTES as u64;
        let shared =
            alignment(indices.clone().fold(0, |bits, at| bits | (lowest_of(at) ^ lead)), []);
        let pitch_bytes =
            MADE_UP_PITCH_BYTES + if side == Side::Source { 0 } else { shared as u64 };
        let MadeUpArray { layout, joined, mut bases } =
            interleaving.make_up(group, indices, pitch_bytes, (joined, listed)).ok()?;
        bases.iter_mut().for_each(|base| *base = base.wrapping_sub(lead));
        Some(Subgroup { listed: side, layout, lowest: listed_first(side, [lead, joined]), bases })
    }

    /// The lowest addresses with the same alignment as its own. Its plan depends on no more.
    pub(crate) fn planned_addresses(&self) -> [u64; 2] {
        self.lowest.map(|address| address % WIDE_FETCH_BYTES as u64)
    }

    /// Its launch at those addresses, but for the list.
    pub(crate) fn plan(&self, hardware: &Hardware) -> Result<Launch, Error> {
        let [src, dst] = self.planned_addresses();
        let request = Request::new(hardware, &self.layout, src, dst);
        let kernel = Kernel::ListBoxes(BoxSpace::unit_bytes(&request), self.listed);
        let mut launch = boxes::plan_for(&request, kernel)?;
        launch.module.long_list = ListParams::of_boxes(&launch.params, &self.bases).is_long();
        Ok(launch)
    }

    /// Moves such a launch to the real addresses.
    pub(crate) fn launch(&self, planned: &Launch) -> ListLaunch {
        let ([src, dst], mut params) = (self.planned_addresses(), planned.params.clone());
        params.move_by(self.lowest[0] - src, self.lowest[1] - dst);
        let params = ListParams::of_boxes(&params, &self.bases);
        ListLaunch { module: planned.module, blocks: planned.blocks, params }
    }
}

/// Reorders a pair for the source and the destination so that the list's comes first. The same call
/// undoes that.
fn listed_first<T>(listed: Side, [first, second]: [T; 2]) -> [T; 2] {
    if listed == Side::Source { [first, second] } else { [second, first] }
}
