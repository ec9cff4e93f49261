"""Times `cornerturn transpose` on large binary files, beside `cp` with `sync` and beside NumPy.

Each time is that of a whole process, with the output synced. The input is in the page cache, unless
the case says otherwise. The commands take turns, and the median counts. Flips and rotations are
timed beside the plain transpose of the same file. It needs about 10 GiB of disk, and for the cases
with little memory, the right to make a control group.
"""

import argparse
import contextlib
import json
import math
import os
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import asdict, dataclass, replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

MIB = 1 << 20
ALLOWANCE_MIB = 32
# With ten times the data: the most time, and the most growth that still counts as the same memory.
TENFOLD_TIME, TENFOLD_GROWTH_MIB = 13, 4
# Up to this ratio, two times count as the same.
NOISE = 1.1
# The most time for a flip or a rotation, in plain transposes.
FLIP_BAR = 1.2
TILE = 256
PARITY_CHECKS = 8

# A child's peak memory starts at its parent's, so a small parent runs and times it.
LAUNCHER = """
import os, sys, time
start = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawnp(sys.argv[1], sys.argv[1:], os.environ), 0)
print(time.perf_counter() - start, usage.ru_maxrss / 1024)
sys.exit(status != 0)
"""
COPY = 'cp --reflink=never "$0" "$1" && sync "$1"'
IN_GROUP = 'echo $$ > "$0/cgroup.procs" && exec "$@"'
NUMPY = """
import os, sys, numpy
with open(sys.argv[2], "wb") as file:
    numpy.save(file, numpy.ascontiguousarray(numpy.load(sys.argv[1]).T))
    file.flush()
    os.fsync(file)
"""


@dataclass(frozen=True)
class Orientation:
    """Whether the axes swap, and then which of the result's are reversed."""

    swaps: bool = True
    flip: tuple[int, ...] = ()

    def options(self) -> list[str]:
        axes = [] if self.swaps else ["--axes", "0,1"]
        return axes + [f"--flip={axis}" for axis in self.flip]

    def step(self, axis: int) -> int:
        return -1 if axis in self.flip else 1


FLIPS = {
    "clockwise": Orientation(True, (1,)),
    "anticlockwise": Orientation(True, (0,)),
    "transverse": Orientation(True, (0, 1)),
    "mirror": Orientation(False, (1,)),
    "upside down": Orientation(False, (0,)),
    "half turn": Orientation(False, (0, 1)),
}


@dataclass(frozen=True)
class Case:
    """A matrix in a .npy or raw file. `bar` is the most time, in copies.

    A cold input starts on the disk. `limit_mib` bounds the process and its page cache together.
    """

    suffix: str
    dtype: str
    rows: int
    cols: int
    memory_mib: int | None
    bar: float
    is_cold: bool = False
    limit_mib: int | None = None
    has_flips: bool = False

    def __str__(self) -> str:
        budget = f"--memory {self.memory_mib}M" if self.memory_mib else "default memory"
        cold = ", cold" if self.is_cold else ""
        limit = f", within {self.limit_mib} MiB" if self.limit_mib else ""
        flips = ", and flips" if self.has_flips else ""
        return f"{self.suffix} {self.dtype} {self.rows}x{self.cols}, {budget}{cold}{limit}{flips}"

    def options(self) -> list[str]:
        options = ["--memory", f"{self.memory_mib}M"] if self.memory_mib else []
        if self.suffix == "raw":
            options += ["--shape", f"autox{self.cols}", "--dtype", self.dtype]
        return options + (["--bit-order", "msb"] if self.dtype == "b1" else [])

    def stored(self, rows: int, cols: int) -> tuple[str, tuple[int, int]]:
        """The type and the shape that NumPy sees."""
        return (
            ("uint8", (rows, -(-cols // 8))) if self.dtype == "b1" else (self.dtype, (rows, cols))
        )


@dataclass(frozen=True)
class Timing:
    seconds: float
    peak_mib: float


Timings = dict[str, Timing]
Words = NDArray[np.unsignedinteger]


def make_cases(size_bytes: int) -> list[Case]:
    """The last two are the same matrix at a fifth of the size, and at ten times that."""

    def square(size_bytes: int, memory_mib: int | None, bar: float) -> Case:
        side = math.isqrt(size_bytes // 4)
        return Case("npy", "float32", side, side + 1, memory_mib, bar)

    side = math.isqrt(8 * size_bytes)
    floats, bits = square(size_bytes, 128, 3), Case("raw", "b1", side + 3, side - 5, 128, 2.5)
    # The budget, and page cache for an eighth of the file. Two passes move twice a copy's bytes.
    limit_mib = 128 + ALLOWANCE_MIB + size_bytes // 8 // MIB
    return [
        square(size_bytes, None, 1.5),
        replace(floats, has_flips=True),
        Case("raw", "int16", size_bytes // 770, 385, 128, 3),
        Case(
            "raw",
            "uint8",
            math.isqrt(size_bytes) + 3,
            math.isqrt(size_bytes),
            128,
            3,
            has_flips=True,
        ),
        replace(bits, has_flips=True),
        replace(floats, is_cold=True),
        replace(floats, is_cold=True, limit_mib=limit_mib, bar=4),
        replace(bits, is_cold=True, limit_mib=limit_mib, bar=4),
        square(size_bytes // 5, 128, 3),
        square(size_bytes * 2, 128, 3),
    ]


def write_input(case: Case, path: Path) -> None:
    dtype, shape = case.stored(case.rows, case.cols)
    random = np.random.default_rng(1).bit_generator
    with path.open("wb") as file:
        if case.suffix == "npy":
            header = {"descr": np.dtype(dtype).str, "fortran_order": False, "shape": shape}
            np.lib.format.write_array_header_1_0(file, header)
        size_bytes = math.prod(shape) * np.dtype(dtype).itemsize
        for done in range(0, size_bytes, 64 * MIB):
            file.write(random.random_raw(8 * MIB).view(np.uint8)[: size_bytes - done].data)
        file.flush()
        os.fsync(file)


def load(case: Case, path: Path, rows: int, cols: int) -> Words:
    """As integers, so that NaNs compare."""
    dtype, shape = case.stored(rows, cols)
    array = np.load(path, "r") if case.suffix == "npy" else np.memmap(path, dtype, "r")
    if array.dtype != dtype or array.shape != (
        shape if case.suffix == "npy" else (math.prod(shape),)
    ):
        sys.exit(f"{case}: {path.name} has the wrong type or size")
    return np.asarray(array).reshape(shape).view(f"u{array.itemsize}")


def is_right(case: Case, orientation: Orientation, source: Path, target: Path) -> bool:
    swaps, step = orientation.swaps, orientation.step
    rows, cols = (case.cols, case.rows) if swaps else (case.rows, case.cols)
    src, dst = load(case, source, case.rows, case.cols), load(case, target, rows, cols)[:: step(0)]
    if case.dtype != "b1":
        src, dst = src.T if swaps else src, dst[:, :: step(1)]
        corners = ((r, c) for r in range(0, rows, TILE) for c in range(0, cols, TILE))
        tiles = (np.s_[r : r + TILE, c : c + TILE] for r, c in corners)
        return all(np.array_equal(src[tile], dst[tile]) for tile in tiles)

    def sum_of_rows(words: Words, chosen: NDArray[np.bool_]) -> NDArray[np.uint8]:
        total = np.zeros(words.shape[1], np.uint8)
        for row in np.flatnonzero(chosen):
            total ^= words[row]
        return np.unpackbits(total, count=case.cols)

    # Unpacking would take minutes. The sum modulo 2 of a random half of the source's rows is also
    # that of what they became in the result, and each such check sees every other wrong row.
    for chosen in np.random.default_rng(2).integers(0, 2, (PARITY_CHECKS, case.rows), dtype=bool):
        if swaps:
            mask = np.packbits(chosen[:: step(1)])
            sums = [
                np.bitwise_xor.reduce(dst[r : r + TILE] & mask, 1) for r in range(0, rows, TILE)
            ]
            actual = np.unpackbits(np.concatenate(sums)[:, None], 1).sum(1) % 2
        else:
            actual = sum_of_rows(dst, chosen)[:: step(1)]
        if not np.array_equal(actual, sum_of_rows(src, chosen)):
            return False
    return True


def time_process(command: list[str]) -> Timing:
    launcher = [sys.executable, "-S", "-I", "-c", LAUNCHER]
    seconds, peak_mib = subprocess.check_output([*launcher, *command]).split()
    return Timing(float(seconds), float(peak_mib))


class NoControlGroupError(Exception):
    """Memory cannot be limited on this machine, or not by this user."""


def own_control_group() -> Path:
    """The directory of this process's group: under version 1's memory controller, or version 2."""
    lines = Path("/proc/self/cgroup").read_text().splitlines()
    groups = {names: path for _, names, path in (line.split(":", 2) for line in lines)}
    controller = "memory" if "memory" in groups else ""
    return Path("/sys/fs/cgroup", controller, groups.get(controller, "").lstrip("/"))


@contextlib.contextmanager
def memory_limit(limit_mib: int | None, parent: Path | None) -> Iterator[list[str]]:
    """Yields the words that run a command within the limit, in a control group of its own."""
    if limit_mib is None:
        yield []
        return
    with contextlib.ExitStack() as cleanup:
        try:
            group = (parent or own_control_group()) / f"cornerturn-{os.getpid()}"
            group.mkdir()
            cleanup.callback(group.rmdir)
            version_1 = group / "memory.limit_in_bytes"
            with (version_1 if version_1.exists() else group / "memory.max").open("r+") as file:
                file.write(str(limit_mib * MIB))
        except OSError as error:
            raise NoControlGroupError(error) from error
        yield ["sh", "-c", IN_GROUP, str(group)]


def prepare_cache(case: Case, source: Path) -> None:
    """Takes the input out of the page cache if the case is cold, and otherwise brings it in."""
    with source.open("rb", buffering=0) as file:
        if case.is_cold:
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
        else:
            while file.read(MIB):
                pass


def measure(
    case: Case, arguments: argparse.Namespace, directory: Path, prefix: list[str]
) -> Timings:
    source, target = directory / f"in.{case.suffix}", directory / f"out.{case.suffix}"
    write_input(case, source)
    files, device = [str(source), str(target)], ["--device", arguments.device]
    commands = {"copy": ["sh", "-c", COPY, *files]}
    for name, program in [("cornerturn", arguments.program), ("baseline", arguments.baseline)]:
        if program:
            commands[name] = [str(program.resolve()), "transpose", *files, *device, *case.options()]
    if case.has_flips:
        commands |= {name: commands["cornerturn"] + it.options() for name, it in FLIPS.items()}
    if case.memory_mib is None and not arguments.no_peers:
        commands["NumPy"] = [sys.executable, "-c", NUMPY, *files]
    runs: dict[str, list[Timing]] = {name: [] for name in commands}
    for turn in range(arguments.rounds):
        for name, command in commands.items():
            prepare_cache(case, source)
            runs[name].append(time_process([*prefix, *command]))
            orientation = FLIPS.get(name, Orientation())
            if turn == 0 and name != "copy" and not is_right(case, orientation, source, target):
                sys.exit(f"{case}: the output of {name} is wrong")
            # Freeing the blocks must not fall into the next command's time.
            target.unlink()
            subprocess.run(["sync", "--file-system", directory], check=True)
    source.unlink()
    return {
        name: Timing(statistics.median(it.seconds for it in own), max(it.peak_mib for it in own))
        for name, own in runs.items()
    }


def print_row(case: Case, timings: Timings) -> bool:
    """Returns whether the case meets its bars."""
    ours, copy = timings["cornerturn"], timings["copy"]
    peers = {name: timings[name] for name in ("NumPy", "baseline") if name in timings}
    verdicts = {
        "over the bar": ours.seconds > case.bar * copy.seconds,
        "over the budget": ours.peak_mib > (case.memory_mib or math.inf) + ALLOWANCE_MIB,
        "slower than the baseline": ours.seconds > NOISE * peers.get("baseline", ours).seconds,
    }
    misses = [verdict for verdict, holds in verdicts.items() if holds]
    cells = [
        str(case),
        f"{copy.seconds:.2f}",
        f"{ours.seconds:.2f}",
        f"{ours.seconds / copy.seconds:.2f}",
        f"{case.bar:g}",
        f"{ours.peak_mib:.0f}",
        "; ".join(f"{name} {it.seconds:.2f} s, {it.peak_mib:.0f} MiB" for name, it in peers.items())
        or "-",
        "; ".join(misses) or "met",
    ]
    print("| " + " | ".join(cells) + " |", flush=True)
    return not misses


def print_flips(results: dict[Case, Timings]) -> bool:
    """Prints each flip's time in plain transposes, and returns whether all meet their bars."""
    columns = ["Case", "Transpose (s)", *FLIPS, "Bar", "Peak (MiB)", "Verdict"]
    print("\n| " + " | ".join(columns) + " |\n|" + "---|" * len(columns))
    all_met = True
    for case, timings in results.items():
        plain = timings["cornerturn"].seconds
        ratios = [timings[name].seconds / plain for name in FLIPS]
        peak_mib = max(timings[name].peak_mib for name in FLIPS)
        met = max(ratios) <= FLIP_BAR and peak_mib <= (case.memory_mib or math.inf) + ALLOWANCE_MIB
        figures = [f"{number:.2f}" for number in (plain, *ratios)]
        cells = [
            str(case),
            *figures,
            f"{FLIP_BAR:g}",
            f"{peak_mib:.0f}",
            "met" if met else "missed",
        ]
        print("| " + " | ".join(cells) + " |")
        all_met &= met
    return all_met


def print_tenfold(small: Timing, large: Timing) -> bool:
    ratio, growth_mib = large.seconds / small.seconds, large.peak_mib - small.peak_mib
    met = ratio <= TENFOLD_TIME and growth_mib <= TENFOLD_GROWTH_MIB
    print(
        f"\nTen times the data: {ratio:.1f} times the time (bar {TENFOLD_TIME}) and "
        f"{growth_mib:+.0f} MiB (bar {TENFOLD_GROWTH_MIB}): {'met' if met else 'over the bar'}"
    )
    return met


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path, help="the cornerturn binary, built for release")
    parser.add_argument("--directory", type=Path, default=Path(), help="where the files go")
    parser.add_argument("--size-mib", type=int, default=2048, help="of most of the files")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--device", default="cpu", help="a GPU's driver exceeds the budgets")
    parser.add_argument("--only", default="", help="time only cases with this text")
    parser.add_argument("--no-peers", action="store_true", help="leave NumPy out")
    parser.add_argument("--baseline", type=Path, help="also time this other build of cornerturn")
    parser.add_argument(
        "--cgroup", type=Path, help="make the limited control group within this one"
    )
    parser.add_argument("--json", type=Path, help="also write the results to this file")
    arguments = parser.parse_args()

    columns = ["Case", "Copy (s)", "Ours (s)", "Copies", "Bar", "Peak (MiB)", "Peers", "Verdict"]
    print("| " + " | ".join(columns) + " |\n|" + "---|" * len(columns))
    cases, results, met = make_cases(arguments.size_mib * MIB), {}, True
    with tempfile.TemporaryDirectory(dir=arguments.directory) as directory:
        for case in [case for case in cases if arguments.only in str(case)]:
            try:
                with memory_limit(case.limit_mib, arguments.cgroup) as prefix:
                    results[case] = measure(case, arguments, Path(directory), prefix)
            except NoControlGroupError as error:
                print(f"| {case} |" + " - |" * (len(columns) - 2) + f" skipped: {error} |")
            else:
                met &= print_row(case, results[case])
    if flipped := {case: timings for case, timings in results.items() if case.has_flips}:
        met &= print_flips(flipped)
    if all(case in results for case in cases[-2:]):
        met &= print_tenfold(*(results[case]["cornerturn"] for case in cases[-2:]))
    if arguments.json:
        document = [
            asdict(case) | {name: asdict(timing) for name, timing in timings.items()}
            for case, timings in results.items()
        ]
        arguments.json.write_text(json.dumps(document, indent=2) + "\n")
    return int(not met)


if __name__ == "__main__":
    sys.exit(main())
