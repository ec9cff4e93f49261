"""Times cornerturn's CPU kernels beside the peers in cpu_peers.py.

Run it with `cargo xtask bench-cpu`. docs/performance.md has the method.
"""

import ctypes
import platform
import statistics
import sys
import time
from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np

import cpu_peers
from cpu_peers import Matrix
from engines import Call, Engine, bind
from report import OURS, Case, Result, parse_arguments, report

LARGE = [
    Case("f32", 8192, 8192, bar=65, lead=1.25),
    Case("f32", 7000, 6000, bar=78, lead=1.25),
    Case("f32", 8191, 8193, bar=65, lead=1.25),
    Case("f64", 4096, 4096, bar=65, lead=1.25),
    Case("u8", 16384, 16384, bar=60, lead=1.25),
    Case("b1", 32768, 32768, bar=42, lead=1.25),
    Case("b1", 128, 16777216, bar=60, lead=1.25),
    Case("b2", 50001, 40003, bar=35, lead=1.25),
    Case("b4", 16384, 28672, bar=35, lead=1.25),
]
CASES = [
    *LARGE,
    Case("u8", 2160, 3840, bar=38, lead=1),
    Case("f32", 1024, 1024, bar=30, lead=1),
    Case("f32", 256, 256, bar=33, lead=1),
    Case("b1", 8192, 8192, bar=30, lead=1),
    *(replace(case, threads=2, lead=0) for case in LARGE),
]
ENGINES = [OURS, "NumPy", "OpenCV", "OpenBLAS", "transpose", "fast_transpose", "bitshuffle", "M4RI"]
DTYPES = {"u8": "uint8", "f32": "float32", "f64": "float64"}

# Each engine is timed in up to this many rounds; a slow one stops at its share of time.
MOST_ROUNDS, SECONDS_PER_ENGINE = 31, 2.0
# A small case is repeated until it has moved this much, to outlast the clock's noise.
LEAST_TIMED_BYTES = 8 << 20


def allocate(dtype: str, rows: int, cols: int) -> Matrix:
    """Touched memory on ordinary pages, 16 bytes past a cache line, as malloc gives it."""
    size = rows * cols * np.dtype(dtype).itemsize
    room = np.frombuffer(bytearray(b"\xa5") * (size + 64), np.uint8)
    start = (16 - room.ctypes.data) % 64
    return room[start : start + size].view(dtype).reshape(rows, cols)


def dense_buffers(case: Case) -> tuple[Matrix, Matrix, Callable[[], bool]]:
    """A random source, a destination, and a test of whether that holds the transpose."""
    dtype = DTYPES[case.dtype]
    src, dst = allocate(dtype, case.rows, case.cols), allocate(dtype, case.cols, case.rows)
    random = np.random.default_rng(1)
    for row in src:
        row[:] = 256 * random.random(case.cols)
    expected = src.T.copy()
    return src, dst, lambda: np.array_equal(dst.view(np.uint8), expected.view(np.uint8))


def packed_buffers(case: Case) -> tuple[Matrix, Matrix, Callable[[], bool]]:
    """The same for LSB-first bytes. The test samples a million elements."""
    bits, per_byte = case.packed_bits, 8 // case.packed_bits
    src = allocate("uint8", case.rows, -(-case.cols // per_byte))
    dst = allocate("uint8", case.cols, -(-case.rows // per_byte))
    random = np.random.default_rng(1)
    src[:] = np.frombuffer(random.bytes(src.size), np.uint8).reshape(src.shape)
    i, j = (random.integers(0, side, 1 << 20) for side in (case.rows, case.cols))

    def is_right() -> bool:
        before = src.view(np.uint8)[i, j // per_byte] >> (j % per_byte * bits)
        after = dst.view(np.uint8)[j, i // per_byte] >> (i % per_byte * bits)
        return not np.any((before ^ after) % 2**bits)

    return src, dst, is_right


def seconds_per_call(engine: Engine, calls: int) -> float:
    start = time.perf_counter()
    for _ in range(calls):
        engine()
    return (time.perf_counter() - start) / calls


def measure(case: Case, library: ctypes.CDLL, peers: bool) -> Result:
    src, dst, is_right = packed_buffers(case) if case.packed_bits else dense_buffers(case)
    call = Call(src.ctypes.data, dst.ctypes.data, case.rows, case.cols, src.itemsize, case.threads)
    call.packed_bits = case.packed_bits
    copy = bind(library, "host_copy", call)
    engines = {OURS: bind(library, "cornerturn_cpu", call)}
    peers &= case.threads == 1
    if peers and case.packed_bits == 0:
        engines |= cpu_peers.dense(library, call, src, dst)
    elif peers and case.packed_bits == 1:
        engines |= cpu_peers.bits(src, dst)

    def check(name: str) -> None:
        if not is_right():
            raise SystemExit(f"{name} is wrong on {case}")
        dst.fill(0)

    # The first call is a warm-up, unless it is too slow to repeat.
    times: dict[str, list[float]] = defaultdict(list)
    for name, engine in engines.items():
        if (first := seconds_per_call(engine, 1)) > SECONDS_PER_ENGINE:
            times[name].append(first)
        check(name)
    if peers and case.packed_bits == 1 and (m4ri := cpu_peers.m4ri_bits(src, dst)):
        engines["M4RI"] = m4ri
        check("M4RI")

    # Taking turns spreads the machine's moods over all engines alike.
    calls = -(-LEAST_TIMED_BYTES // src.nbytes)
    copies: list[float] = []
    for _ in range(MOST_ROUNDS):
        for name, engine in engines.items():
            if calls * sum(times[name]) < SECONDS_PER_ENGINE:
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
    library = ctypes.CDLL(str(arguments.engines.resolve()))
    cases = (case for case in CASES if arguments.only in str(case))
    results = (measure(case, library, not arguments.no_peers) for case in cases)
    return report(processor_name(), ENGINES, results, arguments.json)


if __name__ == "__main__":
    sys.exit(main())
