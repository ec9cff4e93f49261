"""Stored arrays of each library, made and read back by that library alone."""

import contextlib
import itertools
import math
import os

import numpy as np
import pytest

h5py = pytest.importorskip("h5py")
netCDF4 = pytest.importorskip("netCDF4")
tifffile = pytest.importorskip("tifffile")
xarray = pytest.importorskip("xarray")
zarr = pytest.importorskip("zarr")

# CI runs these tests with both major versions, of which only 3 has its own format and shards.
IS_ZARR_3 = not zarr.__version__.startswith("2.")
WRITABLE = ["h5py", "h5py contiguous", "netcdf", "netcdf 3", "zarr 2", "memmap"]
WRITABLE += ["zarr 3", "zarr shards"] * IS_ZARR_3
READABLE = [*WRITABLE, "tiff", "xarray", "xarray zarr", "xarray dask"]


class Stores(contextlib.ExitStack):
    """It closes the files of the arrays that it has made."""

    def __init__(self, directory):
        super().__init__()
        self.directory = directory
        self._numbers = itertools.count()

    def _path(self):
        return str(self.directory / f"array{next(self._numbers)}")

    def empty(self, kind, shape, dtype, chunks):
        """Its chunks, or its shards if it has any, are of that shape."""
        return _create(self, self._path(), kind, shape, np.dtype(dtype), chunks)

    def holding(self, kind, array, chunks):
        """It is opened read-only."""
        path = self._path()
        if kind == "tiff":
            strips = {"rowsperstrip": chunks[-2], "compression": "zlib"}
            tifffile.imwrite(path, array, photometric="minisblack", **strips)
            return self.enter_context(tifffile.TiffFile(path))
        if kind == "xarray zarr":
            dataset = xarray.Dataset({"x": (dimensions(array.ndim), array)})
            dataset.to_zarr(path, encoding={"x": {"chunks": chunks}}, consolidated=False)
            return xarray.open_zarr(path, chunks=None, consolidated=False).x
        with contextlib.ExitStack() as files:
            maker = "netcdf" if kind.startswith("xarray") else kind
            _create(files, path, maker, array.shape, array.dtype, chunks)[...] = array
        match kind.split()[0]:
            case "h5py":
                return self.enter_context(h5py.File(path))["x"]
            case "netcdf":
                return self.enter_context(netCDF4.Dataset(path))["x"]
            case "xarray":
                lazily = {"engine": "netcdf4", "chunks": {} if kind == "xarray dask" else None}
                return self.enter_context(xarray.open_dataset(path, **lazily)).x
            case "zarr":
                return zarr.open_array(path, mode="r")
        return np.load(path, "r")


def dimensions(rank):
    return [f"axis{axis}" for axis in range(rank)]


def _create(files, path, kind, shape, dtype, chunks):
    match kind:
        case "h5py" | "h5py contiguous":
            options = {"chunks": chunks, "compression": "lzf"} if kind == "h5py" else {}
            file = files.enter_context(h5py.File(path, "w"))
            return file.create_dataset("x", shape, dtype, **options)
        case "netcdf" | "netcdf 3":
            format = "NETCDF4" if kind == "netcdf" else "NETCDF3_CLASSIC"
            dataset = files.enter_context(netCDF4.Dataset(path, "w", format=format))
            names = dimensions(len(shape))
            for name, side in zip(names, shape, strict=True):
                dataset.createDimension(name, side)
            options = {"chunksizes": chunks, "zlib": True} if kind == "netcdf" else {}
            endian = "big" if dtype.byteorder == ">" else "native"
            return dataset.createVariable("x", dtype, names, endian=endian, **options)
        case "zarr shards":
            inner = tuple(side // math.gcd(side, 2) for side in chunks)
            return zarr.create_array(path, shape=shape, dtype=dtype, chunks=inner, shards=chunks)
        case "zarr 2" | "zarr 3":
            version = {"zarr_format": int(kind[-1])} if IS_ZARR_3 else {}
            return zarr.open_array(
                path, mode="w", shape=shape, dtype=dtype, chunks=chunks, **version
            )
    return np.lib.format.open_memmap(path, "w+", dtype, shape)


def stored_values(array):
    if isinstance(array, netCDF4.Variable):
        array.set_auto_maskandscale(False)
        array.set_auto_chartostring(False)
    return np.asarray(array[...])


class Watched:
    """An array of no known library, which calls `hook` with each index before it uses it."""

    def __init__(self, array, chunks, hook):
        self.array, self.chunks, self.hook = array, chunks, hook
        self.shape, self.dtype = array.shape, array.dtype

    def __getitem__(self, index):
        self.hook(index)
        return self.array[index]

    def __setitem__(self, index, values):
        self.hook(index)
        self.array[index] = values


def assert_each_chunk_once(indices, shape, chunks):
    """Each index must be whole chunks, and each chunk must be in exactly one."""
    uses = np.zeros([-(-side // chunk) for side, chunk in zip(shape, chunks, strict=True)], int)
    for index in indices:
        axes = list(zip(index, shape, chunks, strict=True))
        for along, side, chunk in axes:
            assert along.start % chunk == 0
            assert along.stop % chunk == 0 or along.stop == side
        uses[tuple(slice(at.start // chunk, -(-at.stop // chunk)) for at, _, chunk in axes)] += 1
    assert (uses == 1).all()


def files_in(directory):
    """Also those that this process holds open there without a name, which only Linux tells."""
    held = []
    for descriptor in os.listdir("/proc/self/fd") if os.path.isdir("/proc/self/fd") else ():
        with contextlib.suppress(OSError):
            held.append(os.readlink(f"/proc/self/fd/{descriptor}"))
    return os.listdir(directory) + [it for it in held if it.startswith(f"{directory}/")]


# A stack of frames, and the series of its pixels. No chunk divides its array.
FRAMES, FRAME_CHUNKS = (23, 20, 26), (2, 12, 26)
TO_SERIES, SERIES, SERIES_CHUNKS = (1, 2, 0), (20, 26, 23), (8, 10, 23)
ONE_PASS, TWO_PASSES = "1M", "16K"
