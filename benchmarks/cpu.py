"""Times cornerturn's CPU kernels beside NumPy, OpenCV, OpenBLAS and two Rust crates.

Run it with `cargo xtask bench-cpu`. docs/performance.md has the method.
"""

import ctypes
import ctypes.util
import os
import platform
import statistics
import sys
import time
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

from engines import Call, Engine, bind
from report import OURS, Case, Result, parse_arguments, report

Matrix = NDArray[np.generic]

LARGE = [
    Case("f32", 8192, 8192, bar=65, lead=1.25),
    Case("f32", 7000, 6000, bar=78, lead=1.25),
    Case("f32", 8191, 8193, bar=65, lead=1.25),
    Case("f64", 4096, 4096, bar=65, lead=1.25),
    Case("u8", 16384, 16384, bar=60, lead=1.25),
]
CASES = [
    *LARGE,
    Case("u8", 2160, 3840, bar=38, lead=1),
    Case("f32", 1024, 1024, bar=30, lead=1),
    Case("f32", 256, 256, bar=33, lead=1),
    *(replace(case, threads=2, lead=0) for case in LARGE),
]
ENGINES = [OURS, "NumPy", "OpenCV", "OpenBLAS", "transpose", "fast_transpose"]
DTYPES = {"u8": "uint8", "f32": "float32", "f64": "float64"}

# Each engine is timed in up to this many rounds; a slow one stops at its share of time.
MOST_ROUNDS, LEAST_ROUNDS, SECONDS_PER_ENGINE = 31, 3, 3.0
# A small case is repeated until it has moved this much, to outlast the clock's noise.
LEAST_TIMED_BYTES = 8 << 20


def allocate(dtype: str, rows: int, cols: int) -> Matrix:
    """Touched memory on ordinary pages, 16 bytes past a cache line, as malloc gives it."""
    size = rows * cols * np.dtype(dtype).itemsize
    room = np.frombuffer(bytearray(b"\xa5") * (size + 64), np.uint8)
    start = (16 - room.ctypes.data) % 64
    return room[start : start + size].view(dtype).reshape(rows, cols)


def load_openblas() -> ctypes.CDLL | None:
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    if path := ctypes.util.find_library("openblas"):
        return ctypes.CDLL(path)
    print("skipped: OpenBLAS is not installed (Debian: libopenblas0-pthread)", file=sys.stderr)
    return None


def omatcopy(openblas: ctypes.CDLL, src: Matrix, dst: Matrix) -> Engine:
    row_major, transposed = 101, 112
    function = openblas.cblas_somatcopy if src.itemsize == 4 else openblas.cblas_domatcopy
    one = ctypes.c_float(1) if src.itemsize == 4 else ctypes.c_double(1)
    rows, cols = src.shape
    source, target = ctypes.c_void_p(src.ctypes.data), ctypes.c_void_p(dst.ctypes.data)
    return lambda: function(row_major, transposed, rows, cols, one, source, cols, target, rows)


def seconds_per_call(engine: Engine, calls: int) -> float:
    start = time.perf_counter()
    for _ in range(calls):
        engine()
    return (time.perf_counter() - start) / calls


def measure(case: Case, library: ctypes.CDLL, openblas: ctypes.CDLL | None, peers: bool) -> Result:
    dtype = DTYPES[case.dtype]
    src, dst = allocate(dtype, case.rows, case.cols), allocate(dtype, case.cols, case.rows)
    random = np.random.default_rng(1)
    for row in src:
        row[:] = 256 * random.random(case.cols)
    expected = src.T.copy()

    call = Call(src.ctypes.data, dst.ctypes.data, *src.shape, src.itemsize, case.threads)
    copy = bind(library, "host_copy", call)
    engines = {OURS: bind(library, "cornerturn_cpu", call)}
    if peers and case.threads == 1:
        engines["NumPy"] = lambda: np.copyto(dst, src.T)
        engines["OpenCV"] = lambda: cv2.transpose(src, dst)
        engines["transpose"] = bind(library, "transpose_crate", call)
        engines["fast_transpose"] = bind(library, "fast_transpose_crate", call)
        if openblas and src.dtype.kind == "f":
            engines["OpenBLAS"] = omatcopy(openblas, src, dst)

    for name, engine in engines.items():
        dst.fill(0)
        engine()
        if not np.array_equal(dst.view(np.uint8), expected.view(np.uint8)):
            raise SystemExit(f"{name} is wrong on {case}")

    # Taking turns spreads the machine's moods over all engines alike.
    calls = -(-LEAST_TIMED_BYTES // src.nbytes)
    copies: list[float] = []
    times: dict[str, list[float]] = {name: [] for name in engines}
    for done in range(MOST_ROUNDS):
        for name, engine in engines.items():
            if done < LEAST_ROUNDS or calls * sum(times[name]) < SECONDS_PER_ENGINE:
                copies.append(seconds_per_call(copy, calls))
                times[name].append(seconds_per_call(engine, calls))
    copy_seconds = statistics.median(copies)
    percent = {name: 100 * copy_seconds / statistics.median(times[name]) for name in engines}
    return Result(case, copy_seconds, percent)


def processor_name() -> str:
    cpuinfo = Path("/proc/cpuinfo")
    lines = cpuinfo.read_text().splitlines() if cpuinfo.exists() else []
    fields = {key.strip(): value.strip() for key, _, value in (x.partition(":") for x in lines)}
    if "model name" not in fields:
        return platform.machine()
    return (
        f"{fields['model name']} (family {fields.get('cpu family')}, model {fields.get('model')})"
    )


def main() -> int:
    arguments = parse_arguments(__doc__)
    library, openblas = ctypes.CDLL(str(arguments.engines.resolve())), load_openblas()
    cv2.setNumThreads(1)
    cases = (case for case in CASES if arguments.only in str(case))
    results = (measure(case, library, openblas, not arguments.no_peers) for case in cases)
    return report(processor_name(), ENGINES, results, arguments.json)


if __name__ == "__main__":
    sys.exit(main())
