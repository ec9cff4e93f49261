"""Times cornerturn's CPU kernels beside the peers in cpu_peers.py.

Run it with `cargo xtask bench-cpu`. docs/performance.md has the method.
"""

import argparse
import ctypes
import math
import platform
import random
import statistics
import sys
import time
from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

import conversions
import cpu_peers
from cases import NUMBERS, OURS, PLAIN, Case, normalised, orientations
from cpu_peers import Matrix
from engines import Call, Engine, Setup, bind, bind_builds, describe
from report import Result, parse_arguments, report
from samples import sampler

# The orders that leave an image's axes alone, that take its channels to planes, and of a batch.
SAME, PLANES, BATCH = (0, 1), (2, 0, 1), (0, 2, 1)
LARGE = [
    Case("f32", (8192, 8192), bar=65, lead=1.25),
    Case("f32", (7000, 6000), bar=78, lead=1.25),
    Case("f32", (8191, 8193), bar=65, lead=1.25),
    Case("f64", (4096, 4096), bar=65, lead=1.25),
    Case("u8", (16384, 16384), bar=62, lead=1.25),
    Case("f32", (16777216, 3), bar=120, lead=1.25),
    Case("f32", (3, 16777216), bar=120, lead=1.25),
    Case("f32", (8192, 8192), bar=40, lead=1.25, in_place=True),
    Case("f32", (7000, 6000), bar=22, lead=1.25, in_place=True),
    Case("f32", (8191, 4099), bar=22, lead=1.25, in_place=True),
    Case("b1", (32768, 32768), bar=45, lead=1.25),
    Case("b1", (128, 16777216), bar=60, lead=1.25),
    Case("b1", (64, 16777216), bar=40, lead=1.25),
    Case("b1", (16777216, 64), bar=40, lead=1.25),
    Case("b2", (50001, 40003), bar=35, lead=1.25),
    Case("b4", (16384, 28672), bar=35, lead=1.25),
    Case("b1", (100000, 92, 91), bar=25, order=BATCH),
    Case("u8", (70001, 65537), bar=20, in_place=True),
    Case("f32", (262144, 256), bar=62, lead=1),
    Case("u8", (133, 47, 88, 76, 2), bar=55, order=(1, 2, 0, 4, 3), lead=1),
    Case("u16", (10, 5, 2911, 25, 13), bar=55, order=(0, 2, 4, 1, 3), lead=1),
    # Two mirrors, a quarter turn anticlockwise, and RGBA to three planes.
    Case("u8", (12000, 12000), bar=100, order=SAME, flips=(1,), lead=0.9, rival="OpenCV"),
    Case("bytes3", (6000, 8000), bar=100, order=SAME, flips=(1,), lead=0.9, rival="OpenCV"),
    Case("bytes3", (6000, 8000), bar=65, flips=(0,), lead=1),
    Case("u8", (6000, 8000, 3), bar=70, order=PLANES, strides=(32000, 4, 1), lead=1),
    Case("f32", (8192, 8192), bar=65, lead=1, to="bf16"),
    Case("f64", (7000, 6000), bar=65, lead=1, to="f32"),
    # BGR to RGB planes, samples to channels, and what somatcopy and zomatcopy do.
    normalised(Case("u8", (4320, 7680, 3), bar=85, order=PLANES, flips=(0,), lead=1, to="f32"), 0),
    Case("i16", (300000, 385), bar=70, lead=1, to="f32", scale=(0.195,)),
    Case("f32", (7000, 6000), bar=70, lead=1, to="f32", scale=(0.7,)),
    Case("c128", (4096, 4096), bar=70, lead=1, to="c128", scale=(0.7, -0.3), conj=True),
]
if platform.machine() in ("x86_64", "AMD64"):
    LARGE += [
        Case("f32", (8192, 8192), bar=70, level="avx2"),
        Case("u8", (16384, 16384), bar=60, level="avx2"),
        Case("f32", (16777216, 3), bar=100, level="avx2"),
        Case("f32", (262144, 256), bar=60, level="avx2"),
    ]
CASES = [
    *LARGE,
    Case("u8", (2160, 3840), bar=38, lead=1),
    Case("f32", (1024, 1024), bar=30, lead=1),
    Case("f32", (256, 256), bar=33, lead=1),
    Case("bytes3", (2160, 3840), bar=40, lead=1),
    Case("b1", (8192, 8192), bar=30, lead=1),
    # 1080p to planes, from im[:, ::-1], rgba[..., :3] and im[::2, ::2].
    Case("u8", (1080, 1920, 3), bar=0, order=PLANES, flips=(2,), lead=3, rival="NumPy"),
    Case("u8", (1080, 1920, 3), bar=0, order=PLANES, strides=(7680, 4, 1), lead=3, rival="NumPy"),
    Case("u8", (540, 960, 3), bar=0, order=PLANES, strides=(11520, 6, 1), lead=3, rival="NumPy"),
    normalised(Case("u8", (640, 640, 3), bar=60, order=PLANES, flips=(0,), lead=1, to="f32"), 0),
    *orientations(4320, 7680),
]
PEERS = [
    "NumPy",
    "OpenCV",
    "libyuv",
    "OpenBLAS",
    "MKL",
    "transpose",
    "fast_transpose",
    "bitshuffle",
    "M4RI",
]
LEVELS = ["portable", "neon", "avx2", "avx512"]
DTYPES = {"u16": "uint16", "f16": "uint16", "f32": "float32", "f64": "float64"}

# Each engine is timed in up to this many rounds; a slow one stops at its share of time.
MOST_ROUNDS, SECONDS_PER_ENGINE = 31, 2.0
SURVEY_ROUNDS = 5
# A small case is repeated until it has moved this much, to outlast the clock's noise.
LEAST_TIMED_BYTES = 8 << 20
# NumPy and the other peers would take minutes over a larger array, so it is sampled and runs alone.
MOST_COMPARED_BYTES = 1 << 30


def allocate(dtype: str, *shape: int) -> Matrix:
    """Touched memory on ordinary pages, 16 bytes past a cache line, as malloc gives it."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    room = np.frombuffer(bytearray(b"\xa5") * (size + 64), np.uint8)
    start = (16 - room.ctypes.data) % 64
    return room[start : start + size].view(dtype).reshape(shape)


class Buffers:
    """A random source and a destination, which grow as needed and serve every case."""

    # The source repeats after this many 8-byte words. It is prime, so no shape is in step with it.
    PERIOD = 1_000_003

    def __init__(self) -> None:
        self.src = self.dst = np.empty(0, np.uint8)

    def at_least(self, size: int) -> tuple[NDArray[np.uint8], NDArray[np.uint8]]:
        if size > len(self.src):
            del self.src, self.dst
            words = np.random.default_rng(1).integers(1 << 32, size=2 * self.PERIOD, dtype="u4")
            # Peers that multiply by one would change NaNs, and be slowed by subnormals.
            words[np.isin(words >> 24 & 127, (0, 127))] ^= 1 << 29
            periods = -(-(size + size // 8) // words.nbytes)
            self.src, self.dst = (
                allocate("uint8", periods * words.nbytes).view(np.uint8) for _ in range(2)
            )
            self.src.reshape(periods, -1)[:] = words.view(np.uint8)
        return self.src, self.dst


BUFFERS = Buffers()


def arrays(case: Case, src: NDArray[np.uint8], dst: NDArray[np.uint8]) -> tuple[Matrix, Matrix]:
    """The source and the result of a case, in those buffers. Packed words are taken as bytes."""
    if case.packed_bits:
        rows, cols = (math.prod(shape[:-1]) for shape in (case.shape, case.result_shape))
        return src[: case.src_bytes].reshape(rows, -1), dst[: case.dst_bytes].reshape(cols, -1)
    dtype, strides = DTYPES.get(case.dtype, "uint8"), case.src_strides + (1,) * len(case.channels)
    before = np.ndarray(case.shape + case.channels, dtype, src, strides=strides)
    return before, np.ndarray(case.result_shape + case.channels, dtype, dst)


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


def checker(
    setup: Setup, case: Case, src: NDArray[np.uint8], dst: NDArray[np.uint8]
) -> Callable[[], bool]:
    """A test of whether the destination holds the result."""
    if setup.is_survey or case.packed_bits or case.dst_bytes > MOST_COMPARED_BYTES:
        return sampler(case, setup.samples, src.take, dst.take)
    before, after = arrays(case, src, dst)
    expected = cpu_peers.result_view(case, before).copy()
    return lambda: np.array_equal(after.view(np.uint8), expected.view(np.uint8))


def bind_in_place(library: ctypes.CDLL, call: Call) -> tuple[Engine, int | None]:
    """An engine that keeps its scratch, and the memory that a call takes when it has none."""
    engine = bind(library, "cornerturn_cpu_in_place", call)
    extra_bytes = peak_resident_bytes(engine)
    scratch = allocate("uint8", max(call.scratch_bytes, 1))
    call.scratch = scratch.ctypes.data
    # The result holds on to the scratch.
    return lambda: (engine(), scratch), extra_bytes


def measure_conversion(setup: Setup, case: Case) -> Result:
    """The copy is between the same two buffers, so both are as large as the larger side."""
    src, dst = (
        allocate("uint8", max(case.src_bytes, case.dst_bytes)).view(np.uint8) for _ in range(2)
    )
    before = np.ndarray(case.shape, NUMBERS[case.dtype], src)
    after = np.ndarray(case.result_shape, NUMBERS[case.to], dst)
    before.reshape(-1)[:] = np.resize(conversions.period(case), before.size)
    addresses = src.ctypes.data, dst.ctypes.data
    copy = bind(
        setup.builds[OURS], "host_copy", Call(*addresses, 1, case.copied_bytes, 1, case.threads)
    )
    engines = bind_builds(setup, "cornerturn_cpu", case, *addresses)
    if setup.all_peers and case.threads == 1:
        engines |= cpu_peers.converting(case, before, after)
    is_right = conversions.checker(case, setup.samples, dst.take)
    for name, engine in engines.items():
        dst[:] = 0
        engine()
        if not is_right(name):
            raise SystemExit(f"{name} is wrong on {case}")
    return Result(case, *time_in_turns(setup, case, copy, engines, defaultdict(list), []))


def time_in_turns(
    setup: Setup,
    case: Case,
    copy: Engine,
    engines: dict[str, Engine],
    times: dict[str, list[float]],
    copies: list[float],
) -> tuple[float, dict[str, float]]:
    """Adds to the times so far, and returns the copy's seconds and each engine's percentage."""
    # Taking turns spreads the machine's moods over all engines alike. The order changes, since an
    # engine is slower just after one that was very slow.
    calls, order = -(-LEAST_TIMED_BYTES // case.copied_bytes), random.Random(0)
    for _ in range(SURVEY_ROUNDS if setup.is_survey else MOST_ROUNDS):
        for name, engine in order.sample(list(engines.items()), len(engines)):
            if calls * sum(times[name]) < SECONDS_PER_ENGINE:
                copies.append(seconds_per_call(copy, calls))
                times[name].append(seconds_per_call(engine, calls))
    seconds = statistics.median(copies)
    return seconds, {name: 100 * seconds / statistics.median(times[name]) for name in engines}


def measure(setup: Setup, case: Case) -> Result:
    if case.to:
        return measure_conversion(setup, case)
    src, dst = BUFFERS.at_least(max(case.src_bytes, case.dst_bytes))
    addresses, library = (src.ctypes.data, dst.ctypes.data), setup.builds[OURS]
    copy = bind(library, "host_copy", Call(*addresses, 1, case.copied_bytes, 1, case.threads))
    engines, extra_bytes = bind_builds(setup, "cornerturn_cpu", case, *addresses), {}
    if case.in_place:
        for name, build in setup.builds.items():
            engines[name], extra_bytes[name] = bind_in_place(build, describe(case, *addresses))
    before, after = arrays(case, src, dst)
    all_peers = setup.all_peers and case.threads == 1 and case.dst_bytes <= MOST_COMPARED_BYTES
    if all_peers:
        engines |= cpu_peers.for_case(library, case, before, after)
    elif setup.peers and case.rival == "HPTT":
        engines |= cpu_peers.hptt(setup.engines.parent, case, before, after)

    is_right = checker(setup, case, src, dst)

    def reset() -> None:
        dst[: case.dst_bytes] = src[: case.dst_bytes] if case.in_place else 0

    def check(name: str) -> None:
        if not (
            sampler(case.plain, setup.samples, src.take, dst.take) if name == PLAIN else is_right
        )():
            raise SystemExit(f"{name} is wrong on {case}")

    # The first call is a warm-up, unless it is too slow to repeat.
    times: dict[str, list[float]] = defaultdict(list)
    copies: list[float] = []
    for name, engine in engines.items():
        reset()
        if (first := seconds_per_call(engine, 1)) > SECONDS_PER_ENGINE:
            times[name].append(first)
        check(name)
        if times[name]:
            copies.append(seconds_per_call(copy, 1))
    if all_peers and case.packed_bits == 1 and case.is_plain:
        reset()
        if m4ri := cpu_peers.m4ri_bits(before, after):
            engines["M4RI"] = m4ri
            check("M4RI")

    copy_seconds, percent = time_in_turns(setup, case, copy, engines, times, copies)
    extra = extra_bytes.get(OURS)
    return Result(case, copy_seconds, percent, array_bytes=case.dst_bytes, extra_bytes=extra)


def hardware() -> str:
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
    own.add_argument("--level", choices=LEVELS, default="", help="force this instruction set")
    own.add_argument("--threads", type=int, default=2, help="for a second run of the large cases")
    arguments = parse_arguments(__doc__, own)
    threaded = [replace(case, threads=arguments.threads, lead=0) for case in LARGE]
    cases = CASES + threaded if arguments.threads > 1 else CASES
    if arguments.level:
        cases = [case for case in cases if case.level in ("", arguments.level)]
    setup = Setup(arguments.engines, arguments.baseline, not arguments.no_peers)

    def at_level(case: Case) -> Result:
        return replace(
            measure(setup, replace(case, level=case.level or arguments.level)), case=case
        )

    forced = f", {arguments.level} forced" if arguments.level else ""
    return report(arguments, hardware() + forced, PEERS, cases, at_level)


if __name__ == "__main__":
    sys.exit(main())
