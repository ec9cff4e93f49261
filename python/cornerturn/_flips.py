"""Flips and quarter turns as lists of axes, in plain Python that `torch.compile` can trace."""

import operator
from collections.abc import Iterable
from typing import Any, SupportsIndex

from cornerturn._types import Flip


def listed_flip(flip: Flip, rank: int) -> list[int]:
    """The axes that `flip` names, for a caller that needs them before the native module does."""
    if flip is None:
        return list(range(rank))
    axes: Any = flip
    # An array with no axes has `__iter__`, but is one number.
    if not isinstance(axes, Iterable) or (hasattr(axes, "ndim") and axes.ndim == 0):
        axes = [axes]
    axes = list(axes)
    if any(isinstance(axis, bool) for axis in axes):
        raise TypeError(f"flip must be an integer or a tuple of integers, not {flip!r}")
    return _from_start(axes, rank, "flip does not fit the result")


def quarter_turns(
    k: SupportsIndex, axes: Iterable[SupportsIndex], rank: int
) -> tuple[tuple[int, ...], tuple[int, ...]]:
    """The `axes` and the `flip` with which a transpose is `np.rot90(x, k, axes)`."""
    plane = _from_start(axes, rank, "axes does not fit x")
    if len(plane) != 2:
        raise ValueError(f"axes must name the 2 axes of a plane, not {len(plane)}")
    first, second = plane
    turns, order = operator.index(k) % 4, list(range(rank))
    if turns % 2:
        order[first], order[second] = second, first
    flips = ((), (first,), (first, second), (second,))
    return tuple(order), flips[turns]


def _from_start(axes: Iterable[SupportsIndex], rank: int, misfit: str) -> list[int]:
    """Checks that the axes exist and differ, and counts the negative ones from the start."""
    listed: list[int] = []
    for given in axes:
        axis = operator.index(given)
        if not -rank <= axis < rank:
            raise ValueError(
                f"{misfit}: there is no axis {axis}: the array has {rank}, counted from 0"
            )
        if axis % rank in listed:
            raise ValueError(f"{misfit}: axis {axis % rank} is repeated")
        listed.append(axis % rank)
    return listed
