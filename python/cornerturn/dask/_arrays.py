"""Transposing Dask arrays, a chunk at a time."""

from typing import Any, TypeAlias

import dask.array
import numpy as np

from cornerturn._arrays import transpose as transpose_array
from cornerturn._conversions import as_array, channel_axis
from cornerturn._flips import listed_flip
from cornerturn._types import AnyArray, Axes, DType, Factor, Flip

_Chunks: TypeAlias = int | str | tuple[Any, ...] | list[Any] | dict[int, Any]


def transpose(
    array: dask.array.Array,
    axes: Axes = None,
    *,
    flip: Flip = (),
    dtype: DType = None,
    scale: Factor = None,
    offset: Factor = None,
    conj: bool = False,
    chunks: _Chunks = "auto",
) -> dask.array.Array:
    """Returns `array.transpose(axes).rechunk(chunks)`, lazily, with every chunk in C order.

    >>> frames = dask.array.zeros((10_000, 4096), chunks=(100, -1))
    >>> transpose(frames, chunks=(512, -1)).chunksize
    (512, 10000)

    Args:
        array: A Dask array whose chunks `cornerturn.transpose` takes.
        axes, flip, dtype, conj: As for `cornerturn.transpose`.
        scale, offset: Likewise. They may be Dask arrays too.
        chunks: Those of the result, in any form that `rechunk` takes. "auto" keeps the proportions
            of the source's, which needs the least exchange. For whole rows, pass `("auto", -1)`.

    Raises:
        ValueError: The chunks of `array` have unknown sizes, or an argument does not fit it.
        TypeError: `array` is no Dask array, or holds objects.
    """
    if not isinstance(array, dask.array.Array):
        raise TypeError(f"array must be a Dask array, not {type(array).__name__}")
    if not all(isinstance(side, int) for side in array.shape):
        raise ValueError("the array has unknown chunk sizes; call its compute_chunk_sizes() first")
    axes = None if axes is None else tuple(axes)
    factors = [_as_array(scale, "scale"), _as_array(offset, "offset")]
    # This refuses bad axes and dtypes now, and not in a task.
    one, other = (None if it is None else np.ones((), it.dtype) for it in factors)
    empty = dask.array.utils.meta_from_array(array)
    meta = transpose_array(empty, axes, dtype=dtype, scale=one, offset=other, conj=conj)
    indices = tuple(range(array.ndim))
    order = indices[::-1] if axes is None else tuple(indices[axis] for axis in axes)
    flipped = tuple(listed_flip(flip, array.ndim))
    shape = [array.shape[axis] for axis in order]
    channels = channel_axis(
        array.dtype.name, shape, *(() if it is None else it.shape for it in factors)
    )

    # Rechunking comes first, so it copies long runs and the transposes leave chunks in C order.
    exchanged = _exchanged(array, _chunks_before(chunks, order), {order[to] for to in flipped})

    def by_chunk(values: AnyArray) -> tuple[Any, tuple[int, ...] | None]:
        """A scale or an offset, cut as the result is, and its indices."""
        if values is None:
            return None, None
        if channels is None or values.size == 1:
            return dask.array.asarray(values.reshape(())), ()
        axis = order[channels]
        return dask.array.asarray(values.reshape(-1)).rechunk((exchanged.chunks[axis],)), (axis,)

    return dask.array.blockwise(
        _transpose_chunk,
        order,
        exchanged,
        indices,
        *by_chunk(factors[0]),
        *by_chunk(factors[1]),
        to=None if dtype is None else meta.dtype,
        conj=conj,
        inner_axes=0 if channels is None else array.ndim - 1 - channels,
        order=order,
        flip=flipped,
        meta=meta,
        token="cornerturn",
    )


def _exchanged(array: dask.array.Array, chunks: _Chunks, flipped: set[int]) -> dask.array.Array:
    """The array in these chunks, which come in reverse order along the flipped axes."""
    if not flipped:
        return array.rechunk(chunks)
    steps = tuple(slice(None, None, -1 if axis in flipped else 1) for axis in range(array.ndim))
    # The sizes that were asked for count from the start of the result, which is the source's end.
    sizes = array.blocks[steps].rechunk(chunks).chunks
    in_source = tuple(along[step] for along, step in zip(sizes, steps, strict=True))
    return array.rechunk(in_source).blocks[steps]


def _as_array(given: Factor, name: str) -> AnyArray:
    return given if isinstance(given, dask.array.Array) else as_array(given, name)


def _transpose_chunk(
    chunk: AnyArray,
    *factors: AnyArray,
    to: DType,
    conj: bool,
    inner_axes: int,
    order: tuple[int, ...],
    flip: tuple[int, ...],
) -> object:
    """`inner_axes` of the result follow the one that a scale or an offset varies along."""
    scale, offset = (it.reshape(-1, *[1] * inner_axes) if np.ndim(it) else it for it in factors)
    # The chunk of an array with no axes may be a scalar. Dask gives each task one thread.
    chunk = np.asarray(chunk) if np.isscalar(chunk) else chunk
    return transpose_array(
        chunk, order, flip=flip, dtype=to, scale=scale, offset=offset, conj=conj, threads=1
    )


def _chunks_before(chunks: _Chunks, order: tuple[int, ...]) -> _Chunks:
    """The chunks of the source that become `chunks` of the result."""
    rank = len(order)
    if isinstance(chunks, dict) and all(-rank <= axis < rank for axis in chunks):
        return {order[axis]: chunk for axis, chunk in chunks.items()}
    if isinstance(chunks, tuple | list) and len(chunks) == rank:
        return tuple(chunks[order.index(axis)] for axis in range(rank))
    if isinstance(chunks, dict | tuple | list) and rank > 1:
        raise ValueError(f"chunks is {chunks}, but the result has {rank} axes")
    return chunks
