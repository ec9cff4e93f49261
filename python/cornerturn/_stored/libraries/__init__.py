"""Which library an array is of. None is imported unless the caller has imported it."""

import os

from cornerturn._stored.libraries._hdf5 import H5pyStore, NetCdfStore
from cornerturn._stored.libraries._lazy import LazyStore
from cornerturn._stored.libraries._numpy import NumPyStore
from cornerturn._stored.libraries._zarr import TiffStore, ZarrStore, is_tiff_store, open_tiff_store
from cornerturn._stored.store import Store, is_a

_CLASSES: list[tuple[str, str, type[Store]]] = [
    ("numpy", "ndarray", NumPyStore),
    ("h5py", "Dataset", H5pyStore),
    ("zarr", "Array", ZarrStore),
    ("tifffile", "TiffFile", TiffStore),
    ("tifffile", "TiffPageSeries", TiffStore),
]
_LAZY_CLASSES = [("xarray", "DataArray"), ("xarray", "Variable"), ("dask.array", "Array")]


def store_of(array: object, name: str) -> Store:
    """Describes the argument that has this name."""
    if any(is_a(array, *lazy) for lazy in _LAZY_CLASSES):
        return LazyStore(array, name, _store_behind)
    if is_tiff_store(array):
        array = open_tiff_store(array)
    if kind := _kind_of(array):
        return kind(array, name)
    if all(hasattr(array, it) for it in ("shape", "dtype", "__getitem__")):
        return Store(array, name)
    advice = ""
    if isinstance(array, str | os.PathLike):
        advice = "; open it with its library, as docs/stored.md shows"
    elif hasattr(array, "keys") or hasattr(array, "variables"):
        advice = f"; choose one of its arrays, as in {name}['name']"
    raise TypeError(
        f"{name} must be an array with a shape, a dtype and slicing, not "
        f"{type(array).__name__}{advice}"
    )


def _kind_of(array: object) -> type[Store] | None:
    known = next((kind for module, name, kind in _CLASSES if is_a(array, module, name)), None)
    # This also finds what stands in for a netCDF4 variable, whose decoding must be turned off too.
    is_netcdf = not known and hasattr(array, "set_auto_maskandscale") and hasattr(array, "shape")
    return NetCdfStore if is_netcdf else known


def _store_behind(array: object) -> Store | None:
    kind = _kind_of(array)
    try:
        return kind(array, "src") if kind else None
    except TypeError:
        # What cannot be transposed itself, such as text, may still be the source of numbers.
        return None
