"""Times the Python package on lists of arrays, beside NumPy, PyTorch and Polars.

It needs the package to be installed. A peer that is not installed is left out, and the GPU's rows
need PyTorch. docs/performance.md has the method.
"""

import argparse
import importlib
import importlib.util
import os
import statistics
import sys
import timeit
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from random import Random
from types import ModuleType
from typing import Any

import numpy as np

import cornerturn as ct
from cases import Case
from cpu import allocate
from engines import Engine
from report import Result, to_json

COLUMN_COUNTS, COLUMNS_BYTES = (3, 64, 1000), 256 << 20
OURS, OURS_NEW, COPY = "cornerturn, out=", "cornerturn", "copy"
CHARTED = {
    OURS: "cornerturn",
    "np.stack, out=": "NumPy",
    "torch.stack, out=": "PyTorch",
    "Polars": "Polars",
}
Engines = dict[str, Engine]
Timer = Callable[[Engines], dict[str, float]]


@dataclass(frozen=True)
class Row:
    """The seconds of each engine, and how many times as fast as a base some of them should be."""

    name: str
    seconds: dict[str, float]
    base: str
    bars: dict[str, float]
    # An `interleave` is also a transpose of this matrix, which is how the chart knows it.
    case: Case | None = None

    def lead(self, engine: str) -> float:
        return self.seconds[self.base] / self.seconds[engine]

    @property
    def is_met(self) -> bool:
        return all(self.lead(engine) >= bar for engine, bar in self.bars.items())

    def result(self, case: Case) -> Result:
        """With the names of the chart, which has only one engine of ours."""
        percent = {name: 100 * self.lead(e) for e, name in CHARTED.items() if e in self.seconds}
        return Result(case, self.seconds[COPY], percent)

    def __str__(self) -> str:
        figures = [
            f"{engine} {100 * self.lead(engine):.0f}"
            + (f" (bar {100 * self.bars[engine]:.0f})" if engine in self.bars else "")
            for engine in self.seconds
            if engine != self.base
        ]
        base = f"{self.base}, {1e3 * self.seconds[self.base]:.2f} ms"
        verdict = "met" if self.is_met else "missed"
        return f"| {self.name} | {base} | {'; '.join(figures)} | {verdict} |"


def optional(name: str) -> ModuleType | None:
    if importlib.util.find_spec(name):
        return importlib.import_module(name)
    print(f"skipped: {name} is not installed", file=sys.stderr)
    return None


def by_the_clock(rounds: int, engines: Engines) -> dict[str, float]:
    """Medians, of rounds in which the engines take turns."""
    times = [[timeit.timeit(run, number=1) for run in engines.values()] for _ in range(rounds)]
    return dict(zip(engines, map(statistics.median, zip(*times, strict=True)), strict=True))


def verify(
    engines: Engines, out: list[Any], expected: list[Any], equal: Callable[..., bool]
) -> None:
    """Each engine returns its results, which may be `out`."""
    for name, engine in engines.items():
        for array in out:
            array[...] = 0
        results = engine()
        results = results if isinstance(results, list) else [results]
        if not all(equal(*pair) for pair in zip(results, expected, strict=True)):
            raise SystemExit(f"{name} is wrong")


def shapes_of_weights() -> list[tuple[int, int]]:
    dice = Random(1)
    return [(dice.randrange(128, 1024), dice.choice([16, 64, 512])) for _ in range(1000)]


def shapes_of_images() -> list[tuple[int, int, int]]:
    dice = Random(1)
    return [(dice.randrange(128, 384), dice.randrange(128, 384), 3) for _ in range(1000)]


def host_copy(pool: ThreadPoolExecutor, threads: int, size_bytes: int) -> Engine:
    src, dst = (np.array_split(allocate("uint8", size_bytes), threads) for _ in range(2))
    return lambda: list(pool.map(np.copyto, dst, src))


def copy_each(dsts: list[Any], srcs: Iterable[Any]) -> list[Any]:
    for dst, src in zip(dsts, srcs, strict=True):
        dst[...] = src
    return dsts


def host_columns(count: int, threads: int, copy: Engine, time: Timer) -> Iterator[Row]:
    length, random = COLUMNS_BYTES // 8 // count, np.random.default_rng(count)
    columns = [allocate("float64", length) for _ in range(count)]
    rows, back = allocate("float64", length, count), [allocate("float64", length) for _ in columns]
    copy_each(columns, (random.random(length) for _ in columns))
    joins: Engines = {
        OURS: partial(ct.interleave, columns, out=rows, threads=threads),
        OURS_NEW: partial(ct.interleave, columns, threads=threads),
        "np.stack, out=": partial(np.stack, columns, -1, rows),
    }
    splits: Engines = {
        OURS: partial(ct.deinterleave, rows, out=back, threads=threads),
        OURS_NEW: partial(ct.deinterleave, rows, threads=threads),
        "NumPy's loop, out=": partial(copy_each, back, rows.T),
    }
    if torch := optional("torch"):
        torch.set_num_threads(threads)
        tensors, joined = list(map(torch.from_numpy, columns)), torch.from_numpy(rows)
        joins["torch.stack, out="] = partial(torch.stack, tensors, -1, out=joined)
    if polars := optional("polars"):
        frame = polars.DataFrame({str(at): column for at, column in enumerate(columns)})
        joins["Polars"] = partial(frame.to_numpy, order="c")
    expected = np.array(columns).T.copy()
    verify(joins, [rows], [expected], np.array_equal)
    rows[...] = expected
    verify(splits, back, columns, np.array_equal)
    name, bars, case = f"{count} f64 columns", {OURS: 0.65}, Case("f64", (count, length), 65)
    yield Row(f"CPU interleave, {name}", time({COPY: copy} | joins), COPY, bars, case)
    yield Row(f"CPU deinterleave, {name}", time({COPY: copy} | splits), COPY, bars)


def host_weights(threads: int, time: Timer) -> Row:
    random = np.random.default_rng(1)
    xs = [random.random(shape, np.float32).astype(np.float16) for shape in shapes_of_weights()]
    out = [x.T.copy() for x in xs]
    pairs = list(zip(xs, out, strict=True))
    engines: Engines = {
        "a loop": lambda: [ct.transpose(x, threads=threads) for x in xs],
        "a loop, out=": lambda: [ct.transpose(x, out=y, threads=threads) for x, y in pairs],
        OURS_NEW: partial(ct.transpose_many, xs, threads=threads),
        OURS: partial(ct.transpose_many, xs, out=out, threads=threads),
    }
    verify(engines, out, [x.T for x in xs], np.array_equal)
    bars = {OURS_NEW: 1.5} if threads > 1 else {}
    return Row("CPU transpose_many, 1,000 f16 arrays", time(engines), "a loop", bars)


def gpu_rows(torch: ModuleType, time: Timer) -> Iterator[Row]:
    from gpu import time_in_turns

    def replayed(size_bytes: int, engines: Engines) -> dict[str, float]:
        """The GPU's own time, without the host's."""
        src, dst = torch.empty(2, size_bytes, dtype=torch.uint8, device="cuda")
        replays: Engines = {COPY: partial(dst.copy_, src)}
        for name, engine in engines.items():
            with torch.cuda.graph(graph := torch.cuda.CUDAGraph()):
                engine()
            replays[name] = graph.replay
        return time_in_turns(replays)

    def waited(engine: Engine) -> Engine:
        return lambda: (engine(), torch.cuda.synchronize())

    def each_into(dsts: list[Any], srcs: list[Any]) -> list[Any]:
        torch._foreach_copy_(dsts, srcs)
        return dsts

    xs = [torch.rand(shape, device="cuda").half() for shape in shapes_of_weights()]
    out, views = [x.T.contiguous() for x in xs], [x.T for x in xs]
    into: Engines = {
        OURS: partial(ct.transpose_many, xs, out=out),
        "_foreach_copy_": partial(each_into, out, views),
    }
    new: Engines = {
        "PyTorch's loop": lambda: [x.T.contiguous() for x in xs],
        OURS_NEW: partial(ct.transpose_many, xs),
    }
    verify(into | new, out, views, torch.equal)
    name, seconds = (
        "GPU transpose_many, 1,000 f16 arrays",
        replayed(sum(x.nbytes for x in xs), into),
    )
    yield Row(f"{name}, in a graph", seconds, COPY, {OURS: 0.7})
    seconds = time({name: waited(engine) for name, engine in (into | new).items()})
    yield Row(f"{name}, by the clock", seconds, "PyTorch's loop", {OURS_NEW: 3, OURS: 8})

    shapes = shapes_of_images()
    images = [torch.randint(256, shape, dtype=torch.uint8, device="cuda") for shape in shapes]
    views = [image.permute(2, 0, 1) for image in images]
    out = [view.contiguous() for view in views]
    into = {
        OURS: partial(ct.transpose_many, images, (2, 0, 1), out=out),
        "_foreach_copy_": partial(each_into, out, views),
    }
    verify(into, out, views, torch.equal)
    seconds = replayed(sum(image.nbytes for image in images), into)
    yield Row("GPU transpose_many, 1,000 RGB images to planes, in a graph", seconds, COPY, {})

    for count in COLUMN_COUNTS:
        columns = [torch.rand(COLUMNS_BYTES // 4 // count, device="cuda") for _ in range(count)]
        expected, back = torch.stack(columns, -1), [column.clone() for column in columns]
        rows = expected.clone()
        joins: Engines = {
            OURS: partial(ct.interleave, columns, out=rows),
            "torch.stack, out=": partial(torch.stack, columns, -1, out=rows),
        }
        splits: Engines = {
            OURS: partial(ct.deinterleave, expected, out=back),
            "_foreach_copy_": partial(each_into, back, list(expected.unbind(-1))),
        }
        verify(joins, [rows], [expected], torch.equal)
        verify(splits, back, columns, torch.equal)
        name, bars, case = (
            f"{count} f32 columns",
            {OURS: 0.85},
            Case("f32", tuple(rows.T.shape), 85),
        )
        yield Row(f"GPU interleave, {name}", replayed(rows.nbytes, joins), COPY, bars, case)
        yield Row(f"GPU deinterleave, {name}", replayed(rows.nbytes, splits), COPY, bars)


def rows_of(arguments: argparse.Namespace) -> Iterator[Row]:
    threads, time = arguments.threads, partial(by_the_clock, arguments.rounds)
    if arguments.device != "cuda":
        with ThreadPoolExecutor(threads) as pool:
            copy = host_copy(pool, threads, COLUMNS_BYTES)
            for count in COLUMN_COUNTS:
                yield from host_columns(count, threads, copy, time)
        yield host_weights(threads, time)
    if arguments.device != "cpu":
        if (torch := optional("torch")) and torch.cuda.is_available():
            yield from gpu_rows(torch, time)
        else:
            print("The GPU's rows are skipped: they need PyTorch and a GPU.")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", choices=["cpu", "cuda"], help="by default, both")
    parser.add_argument("--threads", type=int, default=1, help="for every engine on the CPU")
    parser.add_argument("--rounds", type=int, default=7)
    parser.add_argument(
        "--json", type=Path, help="also write the rows of interleave, for the chart"
    )
    arguments = parser.parse_args()
    os.environ["POLARS_MAX_THREADS"] = str(arguments.threads)
    print("| Case | Base | Speed, as a percentage of the base's | Verdict |\n" + "|---" * 4 + "|")
    rows = []
    for row in rows_of(arguments):
        print(row, flush=True)
        rows.append(row)
    if arguments.json:
        results = [row.result(row.case) for row in rows if row.case]
        device = importlib.import_module("gpu" if arguments.device == "cuda" else "cpu")
        arguments.json.write_text(to_json(device.hardware(), {"results": results}))
    return int(not all(row.is_met for row in rows))


if __name__ == "__main__":
    sys.exit(main())
