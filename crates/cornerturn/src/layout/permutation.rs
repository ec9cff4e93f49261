//! An order of axes that has been checked.

use std::ops::Deref;

use crate::Error;

/// A list that names each axis once. The caller picks the list, so that it need not allocate.
#[derive(Clone, Debug)]
pub struct Permutation<L>(L);

impl<L: Deref<Target = [usize]>> Permutation<L> {
    /// Checks that `axes` names each of `rank` axes once.
    pub fn new(axes: L, rank: usize) -> Result<Self, Error> {
        if axes.len() != rank {
            return Err(Error::AxisCount { rank, given: axes.len() });
        }
        for (index, &axis) in axes.iter().enumerate() {
            if axis >= rank {
                return Err(Error::AxisOutOfRange { axis: axis.cast_signed(), rank });
            } else if axes[..index].contains(&axis) {
                return Err(Error::RepeatedAxis { axis });
            }
        }
        Ok(Permutation(axes))
    }

    /// Takes axes as NumPy does: negative ones count from the end, and the default is reversed.
    pub fn signed(axes: Option<&[isize]>, rank: usize) -> Result<Self, Error>
    where
        L: FromIterator<usize>,
    {
        let Some(axes) = axes else { return Ok(Permutation((0..rank).rev().collect())) };
        // One that is before the start keeps its bits, and so is reported as it was given.
        let from_start = |&axis: &isize| match rank.checked_add_signed(axis) {
            Some(index) if axis < 0 => index,
            _ => axis.cast_unsigned(),
        };
        Self::new(axes.iter().map(from_start).collect(), rank)
    }
}

impl<L: Deref<Target = [usize]>> Deref for Permutation<L> {
    type Target = [usize];

    fn deref(&self) -> &[usize] {
        &self.0
    }
}
