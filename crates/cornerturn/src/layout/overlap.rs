//! Whether a strided destination overlaps itself.
//!
//! It does if some steps along its axes, not all zero, add up to less than an element. Nearly every
//! array nests each axis within one step of the next, and is cleared at a glance. Others, such as
//! 2x3 with strides of 3 and 2, need a search.

use crate::Error;
use crate::axis::sort_by_dst_stride;
use crate::form::Form;

/// The search is a knapsack problem, so it gives up after this many steps: some tens of
/// milliseconds.
const MOST_STEPS: usize = 1 << 22;

/// One axis, and how far the axes with smaller strides and the element reach together.
struct NestedAxis {
    last: i128,
    stride: i128,
    reach: i128,
}

pub(super) fn check_destination(form: &Form) -> Result<(), Error> {
    let mut axes: Vec<_> = form.axes().copied().collect();
    sort_by_dst_stride(&mut axes);
    let mut axes_inside = Vec::new();
    let (mut reach, mut steps_left) = (form.dst_element_bytes() as i128 - 1, MOST_STEPS);
    for axis in axes {
        let (last, stride) = (axis.len as i128 - 1, axis.dst_stride_bytes as i128);
        if stride < form.dst_element_bytes() as i128 {
            return Err(Error::SelfOverlap);
        }
        // Of two elements that clash, one is further along the last axis in which they differ.
        for steps in 1..=last.min(reach / stride) {
            search(&axes_inside, steps * stride, &mut steps_left)?;
        }
        axes_inside.push(NestedAxis { last, stride, reach });
        reach += last * stride;
    }
    Ok(())
}

/// Fails if steps along `axes_inside` can bring `distance`, which is within their reach, below an
/// element.
fn search(axes_inside: &[NestedAxis], distance: i128, steps_left: &mut usize) -> Result<(), Error> {
    *steps_left = steps_left.checked_sub(1).ok_or(Error::TangledStrides)?;
    let Some((&NestedAxis { last, stride, reach }, inner)) = axes_inside.split_last() else {
        return Err(Error::SelfOverlap);
    };
    let fewest = -(reach - distance).div_euclid(stride);
    let most = (reach + distance).div_euclid(stride);
    (fewest.max(-last)..=most.min(last))
        .try_for_each(|steps| search(inner, distance - steps * stride, steps_left))
}

#[cfg(test)]
mod tests {
    use crate::{Error, Layout, Strides};

    fn verdict(shape: [usize; 3], strides: [isize; 3], element_bytes: usize) -> Result<(), Error> {
        let strides = Strides { src_bytes: None, dst_bytes: Some(&strides) };
        Layout::permuted_strided(&shape, &[0, 1, 2], element_bytes, strides).map(drop)
    }

    #[test]
    fn the_verdict_is_that_of_listing_every_byte() {
        let mut disjoint = 0;
        for (shape, element_bytes) in
            [([2, 3, 2], 1), ([3, 2, 4], 1), ([2, 2, 3], 2), ([4, 1, 3], 3)]
        {
            for code in 0..20 * 20 * 20 {
                let strides = [code / 400 - 4, code / 20 % 20, code % 20 - 9];
                let mut bytes: Vec<isize> = (0..element_bytes as isize).collect();
                for (len, stride) in shape.into_iter().zip(strides) {
                    let along = |&byte: &isize| (0..len as isize).map(move |at| byte + at * stride);
                    bytes = bytes.iter().flat_map(along).collect();
                }
                bytes.sort_unstable();
                let clash = bytes.windows(2).any(|pair| pair[0] == pair[1]);
                let expected = if clash { Err(Error::SelfOverlap) } else { Ok(()) };
                assert_eq!(
                    verdict(shape, strides, element_bytes),
                    expected,
                    "{shape:?} {strides:?}"
                );
                disjoint += usize::from(!clash);
            }
        }
        assert!(disjoint > 5000, "only {disjoint} destinations were disjoint");
    }

    #[test]
    fn a_search_that_would_take_too_long_is_refused() {
        let side = 1 << 13;
        let strides = [(1 << 40) + (1 << 27), (1 << 40) + (1 << 14) + 1, 1 << 40];
        assert_eq!(verdict([side; 3], strides, 1), Err(Error::TangledStrides));
    }
}
