"""Times cornerturn's CPU kernels beside the peers in cpu_peers.py.

Run it with `cargo xtask bench-cpu`. docs/performance.md has the method.
"""

import argparse
import ctypes
import functools
import math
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
from cases import Case, Sweep
from cpu_peers import Matrix
from engines import Engine, bind, describe
from report import OURS, Result, parse_arguments, report

LARGE = [
    Case("f32", (8192, 8192), bar=65, lead=1.25),
    Case("f32", (7000, 6000), bar=78, lead=1.25),
    Case("f32", (8191, 8193), bar=65, lead=1.25),
    Case("f64", (4096, 4096), bar=65, lead=1.25),
    Case("u8", (16384, 16384), bar=60, lead=1.25),
    Case("f32", (16777216, 3), bar=120, lead=1.25),
    Case("f32", (3, 16777216), bar=120, lead=1.25),
    Case("f32", (8192, 8192), bar=40, lead=1.25, in_place=True),
    Case("f32", (7000, 6000), bar=22, lead=1.25, in_place=True),
    Case("f32", (8191, 4099), bar=22, lead=1.25, in_place=True),
    Case("b1", (32768, 32768), bar=42, lead=1.25),
    Case("b1", (128, 16777216), bar=60, lead=1.25),
    Case("b1", (64, 16777216), bar=40, lead=1.25),
    Case("b1", (16777216, 64), bar=40, lead=1.25),
    Case("b2", (50001, 40003), bar=35, lead=1.25),
    Case("b4", (16384, 28672), bar=35, lead=1.25),
]
CASES = [
    *LARGE,
    Case("u8", (2160, 3840), bar=38, lead=1),
    Case("f32", (1024, 1024), bar=30, lead=1),
    Case("f32", (256, 256), bar=33, lead=1),
    Case("bytes3", (2160, 3840), bar=40, lead=1),
    Case("b1", (8192, 8192), bar=30, lead=1),
]
SWEEP = Sweep(count=40, least_mib=64, most_mib=256, median_bar=65, worst_bar=40)
ENGINES = [OURS, "NumPy", "OpenCV", "OpenBLAS", "transpose", "fast_transpose", "bitshuffle", "M4RI"]
LEVELS = ["portable", "neon", "avx2", "avx512"]
DTYPES = {"f16": "uint16", "f32": "float32", "f64": "float64"}

# Each engine is timed in up to this many rounds; a slow one stops at its share of time.
MOST_ROUNDS, SECONDS_PER_ENGINE = 31, 2.0
SWEEP_ROUNDS = 7
# A small case is repeated until it has moved this much, to outlast the clock's noise.
LEAST_TIMED_BYTES = 8 << 20


def allocate(dtype: str, *shape: int) -> Matrix:
    """Touched memory on ordinary pages, 16 bytes past a cache line, as malloc gives it."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    room = np.frombuffer(bytearray(b"\xa5") * (size + 64), np.uint8)
    start = (16 - room.ctypes.data) % 64
    return room[start : start + size].view(dtype).reshape(shape)


def dense_buffers(case: Case) -> tuple[Matrix, Matrix, Callable[[], bool]]:
    """A random source, a destination, and a test of whether that holds the transpose."""
    dtype = DTYPES.get(case.dtype, "uint8")
    src, dst = (
        allocate(dtype, *shape, *case.channels) for shape in (case.shape, case.result_shape)
    )
    random, flat = np.random.default_rng(1), src.reshape(-1)
    for start in range(0, len(flat), 1 << 20):
        piece = flat[start : start + (1 << 20)]
        piece[:] = 256 * random.random(len(piece), np.float32)
    expected = src.transpose(case.array_axes).copy()
    return src, dst, lambda: np.array_equal(dst.view(np.uint8), expected.view(np.uint8))


def packed_buffers(case: Case) -> tuple[Matrix, Matrix, Callable[[], bool]]:
    """The same for LSB-first bytes. The test samples a million elements."""
    (rows, cols), bits, per_byte = case.shape, case.packed_bits, 8 // case.packed_bits
    src = allocate("uint8", rows, -(-cols // per_byte))
    dst = allocate("uint8", cols, -(-rows // per_byte))
    random = np.random.default_rng(1)
    src[:] = np.frombuffer(random.bytes(src.size), np.uint8).reshape(src.shape)
    i, j = (random.integers(0, side, 1 << 20) for side in (rows, cols))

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


def peak_resident_bytes(engine: Engine) -> int | None:
    """How far a call raises this process's resident memory, where Linux can tell."""

    def kibibytes(key: str) -> int:
        return int(Path("/proc/self/status").read_text().split(f"{key}:")[1].split()[0])

    try:
        # Memory that the allocator has kept would hide some of the rise.
        ctypes.CDLL(None).malloc_trim(0)
        Path("/proc/self/clear_refs").write_text("5")
        before = kibibytes("VmHWM")
    except (AttributeError, IndexError, OSError):
        print("skipped: this system cannot measure peak memory", file=sys.stderr)
        engine()
        return None
    engine()
    return 1024 * (kibibytes("VmHWM") - before)


def measure(library: ctypes.CDLL, level: str | None, case: Case, peers: bool) -> Result:
    src, dst, is_right = packed_buffers(case) if case.packed_bits else dense_buffers(case)
    width = 1 if case.packed_bits else case.element_bytes
    call = describe(case, src.ctypes.data, dst.ctypes.data, width)
    call.level = level.encode() if level else None
    copy = bind(library, "host_copy", call)
    engines = {OURS: bind(library, "cornerturn_cpu" + "_in_place" * case.in_place, call)}
    rounds = MOST_ROUNDS if case in CASES or case.threads > 1 else SWEEP_ROUNDS
    peers &= case.threads == 1
    if peers and case.packed_bits == 1:
        engines |= cpu_peers.bits(src, dst)
    elif peers and case.in_place:
        engines |= cpu_peers.in_place(library, call, dst.reshape(src.shape), dst)
    elif peers and case.packed_bits == 0:
        engines |= cpu_peers.dense(library, call, src, dst)

    def reset() -> None:
        dst.reshape(-1)[:] = src.reshape(-1) if case.in_place else 0

    def check(name: str) -> None:
        if not is_right():
            raise SystemExit(f"{name} is wrong on {case}")
        reset()

    # In place, memory is measured with scratch of its own, and time with scratch that is kept.
    extra_bytes = None
    if case.in_place:
        extra_bytes = peak_resident_bytes(engines[OURS])
        scratch = allocate("uint8", max(call.scratch_bytes, 1))
        call.scratch = scratch.ctypes.data
    reset()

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
    for _ in range(rounds):
        for name, engine in engines.items():
            if calls * sum(times[name]) < SECONDS_PER_ENGINE:
                copies.append(seconds_per_call(copy, calls))
                times[name].append(seconds_per_call(engine, calls))
    copy_seconds = statistics.median(copies)
    percent = {name: 100 * copy_seconds / statistics.median(times[name]) for name in engines}
    return Result(case, copy_seconds, percent, array_bytes=src.nbytes, extra_bytes=extra_bytes)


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
    own = argparse.ArgumentParser(add_help=False)
    own.add_argument("--level", choices=LEVELS, help="force this instruction set on cornerturn")
    own.add_argument("--threads", type=int, default=2, help="for a second run of the large cases")
    arguments = parse_arguments(__doc__, own)
    threaded = [replace(case, threads=arguments.threads, lead=0) for case in LARGE]
    cases = CASES + threaded if arguments.threads > 1 else CASES
    hardware = processor_name() + (f", {arguments.level} forced" if arguments.level else "")
    library = ctypes.CDLL(str(arguments.engines.resolve()))
    timer = functools.partial(measure, library, arguments.level)
    return report(arguments, hardware, ENGINES, (cases, SWEEP), timer)


if __name__ == "__main__":
    sys.exit(main())
