//! From the steps of a transpose in place to the operations that do them.

use std::fmt;

use cornerturn::backend::in_place::{
    Limits, Rectangle, Step, Subarrays, most_scratch_bytes, plan_steps,
};
use cornerturn::{Layout, backend};

use super::places::Places;
use super::small::within_boxes;
use super::{passes, squares};
use crate::error::Error;
use crate::hardware::{Hardware, WIDE_FETCH_BYTES};
use crate::launch::choose::choose_operation;
use crate::launch::operation::Operation;
use crate::tuning;

/// The steps of a transpose in place, which do not depend on its address.
#[derive(Clone, Debug)]
pub(crate) struct InPlaceSchedule {
    steps: Vec<StepMethod>,
}

/// How the GPU does one step.
#[derive(Clone, Debug)]
enum StepMethod {
    Squares(Layout),
    /// Subarrays that fit the scratch, where they go this many at a time unless a box holds them.
    Small(Subarrays, usize),
    Rectangles(Subarrays, Places),
    /// The whole permutation in two passes, where its steps would take more.
    Permutation(Places),
}

impl InPlaceSchedule {
    pub(crate) fn new(layout: &Layout, limits: &Limits) -> Result<InPlaceSchedule, Error> {
        let bytes = backend::form(layout).bytes();
        let room_bytes = most_scratch_bytes(bytes) - WIDE_FETCH_BYTES;
        let steps = plan_steps(layout, limits)?;
        let is_one_run = backend::form(layout).packing.is_none() && layout.src_bytes() == bytes;
        if is_one_run && steps.iter().map(|step| step.passes(limits)).sum::<usize>() > 2 {
            let least_segment_bytes = tuning::PERMUTATION_SEGMENT_BYTES.min(limits.segment_bytes);
            let limits = Limits { least_segment_bytes, ..*limits };
            if let Some(places) = Places::in_bands(layout, &limits, room_bytes) {
                return Ok(InPlaceSchedule { steps: vec![StepMethod::Permutation(places)] });
            }
        }

        let method = |step| {
            Ok(match step {
                Step::Squares(layout) => StepMethod::Squares(layout),
                Step::Small(subarrays) => {
                    let fitting = limits.small_bytes / subarrays.bytes();
                    let group_len = fitting.clamp(1, subarrays.most_in_group());
                    StepMethod::Small(subarrays, group_len)
                }
                Step::Rectangles(subarrays, Rectangle { rows, cols, element_bytes }) => {
                    let matrix = Layout::matrix(rows, cols, element_bytes)?;
                    StepMethod::Rectangles(
                        subarrays,
                        Places::of_matrix(&matrix, limits, room_bytes),
                    )
                }
            })
        };
        Ok(InPlaceSchedule { steps: steps.into_iter().map(method).collect::<Result<_, Error>>()? })
    }

    /// The scratch that it needs, at any alignment.
    pub(crate) fn scratch_bytes(&self) -> usize {
        let aligned = self.steps.iter().map(|method| match method {
            StepMethod::Squares(_) => 0,
            StepMethod::Small(subarrays, group_len) => group_len * subarrays.bytes(),
            StepMethod::Rectangles(_, places) | StepMethod::Permutation(places) => {
                places.scratch_bytes()
            }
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
        for method in &self.steps {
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
                StepMethod::Rectangles(subarrays, places) => {
                    check_count(subarrays, 1)?;
                    for (offset, _) in
                        (0..subarrays.groups(1)).map(|index| subarrays.group(1, index))
                    {
                        let matrix = array + offset as u64;
                        operations.extend(passes::plan(hardware, places, matrix, scratch)?);
                    }
                }
                StepMethod::Permutation(places) => {
                    operations.extend(passes::plan(hardware, places, array, scratch)?)
                }
            }
        }
        Ok(operations)
    }
}

/// Refuses a step with too many groups of subarrays. Each takes a few operations, and an operation
/// takes a few kilobytes of the host's memory.
fn check_count(subarrays: &Subarrays, group_len: usize) -> Result<(), Error> {
    const MOST_GROUPS: usize = 1 << 16;
    if subarrays.groups(group_len) > MOST_GROUPS {
        return Err(Error::TooLarge { bytes: backend::form(&subarrays.whole()).bytes() });
    }
    Ok(())
}

impl fmt::Display for InPlaceSchedule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for method in &self.steps {
            match method {
                StepMethod::Squares(layout) => write!(f, "{layout}: mirrored tiles swap; "),
                StepMethod::Small(subarrays, _) => {
                    let layout = subarrays.whole();
                    write!(f, "{layout}: whole, through shared memory or the scratch; ")
                }
                StepMethod::Rectangles(subarrays, places) => {
                    write!(f, "{}: {places}; ", subarrays.whole())
                }
                StepMethod::Permutation(places) => write!(f, "{}: {places}; ", places.layout),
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
            cases: 3000,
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

        #[test]
        fn any_permutation_is_planned_within_the_bound(
            (sides, axes) in (3..14usize).prop_flat_map(|rank| {
                let side = prop_oneof![2..4usize, up_to(8), up_to(24)];
                (vec![side; rank], Just(Vec::from_iter(0..rank)).prop_shuffle())
            }),
            element_bytes in up_to(4),
            address in prop_oneof![Just(0), 0..1024u64],
        ) {
            let mut left = (20 << 30) / element_bytes;
            let shape = Vec::from_iter(sides.into_iter().map(|side: usize| {
                let side = side.min(left);
                left /= side;
                side
            }));
            let layout = Layout::permuted(&shape, &axes, element_bytes).unwrap();
            let schedule = InPlaceSchedule::new(&layout, &tuning::IN_PLACE).unwrap();
            prop_assert!(schedule.scratch_bytes() <= most_scratch_bytes(layout.src_bytes()), "{}", schedule);
            if let [StepMethod::Permutation(_)] = schedule.steps[..] {
                prop_assert_eq!(schedule.operations(&H100, address, 1 << 40).unwrap().len(), 3);
            }
        }
    }
}
