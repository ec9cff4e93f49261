"""One transpose of a stored array: its checks, its plan, and what happens to each piece."""

import math
import operator
import os
from dataclasses import dataclass
from typing import Any, Self

import numpy
from numpy.typing import NDArray

from cornerturn._adapter import Shape
from cornerturn._libraries import NUMPY
from cornerturn._native import StoredPlan, result_axes
from cornerturn._stored.store import HDF5_LOCK, Chunking, Index, Store
from cornerturn._types import Axes, Flip, Threads
from cornerturn._warnings import warn

_UNDECODED = "for the stored values, open it with mask_and_scale=False"


@dataclass(frozen=True)
class Request:
    """A transpose without its arrays. Any process makes the same plan of it, given a budget."""

    shape: Shape
    axes: list[int]
    flip: list[int]
    src: Chunking
    dst: Chunking
    memory: int | str | None
    threads: Threads

    def plan(self) -> StoredPlan:
        sides = self.src, self.dst
        return StoredPlan(self.shape, self.axes, self.flip, *sides, self.memory, self.threads)


class Job:
    def __init__(self, src: Store, dst: Store, request: Request) -> None:
        self.src, self.dst, self.request = src, dst, request
        self.plan = request.plan()
        self.src_bytes = math.prod(src.shape) * src.dtype.itemsize
        self.is_threaded = request.threads is None or operator.index(request.threads) > 1
        # An array of an unknown library may be a wrapper around one of the other array's.
        for store, other in (src, dst), (dst, src):
            if store.shared_lock is None and other.lock is HDF5_LOCK:
                store.lock = HDF5_LOCK

    @classmethod
    def checked(
        cls,
        src: Store,
        dst: Store,
        axes: Axes,
        flip: Flip,
        memory: int | str | None,
        threads: Threads,
    ) -> Self:
        """Refuses a `dst` that cannot hold the result, and a budget that cannot hold a chunk."""
        order, flipped = result_axes(axes, flip, len(src.shape))
        shape = tuple(src.shape[axis] for axis in order)
        if not dst.can_take(shape):
            raise ValueError(f"dst has the shape {dst.shape}, but the result has {shape}")
        _check_dtypes(src, dst)
        request = Request(
            src.shape, order, flipped, src.chunking(), dst.chunking(), memory, threads
        )
        return cls(src, dst, request)

    def check_destination(self) -> None:
        """Refuses a `dst` that must not or cannot be written."""
        if self.src.overlaps(self.dst):
            raise ValueError("dst is src, or shares its storage; make a new array for the result")
        self.dst.check_writable()

    def output_dir(self) -> str | None:
        """The directory that `dst` is in, if a temporary file could go there."""
        path = self.dst.path()
        directory = path and os.path.dirname(path)
        return directory if directory and os.access(directory, os.W_OK) else None

    def turn(self, piece: NDArray[Any], in_dst: Index) -> NDArray[Any]:
        """Makes that piece of the result from the elements of the source that it takes."""
        turned = NUMPY.transpose(piece, self.request.axes, self.request.flip, None, 1)
        # At most the byte order changes.
        return turned.astype(self.dst.dtype, casting="equiv", copy=False)


def _check_dtypes(src: Store, dst: Store) -> None:
    stored = src.decoded_from()
    if not numpy.can_cast(src.dtype, dst.dtype, "equiv"):
        advice = "" if stored is None else f"; xarray decodes src from {stored}, so {_UNDECODED}"
        raise TypeError(f"dst has the dtype {dst.dtype}, but the result has {src.dtype}{advice}")
    if stored is not None and numpy.can_cast(stored, dst.dtype, "equiv"):
        warn(f"xarray masks or scales src, and dst gets those decoded values; {_UNDECODED}")
