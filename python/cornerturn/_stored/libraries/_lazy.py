"""The arrays of xarray and Dask, which read those of the other libraries when they must."""

import contextlib
from collections.abc import Callable, Iterator
from typing import Any

import numpy

from cornerturn._stored.store import HDF5_LOCK, Foreign, Location, Opener, Store, is_a


class LazyStore(Store):
    """A Dask array or an xarray variable, which stands for arrays of the other libraries."""

    shared_lock = HDF5_LOCK

    def __init__(
        self, array: Foreign, name: str, describe: Callable[[object], Store | None]
    ) -> None:
        # A DataArray would slice its coordinates too.
        super().__init__(getattr(array, "variable", array), name)
        self._encoding = getattr(self.array, "encoding", {})
        arrays = _arrays_behind(getattr(self.array, "_data", self.array))
        self._behind = [store for store in map(describe, arrays) if store]
        if self._behind and not self.array.chunks:
            self.lock = self._behind[0].lock

    def chunks_and_shards(self) -> tuple[object, object]:
        if self.array.chunks or self.is_in_memory():
            return self.array.chunks, None
        # The names follow a transpose or a selection, but not a renaming.
        by_name = self._encoding.get("preferred_chunks", {})
        if all(dimension in by_name for dimension in self.array.dims):
            return [by_name[dimension] for dimension in self.array.dims], None
        return self._behind[0].chunks_and_shards() if self._behind else (None, None)

    def is_in_memory(self) -> bool:
        return bool(self._behind) and all(store.is_in_memory() for store in self._behind)

    def decoded_from(self) -> numpy.dtype[Any] | None:
        keys = "scale_factor", "add_offset", "_FillValue", "missing_value"
        values = [self._encoding[key] for key in keys if self._encoding.get(key) is not None]
        # A fill value of NaN, which xarray gives every float, is decoded as itself.
        is_decoded = any(numpy.any(value == value) for value in values)
        return numpy.dtype(self._encoding.get("dtype", self.dtype)) if is_decoded else None

    def locations(self) -> list[Location]:
        return [it for store in self._behind for it in store.locations()]

    def check_writable(self) -> None:
        raise TypeError(
            "dst is of xarray or Dask, where an assignment does not reach the file; open the array "
            "with netCDF4, h5py or zarr instead"
        )

    @contextlib.contextmanager
    def as_stored(self) -> Iterator[None]:
        # xarray has turned netCDF4's decoding off already, but not its cache. It keeps only so many
        # files open, so one of many may be closed before the end.
        is_one_file = not self.array.chunks and len(self._behind) == 1
        with self._behind[0].as_stored() if is_one_file else contextlib.nullcontext():
            yield

    def opener(self) -> Opener:
        if self.array.chunks:
            raise TypeError(
                "src is lazy in Dask already, and a task cannot compute it; open it without "
                "chunks, or store the result of cornerturn.dask.transpose"
            )
        return super().opener()


def _arrays_behind(data: Foreign) -> Iterator[object]:
    """What lazy data is read from, as far as that shows. Neither library promises that it does."""
    if is_a(data, "dask.array", "Array"):
        for key, layer in data.dask.layers.items():
            if key.startswith("original-") and key in layer:
                yield from _arrays_behind(layer[key])
    elif type(data).__module__.startswith("xarray."):
        inner = data.get_array() if hasattr(data, "get_array") else getattr(data, "array", None)
        yield from _arrays_behind(inner)
    else:
        yield data
