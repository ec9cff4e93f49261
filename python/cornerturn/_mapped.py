"""Arrays that are mapped from a .npy file, whose header a transpose in place cannot update."""

import ctypes
import mmap
import os
from typing import Any

import numpy
from numpy.lib.format import MAGIC_PREFIX, open_memmap

from cornerturn._adapter import Shape
from cornerturn._types import Path
from cornerturn._warnings import warn

# Listing a process's mappings takes a millisecond or two, a small part of moving this much.
_WORTH_A_SEARCH_BYTES = 64 << 20


def mapping_of(x: object) -> "numpy.memmap[Any, Any] | None":
    """The `numpy.memmap` that `x` is, or is any view of."""
    while x is not None:
        # Only the array that made the mapping is sure to have the right mode and name.
        if isinstance(x, numpy.memmap) and isinstance(x.base, mmap.mmap):
            return x
        x = x.obj if isinstance(x, memoryview) else getattr(x, "base", None)
    return None


def file_of_ndarray(x: object) -> Path | None:
    """The file that writes to `x` reach, if it is a `numpy.memmap` or any view of one."""
    mapping = mapping_of(x)
    return None if mapping is None or mapping.mode == "c" else mapping.filename


def file_at(address: int, moved_bytes: int) -> Path | None:
    """The file that writes to `address` reach, for a framework that does not keep track of it.

    Only Linux tells. It is asked if the transpose is large, or if the page of that address starts
    as a .npy file does, which is so for the first element of a whole mapped array.
    """
    page_start = ctypes.string_at(address - address % mmap.PAGESIZE, len(MAGIC_PREFIX))
    if page_start != MAGIC_PREFIX and moved_bytes < _WORTH_A_SEARCH_BYTES:
        return None
    try:
        with open("/proc/self/maps", "rb") as mappings:
            for mapping in mappings:
                span, access, _offset, _device, _inode, *name = mapping.rstrip().split(maxsplit=5)
                start, end = (int(bound, 16) for bound in span.split(b"-"))
                if start <= address < end:
                    return os.fsdecode(name[0]) if name and access.endswith(b"s") else None
    except OSError:
        pass
    return None


def check_header(path: Path, shape: Shape, strides_bytes: Shape) -> None:
    """Warns if `path` is a .npy file whose header does not describe this result."""
    try:
        stored = open_memmap(path, "r")
    except (OSError, ValueError):
        # A raw file has no header, and one that has been removed will not be loaded again.
        return
    strides = zip(shape, strides_bytes, stored.strides, strict=False)
    if stored.shape != shape or any(side > 1 and new != old for side, new, old in strides):
        order = "C" if stored.flags.c_contiguous else "Fortran"
        warn(
            f"x is mapped from {os.fspath(path)!r}, whose header keeps the old shape "
            f"{stored.shape} in {order} order, so the file will load scrambled until x is turned "
            "back. To transpose a file f, replace this call with transpose_file(f, f), which "
            "takes axes too. To leave the file alone, load it with mmap_mode='c'."
        )
