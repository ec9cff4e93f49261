"""The benchmarks' JSON, and the chart that is drawn from it."""

import json
import subprocess
import sys
from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

import pytest

import chart
from cases import OURS, Case
from report import Result, from_json, to_json

ROOT = Path(__file__).parents[1]


def result_of(name, percent):
    matrix, *notes = name.split(", ")
    dtype, shape = matrix.split()
    case = Case(dtype, tuple(map(int, shape.split("x"))), bar=1, in_place="in place" in notes)
    if "scaled" in notes:
        case = replace(case, to=notes[0].removeprefix("to "), scale=(2.0,))
    return Result(case, 0.001, percent)


def draw(output, *arguments):
    command = [sys.executable, ROOT / "benchmarks/chart.py", "--output", output, *arguments]
    return subprocess.run(command, capture_output=True, text=True)


@pytest.fixture
def inputs(tmp_path):
    """The arguments for made-up results."""
    gpu = {OURS: 50.0, "PyTorch": 25.0, "slow": 30.0, "<fast>": 125.0}
    cpu = {OURS: 80.0, "NumPy": 0.04}
    tables = {
        "gpu": [result_of(name, gpu) for name in chart.GPU_ROWS.values()],
        "cpu": [result_of(name, cpu) for name in chart.CPU_ROWS.values()],
        "more": [
            result_of("u8 2x2", {OURS: 10.0, "NumPy": 9.0}),
            result_of("u8 3x3", {OURS: 60.0, "NumPy": 1.0, "rival": 70.0}),
            result_of("u8 4x4", {OURS: 1.0}),
        ],
    }
    for name, results in tables.items():
        (tmp_path / name).write_text(to_json(f"A(R) {name} & co", {"results": results}))
    return ["--gpu", tmp_path / "gpu", "--cpu", tmp_path / "cpu", tmp_path / "more"]


def test_the_json_is_rounded_and_has_a_line_for_each_case():
    case = Case("f32", (16777216, 3, 2), bar=96, order=(0, 2, 1), flips=(1,))
    exact = Result(case, 1 / 7000, {OURS: 200 / 3}, array_bytes=402653184)
    text = to_json("a GPU", {"results": [exact] * 2, "more": [exact] * 3})
    rounded = Result(case, 0.0001429, {OURS: 66.67}, array_bytes=402653184)
    assert from_json(text) == ("a GPU", [rounded] * 2)
    assert len(json.loads(text)["more"]) == 3
    assert [line.count('"case"') for line in text.splitlines() if '"case"' in line] == [1] * 5


def test_the_chart_shows_its_input(inputs, tmp_path):
    assert draw(tmp_path / "chart.svg", *inputs).stderr == ""
    svg = ElementTree.parse(tmp_path / "chart.svg").getroot()
    assert svg.findtext("{*}title") == chart.TITLE
    said = svg.findtext("{*}desc").splitlines()
    assert said[1:3] == [
        "GPU: A gpu & co.",
        "Aligned, f32 8192x8192: cornerturn 50, <fast> 125, PyTorch 25.",
    ]
    assert said[-2:] == [
        "Many columns to rows, f64 1000x33554: cornerturn 80, NumPy 0.04.",
        "Worst against a peer, u8 3x3: cornerturn 60, rival 70, NumPy 1.",
    ]
    assert {"Aligned", "50", "<fast> 125", "PyTorch 25"} < {t.text for t in svg.findall("{*}text")}

    # The page and the legend come before the first row.
    bars, copy = svg.findall("{*}rect")[4:7], float(svg.find("{*}line").get("x1"))
    shares = [float(bar.get("width")) / (copy - float(bar.get("x"))) for bar in bars]
    assert shares == pytest.approx([0.5, 1.25, 0.25], rel=0.01)


def test_the_readmes_chart_is_of_the_kept_results(tmp_path):
    assert draw(tmp_path / "chart.svg").stderr == ""
    assert (tmp_path / "chart.svg").read_bytes() == (ROOT / "docs/speed.svg").read_bytes()


def test_a_missing_case_or_file_is_named(inputs, tmp_path):
    alone = [result_of(name, {OURS: 50.0}) for name in chart.CPU_ROWS.values()]
    (tmp_path / "cpu").write_text(to_json("a CPU", {"results": alone}))
    assert (
        "more has no result with peers for: f32 8192x8192;" in draw(tmp_path / "a", *inputs).stderr
    )
    (tmp_path / "gpu").unlink()
    assert draw(tmp_path / "a", *inputs).stderr.endswith("gpu: No such file or directory\n")
    assert not (tmp_path / "a").exists()
