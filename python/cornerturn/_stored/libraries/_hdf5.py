"""The arrays of h5py and netCDF4, which both rest on HDF5's C library."""

import contextlib
import functools
import itertools
import math
import os
import sys
from collections.abc import Iterator
from typing import Any

import numpy
from numpy.typing import NDArray

from cornerturn._adapter import Shape
from cornerturn._stored.store import HDF5_LOCK, Foreign, Index, Location, Opener, Store, is_a

# For smaller chunks, a call from Python for each costs more than it saves.
_LEAST_DIRECT_CHUNK_BYTES = 128 << 10


class H5pyStore(Store):
    shared_lock = HDF5_LOCK

    def read(self, index: Index, into: NDArray[Any]) -> None:
        with self.lock:
            # This saves clearing a new array and copying it.
            if index and into.flags.c_contiguous and self._can_read_directly:
                self.array.read_direct(into, index)
                return
        super().read(index, into)

    @functools.cached_property
    def _can_read_directly(self) -> bool:
        """A subclass may slice in its own way, and with no fill value a read can leave gaps."""
        h5py, properties = sys.modules["h5py"], self.array.id.get_create_plist()
        return bool(
            type(self.array) is h5py.Dataset
            and properties.get_fill_time() != h5py.h5d.FILL_TIME_NEVER
            and properties.fill_value_defined() != h5py.h5d.FILL_VALUE_UNDEFINED
        )

    def write(self, index: Index, piece: NDArray[Any]) -> None:
        """HDF5 would clear and gather each chunk under its lock, which halves its rate."""
        with self.lock:
            chunk = self._plain_chunk
        if not chunk or any(side % step for side, step in zip(piece.shape, chunk, strict=True)):
            super().write(index, piece)
            return
        starts = (range(0, side, step) for side, step in zip(piece.shape, chunk, strict=True))
        for start in itertools.product(*starts):
            axes = list(zip(start, chunk, index, strict=True))
            whole = numpy.ascontiguousarray(piece[tuple(slice(at, at + by) for at, by, _ in axes)])
            offsets = [along.start + at for at, _, along in axes]
            with self.lock:
                self.array.id.write_direct_chunk(offsets, whole.reshape(-1).view(numpy.uint8))

    @functools.cached_property
    def _plain_chunk(self) -> Shape | None:
        """The shape of its chunks, if they are large and are stored as NumPy has them."""
        h5py, dataset = sys.modules["h5py"], self.array
        is_plain = (
            type(dataset) is h5py.Dataset
            and dataset.chunks
            and math.prod(dataset.chunks) * self.dtype.itemsize >= _LEAST_DIRECT_CHUNK_BYTES
            and dataset.id.get_create_plist().get_nfilters() == 0
            and dataset.id.get_type() == h5py.h5t.py_create(self.dtype, logical=True)
            and self.dtype.kind in "iufc"
        )
        return dataset.chunks if is_plain else None

    def locations(self) -> list[Location]:
        # A dataset may have several names or none, but its identifiers are equal under any.
        path, name = self.array.file.filename, self.array.name or str(self.array.id.id)
        found = [Location(("h5py", self.array.id)), *Location.in_file(path, name)]
        for part in self.array.virtual_sources() if self.array.is_virtual else ():
            beside = os.path.join(os.path.dirname(path), part.file_name)
            file = path if part.file_name == "." else beside
            found += Location.in_file(file, "/" + part.dset_name.lstrip("/"))
        return found

    def check_writable(self) -> None:
        if self.array.file.mode == "r":
            raise ValueError("dst is read-only; open its file with the mode 'r+'")

    def opener(self) -> Opener:
        path = _readable_elsewhere(self, is_writable=self.array.file.mode != "r")
        return functools.partial(_open_h5py, path, self.array.name)

    def serial_writer(self) -> str | None:
        return "an HDF5 dataset"


@contextlib.contextmanager
def _open_h5py(path: str, name: str) -> Iterator[object]:
    import h5py

    with h5py.File(path, "r") as file:
        yield file[name]


def _readable_elsewhere(store: Store, is_writable: bool) -> str:
    """The path of an HDF5 or netCDF file. While it is open for writing, HDF5 locks others out."""
    path = store.path()
    if path is None or is_writable:
        raise ValueError("workers open src by its path, so it must be a file opened with mode 'r'")
    return path


class NetCdfStore(Store):
    shared_lock = HDF5_LOCK

    def __init__(self, array: Foreign, name: str) -> None:
        super().__init__(array, name)
        # A variable of an MFDataset is made of one in each file.
        self._variables = getattr(array, "_recVar", [array])
        if is_a(self._variables[0].datatype, "netCDF4", "VLType"):
            raise TypeError(f"{name} must hold single values of a fixed size, not a VLType")

    def chunks_and_shards(self) -> tuple[object, object]:
        return self._variables[0].chunking(), None

    def _name(self) -> str:
        first = self._variables[0]
        return f"{first.group().path.rstrip('/')}/{first.name}"

    def locations(self) -> list[Location]:
        paths = (variable.group().filepath() for variable in self._variables)
        return [it for path in paths for it in Location.in_file(path, self._name())]

    def can_take(self, shape: Shape) -> bool:
        """An unlimited dimension grows as it is written."""
        sides = zip(self._variables[0].get_dims(), self.shape, shape, strict=False)
        return len(shape) == len(self.shape) and all(
            now == wanted or (dimension.isunlimited() and now < wanted)
            for dimension, now, wanted in sides
        )

    def write(self, index: Index, piece: NDArray[Any]) -> None:
        with self.lock:
            if index and is_a(self._variables[0].datatype, "netCDF4", "EnumType"):
                # An assignment refuses any value without a name, as a fill value often is.
                start, strides = [it.start for it in index], [1] * piece.ndim
                self.array._put(piece, start, list(piece.shape), strides)
            else:
                super().write(index, piece)

    def _is_writable(self) -> bool:
        # A dataset does not tell its mode. This changes nothing, and the mode is checked first.
        absent = "an attribute that cornerturn expects to be absent"
        try:
            self._variables[0].renameAttribute(absent, absent)
        except (RuntimeError, AttributeError) as error:
            return "read only" not in str(error)
        return True

    def check_writable(self) -> None:
        if not self._is_writable():
            raise ValueError("dst is read-only; open its dataset with the mode 'r+'")

    @contextlib.contextmanager
    def as_stored(self) -> Iterator[None]:
        undo = contextlib.ExitStack()
        try:
            with self.lock:
                for variable in self._variables:
                    for switch in "mask", "scale", "chartostring":
                        turn = getattr(variable, f"set_auto_{switch}")
                        undo.callback(turn, getattr(variable, switch))
                        turn(False)
                    if _can_resize_cache(variable):
                        # It would fill a cache of 64 MiB with chunks that are used once.
                        undo.callback(variable.set_var_chunk_cache, *variable.get_var_chunk_cache())
                        variable.set_var_chunk_cache(size=0)
            yield
        finally:
            with self.lock:
                undo.close()

    def opener(self) -> Opener:
        path = _readable_elsewhere(self, self._is_writable())
        if len(self._variables) > 1:
            raise TypeError("workers cannot open an MFDataset; transpose its files one by one")
        return functools.partial(_open_netcdf, path, self._name())

    def serial_writer(self) -> str | None:
        return "a netCDF variable"


def _can_resize_cache(variable: Foreign) -> bool:
    # netCDF reopens the variable by its name, and finds the dimension if one has the same name.
    is_chunked = isinstance(variable.chunking(), list)
    return is_chunked and variable.name not in variable.group().dimensions


@contextlib.contextmanager
def _open_netcdf(path: str, name: str) -> Iterator[object]:
    import netCDF4

    with netCDF4.Dataset(path) as dataset:
        yield dataset[name]
