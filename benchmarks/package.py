"""Times the Python package: small calls beside a framework's, and large ones beside the command's.

It needs the package to be installed, and for the GPU's rows PyTorch. docs/performance.md has the
method.
"""

import importlib.util
import json
import statistics
import subprocess
import sys
import time
import timeit
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

import cornerturn as ct
from cases import Case
from cpu import allocate
from engines import Engine

SMALL_SHAPES = [(16, 16), (100, 3)]
LARGE_GPU = [
    Case("f32", (8192, 8192), bar=0),
    Case("f32", (8191, 8193), bar=0),
    Case("u8", (16384, 16384), bar=0),
    Case("f32", (16777216, 3), bar=0),
    Case("f32", (256, 384, 640), bar=0),
    Case("b1", (65536, 65536), bar=0),
    Case("f32", (8192, 8192), bar=0, in_place=True),
    Case("f32", (7000, 6000), bar=0, in_place=True),
]
LARGE_CPU = [Case("f32", (8192, 8192), bar=0), Case("u8", (16384, 16384), bar=0)]
MOST_POINTS_BEHIND = 2
DTYPES = {"f32": "float32", "u8": "uint8", "b1": "uint8"}
CALLS, ROUNDS = 2000, 21


@dataclass(frozen=True)
class Row:
    name: str
    ours: float
    other: float
    is_met: bool | None


def seconds_per_call(statements: list[str], wait: Callable[[], object], x: object) -> list[float]:
    """The median cost of each statement in a loop, with a wait for the last call of each round."""
    timers = [timeit.Timer(statement, globals={"ct": ct, "x": x}) for statement in statements]

    def one_round(timer: timeit.Timer) -> float:
        start = time.perf_counter()
        timer.timeit(CALLS)
        wait()
        return (time.perf_counter() - start) / CALLS

    rounds = [[one_round(timer) for timer in timers] for _ in range(ROUNDS)]
    return [statistics.median(seconds) for seconds in zip(*rounds, strict=True)]


def small_calls(has_gpu: bool) -> Iterator[Row]:
    for shape in SMALL_SHAPES:
        array = np.arange(shape[0] * shape[1], dtype=np.float32).reshape(shape)
        size = f"{shape[0]}x{shape[1]}"
        # Each is a name, an array, its own transposing copy and its wait.
        arrays: list[tuple[str, Any, str, Callable[[], object]]] = [
            ("NumPy", array, "x.T.copy()", lambda: None)
        ]
        if has_gpu:
            import torch

            tensor = torch.from_numpy(array).cuda()
            arrays.append(("PyTorch CUDA", tensor, "x.T.contiguous()", torch.cuda.synchronize))
            if importlib.util.find_spec("cupy"):
                import cupy

                arrays.append(("CuPy", cupy.asarray(array), "x.T.copy()", torch.cuda.synchronize))
        for name, x, own, wait in arrays:
            if ct.transpose(x).tolist() != array.T.tolist():
                raise AssertionError(f"{name} {size} is wrong")
            ours, other = seconds_per_call(["ct.transpose(x)", own], wait, x)
            is_met = None if name == "CuPy" else ours <= other
            yield Row(f"{name} f32 {size}", 1e6 * ours, 1e6 * other, is_met)


def percent_by_command(case: Case, device: str) -> float:
    shape = "x".join(map(str, case.shape))
    options = ["--json", "--device", device, "--shape", shape, "--dtype", case.dtype]
    command = [sys.executable, "-m", "cornerturn", "bench", *options]
    [result] = json.loads(subprocess.check_output(command + ["--in-place"] * case.in_place))
    return float(result["percent_of_copy"])


def percent_on_gpu(case: Case) -> float:
    """It includes the allocation of the result or of the scratch, which the command leaves out."""
    import torch

    from gpu import time_in_turns

    *outer, cols = case.shape
    shape = (*outer, cols // 8 if case.packed_bits else cols)
    x = (256 * torch.rand(shape, device="cuda")).to(getattr(torch, DTYPES[case.dtype]))
    copy = x.clone()
    engine: Callable[[], torch.Tensor]
    if case.packed_bits:
        engine = partial(ct.transpose_packed, x, cols, bit_order="msb")
        # Column 0 of the source is row 0 of the result, and twice is the source again.
        is_right = torch.equal(engine()[0] >> 7, x[::8, 0] >> 7) and torch.equal(
            ct.transpose_packed(engine(), cols, bit_order="msb"), x
        )
    else:
        engine = partial(ct.transpose_inplace if case.in_place else ct.transpose, x)
        is_right = torch.equal(engine(), copy.permute(case.axes))
    if not is_right:
        raise AssertionError(f"{case} is wrong")
    seconds = time_in_turns({"copy": lambda: copy.copy_(x), "ours": engine})
    return 100 * seconds["copy"] / seconds["ours"]


def percent_on_cpu(case: Case) -> float:
    x, out = (allocate(DTYPES[case.dtype], *shape) for shape in (case.shape, case.shape[::-1]))
    x[...] = np.random.default_rng(1).integers(256, size=case.shape, dtype=np.uint8)
    if not np.array_equal(ct.transpose(x, out=out, threads=1), x.T):
        raise AssertionError(f"{case} is wrong")
    engines: list[Engine] = [
        lambda: np.copyto(out.reshape(x.shape), x),
        lambda: ct.transpose(x, out=out, threads=1),
    ]
    rounds = [[timeit.timeit(engine, number=1) for engine in engines] for _ in range(ROUNDS)]
    copy, ours = map(statistics.median, zip(*rounds, strict=True))
    return float(100 * copy / ours)


def large_calls(has_gpu: bool) -> Iterator[Row]:
    devices = [("cpu", LARGE_CPU, percent_on_cpu), ("cuda", LARGE_GPU * has_gpu, percent_on_gpu)]
    for device, cases, percent in devices:
        for case in cases:
            ours, other = percent(case), percent_by_command(case, device)
            yield Row(f"{device} {case}", ours, other, ours >= other - MOST_POINTS_BEHIND)


def print_table(columns: list[str], rows: Iterator[Row]) -> bool:
    """Prints a Markdown table as the rows arrive. Returns whether all meet their bars."""
    print("\n| " + " | ".join([*columns, "Verdict"]) + " |\n" + "|---" * 4 + "|")
    verdicts = []
    for row in rows:
        verdicts.append({True: "met", False: "missed", None: "no bar"}[row.is_met])
        print(f"| {row.name} | {row.ours:.2f} | {row.other:.2f} | {verdicts[-1]} |", flush=True)
    return "missed" not in verdicts


def main() -> int:
    has_gpu = bool(importlib.util.find_spec("torch")) and __import__("torch").cuda.is_available()
    if not has_gpu:
        print("The GPU's rows are skipped: they need PyTorch and a GPU.")
    met = [
        print_table(["Small call", "cornerturn (us)", "Its own (us)"], small_calls(has_gpu)),
        print_table(["Percent of a copy", "Python", "cornerturn bench"], large_calls(has_gpu)),
    ]
    return int(not all(met))


if __name__ == "__main__":
    sys.exit(main())
