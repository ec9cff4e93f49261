//! Checking that no array of a call is written where another lies, in time that grows as n log n.
//!
//! Sorted by address, nearly all arrays are seen at once to lie apart. Those whose spans run into
//! each other make a *cluster*, which may still be separate columns of one larger array. So a
//! cluster gets a second look, with memory folded into rows.

use crate::buffers::folded_width;
use crate::memory::with_capacity;
use crate::{Error, Layout, Side};

/// One side of a layout, at an address.
#[derive(Clone, Copy)]
pub(super) struct Region<'a> {
    pub(super) layout: &'a Layout,
    pub(super) side: Side,
    pub(super) lowest: u64,
    /// Its place in the list of its side.
    pub(super) index: usize,
}

/// Some bytes of a region, from `start` to before `end`.
#[derive(Clone, Copy)]
struct Interval<'a> {
    start: u64,
    end: u64,
    region: &'a Region<'a>,
}

/// A region that is written, and another that it runs into.
type Clash<'a> = [&'a Region<'a>; 2];

/// Fails if a destination may share a byte with any other region. Sources may share theirs.
pub(super) fn check_apart(regions: &[Region]) -> Result<(), Error> {
    let mut spans = with_capacity(regions.len())?;
    spans.extend(regions.iter().map(Region::span).filter(|span| span.start < span.end));
    // Arrays that were allocated in turn are mostly in order, which this sort is quick on.
    spans.sort_by_key(|span| span.start);
    let mut rest = &spans[..];
    while let Some(first) = rest.first() {
        let mut end = first.end;
        let joins = |span: &&Interval| {
            let joins = span.start < end;
            end = if joins { end.max(span.end) } else { end };
            joins
        };
        let cluster;
        (cluster, rest) = rest.split_at(rest.iter().take_while(joins).count());
        if let Some([written, other]) = clash_in_cluster(cluster) {
            let (index, other_side, other_index) = (written.index, other.side, other.index);
            return Err(Error::ListOverlap { index, other_side, other_index });
        }
    }
    Ok(())
}

fn clash_in_cluster<'a>(cluster: &[Interval<'a>]) -> Option<Clash<'a>> {
    let mut clash = first_clash(cluster)?;
    for pitch in clash.into_iter().flat_map(Region::strides).filter(|&pitch| pitch > 0) {
        let mut columns: Vec<_> =
            cluster.iter().flat_map(|span| span.region.columns(pitch)).collect();
        columns.sort_unstable_by_key(|interval| interval.start);
        let folded = first_clash(&columns)?;
        // The first two may only have been neighbours, so it is better to name two that meet in
        // both views.
        let [one, other] = folded.map(Region::span);
        if one.start < other.end && other.start < one.end && !are_columns(folded) {
            clash = folded;
        }
    }
    Some(clash)
}

/// Whether these two alone keep to different columns, at some pitch of theirs.
fn are_columns([one, other]: Clash) -> bool {
    one.strides().chain(other.strides()).filter(|&pitch| pitch > 0).any(|pitch| {
        let is_clear = |own: Interval| {
            other.columns(pitch).all(|it| it.end <= own.start || own.end <= it.start)
        };
        one.columns(pitch).all(is_clear)
    })
}

/// Sweeps over intervals that are sorted by their starts.
fn first_clash<'a>(sorted: &[Interval<'a>]) -> Option<Clash<'a>> {
    // Of the intervals so far, those that reach furthest: one that is read, and one that is written.
    let mut furthest: [Option<&Interval>; 2] = [None; 2];
    for interval in sorted {
        let is_written = interval.region.side == Side::Destination;
        let [read, written] = furthest.map(|it| it.filter(|it| it.end > interval.start));
        match (is_written, written.or(read)) {
            (true, Some(earlier)) => return Some([interval.region, earlier.region]),
            (false, Some(earlier)) if written.is_some() => {
                return Some([earlier.region, interval.region]);
            }
            _ => {}
        }
        let own = &mut furthest[usize::from(is_written)];
        if own.is_none_or(|own| own.end < interval.end) {
            *own = Some(interval);
        }
    }
    None
}

impl<'a> Region<'a> {
    fn span(&'a self) -> Interval<'a> {
        // An address from C may be so high that its end would overflow.
        let end = self.lowest.saturating_add(self.layout.span_bytes(self.side) as u64);
        Interval { start: self.lowest, end, region: self }
    }

    fn strides(&'a self) -> impl Iterator<Item = usize> {
        self.layout.form().axes().map(|axis| axis.stride_bytes(self.side).unsigned_abs())
    }

    /// The columns that it has in rows of this pitch: two intervals if they wrap around.
    fn columns(&'a self, pitch: usize) -> impl Iterator<Item = Interval<'a>> {
        let width = folded_width(self.layout.form(), self.side, pitch).min(pitch) as u64;
        let (start, pitch) = (self.lowest % pitch as u64, pitch as u64);
        [(start, pitch.min(start + width)), (0, (start + width).saturating_sub(pitch))]
            .into_iter()
            .filter(|(start, end)| start < end)
            .map(|(start, end)| Interval { start, end, region: self })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Pitches;

    /// A block of a matrix that is 12 bytes wide: its side, top, left, rows and columns.
    type Block = (Side, usize, usize, usize, usize);

    fn verdict(blocks: &[Block]) -> Result<(), Error> {
        let pitches = Pitches { src_bytes: 12, dst_bytes: 12 };
        let layouts: Vec<Layout> = (blocks.iter())
            .map(|&(side, _, _, rows, cols)| match side {
                Side::Source => Layout::pitched(rows, cols, 1, pitches).unwrap(),
                Side::Destination => Layout::pitched(cols, rows, 1, pitches).unwrap(),
            })
            .collect();
        let region = |(index, (&(side, top, left, ..), layout)): (usize, (&Block, _))| Region {
            layout,
            side,
            lowest: (1000 + 12 * top + left) as u64,
            index,
        };
        check_apart(&blocks.iter().zip(&layouts).enumerate().map(region).collect::<Vec<_>>())
    }

    #[test]
    fn no_shared_byte_is_missed_and_two_blocks_are_judged_exactly() {
        let mut state = 1u64;
        let mut below = |bound: usize| {
            state = state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
            (state >> 33) as usize % bound
        };
        let meet = |one: &Block, other: &Block| {
            let cross = |a: usize, a_len, b: usize, b_len| a < b + b_len && b < a + a_len;
            [one.0, other.0].contains(&Side::Destination)
                && cross(one.1, one.3, other.1, other.3)
                && cross(one.2, one.4, other.2, other.4)
        };
        let mut accepted = 0;
        for trial in 0..20_000 {
            let mut block = || {
                let side = [Side::Source, Side::Destination][below(2)];
                (side, below(9), below(9), 1 + below(4), 1 + below(4))
            };
            let blocks: Vec<Block> = (0..2 + trial % 4).map(|_| block()).collect();
            let shares = (0..blocks.len())
                .any(|at| blocks[..at].iter().any(|earlier| meet(earlier, &blocks[at])));
            let is_accepted = verdict(&blocks).is_ok();
            assert!(!(shares && is_accepted), "{blocks:?}");
            assert!(blocks.len() > 2 || shares != is_accepted, "{blocks:?}");
            accepted += usize::from(is_accepted);
        }
        assert!(accepted > 5000, "only {accepted} lists were accepted");
    }

    #[test]
    fn a_grid_of_blocks_is_apart_until_one_is_repeated() {
        let mut blocks: Vec<Block> =
            (0..12).map(|at| (Side::Destination, at / 4 * 2, at % 4 * 3, 2, 3)).collect();
        assert_eq!(verdict(&blocks), Ok(()));
        blocks.push((Side::Source, 2, 9, 2, 2));
        let overlap = Error::ListOverlap { index: 7, other_side: Side::Source, other_index: 12 };
        assert_eq!(verdict(&blocks), Err(overlap));
    }
}
