//! Planning a transpose in place: from its steps to the operations that do them.

mod params;
mod rectangles;
mod squares;

use std::fmt;

use cornerturn::Layout;
use cornerturn::backend::in_place::{
    Limits, Sizes, Step, Subarrays, most_scratch_bytes, plan_steps,
};
use cornerturn::backend::{self, Axis};

use super::boxes::{Grid, Space};
use super::request::Request;
use super::{Hardware, Operation};
use crate::Error;
use crate::catalog::{Kernel, WIDE_FETCH_BYTES};
pub(super) use params::RectangleParams;

/// The steps of a transpose in place, which do not depend on its address.
#[derive(Clone, Debug)]
pub(crate) struct Schedule {
    steps: Vec<(Step, Method)>,
}

#[derive(Clone, Debug)]
enum Method {
    Squares(Layout),
    /// Subarrays, this many at a time.
    Small(Subarrays, usize),
    Rectangles(Subarrays, Sizes),
}

impl Schedule {
    pub(crate) fn new(layout: &Layout, limits: &Limits) -> Result<Schedule, Error> {
        let room_bytes = most_scratch_bytes(backend::form(layout).bytes()) - WIDE_FETCH_BYTES;
        let method = |step: &Step| match step {
            Step::Squares(layout) => Method::Squares(layout.clone()),
            Step::Small(pieces) => Method::Small(
                pieces.clone(),
                (limits.small_bytes / pieces.bytes()).min(pieces.most_in_group()),
            ),
            Step::Rectangles(pieces, matrix) => {
                Method::Rectangles(pieces.clone(), rectangles::sizes(*matrix, limits, room_bytes))
            }
        };
        let steps =
            plan_steps(layout, limits)?.into_iter().map(|step| (step.clone(), method(&step)));
        Ok(Schedule { steps: steps.collect() })
    }

    /// The scratch that it needs, at any alignment.
    pub(crate) fn scratch_bytes(&self) -> usize {
        let aligned = self.steps.iter().map(|(_, method)| match method {
            Method::Squares(_) => 0,
            Method::Small(pieces, size) => size * pieces.bytes(),
            Method::Rectangles(_, sizes) => rectangles::scratch_bytes(sizes),
        });
        aligned.max().filter(|&bytes| bytes > 0).map_or(0, |bytes| bytes + WIDE_FETCH_BYTES - 1)
    }

    /// All that is to be queued, for an array and a scratch at these addresses.
    pub(crate) fn operations(
        &self,
        hardware: &Hardware,
        array: u64,
        scratch: u64,
    ) -> Result<Vec<Operation>, Error> {
        let scratch = scratch.next_multiple_of(WIDE_FETCH_BYTES as u64);
        let mut operations = Vec::new();
        for (_, method) in &self.steps {
            match method {
                Method::Squares(layout) => {
                    operations.extend(squares::plan(hardware, layout, array)?)
                }
                Method::Small(pieces, size) => {
                    if let Some(launches) = within_boxes(hardware, &pieces.whole(), array)? {
                        operations.extend(launches);
                        continue;
                    }
                    check_count(pieces, *size)?;
                    for (offset, count) in
                        (0..pieces.groups(*size)).map(|index| pieces.group(*size, index))
                    {
                        let ([out, back], group) =
                            (pieces.through_scratch(count), array + offset as u64);
                        operations.push(Operation::plan(hardware, &out, group, scratch)?);
                        operations.push(Operation::plan(hardware, &back, scratch, group)?);
                    }
                }
                Method::Rectangles(pieces, sizes) => {
                    check_count(pieces, 1)?;
                    for (offset, _) in (0..pieces.groups(1)).map(|index| pieces.group(1, index)) {
                        operations.extend(rectangles::plan(
                            hardware,
                            sizes,
                            array + offset as u64,
                            scratch,
                        )?);
                    }
                }
            }
        }
        Ok(operations)
    }
}

/// Each group takes a few operations, and each of those two kilobytes of the host's memory.
fn check_count(pieces: &Subarrays, size: usize) -> Result<(), Error> {
    const MOST_GROUPS: usize = 1 << 16;
    if pieces.groups(size) > MOST_GROUPS {
        return Err(Error::TooLarge { bytes: backend::form(&pieces.whole()).bytes() });
    }
    Ok(())
}

/// One pass with no scratch, if a box can hold whole matrices of a dense layout.
///
/// Boxes must not overlap here, so what is left of an axis that they cut has a launch of its own.
fn within_boxes(
    hardware: &Hardware,
    layout: &Layout,
    array: u64,
) -> Result<Option<Vec<Operation>>, Error> {
    let request = Request::new(hardware, layout, array, array);
    let kernel = Kernel::Boxes(Space::unit_bytes(&request));
    let space = Space::new(&request, kernel);
    let Some((boxing, cut)) = space.around_matrices() else { return Ok(None) };
    let is_cut = |axis: &Axis| cut.is_some_and(|(stride, _)| axis.dst_stride_bytes == stride);
    let extent = cut.map_or(1, |(_, extent)| extent);
    let Some(&axis) = request.form.axes().find(|axis| is_cut(axis) && axis.len % extent != 0)
    else {
        let launch = Grid::new(&request, &space, &boxing).launch(&request, kernel)?;
        return Ok(Some(vec![Operation::Launch(launch)]));
    };

    let (even, mut operations) = (axis.len / extent * extent, Vec::new());
    for (start, len) in [(0, even), (even, axis.len - even)] {
        let part = backend::shortened(layout, &axis, len);
        let first = array + (start * axis.dst_stride_bytes.unsigned_abs()) as u64;
        let Some(launches) = within_boxes(hardware, &part, first)? else { return Ok(None) };
        operations.extend(launches);
    }
    Ok(Some(operations))
}

impl fmt::Display for Schedule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (step, method) in &self.steps {
            match method {
                Method::Squares(_) => write!(f, "{step}: mirrored tiles swap; "),
                Method::Small(..) => {
                    write!(f, "{step}: whole, through shared memory or the scratch; ")
                }
                Method::Rectangles(_, sizes) => write!(f, "{step}: {sizes}; "),
            }?;
        }
        write!(f, "in place, {} bytes of scratch", self.scratch_bytes())
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;
    use crate::launch::tests::H100;
    use crate::tuning;

    #[test]
    fn the_operations_stay_few_or_are_refused() {
        let count = |layout: Result<Layout, _>| {
            let schedule = Schedule::new(&layout.unwrap(), &tuning::IN_PLACE).unwrap();
            schedule.operations(&H100, 0, 1 << 62).map(|operations| operations.len())
        };
        let (src, dst) = ([96_000, 32_000, 160, 1], [96_000, 32_000, 200, 1]);
        let strides = cornerturn::Strides { src_bytes: Some(&src), dst_bytes: Some(&dst) };
        let view = Layout::permuted_strided(&[50_000, 2, 200, 160], &[0, 1, 3, 2], 1, strides);
        assert_eq!(count(view), Ok(2 * 2 * 50_000usize.div_ceil((16 << 20) / 32_000)));
        for [rows, cols] in [[200, 300], [5000, 6000]] {
            let absurd = Layout::permuted(&[1 << 35, rows, cols], &[0, 2, 1], 1);
            assert_eq!(count(absurd), Err(Error::TooLarge { bytes: (rows * cols) << 35 }));
        }
    }

    /// Numbers from 1 to `2^bits`, of every size.
    fn up_to(bits: u32) -> impl Strategy<Value = usize> {
        (0..1usize << bits, 0..bits).prop_map(|(number, down)| (number >> down) + 1)
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            cases: 20_000,
            rng_seed: RngSeed::Fixed(1),
            failure_persistence: None,
            ..ProptestConfig::default()
        })]

        #[test]
        fn any_rectangle_at_any_address_is_planned_within_the_bound(
            (long, short, is_tall) in (up_to(34), up_to(18), any::<bool>()),
            element_bytes in prop_oneof![up_to(4), up_to(12)],
            address in prop_oneof![Just(0), 0..1024u64],
        ) {
            let long = long.min((200 << 30) / short / element_bytes).max(1);
            let (rows, cols) = if is_tall { (long, short) } else { (short, long) };
            let layout = Layout::matrix(rows, cols, element_bytes).unwrap();
            let schedule = Schedule::new(&layout, &tuning::IN_PLACE).unwrap();
            prop_assert!(schedule.scratch_bytes() <= most_scratch_bytes(layout.src_bytes()), "{}", schedule);
            prop_assert!(schedule.operations(&H100, address, 1 << 40).unwrap().len() <= 3);
        }
    }
}
