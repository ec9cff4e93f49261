"""The CUDA C++ that users and the benchmarks compile themselves."""

import shutil
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]


@pytest.mark.skipif(not shutil.which("nvcc"), reason="needs nvcc, from the CUDA toolkit")
@pytest.mark.parametrize(
    ("source", "symbol"),
    [("examples/solve.cu", "solve"), ("benchmarks/baselines.cu", "shared_tile")],
)
def test_builds_with_plain_nvcc(tmp_path, source, symbol):
    command = ["nvcc", "-c", ROOT / source, "-o", tmp_path / "out.o"]
    built = subprocess.run(command, capture_output=True, text=True)
    assert (built.returncode, built.stderr) == (0, "")
    assert f" T {symbol}\n" in subprocess.check_output(["nm", tmp_path / "out.o"], text=True)
