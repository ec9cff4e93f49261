"""The functions on lists of arrays."""

import sys
from collections.abc import Iterable, Mapping
from typing import Any, overload

from cornerturn._libraries import NUMPY, AnyLibrary, adopt
from cornerturn._types import AnyArray, Array, ArrayLike, Axes, Threads, Transposable


def _listed(arrays: Iterable[Any], name: str) -> list[Any]:
    """A list of our own, which no other thread can change during the call."""
    if not isinstance(arrays, Iterable):
        raise TypeError(f"{name} must be a sequence of arrays, not {type(arrays).__name__}")
    pandas = sys.modules.get("pandas")
    if isinstance(arrays, Mapping) or (pandas is not None and isinstance(arrays, pandas.DataFrame)):
        raise TypeError(
            f"{name} must be a sequence of arrays, and this {type(arrays).__name__} would give its "
            f"keys; pass [{name}[key] for key in {name}]"
        )
    return list(arrays)


def _adopt_all(xs: Iterable[object]) -> tuple[AnyLibrary, list[AnyArray]]:
    """The one library of these arrays, and each as that library takes it."""
    arrays, first = _listed(xs, "xs"), None
    known: list[type] = []
    for index, x in enumerate(arrays):
        if type(x) in known:
            continue
        library, array = adopt(x, f"xs[{index}]")
        if first is None:
            first = library
        elif library is not first:
            kinds = f"{type(x)}, but xs[0] is {type(arrays[0])}"
            raise TypeError(f"all arrays must be from one library: xs[{index}] is {kinds}")
        if type(array) is type(x):
            known.append(type(x))
        arrays[index] = array
    return NUMPY if first is None else first, arrays


@overload
def transpose_many(
    xs: Iterable[Transposable[Array]],
    axes: Axes = None,
    *,
    out: Iterable[Array] | None = None,
    threads: Threads = None,
) -> list[Array]: ...


@overload
def transpose_many(
    xs: Iterable[ArrayLike],
    axes: Axes = None,
    *,
    out: Iterable[object] | None = None,
    threads: Threads = None,
) -> list[AnyArray]: ...


def transpose_many(
    xs: Iterable[object],
    axes: Axes = None,
    *,
    out: Iterable[Any] | None = None,
    threads: Threads = None,
) -> list[AnyArray]:
    """Returns `[transpose(x, axes) for x in xs]`, by one call.

    On a CPU the arrays are shared among the threads. On a GPU the call does not wait, and a CUDA
    graph can capture it. Each result owns its memory, and PyTorch's autograd follows each.

    >>> import numpy as np
    >>> [y.shape for y in transpose_many([np.zeros((2, 3)), np.zeros((4, 5, 6), np.uint8)])]
    [(3, 2), (6, 5, 4)]

    Args:
        xs: Any number of arrays of one library and device, with any shapes, strides and dtypes.
        axes: As for `transpose`, and the same for all. By default those of each are reversed.
        out: An array for each result, as for `transpose`. None may overlap another, or any of `xs`.
        threads: As for `transpose`.

    Raises:
        TypeError, ValueError, RuntimeError: As `transpose` does, or the arrays are from several
            libraries or devices. The message names the index, and nothing has been written.
    """
    library, arrays = _adopt_all(xs)
    return library.transpose_many(
        arrays, axes, None if out is None else _listed(out, "out"), threads
    )


@overload
def interleave(
    xs: Iterable[Transposable[Array]], *, out: Array | None = None, threads: Threads = None
) -> Array: ...


@overload
def interleave(
    xs: Iterable[ArrayLike], *, out: object = None, threads: Threads = None
) -> AnyArray: ...


def interleave(xs: Iterable[object], *, out: Any = None, threads: Threads = None) -> AnyArray:
    """Returns `np.stack(xs, axis=-1)` in C order: columns to rows, or planes to pixels.

    >>> import numpy as np
    >>> interleave([np.array([1, 2, 3]), np.array([-1, -2, -3])]).tolist()
    [[1, -1], [2, -2], [3, -3]]

    Args:
        xs: One or more arrays of one library, device, shape and dtype. They may have any strides,
            but it is fastest if all have the same.
        out: As for `transpose`. It may not overlap any of `xs`.
        threads: As for `transpose`.

    Raises:
        TypeError: An array differs from the first in library or dtype, or as `transpose` does.
        ValueError: `xs` is empty, an array differs in shape or device, or as `transpose` does.
        RuntimeError: As `transpose` does.
    """
    library, arrays = _adopt_all(xs)
    return library.interleave(arrays, out, threads)


@overload
def deinterleave(
    x: Transposable[Array], *, out: Iterable[Array] | None = None, threads: Threads = None
) -> list[Array]: ...


@overload
def deinterleave(
    x: ArrayLike, *, out: Iterable[object] | None = None, threads: Threads = None
) -> list[AnyArray]: ...


def deinterleave(
    x: object, *, out: Iterable[Any] | None = None, threads: Threads = None
) -> list[AnyArray]:
    """Returns `[x[..., k].copy() for k in range(x.shape[-1])]`: rows to columns.

    Each result owns its memory.

    >>> import numpy as np
    >>> [y.tolist() for y in deinterleave(np.array([[1, -1], [2, -2], [3, -3]]))]
    [[1, 2, 3], [-1, -2, -3]]

    Args:
        x: As for `transpose`, with at least one axis.
        out: An array for each result, as for `transpose`. None may overlap another, or `x`.
        threads: As for `transpose`.

    Raises:
        TypeError, ValueError, RuntimeError: As `transpose` does. The message names the index of a
            wrong `out`, and nothing has been written.
    """
    library, array = adopt(x)
    return library.deinterleave(array, None if out is None else _listed(out, "out"), threads)
