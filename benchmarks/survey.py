"""Hunts for cliffs: times families of random cases, and prints the median and the worst of each.

Run it with `cargo xtask survey`, or from the GPU bundle. Tune on some seeds, and report on others.
families.py says how the cases are drawn.
"""

import argparse
import functools
import importlib
import statistics
import sys
from dataclasses import replace

import families
from cases import OURS
from cpu import LEVELS
from engines import Setup
from families import Family
from report import Result, parse_arguments, to_json

WORST_NAMED = 5
UNSEEDED = ("ttc57", "pairs")


def line(result: Result) -> str:
    others = [f"{name} {value:.1f}" for name, value in result.percent.items() if name != OURS]
    return f"  {result.percent[OURS]:5.1f}  {result.case}" + "".join(f"; {x}" for x in others)


def print_family(title: str, family: Family, results: list[Result]) -> bool:
    """Prints a family's figures, its worst cases and its losses. Returns whether its bars hold."""

    def summary(engine: str) -> str:
        speeds = [result.percent[engine] for result in results]
        return f"median {statistics.median(speeds):.1f}, worst {min(speeds):.1f}"

    median = statistics.median(result.percent[OURS] for result in results)
    met = median >= family.median_bar and not any(result.misses() for result in results)
    verdict = f"bars {family.median_bar:g} and {family.worst_bar:g}: {'met' if met else 'missed'}"
    print(
        f"{title}, {len(results)} cases: {summary(OURS)}" + f" ({verdict})" * bool(family.worst_bar)
    )
    for result in sorted(results, key=lambda result: result.percent[OURS])[:WORST_NAMED]:
        print(line(result))
    for name in results[0].percent.keys() - {OURS}:
        ranked = sorted(results, key=lambda result: result.percent[OURS] / result.percent[name])
        lost = [result for result in ranked if result.percent[OURS] < result.percent[name]]
        print(f"{name}: {summary(name)}; ahead in {len(lost)} cases")
        for result in lost[:WORST_NAMED]:
            print(line(result))
    print(flush=True)
    return met


def main() -> int:
    own = argparse.ArgumentParser(add_help=False)
    own.add_argument("--family", nargs="+", choices=families.CPU, default=list(families.CPU))
    own.add_argument("--seed", type=int, nargs="+", default=[1], help="draw from each of these")
    own.add_argument("--gpu", action="store_true", help="time GPU 0, and not the CPU")
    own.add_argument("--threads", type=int, default=1, help="of the CPU, for every engine")
    own.add_argument("--level", choices=LEVELS, default="", help="force this instruction set")
    own.add_argument("--each", action="store_true", help="also print every case as it is timed")
    arguments = parse_arguments(__doc__, own)
    if arguments.gpu and (arguments.level or arguments.threads != 1):
        raise SystemExit("--threads and --level are for the CPU, and cannot go with --gpu")

    # Only the GPU's module needs PyTorch.
    device = importlib.import_module("gpu" if arguments.gpu else "cpu")
    setup = Setup(arguments.engines, arguments.baseline, not arguments.no_peers, is_survey=True)
    measure = functools.partial(device.measure, setup)
    print(f"{device.hardware()}. Speeds are percentages of a plain copy.\n")

    met, tables = True, dict[str, list[Result]]()
    for name in arguments.family:
        family = (families.GPU if arguments.gpu else families.CPU)[name]
        for seed in arguments.seed[:1] if name in UNSEEDED else arguments.seed:
            results = []
            for drawn in family.cases(seed):
                case = replace(drawn, threads=arguments.threads, level=arguments.level)
                if any(text in str(case) for text in arguments.only):
                    results.append(measure(case))
                    if arguments.each:
                        print(line(results[-1]), flush=True)
            if results:
                title = name if name in UNSEEDED else f"{name}, seed {seed}"
                tables[title] = results
                met &= print_family(title, family, results)
    if not tables:
        raise SystemExit(f"no case has the text {' or '.join(arguments.only)}")
    if arguments.json:
        arguments.json.write_text(to_json(device.hardware(), tables))
    return int(not met)


if __name__ == "__main__":
    sys.exit(main())
