"""The numbers that a case converts, and what NumPy and ml_dtypes say that they become."""

import math
from collections.abc import Callable
from typing import Any

import ml_dtypes
import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from cases import NUMBERS, OURS, Case
from samples import Reader

Numbers = NDArray[Any]
Factor = Numbers | complex | None

# The source repeats after this many numbers. It is prime, so no shape is in step with it.
PERIOD = 1_000_003
LARGEST: dict[np.dtype[Any], int] = {
    np.dtype(ml_dtypes.float8_e4m3fn): 448,
    np.dtype(ml_dtypes.float8_e5m2): 57344,
}


def rounded_to_odd(exact: Numbers) -> Numbers:
    """ml_dtypes narrows a float64 by way of a float32. This one leaves it no second rounding."""
    near = exact.astype("f4")
    far = np.nextafter(near, np.where(exact > near, np.inf, -np.inf).astype("f4"))
    return np.where((near != exact) & np.isfinite(near) & (near.view("u4") % 2 == 0), far, near)


@np.errstate(all="ignore")
def converted(
    y: ArrayLike,
    dtype: DTypeLike | None = None,
    scale: Factor = None,
    offset: Factor = None,
    conj: bool = False,
) -> Numbers:
    """What a conversion should make of numbers that are already in the result's order."""
    y = np.asarray(y)
    dtype = np.dtype(y.dtype.name if dtype is None else dtype)
    working = "f8" if {y.dtype.name, dtype.name} & {"float64", "complex128", "int32"} else "f4"
    if y.dtype.kind == "c":
        a, b = y.real.astype(working), (-y.imag if conj else y.imag).astype(working)
        if scale is not None:
            c, d = (np.asarray(part, working) for part in (np.real(scale), np.imag(scale)))
            a, b = a * c - b * d, a * d + b * c
        result = np.empty(y.shape, dtype)
        result.real, result.imag = a, b
        return result

    if y.dtype == dtype and scale is None and offset is None:
        return y.copy()
    y = y.astype(working)
    y = y if scale is None else y * np.asarray(scale).astype(working)
    y = np.asarray(y if offset is None else y + np.asarray(offset).astype(working))
    if dtype.kind in "iu":
        y = np.clip(np.rint(np.nan_to_num(y)), np.iinfo(dtype.name).min, np.iinfo(dtype.name).max)
    elif dtype.itemsize == 1:
        y = np.clip(y, -LARGEST[dtype], LARGEST[dtype])
    if working == "f8" and dtype.name.startswith(("bfloat", "float8")):
        y = rounded_to_odd(np.asarray(y))
    return np.array(y, order="C").astype(dtype)


def period(case: Case) -> Numbers:
    """The start of the source: all of an integer's range, or floats the size of a model's."""
    dtype, dice = np.dtype(NUMBERS[case.dtype]), np.random.default_rng(1)
    if dtype.kind in "iu":
        return np.frombuffer(dice.bytes(PERIOD * dtype.itemsize), dtype)
    real, imaginary = dice.normal(size=(2, PERIOD))
    numbers: Numbers = real + 1j * imaginary if dtype.kind == "c" else real
    return numbers.astype(dtype)


def spread(case: Case, values: tuple[float, ...]) -> Numbers:
    """A real scale or offset, in the shape that broadcasts against the result."""
    sides = [len(values) if axis == case.channel_axis else 1 for axis in range(len(case.shape))]
    return np.array(values, "f4").reshape(sides)


def checker(case: Case, samples: int, read_dst: Reader) -> Callable[[str], bool]:
    """A test of an engine's result, at random places. Peers may round in their own ways."""
    count, dtype = math.prod(case.shape), np.dtype(NUMBERS[case.to])
    places = np.append(np.random.default_rng(2).integers(count, size=samples), [0, count - 1])
    indices = np.unravel_index(places, case.result_shape)
    in_source = [places] * len(case.shape)
    for to, axis in enumerate(case.axes):
        in_source[axis] = case.shape[axis] - 1 - indices[to] if to in case.flips else indices[to]
    numbers = period(case)[np.ravel_multi_index(tuple(in_source), case.shape) % PERIOD]

    def at_places(values: tuple[float, ...]) -> Factor:
        if not values or dtype.kind == "c":
            return complex(*values) if values else None
        return np.array(values)[0 if case.channel_axis is None else indices[case.channel_axis]]

    expected = converted(numbers, dtype, at_places(case.scale), at_places(case.offset), case.conj)
    offsets = (places[:, None] * dtype.itemsize + np.arange(dtype.itemsize)).ravel()

    def is_right(engine: str) -> bool:
        found = read_dst(offsets).view(dtype)
        if engine == OURS:
            return found.tobytes() == expected.tobytes()
        step = {1: 0.25, 2: 0.01}.get(dtype.itemsize, 1e-5)
        return bool(np.allclose(found.astype("c16"), expected.astype("c16"), step, step))

    return is_right
