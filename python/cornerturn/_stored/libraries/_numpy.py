"""NumPy's arrays and memmaps."""

import contextlib
import functools
from collections.abc import Iterator
from typing import Any

import numpy

from cornerturn._adapter import Shape
from cornerturn._mapped import mapping_of
from cornerturn._native import available_memory_bytes
from cornerturn._stored.store import NO_LOCK, Foreign, Location, Opener, Store, is_a


class NumPyStore(Store):
    """An array in memory, or a memmap or any view of one."""

    shared_lock = NO_LOCK

    def __init__(self, array: Foreign, name: str) -> None:
        if is_a(array, "numpy.ma", "MaskedArray"):
            raise TypeError(
                f"{name} is a masked array, whose mask would not be moved; transpose "
                "numpy.ma.getdata() and numpy.ma.getmaskarray() of it one after the other"
            )
        super().__init__(array, name)
        self._mapping = mapping_of(array)

    def is_in_memory(self) -> bool:
        # The other array needs room in the page cache too.
        return self._mapping is None or 2 * self.array.nbytes <= available_memory_bytes()

    def _offset(self) -> int:
        """Where its first element is: in its file if it has one, and otherwise in memory."""
        address: int = self.array.ctypes.data
        if self._mapping is None or self._mapping.filename is None:
            return address
        return address - self._mapping.ctypes.data + self._mapping.offset

    def locations(self) -> list[Location]:
        if not self.array.size:
            return []
        axes = zip(self.shape, self.array.strides, strict=True)
        reaches = [(side - 1) * stride for side, stride in axes]
        low = self._offset() + sum(reach for reach in reaches if reach < 0)
        span = range(low, low + sum(map(abs, reaches)) + self.dtype.itemsize)
        if self._mapping is None or self._mapping.filename is None:
            return [Location("memory", span)]
        return Location.in_file(self._mapping.filename, span)

    def overlaps(self, other: Store) -> bool:
        # A mapped file may have been removed, and then has no location.
        is_shared = isinstance(other, NumPyStore) and numpy.may_share_memory(
            self.array, other.array
        )
        return is_shared or super().overlaps(other)

    def check_writable(self) -> None:
        if not self.array.flags.writeable:
            raise ValueError("dst is read-only; if it is mapped, open it with the mode 'r+'")
        if self._mapping is not None and self._mapping.mode == "c":
            raise ValueError("dst is mapped with the mode 'c', which never writes; use 'r+'")

    def opener(self) -> Opener:
        path = self.path()
        if path is None or self._mapping is None or self._mapping.mode == "c":
            return super().opener()
        self._mapping.flush()
        view = self.shape, self.dtype, self._offset(), self.array.strides
        return functools.partial(_open_mapped, path, *view)

    def serial_writer(self) -> str | None:
        return "a NumPy array"


@contextlib.contextmanager
def _open_mapped(
    path: str, shape: Shape, dtype: numpy.dtype[Any], offset: int, strides: Shape
) -> Iterator[object]:
    yield numpy.ndarray(shape, dtype, numpy.memmap(path, mode="r"), offset, strides)
