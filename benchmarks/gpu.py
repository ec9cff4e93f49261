"""Times cornerturn's CUDA kernels beside PyTorch, cuBLAS, Triton and textbook kernels.

Run it with `cargo xtask bench-gpu`, or from the GPU bundle. docs/performance.md has the method.
"""

import ctypes
import statistics
import sys
import tempfile
from pathlib import Path

import torch

import gpu_peers
from engines import Call, Engine, bind, build_with_nvcc
from report import OURS, Case, Result, parse_arguments, report

CASES = [
    Case("f32", 8192, 8192, bar=95),
    Case("f32", 7000, 6000, bar=95),
    Case("f32", 32768, 32768, bar=95),
    Case("f64", 8192, 8192, bar=95),
    Case("f32", 8191, 8193, bar=90),
    Case("f16", 16384, 16384, bar=94),
    Case("f16", 50257, 4096, bar=88),
    Case("u8", 16384, 16384, bar=93),
    Case("u8", 16383, 16385, bar=80),
    Case("b1", 8192, 8192, bar=85),
    Case("b1", 65536, 65536, bar=90),
    Case("b1", 196896, 196896, bar=70),
    Case("b1", 128, 16777216, bar=75),
    Case("b1", 16777216, 128, bar=75),
    Case("b4", 16384, 28672, bar=88),
    Case("b2", 50001, 40003, bar=60),
]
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
]
DTYPES = {"u8": torch.uint8, "f16": torch.float16, "f32": torch.float32, "f64": torch.float64}
ROUNDS = 25
EVICTION_BYTES = 256 << 20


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


def measure_dense(case: Case, library: ctypes.CDLL, baselines: ctypes.CDLL | None) -> Result:
    src = (256 * torch.rand(case.rows, case.cols, device="cuda")).to(DTYPES[case.dtype])
    dst = src.new_empty(case.cols, case.rows)
    stream = torch.cuda.current_stream().cuda_stream
    call = Call(src.data_ptr(), dst.data_ptr(), case.rows, case.cols, src.itemsize, 0, stream)

    engines = {OURS: bind(library, "cornerturn_cuda", call)}
    if baselines:
        engines["PyTorch"] = lambda: gpu_peers.eager(src, dst)
        engines["torch.compile"] = gpu_peers.compiled(src, dst)
        engines["Triton 16"] = gpu_peers.triton_tiles(src, dst, 16)
        engines["Triton 64"] = gpu_peers.triton_tiles(src, dst, 64)
        engines["per element"] = bind(baselines, "per_element", call)
        engines["32x32 tile"] = bind(baselines, "shared_tile", call)
        if case.dtype in ("f32", "f64"):
            engines["cuBLAS"] = gpu_peers.geam(src, dst)

    for name, engine in engines.items():
        dst.zero_()
        engine()
        if not torch.equal(dst, src.T):
            raise SystemExit(f"{name} is wrong on {case}")

    seconds = time_in_turns({"copy": lambda: dst.view(-1).copy_(src.view(-1)), **engines})
    percent = {name: 100 * seconds["copy"] / seconds[name] for name in engines}
    return Result(case, seconds["copy"], percent)


def measure_packed(case: Case, library: ctypes.CDLL, baselines: ctypes.CDLL | None) -> Result:
    """MSB-first: bits in 32-bit words, and wider elements in bytes. Samples 4 million elements."""
    bits, word_bytes = case.packed_bits, 4 if case.packed_bits == 1 else 1
    per_word = 8 * word_bytes // bits
    src_pitch, dst_pitch = (-(-side // per_word) * word_bytes for side in (case.cols, case.rows))
    src = torch.randint(256, (case.rows * src_pitch,), dtype=torch.uint8, device="cuda")
    dst = src.new_empty(case.cols * dst_pitch)
    stream = torch.cuda.current_stream().cuda_stream
    call = Call(src.data_ptr(), dst.data_ptr(), case.rows, case.cols, word_bytes, 0, stream)
    call.packed_bits, call.msb_first = bits, True

    def elements(data: torch.Tensor, row_start: torch.Tensor, index: torch.Tensor) -> torch.Tensor:
        bit = (index // per_word * per_word + per_word - 1 - index % per_word) * bits
        return (data[row_start + bit // 8] >> bit % 8) % 2**bits

    engines = {OURS: bind(library, "cornerturn_cuda", call)}
    if baselines and bits == 1:
        engines["ballots"] = bind(baselines, "ballots", call)
    i, j = (torch.randint(side, (1 << 22,), device="cuda") for side in (case.rows, case.cols))
    for name, engine in engines.items():
        dst.zero_()
        engine()
        if not torch.equal(elements(src, i * src_pitch, j), elements(dst, j * dst_pitch, i)):
            raise SystemExit(f"{name} is wrong on {case}")

    size = min(len(src), len(dst))
    seconds = time_in_turns({"copy": lambda: dst[:size].copy_(src[:size]), **engines})
    percent = {name: 100 * seconds["copy"] / seconds[name] for name in engines}

    host = torch.empty(max(len(src), len(dst)), dtype=torch.uint8, pin_memory=True)

    def with_transfers(engine: Engine) -> Engine:
        def round_trip() -> None:
            src.copy_(host[: len(src)], non_blocking=True)
            engine()
            host[: len(dst)].copy_(dst, non_blocking=True)

        return round_trip

    host[: len(src)].copy_(src)
    totals = time_in_turns({name: with_transfers(one) for name, one in engines.items()}, rounds=3)
    return Result(case, seconds["copy"], percent, totals)


def main() -> int:
    arguments = parse_arguments(__doc__)
    library, baselines = ctypes.CDLL(str(arguments.engines.resolve())), None
    if not arguments.no_peers:
        with tempfile.TemporaryDirectory() as directory:
            source = Path(__file__).with_name("baselines.cu")
            baselines = build_with_nvcc(source, Path(directory), "-O3", "-arch=native")
    cases = (case for case in CASES if arguments.only in str(case))
    results = (
        (measure_packed if case.packed_bits else measure_dense)(case, library, baselines)
        for case in cases
    )
    hardware = f"{torch.cuda.get_device_name()}, PyTorch {torch.__version__}"
    return report(hardware, ENGINES, results, arguments.json)


if __name__ == "__main__":
    sys.exit(main())
