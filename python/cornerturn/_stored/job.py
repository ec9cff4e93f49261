"""One transpose of a stored array: its two stores, their checks, and its plan."""

import math
import os
from dataclasses import dataclass
from typing import Any, Self

import numpy
from numpy.typing import NDArray

from cornerturn._adapter import Shape
from cornerturn._native import StoredPlan, stored_threads
from cornerturn._stored.store import HDF5_LOCK, Chunking, Index, Store
from cornerturn._stored.turn import Turn
from cornerturn._types import Threads
from cornerturn._warnings import warn

_UNDECODED = "for the stored values, open it with mask_and_scale=False"


@dataclass(frozen=True)
class Request:
    """A transpose without its arrays. Any process makes the same plan of it, given a budget."""

    shape: Shape
    turn: Turn
    src: Chunking
    dst: Chunking
    memory: int | str | None
    threads: int

    def plan(self) -> StoredPlan:
        sides = self.src, self.dst
        return StoredPlan(
            self.shape, self.turn.axes, self.turn.flip, *sides, self.memory, self.threads
        )


class Job:
    def __init__(self, src: Store, dst: Store, request: Request) -> None:
        self.src, self.dst, self.request = src, dst, request
        self.plan = request.plan()
        self.src_bytes = math.prod(src.shape) * src.dtype.itemsize
        # A worker of a cluster may have a lower limit than the process that made the request.
        self.is_threaded = stored_threads(request.threads) > 1
        # An array of an unknown library may be a wrapper around one of the other array's.
        for store, other in (src, dst), (dst, src):
            if store.shared_lock is None and other.lock is HDF5_LOCK:
                store.lock = HDF5_LOCK

    @classmethod
    def checked(
        cls, src: Store, dst: Store, turn: Turn, memory: int | str | None, threads: Threads
    ) -> Self:
        """Refuses a `dst` that cannot hold the result, and a budget that cannot hold a chunk."""
        if not dst.can_take(turn.shape):
            raise ValueError(f"dst has the shape {dst.shape}, but the result has {turn.shape}")
        _check_dtype(src, dst, turn.dtype)
        sides = src.chunking(), dst.chunking()
        return cls(src, dst, Request(src.shape, turn, *sides, memory, stored_threads(threads)))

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

    def write(self, piece: NDArray[Any], in_dst: Index) -> None:
        """Writes that part of `dst`, given the elements of the source that it takes."""
        # At most the byte order changes in the second step.
        piece = self.request.turn.apply(piece, in_dst).astype(self.dst.dtype, copy=False)
        self.dst.write(in_dst, piece)


def _check_dtype(src: Store, dst: Store, result: numpy.dtype[Any]) -> None:
    stored = src.decoded_from()
    looks_stored = stored is not None and numpy.can_cast(stored, dst.dtype, "equiv")
    if not numpy.can_cast(result, dst.dtype, "equiv"):
        advice = "only dtype= asks for a conversion"
        if looks_stored:
            advice = f"xarray decodes src from {stored}, so {_UNDECODED}"
        raise TypeError(f"dst has the dtype {dst.dtype}, but the result has {result}; {advice}")
    if looks_stored:
        warn(f"xarray masks or scales src, and dst gets those decoded values; {_UNDECODED}")
