"""`transpose_stored`: its results, and how often it touches each chunk."""

import collections
import io
import sys
import threading
import time
import tracemalloc

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import cornerturn as ct
from backends import assert_same, noise
from stores import (
    FRAME_CHUNKS,
    FRAMES,
    IS_ZARR_3,
    ONE_PASS,
    READABLE,
    SERIES,
    SERIES_CHUNKS,
    TO_SERIES,
    TWO_PASSES,
    WRITABLE,
    Watched,
    assert_each_chunk_once,
    files_in,
    h5py,
    netCDF4,
    stored_values,
    tifffile,
    xarray,
    zarr,
)
from test_dense import flips, permutations

STACK = noise(FRAMES, "i2")
TURNED = STACK.transpose(TO_SERIES)
budgets = pytest.mark.parametrize("memory", [ONE_PASS, TWO_PASSES])


def series(stores, kind="h5py", dtype="i2"):
    return stores.empty(kind, SERIES, dtype, SERIES_CHUNKS)


@settings(max_examples=80)
@given(case=permutations(), data=st.data())
def test_any_axes_flips_and_chunks(case, data):
    shape, axes = case
    array = noise(shape, data.draw(st.sampled_from(["u1", ">f4", "c16", "M8[s]", "S3", "u1,>i2"])))
    flip = data.draw(st.just(()) | flips(len(shape)))
    expected = np.flip(np.transpose(array, axes), flip) if shape else array

    def watched(array):
        chunks = tuple(data.draw(st.integers(side // 5 + 1, side + 2)) for side in array.shape)
        indices = []
        return Watched(array, data.draw(st.sampled_from([chunks] * 4 + [None])), indices.append)

    src, dst = watched(array), watched(np.zeros(expected.shape, array.dtype))
    least = max(np.prod(it.chunks or 1, dtype=int) * array.itemsize for it in (src, dst))
    memory = max(least, array.nbytes // data.draw(st.sampled_from([1, 3, 8])))
    memory *= data.draw(st.sampled_from([1, 1, 3]))
    threads = data.draw(st.sampled_from([None, 1, 7]))
    ct.transpose_stored(src, dst, axes, flip=flip, memory=memory, threads=threads)
    assert_same(dst.array, expected)
    for it in src, dst:
        assert_each_chunk_once(it.hook.__self__, it.shape, it.chunks or (1,) * len(shape))


@budgets
@pytest.mark.parametrize("kind", READABLE)
def test_from_each_library(stores, kind, memory):
    src, dst = stores.holding(kind, STACK, FRAME_CHUNKS), series(stores)
    is_contiguous = kind in ("h5py contiguous", "netcdf 3", "memmap")
    plan = ct.explain(src, TO_SERIES, dst=dst, memory=memory)
    assert plan.startswith("one pass" if memory == ONE_PASS or is_contiguous else "two passes")
    ct.transpose_stored(src, dst, TO_SERIES, flip=(0, 2), memory=memory)
    assert_same(dst[...], TURNED[::-1, :, ::-1])


@budgets
@pytest.mark.parametrize("kind", WRITABLE)
def test_into_each_library(stores, kind, memory):
    src, dst = stores.holding("netcdf", STACK, FRAME_CHUNKS), series(stores, kind)
    ct.transpose_stored(src, dst, TO_SERIES, memory=memory)
    assert_same(stored_values(dst), TURNED)


@budgets
@pytest.mark.parametrize("axis", range(3))
def test_a_scale_for_each_channel_follows_the_flips(stores, axis, memory):
    along = np.arange(SERIES[axis], dtype="f4").reshape(-1, *[1] * (2 - axis))
    src, dst = (
        stores.holding("h5py", STACK.astype(">i2"), FRAME_CHUNKS),
        series(stores, dtype=">f4"),
    )
    numbers = {"dtype": dst.dtype, "scale": along / 7, "offset": [-3]}
    ct.transpose_stored(src, dst, TO_SERIES, flip=(0, 2), memory=memory, **numbers)
    assert_same(dst[...], (TURNED[::-1, :, ::-1] * (along / 7) - np.float32(3)).astype(">f4"))


@pytest.mark.parametrize(
    ("source", "numbers"),
    [
        ("f4", {"dtype": "uint8"}),
        ("f4", {"dtype": "bfloat16", "scale": 0.5}),
        ("u1", {"dtype": "float64", "offset": np.arange(23)}),
        ("i2", {"scale": 0.3}),
        ("c8", {"dtype": "complex128", "scale": 2j}),
    ],
)
def test_a_conversion_is_that_of_transpose(source, numbers):
    array = (STACK / 50).astype(source) if source != "u1" else STACK.astype(source)
    expected = ct.transpose(array, TO_SERIES, **numbers)
    src = Watched(array, FRAME_CHUNKS, lambda _: None)
    dst = Watched(np.zeros_like(expected), SERIES_CHUNKS, src.hook)
    memory = 8000 * max(array.itemsize, expected.itemsize)
    ct.transpose_stored(src, dst, TO_SERIES, memory=memory, **numbers)
    assert_same(dst.array, expected)


def test_the_same_dtype_in_another_byte_order_is_no_conversion():
    array, dst = noise((5, 3), ">i8"), np.empty((3, 5), "<i8")
    ct.transpose_stored(array, dst, dtype=dst.dtype)
    assert_same(dst, array.T.astype("<i8"))


def test_identity_axes_only_rechunk(stores):
    src = stores.holding("zarr 2", STACK, FRAME_CHUNKS)
    dst = stores.empty("zarr 2", FRAMES, "i2", (23, 8, 10))
    ct.transpose_stored(src, dst, (0, 1, 2), memory=TWO_PASSES)
    assert_same(dst[...], STACK)


class CountedFile(io.BytesIO):
    """It counts how often each of its bytes is read and written."""

    def count(self):
        self.reads, self.writes = np.zeros((2, 1 << 20), int)

    reads = writes = np.zeros(0, int)

    def read(self, size=-1):
        start, data = self.tell(), super().read(size)
        self.reads[start : start + len(data)] += 1
        return data

    def readinto(self, buffer):
        self.reads[self.tell() : self.tell() + len(buffer)] += 1
        return super().readinto(buffer)

    def write(self, data):
        self.writes[self.tell() : self.tell() + len(data)] += 1
        return super().write(data)


@budgets
def test_hdf5_moves_each_chunk_of_its_files_once(memory):
    def last_bytes(dataset):
        chunks = map(dataset.id.get_chunk_info, range(dataset.id.get_num_chunks()))
        return [chunk.byte_offset + chunk.size - 1 for chunk in chunks]

    files = CountedFile(), CountedFile()
    # With no cache, HDF5 hides no second use of a chunk.
    with h5py.File(files[0], "w", rdcc_nbytes=0) as a, h5py.File(files[1], "w", rdcc_nbytes=0) as b:
        src = a.create_dataset("x", data=STACK, chunks=FRAME_CHUNKS, compression="gzip")
        dst = b.create_dataset("x", SERIES, "i2", chunks=SERIES_CHUNKS, compression="gzip")
        a.flush()
        for file in files:
            file.count()
        ct.transpose_stored(src, dst, TO_SERIES, flip=1, memory=memory)
        assert files[0].reads[last_bytes(src)].tolist() == [1] * 24
        assert files[1].writes[last_bytes(dst)].tolist() == [1] * 9
        assert (files[0].writes.sum(), files[1].reads[last_bytes(dst)].sum()) == (0, 0)


@budgets
def test_tifffile_reads_each_tile_once(stores, memory):
    tifffile.imwrite(file := CountedFile(), STACK, photometric="minisblack", tile=(16, 16))
    file.seek(0)
    with tifffile.TiffFile(file) as tiff:
        tiles = [offset + 100 for page in tiff.series[0] for offset in page.dataoffsets]
        file.count()
        ct.transpose_stored(tiff.series[0], dst := series(stores), TO_SERIES, memory=memory)
    assert file.reads[tiles].tolist() == [1] * (23 * 4)
    assert_same(dst[...], TURNED)


class CountedChunks(dict):
    """A Zarr store in memory. It counts the reads that find a key, and the writes."""

    def __init__(self):
        self.reads, self.writes = collections.Counter(), collections.Counter()

    def __getitem__(self, key):
        value = super().__getitem__(key)
        self.reads[key] += 1
        return value

    def __setitem__(self, key, value):
        self.writes[key] += 1
        super().__setitem__(key, value)


@budgets
@pytest.mark.parametrize("has_shards", [False] + [True] * IS_ZARR_3)
def test_zarr_moves_each_chunk_or_shard_of_its_stores_once(memory, has_shards):
    def create(store, shape, chunks, inner):
        if has_shards:
            return zarr.create_array(store, shape=shape, dtype="i2", chunks=inner, shards=chunks)
        return zarr.open_array(store, mode="w", shape=shape, dtype="i2", chunks=chunks)

    a, b = CountedChunks(), CountedChunks()
    src = create(a, FRAMES, (2, 10, 26), (1, 10, 13))
    dst = create(b, SERIES, SERIES_CHUNKS, (4, 5, 23))
    # Zarr 3 reads a ragged shard chunk by chunk, so the source has none.
    src.resize((22, 20, 26))
    dst.resize((20, 26, 22))
    src[...] = STACK[:22]
    for counter in a.reads, a.writes, b.reads, b.writes:
        counter.clear()
    ct.transpose_stored(src, dst, TO_SERIES, flip=1, memory=memory)
    assert (list(a.reads.values()), list(b.writes.values())) == ([1] * 22, [1] * 9)
    assert (a.writes, b.reads) == ({}, {})
    assert_same(dst[...], TURNED[:, ::-1, :22])


class StandIn(Watched):
    """It has all the other attributes of its array too."""

    def __getattr__(self, name):
        return getattr(self.array, name)


@budgets
@pytest.mark.parametrize("kind", ["netcdf", "xarray", "xarray dask"])
def test_netcdf_is_asked_for_each_chunk_once(stores, monkeypatch, kind, memory):
    src, reads, writes = stores.holding(kind, STACK, FRAME_CHUNKS), [], []

    if kind == "netcdf":
        src = StandIn(src, None, reads.append)
    else:
        wrapper = xarray.backends.netCDF4_.NetCDF4ArrayWrapper
        read = wrapper._getitem
        monkeypatch.setattr(
            wrapper, "_getitem", lambda x, key: (reads.append(key), read(x, key))[1]
        )
    dst = StandIn(series(stores, "netcdf"), None, writes.append)
    ct.transpose_stored(src, dst, TO_SERIES, memory=memory)
    assert_each_chunk_once(reads, FRAMES, FRAME_CHUNKS)
    assert_each_chunk_once(writes, SERIES, SERIES_CHUNKS)


def packed_variable(dataset, names, shape, dtype="i2"):
    for name, side in zip(names, shape, strict=True):
        dataset.createDimension(name, side)
    # It shares its name with a dimension, which netCDF does not forgive if its cache is resized.
    variable = dataset.createVariable("x", dtype, tuple(names), fill_value=-999)
    variable.setncatts({"scale_factor": np.float32(0.3), "add_offset": np.float32(7)})
    return variable


def write_packed(path, dtype="i2", format="NETCDF4"):
    """Returns the stored values, which have fill values, missing ones and invalid ones."""
    values = (STACK // 8).astype(dtype)
    values[::2, 3], values[1::2, 4] = -999, -5
    with netCDF4.Dataset(path, "w", format=format) as dataset:
        variable = packed_variable(dataset, "tyx", (None, *FRAMES[1:]), dtype)
        variable.set_auto_maskandscale(False)
        variable[: len(values)] = values
        if dtype == "i2":
            variable.setncatts({"missing_value": np.int16(-5), "valid_max": np.int16(100)})
    return values


@pytest.mark.parametrize("format", ["NETCDF4", "NETCDF3_CLASSIC"])
def test_netcdf_keeps_its_stored_values_and_its_settings(tmp_path, format):
    values = write_packed(tmp_path / "in.nc", format=format)
    with netCDF4.Dataset(tmp_path / "in.nc") as a, netCDF4.Dataset(tmp_path / "out.nc", "w") as b:
        # The unlimited dimension is still empty.
        src, dst = a["x"], packed_variable(b, "yxt", (*SERIES[:2], None))
        dst.set_auto_mask(False)
        ct.transpose_stored(src, dst, TO_SERIES, memory=TWO_PASSES)
        assert (src.mask, src.scale, dst.mask, dst.scale) == (True, True, False, True)
        assert_same(stored_values(dst), values.transpose(TO_SERIES))


def test_the_cache_of_netcdf_is_off_only_meanwhile(stores):
    dst, sizes = series(stores, "netcdf"), set()
    before = dst.get_var_chunk_cache()
    src = Watched(STACK, FRAME_CHUNKS, lambda _: sizes.add(dst.get_var_chunk_cache()[0]))
    ct.transpose_stored(src, dst, TO_SERIES)
    assert (sizes, dst.get_var_chunk_cache()) == ({0}, before)


def test_several_netcdf_files_as_one(stores, tmp_path):
    paths = [str(tmp_path / name) for name in ("a.nc", "b.nc")]
    values = np.concatenate([write_packed(path, format="NETCDF4_CLASSIC") for path in paths])
    dst = stores.empty("h5py", (20, 26, 46), "i2", SERIES_CHUNKS)
    with netCDF4.MFDataset(paths) as dataset:
        ct.transpose_stored(dataset["x"], dst, TO_SERIES, memory=TWO_PASSES)
    assert_same(dst[...], values.transpose(TO_SERIES))


def test_netcdf_characters_stay_characters(stores):
    letters = np.frombuffer(b"abcdef", "S1").reshape(2, 3)
    src, dst = stores.empty("netcdf 3", (2, 3), "S1", None), np.empty((3, 2), "S1")
    src[...], src._Encoding = letters, "ascii"
    ct.transpose_stored(src, dst)
    assert_same(dst, letters.T)


def test_a_netcdf_enum_keeps_a_fill_value_that_has_no_name(tmp_path):
    flags = np.array([[0, 1, 255], [1, 1, 0]], "u1")
    with netCDF4.Dataset(tmp_path / "out.nc", "w") as dataset:
        sides = dataset.createDimension("x", 3), dataset.createDimension("t", None)
        kind = dataset.createEnumType("u1", "sky", {"clear": 0, "cloudy": 1})
        dst = dataset.createVariable("flags", kind, sides, chunksizes=(2, 1), fill_value=255)
        ct.transpose_stored(flags, dst, memory=2)
        assert_same(stored_values(dst), flags.T)


def test_the_chunks_behind_xarray_are_found(stores):
    src, dst = stores.holding("xarray", STACK, FRAME_CHUNKS), series(stores)
    plan = ct.explain(src, TO_SERIES, dst=dst, memory=TWO_PASSES)
    (bare := src.copy(deep=False)).encoding = {}
    for same in src.rename(axis0="time"), bare:
        assert ct.explain(same, TO_SERIES, dst=dst, memory=TWO_PASSES) == plan
    assert ct.explain(src.load(), TO_SERIES, dst=dst, memory=TWO_PASSES).startswith("one pass")


def test_xarray_gives_stored_values_or_says_that_it_decodes(stores, tmp_path):
    values = write_packed(path := tmp_path / "in.nc")
    with xarray.open_dataset(path, mask_and_scale=False) as dataset:
        ct.transpose_stored(dataset.x, dst := series(stores), TO_SERIES, memory=TWO_PASSES)
        assert not dataset.x.variable._in_memory
    assert_same(dst[...], values.transpose(TO_SERIES))

    values = write_packed(path, "i4")
    with xarray.open_dataset(path) as dataset:
        with pytest.raises(TypeError, match=r"decodes src from int32.*mask_and_scale=False"):
            ct.transpose_stored(dataset.x, series(stores, dtype="i4"), TO_SERIES)
        ct.transpose_stored(dataset.x, dst := series(stores, dtype=dataset.x.dtype), TO_SERIES)
        assert_same(dst[...], dataset.x.values.transpose(TO_SERIES))

    write_packed(path, "f4")
    with xarray.open_dataset(path) as dataset, pytest.warns(UserWarning, match="decoded values"):
        ct.transpose_stored(dataset.x, series(stores, dtype="f4"), TO_SERIES)


@pytest.mark.parametrize("orders", [">>", "><", "<>"])
@pytest.mark.parametrize("kind", ["h5py", "netcdf", "zarr 2", "memmap"])
def test_either_byte_order_keeps_every_bit(stores, kind, orders):
    bits = noise(FRAMES, "u4")
    bits[::2] |= 0x7F800001  # NaNs with payloads, of which half would signal
    src = stores.holding(kind, bits.astype(f"{orders[0]}u4").view(f"{orders[0]}f4"), FRAME_CHUNKS)
    dst = series(stores, kind, f"{orders[1]}f4")
    ct.transpose_stored(src, dst, TO_SERIES, memory="32K")
    result = stored_values(dst)
    assert np.array_equal(
        result.view(result.dtype.str.replace("f", "u")), bits.transpose(TO_SERIES)
    )


def test_chunks_that_were_never_written_give_their_fill_value(stores, tmp_path):
    with h5py.File(tmp_path / "in.h5", "w") as file:
        src = file.create_dataset("x", FRAMES, "i2", chunks=FRAME_CHUNKS, fillvalue=-7)
        src[5] = STACK[5]
        # Both arrays may be in one file.
        dst = file.create_dataset("y", SERIES, "i2", chunks=SERIES_CHUNKS, fillvalue=1)
        ct.transpose_stored(src, dst, TO_SERIES, memory=TWO_PASSES)
        assert_same(dst[...], np.where(np.arange(23) == 5, TURNED, np.int16(-7)))


@pytest.mark.parametrize(
    "options",
    [{}, {"dtype": ">i4"}, {"shuffle": True}, {"fletcher32": True}, {"dtype": "24 bits"}],
    ids=str,
)
@pytest.mark.parametrize("memory", ["200K", "64M"])
def test_large_chunks_of_hdf5_with_and_without_filters(tmp_path, options, memory):
    array, options = noise((256, 300), "i4") >> 20, {"dtype": "i4"} | options
    with h5py.File(tmp_path / "out.h5", "w") as file:
        if options["dtype"] == "24 bits":
            # NumPy sees an int32, but HDF5 must move its bits.
            (narrow := h5py.h5t.STD_I32LE.copy()).set_precision(24)
            narrow.set_offset(3)
            narrow.commit(file.id, b"type")
            options["dtype"] = file["type"]
        for name, rows in ("ragged", 300), ("even", 256):
            dst = file.create_dataset(name, (rows, 512), chunks=(128, 256), **options)
            # This leaves a changed chunk in HDF5's cache.
            dst[0, 0] = 7
            ct.transpose_stored(np.tile(array[:, :rows], (2, 1)), dst, memory=memory)
    with h5py.File(tmp_path / "out.h5") as file:
        for dst in file["ragged"], file["even"]:
            assert np.array_equal(dst[...], np.tile(array.T[: len(dst)], 2))


def test_chunks_that_hdf5_never_fills_are_zeros(stores, tmp_path):
    properties = h5py.h5p.create(h5py.h5p.DATASET_CREATE)
    properties.set_chunk((1, 20, 26))
    properties.set_fill_time(h5py.h5d.FILL_TIME_NEVER)
    with h5py.File(tmp_path / "in.h5", "w") as file:
        h5py.h5d.create(
            file.id, b"x", h5py.h5t.STD_I16LE, h5py.h5s.create_simple(FRAMES), properties
        )
        file["x"][0] = STACK[0]
        ct.transpose_stored(file["x"], dst := series(stores), TO_SERIES, memory=TWO_PASSES)
    assert_same(dst[...], np.where(np.arange(23) == 0, TURNED, np.int16(0)))


@pytest.mark.parametrize(
    "dtype", ["?", "c8", "S5", "u1,>f8", h5py.enum_dtype({"a": 1}, "u2")], ids=str
)
def test_the_other_types_of_hdf5(stores, dtype):
    array, dst = noise((9, 7), dtype), stores.empty("h5py", (7, 9), dtype, (2, 9))
    src = stores.holding("h5py", array, (1, 7))
    ct.transpose_stored(src, dst, memory=array.nbytes // 2)
    assert_same(dst[...], src[...].T)


@pytest.mark.parametrize(
    ("shape", "dtype", "chunk"),
    [((1100, 4, 256), "f4", (1100, 1, 256)), ((40, 3, 3), "V1024", (40, 1, 1))],
    ids=["long rows", "wide elements"],
)
def test_fragments_with_long_runs(shape, dtype, chunk):
    array, idle = noise(shape, dtype), lambda _: None
    src, dst = Watched(array, (1, *shape[1:]), idle), Watched(np.empty_like(array), chunk, idle)
    assert ct.explain(src, (0, 1, 2), dst=dst, memory=array.nbytes // 3).startswith("two")
    ct.transpose_stored(src, dst, (0, 1, 2), memory=array.nbytes // 3)
    assert_same(dst.array, array)


def test_a_tiff_that_was_written_a_frame_at_a_time(stores, tmp_path):
    for frame in STACK:
        tifffile.imwrite(tmp_path / "in.tif", frame, append=True, byteorder=">")
    with tifffile.TiffFile(tmp_path / "in.tif", is_shaped=False) as tiff:
        ct.transpose_stored(tiff, dst := series(stores), TO_SERIES, memory=TWO_PASSES)
    assert_same(dst[...], TURNED)


def test_a_tiff_as_a_zarr_store_and_as_a_memmap(stores, tmp_path):
    tiff = stores.holding("tiff", STACK, FRAME_CHUNKS)
    dst = tifffile.memmap(tmp_path / "out.tif", shape=SERIES, dtype="i2", photometric="minisblack")
    ct.transpose_stored(tiff.aszarr(), dst, TO_SERIES, memory=TWO_PASSES)
    dst.flush()
    assert_same(tifffile.imread(tmp_path / "out.tif"), TURNED)


@pytest.mark.parametrize("kind", ["h5py contiguous", "netcdf 3", "zarr 2"])
def test_an_array_with_no_axes(stores, kind):
    dst = stores.empty(kind, (), "f8", ())
    ct.transpose_stored(stores.holding(kind, np.array(1.5), ()), dst)
    assert stored_values(dst) == 1.5


def test_reading_goes_on_during_a_write():
    array, writes = noise((64, 64, 64), "f8"), []
    is_writing, has_read = threading.Event(), threading.Event()

    def read(index):
        if is_writing.is_set():
            has_read.set()
        # This gives the first write the time to start before the next slab is full.
        is_writing.wait(0.02)

    def write(index):
        is_writing.set()
        writes.append(has_read.wait(0 if writes else 30))

    dst = Watched(np.empty_like(array), (1, 64, 64), write)
    ct.transpose_stored(Watched(array, (1, 64, 64), read), dst, (0, 2, 1), memory="1M", threads=2)
    assert writes[0]
    assert_same(dst.array, array.transpose(0, 2, 1))


def test_netcdf_is_never_entered_twice_at_once(stores):
    inside, most = [], []

    def hook(index):
        inside.append(index)
        time.sleep(0.001)
        most.append(len(inside))
        inside.pop()

    src = StandIn(stores.holding("netcdf", STACK, (1, 4, 26)), None, hook)
    dst = Watched(stores.empty("netcdf", FRAMES, "i2", (1, 4, 26)), (1, 4, 26), hook)
    ct.transpose_stored(src, dst, (0, 1, 2), memory=TWO_PASSES, threads=8)
    assert set(most) == {1}


def test_one_thread_is_the_callers():
    callers = set()
    src = Watched(STACK, FRAME_CHUNKS, lambda _: callers.add(threading.get_ident()))
    dst = Watched(np.empty(SERIES, "i2"), SERIES_CHUNKS, src.hook)
    ct.transpose_stored(src, dst, TO_SERIES, memory=TWO_PASSES, threads=1)
    assert callers == {threading.get_ident()}


@pytest.mark.parametrize(
    ("chunks", "dtype", "passes"),
    [((32, 32, 8), "u2", "one"), ((8, 8, 256), "u2", "two"), ((8, 8, 256), "f8", "two")],
)
def test_buffers_keep_to_the_budget(stores, chunks, dtype, passes):
    src = stores.holding("h5py", np.ones((256, 128, 128), "u2"), (1, 128, 128))
    dst = stores.empty("h5py", (128, 128, 256), dtype, chunks)
    assert ct.explain(src, TO_SERIES, dst=dst, dtype=dtype, memory="2M").startswith(passes)
    tracemalloc.start()
    try:
        ct.transpose_stored(src, dst, TO_SERIES, dtype=dtype, memory="2M")
        assert 1 << 19 < tracemalloc.get_traced_memory()[1] <= 2 << 20
    finally:
        tracemalloc.stop()


@budgets
def test_explain_foretells_the_temporary_file(tmp_path, memory):
    seen = set()
    src = Watched(STACK, FRAME_CHUNKS, lambda _: seen.update(files_in(tmp_path)))
    dst = Watched(np.empty(SERIES, "i2"), SERIES_CHUNKS, src.hook)
    plan = ct.explain(src, TO_SERIES, dst=dst, memory=memory)
    ct.transpose_stored(src, dst, TO_SERIES, memory=memory, temp_dir=tmp_path)
    is_foretold = "two passes, through a temporary file of 23.4 KiB" in plan
    assert is_foretold == (memory == TWO_PASSES)
    assert (len(seen), files_in(tmp_path)) == (is_foretold and sys.platform == "linux", [])


def test_explain_names_the_budget_of_a_single_pass(tmp_path):
    with h5py.File(tmp_path / "x.h5", "w") as file:
        src = file.create_dataset("x", (40000, 512, 512), "u2", chunks=(1, 512, 512))
        dst = file.create_dataset("y", (512, 512, 40000), "u2", chunks=(16, 16, 40000))
        plan = ct.explain(src, TO_SERIES, dst=dst, memory="256M")
        assert "a temporary file of 19.5 GiB" in plan
        mebibytes = int(plan.split("a single pass needs ")[1].removesuffix(" MiB"))
        assert ct.explain(src, TO_SERIES, dst=dst, memory=f"{mebibytes}M").startswith("one pass")
        assert ct.explain(src, TO_SERIES, dst=dst, memory=f"{mebibytes - 1}M").startswith("two")


@budgets
@pytest.mark.parametrize("threads", [None, 1])
def test_progress_rises_to_the_size_of_the_source(stores, memory, threads):
    calls = []

    def progress(*state):
        calls.append(state)
        assert threading.current_thread() is threading.main_thread()

    src = Watched(STACK, FRAME_CHUNKS, lambda index: time.sleep(0.07 * (index[0].start == 0)))
    options = {"memory": memory, "threads": threads, "progress": progress}
    ct.transpose_stored(src, series(stores), TO_SERIES, **options)
    assert (calls[0], calls[-1]) == ((0, STACK.nbytes), (STACK.nbytes, STACK.nbytes))
    assert len(calls) > 2
    assert calls == sorted(calls)


@pytest.mark.parametrize("screen", ["terminal", "notebook", "file"])
def test_a_bar_shows_where_someone_watches(monkeypatch, screen):
    # A notebook's stream is of this module, and says that it is no terminal.
    module = "ipykernel.iostream" if screen == "notebook" else "io"
    members = {"__module__": module, "isatty": lambda _: screen == "terminal"}
    monkeypatch.setattr(sys, "stderr", type("OutStream", (io.StringIO,), members)())
    ct.transpose_stored(Watched(STACK, FRAMES, lambda _: time.sleep(0.25)), np.empty_like(STACK.T))
    assert sys.stderr.getvalue().endswith("] 100%\n") == (screen != "file")
