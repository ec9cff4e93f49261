"""Times cornerturn's CUDA kernels beside PyTorch, cuBLAS, Triton and textbook kernels.

Run it with `cargo xtask bench-gpu`, or from the GPU bundle. docs/performance.md has the method.
"""

import ctypes
import functools
import itertools
import statistics
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import torch

import gpu_peers
from cases import Case, Sweep
from engines import Call, Engine, bind, build_with_nvcc, describe
from report import OURS, Result, parse_arguments, report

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
    Case("b1", (8192, 8192), bar=85),
    Case("b1", (65536, 65536), bar=90),
    Case("b1", (196896, 196896), bar=70),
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
    Case("f32", (8192, 8192), bar=92, in_place=True),
    Case("u8", (16384, 16384), bar=88, in_place=True),
    Case("u8", (16000, 16000), bar=88, in_place=True, pitch=16384),
    Case("f32", (8191, 8191), bar=70, in_place=True),
    Case("b1", (65536, 65536), bar=75, in_place=True),
    Case("f32", (32003, 20011), bar=30, in_place=True),
    Case("f32", (20011, 32003), bar=30, in_place=True),
    Case("f32", (7000, 6000), bar=20, in_place=True),
]
SWEEP = Sweep(count=100, least_mib=128, most_mib=512, median_bar=88, worst_bar=70)
ENGINES = [
    OURS,
    "PyTorch",
    "torch.compile",
    "cuBLAS",
    "Triton 16",
    "Triton 64",
    "per element",
    "32x32 tile",
    "ballots",
    "element swaps",
]
DTYPES = {"u8": torch.uint8, "f16": torch.float16, "f32": torch.float32, "f64": torch.float64}
ROUNDS = 25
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


def random_array(case: Case, shape: tuple[int, ...]) -> torch.Tensor:
    dtype = DTYPES.get(case.dtype, torch.uint8)
    return (256 * torch.rand(shape + case.channels, device="cuda")).to(dtype)


def on_stream(case: Case, src: torch.Tensor, dst: torch.Tensor, element_bytes: int) -> Call:
    call = describe(case, src.data_ptr(), dst.data_ptr(), element_bytes)
    call.stream = torch.cuda.current_stream().cuda_stream
    return call


def bind_in_place(library: ctypes.CDLL, call: Call) -> Engine:
    """Our engine, with the scratch that it asks for. It allocates nothing else."""
    engine = bind(library, "cornerturn_cuda_in_place", call)
    engine()
    scratch = torch.empty(max(call.scratch_bytes, 1), dtype=torch.uint8, device="cuda")
    call.scratch = scratch.data_ptr()
    # The result holds on to the scratch.
    return lambda: (engine(), scratch)


def compare(case: Case, copy: Engine, engines: dict[str, Engine]) -> Result:
    seconds = time_in_turns({"copy": copy, **engines})
    percent = {name: 100 * seconds["copy"] / seconds[name] for name in engines}
    return Result(case, seconds["copy"], percent)


def measure_dense(case: Case, library: ctypes.CDLL, baselines: ctypes.CDLL | None) -> Result:
    src, axes = random_array(case, case.shape), case.array_axes
    dst = src.new_empty(case.result_shape + case.channels)
    call = on_stream(case, src, dst, case.element_bytes)

    engines = {OURS: bind(library, "cornerturn_cuda", call)}
    if baselines:
        engines["PyTorch"] = lambda: gpu_peers.eager(src, dst, axes)
        engines["torch.compile"] = gpu_peers.compiled(src, dst, axes)
    if baselines and src.ndim == 2 and min(case.shape) >= LEAST_TILED_SIDE:
        engines["Triton 16"] = gpu_peers.triton_tiles(src, dst, 16)
        engines["Triton 64"] = gpu_peers.triton_tiles(src, dst, 64)
        engines["per element"] = bind(baselines, "per_element", call)
        engines["32x32 tile"] = bind(baselines, "shared_tile", call)
    if baselines and src.ndim == 2 and case.dtype in ("f32", "f64"):
        engines["cuBLAS"] = gpu_peers.geam(src, dst)

    for name, engine in engines.items():
        dst.zero_()
        engine()
        if not torch.equal(dst, src.permute(axes)):
            raise SystemExit(f"{name} is wrong on {case}")
    return compare(case, lambda: dst.view(-1).copy_(src.view(-1)), engines)


def measure_in_place(case: Case, library: ctypes.CDLL, baselines: ctypes.CDLL | None) -> Result:
    """PyTorch goes by way of a second matrix. The copy leaves out the gaps of a pitched one."""
    rows, cols = case.shape
    src = random_array(case, (rows, case.pitch // case.element_bytes or cols))
    data = torch.empty_like(src)
    before = data[:, :cols]
    after = before if case.pitch else data.view(cols, rows)
    call = on_stream(case, src, data, case.element_bytes)

    engines = {OURS: bind_in_place(library, call)}
    if baselines:
        engines["PyTorch"] = lambda: after.copy_(before.T.contiguous())
    if baselines and rows == cols:
        engines["element swaps"] = bind(baselines, "element_swaps", call)
    for name, engine in engines.items():
        data.copy_(src)
        engine()
        if not (torch.equal(after, src[:, :cols].T) and torch.equal(data[:, cols:], src[:, cols:])):
            raise SystemExit(f"{name} is wrong on {case}")

    size = rows * cols
    result = compare(case, lambda: data.view(-1)[:size].copy_(src.view(-1)[:size]), engines)
    return replace(result, array_bytes=size * case.element_bytes, extra_bytes=call.scratch_bytes)


def measure_packed(case: Case, library: ctypes.CDLL, baselines: ctypes.CDLL | None) -> Result:
    """MSB-first: bits in 32-bit words, and wider elements in bytes. Samples 4 million elements."""
    bits, word_bytes = case.packed_bits, 4 if case.packed_bits == 1 else 1
    (rows, cols), per_word = case.shape, 8 * word_bytes // bits
    src_pitch, dst_pitch = (-(-side // per_word) * word_bytes for side in (cols, rows))
    src = torch.randint(256, (rows * src_pitch,), dtype=torch.uint8, device="cuda")
    dst = src.new_empty(cols * dst_pitch)
    call = on_stream(case, src, dst, word_bytes)
    call.msb_first = True

    def elements(data: torch.Tensor, row_start: torch.Tensor, index: torch.Tensor) -> torch.Tensor:
        bit = (index // per_word * per_word + per_word - 1 - index % per_word) * bits
        return (data[row_start + bit // 8] >> bit % 8) % 2**bits

    ours = bind_in_place(library, call) if case.in_place else bind(library, "cornerturn_cuda", call)
    engines = {OURS: ours}
    if baselines and bits == 1 and not case.in_place:
        engines["ballots"] = bind(baselines, "ballots", call)
    i, j = (torch.randint(side, (1 << 22,), device="cuda") for side in (rows, cols))
    for name, engine in engines.items():
        dst.copy_(src if case.in_place else torch.zeros_like(dst[:1]))
        engine()
        if not torch.equal(elements(src, i * src_pitch, j), elements(dst, j * dst_pitch, i)):
            raise SystemExit(f"{name} is wrong on {case}")

    size = min(len(src), len(dst))
    result = compare(case, lambda: dst[:size].copy_(src[:size]), engines)
    if case.in_place:
        return replace(result, array_bytes=size, extra_bytes=call.scratch_bytes)

    host = torch.empty(max(len(src), len(dst)), dtype=torch.uint8, pin_memory=True)

    def with_transfers(engine: Engine) -> Engine:
        def round_trip() -> None:
            src.copy_(host[: len(src)], non_blocking=True)
            engine()
            host[: len(dst)].copy_(dst, non_blocking=True)

        return round_trip

    host[: len(src)].copy_(src)
    totals = time_in_turns({name: with_transfers(one) for name, one in engines.items()}, rounds=3)
    return replace(result, with_transfers=totals)


@functools.cache
def build_baselines() -> ctypes.CDLL:
    with tempfile.TemporaryDirectory() as directory:
        source = Path(__file__).with_name("baselines.cu")
        return build_with_nvcc(source, Path(directory), "-O3", "-arch=native")


def main() -> int:
    arguments = parse_arguments(__doc__)
    library = ctypes.CDLL(str(arguments.engines.resolve()))

    def measure(case: Case, peers: bool) -> Result:
        dense = measure_in_place if case.in_place else measure_dense
        method = measure_packed if case.packed_bits else dense
        return method(case, library, build_baselines() if peers else None)

    hardware = f"{torch.cuda.get_device_name()}, PyTorch {torch.__version__}"
    return report(arguments, hardware, ENGINES, (CASES, SWEEP), measure)


if __name__ == "__main__":
    sys.exit(main())
