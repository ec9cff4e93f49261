//! From the steps of a transpose in place to the operations that do them.

use std::fmt;

use cornerturn::backend::in_place::{
    Limits, Sizes, Step, Subarrays, most_scratch_bytes, plan_steps,
};
use cornerturn::{Layout, backend};

use super::small::within_boxes;
use super::{rectangles, squares};
use crate::error::Error;
use crate::hardware::{Hardware, WIDE_FETCH_BYTES};
use crate::launch::choose::choose_operation;
use crate::launch::operation::Operation;

/// The steps of a transpose in place, which do not depend on its address.
#[derive(Clone, Debug)]
pub(crate) struct InPlaceSchedule {
    steps: Vec<(Step, StepMethod)>,
}

/// How the GPU does one step.
#[derive(Clone, Debug)]
enum StepMethod {
    Squares(Layout),
    /// Subarrays that fit the scratch, where they go this many at a time unless a box holds them.
    Small(Subarrays, usize),
    Rectangles(Subarrays, Sizes),
}

impl InPlaceSchedule {
    pub(crate) fn new(layout: &Layout, limits: &Limits) -> Result<InPlaceSchedule, Error> {
        let room_bytes = most_scratch_bytes(backend::form(layout).bytes()) - WIDE_FETCH_BYTES;
        let method = |step: &Step| match step {
            Step::Squares(layout) => StepMethod::Squares(layout.clone()),
            Step::Small(subarrays) => StepMethod::Small(
                subarrays.clone(),
                (limits.small_bytes / subarrays.bytes()).clamp(1, subarrays.most_in_group()),
            ),
            Step::Rectangles(subarrays, matrix) => StepMethod::Rectangles(
                subarrays.clone(),
                rectangles::sizes(*matrix, limits, room_bytes),
            ),
        };
        let steps =
            plan_steps(layout, limits)?.into_iter().map(|step| (step.clone(), method(&step)));
        Ok(InPlaceSchedule { steps: steps.collect() })
    }

    /// The scratch that it needs, at any alignment.
    pub(crate) fn scratch_bytes(&self) -> usize {
        let aligned = self.steps.iter().map(|(_, method)| match method {
            StepMethod::Squares(_) => 0,
            StepMethod::Small(subarrays, group_len) => group_len * subarrays.bytes(),
            StepMethod::Rectangles(_, sizes) => rectangles::scratch_bytes(sizes),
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
                StepMethod::Squares(layout) => {
                    operations.extend(squares::plan(hardware, layout, array)?)
                }
                StepMethod::Small(subarrays, group_len) => {
                    if let Some(launches) = within_boxes(hardware, &subarrays.whole(), array)? {
                        operations.extend(launches);
                        continue;
                    }
                    check_count(subarrays, *group_len)?;
                    for (offset, count) in (0..subarrays.groups(*group_len))
                        .map(|index| subarrays.group(*group_len, index))
                    {
                        let ([out, back], group) =
                            (subarrays.through_scratch(count), array + offset as u64);
                        operations.push(choose_operation(hardware, &out, group, scratch)?);
                        operations.push(choose_operation(hardware, &back, scratch, group)?);
                    }
                }
                StepMethod::Rectangles(subarrays, sizes) => {
                    check_count(subarrays, 1)?;
                    for (offset, _) in
                        (0..subarrays.groups(1)).map(|index| subarrays.group(1, index))
                    {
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

/// Refuses a step with too many groups of subarrays. Each takes a few operations, and an operation
/// takes two kilobytes of the host's memory.
fn check_count(subarrays: &Subarrays, group_len: usize) -> Result<(), Error> {
    const MOST_GROUPS: usize = 1 << 16;
    if subarrays.groups(group_len) > MOST_GROUPS {
        return Err(Error::TooLarge { bytes: backend::form(&subarrays.whole()).bytes() });
    }
    Ok(())
}

impl fmt::Display for InPlaceSchedule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (step, method) in &self.steps {
            match method {
                StepMethod::Squares(_) => write!(f, "{step}: mirrored tiles swap; "),
                StepMethod::Small(..) => {
                    write!(f, "{step}: whole, through shared memory or the scratch; ")
                }
                StepMethod::Rectangles(_, sizes) => write!(f, "{step}: {sizes}; "),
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
    use crate::hardware::H100;
    use crate::tuning;

    #[test]
    fn the_operations_stay_few_or_are_refused() {
        let count = |layout: Result<Layout, _>| {
            let schedule = InPlaceSchedule::new(&layout.unwrap(), &tuning::IN_PLACE).unwrap();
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
            let schedule = InPlaceSchedule::new(&layout, &tuning::IN_PLACE).unwrap();
            prop_assert!(schedule.scratch_bytes() <= most_scratch_bytes(layout.src_bytes()), "{}", schedule);
            prop_assert!(schedule.operations(&H100, address, 1 << 40).unwrap().len() <= 3);
        }
    }
}
