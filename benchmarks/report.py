"""What the two benchmarks share: their command line, verdicts, tables and JSON."""

import argparse
import json
import statistics
from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from pathlib import Path

from cases import Case, Sweep

OURS = "cornerturn"
WORST_NAMED = 5
# Runs differ by far more than this many significant digits can show.
DIGITS = 4


@dataclass(frozen=True)
class Result:
    """Each engine's speed on one case, as a percentage of a copy timed alternately with it."""

    case: Case
    copy_seconds: float
    percent: dict[str, float]
    # Seconds that include moving the data from pinned host memory to the GPU and back.
    with_transfers: dict[str, float] = field(default_factory=dict)
    # For a transpose in place: the size of the array, and the most memory that it took beside that.
    array_bytes: int = 0
    extra_bytes: int | None = None

    @property
    def extra_bound(self) -> int:
        return max(self.array_bytes // 50, 16 << 20)

    def misses(self) -> list[str]:
        ours = self.percent[OURS]
        peer = max((value for name, value in self.percent.items() if name != OURS), default=0)
        verdicts = {
            "under the bar": ours < self.case.bar,
            f"under {self.case.lead}x the best peer": ours < self.case.lead * peer,
            "over the bound on memory": (self.extra_bytes or 0) > self.extra_bound,
        }
        return [verdict for verdict, holds in verdicts.items() if holds]


def parse_arguments(description: str | None, *more: argparse.ArgumentParser) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=description, parents=more)
    parser.add_argument("--engines", type=Path, required=True, help="the built libengines.so")
    parser.add_argument("--json", type=Path, help="also write the results to this file")
    parser.add_argument("--only", default="", help="time only cases with this text, or 'sweep'")
    parser.add_argument("--no-peers", action="store_true", help="time cornerturn alone")
    parser.add_argument("--seed", type=int, default=1, help="of the sweep of random shapes")
    return parser.parse_args()


# Times a case, with or without its peers.
Measure = Callable[[Case, bool], Result]


def print_table(
    engines: list[str], cases: list[Case], measure: Measure, peers: bool
) -> list[Result]:
    """Prints a Markdown table as the results arrive."""
    columns = ["Case", "Copy (ms)", "Bar", *engines, "Verdict"]
    print("| " + " | ".join(columns) + " |\n|" + "---|" * len(columns))
    results = []
    for case in cases:
        result = measure(case, peers)
        speeds = [f"{result.percent[n]:.1f}" if n in result.percent else "-" for n in engines]
        verdict = "; ".join(result.misses()) or "met"
        cells = [str(case), f"{1e3 * result.copy_seconds:.3f}", f"{case.bar:g}"]
        print("| " + " | ".join([*cells, *speeds, verdict]) + " |", flush=True)
        results.append(result)
    for result in results:
        for name, total in result.with_transfers.items():
            alone = 1e5 * result.copy_seconds / result.percent[name]
            print(f"{result.case}, {name}: {alone:.3f} ms, or {1e3 * total:.2f} ms with transfers")
        if result.extra_bytes is not None:
            extra, bound = result.extra_bytes / 2**20, result.extra_bound / 2**20
            print(f"{result.case}: {extra:.1f} MiB of extra memory, of {bound:.1f} allowed")
    return results


def print_sweep(sweep: Sweep, seed: int, results: list[Result]) -> bool:
    """Prints the median and the worst shapes. Returns whether both reach their bars."""
    ranked = sorted(results, key=lambda result: result.percent[OURS])
    median = statistics.median(result.percent[OURS] for result in ranked)
    worst = ranked[0].percent[OURS]
    met = median >= sweep.median_bar and worst >= sweep.worst_bar
    print(
        f"\nSweep of {sweep.count} shapes, seed {seed}: "
        f"median {median:.1f} (bar {sweep.median_bar}), "
        f"worst {worst:.1f} (bar {sweep.worst_bar}): {'met' if met else 'under the bar'}"
    )
    for result in ranked[:WORST_NAMED]:
        print(f"  {result.percent[OURS]:5.1f}  {result.case}")
    return met


def to_json(hardware: str, results: list[Result], seed: int, swept: list[Result]) -> str:
    """A document that is fit to commit: rounded figures, and a line for each case."""

    def line(result: Result) -> str:
        text = json.dumps(asdict(result))
        rounded = json.loads(text, parse_float=lambda figure: float(f"{float(figure):.{DIGITS}g}"))
        return json.dumps(rounded, separators=(",", ":"))

    def array(results: list[Result]) -> str:
        return "[" + ",".join(f"\n{line(result)}" for result in results) + "\n]"

    return (
        f'{{"hardware":{json.dumps(hardware)},\n"results":{array(results)},\n'
        f'"sweep":{{"seed":{seed},"results":{array(swept)}}}}}\n'
    )


def from_json(text: str) -> tuple[str, list[Result]]:
    """The hardware and the table of such a document."""
    document, results = json.loads(text), []
    for result in document["results"]:
        case = result["case"]
        case.update(shape=tuple(case["shape"]), order=tuple(case["order"]))
        results.append(Result(**result | {"case": Case(**case)}))
    return document["hardware"], results


def report(
    arguments: argparse.Namespace,
    hardware: str,
    engines: list[str],
    targets: tuple[list[Case], Sweep],
    measure: Measure,
) -> int:
    """Times what the arguments ask for. Returns 1 if anything misses its target."""
    print(f"{hardware}. Speeds are percentages of a plain copy.\n")
    cases, sweep = [case for case in targets[0] if arguments.only in str(case)], targets[1]
    results = print_table(engines, cases, measure, not arguments.no_peers) if cases else []
    met, swept = not any(result.misses() for result in results), []
    if arguments.only in ("", "sweep"):
        swept = [measure(case, False) for case in sweep.cases(arguments.seed)]
        met &= print_sweep(sweep, arguments.seed, swept)
    if arguments.json:
        arguments.json.write_text(to_json(hardware, results, arguments.seed, swept))
    return int(not met)
