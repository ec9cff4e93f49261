"""Times `transpose_stored` on a stack of frames that becomes the series of its pixels.

The yardstick reads every chunk of the source and writes every chunk of the result, with the same
library and no transpose. Each engine has a process of its own, in which the time from opening the
files to closing them counts, and so does the growth of its resident memory. The source is in the
page cache, and no output is synced. It needs `cornerturn[dask]`, h5py and zarr, and about 12 GiB of
disk. Rechunker, which needs zarr 2, and h5repack are timed if they are installed.
"""

import argparse
import contextlib
import importlib.util
import itertools
import json
import logging
import math
import os
import resource
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import dask
import dask.array
import distributed
import h5py
import numpy as np
import zarr
from numpy.lib.stride_tricks import as_strided
from numpy.typing import NDArray

import cornerturn

MIB = 1 << 20
SIDE, TILE, AXES = 512, 16, (1, 2, 0)
FRAME_BYTES = 2 * SIDE * SIDE
BUDGET_MIB, ALLOWANCE_MIB = 256, 64
# The most time, in yardsticks.
BAR = 1.5
# With ten times the data: the most time, and the most growth that still counts as the same memory.
TENFOLD_TIME, TENFOLD_GROWTH_MIB = 13, 32
# Dask's blocks and the buffers of its exchange. Its defaults would take far more memory.
DASK_BYTES = 16 * MIB

YARDSTICK, OURS, BOUNDED = "Yardstick", "cornerturn", "Dask's P2P rechunk"


@dataclass(frozen=True)
class Case:
    library: str
    is_compressed: bool
    frames: int

    def __str__(self) -> str:
        codec = {"HDF5": "gzip", "Zarr": "Blosc"}[self.library] if self.is_compressed else "plain"
        return f"{self.library}, {codec}, {self.frames * FRAME_BYTES / 2**30:.2g} GiB"

    def stack(self) -> NDArray[np.uint16]:
        """Frame `t` is `stack()[starts()[t]]`. All are views of one run of a camera's noise."""
        noise = np.random.default_rng(1).poisson(100, 2 * SIDE * SIDE).astype(np.uint16)
        return as_strided(noise, (SIDE * SIDE, SIDE, SIDE), (2, 2 * SIDE, 2))

    def starts(self) -> NDArray[np.int64]:
        return np.random.default_rng(2).permutation(SIDE * SIDE)[: self.frames]

    def zarr_options(self) -> dict[str, Any]:
        import numcodecs

        return {"compressor": numcodecs.Blosc("lz4") if self.is_compressed else None}

    @contextlib.contextmanager
    def created(self, path: Path, is_result: bool) -> Iterator[Any]:
        shape = (SIDE, SIDE, self.frames) if is_result else (self.frames, SIDE, SIDE)
        chunks = (TILE, TILE, self.frames) if is_result else (1, SIDE, SIDE)
        options: dict[str, Any] = {"shape": shape, "chunks": chunks, "dtype": "u2"}
        if self.library == "Zarr":
            # Both versions of the library read this version of the format.
            options |= {} if zarr.__version__.startswith("2.") else {"zarr_format": 2}
            yield zarr.open_array(str(path), mode="w", **options, **self.zarr_options())
            return
        if self.is_compressed:
            options |= {"compression": "gzip", "compression_opts": 1, "shuffle": True}
        with h5py.File(path, "w") as file:
            yield file.create_dataset("x", **options)

    @contextlib.contextmanager
    def opened(self, path: Path) -> Iterator[Any]:
        if self.library == "Zarr":
            yield zarr.open_array(str(path), mode="r")
        else:
            with h5py.File(path) as file:
                yield file["x"]


def tiles() -> Iterator[tuple[slice, slice]]:
    along = [slice(start, start + TILE) for start in range(0, SIDE, TILE)]
    return itertools.product(along, along)


def yardstick(case: Case, src: Any, dst: Any) -> None:  # noqa: ANN401
    chunk = case.stack()[case.starts(), :TILE, :TILE].transpose(AXES).copy()
    for frame in range(case.frames):
        src[frame]
    for tile in tiles():
        dst[tile] = chunk


def ours(_: Case, src: object, dst: object) -> None:
    cornerturn.transpose_stored(src, dst, AXES, memory=BUDGET_MIB * MIB, progress=False)


OPEN_ARRAYS: list[Any] = []


class Handle:
    """It stands for an open array. Dask pickles its graph, even for workers in this process."""

    def __init__(self, array: object) -> None:
        self.number = len(OPEN_ARRAYS)
        OPEN_ARRAYS.append(array)
        self.shape, self.dtype = OPEN_ARRAYS[-1].shape, OPEN_ARRAYS[-1].dtype
        self.ndim = len(self.shape)

    def __getitem__(self, index: object) -> object:
        return OPEN_ARRAYS[self.number][index]

    def __setitem__(self, index: object, block: NDArray[np.uint16]) -> None:
        OPEN_ARRAYS[self.number][index] = block


def dask_frames(src: object) -> dask.array.Array:
    return dask.array.from_array(Handle(src), (DASK_BYTES // FRAME_BYTES, -1, -1), name=False)


def dask_in_memory(case: Case, src: object, dst: object, method: str = "tasks") -> None:
    tiles_in_block = max(DASK_BYTES // (2 * TILE * TILE * case.frames), 1)
    blocks = (-1, TILE, min(TILE * tiles_in_block, SIDE))
    # Rechunking first is the faster order, as it copies long runs.
    turned = dask_frames(src).rechunk(blocks, method=method).transpose(AXES)
    turned.store(Handle(dst), lock=False)


def dask_bounded(case: Case, src: object, dst: object) -> None:
    buffers = ["distributed.p2p.comm.buffer", "distributed.p2p.storage.buffer"]
    options = {"dashboard_address": None, "silence_logs": logging.CRITICAL, "n_workers": 1}
    with (
        dask.config.set(dict.fromkeys(buffers, DASK_BYTES)),
        distributed.Client(processes=False, local_directory=os.getcwd(), **options),
    ):
        dask_in_memory(case, src, dst, "p2p")


def with_rechunker(case: Case, src: object, dst: Any) -> None:  # noqa: ANN401
    import rechunker

    # Its limit is for each thread.
    most_bytes = BUDGET_MIB * MIB // dask.system.CPU_COUNT
    options = {"overwrite": True, **case.zarr_options()}
    turned = dask_frames(src).transpose(AXES)
    with tempfile.TemporaryDirectory(dir=".") as temp:
        between = {"compressor": None}
        plan = rechunker.rechunk(turned, dst.chunks, most_bytes, dst.store, options, temp, between)
        plan.execute()


ENGINES: dict[str, Callable[[Case, Any, Any], None]] = {
    YARDSTICK: yardstick,
    OURS: ours,
    BOUNDED: dask_bounded,
    "Dask's rechunk, with no limit": dask_in_memory,
    "Rechunker": with_rechunker,
}
# It cannot transpose, and so only makes the same chunks with the frames still first.
REPACK = "h5repack"


@dataclass(frozen=True)
class Timing:
    seconds: float
    cpu_seconds: float
    growth_mib: float


def status_mib(key: str) -> float:
    return int(Path("/proc/self/status").read_text().split(f"{key}:")[1].split()[0]) / 1024


def run_engine(name: str, fields: str) -> None:
    """Runs in the child, whose working directory has the files."""
    case = Case(**json.loads(fields))
    Path("/proc/self/clear_refs").write_text("5")  # This resets the peak.
    before_mib, start, cpu_start = status_mib("VmRSS"), time.perf_counter(), time.process_time()
    if name == REPACK:
        layout = f"--layout=x:CHUNK={case.frames}x{TILE}x{TILE}"
        os.spawnlp(os.P_WAIT, REPACK, REPACK, layout, "in", "out")
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        # A child's peak starts at its parent's, so its own is not known.
        cpu_seconds, growth_mib = usage.ru_utime + usage.ru_stime, math.nan
    else:
        with case.opened(Path("in")) as src, case.created(Path("out"), is_result=True) as dst:
            ENGINES[name](case, src, dst)
        cpu_seconds, growth_mib = time.process_time() - cpu_start, status_mib("VmHWM") - before_mib
    print(time.perf_counter() - start, cpu_seconds, growth_mib)


def time_engine(name: str, case: Case, directory: Path, limit_seconds: float) -> Timing | None:
    """None if it is stopped at the limit."""
    # As a module, its functions are pickled by name.
    code = (
        "import sys; sys.path.append(sys.argv[1]); import stored; stored.run_engine(*sys.argv[2:])"
    )
    arguments = [str(Path(__file__).resolve().parent), name, json.dumps(asdict(case))]
    command = ["timeout", str(limit_seconds), sys.executable, "-c", code, *arguments]
    done = subprocess.run(command, cwd=directory, stdout=subprocess.PIPE)
    if done.returncode == 124:
        return None
    done.check_returncode()
    return Timing(*map(float, done.stdout.split()))


def is_right(case: Case, path: Path, is_transposed: bool) -> bool:
    stack, starts = case.stack(), case.starts()
    with case.opened(path) as result:
        for rows, cols in tiles():
            chunk = (
                result[rows, cols].transpose(2, 0, 1) if is_transposed else result[:, rows, cols]
            )
            if not np.array_equal(chunk, stack[starts, rows, cols]):
                return False
    return True


def clear(directory: Path, kept: str = "") -> None:
    """Freeing the blocks must not fall into the next engine's time."""
    for path in directory.iterdir():
        if path.name != kept:
            shutil.rmtree(path) if path.is_dir() else path.unlink()
    subprocess.run(["sync", "--file-system", directory], check=True)


def peers_of(case: Case) -> list[str]:
    absent = {"Rechunker": case.library != "Zarr" or not importlib.util.find_spec("rechunker")}
    absent[REPACK] = case.library != "HDF5" or not shutil.which(REPACK)
    return [name for name in [*ENGINES, REPACK][2:] if not absent.get(name)]


def measure(
    case: Case, peers: list[str], arguments: argparse.Namespace, directory: Path
) -> dict[str, Timing | None]:
    """The yardstick and cornerturn take turns, and the median counts. Each peer runs once."""
    stack = case.stack()
    with case.created(directory / "in", is_result=False) as src:
        for frame, start in enumerate(case.starts()):
            src[frame] = stack[start]
    runs: dict[str, list[Timing]] = {}
    for name in [YARDSTICK, OURS] * arguments.rounds + peers:
        clear(directory, kept="in")
        timing = time_engine(name, case, directory, arguments.limit if name in peers else 0)
        is_checked = timing and name != YARDSTICK and name not in runs
        if is_checked and not is_right(case, directory / "out", name != REPACK):
            sys.exit(f"{case}: the output of {name} is wrong")
        runs.setdefault(name, []).extend([timing] if timing else [])
    clear(directory)

    def summary(own: list[Timing]) -> Timing:
        seconds = statistics.median(it.seconds for it in own)
        cpu_seconds = statistics.median(it.cpu_seconds for it in own)
        return Timing(seconds, cpu_seconds, max(it.growth_mib for it in own))

    return {name: summary(own) if own else None for name, own in runs.items()}


def print_rows(
    case: Case, timings: dict[str, Timing | None], bar: float, limit_seconds: float
) -> bool:
    """Returns whether the case meets its bars."""
    base, own, bounded = timings[YARDSTICK], timings[OURS], timings.get(BOUNDED)
    assert base and own  # noqa: PT018
    verdicts = {
        "over the bar": own.seconds > bar * base.seconds,
        "over the budget": own.growth_mib > BUDGET_MIB + ALLOWANCE_MIB,
        "slower than Dask": bounded is not None and own.seconds > bounded.seconds,
    }
    misses = [verdict for verdict, holds in verdicts.items() if holds]
    for name, timing in timings.items():
        cells = [f"Stopped at {limit_seconds:g}", "-", "-", "-"]
        if timing:
            times = timing.seconds, timing.seconds / base.seconds, timing.cpu_seconds
            growth = "-" if name == REPACK else f"{timing.growth_mib:.0f}"
            cells = [*(f"{number:.2f}" for number in times), growth]
        verdict = "; ".join(misses) or "met" if name == OURS else ""
        print("| " + " | ".join([str(case), name, *cells, verdict]) + " |", flush=True)
    return not misses


def print_tenfold(case: Case, small: Timing, large: Timing) -> bool:
    ratio, growth_mib = large.seconds / small.seconds, large.growth_mib - small.growth_mib
    met = ratio <= TENFOLD_TIME and growth_mib <= TENFOLD_GROWTH_MIB
    print(
        f"\n{case.library}, ten times the data: {ratio:.1f} times the time (bar {TENFOLD_TIME}) "
        f"and {growth_mib:+.0f} MiB (bar {TENFOLD_GROWTH_MIB}): {'met' if met else 'over the bar'}"
    )
    return met


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--directory", type=Path, default=Path(), help="where the files go")
    parser.add_argument("--size-mib", type=int, default=2048)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--only", default="", help="time only cases with this text")
    parser.add_argument("--peers", default="", help="time only peers with this text")
    parser.add_argument("--limit", type=float, default=300, help="the most seconds for a peer")
    arguments = parser.parse_args()

    frames = arguments.size_mib * MIB // FRAME_BYTES
    cases = [Case(*kind, frames) for kind in itertools.product(["HDF5", "Zarr"], [False, True])]
    # A fifth of the size, and ten times that.
    tenfolds = [
        [replace(case, frames=frames // 5 * times) for times in (1, 10)]
        for case in cases
        if not case.is_compressed
    ]
    columns = ["Case", "Engine", "Seconds", "Yardsticks", "CPU (s)", "Growth (MiB)", "Verdict"]
    print("| " + " | ".join(columns) + " |\n|" + "---|" * len(columns))
    met, results = True, {}
    with tempfile.TemporaryDirectory(dir=arguments.directory) as directory:
        for case in itertools.chain(cases, *tenfolds):
            if arguments.only in str(case):
                peers = [it for it in peers_of(case) if case in cases and arguments.peers in it]
                timings = measure(case, peers, arguments, Path(directory))
                met &= print_rows(
                    case, timings, BAR if case in cases else math.inf, arguments.limit
                )
                results[case] = timings[OURS]
    for small, large in tenfolds:
        if (first := results.get(small)) and (second := results.get(large)):
            met &= print_tenfold(small, first, second)
    return int(not met)


if __name__ == "__main__":
    sys.exit(main())
