"""A stored array, as far as a transpose needs to know it, whichever library it is of."""

import contextlib
import functools
import operator
import os
import sys
import threading
from collections.abc import Callable, Hashable, Iterable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy
from numpy.typing import NDArray

from cornerturn._adapter import Shape
from cornerturn._types import Path

Foreign: TypeAlias = Any
"""An object of an optional library, whose types are not known here."""
Index: TypeAlias = tuple[slice, ...]
Lock: TypeAlias = AbstractContextManager[object]
Opener: TypeAlias = Callable[[], AbstractContextManager[object]]
"""It can be pickled, and opens the same array in another process."""

# netCDF4 releases the GIL around C code that is not safe for threads, even on different files, and
# it may share its HDF5 library with h5py.
HDF5_LOCK = threading.RLock()
NO_LOCK = contextlib.nullcontext()


def is_a(value: object, module: str, name: str) -> bool:
    """Whether it is of that class. If the module has not been imported, it cannot be."""
    return isinstance(value, getattr(sys.modules.get(module), name, ()))


@dataclass(frozen=True)
class Chunking:
    """What the plan needs to know of an array."""

    item_bytes: int
    chunk: Shape | None
    """None if the array is contiguous."""
    shard: Shape | None
    """A group of chunks that can be read one by one, but must be written together."""
    is_in_memory: bool
    is_serial: bool
    """Whether its library takes only one call at a time."""


@dataclass(frozen=True)
class Location:
    """Where an array's bytes are: in a named part of a holder, a range of it, or anywhere in it."""

    holder: Hashable
    part: str | range | None = None
    path: str | None = None
    """The holder, if it is a file or a directory of this machine."""

    @staticmethod
    def in_file(path: Path, part: str | range | None = None) -> "list[Location]":
        """It is empty if there is no such file, as for a URL or a file in memory."""
        try:
            status = os.stat(path)
        except (OSError, ValueError):
            return []
        return [Location((status.st_dev, status.st_ino), part, os.path.abspath(path))]

    def overlaps(self, other: "Location") -> bool:
        ours, theirs = self.part, other.part
        if self.holder != other.holder:
            return False
        if isinstance(ours, range) and isinstance(theirs, range):
            return max(ours.start, theirs.start) < min(ours.stop, theirs.stop)
        return ours == theirs or type(ours) is not type(theirs)


class Store:
    """Any array with a shape, a dtype and slicing. Subclasses add what is known of a library."""

    shared_lock: Lock | None = None
    """What calls into the library must hold. If that is not known, each array gets its own."""

    def __init__(self, array: Foreign, name: str) -> None:
        self.array, self.name = array, name
        self.lock: Lock = self.shared_lock or threading.RLock()
        try:
            self.shape: Shape = tuple(map(operator.index, array.shape))
            self.dtype: numpy.dtype[Any] = numpy.dtype(array.dtype)
        except TypeError:
            raise TypeError(
                f"{name} must have a shape of integers and a dtype that NumPy knows, not "
                f"{array.shape} and {array.dtype}"
            ) from None
        if self.dtype.hasobject or self.dtype.subdtype or not self.dtype.itemsize:
            raise TypeError(f"{name} must hold single values of a fixed size, not {array.dtype}")

    def chunking(self) -> Chunking:
        chunk, shard = (self._extents(it) for it in self.chunks_and_shards())
        is_serial = self.lock is not NO_LOCK
        return Chunking(self.dtype.itemsize, chunk, shard, self.is_in_memory(), is_serial)

    def _extents(self, given: object) -> Shape | None:
        if not isinstance(given, tuple | list) or len(given) != len(self.shape):
            return None
        # Dask lists every chunk of an axis.
        sides = (max(side) if isinstance(side, Iterable) else side for side in given)
        return tuple(max(operator.index(side), 1) for side in sides)

    def chunks_and_shards(self) -> tuple[object, object]:
        return getattr(self.array, "chunks", None), getattr(self.array, "shards", None)

    def is_in_memory(self) -> bool:
        return False

    def decoded_from(self) -> numpy.dtype[Any] | None:
        """The dtype of the stored values, if slicing gives others and cannot be told not to."""
        return None

    def locations(self) -> list[Location]:
        return []

    def overlaps(self, other: "Store") -> bool:
        theirs = other.locations()
        return self.array is other.array or any(
            ours.overlaps(it) for ours in self.locations() for it in theirs
        )

    def path(self) -> str | None:
        """The file or the directory that it is in, if this machine has one."""
        return next((it.path for it in self.locations() if it.path), None)

    def can_take(self, shape: Shape) -> bool:
        return shape == self.shape

    def check_writable(self) -> None:
        if not hasattr(self.array, "__setitem__"):
            raise TypeError(f"dst cannot be assigned to, as it is a {type(self.array).__name__}")
        if getattr(self.array, "read_only", False) is True:
            raise ValueError("dst is read-only; open it with mode='r+'")

    def as_stored(self) -> AbstractContextManager[object]:
        """Within this, slicing gives and takes the stored values."""
        return contextlib.nullcontext()

    def read(self, index: Index, into: NDArray[Any]) -> None:
        with self.lock:
            piece = numpy.asarray(self.array[index])
        # Copying the piece would otherwise broadcast it or round it.
        is_equivalent = numpy.can_cast(piece.dtype, self.dtype, "equiv")
        if piece.shape != into.shape or not is_equivalent:
            raise TypeError(
                f"slicing src gave {piece.dtype} of the shape {piece.shape}, where its own dtype "
                f"and shape promise {self.dtype} of {into.shape}"
            )
        into[...] = piece

    def write(self, index: Index, piece: NDArray[Any]) -> None:
        with self.lock:
            self.array[index] = piece

    def opener(self) -> Opener:
        """How another process gets at it, to read it."""
        return functools.partial(contextlib.nullcontext, self.array)

    def serial_writer(self) -> str | None:
        """What it is, if it is known that several processes cannot write to it."""
        return None
