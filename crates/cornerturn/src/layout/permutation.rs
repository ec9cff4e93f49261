//! An order of axes, and the flips of its result, that have been checked.

use std::ops::Deref;

use crate::Error;

/// A list that names each axis once, and the axes of the result that are then reversed. The caller
/// picks the kind of list, so that it need not allocate.
#[derive(Clone, Debug)]
pub struct Permutation<L> {
    order: L,
    flip: L,
}

impl<L: Deref<Target = [usize]> + Default> Permutation<L> {
    /// Checks that `axes` names each of `rank` axes once.
    pub fn new(axes: L, rank: usize) -> Result<Self, Error> {
        if axes.len() != rank {
            return Err(Error::AxisCount { rank, given: axes.len() });
        }
        check_distinct(&axes, rank)?;
        Ok(Permutation { order: axes, flip: L::default() })
    }

    /// Checks `flip`, and makes it the axes of the result that are reversed.
    pub fn with_flip(self, flip: L) -> Result<Self, Error> {
        check_distinct(&flip, self.order.len())?;
        Ok(Permutation { flip, ..self })
    }
}

impl<L: Deref<Target = [usize]> + Default + FromIterator<usize>> Permutation<L> {
    /// Takes axes as NumPy does: negative ones count from the end, and the default is reversed.
    pub fn signed(axes: Option<&[isize]>, rank: usize) -> Result<Self, Error> {
        match axes {
            Some(axes) => Self::new(from_start(axes, rank), rank),
            None => Ok(Permutation { order: (0..rank).rev().collect(), flip: L::default() }),
        }
    }

    /// NumPy's `rot90`: `k` quarter turns from the first axis of `plane` towards the second.
    pub fn rot90(k: i32, plane: [usize; 2], rank: usize) -> Result<Self, Error> {
        let turn = QuarterTurns::new(k, plane, rank)?;
        let order = (0..rank).map(|to| turn.source_axis(to)).collect();
        Ok(Permutation { order, flip: turn.flip().iter().copied().collect() })
    }

    /// Goes on to reverse these axes of the result, which may count from the end. One that was
    /// reversed already then runs forwards.
    pub fn then_flip(self, flip: &[isize]) -> Result<Self, Error> {
        let rank = self.order.len();
        let flip: L = from_start(flip, rank);
        check_distinct(&flip, rank)?;
        let flip = (0..rank).filter(|axis| self.flip.contains(axis) != flip.contains(axis));
        Ok(Permutation { flip: flip.collect(), order: self.order })
    }
}

impl<L: Deref<Target = [usize]>> Permutation<L> {
    /// The axes of the result that are reversed.
    pub fn flip(&self) -> &[usize] {
        &self.flip
    }

    /// Whether the result walks this axis of the source from its end.
    pub fn reverses(&self, source_axis: usize) -> bool {
        self.flip.iter().any(|&to| self.order[to] == source_axis)
    }
}

impl<L: Deref<Target = [usize]>> Deref for Permutation<L> {
    type Target = [usize];

    fn deref(&self) -> &[usize] {
        &self.order
    }
}

/// Quarter turns as a swap of two axes and a flip, with no list to allocate.
pub(super) struct QuarterTurns {
    /// From 0 to 3.
    k: i32,
    plane: [usize; 2],
}

impl QuarterTurns {
    pub(super) fn new(k: i32, plane: [usize; 2], rank: usize) -> Result<QuarterTurns, Error> {
        check_distinct(&plane, rank).map(|()| QuarterTurns { k: k.rem_euclid(4), plane })
    }

    /// The axis of the source that becomes this axis of the result.
    pub(super) fn source_axis(&self, to: usize) -> usize {
        match self.plane.iter().position(|&axis| axis == to) {
            Some(at) if self.k % 2 == 1 => self.plane[1 - at],
            _ => to,
        }
    }

    /// The axes of the result that are reversed.
    pub(super) fn flip(&self) -> &[usize] {
        match self.k {
            0 => &[],
            1 => &self.plane[..1],
            2 => &self.plane,
            _ => &self.plane[1..],
        }
    }
}

/// Checks that an array of this rank has all of these axes, and that none is named twice.
#[inline]
pub(super) fn check_distinct(axes: &[usize], rank: usize) -> Result<(), Error> {
    for (index, &axis) in axes.iter().enumerate() {
        if axis >= rank {
            return Err(Error::AxisOutOfRange { axis: axis.cast_signed(), rank });
        } else if axes[..index].contains(&axis) {
            return Err(Error::RepeatedAxis { axis });
        }
    }
    Ok(())
}

/// Counts negative axes from the start. One that is before the start keeps its bits, and so is
/// reported as it was given.
fn from_start<L: FromIterator<usize>>(axes: &[isize], rank: usize) -> L {
    let index = |&axis: &isize| match rank.checked_add_signed(axis) {
        Some(index) if axis < 0 => index,
        _ => axis.cast_unsigned(),
    };
    axes.iter().map(index).collect()
}
