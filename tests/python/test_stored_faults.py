"""`transpose_stored`: what it refuses before it writes, and what it leaves after an error."""

import errno
import os
import re
import signal
import threading

import numpy as np
import pytest

import cornerturn as ct
from backends import assert_same, noise
from stores import (
    FRAME_CHUNKS,
    FRAMES,
    READABLE,
    SERIES,
    SERIES_CHUNKS,
    TO_SERIES,
    TWO_PASSES,
    WRITABLE,
    Watched,
    files_in,
    h5py,
    netCDF4,
    stored_values,
    tifffile,
    xarray,
    zarr,
)
from test_package import python

STACK = noise(FRAMES, "i2")
SQUARE = noise((20, 20), "i2")


def untouchable(shape, chunks=None, dtype="i2"):
    """An array of any size that takes no memory, and fails the test if it is read or written."""
    array = np.broadcast_to(np.zeros((), dtype), shape)
    return Watched(array, chunks, lambda _: pytest.fail("the array was touched"))


@pytest.mark.parametrize(
    ("changes", "error", "cause"),
    [
        ({"axes": None}, ValueError, r"shape \(20, 26, 23\), but the result has \(26, 20, 23\)"),
        ({"axes": (0, 0, 1)}, ValueError, "axis 0 is repeated"),
        ({"flip": 3}, ValueError, "flip does not fit"),
        ({"dst": untouchable(SERIES, dtype="u2")}, TypeError, "uint16, but the result has int16"),
        ({"dst": untouchable(SERIES, dtype="i4")}, TypeError, "int16; only dtype= asks for a"),
        ({"dtype": "float32"}, TypeError, "dtype int16, but the result has float32"),
        ({"dtype": "int64"}, TypeError, "cannot convert int16 to int64"),
        ({"scale": np.ones(20)}, ValueError, r"not broadcast against the result's \(20, 26, 23\)"),
        ({"src": untouchable(FRAMES, dtype=object)}, TypeError, "values of a fixed size"),
        ({"src": np.ma.array(STACK)}, TypeError, "src is a masked array"),
        ({"src": "frames.h5"}, TypeError, "not str; open it with its library"),
        ({"dst": {}}, TypeError, r"choose one of its arrays, as in dst\['name'\]"),
        ({"memory": "lots"}, ValueError, "a size such as 512M"),
        ({"memory": 3679}, ValueError, "the least that will do is 3680.*use memory='1M'"),
        ({"threads": 0}, ValueError, "threads must be at least 1"),
        ({"progress": "yes"}, TypeError, "progress must be"),
        ({"temp_dir": "absent/directory"}, FileNotFoundError, "another directory with temp_dir"),
    ],
)
def test_bad_arguments(changes, error, cause):
    src, dst = untouchable(FRAMES, FRAME_CHUNKS), untouchable(SERIES, SERIES_CHUNKS)
    arguments = {"src": src, "dst": dst, "axes": TO_SERIES, "memory": TWO_PASSES}
    with pytest.raises(error, match=cause) as raised:
        ct.transpose_stored(**arguments | changes)
    assert "incomplete" not in str(raised.value)


def test_a_stored_array_is_pointed_here(stores):
    with pytest.raises(TypeError, match="use transpose_stored"):
        ct.transpose(stores.holding("h5py", SQUARE, (1, 20)))
    with pytest.raises(TypeError, match="needs dst too"):
        ct.explain(SQUARE, memory="1M")


def test_values_of_no_fixed_size(stores):
    dataset = stores.empty("netcdf", (2,), "i2", (2,)).group()
    file = stores.empty("h5py", (2,), "i2", (2,)).file
    for src in (
        dataset.createVariable("text", str, ("axis0",)),
        dataset.createVariable("lists", dataset.createVLType("i2", "list"), ("axis0",)),
        file.create_dataset("text", (2,), h5py.string_dtype()),
        file.create_dataset("null", dtype="i2"),
    ):
        with pytest.raises(TypeError, match="src must"):
            ct.transpose_stored(src, untouchable((2,)))


@pytest.mark.parametrize("kind", WRITABLE)
def test_the_budget_that_is_named_will_do(stores, kind):
    src = stores.holding("h5py", STACK, FRAME_CHUNKS)
    dst = stores.empty(kind, SERIES, "i2", SERIES_CHUNKS)
    with pytest.raises(ValueError, match="memory is 1000 bytes") as raised:
        ct.transpose_stored(src, dst, TO_SERIES, memory=1000)
    least = int(re.search(r"will do is (\d+)", str(raised.value))[1])
    ct.transpose_stored(src, dst, TO_SERIES, memory=least)
    assert_same(stored_values(dst), STACK.transpose(TO_SERIES))


def test_large_chunks_need_room_for_their_copies():
    src, dst = untouchable((8192, 8192), (8192, 4096)), untouchable((8192, 8192))
    with pytest.raises(ValueError, match=r"chunks of 64 MiB.*use memory='224M'"):
        ct.transpose_stored(src, dst, memory="100M")


@pytest.mark.parametrize("kind", READABLE)
def test_a_read_only_destination(stores, kind):
    dst = stores.holding(kind, SQUARE, (4, 20))
    error, cause = (
        (TypeError, "not reach the file") if "xarray" in kind else (ValueError, "read-only")
    )
    with pytest.raises(error, match=cause):
        ct.transpose_stored(untouchable(SQUARE.shape), dst)


def test_a_mapping_that_never_writes(tmp_path):
    np.save(tmp_path / "x.npy", SQUARE)
    with pytest.raises(ValueError, match="mode 'c', which never writes"):
        ct.transpose_stored(SQUARE, np.load(tmp_path / "x.npy", "c"))


def the_same_twice(name, stores, path):
    """Two ways to one array, of which the second is writable."""
    kind = name.split(",")[0]
    dst = stores.empty(kind, SQUARE.shape, "i2", (4, 20))
    dst[...] = SQUARE
    (first,) = path.iterdir()
    (link := path / "link").symlink_to(first)
    match name:
        case "h5py, by another name":
            dst.file["y"] = dst
            return dst.file["y"], dst
        case "h5py, as a virtual dataset":
            layout = h5py.VirtualLayout(dst.shape, dst.dtype)
            layout[...] = h5py.VirtualSource(dst)
            return dst.file.create_virtual_dataset("y", layout), dst
        case "netcdf, through xarray":
            return xarray.open_dataset(xarray.backends.NetCDF4DataStore(dst.group())).x, dst
        case "zarr 2, through a link":
            return zarr.open_array(str(link), mode="r"), dst
        case "zarr 2, through Dask":
            return pytest.importorskip("dask.array").from_zarr(str(link)) + 0, dst
        case "zarr 2, in memory":
            dst = zarr.open_array(chunks := {}, mode="w", shape=SQUARE.shape, dtype="i2")
            dst[...] = SQUARE
            return zarr.open_array(chunks, mode="r"), dst
        case "memmap, mapped again":
            return np.load(link, "r")[::-1], dst
        case "memmap, as a TIFF":
            tifffile.imwrite(path / "x.tif", SQUARE)
            tiff = stores.enter_context(tifffile.TiffFile(path / "x.tif"))
            return tiff, tifffile.memmap(path / "x.tif")
        case "memmap, in memory":
            return (dst := SQUARE.copy()).T, dst
    return dst, dst


@pytest.mark.parametrize(
    "name",
    [
        *WRITABLE,
        "h5py, by another name",
        "h5py, as a virtual dataset",
        "netcdf, through xarray",
        "zarr 2, through a link",
        "zarr 2, through Dask",
        "zarr 2, in memory",
        "memmap, mapped again",
        "memmap, as a TIFF",
        "memmap, in memory",
    ],
)
def test_the_destination_is_the_source(stores, tmp_path, name):
    src, dst = the_same_twice(name, stores, tmp_path)
    with pytest.raises(ValueError, match="dst is src"):
        ct.transpose_stored(src, dst)
    assert_same(stored_values(dst), SQUARE)


def test_neighbours_in_one_file_are_not_the_same(tmp_path):
    np.save(path := tmp_path / "x.npy", np.stack([SQUARE, SQUARE]))
    ct.transpose_stored(np.load(path, "r")[0], np.load(path, "r+")[1])
    assert_same(np.load(path)[1], SQUARE.T)

    group = zarr.open_group(str(tmp_path / "x.zarr"), mode="w")
    with netCDF4.Dataset(tmp_path / "x.nc", "w") as dataset:
        dataset.createDimension("side", 20)
        for src, dst in (
            [group.zeros(name=name, shape=(20, 20), dtype="i2") for name in ("x", "xx")],
            [dataset.createVariable(name, "i2", ("side",) * 2) for name in ("x", "/inner/x")],
        ):
            src[...] = SQUARE
            ct.transpose_stored(src, dst)
            assert_same(stored_values(dst), SQUARE.T)


def test_too_little_temporary_space(tmp_path):
    side = 1 << 25
    src, dst = untouchable((side, side), (1, side)), untouchable((side, side), (1, side))
    with pytest.raises(OSError, match=r"2048 TiB are needed, and its disk has .* free") as raised:
        ct.transpose_stored(src, dst, memory="1G", temp_dir=tmp_path)
    assert (raised.value.errno, files_in(tmp_path)) == (errno.ENOSPC, [])


def test_a_limit_on_the_size_of_files(tmp_path):
    script = """
        import resource, sys, numpy, cornerturn
        class Rows(numpy.ndarray):
            chunks = (1, 1024)
        src, dst = Rows((1024, 1024), "u1"), Rows((1024, 1024), "u1")
        resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))
        cornerturn.transpose_stored(src, dst, memory="64K", temp_dir=sys.argv[1])"""
    assert "1 MiB are needed: File too large" in python("-c", script, tmp_path).stderr


def interrupt():
    signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
    # The step goes on for a moment, as a library's would.
    threading.Event().wait(0.2)


@pytest.fixture
def usual_ctrl_c():
    """A shell's background job inherits an ignored SIGINT."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)


def raising(error):
    def fault():
        raise error

    return fault


@pytest.mark.usefixtures("usual_ctrl_c")
@pytest.mark.parametrize("threads", [None, 1])
@pytest.mark.parametrize("side", ["src", "dst"])
@pytest.mark.parametrize(
    ("make_fault", "error", "text"),
    [
        (lambda: raising(OSError(errno.ENOSPC, "Full")), OSError, "Full; dst is incomplete"),
        (lambda: raising(RuntimeError("Bad")), RuntimeError, "Bad; dst is incomplete"),
        (lambda: raising(KeyError("key")), KeyError, "'key'\ndst is incomplete"),
        (lambda: interrupt, KeyboardInterrupt, "dst is incomplete"),
    ],
    ids=["full disk", "library's error", "missing key", "Ctrl-C"],
)
def test_a_fault_stops_the_work_and_leaves_nothing(
    tmp_path, side, make_fault, error, text, threads
):
    calls = []

    def hook(index):
        calls.append(index)
        if len(calls) == 2:
            make_fault()()

    arrays = {
        "src": Watched(STACK.copy(), FRAME_CHUNKS, lambda _: None),
        "dst": Watched(np.zeros(SERIES, "i2"), SERIES_CHUNKS, lambda _: None),
    }
    arrays[side].hook, before = hook, threading.active_count()
    options = {"memory": TWO_PASSES, "temp_dir": tmp_path, "threads": threads}
    with pytest.raises(error, match=text):
        ct.transpose_stored(**arrays, axes=TO_SERIES, **options)
    assert (files_in(tmp_path), threading.active_count() <= before) == ([], True)
    assert not arrays["dst"].array[-1].any()
    assert_same(arrays["src"].array, STACK)


def test_a_damaged_chunk_restores_the_settings_of_netcdf(stores):
    src = stores.holding("zarr 2", STACK, FRAME_CHUNKS)
    (stores.directory / "array0" / "5.1.0").write_bytes(b"damaged" * 9)
    dst = stores.empty("netcdf", SERIES, "i2", SERIES_CHUNKS)
    with pytest.raises((RuntimeError, ValueError), match="dst is incomplete"):
        ct.transpose_stored(src, dst, TO_SERIES, memory=TWO_PASSES)
    assert (dst.mask, dst.scale) == (True, True)
    assert sorted(os.listdir(stores.directory)) == ["array0", "array1"]


def test_a_source_that_breaks_its_promise():
    src = Watched(STACK, FRAME_CHUNKS, lambda _: None)
    src.dtype = np.dtype("u1")
    with pytest.raises(TypeError, match=r"slicing src gave int16 .* promise uint8"):
        ct.transpose_stored(src, untouchable(SERIES, dtype="u1"), TO_SERIES)


def test_a_progress_function_that_raises_cancels():
    src, dst = untouchable(FRAMES), untouchable(SERIES)
    with pytest.raises(ZeroDivisionError, match="dst is incomplete"):
        ct.transpose_stored(src, dst, TO_SERIES, progress=lambda done, _: 1 / done)
