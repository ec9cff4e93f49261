"""Times cornerturn's CUDA kernels beside PyTorch, CuPy, cuBLAS, Triton and textbook kernels.

Run it with `cargo xtask bench-gpu`, or from the GPU bundle. docs/performance.md has the method.
"""

import ctypes
import functools
import importlib
import itertools
import math
import statistics
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch

import conversions
from cases import NUMBERS, OURS, PLAIN, Case, normalised, orientations
from engines import Call, Engine, Setup, bind, bind_builds, build_with_nvcc, describe
from report import Result, parse_arguments, report
from samples import Reader, sampler

CASES = [
    Case("f32", (8192, 8192), bar=95),
    Case("f32", (7000, 6000), bar=95),
    Case("f32", (32768, 32768), bar=95),
    Case("f64", (8192, 8192), bar=95),
    Case("f32", (8191, 8193), bar=90),
    Case("f16", (16384, 16384), bar=94),
    Case("f16", (50257, 4096), bar=88),
    Case("u8", (16384, 16384), bar=93),
    Case("u8", (16383, 16385), bar=80),
    Case("f32", (16777216, 3), bar=96),
    Case("f32", (3, 16777216), bar=96),
    Case("u8", (67108864, 3), bar=90),
    Case("u8", (3, 67108864), bar=90),
    Case("bytes3", (8192, 8192), bar=80),
    Case("f32", (512, 2048, 49), bar=85, order=(0, 2, 1)),
    Case("f32", (512, 49, 2048), bar=85, order=(0, 2, 1)),
    Case("f16", (64, 4096, 1408), bar=90, order=(0, 2, 1)),
    *(
        Case("f32", (256, 384, 640), bar=85, order=order)
        for order in list(itertools.permutations(range(3)))[1:]
    ),
    Case("u8", (67, 320, 7, 1387), bar=75, order=(3, 1, 2, 0)),
    Case("f32", (4, 55, 16, 262, 51), bar=75, order=(3, 4, 0, 2, 1)),
    *orientations(8640, 15360),
    Case("f32", (8192, 8192), bar=94, to="bf16"),
    Case("f32", (50257, 4096), bar=90, to="bf16"),
    Case("bf16", (16384, 8192), bar=93, to="e4m3", scale=(37.5,)),
    Case("bf16", (16383, 8191), bar=85, to="e4m3", scale=(37.5,)),
    normalised(Case("u8", (32, 1080, 1920, 3), bar=91, order=(0, 3, 1, 2), to="f16"), 1),
    Case("i16", (300000, 385), bar=88, to="f32", scale=(0.195,)),
    Case("c64", (8192, 8192), bar=94, to="c64", scale=(0.7, -0.3), conj=True),
    Case("b1", (8192, 8192), bar=85),
    Case("b1", (65536, 65536), bar=90),
    Case("b1", (196896, 196896), bar=90),
    Case("b1", (128, 16777216), bar=75),
    Case("b1", (16777216, 128), bar=75),
    Case("b4", (16384, 28672), bar=88),
    Case("b2", (50001, 40003), bar=60),
    Case("b1", (32, 67108896), bar=70),
    Case("b1", (67108896, 32), bar=70),
    Case("b1", (800, 2684384), bar=70),
    Case("b1", (2684384, 800), bar=70),
    Case("b2", (10, 89477131), bar=70),
    Case("b2", (89477131, 10), bar=70),
    Case("b2", (200000, 167, 25), bar=55, order=(0, 2, 1), words="msb8"),
    Case("b1", (200000, 92, 91), bar=55, order=(0, 2, 1), words="msb8"),
    Case("f32", (8192, 8192), bar=92, in_place=True),
    Case("u8", (16384, 16384), bar=88, in_place=True),
    Case("u8", (16000, 16000), bar=88, in_place=True, pitch=16384),
    Case("f32", (8191, 8191), bar=70, in_place=True),
    Case("b1", (65536, 65536), bar=75, in_place=True),
    Case("f32", (32003, 20011), bar=30, in_place=True),
    Case("f32", (20011, 32003), bar=30, in_place=True),
    Case("f32", (7000, 6000), bar=20, in_place=True),
    Case("u8", (16383, 16383), bar=78, in_place=True),
    Case("b1", (50001, 50001), bar=70, words="msb8", in_place=True),
    Case("u8", (40009, 30011), bar=42, in_place=True),
    Case("f32", (512, 384, 320), bar=35, order=(2, 1, 0), in_place=True),
]
PEERS = [
    "PyTorch",
    "CuPy",
    "torch.compile",
    "cuBLAS",
    "Triton 16",
    "Triton 64",
    "per element",
    "32x32 tile",
    "ballots",
    "element swaps",
]
DTYPES = {"u16": torch.int16, "f16": torch.float16, "f32": torch.float32, "f64": torch.float64}
ROUNDS, SURVEY_ROUNDS = 25, 9
EVICTION_BYTES = 256 << 20
# The peers that are written for large matrices get none with a side shorter than this.
LEAST_TILED_SIDE = 1024


def time_in_turns(engines: dict[str, Engine], rounds: int = ROUNDS) -> dict[str, float]:
    """The median seconds of each engine, from a cold and clean L2 cache."""
    zeros = torch.zeros(EVICTION_BYTES // 4, device="cuda")
    events: dict[str, list[tuple[torch.cuda.Event, torch.cuda.Event]]] = {n: [] for n in engines}
    for _ in range(rounds):
        for name, engine in engines.items():
            start, stop = (torch.cuda.Event(enable_timing=True) for _ in range(2))
            # Reading evicts without leaving anything to write back. Doing it several times keeps
            # the GPU busy while Python queues the rest, so the host's time is never counted.
            for _ in range(4):
                zeros.sum()
            start.record()
            engine()
            stop.record()
            events[name].append((start, stop))
    torch.cuda.synchronize()
    return {
        name: statistics.median(start.elapsed_time(stop) for start, stop in pairs) / 1e3
        for name, pairs in events.items()
    }


def random_buffer(case: Case, size: int) -> torch.Tensor:
    """This many bytes of the case's elements, among which is no NaN."""
    dtype = DTYPES.get(case.dtype, torch.uint8)
    if dtype.is_floating_point:
        return torch.empty(size // dtype.itemsize, dtype=dtype, device="cuda").uniform_(0, 256)
    return torch.randint(256, (size,), dtype=torch.uint8, device="cuda").view(dtype)


def addresses(src: torch.Tensor, dst: torch.Tensor) -> tuple[int, int, int]:
    """Those of two buffers and of the current stream."""
    return src.data_ptr(), dst.data_ptr(), torch.cuda.current_stream().cuda_stream


def bind_in_place(setup: Setup, case: Case, data: torch.Tensor) -> tuple[dict[str, Engine], int]:
    """Each build with the scratch that it asks for, and the size of ours. That is all it takes."""

    def with_scratch(library: ctypes.CDLL, call: Call) -> Engine:
        engine = bind(library, "cornerturn_cuda_in_place", call)
        engine()
        scratch = torch.empty(max(call.scratch_bytes, 1), dtype=torch.uint8, device="cuda")
        call.scratch = scratch.data_ptr()
        # The result holds on to the scratch.
        return lambda: (engine(), scratch)

    calls = {name: describe(case, *addresses(data, data)) for name in setup.builds}
    engines = {name: with_scratch(setup.builds[name], call) for name, call in calls.items()}
    return engines, calls[OURS].scratch_bytes


def compare(
    setup: Setup, case: Case, src: torch.Tensor, dst: torch.Tensor, engines: dict[str, Engine]
) -> Result:
    """Times the engines beside a copy between two flat buffers."""
    count = case.copied_bytes // src.itemsize
    copy = functools.partial(dst[:count].copy_, src[:count])
    seconds = time_in_turns({"copy": copy, **engines}, SURVEY_ROUNDS if setup.is_survey else ROUNDS)
    percent = {name: 100 * seconds["copy"] / seconds[name] for name in engines}
    return Result(case, seconds["copy"], percent)


def dense_peers(case: Case, src: torch.Tensor, dst: torch.Tensor) -> dict[str, Engine]:
    # Triton is slow to import, and a survey does without it.
    peers = importlib.import_module("gpu_peers")
    if case.rival == PLAIN:
        return dict(peers.cupy_copy(case, src, dst))
    engines: dict[str, Engine] = {
        "PyTorch": lambda: peers.eager(src, dst, case.array_axes),
        "torch.compile": peers.compiled(src, dst, case.array_axes),
    }
    if src.ndim == 2 and min(case.shape) >= LEAST_TILED_SIDE:
        call = describe(case, *addresses(src, dst))
        engines["Triton 16"] = peers.triton_tiles(src, dst, 16)
        engines["Triton 64"] = peers.triton_tiles(src, dst, 64)
        engines["per element"] = bind(textbook_kernels(), "per_element", call)
        engines["32x32 tile"] = bind(textbook_kernels(), "shared_tile", call)
    if src.ndim == 2 and case.dtype in ("f32", "f64"):
        engines["cuBLAS"] = peers.geam(src, dst)
    return engines


def measure_dense(setup: Setup, case: Case) -> Result:
    src = random_buffer(case, case.src_bytes)
    dst = src.new_empty(case.dst_bytes // src.itemsize)
    strides = [stride // src.itemsize for stride in case.src_strides] + [1] * len(case.channels)
    before = src.as_strided(case.shape + case.channels, strides)

    engines = bind_builds(setup, "cornerturn_cuda", case, *addresses(src, dst))
    if setup.all_peers:
        engines |= dense_peers(case, before, dst.view(case.result_shape + case.channels))
    for name, engine in engines.items():
        done = case.plain if name == PLAIN else case
        expected = before.permute(done.array_axes)
        dst.zero_()
        engine()
        after = dst.view(expected.shape)
        if not torch.equal(after.flip(done.flips) if done.flips else after, expected):
            raise SystemExit(f"{name} is wrong on {case}")
    return compare(setup, case, src, dst, engines)


def measure_in_place(setup: Setup, case: Case) -> Result:
    """PyTorch goes by way of a second array. The copy leaves out the gaps of a pitched one."""
    cols, row_bytes = case.shape[-1], case.pitch or case.shape[-1] * case.element_bytes
    src = random_buffer(case, math.prod(case.shape[:-1]) * row_bytes)
    data = torch.empty_like(src)
    first, now = (buffer.view(*case.shape[:-1], -1) for buffer in (src, data))
    after = now[..., :cols] if case.pitch else data.view(case.result_shape)

    engines, scratch_bytes = bind_in_place(setup, case, data)
    if setup.all_peers:
        engines["PyTorch"] = lambda: after.copy_(now[..., :cols].permute(case.axes).contiguous())
    if setup.all_peers and case.shape == (cols, cols):
        call = describe(case, *addresses(src, data))
        engines["element swaps"] = bind(textbook_kernels(), "element_swaps", call)
    for name, engine in engines.items():
        data.copy_(src)
        engine()
        kept_gaps = torch.equal(now[..., cols:], first[..., cols:])
        if not (kept_gaps and torch.equal(after, first[..., :cols].permute(case.axes))):
            raise SystemExit(f"{name} is wrong on {case}")
    result = compare(setup, case, src, data, engines)
    return replace(result, array_bytes=case.dst_bytes, extra_bytes=scratch_bytes)


def reader(buffer: torch.Tensor) -> Reader:
    return lambda offsets: buffer[torch.from_numpy(offsets).cuda()].cpu().numpy()


def measure_conversion(setup: Setup, case: Case) -> Result:
    """The copy is between the same two buffers, so both are as large as the larger side."""
    size = max(case.src_bytes, case.dst_bytes)
    period = torch.from_numpy(conversions.period(case).view(np.uint8).copy()).cuda()
    src = period.repeat(-(-size // len(period)))[:size]
    dst = torch.empty_like(src)
    engines = bind_builds(setup, "cornerturn_cuda", case, *addresses(src, dst))
    if setup.all_peers:
        before = src[: case.src_bytes].view(getattr(torch, NUMBERS[case.dtype])).view(case.shape)
        after = dst[: case.dst_bytes].view(getattr(torch, NUMBERS[case.to])).view(case.result_shape)
        engines |= importlib.import_module("gpu_peers").converting(case, before, after)
    is_right = conversions.checker(case, setup.samples, reader(dst))
    for name, engine in engines.items():
        dst.zero_()
        engine()
        if not is_right(name):
            raise SystemExit(f"{name} is wrong on {case}")
    return compare(setup, case, src, dst, engines)


def measure_packed(setup: Setup, named: Case) -> Result:
    """The usual words are MSB-first: 32 bits for single bits, and bytes for wider elements."""
    case = replace(named, words=named.words or ("msb32" if named.packed_bits == 1 else "msb8"))
    src = random_buffer(case, max(case.src_bytes, case.dst_bytes))
    dst = torch.empty_like(src)

    if case.in_place:
        engines, scratch_bytes = bind_in_place(setup, case, dst)
    else:
        engines = bind_builds(setup, "cornerturn_cuda", case, *addresses(src, dst))
    if setup.all_peers and case.words == "msb32" and case.is_plain and not case.in_place:
        call = describe(case, *addresses(src, dst))
        engines["ballots"] = bind(textbook_kernels(), "ballots", call)
    is_right = sampler(case, setup.samples, reader(src), reader(dst))
    for name, engine in engines.items():
        dst.copy_(src if case.in_place else torch.zeros_like(dst[:1]))
        engine()
        if not is_right():
            raise SystemExit(f"{name} is wrong on {case}")

    result = replace(compare(setup, case, src, dst, engines), case=named)
    if case.in_place:
        return replace(result, array_bytes=case.dst_bytes, extra_bytes=scratch_bytes)
    if setup.all_peers:
        totals = time_with_transfers(src[: case.src_bytes], dst[: case.dst_bytes], engines)
        return replace(result, with_transfers=totals)
    return result


def time_with_transfers(
    src: torch.Tensor, dst: torch.Tensor, engines: dict[str, Engine]
) -> dict[str, float]:
    host = torch.empty(max(len(src), len(dst)), dtype=torch.uint8, pin_memory=True)

    def round_trip(engine: Engine) -> None:
        src.copy_(host[: len(src)], non_blocking=True)
        engine()
        host[: len(dst)].copy_(dst, non_blocking=True)

    host[: len(src)].copy_(src)
    trips: dict[str, Engine] = {n: functools.partial(round_trip, one) for n, one in engines.items()}
    return time_in_turns(trips, rounds=3)


@functools.cache
def textbook_kernels() -> ctypes.CDLL:
    with tempfile.TemporaryDirectory() as directory:
        source = Path(__file__).with_name("baselines.cu")
        return build_with_nvcc(source, Path(directory), "-O3", "-arch=native")


def measure(setup: Setup, case: Case) -> Result:
    if case.to:
        return measure_conversion(setup, case)
    dense = measure_in_place if case.in_place else measure_dense
    return (measure_packed if case.packed_bits else dense)(setup, case)


def hardware() -> str:
    return f"{torch.cuda.get_device_name()}, PyTorch {torch.__version__}"


def main() -> int:
    arguments = parse_arguments(__doc__)
    setup = Setup(arguments.engines, arguments.baseline, not arguments.no_peers)
    return report(arguments, hardware(), PEERS, CASES, functools.partial(measure, setup))


if __name__ == "__main__":
    sys.exit(main())
