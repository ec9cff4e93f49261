"""What the benchmarks of kernels share: their command line, verdicts, tables and JSON."""

import argparse
import json
from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from pathlib import Path

from cases import BASELINE, OURS, PLAIN, Case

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

    @property
    def peers(self) -> dict[str, float]:
        return {n: value for n, value in self.percent.items() if n not in (OURS, BASELINE, PLAIN)}

    def misses(self) -> list[str]:
        ours, case = self.percent[OURS], self.case
        best_peer = max(self.peers.values(), default=0)
        rival = self.percent.get(case.rival, 0) if case.rival else best_peer
        verdicts = {
            "under the bar": ours < case.bar,
            f"under {case.lead:g}x {case.rival or 'the best peer'}": ours < case.lead * rival,
            "over the bound on memory": (self.extra_bytes or 0) > self.extra_bound,
        }
        return [verdict for verdict, holds in verdicts.items() if holds]


def parse_arguments(description: str | None, *more: argparse.ArgumentParser) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=description, parents=more)
    parser.add_argument("--engines", type=Path, required=True, help="the built libengines.so")
    parser.add_argument("--baseline", type=Path, help="that of another build, to time beside it")
    parser.add_argument("--json", type=Path, help="also write the results to this file")
    parser.add_argument(
        "--only", nargs="+", default=[""], help="time cases with any of these texts"
    )
    parser.add_argument("--no-peers", action="store_true", help="time cornerturn alone")
    return parser.parse_args()


Measure = Callable[[Case], Result]


def print_table(engines: list[str], cases: list[Case], measure: Measure) -> list[Result]:
    """Prints a Markdown table as the results arrive."""
    columns = ["Case", "Copy (ms)", "Bar", *engines, "Verdict"]
    print("| " + " | ".join(columns) + " |\n|" + "---|" * len(columns))
    results = []
    for case in cases:
        result = measure(case)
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


def to_json(hardware: str, tables: dict[str, list[Result]]) -> str:
    """A document that is fit to commit: rounded figures, and a line for each case."""

    def line(result: Result) -> str:
        text = json.dumps(asdict(result))
        rounded = json.loads(text, parse_float=lambda figure: float(f"{float(figure):.{DIGITS}g}"))
        return json.dumps(rounded, separators=(",", ":"))

    def array(results: list[Result]) -> str:
        return "[" + ",".join(f"\n{line(result)}" for result in results) + "\n]"

    members = "".join(f",\n{json.dumps(name)}:{array(rows)}" for name, rows in tables.items())
    return f'{{"hardware":{json.dumps(hardware)}{members}}}\n'


def from_json(text: str) -> tuple[str, list[Result]]:
    """The hardware and the table called "results" of such a document."""
    document, results = json.loads(text), []
    for result in document["results"]:
        case = result["case"]
        case.update({name: tuple(value) for name, value in case.items() if isinstance(value, list)})
        results.append(Result(**result | {"case": Case(**case)}))
    return document["hardware"], results


def report(
    arguments: argparse.Namespace,
    hardware: str,
    peers: list[str],
    cases: list[Case],
    measure: Measure,
) -> int:
    """Times what the arguments ask for. Returns 1 if anything misses its target."""
    cases = [case for case in cases if any(text in str(case) for text in arguments.only)]
    if not cases:
        raise SystemExit(f"no case has the text {' or '.join(arguments.only)}")
    print(f"{hardware}. Speeds are percentages of a plain copy.\n")
    columns = [OURS, BASELINE] if arguments.baseline else [OURS]
    columns += [PLAIN] if any(case.rival == PLAIN for case in cases) else []
    results = print_table(columns + ([] if arguments.no_peers else peers), cases, measure)
    if arguments.json:
        arguments.json.write_text(to_json(hardware, {"results": results}))
    return int(any(result.misses() for result in results))
