"""What the two benchmarks share: their cases, their command line and their table."""

import argparse
import json
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field
from pathlib import Path

OURS = "cornerturn"


@dataclass(frozen=True)
class Case:
    """A matrix to time, and the percentage of a copy's speed that cornerturn should reach."""

    dtype: str
    rows: int
    cols: int
    bar: float
    threads: int = 1
    # How many times as fast as the best peer it should be; 0 if that is not asked.
    lead: float = 0

    @property
    def packed_bits(self) -> int:
        """The width of a packed element, or 0."""
        return {"b1": 1, "b2": 2, "b4": 4}.get(self.dtype, 0)

    def __str__(self) -> str:
        threads = f", {self.threads} threads" if self.threads > 1 else ""
        return f"{self.dtype} {self.rows}x{self.cols}{threads}"


@dataclass(frozen=True)
class Result:
    """Each engine's speed on one case, as a percentage of a copy timed alternately with it."""

    case: Case
    copy_seconds: float
    percent: dict[str, float]
    # Seconds that include moving the data from pinned host memory to the GPU and back.
    with_transfers: dict[str, float] = field(default_factory=dict)

    def misses(self) -> list[str]:
        ours = self.percent[OURS]
        peer = max((value for name, value in self.percent.items() if name != OURS), default=0)
        under_bar = ["under the bar"] if ours < self.case.bar else []
        close = [f"under {self.case.lead}x the best peer"] if ours < self.case.lead * peer else []
        return under_bar + close


def parse_arguments(description: str | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--engines", type=Path, required=True, help="the built libengines.so")
    parser.add_argument("--json", type=Path, help="also write the results to this file")
    parser.add_argument("--only", default="", help="time only cases whose name holds this text")
    parser.add_argument("--no-peers", action="store_true", help="time cornerturn alone")
    return parser.parse_args()


def report(hardware: str, engines: list[str], results: Iterable[Result], path: Path | None) -> int:
    """Prints a Markdown table as the results arrive. Returns 1 if any case misses its target."""
    print(f"{hardware}. Speeds are percentages of a plain copy.\n")
    columns = ["Case", "Copy (ms)", "Bar", *engines, "Verdict"]
    print("| " + " | ".join(columns) + " |\n|" + "---|" * len(columns))
    finished = []
    for result in results:
        speeds = [f"{result.percent[n]:.1f}" if n in result.percent else "-" for n in engines]
        verdict = "; ".join(result.misses()) or "met"
        cells = [str(result.case), f"{1e3 * result.copy_seconds:.3f}", f"{result.case.bar:g}"]
        print("| " + " | ".join([*cells, *speeds, verdict]) + " |", flush=True)
        finished.append(result)
    for result in finished:
        for name, total in result.with_transfers.items():
            alone = 1e5 * result.copy_seconds / result.percent[name]
            print(f"{result.case}, {name}: {alone:.3f} ms, or {1e3 * total:.2f} ms with transfers")
    if path:
        document = {"hardware": hardware, "results": [asdict(result) for result in finished]}
        path.write_text(json.dumps(document, indent=2) + "\n")
    return int(any(result.misses() for result in finished))
