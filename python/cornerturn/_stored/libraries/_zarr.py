"""Zarr's arrays, and TIFF stacks, which tifffile presents as such."""

import contextlib
import copy
import functools
import os
from collections.abc import Iterator
from typing import Any

from cornerturn._stored.store import NO_LOCK, Foreign, Location, Opener, Store, is_a


class ZarrStore(Store):
    """An array of zarr-python 2 or 3, both of which take calls from several threads."""

    shared_lock = NO_LOCK

    def locations(self) -> list[Location]:
        store, name = _innermost_store(self.array), self.array.path
        if (directory := _directory_of(store)) is not None:
            return Location.in_file(os.path.join(directory, name))
        if is_tiff_store(store):
            return _tiff_locations(getattr(store, "_data", [])[:1])
        if (protocols := _protocols(store)) and hasattr(store, "path"):
            return [Location((protocols, f"{store.path}/{name}".rstrip("/")))]
        if type(store).__name__ == "ZipStore":
            return Location.in_file(store.path, name)
        return [Location(id(store), name)]

    def opener(self) -> Opener:
        array, directory = self.array, _directory_of(_innermost_store(self.array))
        # Version 3 keeps a relative path as it is, and a worker has another working directory.
        if isinstance(directory, os.PathLike) and not os.path.isabs(directory):
            array = copy.deepcopy(array)
            _innermost_store(array).root = _innermost_store(array).root.absolute()
        return functools.partial(contextlib.nullcontext, array)

    def serial_writer(self) -> str | None:
        store = _innermost_store(self.array)
        kind = type(store).__name__
        if isinstance(store, dict) or "Memory" in kind or "memory" in _protocols(store):
            return "a Zarr array in memory"
        return f"in a {kind}" if kind in ("ZipStore", "ZarrTiffStore", "DBMStore") else None


def _innermost_store(array: Foreign) -> Foreign:
    """What holds a Zarr array's chunks, within any stores that only wrap it."""
    store = getattr(array, "chunk_store", array.store)
    while not is_tiff_store(store):
        inner = [getattr(store, it, None) for it in ("_store", "_store_dict", "_mutable_mapping")]
        if inner == [None] * len(inner):
            break
        store = next(it for it in inner if it is not None)
    return store


def _directory_of(store: Foreign) -> Foreign:
    if is_a(store, "zarr.storage", "LocalStore"):
        return store.root
    is_local = "file" in _protocols(store) or is_a(store, "zarr.storage", "DirectoryStore")
    return getattr(store, "path", None) if is_local else None


def _protocols(store: Foreign) -> tuple[str, ...]:
    """The names of the fsspec file system that a store is on, if it is on one."""
    protocol = getattr(getattr(store, "fs", None), "protocol", ())
    return (protocol,) if isinstance(protocol, str) else tuple(protocol)


class TiffStore(ZarrStore):
    """A series of a TIFF file. tifffile slices one only as a Zarr array, of its strips or tiles."""

    def __init__(self, tiff: Foreign, name: str) -> None:
        series = tiff.series[0] if is_a(tiff, "tifffile", "TiffFile") else tiff
        try:
            array = open_tiff_store(series.aszarr(level=0))
        except (ImportError, ValueError) as error:
            error.add_note(
                "tifffile needs a recent zarr to slice a stack: pip install --upgrade zarr. An "
                "uncompressed one can be given as tifffile.memmap(path, mode='r') instead."
            )
            raise
        super().__init__(array, name)
        self._series = series

    def locations(self) -> list[Location]:
        return _tiff_locations([self._series])

    def check_writable(self) -> None:
        raise ValueError("dst is read-only; make a TIFF with tifffile.memmap(path, shape=, dtype=)")

    def opener(self) -> Opener:
        # Keywords such as `is_shaped=False` decide which series a file has.
        file = self._series.parent
        flags = [key for key, it in vars(file).items() if key.startswith("is_") and it is False]
        for number, series in enumerate(file.series):
            for level, candidate in enumerate(series.levels):
                if candidate is self._series and (path := self.path()):
                    return functools.partial(_open_tiff, path, flags, number, level)
        raise ValueError("workers open src by its path, so it must be a series of a file")


def is_tiff_store(store: object) -> bool:
    # Its module differs between versions of tifffile.
    return type(store).__name__ == "ZarrTiffStore"


def open_tiff_store(store: Foreign) -> object:
    import zarr

    # Zarr cannot make a read-only copy of such a store. Neither mode writes anything by itself.
    return zarr.open_array(store, mode="r" if getattr(store, "read_only", True) else "r+")


def _tiff_locations(series: list[Any]) -> list[Location]:
    return [it for one in series for it in Location.in_file(one.parent.filehandle.path)]


@contextlib.contextmanager
def _open_tiff(path: str, flags: list[str], series: int, level: int) -> Iterator[object]:
    import tifffile

    with tifffile.TiffFile(path) as file:
        vars(file).update(dict.fromkeys(flags, False))
        yield file.series[series].levels[level]
