//! Reading the arguments that are not arrays.

use std::num::NonZeroUsize;

use cornerturn::{BitOrder, Packing};
use pyo3::exceptions::PyOverflowError;
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyTuple};

use crate::array::PerAxis;
use crate::error::{Result, raise};
use crate::framework::Word;
use crate::operation::Axes;

/// The order of the result's axes as NumPy takes it, for an array that has `rank` of them.
pub(crate) fn axes(given: Option<&Bound<PyAny>>, rank: usize) -> Result<Axes> {
    Ok(Axes::signed(given.map(signed_axes).transpose()?.as_deref(), rank)?)
}

/// The same, with the axes of the result that `flip` names reversed. As in NumPy's `flip`, `None`
/// names them all.
pub(crate) fn flipped_axes(
    given: Option<&Bound<PyAny>>,
    flip: &Bound<PyAny>,
    rank: usize,
) -> Result<Axes> {
    if is_no_flip(flip) {
        return axes(given, rank);
    }
    let axes = axes(given, rank)?;
    let flip = if flip.is_none() { (0..rank as isize).collect() } else { flip_axes(flip)? };
    match axes.then_flip(&flip) {
        Ok(axes) => Ok(axes),
        Err(why) => raise!(PyValueError, "flip does not fit the result: {why}"),
    }
}

/// Whether `flip` has its default value, which is far quicker to see than to read it.
pub(crate) fn is_no_flip(flip: &Bound<PyAny>) -> bool {
    flip.cast_exact::<PyTuple>().is_ok_and(|axes| axes.is_empty())
}

/// Reads one axis, or any collection of them, as their order does not matter.
pub(crate) fn flip_axes(given: &Bound<PyAny>) -> Result<PerAxis<isize>> {
    // `flip=False` would otherwise reverse axis 0.
    let axis = |it: &Bound<PyAny>| it.extract().ok().filter(|_| !it.is_instance_of::<PyBool>());
    let one = || axis(given).map(|only| PerAxis::from_elem(only, 1));
    let many = || given.try_iter().ok()?.map(|it| axis(&it.ok()?)).collect();
    let numbers = if given.is_instance_of::<PyTuple>() { many() } else { one().or_else(many) };
    let Some(numbers) = numbers else {
        raise!(PyTypeError, "flip must be an integer or a tuple of integers, not {given:?}");
    };
    Ok(numbers)
}

/// Reads a sequence of axes, or one integer for an array that has a single axis.
pub(crate) fn signed_axes(given: &Bound<PyAny>) -> Result<PerAxis<isize>> {
    let mut numbers = PerAxis::new();
    let mut push = |axis: &Bound<PyAny>| axis.extract().map(|axis| numbers.push(axis));
    let outcome = if let Ok(tuple) = given.cast_exact::<PyTuple>() {
        tuple.iter_borrowed().try_for_each(|axis| push(&axis))
    } else if let Ok(len) = given.len() {
        (0..len).try_for_each(|at| push(&given.get_item(at)?))
    } else {
        push(given)
    };
    if outcome.is_err() {
        raise!(PyTypeError, "axes must be a sequence of integers or None, not {given:?}");
    }
    Ok(numbers)
}

/// The most threads, if the caller has set a limit.
pub(crate) fn threads(given: Option<&Bound<PyAny>>) -> Result<Option<NonZeroUsize>> {
    given.map(|given| count("threads", given, 1)).transpose().map(|most| most?.try_into().ok())
}

/// A whole number from `least` up.
pub(crate) fn count(name: &str, given: &Bound<PyAny>, least: usize) -> Result<usize> {
    match given.extract::<isize>() {
        Ok(number) if number >= least as isize => return Ok(number as usize),
        Ok(_) => {}
        Err(error) if !error.is_instance_of::<PyOverflowError>(given.py()) => {
            raise!(PyTypeError, "{name} must be an integer, not {given:?}")
        }
        Err(_) if given.gt(0)? => raise!(PyValueError, "{name} is too large: {given}"),
        Err(_) => {}
    }
    raise!(PyValueError, "{name} must be at least {least}, not {given}")
}

pub(crate) fn bit_order(given: &Bound<PyAny>) -> Result<BitOrder> {
    match given.extract::<&str>() {
        Ok("msb") => Ok(BitOrder::MsbFirst),
        Ok("lsb") => Ok(BitOrder::LsbFirst),
        _ => raise!(PyValueError, "bit_order must be 'msb' or 'lsb', not {given:?}"),
    }
}

/// The packing of elements in words of `word_bytes`.
pub(crate) fn packing(
    order: &Bound<PyAny>,
    bits: &Bound<PyAny>,
    word: Word,
    word_bytes: usize,
) -> Result<Packing> {
    let packing = Packing::new(count("bits", bits, 1)?, bit_order(order)?, 8 * word_bytes)?;
    Ok(if word == Word::BigEndian { cornerturn::backend::big_endian(packing) } else { packing })
}
