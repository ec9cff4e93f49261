//! Separate arrays of one shape, and the *joined* array that has them along its last axis.
//!
//! If the listed arrays lay at a fixed pitch, this would be an ordinary permutation. So it is
//! planned as one, in made-up offsets at a pitch that the back end chooses. The high bits of an
//! offset then pick an array from the list, and the low bits a byte of it:
//!
//! ```text
//!  offsets    0           pitch       2 * pitch
//!             | a0 a1 a2  | b0 b1 b2  | c0 c1 c2      <-->     a0 b0 c0 a1 b1 c1 a2 b2 c2
//!  list         &a          &b          &c
//! ```

use std::ops::Range;

use super::apart::{Region, check_apart};
use super::entries::Entry;
use crate::layout::{Permutation, Strides};
use crate::memory::with_capacity;
use crate::{Error, Layout, Side};

/// An `interleave` or a `deinterleave`, checked but for its addresses.
///
/// Those are of the element with all indices zero: one for the joined array, and one for each array
/// of the list.
#[derive(Clone, Debug)]
pub struct Interleaving {
    count: usize,
    arrays: Arrays,
    /// Only the side that is not listed matters: it is the whole joined array.
    joined: Layout,
    /// There are none if the arrays are empty.
    groups: Vec<Group>,
}

/// Neighbours in the list that have the same strides. Usually that is all of them.
#[derive(Clone, Debug)]
pub struct Group {
    /// Their places in the list.
    pub indices: Range<usize>,
    /// Between one of them and its elements of the joined array.
    pub single: Layout,
    strides_bytes: Vec<isize>,
}

/// Some arrays of a group as if they were one, in made-up offsets.
#[derive(Debug)]
pub struct MadeUpArray {
    /// Between them and their elements of the joined array.
    pub layout: Layout,
    /// The lowest address of those elements.
    pub joined: u64,
    /// For each array, what turns a made-up offset within it into an address by a wrapping sum.
    pub bases: Vec<u64>,
}

/// What all the arrays have in common.
#[derive(Clone, Debug)]
struct Arrays {
    listed: Side,
    shape: Vec<usize>,
    element_bytes: usize,
    joined_strides_bytes: Vec<isize>,
}

impl Arrays {
    /// Between one array and the joined one or, given a count, between so many along a last axis.
    fn layout(
        &self,
        count: Option<usize>,
        strides_bytes: Option<&[isize]>,
    ) -> Result<Layout, Error> {
        let shape = [&self.shape, count.as_slice()].concat();
        let joined = Some(match count {
            Some(_) => &self.joined_strides_bytes[..],
            None => &self.joined_strides_bytes[..shape.len()],
        });
        let (src_bytes, dst_bytes) = match self.listed {
            Side::Source => (strides_bytes, joined),
            Side::Destination => (joined, strides_bytes),
        };
        let order = Permutation::<Vec<_>>::new((0..shape.len()).collect(), shape.len())?;
        order.layout(&shape, self.element_bytes, Strides { src_bytes, dst_bytes })
    }
}

impl Interleaving {
    /// For `count` contiguous arrays of `len` elements, on the `listed` side. The joined array has
    /// a row for each element, and this pitch unless it is contiguous too.
    pub fn of_rows(
        listed: Side,
        [count, len]: [usize; 2],
        element_bytes: usize,
        joined_pitch_bytes: Option<usize>,
    ) -> Result<Self, Error> {
        // One that saturates makes the layout too large, unless it is never stepped by.
        let signed = |bytes: usize| isize::try_from(bytes).unwrap_or(isize::MAX);
        let pitch_bytes = joined_pitch_bytes.unwrap_or(count.saturating_mul(element_bytes));
        let (joined, each) = ([pitch_bytes, element_bytes].map(signed), [signed(element_bytes)]);
        Self::new(listed, &[len], element_bytes, &joined, std::iter::repeat_n(&each[..], count))
    }

    /// For arrays of this shape on the `listed` side, given the strides of each, and those of the
    /// joined array, which has one more axis.
    pub fn new<'a>(
        listed: Side,
        shape: &[usize],
        element_bytes: usize,
        joined_strides_bytes: &[isize],
        listed_strides_bytes: impl ExactSizeIterator<Item = &'a [isize]>,
    ) -> Result<Self, Error> {
        let (shape, joined_strides_bytes) = (shape.to_vec(), joined_strides_bytes.to_vec());
        let arrays = Arrays { listed, shape, element_bytes, joined_strides_bytes };
        let count = listed_strides_bytes.len();
        let joined = arrays.layout(Some(count), None)?;

        let mut groups = Vec::new();
        let mut each = listed_strides_bytes.enumerate().peekable();
        while let Some((start, strides)) = each.next().filter(|_| joined.src_bytes() > 0) {
            let mut indices = start..start + 1;
            while each.next_if(|&(_, next)| next == strides).is_some() {
                indices.end += 1;
            }
            let single = arrays.layout(None, Some(strides)).map_err(|why| match why {
                Error::SelfOverlap | Error::TangledStrides => {
                    Error::ListOverlap { index: start, other_side: listed, other_index: start }
                }
                other => other,
            })?;
            groups.push(Group { indices, single, strides_bytes: strides.to_vec() });
        }
        Ok(Interleaving { count, arrays, joined, groups })
    }

    /// The side that is a list: the source of an `interleave`.
    pub fn listed(&self) -> Side {
        self.arrays.listed
    }

    /// The length of the list.
    pub fn count(&self) -> usize {
        self.count
    }

    /// The size of all elements.
    pub fn bytes(&self) -> usize {
        self.joined.form().bytes()
    }

    /// From the joined array's lowest byte to its highest.
    pub fn joined_bytes(&self) -> usize {
        self.joined.span_bytes(self.listed().other())
    }

    /// The list, cut wherever the strides change.
    pub fn groups(&self) -> &[Group] {
        &self.groups
    }

    /// Checks that nothing is written where another array lies. The joined array has the index 0.
    pub fn check_addresses(&self, joined: u64, listed: &[u64]) -> Result<(), Error> {
        assert_eq!(listed.len(), self.count);
        let region = |layout, side, first, index| Region {
            layout,
            side,
            lowest: Layout::lowest(layout, side, first),
            index,
        };
        let mut regions = with_capacity(1 + listed.len())?;
        regions.push(region(&self.joined, self.listed().other(), joined, 0));
        for Group { indices, single, .. } in &self.groups {
            regions.extend(indices.clone().map(|at| region(single, self.listed(), listed[at], at)));
        }
        check_apart(&regions)
    }

    /// The first of the joined array's elements that belong to the array at this index.
    fn joined_at(&self, joined: u64, index: usize) -> u64 {
        let step_bytes = self.arrays.joined_strides_bytes[self.arrays.shape.len()];
        joined.wrapping_add_signed(index as i64 * step_bytes as i64)
    }

    /// Some arrays of a group at a made-up pitch, which is at least twice the span of each.
    pub fn make_up(
        &self,
        group: &Group,
        indices: Range<usize>,
        pitch_bytes: u64,
        (joined, listed): (u64, &[u64]),
    ) -> Result<MadeUpArray, Error> {
        let side = self.listed();
        let pitch = isize::try_from(pitch_bytes).map_err(|_| Error::SizeOverflow { side })?;
        let strides_bytes = [&group.strides_bytes[..], &[pitch]].concat();
        let layout = self.arrays.layout(Some(indices.len()), Some(&strides_bytes))?;
        let joined = layout.lowest(side.other(), self.joined_at(joined, indices.start));
        let mut bases = with_capacity(indices.len())?;
        bases.extend(listed[indices].iter().zip(0..).map(|(&first, place)| {
            group.single.lowest(side, first).wrapping_sub(place * pitch_bytes)
        }));
        Ok(MadeUpArray { layout, joined, bases })
    }

    /// One array of a group, as a transpose of its own.
    pub fn entry<'a>(
        &self,
        group: &'a Group,
        index: usize,
        joined: u64,
        listed: &[u64],
    ) -> Entry<'a> {
        let (layout, own, joined) = (&group.single, listed[index], self.joined_at(joined, index));
        let (src, dst) = if self.listed() == Side::Source { (own, joined) } else { (joined, own) };
        let (src, dst) = (layout.lowest(Side::Source, src), layout.lowest(Side::Destination, dst));
        Entry { layout, src, dst }
    }
}

/// Checks the lengths of contiguous arrays and of the one that joins them, and returns the first's.
pub fn check_listed_lens(
    listed: Side,
    lens: impl IntoIterator<Item = usize>,
    joined_len: usize,
) -> Result<usize, Error> {
    let (mut first, mut needed_len) = (None, 0usize);
    for (index, actual_len) in lens.into_iter().enumerate() {
        let first_len = *first.get_or_insert(actual_len);
        if actual_len != first_len {
            return Err(Error::UnequalArrays { side: listed, index, actual_len, first_len });
        }
        needed_len =
            needed_len.checked_add(actual_len).ok_or(Error::SizeOverflow { side: listed })?;
    }
    if joined_len != needed_len {
        return Err(Error::WrongLength {
            side: listed.other(),
            needed_len,
            actual_len: joined_len,
        });
    }
    Ok(first.unwrap_or(0))
}
